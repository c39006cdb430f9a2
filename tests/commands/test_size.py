import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import arena
from arena.commands.curves import sizes_up_to
from arena.game import Interval
from arena.sample_size import size_strategy, two_sample
from arena.sample_size.learning import Fall, Reach, reach_target
from arena.tables import TableStrategy
from arena_strategies.gaussian import Gaussian
from commandline import arena_command, write

PLUGIN = """
    import arena

    class Step(arena.Strategy):
        dim: int = arena.param(1, low=1, high=9)

        def sample(self, rng, n):
            y = rng.integers(2, size=n)
            return rng.normal(size=(n, self.dim)) + y[:, None], y
"""


def test_the_command_sizes_a_loose_plugin(tmp_path):
    write(tmp_path / "step.py", PLUGIN)
    options = "--plugin", "step.py", "--set", "dim=4", "--max-n", 16, "--workers", 0, "--no-report"
    done = arena_command("size", "--strategy", "step", *options, "--json", cwd=tmp_path)
    size = json.loads(done.stdout)
    # The classes are 2 apart, where the closed form gives 24 rows a dimension, less a little.
    assert 0.8 * 96 < size["n"] == size["discriminative"] < 1.05 * 96
    assert size["learning"]["falls"]["lda"]["trend"] == "falling"
    assert json.loads((tmp_path / "arena-results/step-size/size.json").read_text()) == size


def test_the_size_is_the_one_that_a_tournament_uses(in_process):
    size = arena.size(strategy="gaussian", params={"dim": 3}, seed=5, max_n=4)
    assert size.n == size_strategy(Gaussian(dim=3), seed=5).n


def test_rows_are_barely_enough_while_the_best_learner_still_gains(in_process):
    X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    y = (X[:, 0] + 0.8 * np.sin(9 * X[:, 1])) > 0
    size = arena.size(X, y, max_n=200)
    first_paragraph = " ".join(str(size).partition("\n\n")[0].split())
    assert (size.verdict, size.needed < 500) == ("borderline", True)
    assert first_paragraph.startswith("Barely enough rows: you have 500, and about ")
    assert {"knn", "forest"} <= set(size.learning.with_trend("falling"))
    assert size.learning.falls["logistic"].trend == "level"
    assert "still falling" in first_paragraph
    assert max(map(len, str(size).splitlines())) <= 80

    level = {name: replace(fall, trend="level") for name, fall in size.learning.falls.items()}
    slow = replace(size, learning=replace(size.learning, falls=level))
    assert "may still gain over 0.01, if slowly" in " ".join(str(slow).split())
    assert "half as many again" in " ".join(str(replace(size, n=400)).split())


@pytest.mark.parametrize(("event", "is_asked"), [("died", True), ("worse", False)])
def test_a_rare_event_that_the_alphabet_makes_class_0_is_pointed_out(in_process, event, is_asked):
    X = np.random.default_rng(0).normal(size=(100, 2))
    size = arena.size(X, np.where(X[:, 0] + X[:, 1] > 1.2, event, "well"), max_n=16)
    assert ("name it with --positive" in " ".join(str(size).split())) == is_asked


