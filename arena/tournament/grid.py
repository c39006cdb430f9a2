"""Learners by cases, played in rounds that depend on results alone, never on their arrival."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from arena.arrays import Integers
from arena.evaluation.scores import Scores
from arena.execution.parcels import Parcel
from arena.game import CaseSummary, Inference, TableNoise, summarise
from arena.tournament.cases import BrokenCase, Case
from arena.tournament.cell import Cell
from arena.tournament.design import Settings
from arena.tournament.engine import Engine
from arena.tournament.record import FailedCell

FIRST_ROUND = 64


class Grid:
    """Some learners (all of the design's by default) on some cases.

    A case whose strategy fails moves from `cases` to `broken`. A failed fit is scored as the
    majority rule, and listed in `failures`: whether that may stand is for the caller to say.
    """

    def __init__(
        self, engine: Engine, cases: Sequence[Case], learners: Mapping[str, Parcel] | None = None
    ) -> None:
        self.engine, self.learners = engine, learners or engine.learners
        self.cases = list(cases)
        self.broken: list[BrokenCase] = []
        self.cells = {
            case: [engine.cell(each, case) for each in self.learners.values()] for case in cases
        }
        self._stand_ins: dict[Case, Cell] = {}
        self._summaries: dict[Case, CaseSummary] = {}

    def settle(self, frozen: int = 0) -> None:
        """Play until the settings' precision, or their count of replications, is reached.

        The first `frozen` cases are settled already, and gain no replications.
        """
        settings = self.engine.settings
        self.play(first_round(settings))
        while self.cases and settings.replications is None:
            wanted, played = next_round(self.inference(), self.cases, settings), self.replications
            wanted[:, :frozen] = played[:, :frozen]
            if (wanted <= played).all():
                return
            self.play(wanted)

    def play(self, replications: int | Integers) -> None:
        """Bring every cell up to `replications`, which is one number or [L, K]."""
        counts = np.broadcast_to(replications, (len(self.learners), len(self.cases)))
        wanted: list[tuple[Cell, int]] = []
        for case, column in zip(self.cases, counts.T.tolist(), strict=True):
            summary = self._summaries.get(case)
            if summary is None or (summary.replications < column).any():
                self._summaries.pop(case, None)
                wanted += zip(self.cells[case], column, strict=True)
        self.engine.fill(wanted)
        self._drop_broken()
        changed = [case for case in self.cases if case not in self._summaries]
        self.engine.fill(self._needed_stand_ins(changed))
        self._drop_broken()
        for case in changed:
            if case in self.cells:
                self._summaries[case] = summarise_case(case, self.mended_scores(case))

    @property
    def replications(self) -> Integers:
        return np.array([summary.replications for summary in self.summaries], np.int64).T

    @property
    def summaries(self) -> list[CaseSummary]:
        return [self._summaries[case] for case in self.cases]

    def inference(self) -> Inference:
        return infer(self.summaries, self.engine.settings)

    def failures(self) -> list[FailedCell]:
        failed = []
        for case in self.cases:
            for name, cell in zip(self.learners, self.cells[case], strict=True):
                if (scores := cell.scores()).failures:
                    count = int(np.isnan(scores.columns["loss"]).sum())
                    failed.append(
                        FailedCell(name, case.name, count, len(scores), scores.failures[0])
                    )
        return failed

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


def summarise_case(case: Case, scores: Sequence[Scores]) -> CaseSummary:
    rows, noise = case.layout.facts.rows, None
    if rows is not None:
        noise = TableNoise(rows, case.layout.n, [each.columns["parts"] for each in scores])
    return summarise([each.columns["loss"] for each in scores], noise)


def infer(summaries: Sequence[CaseSummary], settings: Settings) -> Inference:
    return Inference(summaries, settings.confidence, settings.margin, loss_range=1)


def first_round(settings: Settings) -> int:
    return settings.replications or min(FIRST_ROUND, settings.max_replications)


def next_round(inference: Inference, cases: Sequence[Case], settings: Settings) -> Integers:
    """Replications [L, K] after the next round, in whole blocks."""
    cap = settings.max_replications
    wanted = inference.wanted(settings.target, settings.precision_for == "everything", cap=cap)
    for column, case in zip(wanted.T, cases, strict=True):
        for count in set(column.tolist()):
            column[column == count] = min(case.layout.block_of(count - 1).stop, cap)
    return wanted
