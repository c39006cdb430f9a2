"""Size a strategy or a table by any of the methods."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from arena.arrays import Flags, Floats, Outputs
from arena.contracts.loss import Error, Loss, default_loss
from arena.contracts.outputs import TWO_CLASSES, Classes, OutputSpace
from arena.contracts.strategy import FiniteStrategy, Strategy
from arena.contracts.streams import stream
from arena.errors import InputError, ParameterError, suggest
from arena.evaluation.drawing import checked_sample, checked_space
from arena.sample_size.expected import Rows, expected_size
from arena.sample_size.histogram import histogram_size
from arena.sample_size.parameter import parameter_size
from arena.sample_size.result import SampleSize, Verdict
from arena.sample_size.thesis import WARNING, EmptyBins, thesis_size

METHODS = ("histogram", "expected", "parameter", "thesis")

_FEWEST_PER_CLASS = 10
_POOL_ROWS, _LARGEST_POOL, _RARER_ROWS = 10_000, 320_000, 200
_POOL_NUMBERS = 40_000_000
_LARGEST_RANK = 5000  # the axes cost its cube
COMFORTABLE = 1.5


def size_strategy(
    strategy: Strategy,
    *,
    seed: int = 0,
    method: str | None = None,
    delta: float = 0.01,
    loss: Loss | None = None,
    empty_bins: EmptyBins = "drop",
) -> SampleSize:
    """The training size that a strategy calls for. A finite one is sized as a table.

    `delta` is the excess `loss` aimed at, and the threshold of the method `parameter`. The default
    method is `histogram` for two classes under plain error, and `expected` otherwise.
    `empty_bins` is for `thesis`: "drop" or "keep" the infinite terms, or a pseudo-count.
    """
    space, rng = checked_space(strategy), stream(seed, "sizing")
    loss = loss or default_loss(space)
    method = method or default_method(space, loss)
    check_options(method, delta, empty_bins)
    if method != "expected" and space != TWO_CLASSES:
        raise ParameterError(
            f"The method {method} is for two classes, not {space}. Use 'expected'.", "method"
        )
    is_table = isinstance(strategy, FiniteStrategy)
    X, y = strategy.pool() if isinstance(strategy, FiniteStrategy) else _draw_pool(strategy, rng)
    size = _size(Rows(X, y, space, loss, is_table), rng, method, delta, empty_bins)
    return judge_rows(size, len(y)) if is_table else size


def default_method(space: OutputSpace, loss: Loss) -> str:
    return "histogram" if space == TWO_CLASSES and isinstance(loss, Error) else "expected"


def size_table(
    X: ArrayLike,
    y: ArrayLike,
    *,
    seed: int = 0,
    method: str = "histogram",
    delta: float = 0.01,
    empty_bins: EmptyBins = "drop",
) -> SampleSize:
    """The size for independent rows X[M, d] with two labels y[M], and whether M is enough."""
    check_options(method, delta, empty_bins)
    pool = finite_matrix(X, "X")
    positive = _two_labels(y, len(pool))
    rows = Rows(pool, positive.astype(np.int64), TWO_CLASSES, Error(), is_table=True)
    size = _size(rows, stream(seed, "sizing"), method, delta, empty_bins)
    return judge_rows(size, len(pool))


def check_options(method: str, delta: float, empty_bins: EmptyBins = "drop") -> None:
    check_method(method, METHODS)
    if not (isinstance(delta, Real) and 0 < delta <= 0.05):
        raise ParameterError(f"delta must be above 0 and at most 0.05, not {delta!r}.", "delta")
    is_count = isinstance(empty_bins, int | float) and 0 < empty_bins < math.inf
    if not is_count and empty_bins not in ("drop", "keep"):
        raise ParameterError(
            f"empty_bins must be 'drop', 'keep' or a positive number, not {empty_bins!r}.",
            "empty_bins",
        )


def _two_labels(y: ArrayLike, rows: int) -> Flags:
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise InputError(f"y must hold one label for each of {rows} rows, not {labels.shape}.")
    try:
        distinct = np.unique(labels)
    except TypeError:
        raise InputError("y has missing labels, or labels of several types.") from None
    if (distinct != distinct).any():
        raise InputError("y has missing labels. Remove those rows.")
    if len(distinct) != 2:
        raise InputError(f"y must have two labels, but it has {len(distinct)}.")
    return np.asarray(labels == distinct[1])


def _draw_pool(strategy: Strategy, rng: np.random.Generator) -> tuple[Floats, Outputs]:
    """Rows of the strategy, doubled while a class is scarce."""
    (X, y), space = checked_sample(strategy, rng, _POOL_ROWS), checked_space(strategy)
    while (
        _rarest(y, space) < _RARER_ROWS and len(y) < _LARGEST_POOL and 2 * X.size <= _POOL_NUMBERS
    ):
        more, outputs = checked_sample(strategy, rng, len(y), X.shape[1])
        X, y = np.concatenate([X, more]), np.concatenate([y, outputs])
    return X, y


def _rarest(y: Outputs, space: OutputSpace) -> int:
    """The rows of the rarest class, or all rows of a numeric target."""
    return int(space.counts(y[None]).min()) if isinstance(space, Classes) else len(y)


def _size(
    pool: Rows, rng: np.random.Generator, method: str, delta: float, empty_bins: EmptyBins
) -> SampleSize:
    varying, rarest = (pool.X[0] != pool.X).any(axis=0), _rarest(pool.y, pool.space)
    X, ones = pool.X if varying.all() else pool.X[:, varying], pool.y == 1
    most_columns = _LARGEST_RANK // (pool.space.count - 1 if isinstance(pool.space, Classes) else 1)
    if rarest < _FEWEST_PER_CLASS:
        which = (
            f"The rarest class has {rarest} of" if isinstance(pool.space, Classes) else "There are"
        )
        reason = f"{which} {len(X):,} rows, and a size needs at least {_FEWEST_PER_CLASS}."
        size = SampleSize(method=method, status="too_few_per_class", reason=reason)
    elif not X.size:
        size = SampleSize(method=method, status="no_features", reason="Every column is constant.")
    elif min(X.shape) > most_columns:
        raise InputError(f"Sizing takes at most {most_columns:,} columns, not {X.shape[1]:,}.")
    elif method == "expected":
        size = expected_size(replace(pool, X=X), rng, delta)
    elif method == "histogram":
        size = histogram_size(X, ones, rng, delta)
    elif method == "parameter":
        size = parameter_size(X, ones, rng, delta)
    else:
        size = thesis_size(X, ones, rng, empty_bins)
    if size.status == "ok" and size.n is None:
        reason = f"The threshold was not reached by {size.curves.sizes[-1]:,} rows."
        size = replace(size, status="not_reached", reason=reason)
    prior = float(ones.mean()) if pool.space == TWO_CLASSES else None
    return replace(size, prior=prior, warning=WARNING if method == "thesis" else None)


def judge_rows(size: SampleSize, rows: int, units: int | None = None) -> SampleSize:
    """Add a table's verdict. The thesis's rule earns none.

    Rows in `units` groups may be worth as little as one each, so only the groups can be enough.
    """
    verdict: Verdict | None
    if size.method == "thesis" or size.status == "no_features":
        verdict = None
    elif size.n is None or rows < size.n:
        verdict = "not enough"
    else:
        verdict = "borderline" if (units or rows) < COMFORTABLE * size.n else "enough"
    beyond = size.n is not None and size.n > rows and "extrapolated" not in size.flags
    flags = (*size.flags, "extrapolated") if beyond else size.flags
    return replace(size, rows=rows, verdict=verdict, flags=flags)


def finite_matrix(values: ArrayLike, name: str, *, allow_nan: bool = False) -> Floats:
    """`values` as [rows, columns] of finite floats. A flat sequence is one column."""
    try:
        matrix = np.asarray(values).astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a table of numbers: {error}.") from None
    if matrix.ndim not in (1, 2) or not len(matrix):
        raise InputError(f"{name} must have rows of numbers, but its shape is {matrix.shape}.")
    matrix = matrix.reshape(len(matrix), -1)
    refused = np.isinf(matrix) if allow_nan else ~np.isfinite(matrix)
    if refused.any():
        row, column = np.argwhere(refused)[0]
        raise InputError(
            f"{name} has {matrix[row, column]} in row {row + 1}, column {column + 1}. "
            "Fill in or remove such values."
        )
    return matrix


def check_method(method: str, methods: Sequence[str]) -> None:
    if method not in methods:
        raise ParameterError(f"There is no method '{method}'. {suggest(method, methods)}", "method")
