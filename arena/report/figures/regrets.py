"""Maximum regrets, mean ranks, the matrix C and the selector's ε₀."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from arena.arrays import Floats
from arena.game import Interval
from arena.game.ranks import RankTest
from arena.record import SelectorRecord
from arena.report.figures.canvas import (
    NARROW,
    ROOMY,
    SMALL,
    TEXT,
    fit,
    panel,
    round_ticks,
    widest,
    width_of,
    write,
)
from arena.report.figures.palette import BLUE, FAINT, FIRST_STRONG, HEAT, INK, MUTED, PAPER, heat
from arena.report.text import percent
from arena.report.view import View

_MARKS_ACROSS = 160  # Cases closer than this resolution share a mark.
_MOST_NUMBERED = 16


def maximum_regrets(view: View, width: float) -> Figure:
    """A row for each learner: its regret on each case and the largest. If there is room, also
    the witness and the averages."""
    result, ranking, roomy = view.result, view.ranking, width >= ROOMY
    regret, row, top = result.max_regret, 24 if len(ranking) <= 12 else 17, 22
    names = [fit(view.name(at), min(120, 0.31 * width)) for at in ranking]
    left, right = widest(names) * 1.12 + 12, 300 if roomy else 6
    bottom = 36 if roomy else 48
    figure, axes = panel(width, row * len(ranking), left=left, right=right, top=top, bottom=bottom)
    bounds = [
        Interval(*(float(end[at]) for end in (regret.estimate, regret.low, regret.high)))
        for at in ranking
    ]
    safest = result.contenders if view.has_intervals else result.choice
    colours = [BLUE if result.learners[at] in safest else INK for at in ranking]
    _interval_rows(view, axes, bounds, colours, width - left - right)

    step = axes.get_xlim()[1] / _MARKS_ACROSS
    marks = [
        (x * step, y + end)
        for y, at in enumerate(ranking)
        for x in np.unique(np.floor(view.regret[at] / step))
        for end in (-0.2, 0.2, np.nan)
    ]
    axes.plot(*np.transpose(marks), color=FAINT, lw=0.8, zorder=1.8)
    unit = "" if view.measure in ("loss", "score") else f" in {view.measure}"
    title = fit(f"Maximum regret{unit}", 0.86 * (width - right), SMALL)
    write(figure, left if roomy else 2, 9, title, weight="bold", size=SMALL)
    bounded = f", with its {view.interval_title}" if view.has_intervals else ""
    key = f"Thin marks: the regret on each case. Dot: the largest{bounded}."
    below = top + row * len(ranking) + 28
    for line, text in enumerate([key] if roomy else key.replace(". ", ".\n").splitlines()):
        write(figure, left if roomy else 2, below + 12 * line, text, size=SMALL, color=MUTED)

    lines = top + row * (np.arange(len(ranking)) + 0.5)
    for y, name, colour in zip(lines, names, colours, strict=True):
        weight = "bold" if colour == BLUE else "normal"
        write(figure, left - 8, y, name, ha="right", color=colour, weight=weight)
    if roomy:
        _side_columns(view, figure, lines.tolist(), width - right + 8, width)
    return figure


def _side_columns(
    view: View, figure: Figure, lines: Sequence[float], left: float, right: float
) -> None:
    result = view.result
    write(figure, left, 9, "Lost to", weight="bold", size=SMALL)
    for y, at in zip(lines, view.ranking, strict=True):
        rival, case = view.beaten_by(at)
        if rival and case:
            rival = fit(rival, 80, SMALL)
            where = fit(case, 156 - width_of(rival, SMALL), SMALL)
            write(figure, left, y, f"{rival} on {where}", size=SMALL)
    mean = f"Mean {view.measure}"
    if width_of(mean, SMALL) > 100:
        mean = "Mean score" if view.is_score else "Mean loss"
    rows, losses = dict(zip(view.ranking, lines, strict=True)), result.mean_loss
    _numbers(figure, mean, (right - 66, 9), rows, losses, lambda x: view.number(view.as_measure(x)))
    _numbers(figure, "Mean rank", (right - 3, 9), rows, result.mean_rank, "{:.2f}".format)


def _numbers(
    figure: Figure,
    title: str,
    corner: tuple[float, float],
    rows: Mapping[int, float],
    values: Floats,
    show: Callable[[float], str],
) -> None:
    """A column under its top right `corner`, the least in bold. `rows` has each learner's y."""
    write(figure, *corner, title, ha="right", weight="bold", size=SMALL)
    for at, y in rows.items():
        best = {"weight": "bold"} if values[at] == values.min() else {"color": MUTED}
        write(figure, corner[0], y, show(values[at]), ha="right", size=SMALL, **best)


