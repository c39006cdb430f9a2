"""A table in LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from arena.report.blocks import TableBlock, TableCell
from arena.report.text import joined, one_line

_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "#$%&_{}"},
        # At the start of a row, [ and * would be read as options of the line break before.
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        "·": r"$\cdot$",
        "–": r"\textendash{}",
        "−": "$-$",
        "×": r"$\times$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "²": "$^2$",
        "ε": r"$\varepsilon$",
        "₀": "$_0$",
    }
)
_MOST_LINES = 46  # of a table that floats; a longer one runs over pages
# In points: a line of the article class, the room between columns, and letters of small type.
_LINE, _GAP, _NARROWEST_TEXT = 345, 4, 58
_USUAL_LETTER, _NOTE_SCALE = 4.4, 0.85
_LETTERS = dict.fromkeys(" .,:;![]fijl", 2.7) | dict.fromkeys(f"{ascii_uppercase}mw±%=+", 6.8)
# A name may break after a space, a comma or an underscore, before a bracket, or if it goes on.
_PIECE = re.compile(r"\[?[^ ,_\[]{1,12}[ ,_]*|.")
_STACK = r"\def\stack#1{\begin{tabular}[t]{@{}r@{}}#1\end{tabular}}"


@dataclass(frozen=True)
class _Column:
    cells: Sequence[TableCell]  # from its title on
    is_text: bool

    @property
    def natural(self) -> float:
        """Its width with each cell on one line."""
        return max(_width(cell.text) + _width(cell.note) for cell in self.cells) + _GAP

    @property
    def least(self) -> float:
        """Its width where text wraps, and a number has its note below it."""
        if self.is_text:
            return min(self.natural, _NARROWEST_TEXT + _GAP)
        title, *numbers = self.cells
        texts = [*_PIECE.findall(title.text), *(cell.text for cell in numbers)]
        notes = (_NOTE_SCALE * _width(cell.note) for cell in numbers)
        return max([*map(_width, texts), *notes], default=0) + _GAP


def table(table: TableBlock) -> str:
    """A booktabs table with its caption, in as few blocks of columns as a page's width allows."""
    columns, key = _columns(table), ""
    is_matrix_of_names = bool(table.across) and ">" not in table.align
    if is_matrix_of_names and not _fits(columns):
        table, key = _numbered(table)
        columns = _columns(table)
    is_tight, blocks = not _fits(columns), _blocks(columns)
    taken = sum(c.least if is_tight and not c.is_text else c.natural for c in columns)
    gap = _GAP + min(max((_LINE - taken) // len(columns) - 1, 0), 8)
    is_long = (len(table.rows) + 1) * len(blocks) * (2 if is_tight else 1) > _MOST_LINES
    strong = f"Bold marks {table.strong_means}." if table.strong_means else ""
    label = re.sub(r"[^A-Za-z0-9]+", "-", table.name)
    caption = rf"\caption{{{_text(joined(table.caption, strong))}}}\label{{tab:{label}}}"
    small = rf"\footnotesize\setlength{{\tabcolsep}}{{{gap / 2:g}pt}}" + (
        _STACK if is_tight else ""
    )
    kind = "longtable" if is_long else "tabular"

    def written(block: Sequence[_Column]) -> str:
        sides, (header, *body) = _set(block, is_tight)
        across = rf" & \multicolumn{{{len(block) - 1}}}{{c}}{{{_text(table.across)}}} \\"
        head = [r"\toprule", *([across] if table.across else []), header, r"\midrule"]
        if is_long:
            first = [rf"{caption} \\", *head, r"\endfirsthead"] if block is blocks[0] else []
            head = [*first, *head, r"\endhead"]
        lines = [rf"\begin{{{kind}}}{{{sides}}}", *head, *body, r"\bottomrule", rf"\end{{{kind}}}"]
        return "\n".join(lines)

    if is_long:
        # Every longtable takes a number, even one that only continues the first.
        body = "\n\\addtocounter{table}{-1}\n".join(map(written, blocks))
        return f"% Needs \\usepackage{{booktabs,longtable}}\n{{{small}\n{body}{key}\n}}\n"
    body = "\n\n\\medskip\n".join(map(written, blocks)) + key
    lines = [r"\begin{table}[htbp]\centering", caption + r"\smallskip", small, body, r"\end{table}"]
    return "\n".join([r"% Needs \usepackage{booktabs}", *lines, ""])


def _columns(table: TableBlock) -> list[_Column]:
    rows = [[TableCell(title) for title in table.header], *table.cells]
    sides = zip(zip(*rows, strict=True), table.align, strict=True)
    return [_Column(cells, side == "<") for cells, side in sides]


def _fits(columns: Sequence[_Column]) -> bool:
    return sum(column.natural for column in columns) <= _LINE


def _numbered(table: TableBlock) -> tuple[TableBlock, str]:
    """A square matrix with a number in place of each name, and the key to go below it."""
    numbers: dict[str, int] = {}

    def numbered(cell: TableCell) -> TableCell:
        return TableCell(str(numbers.setdefault(cell.text, len(numbers) + 1)))

    rows = [
        [name, *(cell if i == j else numbered(cell) for j, cell in enumerate(cells))]
        for i, (name, *cells) in enumerate(table.cells)
    ]
    key = "; ".join(f"{number}:~{_text(name)}" for name, number in numbers.items())
    matrix = replace(table, rows=rows, align="<".ljust(len(table.align), ">"))
    return matrix, f"\n\n\\smallskip{{\\raggedright {key}.\\par}}"


def _blocks(columns: Sequence[_Column]) -> list[list[_Column]]:
    """Each block repeats the first column."""
    blocks, first = [[columns[0]]], columns[0].least
    taken = first
    for column in columns[1:]:
        if len(blocks[-1]) > 1 and taken + column.least > _LINE:
            blocks.append([columns[0]])
            taken = first
        blocks[-1].append(column)
        taken += column.least
    return blocks


def _set(block: Sequence[_Column], is_tight: bool) -> tuple[str, list[str]]:
    """The columns' specification, and the rows. Columns of text share the room that is left."""
    spare = max(_LINE - sum(column.least for column in block), 0)
    wishes = [column.natural - column.least for column in block if column.is_text]
    wanted, share = sum(wishes), _fair_share(wishes, spare)
    sides, cells = "", []
    for column in block:
        if is_tight and column.is_text and wanted > spare:
            sides += f"p{{{int(min(column.natural, column.least + share) - _GAP)}pt}}"
            cells.append([_wrapped(cell) for cell in column.cells])
        elif is_tight and not column.is_text:
            title, *numbers = column.cells
            fits = _width(title.text) + _GAP <= column.least
            lines = map(_text, [title.text] if fits else _PIECE.findall(title.text))
            sides += "r"
            cells.append([_stacked(*lines), *(_stacked(*_parts(cell)) for cell in numbers)])
        else:
            sides += "l" if column.is_text else "r"
            cells.append([joined(*_parts(cell)) for cell in column.cells])
    return sides, [" & ".join(row) + r" \tabularnewline" for row in zip(*cells, strict=True)]


def _fair_share(wishes: Sequence[float], room: float) -> float:
    """The most that any column gets, if those that wish for less are served in full."""
    for served, wish in enumerate(sorted(wishes)):
        if wish * (len(wishes) - served) > room:
            return room / (len(wishes) - served)
        room -= wish
    return max(wishes, default=0)


def _parts(cell: TableCell, text: str = "") -> list[str]:
    """Its text, unless that has been written already, and any note."""
    text = text or _text(cell.text)
    note = [rf"{{\fontsize{{6}}{{7}}\selectfont {_text(cell.note)}}}"] if cell.note else []
    return [rf"\textbf{{{text}}}" if cell.strong else text, *note]


def _wrapped(cell: TableCell) -> str:
    pieces = _PIECE.findall(one_line(cell.text))
    text = "".join(
        _text(piece) + (" " if piece[-1] == " " else r"\allowbreak{}") for piece in pieces
    )
    return r"\raggedright " + joined(*_parts(cell, text.removesuffix(r"\allowbreak{}")))


def _stacked(*lines: str) -> str:
    stack = r"\\".join(lines)
    return rf"\stack{{{stack}}}" if len(lines) > 1 else stack


def _width(text: str) -> float:
    return sum(_LETTERS.get(letter, _USUAL_LETTER) for letter in text.strip())


def _text(text: str) -> str:
    escaped = re.sub(r"-(?=-)", "-{}", one_line(text).translate(_LATEX))
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", escaped)
