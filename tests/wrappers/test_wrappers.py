"""Standardising, calibrating and tuning, against scikit-learn on the same folds."""

import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import arena
from arena import Calibrated, Cheapest, Standardized, Tuned
from arena.contracts.answers import Answers
from arena.contracts.identity import identity_of
from arena.contracts.rules import is_linear
from arena.tournament.provenance import declare_learners
from arena.wrappers.calibration import fit_sigmoids
from arena.wrappers.folds import Units
from arena.wrappers.wrapper import standardize
from arena_learners.logistic import Logistic
from arena_losses.labels import BalancedError, Cost
from arena_losses.probabilities import Brier
from commandline import numbers

TWO, THREE, REALS = arena.Classes(2), arena.Classes(3), arena.Reals()


def data(space=TWO, sets=3, n=50):
    """Columns in very different units."""
    rng = np.random.default_rng(n)
    y = rng.permuted(np.tile(np.arange(n) % 5 % getattr(space, "count", 3), (sets, 1)), axis=1)
    X = (rng.normal(size=(sets, n, 3)) + 0.8 * y[..., None]) * [1, 30, 0.01] + [5, -200, 0]
    return X, y + rng.normal(size=y.shape) if space == REALS else y, np.arange(sets) + 11


def answers(learner, space, X, y, seeds, groups=None):
    return Answers(learner.for_space(space).fit_groups(X, y, seeds, groups), X, space)


def same_folds(space, y, seed):
    ranks = Units.of(None, 1, len(y)).stratified_ranks(space.strata(y[None]), np.array([seed]))
    return PredefinedSplit(ranks[0] % 5)


def scaled(model):
    return make_pipeline(StandardScaler(), clone(model))


class Lines(arena.Learner):
    """A rule of each linear kind, whose weights depend on the columns' units."""

    def supports_outputs(self, space):
        return True

    def fit(self, X, y, seeds):
        w, b = X[:, :3], X[:, 3]
        if self.output_space == THREE:
            return arena.SoftmaxRule(w, b)
        kind = arena.LinearRegressionRule if self.output_space == REALS else arena.LogOddsRule
        return kind(w[:, 0], b[:, 0])


def test_standardising_equals_the_scaler_with_constant_columns_and_gaps():
    X = data()[0]
    X[0, :, 0], X[1, :, 1] = 0.1, 0
    for gap in (1.0, np.nan):
        X[2, ::3, 2] = gap
        expected = np.array([StandardScaler().fit_transform(rows) for rows in X])
        assert standardize(X)[0] == pytest.approx(expected, nan_ok=True, abs=1e-11)


@pytest.mark.parametrize("space", [TWO, THREE, REALS], ids=str)
def test_standardising_keeps_a_linear_rule_of_its_kind(space):
    X, y, seeds = data(space)
    Z = np.array([StandardScaler().fit_transform(rows) for rows in X])
    got = answers(Standardized(learner=Lines()), space, X, y, seeds)
    expected = answers(Lines(), space, Z, y, seeds)
    assert type(got.rule) is type(expected.rule)
    kind = "predictions" if space == REALS else "probabilities"
    assert getattr(got, kind) == pytest.approx(getattr(expected, kind))


def test_a_standardised_estimator_equals_its_pipeline_and_has_only_its_methods():
    X, y, seeds = data()
    y[1] = 1
    got = answers(Standardized(learner=SVC()), TWO, X, y, seeds)
    assert got.scores[2] == pytest.approx(scaled(SVC()).fit(X[2], y[2]).decision_function(X[2]))
    assert got.predictions[1].all()
    assert not hasattr(got.rule.pieces[0][1], "predict_proba")


@pytest.mark.parametrize("space", [TWO, THREE], ids=str)
@pytest.mark.parametrize("model", [SVC(), GaussianNB()], ids=repr)
def test_calibration_agrees_with_scikit_learn_on_the_same_folds(model, space):
    X, y, seeds = data(space, 2, n=53)
    got = answers(Calibrated(learner=Standardized(learner=model)), space, X, y, seeds)
    for i, seed in enumerate(seeds):
        cv = same_folds(space, y[i], seed)
        twin = CalibratedClassifierCV(scaled(model), cv=cv, ensemble=False).fit(X[i], y[i])
        assert got.probabilities[i] == pytest.approx(twin.predict_proba(X[i]), abs=1e-5)
        assert (got.predictions[i] == twin.predict(X[i])).all()


