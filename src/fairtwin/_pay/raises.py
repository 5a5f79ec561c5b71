"""The raises that a plan gives, each in the unit of the person's own pay. Nothing here fits a model."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, Phrase, listing, place, suggestion
from fairtwin._options.option import as_list, require_named
from fairtwin._pay.columns import amounts, number
from fairtwin._pay.payroll import Payroll
from fairtwin._pay.statutory import gap, means_by
from fairtwin._pay.twins import FEWEST
from fairtwin._reports.numbers import DIGITS
from fairtwin._table.frames import Frame, column_names, to_pandas
from fairtwin._table.labels import label

_HALVINGS = 40
_UNDER = 0.01  # Points. A gap is brought this far under its target.


class Limits(NamedTuple):
    """For each person, the largest and the smallest raise; and what every raise is a multiple of."""

    most: np.ndarray
    least: np.ndarray
    step: float = 0.01

    @classmethod
    def none(cls, payroll: Payroll) -> Self:
        return cls(np.where(payroll.compared, np.inf, 0), np.zeros(len(payroll.rows)))

    def take(self, people: np.ndarray) -> Self:
        return self._replace(most=self.most[people], least=self.least[people])

    def __call__(self, wanted: np.ndarray) -> np.ndarray:
        """Round down, so that no limit is passed."""
        raises = (np.floor(np.clip(wanted, 0, self.most) / self.step + 1e-6) * self.step).round(2)
        return np.where(raises >= self.least, raises, 0)


def _halved(passes: Callable[[Any], Any], low: Any, high: Any) -> tuple[Any, Any]:
    """Return the levels just below and above the one at which a rising function `passes` its goal."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        past = passes(middle)
        low, high = np.where(past, low, middle), np.where(past, middle, high)
    return low, high


def spend(
    pay: np.ndarray,
    owed: np.ndarray,
    margins: np.ndarray,
    costs: np.ndarray,
    budget: float | None,
    limits: Limits,
) -> np.ndarray:
    """Spend the budget where it is surest to be owed. A larger budget lowers nobody's raise.

    The sure part of a shortfall, below its interval, comes first, and is levelled from the largest share
    of pay downward. The rest follows in order of sureness: everybody moves up their interval together.
    `costs` are what one unit of each raise takes from the budget.
    """
    most = limits(owed)
    if budget is None or budget >= most @ costs:
        return most
    people, raises = np.flatnonzero(most), np.zeros(len(most))
    pay, margins, sure, costs = pay[people], margins[people], (owed - margins)[people], costs[people]
    top, limited = max((sure / pay).max(), 0), limits.take(people)

    def at(level: float) -> np.ndarray:
        return limited(sure + level * (top * pay if level < 0 else margins))

    raises[people] = at(_halved(lambda level: at(level) @ costs > budget, -1.0, 1.0)[0])
    return raises


def to_target(payroll: Payroll, owed: np.ndarray, target: float, limits: Limits) -> np.ndarray:
    """Return the least raises that bring each entity's mean gap in each category under `target` percent.

    They go to the side that is paid less: first to its shortfalls, and then as an equal share of pay. Nobody
    passes the category's best paid. The baseline goes first, because the other groups must then keep up.
    """
    groups, raises, sizes = payroll.groups, np.zeros(len(owed)), np.bincount(payroll.groups)
    cells, unit = payroll.category_cells, payroll.rate / payroll.time
    counted = ~payroll.strays & (sizes >= min(FEWEST, np.sort(sizes)[-2]))[groups]
    for in_baseline in (True, False):
        pay = np.where(counted, payroll.raised(raises).total, np.nan)
        means, counts = means_by(payroll, cells, pay)
        best, aim = np.fmax.reduce(means), max(target - _UNDER, 0) / 100
        gaps = -gap(means[0], best) if in_baseline else gap(means[0], means)
        short = np.broadcast_to(
            (best / (1 + aim) if in_baseline else means[0] * (1 - aim)) - means, means.shape
        )
        wide = np.broadcast_to(gaps.round(DIGITS) >= target, means.shape) & (short > 0)
        people = np.flatnonzero(wide[groups, cells] & counted & ((groups == 0) == in_baseline))
        room = (pd.Series(pay).groupby(cells).transform("max").to_numpy() - pay) / unit
        limited = limits._replace(most=np.minimum(limits.most, room + limits.step)).take(people)
        sides, own = pd.factorize(groups[people] * means.shape[1] + cells[people])
        given = owed[people], payroll.pay[people], unit[people]
        raises[people] = _filled(sides, (short * counts).ravel()[own], *given, limited)
    return raises


