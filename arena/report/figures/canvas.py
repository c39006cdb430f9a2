"""Figures with margins fixed in points: matplotlib's own layout would draw each one twice."""

import io
import logging
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from arena.report.figures.palette import FAINT, INK, MUTED, RULE
from arena.report.text import printable

WIDE, NARROW = 680, 270  # points
ROOMY = 560  # From this width on, a wide figure has all its columns.
TEXT, SMALL = 10.5, 9

_STYLE = {
    "font.size": TEXT,
    "text.color": INK,
    "text.parse_math": False,  # A name with two dollar signs is still a name.
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.labelsize": SMALL,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": RULE,
    "lines.solid_capstyle": "butt",
    "xtick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "xtick.labelsize": SMALL,
    "ytick.labelcolor": MUTED,
    "ytick.labelsize": SMALL,
    "ytick.left": False,
    "ytick.major.pad": 1,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
}
_UNDATED: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}

logging.getLogger("fontTools").setLevel(logging.ERROR)


def render(draw: Callable[[], Figure], format: str, salt: str = "", **saving: Any) -> bytes:
    """The same bytes each time, whatever the user's matplotlibrc. `salt` keeps SVG ids apart."""
    output = io.BytesIO()
    style: Any = ["default", _STYLE, {"svg.hashsalt": salt}]
    with matplotlib.style.context(style), warnings.catch_warnings():
        if format == "svg":  # Its text is set in the reader's fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        draw().savefig(output, format=format, metadata=_UNDATED.get(format), **saving)
    return output.getvalue()


def styled(draw: Callable[[], Figure]) -> Figure:
    """The figure for a user to keep. Ticks take their style when they are first drawn."""
    style: Any = ["default", _STYLE]
    with matplotlib.style.context(style):
        figure = draw()
        figure.draw_without_rendering()
    return figure


class _Sheet(Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        """The kind of font is chosen only now, when a user's figure has left our style."""
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)  # Publishers refuse Type 3.


def sheet(width: float, height: float) -> Figure:
    return _Sheet((width / 72, height / 72))


def panel(
    width: float, height: float, *, left: float, right: float, top: float, bottom: float
) -> tuple[Figure, Axes]:
    """A figure with axes of `height`, inside margins."""
    figure = sheet(width, top + height + bottom)
    return figure, axes_at(figure, left, top, width - left - right, height)


def axes_at(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """In points from the top left corner."""
    across, down = figure.get_size_inches() * 72
    box = left / across, 1 - (top + height) / down, width / across, height / down
    return figure.add_axes(box)


def write(figure: Figure, x: float, y: float, text: str, **style: Any) -> None:
    """Text at `x` points from the left and `y` from the top."""
    width, height = figure.get_size_inches() * 72
    if text:
        figure.text(x / width, 1 - y / height, text, **{"va": "center_baseline", **style})


def fit(name: str, room: float, size: float = TEXT) -> str:
    """A name on one line of `room` points. Similar names differ at an end, so the middle goes."""
    whole = text = " ".join(printable(name).split())
    kept = min(len(whole), int(4 * room / size))
    while kept > 2 and (len(text) > kept + 1 or (length := width_of(text, size)) > room):
        kept = kept if len(text) > kept + 1 else min(kept - 1, int(kept * room / length))
        text = f"{whole[: (kept + 1) // 2]}…{whole[len(whole) - kept // 2 :]}"
    return text


@lru_cache(4096)  # The same names stand in every panel.
def width_of(text: str, size: float = TEXT) -> float:
    width = text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0]
    return float(width) + size * (cell_len(text) - len(text)) / 2


def widest(texts: Iterable[str], size: float = TEXT) -> float:
    return max((width_of(text, size) for text in texts), default=0)


def round_ticks(low: float, high: float, most: int = 5) -> tuple[list[float], list[str]]:
    found = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)
    ticks = [float(tick) for tick in found if low <= tick <= high]
    return ticks, [f"{tick:z,.6g}".replace("-", "−") for tick in ticks]


def size_axis(axes: Axes, sizes: Sequence[float]) -> None:
    """An x axis for log n, marked at those of the rising `sizes` that have room."""
    low, high = math.log(sizes[0]), math.log(sizes[-1])
    marked = [sizes[0]]
    for size in sizes[1:]:
        if math.log(size / marked[-1]) > (high - low) / 5:
            marked.append(size)
    axes.set_xticks([math.log(size) for size in marked], [f"{size:,.0f}" for size in marked])
    axes.set_xlim(low - 0.05 * (high - low) - 1e-3, high + 0.05 * (high - low) + 1e-3)


def label_ends(axes: Axes, ends: Sequence[tuple[float, str, str]], height: float) -> None:
    """Name lines in the right margin. Each end is a y, a name and a colour."""
    low, high = axes.get_ylim()
    gap, ordered = (SMALL + 2) / height, sorted(ends)
    wanted = [(y - low) / (high - low) for y, _, _ in ordered]
    places = list(wanted)
    for at in range(len(places)):
        places[at] = max(places[at], places[at - 1] + gap if at else 0.02)
    for at in reversed(range(len(places))):
        places[at] = min(places[at], places[at + 1] - gap if at + 1 < len(places) else 1)
    point = 1 / (axes.get_position().width * axes.figure.bbox.width * 72 / axes.figure.dpi)
    outside: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
    for (_, name, colour), start, place in zip(ordered, wanted, places, strict=True):
        xs = [1, 1 + 9 * point, 1 + 15 * point]
        axes.plot(xs, [start, place, place], color=colour, lw=1.1, **outside)
        axes.text(1 + 18 * point, place, name, size=SMALL, va="center_baseline", **outside)
