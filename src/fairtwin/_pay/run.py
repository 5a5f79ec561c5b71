"""`pay_study`: check the arguments, and do all the fitting once."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from fairtwin import __version__
from fairtwin._errors import FairtwinError, place, warn
from fairtwin._options.commands import PAY
from fairtwin._options.option import checked
from fairtwin._pay.findings import explain_categories, filed_figures, twin_figures
from fairtwin._pay.payroll import Payroll, Roles, read_payroll
from fairtwin._pay.statutory import DEFINITIONS
from fairtwin._pay.study import Fit, PayStudy
from fairtwin._pay.twins import FEWEST
from fairtwin._reports.document import plain
from fairtwin._reports.wording import joined, persons, stray_note
from fairtwin._table.frames import Frame
from fairtwin._threads import serial_blas


def pay_study(
    table: Frame,
    *,
    protected: str | Sequence[str],
    baseline: Any,
    pay: str,
    variable_pay: str | Sequence[str] | None = None,
    hours: str | None = None,
    fte: str | None = None,
    category: str | None = None,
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
        One row for each employee. Rows with no group, no pay or no working time are left out, and listed.
    protected : str or list of str
        The column of groups, such as sex or race; or several, whose combinations are then the groups.
    baseline : level or tuple of levels
        The group that the others are compared with. A gap is positive when it is paid more.
    pay : str
        Basic pay, for the same period for everybody. Raises are in this unit.
    variable_pay : str or list of str, optional
        Bonuses, allowances and the like, for the same period. An empty cell is none.
    hours, fte : str, optional
        One of them: the hours worked, or the share of full time. Pay is divided by it.
    category : str, optional
        Tells which workers do the same work, or work of equal value.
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
    given = checked(PAY, locals())
    roles = Roles(**{field.name: getattr(given, field.name) for field in fields(Roles)})
    payroll = read_payroll(table, roles)
    try:
        earlier = None if previous is None else read_payroll(previous, roles)
    except FairtwinError as error:
        raise error.within("In last year's table") from None
    notes = [*_notes(payroll), *(f"Last year: {note}" for note in (_data_notes(earlier) if earlier else ()))]
    for note in notes:
        warn(note)
    people = _people(table, payroll)
    if people["strays"]:
        warn(stray_note(people["strays"]))
    with serial_blas():
        fit = Fit(table, payroll)
        figures = fit.figures(payroll)
        explain_categories(figures, payroll, fit.regression)
        for name, found in twin_figures(payroll, fit.regression, fit.total).items():
            figures[name] |= found
        last_year = earlier and {
            **_people(previous, earlier),
            "groups": filed_figures(earlier, earlier.regression()),
        }
    results = {
        "title": title or "Pay study",
        "baseline": payroll.labels[0],
        "options": vars(roles) | {"factors": roles.others},
        "hide_below": hide_below,
        "version": __version__,
        "notes": notes,
        "definitions": {
            key: dict(zip(("name", "source", "definition"), words, strict=True))
            for key, words in DEFINITIONS.items()
        },
        "graph": {
            "tiers": [
                roles.protected,
                roles.others,
                [category] if category else [],
                [pay, *roles.variable_pay],
            ]
        },
        **people,
        "groups": figures,
        "previous": last_year,
    }
    return PayStudy(plain(results), fit, None, None)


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
            for row in np.sort(payroll.rows[~payroll.compared])
        ],
    }


def _data_notes(payroll: Payroll) -> Iterator[str]:
    if payroll.left_out:
        reasons = sorted(Counter(payroll.left_out.values()).items())
        yield (
            f"Left out of every figure: {persons(len(payroll.left_out))} "
            f"({'; '.join(f'{count:,} with {reason}' for reason, count in reasons)}). "
            "The workbook lists them."
        )
    yield from payroll.notes


def _notes(payroll: Payroll) -> Iterator[str]:
    yield from _data_notes(payroll)
    if not payroll.factors:
        yield "No category and no factor was given, so the whole gap in basic pay counts as a shortfall."
    sizes = np.bincount(payroll.groups)
    if few := [name for code, name, _ in payroll.members() if min(sizes[[0, code]]) < FEWEST]:
        yield f"No twins and no raises for {joined(few)}: a group and the baseline need {FEWEST} people each."