def _filled(
    sides: np.ndarray, needs: np.ndarray, owed: np.ndarray, pay: np.ndarray, unit: np.ndarray, limits: Limits
) -> np.ndarray:
    def at(levels: np.ndarray) -> np.ndarray:
        return limits(np.minimum(levels[sides], 1) * owed + np.maximum(levels[sides] - 1, 0) * pay)

    ends = np.zeros(len(needs)), np.full(len(needs), 1000.0)
    return at(_halved(lambda levels: np.bincount(sides, at(levels) * unit) >= needs, *ends)[1])


def chosen(payroll: Payroll, option: str, given: Any, *, ids: bool = True) -> np.ndarray:
    """Mark the people whom some ids, categories or "entity / category" name, or such values by column."""
    columns = {one.name: one.texts() for one in (*payroll.factors, payroll.entity) if one.levels and one.name}
    usual = {payroll.category.name: columns[payroll.category.name]} if payroll.category else {}
    if payroll.category and payroll.roles.entity:
        usual["entity / category"] = payroll.entity.texts() + " / " + payroll.category.texts()
    if ids:
        usual[payroll.ids.name] = columns[payroll.ids.name] = payroll.names[payroll.rows]
    found = np.zeros(len(payroll.rows), bool)
    absent = set(payroll.names[list(payroll.left_out)] if ids else ())
    for column, values in given.items() if isinstance(given, Mapping) else [(None, given)]:
        require_named(filter(None, [column]), list(columns))
        searched, texts = {column: columns[column]} if column else usual, [*map(label, as_list(values))]
        known = {name: set(cells) for name, cells in searched.items()}
        for text in texts:
            if len(where := [name for name in known if text in known[name]]) > 1:
                raise FairtwinError(
                    f"{text!r} is a value of {listing(where)}.",
                    Phrase("Say which, as in {exclude}.", exclude={where[0]: [text]}),
                )
            if not where and text not in absent:
                near = suggestion(text, next(iter(known.values()), ()))
                raise FairtwinError(
                    Phrase(
                        f"{{{option}}} names {{!r}}, which is no {{}}.{{}}",
                        text,
                        " or ".join(known) or "category",
                        near,
                    )
                )
        for cells in searched.values():
            found |= pd.Series(cells, dtype=object).isin(texts).to_numpy()
    return found


def edited_raises(payroll: Payroll, edited: Frame) -> np.ndarray:
    """Read the ids and raises of a list. Whoever is not on it gets none."""
    name = id_heading(payroll)
    try:
        require_named([name, "raise", *["entity"] * bool(payroll.roles.entity)], column_names(edited))
        given, cells = np.nan_to_num(amounts(edited, "raise")), to_pandas(edited)

        def keys(
            ids: Any, entities: Any
        ) -> pd.MultiIndex:  # A CSV file has guarded what looks like a formula.
            return pd.MultiIndex.from_arrays(
                [[label(one).removeprefix("'") for one in part] for part in (ids, entities)]
            )

        rows, raises = np.flatnonzero(given), np.zeros(len(payroll.rows))
        listed = keys(
            cells[name].iloc[rows], cells["entity"].iloc[rows] if payroll.roles.entity else [""] * len(rows)
        )
        named = np.flatnonzero(payroll.ids.notna().to_numpy()[payroll.rows])
        at = keys(payroll.names[payroll.rows[named]], payroll.entity.texts(named)).get_indexer(listed)
        if (wrong := (at < 0) | listed.duplicated()).any():
            raise FairtwinError(
                f"{listed[wrong.argmax()][0]!r}, in {place(edited, rows[wrong.argmax()])}, has two raises "
                "or is nobody whom the study counts. Correct that row."
            )
    except FairtwinError as error:
        raise error.within("In the edited list") from None
    raises[named[at]] = given[rows]
    return raises


def raises_by_hand(payroll: Payroll, given: Mapping[Any, Any]) -> np.ndarray:
    """Return the raises that were set for single people, and NaN for everybody else."""
    raises = np.full(len(payroll.rows), np.nan)
    for name, amount in given.items():
        raises[payroll.place_of(name)] = round(number("set_raises", name, amount, zero=True), 2)
    return raises


def id_heading(payroll: Payroll) -> str:
    """What the list of raises calls its ids, so that they clash with none of its own columns."""
    name = payroll.ids.name
    taken = ("group", "entity", "category", "currency", "job", "pay", "raise", "cost", "shortfall", "reason")
    return f"{name}_id" if name in taken else name
