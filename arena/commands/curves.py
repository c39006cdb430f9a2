"""Learning curves, from a tournament that is played at several sizes, and how they are shown."""

from collections.abc import Sequence

from arena.arrays import Floats
from arena.contracts.loss import Loss
from arena.game import Inference, Interval
from arena.report import figures
from arena.report.blocks import Card, Chart, Gallery, Section, TableBlock, TableCell
from arena.report.text import listed, number
from arena.sample_size.learning import Fall, LearningCurves, error_band, reach_target
from arena.tables.inference import Bounds
from arena.tournament.rounds import Scoreboard, summarise_case

BASELINE = "majority"
CURVE_CLASSIFIERS = (BASELINE, "logistic", "lda", "qda", "knn", "forest")
CURVE_REGRESSORS = (BASELINE, "ridge", "knn", "forest")


def sizes_up_to(largest: int, doublings: int, steps: int = 1, smallest: int = 8) -> list[int]:
    """Increasing sizes, `steps` for each doubling. Half of `largest` is always among them."""
    sizes = {int(largest / 2 ** (step / steps)) for step in range(doublings * steps + 1)}
    return sorted(n for n in sizes if n >= max(min(smallest, largest // 2), 1))


def read_curves(
    board: Scoreboard, delta: float, units: int | None, target_error: float | None = None
) -> LearningCurves:
    """The curves of a played board, whose cases are one distribution at increasing sizes."""
    names, sizes = list(board.learners), [case.layout.n for case in board.cases]
    confidence = board.settings.confidence
    band, loss = band_of(board, units), first_loss(board)
    half = sizes[-1] // 2 if sizes[-1] // 2 in sizes else None
    gains = _gains(board, sizes.index(half)) if half else []
    return LearningCurves(
        learners=names,
        sizes=sizes,
        error=band,
        confidence=confidence,
        delta=delta,
        fall_from=half,
        falls={
            name: Fall.judged(gain, delta)
            for name, gain in zip(names, gains, strict=False)
            if name != BASELINE
        },
        target=None if target_error is None else reach_target(names, sizes, band, target_error),
        measure=loss.in_words(),
        score_origin=loss.score_origin(),
    )


def first_loss(board: Scoreboard) -> Loss:
    return next(iter(board.engine.design.losses.values()))


def band_of(board: Scoreboard, units: int | None = None) -> Interval[Floats]:
    bounds = Bounds.of(first_loss(board))
    return error_band(board.summaries, board.settings.confidence, units, bounds)


def _gains(board: Scoreboard, half: int) -> Sequence[Interval[float]]:
    """Each learner on half the rows is compared with itself on all, like any two learners.

    There is no allowance for unseen bad fits. They are likelier on fewer rows, and add to the gain.
    """
    last, gains = board.cases[-1], []
    for pair in zip(board.mended_scores(last), board.mended_scores(board.cases[half]), strict=True):
        inference = Inference([summarise_case(last, pair)], board.settings.confidence)
        gain = inference.difference(0, 1)
        gains.append(Interval(gain.estimate.item(), gain.low.item(), gain.high.item()))
    return gains


def trends(curves: LearningCurves, rows: int | None) -> list[str]:
    """Whether the last doubling of the rows still helped."""
    if curves.fall_from is None:
        return ["There are too few rows to measure a learning curve."]
    step = f"From {curves.fall_from:,} to {curves.sizes[-1]:,} training rows"
    falling, unclear = curves.with_trend("falling"), curves.with_trend("unclear")
    sentences, change = [], "falling" if curves.score_origin is None else "rising"
    if falling:
        gains = [f"{name} by {number(curves.falls[name].gain.estimate, 3)}" for name in falling]
        sentences.append(f"{step}, the {curves.measure} is still {change} for {listed(gains)}.")
    if unclear:
        lead = "It may also be" if falling else f"{step}, the {curves.measure} may still be"
        sentences.append(
            f"{lead} {change} for {listed(unclear)}, but the change is within the noise."
        )
    if sentences and curves.best in curves.with_trend("level"):
        sentences.append(f"But {curves.best}, which does best there, has levelled off.")
    if not sentences:
        sentences.append(
            f"{step}, none of {listed(list(curves.falls))} gained more than {curves.delta:g}."
        )
    if rows and rows > 2 * curves.sizes[-1]:
        sentences.append("To measure them on more of the table's rows, raise --max-n.")
    return sentences


def curve_table(curves: LearningCurves) -> TableBlock:
    is_best = curves.error.estimate == curves.error.estimate.min(axis=0)
    rows: list[list[TableCell | str]] = [
        [
            name,
            *(
                TableCell(number(value, 3), strong=bool(leads))
                for value, leads in zip(values, leading, strict=True)
            ),
            curves.falls[name].trend if name in curves.falls else "",
        ]
        for name, values, leading in zip(curves.learners, curves.shown, is_best, strict=True)
    ]
    header = ["learner", *(f"n = {n:,}" for n in curves.sizes), "trend"]
    caption = (
        f"The {curves.measure} after training on n rows, and the loss's trend in the last doubling."
    )
    align = "<".ljust(len(header), ">")
    return TableBlock("curves", header, rows, align, caption, "the best at each n")


def curve_section(subject: str, curves: LearningCurves, kl_n: int | None) -> Section | None:
    if len(curves.sizes) < 2:
        return None
    chart = Chart(
        f"curves-{subject}",
        f"The {curves.measure} against training rows on {subject}.",
        lambda width: figures.curves.measured_curves(subject, curves, kl_n, width),
    )
    return Section(
        "curves",
        "Learning curves",
        "What more rows change",
        "A curve that has levelled off gains little from more rows.",
        [Gallery([Card(chart)]), curve_table(curves)],
    )
