"""Calls into a strategy, each checked against its contract."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arena.arrays import Floats, Integers, Outputs, read_only
from arena.contracts.answers import Truth
from arena.contracts.outputs import TWO_CLASSES, Classes, OutputSpace, Reals
from arena.contracts.rules import two_class_probabilities
from arena.contracts.strategy import (
    LINEAR_FORMULAS,
    Facts,
    Strategy,
    checked_normal,
    checked_probabilities,
    linear_formula,
)
from arena.contracts.streams import seed_global_generators
from arena.errors import ContractError, ParameterError
from arena.evaluation.finite import as_table

_PROBE_ROWS = 16
_REJECTION_ROUNDS = 100


def checked_space(strategy: Strategy) -> OutputSpace:
    space = strategy.output_space()
    if not isinstance(space, Classes | Reals):
        raise ContractError(
            f"output_space returned {space!r}, not arena.Classes(count) or arena.Reals()"
        )
    return space


def checked_sample(
    strategy: Strategy, rng: np.random.Generator, n: int, dimension: int | None = None
) -> tuple[Floats, Outputs]:
    """X[n, d] of floats and y[n] as declared, or a `ContractError` that says what came."""
    seed_global_generators(int(rng.integers(2**32)))
    return _checked_rows(strategy, strategy.sample(rng, n), n, dimension, "sample")


def _checked_rows(
    strategy: Strategy, drawn: object, n: int, dimension: int | None, source: str
) -> tuple[Floats, Outputs]:
    if not isinstance(drawn, tuple | list) or len(drawn) != 2:
        raise ContractError(f"{source} returned {type(drawn).__name__}, not the pair (X, y)")
    X, y = np.asarray(drawn[0]), np.asarray(drawn[1])
    if X.ndim != 2 or len(X) != n or X.shape[1] == 0 or dimension not in (None, X.shape[1]):
        raise ContractError(
            f"{source} returned X of shape {X.shape}, not ({n}, {dimension or 'd'})"
        )
    if y.shape != (n,):
        raise ContractError(f"{source} returned y of shape {y.shape}, not ({n},)")
    if X.dtype.kind not in "biuf":
        raise ContractError(f"{source} returned X of type {X.dtype}, not real numbers")
    if not np.isfinite(X).all():
        _require_declared_gaps(strategy, X, source)
    if categorical := _declared_columns(strategy, "categorical_columns", X.shape[1]):
        _require_codes(X, categorical, source)
    try:
        y = checked_space(strategy).checked(y, source)
    except ContractError as error:
        raise ContractError(f"{error}{_line_to_add(y)}") from None
    return np.ascontiguousarray(X, dtype=float), y.astype(np.int64) if y.dtype == bool else y


def _declared_columns(strategy: Strategy, method: str, dimension: int) -> tuple[int, ...]:
    returned = getattr(strategy, method)()
    if returned is None or (isinstance(returned, tuple) and not returned):
        return ()
    columns = np.asarray(returned)
    is_whole = columns.dtype.kind in "iu" or not columns.size
    if columns.ndim != 1 or not is_whole or ((columns < 0) | (columns >= dimension)).any():
        raise ContractError(
            f"{method} returned {returned!r}, not a list of columns from 0 to {dimension - 1}"
        )
    return tuple(sorted(set(columns.tolist())))


def _require_declared_gaps(strategy: Strategy, X: Floats, source: str) -> None:
    if np.isinf(X).any():
        raise ContractError(f"{source} returned infinity in X")
    declared = set(_declared_columns(strategy, "missing_columns", X.shape[1]))
    found = set(np.flatnonzero(np.isnan(X).any(axis=0)).tolist())
    if not found <= declared:
        columns = sorted(found | declared)
        listed = columns if len(columns) <= min(X.shape[1] - 1, 8) else f"range({X.shape[1]})"
        raise ContractError(
            f"{source} returned NaN in X. If it stands for a missing value, add "
            f"`def missing_columns(self): return {listed}`, with every column that can have one"
        )


def _require_codes(X: Floats, columns: Sequence[int], source: str) -> None:
    codes = np.nan_to_num(X[:, columns].astype(float, copy=False))
    for row, position in np.argwhere((codes < 0) | (codes != codes.round()))[:1]:
        raise ContractError(
            f"{source} returned {codes[row, position]:g} in X[:, {columns[position]}], which is "
            "among its categorical_columns. Categories are whole numbers from 0"
        )


def _line_to_add(y: Outputs) -> str:
    """How to declare the outputs that came, if they are ones that can be declared."""
    if y.dtype.kind not in "iuf" or not np.isfinite(y).all():
        return ""
    add = "add `def output_space(self): return"
    if (y != y.round()).any():
        return f". For a numeric target, {add} arena.Reals()`"
    if y.min() < 0:
        return f". Number the classes from 0, or for a numeric target {add} arena.Reals()`"
    return f". For more classes, {add} arena.Classes({int(y.max()) + 1})`, with their number"


def checked_conditional(strategy: Strategy, X: Floats, facts: Facts) -> Floats:
    """For X[m, d]: each class's chance [K, m], or a normal target's mean and deviation [2, m]."""
    if facts.classes is None:
        return checked_normal(strategy.normal_target(X), len(X), "normal_target")
    if facts.classes == 2:
        ones = checked_probabilities(strategy.posterior(X), (len(X),), "posterior")
        return two_class_probabilities(ones).T
    chances = checked_probabilities(strategy.posterior(X), (len(X), facts.classes), "posterior")
    return _summing_to_one(np.ascontiguousarray(chances.T), "posterior")


def _summing_to_one(chances: Floats, method: str) -> Floats:
    if np.abs(chances.sum(axis=0) - 1).max() > 1e-6:
        raise ContractError(f"{method} returned probabilities that do not sum to 1")
    return chances


def learn_facts(strategy: Strategy, rng: np.random.Generator, scale_rows: int = 2**17) -> Facts:
    """Ask a strategy what it knows. A numeric target's spread is measured on `scale_rows` rows."""
    test = checked_test_distribution(strategy)
    facts = own_facts(test, rng, scale_rows)
    if test is strategy:
        return facts
    training = own_facts(strategy, rng, scale_rows)
    if _form(training) != _form(facts):
        raise ParameterError(
            f"its training rows have {_form(training)}, but its test rows have {_form(facts)}."
        )
    missing = tuple(sorted({*training.missing_columns, *facts.missing_columns}))
    return replace(facts, missing_columns=missing, training_shares=training.shares)


