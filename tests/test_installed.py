"""The package as a stranger gets it: built, installed elsewhere, and used from another folder."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from click.testing import CliRunner

from arena.cli import app
from commandline import arena_command, write

ROOT = Path(__file__).parents[1]
SOURCES = ["arena", "plugins", "strategies", "pyproject.toml", "README.md", "LICENSE", ".gitignore"]


def call(*command, cwd):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def environment_with(folder, *packages):
    """The `arena` of a new environment, which borrows this one's libraries but not its arena."""
    call(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    (site,) = folder.glob("env/lib/python*/site-packages")
    borrowed = folder / "site-packages"
    borrowed.mkdir()
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if "learner_arena" not in library.name:
            (borrowed / library.name).symlink_to(library)
    (site / "borrowed.pth").write_text(str(borrowed))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    call(folder / "env/bin/python", "-m", "pip", "install", *offline, *packages, cwd=folder)
    return folder / "env/bin/arena"


@pytest.mark.slow
def test_from_a_wheel_the_starters_and_the_example_package_work(tmp_path):
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    example = shutil.copytree(ROOT / "plugins/example", tmp_path / "example")
    command = environment_with(tmp_path, *tmp_path.glob("*.whl"), example)

    for kind, name in (("strategy", "my_needle"), ("learner", "mine")):
        call(command, "new", kind, name, cwd=tmp_path)
        assert json.loads(call(command, "check", f"{name}.py", "--json", cwd=tmp_path))["passed"]
    listed = json.loads(call(command, "list", "mine.py", "--json", cwd=tmp_path))["learners"]
    origins = {each["name"]: each["origin"] for each in listed}
    assert (origins["lda"], origins["nearest_median"], origins["mine"]) == (
        "learner-arena",
        "arena-example",
        "mine.py",
    )

    result = json.loads(call(command, "run", example / "tournament.yaml", "--json", cwd=tmp_path))
    assert result["choice"] == ["nearest_median"]
    assert (tmp_path / "arena-results/tournament/report.html").exists()


@pytest.mark.slow
def test_from_a_git_url_it_plays(tmp_path):
    (repository := tmp_path / "repository").mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, repository / name)
    author = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        call("git", *step, cwd=repository)
    command = environment_with(tmp_path, f"git+{repository.as_uri()}")
    write(tmp_path / "t.yaml", "{learners: [coin, nearest_mean], strategies: twonorm, n: 9}")
    assert call(command, "run", "t.yaml", "--no-report", cwd=tmp_path).startswith(
        "nearest_mean is the safest"
    )


def test_a_new_tournament_plays_and_is_never_overwritten(tmp_path):
    arena_command("new", "tournament", "first", cwd=tmp_path)
    assert "the safest" in arena_command("run", "first.yaml", "--no-report", cwd=tmp_path).stdout
    assert (
        "File exists" in arena_command("new", "tournament", "first", cwd=tmp_path, expect=2).stderr
    )


def test_a_failed_check_exits_with_one_even_if_the_plugin_crashes(tmp_path):
    write(
        tmp_path / "bad.py",
        "import arena, os\nclass Bad(arena.Strategy):\n def sample(self, rng, n): os.abort()",
    )
    assert "bad.py, line 3" in " ".join(
        arena_command("check", "bad.py", cwd=tmp_path, expect=1).stdout.split()
    )


@pytest.mark.parametrize("name", sorted(app.commands))
def test_every_command_has_an_example_in_its_help(name):
    assert (
        f"arena {name}" in CliRunner().invoke(app, [name, "--help"]).output.partition("Example")[2]
    )


@pytest.mark.parametrize(
    "use",
    ["sys.argv[1:] = ['run', 't.yaml']; arena.cli.main()", "arena.Tournament", "arena.advise"],
)
def test_on_windows_one_line_names_wsl_before_any_posix_import(use):
    # Libraries load first, because they too ask for the platform. Then POSIX goes.
    code = f"""
import sys, arena, arena.cli, numpy.random, rich.console, subprocess, sysconfig
sysconfig.get_config_vars()
sys.platform, sys.modules["fcntl"], sys.modules["resource"] = "win32", None, None
{use}
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].endswith("On Windows, install and run it in WSL.")
    assert "cli" not in use or len(done.stderr.splitlines()) == 1


def test_help_loads_no_numerical_library():
    code = "import sys, arena.cli; print('numpy' in sys.modules)"
    assert call(sys.executable, "-c", code, cwd=os.curdir) == "False\n"
