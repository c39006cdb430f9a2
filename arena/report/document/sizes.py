"""The sections on training sizes: learning curves and KL curves."""

from collections.abc import Iterable
from functools import partial

from arena.report import words
from arena.report.document.blocks import Block, Card, Cell, Chart, Fold, Gallery, Section, Table
from arena.report.figures import curves
from arena.report.palette import SERIES
from arena.report.text import plural
from arena.report.view import View
from arena.tournament.record import CrossingRecord

MOST_PANELS = 12
_CROSSINGS_EACH, _MOST_CROSSINGS = 3, 300
_FLAGS = {
    "at_floor": "The smallest size tried was enough.",
    "weak_linear_signal": "The method found little linear signal, and looks for no other.",
    "extrapolated": "The size is beyond the rows that it was estimated from.",
}


def learning_curves(view: View) -> Section | None:
    record = view.record
    several = [
        name
        for name, cases in view.distributions.items()
        if len({record.cases[k].n for k in cases} - {None}) > 1
    ]
    if not several:
        return None
    crossings = words.crossings_by_weight(record)
    named = {record.learners[at] for at in view.ranking[: len(SERIES)]}

    def card(name: str) -> Card:
        own = [each for each in crossings if each.distribution == name]
        seen = [each for each in own if {each.ahead_first, each.ahead_later} <= named]
        marked = seen[:_CROSSINGS_EACH]
        draw = partial(curves.learning_curves, view, name, marked)
        lines = [f"{words.overtaking(each)}." for each in marked]
        if rest := len(own) - len(marked):
            lines.append(f"{plural(rest, 'crossing')} not marked: see the table below.")
        chart = Chart(f"curves-{name}", f"Loss against training size on {name}.", draw)
        return Card(chart, lines, [] if own else ["No crossing beyond the intervals."])

    blocks: list[Block] = [Gallery([card(name) for name in _panels(view, several)])]
    blocks += _more_panels(len(several), "losses.csv")
    if crossings:
        shown = crossings if view.whole else crossings[:_MOST_CROSSINGS]
        rest = ["The others are in crossings.csv."] * (len(shown) < len(crossings))
        summary = f"{plural(len(crossings), 'crossing')}, the safest learners' first"
        blocks.append(Fold(summary, [_crossing_table(shown), *rest]))
    grey = f" The {len(SERIES)} safest learners are in colour." * (len(view.ranking) > len(SERIES))
    return Section(
        "curves",
        "Learning curves",
        "What more rows change",
        "Loss against training size, with bars of one standard error. A ring marks a lead that "
        f"changes hands beyond the intervals.{grey}",
        blocks,
    )


def kl_curves(view: View) -> Section | None:
    sizing = {name: size for name, size in view.record.sizing.items() if size.curves.sizes}
    if not sizing:
        return None

    def card(name: str) -> Card:
        size = sizing[name]
        chart = Chart(
            f"kl-{name}",
            f"KL divergence against sample size on {name}.",
            partial(curves.kl_curves, name, size),
        )
        found = [
            f"{kind} {n:,}"
            for kind, n in (
                ("generative", size.generative),
                ("discriminative", size.discriminative),
            )
            if n
        ]
        notes = [size.reason, size.warning, *map(_FLAGS.get, size.flags)]
        sizes = [f"Sizes: {', '.join(found)}."] if found else []
        return Card(chart, small_print=[*sizes, *filter(None, notes)])

    return Section(
        "kl",
        "KL sizes",
        "How many rows are enough",
        "Two samples of n rows differ less as n grows. The KL size is where their mean "
        "divergence has fallen to the threshold.",
        [
            Gallery([card(name) for name in _panels(view, sizing)]),
            *_more_panels(len(sizing), "result.json"),
        ],
    )


def _panels(view: View, names: Iterable[str]) -> list[str]:
    """Those to draw, in their own order. The distributions of witnesses are the last to be cut."""
    offered = dict.fromkeys(names)
    telling = (view.record.cases[case].distribution for case in view.witnesses)
    kept = list(dict.fromkeys([*(name for name in telling if name in offered), *offered]))
    return [name for name in offered if name in kept[:MOST_PANELS]]


def _more_panels(count: int, file: str) -> list[str]:
    said = f"These are {MOST_PANELS} of {count:,} distributions, witnesses first; {file} has all."
    return [said] * (count > MOST_PANELS)


def _crossing_table(crossings: Iterable[CrossingRecord]) -> Table:
    rows = [
        [
            *map(Cell, (each.distribution, each.ahead_first, each.ahead_later)),
            Cell(f"{each.n.estimate:,.0f}"),
            Cell(f"{each.n.low:,.0f} to {each.n.high:,.0f}"),
        ]
        for each in crossings
    ]
    header = ["distribution", "ahead first", "ahead later", "at n", "between"]
    return Table("crossings", header, rows, "<<<>>")
