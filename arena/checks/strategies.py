"""The conformance checks for strategies and modifiers."""

import dataclasses
from functools import cache, partial
from typing import Any

import numpy as np

from arena.arrays import read_only
from arena.checks.findings import (
    Finding,
    Skip,
    as_sent,
    attempt,
    check_construction,
    completed,
    try_corners,
)
from arena.checks.simulation import Effort, blaming_test_distribution, examine, require_sound
from arena.checks.simulation.rows import are_same, check_repeatable, check_same_table
from arena.contracts.outputs import Classes
from arena.contracts.strategy import (
    LINEAR_FORMULAS,
    Facts,
    FiniteStrategy,
    Modifier,
    Strategy,
    checked_linear,
    unwrap,
)
from arena.contracts.streams import seed_global_generators, stream
from arena.errors import ContractError
from arena.evaluation.drawing import (
    checked_conditional,
    checked_sample,
    checked_space,
    checked_test_distribution,
    learn_facts,
    own_facts,
)
from arena.evaluation.finite import GeneratedTable, as_table
from arena.gaussian.mixture import Component, GaussianMixture

_SIMULATED = (
    *("fresh_rows", "one_distribution", "independent_rows"),
    *(
        "class_prior",
        "posterior",
        "bayes_error",
        *LINEAR_FORMULAS,
        "linear_residuals",
        "normal_target",
    ),
)
STRATEGY_CHECKS = (
    *("construction", "shapes", "both_classes", "reproducible", "pure_formulas"),
    *_SIMULATED,
    *("test_distribution", "corners"),
)
_THOROUGH = Effort(rows=2**17, numbers=2**24, most_numbers=2**27, columns=200)
_AT_CORNERS = Effort(rows=2048, numbers=2**17, most_numbers=2**19)


class Probe(GaussianMixture):
    """The base of a modifier that is checked as a class: lopsided, and with every formula."""

    def components(self) -> list[Component]:
        return [
            Component(0, [0.5, -1, 2], [1, 2, 0.5], weight=0.6),
            Component(1, [1.5, 0, 2.5], 0.5 + np.eye(3) / 2, weight=0.4),
        ]


def strategy_findings(subject: Strategy | type[Strategy]) -> list[Finding]:
    """One finding for each of `STRATEGY_CHECKS`. A class is checked at its defaults."""
    build = cache(lambda: _instance(subject))
    findings = [check_construction(build)]
    if findings[-1].failed:
        return completed(findings, STRATEGY_CHECKS)
    strategy = build()
    if table := as_table(strategy):
        findings.append(attempt("shapes", partial(_split_shapes, table)))
        findings.append(attempt("reproducible", partial(_same_splits, strategy)))
        return completed(findings, STRATEGY_CHECKS, "its rows are limited, not drawn")

    findings += _of_one_distribution(strategy)
    if findings[-1].check == "shapes":
        return completed(findings, STRATEGY_CHECKS)
    findings.append(attempt("test_distribution", partial(_test_distribution, strategy)))
    # A fault at the defaults would only be repeated at the first corner.
    if any(finding.failed for finding in findings):
        return completed(findings, STRATEGY_CHECKS, "another check failed")
    parameters = {key: parameter for key, (parameter, _) in strategy.settings().items()}
    corners = partial(try_corners, parameters, partial(_corner, strategy), mixed=8)
    return [*findings, attempt("corners", corners)]


def _of_one_distribution(strategy: Strategy) -> list[Finding]:
    """The findings on its own `sample` and formulas. Wrong shapes are the only one."""
    shapes = attempt("shapes", partial(_shapes, strategy))
    if shapes.failed:
        return [shapes]
    return [
        shapes,
        attempt("both_classes", partial(_both_classes, strategy)),
        attempt("reproducible", partial(_reproducible, strategy)),
        attempt("pure_formulas", partial(_pure_formulas, strategy)),
        *_simulated(strategy),
    ]


def _test_distribution(strategy: Strategy) -> None:
    if (test := checked_test_distribution(strategy)) is strategy:
        raise Skip("test rows are drawn like training rows")
    with blaming_test_distribution():
        for finding in _of_one_distribution(test):
            if finding.failed:
                raise ContractError(finding.message)
        check_repeatable(test, as_sent(strategy).test_distribution(), _rng("repeat"))
    learn_facts(strategy, _rng("facts"), _AT_CORNERS.rows)


def _instance(subject: Strategy | type[Strategy]) -> Strategy:
    if isinstance(subject, Strategy):
        return subject
    return subject(base=Probe()) if issubclass(subject, Modifier) else subject()


def _rng(use: str) -> np.random.Generator:
    return stream(0, "check", use)


def _facts(strategy: Strategy) -> Facts:
    return own_facts(strategy, _rng("facts"))


def _shapes(strategy: Strategy) -> None:
    rng = _rng("shapes")
    dimension = checked_sample(strategy, rng, 100)[0].shape[1]
    for n in (1, 2, 3, 17, min(dimension, 256)):
        checked_sample(strategy, rng, n, dimension)


