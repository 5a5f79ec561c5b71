"""A pay study's results under any plan, and the files that they are written to."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fairtwin._pay import documents
from fairtwin._pay.anonymity import anonymous
from fairtwin._pay.comparators import fair_offer
from fairtwin._pay.page import templates
from fairtwin._pay.people import list_of_cases, list_of_raises
from fairtwin._pay.plan import Plan
from fairtwin._pay.tables import sheets
from fairtwin._reports.document import Document, plain, write_workbook
from fairtwin._table.frames import Frame, in_library_of
from fairtwin._table.labels import label
from fairtwin._threads import serial_blas


class PayStudy(Document):
    """What `pay_study` returns. It shows its page in a notebook, and `str` gives the opening sentences.

    The page and the assessment are for circulating: they name nobody, and hide small groups. The dictionary,
    the JSON and the workbook hide nothing. Only `raises`, `cases` and the letters tell of a person's pay.

    Examples
    --------
    >>> from fairtwin import datasets, pay_study
    >>> table = datasets.make_pay(300).table
    >>> study = pay_study(table, protected="sex", baseline="Male", pay="salary", category="grade")
    >>> study.with_plan(budget=20_000, round_to=50).to_dict()["raises"]["cost"] <= 20_000
    True
    >>> offer = study.offer({"grade": "Senior"})
    >>> offer["low"] < offer["value"] < offer["high"]
    True
    """

    def __init__(self, findings: dict[str, Any], plan: Plan) -> None:
        with serial_blas():
            results = findings | {"raises": plain(plan.figures() | {"cases": len(list_of_cases(plan))})}
        super().__init__(results | {"summary": templates(anonymous(results)).paragraphs("summary")})
        self._plan, self._payroll = plan, plan.fit.payroll

    def with_plan(
        self,
        *,
        budget: float | None = None,
        cap: float | None = None,
        target: float | None = None,
        exclude: Sequence[Any] | Mapping[str, Any] | None = None,
        band_top: str | None = None,
        smallest_raise: float | None = None,
        round_to: float | None = None,
        employer_costs: float | None = None,
        years: int | None = None,
        justifications: Mapping[Any, str] | None = None,
        edited: Frame = None,
        set_raises: Mapping[Any, float] | None = None,
    ) -> "PayStudy":
        """Return the same study with its raises planned anew. Nothing is fitted again.

        Parameters
        ----------
        budget : float, optional
            The most to spend, in the common currency and for the period of the pay column.
        cap : float, optional
            The largest raise, as a share of basic pay: 0.1 is 10%.
        target : float, optional
            In place of making up shortfalls, bring each category's mean gap under this many percent.
        exclude : list or dict, optional
            Ids or categories that get no raise; or values by column, as in ``{"grade": [3]}``.
        band_top : str, optional
            The column of the most basic pay that each person may reach at full time.
        smallest_raise, round_to : float, optional
            A smaller raise is dropped, and the others are rounded down to a multiple of `round_to`.
        employer_costs : float, optional
            What the employer pays on top, as a share of each raise. The cost and the budget include it.
        years : int, optional
            Pay each raise in so many equal stages.
        justifications : dict, optional
            The objective reason for a category's gap, for the assessment. A target then skips it.
        edited : table, optional
            Ids and their `raise`, as `raises` gives them. They are taken as they are, past any limit.
        set_raises : dict, optional
            Single people's raises, past any limit, by id, "entity / id" or "row 7". Nobody else's changes.
        """
        options = {name: value for name, value in locals().items() if name != "self"}
        return PayStudy(self._results, self._plan.anew(options))

    def with_budget(self, budget: float | None = None, cap: float | None = None) -> "PayStudy":
        """Return the same study with another `budget` and `cap`, and its other limits, but no edits."""
        return PayStudy(self._results, self._plan.anew({"budget": budget, "cap": cap}))

    def with_raise(self, id: Any, amount: float, *, entity: Any = None) -> "PayStudy":
        """Return the same study with one person's raise changed, and everybody else's as it is."""
        name = label(id) if entity is None else f"{label(entity)} / {label(id)}"
        return PayStudy(self._results, self._plan.with_raise(name, amount))

    def raises(
        self,
        budget: float | None = None,
        cap: float | None = None,
        target: float | None = None,
        exclude: Any = None,
    ) -> Frame:
        """Return a row for each row of the table: the id, the `raise`, the `shortfall`, comparators and why.

        The arguments are as for `with_plan`, and by default the study's own. The frame is of the table's
        library.
        """
        changes = {"budget": budget, "cap": cap, "target": target, "exclude": exclude}
        changes = {name: value for name, value in changes.items() if value is not None}
        return in_library_of(
            self._plan.table, list_of_raises(self._plan.anew(changes) if changes else self._plan)
        )

    def person(self, id: Any, *, entity: Any = None) -> dict[str, Any]:
        """Return one person's row of `raises`, by their id or, with no `id_column`, their row from 1."""
        return plain(list_of_raises(self._plan, self._payroll.row_of(id, entity)).to_dict("records")[0])

    def cases(self) -> Frame:
        """Return, in pandas, the people of any group whom the raises leave far below their colleagues."""
        return list_of_cases(self._plan).reset_index(drop=True)

    def offer(self, hire: Mapping[str, Any]) -> dict[str, Any]:
        """Return a fair range of basic pay for a new hire, from a value for the category and each factor.

        `low`, `value` and `high` are the quartiles of what comparable colleagues would get in the best-paid
        group. The hire's group plays no part. `hire` may also give the hours or the FTE.
        """
        return plain(fair_offer(self._payroll.raised(self._plan.owed), hire))

    def letter(self, id: Any, *, entity: Any = None) -> str:
        """Return one worker's page: their pay level, and the averages by sex in their category."""
        documents.require_categories(self._payroll.roles)
        people = np.array([self._payroll.place_of(id, entity)])
        return next(documents.letters(self._payroll, people, self._results["hide_below"]))

    def to_letters(self, folder: str | os.PathLike[str]) -> None:
        """Write every worker's letter into a new or empty folder: all of them, or none."""
        documents.require_categories(self._payroll.roles)
        documents.write_letters(self._payroll, self._results["hide_below"], Path(folder))

    def to_assessment(self, path: str | os.PathLike[str]) -> None:
        """Write a draft of the EU's joint pay assessment, as .docx or .html, with the places to complete."""
        documents.require_categories(self._payroll.roles)
        documents.require_editable(path)
        documents.write_assessment(
            templates(anonymous(self._results, whole=False)).page("assessment.html"), path
        )

    def to_excel(self, path: str | os.PathLike[str]) -> None:
        """Write a workbook with a sheet for each table, whole or not at all."""
        write_workbook(sheets(self._results), path)

    def _page(self) -> str:
        return templates(anonymous(self._results)).page("study.html")
