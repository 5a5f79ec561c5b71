"""Algorithm 2: walk the steps in order, a block of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fairtwin._adaptation.draws import salt, uniforms
from fairtwin._adaptation.mechanism import Mechanism
from fairtwin._adaptation.relations import Relations
from fairtwin._adaptation.strata import stratified_draws
from fairtwin._graph.formula import Formula
from fairtwin._table.columns import UNSEEN
from fairtwin._table.schema import Schema, Values
from fairtwin._threads import map_threads
from fairtwin.learners._conditional import Rows

_BLOCK_CELLS = 250_000
_PURPOSES = ("value", "presence", "new value", "equality")


class People(NamedTuple):
    """Encoded rows, with what their draws depend on."""

    values: Values
    groups: np.ndarray  # -1 where unknown
    folds: np.ndarray
    keys: np.ndarray
    occurrences: np.ndarray


def differs(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Flag the values that changed. Two missing ones are equal."""
    return (old != new) & ((old == old) | (new == new))


def _standing_in(mechanism: Mechanism, target: Rows, stand_ins: dict[str, np.ndarray]) -> Rows:
    names = [name for name in mechanism.step.twins if name in stand_ins]
    if not names:
        return target
    X = target.X.copy()
    for name in names:
        X[:, mechanism.inputs.index(name)] = stand_ins[name]
    return target._replace(X=X)


