"""How much of each effect to believe, under a prior that is learned from all variables and groups."""

from collections.abc import Iterable, Sequence

import numpy as np

from fairtwin.learners._engine.draft import Draft
from fairtwin.learners._engine.effects import STRETCHED, UNLIKELY, Evidence, bayes_factor, chance, credence
from fairtwin.learners._formats.model import EngineModel

# The share of a table's variables and groups that have an effect, and the chance of each before any is heard.
_SHARES = {0.0: 0.3, 0.03: 0.05, 0.1: 0.05, 0.3: 0.1, 0.6: 0.1, 1.0: 0.4}
# The same for the usual size of its effects, in standard deviations. Two in three effects have that size.
_WIDTHS = {0.0: 0.15, 0.1: 0.5, 0.3: 0.25, 1.0: 0.1}
_UNNAMED = 0.7  # How often an effect is there if the graph does not name it, against one that it does.
_LEAST_WIDTH = 1.5  # In standard errors. No number of variables could tell a narrower effect from none.


def believe(drafts: Sequence[Draft], heard: Sequence[bool]) -> list[EngineModel]:
    """Finish a table's variables. One that is not `heard`, such as the outcome, only learns from others."""
    variable = np.repeat(np.arange(len(drafts)), [len(one.compared) for one in drafts])
    named = np.array([one.named for one in drafts])[variable]
    says = np.array(heard)[variable] & named

    def joined(parts: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate([part[one.compared] for one, part in zip(drafts, parts, strict=True)])

    def of_others(values: np.ndarray) -> np.ndarray:
        return values @ says - values * says

    ratios = [(np.array([*_WIDTHS]) / one.evidence.errors()[:, None]) ** 2 for one in drafts]
    least = (np.maximum(ratio, _LEAST_WIDTH**2) for ratio in ratios)
    by_width = _posterior(joined(map(Evidence.gains, (one.evidence for one in drafts), least)), named, says)
    beliefs = credence(by_width.sum(axis=1))
    # Posterior means are too small in sum. So effects that are found together shrink only as their sum would.
    others = of_others(beliefs)[:, None]
    summed = (1 + others) * joined(ratios) + others * _LEAST_WIDTH**2
    kept = beliefs * (by_width * summed / (1 + summed)).sum(axis=1) / (by_width.sum(axis=1) + 1e-300)
    # How often an effect changes the spread is learned too, from the smooth variables.
    gains = joined(one.evidence.stretches + 0 * one.evidence.shifts for one in drafts)
    smooth, gains, chances = beliefs * np.isfinite(gains), np.nan_to_num(gains), np.full(len(gains), 0.5)
    for _ in range(2):
        chances = (STRETCHED / 4 + of_others(smooth * chance(chances, gains))) / (0.25 + of_others(smooth))
    shares = np.array([kept, beliefs, beliefs * credence(chance(chances, gains))])
    found = [np.zeros((3, one.shape.n_groups)) for one in drafts]
    for v, (one, own) in enumerate(zip(drafts, found, strict=True)):
        own[:, one.compared] = shares[:, variable == v]
        own[0] *= one.evidence.shifts
        if len(one.compared) > 1:
            _add_direction([(one.evidence, own[0], 1.0)])
    speakers = [v for v, one in enumerate(drafts) if heard[v] and one.named and one.evidence.link]
    if len(speakers) > 1:
        _add_direction([(drafts[v].evidence, found[v][0], drafts[v].evidence.link) for v in speakers])
    return [one.believed(*own) for one, own in zip(drafts, found, strict=True)]


def _posterior(gains: np.ndarray, named: np.ndarray, says: np.ndarray) -> np.ndarray:
    """Return each effect's chance of being there with each width, from its log Bayes factors for those."""
    odds, add = np.array([*_WIDTHS.values()]), np.logaddexp.reduce
    sized = gains[:, None] + np.log((2 * np.eye(len(odds)) + odds) / 3)  # (effects, usual width, own width)
    shares = (np.array([*_SHARES]) * np.where(named, 1.0, _UNNAMED)[:, None])[:, :, None]
    there = np.log(shares + 1e-300) + add(sized, axis=2)[:, None]  # (effects, share, usual width)
    either = np.logaddexp(there, np.log(1 - shares + 1e-300))
    table = (
        np.log(np.outer([*_SHARES.values()], odds)) + either[says].sum(axis=0) - says[:, None, None] * either
    )
    by_usual = np.exp(table + there - add(table + either, axis=(1, 2), keepdims=True)).sum(axis=1)
    return np.einsum("eu,euw->ew", by_usual, np.exp(sized - add(sized, axis=2, keepdims=True)))


def _add_direction(items: Sequence[tuple[Evidence, np.ndarray, float]]) -> None:
    """Add to variables' shifts, in place, what they leave along a direction: a step that all groups share."""
    pull = sum(step * (one.precision @ (one.shifts - shifts)).sum() for one, shifts, step in items)
    precision = sum(step**2 * one.precision.sum() for one, _, step in items) + 1e-300
    share = credence(chance(UNLIKELY, bayes_factor(pull / np.sqrt(precision), (2 * _LEAST_WIDTH) ** 2)))
    for one, shifts, step in items:
        shifts += share * pull / precision * step * (one.precision.diagonal() > 0)
