import json

import numpy as np
import pytest
from scipy import stats

import arena
import known_supremum
from arena.adversary.attack import confirm, prepare_search
from arena.adversary.goals import regret_goal

pytestmark = pytest.mark.usefixtures("in_process")


class Touchy(arena.Strategy):
    """The wider the gap, the more a coin loses. But wide gaps go wrong, each `fault` in its way."""

    gap: float = arena.param(0.5, low=0.0, high=4.0)
    idle: float = arena.param(0.0, low=0.0, high=1.0)
    fault: str = arena.param("none", search=False)

    def __post_init__(self):
        if self.gap > 2 and self.fault == "refuses":
            raise arena.InputError("too wide")
        if self.gap > 2 and self.fault == "constructor":
            raise KeyError("too wide")

    def sample(self, rng, n):
        if self.gap > 2 and self.fault == "sample":
            raise RuntimeError("too wide")
        y = rng.integers(2, size=n)
        X = rng.normal(self.gap * (y[:, None] - 0.5), size=(n, 1))
        return X + 1000 * (self.gap > 2 and self.fault == "learner"), y


class Brittle(arena.Learner):
    """The sign of the feature. It fails on large ones."""

    def fit(self, X, y, seeds):
        if X.max() > 100:
            raise OverflowError("too large")
        return arena.LinearRule(np.ones((len(X), 1)), np.zeros(len(X)))


def touchy(fault="none", search=None, **settings):
    learners = {"coin": "coin", "brittle": Brittle()}
    settings = {"n": 10, "test_size": 100, "precision": 0.02} | settings
    entry = {"use": Touchy(fault=fault)} | ({"search": search} if search else {})
    return arena.Tournament(learners, {"t": entry}, **settings)


def test_the_exact_error_agrees_with_a_separate_quadrature():
    assert known_supremum.nearest_mean_error(1, 1.0, 10) == pytest.approx(0.31753782, abs=1e-7)
    assert known_supremum.nearest_mean_error(1, 2.56, 10) == pytest.approx(0.10580473, abs=1e-7)