def test_many_rows_of_a_few_patients_are_not_called_enough(in_process):
    rng = np.random.default_rng(0)
    y = np.arange(400) // 20 % 2
    table = pd.DataFrame({"x": rng.normal(y), "visitor": np.arange(400) // 20, "y": y})
    assert arena.size(table.drop(columns="visitor"), "y", max_n=4).verdict == "enough"
    assert arena.size(table, "y", group="visitor", max_n=4).verdict == "borderline"


def test_the_target_errors_interval_holds_the_known_size(in_process):
    # LDA's exact expected error is 0.125121 on 40 rows of these classes.
    size = arena.size(Gaussian(dim=5, distance=2.56), target_error=0.125121, max_n=90)
    target = size.learning.target
    reach = target.by_learner["lda"]
    assert 33 < reach.low <= 40 <= reach.high < 48
    assert target.reach.n == min(each.n for each in target.by_learner.values() if each.n)
    assert target.by_learner["majority"] == Reach(None, None, None)


def test_an_error_below_the_bayes_error_is_not_reached(in_process):
    size = arena.size(Gaussian(dim=1, distance=2), target_error=0.1, max_n=8)
    assert size.learning.target.reach.n is None
    assert "not reached" in size.sentences()[1]
    assert f"{ndtr(-1):.4f}" in size.sentences()[1]


def test_a_target_is_met_where_the_curve_stays_under_it():
    curve = np.array([[0.1, 0.3, 0.1, 0.1]])
    target = reach_target(["a"], [5, 10, 40, 80], Interval(curve, curve - 0.1, curve + 0.15), 0.2)
    assert target.reach == Reach(20, 5, None)


@pytest.mark.parametrize("steps", [1, 2])
def test_every_curve_has_half_its_largest_size(steps):
    assert all(n // 2 in sizes_up_to(n, 3, steps) for n in range(2, 300))


def test_the_thesis_method_warns_and_gives_no_verdict(in_process):
    X, y = Gaussian(dim=1).sample(np.random.default_rng(0), 200)
    size = arena.size(X, y, method="thesis", max_n=4)
    assert size.verdict is None
    assert "Do not rely" in size.sentences()[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either a table"),
        ({"strategy": "gausian"}, "^There is no strategy 'gausian'. Did you mean 'gaussian'"),
        ({"strategy": "gaussian", "params": {"dims": 3}}, "Did you mean 'dim'"),
        ({"strategy": "gaussian", "target": "y"}, "goes with a table"),
        ({"strategy": "gaussian", "method": "histograms"}, "Did you mean 'histogram'"),
        ({"strategy": "gaussian", "target_error": 15}, "a share such as 0.15"),
        ({"strategy": "gaussian", "loss": "f1", "target_error": 0.6}, "give -0.7, not 0.6"),
        ({"strategy": "friedman1", "target_error": 40_000}, "not one in the target's units"),
        ({"strategy": "gaussian", "max_n": 0}, "max_n"),
        ({"strategy": "friedman1", "method": "histogram"}, "for two classes"),
        ({"prevalence": 0.1, "auc": 0.8}, "--predictors"),
        ({"predictors": 3, "auc": 0.8}, "a prevalence"),
        ({"predictors": 3, "r2": 0.2, "strategy": "gaussian"}, "no table, strategy"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(arena.InputError, match=message):
        arena.size(**arguments)


def test_a_study_is_planned_as_pmsampsize_does(tmp_path):
    options = "--predictors", 24, "--prevalence", 0.174, "--r2", 0.288, "--json"
    plan = json.loads(arena_command("size", *options, cwd=tmp_path).stdout)
    assert list(plan["riley"]["criteria"].values()) == [623, 662, 221]
    assert plan["needed"] == plan["for_ten_events"] == 1380
    assert not list(tmp_path.iterdir())
    assert str(arena.size(predictors=25, r2=0.2)).startswith("Collect 918 rows.")


def test_the_rule_of_ten_names_the_rarer_outcome():
    assert "ten non-events for each" in str(arena.size(predictors=12, prevalence=0.9, auc=0.8))


def test_a_target_error_is_put_in_the_measure_that_the_curves_show(in_process):
    X = np.random.default_rng(0).normal(size=(60, 2))
    size = arena.size(X, X.sum(axis=1) > 0, loss="auc", target_error=0.8, max_n=8)
    assert "A loss of 0.8 (AUC 0.2) is reached" in str(size)


def test_a_few_events_are_not_enough_however_low_the_error(in_process):
    y = np.arange(400) < 16
    X = np.random.default_rng(0).normal(size=(400, 3)) + np.outer(y, [2, 0, 0])
    size = arena.size(X, y, max_n=8)
    assert (size.verdict, size.for_ten_events) == ("not enough", 750)
    assert "no linear signal" not in str(size)


def test_a_loss_above_one_keeps_its_interval(in_process):
    # Ridge on 8 rows of noise does worse than the mean, whose squared error is 1 + 1/8.
    X, y = np.split(np.random.default_rng(0).normal(size=(2000, 4)), [3], axis=1)
    curves = arena.size(X, y[:, 0], max_n=8).learning
    assert curves.error.low[0, -1] < 1 + 1 / 8 < curves.error.high[0, -1]
    assert curves.error.low[curves.learners.index("ridge"), -1] > 1


def test_more_classes_are_sized_by_another_loss(in_process):
    size = arena.size(TableStrategy(dataset="iris"), loss="auc", max_n=30)
    assert (size.method, size.result.scored_by, size.verdict) == ("expected", "auc", "not enough")
    assert size.learning.shown[size.learning.learners.index("lda"), -1] > 0.95


def test_two_sample_matches_columns_by_name_and_ignores_identifiers(tmp_path):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(200, 2)), rng.normal([0, 0.6], size=(150, 2))
    pd.DataFrame({"id": range(200), "u": a[:, 0], "v": a[:, 1]}).to_csv(
        tmp_path / "a.csv", index=False
    )
    second = pd.DataFrame({"V": b[:, 1], "u": b[:, 0], "id": range(200, 350)})
    second.to_csv(tmp_path / "b.csv", sep=";", decimal=",", index=False)
    test = json.loads(arena_command("two-sample", "a.csv", "b.csv", "--json", cwd=tmp_path).stdout)
    assert (test["columns"], test["left_out"], test["reject"]) == (["u", "v"], ["id"], True)
    assert test["column_p_values"] == list(two_sample(a, b).column_p_values)
    assert str(arena.two_sample(tmp_path / "a.csv", second)).startswith("The samples differ")


def test_two_sample_takes_plain_sequences():
    assert arena.two_sample(range(50), range(40, 90)).reject
    assert str(arena.two_sample([1, 2, 3], [1, 2, 3])).startswith("No difference was found")


def test_the_report_of_a_size_opens_with_a_leak(in_process, tmp_path):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 2)) + 20 * y[:, None]
    size = arena.size(X, y, max_n=8, workers=0)
    assert str(size).startswith("Beware")
    page = size.report(tmp_path)[0].read_text()
    assert page.index("<h1>How many rows") < page.index("Beware") < page.index("enough rows")


def test_a_size_is_first_given_without_a_giveaway(in_process):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 2)) + [0, 20] * y[:, None]
    size = arena.size(X, y, max_n=8, workers=0)
    assert size.table.numeric == ["1"]
    assert size.with_giveaways.n == arena.size(X, y, keep=2, max_n=8, workers=0).n != size.n
    assert size.sentences()[-1].startswith("With '2', the KL size is")


