"""The list of raises: one row for each row of the table, with its reason in words."""

from typing import Any

import numpy as np
import pandas as pd

from fairtwin._pay.payroll import Payroll
from fairtwin._pay.twins import FEWEST
from fairtwin._reports.numbers import fixed, percent
from fairtwin._reports.wording import joined, persons
from fairtwin._stats.shortfalls import Shortfalls

DOUBTFUL = 0.2  # A shortfall, as a share of the twin's pay.


def above_comparators(shortfalls: Shortfalls, peers: pd.DataFrame, raises: np.ndarray) -> np.ndarray:
    return (raises > 0) & (shortfalls.own + raises > peers["high"].to_numpy() + 0.005)


def list_of_raises(
    payroll: Payroll,
    shortfalls: Shortfalls,
    peers: pd.DataFrame,
    raises: np.ndarray,
    most: np.ndarray,
    row: int | None,
) -> pd.DataFrame:
    """Return everybody, or only the person in this row. `most` are the raises with no budget."""
    category = payroll.category
    people = pd.DataFrame(
        {
            "group": np.array(payroll.labels, object)[payroll.groups],
            **({"category": np.array(category.levels, object)[category.values]} if category else {}),
            "pay": shortfalls.own,
            "raise": raises,
            "new_pay": shortfalls.own + raises,
            "twin_pay": shortfalls.twins,
            "shortfall": shortfalls.estimate,
            "shortfall_low": shortfalls.estimate - shortfalls.margins,
            "shortfall_high": shortfalls.estimate + shortfalls.margins,
            "comparators": peers["count"],
            **{f"comparator_{end}": peers[end] for end in ("low", "median", "high")},
            "nearest_comparators": peers["nearest"],
            "above_comparators": above_comparators(shortfalls, peers, raises),
        }
    )
    facts = people.rename(columns={"raise": "amount"}).assign(
        compared=payroll.compared,
        code=payroll.groups,
        circle=peers["circle"],
        owed=shortfalls.owed.round(2),
        most=most,
    )
    people.index = facts.index = payroll.rows
    if row is not None:
        people, facts = people[payroll.rows == row].copy(), facts[payroll.rows == row]
    circles = [joined(factor.column.name for factor in shared) for shared in payroll.circles()]
    people["reason"] = [
        _reason(person, payroll.labels[0], shortfalls, circles) for person in facts.itertuples()
    ]
    absent = {"raise": 0.0, "comparators": 0, "nearest_comparators": "", "above_comparators": False}
    reasons = [f"Left out: {reason}." for reason in payroll.left_out.values()]
    left_out = pd.DataFrame({**absent, "reason": reasons}, list(payroll.left_out))
    people = pd.concat([people, *([left_out] if reasons else [])]).sort_index().round(2)
    people = people if row is None else people.loc[[row]]
    ids = payroll.ids.iloc[people.index]
    people.insert(0, f"{ids.name}_id" if ids.name in people else ids.name, ids)
    return people


def _reason(person: Any, baseline: str, shortfalls: Shortfalls, circles: list[str]) -> str:
    if not person.compared:
        return "Check: an amount in this row is far from everybody else's, so it is compared with nobody."
    if not person.code:
        return "In the baseline group, which the others are compared with."
    if np.isnan(person.shortfall):
        return f"No twin: it needs {FEWEST} people in this group, and as many in the baseline."
    if not shortfalls.evidence[person.code]:
        return (
            f"No evidence that this group is paid less than group {baseline} with the same accepted factors."
        )
    if not person.owed:
        return f"No clear shortfall against a twin in group {baseline} with the same accepted factors."
    share = person.shortfall / (person.pay + person.shortfall)
    words = [f"Paid {percent(share)} less than a twin in group {baseline} with the same accepted factors."]
    if person.shortfall_low <= 0:
        words.append("This is unsure: its interval includes zero.")
    same = f" with the same {circles[person.circle]}" if circles[person.circle] else ""
    if person.comparators:
        words.append(
            f"The median pay of the {persons(person.comparators)} in that group{same} is "
            f"{fixed(person.comparator_median)}."
        )
    else:
        words.append(f"Nobody in that group has the same {circles[-1]}, so the twin rests on other jobs.")
    if person.amount < person.most:
        words.append(
            "The budget limits the raise." if person.amount else "The budget went to surer shortfalls."
        )
    elif person.most < person.owed:
        words.append("The cap limits the raise.")
    if person.above_comparators:
        words.append("Check: the new pay is above every comparator's.")
    if share > DOUBTFUL:
        words.append(
            "Check: so large a shortfall often means part-time work, or a factor that the table lacks."
        )
    return " ".join(words)
