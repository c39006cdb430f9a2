import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import binom, binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import arena
from arena.commands.models import model_code, models_for
from arena.contracts.answers import Answers
from arena.tables import TableStrategy, inference
from arena.tables.diagnostics import of_classes, of_numbers
from commandline import arena_command

ODD_NAME = "x'\"]); raise SystemExit # \\"
QUICK = {"precision": 0.04, "workers": 0}


def patients(rows=160, gap=2.5):
    rng = np.random.default_rng(0)
    ill = np.sort(rng.random(rows) < 0.4)
    return pd.DataFrame(
        {
            "patient_id": np.arange(rows),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(60, 9, rows).round(1)),
            ODD_NAME: (100 * rng.normal(gap * ill)).round(2),
            "sex": rng.choice(["F", "M"], rows),
            "ward": rng.choice(["east", "north", "west", None], rows),
            "outcome": np.where(ill, "ill", "well"),
        }
    )


@pytest.fixture
def file(tmp_path):
    patients().to_csv(tmp_path / "it's.csv", sep=";", decimal=",", index=False)
    return tmp_path / "it's.csv"


def executed(code, **names):
    exec(code, names)
    return names


def test_the_command_gives_a_result_with_the_size_and_lines_that_run(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    options = "--target", "outcome", "--positive", "ill", "--precision", 0.04, "--workers", 0
    done = arena_command("advise", file.name, *options, "--json", cwd=file.parent)
    result = json.loads(done.stdout)
    advice, best = result["advice"], result["learners"].index(result["advice"]["learner"])
    assert result["scored_by"] == "brier"
    assert list(advice["losses"]) == ["brier", "auc", "error", "balanced_error"]
    assert advice["losses"]["error"] == advice["error"]
    assert advice["learner"] in advice["beat_baseline"]
    # The Bayes error is 0.10, and the identifier would buy nearly 0.
    assert 0.07 < advice["error"]["estimate"][best] < 0.15
    assert [each["name"] for each in result["table"]["dropped"]] == ["patient_id"]
    assert result["size"]["rows"] == 160
    assert result["size"]["needed"] >= result["size"]["riley"]["n"] > 160
    assert arena.Result.load(file.parent / "arena-results/it's-advice").choice == result["choice"]
    page = (file.parent / "arena-results/it's-advice/report.html").read_text()
    assert f"Use {advice['learner']} (" in page
    for heading in ("What was read", "What more rows change", "ROC curve", "sensitivity"):
        assert heading in page
    assert "arena" not in advice["code"]
    fresh = patients(2000)
    assert (
        executed(advice["code"])["model"].predict(fresh) == (fresh.outcome == "ill")
    ).mean() > 0.8


TARGETS = {
    "two classes": lambda score: np.where(score > 0.4, "ill", "well"),
    "three classes": lambda score: np.array(["low", "Mid", "high"])[np.digitize(score, [-1, 1])],
    "a number": lambda score: 500 + 80 * score,
}


def population(kind, rows, seed=0):
    rng = np.random.default_rng(seed)
    x, ward = rng.normal(size=(3, rows)), rng.choice(["east", "north", "west"], rows)
    score = x[0] + x[1] / 2 + (ward == "east") + rng.normal(size=rows)
    age = np.where(rng.random(rows) < 0.1, np.nan, 60 + 9 * x[1])
    return pd.DataFrame({"a": x[0], "age": age, "c": x[2], "ward": ward, "y": TARGETS[kind](score)})


@pytest.mark.parametrize("kind", TARGETS)
def test_each_printed_model_is_the_learner_that_was_played(kind, tmp_path):
    population(kind, 200).to_csv(tmp_path / "t.csv", index=False)
    table, rows = TableStrategy(path=tmp_path / "t.csv", target="y"), np.arange(200)[None]
    (X, _), y, space = (
        table.prepared.features.encode(rows, rows),
        table.prepared.y,
        table.output_space(),
    )
    for name, model in models_for(table.prepared.summary, 1000, 7).items():
        tuning = {key: values[0] for key, values in model.declaration.get("tune", {}).items()}
        built = executed(model_code(table, model.tuned_to(tuning)))
        assert built["model"][0].transform(built["X"]) == pytest.approx(X[0])
        declared = {
            key: model.declaration[key] for key in model.declaration.keys() - {"tune", "folds"}
        }
        declared["params"] = declared["params"] | tuning
        (learner,) = arena.Tournament([declared], [table]).design.learners.values()
        ours = Answers(learner.for_space(space).fit(X, y[None], np.zeros(1, np.int64)), X, space)
        theirs = twin_answers(built, y)
        mine = ours.predictions[0] / y.std() if kind == "a number" else ours.probabilities[0]
        allowed = 0.06 if name in ("tree", "svm", "lasso") else 0.002  # random ties, or folds
        if name == "forest":
            built["model"][-1].set_params(random_state=1)
            built["model"].fit(built["X"], built["y"])
            allowed = 1.3 * np.abs(theirs - twin_answers(built, y)).mean()
        assert np.abs(theirs - mine).mean() < allowed, name


def twin_answers(built, y):
    """Predictions in standard deviations, or probabilities with the classes in the order of y."""
    model = built["model"]
    if y.dtype == float:
        return model.predict(built["X"]) / y.std()
    labels = built["y"].to_numpy()[np.unique(y, return_index=True)[1]]
    return model.predict_proba(built["X"])[:, np.searchsorted(model.classes_, labels)]


@pytest.mark.parametrize("kind", TARGETS)
def test_the_printed_code_gives_the_promised_loss(in_process, kind, tmp_path):
    population(kind, 300).to_csv(tmp_path / "t.csv", index=False)
    result, fresh = arena.advise(tmp_path / "t.csv", "y"), population(kind, 20_000, seed=1)
    advice, model = result.advice, executed(result.advice.code)["model"]
    if kind == "a number":
        true = metrics.mean_squared_error(fresh.y, model.predict(fresh)) / result.cases[0].scale
    else:
        y = fresh.y == "well" if kind == "two classes" else fresh.y
        true = metrics.brier_score_loss(y, model.predict_proba(fresh), scale_by_half=True)
    promised, at = advice.losses[result.scored_by], result.learners.index(advice.learner)
    assert promised.low[at] < true < promised.high[at] < 1.7 * promised.low[at]
    assert advice.learner in advice.beat_baseline
    assert advice.learner in (
        "logistic",
        "ridge_logistic",
        "lda",
        "least_squares",
        "ridge",
        "lasso",
    )
    lines = result.to_text(full=True).replace(str(tmp_path), "").splitlines()  # Paths stay whole.
    assert max(map(len, lines)) <= 80
    assert result.plot("residuals" if kind == "a number" else "calibration").axes
    result.save(tmp_path / "saved")
    assert str(arena.Result.load(tmp_path / "saved")) == str(result)


def rare_events(rows, prevalence):
    """One marker with an AUC of Φ(1.2/√2) = 0.80, and two of noise."""
    y = np.arange(rows) < prevalence * rows
    return np.random.default_rng(0).normal(size=(rows, 3)) + np.outer(y, [1.2, 0, 0]), y


def test_a_useful_model_of_a_rare_event_beats_the_baseline(in_process):
    result = arena.advise(*rare_events(1500, 0.04), max_n=600)
    auc, at = result.advice.losses["auc"], result.learners.index(result.advice.learner)
    assert result.advice.learner in result.advice.beat_baseline
    assert auc.low[at] < 1 - 0.80 < auc.high[at] < 0.35
    assert "cheapest" not in str(result)


def test_a_model_that_never_says_the_rare_class_is_allowed_half_an_event(in_process):
    advice = arena.advise(*rare_events(200, 0.08), **QUICK).advice
    at, balanced = list(advice.meanings).index("majority"), advice.losses["balanced_error"]
    assert balanced.estimate[at] == 0.5
    # One of the 16 events is a 32nd of the balanced error.
    assert 0.5 - balanced.low[at] == pytest.approx(0.5 / 32, rel=0.01)


def test_sixteen_events_are_not_enough(in_process):
    result = arena.advise(*rare_events(200, 0.08), **QUICK)
    assert result.size.events_per_parameter == 16 / 3
    assert result.sentences()[-1].startswith("Not enough rows: you have 200, and about ")


def test_another_loss_chooses_and_its_code_decides_by_it(in_process):
    X, y = rare_events(300, 0.1)
    result = arena.advise(X, y, loss="balanced_error", **QUICK)
    at, built = (
        result.learners.index(result.advice.learner),
        executed(result.advice.code, data=(X, y)),
    )
    assert list(result.advice.losses) == ["balanced_error", "brier", "auc", "error"]
    # The likeliest class would score about 0.45, and the best rule Φ(−0.6) = 0.27.
    assert result.advice.losses["balanced_error"].estimate[at] < 0.35
    assert metrics.balanced_accuracy_score(y, built["decisions"]) > 0.65


def test_an_own_estimator_can_win_and_gets_probabilities_and_code(in_process):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y, own = (
        X[:, 0] * X[:, 1] > 0,
        make_pipeline(PolynomialFeatures(interaction_only=True), RidgeClassifier(0.1)),
    )
    result = arena.advise(X, y, loss="auc", learners={"products": own, "knn": "knn"}, **QUICK)
    assert (result.advice.learner, result.learners[-1]) == ("products", "own_knn")
    built = executed(result.advice.code, data=(X, y))
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    scores, chances = (
        own.fit(scaled, y).decision_function(scaled),
        built["model"].predict_proba(built["X"]),
    )
    assert np.array_equal(chances[:, 1].argsort(), scores.argsort())


class Hungry(LogisticRegression):
    def fit(self, X, y):
        if len(X) < 100:
            raise ValueError("too few rows")
        return super().fit(X, y)


def test_a_learner_that_needs_more_rows_than_the_curves_have_loses_only_its_curve(
    in_process, caplog
):
    X = np.random.default_rng(0).normal(size=(200, 2))
    own = {"hungry": make_pipeline(PolynomialFeatures(), Hungry(C=1000))}
    result = arena.advise(X, X.prod(axis=1) > 0, learners=own, **QUICK)
    assert result.advice.learner == "hungry"
    assert result.size.learning.learners == ["majority", "logistic", "boosting"]
    assert "hungry has no learning curve" in caplog.text
    assert "Use hungry" in str(result)
    with pytest.raises(arena.RunError, match=r"(?s)too few rows.*leave it out"):
        arena.advise(X[:50], X[:50, 0] > 0, learners=own, **QUICK)


def test_the_code_calibrates_on_whole_groups():
    table = TableStrategy(
        data=population("two classes", 90).assign(g=np.arange(90) // 3), target="y", group="g"
    )
    code = model_code(table, models_for(table.prepared.summary, 72, 7)["svm"])
    folds = executed(code, data=table.data)["folds"]
    assert not any({*(train // 3)} & {*(test // 3)} for train, test in folds)


@pytest.mark.parametrize("y", [[0, 1, 0, 1, 1], [0.5, 1.5, 0.1, 4, 2], [*"aabbbc"]])
def test_a_tiny_table_gets_an_answer_without_claims(in_process, y, tmp_path):
    X, task = (
        np.random.default_rng(0).normal(size=(len(y), 2)),
        "classification" if "a" in y else None,
    )
    result = arena.advise(X, y, task=task, precision=1)
    assert (result.advice.beat_baseline, result.size.verdict) == ([], "not enough")
    assert result.report(tmp_path)


def mean_of_rows(values, rng, splits=32):
    """As if each learner lost values[L, N] on the rows, whatever it was trained on."""
    tests = rng.permuted(np.tile(np.arange(values.shape[1]), (splits, 1)), axis=1)[:, :40]
    own = values[:, tests]
    pulls = (own - own.mean(axis=2, keepdims=True)) / 40
    parts = np.einsum("lrm,rmg->lrg", pulls, np.eye(64)[tests % 64])
    return inference.HeldOut(own.mean(axis=2), parts, values.shape[1])


def test_the_interval_of_the_luckiest_of_equal_learners_holds():
    rng, misses, naive = np.random.default_rng(0), 0, 0
    for _ in range(200):
        held = mean_of_rows(1.0 * (rng.random((10, 200)) < 0.3), rng)
        at, (flattery,) = held.estimate.argmin(), inference.optimism(held, [held])
        misses += (
            inference.loss_intervals(held, 0.95, inference.Bounds(0, 1, 1), flattery).high[at] < 0.3
        )
        naive += held.estimate[at] + held.reach(0.025, 1)[at] < 0.3
    assert misses <= binom.ppf(0.99, 200, 0.025) < naive


def test_the_baselines_r2_is_zero_and_its_interval_holds_whatever_rows_were_held_out():
    rng, misses = np.random.default_rng(0), 0
    for y in rng.normal(size=(200, 200)):
        held = mean_of_rows(np.square(y - y.mean())[None] / y.var(), rng)
        r2 = inference.r2_intervals(held, 0, 0.95, flattery=0)
        assert r2.estimate[0] == 0
        misses += not r2.low[0] <= -(y.mean() ** 2) <= r2.high[0]
    assert misses <= binom.ppf(0.99, 200, 0.05)


def test_the_simplest_within_the_margin_is_chosen():
    losses, tiers = np.array([0.25, 0.104, 0.103, 0.102, 0.1]), [0, 1, 1, 2, 3]
    assert inference.simplest(losses, tiers, losses < 0.2, 0.005) == 2
    assert inference.simplest(losses, tiers, losses < 0.2, 0.0025) == 3
    assert inference.simplest(losses, tiers, losses < 0.2, 0.5) == 2
    assert inference.simplest(losses, tiers, losses < 0, 0.5) == 0


def test_diagnostics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 3, 2000).round(1)
    y = (rng.random(2000) < p).astype(int)
    found = of_classes(y, p > 0.5, np.c_[1 - p, p], 2000)
    (roc,) = found.roc
    area = metrics.auc(roc.false_positives, roc.true_positives)
    assert area == pytest.approx(metrics.roc_auc_score(y, p), abs=0.001)
    for decision in found.decisions:
        said = p >= decision.threshold
        wilson = binomtest(said[y == 1].sum(), y.sum()).proportion_ci(method="wilson")
        assert (decision.sensitivity.low, decision.sensitivity.high) == pytest.approx(
            wilson, abs=1e-5
        )
        assert decision.specificity.estimate == metrics.recall_score(y, said, pos_label=0)
        assert decision.precision == metrics.precision_score(y, said)
    assert [share.estimate for share in found.observed] == pytest.approx(found.predicted, abs=0.1)
    spread = of_numbers(p + rng.normal(size=2000), p, 100).residuals
    assert np.mean(spread, axis=0) == pytest.approx([-1.645, -0.674, 0, 0.674, 1.645], abs=0.15)


def test_the_diagnostics_are_stored_whole_and_count_a_row_once(in_process, tmp_path, monkeypatch):
    X, y = rare_events(200, 0.5)
    first = arena.advise(X, y, out=tmp_path, report=False).advice.diagnostics
    (half,) = (decision for decision in first.decisions if decision.threshold == 0.5)
    found = round(100 * half.sensitivity.estimate)
    exact = binomtest(found, 100).proportion_ci(method="wilson")
    width = half.sensitivity.high - half.sensitivity.low
    assert 1 < width / (exact.high - exact.low) < 1.12
    monkeypatch.setattr("arena.tables.diagnostics.fit_rule", None)
    assert arena.advise(X, y, out=tmp_path, report=False).advice.diagnostics.roc == first.roc


def test_on_noise_a_learner_is_seldom_said_to_beat_the_baseline(in_process):
    rng, claims = np.random.default_rng(0), 0
    for prior in (0.5, 0.3) * 3:
        X, y = rng.normal(size=(80, 6)), rng.random(80) < prior
        result = arena.advise(X, y, **QUICK)
        claims += bool(result.advice.beat_baseline)
        assert str(result).startswith("Use" if result.advice.beat_baseline else "No learner can be")
        assert result.size.verdict == "not enough"
    assert claims <= binom.ppf(0.95, 6, 0.05)
    assert (executed(result.advice.code, data=(X, y))["y"] == y).all()


def test_a_giveaway_gets_both_answers_and_everything_fits_the_terminal(in_process):
    table = patients(100, gap=0).assign(billed=lambda rows: rows.outcome.str.upper())
    table = pd.concat([table, table[:3]]).drop(columns="patient_id")
    result = arena.advise(table, "outcome", **QUICK)
    text, second = str(result), result.advice.with_giveaways
    assert text.startswith("Beware")
    assert "'billed'" in text.partition("\n\n")[0]
    assert text.index("No learner can be shown") < text.index("With 'billed'")
    assert "Duplicated rows: 3" in text
    assert max(map(len, text.splitlines())) <= 80
    assert result.advice.error.estimate.min() > 0.25
    assert second.error.estimate == 0 < second.error.high
    assert "billed" not in executed(result.advice.code, data=table)["X"]
    vouched = TableStrategy(data=table, target="outcome", keep="billed")
    assert vouched.without_giveaways() is vouched


def test_both_answers_for_a_number_are_given_as_r2(in_process):
    table = population("a number", 60).assign(tax=lambda rows: rows.y / 50)
    text = " ".join(str(arena.advise(table, "y", **QUICK)).split())
    assert "expect R² " in text
    assert "Its R² is about 1.000 (0.9" in text


def test_codes_and_categories_reach_the_command_and_its_lines(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    ward, untested = rng.integers(1, 7, 150), rng.random(150) < 0.25
    lactate = np.where(untested, -999, rng.normal(3, 1, 150).round(2))
    table = pd.DataFrame({"ward": ward, "lactate": lactate, "y": untested | (ward % 3 == 2)})
    table.to_csv(tmp_path / "t.csv", index=False)
    options = "--categorical", "ward", "--missing", "-999", "--precision", 0.04, "--workers", 0
    done = arena_command(
        "advise", "t.csv", "--target", "y", *options, "--no-report", "--json", cwd=tmp_path
    )
    result = json.loads(done.stdout)
    assert result["advice"]["error"]["estimate"][result["learners"].index("logistic")] < 0.03
    monkeypatch.chdir(tmp_path)
    built = executed(result["advice"]["code"])
    assert built["model"].score(built["X"], built["y"]) > 0.97


def test_whole_numbers_that_could_be_classes_stop_the_command(tmp_path):
    patients().assign(stage=np.arange(160) % 4).to_csv(tmp_path / "t.csv")
    done = arena_command("advise", "t.csv", "--target", "stage", cwd=tmp_path, expect=2)
    assert "--task" in done.stderr


PLAIN = patients().rename(columns={ODD_NAME: "crp"})
GAPS = PLAIN.assign(outcome=PLAIN.outcome.mask(PLAIN.index % 9 == 0).replace({"well": "fine"}))


@pytest.mark.parametrize(
    ("name", "write", "target", "needs_arena"),
    [
        ("a.csv", lambda to: GAPS.to_csv(to, na_rep="?"), "outcome", False),
        ("a.csv", lambda to: PLAIN.to_csv(to, header=False, index=False, sep="\t"), -1, False),
        ("a.csv", lambda to: to.write_text("Ward é\n\n" + PLAIN.to_csv(), "cp1252"), -1, False),
        ("a.csv", lambda to: PLAIN.to_csv(to, encoding="utf-16"), -1, False),
        ("a.xlsx", lambda to: GAPS.to_excel(to, startrow=2, index=False), -1, False),
        ("a.parquet", PLAIN.to_parquet, -1, False),
        ("a.csv", lambda to: PLAIN.assign(sex=["f", "F", "M", "M"] * 40).to_csv(to), -1, True),
        ("a.csv", lambda to: PLAIN.assign(crp=PLAIN.crp.map("${}".format)).to_csv(to), -1, True),
    ],
)
def test_the_lines_use_pandas_wherever_it_reads_the_same(
    tmp_path, name, write, target, needs_arena
):
    write(tmp_path / name)
    table = TableStrategy(path=tmp_path / name, target=target)
    code = model_code(table, models_for(table.prepared.summary, 128, 7)["logistic"])
    assert ("from arena" in code) == needs_arena
    built, rows = executed(code), np.arange(len(table.prepared.y))[None]
    assert np.array_equal(built["y"], table.prepared.y)
    assert set(built["X"]) == {each.name for each in table.prepared.summary.features}
    ours, theirs = (
        table.prepared.features.encode(rows, rows)[0][0],
        built["model"][0].transform(built["X"]),
    )
    assert np.allclose(pdist(theirs), pdist(ours))  # whatever the indicators' order


def test_a_report_from_python_is_whole_and_names_no_folder(in_process, file, tmp_path):
    result = pickle.loads(pickle.dumps(arena.advise(file, "outcome", **QUICK)))
    result.save(tmp_path / "saved")
    (page,) = (each.read_text() for each in result.report(tmp_path / "direct"))
    assert f"Use {result.advice.learner} (" in page
    assert "<h1>Which learner to use for it&#39;s.csv</h1>" in page
    assert "the safest of 10 learners" not in page
    assert (
        page.index("How each learner did")
        < page.index("What more rows change")
        < page.index("What was read")
    )
    assert "m*_G" not in page
    assert "plays it again" not in page
    assert tmp_path.name not in page
    assert arena.Result.load(tmp_path / "saved").to_dict() == result.to_dict()
    assert "What more rows change" in arena.Result.load(tmp_path / "saved")._repr_html_()


def test_a_misspelt_option_is_named():
    with pytest.raises(arena.InputError, match=r"'positve'.*positive"):
        arena.advise(patients(), "outcome", positve="ill")


@pytest.mark.parametrize(
    ("loss", "best", "width"), [("f1", -1, 1), ({"cost": {"matrix": [[0, 1], [5, 0]]}}, 0, 5)]
)
def test_a_flawless_model_gets_an_interval_within_its_losss_range(in_process, loss, best, width):
    y = np.arange(100) % 2
    X = np.random.default_rng(0).normal(size=(100, 2)) + 9 * y[:, None]
    result = arena.advise(X, y, loss=loss, keep=["1", "2"], **QUICK)
    found, at = result.advice.losses[result.scored_by], result.learners.index(result.advice.learner)
    assert found.low.min() == found.estimate[at] == best
    assert found.high[at] >= best + width * (1 - 0.025 ** (1 / 100)) - 1e-12
    assert result.size.learning.error.low.min() == best
