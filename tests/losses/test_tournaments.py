"""Whole tournaments under each loss, against values that are known exactly."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score, make_scorer

import arena
from arena.game import TableNoise, summarise
from arena.tables import TableStrategy
from commandline import run_json, write

pytestmark = pytest.mark.usefixtures("in_process")

COST = {"cost": {"matrix": [[0, 1], [5, 0]]}}
LINEAR = {"linear": {"use": "linear", "params": {"dim": 5, "noise": 1.0, "signal": 1.0}}}


def gaussian(**params):
    return {"gaussian": {"use": "gaussian", "params": params}}


def assert_agrees(verdict, exact, exact_error=0.0):
    """For each learner on one case, in the target's own units."""
    scale = verdict.measure.scale[0]
    error = np.hypot(verdict.loss.standard_error[:, 0] * scale, exact_error)
    z = (verdict.loss.estimate[:, 0] * scale - exact) / error
    assert np.abs(z).max() < 4, z


def verdicts(result):
    return {result.scored_by: result, **result.other_losses}


class Bare(arena.Modifier):
    """Its base, without any formula."""

    def sample(self, rng, n):
        return self.base.sample(rng, n)


class Bayes(arena.Learner):
    """The best rule for unit normals whose means are 2 apart, along the one feature."""

    def fit(self, X, y, seeds):
        return arena.LogOddsRule(np.full((len(X), 1), 2.0), np.zeros(len(X)))


class Apart(arena.GaussianMixture):
    def components(self):
        return [arena.Component(0, [-1.0]), arena.Component(1, [1.0])]


@pytest.mark.parametrize("strategy", [Apart(), Bare(base=Apart())], ids=["formulas", "labels"])
def test_the_bayes_rule_has_its_known_loss_of_each_kind(strategy):
    losses = ["auc", "brier", "log_loss", COST, "balanced_error", "error"]
    learners = {"bayes": {"use": Bayes, "decide": "cheapest"}}
    result = arena.Tournament(learners, [strategy], loss=losses, n=10, replications=400).run()
    moved = -np.log(5) / 2
    missed, false = norm.cdf(moved - 1), norm.cdf(-moved - 1)
    exact = {"auc": 1 - 0.92135, "brier": 0.11240, "log_loss": 0.35632, "cost": 0.30019}
    exact |= {"balanced_error": (missed + false) / 2, "error": (missed + false) / 2}
    for name, verdict in verdicts(result).items():
        assert_agrees(verdict, exact[name], exact_error=3e-6)
    if isinstance(strategy, Apart):
        least = [verdicts(result)[name].measure.least[0] for name in list(exact)[:4]]
        assert least == pytest.approx(list(exact.values())[:4], rel=0.04)


@pytest.mark.parametrize("is_bare", [False, True])
@pytest.mark.parametrize(("dim", "distance", "n"), [(1, 1, 10), (5, 2, 40)])
def test_lda_has_its_known_auc(dim, distance, n, is_bare):
    ideal, right_way = norm.cdf(distance / 2**0.5), norm.cdf(distance * n**0.5 / 2)
    exact = ideal * right_way + (1 - ideal) * (1 - right_way) if dim == 1 else 0.8977
    strategy = gaussian(dim=dim, distance=distance)

    class Prior(Bare):
        def class_prior(self):
            return 0.5

    strategy["gaussian"]["modifiers"] = [Prior] if is_bare else []
    result = arena.Tournament(
        ["lda"], strategy, loss="auc", n=n, sampling="fixed", replications=3000
    ).run()
    assert_agrees(result, 1 - exact, exact_error=1e-4)


@pytest.mark.parametrize("modifiers", [[], [Bare]], ids=["formulas", "targets"])
def test_regressors_have_their_known_risks(modifiers):
    learners = {
        "origin": {"use": "least_squares", "params": {"fit_intercept": False}},
        "least_squares": None,
        "ridge": {"use": "ridge", "params": {"alpha": 5, "fit_intercept": False}},
        "majority": None,
    }
    strategy = {"linear": LINEAR["linear"] | {"modifiers": modifiers}}
    losses = ["squared_error", "absolute_error"]
    result = arena.Tournament(learners, strategy, loss=losses, n=20, replications=4000).run()
    assert_agrees(result, [1 + 5 / 14, 1.05 * 18 / 13, 1.2437, 2 * 1.05], exact_error=2e-4)
    absolute = result.other_losses["absolute_error"]
    raw = absolute.loss.estimate[0, 0] * absolute.measure.scale[0]
    assert raw == pytest.approx(0.92516, abs=4 * absolute.loss.standard_error[0, 0] * 1.13)
    assert result.cases[0].scale == pytest.approx(2, rel=0.02)
    assert result.margin == 0.01


