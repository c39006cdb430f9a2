"""Give each column of a table its role."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from arena.arrays import Flags, Floats, Integers, Outputs
from arena.contracts.outputs import MAX_CLASSES
from arena.errors import InputError, ParameterError
from arena.tables.cleaning import Cleaned, check_sentinels, spelling_notes
from arena.tables.encoding import Features
from arena.tables.files.columns import Column
from arena.tables.files.frame import Frame, check_shape
from arena.tables.files.words import listing, option, quote, several
from arena.tables.leaks import find_giveaways
from arena.tables.roles import FEWEST_UNITS, Roles, first_of_each
from arena.tables.splitting import TableUnits
from arena.tables.summary import Feature, Giveaway, Spread, Summary
from arena.tables.target import Task, read_target

if TYPE_CHECKING:
    import pandas as pd

_RUN_ROWS = 4096
_FEWEST_GAPS = 5  # for an indicator of being missing; from fewer, nothing can be learnt


@dataclass(frozen=True, eq=False)
class Prepared:
    """A table ready to be split."""

    features: Features
    y: Outputs
    units: TableUnits
    summary: Summary
    levels: tuple[tuple[str, ...], ...]  # of each categorical feature
    missing_codes: tuple[str, ...]
    columns: tuple[str, ...]  # of the table, from which the features come

    def class_units(self) -> Integers:
        """[K]: how many rows, or groups of rows, hold each class."""
        cells = self.units.cells
        return np.bincount(cells[np.append(True, cells[1:] != cells[:-1])] % MAX_CLASSES)

    def to_pandas(self) -> "pd.DataFrame":
        """The features as they were read, for `summary.preprocessing_code()` to work on."""
        import pandas as pd

        columns: dict[str, Any] = dict(
            zip(self.summary.numeric, self.features.numbers.T, strict=True)
        )
        for name, codes, levels in zip(
            self.summary.categorical, self.features.codes.T, self.levels, strict=True
        ):
            columns[name] = np.array([*levels, None])[codes]
        return pd.DataFrame(
            {feature.name: columns[feature.name] for feature in self.summary.features}
        )


def prepare(
    frame: Frame,
    target: str | int | None = None,
    *,
    task: Task | None = None,
    positive: Any = None,
    drop: Any = None,
    keep: Any = None,
    group: str | int | None = None,
    categorical: Any = None,
    missing: Any = None,
    is_vetted: bool = False,
) -> Prepared:
    """Decide what is predicted, from which columns, and which rows belong together.

    The settings are those of the `table` strategy. Columns are given by name or position, and all
    settings but `target`, `task` and `group` take one value or a list. Where the values leave a
    role open and the answer depends on it, an `InputError` names the setting that settles it. In a
    table that `is_vetted`, a column that predicts the target alone is known to be no giveaway.
    """
    frame = frame.declare(categorical, missing, target=_target_column(frame, target))
    outcome = _target_column(frame, target)
    labels = read_target(outcome, several(positive), task)
    unwanted = {frame.column(key, "drop") for key in several(drop)}
    kept = {frame.column(key, "keep") for key in several(keep)}
    grouping = None if group is None else frame.column(group, "group")
    _check_roles(outcome, unwanted, kept, grouping)
    if labels.classes is None and outcome not in kept:
        check_sentinels([outcome])
    vouched = kept | ({frame.column(name) for name in frame.categorical} - unwanted)

    roles = Roles(frame, labels.known, labels.y, vouched)
    roles.notes += [*frame.notes, *spelling_notes(outcome, labels.merged)]
    for column in frame.columns:
        if column in unwanted:
            roles.leave_out(column, "asked", "it is named in `drop`")
        elif column is not outcome and (column is not grouping or column in kept):
            roles.admit(column, as_typed=column in kept)
    groups = [grouping] if grouping else roles.find_groups()
    grouping = groups[-1] if groups else None
    roles.check(groups, kept)
    cleaned = roles.features()
    features, y = _stack(cleaned), labels.y
    check_shape(f"{frame.origin.name}, with its categories encoded,", len(y), features.dimension)

    duplicates, originals = roles.duplicates()
    units = TableUnits.build(
        _unit_labels(groups, labels.known, originals), y if labels.classes else 0 * originals
    )
    _check_units(frame, grouping, len(units.sizes))
    unvouched = [parts[0] for column, parts in roles.used.items() if column not in kept]
    summary = Summary(
        source=frame.source,
        rows=len(y),
        rows_without_target=len(frame) - len(y),
        target=outcome.name,
        classes=labels.classes,
        labels=labels.counts,
        positive=labels.positive,
        positive_rows=int(y.sum()) if labels.positive else 0,
        spread=None
        if labels.classes
        else Spread(*map(float, (y.min(), y.max(), y.mean(), y.std()))),
        features=tuple(map(_describe, cleaned)),
        dropped=tuple(roles.dropped[column] for column in frame.columns if column in roles.dropped),
        group=grouping.name if grouping else None,
        units=len(units.sizes),
        duplicates=duplicates,
        copies=int((originals != np.arange(len(y))).sum()),
        giveaways=() if is_vetted else _giveaways(unvouched, labels.y),
        notes=tuple(roles.notes),
    )
    levels = tuple(feature.levels for feature in cleaned if feature.levels is not None)
    codes, columns = tuple(map(str, several(missing))), tuple(column.name for column in roles.used)
    return Prepared(features, y, units, summary, levels, codes, columns)


def _target_column(frame: Frame, target: str | int | None) -> Column:
    if target is not None:
        return frame.column(target, "target")
    if frame.source.format == "arff":  # by that format's convention
        return frame.columns[-1]
    choices = listing([quote(name) for name in frame.names])
    raise ParameterError(
        f"Say which column of {frame.origin.name} to predict with {option('target')}: {choices}.",
        "target",
    )


def _check_roles(
    target: Column, drop: set[Column], keep: set[Column], group: Column | None
) -> None:
    for parameter, columns in (("drop", drop), ("group", {group})):
        if target in columns:
            raise ParameterError(
                f"{quote(target.name)} is the target, so it cannot be in `{parameter}`.", parameter
            )
    for column in keep:
        if column in drop:
            raise ParameterError(f"{quote(column.name)} is in both `drop` and `keep`.", "keep")


def _stack(cleaned: list[Cleaned]) -> Features:
    rows = len(cleaned[0].values)
    numbers = [feature.values for feature in cleaned if feature.levels is None]
    codes = [
        np.nan_to_num(feature.values, nan=len(feature.levels))
        for feature in cleaned
        if feature.levels is not None
    ]
    return Features(
        _side_by_side(numbers, rows),
        _side_by_side(codes, rows).astype(np.int64),
        tuple(int(column.max()) + 1 for column in codes),
        tuple(at for at, values in enumerate(numbers) if np.isnan(values).sum() >= _FEWEST_GAPS),
    )


def _side_by_side(columns: list[Floats], rows: int) -> Floats:
    """[rows, columns], filled in runs of rows that stay in the cache."""
    matrix = np.empty((rows, len(columns)))
    for start in range(0, rows, _RUN_ROWS):
        for at, column in enumerate(columns):
            matrix[start : start + _RUN_ROWS, at] = column[start : start + _RUN_ROWS]
    return matrix


def _describe(feature: Cleaned) -> Feature:
    described = Feature(feature.name, "number", int(np.isnan(feature.values).sum()))
    if feature.levels is None:
        return replace(described, indicator=described.missing >= _FEWEST_GAPS)
    return replace(described, kind="category", categories=len(feature.levels))


def _giveaways(cleaned: list[Cleaned], y: Outputs) -> tuple[Giveaway, ...]:
    ordered = [feature.levels is None for feature in cleaned]
    found = find_giveaways([feature.values for feature in cleaned], ordered, y)
    return tuple(
        Giveaway(cleaned[at].name, *((None, score) if y.dtype.kind == "f" else (score, None)))
        for at, score in found.items()
    )


def _unit_labels(groups: list[Column], rows: Flags, originals: Integers) -> Integers:
    """Equal numbers for rows that a group or a copy links. A row without a group is on its own."""
    if not groups:
        return originals
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    own = np.arange(len(originals))
    ends = [originals]  # each row is linked to the first that shares something with it
    for group in groups:
        codes = group.labels().codes[rows]
        ends.append(first_of_each(np.where(codes < 0, np.nan, codes)))
    pairs = np.tile(own, len(ends)), np.concatenate(ends)
    links = coo_array((np.ones(len(pairs[0])), pairs), shape=(len(own), len(own)))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _check_units(frame: Frame, group: Column | None, count: int) -> None:
    if count < FEWEST_UNITS:
        units = (
            f"separate groups by {quote(group.name)}" if group else "different rows with a target"
        )
        raise InputError(
            f"{frame.origin.name} has {count} {units}, and splitting needs {FEWEST_UNITS} or more."
        )
