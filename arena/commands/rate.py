"""`arena rate`: where does one model stand in the league, and where does it lose?"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from arena.arrays import Floats
from arena.commands.league import REPLICATIONS, League, Unwritten, failure_near_worst, rivals
from arena.commands.run_options import RunOptions, out_folder
from arena.config.build import build_design
from arena.config.declarations import label_for
from arena.config.suites import CLASSIFICATION, REGRESSION, read_suite
from arena.contracts.learner import Learner
from arena.contracts.loss import Loss
from arena.contracts.outputs import TWO_CLASSES, OutputSpace, Reals
from arena.errors import InputError, RunError
from arena.game import Inference, Interval
from arena.record import Fits, Simplest
from arena.report import figures, search, words
from arena.report.blocks import (
    Block,
    Chart,
    Document,
    Gallery,
    Medium,
    Section,
    TableBlock,
    TableCell,
)
from arena.report.cautions import cautions
from arena.report.sections import game, method, witnesses
from arena.report.text import joined, plural
from arena.report.view import View
from arena.result import PathLike, Result
from arena.serialise import from_plain
from arena.tournament.assembly import assemble, draw_witnesses
from arena.tournament.cases import Case, prepare_cases
from arena.tournament.engine import Engine
from arena.tournament.progress import duration
from arena.tournament.rounds import PluginError, Scoreboard

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SPACES: dict[str, OutputSpace] = {CLASSIFICATION: TWO_CLASSES, REGRESSION: Reals()}
_SECONDS_WORTH_A_FORECAST = 120
_BUDGET = 16  # candidates of the search for its simplest failure

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Rating(Result):
    """The result of the league with one more learner, and what it says of that one."""

    rated: str  # its name among `learners`
    suite: str
    themes: dict[str, list[str]]  # the suite's cases
    place: Interval[float]  # by maximum regret, from 1
    behind: Interval[Floats]  # [K]: its loss minus the best rival's, so negative where it wins
    only_winner: list[str]  # the cases on which it beats every rival, beyond the intervals
    simplest: Simplest | None  # its simplest confirmed failure
    left_out: dict[str, str]  # the cases that it or the loss cannot serve, and why

    @classmethod
    def restore(cls, game: Result, keys: dict[str, Any]) -> Self:
        own = {field.name: field.type for field in fields(cls) if field.name not in vars(game)}
        return cls(**vars(game), **{key: from_plain(kind, keys[key]) for key, kind in own.items()})

    def document(self, medium: Medium) -> Document:
        view = View(self, medium)
        return Document(
            headline=_headline(self, view),
            answer=[_worst(self, view), _wins(self, view), _failure(self, view)],
            cautions=[*_omissions(self.left_out), *cautions(view)],
            summary=[words.terms(view), _standings(self, view)],
            outline=lambda: _sections(self, view),
        )


def rate(
    model: Any,
    *,
    name: str | None = None,
    loss: Any = None,
    plugins: Sequence[PathLike] = (),
    replications: int = REPLICATIONS,
    report: bool = True,
    on_verdict: Callable[[Rating], object] | None = None,
    **options: Unpack[RunOptions],
) -> Rating:
    """Play a model against the league's rivals, on the suite for classifiers or for regressors.

    The rivals' fits are kept in `~/.cache/learner-arena`, so only a first rating pays for them.

    Parameters
    ----------
    model
        A scikit-learn estimator or an `arena.Learner`; or its name, import path or declaration, as
        under `learners` in a tournament.
    name
        What to call it. By default the name of its class.
    loss
        As for a `Tournament`. It also picks the suite for a model that can play both.
    plugins
        Python files whose learners and losses can then be named.
    replications
        Training sets for each case. More give narrower intervals.
    report
        Whether to write `report.html` to `out`.
    on_verdict
        Called with the rating before the report is drawn.
    **options
        Where to run and what to keep: see `RunOptions`.

    Examples
    --------
    >>> from sklearn.ensemble import ExtraTreesClassifier
    >>> rating = arena.rate(ExtraTreesClassifier(), out="rating")
    >>> rating.report("paper", format="latex")
    """
    tournament = league_with(model, name, loss=loss, plugins=plugins, replications=replications)
    suite, name = tournament.suite, list(tournament.design.learners)[-1]
    with tournament.engine(**options) as engine:
        board, left_out = _play(engine, name, tournament.left_out)
        result = assemble(board, [case.entry for case in board.cases])
        simplest = None if board.is_cut_short else failure_near_worst(engine, result, name, _BUDGET)
        engine.progress.close()
        used, fits = result.learners.index(name), Fits(engine.computed, engine.reused)
        behind, regret = _behind(board.inference(), used), result.max_regret
        rating = Rating(
            **vars(replace(result, folder=out_folder(options), fits=fits)),
            rated=name,
            suite=suite,
            themes={theme: list(cases) for theme, cases in read_suite(suite).items()},
            place=Interval(
                1 + int((regret.estimate < regret.estimate[used]).sum()),
                1 + int((regret.high < regret.low[used]).sum()),
                int((regret.low <= regret.high[used]).sum()),
            ),
            behind=behind,
            only_winner=[result.cases[k].name for k in np.flatnonzero(behind.high < 0)],
            simplest=simplest,
            left_out=left_out,
        )
        return rating.deliver(on_verdict, report, partial(draw_witnesses, board))


def league_with(model: Any, name: str | None = None, **keys: Any) -> League:
    """The league that suits the model, which is its last learner."""
    name, keys = name or name_of(model), {k: v for k, v in keys.items() if v is not None}
    suite, first_loss = _suite_for(name, model, keys)
    name = f"{name}_rated" if name in rivals(suite) else name
    return League(suite, {name: model}, first_loss, **keys)


def name_of(model: Any) -> str:
    if isinstance(model, Mapping) and "use" in model:
        return name_of(model["use"])
    if isinstance(model, str) and model.endswith(".py"):
        raise InputError(f"Name the class too: {Path(model).stem}.ClassName --plugin {model}")
    if isinstance(model, str):
        return model.rpartition(".")[2] or model
    return label_for(model if isinstance(model, Learner | Mapping | type) else type(model))


def _suite_for(name: str, model: Any, keys: dict[str, Any]) -> tuple[str, Loss | None]:
    """The suite that the model and the loss can both play, and the first loss if one is given."""
    trial = {"learners": {name: model}, "suite": CLASSIFICATION, **keys}
    design = build_design(trial, Unwritten())[0]
    if list(design.learners) != [name]:
        raise InputError("Rate one model at a time: use `tune` in place of `grid`.")
    learner = design.learners[name]
    suites = [suite for suite, space in _SPACES.items() if learner.supports_outputs(space)]
    if "loss" not in keys:
        if len(suites) > 1:
            raise InputError(
                f"{name} can learn both classes and numbers. Say which by the loss: "
                "--loss error, or --loss squared_error."
            )
        return (suites or [CLASSIFICATION])[0], None
    loss = next(iter(design.losses.values()))
    scored = REGRESSION if loss.supports_outputs(Reals()) else CLASSIFICATION
    if suites and not any(loss.supports_outputs(_SPACES[suite]) for suite in suites):
        kind = "classifier" if suites == [CLASSIFICATION] else "regressor"
        raise InputError(f"{name} is a {kind}, which the loss {loss.name} cannot score.")
    return suites[0] if len(suites) == 1 else scored, loss


def _play(
    engine: Engine, name: str, unplayable: Mapping[str, str]
) -> tuple[Scoreboard, dict[str, str]]:
    """The board of the cases that can be served, and the reason for each other one."""
    cases, broken = prepare_cases(engine, engine.design.entries)
    board, left_out = Scoreboard(engine, cases), dict(unplayable)
    if cases:
        _forecast(engine, name, cases)
    engine.progress.stage("Playing the league")
    board.settle()
    if broken or board.broken:
        raise PluginError([*broken, *board.broken], [])
    # A rare failure counts against the model, which could otherwise shed its hardest cases.
    for cell in board.failures():
        if cell.learner == name and 2 * cell.count > cell.replications:
            left_out[cell.case] = f"most of its fits failed: {cell.first}"
    board.cases[:] = [case for case in board.cases if case.name not in left_out]
    if not board.cases:
        case, reason = left_out.popitem()
        raise RunError(f"{name} could be rated on no case. On {case}, {reason}")
    return board, left_out


def _forecast(engine: Engine, name: str, cases: Sequence[Case]) -> None:
    """Time one fit on each case, and say so if the rest will take long."""
    engine.progress.stage(f"Timing {name}")
    trial = Scoreboard(engine, cases, {name: engine.learners[name]})
    trial.play(1)
    cells = [cell for own in trial.cells.values() for cell in own]
    times = np.nan_to_num([cell.scores().column("seconds")[0] for cell in cells])
    missing = np.array([(engine.settings.replications or 0) - cell.known for cell in cells])
    # The longest are those that paid for a worker's imports.
    times = np.minimum(times, np.quantile(times, 0.9))
    seconds = float(times @ missing.clip(0)) / engine.workers
    if seconds > _SECONDS_WORTH_A_FORECAST:
        _log.warning(
            f"{name} takes about {times.mean():.2g} s a fit, so the suite will take about "
            f"{duration(seconds)} on {plural(engine.workers, 'worker')}. For a quicker "
            "answer with wider intervals, give --time-limit or fewer --replications."
        )


def _behind(inference: Inference, used: int) -> Interval[Floats]:
    others = (at for at in range(len(inference.game.losses)) if at != used)
    gaps = [inference.difference(rival, used) for rival in others]
    return Interval(*np.max([[gap.estimate, gap.low, gap.high] for gap in gaps], axis=0))


def _headline(rating: Rating, view: View) -> str:
    place = rating.place
    is_open = place.low < place.high
    doubt = f"{place.low} to {place.high} by the intervals" if is_open else "beyond the intervals"
    return (
        f"{rating.rated} is in place {place.estimate} of {len(rating.learners)} on {rating.suite}"
        f"{f' ({doubt})' if view.has_intervals else ''}."
    )


def _worst(rating: Rating, view: View) -> str:
    used, regret = rating.learners.index(rating.rated), rating.max_regret
    rival, case = view.beaten_by(used)
    safest = next(at for at in view.by_safety if at != used)
    interval = view.regret_interval(used)
    return joined(
        f"Places go by maximum regret in {view.measure}, over {plural(len(rating.cases), 'case')}.",
        f"At worst it loses {view.number(regret.estimate[used])}{interval}, to {rival} on {case}."
        if case
        else f"On the estimates no rival beats it anywhere: its maximum regret is 0{interval}.",
        f"The safest rival, {rating.learners[safest]}, loses at most "
        f"{view.number(regret.estimate[safest])}.",
    )


def _wins(rating: Rating, view: View) -> str:
    behind, names = rating.behind, [case.name for case in rating.cases]
    order = np.argsort(behind.estimate, kind="stable")
    best = [names[k] for k in order if behind.estimate[k] <= 0]
    if best:
        wins = f"On the estimates it wins {plural(len(best), 'case')}: {view.listed(best)}."
    else:
        gap = view.number(behind.estimate[order[0]])
        wins = f"It wins no case, and comes closest on {names[order[0]]}, {gap} behind."
    if not view.has_intervals:
        return wins
    if rating.only_winner:
        cases = view.listed(rating.only_winner)
        return f"{wins} On {cases} it is the only winner, ahead of all beyond the intervals."
    if (behind.low >= 0).all():
        return f"{wins} It is never the only winner."
    return f"{wins} On no case is it shown to be the only winner."


def _failure(rating: Rating, view: View) -> str:
    if not view.has_intervals:
        return ""
    count = int((rating.behind.low > 0).sum())
    beaten = f"A rival beats it beyond the intervals on {count or 'none'} of the cases."
    if rating.simplest:
        found = search.simplest_failure(view, rating.simplest)
        return f"{beaten} Its simplest confirmed failure, from a search near the worst: {found}"
    return joined(beaten, "No search confirmed a failure near the worst." if count else "")


def _omissions(left_out: Mapping[str, str]) -> list[str]:
    by_cause: dict[str, list[str]] = {}
    for case, reason in left_out.items():
        by_cause.setdefault(reason.partition(":")[0], []).append(case)
    return [
        f"Left out for all learners: {', '.join(cases)}. On {cases[0]}, "
        f"{left_out[cases[0]].removesuffix('.')}."
        for cases in by_cause.values()
    ]


def _standings(rating: Rating, view: View) -> TableBlock:
    return game.standings(view, [rating.rated], "the model that was rated")


def _sections(rating: Rating, view: View) -> Iterator[Section | None]:
    def draw(width: float) -> "Figure":
        if width < figures.canvas.ROOMY:
            return figures.regrets.maximum_regrets(view, width)
        boards = {f"Regret in {view.measure} on {rating.suite}": (view, rating.themes)}
        return figures.league.standings(boards, width, [rating.rated])

    chart = Chart(
        "standings",
        "Each learner's regret on each case, and its maximum, as in the table below.",
        draw,
        wide=True,
    )
    blocks: list[Block] = [chart, _standings(rating, view)]
    yield Section("standings", "Standings", "Where it stands", words.terms(view), blocks)
    used = rating.learners.index(rating.rated)
    pictures = [picture for picture in rating.pictures if picture.used == used][:1]
    cards = [replace(witnesses.card(view, picture), more=None) for picture in pictures]
    key = witnesses.picture_key(pictures)
    blocks = [Gallery(cards)]
    if found := rating.simplest:
        entry = search.as_entries({found.case: found.entry}, view)
        blocks += ["Its simplest failure, to paste into a tournament file:", entry]
    yield Section("failure", "Failure", "Where it fails", _failure(rating, view), blocks, key)
    yield Section("cases", "Cases", "Against its best rival", "", [_duels(rating, view)])
    yield from (game.other_losses(view), game.losses(view), method.fits(view))
    yield method.method(view, with_tournament=True)


def _duels(rating: Rating, view: View) -> TableBlock:
    used, behind, losses = rating.learners.index(rating.rated), rating.behind, rating.loss.estimate
    others = [at for at in range(len(rating.learners)) if at != used]
    rows: list[list[TableCell | str]] = []
    for k in np.argsort(behind.estimate, kind="stable").tolist():
        case, rival = rating.cases[k], others[losses[others, k].argmin()]
        gap, is_clear = behind.estimate[k], behind.low[k] > 0 or behind.high[k] < 0
        rows.append(
            [
                case.name,
                f"{case.n:,}",
                view.number(view.as_measure(losses[used, k])) + view.marks(used, k),
                rating.learners[rival],
                view.number(view.as_measure(losses[rival, k])),
                TableCell(view.number(gap), strong=bool(is_clear), heat=view.share(gap)),
                view.span(behind.low[k], behind.high[k]) if view.has_intervals else "",
            ]
        )
    interval = view.interval_title
    header = ["case", "n", rating.rated, "best rival", "its value", "behind by", interval]
    caption = f"The {view.measure} of {rating.rated} and of its best rival, its best case first."
    return TableBlock("rivals", header, rows, "<>><>>>", caption, "a gap beyond its interval")
