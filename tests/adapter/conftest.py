from functools import partial

import numpy as np
import pandas as pd
import pytest

from fairtwin import FairAdapter

STAFF_GRAPH = """
{sex age region} -> {years grade job remote hours bonus pay}
years -> {grade job}; grade -> {hours bonus pay}; {job hours remote} -> pay
"""


def simulate_staff(rows, seed):
    """Three groups, and a column of each kind: count, ordered, nominal, binary, heaped and continuous."""
    rng = np.random.default_rng(seed)
    sex = rng.choice(["M", "F", "X"], rows, p=[0.5, 0.35, 0.15])
    other, age = sex != "M", rng.integers(20, 65, rows)
    years = rng.poisson(np.exp(0.02 * age + 0.5 - 0.5 * other))
    step = np.digitize(0.2 * years - 0.5 * other + rng.normal(size=rows), [0, 1.2])
    jobs = np.argmax(rng.gumbel(size=(rows, 4)) + np.outer(other, [1, 0, -1, 0]), axis=1)
    hours = np.round(38 + 2 * step - 4 * other + 4 * rng.normal(size=rows), 1)
    bonus = np.maximum(0, 300 * (step - 0.8 * other + rng.normal(size=rows))).round(2)
    return pd.DataFrame(
        {
            "id": np.arange(rows) + seed * 10**6,
            "pay": np.exp(9 + 0.02 * hours + 0.1 * step - 0.2 * other + 0.3 * rng.normal(size=rows)),
            "sex": sex,
            "age": age.astype(np.int16),
            "region": rng.choice(["north", "south", "west"], rows),
            "years": years.astype(np.int32),
            "grade": pd.Categorical.from_codes(step, ["low", "mid", "high"], ordered=True),
            "job": np.array(["care", "desk", "lab", "sales"])[jobs],
            "remote": rng.random(rows) < 0.3 + 0.3 * other,
            "hours": hours,
            "bonus": np.where(rng.random(rows) < 0.05 + 0.15 * other, np.nan, bonus),
            "note": [f"note {number}" for number in range(rows)],
        }
    )


@pytest.fixture(scope="session")
def train():
    return simulate_staff(3000, 0)


@pytest.fixture(scope="session")
def new():
    return simulate_staff(1500, 1)


@pytest.fixture(scope="session")
def staff_adapter():
    """Build an unfitted adapter for the staff tables, with any further options."""
    return partial(
        FairAdapter,
        STAFF_GRAPH,
        protected="sex",
        baseline="M",
        outcome="pay",
        kinds={"grade": ["low", "mid", "high"]},
        n_jobs=1,
    )


@pytest.fixture(scope="session")
def fitted(staff_adapter, train):
    return staff_adapter().fit(train)


@pytest.fixture(scope="session")
def fitted_with_id(staff_adapter, train):
    return staff_adapter(id_column="id").fit(train)


@pytest.fixture(scope="session")
def adapter():
    """Build an adapter whose protected column is A, with baseline 0."""
    return partial(FairAdapter, protected="A", baseline=0, n_jobs=1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def as_records():
    """Turn a frame of any library into a list of dicts of plain values, with None for a missing cell."""

    def convert(frame):
        if isinstance(frame, pd.DataFrame):
            return frame.astype(object).where(frame.notna(), None).to_dict("records")
        return frame.to_dicts() if hasattr(frame, "to_dicts") else frame.to_pylist()

    return convert
