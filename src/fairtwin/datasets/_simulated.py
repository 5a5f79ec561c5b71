"""Invented tables that need no download. They describe no real people or employer."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from fairtwin._adaptation.structural import StructuralModel
from fairtwin.datasets._dataset import Dataset

Array = np.ndarray

_DEGREES = ["School", "Bachelor", "Master", "Doctorate"]
_FIELDS = ["Arts", "Business", "Science", "Engineering"]
_DEPARTMENTS = ["Support", "Operations", "Sales", "Engineering"]
_GRADES = ["Junior", "Associate", "Senior", "Lead"]


def make_hiring(rows: int = 4000, *, random_state: int = 0) -> Dataset:
    """Simulate job applicants, whose sex affects the decision both directly and through their record.

    Parameters
    ----------
    rows : int
    random_state : int

    Returns
    -------
    Dataset
        Columns `id`, `sex` (baseline "Male"), `age`, `education` (ordered), `field` (unordered),
        `experience` (whole years), `referred` (boolean), `test_score`, and the outcome `hired` (0 or 1).

    Examples
    --------
    >>> make_hiring(500).table.shape
    (500, 9)
    """
    model = StructuralModel(
        {
            "sex": ([], lambda u: np.where(u < 0.45, "Female", "Male")),
            "age": ([], lambda u: _whole(23 + 37 * u**1.6)),
            "education": (["sex", "age"], _education),
            "field": (["sex"], lambda u, sex: _pick(_FIELDS, u, sex, [0.24, 0.58, 0.82], [0.12, 0.42, 0.64])),
            "experience": (["sex", "age", "education"], _experience),
            "referred": (["sex"], lambda u, sex: u > np.where(sex == "Female", 0.82, 0.7)),
            "test_score": (["sex", "education", "field", "experience"], _test_score),
            "hired": (["sex", "education", "experience", "referred", "test_score"], _hired),
        }
    )
    table = model.sample(rows, random_state=random_state)
    table["education"] = pd.Categorical(table["education"], categories=_DEGREES, ordered=True)
    table.insert(0, "id", np.arange(1, rows + 1))
    return Dataset(
        table=table, graph=model.graph, protected="sex", baseline="Male", outcome="hired", id_column="id"
    )


def make_pay(rows: int = 400, *, random_state: int = 0) -> Dataset:
    """Simulate a payroll in which women earn 4% less for the same job, and hold other jobs.

    Parameters
    ----------
    rows : int
    random_state : int

    Returns
    -------
    Dataset
        Columns `id`, `sex` (baseline "Male"), `age`, `department` (text), `tenure` (years), `grade`
        (text, whose order is in `kinds`), and the outcome `salary`.

    Examples
    --------
    >>> make_pay().kinds
    {'grade': ['Junior', 'Associate', 'Senior', 'Lead']}
    """
    model = StructuralModel(
        {
            "sex": ([], lambda u: np.where(u < 0.42, "Female", "Male")),
            "age": ([], lambda u: _whole(22 + 42 * u**1.3)),
            "department": (
                ["sex"],
                lambda u, sex: _pick(_DEPARTMENTS, u, sex, [0.3, 0.56, 0.78], [0.14, 0.38, 0.62]),
            ),
            "tenure": (["sex", "age"], _tenure),
            "grade": (["sex", "age", "tenure"], _grade),
            "salary": (["sex", "department", "tenure", "grade"], _salary),
        }
    )
    table = model.sample(rows, random_state=random_state)
    table.insert(0, "id", np.arange(1, rows + 1))
    return Dataset(
        table=table,
        graph=model.graph,
        protected="sex",
        baseline="Male",
        outcome="salary",
        kinds={"grade": list(_GRADES)},
        id_column="id",
    )


def make_payroll(rows: int = 400, *, random_state: int = 0) -> pd.DataFrame:
    """Simulate a year's payroll export for the people of `make_pay`, as untidy as a real one.

    Two companies pay in euros and in złoty. Salaried staff have an FTE, and hourly staff their hours, of
    which 1,950 are full time. Some joined during the year, some are on leave, and a few have a second
    contract. The last row holds totals.

    Examples
    --------
    >>> make_payroll(100)["id"].iloc[-1]
    'Total'
    """
    staff, rng = make_pay(rows, random_state=random_state).table, np.random.default_rng([random_state, 1])
    polish, hourly, late, leave, driver, busy = (
        rng.random((6, rows)) < np.c_[[0.35, 0.2, 0.08, 0.03, 0.3, 0.4]]
    )
    fte = np.where(rng.random(rows) < np.where(staff["sex"] == "Female", 0.3, 0.08), 0.6, 1.0)
    months, senior = np.where(late, rng.integers(3, 12, rows), 12), staff["grade"].isin(_GRADES[2:])
    salary = staff["salary"] * fte * months / 12 * np.where(polish, 0.6 / 0.23, 1)
    table = staff.drop(columns=["age", "salary"]).assign(
        id=[f"E{number:04}" for number in staff["id"]],
        company=np.where(polish, "South", "North"),
        currency=np.where(polish, "PLN", "EUR"),
        months=months,
        fte=np.where(hourly, np.nan, fte),
        hours=np.where(hourly, 1950 * fte * months / 12, np.nan),
        salary=salary * np.where(leave, 0.6, 1),
        car=(0.04 * salary).where(driver & senior),
        overtime=(rng.uniform(0, 0.08, rows) * salary).where(busy & ~senior),
        bonus=(rng.uniform(0.02, 0.15, rows) * salary).where(senior),
        on_leave=np.where(leave, "yes", "no"),
    )
    money, split = ["salary", "car", "overtime", "bonus"], (table.index % 100 == 7) & ~late
    table.loc[split, [*money, "fte", "hours"]] *= 0.75
    second = table[split].assign(**{name: table[name][split] / 3 for name in (*money, "fte", "hours")})
    table = pd.concat([table, second]).sort_index(kind="stable").round(2)
    return pd.concat(
        [table, pd.DataFrame([{"id": "Total", **table[money].sum().round(2)}])], ignore_index=True
    )


def _whole(values: Array) -> Array:
    return np.rint(values).astype(np.int64)


def _pick(levels: list[str], u: Array, sex: Array, women: list[float], men: list[float]) -> Array:
    """Choose a level by each sex's cumulative shares."""
    return np.array(levels)[np.where(sex == "Female", np.searchsorted(women, u), np.searchsorted(men, u))]


