"""Pictures of distributions and of calibration, from what `arena.evaluation.witness` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.lib.stride_tricks import sliding_window_view

from arena.arrays import Floats
from arena.evaluation.witness import GRID, unpack
from arena.report.figures.canvas import (
    SMALL,
    axes_at,
    fit,
    panel,
    round_ticks,
    sheet,
    width_of,
    write,
)
from arena.report.figures.palette import CLASSES, FAINT, INK, LEVELS, MUTED, RULE, SERIES
from arena.report.text import plural

Drawing = Mapping[str, Any]
Style = dict[str, Any]
Key = list[tuple[str, Style]]

# Seven shapes with eight colours keep 56 classes apart. The sizes give each shape the same ink.
_SHAPES = (("o", 3.2), ("^", 3.9), ("s", 2.9), ("D", 2.7), ("v", 3.9), ("P", 3.9), ("X", 3.9))
_RULES: list[Style] = [{"color": INK, "lw": 1.6}, {"color": INK, "lw": 1, "ls": "--"}]
_DIAGONAL: Style = {"color": FAINT, "lw": 0.8}
_LINE, _GAP, _MOST_KEYED = 13, 8, 10


def portrait(title: str, drawing: Drawing, names: Sequence[str], width: float) -> Figure:
    """`names` are those of the drawing's rules: none, or the learner used and the one forgone."""
    dimension, classes = drawing["dimension"], drawing.get("classes", 2)
    top, height = 22 if title else 2, 0.7 * width
    figure = sheet(width, top + height + (2 * _LINE + 6 if names else 2))
    write(figure, 2, 9, fit(title, 0.86 * width), weight="bold")
    if classes is None:
        draw = _target_on_a_line if dimension == 1 else _target_on_a_plane
    elif dimension == 1:
        draw = _densities
    else:
        draw = _projected if dimension > 2 or not names else _boundaries
    key = draw(_Area(figure, 2, top, width - 4, height), drawing, names)
    if names:
        y = top + height + 12
        is_roomy = dimension > 2 and (classes or 0) <= _MOST_KEYED / 2
        seen = plural(dimension, "feature") + (", projected" if is_roomy else "")
        _key(figure, y, _output_key(drawing), width - width_of(seen, SMALL) - _GAP)
        _key(figure, y + _LINE, key, width)
        write(figure, width - 2, y, seen, size=SMALL, color=MUTED, ha="right")
    return figure


def calibration(title: str, drawing: Drawing, names: Sequence[str], width: float) -> Figure:
    """Each rule's probabilities against how often they came true, with one standard error."""
    height, curves = 0.6 * width, drawing["calibration"]
    figure, axes = panel(width, height, left=30, right=8, top=38, bottom=34 + _LINE)
    about = "class 1" if drawing["classes"] == 2 else "the likeliest class"
    write(figure, 2, 9, fit(title, 0.86 * width), weight="bold")
    write(figure, 2, 26, f"share of rows in {about}", size=SMALL, color=MUTED)
    key: Key = []
    for name, curve, colour, marker in zip(names, curves, SERIES, "os", strict=False):
        said, seen, rows = (np.array(curve[part]) for part in ("said", "seen", "rows"))
        error = np.sqrt(seen * (1 - seen) / rows)
        style: Style = {"color": colour, "marker": marker, "ms": 3.5}
        axes.plot(said, seen, lw=1.3, **style)
        bars = np.c_[seen - error, seen + error, seen * np.nan]
        axes.plot(np.repeat(said, 3), bars.ravel(), color=colour, lw=0.8)
        key.append((fit(name, 0.28 * width, SMALL), style))
    # A rare class has all its probabilities near 0.
    most = min(1.0, 1.15 * max(0.01, *(max(curve["said"] + curve["seen"]) for curve in curves)))
    axes.plot([0, most], [0, most], zorder=1, **_DIAGONAL)
    axes.set_xticks(*round_ticks(0, most))
    axes.set_yticks(*round_ticks(0, most))
    limits = -0.03 * most, 1.03 * most
    axes.set(xlim=limits, ylim=limits, xlabel=f"probability given to {about}")
    axes.grid()
    _key(figure, 38 + height + 40, [*key, ("perfect", _DIAGONAL)], width)
    return figure


