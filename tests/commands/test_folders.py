"""What each command saves comes back whole, also from the folders that version 0.1 wrote."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import arena
from arena_strategies.non_normal import Triangular
from commandline import arena_command, write

OLD = Path(__file__).with_name("version_0_1")
# For each command: its type, the file with its keys, and the start of its page's title.
KINDS = {
    "run": (arena.Result, "result.json", "lda"),
    "advise": (arena.Advice, "result.json", "Which learner to use"),
    "analyze": (arena.Analysis, "result.json", "svm is the safest"),
    "size": (arena.Size, "size.json", "How many rows"),
    "attack": (arena.Attack, "attack.json", "Where qda loses most"),
    "challenge": (arena.Challenge, "challenge.json", "Challenge: step"),
}


def holds(new, old):
    """Whether every old value is there. Newer versions may add keys."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("command", KINDS)
def test_a_folder_of_the_first_version_loads_whole_and_reports(command, tmp_path):
    kind, file, title = KINDS[command]
    loaded = arena.Result.load(OLD / command)
    assert type(loaded) is kind
    assert holds(loaded.to_dict(), json.loads((OLD / command / file).read_text()))
    pictures = json.loads((OLD / command / "report.json").read_text())["pictures"]
    assert [vars(picture) for picture in loaded.game.pictures] == pictures
    assert bool(pictures) == (command in ("run", "attack", "challenge"))
    page = loaded.report(tmp_path)[0].read_text()
    assert f"<h1>{title}" in page
    assert ("safest" in page) == (command in ("run", "analyze", "challenge"))
    assert loaded.report(tmp_path, "latex")
    assert len(loaded.to_text(full=True)) > len(str(loaded))

    loaded.save(tmp_path / "again")
    again = arena.Result.load(tmp_path / "again" / "result.json")
    assert (type(again), again.to_dict()) == (kind, loaded.to_dict())
    assert again.game.pictures == loaded.game.pictures
    with pytest.raises(arena.InputError, match="Run it again"):
        loaded.to_frame(by="replication")


def test_a_size_left_beside_a_later_run_is_not_taken_for_it(tmp_path):
    shutil.copy(OLD / "size/size.json", tmp_path)
    shutil.copy(OLD / "run/result.json", tmp_path)
    assert type(arena.Result.load(tmp_path)) is arena.Result


def test_every_command_comes_back_as_it_was_saved(in_process, tmp_path):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 2)) + y[:, None]
    family = {"f": {"use": "gaussian", "params": {"dim": 1}, "search": ["distance"]}}
    tournament = arena.Tournament(["lda", "coin"], family, n=10, replications=8, search_budget=2)
    for outcome in (
        tournament.run(),
        tournament.attack("coin"),
        tournament.challenge(Triangular),
        arena.size(X, y, max_n=4),
        arena.analyze([[0.1, 0.2], [0.3, 0.1]]),
    ):
        outcome.save(tmp_path)  # each over the last
        loaded = arena.Result.load(tmp_path)
        assert (type(loaded), loaded.to_dict()) == (type(outcome), outcome.to_dict())
        assert str(loaded) == str(outcome)
        assert loaded.to_frame(by="replication").equals(outcome.to_frame(by="replication"))


def test_replay_says_when_a_folder_had_other_streams(tmp_path):
    file = write(
        tmp_path / "t.yaml", "{n: 9, replications: 2, learners: [coin], strategies: [xor]}"
    )
    arena.load(file).run(out=tmp_path / "out", report=False, workers=0)
    assert arena_command("replay", "out", "--case", "xor", cwd=tmp_path).stderr == ""
    write(tmp_path / "out/origin.json", json.dumps({"file": str(file)}))  # as version 0.1 wrote it
    replayed = arena_command("replay", "out", "--case", "xor", cwd=tmp_path)
    assert "another version of the arena, whose random streams differ" in replayed.stderr
