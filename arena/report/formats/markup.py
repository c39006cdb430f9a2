"""A table in LaTeX or Markdown."""

from collections.abc import Callable, Sequence

from arena.report.document.blocks import Cell, Table
from arena.report.formats.escaping import latex_text, markdown_text
from arena.report.text import printable

_LONGEST_TABULAR = 45  # rows
_LINE_WIDTH, _WIDEST_COLUMN = 88, 48  # characters of small type that a page holds


def latex(table: Table) -> str:
    """A booktabs table, in as many blocks of columns as a page's width needs."""
    long = len(table.rows) > _LONGEST_TABULAR
    kind, packages = ("longtable", "booktabs,longtable") if long else ("tabular", "booktabs")
    header = [Cell(title) for title in table.header]
    widths = [
        max(len(cell.text) + len(cell.note) for cell in column) + 2
        for column in zip(header, *table.rows, strict=True)
    ]

    def block(columns: Sequence[int]) -> str:
        def line(cells: Sequence[Cell]) -> str:
            written = (
                _cell(cells[at], latex_text, r"\textbf{%s}", r"{\scriptsize %s}") for at in columns
            )
            return " & ".join(written) + r" \\"

        sides = "".join(
            f"p{{{_WIDEST_COLUMN // 2}em}}"
            if widths[at] > _WIDEST_COLUMN
            else {"<": "l", ">": "r"}[table.align[at]]
            for at in columns
        )
        across = rf" & \multicolumn{{{len(columns) - 1}}}{{c}}{{{table.across}}} \\"
        lines = [
            rf"\begin{{{kind}}}{{{sides}}}" if long else rf"\noindent\begin{{{kind}}}{{{sides}}}",
            r"\toprule",
            *[across] * bool(table.across),
            line(header),
            r"\midrule" + r"\endhead" * long,
            *map(line, table.rows),
            r"\bottomrule",
            rf"\end{{{kind}}}",
        ]
        return "\n".join(lines)

    blocks = "\n\n\\medskip\n".join(map(block, _column_blocks(widths)))
    small = r"\footnotesize\setlength{\tabcolsep}{3.5pt}"
    return f"% Needs \\usepackage{{{packages}}}\n{{{small}\n{blocks}\n}}\n"


def markdown(table: Table) -> str:
    header = [Cell(title) for title in table.header]
    if table.across:
        header[0] = Cell(f"{table.header[0]} ↓ {table.across} →")
    lines = [
        [_cell(cell, markdown_text, "**%s**", "%s") for cell in row]
        for row in (header, *table.rows)
    ]
    lines.insert(1, [{"<": ":--", ">": "--:"}[side] for side in table.align])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _column_blocks(widths: Sequence[int]) -> list[list[int]]:
    """Each block repeats the first column."""
    blocks = [[0]]
    for column in range(1, len(widths)):
        taken = sum(min(widths[at], _WIDEST_COLUMN) for at in (*blocks[-1], column))
        if len(blocks[-1]) > 1 and taken > _LINE_WIDTH:
            blocks.append([0])
        blocks[-1].append(column)
    return blocks


def _cell(cell: Cell, escape: Callable[[str], str], strong: str, small: str) -> str:
    text, note = (escape(" ".join(printable(each).split())) for each in (cell.text, cell.note))
    return (strong % text if cell.strong else text) + (f" {small % note}" if note else "")
