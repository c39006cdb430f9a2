"""Paragraphs and tables in plain text, 80 columns wide."""

import os
import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells

from arena.report.text import printable

WIDTH = 80
_GAP = "  "
_NARROWEST = 8


def paragraph(text: str, indent: str = "") -> str:
    """Only a path may overrun the width: it stays whole, so that it can be copied."""
    width = WIDTH - max(cell_len(text) - len(text), 0) * WIDTH // max(cell_len(text), 1)
    return textwrap.fill(
        printable(text),
        width,
        subsequent_indent=indent,
        break_long_words=os.sep not in text,
        break_on_hyphens=False,
    )


def lines(sentences: Iterable[str]) -> str:
    return "\n".join(paragraph(sentence, "  ") for sentence in sentences)


def sections(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> str:
    """`align` has < or > for each column. Text that does not fit continues on the next line."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    while sum(widths) + len(_GAP) * (len(widths) - 1) > WIDTH and max(widths) > _NARROWEST:
        text = [at for at, side in enumerate(align) if side == "<" and widths[at] > _NARROWEST]
        widths[max(text or range(len(widths)), key=widths.__getitem__)] -= 1
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(line for row in cells for line in _row(row, widths, align))


def wide_table(header: Sequence[str], rows: Sequence[Sequence[str]], fixed: int = 1) -> str:
    """A table of numbers in as many blocks as it needs, each repeating the `fixed` columns."""
    widths = [max(map(cell_len, column)) + len(_GAP) for column in zip(header, *rows, strict=True)]
    room = WIDTH + len(_GAP) - min(sum(widths[:fixed]), WIDTH // 2)
    blocks: list[list[int]] = [[]]
    for column in range(fixed, len(header)):
        if blocks[-1] and sum(widths[each] for each in [*blocks[-1], column]) > room:
            blocks.append([])
        blocks[-1].append(column)

    def block(columns: list[int]) -> str:
        chosen = [[row[each] for each in (*range(fixed), *columns)] for row in (header, *rows)]
        return table(chosen[0], chosen[1:], "<" + ">" * (len(chosen[0]) - 1))

    return sections(*map(block, blocks))


def _row(cells: Sequence[str], widths: Sequence[int], align: str) -> Iterable[str]:
    folded = [_fold(cell, width) for cell, width in zip(cells, widths, strict=True)]
    for depth in range(max(map(len, folded))):
        parts = []
        for pieces, width, side in zip(folded, widths, align, strict=True):
            piece = pieces[depth] if depth < len(pieces) else ""
            padding = " " * (width - cell_len(piece))
            parts.append(piece + padding if side == "<" else padding + piece)
        yield _GAP.join(parts).rstrip()


def _fold(cell: str, width: int) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    return [piece for line in textwrap.wrap(cell, width) for piece in chop_cells(line, width)]
