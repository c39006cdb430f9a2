"""The KL size against the n that the linear learner needs, and the time that sizing takes.

Run: python benchmarks/sample_size.py [two_classes] [more_classes] [regression] [speed]
"""

import sys

import numpy as np
from harness import cpu_seconds
from sklearn.linear_model import LogisticRegression

import arena
from arena.config.registry import Registry
from arena.evaluation.drawing import draw_test_sets, independent_sets, learn_facts
from arena.sample_size import size_strategy, size_table
from arena.sample_size.result import crossing

DELTA = 0.01
SIZES = [int(8 * 2 ** (step / 2)) for step in range(19)]
LIMIT_ROWS, SETS = 40_000, 192
REGISTRY = Registry()


def needed(name: str, losses: list[str], learner: str) -> list[tuple[int | None, float]]:
    """For each loss: the n from which the learner stays within DELTA of its limit, and how much
    that limit gains on the constant rule. Every size is scored on the same test rows."""
    strategy, rng = REGISTRY.find("strategy", name)(), np.random.default_rng(0)
    facts = learn_facts(strategy, rng)
    X_test, truth = draw_test_sets(strategy.test_distribution(), rng, SETS, 500, facts)
    scorers = [REGISTRY.find("loss", loss)() for loss in losses]

    def mean_losses(use: str, n: int) -> np.ndarray:
        player, total = REGISTRY.find("learner", use)().for_space(facts.space), 0
        sets = SETS if n <= 512 else SETS // 4 if n < LIMIT_ROWS else SETS // 16
        X, y = independent_sets(strategy, rng, sets, n, facts.dimension)
        rule = player.fit(X, y, np.arange(sets))
        for rows in np.arange(SETS).reshape(-1, sets):
            answers = arena.Answers(rule, X_test[rows], facts.space)
            scores = [
                at.score(answers, truth.of(rows)).clip(max=at.largest_loss()) for at in scorers
            ]
            total += np.sum(scores, axis=1)
        return total / SETS

    limits = np.mean([mean_losses(learner, LIMIT_ROWS) for _ in range(3)], axis=0)
    curves = np.maximum([mean_losses(learner, n) - limits for n in SIZES], 1e-9).T
    gains = mean_losses("majority", SIZES[-1]) - limits
    return [
        (crossing(SIZES, curve, DELTA), gain) for curve, gain in zip(curves, gains, strict=True)
    ]


def compare(kind: str, learner: str, sizings: list[tuple[str, str]]) -> None:
    """Each (method, loss) on the built-in strategies whose outputs are of that kind."""
    losses = list(dict.fromkeys(loss for _, loss in sizings))
    print(f"\n| Strategy | {' | '.join(f'`{method}`, {loss}' for method, loss in sizings)} |")
    ratios, flat = [], []
    for name in sorted(set(REGISTRY.names("strategy")) - {"table"}):
        strategy = REGISTRY.find("strategy", name)()
        count = getattr(strategy.output_space(), "count", 0)
        if kind != {0: "numbers", 2: "two"}.get(count, "more"):
            continue
        found = dict(zip(losses, needed(name, losses, learner), strict=True))
        if found[losses[0]][1] < DELTA:
            flat.append(name)
            continue
        pairs = [
            (
                size_strategy(strategy, method=method, loss=REGISTRY.find("loss", loss)()).n,
                found[loss][0] or SIZES[-1],
            )
            for method, loss in sizings
        ]
        ratios.append([size / need for size, need in pairs])
        cells = (f"{size:,} / {need:,}" for size, need in pairs)
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    within = (np.abs(np.log2(ratios)) <= 1).sum(axis=0)
    print(f"| Within 2×, of {len(ratios)} | {' | '.join(map(str, within))} |")
    print(f"| Median ratio | {' | '.join(f'{at:.2f}' for at in np.median(ratios, axis=0))} |")
    print(f"{learner} gains under {DELTA} on the constant rule: {', '.join(flat)}")


def show_two_classes() -> None:
    expected = [("expected", loss) for loss in ("error", "log_loss", "brier", "auc")]
    compare("two", "logistic", [("histogram", "error"), *expected])


def show_more_classes() -> None:
    compare("more", "logistic", [("expected", "error"), ("expected", "log_loss")])


def show_regression() -> None:
    sizings = [("expected", "squared_error"), ("expected", "absolute_error")]
    compare("numbers", "least_squares", sizings)


def show_speed() -> None:
    gaussian, rng = REGISTRY.find("strategy", "gaussian"), np.random.default_rng(0)
    size_strategy(gaussian())  # imports
    for dim in (2, 20, 100):
        times = (
            f"{method} {cpu_seconds(size_strategy, gaussian(dim=dim), method=method):.3f} s"
            for method in ("histogram", "expected", "parameter", "thesis")
        )
        print(f"gaussian, d = {dim}: {', '.join(times)}")
    for rows in (100_000, 1_000_000):
        X, y = gaussian(dim=20).sample(rng, rows)
        ours = cpu_seconds(size_table, X, y)
        peer = cpu_seconds(LogisticRegression().fit, X, y)
        print(f"{rows:,} × 20: {ours:.2f} s, {ours / peer:.1f}× one fit of LogisticRegression")


if __name__ == "__main__":
    parts = {
        "two_classes": show_two_classes,
        "more_classes": show_more_classes,
        "regression": show_regression,
        "speed": show_speed,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