def test_the_unit_of_a_target_changes_no_verdict():
    class Scaled(arena.Modifier):
        name = "scaled"
        unit = 1.0

        def sample(self, rng, n):
            X, y = self.base.sample(rng, n)
            return X, self.unit * y

    class Large(Scaled):
        name = "scaled"
        unit = 2.0**40

    small, large = (
        arena.Tournament(
            ["least_squares", "knn"], {"a": {"use": "friedman1", "modifiers": [kind]}}, n=30
        ).run()
        for kind in (Scaled, Large)
    )
    np.testing.assert_allclose(small.C.high, large.C.high, atol=1e-9)
    assert large.cases[0].scale == pytest.approx(2.0**80 * small.cases[0].scale)


def test_least_squares_at_n_equal_to_d_is_capped_and_marked():
    result = arena.Tournament(["least_squares", "ridge"], LINEAR, n=6, replications=500).run()
    assert 2.5 < result.loss.estimate[0, 0] < 4
    assert result.loss.bounded[0, 0] > 0.3 > 0.02 > result.loss.bounded[1, 0]


def test_a_later_loss_changes_no_number_and_is_that_of_its_own_tournament():
    def play(loss):
        learners = ["lda", "knn", "forest", {"pick": {"select": ["lda", "knn"]}}]
        return arena.Tournament(learners, ["moons", "led"], loss=loss, n=30, replications=40).run()

    together, alone = play(["brier", "auc", "error"]), play("brier")
    assert (together.loss.estimate == alone.loss.estimate).all()
    for name in ("auc", "error"):
        # The selector goes by the first loss, so it differs.
        later, own = together.other_losses[name].loss.estimate, play(name).loss.estimate
        assert (later[:3] == own[:3]).all()
        assert (later[3] != own[3]).any()


def test_test_sets_that_lack_a_class_are_left_out_and_played_again():
    rare = {"use": "gaussian", "params": {"prior": 0.05, "dim": 2}}
    strategies = {"known": rare, "bare": rare | {"modifiers": [Bare]}}
    result = arena.Tournament(
        ["lda", "nearest_mean"],
        strategies,
        loss=["auc", "error"],
        n=200,
        test_size=20,
        precision=0.01,
    ).run()
    known, bare = result.loss.estimate.T
    assert (np.abs(known - bare) < 4 * np.hypot(*result.loss.standard_error.T)).all()
    shares = result.loss.replications / result.other_losses["error"].loss.replications
    assert (shares[:, 0] == 1).all()
    assert shares[:, 1] == pytest.approx(1 - 0.95**20, abs=0.05)
    assert not result.loss.failures.any()


def test_a_class_too_rare_for_any_test_set_is_named():
    class Rare(arena.GaussianMixture):
        def components(self):
            return [arena.Component(0, [-1.0]), arena.Component(1, [1.0], weight=1e-12)]

    tournament = arena.Tournament([Bayes], [Bare(base=Rare())], loss="auc", n=20, replications=5)
    with pytest.raises(arena.RunError, match=r"every class, as auc needs\. Raise `test_size`"):
        tournament.run()


def test_fewer_test_rows_than_classes_are_no_fault_of_a_learner():
    led = {"use": "led", "modifiers": [Bare]}
    with pytest.raises(arena.RunError, match="none of its test sets holds every class"):
        arena.Tournament(["lda"], [led], loss="auc", n=40, test_size=4, replications=3).run()


