"""What makes a table look easier than it is: giveaway columns, copied rows, repeated measures.

A target `y` holds whole numbers for classes, and floats for a quantity.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Flags, Floats, Integers, Outputs
from arena.tables.encoding import MAX_CATEGORIES

_ALMOST_PERFECT = 0.95  # balanced accuracy
_ALMOST_PERFECT_R2 = 0.975  # gives that accuracy on which half of a normal target a row is in
_GLANCED_PER_CLASS = 32, 200  # the fewest and the most rows that can clear a column at a glance
_GLANCED_AGREEMENT = 0.65  # of neighbours' classes: noise has 0.5 at most, a giveaway about 0.9
_FEWEST_PER_CLASS = 8  # with fewer, some column separates the classes by chance
_JUDGED_PER_CLASS = 10_000
_BINS = 32
_RELATION_BINS = 12
_UNLIKELY = 0.05  # twins that chance would give a row

# Of repeated measures
_FEWEST_VALUES = 6
_SEVERAL_VALUES = 10
_MANY_VALUES = 20
_FEW_ROWS_EACH = 10
_CLUSTERED = 0.2  # the least intraclass correlation that counts
_TIGHT = 0.5  # its mean over the other columns
_LARGEST_SCORE = 2.5  # standard deviations, so that a few rare values cannot pass for clustering
_JUDGED_ROWS = 20_000
_JUDGED_COLUMNS = 8, 50  # as many as the budget allows, within these
_BUDGET = 2e7  # candidates × rows × other columns
_BATCH_ROWS = 8192  # of all the candidates that are taken at once, to stay in the cache


def find_giveaways(
    columns: Sequence[Floats], ordered: Sequence[bool], y: Outputs
) -> dict[int, float]:
    """The positions of the columns that alone predict y almost perfectly, and how well they do.

    That is a balanced accuracy for classes, and for a quantity the R² of its ranks.
    """
    rng = np.random.default_rng(0)
    if y.dtype.kind == "f":
        rows = rng.choice(len(y), min(len(y), _JUDGED_PER_CLASS), replace=False)
        ranks = standard_ranks(y[rows])
        if len(rows) < 2 * _FEWEST_PER_CLASS or not ranks.any():
            return {}
        # Neighbours in a column differ in y by twice the variance that the column leaves.
        r2 = (1 - np.mean(np.diff(ranks[values[rows].argsort()]) ** 2) / 2 for values in columns)
        return {at: float(score) for at, score in enumerate(r2) if score >= _ALMOST_PERFECT_R2}
    members = [np.flatnonzero(y == k) for k in np.flatnonzero(np.bincount(y) >= _FEWEST_PER_CLASS)]
    if len(members) < 2 or not columns:
        return {}
    is_suspect = np.ones(len(columns), bool)
    if (count := min(*map(len, members), _GLANCED_PER_CLASS[1])) >= _GLANCED_PER_CLASS[0]:
        rows = rng.permutation(np.ravel([rng.choice(own, count, replace=False) for own in members]))
        labels = y[rows][np.array([values[rows] for values in columns]).argsort(axis=1)]
        agreement = (labels[:, 1:] == labels[:, :-1]).mean(axis=1)
        is_suspect = (agreement >= _GLANCED_AGREEMENT) | ~np.array(ordered)
    accuracies = {
        at: _balanced_accuracy([columns[at][own] for own in members], ordered[at])
        for at in np.flatnonzero(is_suspect).tolist()
    }
    return {at: score for at, score in accuracies.items() if score >= _ALMOST_PERFECT}


def gives_away(values: Floats, y: Outputs) -> bool:
    return bool(find_giveaways([values], [True], y))


def _balanced_accuracy(classes: list[Floats], ordered: bool) -> float:
    """Of the best rule on one column, given each class's values: by bins, cuts or neighbours."""
    classes = [rows[:: -(-len(rows) // _JUDGED_PER_CLASS)] for rows in classes]
    levels, codes = np.unique(np.concatenate(classes), return_inverse=True)  # NaN is the last
    labels = np.repeat(np.arange(len(classes)), list(map(len, classes)))
    cells = np.bincount(labels * len(levels) + codes, minlength=len(classes) * len(levels))
    counts = cells.reshape(len(classes), -1)
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / totals
    bins = counts
    if ordered and len(levels) > MAX_CATEGORIES:  # a class may fill a stretch in the middle
        edges = np.searchsorted(shares.mean(axis=0).cumsum(), np.arange(_BINS) / _BINS)
        bins = np.add.reduceat(counts, np.unique(edges), axis=1)
    # Each row is predicted from the others, or rare values would predict themselves.
    runner_up = np.sort(bins / totals, axis=0)[-2]
    best = (bins / totals * ((bins - 1) / totals > runner_up)).sum() / len(classes)
    if ordered and len(classes) > 2:  # bins would blur that many boundaries
        in_order = labels[np.lexsort((np.random.default_rng(0).random(len(codes)), codes))]
        agrees = in_order[1:] == in_order[:-1]
        is_right = (np.append(agrees[0], agrees) * 1.0 + np.append(agrees, agrees[-1])) / 2
        # Even a class that lies apart has another class beside each of its two ends.
        best = max(best, np.minimum((np.bincount(in_order, is_right) + 1) / totals[:, 0], 1).mean())
    elif ordered and not np.isnan(levels[0]):
        known = ~np.isnan(levels)
        below = shares[:, known].cumsum(axis=1)
        split = np.maximum(below[0] - below[1] + below[1, -1], below[1] - below[0] + below[0, -1])
        best = max(best, (split.max() + shares[:, ~known].max(axis=0).sum()) / 2)
    return float(best)


def find_duplicates(columns: list[Floats]) -> tuple[int, Integers]:
    """How many rows repeat another, and for each row the one that it is a copy of, or itself.

    Independent rows of a few discrete columns coincide by chance, and must stay independent. A
    repeat is a copy if its values are jointly too rare for that, and no other row comes close.
    """
    rows = len(columns[0])
    original = np.arange(rows)
    total = np.zeros(rows, np.uint64)
    for position, values in enumerate(columns):
        total += _scramble(values, position)
    _, first, kinds, repeats = np.unique(
        total, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == rows:
        return 0, original
    repeated = np.flatnonzero(repeats > 1)
    suspects = first[repeated]
    expected = np.full(len(suspects), float(rows))
    has_neighbour = np.zeros(len(suspects), bool)
    for position, values in enumerate(columns):
        own = _scramble(values, position)
        same_value = _occurrences(own, suspects)
        expected *= (same_value - 1) / rows
        same_elsewhere = _occurrences(total - own, suspects)
        has_neighbour |= np.minimum(same_value, same_elsewhere) > repeats[repeated]
    copied = np.isin(kinds, repeated[(expected < _UNLIKELY) & ~has_neighbour])
    original[copied] = first[kinds[copied]]
    return rows - len(first), original


def _scramble(values: Floats, position: int) -> np.ndarray:
    """A 64-bit hash of each value. Summed over columns it stands for the row."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
    bits += np.uint64((position + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(31)
        bits *= np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(31))


def _occurrences(keys: np.ndarray, rows: Integers) -> Integers:
    ordered = np.sort(keys)
    return np.searchsorted(ordered, keys[rows], "right") - np.searchsorted(ordered, keys[rows])


@dataclass(frozen=True)
class Suspect:
    """A column that names subjects, or might."""

    position: int
    is_certain: bool
    values: int  # that differ
    explained: float  # rows' worth of the table's variance


def find_subject(
    candidates: Sequence[Floats], features: Sequence[Floats], y: Outputs
) -> Suspect | None:
    """The candidate that explains the features best, of those that might name subjects.

    Rows of one subject resemble each other, so a learner that trained on some recognises the rest.
    Rows of one age resemble each other too, but no more than they resemble those of the next age.
    So clustering sets rows of one value against rows of the neighbouring values. That gives the
    intraclass correlation for a subject's label, and about 0 for any smooth dependence.

    All columns are numbers or sorted codes, with NaN where missing. A candidate that is also a
    feature must be the same object in both. Of equally good candidates, the first is taken.
    """
    rng = np.random.default_rng(0)
    rows = np.sort(rng.choice(len(y), min(len(y), _JUDGED_ROWS), replace=False))
    sampled = [values[rows] for values in candidates]
    repeating = [at for at, values in enumerate(sampled) if _recurring(values) >= _FEWEST_VALUES]
    if not repeating:
        return None
    affordable = int(np.clip(_BUDGET / len(repeating) / len(rows), *_JUDGED_COLUMNS))
    judged = [features[at] for at in np.sort(rng.permutation(len(features))[:affordable])]
    scores = np.column_stack([standard_ranks(values[rows]) for values in (*judged, y)])
    scores = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
    powers = np.ascontiguousarray((scores + 1j * scores**2).T, np.complex64)
    # Chance passes this many standard errors in fewer than one table in a thousand.
    threshold = np.sqrt(2 * np.log(100 * len(repeating) * scores.shape[1]))
    shares = np.unique(y[rows], return_counts=True)[1] / len(rows)
    suspects, step = [], max(_BATCH_ROWS // len(rows), 1)
    for start in range(0, len(repeating), step):
        batch = repeating[start : start + step]
        clustering, error = _clustering(np.array([sampled[at] for at in batch]), powers)
        is_clustered = clustering > np.maximum(_CLUSTERED, threshold * error)[:, None]
        for at in np.flatnonzero(is_clustered.any(axis=1)):
            position = batch[at]
            is_other = np.array([values is not candidates[position] for values in judged])
            evidence = clustering[at], is_clustered[at], is_other
            if suspect := _judge(position, sampled[position], scores, shares, *evidence):
                suspects.append(suspect)
    return max(suspects, key=lambda suspect: round(suspect.explained, 6), default=None)


def trend_score(values: Floats, y: Outputs) -> float:
    """By about how many standard errors the target goes with the rank of the values."""
    ranks = standard_ranks(values)
    if y.dtype.kind == "f":
        return float(abs(ranks @ standard_ranks(y)) / np.sqrt(len(y)))
    rows = np.bincount(y)
    kruskal_wallis = (np.bincount(y, ranks) ** 2 / np.maximum(rows, 1)).sum()
    return float(np.sqrt(kruskal_wallis) - np.sqrt(np.count_nonzero(rows) - 1) + 1)


def relation_score(values: Floats, y: Outputs) -> float:
    """As `trend_score`, but it also sees a target that rises and falls, as with the seasons."""
    bins = np.argsort(np.argsort(values)) * min(_RELATION_BINS, len(y) // 5 + 1) // len(y)
    marks = [y.astype(float)] if y.dtype.kind == "f" else np.unique(y)[1:, None] == y
    return max(trend_score(values, y), *(trend_score(1.0 * at, bins) for at in marks))


def follows_exactly(values: Floats, y: Outputs) -> bool:
    """Whether sorting by the values sorts the target, as when rows were numbered after sorting."""
    steps = np.diff(y[np.argsort(values)].astype(float))
    if y.dtype.kind == "f":
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) < len(np.unique(y)))


def _judge(
    position: int,
    labels: Floats,
    scores: Floats,
    shares: Floats,
    clustering: Floats,
    is_clustered: Flags,
    is_other: Flags,
) -> Suspect | None:
    """`scores`[rows, columns] are the features, and last the target, whose values have `shares`."""
    counts, within = _variances_within(labels, scores)
    recurring = counts > 1
    repeats = counts[recurring]
    by_feature, target_clusters = is_clustered[:-1][is_other], is_clustered[-1]
    most_cluster = by_feature.any() and by_feature.mean() >= 0.5
    is_tight = by_feature.any() and clustering[:-1][is_other].mean() >= _TIGHT

    # Independent rows of one value would disagree about the target this often.
    commonest = np.sort(shares)[-MAX_CATEGORIES:, None]
    mixed_by_chance = (1 - (commonest**repeats).sum(axis=0)).sum()
    one_target_each = (
        mixed_by_chance >= _FEWEST_VALUES - 1
        and np.average(within[recurring, -1], weights=repeats - 1) < 0.1 * scores[:, -1].var()
    )
    values = len(counts)
    is_many = values >= _MANY_VALUES
    is_thin = values > MAX_CATEGORIES and counts.mean() <= _FEW_ROWS_EACH
    is_certain = is_many and (is_tight or (is_thin and most_cluster))
    is_certain |= is_many and one_target_each and by_feature.any()
    is_possible = (
        (is_many and most_cluster and target_clusters)
        or (is_thin and target_clusters)
        or (one_target_each and by_feature.any())
        or (values >= _SEVERAL_VALUES and target_clusters and (one_target_each or is_tight))
    )
    if not (is_certain or is_possible):
        return None
    explained = (counts - 1) @ (1 - within.mean(axis=1))
    return Suspect(position, bool(is_certain), values, float(explained))


def _recurring(values: Floats) -> int:
    """How many of the values occur more than once."""
    ordered = np.sort(values)
    repeats = ordered[1:] == ordered[:-1]
    return int(np.count_nonzero(repeats[1:] > repeats[:-1]) + repeats[:1].sum())


def standard_ranks(values: Outputs) -> Floats:
    """Ranks with mean 0 and variance 1. Ties share a rank, and so do the missing values."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[inverse]
    return np.asarray((ranks - ranks.mean()) / (ranks.std() or 1))


def _variances_within(labels: Floats, scores: Floats) -> tuple[Integers, Floats]:
    """For each label: its rows, and the columns' unbiased variances (0 for one row)."""
    counts = np.unique(labels[~np.isnan(labels)], return_counts=True)[1]
    ordered = scores[np.argsort(labels, kind="stable")[: counts.sum()]]
    starts, sizes = counts.cumsum() - counts, counts[:, None]
    squares = np.add.reduceat(ordered**2, starts) - np.add.reduceat(ordered, starts) ** 2 / sizes
    return counts, squares / np.maximum(sizes - 1, 1)


def _clustering(candidates: Floats, powers: NDArray[np.complex64]) -> tuple[Floats, Floats]:
    """How far each column clusters in each candidate [C, columns], and the standard errors [C].

    That is half a row's mean squared difference from the rows of the neighbouring values, less
    that from the rows of its own. `powers`[columns, rows] has the values as real parts and their
    squares as imaginary parts, so that one pass sums both.
    """
    order = candidates.argsort(axis=1)
    ordered = np.take_along_axis(candidates, order, axis=1)
    is_first = np.ones(ordered.shape, bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]  # each NaN is a value that never recurs
    edges = np.append(np.flatnonzero(is_first), ordered.size)
    counts, owners = np.diff(edges), edges // ordered.shape[1]
    own = np.flatnonzero(counts > 1)
    is_known = np.append(~np.isnan(ordered.ravel()[edges[:-1]]), False)
    # The first and the last value have one neighbour, which counts twice.
    before = np.where(owners[own - 1] == owners[own], own - 1, own + 1)
    after = np.where((owners[own + 1] == owners[own]) & is_known[own + 1], own + 1, own - 1)

    totals = np.zeros((len(powers), ordered.size + 1), np.complex64)
    np.cumsum(powers.take(order.ravel(), axis=1), axis=1, out=totals[:, 1:])

    def means(values: Integers) -> NDArray[np.complex64]:
        sums = totals.take(edges[values + 1], axis=1) - totals.take(edges[values], axis=1)
        return np.asarray(sums * (1 / counts[values]).astype(np.float32))

    inside, beside, repeats = means(own), (means(before) + means(after)) * 0.5, counts[own]
    within = (inside.imag - inside.real**2) * (repeats / (repeats - 1)).astype(np.float32)
    excess = (inside.imag + beside.imag) / 2 - inside.real * beside.real - within
    starts = np.searchsorted(owners[own], np.arange(len(candidates)))
    recurring = np.bincount(owners[own])
    error = np.sqrt(np.add.reduceat(3 / (repeats * (repeats - 1)), starts)) / recurring
    return (np.add.reduceat(excess, starts, axis=1) / recurring).T, error