def _position(levels: list[str], values: Array) -> Array:
    return pd.Index(levels).get_indexer(values)


def _education(u: Array, sex: Array, age: Array) -> Array:
    standing = ndtri(u) - 0.25 * (sex == "Female") - 0.01 * (age - 35)
    return np.array(_DEGREES)[np.minimum(np.searchsorted([-0.9, 0.45, 1.5], standing), 2 + (age >= 27))]


def _experience(u: Array, sex: Array, age: Array, education: Array) -> Array:
    years = np.maximum(age - np.array([18, 21, 23, 26])[_position(_DEGREES, education)], 0)
    return _whole(years * expit(0.9 - 0.7 * (sex == "Female") + 0.9 * ndtri(u)))


def _test_score(u: Array, sex: Array, education: Array, field: Array, experience: Array) -> Array:
    skill = (
        0.22 * _position(_DEGREES, education) + 0.1 * _position(_FIELDS, field) + 0.12 * np.log1p(experience)
    )
    return np.round(100 * expit(skill - 0.1 - 0.18 * (sex == "Female") + 0.5 * ndtri(u)), 1)


def _hired(u: Array, sex: Array, education: Array, experience: Array, referred: Array, score: Array) -> Array:
    merit = 0.14 * (score - 65) + 0.35 * _position(_DEGREES, education) + 0.5 * np.log1p(experience)
    return (u > expit(2.3 - merit - 0.9 * referred + 0.35 * (sex == "Female"))).astype(np.int64)


def _tenure(u: Array, sex: Array, age: Array) -> Array:
    return np.round((age - 20) * expit(ndtri(u) - 0.7 - 0.25 * (sex == "Female")), 1)


def _grade(u: Array, sex: Array, age: Array, tenure: Array) -> Array:
    standing = 0.03 * (age - 40) + 0.7 * np.log1p(tenure) - 0.35 * (sex == "Female") + 0.7 * ndtri(u)
    return np.array(_GRADES)[np.searchsorted([0.3, 1.4, 2.5], standing)]


def _salary(u: Array, sex: Array, department: Array, tenure: Array, grade: Array) -> Array:
    band = np.array([42_000, 53_000, 68_000, 88_000])[_position(_GRADES, grade)]
    market = np.array([0.9, 1.0, 1.08, 1.2])[_position(_DEPARTMENTS, department)]
    pay = band * market * np.where(sex == "Female", 0.96, 1) * np.exp(0.005 * tenure + 0.07 * ndtri(u))
    return _whole(pay)
