"""An interpreter that starts ahead is used only if it is as good as a new one, and never stays."""

import os
import subprocess
import sys
from contextlib import closing, contextmanager
from unittest.mock import patch

import psutil

from arena.execution import interpreter
from arena.execution.sandbox import Limits, Sandbox


@contextmanager
def ahead():
    with patch.object(interpreter, "usable_cores", lambda: 2), interpreter.started_ahead():
        yield interpreter._spares[0][1].process


def ask(function, *arguments):
    with closing(Sandbox(Limits())) as sandbox:
        return sandbox.call(function, *arguments)


def test_the_first_sandbox_is_the_one_that_started_ahead():
    with ahead() as spare:
        assert ask(os.getpid) == spare.pid
        assert ask(os.getpid) != spare.pid


def test_a_variable_that_changed_meanwhile_reaches_the_sandbox(monkeypatch):
    with ahead() as spare:
        monkeypatch.setenv("SET_BY_A_PLUGIN", "yes")
        assert ask(os.getenv, "SET_BY_A_PLUGIN") == "yes"
        assert not psutil.pid_exists(spare.pid)


def test_what_it_has_loaded_does_not_count_against_a_tight_memory_limit():
    with ahead() as spare, closing(Sandbox(Limits(memory=100_000_000))) as sandbox:
        assert sandbox.call(os.getpid) != spare.pid


def test_one_that_was_killed_meanwhile_is_replaced():
    with ahead() as spare:
        spare.kill()
        spare.wait()
        assert ask(os.getpid) != spare.pid


def test_one_that_nobody_used_ends_with_the_command():
    with ahead() as spare:
        assert psutil.pid_exists(spare.pid)
    assert not psutil.pid_exists(spare.pid)


def test_no_library_that_a_command_loads_makes_it_start_another(tmp_path):
    (tmp_path / "own.py").write_text("import arena_learners\nclass Own(arena_learners.LDA): pass")
    script = """
from arena.execution import interpreter
interpreter.usable_cores = lambda: 2
interpreter._discard = lambda spare: print("discarded")
with interpreter.started_ahead():
    import arena, pandas, sklearn
    arena.Tournament(["majority"], ["xor"], n=8, replications=2, plugins=["own.py"]).run()
"""
    environment = {name: value for name, value in os.environ.items() if "KMP" not in name}
    command = [sys.executable, "-P", "-c", script]
    assert subprocess.check_output(command, cwd=tmp_path, env=environment) == b""
