"""The conformance checks for batched learners and scikit-learn estimators."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from arena.arrays import Floats, Integers, Outputs, read_only
from arena.checks.findings import (
    CHECKED_SPACES,
    Finding,
    Skip,
    attempt,
    check_construction,
    completed,
    try_corners,
)
from arena.contracts.answers import Answers, MissingAnswerError
from arena.contracts.learner import Learner
from arena.contracts.outputs import Classes
from arena.contracts.streams import seed_global_generators, stream
from arena.errors import ContractError, ParameterError
from arena.evaluation.failures import failure_from
from arena.wrappers.estimator import Estimator

LEARNER_CHECKS = (
    *("construction", "shapes", "unchanged_inputs", "reproducible", "no_leakage"),
    *("independent_predictions", "one_class", "degenerate_data", "missing_values", "corners"),
)
# Rounding differs with the size of a batch, and may move a point that lies on the boundary.
_ROUNDING, _ROUNDING_SHARE = 1e-4, 0.005


@dataclass(frozen=True)
class _Task:
    """The arguments of `fit`, and the rows to predict."""

    X: Floats
    y: Outputs
    seeds: Integers
    X_test: Floats

    @classmethod
    def draw(
        cls, learner: Learner, r: int = 4, n: int = 40, d: int = 3, m: int = 500, seed: int = 0
    ) -> "_Task":
        """Overlapping classes, with other means in each replication. Features are positive."""
        rng, space = stream(seed, "check", r, n, d, m), learner.output_space
        levels = space.count if isinstance(space, Classes) else 2
        y = rng.permuted(np.tile(np.arange(n + m) % levels, (r, 1)), axis=1)
        y[:, :n] = rng.permuted(np.tile(np.arange(n) % levels, (r, 1)), axis=1)
        X = rng.normal(y[:, :, None] * rng.normal(size=(r, 1, d)), size=(r, n + m, d))
        X, seeds = np.abs(X + 4), rng.integers(2**32, size=r)
        outputs = y if isinstance(space, Classes) else y + rng.random(y.shape)
        return cls(X[:, :n], outputs[:, :n], seeds, X[:, n:])

    @property
    def arrays(self) -> list[Any]:
        return [self.X, self.y, self.seeds, self.X_test]

    def with_features(self, change: Callable[[Floats], Floats]) -> "_Task":
        return replace(self, X=change(self.X), X_test=change(self.X_test))

    def answers(self, learner: Learner, global_seed: int = 0) -> Floats:
        """[r, m, k]: each row's prediction, then any probabilities."""
        X, y, seeds, X_test = map(read_only, self.arrays)
        seed_global_generators(global_seed)
        answers = Answers(learner.fit(X, y, seeds), X_test, learner.output_space)
        kinds = [answers.predictions[:, :, None]]
        with suppress(MissingAnswerError):
            answers.scores  # noqa: B018 (reading checks them)
            kinds.append(answers.probabilities)
        return np.concatenate(kinds, axis=2, dtype=float)


def learner_findings(subject: Any) -> list[Finding]:
    """One finding for each of `LEARNER_CHECKS`, for a learner or an estimator, or their class.

    Each check runs on two classes, on four and on a numeric target, where the learner takes them.
    """
    build = cache(lambda: _for_each_space(_instance(subject)))
    findings = [check_construction(lambda: build()[0])]
    if findings[-1].failed:
        return completed(findings, LEARNER_CHECKS)

    def on_all(check: Callable[[Learner], str | None]) -> str | None:
        remarks, skips = [], []
        for learner in build():
            try:
                remarks.append(check(learner))
            except Skip as skip:
                skips.append(skip)
            except ContractError as error:
                where = "" if len(build()) == 1 else f"with {learner.output_space}, "
                raise ContractError(f"{where}{error}").with_traceback(error.__traceback__) from None
        if skips:
            raise skips[0]
        return remarks[0]

    with warnings.catch_warnings(action="ignore"):  # awkward data is meant to provoke them
        findings.append(attempt("shapes", partial(on_all, _shapes)))
        if findings[-1].failed:
            if "read-only" in findings[-1].message or "readonly" in findings[-1].message:
                findings[-1] = replace(findings[-1], check="unchanged_inputs")
            return completed(findings, LEARNER_CHECKS)
        checks = {
            "unchanged_inputs": _unchanged_inputs,
            "reproducible": _reproducible,
            "no_leakage": _no_leakage,
            "independent_predictions": _independent_predictions,
            "one_class": _one_class,
            "degenerate_data": _degenerate_data,
            "missing_values": _missing_values,
            "corners": _corners,
        }
        for name, check in checks.items():
            findings.append(attempt(name, partial(on_all, check)))
            if name == "reproducible" and findings[-1].failed:
                break  # the later checks compare answers
    return completed(findings, LEARNER_CHECKS)


def _for_each_space(learner: Learner) -> list[Learner]:
    spaces = [space for space in CHECKED_SPACES if learner.supports_outputs(space)]
    if not spaces:
        raise ContractError("supports_outputs refuses two classes, four, and a numeric target")
    return [learner.for_space(space) for space in spaces]


def _instance(subject: Any) -> Learner:
    made = subject() if isinstance(subject, type) else subject
    return made if isinstance(made, Learner) else Estimator(estimator=made)


def _varied(learner: Learner, **values: Any) -> Learner:
    changed = learner.replace(**values)
    if not changed.supports_outputs(learner.output_space):
        raise ParameterError(f"These values rule out {learner.output_space}.")
    return changed.for_space(learner.output_space)


def _shapes(learner: Learner) -> None:
    for r, n, d, m in [(3, 40, 4, 7), (1, 31, 2, 1), (5, 30, 5, 5)]:
        _Task.draw(learner, r, n, d, m).answers(learner)


