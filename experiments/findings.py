"""The paper's findings, each as a rule that is checked on the results, and where a method is beaten."""

from collections.abc import Iterator
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2_contingency

from experiments import results as names
from experiments.results import CASES, DEFAULT, EXACT, PAPER, Results

SAME_GAP = 0.005  # Gaps this close count as equal.
CLOSED = 0.02  # A gap under this counts as closed.
ALIKE = 0.01
STANDARD_ERRORS = 3
# The scores of the authors' published predictions for PSCF, by β.
PUBLISHED_PSCF = {
    "adult": {
        0: {"accuracy": 0.828, "gap": 0.025},
        10: {"accuracy": 0.806, "gap": 0.005},
        100: {"accuracy": 0.826, "gap": 0.022},
        1000: {"accuracy": 0.826, "gap": 0.027},
    },
    "compas": {
        0: {"accuracy": 0.650, "gap": -0.150},
        10: {"accuracy": 0.646, "gap": -0.136},
        100: {"accuracy": 0.647, "gap": -0.157},
        1000: {"accuracy": 0.649, "gap": -0.163},
    },
}
PUBLISHED_SECONDS = {"adult": (23, 396), "compas": (8, 102)}  # Adaptation, PSCF.
PUBLISHED_TWINS = {241: 3, 646: 5, 807: 13, 1425: 11, 1470: 9}
PUBLISHED_BOUND = 0.164


class Finding(NamedTuple):
    """Where the paper says it, what it says, our rule for it, and whether each algorithm meets the rule."""

    where: str
    claim: str
    rule: str
    seen: list[bool]


def ahead(results: Results, experiment: str, case: str, rivals: list[str], series: str) -> list[str]:
    """Return the rivals that are more accurate than `series`, with a gap that is no wider."""

    def place(name: str) -> tuple[float, float]:
        accuracy, gap = (results.mean(experiment, case, name, measure) for measure in ("accuracy", "gap"))
        return accuracy, abs(gap)

    accuracy, gap = place(series)
    return [name for name in rivals if place(name)[0] > accuracy and place(name)[1] <= gap + SAME_GAP]


def behind(results: Results, experiment: str, case: str, rivals: list[str], series: str) -> list[str]:
    """Return the rivals that `series` is ahead of."""
    return [name for name in rivals if ahead(results, experiment, case, [series], name)]


def matches_published(results: Results, case: str, beta: int, measure: str) -> bool:
    key = "pscf", case, f"PSCF, β = {beta}", measure
    return abs(results.mean(*key) - PUBLISHED_PSCF[case][beta][measure]) <= 2 * results.deviation(*key)


def findings(results: Results) -> list[Finding]:
    """Check each finding with the paper's algorithm, and then with the default."""
    return [
        Finding(where, claim, rule, [bool(check(results, name)) for name in (PAPER, DEFAULT)])
        for where, claim, rule, check in _FINDINGS
    ]


def _monotone(results: Results, name: str, measure: str, sign: int) -> bool:
    """Compare nested sets, but not those with the same exact twins."""
    return all(
        sign
        * (results.mean("resolving", more, name, measure) - results.mean("resolving", less, name, measure))
        > 0
        for model in "ab"
        for less, more in permutations(results.sets(model), 2)
        if set(less.split()) < set(more.split())
        and results.mean("resolving", less, EXACT, "auc") != results.mean("resolving", more, EXACT, "auc")
    )


def _reweighing_trades(results: Results, name: str) -> bool:
    theirs, ours = (results.mean("parity", "a", series, "auc") for series in ("Reweighing", name))
    return theirs > ours and results.mean("parity", "a", "Reweighing", "gap") > CLOSED


def _reductions_rank_worse(results: Results, name: str) -> bool:
    return all(
        results.mean("parity", model, rival, "auc") < results.mean("parity", model, name, "auc")
        for model, rival in product("ab", names.REDUCTIONS)
    )


def _sexes_differ(results: Results, _: str) -> bool:
    return all(chi2_contingency(results.people(name)).pvalue < 0.001 for name in ("age", "race"))


def _densities_close(results: Results, name: str) -> bool:
    return all(
        results.density_distance(case, f"{name}, forest") < results.density_distance(case, "Plain forest")
        for case in ("adult", "compas")
    )


def _bound_binds_probabilities(results: Results, name: str) -> bool:
    gaps = [-results.mean("appendix_c", "c", f"{name}, true probabilities", m) for m in ("score_gap", "gap")]
    return abs(gaps[0] - PUBLISHED_BOUND) < SAME_GAP and gaps[1] > 0.99


def _linear_suits_b(results: Results, name: str) -> bool:
    linear, other = (results.mean("parity", "b", series, "twin_gap") for series in ("Linear learner", name))
    return abs(results.mean("parity", "b", "Linear learner", "gap")) < CLOSED and linear < other + SAME_GAP