def checked_test_distribution(strategy: Strategy) -> Strategy:
    test = strategy.test_distribution()
    if not isinstance(test, Strategy):
        raise ContractError(f"test_distribution returned {test!r}, not an arena.Strategy")
    if test is not strategy and as_table(test) and not as_table(strategy):
        raise ContractError("test_distribution returned a table, whose rows are limited")
    return test


def _form(facts: Facts) -> str:
    """All that training and test rows must share."""
    categorical = list(facts.categorical_columns)
    return f"d = {facts.dimension} and {facts.space}" + (
        f", with categories in the columns {categorical}" if categorical else ""
    )


def own_facts(strategy: Strategy, rng: np.random.Generator, scale_rows: int = 2**17) -> Facts:
    """What it knows about the rows of its own `sample`, whatever its test distribution."""
    space = checked_space(strategy)
    if table := as_table(strategy):
        X, y = table.pool()
        X, y = _checked_rows(table, (X, y), len(y), None, "its table")
        facts = Facts(X.shape[1], rows=len(y), largest_n=table.largest_n())
    else:
        X, y = checked_sample(strategy, rng, _PROBE_ROWS)
        facts = Facts(X.shape[1])
    facts = replace(
        facts,
        missing_columns=_declared_columns(strategy, "missing_columns", facts.dimension),
        categorical_columns=_declared_columns(strategy, "categorical_columns", facts.dimension),
    )
    if isinstance(space, Classes):
        shares = _shares(strategy, space)
        facts = replace(facts, classes=space.count, shares=shares, training_shares=shares)
        return facts if facts.rows else _with_class_formulas(facts, strategy, X)
    if facts.rows:
        return _with_spread(facts, y)
    facts = replace(facts, has_conditional=strategy.normal_target(X) is not None)
    if strategy.linear_residuals(np.ones_like(X), np.zeros(len(X))) is not None:
        facts = replace(facts, linear_formulas=("linear_residuals",))
    call = max(2**18 // facts.dimension, _PROBE_ROWS)
    calls = range(0, min(scale_rows, 64 * call), call)
    targets = [checked_sample(strategy, rng, min(call, scale_rows))[1] for _ in calls]
    return _with_spread(facts, np.concatenate(targets))


def _shares(strategy: Strategy, space: Classes) -> tuple[float, ...] | None:
    if (prior := strategy.class_prior()) is None:
        return None
    if space == TWO_CLASSES:
        ones = float(checked_probabilities(prior, (), "class_prior"))
        return 1 - ones, ones
    shares = checked_probabilities(prior, (space.count,), "class_prior")
    return tuple(_summing_to_one(shares, "class_prior").tolist())


def _with_class_formulas(facts: Facts, strategy: Strategy, X: Floats) -> Facts:
    if (least := strategy.bayes_error()) is not None:
        facts = replace(facts, bayes_error=float(checked_probabilities(least, (), "bayes_error")))
    facts = replace(facts, has_conditional=strategy.posterior(X) is not None)
    if facts.classes != 2 or facts.missing_columns:
        return facts
    w, b = np.ones_like(X), np.zeros(len(X))
    known = (name for name in LINEAR_FORMULAS if linear_formula(strategy, name, w, b) is not None)
    return replace(facts, linear_formulas=tuple(known))


def _with_spread(facts: Facts, y: Floats) -> Facts:
    with np.errstate(over="ignore"):
        variance, deviation = float(y.var()), float(np.abs(y - np.median(y)).mean())
    if y.min() == y.max() or not 0 < variance < np.inf:
        raise ContractError(
            "its target is constant, or too extreme to square. Losses are measured in units of "
            "the target's spread"
        )
    return replace(facts, classes=None, variance=variance, absolute_deviation=deviation)


def independent_sets(
    strategy: Strategy, rng: np.random.Generator, sets: int, n: int, dimension: int
) -> tuple[Floats, Outputs]:
    """X[sets, n, d] and y[sets, n], from one call: rows are independent, so any cut will do."""
    X, y = checked_sample(strategy, rng, sets * n, dimension)
    return X.reshape(sets, n, dimension), y.reshape(sets, n)


def draw_test_sets(
    strategy: Strategy, rng: np.random.Generator, sets: int, m: int, facts: Facts
) -> tuple[Floats, Truth]:
    """X[sets, m, d], and all that the strategy knows about those rows."""
    X, y = independent_sets(strategy, rng, sets, m, facts.dimension)
    if not facts.has_conditional:
        return X, Truth(y, facts)
    rows = read_only(X.reshape(-1, facts.dimension))
    return X, Truth(y, facts, checked_conditional(strategy, rows, facts).reshape(-1, sets, m))


def fixed_count_sets(
    strategy: Strategy, rng: np.random.Generator, sets: int, dimension: int, counts: Sequence[int]
) -> tuple[Floats, Integers]:
    """Shuffled sets with exactly `counts[k]` rows of class k each, by rejection."""
    labels = np.repeat(np.arange(len(counts)), counts)[::-1]
    y = rng.permuted(np.tile(labels, (sets, 1)), axis=1)
    X = np.empty((y.size, dimension))
    empty = [np.flatnonzero(y == label) for label in range(len(counts))]
    for attempt in range(_REJECTION_ROUNDS):
        drawn, labels = checked_sample(
            strategy, rng, max(len(X) // (8 if attempt else 1), 256), dimension
        )
        for label, places in enumerate(empty):
            found = np.flatnonzero(labels == label)[: len(places)]
            X[places[: len(found)]] = drawn[found]
            empty[label] = places[len(found) :]
        if not any(len(places) for places in empty):
            return X.reshape(*y.shape, dimension), y
    short = max(label for label, places in enumerate(empty) if len(places))
    raise ContractError(f"sample gave too few rows of class {short} for its class_prior")
