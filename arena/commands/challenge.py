"""`arena challenge`: which of a tournament's claims do some new strategies overturn?"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arena.adversary.challenge import (
    Choice,
    Raised,
    Refutation,
    Rescue,
    raised_entries,
    refuted_sets,
    rescued_learners,
    with_own_cases,
)
from arena.adversary.extend import extend, with_found_cases
from arena.adversary.family import declare
from arena.checks import run_checks
from arena.commands.attack import folder_name
from arena.config.entries import build_entries, build_sampling, build_sizes
from arena.config.place import Place
from arena.config.registry import Registry
from arena.contracts.strategy import unwrap
from arena.errors import InputError, RunError
from arena.evaluation.failures import Failure
from arena.record import FailedCandidate, FamilyRecord, Fits
from arena.report import search
from arena.report.blocks import Block, Document, Gallery, Medium, Points, Section, TableBlock
from arena.report.cautions import cautions
from arena.report.sections import game, method, searches, witnesses
from arena.report.text import listed, percent, plural
from arena.report.view import View
from arena.result import PathLike, Study
from arena.serialise import write_file
from arena.tournament.assembly import assemble, case_record
from arena.tournament.cases import prepare_cases
from arena.tournament.design import Design, Entry
from arena.tournament.engine import Engine
from arena.tournament.ranges import default_ranges
from arena.tournament.rounds import PluginError, Scoreboard, play

_MOST_RAISED = 20  # in a summary


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Challenge(Study):
    """The attributes are the keys of `arena challenge --json`. `result` is the enlarged game."""

    command = "challenge"

    strategies: list[str]
    authors: list[str]
    changed: bool  # anything, beyond noise
    raised: list[Raised]  # the largest rise first
    rescued: list[Rescue]
    refuted: list[Refutation]
    choice: Choice
    cases: dict[str, dict[str, Any]]  # the new ones, as they would stand under `strategies`
    families: list[FamilyRecord]
    failures: list[FailedCandidate]  # on the strategies' own cases, which then do not count
    confidence: float
    fits: Fits

    def save(self, folder: PathLike) -> None:
        super().save(folder)
        write_file(Path(folder, "challenge.md"), self.to_markdown() + "\n")

    def document(self, medium: Medium) -> Document:
        view = View(self.result, medium)
        effort = [search.effort(self.families), *search.progress(self.families)]
        return Document(
            question=f"Challenge: {listed(self.strategies)}",
            answer=[_headline(self, view)],
            cautions=[*cautions(view), *(f"Not counted: {case}" for case in self.failures)],
            summary=[
                *_changes(self, view, _MOST_RAISED),
                Points(effort if self.families else []),
                *(("The new cases:", search.as_entries(self.cases, view)) if self.cases else ()),
                *search.replay_hint(view, [*self.failures, *search.failures_of(self.families)]),
            ],
            outline=lambda: _sections(self, view),
        )


def challenge(
    engine: Engine, challengers: Sequence[Entry], budget: int, out: Path | None
) -> tuple[Challenge, Scoreboard]:
    """The challenge, and the enlarged board. The engine's design ends with the `challengers`."""
    _require_conformance(engine, challengers)
    starts, broken = prepare_cases(engine, challengers)
    if broken:
        raise PluginError(broken, [])
    old, _ = with_found_cases(play(engine, engine.design.entries[: -len(challengers)]))
    before = assemble(old)
    engine.progress.stage("Fitting the challenger")
    board, failures = with_own_cases(old, starts)
    searched = None
    if families := [case for case in starts if case.entry.search]:
        board, searched = extend(board, families, budget, frozen=len(board.cases))
    after, new = replace(assemble(board), search=searched), board.cases[len(old.cases) :]

    raised, rescued = raised_entries(before, after), rescued_learners(before, after)
    refuted = refuted_sets(before, after, board.inference())
    choice = Choice(before.choice, after.choice, set(before.choice).isdisjoint(after.contenders))
    found = {case.name: case.entry for case in searched.found} if searched else {}
    names = [entry.name for entry in challengers]
    outcome = Challenge(
        result=after,
        folder=out and out / "challenges" / folder_name(*names),
        strategies=names,
        authors=list(dict.fromkeys(name for c in starts for name in case_record(c).authors)),
        changed=bool(raised or rescued or refuted or choice.changed),
        raised=raised,
        rescued=rescued,
        refuted=refuted,
        choice=choice,
        cases={case.name: found.get(case.name) or declare(case, {}) for case in new},
        families=searched.families if searched else [],
        failures=failures,
        confidence=after.confidence,
        fits=after.fits,
    )
    return outcome, board


def strategies_in(file: Path, registry: Registry) -> list[Any]:
    """The strategy classes of a file, which joins the registry unless it is installed."""
    installed = [offer for offer in registry.offers if _source(offer.plugin) == file.resolve()]
    offers = installed or registry.add_file(file)
    names = [offer.plugin.name for offer in offers if offer.kind == "strategy"]
    if not names:
        raise InputError(
            f"{file} defines no subclass of arena.Strategy with a `sample` method to play."
        )
    return [registry.find("strategy", name) for name in names]


