"""The conformance checks for losses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from arena.arrays import Floats, Outputs
from arena.checks.findings import (
    CHECKED_SPACES,
    Finding,
    Skip,
    attempt,
    check_construction,
    completed,
    try_corners,
)
from arena.checks.strategies import Probe
from arena.contracts.answers import Answers, Truth
from arena.contracts.loss import Loss
from arena.contracts.outputs import MAX_CLASSES, TWO_CLASSES, Classes, OutputSpace
from arena.contracts.rules import LogOddsRule
from arena.contracts.strategy import Facts
from arena.contracts.streams import stream
from arena.errors import ContractError
from arena.evaluation.block import checked_score
from arena.evaluation.drawing import draw_test_sets, learn_facts

LOSS_CHECKS = (
    *("construction", "shapes", "lower_is_better", "span", "own_rows", "no_unit", "formulas"),
    "corners",
)
_STANDARD_ERRORS = 6


@dataclass(frozen=True)
class _Said:
    """A rule that gives these numbers [r, m], or probabilities [r, m, K], whatever it is asked."""

    values: Floats

    def predict(self, X: Floats) -> Outputs:
        return self.values.argmax(axis=2) if self.values.ndim == 3 else self.values

    def predict_proba(self, X: Floats) -> Floats:
        return self.values


@dataclass(frozen=True)
class _Contest:
    """Four models on the same rows: perfect, good, ignorant, and confidently wrong."""

    said: Floats
    truth: Truth

    @classmethod
    def draw(cls, space: OutputSpace, unit: float = 1.0) -> "_Contest":
        rng = stream(0, "check", "loss")
        if isinstance(space, Classes):
            y = np.arange(240) % space.count
            right, noise = np.eye(space.count)[y], rng.dirichlet(np.ones(space.count), len(y))
            said = [right, 0.3 * right + 0.7 * noise, noise, np.roll(right, 1, axis=1)]
            return cls(np.array(said), Truth(np.tile(y, (4, 1)), Facts(1, space.count)))
        values, noise = unit * rng.normal(size=(2, 240))
        facts = Facts(1, None, variance=unit**2, absolute_deviation=0.8 * unit)
        said = [values, values + noise / 2, noise, -100 * values]
        return cls(np.array(said), Truth(np.tile(values, (4, 1)), facts))

    def losses(self, loss: Loss) -> Floats:
        X = np.zeros((*self.truth.y.shape, 1))
        answers = Answers(_Said(self.said), X, self.truth.facts.space)
        return np.minimum(checked_score(loss, answers, self.truth), loss.largest_loss())


def loss_findings(subject: Loss | type[Loss]) -> list[Finding]:
    """One finding for each of `LOSS_CHECKS`. A class is checked at its defaults."""
    build = cache(lambda: subject if isinstance(subject, Loss) else subject())
    findings = [check_construction(build)]
    if not findings[-1].failed:
        findings.append(attempt("shapes", partial(_on_all, _shapes, build())))
    if findings[-1].failed:
        return completed(findings, LOSS_CHECKS)
    loss = build()
    checks = {"lower_is_better": _lower_is_better, "span": _span, "own_rows": _own_rows}
    findings += [attempt(name, partial(_on_all, check, loss)) for name, check in checks.items()]
    findings += [attempt("no_unit", partial(_no_unit, loss))]
    findings += [attempt("formulas", partial(_formulas, loss))]
    corners = partial(
        try_corners, loss.parameters, lambda at: _on_all(_span, loss.replace(**at)), 4
    )
    return [*findings, attempt("corners", corners)]


def _on_all(check: Callable[[Loss, _Contest], None], loss: Loss) -> None:
    spaces = [space for space in CHECKED_SPACES if loss.supports_outputs(space)]
    if not spaces:
        spaces += filter(loss.supports_outputs, map(Classes, range(3, MAX_CLASSES + 1)))
    if not spaces:
        raise ContractError("supports_outputs refuses every kind of output")
    for space in spaces:
        try:
            check(loss, _Contest.draw(space))
        except ContractError as error:
            raise ContractError(f"with {space}, {error}") from None


def _shapes(loss: Loss, contest: _Contest) -> None:
    contest.losses(loss)


def _lower_is_better(loss: Loss, contest: _Contest) -> None:
    perfect, *_, wrong = contest.losses(loss)
    if not perfect < wrong:
        raise ContractError(
            f"a perfect model loses {perfect:.3g}, and one that is always wrong {wrong:.3g}. "
            "Return a loss, such as one minus your score"
        )


def _span(loss: Loss, contest: _Contest) -> None:
    span, seen = loss.span(contest.truth.facts), np.ptp(contest.losses(loss))
    if span is not None and not seen <= span * (1 + 1e-9):
        raise ContractError(
            f"span returned {span:.4g}, but two models differ by {seen:.4g}. The intervals would "
            "be too narrow. Bound the loss, as `largest_loss` does, or return None"
        )


def _own_rows(loss: Loss, contest: _Contest) -> None:
    """A model's loss depends on no other model, and on no row that does not count."""
    truth, half = contest.truth, contest.truth.y.shape[1] // 2
    alone = _Contest(contest.said[1:2, :half], Truth(truth.y[1:2, :half], truth.facts)).losses(loss)
    cut = _Contest(contest.said[:, :half], Truth(truth.y[:, :half], truth.facts))
    if not np.allclose(cut.losses(loss)[1], alone):
        raise ContractError("one model's loss changes with the other models. Reduce over axis 1")
    counted = np.broadcast_to(np.arange(2 * half) < half, truth.y.shape)
    if not np.allclose(
        replace(contest, truth=replace(truth, counted=counted)).losses(loss)[1], alone
    ):
        raise ContractError("rows count although `truth.counted` is False. Use `truth.mean`")


def _no_unit(loss: Loss) -> None:
    space = CHECKED_SPACES[-1]
    if not loss.supports_outputs(space):
        raise Skip("it is not for a numeric target")
    if not np.allclose(_Contest.draw(space).losses(loss), _Contest.draw(space, 1024).losses(loss)):
        raise ContractError(
            "it changes with the target's unit, so the case with the largest numbers would decide "
            "every regret. Divide by `facts.variance` or `facts.absolute_deviation`"
        )


def _formulas(loss: Loss) -> None:
    """Scores by the posterior, and exact ones, have the mean that counting labels gives."""
    if not loss.supports_outputs(TWO_CLASSES):
        raise Skip("it is not for two classes")
    strategy, rng, sets = Probe(), stream(0, "check", "formulas"), 200
    facts = learn_facts(strategy, rng)
    X, truth = draw_test_sets(strategy, rng, sets, 500, facts)
    rule = LogOddsRule(np.tile([1.0, 0.5, 0], (sets, 1)), np.full(sets, -1.2))
    answers = Answers(rule, X)
    counted = checked_score(loss, answers, Truth(truth.y, replace(facts, has_conditional=False)))
    weighted = checked_score(loss, answers, truth)
    for name, values in (
        ("the posterior", weighted),
        ("exact_loss", loss.exact_loss(rule, strategy, facts)),
    ):
        gaps = np.zeros(sets) if values is None else np.nan_to_num(values - counted)
        if abs(gaps.mean()) > _STANDARD_ERRORS * gaps.std() / sets**0.5 + 1e-9:
            raise ContractError(
                f"by {name} a rule loses {counted.mean() + gaps.mean():.4g}, but on drawn labels "
                f"{counted.mean():.4g}"
            )
