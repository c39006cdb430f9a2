import csv
import json

import pytest
from click.testing import CliRunner

import arena
from arena.cli import app
from arena_strategies import non_normal

pytestmark = pytest.mark.usefixtures("in_process")

FILE = """
n: 30
precision: 0.01
test_size: 100
search_budget: 12
learners: [nearest_mean, naive_bayes]
strategies:
  easy: {use: gaussian, params: {dim: 4}}
"""
NEEDLE = """
import arena

class Needle(arena.Strategy):
    authors = ("@team <b>|[x](y)",)
    noise: float = arena.param(3.0, low=1, high=30.0, log=True)

    def sample(self, rng, n):
        y = rng.integers(2, size=n)
        X = rng.normal(scale=self.noise, size=(n, 3))
        X[:, 0] = rng.normal(loc=3 * (y - 0.5))
        return X, y
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "small.yaml").write_text(FILE)
    (tmp_path / "needle.py").write_text(NEEDLE)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_it_lists_what_changed_and_plays_only_the_new_cells(here):
    tournament = arena.load("small.yaml")
    before = tournament.run(out="out", report=False)
    saved = (here / "out/result.json").read_bytes()
    found = tournament.challenge("needle.py", out="out", report=False)
    assert [(each.used, each.forgone) for each in found.raised] == [("nearest_mean", "naive_bayes")]
    assert found.raised[0].case.startswith("needle[noise=")
    assert [each.learner for each in found.rescued] == ["naive_bayes"]
    assert [each.members for each in found.refuted] == [["nearest_mean"]]
    assert (found.choice.after, found.choice.changed) == (["naive_bayes"], True)
    assert found.fits.reused == before.fits.computed
    assert (found.result.loss.replications[:, :1] == before.loss.replications).all()
    assert (here / "out/result.json").read_bytes() == saved
    assert "in R: @team" in found.result.to_text(full=True)
    with (found.folder / "C.csv").open() as file:
        credit = {row["used"]: row["authors"] for row in csv.DictReader(file)}
    assert credit == {"nearest_mean": "'@team <b>|[x](y)", "naive_bayes": ""}

    text = found.to_markdown()
    assert "Rescued: naive\\_bayes" in text
    assert not any(markup in text for markup in ("@team", "<b>", "[x](y)"))


def test_a_copy_of_a_known_case_changes_nothing(here):
    class Twin(arena.GaussianMixture):
        def components(self):
            return [arena.Component(0, [-0.5] * 4), arena.Component(1, [0.5] * 4)]

    found = arena.load("small.yaml").challenge(Twin)
    assert (found.changed, found.raised, found.rescued, found.refuted) == (False, [], [], [])
    assert "changes nothing" in str(found)


def test_a_file_of_the_catalogue_can_challenge(here):
    assert "triangular" in arena.load("small.yaml").challenge(non_normal.__file__, budget=1).cases


def test_a_strategy_that_fails_its_checks_is_not_played(here):
    (here / "needle.py").write_text(
        NEEDLE.replace("y = rng.", "y = __import__('numpy').random.default_rng().")
    )
    with pytest.raises(arena.RunError, match=r"(?s)Nothing was played.*reproducible"):
        arena.load("small.yaml").challenge("needle.py")


def test_a_file_without_a_strategy_is_refused(here):
    (here / "empty.py").write_text("")
    with pytest.raises(arena.InputError, match="defines no subclass"):
        arena.load("small.yaml").challenge("empty.py")


def test_the_commands_print_one_json_document(here):
    def document(*arguments):
        ran = CliRunner().invoke(app, [*arguments, "--json", "--no-report", "--budget", "6"])
        assert ran.exit_code == 0, ran.output
        return json.loads(ran.stdout)

    attack = document("attack", "small.yaml", "--learner", "nearest_mean")
    assert (attack["rival"], attack["n"]) == ("naive_bayes", 30)
    assert "distance" in attack["params"]
    assert list(attack["regret"]) == ["estimate", "low", "high"]
    assert (here / "arena-results/small-attack-nearest_mean/result.json").exists()
    assert (
        document("challenge", "small.yaml", "needle.py", "--n", "20")["cases"]["needle"]["n"] == 20
    )
