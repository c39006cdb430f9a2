"""Which column of a table of results says what: by option, or else by its usual names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arena.arrays import Floats
from arena.errors import InputError, ParameterError, suggest
from arena.tables.files.columns import Column
from arena.tables.files.frame import Frame
from arena.tables.files.words import fold, listing, option, quote, several
from arena.tables.measures import Measure, measure_called, split_name

Names = str | Sequence[str]

# Each is matched against a name in lower case, without spaces, underscores, hyphens or inner dots.
_LEARNER = (
    r"(learner|solver|model|algorithm|classifier|method|estimator|wflow)(name|id)?|params|\.config"
)
_CASE = "(case|dataset|data|task|problem|objective)s?(name|id)?"
_REPLICATION = "(replication|rep|idxrep|repeat|repetition|seed|run|trial)(id|no|number|index)?"
_FOLD = "(cv|outer)?fold(id|no|number|index)?"
_SPLIT = "(cv|outer)?(split|resample)(id|no|number|index)?"
_ROW_NUMBER = r"1|no|nr|#|№|id|idx|index|row(id|no|number)?|level[01]|unnamed:?0(\.?1)?|\.+1"
_ABOUT_DATA = "[nd]|(n|num)?(rows|samples|instances|features|attributes|classes)|size|iters"
_SUMMARY = "(average|avg)(rank)?|(mean)?rank|mean|total"
_TIME = "(mean|std)?(fit|score|train|predict|run)?time(train|predict|both)?"
_SPREAD = re.compile(r"(?i)(.*[\W_])?(std|stdev|sd|se|sem|stderr|ci)\W*(\(\d+\))?|(std|sd)_.+|±.*")
_SEARCH_SPLIT = re.compile(r"split\d+_test_(.+)")
# As caret and tidymodels label their resamples: Fold01, Fold01.Rep2, Repeat2, Bootstrap07.
_FOLD_LABEL = re.compile(r"(?i)fold[ _]?(\d+)(\W?rep\d+)?")
_RESAMPLE_LABEL = re.compile(
    rf"{_FOLD_LABEL.pattern}|(repeat|resample|bootstrap|split|slice)[ _]?\d+"
)
# What caret itself chooses a model by, for classes, for probabilities and for regression.
_CARET_MEASURES = ("Accuracy", "ROC", "RMSE")
_MOST_INDEX_LEVELS = 4


@dataclass(frozen=True)
class ResultRoles:
    """A row belongs to one case. Its learner and replication come from labels, or from columns."""

    case: list[Column]
    learner: list[Column]  # none if each column of `values` is a learner
    replication: list[Column]
    values: list[Column]
    measure: str = ""  # the name of what the values measure, if the table has one
    other_measures: tuple[str, ...] = ()  # that the table also has, if no option chose among them
    measure_column: Column | None = None  # if each row says which measure it holds
    step: Column | None = None
    row_number: Column | None = None  # such as pandas' index
    unused: tuple[Column, ...] = ()
    from_sklearn: bool = False  # the values are a scorer's, from a search or from cross_validate
    is_search: bool = False  # a row for each candidate, and a column of `values` for each split


def find_roles(
    frame: Frame,
    learner: Names = (),
    case: Names = (),
    replication: Names = (),
    loss: str | None = None,
    step: str | None = None,
    drop: Names = (),
) -> ResultRoles:
    """The roles that the options give, and the usual ones for the other columns."""
    options = {"learner": learner, "case": case, "replication": replication, "step": step}
    given = {
        parameter: [frame.column(key, parameter) for key in several(keys)]
        for parameter, keys in (options | {"drop": drop}).items()
    }
    taken = [column for columns in given.values() for column in columns]
    for column in taken:
        naming = [option(parameter) for parameter in given if column in given[parameter]]
        naming += [option("loss")] if loss and fold(loss) == fold(column.name) else []
        if len(naming) > 1:
            raise InputError(f"{quote(column.name)} is named in {' and '.join(naming)}. Keep one.")
    free = [column for column in frame.columns if column not in taken]
    labels = [column for column in free if fold(column.name) != fold(loss or "")]

    def called(pattern: str) -> list[Column]:
        return [column for column in labels if _is_called(column, pattern)]

    cases = given["case"] or called(_CASE)
    from_mlr = bool(called("resamplingid|learnerid"))
    repeats = given["replication"] or [
        column
        for column in labels
        if column not in cases
        and (_is_called(column, _REPLICATION) or numbers_splits(column, from_mlr))
    ]
    # A column of numbers called "model" holds that model's losses.
    learners = given["learner"] or [
        column
        for column in called(_LEARNER)
        if column.kind == "text" or (_is_called(column, ".*id") and _is_whole(column))
    ]
    learners = learners or [column for column in labels if column.name.startswith("param_")]
    steps = given["step"] or called("stopval")
    free = [column for column in free if column not in (*cases, *repeats, *learners, *steps)]
    row_number = next((column for column in free if _numbers_rows(frame, column)), None)
    roles = ResultRoles(
        cases, learners, repeats, [], step=next(iter(steps), None), row_number=row_number
    )
    free = [column for column in free if column is not row_number]
    roles = (_long if learners else _wide)(frame, roles, free, loss)
    used = (*roles.case, *roles.values, roles.measure_column)
    return replace(roles, unused=tuple(column for column in free if column not in used))


def is_higher_better(frame: Frame, roles: ResultRoles, measure: Measure, values: Floats) -> bool:
    """Whether higher is better, where no option says."""
    if not frame.origin.is_file and not frame.source.header:  # an array
        return False
    is_negative, (low, high) = values.max() <= 0 and values.min() < 0, measure.range or (-1, 1)
    if roles.from_sklearn:
        # make_scorer also takes a loss as it is, which then keeps its name and its sign.
        if measure.higher_is_better is not False or is_negative:
            return True
        doubt = f"{quote(measure.name)} is named like a loss, but scikit-learn maximises a scorer"
    elif measure.higher_is_better is None:
        name = f"the name {quote(measure.name)}" if measure.name else "the table"
        doubt = f"{name} does not say whether the values are scores or losses"
    elif (is_negative and low == 0) or (values.min() > 0 and high == 0):
        doubt = f"the values of {quote(measure.name)} seem to have had their sign changed"
    else:
        return measure.higher_is_better
    raise ParameterError(
        f"Which way is better in {frame.origin.name}? It is not clear: {doubt}. "
        "Say --higher-is-better or --lower-is-better (`higher_is_better`).",
        "higher_is_better",
    )


def numbers_splits(column: Column, from_mlr: bool = True) -> bool:
    """Whether its name or its labels say that it tells the splits of one data set apart."""
    if _is_called(column, f"{_FOLD}|{_SPLIT}"):
        # Train and test are no replications of each other.
        return not any(re.match("(?i)train|test|val", level) for level in _levels(column))
    if _is_called(column, "iter(ation)?"):  # outside mlr, it may count a fit's steps
        return from_mlr
    return column.kind == "text" and all(map(_RESAMPLE_LABEL.fullmatch, _levels(column)))


def fold_numbers(column: Column) -> list[str] | None:
    """Each row's fold, if its name or its labels say that it numbers a cross-validation's folds."""
    labels = [_FOLD_LABEL.fullmatch(text) for text in column.texts()]
    if all(labels):
        return [label[1] for label in labels if label]
    return column.texts() if _is_called(column, _FOLD) else None


def may_label_rows(column: Column) -> bool:
    """Whether a column that has no role could be what tells two rows apart."""
    is_label = column.kind == "text" or _is_whole(column)
    is_result = _is_called(column, f"{_TIME}|{_ABOUT_DATA}|{_ROW_NUMBER}") or measure_called(
        column.name
    )
    return is_label and not is_result and not re.search("(^|_)(test|train)_", column.name)


def _long(frame: Frame, roles: ResultRoles, free: list[Column], loss: str | None) -> ResultRoles:
    """A column names the learner."""
    splits: dict[str, list[Column]] = {}
    for column in free:
        if found := _SEARCH_SPLIT.fullmatch(column.name):
            splits.setdefault(found[1], []).append(column)
    scorer = loss and re.sub("^(mean_)?test_", "", loss)
    if splits and (scorer in splits or loss not in frame.names):
        name = _one_measure(frame, splits, scorer)
        return replace(roles, values=splits[name], measure=name, from_sklearn=True, is_search=True)

    numbers = [column for column in free if column.kind in ("number", "mixed")]
    if naming := _measure_column(free):
        values = [column for column in numbers if _is_called(column, r"\.estimate|value|mean")]
        values = values or numbers
        if len(values) == 1:
            name = _one_measure(frame, _levels(naming), loss, values[0])
            return replace(roles, values=values, measure=name, measure_column=naming)

    has_times = any(_is_called(column, "(mean)?(fit|score)time") for column in frame.columns)
    scores = [column for column in numbers if re.match("(mean_)?test_", column.name)]
    if loss:
        values = [column for column in scores if column.name.partition("test_")[2] == loss]
        values = values if values and loss not in frame.names else [frame.column(loss, "loss")]
    else:
        held_out = [column for column in numbers if "train" not in column.name.lower()]
        values = [
            column
            for column in held_out
            if measure_called(column.name)
            or re.match(r"(classif|regr)\.", column.name)
            or (has_times and column in scores)
        ]
        values = values or [column for column in numbers if column.kind == "number"]
    if len(values) != 1:
        may_be_cases = values and not roles.case and not measure_called(values[0].name)
        hint = " If each is a data set, transpose the table." if may_be_cases else ""
        raise ParameterError(
            f"Say which column of {frame.origin.name} to compare, with {option('loss')}: "
            f"{_names(values or frame.columns)}.{hint}",
            "loss",
        )
    name = values[0].name
    named = measure_called(name)
    is_score = has_times or name.endswith("test_score") or bool(named and named.higher_is_better)
    from_sklearn = values[0] in scores and is_score
    is_search = from_sklearn and name.startswith("mean_") and "params" in frame.names
    return replace(
        roles, values=values, measure=name, from_sklearn=from_sklearn, is_search=is_search
    )


def _wide(frame: Frame, roles: ResultRoles, free: list[Column], loss: str | None) -> ResultRoles:
    """A column for each learner, or for each learner and measure."""
    naming = _measure_column(free)
    not_losses = f"{_ABOUT_DATA}|{_CASE}|{_REPLICATION}|{_FOLD}|{_SPLIT}"
    rest = [
        column
        for column in free
        if column is not naming and not (_is_called(column, not_losses) and _is_whole(column))
    ]
    if not roles.case and rest and rest[0].kind in ("text", "date"):
        roles = replace(roles, case=[rest.pop(0)])
    rest = [column for column in rest if not _holds_remarks(column) and not _is_statistic(column)]
    if not all(map(_is_whole, rest)):
        rest = [column for column in rest if not _counts(column)]
    if not rest:
        raise InputError(f"{frame.origin.name} has no column of losses.")
    if naming:
        name = _one_measure(frame, _levels(naming), loss)
        return replace(roles, values=rest, measure=name, measure_column=naming)

    by_measure: dict[str, list[Column]] = {}
    spellings: dict[str, str] = {}
    named = {column: split_name(column.name) for column in rest}
    measured = {learner for learner, name in named.values() if name}
    for column, (learner, name) in named.items():
        # Beside "lr_acc", "lr_cost" is a measure too, though not a known one.
        if not name and (found := re.fullmatch(r"(.+)[\W_](.+)", learner)) and found[1] in measured:
            name = found[2]
        if not learner:
            raise ParameterError(
                f"In {frame.origin.name}, {quote(column.name)} is a measure, not a learner. Say "
                f"which column names the learner, with {option('learner')}: "
                f"{_names(frame.columns)}. If each column is a learner, rename this one.",
                "learner",
            )
        by_measure.setdefault(spellings.setdefault(fold(name), name), []).append(column)
    # "svm_hinge_loss" beside "tree" is a learner's name, and says nothing of the measure.
    if "" in by_measure and len(by_measure) <= 2:
        if loss:
            raise ParameterError(
                f"To use {option('loss')}, say which column of {frame.origin.name} names the "
                f"learner, with {option('learner')}: {_names(frame.columns)}.",
                "learner",
            )
        return replace(roles, values=rest)
    by_measure.pop("", None)
    carets = [name for name in _CARET_MEASURES if name in by_measure]
    if not loss and len(carets) == 1 and all("~" in column.name for column in rest):
        loss = carets[0]
        roles = replace(roles, other_measures=tuple(name for name in by_measure if name != loss))
    name = _one_measure(frame, by_measure, loss)
    return replace(roles, values=by_measure[name], measure=name)


def _measure_column(columns: Sequence[Column]) -> Column | None:
    """The column in which each row says what it measures, as tidymodels' `.metric` does."""
    for column in columns:
        if column.kind == "text" and (
            _is_called(column, r"\.?(metric|measure|scorer|scoring)(name|id)?")
            or all(map(measure_called, _levels(column)))
        ):
            return column
    return None


