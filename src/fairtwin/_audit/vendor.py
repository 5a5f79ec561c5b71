"""Scores from a model that we cannot call, matched to the table's rows by id."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairtwin._audit.scoring import complete
from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, listing, suggestion, warn
from fairtwin._files.source import fold
from fairtwin._options.option import as_list, require_named
from fairtwin._stats.selection import Answers
from fairtwin._table.frames import to_pandas
from fairtwin._table.labels import label


def people_scores(study: Study, scores: Any) -> tuple[Answers, np.ndarray]:
    """Read the people's own scores from a column of the table, or from a table of ids and scores.

    Also return who has one. The others are lent somebody's, which no figure may count.
    """
    if isinstance(scores, str):
        require_named([scores], list(study.cells.columns))
        values = _uncoded(study, study.cells[scores])
    else:
        values = _by_id(study, scores, "scores", None, np.ones(len(study.codes), bool))[0]
    scored = pd.notna(values)
    distinct = pd.unique(values[scored])
    if len(distinct) == 1 and not scored.all():
        raise FairtwinError(
            f"The scores hold only {label(distinct[0])!r}, and {(~scored).sum():,} empty cells.",
            "If those are the other decision, fill it in. If they are open, there is no gap to audit yet.",
        )
    lent = np.where(scored, values, values[scored.argmax()])
    return Answers(complete(lent, "The scores", study.table)), scored


def _uncoded(study: Study, cells: pd.Series) -> np.ndarray:
    """Blank text, and a code that means missing in every column, is no score."""
    codes = () if isinstance(study.adapter.missing_codes, Mapping) else as_list(study.adapter.missing_codes)
    cells = cells.astype(object)
    return cells.mask(cells.isin([*codes, *map(label, codes), ""])).to_numpy(object)


def twins_scores(study: Study, scores: Any, own: Answers, named: Any) -> Answers:
    """Read the twins' scores. Whoever is their own twin keeps their own score."""
    moved = (study.codes > 0) & study.present
    values, found = _by_id(study, scores, "twin_scores", named, moved)
    twins = Answers(complete(np.where(moved, values, own.values), "The twins' scores", study.table))
    if own.numeric != twins.numeric:
        raise FairtwinError(
            "Of scores and twin_scores, one holds only numbers and one has text. Make them alike."
        )
    found &= study.present
    if differ := sum(
        label(a) != label(b) for a, b in zip(values[found & ~moved], own.values[found & ~moved], strict=True)
    ):
        warn(
            f"{differ:,} people who are their own twins have a different score in twin_scores, so "
            "the model is random, has changed, or was rounded differently. That may cause flips too."
        )
    return twins


def score_column(names: Sequence[str], id_column: str, audited: Sequence[str], named: Any) -> str:
    """Find the scores among columns that may include all those of the `audited` table."""
    others = {
        name: fold(str(name))
        for name in names
        if name != id_column and not re.fullmatch(r"column \d+", str(name))
    }
    new = {
        name: folded for name, folded in others.items() if folded not in {fold(str(one)) for one in audited}
    }
    for found in (
        [name for name, folded in others.items() if isinstance(named, str) and folded == fold(named)],
        [name for name, folded in new.items() if folded == "score"],
        list(new),
        list(others),
    ):
        if len(found) == 1:
            return found[0]
    raise FairtwinError(
        f"It is not clear which column holds the scores, among {listing(names)}. "
        f"Keep only that and {id_column!r}."
    )


def _by_id(
    study: Study, scores: Any, argument: str, named: Any, needed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a score for each row of the table, and whether there was one."""
    if not hasattr(scores, "columns"):
        raise FairtwinError(
            f"{argument} must be a table of ids and scores, not {type(scores).__name__}. "
            "Scores are matched to people by id, never by position."
        )
    sent, cells, id_column = to_pandas(scores), study.cells, study.adapter.id_column
    if id_column is None:
        raise FairtwinError(f"{argument} are matched to people by id. Name the adapter's id_column.")
    ids, sent_ids = _ids(cells, id_column, "the table"), _ids(sent, id_column, argument)
    # An id that starts like a formula was sent with an apostrophe in front.
    sent_ids = sent_ids.where(sent_ids.isin(ids), sent_ids.map(lambda one: one.removeprefix("'")))
    places = sent_ids.get_indexer(ids)
    strangers = sent_ids.difference(ids)
    if len(strangers) and len(strangers) < len(sent_ids):
        warn(
            f"{len(strangers):,} ids in {argument} are not in the table, so unused: {listing(strangers, 3)}."
        )
    values = _uncoded(study, sent[score_column(list(sent), id_column, list(cells), named)])
    if len(absent := ids[needed & (places < 0)]):
        raise FairtwinError(
            f"{argument} has no row for {len(absent):,} of the table's ids: {listing(absent)}. Ask for those "
            "scores, and check that the ids came back as they were sent, leading zeros included."
        )
    return np.append(values, np.nan)[places], places >= 0


def _ids(frame: pd.DataFrame, id_column: str, where: str) -> pd.Index:
    if id_column not in frame.columns:
        raise FairtwinError(
            f"The id column {id_column!r} is not in {where}.{suggestion(id_column, frame.columns)}"
        )
    if frame[id_column].isna().any():
        raise FairtwinError(
            f"{frame[id_column].isna().sum():,} rows of {where} have no id. Give each row one."
        )
    ids = pd.Index([label(value) for value in frame[id_column]], dtype=object)
    if ids.has_duplicates:
        doubled = ids[ids.duplicated()].unique()
        raise FairtwinError(
            f"Some ids occur more than once in {where}: {listing(doubled)}. Keep one row for each."
        )
    return ids