def _source(plugin: type) -> Path | None:
    file = getattr(sys.modules.get(plugin.__module__), "__file__", None)
    return Path(file).resolve() if file else None


def challenger_entries(
    strategies: Sequence[Any], document: Mapping[str, Any], design: Design, registry: Registry
) -> list[Entry]:
    """A family for each strategy, at the document's `n` and `sampling`, under a free name."""
    sizes = build_sizes(document.get("n", "kl"), Place())
    sampling = build_sampling(document.get("sampling", "iid"), Place())
    with registry.files.importable():
        built = build_entries(list(strategies), Place(), registry, sizes, sampling)
    taken, entries = {entry.name for entry in design.entries}, []
    for entry in built:
        name = entry.name
        while name in taken or any(other.startswith(f"{name}[n=") for other in taken):
            name += "_new"
        taken.add(name)
        entries.append(replace(entry, name=name, search=default_ranges(entry.strategy), origin=""))
    return entries


def _require_conformance(engine: Engine, challengers: Sequence[Entry]) -> None:
    engine.progress.stage("Checking the challenger")
    inquiries = [(run_checks, [engine.pack(entry.strategy)], ()) for entry in challengers]
    problems = []
    for entry, answer in zip(challengers, engine.ask(inquiries, keep=False), strict=True):
        failed = [answer] if isinstance(answer, Failure) else [e for e in answer if e.failed]
        problems += [f"  {unwrap(entry.strategy)[0].name}: {each}" for each in failed]
    if problems:
        raise RunError("\n".join(["Nothing was played, because a check failed.", *problems]))


def _headline(challenge: Challenge, view: View) -> str:
    by = f" by {listed(challenge.authors)}" if challenge.authors else ""
    subject = f"The challenge of {listed(challenge.strategies)}{by}"
    if not view.has_intervals:
        return f"{subject} can overturn no claim, because there are no intervals."
    if not challenge.changed:
        return f"{subject} changes nothing beyond noise: no claim is overturned."
    count = len(challenge.raised)
    changes = [
        f"sets {plural(count, 'record')} for what one learner loses to another" if count else "",
        f"rescues {plural(len(challenge.rescued), 'learner')}" if challenge.rescued else "",
        f"refutes {plural(len(challenge.refuted), 'complete set')}" if challenge.refuted else "",
        "changes the safest learner" if challenge.choice.changed else "",
    ]
    intervals = f"the {percent(challenge.confidence)} intervals"
    return f"{subject} {listed([each for each in changes if each])}, beyond {intervals}."


def _changes(challenge: Challenge, view: View, most: int | None = None) -> list[Block]:
    before, after = listed(challenge.choice.before), listed(challenge.choice.after)
    if challenge.choice.changed:
        said = [f"The intervals rule out {before} as the safest. On the estimates it is {after}."]
    elif set(challenge.choice.before) != set(challenge.choice.after):
        earlier = f"one of {before}" if challenge.choice.before[1:] else before
        said = [f"On the estimates {after} is now the safest, but {earlier} may still be as safe."]
    else:
        said = [f"On the estimates the safest learner is still {after}."]
    for rescue in challenge.rescued:
        wins = listed([f"{rival} on {case}" for rival, case in rescue.beats.items()])
        said.append(f"Rescued: {rescue.learner} is no longer dominated. It beats {wins}.")
    said += [
        f"Refuted: {{{', '.join(each.members)}}} is not complete. On {each.case}, {each.learner} "
        f"beats every member by {view.number(each.lead.estimate)} "
        f"({view.span(each.lead.low, each.lead.high)})."
        for each in challenge.refuted
    ]
    rows = [
        [
            rise.used,
            rise.forgone,
            view.number(rise.before.estimate),
            view.number(rise.after.estimate),
            rise.case,
            view.span(rise.after.low, rise.after.high),
            rise.taken_from,
        ]
        for rise in challenge.raised[:most]
    ]
    if not rows:
        return [Points(said)]
    header = ["learner", "loses to", "before", "now", "on case", "interval", "taken from"]
    kept = 5 if view.medium == "summary" else len(header)
    caption = f"The most that one learner loses to another in {view.measure}, where that has risen."
    table = TableBlock(
        "raised", header[:kept], [row[:kept] for row in rows], "<<>><><"[:kept], caption
    )
    cut = f"These are the {most} largest rises; the report has them all."
    return [Points(said), table, cut if len(rows) < len(challenge.raised) else ""]


def _sections(challenge: Challenge, view: View) -> Iterator[Section | None]:
    yield Section("changes", "Changes", "What it overturns", "", _changes(challenge, view))
    if challenge.cases:
        names = [case.name for case in challenge.result.cases]
        pictures = [p for p in challenge.result.pictures if names[p.case] in challenge.cases]
        blocks: list[Block] = [
            Gallery([witnesses.card(view, picture) for picture in pictures]),
            "To paste into a tournament file:",
            search.as_entries(challenge.cases, view),
            *search.replay_hint(view, challenge.failures),
        ]
        key = witnesses.picture_key(pictures)
        yield Section("cases", "New cases", "The challenger's cases", "", blocks, key)
    if regrets := game.regrets(view):
        yield replace(regrets, title="How much each learner can lose now")
    yield from (game.losses(view), *searches.every(view), method.method(view))