def _both_classes(strategy: Strategy) -> None:
    """Every declared class appears, and a numeric target varies."""
    space, rng, seen, calls, size = checked_space(strategy), _rng("classes"), set(), 400, 256
    for _ in range(calls):
        seen.update(checked_sample(strategy, rng, size)[1].tolist())
        if len(seen) >= (space.count if isinstance(space, Classes) else 2):
            return
    kind = "class" if isinstance(space, Classes) else "the target"
    found = ", ".join(map(str, sorted(seen)))
    raise ContractError(f"sample gave only {kind} {found} in {calls * size:,} rows")


def _reproducible(strategy: Strategy) -> None:
    rng = _rng("repeat")
    check_repeatable(strategy, as_sent(strategy), rng)
    check_repeatable(strategy, strategy.replace(), rng)
    draws = []
    for global_seed in (1, 2):
        seed_global_generators(global_seed)
        X, y = strategy.sample(_rng("repeat"), 256)
        draws.append(np.column_stack([X, y]).astype(float))
    if not are_same(*draws):
        raise ContractError("sample draws from np.random or random. Use its argument rng")


def _pure_formulas(strategy: Strategy) -> None:
    """Formulas leave their arguments alone, and answer for each row as if it were the only one."""
    facts, rng = _facts(strategy), _rng("pure")
    if not (facts.has_conditional or facts.linear_formulas):
        raise Skip("it declares no formula that takes arguments")
    X = read_only(checked_sample(strategy, rng, 64)[0])
    if facts.has_conditional:
        together = checked_conditional(strategy, X, facts)[:, :8]
        alone = np.hstack([checked_conditional(strategy, X[k : k + 1], facts) for k in range(8)])
        name, unit = "posterior" if facts.classes else "normal_target", facts.variance**0.5
        _agree(alone / unit, together / unit, f"{name} of a row changes with the other rows of X")
    w = read_only(rng.standard_normal((8, facts.dimension)))
    b = read_only(rng.standard_normal(8) - w @ X[0])
    for name in facts.linear_formulas if facts.classes else ():
        together = checked_linear(strategy, name, w, b)
        singly = [checked_linear(strategy, name, w[k : k + 1], b[k : k + 1])[0] for k in range(8)]
        _agree(singly, together, f"{name} of a rule changes with the other rules")
        scaled = checked_linear(strategy, name, 64 * w, 64 * b)
        _agree(scaled, together, f"{name} changes when w and b are both multiplied by 64")


def _agree(first: Any, second: Any, fault: str) -> None:
    if (gap := np.abs(first - second).max()) > 1e-6:
        raise ContractError(f"{fault}, by {gap:.2g}")


def _simulated(strategy: Strategy) -> list[Finding]:
    @cache
    def complaints() -> dict[str, str]:
        return examine(strategy, _facts(strategy), _rng("simulation"), _THOROUGH)

    def verdict(name: str) -> None:
        if name not in complaints():
            raise Skip("not declared")
        if complaints()[name]:
            raise ContractError(complaints()[name])

    trouble = attempt("simulation", lambda: ", ".join(complaints()))
    if trouble.failed:
        # A formula that raises, or returns no probability, is named in the message.
        named = (name for name in _SIMULATED if _blames(trouble.message, name))
        return completed(
            [dataclasses.replace(trouble, check=next(named, _SIMULATED[0]))], _SIMULATED
        )
    return [attempt(name, partial(verdict, name)) for name in _SIMULATED]


def _blames(message: str, formula: str) -> bool:
    return message.startswith(formula) or message.endswith(f"in {formula})")


def _corner(strategy: Strategy, values: dict[str, Any]) -> None:
    varied = strategy.vary(values)

    def simulate(distribution: Strategy) -> None:
        facts = own_facts(distribution, _rng("facts"), _AT_CORNERS.rows)
        require_sound(distribution, facts, _rng("corner"), _AT_CORNERS)

    simulate(varied)
    if (test := checked_test_distribution(varied)) is not varied:
        learn_facts(varied, _rng("facts"), _AT_CORNERS.rows)
        with blaming_test_distribution():
            simulate(test)


def _splits(strategy: FiniteStrategy) -> dict[str, Any]:
    n = max(strategy.largest_n() // 2, 1)
    return dataclasses.asdict(strategy.split(_rng("split"), 3, n, 50, None))


def _split_shapes(strategy: FiniteStrategy) -> None:
    facts = _facts(strategy)
    dimension = facts.dimension
    splits, n = _splits(strategy), max(strategy.largest_n() // 2, 1)
    m = splits["y_test"].shape[-1]
    shapes = {"X": (3, n, dimension), "y": (3, n), "X_test": (3, m, dimension), "units": (3, m)}
    for name, shape in shapes.items():
        if splits[name].shape != shape:
            raise ContractError(f"split returned {name} of shape {splits[name].shape}, not {shape}")
        values = splits[name]
        complete = np.delete(values, facts.missing_columns, axis=2) if values.ndim == 3 else values
        if not np.isfinite(complete).all():
            raise ContractError(f"split returned NaN or infinity in {name}")


def _same_splits(strategy: Strategy) -> None:
    if isinstance(base := unwrap(strategy)[0], GeneratedTable):
        check_same_table(base)
    first, second = (
        _splits(table) for table in map(as_table, (strategy, strategy.replace())) if table
    )
    if not all(
        np.array_equal(first[name], second[name], equal_nan=True)
        for name in first
        if first[name] is not None
    ):
        raise ContractError("split gave other rows from the same rng")