def test_a_calibrated_linear_rule_stays_linear_through_every_wrapper():
    X, y, seeds = data()
    learner = Calibrated(learner=Standardized(learner=Logistic()))
    got = answers(learner, TWO, X, y, seeds)
    model, cv = scaled(LogisticRegression(tol=1e-10)), same_folds(TWO, y[0], seeds[0])
    twin = CalibratedClassifierCV(model, cv=cv, ensemble=False).fit(X[0], y[0])
    assert got.probabilities[0] == pytest.approx(twin.predict_proba(X[0]), abs=1e-4)
    tuned = Tuned(learner=Cheapest(learner=learner), grid={"C": [0.1, 10]})
    assert all(is_linear(piece) for _, piece in tuned.fit(X, y, seeds).pieces)


def test_the_sigmoid_solves_the_likelihood_equations_on_hostile_scores():
    rng = np.random.default_rng(0)
    hits = rng.random((200, 300)) < rng.choice([0.005, 0.1, 0.5], (200, 1))
    scores = rng.standard_t(1, hits.shape) + hits * rng.choice([0, 3, 1e5], (200, 1))
    scores *= 10.0 ** rng.integers(-30, 30, (200, 1))
    scores[0] = 0.1
    a, b = fit_sigmoids(scores, hits)
    ones = hits.sum(axis=1, keepdims=True)
    targets = np.where(hits, (ones + 1) / (ones + 2), 1 / (300 - ones + 2))
    residuals = (1 + np.tanh((a[:, None] * scores + b[:, None]) / 2)) / 2 - targets
    assert a[0] == 0
    assert np.abs(residuals.sum(axis=1)).max() < 1e-6
    assert np.abs(np.vecdot(residuals, scores) / np.abs(scores).max(axis=1)).max() < 1e-6


@pytest.mark.parametrize("space", [TWO, arena.Classes(4)], ids=str)
@pytest.mark.parametrize("model", [SVC(), KNeighborsClassifier(1)], ids=repr)
def test_calibration_copes_with_rare_and_absent_classes(model, space):
    X, y, seeds = data(n=10)
    y[0], y[1] = np.arange(10) == 0, 1
    chances = answers(Calibrated(learner=model), space, X, y, seeds).probabilities
    assert ((chances[0, :, 1] > 0) & (chances[0, :, 1] < 0.2)).all()
    assert (chances[1, :, 1] == 1).all()
    assert not chances[:, :, 2:].any()


def test_calibration_is_not_taken_in_by_repeated_measures():
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(200) // 4, (4, 1))
    X, y = rng.normal(size=(4, 50, 3)).repeat(4, 1), rng.integers(2, size=(4, 50)).repeat(4, 1)
    learner = Calibrated(learner=KNeighborsClassifier(1))
    assert answers(learner, TWO, X, y, np.arange(4)).probabilities.max(axis=2).min() > 0.95
    assert answers(learner, TWO, X, y, np.arange(4), groups).probabilities.max(axis=2).mean() < 0.65


@pytest.mark.parametrize(
    ("space", "model", "grid", "loss", "scoring"),
    [
        (TWO, SVC(), {"gamma": [3, 0.1], "C": [0.1, 10]}, None, "accuracy"),
        (THREE, KNeighborsClassifier(), {"n_neighbors": [1, 5, 15]}, None, "accuracy"),
        (TWO, LogisticRegression(), {"C": [0.01, 1]}, Brier(), "neg_brier_score"),
        (REALS, Ridge(), {"alpha": [0.1, 10, 300]}, None, "neg_mean_squared_error"),
    ],
    ids=["svm", "knn", "brier", "ridge"],
)
def test_tuning_agrees_with_a_grid_search_on_the_same_folds(space, model, grid, loss, scoring):
    X, y, seeds = data(space, 2)
    tuned = Tuned(learner=Standardized(learner=model), grid=grid, loss=loss).for_space(space)
    estimates, rule = tuned.estimate_losses(X, y, seeds)[0], tuned.fit(X, y, seeds)
    steps = {f"{type(model).__name__.lower()}__{key}": values for key, values in grid.items()}
    for i, seed in enumerate(seeds):
        cv = same_folds(space, y[i], seed)
        twin = GridSearchCV(scaled(model), steps, cv=cv, scoring=scoring).fit(X[i], y[i])
        expected = (scoring == "accuracy") - twin.cv_results_["mean_test_score"]
        assert estimates[i] == pytest.approx(expected)
        assert rule.notes["picked"][i] == twin.best_index_
        assert rule.predict(X)[i] == pytest.approx(twin.predict(X[i]))