def _unchanged_inputs(learner: Learner) -> None:
    # Compiled code can write to an array that is marked read-only.
    task = _Task(*(array.copy() for array in _Task.draw(learner).arrays))
    task.answers(learner)
    names = ("X", "y", "seeds", "the X of predict")
    for name, used, fresh in zip(names, task.arrays, _Task.draw(learner).arrays, strict=True):
        if not np.array_equal(used, fresh):
            raise ContractError(f"it changed {name}, which other learners see too. Work on a copy")


def _reproducible(learner: Learner) -> None:
    task = _Task.draw(learner)
    first = task.answers(learner, global_seed=1)
    _Task.draw(learner, seed=1).answers(learner)
    for other, when in [(learner, "in a later fit"), (_varied(learner), "in a copy")]:
        if share := _share_changed(task.answers(other, global_seed=2), first, 1e-9):
            raise ContractError(
                f"the same data and seeds gave other answers {when} ({share:.1%} of them). Take "
                "all randomness from seeds, and keep nothing from one fit to the next"
            )


def _no_leakage(learner: Learner) -> None:
    task, strangers = _Task.draw(learner), _Task.draw(learner, seed=1)
    together = task.answers(learner)
    strangers = strangers.with_features(lambda X: X * [100, 1, 5] + 50)
    strangers = replace(
        strangers, y=np.maximum(strangers.y, np.arange(strangers.y.shape[1]) % 4 > 0)
    )
    for own in (0, len(task.X) - 1):
        alone = _Task(*(array[own : own + 1] for array in task.arrays))
        _alike(alone.answers(learner)[0], together[own], "when it is fitted alone")
        mixed = _Task(*(array.copy() for array in strangers.arrays))
        for array, source in zip(mixed.arrays, task.arrays, strict=True):
            array[own] = source[own]
        _alike(mixed.answers(learner)[own], together[own], "with the other training sets")


def _share_changed(answers: Floats, expected: Floats, tolerance: float) -> float:
    """Of the rows. A batch may lack probabilities, so only what both have is compared."""
    width = min(answers.shape[-1], expected.shape[-1])
    return float((np.abs(answers[..., :width] - expected[..., :width]) > tolerance).any(-1).mean())


def _alike(answers: Floats, expected: Floats, when: str) -> None:
    if (share := _share_changed(answers, expected, _ROUNDING)) > _ROUNDING_SHARE:
        raise ContractError(
            f"{share:.1%} of a model's answers change {when}. Model i must depend on "
            "X[i], y[i] and seeds[i] alone, and its answer for a row on no other test row"
        )


def _independent_predictions(learner: Learner) -> None:
    task = _Task.draw(learner)
    half = task.X_test.shape[1] // 2
    moved = task.X_test.copy()
    moved[:, half:] = moved[:, half:] * [20, 0.1, 1] + 3
    labels = replace(task, X_test=moved).answers(learner)
    _alike(labels[:, :half], task.answers(learner)[:, :half], "with the other test rows")


def _one_class(learner: Learner) -> None:
    """Small independent samples lack a class now and then, so this is no special case."""
    task = _Task.draw(learner, m=20)
    task.y[0], task.y[2] = 0, 1
    task.y[3] = np.where(task.y[3] == 1, task.y[3].max(), task.y[3])  # a gap in the labels
    try:
        task.answers(learner)
    except ContractError as error:
        raise ContractError(f"on a training set that lacks a class, {error}") from None


def _degenerate_data(learner: Learner) -> None:
    """A learner may decline such data by raising, but it must not return nonsense."""
    task = _Task.draw(learner, r=2, m=20)
    tasks = {
        "one feature": _Task.draw(learner, r=2, d=1, m=20),
        "more features than rows": _Task.draw(learner, r=2, n=12, d=30, m=20),
        "one row of each class": _Task.draw(learner, r=2, n=2, m=20),
        "a constant feature": task.with_features(lambda X: X * [1, 1, 0]),
        "only constant features": task.with_features(np.ones_like),
        "a repeated feature": task.with_features(lambda X: X[:, :, [0, 1, 1]]),
        "tied rows": task.with_features(lambda X: (X > 4).astype(float)),
        "scales of 1e-6 and 1e6": task.with_features(lambda X: X * [1e-6, 1, 1e6]),
        "separable classes": replace(task, X=task.X + 100 * task.y[:, :, None]),
    }
    declined = []
    for name, awkward in tasks.items():
        try:
            awkward.answers(learner)
        except ContractError as error:
            raise ContractError(f"with {name}, {error}") from None
        except Exception as error:
            declined.append((name, failure_from(error)))
    if declined:
        names = "; ".join(name for name, _ in declined)
        raise Skip(f"a run would count a failed fit on: {names}. First: {declined[0][1]}")


def _missing_values(learner: Learner) -> None:
    if not learner.takes_missing_values():
        raise Skip("it does not take NaN, so it gets medians and indicators")
    task, rng = _Task.draw(learner, m=20), stream(0, "check", "gaps")
    gappy = task.with_features(lambda X: np.where(rng.random(X.shape) < 0.3, np.nan, X))
    gappy.X[0, :, 0], gappy.X[1] = np.nan, task.X[1]  # a column all gaps, and a set with none
    try:
        gappy.answers(learner)
    except ContractError as error:
        raise ContractError(f"with NaN in X, {error}") from None


def _corners(learner: Learner) -> str:
    task = _Task.draw(learner, r=2, n=30, m=10)
    return try_corners(learner.parameters, lambda at: task.answers(_varied(learner, **at)), mixed=4)
