"""From a played scoreboard, or any table of losses, to its result."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Flags, Floats, Integers
from arena.contracts.strategy import unwrap
from arena.evaluation.block import is_imputed
from arena.evaluation.failures import Failure
from arena.evaluation.scores import Scores, column_name
from arena.evaluation.witness import is_private, witness_picture
from arena.game import Inference, Interval, crossings
from arena.record import (
    CaseRecord,
    CrossingRecord,
    Fits,
    Losses,
    MeasureRecord,
    Picture,
    SelectorRecord,
    Verdict,
)
from arena.report.view import View
from arena.result import Result
from arena.tables.files.words import several
from arena.tournament.cases import Case, Inquiry
from arena.tournament.design import Entry
from arena.tournament.provenance import declare_strategy, provenance
from arena.tournament.rounds import Scoreboard
from arena.wrappers.selector import Selector

_MOST_PICTURES = 18
_FIRST_REPLICATIONS = 32  # among which a typical one is sought
_OUT_OF_TIME = (
    "Time ran out, so this verdict rests on the fits and searches that were finished by then: run "
    "the same command to go on."
)


def assemble(board: Scoreboard, entries: Sequence[Entry] | None = None) -> Result:
    """The result of a board on which `entries`, by default the design's, were played."""
    engine, inference = board.engine, board.inference()
    cases = [case_record(case) for case in board.cases]
    first, *others = engine.design.losses
    played = replace(
        engine.design, entries=tuple(entries or engine.design.entries), settings=board.settings
    )
    return Result(
        **vars(_verdict_under(board, cases, 0, inference)),
        learners=list(board.learners),
        cases=cases,
        scored_by=first,
        other_losses={
            name: _verdict_under(board, cases, position, board.inference(position))
            for position, name in enumerate(others, 1)
        },
        seconds=_totals(board, "seconds") / board.replications,
        precision=None if board.settings.replications else board.settings.target,
        selectors=_selectors(board, inference),
        crossings=_crossings(board, inference),
        sizing={case.entry.name: case.kl for case in board.cases if case.kl},
        failures=board.failures(),
        notes=[_OUT_OF_TIME] if board.is_cut_short else [],
        fit_losses=board.fit_losses(),
        fits=Fits(engine.computed, engine.reused),
        provenance=provenance(played, engine.code),
    )


def _verdict_under(
    board: Scoreboard, cases: Sequence[CaseRecord], position: int, inference: Inference
) -> Verdict:
    loss = list(board.engine.design.losses.values())[position]
    found = _verdict(list(board.learners), cases, inference)
    learners = [board.engine.design.learners[name] for name in board.learners]
    on_cases = [case.losses[position] for case in board.cases]
    return replace(
        found,
        mean_loss_interval=inference.mean_loss.within(*loss.value_range()),
        measure=MeasureRecord(
            loss.in_words(),
            loss.score_origin(),
            None if inference.loss_range == np.inf else inference.loss_range,
            [on_case.least for on_case in on_cases],
            [on_case.unit for on_case in on_cases],
        ),
        loss=replace(
            found.loss,
            failures=_of_cells(board, Scores.failed_count),
            one_class=_totals(board, "one_class").astype(int),
            at_cap=found.loss.at_cap if position else _at_cap(board, inference),
            bounded=_totals(board, column_name("bounded", position)) / board.replications,
            inner_failures=_totals(board, "inner_failures").astype(int),
            imputed=np.array(
                [[is_imputed(learner, case.layout) for case in board.cases] for learner in learners]
            ),
        ),
    )


def _totals(board: Scoreboard, column: str) -> Floats:
    def total(scores: Scores) -> float:
        return scores.columns[column].sum(dtype=float) if column in scores.columns else 0.0

    return _of_cells(board, total)


def _of_cells(board: Scoreboard, reduce: Callable[[Scores], Any]) -> NDArray[Any]:
    """[L, K]"""
    return np.array(
        [[reduce(cell.scores()) for cell in board.cells[case]] for case in board.cases]
    ).T


