"""Plug in your own learner, and measure it against twins that are known exactly."""

import numpy as np
from scipy.stats import norm
from sklearn.linear_model import Ridge
from sklearn.preprocessing import SplineTransformer

from fairtwin import FairAdapter, StructuralModel


class SplineLearner:
    """A smooth curve for the centre, plus the quantiles of what it leaves."""

    def __init__(self, knots=8):
        self.knots = knots

    def fit(self, X, y, sample_weight):
        self.basis = SplineTransformer(n_knots=self.knots, extrapolation="linear").fit(X)
        self.curve = Ridge(alpha=0.1).fit(self.basis.transform(X), y, sample_weight)
        self.residuals = y - self.curve.predict(self.basis.transform(X))
        self.weights = sample_weight
        return self

    def predict_quantiles(self, X, levels):
        noise = np.quantile(self.residuals, levels, weights=self.weights, method="inverted_cdf")
        return self.curve.predict(self.basis.transform(X))[:, None] + noise


def hours(u, group, age):
    dip = 8 * group * np.exp(-(((age - 35) / 8) ** 2))
    return 40 - dip + (3 + group) * norm.ppf(u)


def main():
    world = StructuralModel(
        {
            "group": ([], lambda u: (u > 0.5).astype(int)),
            "age": ([], lambda u: 20 + 45 * u),
            "hours": (["group", "age"], hours),
            "pay": (["group", "hours"], lambda u, group, hours: hours**2 / 40 - 3 * group + 4 * norm.ppf(u)),
        }
    )
    train = world.sample(4000, random_state=0)
    test, truth = world.sample_twins(4000, protected="group", to=0, random_state=1)
    columns, moved = ["hours", "pay"], test["group"] == 1

    def error(twins):
        return ((twins[columns] - truth[columns])[moved].abs().mean() / test[columns].std()).mean()

    errors = {"not adapted": error(test)}
    for name, learner in {"linear": "linear", "splines": SplineLearner()}.items():
        adapter = FairAdapter(world.graph, protected="group", baseline=0, learner=learner).fit(train)
        errors[name] = error(adapter.transform(test))

    print("Mean distance from the true twin, in standard deviations")
    for name, value in errors.items():
        print(f"  {name:12}{value:.3f}")
    print("\nFit of the splines on held-out rows")
    print(adapter.fit_quality(test).round(3).to_string(index=False))
    return errors


if __name__ == "__main__":
    main()
