"""Simplest failures, difficulty, typical regret and maps, against exact losses."""

import numpy as np
import pytest
from scipy import stats

import arena
import known_supremum
import planted
from arena.adversary.attack import prepare_search, worst_case
from arena.adversary.goals import Goal, regret_goal
from arena.adversary.simplest import shrink
from arena.adversary.space import rounder
from arena.adversary.surrogates import Guide, Standings
from arena.adversary.survey import typical_regret
from arena.contracts.params import Parameter

pytestmark = pytest.mark.usefixtures("in_process")


def words(outcome, full=False):
    return " ".join(outcome.to_text(full).split())


def exact_regret(changes, causes):
    errors = planted.errors(planted.as_values(changes), causes)
    return errors[0] - errors.min()


def test_the_simplest_failure_names_the_planted_parameters_at_round_values(tmp_path):
    found = planted.tournament((3, 8)).attack("weak", budget=80, out=tmp_path, report=False)
    changes, regret = found.simplest.changes, found.simplest.regret
    assert changes.keys() == {"p3", "p8"}
    assert set(changes.values()) <= {0.7, 0.8}
    assert regret.estimate == pytest.approx(
        exact_regret(changes, (3, 8)), abs=regret.high - regret.low
    )
    assert regret.high >= 0.8 * found.regret.low
    assert found.simplest.case == f"f[p3={changes['p3']},p8={changes['p8']}]"
    assert f"p3 (knob p3) is {changes['p3']}" in found.sentences()[0]
    assert len(str(found).splitlines()) <= 27
    assert arena.Result.load(tmp_path).simplest == found.simplest


def test_cases_without_ranges_are_searched_over_their_declared_ones():
    tournament = planted.tournament((5,), entry={"n": planted.N})
    with tournament.engine() as engine:
        search = prepare_search(engine, engine.learners, 40)
        assert worst_case(search, "weak", engine.learners).simplest.changes.keys() == {"p5"}


def test_a_tournament_plays_and_lists_each_simplest_failure():
    result = planted.tournament((5,), search_budget=60).run()
    (weak,) = (found for found in result.search.simplest if found.learner == "weak")
    assert weak.changes.keys() == {"p5"}
    losses = result.loss.estimate[:, [case.name for case in result.cases].index(weak.case)]
    assert weak.regret.estimate == pytest.approx(losses[0] - losses.min())
    assert weak.entry in [case.entry for case in result.search.found]
    assert f"f: p5={weak.changes['p5']}" in words(result)
    assert "near chance" not in words(result)


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0.734, [0.7, 0.8, 0.73, 0.74]), (0.99, [0.9]), (-0.5, []), (0.0, []), (-0.17, [-0.2, -0.1])],
)
def test_rounder_values_stay_in_the_range(value, expected):
    assert rounder(Parameter(low=-0.99, high=0.99, kinds=(float,)), value) == expected


def test_under_bounds_it_reaches_the_constrained_supremum_and_keeps_within_them():
    bounds = known_supremum.BOUNDS
    supremum = known_supremum.supremum(10, 5, bounds)
    assert supremum < 0.9 * known_supremum.supremum(10, 5)
    tournament = known_supremum.tournament("distance", difficulty=bounds, precision=0.005)
    found = tournament.attack("nearest_mean", budget=60)
    assert known_supremum.regret(10, found.params["distance"], 5) >= 0.95 * supremum
    for distance in (found.params["distance"], found.simplest.changes["distance"]):
        assert bounds[0] <= stats.norm.sf(distance / 2) <= bounds[1]


def test_neighbours_tell_the_best_candidate_from_the_luckiest_and_a_narrow_peak_stays():
    rng, goal = np.random.default_rng(0), Goal((1,), (0,), "")
    with planted.tournament((3,), entry={"search": ["p3"]}).engine() as engine:
        (family,) = prepare_search(engine, engine.learners, 101).families
    members = [family.candidate({"p3": at / 100}, 101) for at in range(101)]

    def best(leads):
        for member, lead in zip(members, leads, strict=True):
            member.halves = np.column_stack([rng.normal(lead, 0.2, 2), np.zeros(2)])
            member.losses = member.halves.mean(axis=0)
        return Standings([Guide(family)]).best(goal, 1).candidates[0].values["p3"]

    slope = np.linspace(0, 1, 101)
    # By its own result alone, the best is about 0.92 on average.
    assert np.mean([best(slope) for _ in range(20)]) > 0.97
    assert best(slope + 2 * (slope == 0.3)) == 0.3


