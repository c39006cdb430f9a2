import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyRegressor
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC

import arena
from arena.cli import app
from arena.commands import league
from arena.commands.rate import league_with
from arena.config import suites
from commandline import numbers, write

pytestmark = pytest.mark.usefixtures("in_process")

CASES = {"correlated", "stripes", "topics", "linear", "doppler"}


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    """A small league, with a cache of its own: a few cases, and the quickest rivals."""
    read = suites.read_yaml

    def few(path):
        themes = read(path)[0].items()
        return [{theme: {k: v for k, v in own.items() if k in CASES} for theme, own in themes}]

    quick = {
        suite: {label: rivals[label] for label in (next(iter(rivals)), "knn")}
        for suite, rivals in league._RIVALS.items()
    }
    monkeypatch.setattr(suites, "read_yaml", few)
    monkeypatch.setattr(league, "_RIVALS", quick)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/learner-arena"


def rivals_losses(rating):
    return rating.loss.estimate[:-1].tolist()


class Hindsight(arena.Learner):
    """Knows the best rule for the suite's stripes, and learns nothing."""

    def fit(self, X, y, seeds):
        return self

    def predict(self, X):
        from arena_strategies import Stripes

        if X.shape[2] != 2:
            return np.zeros(X.shape[:2], int)
        return (Stripes(stripes=3).posterior(X.reshape(-1, 2)) > 0.5).reshape(X.shape[:2]) * 1


def test_the_answer_agrees_with_the_losses_and_survives_saving(tmp_path):
    rating = arena.rate(Hindsight(), replications=128, out=tmp_path / "out")
    assert (rating.rated, rating.suite) == ("hindsight", "classification-1")
    assert [case.name for case in rating.cases] == ["correlated", "stripes"]
    assert rating.left_out == {"topics": "it cannot learn that kind of target"}
    losses = rating.loss.estimate
    assert rating.behind.estimate == pytest.approx(losses[-1] - losses[:-1].min(axis=0))
    assert rating.only_winner == ["stripes"]
    assert vars(rating.place) == {"estimate": 4, "low": 4, "high": 4}
    text = " ".join(str(rating).split())
    for claim in ("place 4 of 4", "On stripes it is the only winner", "all learners: topics."):
        assert claim in text
    loaded = arena.Result.load(tmp_path / "out")
    assert (type(loaded), loaded.to_dict(), str(loaded)) == (
        arena.Rating,
        rating.to_dict(),
        str(rating),
    )
    assert loaded.pictures
    assert "Where it stands" in (tmp_path / "out/report.html").read_text()
    assert {"standings.tex", "rivals.tex"} <= {f.name for f in loaded.report(tmp_path, "latex")}


def test_its_simplest_failure_holds_in_a_tournament_of_its_own(monkeypatch):
    monkeypatch.setattr(sys.modules["arena.commands.rate"], "_BUDGET", 6)
    rating = arena.rate("lda", replications=64)
    found = rating.simplest
    assert (found.family, found.rival) == ("stripes", "knn")
    assert "simplest confirmed failure" in " ".join(str(rating).split())
    learners = {"lda": "lda", "knn": {"use": "knn", "standardize": True}}
    again = arena.Tournament(learners, {"found": found.entry}, replications=256, seed=5).run()
    assert 0 < found.regret.low < again.max_regret.estimate[0] < found.regret.high


def test_a_regressor_plays_the_other_suite_and_a_rivals_name_stays_the_rivals():
    rating = arena.rate(DummyRegressor(), name="ridge", replications=4)
    assert (rating.suite, rating.scored_by) == ("regression-1", "squared_error")
    assert rating.learners == ["ridge", "knn", "selector", "ridge_rated"]


def test_the_rivals_are_computed_once_for_any_model_and_folder(tmp_path, monkeypatch, caplog):
    first = arena.rate("lda", replications=4)
    monkeypatch.chdir(tmp_path)
    second = arena.rate(LinearDiscriminantAnalysis(), replications=4, out="out", report=False)
    assert rivals_losses(second) == rivals_losses(first)
    assert (first.fits.computed, second.fits.computed) == (4 * 3 * 4, 3 * 4)
    assert (first.fits.reused, second.fits.reused) == (0, 3 * 3 * 4)
    assert not caplog.records


@pytest.mark.parametrize("damage", ["flipped", "cut", "text", "unwritable"])
def test_a_damaged_cache_changes_no_number(cache, damage):
    sound = arena.rate("lda", replications=4)
    (file,) = cache.iterdir()
    content = np.frombuffer(file.read_bytes(), np.uint8).copy()
    content[100::97] ^= 1
    file.write_bytes({"flipped": content, "cut": file.read_bytes()[:5000]}.get(damage, b"text"))
    if damage == "unwritable":
        file.unlink()
        cache.rmdir()
        cache.write_text("")
    again = arena.rate("lda", replications=4)
    assert numbers(again) == numbers(sound)
    assert again.fits.computed > 3 * 4
    if damage != "unwritable":
        assert arena.rate("lda", replications=4).fits.computed == 3 * 4


