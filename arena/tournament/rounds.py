"""A tournament's main loop: `play` sizes the cases, and fills a scoreboard in rounds.

The rounds depend on results alone, never on the order of their arrival.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from arena.arrays import Flags, Floats, Integers
from arena.contracts.strategy import unwrap
from arena.errors import RunError
from arena.evaluation.failures import Failure
from arena.evaluation.scores import Scores, column_name
from arena.execution.parcels import Parcel
from arena.game import CaseSummary, Inference, TableNoise, summarise
from arena.record import FailedCell, FitLosses
from arena.tournament.cases import BrokenCase, Case, prepare_cases
from arena.tournament.cell import Cell
from arena.tournament.design import Entry, Settings
from arena.tournament.engine import Engine, OutOfTimeError

FIRST_ROUND = 64
_FIRST_GUESS = 2 * FIRST_ROUND  # of what the rounds after it will want
_MOST_FAILURES_SHOWN = 10
_REMEDY = "To score failed fits as the constant rule, set `on_failure: majority`."


def play(
    engine: Engine,
    entries: Sequence[Entry],
    learners: Mapping[str, Parcel] | None = None,
    settings: Settings | None = None,
    stage: str = "Fitting",
) -> "Scoreboard":
    """Play the learners on the entries' cases until the settings are met, or raise `PluginError`.

    The learners and the settings are by default those of the engine's design.
    """
    engine.progress.stage("Sizing the cases")
    cases, broken = prepare_cases(engine, entries)
    engine.progress.stage(stage)
    board = Scoreboard(engine, cases, learners, settings)
    board.settle()
    board.require_success(broken)
    return board


class Scoreboard:
    """Some learners (all of the design's by default) on some cases.

    A case whose strategy fails moves from `cases` to `broken`. A failed fit is scored as the
    constant rule, and listed in `failures`: whether that may stand is for the caller to say.
    """

    def __init__(
        self,
        engine: Engine,
        cases: Sequence[Case],
        learners: Mapping[str, Parcel] | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.engine, self.learners = engine, learners or engine.learners
        self.settings, self.cases = settings or engine.settings, list(cases)
        self.broken: list[BrokenCase] = []
        self.is_cut_short = False  # by the time limit
        self.cells = {
            case: [engine.cell(each, case) for each in self.learners.values()] for case in cases
        }
        self._stand_ins: dict[Case, Cell] = {}
        self._summaries: dict[Case, CaseSummary] = {}  # under the first loss
        self._played: dict[Case, Integers] = {}  # [L]

    def settle(self, frozen: int = 0) -> None:
        """Play until the settings' precision, or their count of replications, is reached.

        The first `frozen` cases are settled already, and gain no replications. At the engine's
        time limit the board `is_cut_short`, and holds each cell's unbroken run of replications.
        """
        try:
            self._play_rounds(frozen)
        except OutOfTimeError:
            if min(cell.wanted for cells in self.cells.values() for cell in cells) < 2:
                raise
            self.is_cut_short = True
            self._take_stock()
        self.engine.foresee([])

    def play(self, replications: int | Integers) -> None:
        """Bring every cell up to `replications`, which is one number or [L, K]."""
        wanted: list[tuple[Cell, int]] = []
        for case, column in self._columns(replications):
            if case not in self._summaries or (self._played[case] < column).any():
                self._summaries.pop(case, None)
                wanted += zip(self.cells[case], column, strict=True)
        self.engine.fill(wanted)
        self._take_stock()

    def foresee(self, replications: int | Integers) -> None:
        """Let idle workers start on the replications that `play` will probably be asked for."""
        self.engine.foresee(
            pair
            for case, column in self._columns(replications)
            for pair in zip(self.cells[case], column, strict=True)
        )

    def _play_rounds(self, frozen: int) -> None:
        settings = self.settings
        if settings.replications is None:
            likely = np.full((len(self.learners), len(self.cases)), _FIRST_GUESS)
            likely[:, :frozen] = 0
            self.foresee(np.minimum(likely, settings.max_replications))
        self.play(first_round(settings))
        while self.cases and settings.replications is None:
            played = self.replications
            wanted = next_round(self.inference(), self.cases, played, settings)
            wanted[:, :frozen] = played[:, :frozen]
            if (wanted <= played).all():
                return
            # A cell will probably go on growing as it does now, for two more rounds.
            likely = np.where(wanted > played, wanted * (wanted / played) ** 2, 0).astype(np.int64)
            self.foresee(_in_whole_blocks(likely, self.cases, settings.max_replications))
            self.play(wanted)

    def _columns(self, replications: int | Integers) -> Iterator[tuple[Case, list[int]]]:
        counts = np.broadcast_to(replications, (len(self.learners), len(self.cases)))
        return zip(self.cases, counts.T.tolist(), strict=True)

    def _take_stock(self) -> None:
        """Mend and summarise the cases that have new replications."""
        self._drop_broken()
        changed = [case for case in self.cases if case not in self._summaries]
        self.engine.fill(self._needed_stand_ins(changed), in_time=False)
        self._drop_broken()
        for case in changed:
            if case in self.cells:
                self._summarise(case)
        self._drop_broken()

    @property
    def replications(self) -> Integers:
        """[L, K]: the fits that have been played."""
        return np.array([self._played[case] for case in self.cases], np.int64).T

    @property
    def summaries(self) -> list[CaseSummary]:
        return [self._summaries[case] for case in self.cases]

    def inference(self, loss: int = 0) -> Inference:
        """What is known under the loss at that position. The first has the tournament's margin."""
        settings = self.settings
        if not loss:
            return infer(self.summaries, self.cases, settings)
        margin = list(self.engine.design.losses.values())[loss].usual_margin()
        summaries = [summarise_case(case, self.mended_scores(case), loss) for case in self.cases]
        return infer(summaries, self.cases, settings.replace(margin=margin), loss)

    def failures(self) -> list[FailedCell]:
        failed = []
        for case in self.cases:
            for name, cell in zip(self.learners, self.cells[case], strict=True):
                if (scores := cell.scores()).failures:
                    count = scores.failed_count()
                    failed.append(
                        FailedCell(name, case.name, count, len(scores), scores.failures[0])
                    )
        return failed

    def require_success(self, broken: Sequence[BrokenCase] = ()) -> None:
        """Raise `PluginError` unless every failure is one that the settings allow."""
        failures = self.failures() if self.settings.on_failure == "stop" else []
        if broken or self.broken or failures:
            raise PluginError([*broken, *self.broken], failures)

    def fit_losses(self) -> FitLosses:
        losses: list[list[Floats]] = [[] for _ in self.engine.design.losses]
        failed = []
        for case in self.cases:
            scores = self.mended_scores(case)
            failed += [cell.scores().columns["loss"] for cell in self.cells[case]]
            for position, pieces in enumerate(losses):
                defined, name = _defined(scores, position), column_name("loss", position)
                pieces += [
                    np.where(defined[: len(own)], own.columns[name], np.nan) for own in scores
                ]
        joined = np.array([np.concatenate(pieces) for pieces in losses])
        return FitLosses(self.replications.T, joined, np.isnan(np.concatenate(failed)))

    def _summarise(self, case: Case) -> None:
        scores = self.mended_scores(case)
        if case in self._stand_ins and (failures := self._stand_ins[case].scores().failures):
            # The constant rule cannot fail by itself, so a loss is at fault.
            self.engine.broken[self.cells[case][0].case] = failures[0]
            return
        for position, name in enumerate(self.engine.design.losses):
            if not _defined(scores, position)[: min(map(len, scores))].any():
                self.engine.broken[self.cells[case][0].case] = Failure(
                    "error",
                    f"none of its test sets holds every class, as {name} needs. Raise "
                    "`test_size`, or for a table lower n",
                )
                return
        self._played[case] = np.array([len(own) for own in scores])
        self._summaries[case] = summarise_case(case, scores)

    def _drop_broken(self) -> None:
        if not self.engine.broken:
            return
        for case in list(self.cases):
            # A cell shared with an equal case of another name fails under that name.
            owners = [cell.case for cell in self.cells[case] if cell.case in self.engine.broken]
            if owners:
                self.broken.append(BrokenCase(case.name, case.entry, self.engine.broken[owners[0]]))
                self.cases.remove(case)
                del self.cells[case]

    def _needed_stand_ins(self, cases: Sequence[Case]) -> Iterator[tuple[Cell, int]]:
        for case in cases:
            if failing := [cell.wanted for cell in self.cells[case] if cell.scores().failures]:
                self._stand_ins[case] = self.engine.cell(self.engine.stand_in, case)
                yield self._stand_ins[case], max(failing)

    def mended_scores(self, case: Case) -> list[Scores]:
        return [
            scores.mended(self._stand_ins[case].scores()) if scores.failures else scores
            for scores in (cell.scores() for cell in self.cells[case])
        ]


def summarise_case(case: Case, scores: Sequence[Scores], loss: int = 0) -> CaseSummary:
    """The learners' losses, on the replications on which the loss at that position is defined."""
    defined = _defined(scores, loss)

    def column(kind: str) -> list[Floats]:
        whole = [own.columns[column_name(kind, loss)] for own in scores]
        return whole if defined.all() else [values[defined[: len(values)]] for values in whole]

    facts, on_case = case.layout.facts, case.losses[loss]
    if facts.rows is None:
        return summarise(column("loss"))
    rarest = facts.rows * min(facts.shares or [1])
    # Under such a loss each class weighs the same, however few its rows.
    is_by_class = column_name("undefined", loss) in scores[0].columns
    weight = 1 / (rarest * (facts.classes or 1) if is_by_class else facts.rows)
    row_pull = on_case.span * weight if facts.classes and on_case.span else None
    jumps = [own.column("jump", loss).mean(dtype=float) for own in scores]
    noise = TableNoise(facts.rows, case.layout.n, column("parts"), row_pull, rarest, jumps)
    return summarise(column("loss"), noise)


def _defined(scores: Sequence[Scores], loss: int) -> Flags:
    name, defined = column_name("undefined", loss), np.ones(max(map(len, scores)), bool)
    for own in scores:
        if name in own.columns:
            defined[: len(own)] &= ~own.columns[name]
    return defined


def infer(
    summaries: Sequence[CaseSummary], cases: Sequence[Case], settings: Settings, loss: int = 0
) -> Inference:
    span = max(case.losses[loss].span or np.inf for case in cases)
    # An author's span that is too small must not cut a real difference short.
    span = max(span, *(float(np.ptp(summary.estimate)) for summary in summaries))
    return Inference(summaries, settings.confidence, settings.margin, span)


def first_round(settings: Settings) -> int:
    return settings.replications or min(FIRST_ROUND, settings.max_replications)


def next_round(
    inference: Inference, cases: Sequence[Case], played: Integers, settings: Settings
) -> Integers:
    """Replications [L, K] after the next round, in whole blocks."""
    cap = settings.max_replications
    wanted = inference.wanted(settings.target, settings.precision_for == "everything", cap=cap)
    # The plan counts only the replications on which the loss is defined.
    defined = np.array([summary.replications for summary in inference.summaries]).T
    return _in_whole_blocks(-(-wanted * played // defined), cases, cap)


def _in_whole_blocks(wanted: Integers, cases: Sequence[Case], cap: int) -> Integers:
    for column, case in zip(wanted.T, cases, strict=True):
        for count in set(column.tolist()) - {0}:
            column[column == count] = min(case.layout.block_of(count - 1).stop, cap)
    return wanted


class PluginError(RunError):
    """Plugins failed, so there is no verdict. All other fits are finished and stored."""

    def __init__(
        self, broken: Sequence[BrokenCase], cells: Sequence[FailedCell], remedy: str = _REMEDY
    ) -> None:
        self.broken, self.cells, self._remedy = broken, cells, remedy
        lines = [*map(_broken_line, broken), *map(str, cells)]
        if len(lines) > _MOST_FAILURES_SHOWN:
            lines[_MOST_FAILURES_SHOWN:] = [f"… and {len(lines) - _MOST_FAILURES_SHOWN} more."]
        if any(cell.first.kind != "error" for cell in cells):
            lines.append(
                "Crashes are stored: --fresh, or another timeout or memory_limit, retries."
            )
        if not broken:
            lines.append(remedy)
        super().__init__("\n".join(["No verdict, because a plugin failed.", *lines]))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.broken, self.cells, self._remedy)


def _broken_line(case: BrokenCase) -> str:
    replication = case.failure.replication
    when = "before play" if replication is None else f"in replication {replication}"
    strategy = unwrap(case.entry.strategy)[0].name
    return f"Strategy '{strategy}' failed on case '{case.name}' {when}: {case.failure}"
