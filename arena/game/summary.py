"""The replications of one case, reduced to what the intervals need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Flags, Floats, Integers
from arena.errors import InputError

# Rows that train in one split are tested in another, which can double the variance that the test
# rows show. The rest of the factor is calibrated, and allows for that variance being skewed.
_TEST_ROW_FACTOR = 3
_FLOOR_FACTOR = 1.5
_SKEW_FACTOR = 2
_PILOT_SPLITS = 256


@dataclass(frozen=True)
class TableNoise:
    """Says that the replications are splits of one table of `rows` rows, `n` of them for training.

    parts[i][r_i, G] holds, for each of learner i's splits, the test rows' departures from that
    split's loss, weighted as in the loss and summed within G fixed parts of the table. Without
    `parts` the correction is Nadeau and Bengio's alone.

    A small table may lack the rare rows on which two learners differ most, and then shows too
    little spread. `row_pull` allows for that: it is the most that one row can move a loss, or None
    if a row's loss has no bound. `rarest` is the number of rows in the rarest class.

    jumps[L] is a deviation of each loss that no split shows. It may be only suspected, so that of
    one learner does not cancel another's.
    """

    rows: float
    n: float
    parts: Sequence[NDArray[np.floating[Any]]] | None = None
    row_pull: float | None = 0.0
    rarest: float = np.inf
    jumps: Sequence[float] | float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.n < self.rows:
            raise InputError(f"A table of {self.rows} rows cannot train on {self.n} and test too.")


@dataclass(frozen=True)
class CaseSummary:
    """L learners on one case. A variance that rests on one replication is stored as zero."""

    estimate: Floats  # [L]
    standard_error: Floats  # [L], with the table's error; infinite for one replication
    replications: Integers  # [L]
    variance: Floats  # [L], of one replication's loss
    pair_variance: Floats  # [L, L], of one replication's difference
    # [L, L]: the variance of a difference that more splits of the table cannot shrink.
    table_variance: Floats | None = None
    table_freedom: float = np.inf  # its degrees of freedom, if fewer than the replications give
    twins: Flags | None = None  # [L, L]: whether two are one learner under two names


def summarise(losses: Sequence[Floats], table: TableNoise | None = None) -> CaseSummary:
    """Summarise one case, where losses[i] holds learner i's replications 0 to r_i - 1.

    Two views of the same memory are one learner. Two that merely agree so far may yet differ.
    """
    series = _checked(losses)
    starts = np.array([own.ctypes.data for own in series])
    parts = None if table is None else _checked_parts(table, series)
    # Summarising each distinct learner once makes identical ones agree to the last bit.
    kept, copy_of = _distinct(series, parts)
    series, parts = [series[i] for i in kept], parts and [parts[i] for i in kept]
    counts, pairs = np.array([len(each) for each in series]), np.ix_(copy_of, copy_of)
    estimate, variance, pair_variance = _moments(series, counts)
    error, table_variance, freedom = variance / counts, None, np.inf
    if table is not None:
        single, pair, freedom = _table_variances(table, parts, counts, variance, pair_variance)
        unseen = (table.row_pull or 0) ** 2
        error, table_variance = error + single + unseen, pair[pairs] + unseen
        jumps = np.broadcast_to(table.jumps, len(copy_of))[kept]
        error += jumps**2
        table_variance += np.maximum.outer(jumps, jumps)[pairs] ** 2
        np.fill_diagonal(table_variance, 0)
    return CaseSummary(
        estimate[copy_of],
        np.where(counts > 1, np.sqrt(error), np.inf)[copy_of],
        counts[copy_of],
        variance[copy_of],
        pair_variance[pairs],
        table_variance,
        freedom,
        starts == starts[:, None],
    )


def _moments(series: list[Floats], counts: Integers) -> tuple[Floats, Floats, Floats]:
    """Means [L], variances [L], and variances of differences on common replications [L, L]."""
    size = len(series)
    estimate, variance, pair_variance = np.empty(size), np.empty(size), np.empty((size, size))
    for count, ending, members in _levels(counts):
        common = np.array([series[i][:count] for i in members])
        # A rounded sum would give one constant different means at different counts.
        constant = common.min(axis=1) == common.max(axis=1)
        means = np.where(constant, common[:, 0], common.mean(axis=1))
        common -= means[:, None]
        squares = _fill_distances(pair_variance, common / max(count - 1, 1) ** 0.5, ending, members)
        estimate[ending], variance[ending] = means[: len(ending)], squares
    return estimate, variance, pair_variance


def _table_variances(
    table: TableNoise,
    parts: list[NDArray[Any]] | None,
    counts: Integers,
    variance: Floats,
    pair_variance: Floats,
) -> tuple[Floats, Floats, float]:
    """What the draw of the table adds to the variance of a loss [L] and of a difference [L, L],
    and the degrees of freedom of that."""
    if parts is None:
        nadeau_bengio = (table.rows - table.n) / table.n
        return variance * nadeau_bengio, pair_variance * nadeau_bengio, np.inf
    # A table of few rows, or of few groups of rows, leaves some parts empty.
    filled = np.count_nonzero(np.any([each[:_PILOT_SPLITS].any(axis=0) for each in parts], axis=0))
    groups = max(int(filled) or min(len(parts[0][0]), int(table.rows)), 2)
    means, pair_means = np.empty_like(variance), np.empty_like(pair_variance)
    noise, pair_noise = np.empty_like(variance), np.empty_like(pair_variance)
    for count, ending, members in _levels(counts):
        pulls = np.array([parts[i][:count].mean(axis=0, dtype=float) for i in members])
        means[ending] = _fill_distances(pair_means, pulls, ending, members)
        pilot = np.array([parts[i][: min(count, _PILOT_SPLITS)] for i in members], dtype=float)
        pilot = (pilot - pilot.mean(axis=1, keepdims=True)) / max(pilot.shape[1] - 1, 1) ** 0.5
        noise[ending] = _fill_distances(
            pair_noise, pilot.reshape(len(members), -1), ending, members
        )

    def combine(between_splits: Floats, means: Floats, noise: Floats, splits: Integers) -> Floats:
        # `noise` is what one split's choice of test rows adds. More splits average that away.
        means, noise = means * groups / (groups - 1), noise * groups / (groups - 1)
        as_test_rows = np.maximum(means - noise / splits, 0)
        as_training_rows = np.maximum(between_splits - noise, 0) * table.n / table.rows
        # When most rows train, the parts can show almost nothing just when a table is lucky.
        # Splits can vary less than their test rows do, where those mirror the training rows.
        share = table.n / table.rows
        least = _FLOOR_FACTOR * np.maximum(between_splits, noise) * share**2 * (1 - share)
        total: Floats = np.maximum(_TEST_ROW_FACTOR * as_test_rows + as_training_rows, least)
        return total

    pair = combine(pair_variance, pair_means, pair_noise, np.minimum.outer(counts, counts))
    single = combine(variance, means, noise, counts)
    if table.row_pull is None:
        pulls = np.array([own.mean(axis=0, dtype=float) for own in parts])
        single *= _skew_allowance(pulls)
        pair *= np.array([_skew_allowance(pulls - own) for own in pulls])
    return single, pair, max(min(groups, table.rarest) - 1, 1)


def _skew_allowance(pulls: Floats) -> Floats:
    """A factor [L] on the variances that come from pulls[L, G].

    Where a few parts make up most of a variance, it rests on as few degrees of freedom. This is
    about what Student's t adds for them.
    """
    squares = np.square(pulls)
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray((1 + _SKEW_FACTOR * np.square(shares).sum(axis=1)) ** 2)


def _levels(counts: Integers) -> Iterator[tuple[int, Integers, Integers]]:
    """Each distinct count, the learners that end there, and those followed by all that go on."""
    for count in set(counts.tolist()):
        ending = np.flatnonzero(counts == count)
        yield count, ending, np.concatenate([ending, np.flatnonzero(counts > count)])


def _fill_distances(out: Floats, points: Floats, ending: Integers, members: Integers) -> Floats:
    """Write the squared distances from the points of `ending` to those of all `members` into the
    symmetric `out`, and return the squared lengths of the former."""
    size = len(ending)
    squares: Floats = np.einsum("ij,ij->i", points, points)
    distances = np.maximum(squares[:size, None] + squares - 2 * points[:size] @ points.T, 0)
    distances[:, :size] = np.maximum(distances[:, :size], distances[:, :size].T)
    np.fill_diagonal(distances, 0)
    out[ending[:, None], members] = out[members, ending[:, None]] = distances
    return squares[:size]


def _distinct(series: list[Floats], parts: list[NDArray[Any]] | None) -> tuple[list[int], Integers]:
    """One learner of each identical group, and every learner's position in that list.

    They are sorted by content, so that the order of the learners cannot change a rounding.
    """
    keys = [(each.tobytes(), parts[i].tobytes() if parts else b"") for i, each in enumerate(series)]
    kept = dict(sorted(zip(keys, range(len(keys)), strict=True)))
    position = {key: at for at, key in enumerate(kept)}
    return list(kept.values()), np.array([position[key] for key in keys])


def _checked(losses: Sequence[Floats]) -> list[Floats]:
    series = [np.asarray(each, dtype=float) for each in losses]
    if not series or any(each.ndim != 1 or each.size == 0 for each in series):
        raise InputError("A case needs a list of one or more losses for each learner.")
    if not np.isfinite(np.concatenate(series)).all():
        learner = next(i for i, each in enumerate(series) if not np.isfinite(each).all())
        raise InputError(f"Learner {learner} has a loss that is NaN or infinite.")
    return series


def _checked_parts(table: TableNoise, series: list[Floats]) -> list[NDArray[Any]] | None:
    if table.parts is None:
        return None
    if [len(each) for each in table.parts] != [len(each) for each in series]:
        raise InputError("A table's parts need one row for each loss of each learner.")
    return list(table.parts)
