"""The one reader: a file, a DataFrame or an array becomes a `Frame`."""

import codecs
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arena.errors import InputError, ParameterError, suggest_file
from arena.tables.files.cells import Decimal, flags, read_numbers
from arena.tables.files.columns import Origin, text_column, typed_column
from arena.tables.files.delimited import Grid, is_arff, split_arff, split_csv
from arena.tables.files.frame import MAX_FILE_BYTES, Frame, check_bytes, check_shape
from arena.tables.files.header import find_area, ragged_row
from arena.tables.files.words import option, quote, tidy
from arena.tables.summary import Source

if TYPE_CHECKING:
    import pandas as pd

_DECIMAL_SAMPLE_CELLS = 20_000
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x19]")


def read_table(
    source: Any,
    *,
    sheet: str | None = None,
    header: bool | None = None,
    decimal: Decimal | None = None,
    encoding: str | None = None,
) -> Frame:
    """Read the path of a CSV, TSV, xlsx, Parquet or ARFF file; a DataFrame; or an array.

    The options are needed only where a message asks for one.

    Every command reads by these rules, and each line that is skipped is reported in `notes`.

    - Commas, semicolons, tabs, bars or spaces may separate the cells, with any line ends, padding
      and blank rows. Without a header, the columns are named 1, 2, …
    - Titles above the header, a row of units below it, and totals and footnotes are skipped.
    - `1,5`, `1 234,5`, `1,234.5`, `$12` and `(3)` are numbers, and `12%` is 0.12. So is `72 kg`, if
      over ten different values all have that unit. A formula has its last saved value.
    - `1,234` or `1.234` is settled by the column's other cells, and then by other columns. Failing
      that, `1.234` has a decimal point unless the separator is a semicolon.
    - `<1`, `≥100` or `90+` among numbers gives the limit, and a 0/1 column that marks such rows.
    - A blank, `?`, `NA`, `N/A`, `NaN`, `null` and a spreadsheet's error are missing. Among numbers,
      so are `-`, `.`, `None` and `missing`.
    - Words that differ in case, spacing or a final full stop are one label, except in a column
      named in `keep` or `categorical`. Short codes such as `AA`, `Aa` and `aa` stay apart, but the
      pairs `y`/`n`, `t`/`f` and `f`/`m` count as words.
    - Up to ten different numbers and a word that recurs, as in `2`, `4`, `more`, are categories.
    - A nominal attribute of ARFF, or a pandas categorical, is as declared. In ARFF only a bare `?`
      is missing.

    These are errors that name the line: a row with the wrong number of cells, a quote that is not
    closed, and a value that its ARFF attribute does not list. In a column that is used, so are a
    stray word or an infinity among numbers, and a decimal mark that nothing settles. Sparse ARFF
    and `.xls` are not read, nor is a DataFrame whose text is not valid Unicode.

    Parameters
    ----------
    source
        The path or the table.
    sheet
        The one to read, if a workbook has several tables.
    header
        Whether there is a row of column names, if the first row is misjudged.
    decimal
        "." or ",", if nothing in the file settles it.
    encoding
        Such as "cp1251", if it is not UTF-8, UTF-16 with a byte-order mark, or Windows-1252.
    """
    if decimal not in (None, ".", ","):
        raise ParameterError(f"decimal must be '.' or ',', not {decimal!r}.", "decimal")
    if not isinstance(source, str | os.PathLike):
        return _read_memory(source, decimal)
    path = Path(source).expanduser()
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path, decimal)
        check_bytes(path.name, path.stat().st_size, MAX_FILE_BYTES)
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            from arena.tables.files.workbook import split_workbook

            grid, title = split_workbook(path, sheet)
            return _read_grid(grid, Source(path.name, "xlsx", sheet=title), header, decimal)
        return _read_text(path, header, decimal, encoding)
    except FileNotFoundError:
        hint = suggest_file(path, f"*{path.suffix}")
        raise InputError(f"There is no file {path}.{hint}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def read_pair(X: Any, y: Any) -> Frame:
    """X with y as its last column. Rows are matched by position."""
    features = read_table(X)
    if str(getattr(y, "dtype", "")) == "category":  # which says that its numbers are classes
        y = getattr(y, "array", y)
    else:
        y = np.asarray(y, dtype=None if hasattr(y, "dtype") else object)
    if y.shape not in ((len(features),), (len(features), 1)):
        raise ParameterError(
            f"data has {len(features):,} rows in X, but y has the shape {y.shape}.", "data"
        )
    (labels,) = read_table(y).columns
    name = "y"
    while name in features.names:
        name += "_"
    return replace(features, columns=(*features.columns, replace(labels, name=name)))


def read_bundled(name: str) -> Frame:
    """A table from `sklearn.datasets.load_NAME`, with its target in the last column."""
    import pandas as pd
    from sklearn import datasets

    if name == "diabetes":
        bunch = datasets.load_diabetes(as_frame=True, scaled=False)
        frame = read_pair(bunch.data, bunch.target)
    else:
        bunch = getattr(datasets, f"load_{name}")(as_frame=True)
        frame = read_pair(bunch.data, pd.Categorical(bunch.target_names[bunch.target]))
    origin = replace(frame.origin, name=name)
    columns = tuple(replace(column, origin=origin) for column in frame.columns)
    return Frame(columns, origin, replace(frame.source, name=name))


def _read_text(
    path: Path, header: bool | None, decimal: Decimal | None, encoding: str | None
) -> Frame:
    text, encoding = _decode(path, encoding)
    if not text or text.isspace():
        raise InputError(f"{path.name} has no text.")
    if _NOT_TEXT.search(text, 0, 4096) or text.lstrip()[:2] in (b"[{", b'{"', b"<?", b"<!", b"<h"):
        raise InputError(
            f"{path.name} is not a table in CSV, TSV, xlsx, Parquet or ARFF format. Save it as "
            f"one, or, if it is UTF-16 text, set {option('encoding')} to utf-16-le."
        )
    if not is_arff(text):
        grid, separator = split_csv(path.name, text)
        del text
        source = Source(path.name, "csv", encoding=encoding, separator=separator)
        return _read_grid(grid, source, header, decimal)
    grid, names, levels = split_arff(path.name, text)
    if (grid.fields != len(names)).any():
        raise ragged_row(path.name, "line", grid, int(np.argmax(grid.fields != len(names))))
    arrays = [
        cells if declared is None else cells.dictionary_encode()
        for cells, declared in zip(grid.columns, levels, strict=True)
    ]
    source = Source(path.name, "arff", encoding=encoding)
    frame = _typed_frame(names, arrays, Origin(path.name, grid.lines), source, ".")
    for column, declared in zip(frame.columns, levels, strict=True):
        if declared is not None:
            is_stray = ~flags(pc.is_in(column.cells, pa.array(declared, pa.string())))
            if (is_stray := is_stray & ~column.missing).any():
                cell = column.describe(int(is_stray.argmax()))
                raise InputError(f"{cell}, which its @attribute line does not list.")
    return frame


def _decode(path: Path, encoding: str | None) -> tuple[bytes, str | None]:
    """The file as UTF-8 with Unix line ends, and the encoding that it had."""
    from bs4.dammit import UnicodeDammit

    try:
        encodings = [codecs.lookup(encoding).name] if encoding else ["utf-8", "cp1252", "latin-1"]
    except LookupError:
        raise ParameterError(f"There is no encoding {encoding!r}.", "encoding") from None
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)  # a pipe states no size
    check_bytes(path.name, len(data), MAX_FILE_BYTES)
    if re.fullmatch(rb"(\xef\xbb\xbf)?\s*+", data):
        raise InputError(f"{path.name} is empty.")
    decoded = UnicodeDammit(data, user_encodings=encodings)
    if encoding and len(decoded.tried_encodings) > 1:
        raise ParameterError(f"{path.name} is not in the encoding {encoding!r}.", "encoding")
    text = (decoded.unicode_markup or "").encode()
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text, decoded.original_encoding


