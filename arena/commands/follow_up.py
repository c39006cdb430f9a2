"""What `arena advise` fits once it has chosen: the diagnostics, and the learning curves."""

import logging

from arena.commands.curves import BASELINE, read_curves, sizes_up_to
from arena.evaluation.failures import Failure
from arena.sample_size.learning import LearningCurves
from arena.serialise import from_plain
from arena.tables.diagnostics import Diagnostics, diagnose, predict_held_out
from arena.tournament.cases import at_sizes
from arena.tournament.rounds import PluginError, Scoreboard

_FEWEST_SPLITS, _MOST_SPLITS = 16, 32
_DIAGNOSED_AT_ONCE = 8  # splits, by one worker
_CURVE_LEARNERS = (BASELINE, "logistic", "ridge", "boosting")

_log = logging.getLogger(__name__)


def diagnostics_of(board: Scoreboard, name: str, units: int) -> Diagnostics | None:
    (case,), splits = board.cases, fewer_splits(board.settings.replications or 0)
    plugins, layout = [case.parcel, board.learners[name]], case.layout
    starts = range(0, splits, _DIAGNOSED_AT_ONCE)
    shares = [range(start, start + _DIAGNOSED_AT_ONCE) for start in starts]
    pieces = [piece for share in shares for piece in layout.pieces(share)]
    inquiries = [(predict_held_out, plugins, (layout, piece)) for piece in pieces]
    answer = board.engine.ask_in_parts(inquiries, diagnose, (layout, units))
    return None if isinstance(answer, Failure) else from_plain(Diagnostics, answer)


def foreseen_curves(board: Scoreboard, chosen: str) -> Scoreboard:
    """The learning curves' smaller sizes, on which idle workers start at once."""
    engine, (largest,) = board.engine, board.cases
    best = list(board.learners)[board.summaries[0].estimate.argmin()]
    wanted = (*_CURVE_LEARNERS, chosen, best)
    shown = {name: own for name, own in board.learners.items() if name in wanted}
    cases = at_sizes(engine.design, largest, sizes_up_to(largest.layout.n, 3)[:-1])
    splits = fewer_splits(board.settings.replications or 0)
    smaller = Scoreboard(engine, cases, shown, board.settings.replace(replications=splits))
    smaller.foresee(splits)
    return smaller


def learning_curves(
    board: Scoreboard, smaller: Scoreboard, delta: float, units: int
) -> LearningCurves:
    board.engine.progress.stage("Measuring learning curves")
    smaller.settle()
    if smaller.broken:
        raise PluginError(smaller.broken, [])
    failed = {cell.learner: cell for cell in smaller.failures()}
    for cell in failed.values():  # A learner may need more rows than the curves start from.
        _log.warning(f"{cell.learner} has no learning curve. {cell}")
    shown = {name: own for name, own in smaller.learners.items() if name not in failed}
    # Boards share their cells, so this one fits nothing, and has all that was played at each size.
    curves = Scoreboard(board.engine, [*smaller.cases, *board.cases], shown)
    curves.play(1)
    return read_curves(curves, delta, units)


def fewer_splits(splits: int) -> int:
    """Fewer do for the learning curves, which test on more rows, and for the diagnostics."""
    return min(max(splits // 2, _FEWEST_SPLITS), _MOST_SPLITS)
