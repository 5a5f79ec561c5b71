"""`fairtwin demo`."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fairtwin import FairClassifier, audit, pay_study
from fairtwin._cli import console
from fairtwin._cli.arguments import Options
from fairtwin._cli.outputs import check
from fairtwin._errors import diverted
from fairtwin.datasets import Dataset, make_hiring, make_payroll
from fairtwin.metrics import parity_gap

ROWS = 8_000
EMPLOYEES = 2_000
TWINS_SHOWN = 3
PAYROLL_ROLES: dict[str, Any] = {
    **{name: name for name in ("hours", "fte", "months", "overtime", "bonus", "currency")},
    **{"protected": "sex", "baseline": "Male", "law": "eu", "id_column": "id", "entity": "company"},
    **{"pay": "salary", "allowances": "car", "leave": "on_leave", "full_time_hours": 1950},
    **{"category": "grade", "factors": ["department", "tenure"], "rates": {"EUR": 1, "PLN": 0.23}},
}


def run(options: Options) -> None:
    check(options)
    out = options.out or Path(tempfile.mkdtemp(prefix="fairtwin-"), "demo.html")
    (_pay if options.pay else _hiring)(options.seed or 0, out)


def _pay(seed: int, out: Path) -> None:
    table = make_payroll(EMPLOYEES, random_state=seed)
    with console.progress("Studying pay"), diverted():  # The page has the notes.
        study = pay_study(table, **PAYROLL_ROLES, title="Pay study of a simulated payroll")
    study.to_html(out)
    console.show(f"A simulated export of {EMPLOYEES:,} employees. Women earn 4% less for the same job.\n")
    console.show_frame(table.head(TWINS_SHOWN).T.reset_index().set_axis(["column", *"123"], axis=1))
    console.show(f"\n{study}\n\nThe largest raises:\n")
    columns = ["id", "category", "currency", "pay", "raise", "comparators", "comparator_median"]
    console.show_frame(study.raises().nlargest(TWINS_SHOWN, "cost")[columns])
    console.show(f"\nThe whole study is in {out}")
    console.show("Next, on your own payroll: fairtwin pay --help")


def _hiring(seed: int, out: Path) -> None:
    data = make_hiring(ROWS, random_state=seed)
    train, test = data.table[: ROWS // 2], data.table[ROWS // 2 :]
    with console.progress("Adapting and training"):
        adapter = data.adapter(random_state=seed).fit(train)
        twins = adapter.transform(test)
        models = _models(data, train, seed)
    console.show(
        f"{ROWS:,} simulated job applicants: half to learn from, and half for the figures below.\n"
        "Each woman's twin is a man who ranks among men as she does among women, step by step.\n\n"
        "Gaps between men and women, before and after adaptation:\n"
    )
    console.show_frame(adapter.summary(test, twins)[["column", "measure", "gap_before", "gap_after"]])
    console.show("\nThree applicants and their twins:\n")
    console.show_frame(_side_by_side(data, test, twins))
    console.show("\nA hiring model, trained without and with adaptation:\n")
    console.show_frame(pd.DataFrame([_scorecard(data, test, *entry) for entry in models.items()]))
    with console.progress("Auditing the model without adaptation"):
        report = audit(adapter, test, model=models["without"], favourable=1, title="Simulated hiring")
        report.to_html(out)
    console.show(f"\nThe audit of the model without adaptation is in {out}")
    console.show("Next, on your own table: fairtwin init TABLE. For a pay study: fairtwin demo --pay")


def _models(data: Dataset, train: pd.DataFrame, seed: int) -> dict[str, Any]:
    features, labels = train.drop(columns=data.outcome), train[data.outcome]
    boosting = HistGradientBoostingClassifier(max_depth=3, random_state=seed)
    encoded = pd.get_dummies(features.drop(columns=data.id_column)).columns
    encoder = FunctionTransformer(
        lambda rows: pd.get_dummies(rows).reindex(columns=encoded, fill_value=False)
    )
    plain = make_pipeline(encoder, boosting)
    fair = FairClassifier(data.adapter(random_state=seed), clone(boosting))
    return {"without": plain.fit(features, labels), "with": fair.fit(features, labels)}


def _scorecard(data: Dataset, test: pd.DataFrame, name: str, model: Any) -> dict[str, Any]:
    chosen = model.predict(test.drop(columns=data.outcome))
    men = (test[data.protected] == data.baseline).to_numpy()
    return {
        "adaptation": name,
        "men_chosen": chosen[men].mean(),
        "women_chosen": chosen[~men].mean(),
        "parity_gap": parity_gap(chosen, test[data.protected], baseline=data.baseline),
        "accuracy": (chosen == test[data.outcome]).mean(),
    }


def _side_by_side(data: Dataset, test: pd.DataFrame, twins: pd.DataFrame) -> pd.DataFrame:
    women = test.index[test[data.protected] != data.baseline][:TWINS_SHOWN]
    both = pd.concat([test.loc[women].assign(who="applicant"), twins.loc[women].assign(who="twin")])
    return both.sort_index(kind="stable")[["who", *test.columns]]
