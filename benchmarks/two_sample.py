"""Size and power of the two-sample tests at nominal 0.1, and their time beside SciPy's.

Run: python benchmarks/two_sample.py [REPETITIONS]
"""

import sys

import numpy as np
from harness import cpu_seconds
from scipy import stats

from arena.sample_size import two_sample

SHIFT = 0.3
TESTS = {
    "permutation": {"permutations": 99},
    "chi2": {"method": "chi2"},
    "thesis": {"method": "thesis"},
    "thesis, 0.001": {"method": "thesis", "alpha": 0.001},
    "thesis, upper": {"method": "thesis", "two_sided": False},
}


def normal(rng, rows):
    return rng.normal(size=rows)


def correlated(columns):
    return lambda rng, rows: (
        0.6 * rng.normal(size=(rows, columns)) + 0.8 * rng.normal(size=(rows, 1))
    )


OTHER_DATA = [
    ("normal", normal, 50, 200),
    ("normal", normal, 60, 1000),
    ("normal", normal, 500, 75),
    ("Cauchy", lambda rng, rows: rng.standard_cauchy(rows), 100, 100),
    ("2 correlated columns", correlated(2), 50, 50),
    ("5 correlated columns", correlated(5), 50, 150),
    ("20 correlated columns", correlated(20), 100, 100),
    ("normal", normal, 8, 8),
    ("normal", normal, 30, 30),
    ("Poisson(1), tied", lambda rng, rows: rng.poisson(1, rows), 100, 100),
    ("Bernoulli(0.1), tied", lambda rng, rows: rng.random(rows) < 0.1, 50, 80),
]


def rejection_rate(draw, sizes, shift, repetitions, options):
    rng = np.random.default_rng([*sizes, int(shift > 0)])
    return np.mean(
        [
            two_sample(
                draw(rng, sizes[0]), draw(rng, sizes[1]) + shift, seed=seed, **options
            ).reject
            for seed in range(repetitions)
        ]
    )


def print_size_and_power(repetitions):
    print(f"Size / power against N({SHIFT}, 1), {repetitions} repetitions, 99 permutations")
    print(f"{'m = l':>6}" + "".join(f"{name:>16}" for name in TESTS))
    for m in (20, 50, 100, 200, 500, 1000, 5000):
        rates = [
            [rejection_rate(normal, (m, m), shift, repetitions, options) for shift in (0, SHIFT)]
            for options in TESTS.values()
        ]
        print(f"{m:>6}" + "".join(f"{size:>8.3f} / {power:.3f}" for size, power in rates))


def print_size_on_other_data(repetitions):
    print("\nSize of the default test")
    for name, draw, *sizes in OTHER_DATA:
        size = rejection_rate(draw, sizes, 0, repetitions, TESTS["permutation"])
        print(f"{name:<24}{sizes[0]:>5}{sizes[1]:>6}{size:>8.3f}")


def print_times():
    print("\nTime with 999 permutations, beside scipy.stats.permutation_test on a gap in means")

    def gap(a, b, axis):
        return a.mean(axis=axis) - b.mean(axis=axis)

    for rows, columns in ((100, 1), (10_000, 1), (100, 10), (2000, 10)):
        a, b = np.random.default_rng(0).normal(size=(2, rows, columns))
        ours = cpu_seconds(two_sample, a, b)
        peer = cpu_seconds(stats.permutation_test, (a, b), gap, n_resamples=999, batch=100)
        print(f"{rows:>6} × {columns:<3}{ours:>8.3f} s{ours / peer:>8.2f} of the peer's")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print_size_and_power(count)
    print_size_on_other_data(count)
    print_times()