def test_a_case_that_only_breaks_the_bounds_is_eased_back_and_not_given_up():
    """p3 alone makes the case too hard. The other changes only keep it within the bounds."""

    class Bounded(planted.Planted):
        def bayes_error(self):
            return max(self.p3 / 40 - (self.p0 + self.p1 - 0.4) / 200, 0)

    entry = {"use": Bounded(causes=(3,)), "search": "all"}
    with planted.tournament((3,), entry=entry, difficulty=[0, 0.0171]).engine() as engine:
        search = prepare_search(engine, engine.learners, 1)
        goal = regret_goal(search.names, search.names.index("weak"))
        changes = {"p0": 0.4, "p1": 0.4, "p3": 0.75}
        search.look_at([witness := search.families[0].variation(changes)])
        (shrunk,) = shrink(search, {goal: (witness, exact_regret(changes, (3,)))}).values()
    assert shrunk.candidate.changes.keys() == {"p3"}
    assert shrunk.candidate.changes["p3"] <= 0.684


def test_narrow_bounds_leave_enough_random_members():
    tournament = known_supremum.tournament("distance", difficulty=[0.02, 0.05], replications=8)
    assert tournament.attack("nearest_mean", budget=60).families[0].members >= 6


def test_a_search_of_eight_learners_fits_a_screen_and_says_why_it_has_no_typical_regret():
    coins = {f"coin{at}": {"use": "coin", "params": {"stream": at}} for at in range(4)}
    learners = planted.LEARNERS | coins | {"chooser": {"select": list(planted.LEARNERS)}}
    family = {"f": {"use": planted.Planted(causes=(3,)), "search": ["p3"]}}
    settings = {"n": 20, "test_size": 50, "replications": 32, "margin": 0.1}
    enough, few = (
        arena.Tournament(learners, family, search_budget=budget, **settings).run()
        for budget in (40, 4)
    )
    assert len(str(enough).splitlines()) <= 27
    assert "typical" in str(enough)
    assert "no typical regret: the budget gave too few random members" in words(few)
    assert "–" not in str(few)


class Slope(arena.Strategy):
    """It has no formula, so the best learner's loss stands for its difficulty."""

    noise: float = arena.param(1.0, low=0.05, high=3.0, log=True)

    def output_space(self):
        return arena.Reals()

    def sample(self, rng, n):
        X = rng.normal(size=(n, 1))
        return X, X[:, 0] + rng.normal(scale=self.noise, size=n)


def slope(**settings):
    family = {"line": {"use": Slope, "search": "all"}}
    settings = {"n": 30, "test_size": 100, "replications": 64, "search_budget": 30} | settings
    return arena.Tournament(["majority", "least_squares"], family, **settings)


def test_without_a_formula_the_best_learner_sets_the_difficulty():
    result = slope(difficulty=[0.3, 0.9]).run()
    best = result.loss.estimate.min(axis=0)[1:]
    assert ((best >= 0.3) & (best <= 0.9)).all()
    assert best.min() < 0.4
    assert result.search.by_difficulty == []


def test_without_bounds_the_largest_regret_is_given_by_difficulty():
    result = slope(search_budget=100).run()
    assert result.search.by_difficulty
    for hard in result.search.by_difficulty:
        # The mean of 30 rows loses 1 + 1/30, whatever the noise.
        assert 0.5 < hard.max_regret[0] / (1 + 1 / 30 - hard.difficulty) < 1.1
    assert "or more" in words(result, full=True)


@pytest.mark.parametrize("bounds", [0.1, [0.1], [0.3, 0.1], ["easy", "hard"], [0, float("nan")]])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(arena.InputError, match=r"difficulty must be \[low, high\]"):
        slope(difficulty=bounds)


def test_bounds_that_no_candidate_meets_are_named():
    with pytest.raises(arena.RunError, match="Widen `difficulty`"):
        slope(difficulty=[3, 4]).attack("majority", budget=4)
    assert "No candidate of line lay within" in words(
        slope(difficulty=[3, 4], search_budget=4).run()
    )


class Either(arena.Strategy):
    """One of two features tells the class."""

    useful: int = arena.param(0, choices=(0, 1))
    gap: float = arena.param(0.5, low=0.0, high=4.0)

    def sample(self, rng, n):
        X, y = rng.normal(size=(n, 2)), rng.integers(2, size=n)
        X[:, self.useful] += self.gap * (2 * y - 1)
        return X, y


def test_nobody_is_called_the_safest_if_all_can_be_driven_to_chance():
    learners = {name: planted.LEARNERS[name] for name in ("weak", "second")}

    def verdict(learners):
        settings = {"n": 20, "test_size": 50, "replications": 128, "search_budget": 24}
        family = {"f": {"use": Either, "search": "all"}}
        return arena.Tournament(learners, family, **settings).run().sentences()[0]

    assert "each can be driven near chance" in (text := verdict(learners))
    assert "safest" not in text
    assert "`difficulty`, or add a selector" in text
    assert verdict(learners | {"both": {"select": list(learners)}}).startswith("both is the safest")