def case_record(case: Case) -> CaseRecord:
    layout, declared = case.layout, declare_strategy(case.entry.strategy)
    return CaseRecord(
        name=case.name,
        distribution=case.entry.name,
        strategy=declared["use"],
        params=declared["params"],
        modifiers=declared.get("modifiers", []),
        n=layout.n,
        kl_n=case.kl.n if case.kl else None,
        capped_from=case.wanted_n if case.wanted_n > layout.n else None,
        sampling=layout.sampling,
        test_size=layout.test_size,
        dimension=layout.facts.dimension,
        rows=layout.facts.rows,
        classes=layout.facts.classes,
        scale=case.losses[0].unit,
        bayes_error=layout.facts.bayes_error,
        authors=several(unwrap(case.entry.strategy)[0].authors),
        found_for=case.entry.found_for,
    )


def _at_cap(board: Scoreboard, inference: Inference) -> Flags:
    settings, played = board.settings, board.replications
    if settings.replications:
        return np.zeros(played.shape, bool)
    wanted = inference.wanted(settings.target, settings.precision_for == "everything")
    defined = np.array([summary.replications for summary in inference.summaries]).T
    return (wanted > defined) & (played >= settings.max_replications)


def _selectors(board: Scoreboard, inference: Inference) -> dict[str, SelectorRecord]:
    """Each selector whose base learners all play too."""
    names, players = (
        list(board.learners),
        [player.fingerprint for player in board.learners.values()],
    )
    found = {}
    for index, name in enumerate(names):
        selector = board.engine.design.learners.get(name)
        if not isinstance(selector, Selector):
            continue
        pool = [board.engine.pack(member).fingerprint for member in selector.learners.values()]
        if not set(pool) <= set(players):
            continue
        base = [
            names.index(label)
            if label in names and players[names.index(label)] == fingerprint
            else players.index(fingerprint)
            for label, fingerprint in zip(selector.learners, pool, strict=True)
        ]
        picks, inner_failures = [], 0
        for case in board.cases:
            columns = board.cells[case][index].scores().columns
            none: Integers = np.zeros(len(columns["loss"]), np.int64)
            picked = columns.get("picked", none)[~np.isnan(columns["loss"])]
            picks.append(np.bincount(picked, minlength=len(base)) / max(len(picked), 1))
            inner_failures += int(columns.get("inner_failures", none).sum())
        judged = inference.selector(index, base)
        found[name] = SelectorRecord(
            base=[names[at] for at in base],
            epsilon0=judged.epsilon0,
            threshold=judged.threshold,
            justified=judged.justified,
            picks=dict(zip([names[at] for at in base], np.array(picks).T.tolist(), strict=True)),
            inner_failures=inner_failures,
        )
    return found


def _crossings(board: Scoreboard, inference: Inference) -> list[CrossingRecord]:
    names, curves = list(board.learners), defaultdict(list)
    for position, case in sorted(enumerate(board.cases), key=lambda pair: pair[1].layout.n):
        curves[case.entry.name].append(position)
    order = dict.fromkeys(case.entry.name for case in board.cases)
    several = {name: np.array(curves[name]) for name in order if len(curves[name]) > 1}
    found: dict[str, list[CrossingRecord]] = {name: [] for name in several}
    for i, j in combinations(range(len(names)), 2) if several else ():
        band = inference.difference(i, j)
        i_leads, j_leads = set(np.flatnonzero(band.low > 0)), set(np.flatnonzero(band.high < 0))
        for distribution, cases in several.items():
            if i_leads.isdisjoint(curves[distribution]) or j_leads.isdisjoint(curves[distribution]):
                continue
            sizes = [board.cases[case].layout.n for case in cases]
            along = Interval(band.estimate[cases], band.low[cases], band.high[cases])
            for crossing in crossings(sizes, along):
                first, later = (i, j) if crossing.ahead_first == "i" else (j, i)
                n = Interval(crossing.estimate, crossing.low, crossing.high)
                found[distribution].append(
                    CrossingRecord(distribution, names[first], names[later], n)
                )
    return [crossing for crossed in found.values() for crossing in crossed]


