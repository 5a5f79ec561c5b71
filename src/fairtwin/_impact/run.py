"""`impact`: read the categories and the decisions, and tabulate them."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from fairtwin import __version__
from fairtwin._errors import Choice, FairtwinError, Phrase, listing, suggestion, warn
from fairtwin._impact.inferred import read_probabilities
from fairtwin._impact.tables import Tables
from fairtwin._options.commands import IMPACT
from fairtwin._options.option import checked
from fairtwin._reports.document import Document, Results, plain, table_hash
from fairtwin._reports.privacy import FEWEST
from fairtwin._reports.rendering import Templates
from fairtwin._stats.clusters import (
    Clusters,
    heavy_weights,
    refuse_copies,
    repeated_people,
    weights_of,
)
from fairtwin._stats.selection import DIRECTIONS, Answers, Rule
from fairtwin._stats.sides import NO, UNWANTED, YES, wanted_level, words_of
from fairtwin._table.bands import Cuts, checked_cuts
from fairtwin._table.cells import factorize
from fairtwin._table.frames import Frame, column_names, to_pandas
from fairtwin._table.groups import Groups, cells_of, read_column
from fairtwin._table.labels import position
from fairtwin._table.weights import quantiles

FORMAT = 1
MOST_COLUMNS, _MOST_DECISIONS = 4, 20
_UNKNOWN = ("unknown", "declin", "prefer not", "not stated", "not specified", "undisclosed", "n/a", "?")


class ImpactReport(Document):
    """What `impact` returns. It shows itself in a notebook, and `str` gives its opening sentences.

    The page and those sentences hide the rates of a few people. The dictionary and the JSON hide nothing.
    """

    def __init__(self, results: Results, shown: Results) -> None:
        self._shown = results | shown
        self._shown["summary"] = Templates("fairtwin._impact", **self._shown).paragraphs("summary")
        super().__init__({"summary": self._shown["summary"], **results})

    def _page(self) -> str:
        return Templates("fairtwin._impact", **self._shown).page("impact.html")


def impact(
    table: Frame,
    *,
    groups: str | Sequence[str] | None = None,
    probabilities: Sequence[str] | None = None,
    cuts: Mapping[str, float | Sequence[float]] | None = None,
    selected: str | None = None,
    scores: str | None = None,
    favourable: Any = None,
    threshold: float | None = None,
    blank_decisions: str | None = None,
    min_share: float = 0.0,
    min_share_reason: str | None = None,
    hide_below: int = FEWEST,
    missing_codes: Any = None,
    cluster: str | None = None,
    sample_weight: Any = None,
    title: str | None = None,
) -> ImpactReport:
    """Tabulate how often each category is selected, and its ratio to the highest rate. It needs no graph.

    Parameters
    ----------
    table : pandas, Polars or Arrow table
    groups : str or list of str, optional
        Up to four columns, such as sex and race. Each gets a table, and so does each combination.
    probabilities : list of str, optional
        Or, where groups are only inferred, the columns with each person's probability of being in each.
    cuts : dict, optional
        Points at which to cut a numeric column of `groups`, such as ``{"age": [40, 62]}``.
    selected : str, optional
        The column of decisions.
    scores : str, optional
        Or the column of scores. A person counts as selected above the median of the whole table.
    favourable : optional
        The decision that means selected, by default a true value such as 1 or "yes". For scores, "high"
        (the default) or "low".
    threshold : float, optional
        Select at this score or a more favourable one, in place of the median.
    blank_decisions : {"opposite", "undecided"}, optional
        What an empty decision means. It must be said if the column has only one value beside them.
    min_share : float
        A category with a smaller share of the known rows is shown, but is never the one compared against.
    min_share_reason : str, optional
        Why such categories are set aside, for the page.
    hide_below : int
        The page shows no rate of fewer people than this.
    missing_codes : value, list, or dict of them by column, optional
        Cells that mean unknown, such as -9. Empty cells and words such as "Declined" always do.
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
    given, column = checked(IMPACT, locals(), column_names(table)), str(selected or scores)
    names = given.groups or given.probabilities
    if len(given.groups) > MOST_COLUMNS or len({*names, column}) <= len(names):
        raise FairtwinError(
            Phrase("{groups} must name 1 to {} different columns, other than {!r}.", MOST_COLUMNS, column)
            if given.groups
            else Phrase("{probabilities} must name different columns, other than {!r}.", column)
        )
    cells, weights = to_pandas(table), weights_of(table, sample_weight, missing_codes)
    bands = checked_cuts(cuts, given.groups)
    categories = [_category(table, name, missing_codes, bands.get(name)) for name in given.groups]
    if scores is None:
        chosen, rule = _decisions(table, column, missing_codes, favourable, blank_decisions)
    else:
        values = read_column(table, column, missing_codes, "continuous")[1]
        chosen, rule = _beyond(column, values, weights, favourable, threshold)
    _require_values(column, np.isfinite(chosen))
    sets = [
        Groups.crossed(among) for size in range(len(names)) for among in combinations(categories, size + 1)
    ]
    chances = {} if sets else read_probabilities(table, names, missing_codes)
    codes = sets[0].codes if sets else np.argmax(list(chances.values()), axis=0)
    if cluster is None:
        refuse_copies(table)
        cluster = repeated_people(cells, [name for name in cells if name not in (*names, column)], codes)
    clusters = Clusters.of(cells, cluster, None, sets[-1].codes if sets else codes)
    heavy_weights(weights, codes, sets[0].labels if sets else list(chances))
    tables = Tables(sets, chances, chosen, weights, clusters, min_share)
    people = clusters.count(np.ones(len(cells)))
    results = {
        "format": FORMAT,
        "title": str(title or "Selection rates and impact ratios"),
        "rule": {"column": column, **vars(rule)},
        "min_share": min_share,
        "min_share_reason": min_share_reason,
        "hide_below": hide_below,
        "inferred": not sets,
        "rows": {"total": len(cells), "people": people, "undecided": np.isnan(chosen).sum()},
        "tables": tables.whole,
        "record": {
            "data_sha256": table_hash(cells),
            "cluster": cluster,
            "weighted": sample_weight is not None,
            "version": __version__,
        },
    }
    return ImpactReport(plain(results), plain(tables.shown(hide_below)))


