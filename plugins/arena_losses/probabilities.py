"""Losses that judge a classifier's probabilities, or the order in which it puts the rows."""

import math
from typing import Any

import numpy as np

import arena
from arena.arrays import Floats, Integers
from arena.contracts.loss import sum_by_part
from arena.contracts.strategy import checked_linear
from arena_losses._ranking import Ranking, rankings
from arena_losses.labels import ByClass


class Brier(arena.RowLoss):
    """Half the squared distance from the probabilities to the true class: from 0 to 1.

    It equals scikit-learn's `brier_score_loss(scale_by_half=True)`, which for two classes is the
    usual mean of (probability − label)².
    """

    def span(self, facts: arena.Facts) -> float:
        return 1.0

    def per_row(self, answers: arena.Answers, y: Any, facts: arena.Facts) -> Floats:
        said = answers.probabilities
        return np.asarray((np.einsum("rmk,rmk->rm", said, said) + 1) / 2 - _of_class(said, y))

    def score(self, answers: arena.Answers, truth: arena.Truth) -> Floats:
        if truth.conditional is None:
            return super().score(answers, truth)
        said = answers.probabilities
        lengths = np.einsum("rmk,rmk->r", said, said)
        agreement = np.einsum("rmk,krm->r", said, truth.conditional)
        return np.asarray((lengths / 2 - agreement) / truth.sizes + 0.5)

    def least_loss(self, truth: arena.Truth) -> float:
        return float(1 - np.square(truth.chances).sum(axis=0).mean()) / 2

    def value_range(self) -> tuple[float, float]:
        return 0, 1

    def in_words(self) -> str:
        return "Brier score"


class LogLoss(arena.RowLoss):
    """Minus the natural logarithm of the probability that was given to the true class.

    A leaf or a vote can give a probability of 0, so probabilities count as at least `floor`. Above
    it, this equals scikit-learn's `log_loss`.
    """

    floor: float = arena.param(0.001, low=1e-15, high=0.1, doc="The least probability that counts.")

    def span(self, facts: arena.Facts) -> float:
        return -math.log(self.floor)

    def per_row(self, answers: arena.Answers, y: Any, facts: arena.Facts) -> Floats:
        return -np.log(np.maximum(_of_class(answers.probabilities, y), self.floor))

    def score(self, answers: arena.Answers, truth: arena.Truth) -> Floats:
        if truth.conditional is None:
            return super().score(answers, truth)
        # Single precision is three times as fast, and its 1e-7 is lost in the test rows' noise.
        logs = np.maximum(answers.probabilities, self.floor, dtype=np.float32)
        np.log(logs, out=logs)
        return np.asarray(-np.einsum("rmk,krm->r", logs, truth.conditional) / truth.sizes)

    def bounded_share(self, answers: arena.Answers, truth: arena.Truth) -> Floats | None:
        floored = answers.probabilities < self.floor
        if not floored.any():
            return None
        return np.asarray(np.einsum("rmk,krm->r", floored, truth.chances) / truth.sizes)

    def least_loss(self, truth: arena.Truth) -> float:
        logs = np.log(np.maximum(truth.chances, self.floor))
        return float(-(truth.chances * logs).sum(axis=0).mean())

    def value_range(self) -> tuple[float, float]:
        return 0, -math.log(self.floor)

    def usual_margin(self) -> float:
        return 0.01


def _of_class(probabilities: Floats, y: Integers) -> Floats:
    return np.take_along_axis(probabilities, y[:, :, None], axis=2)[:, :, 0]


class AUC(ByClass):
    """One minus the area under the ROC curve. Reports show the AUC itself.

    It is the chance that a row of class 0 is ranked above one of class 1, with ties counting half.
    With more classes it is the mean for each class against the rest, by their probabilities. It
    equals one minus scikit-learn's `roc_auc_score(multi_class="ovr")`.
    """

    def score(self, answers: arena.Answers, truth: arena.Truth) -> Floats:
        return self._of_scores(answers.scores, truth)

    def exact_loss(
        self, rule: arena.LinearRule, strategy: arena.Strategy, facts: arena.Facts
    ) -> Floats:
        sloped = rule.w.any(axis=1) & np.isfinite(rule.b)
        loss = np.where(sloped, np.nan, 0.5)
        if "linear_auc" in facts.linear_formulas and sloped.any():
            loss[sloped] = 1 - checked_linear(
                strategy, "linear_auc", rule.w[sloped], rule.b[sloped]
            )
        return loss

    def least_loss(self, truth: arena.Truth) -> float | None:
        best = truth.chances[1] if len(truth.chances) == 2 else np.moveaxis(truth.chances, 0, -1)
        return float(self._of_scores(best, truth).mean()) if truth.facts.knows_classes else None

    def part_pulls(self, answers: arena.Answers, truth: arena.Truth, parts: Integers) -> Floats:
        pulls, ranked = np.zeros(truth.y.shape), _rankings(answers.scores, truth)
        for ranking in ranked:
            own, rest = ranking.own, ranking.rest
            sizes = own.sum(axis=1, keepdims=True), rest.sum(axis=1, keepdims=True)
            # For each row, the share of the other side that is on the wrong side of it.
            misordered = 1 - ranking.below(rest) / sizes[1], ranking.below(own) / sizes[0]
            loss = (own * misordered[0]).sum(axis=1, keepdims=True) / sizes[0]
            for side, share, size in zip((own, rest), misordered, sizes, strict=True):
                pulls += ranking.unsorted(side * (share - loss) / np.maximum(size - 1, 1))
        return sum_by_part(pulls / len(ranked), parts)

    def in_words(self) -> str:
        return "AUC"

    def score_origin(self) -> float:
        return 1.0

    def _of_scores(self, scores: Floats, truth: arena.Truth) -> Floats:
        losses = []
        for ranking in _rankings(scores, truth):
            own, rest = ranking.own, ranking.rest
            misordered = np.vecdot(rest, ranking.below(own))
            if truth.facts.shares is not None and truth.facts.knows_classes:
                # A row is no pair with itself. The known number of pairs keeps the mean exact.
                misordered -= np.vecdot(own, rest) / 2
                share, m = truth.facts.shares[ranking.label], truth.sizes
                losses.append(misordered / (np.maximum(m * (m - 1), 1) * share * (1 - share)))
            else:
                with np.errstate(invalid="ignore"):  # An inner fold may lack the class.
                    losses.append(misordered / (own.sum(axis=1) * rest.sum(axis=1)))
        return np.asarray(np.nanmean(losses, axis=0))


def _rankings(scores: Floats, truth: arena.Truth) -> list[Ranking]:
    return rankings(scores, truth, truth.chances if truth.facts.knows_classes else truth.indicators)
