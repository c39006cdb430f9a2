"""What the candidates that were played suggest of other members, and of each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arena.adversary.family import Candidate, Family
from arena.adversary.goals import Goal
from arena.adversary.space import EDGE, fold
from arena.arrays import Floats

_MOST_POINTS = 400  # of a surrogate, whose cost is cubic in them
_REACH = 0.5  # of the cube's side, for a typical coordinate
_RIDGE, _RIDGES = 0.01, np.logspace(-5, 1, 19)
_MEMBERS_FOR_A_KNOT = 8
_LEAST_STEEPNESS = 0.01  # of a coordinate, over the mean
_POLISHES, _STEPS, _MOVED = 24, 64, 0.25  # rounds, steps in each, and the share of coordinates
_MOST_ERRORS = 2.5  # by which neighbours may move a candidate's own result


class Surrogate:
    """A cheap guess at values[N, L] anywhere in a family: kernel ridge regression on points[N, D].

    Its guesses are in units of `scale`, so that the unit of a loss cannot steer the search. Few
    parameters matter, so each fit stretches the coordinates along which the last one was steep.
    """

    def __init__(self, dimension: int, ridge: float) -> None:
        self.stretch, self._ridge = np.ones(dimension), ridge

    def fit(self, points: Floats, values: Floats) -> None:
        self.scale = float(np.abs(values).max()) or 1.0
        self._stretch, self._usual = self.stretch, (values / self.scale).mean(axis=0)
        self._points = points = points * self._stretch
        distances = _distances(points, points)
        decay = np.exp(-distances)
        gram = (1 + distances) * decay + self._ridge * np.eye(len(points))
        self._weights = np.linalg.solve(gram, values / self.scale - self._usual)
        steepness = self._stretch**2 * sum(
            np.square(decay @ (own * points) - decay @ own * points).sum(axis=0)
            for own in self._weights.T[:, :, None]
        )
        if steepness.any():
            shares = (steepness / steepness.mean() + _LEAST_STEEPNESS) / (1 + _LEAST_STEEPNESS)
            self.stretch = np.sqrt(shares).round(3)

    def guess(self, points: Floats) -> Floats:
        """[M, L], rounded so that the order of a sum cannot break a tie."""
        near = _matern(points * self._stretch, self._points)
        return np.asarray(self._usual + near @ self._weights).round(7)


class Fence:
    """A guess at how far points lie outside the bounds on difficulty.

    A difficulty is steep in places and flat in others. Its rank among the random members is much
    nearer to linear, so that is what is fitted: by a plane, and a surrogate for the rest.
    """

    def __init__(self, family: Family, bounds: Sequence[float]) -> None:
        self._family, self._bounds = family, bounds
        is_measured = family.start.losses[0].least is None
        self._rest = Surrogate(family.space.dimension, _RIDGE if is_measured else _RIDGE / 10)

    def fit(self) -> None:
        family, bounds = self._family, self._bounds
        rated = [c for c in family.candidates.values() if c.difficulty is not None][-_MOST_POINTS:]
        seen = np.array([candidate.difficulty for candidate in rated], float)
        sampled = [c.difficulty for c in family.sample if c.difficulty is not None]
        # Several members apart: the chance gaps between neighbours would make the ranks ragged.
        shares = np.linspace(0, 1, max(len(sampled) // _MEMBERS_FOR_A_KNOT, 5))
        knots = np.unique(np.quantile([seen.min(), *sampled, seen.max()], shares))
        ranks, limits = (
            np.interp(at, knots, np.linspace(0, 1, len(knots))) for at in (seen, bounds)
        )
        # A bound that no candidate has broken may be one that none can break.
        is_broken = [seen.min() < bounds[0], seen.max() > bounds[1]]
        self._limits = np.where(is_broken, limits, [-np.inf, np.inf])
        points = np.array([candidate.point for candidate in rated])
        design = np.column_stack([points, np.ones(len(points))])
        self._plane = np.linalg.lstsq(design, ranks, rcond=None)[0]
        self._rest.fit(points, (ranks - design @ self._plane)[:, None])

    def excess(self, points: Floats) -> Floats:
        rest = self._rest.guess(points)[:, 0] * self._rest.scale
        ranks = points @ self._plane[:-1] + self._plane[-1] + rest
        return np.asarray(np.abs(ranks - ranks.clip(*self._limits)).round(7))


class Guide:
    """Picks points by what the family's recent candidates suggest of them."""

    def __init__(self, family: Family) -> None:
        self.family, self.gaps = family, Surrogate(family.space.dimension, _RIDGE)
        self._fence = Fence(family, family.difficulty) if family.difficulty else None

    def fit(self, usable: Sequence[Candidate], losses: Floats) -> None:
        gaps = (losses - losses.mean(axis=1, keepdims=True))[-_MOST_POINTS:]
        self.gaps.fit(np.array([candidate.point for candidate in usable[-_MOST_POINTS:]]), gaps)
        if self._fence:
            self._fence.fit()

    def ranked(self, goal: Goal, draws: Floats) -> Floats:
        """Those within the bounds by their lead, then the others by their distance from them."""
        points = fold(draws).clip(0, 1)
        excess = self._fence.excess(points) if self._fence else np.zeros(len(points))
        return draws[np.lexsort([-goal.lead(self.gaps.guess(points)), excess])]

    def polished(self, goal: Goal, draws: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Ranked draws, and more from a climb on the guesses alone, which can follow a bound."""
        for _ in range(_POLISHES):
            steps = rng.normal(size=(_STEPS, draws.shape[1])) / self.gaps.stretch.clip(0.5)
            steps *= np.exp(-2 * rng.random((_STEPS, 1))) * (rng.random(steps.shape) < _MOVED)
            moved = (np.resize(draws[:count], steps.shape) + steps).clip(-EDGE / 2, 1 + EDGE / 2)
            draws = self.ranked(goal, np.vstack([draws[: 2 * count], moved[steps.any(axis=1)]]))
        return draws


class Standings:
    """Each goal's leads on candidates that have had a first look, with the help of neighbours.

    Near a peak or a bound, a first look's noise is larger than the differences that matter, so the
    best by its own result is only the luckiest. A Gaussian process pools what the neighbours show.
    """

    def __init__(self, guides: Sequence[Guide]) -> None:
        usable = [guide.family.usable()[0] for guide in guides]
        self.candidates = [candidate for own in usable for candidate in own]
        self._processes = [
            _Process([own[at] for at in part], guide.gaps.stretch)
            for guide, own in zip(guides, usable, strict=True)
            if own
            for part in np.array_split(range(len(own)), math.ceil(len(own) / _MOST_POINTS))
        ]

    def best(self, goal: Goal, count: int) -> "Belief":
        """About the `count` candidates that probably lead most."""
        fits = [process.fit(goal) for process in self._processes]
        leads, ranked, _ = (np.concatenate(column) for column in zip(*fits, strict=True))
        best = np.argsort(-ranked, kind="stable")[:count]
        covariance, start = np.zeros((len(best), len(best))), 0
        for process, (*_, variances) in zip(self._processes, fits, strict=True):
            own = np.flatnonzero((start <= best) & (best < start + len(variances)))
            modes = process.modes[best[own] - start]
            covariance[np.ix_(own, own)] = modes * variances @ modes.T
            start += len(variances)
        return Belief([self.candidates[at] for at in best], leads[best], covariance)


@dataclass(frozen=True)
class Belief:
    """What is known of one goal's leads[N] on some candidates."""

    candidates: list[Candidate]
    leads: Floats
    covariance: Floats

    def given(self, runners: Sequence[Candidate], measured: Floats, errors: Floats) -> "Belief":
        """About some of them, after a new measurement with its standard errors."""
        own = [self.candidates.index(runner) for runner in runners]
        covariance = self.covariance[np.ix_(own, own)]
        gain = covariance @ np.linalg.pinv(covariance + np.diag(errors**2), hermitian=True)
        leads = self.leads[own] + gain @ (measured - self.leads[own])
        # A runner that its neighbours did not foresee is in doubt by that much.
        held = _held_near(leads, measured, errors)
        left = covariance - gain @ covariance + np.diag((held - leads) ** 2)
        return Belief(list(runners), held, left)

    def contenders(self, enough: float) -> list[Candidate]:
        """The likely best, then those that could be ahead of it by `enough`."""
        first, *others = np.argsort(-self.leads, kind="stable").tolist()
        own = self.covariance.diagonal()
        noise = np.sqrt((own + own[first] - 2 * self.covariance[first]).clip(0))
        may_beat = self.leads + 2 * noise > self.leads[first] + enough
        return [self.candidates[at] for at in [first, *(at for at in others if may_beat[at])]]


class _Process:
    """A Gaussian process on some candidates, in the eigenvectors that all goals share."""

    def __init__(self, candidates: Sequence[Candidate], stretch: Floats) -> None:
        points = np.array([candidate.point for candidate in candidates]) * stretch
        sizes, self.modes = np.linalg.eigh(_matern(points, points))
        self._sizes = sizes.clip(0)
        self._losses = np.array([candidate.losses for candidate in candidates])
        self._halves = np.array([candidate.halves for candidate in candidates])

    def fit(self, goal: Goal) -> tuple[Floats, Floats, Floats]:
        """The likely leads, the same held near the measured ones, and each mode's variance."""
        leads = goal.lead(self._losses)
        noises = np.diff(goal.lead(self._halves))[:, 0] ** 2 / 4
        # The candidates that matter are often the noisier ones.
        noise = max(noises.mean(), noises[leads >= np.median(leads)].mean())
        if not noise or not np.ptp(leads):
            return leads, leads, np.full(len(leads), noise)
        weights = self.modes.T @ (leads - leads.mean())
        # The ridge of greatest likelihood. What it has well beyond the noise is real, but rough.
        spreads = self._sizes + _RIDGES[:, None]
        scales = (weights**2 / spreads).mean(axis=1)
        at = (np.log(scales) + np.log(spreads).mean(axis=1)).argmin()
        rough = scales[at] * _RIDGES[at] - noises.mean() * (1 + 4 / np.sqrt(len(leads)))
        signal = scales[at] * self._sizes + max(rough, 0)
        trust = signal / (signal + noise)
        likely = leads.mean() + self.modes @ (trust * weights)
        return likely, _held_near(likely, leads, np.sqrt(noise)), trust * noise


def _held_near(guesses: Floats, measured: Floats, errors: Floats) -> Floats:
    """No smoothing may hide a narrow peak that stands out of the noise."""
    return guesses.clip(measured - _MOST_ERRORS * errors, measured + _MOST_ERRORS * errors)


def _matern(a: Floats, b: Floats) -> Floats:
    distances = _distances(a, b)
    return np.asarray((1 + distances) * np.exp(-distances))


def _distances(a: Floats, b: Floats) -> Floats:
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    return np.asarray(np.sqrt(squares.clip(0) * (3 / max(a.shape[1], 1))) / _REACH)
