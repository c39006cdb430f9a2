"""Section 7.1 of Motrenko's thesis: error above the Bayes error, through the engine.

Run: python benchmarks/thesis.py [REPLICATIONS]
"""

import sys

import numpy as np

import arena

VARIANCES = (0.1, 0.2, 0.3)
LEARNERS = {
    "lda": "lda",
    "naive_bayes": "naive_bayes",
    "logistic": {"use": "hybrid", "params": {"weight": 0}},
}
# In thousandths, by n, variance and learner. From a separate simulation that integrated each rule's
# error, over 600 to 6,000 training sets with at least two rows in each class.
REFERENCE = {
    12: [(10.8, 30.8, 19.2), (18.4, 38.2, 24.1), (24.5, 44.7, 27.7)],
    25: [(5.16, 8.47, 10.4), (8.59, 10.7, 10.9), (10.7, 13.4, 12.1)],
    42: [(3.18, 4.47, 6.19), (5.00, 5.41, 6.23), (6.32, 6.72, 6.92)],
    100: [(1.31, 1.78, 2.37), (2.18, 2.25, 2.61), (2.64, 2.64, 2.85)],
    170: [(0.73, 0.99, 1.29), (1.27, 1.31, 1.53), (1.50, 1.50, 1.61)],
    500: [(0.246, 0.322, 0.411), (0.422, 0.429, 0.495), (0.525, 0.531, 0.563)],
    2000: [(0.065, 0.082, 0.103), (0.110, 0.112, 0.129), (0.138, 0.140, 0.145)],
}
REFERENCE_SETS = 600, 6000


def main(replications: int) -> None:
    strategies = {
        f"variance {variance}": {
            "use": "gaussian",
            "params": {"dim": 1, "distance": variance**-0.5},
        }
        for variance in VARIANCES
    }
    tournament = arena.Tournament(
        LEARNERS, strategies, n=list(REFERENCE), replications=replications, seed=2014
    )
    result = tournament.run(workers=1)
    bayes = np.array([case.bayes_error for case in result.cases])
    shape = len(LEARNERS), len(VARIANCES), len(REFERENCE)
    excess = 1000 * (result.loss.estimate - bayes).reshape(shape).T
    error = 1000 * result.loss.standard_error.reshape(shape).T
    print(f"Thousandths above the Bayes error: {' / '.join(LEARNERS)}")
    for n, row in zip(REFERENCE, excess, strict=True):
        cells = (" / ".join(f"{value:#.3g}" for value in cell) for cell in row)
        print(f"| {n:,} | {' | '.join(cells)} |")
    print(f"Standard errors are at most {(error / excess).max():.1%} of a figure.")
    gap = excess - list(REFERENCE.values())
    print(f"Largest departure from the reference: {np.abs(gap / (excess - gap)).max():.1%}")
    for sets in REFERENCE_SETS:
        z = np.abs(gap) / (error * np.sqrt(1 + replications / sets))
        print(
            f"If it used {sets:,} sets: at most {z.max():.1f} standard errors, "
            f"with {(z > 2).sum()} of {z.size} figures beyond 2"
        )
    print(f"lda beats logistic in {(excess[..., 0] < excess[..., 2]).sum()} of {bayes.size} cases")
    for crossing in result.crossings:
        print(
            f"{crossing.distribution}: {crossing.ahead_later} overtakes {crossing.ahead_first} at "
            f"{crossing.n.estimate:.0f} ({crossing.n.low:.0f} to {crossing.n.high:.0f})"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 12_000)
