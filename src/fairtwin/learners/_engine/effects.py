"""The groups' effects on one variable, averaged over their forms, and the evidence for them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairtwin.learners._engine.blocks import Block
from fairtwin.learners._engine.design import Design
from fairtwin.learners._engine.kernels import fit_forms
from fairtwin.learners._engine.regression import Regression, solve

# How far an effect may vary with an input, in the variable's standard deviations, and the chance of each.
_WIDTHS = {0.04: 0.33, 0.12: 0.43, 0.4: 0.19, 2.0: 0.05}
_VARIES = 0.35  # The prior chance that it varies at all.
_NEGLIGIBLE = (
    0.2  # Whatever is less likely than this counts as absent, so that most columns stay as they are.
)
STRETCHED = 0.2  # The prior chance that an effect changes the spread.
UNLIKELY = 0.1  # The prior chance of an effect that is sought on the side.


def bayes_factor(z: np.ndarray, ratio: np.ndarray | float) -> np.ndarray:
    """Return the log Bayes factor of an effect whose prior variance is `ratio` times its estimate's."""
    return (z**2 * ratio / (1 + ratio) - np.log1p(ratio)) / 2


def chance(prior: np.ndarray | float, gains: np.ndarray | float) -> np.ndarray:
    """Return the posterior chance, after log Bayes factors."""
    return 1 / (1 + (1 / prior - 1) * np.exp(np.minimum(np.negative(gains), 50)))


def credence(chances: np.ndarray) -> np.ndarray:
    """Return the share to apply of something that is there with this chance. It has no jump."""
    return np.minimum(np.maximum(chances - _NEGLIGIBLE, 0.0) / (1 - 1.5 * _NEGLIGIBLE), 1.0)


class Posterior(NamedTuple):
    """The precision of the groups' coefficients, if there is an effect. Each is of a column of the blocks."""

    blocks: list[Block]
    columns: np.ndarray
    groups: np.ndarray
    precision: np.ndarray


@dataclass
class Evidence:
    """What the rows say of each group's effect on one variable, before other variables are heard."""

    shifts: np.ndarray  # (groups,) against the reference, in the variable's standard deviations
    precision: np.ndarray  # (groups, groups), with zeros for the reference
    unit: float = 1.0  # That deviation, on the latent scale.
    link: float = 0.0  # The correlation of the variable's noise with the outcome.
    # For each further part that an effect may have: its prior chance, and each group's log Bayes factor.
    parts: list[tuple[float, np.ndarray]] = field(default_factory=list)
    stretches: np.ndarray | float = np.nan  # The log Bayes factors of effects on the spread, if it has one.
    posterior: Posterior | None = None

    def gains(self, ratios: np.ndarray) -> np.ndarray:
        """Return each group's log Bayes factors, for (groups, any) ratios as in `bayes_factor`."""
        rest = 1 - sum(prior for prior, _ in self.parts)
        parts = [np.log(prior) + gains for prior, gains in self.parts]
        if not self.precision.any():  # With no shift, as in a nominal variable, another part must be there.
            parts, rest = [part - np.log(1 - rest) for part in parts], 0.0 if parts else 1.0
        parts.append(np.full(len(self.shifts), np.log(rest + 1e-300)))
        shift = bayes_factor((self.shifts / self.errors())[:, None], ratios * self.precision.any())
        return shift + np.logaddexp.reduce(parts)[:, None]

    def errors(self) -> np.ndarray:
        return np.sqrt(np.linalg.inv(self.precision + np.diag(self.precision.diagonal() == 0)).diagonal())


