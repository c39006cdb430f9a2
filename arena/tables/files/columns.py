"""One column of a table, and how its type is decided."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arena.arrays import Flags, Floats, Integers
from arena.errors import InputError
from arena.tables.files.cells import (
    Decimal,
    flags,
    is_compound,
    is_date,
    is_missing,
    may_be_label,
    plain_numbers,
    read_numbers,
    split_bounds,
    without_unit,
)
from arena.tables.files.words import case_is_accidental, fold, fold_spacing, option, quote, tidy

# "mixed" is numbers with something that cannot be read. That matters only if the column is used.
Kind = Literal["number", "text", "date", "mixed", "empty"]

_FEW_NUMBERS = 10  # with a word that recurs, as in 2, 4, "more", these are categories
_MANY_WORDS = 20  # among numbers, as in ticket numbers, these are codes
_MANY_BANDS = 32  # fewer, as in 10-19, 20-29, are categories


@dataclass(frozen=True, eq=False)
class Origin:
    """Where the rows came from, for messages."""

    name: str
    lines: Integers  # [rows] counted from 1, as an editor or a spreadsheet shows them
    unit: str = "line"
    is_file: bool = True
    decimal: Decimal | None = None  # the mark that was stated, or that some column proves
    points_are_decimal: bool = True  # whether 1.234 is taken at face value, failing that

    def where(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[row]}"


@dataclass(frozen=True)
class Categories:
    codes: Integers  # [rows] positions in `levels`; -1 is missing
    levels: tuple[str, ...]  # sorted
    merged: tuple[tuple[str, ...], ...] = ()  # spellings that were taken for one level


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    origin: Origin
    cells: pa.Array  # as stored, but trimmed
    missing: Flags
    values: Floats | None = None  # of a column of numbers
    problem: str = ""  # why a mixed column is not one
    is_declared: bool = False  # to hold categories, which are then taken as they are spelt

    def numbers(self) -> Floats:
        """The values, NaN where missing, or an `InputError` that names a cell that is not one."""
        if self.values is not None:
            return self.values
        if self.kind == "empty":
            return np.full(len(self.missing), np.nan)
        if self.problem:
            raise InputError(self.problem)
        wordy = read_numbers(self._as_text()).wordy
        row = int(np.argmax(wordy if wordy.any() else ~self.missing))
        raise InputError(f"{self.describe(row)}, which is not a number.")

    def days(self) -> Floats:
        """Dates as days since 1970, NaN where missing."""
        import pandas as pd

        cells = pc.if_else(self.missing, None, self.cells).to_pandas()
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        days = np.asarray((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), float)
        unread = np.isnan(days) & ~self.missing
        if unread.any():
            where = self.describe(int(unread.argmax()))
            raise InputError(f"{where}. To be used, dates must be written like 2024-01-31.")
        return days

    def texts(self) -> list[str]:
        """Each cell as it was typed, less the padding. A word such as "NA" stays as it is."""
        return [text or "" for text in self._as_text().to_pylist()]

    def labels(self) -> Categories:
        """The distinct values, with case ignored only where it is plainly an accident."""
        found = self.categories()
        if case_is_accidental(found.merged, found.levels):
            return found
        return self._spelt(fold_spacing)

    def categories(self, *, exact: bool = False) -> Categories:
        """The distinct values. Unless `exact`, case and spacing make no difference."""
        return self._spelt(tidy if exact or self.is_declared else fold)

    def _spelt(self, key_of: Callable[[str], str]) -> Categories:
        if self.values is not None:
            return self._number_categories(self.values)
        encoded = pc.if_else(self.missing, None, self._as_text()).dictionary_encode()
        indices = np.asarray(encoded.indices.fill_null(-1))
        typed = encoded.dictionary.to_pylist()
        counts = np.bincount(indices[indices >= 0])
        keys = list(map(key_of, typed))
        spellings: dict[str, list[str]] = {key: [] for key in sorted(keys)}
        for index in np.argsort(-counts, kind="stable").tolist():
            spellings[keys[index]].append(typed[index])
        code_of = {key: code for code, key in enumerate(spellings)}
        return Categories(
            np.array([*(code_of[key] for key in keys), -1])[indices],
            tuple(tidy(group[0]) for group in spellings.values()),
            tuple(tuple(group) for group in spellings.values() if len(group) > 1),
        )

    def without(self, codes: Sequence[str]) -> "Column":
        """The column with these values missing. Numbers match by value, and words in any case."""
        if not codes or self.kind == "empty":
            return self
        numbers = read_numbers(pa.array(codes)).values(self.origin.decimal or ".")
        if self.values is not None:
            coded = np.isin(self.values, numbers)
            cells, values = (
                pc.if_else(coded, None, self.cells),
                np.where(coded, np.nan, self.values),
            )
            return _number_column(self.name, cells, self.origin, values)
        text = self._as_text()
        distinct = text.drop_null().unique()
        is_code = np.isin([fold(cell) for cell in distinct.to_pylist()], list(map(fold, codes)))
        is_code |= np.isin(read_numbers(distinct).values(self.origin.decimal or "."), numbers)
        if not is_code.any():
            return self
        coded = flags(pc.is_in(text, distinct.filter(is_code)))
        text = pc.if_else(coded, "", text)
        if self.is_declared:
            return replace(self, cells=text, missing=self.missing | coded)
        return text_column(self.name, text, self.origin)

    def censored(self) -> "tuple[Floats, Flags, Flags] | None":
        """If some numbers are limits, as in <1: the values, and which lie below and above."""
        if self.kind != "mixed":
            return None
        bare, below, above = split_bounds(self._as_text())
        values = text_column(self.name, bare, self.origin).values
        return None if values is None or not (below | above).any() else (values, below, above)

    def compound_cell(self) -> int | None:
        """A row to show, if the column holds many measurements that are not single numbers."""
        if self.kind != "text" or self.is_declared:
            return None
        distinct = self.cells.filter(~self.missing).unique()
        if len(distinct) <= min(_MANY_BANDS, max((~self.missing).sum() / 2, _FEW_NUMBERS)):
            return None
        if is_compound(distinct).mean() < 0.9:
            return None
        return int((is_compound(self.cells) & read_numbers(self.cells).wordy).argmax())

    def as_categories(self) -> "Column":
        """The column declared to hold categories. Among words, a word such as NA is then one."""
        if self.kind == "empty" or self.is_declared:
            return self
        if self.values is not None:
            found = self.categories()
            cells = pa.array(found.levels).take(pa.array(found.codes, mask=self.missing))
            return replace(self, kind="text", cells=cells, values=None, is_declared=True)
        missing = self.missing & ~may_be_label(self._as_text())
        return replace(self, kind="text", missing=missing, problem="", is_declared=True)

    def describe(self, row: int) -> str:
        """The start of a message about one cell."""
        cell = quote(str(self.cells[row].as_py()))
        return f"{self.origin.where(row)}: the column {quote(self.name)} has {cell}"

    def _as_text(self) -> pa.Array:
        return self.cells.cast(pa.string())

    def _number_categories(self, values: Floats) -> Categories:
        if np.nanmax(np.abs(values)) >= 2**53:  # long identifiers differ beyond a float's digits
            return replace(self, values=None).categories()
        distinct, present = np.unique(values[~self.missing], return_inverse=True)
        codes = np.full(len(values), -1)
        codes[~self.missing] = present
        levels = (repr(value + 0.0).removesuffix(".0") for value in distinct.tolist())
        return Categories(codes, tuple(levels))


def text_column(name: str, cells: pa.Array, origin: Origin) -> Column:
    """Decide what trimmed text cells hold.

    Cells such as 1,234 are settled by the column's other cells, else as the `origin` says.
    """
    decimal, points_are_decimal = origin.decimal, origin.points_are_decimal
    values = plain_numbers(cells, decimal or ("." if points_are_decimal else None))
    if values is not None:
        return _number_column(name, cells, origin, values)
    column = Column(name, "text", origin, cells, is_missing(cells))
    encoded = cells.fill_null("").dictionary_encode()
    distinct, rows = encoded.dictionary, np.asarray(encoded.indices)
    reading, counts = read_numbers(distinct), np.bincount(rows)
    numeric, wordy = reading.numeric, reading.wordy
    if counts[wordy & is_date(distinct)].sum() > counts[~reading.absent].sum() / 2:
        return replace(column, kind="date")
    if (bare := without_unit(distinct, reading.absent)) is not None:
        numbers = text_column(name, bare.take(rows), origin)
        return numbers if numbers.kind == "number" else column
    _, below, above = split_bounds(distinct)
    is_censored = numeric.sum() > _FEW_NUMBERS and (below | above)[wordy].all()
    if not numeric.any() or (not is_censored and _words_belong(counts[numeric], counts[wordy])):
        return column

    def mixed(culprits: Flags, cause: str) -> Column:
        problem = f"{column.describe(int(culprits[rows].argmax()))}, {cause}"
        return replace(column, kind="mixed", problem=problem)

    if wordy.any():
        strays = wordy & ~below & ~above
        return mixed(
            strays if strays.any() else wordy,
            f"but {counts[numeric].sum():,} of its cells are numbers.",
        )
    if len(reading.symbols) > 1:
        marked = np.asarray(pc.match_substring(distinct, max(reading.symbols)))
        return mixed(marked, "but its other numbers are not in that unit.")
    if len(reading.marks) == 1:
        (decimal,) = reading.marks
    elif reading.ambiguous.any() and decimal is None:
        has_comma = reading.ambiguous & np.asarray(pc.match_substring(distinct, ","))
        if has_comma.any() or reading.marks or not points_are_decimal:
            cause = f"whose mark may be for decimals or for thousands: set {option('decimal')}."
            return mixed(reading.ambiguous, cause)
    return _number_column(name, cells, origin, reading.values(decimal or ".")[rows])


def typed_column(name: str, cells: pa.Array, origin: Origin) -> Column:
    """A column whose type was declared. Text is still read, since it often holds numbers."""
    kind = cells.type
    if pa.types.is_temporal(kind) and not pa.types.is_duration(kind):
        return Column(name, "date", origin, cells, np.asarray(cells.is_null()))
    if pa.types.is_duration(kind):
        cells, kind = cells.cast(pa.int64()), pa.int64()
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return _number_column(name, cells, origin, np.asarray(cells.cast(pa.float64(), safe=False)))
    try:
        text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    except pa.ArrowException:
        problem = f"{origin.name}: the column {quote(name)} holds {kind}, not single values."
        blank = pa.nulls(len(cells), pa.string())
        return Column(name, "mixed", origin, blank, np.asarray(cells.is_null()), problem=problem)
    if pa.types.is_dictionary(kind):
        is_blank = flags(pc.equal(text.fill_null(""), ""))
        return Column(name, "text", origin, text, is_blank, is_declared=True)
    return text_column(name, text, origin)


def _number_column(name: str, cells: pa.Array, origin: Origin, values: Floats) -> Column:
    column = Column(name, "number", origin, cells, np.isnan(values), values)
    if np.isinf(values).any():
        problem = f"{column.describe(int(np.isinf(values).argmax()))}, which is not finite."
        return replace(column, kind="mixed", values=None, problem=problem)
    return replace(column, kind="empty", values=None) if column.missing.all() else column


def _words_belong(numbers: Integers, words: Integers) -> bool:
    """Whether a column with these counts of each distinct number and word is text."""
    if words.sum() < max((numbers.sum() + words.sum()) / 10, 2):
        return False
    if len(numbers) <= _FEW_NUMBERS:
        return bool(words.max() > 1 or words.sum() >= numbers.sum())
    return len(words) > min(_MANY_WORDS, len(numbers))
