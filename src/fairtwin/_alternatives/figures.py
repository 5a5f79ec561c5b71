"""The figures of a search's report."""

from functools import cache

import numpy as np

from fairtwin._limits import TINY_GROUP
from fairtwin._prediction.deciding import class_fit, group_means
from fairtwin._prediction.search import REPORTED, STRENGTHS, Search
from fairtwin._reports import privacy
from fairtwin._reports.document import Results
from fairtwin._stats.estimates import Estimate, Figure, difference, share, share_difference
from fairtwin._stats.selection import compare_rates


def figures(search: Search, names: list[str], strength: float, hide_below: int) -> Results:
    """Only the plain model's unaccepted gaps, for which nothing was chosen, rest on all three folds."""
    rows = np.flatnonzero(search.folds == REPORTED)
    real, groups, sampling = search.real[rows], search.groups[rows], search.clusters.sampling.take(rows)
    weights = np.ones(len(rows)) if search.weights is None else search.weights[rows]
    members = [search.groups == group for group in range(search.count)]
    sizes = [
        [len(np.unique(search.clusters.persons[at][one[at]])) for at in (rows, slice(None))]
        for one in members
    ]
    shown = privacy.shown(dict(enumerate(sizes)), hide_below, spared=np.flatnonzero(search.clear).tolist())
    people = [reported for reported, _ in sizes]
    # A handful of people would set every model's ratio, and hide what happens to thousands.
    large = [group for group in shown if people[group] >= TINY_GROUP or search.clear[group]]
    compared = large if len(large) > 1 else [group for group in shown if people[group]]
    sides = [weights * (groups == group) for group in range(search.count)]

    @cache
    def outputs(number: int) -> tuple[np.ndarray, np.ndarray, Figure]:
        """A model's scores, its decisions, and its accuracy or R²."""
        scores = search.scores(search.tried[number].parts)
        scores, decided = scores[rows], search.decided(scores)[rows]
        if search.classifies:
            return scores, decided, Figure.mean(decided == real, weights)
        spread, errors = (real - np.average(real, weights=weights)) ** 2, (real - scores) ** 2
        variance = np.average(spread, weights=weights)
        left = np.average(errors, weights=weights) / variance
        return scores, decided, Figure.mean(1 - left - (errors - left * spread) / variance, weights)

    def measured(number: int) -> Results:
        one, (scores, decided, accuracy) = search.tried[number], outputs(number)
        found = {"accuracy": accuracy.estimate(sampling, sampling.size(weights))}
        found["accuracy_change"] = (accuracy - outputs(0)[2]).estimate(sampling, sampling.size(weights))
        found["gap"] = found["impact_ratio"] = Estimate()
        if len(compared) > 1:
            means = group_means(decided, groups, weights, search.count)
            low, *_, high = sorted(compared, key=means.__getitem__)
            pairs = sampling.among(len(compared) * (len(compared) - 1) // 2)
            found["gap"] = (share_difference if search.rate else difference)(
                decided, sides[high], sides[low], pairs
            )
            if search.rate:
                two = np.select([groups == high, groups == low], [0, 1], -1)
                rates = compare_rates(decided, two, weights, pairs, np.ones(2, bool), 0)
                found["impact_ratio"] = rates.groups[1]["ratio"]
        ranked = search.classifies and number in (*picks, chosen)
        return {
            "model": number,
            "family": one.family,
            "dropped": [name for part in one.parts for name in part.dropped],
            "closed": one.closed,
            "auc": class_fit(decided == real, real[:, None], scores[:, None], weights)["auc"]
            if ranked
            else None,
            **{name: estimate.value for name, estimate in found.items()},
            "intervals": found,
        }

    def mean(values: np.ndarray, side: np.ndarray) -> Estimate:
        if search.rate or values.dtype == bool:
            return share(values * 1.0, side, sampling)
        return Figure.mean(values, side).estimate(sampling, sampling.size(side)) if side.any() else Estimate()

    *picks, chosen = (search.tried.index(search.best(one)) for one in (*STRENGTHS, strength))
    models = [measured(number) for number in range(len(search.tried))]
    before, after = outputs(0)[1], outputs(chosen)[1]
    changes = {"before": before, "after": after, "raised": after > before, "lowered": after < before}
    entries = [
        {
            "group": names[group],
            "people": people[group],
            "small": people[group] < TINY_GROUP,
            "accepted": search.accepted[group],
            "unaccepted": search.unaccepted[group],
            **{name: mean(values, sides[group]) for name, values in changes.items()},
        }
        for group in shown
    ]
    clear = sorted(np.flatnonzero(search.clear), key=lambda group: -abs(search.unaccepted[group].value))
    return {
        "rows": {"used": search.usable, "searched": len(search.real), "reported": len(rows)},
        "measure": "accuracy" if search.classifies else "r2",
        "baseline": names[0],
        "plain_parity": search.plain_parity,
        "findings": [names[group] for group in clear],
        "compared": [names[group] for group in compared],
        "hidden_groups": search.count - len(shown),
        "groups": entries,
        "frontier": [
            {"strength": one, **models[number]} for one, number in zip(STRENGTHS, picks, strict=True)
        ],
        "chosen": {"strength": strength, **models[chosen]},
        "models": models,
    }