def _forms(design: Design, parents: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return the forms, each as the prior means and widths of a group's copies: (forms, 2, copies).

    An effect may vary with one block, with all of them, or along a curve, which may rise by `slopes`.
    """
    sizes, hinges = zip(*((block.size, block.kind == "hinges") for block in design.blocks), strict=True)
    bends = np.repeat(hinges, sizes)[parents]
    numbers = np.repeat(np.cumsum(np.logical_not(hinges)), sizes)[parents]  # Hinges get their line's number.
    widths, none, forms = np.where(bends, 0.5, 1.0), np.zeros(len(parents)), []
    for chosen in np.unique(numbers)[:, None] == numbers:
        forms.append((none, widths * chosen))
        if slopes[chosen].any():
            forms.append((slopes * chosen, widths * chosen / 2))
    return np.array([*forms, (none, widths / 2)])


def _averaged(forms: np.ndarray, precision: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, ...]:
    """Average over the forms and a constant. Return the mean, the prior variances and the forms' gain."""
    means, gains = fit_forms(forms, np.array([*_WIDTHS]), np.ascontiguousarray(precision), pull)
    gains += np.log(np.array([*_WIDTHS.values()]) / len(forms))
    gain = np.logaddexp.reduce(gains, axis=None)
    weights = np.exp(gains - gain) * chance(0.5, gain)
    # A form with under 1% of the weight is dropped, which keeps the model small.
    mean = np.tensordot(weights * np.clip(100 * weights.sum(axis=1, keepdims=True) - 1, 0, 1), means)
    return mean, weights @ np.square([*_WIDTHS]) @ forms[:, 1] ** 2 + 1e-12, gain


def estimate(
    regression: Regression, moments: np.ndarray, unit: float = 1.0, *, slack: np.ndarray | None = None
) -> tuple[np.ndarray, Evidence]:
    """Return the copies' coefficients if there is an effect, with each group's mean effect hardly shrunk.

    `unit` is the response's standard deviation. Without `slack`, each effect is a constant. With it, an
    effect takes its likely forms, and may then follow the rows by so many deviations, for each group.
    """
    design, count = regression.design, len(regression.design.sizes)
    parents, own = design.parents[design.width :], np.zeros(len(design.owners))
    evidence = Evidence(np.zeros(count), np.zeros((count, count)), unit)
    copies = np.flatnonzero((parents == 0) | (slack is not None))
    precision, pull = regression.likelihood(moments, design.width + copies)
    precision, pull, parents = precision * unit**2, pull * unit, parents[copies]
    owners, constants = design.owners[copies], np.flatnonzero(parents == 0)
    groups, known = owners[constants], precision[constants][:, constants] + np.eye(len(constants)) / 4
    solved = solve(known, np.column_stack([pull[constants], precision[constants]]))[0]
    shifts, averages, means, variances = (
        solved[:, 0],
        solved[:, 1:],
        np.zeros(len(copies)),
        np.full(len(copies), 4.0),
    )
    evidence.shifts[groups], evidence.precision[groups[:, None], groups] = shifts, known
    if slack is not None:
        evidence.parts.append((_VARIES, gains := np.zeros(count)))
        starts = np.repeat([block.start for block in design.blocks], [block.size for block in design.blocks])
        for place, group in enumerate(groups):
            if len(at := np.flatnonzero((owners == group) & (parents > 0))):
                links = precision[at][:, constants]
                apart, right = precision[at][:, at] - links @ averages[:, at], pull[at] - links @ shifts
                # With these slopes, the effect would be in proportion to each number.
                shift = shifts[place] / (1 + 1 / (0.15**2 * known[place, place]))
                forms = _forms(
                    design, parents[at], shift / np.maximum(averages[place, at] - starts[parents[at]], 1)
                )
                means[at], variances[at], gains[group] = _averaged(forms, apart, right)
                if slack[group]:
                    variances[at] += (more := (slack[group] * forms[-1, 1]) ** 2)
                    means[at] += solve(apart + np.diag(1 / more), right - apart @ means[at])[0]
        # The rows' weights and the forms were learned from the same rows, so both count for less.
        evidence.posterior = Posterior(
            design.blocks, parents, owners, precision / 1.5 + np.diag(0.5 / variances)
        )
    means[constants] = shifts - averages @ means
    own[copies] = unit * means
    return own, evidence


def provisional(design: Design, evidence: Evidence) -> np.ndarray | float:
    """Return the share of each copy's coefficient that the shared fit should allow for."""
    if design.problem.group_is_cause:
        return 1.0
    gains = evidence.gains((0.2 / evidence.errors()[:, None]) ** 2)[:, 0]
    return credence(chance(UNLIKELY / 2, gains))[design.owners]
