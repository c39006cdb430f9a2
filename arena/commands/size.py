"""`arena size`: the KL size, Riley's criteria and measured learning curves."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, Unpack, overload

import numpy as np

from arena.commands.curves import (
    CURVE_CLASSIFIERS,
    CURVE_REGRESSORS,
    band_of,
    read_curves,
    sizes_up_to,
)
from arena.commands.models import REGRESSION_FOREST, decides_by_cost
from arena.commands.run import Tournament
from arena.commands.run_options import out_folder
from arena.commands.size_page import size_document, study_document
from arena.commands.table_input import (
    TableRunOptions,
    label_of,
    split_options,
    table_from,
)
from arena.config.losses import output_space_of
from arena.config.place import PlacedError
from arena.contracts.loss import Loss, ResidualLoss
from arena.contracts.outputs import TWO_CLASSES, Classes
from arena.contracts.strategy import Strategy
from arena.errors import InputError, ParameterError
from arena.evaluation.failures import Failure
from arena.evaluation.layout import MAX_TRAINING_NUMBERS
from arena.report.blocks import Document, Medium
from arena.result import PathLike, Printable, Study
from arena.sample_size import SampleSize, size_strategy
from arena.sample_size.learning import LearningCurves
from arena.sample_size.riley import RileySize, riley_size, riley_size_of_rows
from arena.sample_size.sizing import check_options, judge_rows
from arena.tables.strategy import TableStrategy
from arena.tables.summary import Summary
from arena.tournament import questions
from arena.tournament.assembly import assemble
from arena.tournament.cases import BrokenCase, prepare_cases
from arena.tournament.design import MAX_N, Entry
from arena.tournament.engine import Engine
from arena.tournament.rounds import PluginError, Scoreboard, play

_LARGEST_CURVE = 4000  # training rows, unless more are asked for
_ROWS_AT_LARGEST = 128_000  # summed over the replications
_MOST_REPLICATIONS = 2048
_EVENTS_PER_PARAMETER = 10
_STILL_GAINING = 0.7  # of delta, in the last doubling of the rows. See benchmarks/advice.py.


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Size(Study, SampleSize):
    """How many rows are needed, and why. The attributes are the keys of `arena size --json`.

    `n` is the KL size. For a table, `needed` is the largest of that, `riley.n` and
    `for_ten_events`, and the `verdict` rests on all of them and on the learning curves.
    """

    command = "size"

    subject: str
    learning: LearningCurves
    table: Summary | None = None
    needed: int | None = None
    riley: RileySize | None = None
    events_per_parameter: float | None = None  # rows of the rarest class, or all for a number
    for_ten_events: int | None = None  # the rows at which there would be ten of those
    bayes_error: float | None = None
    with_giveaways: SampleSize | None = (
        None  # if `table.giveaways` are left out, the size with them
    )

    def document(self, medium: Medium) -> Document:
        return size_document(self, medium)


@dataclass(frozen=True, kw_only=True, repr=False)
class StudySize(Printable):
    """The rows to collect for a study. The attributes are the keys of its `arena size --json`."""

    needed: int  # the larger of `riley.n` and `for_ten_events`
    riley: RileySize
    for_ten_events: int

    def document(self, medium: Medium) -> Document:
        return study_document(self, medium)


@overload
def size(
    *,
    predictors: int,
    prevalence: float | None = None,
    auc: float | None = None,
    r2: float | None = None,
) -> StudySize: ...


@overload
def size(data: Any = None, target: Any = None, **options: Any) -> Size: ...


def size(  # type: ignore[misc]
    data: Any = None,
    target: Any = None,
    *,
    predictors: int | None = None,
    prevalence: float | None = None,
    auc: float | None = None,
    r2: float | None = None,
    loss: Any = None,
    strategy: str | Strategy | None = None,
    params: Mapping[str, Any] | None = None,
    plugins: Sequence[PathLike] = (),
    method: str | None = None,
    delta: float = 0.01,
    target_error: float | None = None,
    max_n: int | None = None,
    seed: int = 0,
    report: bool = True,
    on_answer: Callable[[Size], object] | None = None,
    **options: Unpack[TableRunOptions],
) -> Size | StudySize:
    """How many rows a table, a strategy or a planned study calls for.

    The learning curves are of `majority`, `logistic`, `lda`, `qda`, `knn` and `forest`, or for a
    number of `majority`, `ridge`, `knn` and the `forest` of `advise`.
    With `target_error`, sizes grow by √2. The estimate is where a curve comes down to the target
    for the last time, interpolated in log n, and the interval is where its bounds do.

    The flags are `extrapolated` (the size exceeds the rows), `at_floor` (it is the smallest tried)
    and `weak_linear_signal`. Without linear signal, "expected" gives 50 rows a parameter, and
    "histogram" about 141 a column.

    Methods
    -------
    expected
        Fits logistic regression, or least squares, to the table or to 10,000 rows of a strategy
        (more if a class is rare). A fit on n rows scatters around that model, with an expected KL
        divergence of T/2n for T effective parameters. The size is the n at which that scatter costs
        `delta`, found by scoring 64 scattered models.
    histogram
        Whitens the columns, cuts each axis at its quartiles and adds ½ to every cell. The joint and
        the class-conditional curve fall under the threshold at `generative` and `discriminative`,
        and `n` is the larger: use it for any linear learner. The threshold is 16·√π·δ·√J, where J
        is a lower bound on the Jensen–Shannon divergence between the classes, from LDA's held-out
        scores. The constant is derived from LDA's excess error on Gaussian classes, not fitted. For
        d ≥ 10 and a class share P, n is close to 0.0353·d / (δ·P(1 − P)·√J).
    parameter
        Fits logistic regression with a standard normal prior, and averages the KL between the
        Laplace posteriors with and without each row. The threshold is δ. A correct model gets about
        50(d + 1) rows. It reacts to heavy tails, but hardly to overlap or imbalance.
    thesis
        The same two curves, without empty bins and averaged over the columns, against χ²(2N)/2m.
        Both sides fall as 1/m, so any crossing is made by empty bins. `generative` and
        `discriminative` are the first crossings, and `generative_stays_under` and
        `discriminative_stays_under` the sizes from which they last.

    Parameters
    ----------
    data, target
        A path, a DataFrame or an array; and its column to predict, or the values to predict.
    predictors, prevalence, auc, r2
        In place of a table, to plan a study: the number of parameters, and either the share of
        events with the AUC that is expected, or the R² expected for a numeric target.
    loss
        As for a `Tournament`. By default the error rate, or the squared error for a number.
    strategy, params, plugins
        In place of a table: an `arena.Strategy`, or a name with its parameters and the files that
        define it.
    method
        "histogram", the default for two classes under plain error; "expected", the default
        otherwise; "parameter" or "thesis".
    delta
        The excess loss to aim at, at most 0.05.
    target_error
        Also find the smallest size at which a learner comes down to this loss.
    max_n
        Where the learning curves end. By default at 4,000 rows, four fifths of a table or,
        without `target_error`, four times a strategy's size (256 at least).
    seed
        All random choices derive from it.
    report
        Whether to write `report.html` to `out`.
    on_answer
        Called with the answer before the report is drawn.
    **options
        How to read the table, such as `positive`, `drop` and `group` (see `TableOptions`), and
        where to run, such as `out` and `workers` (see `RunOptions`).

    Examples
    --------
    >>> size = arena.size("patients.csv", "outcome")
    >>> size.needed, size.verdict, size.learning.with_trend("falling")
    >>> arena.size(predictors=24, prevalence=0.174, r2=0.288).riley.n
    662
    """
    check_options(method or "expected", delta)
    check_max_n(max_n)
    reading, run = split_options(options)
    if (predictors, prevalence, auc, r2) != (None,) * 4:
        others = (data, target, strategy, loss, method, target_error, max_n)
        if predictors is None or reading or any(value is not None for value in others):
            raise InputError(
                "To plan a study, give --predictors with --prevalence and --auc, or with --r2, and "
                "no table, strategy or loss."
            )
        return _study_size(riley_size(predictors, prevalence=prevalence, auc=auc, r2=r2))
    if isinstance(strategy, TableStrategy) and data is None:
        data, strategy = strategy, None
    elif isinstance(data, Strategy) and not isinstance(data, TableStrategy) and strategy is None:
        data, strategy = None, data
    if (data is None) == (strategy is None):
        raise InputError("Give either a table with its target, a --strategy, or --predictors.")
    if data is not None and params:
        raise InputError("Parameters (--set) go with a strategy, not with a table.")
    if data is None and (target is not None or reading):
        raise InputError(f"`{next(iter(reading), 'target')}` goes with a table, not a strategy.")
    nature = table_from(data, target, reading) if strategy is None else strategy
    if isinstance(whole := nature, TableStrategy):
        nature = whole.without_giveaways()
    tournament = _curve_tournament(nature, params or {}, loss, plugins, seed)
    first = next(iter(tournament.design.losses.values()))
    _check_target(target_error, first)
    space = output_space_of(tournament.design.entries[0])
    if method not in (None, "expected") and space != TWO_CLASSES:
        raise ParameterError(f"The method {method} is for two classes, not {space}.", "method")
    with_giveaways = None
    if isinstance(whole, TableStrategy) and nature is not whole:
        with_giveaways = size_of_table(whole, seed, method, delta, first)

    with tournament.engine(**run) as engine:
        (entry,) = tournament.design.entries
        kl, largest = _kl_size(engine, entry, method, delta)
        nature = entry.strategy
        table = nature.prepared.summary if isinstance(nature, TableStrategy) else None
        if max_n is None:
            is_guide = not table and target_error is None and kl.n and method != "thesis"
            max_n = min(max(4 * (kl.n or 0), 256), _LARGEST_CURVE) if is_guide else _LARGEST_CURVE
        largest = min(largest, max_n)
        sizes = sizes_up_to(largest, 5) if target_error is None else sizes_up_to(largest, 20, 2)
        entries = [replace(entry, sizes=tuple(sizes))]
        count = min(max(_ROWS_AT_LARGEST // largest, 32), 512)
        settings = engine.settings.replace(replications=count)
        board = play(engine, entries, settings=settings, stage="Measuring learning curves")
        if target_error is not None and not table:
            _sharpen(board, target_error)
        engine.progress.close()
        found = Size(
            **vars(kl),
            result=replace(assemble(board, entries), sizing={entry.name: kl}),
            folder=out_folder(run),
            subject=entry.name,
            learning=read_curves(board, delta, table.units if table else None, target_error),
            table=table,
            bayes_error=board.cases[0].layout.facts.bayes_error if first.name == "error" else None,
            with_giveaways=with_giveaways,
        )
        found = judged(found, nature) if isinstance(nature, TableStrategy) else found
        return found.deliver(on_answer, report)


def judged(size: Size, table: TableStrategy) -> Size:
    """With the other criteria beside the KL size, and a verdict that needs all of them."""
    summary, curves = table.prepared.summary, size.learning
    riley = riley_size_of_rows(*table.pool(), table.output_space())
    if riley is None:
        return size
    events = min(summary.class_rows, default=summary.rows)
    for_ten = _rows_for_ten_events(riley.predictors, events / summary.rows)
    needed, verdict = max(size.n or 0, riley.n, for_ten), size.verdict
    if size.method != "thesis" and summary.rows < needed:
        verdict = "not enough"
    elif verdict == "enough" and (summary.units < needed or _is_gaining(curves, summary.rows)):
        verdict = "borderline"
    return replace(
        size,
        rows=summary.rows,
        verdict=verdict,
        needed=needed,
        riley=riley,
        events_per_parameter=events / riley.predictors,
        for_ten_events=for_ten,
    )


def _is_gaining(curves: LearningCurves, rows: int) -> bool:
    """Whether the best learner has more than delta left to gain, at all the table's rows."""
    if (fall := curves.falls.get(curves.best)) is None:
        return False
    gain, quarter = fall.gain.estimate, curves.sizes[-1] // 4
    if quarter in curves.sizes:
        # The doubling before is measured on more test rows, and gains about 1/0.6 times as much.
        losses = dict(
            zip(
                curves.sizes, curves.error.estimate[curves.learners.index(curves.best)], strict=True
            )
        )
        gain = (gain + 2 * 0.6 * (losses[quarter] - losses[curves.sizes[-1] // 2])) / 3
    # The excess loss of a flexible learner falls about as the root of the rows.
    return gain * math.sqrt(curves.sizes[-1] / rows) > _STILL_GAINING * curves.delta


def _rows_for_ten_events(predictors: int, rarest_share: float) -> int:
    return math.ceil(round(_EVENTS_PER_PARAMETER * predictors / rarest_share, 6))


def _study_size(riley: RileySize) -> StudySize:
    rarer = 1.0 if riley.prevalence is None else min(riley.prevalence, 1 - riley.prevalence)
    for_ten = _rows_for_ten_events(riley.predictors, rarer)
    return StudySize(needed=max(riley.n, for_ten), riley=riley, for_ten_events=for_ten)


def _check_target(value: float | None, loss: Loss) -> None:
    lowest, highest = loss.value_range()
    if value is None or (isinstance(value, Real) and lowest < value < highest):
        return
    kind = f"a value of the loss {loss.name}, between {lowest:g} and {highest:g}"
    if isinstance(loss, ResidualLoss):
        kind = (
            f"a {loss.in_words()}, not one in the target's units: the best constant has 1. Give a "
            "share of that such as 0.4"
        )
    elif loss.score_origin() == 0:
        kind = f"a loss, which is minus {loss.in_words()}. For a score of 0.7 give -0.7"
    elif (lowest, highest) == (0, 1):
        kind = "a share such as 0.15"
    raise ParameterError(f"The target error is {kind}, not {value!r}.", "target_error")


def size_of_table(
    table: TableStrategy, seed: int, method: str | None, delta: float, loss: Loss
) -> SampleSize:
    summary = table.prepared.summary
    kl = size_strategy(table, seed=seed, method=method, delta=delta, loss=loss)
    return judge_rows(kl, summary.rows, summary.units)


def largest_size(largest_n: int | None, dimension: int) -> int:
    """The most training rows that nature and the engine allow."""
    return min(largest_n or MAX_N, MAX_TRAINING_NUMBERS // dimension)


def check_max_n(max_n: int | None) -> None:
    if max_n is not None and max_n not in range(4, MAX_N + 1):
        raise ParameterError(
            f"max_n (--max-n) must be from 4 to {MAX_N:,}, not {max_n!r}.", "max_n"
        )


def _sharpen(board: Scoreboard, error: float) -> None:
    """Play on where the bounds leave open whether `error` is reached, as far as that is cheap."""
    band = band_of(board)
    cheap = [min(3 * _ROWS_AT_LARGEST // case.layout.n, _MOST_REPLICATIONS) for case in board.cases]
    is_open = (band.low <= error) & (error < band.high)
    board.play(np.maximum(board.replications, np.where(is_open, cheap, 0)))
    board.require_success()


def _curve_tournament(
    use: str | Strategy,
    params: Mapping[str, Any],
    loss: Any,
    plugins: Sequence[PathLike],
    seed: int,
) -> Tournament:
    declared = {"use": use, "params": params} if params else use
    listed = {label_of(use): declared} if isinstance(use, TableStrategy) else [declared]
    common: dict[str, Any] = {"loss": loss, "plugins": list(map(Path, plugins)), "seed": seed}
    try:
        design = Tournament(["majority"], listed, **common).design
        has_classes = isinstance(output_space_of(design.entries[0]), Classes)
        keys = {"decide": "cheapest"} if decides_by_cost(next(iter(design.losses.values()))) else {}
        names = CURVE_CLASSIFIERS if has_classes else CURVE_REGRESSORS
        learners: dict[str, Any] = {name: {"use": name, **keys} for name in names}
        if not has_classes:
            learners["forest"]["params"] = REGRESSION_FOREST
        return Tournament(learners, listed, **common)
    except PlacedError as error:
        place, _, message = str(error).partition(": ")
        raise InputError(message if place.startswith("strategies") else str(error)) from None


def _kl_size(
    engine: Engine, entry: Entry, method: str | None, delta: float
) -> tuple[SampleSize, int]:
    """The KL size, and the largest n that can be played."""
    seed, loss = engine.settings.seed, next(iter(engine.design.losses.values()))
    if isinstance(table := entry.strategy, TableStrategy):
        largest = largest_size(table.largest_n(), table.prepared.features.dimension)
        return size_of_table(table, seed, method, delta, loss), largest
    cases, broken = prepare_cases(engine, [replace(entry, sizes=(1,))])
    if broken:
        raise PluginError(broken, [])
    (kl,) = engine.ask([(questions.size, [cases[0].parcel], (seed, method, delta))])
    if isinstance(kl, Failure):
        raise PluginError([BrokenCase(entry.name, entry, kl)], [])
    facts = cases[0].layout.facts
    return SampleSize.from_dict(kl), largest_size(facts.largest_n, facts.dimension)