def test_tuning_may_swap_a_step_and_set_it_up_without_changing_the_callers():
    step = SVC()
    tuned = Tuned(learner=scaled(GaussianNB()), grid={"gaussiannb__C": [7], "gaussiannb": [step]})
    fitted = tuned.fit(*data(sets=1)).pieces[0][1].fits[0].model
    assert (fitted[-1].C, step.C) == (7, 1)


def test_a_wrapped_replication_depends_on_its_own_data_and_seed_alone():
    X, y, seeds = data(sets=6, n=23)
    learner = Tuned(
        learner=Calibrated(learner=Standardized(learner=Logistic())), grid={"C": [1, 9]}
    )
    together = answers(learner, TWO, X, y, seeds).probabilities
    for i in range(6):
        alone = answers(pickle.loads(pickle.dumps(learner)), TWO, X[[i]], y[[i]], seeds[[i]])
        assert alone.probabilities[0] == pytest.approx(together[i], abs=1e-12)


def test_the_keys_compose_with_tuning_outermost_and_are_written_back():
    keys = {"standardize": True, "calibrate": True, "decide": "cheapest", "tune": {"gamma": [1, 2]}}
    svm = {"use": "sklearn.svm.SVC", "grid": {"C": [3]}, "folds": 3} | keys
    design = arena.Tournament({"svm": svm}, ["xor"], loss=["brier", "balanced_error"]).design
    layers = [design.learners["svm[C=3]"]]
    for kind in (Tuned, Cheapest, Calibrated, Standardized):
        assert type(layers[-1]) is kind
        layers.append(layers[-1].learner)
    assert (type(layers[0].loss), type(layers[1].loss)) == (Brier, BalancedError)
    written = declare_learners({"svm": layers[0]}, [*design.losses.values()])
    again = arena.Tournament(json.loads(json.dumps(written)), ["xor"]).design
    assert identity_of(again.learners["svm"]) == identity_of(layers[0])


def test_a_selector_standardises_and_calibrates_each_learner_inside_its_folds():
    learners = {"svm": SVC(), "it": {"select": ["svm"], "standardize": "yes", "calibrate": True}}
    selector = arena.Tournament(learners, ["xor"], loss="brier").design.learners["it"]
    inside = Calibrated(learner=Standardized(learner=SVC()))
    expected = arena.Selector(learners={"svm": inside}, loss=Brier()).estimate_losses(*data(sets=1))
    assert selector.estimate_losses(*data(sets=1))[0] == expected[0]


@pytest.mark.usefixtures("in_process")
def test_the_classes_play_as_the_keys_do():
    def play(learner):
        learners = {"it": learner, "lda": "lda", "either": {"select": ["it", "lda"]}}
        return numbers(arena.Tournament(learners, ["xor"], n=30, replications=6).run())

    grid = {"C": [0.01, 1]}
    keys = {"use": "logistic", "standardize": True, "calibrate": True, "tune": grid}
    inner = Calibrated(learner=Standardized(learner=Logistic()))
    assert play(keys) == play(Tuned(learner=inner, grid=grid))


def test_costs_that_no_loss_of_the_tournament_has_are_recorded_with_the_learner():
    cost = Cost(matrix=[[0, 1], [5, 0]])
    careful = {"careful": Cheapest(learner=Logistic(), loss=cost)}
    recorded = declare_learners(careful, [Brier()])["careful"]["costs"]
    assert recorded == {"use": "cost", "params": {"matrix": [[0, 1], [5, 0]]}}
    assert "costs" not in declare_learners(careful, [Brier(), cost])["careful"]