@dataclass(frozen=True)
class _Area:
    """A rectangle of a figure, in points from its top left corner."""

    figure: Figure
    x: float
    y: float
    width: float
    height: float

    def framed(self, label: str = "") -> Axes:
        """Axes for the unit square that fill it, under a line with the `label`."""
        line = _LINE if label else 0
        axes = axes_at(self.figure, self.x, self.y + line, self.width, self.height - line)
        axes.set(xlim=(0, 1), ylim=(0, 1))
        axes.set_axis_off()
        axes.plot([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], color=RULE, lw=0.8, clip_on=False)
        write(self.figure, self.x, self.y + 5, fit(label, self.width, SMALL), size=SMALL)
        return axes

    def columns(self, share: float) -> tuple["_Area", "_Area"]:
        left = share * (self.width - _GAP)
        right = replace(self, x=self.x + left + _GAP, width=self.width - left - _GAP)
        return replace(self, width=left), right

    def rows(self) -> list["_Area"]:
        height = (self.height - _GAP / 2) / 2
        return [replace(self, y=y, height=height) for y in (self.y, self.y + self.height - height)]


def _projected(area: _Area, drawing: Drawing, names: Sequence[str]) -> Key:
    """The rows that only the first rule gets wrong stand out, because the others are faded."""
    axes, points, labels = area.framed(), np.array(drawing["points"]), np.array(drawing["labels"])
    if not names:
        _scatter(axes, points, labels, alpha=0.75)
        return []
    wrong, rival_wrong = np.array(drawing["answers"]) != labels
    lost = wrong & ~rival_wrong
    _scatter(axes, points[~lost], labels[~lost], alpha=0.3 if lost.any() else 0.75)
    _scatter(axes, points[lost], labels[lost], scale=1.35, mec=INK, mew=0.5)
    used, forgone = (fit(name, 0.24 * area.width, SMALL) for name in names)
    outline = _class_style(0) | {"ms": 4.3, "mfc": "none", "mec": INK, "mew": 0.5}
    return [(f"{used} errs, {forgone} does not: {lost.sum()} of {len(lost)}", outline)]


def _boundaries(area: _Area, drawing: Drawing, names: Sequence[str]) -> Key:
    """Two classes have a line for each rule. More need a map for each, to say which is where."""
    points, labels = np.array(drawing["points"]), np.array(drawing["labels"])
    classes = drawing.get("classes", 2)
    regions = [unpack(bits, classes).reshape(GRID, GRID) for bits in drawing["regions"]]
    if classes > 2:
        steps = np.linspace(0, 1, GRID)
        for half, name, region in zip(area.columns(0.5), names, regions, strict=True):
            axes = half.framed(f"{name} says")
            for label in np.unique(region):
                colour = _class_style(label)["color"]
                axes.contourf(steps, steps, region == label, [0.5, 2], colors=colour, alpha=0.22)
            _scatter(axes, points, labels, scale=0.8, alpha=0.85)
        return []
    axes, key = area.framed(), Key()
    _scatter(axes, points, labels, alpha=0.75)
    for name, region, style in zip(names, regions, _RULES, strict=True):
        if region.min() == region.max():
            key.append((f"{fit(name, 0.2 * area.width, SMALL)}: always {region.max()}", {}))
        else:
            _draw_boundary(axes, region.astype(float), style)
            key.append((fit(name, 0.3 * area.width, SMALL), style))
    return key


def _densities(area: _Area, drawing: Drawing, names: Sequence[str]) -> Key:
    """Each class's density, above a strip for each rule in the colours of its answers."""
    axes, density = area.framed(), _averaged(np.transpose(drawing["density"]), 3).T
    floor = 0.04 + 0.17 * len(names)
    heights = floor + (0.95 - floor) * density / max(density.max(), 1)
    x = (np.arange(density.shape[1]) + 0.5) / density.shape[1]
    for label, curve in enumerate(heights):
        axes.fill_between(x, floor, curve, color=_class_style(label)["color"], alpha=0.3, lw=0)
        axes.plot(x, curve, color=_class_style(label)["color"], lw=1.2)
    for row, (name, bits) in enumerate(zip(names, drawing["regions"], strict=True)):
        y, region = floor - 0.17 * (row + 1), unpack(bits, len(density))
        edges = np.r_[0, np.flatnonzero(np.diff(region)) + 1, GRID]
        spans = np.c_[edges[:-1], np.diff(edges)] / GRID
        colours = [_class_style(answer)["color"] for answer in region[edges[:-1]]]
        axes.broken_barh(spans.tolist(), (y, 0.06), facecolors=colours)
        axes.text(0.015, y + 0.08, f"{fit(name, 200, SMALL)} says", size=SMALL)
    return []


