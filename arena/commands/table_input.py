"""How the calls on tables take a path, a DataFrame or arrays, and say what they read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from arena.commands.run_options import RunOptions
from arena.errors import ParameterError, suggest
from arena.report.blocks import Points, Section
from arena.report.text import listed, plural, significant
from arena.report.view import View
from arena.tables.files.words import quote
from arena.tables.strategy import TableStrategy
from arena.tables.summary import Summary

Columns = str | int | Sequence[str | int] | None  # by name, or by position from 1

_MOST_NAMES, _MOST_DROPPED = 5, 12  # in a summary


class ReadOptions(TypedDict, total=False):
    """Needed only where a message asks for one."""

    sheet: str | None
    header: bool | None
    decimal: Literal[".", ","] | None
    encoding: str | None


class TableOptions(ReadOptions, total=False):
    """The settings of the `table` strategy."""

    task: Literal["classification", "regression"] | None  # where the target could be either
    positive: Any  # the label of class 1, or a list of them
    drop: Columns  # to leave out
    keep: Columns  # to use, whatever they look like
    group: str | int | None  # rows that agree in this column stay on one side of each split
    categorical: Columns  # whose values are categories, even if they are numbers
    missing: Any  # the values that mean missing, such as -999 or "age=-999"


class TableRunOptions(TableOptions, RunOptions, total=False):
    """How to read a table, and where to play it."""


def split_options(options: TableRunOptions) -> tuple[dict[str, Any], Any]:
    """The table's settings that were given, and the `RunOptions`."""
    given = {key: value for key, value in options.items() if value is not None}
    table = {key: given.pop(key) for key in TableOptions.__annotations__ if key in given}
    if key := next((key for key in given if key not in RunOptions.__annotations__), None):
        hint = suggest(key, TableRunOptions.__annotations__)
        raise ParameterError(f"There is no option '{key}'. {hint}", key)
    return table, given


def table_from(data: Any, target: Any, settings: dict[str, Any]) -> TableStrategy:
    """`target` names a column of `data`, or holds its values."""
    if isinstance(data, TableStrategy):
        if target is not None or settings:
            raise ParameterError(f"Give `{next(iter(settings), 'target')}` to the table itself.")
        is_usual = data.impute and data.one_hot  # as the sizes and the printed code take it to be
        return data if is_usual else data.replace(impute=True, one_hot=True)
    if isinstance(data, str | os.PathLike):
        return TableStrategy(path=Path(data), target=target, **settings)
    if hasattr(target, "__len__") and not isinstance(target, str):
        return TableStrategy(data=(data, target), **settings)
    return TableStrategy(data=data, target=target, **settings)


def label_of(table: TableStrategy) -> str:
    """What a tournament calls the table."""
    source = table.prepared.summary.source
    name = "".join(filter(str.isprintable, source.name))[:100].strip()
    return name if name and source.format != "memory" else table.dataset or "the table"


def reading_section(table: Summary, view: View) -> Section:
    return Section("table", "Table", "What was read", "", [Points(what_was_read(table, view))])


def what_was_read(table: Summary, view: View) -> list[str]:
    is_brief = view.medium == "summary"
    most, shown = (_MOST_NAMES, _MOST_DROPPED) if is_brief else (1000, len(table.dropped))
    kinds = [
        f"{len(names):,} {kind} ({listed(list(map(quote, names)), most)})"
        for kind, names in (("numeric", table.numeric), ("categorical", table.categorical))
        if names
    ]
    sentences = [
        f"Read {plural(table.rows, 'row')} from {table.source.name}. The target "
        f"{quote(table.target)} {_target_in_words(table, most)}.",
        f"Columns used: {listed(kinds)}.",
    ]
    if not (table.source.encoding or "utf").startswith("utf"):
        sentences.append(
            f"The text was read as {table.source.encoding}. If letters look wrong, set --encoding."
        )
    if table.rows_without_target:
        sentences.append(f"Left out {plural(table.rows_without_target, 'row')} with no target.")
    if gaps := [feature for feature in table.features if feature.missing]:
        gaps.sort(key=lambda feature: -feature.missing)
        where = listed([f"{quote(feature.name)} ({feature.missing:,})" for feature in gaps], most)
        count = plural(sum(feature.missing for feature in gaps), "missing value")
        sentences.append(
            f"{count}, in {where}. A number gets the training rows' median, and a missing category "
            "is a category of its own."
        )
        if table.with_indicator:
            flagged = listed(list(map(quote, table.with_indicator)), most)
            sentences.append(f"Learners are also told where {flagged} was missing.")
    else:
        sentences.append("No values are missing.")
    for column in table.dropped[:shown]:
        undo = " To use it, name it in --keep." if column.cause in ("identifier", "date") else ""
        sentences.append(f"Left out {quote(column.name)}: {column.reason}.{undo}")
    if more := table.dropped[shown:]:
        sentences.append(f"Left out {plural(len(more), 'more column')}, listed by --full.")
    if table.group:
        sentences.append(f"The rows form {plural(table.units, 'group')} by {quote(table.group)}.")
    if table.duplicates:
        fate = (
            f"{table.copies:,} look like copies, and stay with their original in each split."
            if table.copies
            else "With so few distinct values, chance explains that."
        )
        sentences.append(f"Duplicated rows: {table.duplicates:,}. {fate}")
    # The reader's notes quote cells.
    return sentences if view.is_shared else [*sentences, *table.notes]


def _target_in_words(table: Summary, most: int) -> str:
    if spread := table.spread:
        mean, deviation = significant(spread.mean), significant(spread.deviation)
        return f"is a number, with a mean of {mean} and a standard deviation of {deviation}"
    if table.classes != 2:
        counts = [f"{quote(label)} ({rows:,})" for label, rows in table.labels.items()]
        return f"has {table.classes} classes: {listed(counts, most)}"
    positive = listed(list(map(quote, table.positive)))
    negative = listed([quote(label) for label in table.labels if label not in table.positive])
    others, events = table.class_rows
    sides = f"has {events:,} of {positive} (class 1) against {others:,} of {negative}"
    # The event of interest is usually the rarer one, whatever the alphabet says.
    if events > 2 * others and len(table.labels) == 2:
        return f"{sides}. If {negative} is the event to find, name it with --positive"
    return sides


def giveaway_names(table: Summary) -> str:
    return listed([quote(column.name) for column in table.giveaways])


def giveaways(table: Summary) -> list[str]:
    """What must be said before the answer, if a column alone gives the target away."""
    if not table.giveaways:
        return []
    found = list(map(str, table.giveaways))
    opening = f"Beware: one column alone predicts the target almost perfectly: {listed(found)}."
    vouch = "If such a column is known when the prediction is made, name it in --keep."
    if table.giveaways[0].name not in (feature.name for feature in table.features):
        return [f"{opening} The answer is first given without {giveaway_names(table)}. {vouch}"]
    if len(table.giveaways) < len(table.features):  # as saved by a version that used them
        return [f"{opening} What follows holds only if that is known before the outcome."]
    return [
        f"{opening} Without {giveaway_names(table)}, nothing is left to predict from. "
        f"What follows uses every column. {vouch}"
    ]
