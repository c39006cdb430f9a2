"""Which columns are features, which are left out, and which says that rows belong together."""

from dataclasses import dataclass, field

import numpy as np

from arena.arrays import Flags, Floats, Integers, Outputs
from arena.errors import InputError
from arena.tables.cleaning import Cleaned, check_sentinels, clean
from arena.tables.files.columns import Column
from arena.tables.files.frame import Frame
from arena.tables.files.words import listing, option, quote
from arena.tables.identifiers import COUNTS_ROWS, has_identifier_name, why_unusable
from arena.tables.leaks import (
    find_duplicates,
    find_subject,
    follows_exactly,
    gives_away,
    relation_score,
    trend_score,
)
from arena.tables.summary import Cause, Dropped

FEWEST_UNITS = 4
_RELATED = 3  # standard errors of a trend in the target
_GLANCED_ROWS = 20_000


@dataclass
class Roles:
    """The decisions about a table's columns, as they are taken."""

    frame: Frame
    rows: Flags  # that have a target
    y: Outputs  # of those rows
    vouched: set[Column]  # by the user, as features
    used: dict[Column, list[Cleaned]] = field(default_factory=dict)
    dropped: dict[Column, Dropped] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _duplicates: tuple[int, Integers] | None = None

    def features(self) -> list[Cleaned]:
        return [feature for features in self.used.values() for feature in features]

    def duplicates(self) -> tuple[int, Integers]:
        """How many rows repeat another, and the row that each is a copy of, or itself."""
        if self._duplicates is None:
            columns = [feature.values for feature in self.features()]
            self._duplicates = find_duplicates([*columns, self.y.astype(float)])
        return self._duplicates

    def leave_out(self, column: Column, cause: Cause, reason: str) -> None:
        self.used.pop(column, None)
        self.dropped[column], self._duplicates = Dropped(column.name, cause, reason), None

    def admit(self, column: Column, as_typed: bool) -> None:
        """Make the column a feature, unless it cannot serve as one."""
        why = None
        if column not in self.vouched or column.kind == "empty":
            why = why_unusable(column, may_be_index=self.frame.source.header)
            why = why or self._numbered_by_class(column)
        if why:
            self.leave_out(column, why.cause, why.reason)
            return
        features, notes = clean(column, self.rows, self.y, as_typed)
        if all(feature.is_constant for feature in features):
            self.leave_out(column, "constant", "it has only one value")
        else:
            self.used[column] = features
            self.notes += notes

    def find_groups(self) -> list[Column]:
        """The columns that name subjects with several rows, finest first: patients, families."""
        if not self.used:
            return []
        independent = self.duplicates()[1] == np.arange(len(self.y))
        candidates = self._candidates()
        named = self._recurring_identifier(candidates, independent)
        levels: dict[Column, Floats] = {}
        unplaced = candidates
        while found := (
            self._subject_by_values(unplaced, np.flatnonzero(independent))
            or self._recurring_identifier(unplaced, independent)
        ):
            levels[found] = labels = unplaced[found]
            self._withdraw(found, labels)
            first = first_of_each(labels)
            independent = first == np.arange(len(labels))
            unplaced = {
                column: values
                for column, values in unplaced.items()
                if column is not found and np.array_equal(values[first], values, equal_nan=True)
            }
        if not levels:
            return []
        group = list(levels)[-1]
        if named and named not in levels and has_identifier_name(named):
            labels = levels[group]
            if not np.array_equal(labels[first_of_each(candidates[named])], labels, equal_nan=True):
                raise InputError(
                    f"{self._named(group)} seems to name subjects, and so does "
                    f"{quote(named.name)}. Say which does with {option('group')}."
                )
        self.notes.append(
            f"{quote(group.name)} seems to name subjects, so rows that agree in it stay on one "
            f"side of each split. If they are independent, name it in {option('categorical')} or "
            f"{option('keep')}."
        )
        return list(levels)

    def check(self, groups: list[Column], kept: set[Column]) -> None:
        """Stop where a column may be misread, and the answer would depend on it."""
        identifiers = [column for column, why in self.dropped.items() if why.cause == "identifier"]
        for column in (*self.used, *identifiers):
            if column in groups or column in self.vouched or has_identifier_name(column):
                continue
            if (row := column.compound_cell()) is not None:
                raise InputError(
                    f"{column.describe(row)}, which is not one number. Give each number a column "
                    f"of its own, leave the column out with {option('drop')}, or use it as "
                    f"categories with {option('categorical')}."
                )
        for column, why in self.dropped.items():
            is_counter = why.reason == COUNTS_ROWS and not has_identifier_name(column)
            is_guess = is_counter or (why.cause == "date" and column.kind != "date")
            if is_guess and column not in groups and self._goes_with_target(column):
                what = "number the rows" if is_counter else "hold dates"
                raise InputError(
                    f"{self._named(column)} could {what}, but it goes with the target, as a rank, "
                    f"a year or an amount would. Use it with {option('keep')}, or leave it out "
                    f"with {option('drop')}."
                )
        check_sentinels(column for column in self.used if column not in kept)
        if not self.used:
            message = f"{self.frame.origin.name} has no column to predict from."
            if causes := [f"{quote(why.name)} ({why.reason})" for why in self.dropped.values()]:
                message += f" Left out: {listing(causes)}. Name one in {option('keep')} to use it."
            raise InputError(message)

    def _numbered_by_class(self, column: Column) -> Dropped | None:
        """Order alone says nothing, since a file may be sorted by a measurement."""
        if column.values is None:
            return None
        values = column.values[self.rows]
        in_order = (values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all()
        if not in_order or (values % 1).any():
            return None
        if not follows_exactly(values, self.y):
            return None
        reason = "its whole numbers follow the order of the rows, which are sorted by the target"
        return Dropped(column.name, "identifier", reason)

    def _candidates(self) -> dict[Column, Floats]:
        """Each column's values or codes. Those that look most like labels come first."""
        found = {column: features[0].values for column, features in self.used.items()}
        for column, why in self.dropped.items():
            if why.cause in ("identifier", "date", "asked") and why.reason != COUNTS_ROWS:
                codes = column.labels().codes[self.rows]
                found[column] = np.where(codes < 0, np.nan, codes)

        def unlike_a_label(column: Column) -> tuple[bool, ...]:
            is_measured = column.values is not None and not _is_dense(found[column])
            return not has_identifier_name(column), is_measured, column in self.vouched

        return {column: found[column] for column in sorted(found, key=unlike_a_label)}

    def _subject_by_values(self, candidates: dict[Column, Floats], rows: Integers) -> Column | None:
        values = candidates | {column: parts[0].values for column, parts in self.used.items()}
        if len(rows) < len(self.y):
            values = {column: numbers[rows] for column, numbers in values.items()}
        suspect = find_subject(
            [values[column] for column in candidates],
            [values[column] for column in self.used],
            self.y[rows],
        )
        if suspect is None:
            return None
        column = list(candidates)[suspect.position]
        if column in self.vouched:
            return None
        cause = self.dropped[column].cause if column in self.dropped else None
        if suspect.is_certain:
            return column
        if cause == "date" or _is_compound(column):
            return None
        if cause in ("identifier", "asked"):  # it is no feature, so to group by it loses nothing
            return column
        raise self._subject_or_category(column, suspect.values)

    def _recurring_identifier(
        self, candidates: dict[Column, Floats], independent: Flags
    ) -> Column | None:
        """An identifier is no feature, so to group by it loses nothing. Of several, the finest."""
        counts = {}
        for column, codes in candidates.items():
            if column not in self.dropped or self.dropped[column].cause != "identifier":
                continue
            known = codes[independent & ~np.isnan(codes)]
            sizes = np.unique(known, return_counts=True)[1]
            # Free text repeats too, but a few stock phrases then hold many rows.
            is_label = has_identifier_name(column) or sizes.max(initial=0) <= len(known) / 20
            if is_label and FEWEST_UNITS <= len(sizes) < len(known) and not _is_compound(column):
                counts[column] = len(sizes)
        return max(counts, key=lambda column: counts[column], default=None)

    def _withdraw(self, group: Column, labels: Floats) -> None:
        """A subject's label is no feature. A measurement that singles subjects out still is."""
        if group not in self.used:
            return
        if group.values is not None:
            if (labels % 1 > 0).any() or group.censored():
                return
            distinct, first = np.unique(labels, return_index=True)
            if self._may_be_measured(distinct, self.y[first]):
                raise InputError(
                    f"{self._named(group)} seems to name subjects, but its size goes with the "
                    f"target, as a measurement would. Name it in {option('group')}, and also in "
                    f"{option('keep')} if it is a measurement."
                )
        self.leave_out(group, "identifier", "other columns cluster within its values")

    def _goes_with_target(self, column: Column) -> bool:
        values = column.numbers()[self.rows]
        values, y = values[~np.isnan(values)], self.y[~np.isnan(values)]
        return (
            len(y) > 1 and relation_score(values, y) > _RELATED and not follows_exactly(values, y)
        )

    @staticmethod
    def _may_be_measured(values: Floats, y: Outputs) -> bool:
        """Numbers that give the target away were rather handed out in its order."""
        return trend_score(values, y) > _RELATED and not gives_away(values, y)

    def _subject_or_category(self, column: Column, values: int) -> InputError:
        return InputError(
            f"{self._named(column)} has {values:,} values, and rows that share one resemble each "
            f"other. If it names subjects, and new rows will come from new ones, name it in "
            f"{option('group')}. If it is a predictor, name it in {option('categorical')}, or in "
            f"{option('keep')} if it is a quantity."
        )

    def _named(self, column: Column) -> str:
        return f"{self.frame.origin.name}: the column {quote(column.name)}"


def first_of_each(labels: Floats) -> Integers:
    """For each row, the first with its label. A row without a label is on its own."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True, equal_nan=False)
    return first[inverse]


def _is_compound(column: Column) -> bool:
    return not has_identifier_name(column) and column.compound_cell() is not None


def _is_dense(values: Floats) -> bool:
    """Whole numbers with hardly a gap, as when subjects are counted."""
    known = values[:_GLANCED_ROWS][~np.isnan(values[:_GLANCED_ROWS])]
    if not len(known) or (known != np.rint(known)).any():
        return False
    distinct = np.unique(known)
    return bool(distinct[-1] - distinct[0] < 1.1 * len(distinct))
