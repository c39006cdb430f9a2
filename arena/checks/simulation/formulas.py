"""Trials of the formulas that a strategy declares."""

from collections.abc import Sequence

import numpy as np

from arena.arrays import Flags, Floats, Integers, read_only
from arena.checks.simulation.evidence import (
    Batch,
    Event,
    IsClass,
    IsLikeliest,
    Scaling,
    Trial,
    ZeroMeans,
    rounding,
    totals_of,
)
from arena.contracts.rules import LinearRule, sigmoid
from arena.contracts.strategy import Strategy, checked_linear, checked_normal
from arena.gaussian.normal import normal_cdf

DEVIATIONS = (-1.5, -0.25, 0.25, 1.5)  # at which the quantiles of a declared normal are tested
_RULES = 12
_MISS = 1e-4  # the chance that a posterior whose log-odds are off by a factor of 1.5 is let go
_SUREST = 1e-12
_BANDS = np.array([0.001, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.999])


class ClassPrior(ZeroMeans):
    name = "class_prior"

    def __init__(self, shares: Sequence[float]) -> None:
        # With two classes, class 1 says it all.
        self.labels = np.arange(len(shares) == 2, len(shares))
        self.declared = np.array(shares)[self.labels]

    def totals(self, batch: Batch) -> tuple[Floats, Floats]:
        return totals_of((batch.y == self.labels[:, None]) - self.declared[:, None])

    def complaint(self) -> str:
        at, excess = self.worst
        return (
            f"class_prior returned {self.declared[at]:.4g}, but class {self.labels[at]} has a "
            f"share of {self.declared[at] + excess:.4g} in {self.rows:,} rows"
        )


class LogOddsScale(Trial):
    """Likelihood ratios of the posterior with its log-odds divided and multiplied by 1.5.

    Each is a sequential test: it asks for rows until one side is ruled out, and so adapts to weak
    signals and to strong ones, where few rows lie near the boundary.
    """

    name = "posterior"
    _FACTORS = np.array([[1 / 1.5], [1.5]])
    _BINS = np.linspace(-28, 28, 1121)

    def __init__(self, event: Event) -> None:
        self.event = event
        self.evidence, self.expected = np.zeros(2), np.zeros(2)
        self.open = np.ones(2, dtype=bool)
        self.histogram = np.zeros(len(self._BINS))  # of the log-odds given to the true label

    def observe(self, batch: Batch) -> None:
        chance = self.event.chance(batch)
        right = np.where(self.event.happened(batch), chance, 1 - chance)
        right = np.clip(right, _SUREST, 1 - _SUREST)
        log_right, log_wrong = np.log(right), np.log1p(-right)
        log_odds = log_right - log_wrong
        rival = sigmoid(self._FACTORS * log_odds)
        gain = np.log(rival) - log_right
        self.evidence += gain.sum(axis=1)
        self.open &= self.evidence > np.log(_MISS)
        # What each bet would gain on these X if it were the truth: its Kullback-Leibler distance.
        self.expected += gain.sum(axis=1) + (1 - self._FACTORS[:, 0]) * ((1 - rival) @ log_odds)
        bins = np.rint((log_odds - self._BINS[0]) / (self._BINS[1] - self._BINS[0])).astype(int)
        self.histogram += np.bincount(bins, minlength=len(self._BINS))

    def needs_rows(self, most_rows: int) -> bool:
        # The 0.1 stands for informative rows that are too rare to have come yet.
        reachable = (self.expected + 0.1) * most_rows / self.rows > self.threshold
        return bool((self.open & reachable).any())

    def complaint(self) -> str:
        factors = np.arange(-1.5, 10, 0.01)
        losses = np.logaddexp(0, -factors[:, None] * self._BINS) @ self.histogram
        best = factors[losses.argmin()]
        if best < -0.5 and isinstance(self.event, IsClass):
            fault = "it seems to be P(y = 0 | x), not P(y = 1 | x)"
        elif best < 0.05:
            fault = "it is confident, yet says next to nothing about the labels"
        else:
            size = f"{1 / best:.2g} times too large" if best < 1 else f"{best:.2g} times too small"
            fault = f"its log-odds are about {size}"
        return f"posterior does not fit the labels of {self.rows:,} rows: {fault}"


