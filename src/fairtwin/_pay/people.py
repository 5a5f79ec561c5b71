"""The confidential lists: everybody's raise with its reason in words, and the cases to review."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fairtwin._pay.comparators import far_below
from fairtwin._pay.payroll import Payroll
from fairtwin._pay.plan import Plan
from fairtwin._pay.raises import id_heading
from fairtwin._reports.numbers import exact, money, percent
from fairtwin._reports.wording import joined, persons

DOUBTFUL = 0.2  # A raise, as a share of the new pay.
_UNUSUAL = "Check: an amount in this row is far from everybody else's, so it is compared with nobody."
_ON_LEAVE = "Check: leave has reduced this pay. To find a raise, give the full pay and no leave."
_INCOMPLETE = "Check: a factor is empty in this row, so it is compared with nobody."
_NO_TWIN = "No twin: a group is too small, or no category or factor shows that the two share any work."


def _who(payroll: Payroll, people: np.ndarray) -> pd.DataFrame:
    """Return the id, the group, the job and the pay of some people, by their rows in the table."""
    rows, roles = payroll.rows[people], payroll.roles
    shown = [payroll.job] * bool(roles.job) + [one for one in payroll.factors if one.levels]
    jobs = pd.Series([""] * len(rows), dtype=object)
    for at, factor in enumerate({one.name: one for one in shown}.values()):
        jobs += np.array(
            [f"{', ' * bool(at)}{factor.name} {level}" for level in factor.levels or ()], object
        )[factor.values[people]]
    columns = {
        "entity": roles.entity and payroll.entity,
        "category": payroll.category,
        "currency": roles.currency and payroll.currency,
    }
    return pd.DataFrame(
        {
            "group": np.array(payroll.labels, object)[payroll.groups[people]],
            **{heading: factor.texts(people) for heading, factor in columns.items() if factor},
            "job": jobs.to_numpy(),
            "pay": payroll.pay[people],
        },
        rows,
    )


def _with_ids(payroll: Payroll, people: pd.DataFrame) -> pd.DataFrame:
    people.insert(0, id_heading(payroll), payroll.ids.iloc[people.index], allow_duplicates=True)
    return people.round(2)


def list_of_raises(plan: Plan, row: int | None = None) -> pd.DataFrame:
    """Return a row for each of the table's, or only for this one."""
    payroll, stages = plan.fit.payroll, plan.options["years"] or 1
    at = np.arange(len(payroll.rows)) if row is None else np.flatnonzero(payroll.rows == row)
    claims, peers, raises = plan.fit.claims.iloc[at], plan.peers.summary.iloc[at], plan.raises[at]
    step, labels = plan.limits.step, np.array(payroll.labels, object)
    reached = np.ceil(raises / step * np.arange(stages + 1)[:, None] / stages - 1e-6) * step
    reached = np.minimum(reached, raises)  # One that was set by hand need not be a multiple of the step.
    columns = {
        "raise": raises,
        "new_pay": plan.pay[at] + raises,
        **{f"raise_year_{n}": part for n, part in enumerate(np.diff(reached, axis=0), 1) if stages > 1},
        "cost": raises * plan.costs[at],
        "twin_group": labels[claims["world"]],
        "twin_pay": plan.pay[at] + claims["shortfall"],
        "shortfall": claims["shortfall"],
        **{f"shortfall_{end}": claims[end] for end in ("low", "high")},
        "comparators": peers["count"],
        **{f"comparator_{end}": peers[end] for end in ("low", "median", "high")},
        "nearest_comparators": plan.peers.nearest(at),
        "above_comparators": plan.above_comparators[at],
    }
    people = _who(payroll, at).assign(**{name: np.asarray(values) for name, values in columns.items()})
    plain = np.array([f"No clear shortfall against a twin in group {name}." for name in labels], object)
    reasons = plain[claims["world"]]
    for these, reason in (
        (claims["shortfall"].isna(), _NO_TWIN),
        (payroll.incomplete[at], _INCOMPLETE),
        (payroll.strays[at], _UNUSUAL),
        (payroll.leave[at], _ON_LEAVE),
    ):
        reasons[these] = reason
    told = np.flatnonzero((plan.wanted[at] > 0) | (plan.owed[at] > 0) | np.isfinite(plan.by_hand[at]))
    facts = (
        people.iloc[told]
        .rename(columns={"raise": "amount"})
        .assign(
            circle=peers["circle"].to_numpy()[told],
            sure=claims["sure"].to_numpy()[told],
            **{
                name: np.broadcast_to(getattr(plan, name), len(plan.pay))[at[told]]
                for name in ("owed", "wanted", "most", "excluded", "by_hand")
            },
        )
    )
    circles = [joined(factor.name for factor in (*payroll.fences, *shared)) for shared in payroll.circles()]
    reasons[told] = [" ".join(_reason(person, plan, circles)) for person in facts.itertuples()]
    others = {at: f"Left out: {reason}." for at, reason in payroll.left_out.items()}
    others |= {
        at: f"Added to this person's contract in data row {to + 1:,}." for at, to in payroll.added.items()
    }
    absent = {
        "raise": 0.0,
        "cost": 0.0,
        "comparators": 0,
        "nearest_comparators": "",
        "above_comparators": False,
    }
    parts = [people.assign(reason=reasons), pd.DataFrame({**absent, "reason": [*others.values()]}, [*others])]
    people = pd.concat(parts[: 1 + bool(others)]).sort_index()
    return _with_ids(payroll, people if row is None else people.loc[[row]])