def critical_difference(view: View, test: RankTest, width: float) -> Figure:
    """Demšar's diagram, with a row for each learner, and its maximum regret if there is room.

    Each learner hangs from its mean rank, and a thick bar joins those that cannot be told apart.
    """
    result, roomy, row = view.result, width >= ROOMY, 19
    ranks, count = result.mean_rank, len(result.learners)
    shown = sorted(view.ranking, key=ranks.__getitem__)
    # Of a huge table only some learners are shown, and then several groups may look the same.
    places = {result.learners[at]: at for at in shown}
    members = ([places[name] for name in group if name in places] for group in test.groups)
    ends = {group[-1]: group[0] for group in reversed(list(members)) if len(group) > 1}
    bars = sorted((ranks[first], ranks[last]) for last, first in ends.items())
    names = [fit(view.name(at), min(120, 0.28 * width)) for at in shown]
    left, right = widest(names) * 1.12 + 12, 180 if roomy else 6
    top, head = 52, 14 + 6 * len(bars)
    height = head + row * len(shown)
    figure, axes = panel(width, height, left=left, right=right, top=top, bottom=24)
    point = max(count - 1, test.critical_difference) / (width - left - right - 12)
    axes.set(xlim=(1 - 6 * point, 1 + (width - left - right - 6) * point), ylim=(height, 0))
    axes.spines["top"].set(visible=True, bounds=(1, count))
    axes.spines["bottom"].set_visible(False)
    axes.xaxis.tick_top()
    ticks, _ = round_ticks(0, count, min(count, 10 if roomy else 4))
    axes.set_xticks([1, *(tick for tick in ticks if tick > 1)])
    axes.set_yticks([])

    ruler = [1, 1 + test.critical_difference]
    axes.plot(ruler, [-28, -28], "|-", color=INK, lw=1, ms=6, clip_on=False)
    level = f" at {percent(1 - result.confidence)}" if roomy else ""
    label = f"critical difference{level}: {test.critical_difference:.2f}"
    write(figure, left + 6, 11, label, size=SMALL)
    reaches = [
        [(first - 3 * point, 10 + 6 * place), (last + 3 * point, 10 + 6 * place)]
        for place, (first, last) in enumerate(bars)
    ]
    axes.add_collection(LineCollection(reaches, color=INK, lw=3, zorder=3), autolim=False)
    lines = {at: head + row * (place + 0.5) for place, at in enumerate(shown)}
    colours = [BLUE if result.learners[at] in result.choice else MUTED for at in shown]
    threads = [[(ranks[at], 0), (ranks[at], y), (1 - 6 * point, y)] for at, y in lines.items()]
    axes.add_collection(LineCollection(threads, colors=colours, lw=0.9), autolim=False)
    for y, name, colour in zip(lines.values(), names, colours, strict=True):
        look = {"color": BLUE, "weight": "bold"} if colour == BLUE else {}
        write(figure, left - 6, top + y, name, ha="right", **look)
    if roomy:
        rows, y = {at: top + y for at, y in lines.items()}, top + head - 9
        _numbers(figure, "Mean rank", (width - 90, y), rows, ranks, "{:.2f}".format)
        _numbers(
            figure, "Max regret", (width - 3, y), rows, result.max_regret.estimate, view.number
        )
    key = "A thick bar joins ranks that cannot be told apart."
    write(figure, left + 6 if roomy else 2, top + height + 14, key, size=SMALL, color=MUTED)
    return figure