def test_two_sample_takes_codes_and_categories():
    a, b = {"dose": [1, 2, 3, -9] * 20}, {"dose": [1, 2, 3, 99] * 20}
    assert arena.two_sample(a, b).reject
    assert arena.two_sample(a, b, missing=[-9, 99]).p_value == 1
    odd, even = ({"ward": list(range(start, 60, 2)) * 5} for start in (0, 1))
    assert arena.two_sample(odd, even, categorical="ward").p_value == 0.001


def test_a_steady_fall_is_not_called_noise(in_process, monkeypatch):
    monkeypatch.setattr("arena.commands.size.CURVE_CLASSIFIERS", ("logistic", "lda", "qda"))
    # With 20 columns, QDA's excess error is about 50/n.
    size = arena.size(strategy="gaussian", params={"dim": 20}, max_n=2000, workers=0)
    assert 0.01 < size.learning.falls["qda"].gain.low < size.learning.falls["qda"].gain.high < 0.04


@pytest.mark.parametrize("kinds", [4, 40])
def test_two_sample_tells_categories_apart_whatever_their_alphabetical_order(kinds):
    names = [f"ward {chr(0x3B1 + at // 20)}{chr(97 + at % 20)}" for at in range(kinds)]
    a, b = ({"ward": names[start::2] * 10} for start in (0, 1))
    assert arena.two_sample(a, b).p_value == 0.001
    assert arena.two_sample(a, a).p_value == 1


def test_a_wide_table_that_lines_separate_is_not_said_to_lack_signal(in_process):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 100)) + y[:, None]
    size = arena.size(X, y, workers=0)
    assert "weak_linear_signal" in size.flags
    assert "the measured curves" in size.sentences()[0]


def test_an_error_that_rose_is_not_said_to_fall_by_a_negative_amount(in_process):
    size = arena.size(strategy="no_signal", max_n=16, workers=0)
    rose = {"lda": Fall(Interval(-0.009, -0.05, 0.04), "unclear")}
    [answer] = replace(size, learning=replace(size.learning, falls=rose)).sentences()
    assert answer.endswith("may still be falling for lda, but the change is within the noise.")
