"""Each loss is scikit-learn's metric, and knowledge of the posterior changes no mean."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn import metrics

import arena
from arena.contracts.loss import PARTS, Error, SquaredError
from arena_losses import BalancedError, Cost
from arena_losses._metrics import batched_metrics
from arena_losses.probabilities import AUC, Brier, LogLoss
from arena_losses.regression import AbsoluteError
from arena_losses.scorer import Scorer


@dataclass
class Fixed:
    """Gives the same answers whatever it is asked."""

    said: np.ndarray

    def predict(self, X):
        return self.said.argmax(axis=2) if self.said.ndim == 3 else self.said

    def predict_proba(self, X):
        return self.said


def answers_of(said, facts):
    return arena.Answers(Fixed(said), np.zeros((*said.shape[:2], 1)), facts.space)


def votes(rng, shape, classes):
    """Probabilities with ties and zeros, as neighbours give."""
    return rng.multinomial(5, np.ones(classes) / classes, shape) / 5


def cost_matrix(classes):
    return (1 + np.arange(classes**2).reshape(classes, -1)) * (1.1 - np.eye(classes))


def metric_pairs(classes):
    def ranked(p):
        return p[:, 1] if classes == 2 else p

    def floored(y, p):
        return -np.log(np.maximum(p[np.arange(len(y)), y], 0.001)).mean()

    costs = cost_matrix(classes)
    return [
        (Error(), lambda y, p: 1 - metrics.accuracy_score(y, p.argmax(1))),
        (BalancedError(), lambda y, p: 1 - metrics.balanced_accuracy_score(y, p.argmax(1))),
        (
            Cost(matrix=costs),
            lambda y, p: (metrics.confusion_matrix(y, p.argmax(1), normalize="all") * costs).sum(),
        ),
        (Brier(), lambda y, p: metrics.brier_score_loss(y, ranked(p), scale_by_half=True)),
        (LogLoss(), floored),
        (AUC(), lambda y, p: 1 - metrics.roc_auc_score(y, ranked(p), multi_class="ovr")),
        (Scorer(name="f1_macro"), lambda y, p: -metrics.f1_score(y, p.argmax(1), average="macro")),
    ]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("is_tied", [False, True])
def test_each_loss_of_classes_is_the_metric_of_scikit_learn(classes, is_tied):
    rng, facts = np.random.default_rng(classes), arena.Facts(1, classes)
    y = rng.choice(classes, (3, 80), p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    said = votes(rng, y.shape, classes) if is_tied else rng.dirichlet(np.ones(classes), y.shape)
    for counted in (None, rng.random(y.shape) < 0.8):
        kept = np.ones(y.shape, bool) if counted is None else counted
        for loss, metric in metric_pairs(classes):
            found = loss.score(answers_of(said, facts), arena.Truth(y, facts, counted=counted))
            expected = [metric(y[i, kept[i]], said[i, kept[i]]) for i in range(3)]
            np.testing.assert_allclose(found, expected, atol=1e-12, err_msg=loss.name)


def test_log_loss_above_its_floor_is_that_of_scikit_learn_and_counts_the_floored_rows():
    rng, facts = np.random.default_rng(0), arena.Facts(1, 3)
    y, said = rng.integers(3, size=(1, 60)), rng.dirichlet(np.full(3, 9), (1, 60))
    truth = arena.Truth(y, facts)
    assert LogLoss().score(answers_of(said, facts), truth) == pytest.approx(
        metrics.log_loss(y[0], said[0])
    )
    said[0, :6] = np.eye(3)[(y[0, :6] + 1) % 3]
    assert LogLoss().bounded_share(answers_of(said, facts), truth) == pytest.approx(0.1)


def test_regression_losses_are_those_of_scikit_learn_in_units_of_the_best_constant():
    rng, facts = np.random.default_rng(0), arena.Facts(1, None, variance=9, absolute_deviation=2)
    y, said = rng.normal(size=(2, 1, 50))
    answers, truth = answers_of(said, facts), arena.Truth(y, facts)
    squared = metrics.mean_squared_error(y[0], said[0])
    absolute = metrics.mean_absolute_error(y[0], said[0])
    assert SquaredError().score(answers, truth) == pytest.approx(squared / 9)
    assert AbsoluteError().score(answers, truth) == pytest.approx(absolute / 2)
    assert Scorer(name="r2").score(answers, truth) == pytest.approx(
        -metrics.r2_score(y[0], said[0])
    )


@pytest.mark.parametrize("loss", [SquaredError(), AbsoluteError()])
def test_a_normal_target_gives_the_integral_over_its_noise(loss):
    facts, grid = arena.Facts(1, None, has_conditional=True), np.linspace(-9, 9, 200_001)
    said, mean, deviation = np.array([[0.3, -2, 1]]), np.array([[0, 1, 3.0]]), np.array([[1, 2, 0]])
    density = np.exp(-(grid**2) / 2) / np.exp(-(grid**2) / 2).sum()
    residuals = (said - mean).T - deviation.T * grid
    truth = arena.Truth(mean, facts, np.stack([mean, deviation]))
    expected = (loss.of_residuals(residuals) @ density).mean()
    assert loss.score(answers_of(said, facts), truth) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
def test_scoring_by_the_posterior_has_the_exact_mean_of_each_loss(classes):
    """x takes four values, so every test set of three rows can be listed."""
    rng = np.random.default_rng(classes)
    posterior, said = rng.dirichlet(np.ones(classes), 4), votes(rng, 4, classes)
    said[3] = said[0]
    facts = arena.Facts(1, classes, tuple(posterior.mean(axis=0)), has_conditional=True)
    x = np.array(list(itertools.product(range(4), repeat=3)))
    truth = arena.Truth(np.zeros(x.shape, int), facts, np.moveaxis(posterior[x], -1, 0))
    # The whole distribution, as weighted rows.
    at, y = np.divmod(np.arange(4 * classes), classes)
    weight, p, labels = posterior.ravel() / 4, said[at], said[at].argmax(axis=1)
    ranked = p[:, 1] if classes == 2 else p
    exact = {
        Error(): weight @ (labels != y),
        BalancedError(): 1 - metrics.balanced_accuracy_score(y, labels, sample_weight=weight),
        Cost(matrix=cost_matrix(classes)): weight @ cost_matrix(classes)[y, labels],
        Brier(): metrics.brier_score_loss(y, ranked, sample_weight=weight, scale_by_half=True),
        LogLoss(): -weight @ np.log(np.maximum(p[np.arange(len(y)), y], 0.001)),
        AUC(): 1 - metrics.roc_auc_score(y, ranked, sample_weight=weight, multi_class="ovr"),
    }
    for loss, value in exact.items():
        assert loss.score(answers_of(said[x], facts), truth).mean() == pytest.approx(value), loss
    for loss in (Brier(), LogLoss()):
        generic = arena.RowLoss.score(loss, answers_of(said[x], facts), truth)
        assert generic.mean() == pytest.approx(exact[next(k for k in exact if k.name == loss.name)])


@pytest.mark.parametrize("classes", [2, 3])
def test_the_pulls_of_a_tables_parts_agree_with_leaving_each_part_out(classes):
    rng, facts = np.random.default_rng(0), arena.Facts(1, classes)
    y, parts = rng.integers(classes, size=(2, 3000)), rng.integers(PARTS, size=(2, 3000))
    said = (votes(rng, y.shape, classes) + 0.3 * np.eye(classes)[y]) / 1.3
    answers, truth = answers_of(said, facts), arena.Truth(y, facts, None, rng.random(y.shape) < 0.9)
    for loss, _ in metric_pairs(classes)[:-1]:
        pulls, jackknife = (
            kind.part_pulls(loss, answers, truth, parts) for kind in (type(loss), arena.Loss)
        )
        # They agree to first order, and a part is 1/64 of the rows.
        assert np.linalg.norm(pulls - jackknife) < 0.02 * np.linalg.norm(pulls), loss


@pytest.mark.parametrize("classes", [2, 4])
def test_each_batched_scorer_is_that_of_scikit_learn(classes):
    """Of so few rows, some have ties, and a class that is never true or never said."""
    rng, facts = np.random.default_rng(classes), arena.Facts(1, classes)
    y, counted = rng.integers(classes, size=(24, 7)), rng.random((24, 7)) < 0.7
    y[:12, :classes], counted[:12, :classes], counted[:, 0] = np.arange(classes), True, True
    for said in (votes(rng, y.shape, classes), rng.dirichlet(np.ones(classes), y.shape)):
        for name in batched_metrics(classes):
            sets = slice(12 if "auc" in name else None)  # which needs every class
            truth = arena.Truth(y[sets], facts, counted=counted[sets])
            found, expected = (
                Scorer(name=name, scorer=scorer).score(answers_of(said[sets], facts), truth)
                for scorer in (None, metrics.get_scorer(name))
            )
            np.testing.assert_allclose(found, expected, atol=1e-12, err_msg=name)