def _read_grid(grid: Grid, source: Source, header: bool | None, decimal: Decimal | None) -> Frame:
    unit = "row" if source.format == "xlsx" else "line"
    area = find_area(source.name, unit, grid, header)
    first, count = area.rows[0], len(area.rows)
    unbroken = area.rows[-1] - first + 1 == count
    arrays = [
        grid.columns[at].slice(first, count) if unbroken else grid.columns[at].take(area.rows)
        for at in area.columns
    ]
    titles = [""] * len(grid.columns) if area.header is None else grid.row(area.header)
    names = _unique_names(titles[at] for at in area.columns)
    marks = {decimal} if decimal else _decimal_marks(arrays)
    # Without proof a point is a decimal point, except where semicolons suggest other habits.
    proven = marks.pop() if len(marks) == 1 else None
    lines, has_points = grid.lines[area.rows], source.separator != ";"
    origin = Origin(source.name, lines, unit, decimal=proven, points_are_decimal=has_points)
    columns = tuple(text_column(*pair, origin) for pair in zip(names, arrays, strict=True))
    skipped = sorted(area.skipped.items())
    notes = tuple(
        f"{unit.title()} {grid.lines[row]} was skipped as {role}: "
        f"{quote(tidy(' '.join(grid.row(row))))}."
        for row, role in skipped
    )
    source = replace(
        source,
        decimal=proven or ".",
        header=area.header is not None,
        header_line=None if area.header is None else int(grid.lines[area.header]),
        skipped_lines=tuple(int(grid.lines[row]) for row, _ in skipped),
    )
    return Frame(columns, origin, source, notes)