def _target_on_a_line(area: _Area, drawing: Drawing, names: Sequence[str]) -> Key:
    axes, key = area.framed(), []
    _levels(axes, np.ravel(drawing["points"]), drawing["labels"], drawing)
    for name, curve, style in zip(names, drawing["curves"], _RULES, strict=False):
        axes.plot(np.linspace(0, 1, GRID), curve, **style)
        key.append((fit(name, 0.3 * area.width, SMALL), style))
    return key


def _target_on_a_plane(area: _Area, drawing: Drawing, names: Sequence[str]) -> Key:
    """Beside the plane, the target against each rule's numbers, or else against each direction."""
    (plane, side), directions = area.columns(0.64), np.transpose(drawing["points"])
    _levels(plane.framed(), directions[0], directions[1], drawing)
    for at, part in enumerate(side.rows()):
        axes = part.framed(names[at] if names else "")
        # A wild prediction stays in sight, at the edge.
        across = np.clip(drawing["answers"][at], 0.01, 0.99) if names else directions[at]
        _levels(axes, across, drawing["labels"], drawing, size=1.9)
        if names:
            axes.plot([0, 1], [0, 1], color=INK, lw=0.7)
    return [("small panels: true (up) against predicted", {})]


def _levels(axes: Axes, x: Floats, y: Floats, drawing: Drawing, size: float = 3.2) -> None:
    """Points in the colour of the fifth of the targets that theirs is in."""
    targets = np.array(drawing["labels"])
    levels = np.quantile(targets, np.arange(1, len(LEVELS)) / len(LEVELS)).searchsorted(targets)
    for level, colour in enumerate(LEVELS):
        own = np.c_[x, y][levels == level].T
        axes.plot(*own, "o", color=colour, ms=size, mew=0, alpha=0.8)


def _scatter(axes: Axes, points: Floats, labels: Floats, scale: float = 1, **look: Any) -> None:
    """The rarest classes come last, on top."""
    present, counts = np.unique(labels, return_counts=True)
    for label in present[np.argsort(-counts, kind="stable")]:
        style = _class_style(label)
        axes.plot(*points[labels == label].T, **style | look | {"ms": scale * style["ms"]})


def _class_style(label: int) -> Style:
    marker, size = _SHAPES[label % len(_SHAPES)]
    return {
        "color": CLASSES[label % len(CLASSES)],
        "marker": marker,
        "ms": size,
        "mew": 0,
        "ls": "",
    }


def _output_key(drawing: Drawing) -> Key:
    if (classes := drawing.get("classes", 2)) is None:
        ends = (("low target", LEVELS[0]), ("high", LEVELS[-1]))
        return [(text, _class_style(0) | {"color": colour}) for text, colour in ends]
    if classes > _MOST_KEYED:
        return [(f"{classes} classes", {})]
    word = "class " if classes == 2 else ""
    return [(f"{word}{label}", _class_style(label)) for label in range(classes)]


def _draw_boundary(axes: Axes, region: Floats, style: Style) -> None:
    """The line between 0 and 1 on a grid, with the grid's steps averaged away."""
    contour = axes.contour(region, [0.5])
    contour.remove()
    pieces = []
    for piece in contour.allsegs[0]:
        smooth = piece if len(piece) < 30 else _averaged(piece, 7)[::2]
        pieces += [piece[:1], smooth, piece[-1:], np.full((1, 2), np.nan)]
    axes.plot(*np.concatenate(pieces).T / (GRID - 1), **style)


def _averaged(values: Floats, window: int) -> Floats:
    """A moving average down the rows of values[m, c]."""
    padded = np.pad(values, [(window // 2, window // 2), (0, 0)], "edge")
    averaged: Floats = sliding_window_view(padded, window, axis=0).mean(axis=2)
    return averaged


def _key(figure: Figure, y: float, entries: Key, room: float) -> None:
    """One line of samples and their texts, set closer if they need more than the `room`."""
    (width, height), x = figure.get_size_inches() * 72, 3.0
    samples = [8 if "marker" in style else 21 if style else 0 for _, style in entries]
    lengths = [width_of(text, SMALL) for text, _ in entries]
    gap = np.clip((room - x - sum(samples) - sum(lengths)) / max(len(entries), 1), 1, 12)
    for (text, style), sample, length in zip(entries, samples, lengths, strict=True):
        if style:
            along = np.array([x + 3] if "marker" in style else [x, x + 16])
            figure.add_artist(Line2D(along / width, np.full(len(along), 1 - y / height), **style))
        write(figure, x + sample, y, text, size=SMALL)
        x += sample + length + gap
