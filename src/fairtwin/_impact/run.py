"""`impact`: read the categories and the decisions, and tabulate them."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from fairtwin import __version__
from fairtwin._errors import Choice, FairtwinError, Phrase, listing, suggestion, warn
from fairtwin._limits import TINY_GROUP
from fairtwin._options.commands import IMPACT
from fairtwin._options.option import checked
from fairtwin._reports.document import Document, Results, plain, table_hash
from fairtwin._reports.rendering import Templates
from fairtwin._stats.clusters import Clusters, heavy_weights, warn_of_repeated_people
from fairtwin._stats.selection import DIRECTIONS, NO, YES, Answers, Rule, compare_rates
from fairtwin._table.cells import factorize
from fairtwin._table.frames import Frame, column_names, to_pandas
from fairtwin._table.groups import Groups, cells_of, read_column
from fairtwin._table.labels import position
from fairtwin._table.weights import checked_weights, quantiles

FORMAT = 1
MOST_COLUMNS, _MOST_DECISIONS = 4, 20
_UNKNOWN = ("unknown", "declin", "prefer not", "not stated", "not specified", "undisclosed", "n/a", "?")


class ImpactReport(Document):
    """What `impact` returns. It shows itself in a notebook, and `str` gives its opening sentences."""

    def _page(self) -> str:
        return Templates("fairtwin._impact", **self._results).page("impact.html")


def impact(
    table: Frame,
    *,
    groups: str | Sequence[str],
    selected: str | None = None,
    scores: str | None = None,
    favourable: Any = None,
    threshold: float | None = None,
    min_share: float = 0.02,
    missing_codes: Any = None,
    cluster: str | None = None,
    sample_weight: Any = None,
    title: str | None = None,
) -> ImpactReport:
    """Tabulate how often each category is selected, and its ratio to the highest rate. It needs no graph.

    Parameters
    ----------
    table : pandas, Polars or Arrow table
    groups : str or list of str
        Up to four columns, such as sex and race. Each gets a table, and so does each combination.
    selected : str, optional
        The column of decisions.
    scores : str, optional
        Or the column of scores. A person counts as selected above the median of the whole table.
    favourable : optional
        The decision that means selected, by default a true value such as 1 or "yes". For scores, "high"
        (the default) or "low".
    threshold : float, optional
        Select at this score or a more favourable one, in place of the median.
    min_share : float
        A category with a smaller share of the rows is shown, but is never the one compared against.
    missing_codes : value, list, or dict of them by column, optional
        Cells that mean unknown, such as "Declined". Empty cells always do.
    cluster : str, optional
        The column that names the person, if some have several rows. Intervals then allow for that.
    sample_weight : array or str, optional
    title : str, optional

    Returns
    -------
    ImpactReport

    Examples
    --------
    >>> import pandas as pd
    >>> people = pd.DataFrame({"sex": ["F", "M"] * 50, "hired": [1, 1, 0, 1] * 25})
    >>> rows = impact(people, groups=["sex"], selected="hired").to_dict()["tables"][0]["rows"]
    >>> [(row["group"], row["count"], row["ratio"]["value"]) for row in rows]
    [('F', 50, 0.5), ('M', 50, 1.0)]
    """
    names, column = checked(IMPACT, locals(), column_names(table)).groups, str(selected or scores)
    if len(names) > MOST_COLUMNS or len({*names, column}) <= len(names):
        raise FairtwinError(
            Phrase("{groups} must name 1 to {} different columns, other than {!r}.", MOST_COLUMNS, column)
        )
    cells, weights = to_pandas(table), checked_weights(sample_weight, len(table), table)
    categories = [_category(table, name, missing_codes) for name in names]
    if scores is None:
        chosen, rule = _decisions(table, column, missing_codes, favourable)
    else:
        chosen, rule = _beyond(
            read_column(table, column, missing_codes, "continuous")[1], weights, favourable, threshold
        )
    _require_values(column, np.isfinite(chosen))
    sets = [
        Groups.crossed(among) for size in range(len(names)) for among in combinations(categories, size + 1)
    ]
    clusters = Clusters.of(cells, cluster, None, sets[-1].codes)
    heavy_weights(weights, sets[0].codes, sets[0].labels)
    if cluster is None:
        warn_of_repeated_people(
            cells, [name for name in cells if name not in (*names, column)], sets[0].codes
        )
    people = clusters.count(np.ones(len(cells)))
    results = {
        "format": FORMAT,
        "title": str(title or "Selection rates and impact ratios"),
        "rule": {"column": column, **vars(rule)},
        "min_share": min_share,
        "rows": {"total": len(cells), "people": people, "undecided": np.isnan(chosen).sum()},
        "tables": [_table(one, chosen, weights, clusters, min_share, len(sets)) for one in sets],
        "record": {
            "data_sha256": table_hash(cells),
            "cluster": cluster,
            "weighted": sample_weight is not None,
            "version": __version__,
        },
    }
    results = plain(results)
    return ImpactReport(
        {"summary": Templates("fairtwin._impact", **results).paragraphs("summary"), **results}
    )


def _require_values(name: str, known: np.ndarray) -> None:
    if not known.any():
        raise FairtwinError(f"Column {name!r} has no rows with a value, so there is nothing to tabulate.")


def _category(table: Frame, name: str, missing_codes: Any) -> Groups:
    found = Groups.read(table, name, missing_codes)
    _require_values(name, found.codes >= 0)
    if vague := [level for level in found.labels if level.casefold().startswith(_UNKNOWN)]:
        warn(
            f"In {name!r}, {listing(vague)} counts as a category.",
            Phrase("If it means that the category is unknown, set {missing_codes}.", missing_codes=vague),
        )
    return found


def _decisions(table: Frame, name: str, missing_codes: Any, favourable: Any) -> tuple[np.ndarray, Rule]:
    """Return 1 for the selected, 0 for the rest, and NaN where there is no decision."""
    if (distinct := len(factorize(cells_of(table, name, missing_codes)[0])[1])) > _MOST_DECISIONS:
        raise FairtwinError(
            f"Column {name!r} has {distinct - 1:,} different values, too many for decisions.",
            Phrase("If they are scores, give {scores} in place of {selected}.", scores=name),
        )
    found = Groups.read(table, name, missing_codes)
    _require_values(name, found.codes >= 0)
    levels, blank = found.labels, np.where(found.codes < 0, np.nan, 0)
    folded = [level.casefold() for level in levels]
    if favourable is not None:
        chosen = position(favourable, levels)
    elif len(levels) == 1 and folded[0] in NO:
        return blank, Rule(f"not {levels[0]}")
    else:
        yes = [place for place, level in enumerate(folded) if level in YES]
        # Among 1 and 2, the 1 may mean either.
        clear = len(yes) == 1 and len(levels) <= 2 and ("1" not in folded or set(folded) <= {"0", "1"})
        chosen = yes[0] if clear else None
    if chosen is None:
        raise FairtwinError(
            Phrase("Say with {favourable} which value of {!r} means selected: {}.", name, listing(levels)),
            suggestion(favourable, levels).strip() if favourable is not None else "",
        )
    return blank + (found.codes == chosen), Rule(levels[chosen], assumed=favourable is None)


def _beyond(
    scores: np.ndarray, weights: np.ndarray, favourable: Any, threshold: Any
) -> tuple[np.ndarray, Rule]:
    """Return whether each score is beyond the cut, as `_decisions` does."""
    if favourable not in (None, *DIRECTIONS):
        sides = (Phrase("{favourable}", favourable=Choice(side)) for side in DIRECTIONS)
        raise FairtwinError(Phrase("For scores, set {} or {}, not {!r}.", *sides, favourable))
    cut = quantiles(scores, weights, [0.5])[0] if threshold is None else threshold
    rule = Rule(None, favourable or "high", float(cut), threshold is None, assumed=favourable is None)
    return np.where(np.isnan(scores), np.nan, rule.selected(Answers(scores))), rule


def _table(
    groups: Groups,
    selected: np.ndarray,
    weights: np.ndarray,
    clusters: Clusters,
    min_share: float,
    tables: int,
) -> Results:
    """A table counts everybody whose own columns are known, whatever the other columns lack."""
    counted, labels = np.isfinite(selected), groups.labels
    codes = np.where(counted, groups.codes, -1)
    shares = np.bincount(codes + 1, weights, len(labels) + 1)[1:] / weights[counted].sum()
    large = (shares >= min_share) & (shares > 0)
    rates = compare_rates(selected, codes, weights, clusters.sampling, large, tables=tables)
    rows = [
        {
            "group": labels[code],
            "levels": groups.levels[code],
            "count": (codes == code).sum(),
            "people": (people := clusters.count(codes == code)),
            "share": shares[code],
            "excluded": not large[code] and large.sum() > 1,
            "small": people < TINY_GROUP,
            **figures,
        }
        for code, figures in enumerate(rates.groups)
    ]
    table = {"by": groups.names, "reference": labels[rates.reference], "rows": rows}
    return table | {"unknown": (counted & (codes < 0)).sum(), "comparisons": rates.comparisons}
