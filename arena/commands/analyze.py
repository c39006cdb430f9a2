"""`arena.analyze`: the game on results from elsewhere."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from arena.arrays import Floats
from arena.errors import InputError, ParameterError
from arena.game import Inference, TableNoise, summarise
from arena.game.ranks import RankTest, rank_test
from arena.record import CaseRecord, FitLosses, MeasureRecord
from arena.report.blocks import Document, Medium, Points, Section, TableBlock
from arena.report.sections import ranks
from arena.report.text import joined, listed, percent, plural
from arena.report.view import View
from arena.result import PathLike, Result
from arena.tables.files.columns import Column
from arena.tables.files.frame import Frame
from arena.tables.files.read import read_table
from arena.tables.files.words import option, quote
from arena.tables.measures import Measure, Range, measure_called, range_of
from arena.tables.result_columns import Names, ResultRoles, find_roles, is_higher_better
from arena.tables.results import Results, read_results
from arena.tables.sklearn_results import results_table, tested_share
from arena.tournament.assembly import judge
from arena.tournament.design import MAX_CASES, MAX_COMPARISONS, MAX_LEARNERS

if TYPE_CHECKING:
    from arena.commands.table_input import ReadOptions

# Of any cross-validation. It gives the widest intervals, so it serves where the share is not known.
_LARGEST_TEST_SHARE = 0.5
_MARGIN = 0.005
# The formats in which each option of the reader has a meaning.
_FORMATS = {
    "sheet": ("xlsx",),
    "header": ("csv", "xlsx"),
    "encoding": ("csv", "arff"),
    "decimal": ("csv", "xlsx", "parquet", "memory"),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Analysis(Result):
    """The result of the game on a table of losses.

    `ranks` tests the mean ranks, with replications taken only for their mean. Its `statistic` is
    Friedman's χ², corrected for ties as in SciPy; Demšar's formula has no correction, and gives
    less. On up to 200 values the `p_value` is from 9,999 shuffles, because the χ² distribution
    would take four wins of four for a finding. `critical_difference` is Nemenyi's, at the level
    1 − `confidence`. The learners are all in one of the `groups` unless Friedman's test finds a
    difference. Where the first by rank is not the safest, the cause is found by leaving out its
    worst cases, one after another, until it is.
    """

    read: list[str]  # how the table was understood
    ranks: RankTest | None  # None with one learner or one case

    @classmethod
    def restore(cls, game: Result, keys: dict[str, Any]) -> Self:
        measure = game.measure if "measure" in keys else MeasureRecord("loss")
        return cls(**vars(replace(game, measure=measure)), read=keys["read"], ranks=_ranks(game))

    def document(self, medium: Medium) -> Document:
        document = super().document(medium)
        *summary, rest = document.summary
        read = Section("table", "Table", "What was read", "", [Points(self.read)])
        answer = list(document.answer)
        if self.ranks:
            view = View(self, medium)
            answer.append(joined(ranks.agreement(view), ranks.significance(view, self.ranks)))
            summary = [
                ranks.with_mean_ranks(block, view) if isinstance(block, TableBlock) else block
                for block in summary
            ]
        return replace(
            document,
            answer=answer,
            summary=[*summary, Points(self.read), rest],
            outline=lambda: [read, *document.outline()],
        )

    def sections(self, view: View) -> Iterator[Section | None]:
        regrets, *others = super().sections(view)
        yield from (regrets, ranks.section(view, self.ranks) if self.ranks else None, *others)


def _ranks(game: Result) -> RankTest | None:
    losses = game.loss.estimate
    return rank_test(losses, game.confidence, game.learners) if min(losses.shape) > 1 else None


def analyze(
    data: Any,
    *,
    higher_is_better: bool | None = None,
    learner: Names = (),
    case: Names = (),
    replication: Names = (),
    loss: str | None = None,
    step: str | None = None,
    drop: Names = (),
    folds: int | None = None,
    test_share: float | None = None,
    independent: bool = False,
    confidence: float = 0.95,
    margin: float | None = None,
    value_range: Range | None = None,
    out: PathLike | None = None,
    report: bool = True,
    on_answer: Callable[[Analysis], object] | None = None,
    **reading: "Unpack[ReadOptions]",
) -> Analysis:
    """Find the safest learner in results that were measured elsewhere.

    Parameters
    ----------
    data
        A path, a DataFrame, an array [cases, learners] of losses, a fitted scikit-learn search, or
        a dict from names to outputs of `cross_validate`. A table is wide (a column for each
        learner) or long (a row for each value).
    higher_is_better
        Needed unless the measure's name settles it, or `data` is an array or scikit-learn's.
    learner, case, replication, step
        The columns that have these roles, where their names do not show it.
    loss
        The column, or the measure among several, to compare.
    drop
        Columns to leave out.
    folds, test_share, independent
        The replications come from K-fold cross-validation; or are splits that test on this share
        of one data set; or each used fresh data. At most one of the three.
    confidence
        With which all intervals hold together.
    margin
        Smaller differences do not matter. By default 0.005, or less if all values are tiny.
    value_range
        The smallest and the largest value that the measure can take. No bound goes beyond it.
    out, report
        A folder for the results, and whether to write the HTML page there too.
    on_answer
        Called with the result before the page is written.
    **reading
        `sheet`, `header`, `decimal` and `encoding`, for a file that needs them.

    Tables
    ------
    - Wide: a first column of text names the case, and one such as `fold` or `seed` gives
      replications. Row numbers, times and columns such as `svm_std` or `mean` are no learners.
      Without labels each row is a case, or with `folds`, `test_share` or `independent` a
      replication.
    - A search, or its `cv_results_`: `params` are the learners and `splitN_test_score` the
      splits. The measure is the one that it was refitted by. A repeated draw counts once, and a
      candidate with a failed fit is left out and named. A halving search is judged on its last
      round with several candidates.
    - Stacked outputs of `cross_validate`: add a column such as `model`. The rows of `test_score`
      are the splits, in order.
    - caret's `resamples(...)$values`: columns such as `rf~Accuracy`, by `Accuracy`, `ROC` or
      `RMSE`.
    - mlr3's `$score()`: by `task_id`, `learner_id` and `iteration`.
    - tidymodels' `collect_metrics(summarize = FALSE)`: by `wflow_id`, `.config`, `id` and
      `.metric`.
    - benchopt's results: each run's `objective_value` at its last `stop_val`, the default `step`.

    A result that is given twice is refused, and so is an option that cannot apply. The limits are
    500 learners, 10,000 cases, and 100 million for learners² × cases.

    Names that need no option
    -------------------------
    learner
        `learner`, `model`, `algorithm`, `classifier`, `method`, `estimator`, `solver_name` or
        `params`.
    case
        `case`, `dataset`, `data_name`, `task`, `problem` or `objective_name`.
    replication
        `replication`, `rep`, `idx_rep`, `repeat`, `seed`, `run`, `trial`, `fold`, `split` or
        `resample`; or labels such as `Fold01`. Each of these three roles may take several columns.
    higher_is_better
        True for names such as `accuracy`, `val_auc`, `svm_acc` or `neg_log_loss`, and for all of
        scikit-learn's scores. False for such as `loss`, `error`, `rmse`, `brier_score` or
        `classif.ce`, and for an array.

    Defaults
    --------
    test_share
        That of a fitted search's `cv`, which must not count rows. 1/k for k folds: labels such as
        `Fold01.Rep2`, mlr3's `cv`, a column `fold` with at most ten values or beside a column of
        repeats, or two, three or five unlabelled splits from scikit-learn, which no repeated
        cross-validation gives (so give it for a saved `ShuffleSplit`). Otherwise one half: ten
        splits might be one 10-fold cross-validation, or five 2-fold ones.
    value_range
        From the measure's name. Failing that, values between 0 and 1 are taken for shares.
    margin
        0.005, or a twentieth of the largest value if that is less and the measure is no share.

    Examples
    --------
    >>> analyze([[0.05, 0.21, 0.13], [0.50, 0.20, 0.32]]).choice
    ['3']
    """
    share = _stated_share(folds, test_share, independent)
    is_stated = share is not None or independent
    frame = read_table(results_table(data), **reading)
    for name, value in reading.items():
        if value is not None and frame.source.format not in _FORMATS.get(name, frame.source.format):
            raise ParameterError(f"{option(name)} does not apply to {frame.origin.name}.", name)
    is_search = hasattr(data, "cv_results_")
    if is_search and loss is None and data.multimetric_ and isinstance(data.refit, str):
        loss = data.refit
    roles = find_roles(frame, learner, case, replication, loss, step, drop)
    results = read_results(frame, roles, has_replications=is_stated)
    _check_size(frame, results)
    if is_stated:
        _check_replications(frame, roles, results, folds)
    elif is_search and results.are_splits:
        share = tested_share(data)

    values = np.concatenate(results.values, axis=1)
    measure = measure_called(roles.measure) or Measure(roles.measure)
    if higher_is_better is None:
        higher_is_better = is_higher_better(frame, roles, measure, values)
    limits = range_of(measure, values, value_range)
    best = limits[1] if math.isfinite(limits[1]) else 0
    losses = [best - scores for scores in results.values] if higher_is_better else results.values

    shares, is_share_known = [share] * len(losses), True
    if results.are_splits and share is None and not independent:
        shares = [1 / max(k, 2) if k else _LARGEST_TEST_SHARE for k in results.folds]
        is_share_known = all(results.folds)
    summaries = [
        summarise(list(table), TableNoise(rows=1, n=1 - tested) if tested else None)
        for table, tested in zip(losses, shares, strict=True)
    ]
    margin = _default_margin(measure, values) if margin is None else margin
    cases = [CaseRecord(name=name) for name in results.cases]
    inference = Inference(summaries, confidence, margin)
    game = judge(results.learners, cases, inference)
    of_losses = (best - limits[1], best - limits[0]) if higher_is_better else limits
    called = roles.measure or ("score" if higher_is_better else "loss")
    width, flat = limits[1] - limits[0], np.concatenate([table.ravel() for table in losses])
    counts = np.array([[table.shape[1]] * len(table) for table in losses])
    game = replace(
        game,
        measure=MeasureRecord(
            called, best if higher_is_better else None, width if math.isfinite(width) else None
        ),
        C=game.C.within(-width, width),
        max_regret=game.max_regret.within(-width, width),
        mean_loss_interval=inference.mean_loss.within(*of_losses),
        notes=[*results.notes, *_cautions(results, shares, is_share_known)],
        provenance={"higher_is_better": bool(higher_is_better), "splits": any(shares)},
        scored_by=called,
        fit_losses=FitLosses(counts, flat[None], np.zeros(len(flat), bool)),
        folder=Path(out) if out else None,
    )
    read = _what_was_read(frame, roles, results, higher_is_better, limits)
    return Analysis(**vars(game), read=read, ranks=_ranks(game)).deliver(on_answer, report)


def _stated_share(folds: int | None, test_share: float | None, independent: bool) -> float | None:
    """The share of a data set that each replication tested on."""
    if (folds is not None) + (test_share is not None) + independent > 1:
        raise InputError("Give only one of --folds, --test-share and --independent.")
    if folds is not None and folds < 2:
        raise ParameterError(f"folds must be 2 or more, not {folds}.", "folds")
    if test_share is not None and not 0 < test_share < 1:
        raise ParameterError(f"The test share is between 0 and 1, not {test_share}.", "test_share")
    return 1 / folds if folds else test_share


def _check_replications(
    frame: Frame, roles: ResultRoles, results: Results, folds: int | None
) -> None:
    """An option that describes the replications needs some to describe."""
    counts = {values.shape[1] for values in results.values}
    if counts == {1}:
        raise InputError(
            f"--folds, --test-share and --independent describe replications, and "
            f"{frame.origin.name} has one value for each learner on each case. Leave the option "
            f"out, or name the column that numbers them in {option('replication')}."
        )
    if folds and not roles.replication and any(count % folds for count in counts):
        raise ParameterError(
            f"{frame.origin.name} has {max(counts, key=lambda count: count % folds):,} values for "
            f"a learner on a case, which {folds}-fold cross-validation does not give. Leave "
            "--folds out if they are data sets, or give --test-share.",
            "folds",
        )


def _default_margin(measure: Measure, values: Floats) -> float:
    """In a unit that makes all values tiny, the usual margin would call all learners equal."""
    if measure.range == (0, 1):
        return _MARGIN
    return min(_MARGIN, float(f"{np.abs(values).max() / 20:.1g}"))


def _check_size(frame: Frame, results: Results) -> None:
    learners, cases = len(results.learners), len(results.cases)
    if learners > MAX_LEARNERS or cases > MAX_CASES or learners**2 * cases > MAX_COMPARISONS:
        raise InputError(
            f"{frame.origin.name} has {learners:,} learners on {cases:,} cases. The limits are "
            f"{MAX_LEARNERS} learners, {MAX_CASES:,} cases, and {MAX_COMPARISONS:,} for "
            "learners² × cases."
        )


def _what_was_read(
    frame: Frame, roles: ResultRoles, results: Results, higher_is_better: bool, limits: Range
) -> list[str]:
    def source(columns: Sequence[Column]) -> str:
        return listed([quote(column.name) for column in columns], 3)

    low, high = limits
    loss = f"{high:g} − the value" if math.isfinite(high) and high else "minus the value"
    parts = [f"learners from {source(roles.learner)}" if roles.learner else "a learner a column"]
    parts += [f"cases from {source(roles.case)}"] if roles.case else []
    parts += [f"replications from {source(roles.replication)}"] if roles.replication else []
    parts += [f"values from {source(roles.values)}"] if roles.learner else []
    if roles.measure and (roles.measure_column or not roles.learner):
        parts.append(f"the measure is {quote(roles.measure)}")
    sentences = [
        f"Higher values are better, so a loss here is {loss}."
        if higher_is_better
        else "Lower values are better, so each is a loss.",
        f"Read {plural(len(results.learners), 'learner')} on {plural(len(results.cases), 'case')} "
        f"from {frame.origin.name}: {'; '.join(parts)}.",
    ]
    if roles.other_measures:
        others = listed(list(map(quote, roles.other_measures)))
        sentences.append(f"That is caret's own measure. It also has {others}: choose with --loss.")
    if math.isfinite(high - low) and all(values.shape[1] > 1 for values in results.values):
        sentences.append(f"Bounds keep to a measure that runs from {low:g} to {high:g} (--range).")
    if roles.step:
        sentences.append(f"Each run counts at its last {quote(roles.step.name)}.")
    if roles.unused and not roles.learner:
        names = [quote(column.name) for column in roles.unused]
        sentences.append(f"Not taken for learners: {listed(names)}.")
    return [*sentences, *frame.notes]


def _cautions(results: Results, shares: Sequence[float | None], is_known: bool) -> list[str]:
    """`shares` has each case's test share, if its replications are splits of one data set."""
    single = [
        name
        for name, values in zip(results.cases, results.values, strict=True)
        if values.shape[1] < 2
    ]
    if single:
        where = "" if len(single) == len(results.cases) else f" on {listed(single)}"
        return [
            f"There are no replications{where}, so there are no intervals, and no use for a "
            "confidence or a margin. The verdict is arithmetic on these numbers, and any "
            "difference in it may be noise."
        ]
    if not any(shares):
        return [
            "The intervals take the replications as independent, and as paired across learners. "
            "They cover what varies between them, and nothing that they share. For splits of one "
            "data set, --folds or --test-share also covers the luck of that data set."
        ]
    tested = " or ".join(percent(share, 0) for share in sorted(set(filter(None, shares))))
    sentence = (
        "Splits of one data set are not independent, so the intervals are widened by Nadeau and "
        f"Bengio's correction, for a test share of {tested}."
    )
    if is_known:
        return [sentence]
    return [
        f"{sentence} The table does not show the true share, and no cross-validation tests on more "
        "than half: --folds or --test-share may narrow them."
    ]
