"""`pay_study`: check the arguments, and do all the fitting once."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairtwin import __version__
from fairtwin._errors import FairtwinError, place, warn
from fairtwin._options.commands import PAY
from fairtwin._options.option import checked
from fairtwin._pay.comparators import Comparators
from fairtwin._pay.findings import Fit, filed_figures
from fairtwin._pay.job_value import equal_jobs
from fairtwin._pay.payroll import Payroll, Roles
from fairtwin._pay.plan import Plan
from fairtwin._pay.reading import read_payroll
from fairtwin._pay.statutory import definitions
from fairtwin._pay.study import PayStudy
from fairtwin._pay.twins import FEWEST
from fairtwin._reports.document import plain
from fairtwin._reports.wording import counted, joined, stray_note
from fairtwin._table.frames import Frame
from fairtwin._threads import serial_blas


def pay_study(
    table: Frame,
    *,
    protected: str | Sequence[str],
    baseline: Any,
    pay: str,
    law: str | None = None,
    period: str | None = None,
    allowances: str | Sequence[str] | None = None,
    overtime: str | Sequence[str] | None = None,
    bonus: str | Sequence[str] | None = None,
    period_bonus: Mapping[str, float] | None = None,
    variable_pay: str | Sequence[str] | None = None,
    hours: str | None = None,
    fte: str | None = None,
    full_time_hours: float | None = None,
    overtime_hours: str | None = None,
    months: str | None = None,
    leave: str | None = None,
    entity: str | None = None,
    across_entities: bool = False,
    currency: str | None = None,
    rates: Mapping[str, float] | None = None,
    category: str | None = None,
    job: str | None = None,
    job_points: Frame = None,
    job_weights: Mapping[str, float] | None = None,
    job_bands: int = 6,
    factors: str | Sequence[str] | None = None,
    id_column: str | None = None,
    previous: Frame = None,
    kinds: Mapping[str, Any] | None = None,
    missing_codes: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    hide_below: int = 5,
    title: str | None = None,
) -> PayStudy:
    """Measure a payroll's gaps as laws define them, find what lies behind them, and work out raises.

    It gives figures and their definitions, and no legal verdict.

    Parameters
    ----------
    table : pandas or Polars data frame, or Arrow table
        One row for each employee or contract. Rows with no group, pay or working time are listed apart.
    protected : str or list of str
        The column of groups, such as sex or race; or several, whose combinations are then the groups.
    baseline : level or tuple of levels
        The group that the others are compared with. A gap is positive when it is paid more.
    pay : str
        Basic pay, as it was paid, for the same period for everybody. Raises are in this unit.
    law : {"eu", "uk"}, optional
        Whose definitions the gaps follow. Under either, the baseline is men.
    period : {"year", "month", "four_weeks", "fortnight", "week"}, optional
        What `pay` covers. By default a year.
    allowances, overtime, variable_pay : str or list of str, optional
        Other pay for that period. An empty cell is none. The UK leaves out overtime, and has no other kind.
    bonus : str or list of str, optional
        The bonuses of twelve months.
    period_bonus : dict, optional
        For the UK's hourly pay: each column of bonus that was paid in the period, and the months it is for.
    hours, fte : str, optional
        The hours worked in the period, or the share of full time. Pay is divided by it. Hours come first.
    full_time_hours : float, optional
        Turns an FTE into hours.
    overtime_hours : str, optional
        What to take off `hours`, if they include overtime.
    months : str, optional
        The months of the year for which each person was paid. Annual pay is scaled up to twelve.
    leave : str, optional
        True for people whose pay is reduced by leave.
    entity : str, optional
        The employer. Each gets its own figures, and its people are compared only with each other.
    across_entities : bool
        Compare people of different entities too.
    currency : str, optional
    rates : dict, optional
        What one unit of each currency is worth in a common one.
    category : str, optional
        Tells which workers do the same work, or work of equal value.
    job, job_points, job_weights, job_bands : optional
        Build the categories instead. `job_points` is a table with the column `job`, and one of points for
        each key of the dict `job_weights`. The range of their weighted means is cut into `job_bands`.
    factors : str or list of str, optional
        Other accepted grounds for pay. The category is one already.
    id_column : str, optional
        Names people in the list of raises. By default they are numbered from 1.
    previous : table, optional
        Last year's payroll, with the same columns, whose figures are set beside this year's.
    kinds, missing_codes : optional
        As for `FairAdapter`. A factor of numbers that are codes needs the kind "nominal".
    hide_below : int
        The page shows no figure that rests on fewer people of a group than this.
    title : str, optional

    Examples
    --------
    >>> from fairtwin import datasets, pay_study
    >>> table = datasets.make_pay(1000).table
    >>> study = pay_study(
    ...     table, protected="sex", baseline="Male", pay="salary", category="grade",
    ...     factors=["department", "tenure"], id_column="id",
    ... )
    >>> round(study.to_dict()["groups"]["Female"]["adjusted_gap"]["value"])
    4
    >>> round(study.raises(budget=50_000)["raise"].sum(), -2)
    np.float64(50000.0)
    """
    roles = Roles(**vars(checked(PAY, locals())))
    del roles.table, roles.previous
    with serial_blas():
        payroll = read_payroll(table, roles)
        try:
            earlier = None if previous is None else read_payroll(previous, roles)
        except FairtwinError as error:
            raise error.within("In last year's table") from None
        notes = [
            *_notes(payroll),
            *(f"Last year: {note}" for note in (_data_notes(earlier) if earlier else ())),
        ]
        people = _people(table, payroll)
        for note in filter(None, [*notes, people["strays"] and stray_note(people["strays"])]):
            warn(note)
        fit = Fit(payroll)
        options = vars(roles) | {"job_points": None, "factors": [n for n in roles.accepted if n != category]}
        results = {
            "title": title or "Pay study",
            "baseline": payroll.labels[0],
            "options": options | {"category": payroll.category and payroll.category.name},
            "hide_below": hide_below,
            "version": __version__,
            "notes": notes,
            "currency": next(iter(payroll.currency.texts(payroll.rate == 1)[:1]), None) or None,
            "definitions": definitions(roles),
            **people,
            **fit.findings(),
            "jobs": equal_jobs(payroll),
            "previous": earlier and {**_people(previous, earlier), "groups": filed_figures(earlier)},
        }
    return PayStudy(
        plain(results), Plan(table, fit, Comparators(payroll, fit.claims["world"].to_numpy()), {})
    )


def _people(table: Frame, payroll: Payroll) -> dict[str, Any]:
    ids = payroll.ids.iloc[list(payroll.left_out)].tolist()
    return {
        "rows": {"total": len(payroll.ids), "used": len(payroll.rows), "left_out": len(ids)},
        "left_out": [
            {"row": row + 1, "id": name if payroll.roles.id_column else None, "reason": reason}
            for (row, reason), name in zip(payroll.left_out.items(), ids, strict=True)
        ],
        "strays": [
            {
                "row": row + 1,
                "id": payroll.ids[row] if payroll.roles.id_column else None,
                "place": place(table, row),
            }
            for row in np.sort(payroll.rows[payroll.strays])
        ],
    }


def _data_notes(payroll: Payroll) -> Iterator[str]:
    if payroll.left_out:
        reasons = "; ".join(
            f"{why}: {count:,}" for why, count in sorted(Counter(payroll.left_out.values()).items())
        )
        kept = f" Of them, the bonus figures count {len(payroll.unpaid):,}." * bool(len(payroll.unpaid))
        yield f"Left out: {counted(len(payroll.left_out), 'row')} ({reasons}).{kept} The workbook lists them."
    yield from payroll.notes


def _notes(payroll: Payroll) -> Iterator[str]:
    yield from _data_notes(payroll)
    if payroll.roles.law and not payroll.roles.time:
        yield "No hours and no FTE were given, so the gaps in hourly pay that the law asks for are not known."
    sizes = np.bincount(payroll.groups)
    if few := [name for name, size in zip(payroll.labels, sizes, strict=True) if size < FEWEST]:
        yield f"No twins for {joined(few)}: a group needs {FEWEST} people."