def test_the_cheapest_decision_beats_the_likeliest_under_costs_and_keeps_its_probabilities():
    learners = {name: name for name in ("logistic", "knn")}
    learners |= {f"careful {name}": {"use": name, "decide": "cheapest"} for name in learners}
    for loss in (COST, "balanced_error"):
        result = arena.Tournament(
            learners, gaussian(prior=0.15, dim=3), loss=[loss, "brier"], n=150, replications=200
        ).run()
        assert result.C.low[2, 0] > 0
        assert result.C.low[3, 1] > 0
        brier = result.other_losses["brier"].loss.estimate
        assert (brier[:2] == brier[2:]).all()


def test_a_scorer_is_a_loss_by_name_or_as_an_object_and_needs_a_range_for_intervals():
    losses = ["accuracy", make_scorer(f1_score), "f1", "neg_log_loss", "error"]
    strategy = {"a": {"use": "moons", "modifiers": [Bare]}}
    result = arena.Tournament(["lda", "qda"], strategy, loss=losses, n=40, replications=8).run()
    other = result.other_losses
    np.testing.assert_allclose(1 + result.loss.estimate, other["error"].loss.estimate)
    assert (other["f1"].loss.estimate == other["f1_score"].loss.estimate).all()
    assert np.isfinite(other["f1"].max_regret.high).all()
    assert np.isinf(other["neg_log_loss"].max_regret.high).all()
    assert set(other["neg_log_loss"].standing.values()) == {"undecided"}


@pytest.mark.parametrize("loss", ["balanced_error", "auc", "f1_macro", "roc_auc_ovr"])
def test_a_selector_picks_on_evidence_although_no_fold_holds_every_class(loss):
    learners = ["majority", "lda", {"pick": {"select": ["majority", "lda"]}}]
    result = arena.Tournament(learners, ["led"], loss=loss, n=30, replications=6).run()
    assert result.selectors["pick"].picks["lda"] == [1]


def test_a_candidate_that_always_fails_is_not_picked_where_every_decision_costs():
    class Fails(arena.Learner):
        def fit(self, X, y, seeds):
            raise ValueError("always")

    pick, loss = arena.Selector(learners={"a": Fails(), "b": Bayes()}), {"matrix": [[2, 3], [3, 2]]}
    result = arena.Tournament([pick], [Apart()], loss={"cost": loss}, n=30, replications=3).run()
    assert result.loss.estimate[0, 0] == pytest.approx(2 + norm.cdf(-1))


def test_the_formula_of_plain_error_does_not_pass_for_balanced_error():
    class OnlyError(Bare):
        def linear_error(self, w, b):
            return self.base.linear_error(w, b)

    rare = {"use": "gaussian", "params": {"prior": 0.1, "dim": 1, "distance": 1}}
    strategies = {"known": rare, "partly": rare | {"modifiers": [OnlyError]}}
    result = arena.Tournament(
        ["lda"], strategies, loss="balanced_error", n=60, replications=64
    ).run()
    known, partly = result.loss.estimate[0]
    assert partly == pytest.approx(known, abs=4 * np.hypot(*result.loss.standard_error[0]))


def test_scorers_take_a_training_set_of_one_class_and_accuracy_drops_no_test_set():
    rare = {"use": "gaussian", "params": {"prior": 0.03}, "modifiers": [Bare]}
    losses = ["average_precision", "accuracy", "error"]
    tournament = arena.Tournament(["lda"], [rare], loss=losses, n=20, test_size=30, replications=16)
    result = tournament.run()
    accuracy, error = (verdict.loss.estimate for verdict in result.other_losses.values())
    assert result.loss.one_class.any()
    assert not result.loss.failures.any()
    assert accuracy == pytest.approx(error - 1)
    assert "are left out of the average_precision" in " ".join(str(result).split())
    assert result.mean_loss_interval.low >= -1
    fits = result.to_frame(by="replication").query("scored_by == 'average_precision'")
    with pytest.raises(arena.InputError, match="lack a class"):
        tournament.replay("lda", result.cases[0].name, int(fits.loss.isna().argmax()))
    assert len(result.under("error").to_frame(by="replication")) == 16


class Labels(arena.Learner):
    """Written for two classes, with no probabilities."""

    def fit(self, X, y, seeds):
        assert y.max() <= 1
        return arena.LinearRule(np.ones(X.shape[::2]), np.zeros(len(X)))


