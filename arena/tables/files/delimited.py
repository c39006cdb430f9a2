"""Text files as a grid of cells: CSV with any usual separator, and ARFF."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from arena.arrays import Integers
from arena.errors import InputError
from arena.tables.files.frame import check_shape

_SEPARATORS = ("\t", ";", "|", ",")  # a tie goes to the first: commas may be decimal marks
_SNIFFED_LINES, _SNIFFED_BYTES = 200, 2**22
_BLOCK_BYTES = 2**24

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{((?:{_QUOTED}|[^}}])*+)\}}|\S)"
)
_ARFF_VALUE = re.compile(rf"{_QUOTED}|[^,\s][^,]*")
_ARFF_TOKEN = re.compile(rf"(?<![^\s,])(?:{_QUOTED}|%.*|\?(?![^\s,]))")


@dataclass(frozen=True)
class Grid:
    """Trimmed text cells, titles and all, with rows cut or padded to one width."""

    columns: list[pa.Array]
    lines: Integers  # [rows]
    fields: Integers  # [rows] how many cells each row really has

    def row(self, index: int) -> list[str]:
        return [column[index].as_py() for column in self.columns]


def split_csv(name: str, text: bytes) -> tuple[Grid, str]:
    """The cells of UTF-8 text with Unix line ends, and its separator."""
    head = text[:_SNIFFED_BYTES].decode(errors="ignore").lstrip("\n").split("\n", _SNIFFED_LINES)
    lines = [line for line in head[:_SNIFFED_LINES] if line.strip() and line[0] != "#"] or head
    separator, width = _find_separator(lines)
    if separator == " ":
        text = re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]+", b" ", text))
    return _split(name, text, separator, width), separator


def is_arff(text: bytes) -> bool:
    return re.match(rb"(?i)(?:\s++|%.*+)*+@relation", text) is not None


def split_arff(name: str, text: bytes) -> tuple[Grid, list[str], list[list[str] | None]]:
    """Weka's format: the data, the attributes' names, and the values of those that are nominal.

    The data are rewritten as CSV, line for line, with an empty cell for a missing value.
    """
    marker = re.search(rb"(?im)^[ \t]*@data\b.*\n?", text)
    attributes = _ATTRIBUTE.findall(text[: marker.start()].decode()) if marker else []
    if not marker or not attributes:
        raise InputError(f"{name} starts as ARFF, but lacks @attribute lines or the @data line.")
    data = _ARFF_TOKEN.sub(_as_csv, text[marker.end() :].decode()).encode() + b"\n"
    if data.lstrip()[:1] == b"{":
        raise InputError(f"{name} is sparse ARFF, which is not read. Save it as dense ARFF or CSV.")
    grid = _split(name, data, "," if b"," in data else "\t", len(attributes))
    filled = np.any([np.asarray(pc.not_equal(cells, "")) for cells in grid.columns], axis=0)
    grid = Grid(
        [cells.filter(filled) for cells in grid.columns],
        grid.lines[filled] + text.count(b"\n", 0, marker.end()),
        grid.fields[filled],
    )
    names = [_unquoted(title) for title, _ in attributes]
    levels = [
        [_unquoted(value.strip()).strip() for value in _ARFF_VALUE.findall(values)] or None
        for _, values in attributes
    ]
    return grid, names, levels


def _as_csv(token: re.Match[str]) -> str:
    """A quoted value as CSV quotes it. A comment and a bare ? leave nothing."""
    return "" if token[0][0] in "%?" else '"' + _unquoted(token[0]).replace('"', '""') + '"'


def _unquoted(token: str) -> str:
    if not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], token[1:-1])


def _split(name: str, text: bytes, separator: str, width: int) -> Grid:
    """Cut text into `width` columns. Rows of another width are kept, for the caller to judge."""
    line_count = text.count(b"\n") + (not text.endswith(b"\n"))
    check_shape(name, line_count, width)
    start = re.escape(separator.encode())
    # Arrow sees a quote only at the very start of a cell. Whole cells match, to spare the rest.
    if b' "' in text and re.search(rb'(?m)(?:^|%b) +"' % start, text):
        text = re.sub(rb'(?m)(^|%b) *+("(?:[^"]++|"")*+")' % start, rb"\1\2", text)
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        odd_rows = [next(csv.reader([line], delimiter=separator), []) for line in odd.values()]
    except (pa.ArrowInvalid, csv.Error) as error:
        _first_lines(name, text, separator)
        raise InputError(f"{name} cannot be cut into cells: {error}.") from None
    columns, fields = _merge(table.columns, list(odd), odd_rows)
    del table
    one_line_each = len(fields) == line_count
    lines = np.arange(1, line_count + 1) if one_line_each else _first_lines(name, text, separator)
    if len(lines) != len(fields):
        raise InputError(f"{name} has quotes within cells. Double them, and quote the whole cell.")
    for position, column in enumerate(columns):
        columns[position] = pc.utf8_trim_whitespace(column)
    return Grid(columns, lines, fields)


def _find_separator(lines: list[str]) -> tuple[str, int]:
    """The separator that cuts the most lines into equally many cells, and that number."""
    if declared := re.fullmatch(r'"?sep=([\t ,;:|^~])"?\s*', lines[0]):
        return declared[1], _usual_width(lines[1:] or lines, declared[1])[0]
    one_name = "," not in lines[0] and not re.fullmatch(r"[-\d\s]+", lines[0])
    if one_name and all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in lines[1:]):
        return ";", _usual_width(lines, ";")[0]  # one column, perhaps with decimal commas
    found = {separator: _usual_width(lines, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda sign: (found[sign][0] > 1, found[sign][1]))
    if found[best][0] > 1:
        return best, found[best][0]
    width, agreeing = _usual_width(lines, " ")
    return (" ", width) if width > 1 and agreeing > 0.8 * len(lines) else (",", 1)


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """The width that holds the most cells, and how many rows have it."""
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    widths: Counter[int] = Counter()
    rows = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
    try:
        for row in rows:
            widths[len(row)] += 1
    except csv.Error:  # an endless cell, which `_split` reports
        pass
    return max(widths.items(), key=lambda item: (item[0] * item[1], item[1]), default=(1, 0))


def _merge(
    regular: list[pa.ChunkedArray], places: list[int], rows: list[list[str]]
) -> tuple[list[pa.Array], Integers]:
    """Put the rows of another width back in their places."""
    width = len(regular)
    fields = np.full(len(regular[0]) + len(rows), width)
    if not rows:
        return [column.combine_chunks() for column in regular], fields
    fields[places] = [
        len(row) if "".join(row[width:]).strip() else min(len(row), width) for row in rows
    ]
    is_odd = np.zeros(len(fields), bool)
    is_odd[places] = True
    order = np.where(is_odd, len(regular[0]) + is_odd.cumsum(), (~is_odd).cumsum()) - 1
    columns = []
    for position, column in enumerate(regular):
        extra = pa.array([row[position] if position < len(row) else "" for row in rows])
        columns.append(pa.concat_arrays([*column.chunks, extra]).take(order))
    return columns, fields


def _first_lines(name: str, text: bytes, separator: str) -> Integers:
    """The line on which each row starts. Arrow does not tell, and lets an open quote run on."""
    rows = csv.reader(io.TextIOWrapper(io.BytesIO(text), "utf-8"), strict=True, delimiter=separator)
    starts = []
    while True:
        starts.append(rows.line_num + 1)
        try:
            next(rows)
        except StopIteration:
            return np.array(starts[:-1])
        except csv.Error as error:
            where = f"{name}, line {starts[-1]}"
            if rows.line_num > starts[-1]:
                raise InputError(f"{where}: a quote is opened and not closed.") from None
            if "limit" in str(error):
                limit = csv.field_size_limit()
                raise InputError(f"{where}: a cell has over {limit:,} characters.") from None
