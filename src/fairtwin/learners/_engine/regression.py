"""Weighted least squares on a design: what the rows say of the groups' effects, and the shared fit.

Effects are estimated with a free level for every job (Frisch, Waugh and Lovell), so that no misfit of a job
can pass for one. The shared fit shrinks every block, because it must guess at the level of a thin job.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fairtwin.learners._engine import kernels
from fairtwin.learners._engine.blocks import Block, level_block
from fairtwin.learners._engine.design import Coefficients, Design

_FREE = 100.0  # A prior variance that is as good as none, for a response of variance one.
_USUAL = 0.02  # That of a hinge before any rows are seen, and the least for the line of a cause.
_DOUBT = 2.0  # What is not expected to matter fades in from this z-score to twice as much.


def solve(precision: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the solution of a positive definite system, and half the log determinant."""
    if not right.size:
        return right, 0.0
    root, solution, failed = lapack.dposv(precision, right)
    if failed:
        raise np.linalg.LinAlgError("A precision matrix is not positive definite.")
    return solution, np.log(root.diagonal()).sum()


def _inverse_root(precision: np.ndarray) -> np.ndarray:
    """Return the triangle W for which W'W is the inverse of a positive definite matrix."""
    return lapack.dtrtri(np.linalg.cholesky(precision).T)[0].T if precision.size else precision


def _fade(z: float) -> float:
    return min(max(z / _DOUBT - 1, 0.0), 1.0) ** 2


def level_variance(scores: np.ndarray, precisions: np.ndarray, *, doubted: bool = True) -> float:
    """Return the variance of many levels. If they are `doubted`, it is zero until it shows clearly."""
    variance, z = kernels.dispersion(scores.ravel(), precisions.ravel())
    return variance * _fade(z) if doubted else variance


@dataclass
class Priors:
    """What the fits of one function have learned of its variances, and hand on to the next."""

    causes: Collection[int]  # The inputs that are expected to matter. The others must show that they do.
    cells: float = 0.0
    blocks: dict[Block, float] = field(default_factory=dict)
    kept: dict[Block, float] = field(default_factory=dict)  # From 0 to 1.


class Fit(NamedTuple):
    values: np.ndarray  # At the rows, with the groups' effects.
    coefficients: Coefficients