def _linear_fails_c(results: Results, name: str) -> bool:
    linear, other = (abs(results.mean("parity", "c", series, "gap")) for series in ("Linear learner", name))
    return linear > CLOSED > other


def options_apart(results: Results, name: str, measure: str) -> float:
    """Return the widest difference between training options A and B, over the models and shares."""
    return max(
        abs(np.subtract(*(results.mean("options", case, f"{name}, {option}", measure) for option in "AB")))
        for model in "ab"
        for case in results.cases("options", model)
    )


def _neither_dominates(results: Results, name: str) -> bool:
    ours = f"{name}, forest"
    return not any(
        compare(results, "pscf", case, names.PSCF, ours)
        for case, compare in product(("adult", "compas"), (ahead, behind))
    )


def _faster_than_pscf(results: Results, name: str) -> bool:
    return all(
        results.seconds(case, f"{name}, forest") < results.seconds(case, theirs)
        for case, theirs in product(("adult", "compas"), names.PSCF)
    )


_FINDINGS = [
    (
        "2, 3",
        "With nothing resolving, the gap closes",
        f"Under {CLOSED} on models A and B",
        lambda r, name: all(abs(r.mean("parity", model, name, "gap")) < CLOSED for model in "ab"),
    ),
    (
        "2, 3",
        "As the resolving set grows, AUC and the gap rise",
        "For each pair of nested sets with different twins",
        lambda r, name: _monotone(r, name, "auc", 1) and _monotone(r, name, "gap", 1),
    ),
    (
        "2, 3",
        "As it grows, the calibration score falls",
        "Likewise",
        lambda r, n: _monotone(r, n, "calibration", -1),
    ),
    (
        "2",
        "Reweighing predicts better, but leaves a gap",
        f"Higher AUC and a gap over {CLOSED} on A",
        _reweighing_trades,
    ),
    ("17, 18", "Reductions do poorly on A and B", "Lower AUC at each ε", _reductions_rank_worse),
    ("5", "In Adult, age and race differ by sex", "χ² tests at 0.001", _sexes_differ),
    (
        "6",
        "On Adult no rival wins on both accuracy and gap",
        "None of the paper's rivals is ahead",
        lambda r, name: not ahead(r, "tables", "adult", names.PAPERS_RIVALS, f"{name}, forest"),
    ),
    (
        "7",
        "On COMPAS reweighing does slightly better",
        "It is ahead",
        lambda r, name: ahead(r, "tables", "compas", ["Reweighing"], f"{name}, forest"),
    ),
    ("8, 9", "The groups' score densities come closer", "On both tables", _densities_close),
    (
        "10",
        f"The probabilities differ by {PUBLISHED_BOUND}, the classes by almost 1",
        f"Within {SAME_GAP}, and over 0.99",
        _bound_binds_probabilities,
    ),
    (
        "12",
        "The linear learner suits model B",
        f"It closes the gap, and is at most {SAME_GAP} further from the twins' scores",
        _linear_suits_b,
    ),
    ("13", "On model C it leaves a gap that a forest closes", f"Over and under {CLOSED}", _linear_fails_c),
    (
        "15, 16",
        "Training options A and B perform alike",
        f"AUC and gap within {ALIKE} at each share",
        lambda r, name: all(options_apart(r, name, measure) < ALIKE for measure in ("auc", "gap")),
    ),
    (
        "19, 20",
        "Neither adaptation nor PSCF dominates",
        "Neither is ahead, on either table, at any β",
        _neither_dominates,
    ),
    ("19, 20", "Adaptation is faster than PSCF", "On both tables, at each β", _faster_than_pscf),
    (
        "Section 6.3",
        "Five defendants' twins have fewer priors",
        "Each median twin has",
        lambda r, name: r.five_twins(name).eval("median < priors").all(),
    ),
]


class Difference(NamedTuple):
    setting: str
    measure: str
    default: float
    paper: float

    @property
    def default_wins(self) -> bool:
        return (abs(self.default) > abs(self.paper)) == (self.measure in ("accuracy", "auc"))


def differences(results: Results) -> Iterator[Difference]:
    """Yield the measures on which the two algorithms differ by more than chance, repeat for repeat."""
    real, known = ["accuracy", "gap"], ["accuracy", "auc", "gap", "twin_gap", "flips"]
    settings = [
        *(("parity", model, "logistic", CASES[model], known) for model in "abc"),
        *(
            ("tables", case, model, f"{CASES[case]}, {model}", real)
            for case, model in product(("adult", "compas"), ("forest", "logistic"))
        ),
    ]
    for experiment, case, model, setting, measures in settings:
        for measure in measures:
            ours, papers = (
                results.values(experiment, case, f"{n}, {model}", measure) for n in (DEFAULT, PAPER)
            )
            step = ours - papers
            if len(step) > 1 and abs(step.mean()) > STANDARD_ERRORS * step.std(ddof=1) / len(step) ** 0.5:
                yield Difference(setting, measure, ours.mean(), papers.mean())