def _require_values(name: str, known: np.ndarray) -> None:
    if not known.any():
        raise FairtwinError(f"Column {name!r} has no rows with a value, so there is nothing to tabulate.")


def _category(table: Frame, name: str, missing_codes: Any, cuts: Cuts | None) -> Groups:
    found = Groups.read(table, name, missing_codes, cuts)
    if vague := [level for level in found.labels if level.casefold().startswith(_UNKNOWN)]:
        warn(
            f"In {name!r}, {listing(vague)} is taken to mean that the category is unknown.",
            Phrase("Set {missing_codes} to confirm that, or rename it.", missing_codes=vague),
        )
        found = Groups.read(table, name, [*cells_of(table, name, missing_codes)[1], *vague])
    _require_values(name, found.codes >= 0)
    return found


def _decisions(
    table: Frame, name: str, missing_codes: Any, favourable: Any, blanks: str | None
) -> tuple[np.ndarray, Rule]:
    """Return 1 for the selected, 0 for the rest, and NaN where there is no decision."""
    if (distinct := len(factorize(cells_of(table, name, missing_codes)[0])[1])) > _MOST_DECISIONS:
        raise FairtwinError(
            f"Column {name!r} has {distinct - 1:,} different values, too many for decisions.",
            Phrase("If they are scores, give {scores} in place of {selected}.", scores=name),
        )
    found = Groups.read(table, name, missing_codes)
    _require_values(name, found.codes >= 0)
    levels, codes = found.labels, found.codes
    if (codes < 0).any() and len(np.unique(codes)) == 2:
        if blanks is None:
            ways = (
                Phrase("{blank_decisions}", blank_decisions=Choice(way)) for way in ("opposite", "undecided")
            )
            raise FairtwinError(
                f"Column {name!r} holds only {levels[codes.max()]!r} and {(codes < 0).sum():,} empty cells.",
                Phrase("If those are the other decision, set {}. If they are still open, set {}.", *ways),
            )
    elif blanks == "opposite" and (codes < 0).any():
        raise FairtwinError(Phrase("Column {!r} has both decisions. Omit {blank_decisions}.", name))
    blank = np.where((codes < 0) & (blanks != "opposite"), np.nan, 0)
    if favourable is not None:
        chosen = position(favourable, levels)
    else:
        chosen = wanted_level(levels, yes_is_good=not words_of(name) & UNWANTED)
    # The one value may be the refusal, as in a column "hired" of "no" or a column "rejected" of "yes".
    refusals = UNWANTED | (YES if words_of(name) & UNWANTED else NO)
    if chosen is None and len(levels) == 1 and levels[0].casefold() in refusals:
        return blank + (codes < 0), Rule(f"not {levels[0]}")
    if chosen is None:
        raise FairtwinError(
            Phrase("Say with {favourable} which value of {!r} means selected: {}.", name, listing(levels)),
            suggestion(favourable, levels).strip() if favourable is not None else "",
        )
    return blank + (codes == chosen), Rule(levels[chosen], assumed=favourable is None)


def _beyond(
    name: str, scores: np.ndarray, weights: np.ndarray, favourable: Any, threshold: Any
) -> tuple[np.ndarray, Rule]:
    """Return whether each score is beyond the cut, as `_decisions` does."""
    if favourable not in DIRECTIONS and (favourable is not None or words_of(name) & UNWANTED):
        sides = (Phrase("{favourable}", favourable=Choice(side)) for side in DIRECTIONS)
        raise FairtwinError(Phrase("Say which scores in {!r} are the good ones: set {} or {}.", name, *sides))
    cut = quantiles(scores, weights, [0.5])[0] if threshold is None else threshold
    rule = Rule(None, favourable or "high", float(cut), threshold is None, assumed=favourable is None)
    return np.where(np.isnan(scores), np.nan, rule.selected(Answers(scores))), rule