def _one_measure(
    frame: Frame, names: Collection[str], wanted: str | None, values: Column | None = None
) -> str:
    """The measure that `wanted` names, or the only one."""
    if wanted and not (values and fold(wanted) == fold(values.name)):
        matching = [name for name in names if fold(name) == fold(wanted)]
        hint = f"It has no {quote(wanted)}. {suggest(wanted, names)}"
    else:
        matching, hint = list(names), f"It has {listing(list(map(quote, names)))}."
    if len(matching) != 1:
        raise ParameterError(
            f"Say which measure of {frame.origin.name} to compare, with {option('loss')}. {hint}",
            "loss",
        )
    return matching[0]


def _numbers_rows(frame: Frame, column: Column) -> bool:
    """Whether it is an index that pandas or R wrote, or the inner level of one."""
    if column not in frame.columns[:_MOST_INDEX_LEVELS] or not _is_whole(column):
        return False
    position = frame.columns.index(column) + 1
    if not frame.source.header:
        return position == 1 and frame.origin.is_file and _counts(column)
    if position > 1:
        return _is_called(column, rf"{position}|(level|unnamed:)\d") and _counts(column)
    counts_once = _counts(column) and column.numbers()[-1] >= len(frame) - 1
    others = [other for other in frame.columns[1:] if other.kind == "number"]
    return _is_called(column, _ROW_NUMBER) or (counts_once and not all(map(_is_whole, others)))