def judge(learners: Sequence[str], cases: Sequence[CaseRecord], inference: Inference) -> Result:
    """The result of any table of losses, whoever measured them."""
    found = _verdict(learners, cases, inference)
    return Result(learners=list(learners), cases=list(cases), **vars(found))


def _verdict(learners: Sequence[str], cases: Sequence[CaseRecord], inference: Inference) -> Verdict:
    game, summaries = inference.game, inference.summaries

    def named(indices: Sequence[int]) -> list[str]:
        return [learners[index] for index in indices]

    replications = np.array([summary.replications for summary in summaries]).T
    is_wide = (
        0 < inference.margin < (inference.max_regret.high - inference.max_regret.low).max() / 2
    )
    return Verdict(
        loss=Losses(
            estimate=game.losses,
            standard_error=np.array([summary.standard_error for summary in summaries]).T,
            replications=replications,
            failures=np.zeros_like(replications),
            one_class=np.zeros_like(replications),
            at_cap=np.zeros(replications.shape, bool),
        ),
        C=inference.C,
        R=[[cases[case].name for case in row] for row in game.R.tolist()],
        max_regret=inference.max_regret,
        mean_loss=game.mean_loss,
        mean_loss_interval=inference.mean_loss,
        mean_rank=game.mean_rank,
        choice=named(game.choice),
        contenders=named(inference.contenders),
        admissible=named(game.admissible),
        equivalent=[named(group) for group in game.equivalent],
        complete_sets=[named(members) for members in game.complete_sets],
        complete_sets_truncated=game.complete_sets_truncated,
        complete_sets_proven=game.complete_sets_proven,
        standing=dict(zip(learners, inference.standing, strict=True)),
        against={learners[i]: learners[j] for i, j in inference.against.items()},
        essential={learners[i]: cases[k].name for i, k in inference.essential.items()},
        mixed=game.mixed,
        confidence=inference.confidence,
        margin=inference.margin,
        replications_needed=inference.replications_for(inference.margin) if is_wide else None,
    )


def draw_witnesses(board: Scoreboard, result: Result) -> list[Picture]:
    """The witness of each maximum regret, then every other witness with its largest entry."""
    view, cases = View(result), {case.name: case for case in board.cases}
    worst = {view.witness(pair) for pair in view.worst}
    others = [pairs[0] for at, pairs in view.witnesses.items() if at not in worst]
    subjects: list[tuple[int, int, int, int]] = []
    inquiries: list[Inquiry] = []
    for forgone, used in [*view.worst, *others]:
        case = cases[result.R[forgone][used]]
        if len(subjects) == _MOST_PICTURES or is_private(case.entry.strategy):
            continue
        cells = dict(zip(board.learners, board.cells[case], strict=True))
        pair = [cells[result.learners[at]] for at in (used, forgone)]
        losses = [cell.scores().columns["loss"][:_FIRST_REPLICATIONS] for cell in pair]
        common = min(map(len, losses))
        departure = losses[0][:common] - losses[1][:common] - result.C.estimate[forgone, used]
        replication = int(np.nan_to_num(abs(departure), nan=np.inf).argmin())
        subjects.append((view.witness((forgone, used)), used, forgone, replication))
        parcels = [case.parcel, *(cell.learner for cell in pair)]
        inquiries.append((witness_picture, parcels, (case.layout, replication)))
    return [
        Picture(*subject, None, str(answer))
        if isinstance(answer, Failure)
        else Picture(*subject, answer)
        for subject, answer in zip(subjects, board.engine.ask(inquiries), strict=True)
    ]
