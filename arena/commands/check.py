"""The conformance checks on every class of a file, each in a sandbox."""

import inspect
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import reduce
from operator import or_
from pathlib import Path
from types import ModuleType

from arena.checks import Finding
from arena.checks.subject import Subject, check_subject
from arena.config.registry import Registry
from arena.contracts.learner import Learner
from arena.contracts.strategy import Strategy
from arena.errors import InputError
from arena.evaluation.failures import Failure
from arena.execution.jobs import Question
from arena.execution.parcels import pack
from arena.execution.pool import Placement, Pool, Task
from arena.execution.sources import Tracer
from arena.report.text import plural
from arena.report.writers.terminal import paragraph
from arena.tournament.design import Settings


def check(path: str | os.PathLike[str], timeout: float = 60) -> dict[str, list[Finding]]:
    """Test that the plugins of a file keep their contracts.

    `arena.checks` lists the checks. Beside those, a class fails if it lacks `sample` or `fit` and
    is no other's base. One that crashes or runs out of time gets the single finding `finishes`.

    Parameters
    ----------
    path
        A Python file with strategies, modifiers, learners, estimators or losses.
    timeout
        Seconds for one check.

    Returns
    -------
    The findings on each class, by its name.

    Examples
    --------
    >>> [finding for finding in arena.check("needle.py")["needle"] if finding.failed]
    []
    """
    registry, limits = Registry(), Settings(timeout=timeout).limits
    plugins: dict[str, type] = {o.plugin.name: o.plugin for o in registry.add_file(Path(path))}
    plugins |= registry.estimators
    if not plugins:
        raise InputError(
            f"{path} defines no strategy or learner. A strategy subclasses arena.Strategy and has "
            "a `sample` method; a learner subclasses arena.Learner and has `fit`."
        )
    with registry.files.importable():
        tracer = Tracer()
        parcels = {name: pack(Subject(plugin=kind), tracer) for name, kind in plugins.items()}
        code = reduce(or_, (parcel.code for parcel in parcels.values()))
        tasks = [
            Task([Question(check_subject, (p.address,))], [p], name) for name, p in parcels.items()
        ]
        with closing(Pool(Placement(), code, limits)) as pool:
            replies = {name: reply for name, (reply,) in pool.run(tasks)}
    findings = {name: _findings(replies[name]) for name in plugins}
    return findings | _unfinished(registry.files.load(Path(path)))


def _unfinished(module: ModuleType) -> dict[str, list[Finding]]:
    """Classes that the registry passes over for want of a method, and that are no one's base."""
    own = [
        kind
        for name, kind in inspect.getmembers(module, inspect.isclass)
        if issubclass(kind, Strategy | Learner)
        and kind.__module__ == module.__name__
        and not name.startswith("_")
    ]
    findings = {}
    for kind in own:
        missing = sorted(kind.__abstractmethods__)
        if missing and not kind.__subclasses__() and vars(kind).keys().isdisjoint(missing):
            message = (
                f"{kind.__name__} has no method {' or '.join(missing)}, so it cannot be played"
            )
            findings[kind.name] = [Finding("construction", "failed", message)]
    return findings


def _findings(reply: list[Finding] | Failure) -> list[Finding]:
    return [Finding("finishes", "failed", str(reply))] if isinstance(reply, Failure) else reply


def render_findings(findings: Mapping[str, Sequence[Finding]]) -> str:
    parts = []
    for name, found in findings.items():
        parts.append("\n".join([paragraph(name), *map(_render_finding, found)]))
    failed = sum(finding.failed for found in findings.values() for finding in found)
    verdict = f"{plural(failed, 'check')} failed." if failed else "No check failed."
    return "\n\n".join([*parts, verdict])


def _render_finding(finding: Finding) -> str:
    status = finding.status.upper() if finding.failed else finding.status
    row = f"  {status:7}  {finding.check}" + (f": {finding.message}" if finding.message else "")
    return paragraph(row, " " * 11)
