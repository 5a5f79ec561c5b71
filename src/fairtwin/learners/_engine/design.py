"""One variable's design: the columns that all groups share, and each group's own copies of some of them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from fairtwin.learners._conditional import Problem
from fairtwin.learners._engine import kernels
from fairtwin.learners._engine.blocks import CONSTANT, MOST_COLUMNS, Block, commonest, level_block, terms_of
from fairtwin.learners._engine.features import Feature, Inputs

_OWN_LEVELS = 64  # Of an input, the best-known levels can have an effect of their own.
_ROWS_FOR_FORMS = 20  # A smaller group's effect is a constant.
_BLAS_GAIN = 6  # How many products of a dense matrix cost as much as one of a sparse one.
Coefficients = dict[Block, np.ndarray]  # For each block in use, (size, variants).


def group_sizes(problem: Problem) -> tuple[np.ndarray, int]:
    """Return the groups' effective rows, and the reference: the largest, which others are compared with."""
    sizes = np.bincount(problem.rows.groups, problem.weights, problem.shape.n_groups)
    return sizes, int(sizes.round(6).argmax())


class Design:
    """A sparse matrix, with the "jobs" and the finer cells whose levels are swept out of it.

    The jobs are the levels of the nominal input that has the most. The first `width` columns are the blocks'.
    Each later one is a group's copy of its `parents` column, which that group's rows fill instead.

    If each job has a slope of its own in some number, that would pass for a slope of the job's usual group.
    So the numbers enter again as "guards", times the job's `leanings` toward the groups that are compared.
    """

    def __init__(
        self,
        problem: Problem,
        inputs: Inputs,
        blocks: Sequence[Block],
        features: tuple[Feature, Feature],
        leanings: np.ndarray,
        crossed: float = 0.0,
    ):
        self.problem, self.inputs, self.features, (jobs, cells) = problem, inputs, features, features
        (self.sizes, self.reference), self.crossed = group_sizes(problem), crossed
        self.jobs, self.cells = inputs.cells(jobs), inputs.cells(cells)
        self.job_of_cell = np.zeros(cells.size, np.intp)
        self.job_of_cell[self.cells] = self.jobs
        place = np.argsort(np.argsort(self.job_of_cell)).astype(np.min_scalar_type(cells.size))
        self.order = np.argsort(place[self.cells], kind="stable")

        still = [
            one for one in blocks if one.kind in ("line", "hinges") and one.inputs[0] not in problem.moved
        ]
        guards = [replace(one, kind="guard") for one in still if one.ramps and leanings.any()]
        if jobs.size > 1:
            masses = self._masses(jobs)
            mixed = np.minimum(masses[self.reference], masses.sum(axis=0) - masses[self.reference])
            blocks = [*blocks, level_block(jobs, commonest(mixed.round(6), _OWN_LEVELS))]
        # Whatever is constant within jobs is swept out, and serves the groups' effects alone. It comes last.
        by_cell = sorted((one for one in blocks if one.feature), key=lambda one: one.feature is jobs)
        self.blocks = [CONSTANT, *guards, *(one for one in blocks if not one.feature), *by_cell]
        self.shared = [one for one in self.blocks[1 + len(guards) :] if one.feature is not jobs]
        ends = np.cumsum([block.size for block in self.blocks]).tolist()
        self.spans = {
            block: slice(end - block.size, end) for block, end in zip(self.blocks, ends, strict=True)
        }
        self.width, self.guards = ends[-1], ends[len(guards)] - 1
        self.nuisance = slice(1, ends[len(guards) + len(self.shared)])  # The guards, then the shared columns.

        copied = self._copied(by_cell)
        self.owners, parents = np.nonzero(copied)
        self.parents = np.append(np.arange(self.width), parents)
        self._copies = sorted({self.width, *(self.width + copied.sum(axis=1).cumsum()).tolist()})  # By group.
        slots = np.full(self.width, -1)
        slots[self.nuisance] = np.arange(self.width)[self.nuisance]
        self._slots = slots = np.where(copied, self.width - 1 + copied.cumsum().reshape(copied.shape), slots)
        starts = np.cumsum([0, *(len(one.columns) for one in by_cell)])
        rows = [
            inputs.cells(one.feature or jobs) + start for one, start in zip(by_cell, starts, strict=False)
        ]
        lookups = (
            np.array(rows, np.int64).reshape(-1, len(self.jobs)),
            np.concatenate([*(one.columns + self.spans[one].start for one in by_cell), [0]]),
            np.concatenate([*(one.entries for one in by_cell), [0.0]]),
        )
        terms = (*terms_of(self.blocks), inputs.X)
        self.matrix = kernels.expand(
            terms, self.guards, leanings[self.jobs], lookups, slots, problem.rows.groups
        )

    def _masses(self, feature: Feature) -> np.ndarray:
        """Return each group's weight in each cell."""
        slots, count = self.problem.rows.groups * feature.size + self.inputs.cells(feature), len(self.sizes)
        return np.bincount(slots, self.problem.weights, count * feature.size).reshape(count, -1)

    def _copied(self, by_cell: Sequence[Block]) -> np.ndarray:
        """Flag, for each group, the columns that its effect may vary with."""
        copied = np.ones((len(self.sizes), self.width), bool)
        for block in by_cell:
            for group, masses in enumerate(
                self._masses(block.feature) if block.feature and block.size > 1 else ()
            ):
                counts = np.bincount(block.columns, masses * block.entries).round(6)
                copied[group, self.spans[block]] = commonest(counts, _OWN_LEVELS)
        copied[self.reference], copied[:, 1 : 1 + self.guards] = False, False
        crowded = (self.sizes >= self.sizes[:, None]) @ copied.sum(axis=1) > MOST_COLUMNS
        copied[crowded | (self.sizes < _ROWS_FOR_FORMS), 1:] = False
        return copied

    def gram(self, weights: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """Return `kernels.swept_gram`, with the copies folded. A well-filled design goes to BLAS."""
        filled = len(self.matrix[1]) / len(weights)
        sparse = _BLAS_GAIN * filled**2 < self.width**2 * (1 + 300 * len(self.sizes) / len(weights)) + 100**2
        gram = kernels.swept_gram(
            self.matrix, weights, self.order, self.cells, self.jobs, taken, len(self.parents), sparse
        )
        for group, slots in enumerate(() if sparse else self._slots):
            rows, used = np.flatnonzero(self.problem.rows.groups == group), slots >= 0
            parts = (
                kernels.dense_rows(self.matrix, some, weights, self.parents, self.width)
                for some in np.array_split(rows, len(rows) // 2000 + 1)
            )
            products = sum((one.T @ one for one in parts), np.zeros(1))
            gram[np.ix_(slots[used], slots[used])] += products[np.ix_(used, used)]
        return self.folded(self.folded(gram).T)

    def folded(self, sums: np.ndarray) -> np.ndarray:
        """Add the copies' rows of sums to their parents', which then stand for all groups together."""
        for start, stop in pairwise(self._copies):
            sums[self.parents[start:stop]] += sums[start:stop]
        return sums

    def values(self, shared: np.ndarray, own: np.ndarray | float) -> np.ndarray:
        """Return each row's sum, for coefficients of the blocks' columns and of the copies."""
        coefficients = shared[self.parents]
        coefficients[self.width :] += own
        return kernels.times(self.matrix, coefficients)

    def by_block(self, coefficients: np.ndarray) -> Coefficients:
        """Split (width, variants) coefficients by block, and leave out those that are all zero."""
        used = np.logical_or.reduceat(coefficients.any(axis=1), [span.start for span in self.spans.values()])
        return {block: coefficients[span] for block, span in compress(self.spans.items(), used.tolist())}

    def by_group(self, own: np.ndarray) -> Coefficients:
        """Return the copies' coefficients, with a variant for each group."""
        coefficients = np.zeros((self.width, len(self.sizes)))
        coefficients[self.parents[self.width :], self.owners] = own
        return self.by_block(coefficients)
