"""A model's selection rates and impact ratios, and the decisions that flip for twins."""

from typing import Any

import numpy as np

from fairtwin._audit.split import Causes, Split
from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin._limits import TINY_GROUP
from fairtwin._stats.estimates import share
from fairtwin._stats.selection import Answers, Rule, compare_rates
from fairtwin._table.labels import label, position
from fairtwin._table.weights import mean

RATE_KEYS = {"rate": "selection_rate", "ratio": "impact_ratio", "ratio_adjusted": "impact_ratio_adjusted"}
_LEAST_SHARE = 0.02  # Of the rows. A smaller group is not the reference unless the user says so.


def reference_code(study: Study, reference: Any) -> int | None:
    if reference is None:
        return None
    groups, counted = study.schema.labels(), np.unique(study.codes[study.weights > 0])
    code = position(reference, groups)
    if code is None or code not in counted:
        present = [label(groups[one]) for one in counted]
        raise FairtwinError(
            f"The reference {reference!r} is not among the table's groups, {listing(present)}."
            f"{suggestion(label(reference), present)}"
        )
    return code


def decisions(
    study: Study,
    rule: Rule,
    people: Answers,
    twins: tuple[np.ndarray, np.ndarray] | None,
    reference: int | None,
    causes: Causes,
    split: Split | None,
) -> dict[str, Any]:
    """`twins` are each twin's expected score, and their chance of being selected."""
    selected, scores = rule.selected(people), rule.scores(people)
    result = _rates(study, selected, study.codes, study.names, reference)
    result |= {"rule": vars(rule), "margins": _margins(study, selected, reference), **causes._asdict()}
    result["parts"] = split and split.parts()
    result["flips"] = twins and _flips(study, selected, twins[1], study.other_weights)
    for entry, (_, weights) in zip(result["groups"], study.groups(), strict=True):
        entry["mean_score"] = mean(scores, weights)
        entry["mean_score_after"] = twins and mean(twins[0], weights)
        entry["selection_rate_after"] = twins and share(twins[1], weights, study.sampling)
        entry["flips"] = twins and _flips(study, selected, twins[1], weights)
    return result


def _rates(
    study: Study, selected: np.ndarray, codes: np.ndarray, names: list[str], reference: int | None
) -> dict[str, Any]:
    heads = [study.heading(name, codes == code) for code, name in enumerate(names)]
    sizes = np.bincount(codes + 1, study.all_weights, len(names) + 1)[1:]
    large = (np.array([head["people"] for head in heads]) >= TINY_GROUP) & (
        sizes >= _LEAST_SHARE * sizes.sum()
    )
    rates = compare_rates(selected, codes, study.all_weights, study.sampling, large, reference)
    return {
        "reference": names[rates.reference],
        "reference_chosen": reference is not None,
        "unknown": (codes < 0).sum(),
        "groups": [
            head | {"tiny": not enough} | {RATE_KEYS.get(key, key): value for key, value in figures.items()}
            for head, enough, figures in zip(heads, large, rates.groups, strict=True)
        ],
    }


def _margins(study: Study, selected: np.ndarray, reference: int | None) -> list[dict[str, Any]]:
    """Where the groups are intersections, the rates by each column, of all for whom that one is known."""
    margins = []
    for place, column in enumerate(study.plan.protected if len(study.plan.protected) > 1 else ()):
        levels = [label(level) for level in study.plan.levels[column]]
        declared = (label(group[place]) for group in study.levels)
        names = list(dict.fromkeys([*declared, *levels]))
        codes = np.array([*map(names.index, levels), -1])[
            np.nan_to_num(study.before[column], nan=-1).astype(int)
        ]
        against = None if reference is None else names.index(label(study.levels[reference][place]))
        margins.append({"variable": column, **_rates(study, selected, codes, names, against)})
    return margins


def _flips(study: Study, selected: np.ndarray, chance: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """`rows` is the expected number, rounded."""
    ways = {"to_favourable": chance * ~selected, "to_unfavourable": (1 - chance) * selected}
    return {
        way: {"rows": round(flipped @ (weights > 0)), "share": share(flipped, weights, study.sampling)}
        for way, flipped in (ways | {"either": np.abs(chance - selected)}).items()
    }
