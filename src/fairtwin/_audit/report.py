"""An audit's results, their opening and their page."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from fairtwin._audit import charts
from fairtwin._audit.sections.gaps import accepted_on_the_way
from fairtwin._limits import SMALL_GROUP
from fairtwin._options.option import as_list, require_named
from fairtwin._reports.document import Document, Results
from fairtwin._reports.layout import Layout
from fairtwin._reports.numbers import fixed, number, percent, points
from fairtwin._reports.rendering import Templates
from fairtwin._reports.wording import counted, joined, persons, quoted
from fairtwin._table.frames import Frame, column_names
from fairtwin._table.selection import select_columns

NOTABLE_LEAK, NOTABLE_SHARE = 0.05, 0.1


class Report(Document):
    """What `audit` returns. It shows itself in a notebook, and `str` gives its opening sentences.

    Examples
    --------
    >>> from fairtwin import audit, datasets
    >>> data = datasets.make_pay(300)
    >>> report = audit(data.adapter(), data.table)
    >>> report.to_dict()["rows"]["total"]
    300
    >>> "salary" in report.twins().columns
    False
    """

    def __init__(
        self, results: Results, shown: Results, twins: Frame, sent: list[Any], outcome: str | None
    ) -> None:
        super().__init__(results)
        self._shown, self._twins, self._sent, self._outcome = shown, twins, sent, outcome

    def twins(self, *, outcome: bool = False, columns: str | Sequence[str] | None = None) -> Frame:
        """Return the twins' id and the graph's columns, to have scored. They are not in the page or the JSON.

        Parameters
        ----------
        outcome : bool
            Whether to keep the twins' outcome. The column of the people's own scores is always left out.
        columns : str or list of str, optional
            Other columns of the table that the model needs.
        """
        require_named(as_list(columns), names := column_names(self._twins))
        wanted = {*self._sent, *as_list(columns), *([self._outcome] if outcome else [])}
        return select_columns(self._twins, [name for name in names if name in wanted])

    def _page(self) -> str:
        return templates(self._shown).page("report.html")


def shown_by(report: Report) -> Results:
    """Return the results as the page has them, without the figures of a few people."""
    return report._shown  # noqa: SLF001


def templates(results: Results) -> Templates:
    outcome, (baseline, *others) = results["outcome"], [one for one in results["groups"] if one["rows"]]
    others = [one for one in others if one["share"]]
    is_share = not outcome or outcome["measure"] == "share"
    # An amount's levels and gaps are all written to one precision.
    scale = (
        1
        if is_share
        else max((abs(end) for end in outcome["gap_without_strays"].values() if end is not None), default=1)
    )
    return Templates(
        "fairtwin._audit",
        **results,
        is_share=is_share,
        level=percent if is_share else partial(number, scale=scale),
        gap=points if is_share else partial(number, scale=scale),
        baseline=quoted(baseline["group"]),
        others=quoted(others[0]["group"]) if len(others) == 1 else "all other groups",
        cautions=list(_cautions(outcome, results["trust"])),
        arranged=lambda: Layout(results["graph"]).arrange(),
        charts=charts,
        accepted_on_the_way=accepted_on_the_way,
        option=partial(json.dumps, ensure_ascii=False),
        small_group=SMALL_GROUP,
    )


def _cautions(outcome: Results | None, trust: Results) -> Iterator[str]:
    """The checks of trust that the opening passes on."""
    if outcome and outcome["parts"]:
        if (unmatched := outcome["parts"]["unmatched"]) > NOTABLE_SHARE:
            yield f"the parts are extrapolated for the {percent(unmatched)} who have no counterpart"
        elif outcome["measure"] == "mean" and outcome["regression"]["value"] is None:
            yield "the other variables reveal the group, so the parts cannot be told apart"
    if small := [group for group in trust["small_groups"] if group["rows"]]:
        sizes = (f"{quoted(group['group'])}: {persons(group['people'])}" for group in small)
        yield f"{counted(len(small), 'group is', 'groups are')} small ({joined(sizes, 4)})"
    if heavy := trust["heavy_weights"]:
        yield f"a few weights dominate in {joined((quoted(entry['group']) for entry in heavy), 4)}"
    if (trust["leak"] or 0) > max(NOTABLE_LEAK, trust["leak_chance"] or 0):
        yield f"the twins still partly reveal their group (leak {fixed(trust['leak'])})"
    if (trust["support"]["share"] or 0) > NOTABLE_SHARE:
        yield f"{percent(trust['support']['share'])} of the others lie outside the baseline’s range"
    if uneven := dict.fromkeys(entry["variable"] for entry in trust["ranks"]["variables"] if entry["uneven"]):
        yield f"the twins’ model fits {joined(uneven, 4)} poorly in some group"
    if denied := [test for test in trust["dependences"]["found"] if not test["allowed_for"]]:
        more = f" (the strongest of {len(denied):,} such pairs)" * (len(denied) > 1)
        yield f"{joined(denied[0]['variables'])} are related in a way that the graph denies{more}"
    if proxies := [
        entry["column"] for entry in trust["outside"] if entry["reveals"] and not entry["is_score"]
    ]:
        yield f"the group can be guessed from {joined(proxies, 4)}, outside the graph"
