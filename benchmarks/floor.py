"""The floor: what a plain script takes to read the staff's file, fit one boosted model and score the rows."""

import sys

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier


def floor(path):
    table = pd.read_csv(path)
    X = table.drop(columns=["id", "pay", "promoted"])
    X = X.assign(**{name: pd.factorize(X[name])[0] for name in X.select_dtypes(exclude="number")})
    return HistGradientBoostingClassifier(early_stopping=False).fit(X, table["promoted"]).predict(X)


if __name__ == "__main__":
    floor(sys.argv[1])