def selector_risk(view: View, name: str, found: SelectorRecord, width: float) -> Figure:
    figure, axes = panel(width, 60, left=80, right=6, top=24, bottom=34)
    write(figure, 2, 9, fit(name, width - 40), weight="bold")
    _interval_rows(view, axes, [found.epsilon0, found.threshold], [BLUE, INK], width - 86)
    for y, label in ((39, "selecting: ε₀"), (69, "safest base\nlearner")):
        write(figure, 72, y, label, ha="right", size=SMALL, va="center")
    axes.set_xlabel("worst loss to a base learner")
    return figure


def regret_matrix(view: View, width: float) -> Figure:
    """C as a heat map. It grows with the learners, whatever the `width`."""
    shown = view.learners
    C, numbered = view.result.C.estimate[np.ix_(shown, shown)], len(shown) <= _MOST_NUMBERED
    names = [fit(view.name(at), 130) for at in shown]
    across = widest(view.number(cost, True) for cost in C.flat) + 10 if numbered else 15
    down, margin = 24 if numbered else 15, widest(names) + 28
    left, right, top = margin, 0.72 * margin, 0.72 * margin + 14
    width = left + across * len(shown) + right
    figure, axes = panel(width, down * len(shown), left=left, right=right, top=top, bottom=28)
    levels = np.array([[heat(view.share(cost)) for cost in costs] for costs in C])
    shades = ListedColormap(HEAT)
    axes.pcolormesh(levels, cmap=shades, vmin=-0.5, vmax=len(HEAT) - 0.5, ec=PAPER, lw=1)
    axes.set(ylim=(len(shown), 0))
    axes.set_axis_off()
    for at, name in enumerate(names):
        write(figure, left - 5, top + down * (at + 0.5), name, ha="right")
        x = left + across * (at + 0.5)
        write(figure, x, top - 6, name, rotation=45, rotation_mode="anchor")
    for (i, j), cost in np.ndenumerate(C) if numbered else ():
        colour = PAPER if levels[i, j] >= FIRST_STRONG else INK
        text = "·" if i == j else view.number(cost, True)
        axes.text(j + 0.5, i + 0.5, text, color=colour, size=TEXT - 1, ha="center", va="center")
    middle = top + down * len(shown) / 2
    write(figure, left + across * len(shown) / 2, 9, "used", ha="center", weight="bold")
    write(figure, 9, middle, "forgone", ha="center", va="center", rotation=90, weight="bold")
    scale = f"Strongest: {view.number(C.max(), True)}. White: 0. Blue: a gain."
    write(figure, width / 2, 2 * middle - top + 16, scale, size=SMALL, color=MUTED, ha="center")
    return figure


def _interval_rows(
    view: View, axes: Axes, rows: Sequence[Interval[float]], colours: Sequence[str], room: float
) -> None:
    """Estimates with their intervals and values, from the top down, on axes `room` points wide."""
    if not view.has_intervals:
        rows = [Interval(row.estimate, row.estimate, row.estimate) for row in rows]
    labels = [view.number(row.estimate) for row in rows]
    low = min(0, *(row.low for row in rows))
    extent = max(0, *(row.high for row in rows)) - low or 1
    point = extent / max(room - widest(labels, SMALL) - 18, room / 4)
    spans = [[(row.low, y), (row.high, y)] for y, row in enumerate(rows)]
    bands = LineCollection(spans, colors=colours, lw=11, alpha=0.3, capstyle="butt")
    axes.add_collection(bands, autolim=False)
    axes.scatter([row.estimate for row in rows], range(len(rows)), 25, colours, zorder=3)
    for y, (row, label, colour) in enumerate(zip(rows, labels, colours, strict=True)):
        axes.text(row.high + 7 * point, y, label, size=SMALL, color=colour, va="center_baseline")
    axes.set_xticks(*round_ticks(low, low + (room - 16) * point, 6 if room > NARROW else 4))
    axes.set(xlim=(low - 5 * point, low + (room - 5) * point), ylim=(len(rows) - 0.5, -0.5))
    axes.set_yticks([])
    axes.grid(axis="x")