class Residuals(ZeroMeans):
    """Whether an event happened, minus its declared chance, has mean 0 wherever x lies.

    Bands of the chance test its calibration. Views of x, and products of the residuals of rows
    that lie close together, catch one that is calibrated but overlooks part of the signal.
    """

    _GRIDS = ((2, 32), (4, 8), (12, 2))  # features, and cells along each

    def __init__(self, scaling: Scaling, event: Event, name: str, siblings: int) -> None:
        self.scaling, self.event, self.name, self.siblings = scaling, event, name, siblings
        self.bands = np.zeros((3, len(_BANDS) + 1))  # rows, their posteriors, their labels

    def totals(self, batch: Batch) -> tuple[Floats, Floats]:
        happened, chance = self.event.happened(batch), self.event.chance(batch)
        residuals, band = happened - chance, _BANDS.searchsorted(chance)
        count, declared, ones, squares = (
            np.bincount(band, weights, len(_BANDS) + 1)
            for weights in (None, chance, happened, residuals**2)
        )
        self.bands += [count, declared, ones]
        viewed = totals_of(batch.views * residuals.astype(np.float32))
        (guides, staked), (known, unseen) = np.split(batch.X, 2), np.split(residuals, 2)
        pooled = totals_of(self.scaling.project(guides, known, staked)[None] * unseen)
        ordered = np.array([residuals[_by_cell(batch, *grid)] for grid in self._GRIDS])
        paired = totals_of(ordered[:, ::2] * ordered[:, 1::2])
        return (
            np.concatenate([ones - declared, viewed[0], pooled[0], paired[0]]),
            np.concatenate([squares, viewed[1], pooled[1], paired[1]]),
        )

    def complaint(self) -> str:
        kind, mean = self.worst
        view = kind - len(_BANDS) - 1
        if view <= 0:
            count, declared, ones = self.bands[:, kind] if view else self.bands.sum(axis=1)
            fault = (
                f"on {count:,.0f} rows to which it gives {declared / count:.3g} on average, "
                f"{self.event.words} has a share of {ones / count:.3g}"
            )
        elif kind < len(self.evidence) - len(self._GRIDS):
            fault = (
                f"its error in the chance of {self.event.words} varies with "
                f"{self.scaling.describe(view)} (mean product {mean:.2g}, where 0 is right)"
            )
        else:
            fault = f"in small regions of x it is off by about {abs(2 * mean) ** 0.5:.2g}"
        outputs = "labels" if self.name == "posterior" else "targets"
        return f"{self.name} does not fit the {outputs} of {self.rows:,} rows: {fault}"


class NormalTails(Trial):
    """No target is nine deviations from its mean, which has a chance of 2e-19 a row.

    Rare wild values would escape the other trials, and yet decide a squared error.
    """

    name = "normal_target"

    def __init__(self) -> None:
        self.evidence, self.stray = np.zeros(1), (0.0, 0.0, 0.0)

    def observe(self, batch: Batch) -> None:
        mean, deviation = batch.conditional
        for row in np.flatnonzero(np.abs(batch.y - mean) > 9 * deviation + rounding(batch))[:1]:
            self.evidence[0], self.stray = np.inf, (batch.y[row], mean[row], deviation[row])

    def complaint(self) -> str:
        return (
            "normal_target does not fit the targets: y = {:.4g} came where it gives the mean "
            "{:.4g} and the deviation {:.4g}"
        ).format(*self.stray)


class BayesError(ZeroMeans):
    """The Bayes error is the mean of 1 - max p, which varies far less than counted errors."""

    name = "bayes_error"

    def __init__(self, declared: float, classes: int) -> None:
        self.declared = declared
        self.range = max(declared, 1 - 1 / classes - declared)

    def totals(self, batch: Batch) -> tuple[Floats, Floats]:
        least = 1 - IsLikeliest().chance(batch)
        return totals_of((least[None] - self.declared) / self.range)

    def complaint(self) -> str:
        return (
            f"bayes_error returned {self.declared:.4g}, but the posterior gives "
            f"{self.declared + self.worst[1] * self.range:.4g} on {self.rows:,} rows"
        )


class BayesBound(ZeroMeans):
    """Without a posterior, all that can be tested is that no rule beats the Bayes error."""

    name = "bayes_error"
    two_sided = False

    def __init__(self, declared: float, rules: LinearRule) -> None:
        self.declared, self.rules = declared, rules

    def totals(self, batch: Batch) -> tuple[Floats, Floats]:
        mistakes = batch.y != np.arange(batch.facts.classes or 0)[:, None]
        if batch.facts.classes == 2:
            sloped = _mistakes(self.rules, batch)
            mistakes = np.vstack([mistakes, sloped, ~sloped])
        return totals_of(self.declared - mistakes)

    def complaint(self) -> str:
        return (
            f"bayes_error returned {self.declared:.4g}, but a linear rule errs on only "
            f"{self.declared - self.worst[1]:.4g} of {self.rows:,} rows"
        )


