"""`arena attack`: where does one learner lose most, and why?"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arena.adversary.attack import (
    Influence,
    influences_of,
    players,
    prepare_search,
    probes_of,
    worst_case,
)
from arena.adversary.maps import mappable, witness_map
from arena.adversary.records import failed_candidates, found_case, search_record
from arena.contracts.strategy import Modifier
from arena.errors import InputError
from arena.game import Interval
from arena.record import FailedCandidate, FamilyRecord, Fits, Simplest
from arena.report import search, words
from arena.report.blocks import (
    Block,
    Document,
    Gallery,
    Medium,
    Points,
    Section,
    TableBlock,
    TableCell,
)
from arena.report.cautions import cautions
from arena.report.folder import RESULT
from arena.report.sections import method, searches, witnesses
from arena.report.text import joined, listed, percent, plural
from arena.report.view import View
from arena.result import Study
from arena.tournament.assembly import assemble
from arena.tournament.engine import Engine
from arena.tournament.rounds import Scoreboard

_MOST_FAILURES_SHOWN = 3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Attack(Study):
    """The attributes are the keys of `arena attack --json`. `result` is the game on the witness."""

    command = "attack"

    learner: str
    rival: str  # the one that it loses most to, on the witness
    found: bool  # a real loss: above zero beyond the interval, and above the margin
    regret: Interval[float]  # negative if the learner is ahead even here
    simplest: Simplest | None = None  # the witness, shrunk, if the loss is real
    case: str
    family: str
    strategy: str
    params: dict[str, Any]
    modifiers: list[dict[str, Any]]
    n: int
    rows: int | None  # of a table, whose new splits are all the fresh data there is
    entry: dict[str, Any]  # as it would stand under `strategies`
    losses: dict[str, float]
    influences: list[Influence]  # the largest first
    untested: list[str]  # parameters none of whose other values could be played
    failed_probes: list[FailedCandidate]  # the witness with one parameter changed
    families: list[FamilyRecord]
    confidence: float
    margin: float
    at_cap: bool  # max_replications came before the precision
    fits: Fits

    def to_yaml(self) -> str:
        """The witness, to paste into a tournament file."""
        return search.as_entries({self.case: self.entry}).text

    def document(self, medium: Medium) -> Document:
        view = View(self.result, medium)
        effort = f"{search.effort(self.families)} {search.ATTACK_BOUND}"
        failures = [*self.failed_probes[:_MOST_FAILURES_SHOWN], *search.failures_of(self.families)]
        return Document(
            question=f"Where {self.learner} loses most",
            answer=[
                *([search.simplest_failure(view, self.simplest)] if self.simplest else []),
                joined(*_answer(self, view), search.typically(view, self.learner)),
            ],
            cautions=cautions(view),
            summary=[
                Points([*_gaps(self), joined(effort, *search.progress(self.families))]),
                *_to_paste(self, view),
                *search.replay_hint(view, failures),
                search.where_the_rest_is(view),
            ],
            outline=lambda: _sections(self, view),
        )


def attack(
    engine: Engine,
    learner: str,
    rival: str | None,
    budget: int,
    out: Path | None,
    modifiers: Sequence[type[Modifier]] = (),
    map_over: Sequence[str] = (),
) -> tuple[Attack, Scoreboard]:
    """The attack, and the board on which its witness was played."""
    learners = {name: engine.learners[name] for name in players(engine.design, learner, rival)}
    searching = prepare_search(engine, learners, budget, modifiers)
    if map_over:
        mappable(searching.families, map_over)  # Refuse wrong names before the search.
    worst = worst_case(searching, learner, learners)
    witness, board, case = worst.witness, worst.board, worst.board.cases[0]
    probes = probes_of(witness) if worst.is_real else {}
    influences = influences_of(searching, worst.goal, witness, probes, worst.regret.estimate)
    failed_probes = failed_candidates(searching, [each for own in probes.values() for each in own])
    found = found_case(witness, case)
    searched = replace(
        search_record(searching, list(learners), [learner]),
        found=[found],
        simplest=[worst.simplest] if worst.simplest else [],
        map=witness_map(searching, worst.shrunk, map_over),
    )
    result = replace(assemble(board), search=searched)
    played = result.cases[0]
    if out and _holds_other_result(out):
        out = out / "attacks" / folder_name(learner, rival)
    outcome = Attack(
        result=result,
        folder=out,
        learner=learner,
        rival=worst.rival,
        found=worst.is_real,
        regret=worst.regret,
        simplest=worst.simplest,
        case=case.name,
        family=witness.family.name,
        strategy=played.strategy or "",
        params=played.params,
        modifiers=played.modifiers,
        n=case.layout.n,
        rows=played.rows,
        entry=found.entry,
        losses=dict(zip(learners, result.loss.estimate[:, 0].tolist(), strict=True)),
        influences=influences,
        untested=sorted(probes.keys() - {each.parameter for each in influences}),
        failed_probes=failed_probes,
        families=searched.families,
        confidence=result.confidence,
        margin=result.margin,
        at_cap=bool(result.loss.at_cap.any()),
        fits=result.fits,
    )
    return outcome, board


def folder_name(*names: str | None) -> str:
    """Labels as one harmless part of a path."""
    return re.sub(r"[^\w=,-]+", "_", "-".join(filter(None, names)))[:60]


def _holds_other_result(folder: Path) -> bool:
    try:
        return (folder / RESULT).exists() and not isinstance(Attack.load(folder), Attack)
    except InputError:
        return True


def _answer(attack: Attack, view: View) -> Iterator[str]:
    regret, data = attack.regret, search.fresh_data(attack.rows is not None)
    interval = f"{percent(attack.confidence)} interval {view.span(regret.low, regret.high)}"
    where = f"on {attack.case} at n = {attack.n:,}"
    # The interval is on the gap to whichever rival is truly best, which may be another.
    rival, own, size = attack.rival, attack.losses[attack.learner], view.number(regret.estimate)
    others = [loss for name, loss in attack.losses.items() if name not in (attack.learner, rival)]
    if any(own - loss >= regret.low for loss in others):
        rival = f"its best rival ({attack.rival}, on the estimates)"
    if not view.has_intervals:
        yield f"On the estimates alone, {attack.learner} loses {size} in {view.measure} to {rival}"
        yield f"{where}. That was measured on {data}, after the search."
    elif attack.found:
        yield f"At worst {attack.learner} loses {size} in {view.measure} ({interval}) to {rival}"
        yield f"{where}."
        yield words.in_target_units(view, regret.estimate, 0)
        yield f"That was measured on {data}, after the search."
    else:
        is_small = regret.low > 0 and regret.high <= attack.margin
        small = f", within the margin of {attack.margin:g}" if is_small else ""
        yield f"The search found no real loss for {attack.learner}."
        yield (
            f"On {data}, it is {size} in {view.measure} behind {rival} ({interval}{small}) "
            f"{where}, the most promising case."
        )
        if regret.high > attack.margin:
            yield f"A loss above the margin of {attack.margin:g} is not ruled out."


def _sections(attack: Attack, view: View) -> Iterator[Section | None]:
    result = attack.result
    yield searches.simplest(view)
    used = result.learners.index(attack.learner)
    pictures = [picture for picture in result.pictures if picture.used == used][:1]
    cards = [replace(witnesses.card(view, picture), lines=[]) for picture in pictures]
    shown: Block = Gallery(cards) if cards else witnesses.describe(result.cases[0])
    blocks, key = [_losses(attack, view), shown], witnesses.picture_key(pictures)
    yield Section("loss", "The loss", f"What happens on {attack.case}", "", blocks, key)
    if attack.influences or attack.untested:
        guide = (
            "Each parameter was moved alone, to the ends of its range and to where it started. It "
            "matters if that takes more than a tenth off the regret, beyond noise."
        )
        hint = search.replay_hint(view, attack.failed_probes[:_MOST_FAILURES_SHOWN])
        yield Section(
            "causes", "Causes", "Which parameters matter", guide, [*_causes(attack, view), *hint]
        )
    entry = search.as_entries({attack.case: attack.entry}, view)
    title = "The worst case" if attack.found else "The closest case"
    yield Section("case", "The case", title, "To paste into a tournament file:", [entry])
    yield from (searches.maps(view), searches.typical(view), searches.progress(view))
    yield method.method(view)


def _losses(attack: Attack, view: View) -> TableBlock:
    rows: list[list[TableCell | str]] = [
        [TableCell(name, strong=name == attack.learner), view.number(view.as_measure(loss))]
        for name, loss in sorted(attack.losses.items(), key=lambda item: item[1])
    ]
    caption = f"The {view.measure} of each learner on {attack.case}."
    return TableBlock("losses", ["learner", view.measure], rows, "<>", caption)


def _causes(attack: Attack, view: View) -> list[Block]:
    said = []
    if needed := [_in_words(influence) for influence in attack.influences if influence.matters]:
        said.append(f"The loss depends on {listed(needed)}.")
    elif attack.influences and not (attack.untested or attack.failed_probes):
        least = view.number(min(influence.regret for influence in attack.influences))
        said.append(
            "No one parameter matters beyond noise: changing one alone left an estimated regret "
            f"of {least} or more."
        )
    rows = [
        [
            *_change(influence),
            view.number(influence.regret),
            "yes" if influence.matters else "not shown",
        ]
        for influence in attack.influences
    ]
    header = ["parameter", "value", "changed alone to", "regret left", "matters"]
    caption = f"The regret in {view.measure} that is left when one parameter is changed."
    return [
        Points([*said, *_gaps(attack)]),
        TableBlock("parameters", header, rows, "<>>><", caption) if rows else "",
    ]


def _in_words(influence: Influence) -> str:
    name, value, _ = _change(influence)
    return f"{name} being {value}" if search.added_by(influence.parameter) else f"{name} = {value}"


def _change(influence: Influence) -> list[str]:
    """The parameter, its value, and the one that it was changed to."""
    values = influence.value, influence.changed_to
    if modifier := search.added_by(influence.parameter):
        return [f"the modifier {modifier}", *("added" if on else "left out" for on in values)]
    return [influence.parameter, *map(str, values)]


def _gaps(attack: Attack) -> Iterator[str]:
    """The parameters whose influence could not be measured."""
    if attack.untested:
        yield f"Not tested, because no other value could be played: {listed(attack.untested)}."
    if failed := attack.failed_probes:
        yield f"A plugin failed on {plural(len(failed), 'change')} of one parameter alone."
        yield from map(str, failed[:_MOST_FAILURES_SHOWN])


def _to_paste(attack: Attack, view: View) -> list[Block]:
    shown = attack.simplest or attack
    title = "The witness" if attack.found else "The closest case"
    return [
        f"{'The simplest failure' if attack.simplest else title}, to paste into a tournament file:",
        search.as_entries({shown.case: shown.entry}, view),
    ]
