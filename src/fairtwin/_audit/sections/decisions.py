"""A model's selection rates and impact ratios, and the decisions that flip for twins."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin._limits import TINY_GROUP
from fairtwin._options.option import as_list
from fairtwin._reports.privacy import left_out
from fairtwin._stats.estimates import Estimate, share
from fairtwin._stats.selection import Answers, Rule, compare_rates
from fairtwin._table.labels import label, position
from fairtwin._table.weights import mean

RATE_KEYS = {"rate": "selection_rate", "ratio": "impact_ratio", "ratio_adjusted": "impact_ratio_adjusted"}
_UNDIRECTED = {"ratio": Estimate(), "ratio_adjusted": Estimate(), "finding": None}


def reference_code(study: Study, reference: Any) -> int | None:
    if reference is None:
        return None
    groups, counted = study.schema.labels(), np.unique(study.codes[study.weights > 0])
    pairs = zip(study.schema.protected, as_list(reference), strict=False)
    banded = [study.schema.columns[name].named(level) for name, level in pairs]
    code = position(banded, groups) if len(banded) == len(as_list(reference)) else None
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
    hidden: Collection[str] = (),
    fewest: int = 1,
) -> dict[str, Any]:
    """`twins` are each twin's expected score, and their chance of being selected.

    For the page, the `hidden` groups get no figures, and the tables by each column give none of theirs away.
    """
    selected, scores, margins = rule.selected(people), rule.scores(people), _margins(study)
    cells = {frozenset([name]): codes for name, (codes, _) in margins.items()}
    cells |= {frozenset(margins): study.codes, frozenset(): np.zeros(len(selected), int)} if margins else {}
    out = left_out(cells, study.present, study.clusters.company, fewest)
    study = study.among(~out)

    def rates(
        codes: np.ndarray, names: list[str], against: int | None, secret: Collection[str]
    ) -> dict[str, Any]:
        heads = [study.heading(name, codes == code) for code, name in enumerate(names)]
        shown = np.array([head["group"] not in secret and not 0 < head["people"] < fewest for head in heads])
        counted = np.where(study.present & np.r_[shown, False][codes], codes, -1)
        against = against if against is not None and shown[against] else None
        found = compare_rates(
            selected, counted, study.all_weights, study.sampling, shown, against, names=names
        )
        groups = [
            head
            | {"tiny": head["people"] < TINY_GROUP}
            | {
                RATE_KEYS.get(key, key): one
                for key, one in (figures | (_UNDIRECTED if rule.assumed else {})).items()
            }
            for head, figures in zip(heads, found.groups, strict=True)
        ]
        return {
            "reference": names[found.reference],
            "reference_chosen": against is not None,
            "unknown": (study.present & (codes < 0)).sum(),
            "groups": [group for group, seen in zip(groups, shown, strict=True) if seen],
        }

    result = rates(study.codes, study.names, reference, hidden)
    result |= {"rule": vars(rule), "margins": [], "left_out": study.clusters.count(out)}
    for place, (column, (codes, names)) in enumerate(margins.items()):
        against = None if reference is None else names.index(label(study.levels[reference][place]))
        result["margins"].append({"variable": column, **rates(codes, names, against, ())})
    result["flips"] = twins and _flips(study, selected, twins[1], study.other_weights)
    for entry in result["groups"]:
        weights = study.all_weights * (study.codes == study.names.index(entry["group"]))
        entry["mean_score"] = mean(scores, weights)
        entry["mean_score_after"] = twins and mean(twins[0], weights)
        entry["selection_rate_after"] = twins and share(twins[1], weights, study.sampling)
        entry["flips"] = twins and _flips(study, selected, twins[1], weights)
    return result


def _margins(study: Study) -> dict[str, tuple[np.ndarray, list[str]]]:
    """Where the groups are intersections: each column's codes, whatever the others lack, and its levels."""
    margins = {}
    for place, column in enumerate(study.plan.protected if len(study.plan.protected) > 1 else ()):
        levels = [label(level) for level in study.plan.levels[column]]
        names = list(dict.fromkeys([*(label(group[place]) for group in study.levels), *levels]))
        codes = np.array([*map(names.index, levels), -1])
        margins[column] = codes[np.nan_to_num(study.before[column], nan=-1).astype(int)], names
    return margins


def _flips(study: Study, selected: np.ndarray, chance: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """`rows` is the expected number, rounded."""
    ways = {"to_favourable": chance * ~selected, "to_unfavourable": (1 - chance) * selected}
    return {
        way: {"rows": round(flipped @ (weights > 0)), "share": share(flipped, weights, study.sampling)}
        for way, flipped in (ways | {"either": np.abs(chance - selected)}).items()
    }
