"""A document as terminal text, a web page, Markdown or LaTeX; and the files of each format."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from arena.errors import InputError, suggest
from arena.report import figures
from arena.report.blocks import Chart, Document, Medium, TableBlock
from arena.report.writers import latex, markdown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Exhibit = TypeVar("Exhibit", Chart, TableBlock)

PAGE = "report.html"
_FIGURE_FORMATS = ("svg", "pdf", "png")
_TABLE_FORMATS = {"latex": ("tex", latex.table), "md": ("md", markdown.table)}
_LONGEST_STEM = 80


def files_of(
    document: Callable[[Medium], Document], format: str
) -> Iterator[tuple[str, str | bytes]]:
    """The name and the content of each file: the page, its figures or its tables."""
    if format == "html":
        from arena.report.writers.page import page

        yield PAGE, page(document("page"))
    elif format in _FIGURE_FORMATS:
        for stem, chart in named(document("figures"), Chart).items():
            drawn = figures.canvas.render(drawer(chart), format, dpi=300, bbox_inches="tight")
            yield f"figures/{stem}.{format}", drawn
    elif format in _TABLE_FORMATS:
        suffix, write = _TABLE_FORMATS[format]
        for stem, table in named(document("tables"), TableBlock).items():
            yield f"tables/{stem}.{suffix}", write(table)
    else:
        known = ["html", *_FIGURE_FORMATS, *_TABLE_FORMATS]
        raise InputError(f"There is no format '{format}'. {suggest(format, known)}")


def drawer(chart: Chart, inches: float | None = None) -> "partial[Figure]":
    """What draws the chart on its own, by default at its usual width."""
    usual = figures.canvas.WIDE if chart.wide else figures.canvas.NARROW
    return partial(chart.draw, 72 * inches if inches else usual)


def named(document: Document, kind: type[Exhibit]) -> dict[str, Exhibit]:
    """By a name that is safe for a file, and its own even where case is ignored."""
    found: dict[str, Exhibit] = {}
    for exhibit in document.exhibits():
        if isinstance(exhibit, kind):
            stem = re.sub(r"[^A-Za-z0-9_]+", "-", exhibit.name)[:_LONGEST_STEM].strip("-")
            while stem.lower() in map(str.lower, found):
                stem = f"{stem}-{len(found)}"
            found[stem] = exhibit
    return found
