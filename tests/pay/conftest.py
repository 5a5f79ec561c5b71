import numpy as np
import pandas as pd
import pytest

from fairtwin import pay_study
from fairtwin._cli.commands.demo import PAYROLL_ROLES
from fairtwin._errors import diverted
from fairtwin.datasets import make_payroll

ROLES = {"protected": "sex", "baseline": "M", "pay": "base", "category": "grade", "id_column": "id"}


@pytest.fixture(scope="session")
def staff():
    """Make a payroll in which women hold lower grades, and lose `loss` of their `fair` pay in some units."""

    def make(rows=1200, loss=0.0, units="ABCD", seed=0):
        rng = np.random.default_rng(seed)
        woman = rng.random(rows) < 0.45
        grade = np.clip(np.rint(rng.normal(3 - 0.5 * woman, 1.2)), 1, 5).astype(int)
        unit, tenure = rng.choice(list("ABCD"), rows), rng.uniform(0, 20, rows).round(1)
        fair = 30_000 * np.exp(
            0.2 * grade + 0.05 * (unit == "B") + 0.005 * tenure + rng.normal(0, 0.03, rows)
        )
        return pd.DataFrame(
            {
                "id": [f"person-{number:05}" for number in range(rows)],
                "sex": np.where(woman, "F", "M"),
                "grade": grade,
                "unit": unit,
                "tenure": tenure,
                "fair": fair.round(2),
                "base": (fair * (1 - loss * (woman & np.isin(unit, list(units))))).round(2),
            }
        )

    return make


@pytest.fixture(scope="session")
def study_of():
    return lambda table, **options: pay_study(table, **ROLES | {"factors": ["unit", "tenure"]} | options)


@pytest.fixture(scope="session")
def pocket(staff, study_of):
    """A payroll whose women lose 10% in unit A alone, and its study."""
    table = staff(loss=0.1, units="A")
    return table, study_of(table)


@pytest.fixture(scope="session")
def export():
    return make_payroll(900)


@pytest.fixture(scope="session")
def roles():
    return PAYROLL_ROLES


@pytest.fixture(scope="session")
def european(export, roles):
    with diverted():
        return pay_study(export, **roles)