def test_two_ratings_at_once_share_the_cache():
    inner = []
    outer = arena.rate(
        "lda", replications=4, on_verdict=lambda _: inner.append(arena.rate("qda", replications=8))
    )
    assert arena.rate("qda", replications=8).fits.computed == 3 * 8  # The longer cells stayed.
    assert rivals_losses(arena.rate("qda", replications=4)) == rivals_losses(outer)
    assert inner[0].rated == "qda"


def test_a_case_on_which_it_fails_is_left_out_and_named():
    rating = arena.rate(MultinomialNB(), replications=4)
    assert [case.name for case in rating.cases] == ["topics"]
    assert rating.left_out.keys() == {"correlated", "stripes"}
    assert "Negative values" in " ".join(str(rating).split())
    assert not rating.failures


def test_rare_failures_count_against_it_and_constant_ones_leave_no_rating():
    class Flaky(Hindsight):
        share: float = arena.param(0.2)

        def fit(self, X, y, seeds):
            assert (seeds >= self.share * 2**32).all(), "bad luck"
            return self

    rating = arena.rate(Flaky(), replications=32)
    assert {cell.case for cell in rating.failures} == {"correlated", "stripes"}
    with pytest.raises(arena.RunError, match=r"on no case.*bad luck"):
        arena.rate(Flaky(share=1), replications=4)


def test_a_loss_leaves_out_what_it_cannot_score_and_the_rivals_aim_at_it():
    rating = arena.rate("lda", loss={"cost": {"matrix": [[0, 1], [5, 0]]}}, replications=16)
    assert rating.left_out == {"topics": "the loss cannot score that kind of target"}
    assert rating.behind.estimate[0] > 0.05  # LDA is the right model, but ignores the costs.


def test_every_real_rival_is_prepared_for_a_loss_of_probabilities(monkeypatch):
    monkeypatch.undo()
    learners = league_with("lda", loss="brier").design.learners
    assert isinstance(learners["svm"], arena.Calibrated)
    assert learners["svm_tuned"].loss.name == learners["selector"].loss.name == "brier"


@pytest.mark.parametrize(
    ("model", "loss", "message"),
    [
        ("forest", None, "--loss error, or --loss squared_error"),
        (SVC(), "squared_error", "SVC is a classifier, which the loss squared_error cannot"),
        (DummyRegressor(), "auc", "is a regressor"),
        ("mine.py", None, "mine.ClassName --plugin mine.py"),
        ("sklearn.svm.SCV", None, "^sklearn.svm has no 'SCV'"),
        ("sklearn.cluster.KMeans", None, "must be a classifier or a regressor"),
        ({"use": "qda", "grid": {"reg_param": [0, 1]}}, None, "one model at a time"),
    ],
)
def test_a_mistake_is_named(model, loss, message):
    with pytest.raises(arena.InputError, match=message):
        arena.rate(model, loss=loss)


def test_a_slow_model_gets_a_forecast(monkeypatch, caplog):
    monkeypatch.setattr(sys.modules["arena.commands.rate"], "_SECONDS_WORTH_A_FORECAST", 0)
    arena.rate("lda", replications=4)
    assert "--time-limit" in caplog.text


def invoke(*arguments):
    done = CliRunner().invoke(app, [*arguments, "--json", "--no-report"], catch_exceptions=False)
    return json.loads(done.stdout)


@pytest.mark.slow
def test_the_command_rates_a_class_in_a_file_whose_plugins_replace_no_rival(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    source = """
        import arena
        from sklearn.naive_bayes import GaussianNB
        class Model(GaussianNB): pass
        class Logistic(arena.Learner):
            def fit(self, X, y, seeds): raise ValueError
    """
    write(tmp_path / "mine.py", source)
    command = "rate", "mine.Model", "--plugin", "mine.py", "--replications", "4"
    assert np.sum(invoke(*command, "--dry-run")["to_compute"]) == 4 * 3 * 4
    rating = invoke(*command, "--time-limit", "10m")
    assert (rating["rated"], rating["failures"]) == ("Model", [])
    assert (tmp_path / "arena-results/rate-Model/result.json").exists()


@pytest.mark.slow
def test_a_strategy_challenges_the_league_of_its_kind_without_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    source = """
        import arena, numpy as np
        class Bowl(arena.Strategy):
            def output_space(self): return arena.Reals()
            def sample(self, rng, n):
                X = rng.uniform(-1, 1, (n, 1))
                return X, X[:, 0] ** 2 + rng.normal(scale=0.01, size=n)
    """
    write(tmp_path / "bowl.py", source)
    (record, *_) = invoke("challenge", "bowl.py", "--budget", "1")["raised"]
    assert (record["used"], record["case"], record["taken_from"]) == ("ridge", "bowl", "doppler")