@pytest.mark.parametrize(
    ("learner", "strategy", "loss", "message"),
    [
        (Labels, "led", None, "'led' has 10 classes, which the learner 'labels' cannot learn"),
        ("lda", "friedman1", None, "a numeric target, which the learner 'lda' .* a regressor"),
        (Labels, "xor", "brier", "'labels' .* gives no probabilities. Give it `calibrate: true`"),
        ({"use": Labels, "decide": "cheapest"}, "xor", None, "gives no probabilities"),
        ("knn", "friedman1", "auc", "has a numeric target, so it cannot be scored by the loss auc"),
        ("lda", "led", COST, "has 10 classes, so it cannot be scored by the loss cost"),
        ("lda", "led", "f1", "f1 is for two classes, so use f1_macro"),
        ("lda", "led", "roc_auc", "cannot be scored by the loss roc_auc: ValueError"),
        ("knn", ["xor", "friedman1"], None, "No loss compares classification with regression"),
        ("lda", "xor", "breir", "no loss 'breir'. Did you mean 'brier'"),
        ("lda", "xor", ["auc", "auc"], "listed twice"),
        ("lda", "xor", {"cost": {"matrix": [[0, 1]]}}, "square table"),
    ],
)
def test_what_cannot_be_served_is_refused_before_play(learner, strategy, loss, message):
    with pytest.raises(arena.InputError, match=message):
        arena.Tournament([learner], strategy, loss=loss, n=30).run()


def test_a_loose_loss_plays_from_a_file_and_wins_over_the_built_in_of_its_name(tmp_path):
    write(
        tmp_path / "mine.py",
        """
        import arena

        class Brier(arena.RowLoss):
            def span(self, facts):
                return 10

            def per_row(self, answers, y, facts):
                return 10.0 * (answers.predictions != y)
        """,
    )
    text = "plugins: [mine.py]\nloss: [brier, error]\nn: 20\nreplications: 20\n"
    file = write(tmp_path / "t.yaml", text + "learners: [knn]\nstrategies: [moons]")
    result = run_json(file)
    error = result["other_losses"]["error"]["loss"]["estimate"][0][0]
    assert result["scored_by"] == "brier"
    assert result["loss"]["estimate"][0][0] == pytest.approx(10 * error, rel=0.05)


def test_the_cost_of_the_commonest_class_is_covered_on_tables_of_even_classes():
    """Either class leads half of all tables, so majority's true cost is (0.5 + 2.5) / 2."""
    rng, tables = np.random.default_rng(0), {}
    for at in range(30):
        data = rng.normal(size=(200, 2)), rng.integers(2, size=200)
        tables[f"table {at}"] = TableStrategy(data=data)
    learners = {"majority": "majority", "careful": {"use": "majority", "decide": "cheapest"}}
    learners["zero"] = DummyClassifier(strategy="constant", constant=0)
    result = arena.Tournament(learners, tables, loss=COST, n=160, replications=32).run()
    loss = result.loss
    covered = np.abs(loss.estimate - [[1.5], [0.5], [2.5]]) <= 2 * loss.standard_error
    assert covered.sum(axis=1).min() >= 26  # 95% intervals do worse once in 60 runs
    assert np.median(loss.standard_error[1]) < 0.1


def test_a_suspected_jump_does_not_cancel_a_real_one():
    losses = [np.full(64, 2.5), np.full(64, 2.5)]
    summary = summarise(losses, TableNoise(200, 160, jumps=[0.6, 0.6]))
    assert summary.table_variance[0, 1] == pytest.approx(0.36)


class InPlace(arena.Loss):
    part: str = arena.param("y")

    def span(self, facts):
        return 1.0

    def score(self, answers, truth):
        shared = getattr(truth if hasattr(truth, self.part) else answers, self.part)
        if shared is not None:
            shared[:] = 0
        return np.zeros(len(truth.y))


@pytest.mark.parametrize(
    "part",
    [
        *("y", "conditional", "indicators", "class_counts", "sizes"),
        *("predictions", "probabilities", "scores"),
    ],
)
def test_a_loss_cannot_change_what_other_losses_and_learners_share(part):
    tournament = arena.Tournament(["knn"], gaussian(), n=20, loss=InPlace(part=part))
    with pytest.raises(arena.ArenaError, match="read-only"):
        tournament.run()