def _counts(column: Column) -> bool:
    """Whether it counts up from 0 or 1, perhaps several times over."""
    if column.values is None or len(column.values) < 3 or column.values[0] not in (0, 1):
        return False
    steps, restarts = np.diff(column.values) == 1, column.values[1:] == column.values[0]
    return bool((steps | restarts).all() and steps[:2].all())


def _holds_remarks(column: Column) -> bool:
    """Text such as "0.76 ± 0.02" is no remark: it is a learner's, and must be refused."""
    if column.kind != "text":
        return column.kind == "date"
    return not any(re.match(r"\W*\d", level) for level in _levels(column))


def _is_statistic(column: Column) -> bool:
    """A standard deviation or a time beside a learner's column, or an average across learners."""
    is_time = re.search(r"(?i)[\W_](time|seconds)\W*$", column.name)
    return bool(is_time or _SPREAD.fullmatch(column.name)) or _is_called(
        column, f"{_SUMMARY}|{_TIME}"
    )


def _is_whole(column: Column) -> bool:
    return column.values is not None and not (column.values % 1).any()


def _is_called(column: Column, pattern: str) -> bool:
    return re.fullmatch(pattern, re.sub(r"[-_]|(?<=\w)\.", "", fold(column.name))) is not None


def _levels(column: Column) -> Sequence[str]:
    return column.categories().levels


def _names(columns: Sequence[Column]) -> str:
    return listing([quote(column.name) for column in columns])
