"""The league at a glance: every learner's regret on every case, and the largest."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from arena.report.figures.canvas import SMALL, axes_at, fit, sheet, widest, width_of, write
from arena.report.figures.palette import BLUE, FAINT, HEAT, INK, MUTED, PAPER, heat
from arena.report.view import View

Themes = Mapping[str, Sequence[str]]  # the names of each one's cases

_ROW, _HEAD, _FOOT, _KEY = 15, 40, 14, 22  # points
_BARS = 128  # the width of the maximum regrets
_GAP = 0.5  # between themes, in cells


def standings(
    boards: Mapping[str, tuple[View, Themes]], width: float, marked: Collection[str] = ()
) -> Figure:
    """A grid under each title, with the safest learner on top. `marked` learners stand out."""
    heights = [_HEAD + _ROW * len(view.ranking) + _FOOT for view, _ in boards.values()]
    figure = sheet(width, sum(heights) + _KEY)
    names = [fit(view.name(at), 130) for view, _ in boards.values() for at in view.ranking]
    left = widest(names) * 1.12 + 12
    for (title, (view, themes)), top in zip(boards.items(), np.cumsum([0, *heights]), strict=False):
        write(figure, 4, top + 10, title, weight="bold")
        _grid(figure, view, themes, left, top + _HEAD)
        _rows(figure, view, marked or view.result.choice, left, top + _HEAD)
    _key(figure, left, sum(heights) + _KEY / 3)
    return figure


def _grid(figure: Figure, view: View, themes: Themes, left: float, top: float) -> None:
    played = [case.name for case in view.result.cases]
    columns = {
        theme: [played.index(name) for name in names if name in played]
        for theme, names in themes.items()
        if set(names) & set(played)
    }
    width, rows = figure.get_figwidth() * 72 - left - _BARS - 10, len(view.ranking)
    cells = sum(map(len, columns.values())) + _GAP * (len(columns) - 1)
    axes = axes_at(figure, left, top, width, _ROW * rows)
    axes.set(xlim=(0, cells), ylim=(rows, 0))
    axes.set_axis_off()
    start, cell = 0.0, width / cells
    for theme, cases in columns.items():
        regret, edges = view.regret[np.ix_(view.ranking, cases)], start + np.arange(len(cases) + 1)
        levels = [[heat(view.share(cost)) for cost in costs] for costs in regret]
        mesh = axes.pcolormesh(edges, np.arange(rows + 1), levels, ec=PAPER, lw=0.8)
        mesh.set(cmap=ListedColormap(HEAT), clim=(-0.5, len(HEAT) - 0.5))
        ys, xs = np.nonzero(regret == 0)
        axes.plot(start + xs + 0.5, ys + 0.5, "o", color=BLUE, ms=4, mew=0)
        axes.plot(edges[[0, -1]], [-0.15] * 2, color=FAINT, lw=0.8, clip_on=False)
        label = fit(theme, cell * (len(cases) + _GAP), SMALL)
        middle = left + cell * edges.mean()
        write(figure, middle, top - 10, label, ha="center", size=SMALL, color=MUTED)
        start = edges[-1] + _GAP


def _rows(figure: Figure, view: View, marked: Collection[str], left: float, top: float) -> None:
    """Each learner's name, and its maximum regret as a bar."""
    regret, rows = view.result.max_regret, len(view.ranking)
    start = figure.get_figwidth() * 72 - _BARS
    axes = axes_at(figure, start + 36, top, _BARS - 40, _ROW * rows)
    reach = regret.high if view.has_intervals else regret.estimate
    axes.set(xlim=(0, reach.max() or 1), ylim=(rows, 0))
    axes.set_axis_off()
    interval = f", {view.interval_title}" if view.has_intervals else ""
    write(figure, start, top - 10, f"max regret{interval}", size=SMALL, color=MUTED)
    for row, at in enumerate(view.ranking):
        is_marked, y = view.result.learners[at] in marked, top + _ROW * (row + 0.5)
        look = {"color": BLUE, "weight": "bold"} if is_marked else {}
        write(figure, left - 6, y, fit(view.name(at), 130), ha="right", **look)
        write(figure, start, y, view.number(regret.estimate[at], True), size=SMALL, **look)
        axes.barh(row + 0.5, regret.estimate[at], 0.62, color=BLUE if is_marked else FAINT)
        if view.has_intervals:
            axes.plot([regret.low[at], regret.high[at]], [row + 0.5] * 2, color=INK, lw=0.9)


def _key(figure: Figure, left: float, y: float) -> None:
    best = "the best learner on a case (a column)"
    write(figure, left, y, "●", color=BLUE, size=SMALL - 2)
    write(figure, left + 10, y, best, size=SMALL, color=MUTED)
    start = left + width_of(best, SMALL) + 30
    axes = axes_at(figure, start, y - 4.5, 72, 9)
    axes.pcolormesh([range(len(HEAT) - 2)], cmap=ListedColormap(HEAT[2:]))
    axes.set_axis_off()
    write(figure, start + 78, y, "more regret", size=SMALL, color=MUTED)
    right, selector = figure.get_figwidth() * 72 - 4, "selector picks by cross-validation"
    if right - width_of(selector, SMALL) > start + 90 + width_of("more regret", SMALL):
        write(figure, right, y, selector, ha="right", size=SMALL, color=MUTED)
