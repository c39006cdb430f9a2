"""`arena advise`: which learner for this table, how good is it, and are there enough rows?"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np

from arena.arrays import Flags, Floats
from arena.commands import advice_page
from arena.commands.curves import BASELINE, first_loss
from arena.commands.follow_up import diagnostics_of, foreseen_curves, learning_curves
from arena.commands.models import Model, decides_by_cost, model_code, models_for, own_model
from arena.commands.run import Named, Tournament
from arena.commands.run_options import out_folder
from arena.commands.size import Size, check_max_n, judged, largest_size, size_of_table
from arena.commands.table_input import TableRunOptions, label_of, split_options, table_from
from arena.config.declarations import declarations
from arena.config.learners import KEYS
from arena.config.place import Place
from arena.contracts.loss import CostLoss, ResidualLoss
from arena.contracts.strategy import Facts
from arena.errors import InputError, ParameterError
from arena.evaluation.layout import automatic_test_size
from arena.game import Interval
from arena.record import Fits
from arena.report.blocks import Document, Medium
from arena.result import PathLike, Result
from arena.sample_size import SampleSize
from arena.serialise import from_plain
from arena.tables import inference
from arena.tables.diagnostics import Diagnostics
from arena.tables.inference import Bounds, HeldOut
from arena.tables.strategy import TableStrategy
from arena.tables.summary import Summary
from arena.tournament.assembly import assemble
from arena.tournament.design import Entry
from arena.tournament.engine import Engine
from arena.tournament.rounds import PluginError, Scoreboard, play
from arena.wrappers.selector import Tuned

_DELTA = 0.01
_LARGEST_TRAINING = 10_000  # rows, unless more are asked for
_FIRST_SPLITS, _MOST_SPLITS = (16, 64), 256
_TRAINING_ROWS = 20_000  # summed over the first splits
_FEWEST_OF_A_CLASS = 5  # for AUC and balanced error


@dataclass(frozen=True)
class WithGiveaways:
    """The second answer, which also uses the columns that give the target away."""

    learner: str
    error: Interval[float] | None  # for classes
    loss: Interval[float] | None = None  # the one that chose
    r2: Interval[float] | None = None  # for a numeric target


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    """All but `error` and `losses` follow the result's `scored_by`."""

    learner: str  # the simplest within `margin` of the best
    margin: float = 0.0
    alike: list[str]  # that the intervals cannot tell apart from it
    ahead: list[str] = field(default_factory=list)  # surely better, but by less than the margin
    baseline: str
    beat_baseline: list[str]  # beyond noise
    error: Interval[Floats] | None  # [L] the plain error rate, for classes
    losses: dict[str, Interval[Floats]] = field(default_factory=dict)  # [L] each, by name
    r2: Interval[Floats] | None = None  # [L], for a numeric target
    meanings: dict[str, str]
    code: str  # Python that fits the learner's scikit-learn twin, as `model`
    diagnostics: Diagnostics | None = None
    with_giveaways: WithGiveaways | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Advice(Result):
    """The result of a tournament on one table, with what to make of it."""

    advice: Recommendation
    size: Size
    table: Summary

    @classmethod
    def restore(cls, game: Result, keys: dict[str, Any]) -> Self:
        advice = {"losses": {"error": keys["advice"]["error"]}} | keys["advice"]  # for format 1
        return cls(
            **vars(game),
            advice=from_plain(Recommendation, advice),
            size=from_plain(Size, keys["size"] | {"result": game}),
            table=from_plain(Summary, keys["table"]),
        )

    def document(self, medium: Medium) -> Document:
        return advice_page.document(self, medium)