def _decimal_marks(arrays: Sequence[pa.Array]) -> set[Decimal]:
    """The marks that the first rows prove, in columns that hold numbers."""
    rows = min(max(_DECIMAL_SAMPLE_CELLS // len(arrays), 10), len(arrays[0]))
    sample = pa.concat_arrays([cells[:rows] for cells in arrays])
    reading = read_numbers(sample)
    kept = np.repeat(reading.wordy.reshape(len(arrays), rows).mean(axis=1) < 0.1, rows)
    return replace(reading, point=reading.point[kept], comma=reading.comma[kept]).marks


def _read_parquet(path: Path, decimal: Decimal | None) -> Frame:
    import pyarrow.parquet

    try:
        with path.open("rb") as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            check_shape(path.name, file.metadata.num_rows, file.metadata.num_columns)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
            check_bytes(f"{path.name}, unpacked,", size, 2 * MAX_FILE_BYTES)
            table = file.read()
    except pa.ArrowException as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
    kept = [at for at, name in enumerate(table.column_names) if not name.startswith("__index_")]
    return _typed_frame(
        [table.column_names[at] for at in kept],
        [table.column(at).combine_chunks() for at in kept],
        Origin(path.name, np.arange(1, len(table) + 1), "row"),
        Source(path.name, "parquet"),
        decimal,
    )


def _read_memory(data: Any, decimal: Decimal | None) -> Frame:
    name = "the table"
    names, arrays, named = _split_memory(name, data)
    rows = len(arrays[0]) if arrays else 0
    origin = Origin(name, np.arange(1, rows + 1), "row", is_file=False)
    return _typed_frame(names, arrays, origin, Source(name, "memory", header=named), decimal)


def _split_memory(name: str, data: Any) -> tuple[list[str], list[pa.Array], bool]:
    """The columns' names and cells, and whether the names were given."""
    try:
        table, named = _as_dataframe(name, data)
        names = [str(label) if named else "" for label in table.columns]
        for title in names:
            title.encode()  # or it would fail only when the results are saved
        return names, [_cells(series) for _, series in table.items()], named
    except UnicodeEncodeError as error:
        raise InputError(
            f"{name} has the text {quote(error.object)}, which is not valid Unicode. Correct it, "
            "or read its file again in the right encoding."
        ) from None


def _as_dataframe(name: str, data: Any) -> "tuple[pd.DataFrame, bool]":
    import pandas as pd

    if hasattr(data, "toarray"):
        check_shape(name, *data.shape)
        data = data.toarray()
    elif hasattr(data, "to_pandas"):
        data = data.to_pandas()
    try:
        table = pd.DataFrame(data)
    except UnicodeEncodeError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"A {type(data).__name__} cannot be read as a table: {error}") from None
    check_shape(name, *table.shape)
    named = isinstance(data, pd.DataFrame) or not isinstance(table.columns, pd.RangeIndex)
    if any(table.index.names) or pd.api.types.is_string_dtype(table.index):
        table = table.reset_index(allow_duplicates=True)
    return table, named


def _cells(series: "pd.Series[Any]") -> pa.Array:
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):  # its values may be intervals
        series = series.map(str, na_action="ignore").astype("category")
    elif isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # several types in one column
        cells = pa.array([str(cell) for cell in series], mask=series.isna().to_numpy())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _typed_frame(
    names: list[str],
    arrays: list[pa.Array],
    origin: Origin,
    source: Source,
    decimal: Decimal | None,
) -> Frame:
    if not arrays or not len(origin.lines):
        raise InputError(f"{origin.name} has no {'rows' if arrays else 'columns'}.")
    origin = replace(origin, decimal=decimal)
    pairs = zip(_unique_names(names), arrays, strict=True)
    return Frame(tuple(typed_column(*pair, origin) for pair in pairs), origin, source)


def _unique_names(titles: Iterable[str]) -> list[str]:
    """A column without a name is called by its position, and a repeated name gets it added."""
    names: dict[str, None] = {}
    for position, title in enumerate(titles, start=1):
        name = tidy(title) or str(position)
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)