class Regression:
    """A design's rows under given weights, which are the inverses of their noise's variances."""

    def __init__(self, design: Design, weights: np.ndarray, priors: Priors):
        self.design, self.weights, (jobs, cells) = design, weights, design.features
        self._masses = np.bincount(design.cells, weights, cells.size) + 1e-300
        self._left = self._masses / (
            1 + self._masses * priors.cells * design.crossed
        )  # A cell's weight, after its level's share.
        self._taken = 1 - self._left / self._masses
        self._job_masses = np.bincount(design.job_of_cell, self._left, jobs.size) + 1e-300
        self._gram = design.gram(weights, self._taken)
        self._sizes = np.array([block.size for block in design.shared], np.intp)

        def variance(block: Block) -> float:
            """A twin passes through an input that moves and through the effect, so their errors cancel."""
            learned = priors.blocks.get(block, _FREE) * priors.kept.get(block, 1.0) + 1e-6
            moves = block.inputs[0] in design.problem.moved
            return min(learned * (1 if moves else 10), _FREE) if moves or block.kind == "hinges" else _FREE

        variances = np.repeat([1.0, *map(variance, design.shared)], [design.guards, *self._sizes])
        self._whiten = _inverse_root(self._gram[design.nuisance, design.nuisance] + np.diag(1 / variances))
        self._variances = variances

    def _means(self, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each job's level, and each cell's distance from that."""
        design = self.design
        cells = np.bincount(design.cells, self.weights * response, len(self._masses)) / self._masses
        jobs = np.bincount(design.job_of_cell, self._left * cells, len(self._job_masses)) / self._job_masses
        return jobs, cells - jobs[design.job_of_cell]

    def _within(self, response: np.ndarray) -> np.ndarray:
        jobs, cells = self._means(response)
        return response - (jobs[self.design.job_of_cell] + self._taken * cells)[self.design.cells]

    def moments(self, response: np.ndarray) -> np.ndarray:
        """Return a response's products with the design's columns, within jobs."""
        design, weighted = self.design, self.weights * self._within(response)
        return design.folded(kernels.transposed_times(design.matrix, weighted, len(design.parents)))

    def residuals(self, response: np.ndarray) -> np.ndarray:
        """Return what the inputs leave of a response, with their levels unpenalised."""
        coefficients, nuisance = np.zeros(self.design.width), self.design.nuisance
        coefficients[nuisance] = self._whiten @ self.moments(response)[nuisance] @ self._whiten
        return self._within(response - self.design.values(coefficients, 0.0))

    def likelihood(self, moments: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the precision and the pull of some copies' coefficients."""
        rows, nuisance = self._gram[columns], self.design.nuisance
        absorbed, explained = rows[:, nuisance] @ self._whiten.T, self._whiten @ moments[nuisance]
        return rows[:, columns] - absorbed @ absorbed.T, moments[columns] - absorbed @ explained

    def unabsorbed(self) -> np.ndarray:
        """Return one less each row's leverage: its share of its levels, and an even part of the rest."""
        design, counts = self.design, self.design.problem.weights
        cells = self._taken / self._masses + (1 - self._taken) ** 2 / self._job_masses[design.job_of_cell]
        free = np.maximum(1 - self.weights / counts * cells[design.cells], 0.0)
        spent = np.sum(1 - np.square(self._whiten).sum(axis=0) / self._variances)
        return free * max(1 - spent / (free @ counts + 1e-9), 0.1)

    def fit(self, response: np.ndarray, moments: np.ndarray, own: np.ndarray, priors: Priors) -> Fit:
        """Fit the shared function beside the copies' coefficients `own`, and revise its priors."""
        design, masses, (by_job, by_cell) = self.design, self._job_masses, self.design.features
        shared, coefficients = slice(1 + design.guards, design.nuisance.stop), np.zeros(design.width)
        pull = moments[shared] - self._gram[shared, design.width :] @ own
        coefficients[shared] = self._shrunk(self._gram[shared, shared], pull, priors) if len(pull) else pull
        values = design.values(coefficients, own)
        (jobs, cells), sure = self._means(response - values), masses / (1 + masses)
        coefficients[0] = centre = jobs @ sure / sure.sum()
        variance = level_variance(
            masses * (jobs - centre), masses, doubted=by_job.source not in priors.causes
        )
        levels = (jobs - centre) * masses * variance / (1 + masses * variance)
        if by_cell is not by_job:
            apart = self._masses * (1 - self._left / masses[design.job_of_cell])
            priors.cells = level_variance(self._masses * cells, apart)
        cells = self._taken * (cells + (jobs - centre - levels)[design.job_of_cell])
        found = design.by_block(coefficients[:, None])
        for feature, table in ((by_job, levels), (by_cell, cells)):
            if table.any():
                found[level_block(feature, np.ones(feature.size, bool))] = table[:, None]
        return Fit(values + (centre + levels[design.job_of_cell] + cells)[design.cells], found)

    def _shrunk(self, gram: np.ndarray, pull: np.ndarray, priors: Priors) -> np.ndarray:
        """Return the posterior mean, after one of MacKay's updates of each block's prior variance."""
        blocks, sizes, starts = self.design.shared, self._sizes, np.cumsum(self._sizes) - self._sizes
        before = np.array(
            [priors.blocks.get(one, _USUAL * (1 if one.kind == "hinges" else 10)) for one in blocks]
        )
        root = _inverse_root(gram + np.diag(np.repeat(1 / before, sizes)))
        covariance = root.T @ root
        mean, known = covariance @ pull, sizes - np.add.reduceat(covariance.diagonal(), starts) / before
        variances = np.add.reduceat(mean**2, starts) / np.maximum(known, 1e-9)
        for block, start, variance, old in zip(blocks, starts, variances.tolist(), before, strict=True):
            expected = all(one < 0 or one in priors.causes for one in block.inputs)
            priors.blocks[block] = max(variance, _USUAL if expected and block.kind == "line" else 1e-8)
            priors.kept[block] = 1.0
            if not expected:  # Savage and Dickey's ratio gives the block's Bayes factor.
                span = slice(start, start + block.size)
                solution, width = solve(covariance[span, span], mean[span])
                priors.kept[block] = _fade(
                    max(solution @ mean[span] + 2 * width - block.size * np.log(old), 0) ** 0.5
                )
        variances, kept = (
            np.repeat([part[one] for one in blocks], sizes) for part in (priors.blocks, priors.kept)
        )
        return solve(gram + np.diag(1 / variances + gram.diagonal() * (1 - kept) / (kept + 1e-12)), pull)[
            0
        ] * (kept > 0)