@pytest.mark.parametrize("family", known_supremum.FAMILIES)
def test_it_comes_within_five_percent_of_a_known_supremum(family):
    supremum = known_supremum.supremum(*known_supremum.FAMILIES[family][1])
    found = known_supremum.tournament(family).attack("nearest_mean", budget=150)
    assert found.found
    exact = known_supremum.regret(found.params["dim"], found.params["distance"], found.n // 2)
    assert 0.95 * supremum <= exact <= 1.000001 * supremum
    width = found.regret.high - found.regret.low
    assert width / 2 <= 0.0025
    # One interval in twenty may miss, but by more than its half-width only one in ten thousand.
    assert found.regret.estimate == pytest.approx(exact, abs=width)


@pytest.mark.slow
def test_the_interval_on_a_witness_covers_its_exact_regret():
    misses, seeds = 0, 100
    for seed in range(seeds):
        tournament = known_supremum.tournament("distance", seed=seed, precision=0.01)
        found = tournament.attack("nearest_mean", budget=8)
        exact = known_supremum.regret(10, found.params["distance"], 5)
        misses += not found.regret.low <= exact <= found.regret.high
    assert misses <= stats.binom.isf(0.001, seeds, 0.05)


def coins(stream, seed):
    learners = {"a": "coin", "b": {"use": "coin", "params": {"stream": stream}}}
    family = {"f": {"use": "gaussian", "params": {"dim": 1}, "search": ["distance"]}}
    settings = {"n": 10, "test_size": 32, "margin": 0, "replications": 128, "seed": seed}
    return arena.Tournament(learners, family, **settings).attack("a", budget=12)


def test_luck_in_the_search_does_not_reach_the_reported_regret():
    attacks = [coins(1, seed) for seed in range(60)]
    assert sum(each.found for each in attacks) <= stats.binom.isf(0.001, len(attacks), 0.025)
    seen = np.array([each.families[0].best["a"][-1] for each in attacks])
    reported = np.array([each.regret.estimate for each in attacks])
    error = reported.std() / len(reported) ** 0.5
    assert abs(reported.mean()) < 3.5 * error < seen.mean()


def test_identical_learners_never_lose():
    for attack in (coins(0, seed) for seed in range(3)):
        assert not attack.found
        assert (attack.regret.low, attack.regret.high) == (0, 0)
        assert "no real loss" in str(attack)


def test_it_beats_random_search_on_ten_parameters():
    family = {"f": {"use": "gaussian", "search": {"all": "all", "dim": [2, 12]}}}
    tournament = arena.Tournament(["lda", "logistic"], family, n=40, precision=0.01)
    with tournament.engine() as engine:
        search = prepare_search(engine, engine.learners, 300)
        (own,) = search.families
        points = np.random.default_rng(0).random((300, own.space.dimension))
        search.look_at([own.candidate(own.space.values(point), 300) for point in points])
        goal = regret_goal(search.names, search.names.index("lda"))
        at_random = confirm(search, goal, engine.learners)[1].inference().C.estimate[1, 0]
    assert tournament.attack("lda", budget=300).regret.estimate >= 1.5 * at_random > 0


def test_it_says_which_parameter_matters():
    found = touchy().attack("coin", budget=40)
    assert found.params["gap"] > 3.5
    assert {each.parameter: each.matters for each in found.influences} == {
        "gap": True,
        "idle": False,
    }


class Cliff(Touchy):
    """Only the probe of `gap` at its lower end goes wrong."""

    def __post_init__(self):
        if self.gap == 0 and self.fault == "refuses":
            raise arena.InputError("no gap")

    def sample(self, rng, n):
        if self.gap == 0:
            raise RuntimeError("no gap")
        return super().sample(rng, n)


@pytest.mark.parametrize("fault", ["refuses", "none"])
def test_a_parameter_whose_probes_cannot_be_played_is_not_called_harmless(fault):
    family = {"t": Cliff(gap=4.0, fault=fault)}
    tournament = arena.Tournament({"coin": "coin", "b": Brittle()}, family, n=10, replications=64)
    found = tournament.attack("coin", budget=1)
    text = " ".join(str(found).split())
    assert found.untested == ["gap"]
    assert "No one parameter matters" not in text
    failed = [(each.entry["params"]["gap"], each.first.cause) for each in found.failed_probes]
    assert failed == ([] if fault == "refuses" else [(0, "RuntimeError: no gap")])
    assert ("no gap" in text) == (fault != "refuses")


def test_a_report_made_later_opens_with_the_attack(tmp_path):
    touchy().attack("coin", budget=5, out=tmp_path, report=False)
    arena.Result.load(tmp_path).report(tmp_path)
    assert "Where coin loses most" in (tmp_path / "report.html").read_text()


def test_its_report_has_the_progress_of_the_search(tmp_path):
    found = touchy().attack("coin", budget=8, out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "The largest regrets found in t," in page
    assert "Which parameters matter" in page
    assert "changed alone to" in page
    assert "safest" not in page
    assert "plays it again" not in page
    search = arena.Result.load(tmp_path).result.search
    assert (search.families, search.fixed_max_regret) == (found.families, None)


def test_new_splits_of_a_table_are_not_called_fresh_data(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    rows = np.column_stack([rng.normal(1.5 * y), y])
    np.savetxt(tmp_path / "t.csv", rows, "%g", ",", header="x,y", comments="")
    table = {"use": "table", "params": {"path": tmp_path / "t.csv", "target": "y"}}
    tournament = arena.Tournament(
        ["coin", "lda"], {"t": table | {"search": {"n": [30, 33]}}}, n=2, replications=64
    )
    for outcome in (tournament.attack("coin"), tournament.run()):
        text = " ".join(str(outcome).split())
        assert "measured on new splits of the same rows" in text
        assert "fresh data" not in text


def test_a_strategy_with_settings_beside_its_parameters_is_not_searched_without_them():
    class Shifted(Touchy):
        def __init__(self, shift=0, **values):
            super().__init__(**values)
            self.shift = shift

    with pytest.raises(arena.InputError, match="parameters alone do not rebuild it"):
        arena.Tournament(["coin", "lda"], [Shifted(shift=3)], n=10).attack("coin", budget=2)


def test_a_repeated_modifier_is_printed_as_it_was_played():
    twice = [{"label_noise": {"rate": 0.01}}, {"label_noise": {"rate": 0.3}}]
    entry = {"use": "xor", "modifiers": twice, "search": {"label_noise.rate": [0.1, 0.2]}}
    found = arena.Tournament(["lda", "qda"], {"f": entry}, n=20, replications=8).attack(
        "lda", budget=3
    )
    printed, played = (
        [each["params"].get("rate", 0.1) for each in modifiers]
        for modifiers in (found.entry["modifiers"], found.modifiers)
    )
    assert printed == played
    assert played[0] == 0.01


@pytest.mark.parametrize("fault", ["refuses", "constructor", "sample", "learner"])
def test_a_failed_or_refused_candidate_is_counted_and_never_wins(fault):
    # Scored as the majority rule, a failed fit would be the brittle learner's only loss.
    # At a gap of 0 the two would tie, and one interval in forty would show a loss.
    found = touchy(fault, {"gap": [0.5, 4]}, on_failure="majority").attack("brittle", budget=20)
    (family,) = found.families
    assert not found.found
    assert found.params["gap"] <= 2
    assert (family.refused > 0, family.failed > 0) == (fault == "refuses", fault != "refuses")
    assert ("too large" if fault == "learner" else "too wide") in " ".join(str(found).split())


def test_a_failed_candidate_can_be_replayed_from_its_entry():
    failed = touchy("learner").attack("coin", budget=20).families[0].failures[0]
    entries = {failed.name: failed.entry | {"use": Touchy}}
    with pytest.raises(OverflowError):
        arena.Tournament({"brittle": Brittle()}, entries).replay(
            failed.learner, failed.name, failed.first.replication
        )


def test_without_one_playable_candidate_there_is_no_answer():
    family = {"t": {"use": Touchy(fault="refuses"), "search": {"gap": [3, 4]}}}
    with pytest.raises(arena.RunError, match=r"(?s)No candidate.*too wide"):
        arena.Tournament(["coin", "lda"], family, n=10).attack("coin", budget=10)


def test_a_small_family_is_tried_in_full_and_a_limit_refuses_only_its_own_candidates():
    family = {"use": "gaussian", "params": {"prior": 0.1}, "search": {"n": [3, 12]}}
    tournament = arena.Tournament(
        ["majority", "coin"], {"f": family}, n=10, sampling="fixed", replications=8
    )
    (searched,) = tournament.attack("coin").families
    assert (searched.exhausted, searched.evaluated[-1], searched.refused) == (True, 10, 3)


def test_a_strategys_own_n_is_not_the_training_size():
    class Counted(Touchy):
        n: int = arena.param(1, low=1, high=3)

    tournament = arena.Tournament(["coin", "lda"], [Counted()], n=20, replications=8)
    assert tournament.attack("coin", budget=8).n == 20


def test_the_printed_yaml_reproduces_the_very_case(tmp_path):
    entry = {"use": "xor", "modifiers": ["label_noise"], "search": ["distance", "label_noise.rate"]}
    found = arena.Tournament(["lda", "qda"], {"1e3: #x": entry}, n=[20, 30], precision=0.02).attack(
        "lda", budget=20
    )
    file = tmp_path / "pasted.yaml"
    file.write_text(f"learners: [lda, qda]\nprecision: 0.02\n{found.to_yaml()}")
    pasted = arena.load(file).run()
    assert pasted.cases[0].name == found.case
    assert pasted.C.estimate[1, 0] == found.regret.estimate


def test_it_leaves_a_tournaments_result_alone(tmp_path):
    touchy().run(out=tmp_path, report=False)
    before = (tmp_path / "result.json").read_bytes()
    found = touchy().attack("coin", budget=5, out=tmp_path, report=False)
    assert (tmp_path / "result.json").read_bytes() == before
    assert json.loads((found.folder / "attack.json").read_text()) == found.to_dict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("coyn",), "Did you mean 'coin'"),
        (("coin", "coin"), "its own rival"),
        (("coin", None, 0), "search_budget"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(arena.InputError, match=message):
        touchy().attack(*arguments)