def advise(
    data: Any,
    target: Any = None,
    *,
    loss: Any = None,
    learners: Named = (),
    plugins: Sequence[PathLike] = (),
    max_n: int | None = None,
    precision: float | None = None,
    seed: int = 0,
    report: bool = True,
    on_answer: Callable[[Advice], object] | None = None,
    **options: Unpack[TableRunOptions],
) -> Advice:
    """Compare common learners on a table: which to use, how good it is, and whether rows suffice.

    A column that alone gives the target away is left out, unless it is in `keep`.
    `advice.with_giveaways` then holds the answer with it.

    The candidates, from the simplest:

    - `majority`, the baseline: the classes' shares, or the mean.
    - For classes, `logistic`, `ridge_logistic` (C = 0.05) and, up to 500 columns, `lda` with
      shrinkage. For a number, tuned `ridge` and `lasso`, and `least_squares` from two rows a
      column.
    - `tree` of depth 3, and `knn` with about √n neighbours, 25 at most.
    - `forest`, `boosting` with 4 leaves, and from 1,000 training rows `deep_boosting` with 16.
      Below that, a tuned and calibrated `svm`, unless a class has under ten rows. For classes also
      `naive_bayes`, and `qda` up to 500 columns if every class has more rows than columns.

    The printed code builds the scikit-learn twin of the choice, with the setting that tuning picked
    most often. Under `balanced_error` or `cost`, all predict the cheapest class. A classifier of
    your own that lacks probabilities is calibrated. The table is split 16 times or more.

    Parameters
    ----------
    data, target
        A path, a DataFrame or an array; and its column to predict, or the values to predict.
    loss
        What to choose by, as for a `Tournament`. By default the Brier score, or the squared error
        for a numeric target.
    learners
        Your own, to try as well: a list or a dict from labels, as for a `Tournament`.
    plugins
        Python files whose learners and losses can then be named.
    max_n
        The most rows to train on. By default four fifths of the table, up to 10,000.
    precision
        The table is split again, up to 256 times, until the splits' noise in the gaps between the
        leading learners is this small. By default the loss's margin.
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
    >>> result = arena.advise("patients.csv", "outcome")
    >>> result.advice.learner, result.size.verdict
    """
    check_max_n(max_n)
    reading, run = split_options(options)
    whole = table_from(data, target, reading)
    table = whole.without_giveaways()
    summary, label = table.prepared.summary, label_of(table)
    dimension = whole.prepared.features.dimension
    largest_n = min(table.largest_n(), whole.largest_n())
    n = min(largest_size(largest_n, dimension), max_n or _LARGEST_TRAINING)
    common = {"n": n, "precision": precision, "seed": seed, "plugins": list(map(Path, plugins))}
    tournament, models = contest(table, dimension, loss, learners, common)
    with tournament.engine(**run) as engine:
        try:
            board = compare(engine, tournament.design.entries[0], "Comparing learners")
            second = None if table is whole else _with_giveaways(engine, whole, n, models)
        except PluginError as error:
            raise PluginError(error.broken, error.cells, "Mend it, or leave it out.") from None
        advice = recommend(board, models, table)
        smaller = foreseen_curves(board, advice.learner)
        diagnostics = diagnostics_of(board, advice.learner, summary.units)
        advice = replace(advice, diagnostics=diagnostics, with_giveaways=second)
        kl = _kl_size(board, table)
        learning = learning_curves(board, smaller, _DELTA, summary.units)
        engine.progress.close()
        game = replace(
            assemble(board),
            sizing={label: kl},
            precision=precision or engine.settings.margin,
            fits=Fits(engine.computed, engine.reused),
            folder=out_folder(run),
        )
        size = judged(Size(**vars(kl), result=game, subject=label, learning=learning), table)
        result = Advice(**vars(game), advice=advice, size=size, table=summary)
        return result.deliver(on_answer, report)


def contest(
    table: TableStrategy, dimension: int, loss: Any, own: Named, common: Mapping[str, Any]
) -> tuple[Tournament, dict[str, Model]]:
    """The tournament to play, and its learners as models. `common` has its other settings."""
    summary, strategies = table.prepared.summary, {label_of(table): table}
    usual = _usual_losses(table, common["n"])
    asked = [*loss] if isinstance(loss, list | tuple) else [usual[0] if loss is None else loss]
    models = models_for(summary, common["n"], dimension)
    is_one = isinstance(own, str) or not isinstance(own, Mapping | Sequence)
    listed = [own] if is_one else own
    added = {
        f"own_{item.label}" if item.label in models else item.label: {"use": item.label}
        | item.fields
        for item in (declarations(listed, Place() / "learners", KEYS) if listed else ())
    }
    for fields in added.values():
        if fields.keys() & {"grid", "select"}:
            raise ParameterError("Give each learner by itself, or let it `tune`.", "learners")
        if "pipeline" in fields:
            del fields["use"]
    named = Tournament(added or [BASELINE], strategies, loss=asked, **common).design
    for name, fields in added.items():
        models[name] = own_model(fields, named.learners[name], summary.classes is not None)
    decide = {"decide": "cheapest"} if decides_by_cost(next(iter(named.losses.values()))) else {}
    learners = {
        name: model.declaration if name in added else model.declaration | decide
        for name, model in models.items()
    }
    losses = [*asked, *(name for name in usual if name not in named.losses)]
    return Tournament(learners, strategies, loss=losses, **common), models


def _usual_losses(table: TableStrategy, n: int) -> list[str]:
    """Those that are always reported. The first chooses, by default."""
    summary = table.prepared.summary
    if summary.classes is None:
        return ["squared_error", "absolute_error"]
    facts = Facts(table.prepared.features.dimension, summary.classes, rows=summary.rows)
    units, untested = table.prepared.class_units(), 1 - automatic_test_size(n, facts) / summary.rows
    # AUC and balanced error need test sets that hold every class.
    if units.min() >= _FEWEST_OF_A_CLASS and np.prod(1 - untested**units) >= 0.5:
        return ["brier", "auc", "error", "balanced_error"]
    return ["brier", "error"]


def compare(engine: Engine, entry: Entry, stage: str) -> Scoreboard:
    """Play all learners on the same splits, and on more while those leave the choice open."""
    settings, (n,) = engine.settings, entry.sizes
    assert isinstance(n, int)
    splits = int(np.clip(2 ** math.ceil(math.log2(_TRAINING_ROWS / n)), *_FIRST_SPLITS))
    board = play(
        engine, [entry], None, settings.replace(precision=None, replications=splits), stage
    )
    if board.cases[0].losses[0].span is None:
        raise ParameterError(
            f"The loss {first_loss(board).name} has no bound, so nothing can be claimed from it. "
            "Give a scorer its `range`, or choose another loss.",
            "loss",
        )
    precision = settings.precision or settings.margin
    while (
        splits < _MOST_SPLITS and inference.split_noise(held_out(board, 0), precision) > precision
    ):
        splits *= 2
        board.settings = board.settings.replace(replications=splits)
        board.settle()
        board.require_success()
    return board


