"""An interpreter that starts ahead is used only if it is as good as a new one, and never stays."""

import os
from contextlib import closing

import psutil
import pytest

from arena.execution import interpreter
from arena.execution.sandbox import Limits, Sandbox


@pytest.fixture
def spare(monkeypatch):
    monkeypatch.setattr(interpreter, "usable_cores", lambda: 2)
    with interpreter.started_ahead():
        yield interpreter._spares[0][1].process


def ask(function, *arguments):
    with closing(Sandbox(Limits())) as sandbox:
        return sandbox.call(function, *arguments)


def test_the_first_sandbox_is_the_one_that_started_ahead(spare):
    assert ask(os.getpid) == spare.pid
    assert ask(os.getpid) != spare.pid


def test_a_variable_that_changed_meanwhile_reaches_the_sandbox(spare, monkeypatch):
    monkeypatch.setenv("SET_BY_A_PLUGIN", "yes")
    assert ask(os.getenv, "SET_BY_A_PLUGIN") == "yes"
    assert not psutil.pid_exists(spare.pid)


def test_one_that_was_killed_meanwhile_is_replaced(spare):
    spare.kill()
    spare.wait()
    assert ask(os.getpid) != spare.pid


def test_one_that_nobody_used_ends_with_the_command(monkeypatch):
    monkeypatch.setattr(interpreter, "usable_cores", lambda: 2)
    with interpreter.started_ahead():
        pid = interpreter._spares[0][1].process.pid
        assert psutil.pid_exists(pid)
    assert not psutil.pid_exists(pid)
