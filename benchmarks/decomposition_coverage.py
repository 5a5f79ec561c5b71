"""Bias of the audit's decomposition, and how often its 95% intervals cover the truth.

    python benchmarks/decomposition_coverage.py [--repeats 500]

Exits 1 if a coverage lies outside 92% to 98%, or a bias is more than a quarter of the
estimate's standard deviation.
"""

import argparse

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from fairtwin._audit.split import Split
from fairtwin._stats.design import Variable

PARTS = ("direct", "indirect", "spurious")
CASES = [
    ("numeric", 400, False),
    ("numeric", 2_000, False),
    ("binary", 2_000, False),
    ("numeric", 2_000, True),
]


def mediators(a, z, noise):
    return 0.6 * a + 0.5 * z + noise[0], (0.5 * a + noise[1] > 0.3).astype(float)


def expected_outcome(kind, a, z, w1, w2):
    """Curved in the background, with interactions that no additive model holds."""
    level = 0.5 * a + 0.6 * z + 0.2 * z**2 + 0.5 * w1 + 0.4 * w2 + 0.3 * a * w1 + 0.2 * w1 * w2
    return expit(level - 1) if kind == "binary" else level


def people(rows, rng):
    z = rng.normal(size=rows)
    return (rng.random(rows) < expit(0.3 + 0.6 * z)).astype(float), z, rng.normal(size=(2, rows))


def true_parts(kind):
    a, z, noise = people(4_000_000, np.random.default_rng(0))

    def psi(group, for_mediators, for_outcome):
        return expected_outcome(kind, for_outcome, z, *mediators(for_mediators, z, noise))[a == group].mean()

    return np.diff([psi(0, 0, 0), psi(0, 0, 1), psi(0, 1, 1), psi(1, 1, 1)])


def estimated_parts(kind, rows, weighted, seed):
    rng = np.random.default_rng([1, seed])
    a, z, noise = people(3 * rows, rng)
    w1, w2 = mediators(a, z, noise)
    expected = expected_outcome(kind, a, z, w1, w2)
    y = (rng.random(len(a)) < expected) * 1.0 if kind == "binary" else expected + rng.normal(size=len(a))
    chance = np.where(y > 1, 0.8, 0.3) if weighted else np.ones(len(a))
    drawn = np.flatnonzero(rng.random(len(a)) < chance)[:rows]
    z, w1, w2 = (Variable(values[drawn], nominal=False) for values in (z, w1, w2))
    parts = Split(
        y[drawn], 1 - a[drawn].astype(int), 1 / chance[drawn], {"z": z, "w1": w1, "w2": w2}, ["z"]
    ).parts()
    return [parts[name] for name in PARTS]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=500)
    repeats = parser.parse_args().repeats
    held = True
    print("outcome   rows  weights  part       truth     bias  bias/sd  coverage")
    for kind, rows, weighted in CASES:
        truth = true_parts(kind)
        value, low, high = np.transpose(
            [estimated_parts(kind, rows, weighted, seed) for seed in range(repeats)], (2, 0, 1)
        )
        bias, coverage = value.mean(axis=0) - truth, ((low <= truth) & (truth <= high)).mean(axis=0)
        relative = bias / value.std(axis=0)
        for i, part in enumerate(PARTS):
            print(
                f"{kind:8}{rows:6}  {'yes' if weighted else 'no':7}  {part:9}"
                f"{truth[i]:7.3f}{bias[i]:9.4f}{relative[i]:9.2f}{coverage[i]:10.1%}",
                flush=True,
            )
        held &= bool((abs(relative) <= 0.25).all() and (abs(coverage - 0.95) <= 0.03).all())
    return 0 if held else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        raise SystemExit(main())