def held_out(board: Scoreboard, position: int) -> HeldOut:
    """The loss at that position, on the splits where it is defined."""
    (case,), splits = board.cases, board.settings.replications or 0
    table, loss = case.entry.strategy, list(board.engine.design.losses.values())[position]
    assert isinstance(table, TableStrategy)
    scores = [own.until(splits) for own in board.mended_scores(case)]
    defined = scores[0].column("undefined", position) == 0
    losses, pulls = (
        np.array([own.column(kind, position)[defined] for own in scores], float)
        for kind in ("loss", "parts")
    )
    if not loss.needs_every_class(case.layout.facts):
        return HeldOut(losses, pulls, table.prepared.summary.units)
    units = table.prepared.class_units()
    # In a balanced cost each class weighs the same. A rank or a ratio may rest on the rarest alone.
    weight = 1 / len(units) if isinstance(loss, CostLoss) else 1.0
    return HeldOut(losses, pulls, int(units.min()), weight)


def recommend(
    board: Scoreboard, models: Mapping[str, Model], table: TableStrategy
) -> Recommendation:
    names, confidence = list(board.learners), board.settings.confidence
    losses, baseline = board.engine.design.losses, names.index(BASELINE)
    held = {name: held_out(board, position) for position, name in enumerate(losses)}
    first = next(iter(held.values()))
    constant = min(_best_constant(board, table), first.estimate[baseline])
    beats = inference.beating_baseline(first, held.get("auc"), baseline, constant, confidence)
    margin = inference.margin_for(board.settings.margin, constant)
    chosen = inference.simplest(
        first.estimate, [models[name].tier for name in names], beats, margin
    )
    ahead, behind = inference.against(first, chosen, confidence)
    behind[baseline] |= beats[chosen]
    flattery = dict(zip(held, inference.optimism(first, list(held.values())), strict=True))
    intervals = {}
    for name, loss in losses.items():
        intervals[name] = inference.loss_intervals(
            held[name], confidence, Bounds.of(loss), flattery[name]
        )
    r2 = None
    if squared := held.get("squared_error"):
        r2 = inference.r2_intervals(squared, baseline, confidence, flattery["squared_error"])

    def named(marks: Flags) -> list[str]:
        return [names[at] for at in first.estimate.argsort(kind="stable") if marks[at]]

    model = models[names[chosen]].tuned_to(_usual_tuning(board, names[chosen]))
    return Recommendation(
        learner=names[chosen],
        margin=margin,
        alike=[name for name in named(~(ahead | behind)) if name != names[chosen]],
        ahead=named(ahead),
        baseline=BASELINE,
        beat_baseline=named(beats),
        error=intervals.get("error"),
        losses=intervals,
        r2=r2,
        meanings={name: model.meaning for name, model in models.items()},
        code=model_code(table, model, first_loss(board)),
    )


def _best_constant(board: Scoreboard, table: TableStrategy) -> float:
    """What the table's best constant loses, where that may be far less than the baseline does.

    On even classes a training set's commoner class is the test set's rarer one. And the baseline
    says the mean, where absolute error calls for the median.
    """
    loss, summary = first_loss(board), table.prepared.summary
    if isinstance(loss, CostLoss):
        shares = np.divide(summary.class_rows, summary.rows)
        return float((shares @ loss.costs(shares)).min())
    return 1.0 if isinstance(loss, ResidualLoss) else math.inf


def _usual_tuning(board: Scoreboard, name: str) -> dict[str, Any]:
    """The parameters that the splits picked most often, if the learner is tuned."""
    learner = board.engine.design.learners[name]
    if not isinstance(learner, Tuned):
        return {}
    scores = board.mended_scores(board.cases[0])[list(board.learners).index(name)]
    return learner.combinations[int(np.bincount(scores.column("picked")).argmax())]


def _with_giveaways(
    engine: Engine, whole: TableStrategy, n: int, models: Mapping[str, Model]
) -> WithGiveaways:
    entry = Entry(f"all of {label_of(whole)}", whole, (n,))
    board = compare(engine, entry, "Comparing them with every column")
    advice = recommend(board, models, whole)
    at, first = list(models).index(advice.learner), next(iter(advice.losses.values()))
    error, loss, r2 = (
        advice_page.one_of(each, at) if each else None for each in (advice.error, first, advice.r2)
    )
    return WithGiveaways(advice.learner, error, loss, r2)


def _kl_size(board: Scoreboard, table: TableStrategy) -> SampleSize:
    try:
        return size_of_table(table, board.settings.seed, None, _DELTA, first_loss(board))
    except InputError as error:  # too many columns, which need not cost the rest of the advice
        return SampleSize(method="expected", status="not_reached", reason=str(error))