def _reason(person: Any, plan: Plan, circles: list[str]) -> Iterator[str]:
    group, target, edited = person.twin_group, plan.options["target"], plan.edits is not None
    if person.job:
        yield f"In {person.job}."
    if person.owed:
        share = percent(person.shortfall / person.twin_pay)
        yield f"Paid {share} less than a twin in group {group} with the same accepted factors."
        span = f"the 95% interval is {money(person.shortfall_low)} to {money(person.shortfall_high)}"
        whole = person.sure >= person.shortfall - 0.01
        yield (
            f"This is sure: {span}."
            if whole
            else f"This is likely but not sure, so only a part counts: {span}."
        )
    if person.comparators:
        same = f" with the same {circles[person.circle]}" * bool(circles[person.circle])
        median = money(person.comparator_median)
        yield f"The median pay of the {persons(person.comparators)} in group {group}{same} is {median}."
    else:
        yield f"Nobody in group {group} has the same {circles[-1]}, so the twin rests on other jobs."
    if person.owed < person.sure:
        yield "No comparator backs so much, so it is held to the usual shortfall."
    if by_hand := np.isfinite(person.by_hand):
        yield "The raise was set by hand."
    elif edited:
        yield "The raise is as the edited list has it."
    elif person.excluded:
        yield "The plan leaves this person out."
    elif target is not None:
        goal = f"a gap under {exact(target)}% in the category"
        yield (
            f"The raise is for {goal}."
            if person.wanted
            else f"The plan gives no raise, because it aims only at {goal}."
        )
    elif person.most < person.wanted - 0.01:
        yield "The cap, the band, the rounding or the smallest raise limits it."
    if person.amount < person.most and not by_hand:
        yield "The budget limits the raise." if person.amount else "The budget went to surer shortfalls."
    if person.above_comparators:
        yield "Check: the new pay is above every comparator's."
    if person.amount > DOUBTFUL * person.new_pay:
        yield "Check: so large a shortfall often means part-time work, or a factor that the table lacks."


def list_of_cases(plan: Plan) -> pd.DataFrame:
    """Return those who would still be far below their colleagues after the raises, furthest first."""
    payroll, paid = plan.fit.payroll, plan.fit.payroll.raised(plan.raises)
    cells = payroll.circle_cells[-1] if payroll.category else payroll.cells([])
    expected = far_below(paid, cells, plan.fit.worth)
    usual = pd.Series(payroll.basic).groupby(cells).transform("median") * payroll.time / payroll.rate
    expected = np.where(payroll.strays & (paid.pay < usual / 2), usual, expected)
    at = np.flatnonzero(np.isfinite(expected))
    at = at[np.argsort(paid.pay[at] / expected[at], kind="stable")]
    columns = {
        "raise": plan.raises[at],
        "expected_pay": expected[at],
        "percent_below": 100 * (1 - paid.pay / expected)[at],
    }
    return _with_ids(payroll, _who(payroll, at).assign(**columns))
