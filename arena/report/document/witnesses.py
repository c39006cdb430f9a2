"""The cases behind the entries of C: a card for those with a picture, and a row for the rest."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from arena.report import search
from arena.report.document.blocks import Block, Card, Cell, Chart, Gallery, Points, Section, Table
from arena.report.document.privacy import without_folders
from arena.report.extras import Picture
from arena.report.figures.portraits import portrait
from arena.report.terminal import size_note
from arena.report.text import listed
from arena.report.view import Pair, View
from arena.tournament.record import CaseRecord

_MOST_ENTRIES = 3


def anchor_of(view: View, case: int, pair: Pair) -> str:
    """Where the page says most about `pair` on `case`."""
    pictured = [each for each in view.extras.pictures if each.case == case]
    if pictured:
        return _anchor(
            min(pictured, key=lambda each: (each.used != pair[1], each.forgone != pair[0]))
        )
    if case in view.witnesses:
        return f"case-{case}"
    return f"loss-{case}" if case in view.cases else ""


def witnesses(view: View) -> Section | None:
    if not view.witnesses:
        return None
    pictures, blocks = view.extras.pictures, list[Block]()
    guide = "A witness is the case on which an entry of C is reached."
    if holders := search.holders(view.record):
        blocks.append(Points(holders))
    if pictures:
        blocks.append(Gallery([_card(view, picture) for picture in pictures]))
    if any(picture.drawing for picture in pictures):
        guide += (
            " Each picture has fresh rows, and the rules that two learners drew from one typical "
            "training set. More than two features are projected on the plane in which the classes "
            "differ most. The maximum regrets come first, from the safest learner on."
        )
    if any(view.record.cases[case].rows for case in view.witnesses):
        guide += " Tables are not drawn, because their rows may be private."
    pictured = {picture.case for picture in pictures}
    if rest := [case for case in view.witnesses if case not in pictured]:
        blocks.append(_table(view, rest, "other witnesses" if pictures else "witness"))
    return Section("witnesses", "Witnesses", "The cases that do the damage", guide, blocks)


def _card(view: View, picture: Picture) -> Card:
    record, case = view.record, view.record.cases[picture.case]
    pair = picture.forgone, picture.used
    names = [record.learners[picture.used], record.learners[picture.forgone]]
    claim = f"{_entry(view, pair)}{': its maximum regret' * (pair in view.worst)}."
    others = [each for each in view.witnesses[picture.case] if each != pair]
    small_print = [
        picture.excuse and f"No picture, because a plugin failed: {picture.excuse}",
        f"Also here: {_entries(view, others)}." if others else "",
        describe(case),
    ]
    chart = picture.drawing and Chart(
        f"witness-{case.name}-{names[0]}",
        f"The two classes of {case.name}, and the rules of {listed(names)}.",
        partial(portrait, case.name, picture.drawing, names),
    )
    small_print = [line for line in small_print if line]
    return Card(chart or None, [claim], small_print, case.name, _anchor(picture))


def _table(view: View, cases: Sequence[int], title: str) -> Table:
    rows = []
    for at in cases:
        case = view.record.cases[at]
        entries = Cell(_entries(view, view.witnesses[at]), note=describe(case))
        rows.append([Cell(case.name, anchor=f"case-{at}"), entries])
    return Table("witnesses", [title, "what happens there"], rows, "<<")


def describe(case: CaseRecord) -> str:
    """Where a case comes from, and who wrote it. Empty if only its name is known."""
    steps = (
        [{"use": case.strategy, "params": case.params}, *case.modifiers] if case.strategy else []
    )
    size = size_note(case)
    sentences = [
        ", then ".join(_call(step["use"], step["params"]) for step in steps),
        f"n = {case.n:,}" + (f" ({size})" if size else "") if case.n else "",
        f"By {listed(case.authors)}" if case.authors else "",
        f"Found by the search for {case.found_for}" if case.found_for else "",
    ]
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _call(name: str, params: Mapping[str, Any]) -> str:
    values = [
        f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in without_folders(params).items()
        if value is not None
    ]
    return f"{name}({', '.join(values)})" if values else name


def _entry(view: View, pair: Pair) -> str:
    forgone, used = (view.record.learners[at] for at in pair)
    cost = view.record.C.estimate[pair]
    if cost < 0:
        return f"{used} has its smallest lead over {forgone}, {view.number(-cost, True)}"
    return (
        f"{used} loses {view.number(cost, True)} to {forgone}" if cost else f"{used} ties {forgone}"
    )


def _entries(view: View, pairs: Sequence[Pair]) -> str:
    shown = [_entry(view, pair) for pair in pairs[:_MOST_ENTRIES]]
    return "; ".join(shown + [f"and {len(pairs) - len(shown):,} more"] * (len(pairs) > len(shown)))


def _anchor(picture: Picture) -> str:
    return f"case-{picture.case}-{picture.used}"