@pytest.mark.parametrize("seeds", [3, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("width", [0.6, 1e-6], ids=["broad weakness", "near ties"])
def test_the_intervals_on_typical_regret_cover_brute_force(width, seeds):
    exact, misses = planted.typical_regret((3, 8), width), 0
    for seed in range(seeds):
        with planted.tournament((3, 8), width, seed=seed).engine() as engine:
            search = prepare_search(engine, engine.learners, 200)
            search.explore([], 0.01)
            mean = typical_regret(search, search.families)
        own = exact[[list(planted.LEARNERS).index(name) for name in search.names]]
        misses += not ((mean.low <= own) & (own <= mean.high)).all()
        assert (mean.high - mean.low).max() < 0.25
    assert misses <= stats.binom.isf(0.01, seeds, 0.05)


def test_a_map_is_right_where_it_is_decided_and_takes_n():
    tournament = planted.tournament((3, 8), entry={"search": ["p3", "p8"]})
    found = tournament.attack("weak", "second", 8, map_over=["p3", "p8"])
    right = planted.decided_cells(found.result.search.map, (3, 8))
    assert 10 < len(right) < 49
    assert sum(right) >= 0.95 * len(right)
    assert found.plot("map").axes[0].get_xlabel() == "p3"
    with_n = tournament.attack("weak", "second", 2, map_over=["n", "p0"]).result.search.map
    assert [(values[0], values[-1]) for values in with_n.axes.values()] == [(1, 16), (0, 1)]
    with pytest.raises(arena.InputError, match="no such parameter"):
        tournament.attack("weak", map_over=["p3", "q"])
    with pytest.raises(arena.InputError, match=r"--modifier outliers\.$"):
        tournament.attack("weak", map_over=["p3", "outliers.rate"])
    assert "The report maps who wins where." in str(found)


@pytest.mark.parametrize(
    ("entry", "axes"),
    [
        ({"grid": {"useful": [0, 1], "gap": [0, 2]}}, ["useful", "gap"]),
        ({"grid": {"gap": [0, 2], "useful": [1]}, "n": [10, 20]}, ["n", "gap"]),
        ({"grid": {"gap": [0, 2]}}, None),
    ],
)
def test_a_grid_over_two_parameters_gets_a_map(entry, axes, tmp_path):
    learners = {name: planted.LEARNERS[name] for name in ("weak", "second")}
    settings = {"n": 10, "test_size": 50, "replications": 64}
    arena.Tournament(learners, {"g": {"use": Either} | entry}, **settings).run().save(tmp_path)
    maps = arena.Result.load(tmp_path).maps
    assert [list(found.axes) for found in maps] == ([axes] if axes else [])
    for found in maps:
        assert found.decided == [[False, True], [False, True]]
        assert found.best[1][1] == "second"


def test_an_attack_stacks_only_the_modifier_that_hurts(tmp_path):
    family = {"f": {"use": "gaussian", "params": {"dim": 2, "distance": 3}, "search": ["prior"]}}
    settings = {"n": 40, "test_size": 100, "replications": 64}
    tournament = arena.Tournament(["nearest_mean", "lda"], family, **settings)
    found = tournament.attack(
        "nearest_mean", budget=60, modifiers=["noise_features", "label_noise"]
    )
    assert [step["use"] for step in found.simplest.entry["modifiers"]] == ["noise_features"]
    assert "when the modifier noise_features is added" in words(found)
    assert "applied" not in words(found, full=True)
    entries = {"again": found.simplest.entry}
    again = arena.Tournament(["nearest_mean", "lda"], entries, **settings).run()
    assert again.C.estimate[1, 0] == pytest.approx(found.simplest.regret.estimate)


def test_a_map_over_a_setting_of_a_stacked_modifier_adds_that_modifier():
    family = {"f": {"use": "gaussian", "params": {"dim": 2}, "search": {"distance": [2, 3]}}}
    settings = {"n": 40, "test_size": 100, "replications": 32}
    found = arena.Tournament(["nearest_mean", "coin"], family, **settings).attack(
        "nearest_mean", budget=2, modifiers=["outliers"], map_over=["outliers.scale", "distance"]
    )
    drawn = found.result.search.map
    assert not found.found
    assert drawn.name == "f[+outliers]"
    assert all(drawn.decided[0])
    assert not all(drawn.decided[-1])


def test_an_attack_gives_its_budget_to_the_family_that_pays():
    families = {
        name: {"use": Either(useful=useful), "search": ["gap"]}
        for name, useful in (("harmless", 0), ("harmful", 1))
    }
    tournament = arena.Tournament(
        planted.LEARNERS | {"third": "coin"}, families, n=10, replications=16
    )
    found = tournament.attack("weak", "second", budget=40)
    tried = {family.name: family.evaluated[-1] for family in found.families}
    assert tried["harmless"] < 30 < 50 < tried["harmful"]
    assert [family.was_left for family in found.families] == [True, False]
