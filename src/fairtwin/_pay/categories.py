"""What the other factors are worth within categories, and what they leave of each category's gap.

Unlike the twins, this borrows no effect from other categories. A category's gap is put down to the factors
only as far as pay within its groups bears that out, and all the rest counts as unexplained.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import exprel, stdtrit

from fairtwin._pay.payroll import Payroll
from fairtwin._pay.statutory import gap, means_by
from fairtwin._stats.design import FREE, Design, Variable, combined, indicators
from fairtwin._stats.estimates import UPPER_TAIL, Estimate
from fairtwin._stats.regression import Regression, percent_gap

TOGETHER = "the factors together"
_JOB_PRIOR = 2  # A job's premium is shrunk as if so many more people had none.
_MOST_JOBS = 300
_SPREAD_PRIOR = 3  # A category's spread is pooled with so many people of the common spread.
_ENDLESS = 3.0  # In log pay. A wider interval says nothing.
_AT_ONCE = 500


class Worth:
    """A regression with a free level for each group in each category, for the people who are compared.

    A job is a combination of the factors with levels. The commonest get a shrunk premium, because a factor
    may be worth more in one category than in another.
    """

    def __init__(self, payroll: Payroll) -> None:
        self.payroll = payroll = payroll.take(payroll.compared)
        rows, skipped = len(payroll.rows), int(payroll.category is not None)
        self.categories = payroll.factors[0].values if skipped else np.zeros(rows, int)
        self.others = [*payroll.factors[skipped:], *payroll.fences, *payroll.working_time]
        self.sides = combined([payroll.groups, self.categories], rows)
        columns = [Variable(self.sides, True), *(factor.variable for factor in self.others)]
        if crossed := skipped + sum(bool(factor.levels) for factor in self.others) > 1:
            jobs = payroll.circle_cells[0]
            sizes = np.bincount(jobs)
            rare = sizes <= (np.sort(sizes)[-_MOST_JOBS] if len(sizes) > _MOST_JOBS else 0)
            columns.append(Variable(np.where(rare[jobs], -1, jobs), True))
        self.design = design = Design.flexible(columns, payroll.total, joint=False)
        design.penalties[design.blocks[0]] = FREE
        if crossed:
            design.penalties[design.blocks[-1]] = _JOB_PRIOR
        self._regression, self._counted = Regression(design, np.ones(rows)), np.ones(len(design.penalties))
        self._counted[0] = self._counted[design.blocks[0]] = 0

    def of_factors(self) -> np.ndarray:
        """Return what the other factors add to each person's log basic pay."""
        return self.design.matrix @ (self._regression.fit(np.log(self.payroll.basic))[0] * self._counted)

    def explained(self) -> dict[tuple[int, str], dict[str, Any]]:
        """Return, by group and category, the unexplained gap and what each factor explains, in points."""
        found: dict[tuple[int, str], dict[str, Any]] = {}
        if not self.payroll.category:
            return found
        payroll, matrix, logs = self.payroll, self.design.matrix, np.log(self.payroll.total)
        coefficients = self._regression.fit(logs - logs.mean())[0] * self._counted
        left = payroll.total / np.exp(matrix @ coefficients)
        (means, sizes), (stripped, _) = (
            means_by(payroll, self.categories, pay) for pay in (payroll.total, left)
        )
        variances, common, degrees = self._variances(np.log(left))
        cells = indicators(np.ravel_multi_index((payroll.groups, self.categories), sizes.shape)).T.tocsr()
        terms = sparse.csr_array(cells @ matrix) * self._counted / cells.sum(axis=1).clip(1)[:, None]
        terms, pairs = sparse.csr_array(terms), np.argwhere((sizes > 0) & (sizes[0] > 0))
        for code, at in (part.T for part in np.array_split(pairs, len(pairs) // _AT_ONCE + 1)):
            apart = (terms[at] - terms[code * sizes.shape[1] + at]).toarray()
            unsure = np.einsum("kp,pk->k", apart, self._regression.solve(apart.T)[0])
            errors = np.sqrt(variances[at] * (1 / sizes[0, at] + 1 / sizes[code, at]) + common * unsure)
            rest, whole = (np.log(pay[code, at] / pay[0, at]) for pay in (stripped, means))
            margins = stdtrit(degrees[at], UPPER_TAIL) * errors
            margins[margins > _ENDLESS] = np.nan
            ends = np.array([percent_gap(end) for end in (rest, rest + margins, rest - margins)])
            explained = gap(means[0, at], means[code, at]) - ends[0]
            points = 100 * np.exp(rest) * exprel(whole - rest)  # For one unit of log pay, between the gaps.
            blocks = zip(self.others, self.design.blocks[1:], strict=False)
            parts = {one.name: points * (apart[:, block] @ coefficients[block]) for one, block in blocks}
            parts |= {TOGETHER: explained - sum(parts.values())} if parts else {}
            for n in np.flatnonzero(code):
                found[code[n], (payroll.factors[0].levels or [])[at[n]]] = {
                    "unexplained_gap": Estimate(*ends[:, n]),
                    "explained": explained[n],
                    "factors": {name: part[n] for name, part in parts.items()},
                }
        return found

    def _variances(self, left: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """Return each category's variance within its groups, the common one, and each one's freedom."""
        sizes, design = np.bincount(self.sides), self.design
        squares = np.bincount(
            self.categories, (left - (np.bincount(self.sides, left) / sizes)[self.sides]) ** 2
        )
        free, sums = np.bincount(self.categories, 1 - 1 / sizes[self.sides]), (design.matrix**2).sum(axis=0)
        spent = self._counted @ (
            sums / (sums + design.penalties)
        )  # About the number of terms that were fitted.
        free = free * max(1 - spent / (free.sum() or 1), 0.25)
        common = squares.sum() / (free.sum() or np.nan)
        degrees = free + min(_SPREAD_PRIOR, free.sum())
        return (squares + _SPREAD_PRIOR * common) / (free + _SPREAD_PRIOR), common, degrees
