"""Carries a class to a sandbox, which runs its checks without having to import the commands."""

from typing import Any

from arena.checks import Finding, run_checks
from arena.contracts.params import Configurable


class Subject(Configurable):
    plugin: Any


def check_subject(subject: Subject) -> list[Finding]:
    return run_checks(subject.plugin)
