"""What an audit must not find, miss or give away."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx  # noqa: PT013

from fairtwin import FairAdapter, FairtwinError, FairtwinWarning, audit, plot

pytestmark = [
    pytest.mark.usefixtures("no_leak_check"),
    pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning"),
]


def firm(groups, seed=0, **options):
    rng = np.random.default_rng(seed)
    group = np.repeat(list(groups), list(groups.values()))
    years = rng.uniform(0, 20, len(group)).round(1)
    pay = (40_000 + 1000 * years + rng.normal(0, 2000, len(group))).round()
    table = pd.DataFrame(
        {"g": group, "years": years, "salary": pay, "unit": rng.choice(list("ABC"), len(pay))}
    )
    roles = {"protected": "g", "baseline": next(iter(groups)), "outcome": "salary", "resolving": ["years"]}
    return FairAdapter("g -> years; {g years} -> salary", **roles | options), table


@pytest.mark.parametrize("blank", ["w", "z"])
def test_blanks_do_not_pass_for_a_direct_effect(linear, blank):
    adapter, table = linear(2000, resolving=["w"])
    table["y"] += 100 - (table["a"] == "m")
    table.loc[table["id"] % 10 < 3, blank] = np.nan
    report = audit(adapter, table, favourable="high")
    found = report.to_dict()
    parts, each = found["outcome"]["parts"], found["pay"]["net_cost_each"]
    for figure, truth in (("direct", 0), ("indirect", 2), ("spurious", 0.5)):
        assert parts[figure]["low"] < truth < parts[figure]["high"]
    assert sum(parts[key]["value"] for key in ("direct", "indirect", "spurious")) == approx(
        parts["total"]["value"]
    )
    assert found["outcome"]["regression"]["low"] < 0 < found["outcome"]["regression"]["high"]
    assert each["low"] < 0 < each["high"] < 0.2
    assert "leaves out 600 rows in which one of those is blank" in str(report)


def test_the_opening_leads_with_the_worst_group():
    adapter, table = firm({f"g{n}": 60 for n in range(8)} | {"few": 25})
    table["salary"] *= np.where(table["g"] == "few", 0.7, np.where(table["g"] == "g0", 1, 0.88))
    assert "more than chance explains for “few”" in audit(adapter, table, cost=False).to_dict()["summary"][0]


@pytest.mark.parametrize("column", ["salary", "years"])
def test_one_mistyped_cell_is_named_and_decides_no_like_for_like_figure(column):
    adapter, table = firm({"m": 150, "f": 100})
    table.loc[150:, "salary"] -= 2000
    table.loc[row := table["years"].idxmax(), column] *= 100
    with pytest.warns(FairtwinWarning, match=f"Check data row {row + 1}:"):
        report = audit(adapter, table)
    found, clean = report.to_dict(), audit(adapter, table.drop(index=row)).to_dict()
    assert found["outcome"]["gap"]["value"] == approx(table.groupby("g")["salary"].mean().diff()["m"])
    assert found["outcome"]["gap_without_strays"] == approx(clean["outcome"]["gap"])
    assert found["outcome"]["parts"]["direct"] == approx(clean["outcome"]["parts"]["direct"])
    assert found["pay"]["cost"] == approx(clean["pay"]["cost"], rel=0.02)
    assert f"Without data row {row + 1}, the gap is" in str(report)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(salary=t["salary"].mask(t.index == 6, -1)), "negative in data row 7"),
        (lambda t: pd.concat([t, t]), "pasted in twice: data row 101 repeats data row 1 "),
        (lambda t: t.assign(salary=np.where(t["years"] > 9, "Yes", None)), "only one value"),
    ],
)
def test_what_cannot_be_right_is_refused(spoil, message, no_fitting):
    adapter, table = firm({"m": 50, "f": 50})
    with pytest.raises(FairtwinError, match=message):
        audit(adapter, spoil(table))


def test_an_outcome_with_no_known_good_side_has_no_remedy_on_the_page():
    adapter, table = firm({"m": 100, "f": 100}, outcome="premium")
    adapter.graph = adapter.graph.replace("salary", "premium")
    page = audit(adapter, table.rename(columns={"salary": "premium"})).to_html()
    assert "does not say which premium is better, and so gives no cost" in page
    assert "remedy" not in page


def test_nothing_on_the_page_gives_the_pay_or_the_decision_of_a_group_of_one(tables_of):
    adapter, table = firm({"m": 120, "f": 120, "x": 1})

    def shown(pay):
        table.loc[240, "salary"] = pay
        report = audit(adapter, table, model=lambda rows: rows["years"], threshold=10, cost=False)
        assert report.to_dict()["outcome"]["groups"][2]["mean"] == pay
        keys = {"Mean", "Size", "Selected", "Selection rate"}
        return report.to_dict()["summary"][:2], [
            {key: row[key] for key in keys & {*row}} for row in tables_of(report.to_html())
        ]

    assert shown(41_234) == shown(58_765)


def test_what_the_shown_units_leave_of_the_cost_is_never_a_few_peoples(tables_of):
    adapter, table = firm({"m": 150, "f": 150})
    table.loc[150:, "salary"] -= 4000
    table.loc[299, "unit"], table.loc[150:160, "unit"], table.loc[161:170, "unit"] = (
        "Board",
        None,
        "(missing)",
    )
    report = audit(adapter, table, unit="unit")
    *units, total = (row for row in tables_of(report.to_html()) if "Unit" in row)
    behind = "People below their twin"
    assert int(total[behind]) - sum(int(row[behind]) for row in units) >= 5
    assert "Board" not in report.to_html()
    assert "Board" not in [
        label.get_text() for label in plot.remedy(report, ax=Figure().subplots()).get_yticklabels()
    ]
    assert sorted(unit["rows"] for unit in report.to_dict()["pay"]["units"])[:3] == [1, 10, 11]


@pytest.fixture(scope="module")
def siblings():
    """The baseline is ahead by 1 in u and by 2 in v, which share a cause."""
    rng = np.random.default_rng(0)
    a, shared = rng.random(1200) < 0.5, rng.normal(size=1200)
    u, v = a + shared + 0.3 * rng.normal(size=1200), 2 * a + shared + 0.3 * rng.normal(size=1200)
    return pd.DataFrame({"a": np.where(a, "m", "f"), "u": u, "v": v, "unused": a + rng.normal(size=1200)})


def scored(table, tier, model=lambda rows: 3 * rows["u"] + rows["v"] + (rows["a"] == "m")):
    adapter = FairAdapter(f"a -> {{{tier}}}", protected="a", baseline="m")
    return audit(adapter, table, model=model, favourable="high", threshold=3).to_dict()


def test_the_features_parts_add_up_match_the_slopes_and_ignore_the_columns_order(siblings):
    found = scored(siblings, "u v unused")
    model, parts = found["model"], {one["variable"]: one for one in found["model"]["features"]}
    women = model["groups"][1]
    removed = women["selection_rate_after"]["value"] - women["selection_rate"]["value"]
    assert sum(one["part"]["value"] for one in parts.values()) == approx(removed)
    sides = siblings.groupby("a")
    for name, slope in (("u", 3), ("v", 1)):
        part, error = parts[name]["score_part"], slope * np.linalg.norm(sides[name].sem())
        assert part["value"] == approx(slope * sides[name].mean().diff()["m"], abs=error)
        assert error < part["high"] - part["value"] < 4 * error  # The interval rests on a few refits.
    assert (parts["a"]["score_part"]["value"], parts["unused"]["part"]["value"]) == approx((1, 0))
    other = scored(siblings[siblings.columns[::-1]], "unused v u")["model"]
    assert (other["features"], other["flips"]) == (model["features"], model["flips"])


def test_a_features_part_is_its_shapley_value(siblings):
    def model(rows):
        return 9.0 * ((rows["u"] > 0.5) & (rows["v"] > 0))

    women = siblings[siblings["a"] == "f"]
    twins = FairAdapter("a -> {u v}", protected="a", baseline="m").fit_transform(siblings).loc[women.index]
    none, u, v, both = (
        model(women.assign(**twins[list(names)])).mean() / 9 for names in ("", "u", "v", "uv")
    )
    parts = {
        one["variable"]: one["part"]["value"] for one in scored(siblings, "u v", model)["model"]["features"]
    }
    assert parts == approx({"a": 0, "u": (u - none + both - v) / 2, "v": (v - none + both - u) / 2})


def test_a_part_that_is_too_weak_to_find_is_not_called_exactly_zero(siblings):
    table = siblings.assign(a=["m", "f"] * 600)
    part = next(one for one in scored(table, "u v")["model"]["features"] if one["variable"] == "u")[
        "score_part"
    ]
    assert part["high"] - part["value"] > 1.7 * 3 * np.linalg.norm(table.groupby("a")["u"].sem())


def test_a_model_that_ranks_its_batch_gets_no_parts(siblings):
    assert scored(siblings, "u v", lambda rows: 6 * rows["u"].rank(pct=True))["model"]["features"] is None


def test_flips_that_hang_on_an_open_order_come_with_their_range():
    # u and v go together in one group and apart in the other, so whichever comes first is the one that stays.
    rng = np.random.default_rng(0)
    a, u = rng.choice([-1, 1], 1500), rng.normal(size=1500)
    table = pd.DataFrame(
        {"a": np.where(a > 0, "m", "f"), "u": u, "v": 0.8 * a * u + 0.6 * rng.normal(size=1500)}
    )
    found = scored(table, "u v", lambda rows: 3 + rows["u"])
    low, high = found["model"]["flips_range"]
    assert low < 0.05 < 0.3 < high
    assert "Over a few orders" in " ".join(found["summary"])