class Walk:
    """The fitted steps of an adaptation.

    A block's state is one matrix with a row for each person: their observed values, then their twin's,
    then the normal scores of the ranks that other steps read. An unseen level counts as missing there.
    """

    def __init__(
        self,
        schema: Schema,
        mechanisms: Sequence[Mechanism],
        orderings: Sequence[Formula],
        adapt_missing: bool,
        seed: int,
        blanks_spread: bool = False,
    ):
        """With `blanks_spread`, as in format 1, later values follow a cell that a twin loses or gains."""
        self.schema, self.mechanisms, self.orderings = schema, mechanisms, orderings
        self.adapt_missing, self.seed, self.blanks_spread = adapt_missing, seed, blanks_spread
        steps = [mechanism.step for mechanism in mechanisms]
        self.adapted = [step.variable for step in steps if step.moves]
        ranked = sorted({name for step in steps for name in step.ranks})
        self.observed = {name: index for index, name in enumerate(schema.columns)}
        self.twins = self.observed | {name: len(self.observed) + k for k, name in enumerate(self.adapted)}
        self.ranks = {name: len(self.observed) + len(self.adapted) + k for k, name in enumerate(ranked)}
        self.width = len(self.observed) + len(self.adapted) + len(ranked)
        self._inputs = {mechanism.step.variable: self._positions(mechanism) for mechanism in mechanisms}
        self._relations = dict(self._checkpoints())
        self._salts = self._salts_of(0, 0)

    def _positions(self, mechanism: Mechanism) -> tuple[np.ndarray, np.ndarray]:
        step = mechanism.step
        ranks = [self.ranks[name] for name in mechanism.ranked]
        source = [self.observed[name] for name in mechanism.inputs]
        target = [(self.twins if name in step.twins else self.observed)[name] for name in mechanism.inputs]
        return np.array(source + ranks, np.intp), np.array(target + ranks, np.intp)

    def _checkpoints(self) -> Iterator[tuple[str, Relations]]:
        """Yield the relations to enforce after each step that completes one."""
        steps = [mechanism.step for mechanism in self.mechanisms if mechanism.step.moves]
        outcome = self.schema.outcome
        for count, step in enumerate(steps, 1):
            later = {later.variable for later in steps[count:]}
            done = [earlier for earlier in steps[:count] if earlier is step or earlier.variable != outcome]
            if step.variable != outcome:
                later.add(outcome or "")
            ready = [ordering for ordering in self.orderings if not later.intersection(ordering.columns)]
            if step.formula or any(step.variable in ordering.columns for ordering in ready):
                yield step.variable, Relations(done, ready, self.schema, self.adapt_missing)

    def _salts_of(self, draw: int, batch: int) -> dict[str, np.ndarray]:
        return {
            mechanism.step.variable: np.array(
                [
                    salt(self.seed, purpose, draw, batch, mechanism.tag)
                    for purpose in _PURPOSES[
                        : 4 if mechanism.step.equals else 3 if mechanism.column.has_missing else 1
                    ]
                ],
                np.uint64,
            )
            for mechanism in self.mechanisms
        }

    def for_new_rows(self) -> "Walk":
        mechanisms = [mechanism.for_new_rows() for mechanism in self.mechanisms]
        return Walk(
            self.schema, mechanisms, self.orderings, self.adapt_missing, self.seed, self.blanks_spread
        )

    def state(self, people: People, rows: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the starting state of some rows, and where each column with unseen levels has them."""
        columns, unseen = np.full((self.width, len(rows)), np.nan), {}
        for name, values in people.values.items():
            column = values.take(rows, out=columns[self.observed[name]], mode="clip")
            if self.schema.columns[name].levels is not None and (found := column == UNSEEN).any():
                column[found], unseen[name] = np.nan, found
        return np.ascontiguousarray(columns.T), unseen

    def source(self, mechanism: Mechanism, state: np.ndarray, groups: np.ndarray, folds: np.ndarray) -> Rows:
        """Return a mechanism's inputs as observed."""
        inputs = state.take(self._inputs[mechanism.step.variable][0], axis=1)
        return Rows(inputs, mechanism.sources[groups], folds)

    def rank(self, mechanism: Mechanism, state: np.ndarray, people: People, rows: np.ndarray) -> np.ndarray:
        """Return the rows' conditional quantiles, and note them in the state if other steps read them."""
        name = mechanism.step.variable
        draws = uniforms(people.keys[rows], people.occurrences[rows], self._salts[name])
        source = self.source(mechanism, state, people.groups[rows], people.folds[rows])
        ranks = mechanism.rank(source, state[:, self.observed[name]].copy(), draws[0])
        self._note(name, state, ranks)
        return ranks

    def _note(self, name: str, state: np.ndarray, ranks: np.ndarray) -> None:
        if name in self.ranks:
            state[:, self.ranks[name]] = ndtri(np.clip(ranks, 1e-6, 1 - 1e-6))

    def advance(
        self,
        state: np.ndarray,
        unseen: dict[str, np.ndarray],
        people: People,
        to: int,
        salts: dict[str, np.ndarray] | None = None,
        strata: int = 0,
    ) -> None:
        """Fill in the twins of a state. `people` describes its rows, and names the columns given.

        With `strata`, a row's occurrence says which of that many fixed draws it takes, whatever its key.
        """
        _, groups, folds, keys, occurrences = people
        steps = len(self.mechanisms)
        # Whether a cell was recorded changes nothing else about a person. So values follow these stand-ins:
        # their inputs' twins with the observed blanks.
        stand_ins: dict[str, np.ndarray] = {}
        for position, mechanism in enumerate(self.mechanisms):
            step = mechanism.step
            name = step.variable
            if name not in people.values:
                continue
            if step.formula is None:
                if strata:  # The draws for values come first, since the first rows are the least correlated.
                    fixed = stratified_draws(len(_PURPOSES) * steps, strata)[position::steps]
                    draws = fixed.take(occurrences.astype(np.intp), axis=1)
                else:
                    draws = uniforms(keys, occurrences, (salts or self._salts)[name])
                values = state[:, self.observed[name]].copy()
                source = self.source(mechanism, state, groups, folds)
                if name in self.ranks:
                    self._note(name, state, mechanism.rank(source, values, draws[0]))
                if not step.moves:
                    continue
                target = Rows(state.take(self._inputs[name][1], axis=1), mechanism.targets(to)[groups], folds)
                standing = _standing_in(mechanism, target, stand_ins)
                twins = mechanism.move(source, standing, values, draws[0])
                if mechanism.equality is not None:
                    mechanism.move_equality(source, standing, values, twins, draws[2:])
                if mechanism.presence is not None:
                    if not self.blanks_spread:
                        stand_ins[name] = twins.copy()
                    mechanism.move_presence(source, target, np.isnan(values), twins, draws[1:])
                    twins[np.isinf(values)] = values[np.isinf(values)]
                    twins[unseen.get(name, [])] = np.nan
                state[:, self.twins[name]] = twins
            if (relations := self._relations.get(name)) is not None:
                relations.enforce(
                    {column: state[:, self.observed[column]] for column in relations.columns},
                    {column: state[:, self.twins[column]] for column in relations.columns},
                )

    def blocks(self, rows: np.ndarray, threads: int) -> list[np.ndarray]:
        """Split rows into blocks whose state fits in cache, and enough of them for every thread."""
        count = -(-len(rows) * self.width // _BLOCK_CELLS)
        count = min(count, len(rows) // 500 + 1)
        return np.array_split(rows, max(count, threads if len(rows) >= 2000 else 1)) if len(rows) else []

    def changes(
        self, people: People, to: int, draw: int, batch: int, threads: int, strata: int = 0
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return, for each column that may change, the rows that do and their twins' values."""
        salts = self._salts_of(draw, batch) if draw or batch else None
        names = [name for name in self.adapted if name in people.values]

        def work(rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
            state, unseen = self.state(people, rows)
            self.advance(
                state, unseen, People(people.values, *(part[rows] for part in people[1:])), to, salts, strata
            )
            pairs = [(state[:, self.observed[name]], state[:, self.twins[name]]) for name in names]
            differ = [np.flatnonzero(differs(old, new)) for old, new in pairs]
            return [(rows[at], new[at]) for at, (_, new) in zip(differ, pairs, strict=True)]

        moving = np.flatnonzero((people.groups >= 0) & (people.groups != to))
        results = map_threads(work, self.blocks(moving, threads), threads)
        results.append([(np.zeros(0, np.intp), np.zeros(0))] * len(names))
        changes = {
            name: (
                np.concatenate([part[k][0] for part in results]),
                np.concatenate([part[k][1] for part in results]),
            )
            for k, name in enumerate(names)
        }
        for name, code in zip(self.schema.protected, self.schema.groups[to], strict=True):
            rows = moving[people.values[name][moving] != code]
            changes[name] = rows, np.full(len(rows), float(code))
        return changes