class LinearFormula(ZeroMeans):
    """A formula gives the mean of some terms for each linear rule."""

    def __init__(self, name: str, strategy: Strategy, rules: LinearRule) -> None:
        self.name, self.rules = name, rules
        self.declared = checked_linear(strategy, name, rules.w, rules.b).reshape(len(rules.b), -1)
        self._terms = 0

    def totals(self, batch: Batch) -> tuple[Floats, Floats]:
        ones, declared = batch.y == 1, self.declared[:, :, None]
        if self.name == "linear_auc":
            # Neighbouring rows are a pair, which counts if their classes differ.
            scores, sides = self.rules.w @ batch.X.T, np.diff(ones.astype(int))[::2]
            values = (1 + np.sign((scores[:, 1::2] - scores[:, ::2]) * sides))[:, None] / 2
            terms, count = (values - declared) * (sides != 0), int(np.count_nonzero(sides))
        else:
            sides = np.array([~ones, ones] if declared.shape[1] == 2 else [ones | ~ones])
            terms, count = (_mistakes(self.rules, batch)[:, None] & sides) - declared, len(ones)
        self._terms += count
        return totals_of(terms.reshape(self.declared.size, -1))

    def complaint(self) -> str:
        kind, excess = self.worst
        rule, side = divmod(kind, self.declared.shape[1])
        declared = self.declared[rule, side]
        found = declared + excess * self.rows / self._terms
        w = ", ".join(f"{weight:.3g}" for weight in self.rules.w[rule, :4])
        w += ", …" if self.rules.w.shape[1] > 4 else ""
        if self.name == "linear_auc":
            fact = f"), but that score has an AUC of {found:.4g} on"
        else:
            within = f" and y = {side}" if self.declared.shape[1] == 2 else ""
            fact = f"), b = {self.rules.b[rule]:.3g}{within}, but that rule errs on {found:.4g} of"
        return f"{self.name} returned {declared:.4g} for w = ({w}{fact} {self.rows:,} rows"


class LinearResiduals(ZeroMeans):
    """Each rule's residuals pass some quantiles as often as the declared normal does, and none is
    nine deviations out."""

    name = "linear_residuals"
    _DEVIATIONS = np.array(DEVIATIONS)

    def __init__(self, strategy: Strategy, X: Floats, y: Floats, rules: LinearRule) -> None:
        # The best line on these rows, and lines that depart from it by a little and by a lot.
        design = np.column_stack([X, np.ones(len(X))])
        line, departures = np.linalg.lstsq(design, y)[0], np.column_stack([rules.w, rules.b])
        lines = line + departures * y.std() / (design @ departures.T).std(axis=0).mean()
        self.w, self.b = read_only(lines[:, :-1]), read_only(lines[:, -1])
        returned = strategy.linear_residuals(self.w, self.b)
        self.mean, self.deviation = checked_normal(returned, len(self.b), self.name)[:, :, None]

    def totals(self, batch: Batch) -> tuple[Floats, Floats]:
        self.residuals = self.w @ batch.X.T + self.b[:, None] - batch.y
        above = self.residuals - self.mean > self._DEVIATIONS[:, None, None] * self.deviation
        terms = above - normal_cdf(-self._DEVIATIONS)[:, None, None]
        return totals_of(terms.reshape(-1, len(batch.y)))

    def observe(self, batch: Batch) -> None:
        super().observe(batch)
        is_wild = (np.abs(self.residuals - self.mean) > 9 * self.deviation).any(axis=1)
        self.evidence[np.flatnonzero(is_wild)] = np.inf

    def complaint(self) -> str:
        rule = self.worst[0] % len(self.b)
        seen = self.residuals[rule]
        return (
            f"linear_residuals returned the mean {self.mean[rule, 0]:.4g} and the deviation "
            f"{self.deviation[rule, 0]:.4g} for a line whose residuals do not fit that normal: "
            f"they have the mean {seen.mean():.4g} and the deviation {seen.std():.4g}"
        )


def varied_rules(X: Floats, y: Flags, scaling: Scaling, rng: np.random.Generator) -> LinearRule:
    """Rules that cut through the rows X: from the nearest mean to random, of several lengths."""
    standard = np.clip((X - scaling.centre) / scaling.scale, -3, 3)
    signal = (y - y.mean()) @ standard
    w = rng.standard_normal((_RULES, X.shape[1])) / np.sqrt(X.shape[1])
    w *= np.geomspace(0.05, 20, _RULES)[:, None]
    w += signal / (np.linalg.norm(signal) or 1)
    w[-1, 1:] = 0
    w *= (rng.choice([-1, 1], _RULES) * 10 ** rng.uniform(-1, 1, _RULES))[:, None]
    slopes = w / scaling.scale
    cuts = np.sort(X @ slopes.T, axis=0)[rng.integers(len(X) // 5, 4 * len(X) // 5, _RULES)]
    # The jitter keeps a boundary off the rows of a discrete strategy, where rounding would decide.
    jitter = 0.1 * np.linalg.norm(w, axis=1) * rng.standard_normal(_RULES)
    return LinearRule(read_only(slopes), read_only(jitter - cuts.diagonal()))


def _mistakes(rules: LinearRule, batch: Batch) -> Flags:
    return np.asarray((rules.w @ batch.X.T > -rules.b[:, None]) != (batch.y == 1))


def _by_cell(batch: Batch, features: int, cells: int) -> Integers:
    """An order of the rows in which those of one grid cell are neighbours."""
    steps = np.floor((batch.levels[:features] + 1) * (0.499 * cells))
    codes = cells ** np.arange(len(steps), dtype=np.float32) @ steps
    return np.argsort(codes.astype(np.uint16), kind="stable")
