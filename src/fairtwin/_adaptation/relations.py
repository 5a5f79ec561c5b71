"""Derived columns and orderings: checking them against the data, and making twins respect them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fairtwin._adaptation.possible import snapped, span_of
from fairtwin._errors import FairtwinError, place, warn
from fairtwin._graph.conditioning import Step
from fairtwin._graph.formula import Formula
from fairtwin._table.columns import Column
from fairtwin._table.schema import Schema, Values

_HALVINGS = 50


def tolerance(column: Column) -> float:
    """How far a derived value may be from its formula through rounding alone."""
    return column.grid[0] / column.grid[1] * 0.5001 + 1e-6 * max(abs(column.low), abs(column.high))


def check_declared(
    derived: Mapping[str, Formula],
    orderings: Sequence[Formula],
    schema: Schema,
    values: Values,
    counts: np.ndarray,
    frame: object,
) -> None:
    """Refuse a declaration that the rows that count plainly contradict, and warn if a few rows do."""
    for name, formula in (*derived.items(), *((None, ordering) for ordering in orderings)):
        text = f"{name} = {formula.text}" if name else formula.text
        for used in (*formula.columns, *([name] if name else [])):
            if not schema.computable(used):
                raise FairtwinError(f"{text!r} needs numbers, but {used!r} has levels.")
        result = formula(values)
        with np.errstate(invalid="ignore"):
            broken = np.abs(values[name] - result) > tolerance(schema.columns[name]) if name else ~result
        if (broken := broken & counts).any():
            message = (
                f"{broken.sum():,} of {counts.sum():,} rows break {text!r}, "
                f"the first being {place(frame, broken.argmax())}."
            )
            if broken[counts].mean() > 0.2:
                raise FairtwinError(f"{message} Correct the declaration or the data.")
            warn(f"{message} Their twins may break it too.")


class Relations:
    """The derived columns and orderings that can be checked once a given step is done."""

    def __init__(
        self, done: Sequence[Step], orderings: Sequence[Formula], schema: Schema, adapt_missing: bool
    ):
        self.schema, self.orderings, self.adapt_missing = schema, orderings, adapt_missing
        self.formulas = {step.variable: Formula(step.formula) for step in done if step.formula}
        read = [name for formula in (*self.formulas.values(), *orderings) for name in formula.columns]
        self.columns = sorted({*read, *self.formulas})
        # Only the outcome gives way to a relation that involves it: features never depend on it.
        last = done[-1].variable
        free = [step.variable for step in done if step.moves and not step.formula and step.variable in read]
        self.free = [name for name in free if (name == schema.outcome) == (last == schema.outcome)]

    def enforce(self, observed: Values, twins: Values) -> None:
        """Recompute derived twins, in place, and limit their inputs where a twin would be impossible."""
        exempt = [~holds for holds in self._checks(observed)]
        self._recompute(observed, twins)
        rows = np.flatnonzero(~self._hold(twins, exempt))
        if len(rows) and self.free:
            seen, limited = ({name: part[name][rows] for name in self.columns} for part in (observed, twins))
            self._limit(seen, limited, [part[rows] for part in exempt])
            for name in (*self.free, *self.formulas):
                twins[name][rows] = limited[name]
        for name in self.formulas:
            if name == self.schema.outcome or self.schema.columns[name].discrete:
                floor, ceiling = self._limits(name)
                value = observed[name]
                twins[name][:] = np.clip(twins[name], np.fmin(floor, value), np.fmax(ceiling, value))

    def _limits(self, name: str) -> tuple[float, float]:
        """Return the possible values of a derived column: it keeps its sign, or stays among its levels."""
        column = self.schema.columns[name]
        floor, ceiling = column.limits
        return (floor, ceiling) if column.discrete else (min(floor, 0.0), max(ceiling, 0.0))

    def _checks(self, state: Values) -> list[np.ndarray]:
        checks = [ordering(state) for ordering in self.orderings]
        for name in self.formulas:
            floor, ceiling = self._limits(name)
            checks.append(~((state[name] < floor) | (state[name] > ceiling) | np.isinf(state[name])))
        return checks

    def _hold(self, state: Values, exempt: Sequence[np.ndarray]) -> np.ndarray:
        return np.logical_and.reduce(
            [holds | free for holds, free in zip(self._checks(state), exempt, strict=True)]
        )

    def _recompute(self, observed: Values, twins: Values) -> None:
        for name, formula in self.formulas.items():
            column, value = self.schema.columns[name], observed[name]
            before, after = formula(observed), formula(twins)
            with np.errstate(invalid="ignore"):
                # A row that is off its formula keeps its distance from it.
                offset = np.where(np.abs(value - before) > tolerance(column), value - before, 0.0)
                twin = snapped(after + offset, span_of(column))
            stays = (after == before) | np.isinf(value) | (np.isnan(value) != np.isnan(before))
            if not (self.adapt_missing and column.has_missing and name != self.schema.outcome):
                stays |= np.isnan(value) | np.isnan(after)
            twins[name][:] = np.where(stays, value, twin)

    def _limit(self, observed: Values, twins: Values, exempt: Sequence[np.ndarray]) -> None:
        """Move the latest input as little as will do; failing that, move all back toward the observed row."""

        def holds(state: Values) -> np.ndarray:
            self._recompute(observed, state)
            return self._hold(state, exempt)

        last = self.schema.columns[self.free[-1]]
        size = len(observed[last.name])
        ends = [{last.name: observed[last.name]}]
        ends += [{last.name: np.full(size, end)} for end in (last.low, last.high)]
        ends.append({name: observed[name] for name in self.free})
        pending = np.ones(size, bool)
        for end in ends:
            possible = pending & holds({name: column.copy() for name, column in (twins | end).items()})
            if end is not ends[-1]:
                possible &= np.isfinite(end[last.name])
            if possible.any():
                for name, column in self._nearest(twins, end, holds).items():
                    twins[name][possible] = column[possible]
                pending &= ~possible

    def _nearest(self, start: Values, end: Values, holds: Callable[[Values], np.ndarray]) -> Values:
        """Bisect, for each row, to the first possible state on the way from `start` to `end` that holds."""
        best = {name: column.copy() for name, column in (start | end).items()}
        holds(best)
        size = len(next(iter(end.values())))
        low, high = np.zeros(size), np.ones(size)
        # Between two values of a discrete column there may be no possible one, so it goes all the way.
        stepwise = [name for name in end if not self.schema.columns[name].discrete]
        for _ in range(_HALVINGS if stepwise else 0):
            middle = (low + high) / 2
            state = {name: column.copy() for name, column in (start | end).items()}
            for name in stepwise:
                goal = end[name]
                between = snapped(
                    start[name] + middle * (goal - start[name]), span_of(self.schema.columns[name])
                )
                state[name] = np.where(np.isfinite(between), between, goal)
            good = holds(state)
            low, high = np.where(good, low, middle), np.where(good, middle, high)
            best = {name: np.where(good, state[name], best[name]) for name in best}
        return best
