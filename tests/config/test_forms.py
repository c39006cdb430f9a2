"""The ways in which a tournament can be written."""

import json
from pathlib import Path

import jsonschema
import pytest
from scipy.stats import loguniform
from sklearn.model_selection import RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

import arena
from arena.config.registry import Registry
from arena.config.schema import tournament_schema
from arena.config.yaml_file import read_yaml
from arena_learners import KNN, LDA
from arena_losses.probabilities import Brier
from commandline import numbers, write

TOURNAMENTS = Path(__file__).parents[2] / "tournaments"
SCHEMA = json.loads((TOURNAMENTS / "schema.json").read_text())

RICH = """
seed: 010
n: [20, 4e1]
replications: "4"
learners:
  chooser: {select: [knn, svm], by: holdout}
  knn: {use: KNN, grid: {k: [1, 5]}}
  svm: {use: sklearn.svm.SVC, params: {tol: 1e-3, shrinking: no, class_weight: None}}
  scaled:
    pipeline:
      - use: sklearn.preprocessing.MinMaxScaler
        params: {feature_range: [-1, 1]}
      - sklearn.svm.SVC
    grid: {svc__C: [0.5]}
  bag:
    use: sklearn.ensemble.BaggingClassifier
    params:
      n_estimators: 2
      estimator: {use: sklearn.tree.ExtraTreeClassifier, params: {class_weight: {0: 1, 1: 2}}}
strategies:
  no: &plain {use: fukunaga, params: {data: I-I}, n: 15}
  noisy:
    <<: *plain
    n: [10, 12]
    modifiers: [label_noise]
    grid: {label_noise.rate: [0.1]}
"""


def test_yaml_is_read_as_people_mean_it(tmp_path):
    design = arena.load(write(tmp_path / "t.yaml", RICH)).design
    assert design.settings.seed == 10
    assert list(design.learners) == [
        "chooser",
        "knn[k=1]",
        "knn[k=5]",
        "svm",
        "scaled[svc__C=0.5]",
        "bag",
    ]
    assert list(design.learners["chooser"].learners) == ["knn[k=1]", "knn[k=5]", "svm"]
    svm = design.learners["svm"].estimator
    assert (svm.tol, svm.shrinking, svm.class_weight) == (0.001, False, None)
    assert design.learners["scaled[svc__C=0.5]"].estimator[0].feature_range == (-1, 1)
    assert design.learners["bag"].estimator.estimator.class_weight == {0: 1, 1: 2}
    assert [entry.name for entry in design.entries] == ["no", "noisy[label_noise.rate=0.1]"]
    assert design.entries[1].strategy.rate == 0.1


@pytest.mark.usefixtures("in_process")
def test_the_provenance_is_a_tournament_that_repeats_the_run(tmp_path):
    result = arena.load(write(tmp_path / "t.yaml", RICH)).run()
    again = write(tmp_path / "again.yaml", json.dumps(result.provenance["tournament"]))
    assert numbers(arena.load(again).run()) == numbers(result)


@pytest.mark.usefixtures("in_process")
def test_the_provenance_has_a_selectors_own_loss_and_learners():
    learners = {
        "lda": "lda",
        "knn": "knn",
        "named": {"select": ["lda", "knn"]},
        "other knn": arena.Selector(learners={"lda": LDA(), "knn": KNN(k=1)}, loss=Brier()),
        "tuned": arena.Tuned(learner=KNN(), grid={"k": [1, 3, 9]}, loss=Brier()),
    }
    result = arena.Tournament(learners, ["moons"], n=30, replications=16).run()
    declared = result.provenance["tournament"]
    jsonschema.validate(declared, SCHEMA)
    assert declared["learners"]["named"]["select"] == ["lda", "knn"]
    assert "loss" not in declared["learners"]["named"]
    assert numbers(arena.Tournament(**declared).run()) == numbers(result)
    del declared["learners"]["tuned"]["loss"]
    assert arena.Tournament(**declared).run().loss.estimate[-1] != result.loss.estimate[-1]


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("picker", [{"select": {"a": "svm"}}, {"use": "svm", "tune": {"C": [1]}}])
@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        ("squared_error", "cannot pick by the loss squared_error"),
        ("brier", "by error, brier on 'xor': it gives no probabilities"),
        (["brier", "auc"], "only one loss"),
    ],
)
def test_a_loss_that_cannot_pick_is_refused_before_play(picker, loss, cause):
    with pytest.raises(arena.InputError, match=cause):
        arena.Tournament({"picker": picker | {"loss": loss}}, ["xor"], n=30, replications=2).run()


@pytest.mark.usefixtures("in_process")
def test_python_objects_equal_their_names_in_a_file(tmp_path):
    learners = "{svm: {use: sklearn.svm.SVC, params: {C: 2}}, lda: lda}"
    text = f"{{n: 20, replications: 9, learners: {learners}, strategies: [xor]}}"
    from_python = arena.Tournament(
        {"svm": SVC(C=2), "lda": "lda"},
        [Registry().find("strategy", "xor")()],
        n=20,
        replications=9,
    )
    assert numbers(from_python.run()) == numbers(arena.load(write(tmp_path / "t.yaml", text)).run())


def test_a_grid_reads_the_switch_of_a_modifier():
    class Mirror(arena.Modifier):
        negate: bool = True

        def sample(self, rng, n):
            return self.base.sample(rng, n)

    mirrored = {"use": "xor", "modifiers": [Mirror], "grid": {"mirror.negate": ["yes", "no"]}}
    entries = arena.Tournament(["lda"], [mirrored]).design.entries
    assert [entry.strategy.negate for entry in entries] == [True, False]


def test_a_search_may_set_parameters_of_a_step_that_it_swaps_in():
    swapped = SVC()
    grid = {"model": [swapped], "model__C": loguniform(2, 3)}
    search = RandomizedSearchCV(Pipeline([("model", GaussianNB())]), grid)
    learner = arena.Tournament({"tuned": search}, ["xor"]).design.learners["tuned"]
    assert learner.estimator.param_distributions["model"][0].C == swapped.C == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_are_read(tmp_path, encoding):
    (tmp_path / "t.yaml").write_bytes(
        "learners:\r\n  é: lda\r\nstrategies: xor\r\n".encode(encoding)
    )
    assert list(arena.load(tmp_path / "t.yaml").design.learners) == ["é"]


def test_the_stored_schema_is_in_step():
    assert tournament_schema(Registry()) == SCHEMA, "run: arena schema > tournaments/schema.json"


@pytest.mark.parametrize("file", sorted(TOURNAMENTS.glob("*.yaml")), ids=lambda file: file.name)
def test_the_shipped_tournaments_load_and_fit_the_schema(file):
    jsonschema.validate(read_yaml(file)[0], SCHEMA)
    assert len(arena.load(file).design.learners) > 1


@pytest.mark.parametrize(
    "mistake",
    [
        {"sed": 1},
        {"n": 0},
        {"on_failure": "skip"},
        {"learners": {"a": {"uses": "lda"}}},
        {"strategies": []},
    ],
)
def test_the_schema_rejects_what_the_loader_rejects(mistake):
    document = {"learners": ["lda"], "strategies": ["xor"]} | mistake
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, SCHEMA)
    with pytest.raises(arena.InputError):
        arena.Tournament(**document)
