"""The paper's two real tables, prepared as it describes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtwin._errors import FairtwinError
from fairtwin._graph.graph import CausalGraph
from fairtwin.datasets._dataset import Dataset
from fairtwin.datasets._download import Folder, Source, locate

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/adult"
_PROPUBLICA = "https://raw.githubusercontent.com/propublica/compas-analysis"
SOURCES = {
    "adult.data": Source(
        f"{_UCI}/adult.data",
        "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
        "uci-adult/adult.data",
        "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    ),
    "adult.test": Source(
        f"{_UCI}/adult.test",
        "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
        "uci-adult/adult.test",
        "72567b94f5c1a6f8501377dd80f93892c3848ff071cf91ba47e00b0785a28074",  # Without the comment line.
    ),
    "compas": Source(
        f"{_PROPUBLICA}/bafff5da3f2e45eca6c2d5055faad269defd135a/compas-scores-two-years.csv",
        "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
        "compas.csv",
        "b24d3b083268beb86bc11b470a9754b448141b11dcc18b5dbdf694126be19b9b",  # Without names and dates.
    ),
}

# Each kept column's position in UCI's files, which have no header, and its type.
_ADULT_COLUMNS = {
    "age": (0, int),
    "workclass": (1, str),
    "education_num": (4, int),
    "marital_status": (5, str),
    "occupation": (6, str),
    "race": (8, str),
    "sex": (9, str),
    "hours_per_week": (12, int),
    "native_country": (13, str),
    "income": (14, str),
}
_WORKCLASSES = {
    "Federal-gov": "Government",
    "Local-gov": "Government",
    "State-gov": "Government",
    "Private": "Private",
    "Self-emp-inc": "Self-Employed",
    "Self-emp-not-inc": "Self-Employed",
}
_ADULT_TIERS = [
    ["marital_status"],
    ["education_num"],
    ["workclass", "hours_per_week", "occupation"],
    ["income"],
]
_JUVENILE = ["juv_fel_count", "juv_misd_count", "juv_other_count"]
_COMPAS_TIERS = [["race", "sex", "age"], _JUVENILE, ["priors_count"], ["c_charge_degree"], ["two_year_recid"]]
_COMPAS_COLUMNS = {
    "sex": str,
    "age": int,
    "race": str,
    **dict.fromkeys([*_JUVENILE, "priors_count"], int),
    "c_charge_degree": str,
    "two_year_recid": int,
}


def load_adult(folder: Folder = None, *, matched: bool = True, random_state: int = 0) -> Dataset:
    """Load UCI Adult (Becker and Kohavi; 1994 US census), prepared as in the paper's appendix F.

    Parameters
    ----------
    folder : path, optional
        A folder with `adult.data` and `adult.test`. Without it they are downloaded once, verified,
        and kept in the user's cache folder, or in `FAIRTWIN_DATA` if that variable is set.
    matched : bool
        Keep the White rows, and at each age all women and as many men: 26,052 rows. If false, keep all
        48,842 rows and the column `race`; the graph then has sex confounded with age, race and country.
    random_state : int
        Decides which men are kept.

    Returns
    -------
    Dataset
        Protected `sex`, baseline "Male", outcome `income` ("<=50K" or ">50K").

    Examples
    --------
    >>> load_adult().table.shape  # doctest: +SKIP
    (26052, 9)
    """
    paths = [locate(SOURCES[name], folder) for name in ("adult.data", "adult.test")]
    layout = {
        "names": list(_ADULT_COLUMNS),
        "usecols": [position for position, _ in _ADULT_COLUMNS.values()],
        "dtype": {name: kind for name, (_, kind) in _ADULT_COLUMNS.items()},
    }
    parts = [_read(path, header=None, comment="|", skipinitialspace=True, **layout) for path in paths]
    table = pd.concat(parts, ignore_index=True)
    table = table.assign(
        workclass=table["workclass"].map(_WORKCLASSES).fillna("Other/Unknown"),
        marital_status=np.where(table["marital_status"].str.startswith("Married-"), "Married", "Not-Married"),
        native_country=table["native_country"].where(
            table["native_country"] == "United-States", "Not-United-States"
        ),
        income=table["income"].str.rstrip("."),
    )
    if matched:
        table = _match_ages(table[table["race"] == "White"].drop(columns="race"), random_state)
        graph = CausalGraph.from_tiers([["sex", "age", "native_country"], *_ADULT_TIERS])
    else:
        tiers = CausalGraph.from_tiers([["sex", "age", "native_country", "race"], *_ADULT_TIERS])
        edges = "; ".join(f"{parent} -> {child}" for parent, child in tiers.edges)
        graph = CausalGraph(f"{edges}; sex <-> {{age native_country race}}")
    return Dataset(table=table, graph=graph, protected="sex", baseline="Male", outcome="income")


def load_compas(folder: Folder = None, *, pooled: bool = True) -> Dataset:
    """Load ProPublica's COMPAS table of 7,214 defendants in Broward County, without names or dates.

    Parameters
    ----------
    folder : path, optional
        A folder with `compas-scores-two-years.csv`. Without it the file is downloaded once, verified,
        and kept in the user's cache folder, or in `FAIRTWIN_DATA` if that variable is set.
    pooled : bool
        Give race as "White" and "Non-White", as the paper does. If false, keep all six levels.

    Returns
    -------
    Dataset
        Protected `race`, baseline "White" (or "Caucasian" if not pooled), outcome `two_year_recid`.

    Examples
    --------
    >>> load_compas().table.shape  # doctest: +SKIP
    (7214, 9)
    """
    path = locate(SOURCES["compas"], folder)
    table = _read(path, usecols=list(_COMPAS_COLUMNS), dtype=_COMPAS_COLUMNS)[list(_COMPAS_COLUMNS)]
    if pooled:
        table = table.assign(race=np.where(table["race"] == "Caucasian", "White", "Non-White"))
    return Dataset(
        table=table,
        graph=CausalGraph.from_tiers(_COMPAS_TIERS),
        protected="race",
        baseline="White" if pooled else "Caucasian",
        outcome="two_year_recid",
    )


def _read(path: Path, **layout: Any) -> pd.DataFrame:
    advice = "Replace it with the publisher's file."
    try:
        table = pd.read_csv(path, **layout)
    except (OSError, ValueError) as error:
        raise FairtwinError(f"{path} cannot be read ({error}). {advice}") from None
    if table.empty or table.isna().any(axis=None):
        raise FairtwinError(f"{path} is incomplete. {advice}")
    return table


def _match_ages(table: pd.DataFrame, random_state: int) -> pd.DataFrame:
    """At each age keep all women and as many men; skip an age with fewer men than women."""
    rng = np.random.default_rng(random_state)
    kept: list[int] = []
    for _, peers in table.groupby("age"):
        women, men = (peers.index[peers["sex"] == sex] for sex in ("Female", "Male"))
        if len(men) >= len(women):
            kept += [*women, *rng.choice(men, len(women), replace=False)]
    return table.loc[sorted(kept)].reset_index(drop=True)
