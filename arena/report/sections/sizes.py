"""The sections on training sizes: learning curves and KL curves."""

import math
from collections.abc import Iterable, Mapping

from arena.record import CrossingRecord
from arena.report import figures
from arena.report.blocks import Block, Card, Chart, Fold, Gallery, Section, TableBlock
from arena.report.figures.palette import SERIES
from arena.report.text import joined, plural
from arena.report.view import MOST_PANELS, View
from arena.sample_size import SampleSize

_CROSSINGS_EACH, _MOST_CROSSINGS = 3, 300
KL_FLAGS = {
    "at_floor": "That is the smallest size that the method tries.",
    "extrapolated": "That size is an extrapolation beyond the rows that it was estimated from.",
    "weak_linear_signal": "There is little or no linear signal, so more rows may not help, and "
    "the KL size does not assess nonlinear structure.",
}


def learning_curves(view: View) -> Section | None:
    result = view.result
    several = [
        name
        for name, cases in view.distributions.items()
        if len({result.cases[k].n for k in cases} - {None}) > 1
    ]
    if not several:
        return None
    rank = {result.learners[at]: place for place, at in enumerate(view.by_safety)}
    crossings = sorted(result.crossings, key=lambda c: rank[c.ahead_first] + rank[c.ahead_later])
    named = {result.learners[at] for at in view.ranking[: len(SERIES)]}

    def card(name: str) -> Card:
        own = [crossing for crossing in crossings if crossing.distribution == name]
        seen = [
            crossing for crossing in own if {crossing.ahead_first, crossing.ahead_later} <= named
        ]
        marked = seen[:_CROSSINGS_EACH]
        lines = [f"{_overtaking(crossing)}." for crossing in marked]
        if rest := len(own) - len(marked):
            lines.append(f"{plural(rest, 'crossing')} not marked: see the table below.")
        chart = Chart(
            f"curves-{name}",
            f"The {view.measure} against training size on {name}.",
            lambda width: figures.curves.learning_curves(view, name, marked, width),
        )
        return Card(chart, lines, [] if own else ["No crossing beyond the intervals."], name)

    blocks: list[Block] = [Gallery([card(name) for name in _panels(view, several)])]
    blocks.append(_more_panels(len(several), "losses.csv"))
    if crossings:
        shown = crossings if view.whole else crossings[:_MOST_CROSSINGS]
        rest = "The others are in crossings.csv." if len(shown) < len(crossings) else ""
        summary = f"{plural(len(crossings), 'crossing')}, the safest learners' first"
        blocks.append(Fold(summary, [_crossing_table(shown), rest]))
    return Section(
        "curves",
        "Learning curves",
        "What more rows change",
        "A crossing is a training size at which a lead changes hands, beyond the intervals.",
        blocks,
        key=joined(
            f"The curves show the {view.measure}, with bars of one standard error. A ring marks a "
            "crossing.",
            f"The {len(SERIES)} safest learners are in colour."
            if view.ranking[len(SERIES) :]
            else "",
        ),
    )


def kl_curves(view: View, sizes: Mapping[str, SampleSize]) -> Section | None:
    sizing = {name: size for name, size in sizes.items() if size.curves.sizes}
    if not sizing:
        return None

    def card(name: str) -> Card:
        size = sizing[name]
        chart = Chart(
            f"kl-{name}",
            f"KL divergence against sample size on {name}.",
            lambda width: figures.curves.kl_curves(name, size, width),
        )
        found = [
            f"{n:,} by the {kind} curve"
            for kind, n in (
                ("generative", size.generative),
                ("discriminative", size.discriminative),
            )
            if n
        ]
        notes = [size.reason, size.warning, *map(KL_FLAGS.get, size.flags)]
        needed = [f"Rows needed: {', '.join(found)}."] if found else []
        return Card(chart, small_print=[*needed, *filter(None, notes)], title=name)

    return Section(
        "kl",
        "KL sizes",
        "How many rows are enough",
        "Two samples of n rows differ less as n grows. The KL size is where their mean "
        "Kullback–Leibler divergence has fallen to a threshold, so that a linear learner has "
        "little left to gain.",
        [
            Gallery([card(name) for name in _panels(view, sizing)]),
            _more_panels(len(sizing), "result.json"),
        ],
    )


def _panels(view: View, names: Iterable[str]) -> list[str]:
    """Those to draw, in their own order. The distributions of witnesses are the last to be cut."""
    offered = dict.fromkeys(names)
    telling = (view.result.cases[case].distribution for case in view.witnesses)
    kept = list(dict.fromkeys([*(name for name in telling if name in offered), *offered]))
    return [name for name in offered if name in kept[:MOST_PANELS]]


def _more_panels(count: int, file: str) -> str:
    said = f"These are {MOST_PANELS} of {count:,} distributions, witnesses first; {file} has all."
    return said if count > MOST_PANELS else ""


def _crossing_table(crossings: Iterable[CrossingRecord]) -> TableBlock:
    rows = [
        [
            crossing.distribution,
            crossing.ahead_first,
            crossing.ahead_later,
            f"{crossing.n.estimate:,.0f}",
            f"{crossing.n.low:,.0f} to {crossing.n.high:,.0f}",
        ]
        for crossing in crossings
    ]
    header = ["distribution", "ahead first", "ahead later", "at n", "between"]
    return TableBlock(
        "crossings", header, rows, "<<<>>", "The training sizes at which a lead changes hands."
    )


def _overtaking(crossing: CrossingRecord) -> str:
    n = crossing.n
    return (
        f"{crossing.ahead_later} overtakes {crossing.ahead_first} at n ≈ {n.estimate:,.0f} "
        f"({math.floor(n.low):,} to {math.ceil(n.high):,})"
    )
