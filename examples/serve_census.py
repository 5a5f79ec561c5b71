"""Add fairness to a scikit-learn model, tune it, save it, and serve single records.

The table is simulated, in the shape of a census extract.
"""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairtwin
from fairtwin.metrics import parity_gap


def simulate_census(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    male, age = rng.random(rows) < 0.5, rng.integers(20, 65, rows)
    education = np.clip(np.rint(rng.normal(12 + 0.6 * male, 2.5)), 6, 20).astype(int)
    hours = np.clip(np.rint(rng.normal(30 + 6 * male + 0.4 * education, 8)), 5, 80).astype(int)
    job = np.digitize(rng.normal(0.2 * (education - 12) + 0.6 * male), [-0.5, 0.3, 1.2])
    income = 0.02 * age + 0.25 * education + 0.05 * hours + 0.4 * job + 0.4 * male + rng.normal(0, 0.8, rows)
    people = {
        "person": np.arange(rows),
        "sex": np.where(male, "Male", "Female"),
        "age": age,
        "education": education,
        "hours": hours,
        "occupation": np.array(["Service", "Office", "Trade", "Management"])[job],
    }
    return pd.DataFrame(people), np.where(income > 7.2, "high", "low")


X_train, X_test, y_train, y_test = train_test_split(*simulate_census(6000), random_state=0)

# The model as it stands.
estimator = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(), ["occupation"]), ("passthrough", ["age", "education", "hours"])
    ),
    HistGradientBoostingClassifier(max_iter=40, random_state=0),
)
plain = estimator.fit(X_train, y_train)

# The same model on twins. The id gives each person draws of their own, in a batch or alone.
adapter = fairtwin.FairAdapter(
    "{sex age} -> {education hours occupation income}; education -> {hours occupation income};"
    "{hours occupation} -> income",
    protected="sex",
    baseline="Male",
    outcome="income",
    id_column="person",
)
grid = {"estimator__histgradientboostingclassifier__max_depth": [2, 4]}
model = (
    GridSearchCV(fairtwin.FairClassifier(adapter, estimator), grid, cv=3)
    .fit(X_train, y_train)
    .best_estimator_
)

for name, fitted in (("plain", plain), ("on twins", model)):
    gap = parity_gap(fitted.predict(X_test) == "high", X_test["sex"])
    print(f"{name:9} accuracy {fitted.score(X_test, y_test):.3f}   parity gap {gap:.3f}")

# The adapter has a file format of its own. The estimator is saved like any other from scikit-learn.
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    model.adapter_.save(folder / "income.fairtwin")
    (folder / "estimator.pickle").write_bytes(pickle.dumps(model.estimators_[0]))
    served_adapter = fairtwin.load(folder / "income.fairtwin")
    served_estimator = pickle.loads((folder / "estimator.pickle").read_bytes())


def serve(record: dict) -> float:
    """Return the chance of a high income for this person's twin."""
    twin = served_adapter.transform_record(record)
    return served_estimator.predict_proba(pd.DataFrame([twin]))[0, 0]


women = X_test[X_test["sex"] == "Female"].head(3)
served = [serve(record) for record in women.to_dict("records")]
np.testing.assert_allclose(served, model.predict_proba(women)[:, 0])
print(women.assign(chance=np.round(served, 3)).to_string(index=False))
