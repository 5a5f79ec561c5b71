"""Categories of equal value, built from the points that jobs get for skills, effort and the like."""

from typing import Any

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError, Phrase, listing, place
from fairtwin._options.option import require_named
from fairtwin._pay.columns import amounts, number
from fairtwin._pay.payroll import Factor, Payroll, Roles
from fairtwin._reports.numbers import DIGITS, exact
from fairtwin._table.frames import column_names, to_pandas
from fairtwin._table.labels import label

_MOSTLY = 0.6


def job_scores(job: Factor, roles: Roles) -> np.ndarray:
    """Return the weighted mean of the points of each level of `job`."""
    table = roles.job_points
    try:
        weights = roles.job_weights or {name: 1 for name in column_names(table) if name != job.name}
        require_named([job.name, *weights], column_names(table))
        points = np.array([amounts(table, name) for name in weights])
        shares = np.array([number("job_weights", *entry, zero=True) for entry in weights.items()])
        if not shares.any():
            raise FairtwinError("Give a column of points for each criterion, and a weight above zero.")
        names = to_pandas(table)[job.name].map(label)
        if (wrong := (np.isnan(points).any(axis=0) | names.duplicated()).to_numpy()).any():
            raise FairtwinError(
                f"Give each job one row with all its points, unlike {place(table, wrong.argmax())}."
            )
        at = pd.Index(names).get_indexer(job.levels)
        if (at < 0).any():
            raise FairtwinError(f"Add the payroll's jobs {listing(np.array(job.levels, object)[at < 0])}.")
    except FairtwinError as error:
        raise FairtwinError(Phrase("In {job_points}: {}", error.cause), error.remedy) from None
    return (shares @ points / shares.sum())[at]


def categories_of(job: Factor, roles: Roles) -> Factor:
    """Cut the range of the jobs' scores into equal bands. A job on an edge is in the upper one."""
    scores = job_scores(job, roles)
    edges = np.linspace(scores.min(), scores.max(), roles.job_bands + 1).round(DIGITS)
    bands, codes = np.unique(np.searchsorted(edges[1:-1], scores.round(DIGITS), "right"), return_inverse=True)
    names = [f"{exact(edges[band], 4)} to {exact(edges[band + 1], 4)} points" for band in bands]
    return Factor("value of work", codes[job.values], names)


def equal_jobs(payroll: Payroll) -> list[dict[str, Any]]:
    """Set each job's pay beside the mean of its category, in the same entity."""
    if not payroll.roles.job:
        return []
    scores, payroll = job_scores(payroll.job, payroll.roles), payroll.take(payroll.compared)
    pay, jobs, found = pd.Series(payroll.total), payroll.job.values, []
    means = pay.groupby(payroll.cells(payroll.factors[:1])).transform("mean")
    people = pd.DataFrame(
        {"ratio": pay / means, "category": payroll.factors[0].texts(), "code": payroll.groups}
    )
    for job, own in sorted(people.groupby(jobs), key=lambda item: scores[item[0]]):
        shares = np.bincount(own["code"]) / len(own)
        found.append(
            {
                "category": own["category"].iloc[0],
                "job": (payroll.job.levels or [])[job],
                "points": scores[job],
                "rows": len(own),
                "mostly": payroll.labels[shares.argmax()] if shares.max() >= _MOSTLY else None,
                "difference": 100 * (own["ratio"].mean() - 1),
            }
        )
    return found
