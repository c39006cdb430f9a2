"""Small panels of lines: learning and KL curves, a search's progress, and a model's diagnostics."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arena.record import CrossingRecord, FamilyRecord
from arena.report.figures.canvas import (
    SMALL,
    fit,
    label_ends,
    panel,
    round_ticks,
    size_axis,
    widest,
    write,
)
from arena.report.figures.palette import BLUE, FAINT, INK, MARKERS, MUTED, RULE, SERIES, VERMILION
from arena.report.view import View
from arena.sample_size import SampleSize
from arena.sample_size.learning import LearningCurves
from arena.tables.diagnostics import Diagnostics

HEIGHT = 140
_LEAST = "best possible"


def learning_curves(
    view: View, distribution: str, crossings: Sequence[CrossingRecord], width: float
) -> Figure:
    """The safest learners are in colour, and keep it from one distribution to the next."""
    result, cases = view.result, view.distributions[distribution]
    sizes, first = [result.cases[k].n or 1 for k in cases], result.cases[cases[0]]
    named, others = view.ranking[: len(SERIES)], view.ranking[len(SERIES) :]
    names = [fit(view.name(at), 74, SMALL) for at in named]
    figure, axes = _titled(distribution, view.measure, width, [*names, _LEAST])
    x, loss = np.log(sizes), view.as_measure(result.loss.estimate[:, cases])
    error = np.nan_to_num(result.loss.standard_error[:, cases], posinf=0)
    low, high = (loss - error)[view.ranking].min(), (loss + error)[view.ranking].max()
    ends = []
    if (least := view.least[cases[0]]) is not None:
        best = view.as_measure(least)
        axes.axhline(best, color=MUTED, lw=0.8, ls=(0, (4, 2)))
        low, high = min(low, best), max(high, best)
        ends.append((best, _LEAST, FAINT))
    if others:
        lines = np.c_[loss[others], np.full(len(others), np.nan)]
        axes.plot(np.tile([*x, np.nan], len(others)), lines.ravel(), color=RULE, lw=0.9)
    for place, (at, name) in enumerate(zip(named, names, strict=True)):
        colour, bars = SERIES[place], np.c_[loss[at] - error[at], loss[at] + error[at], x * np.nan]
        layer = 3 - place / 10
        axes.plot(x, loss[at], color=colour, lw=1.3, marker=MARKERS[place], ms=3.5, zorder=layer)
        axes.plot(np.repeat(x, 3), bars.ravel(), color=colour, lw=0.8)
        ends.append((loss[at, -1], name, colour))
    for crossing in crossings:
        at_n = math.log(crossing.n.estimate)
        level = np.interp(at_n, x, loss[result.learners.index(crossing.ahead_first)])
        axes.plot(at_n, level, "o", ms=8, mfc="none", mec=INK, mew=1, zorder=4)
    _value_axis(axes, low, high)
    size_axis(axes, sizes)
    _mark_size(axes, first.kl_n, sizes)
    axes.set_xlabel("training rows, n")
    label_ends(axes, ends, HEIGHT)
    return figure


def measured_curves(table: str, curves: LearningCurves, kl_n: int | None, width: float) -> Figure:
    """Without bars: on one table, the curves share most of their noise."""
    figure, axes = _titled(table, curves.measure, width, curves.learners)
    error, ends = curves.shown, []
    for name, values, colour, marker in zip(curves.learners, error, SERIES, MARKERS, strict=False):
        axes.plot(np.log(curves.sizes), values, color=colour, lw=1.3, marker=marker, ms=3.5)
        ends.append((values[-1], name, colour))
    _value_axis(axes, error.min(), error.max())
    size_axis(axes, curves.sizes)
    _mark_size(axes, kl_n, curves.sizes)
    axes.set_xlabel("training rows, n")
    label_ends(axes, ends, HEIGHT)
    return figure


def kl_curves(distribution: str, size: SampleSize, width: float) -> Figure:
    curves = size.curves
    lines = [
        ("generative", curves.generative, BLUE, "-"),
        ("discriminative", curves.discriminative, VERMILION, "-"),
        ("threshold", curves.threshold, MUTED, "--"),
    ]
    figure, axes = _titled(distribution, "divergence", width, [name for name, *_ in lines])
    ends, drawn = [], []
    for name, values, colour, style in lines:
        kept = [
            (math.log(n), math.log10(value))
            for n, value in zip(curves.sizes, values, strict=False)
            if 0 < value < math.inf
        ]
        if kept:
            axes.plot(*np.transpose(kept), color=colour, ls=style, lw=1.4 if style == "-" else 0.9)
            ends.append((kept[-1][1], name, colour))
            drawn += [y for _, y in kept]
    low, high = min(drawn, default=-2) - 0.15, max(drawn, default=0) + 0.15
    steps = (1, 2, 5) if high - low < 2 else (1, 3) if high - low < 3 else (1,)
    ticks = [
        step * 10.0**power for power in range(math.floor(low), math.ceil(high)) for step in steps
    ]
    axes.set_yticks(np.log10(ticks), [f"{tick:g}" for tick in ticks])
    axes.set_ylim(low, high)
    size_axis(axes, curves.sizes)
    _mark_size(axes, size.n, curves.sizes)
    axes.set_xlabel("rows, n")
    label_ends(axes, ends, HEIGHT)
    return figure


def _titled(title: str, measure: str, width: float, names: Sequence[str]) -> tuple[Figure, Axes]:
    """A small panel, with room on the right for the `names` of its lines."""
    right = widest(names, SMALL) + 20
    figure, axes = panel(width, HEIGHT, left=36, right=right, top=46, bottom=32)
    write(figure, 2, 9, fit(title, 0.86 * width), weight="bold")
    write(figure, 2, 24, fit(measure, width, SMALL), size=SMALL, color=MUTED)
    axes.grid(axis="y")
    return figure, axes


def _value_axis(axes: Axes, low: float, high: float) -> None:
    margin = 0.06 * (high - low) or 0.01
    axes.set_yticks(*round_ticks(low - margin, high + margin, 6))
    axes.set_ylim(low - margin, high + margin)


def _mark_size(axes: Axes, n: int | None, sizes: Sequence[int]) -> None:
    if n and sizes[0] <= n <= sizes[-1]:
        axes.axvline(math.log(n), color=MUTED, lw=0.8, ls=":")
        side = "center" if n * n > sizes[0] * sizes[-1] else "left"
        above = axes.get_xaxis_transform()
        axes.text(
            math.log(n), 1.02, f"KL size {n:,}", size=SMALL, color=MUTED, ha=side, transform=above
        )


def search_progress(view: View, family: FamilyRecord, width: float) -> Figure:
    """The search's own figures, in the colours of the learning curves."""
    ranked = [view.result.learners[at] for at in view.ranking]
    searched = [name for name in ranked if name in family.best]
    places = {name: ranked.index(name) for name in searched if ranked.index(name) < len(SERIES)}
    if len(places) < len(searched) <= len(SERIES):
        places = {name: place for place, name in enumerate(searched)}
    labels = {name: fit(name, 74, SMALL) for name in places}
    figure, axes = _titled(
        family.name, f"largest regret so far, in {view.measure}", width, list(labels.values())
    )
    ends = []
    for name in reversed(searched):
        best, colour = family.best[name], SERIES[places[name]] if name in places else RULE
        axes.plot(family.evaluated, best, color=colour, lw=1.3, drawstyle="steps-post")
        if name in places and math.isfinite(best[-1]):
            axes.plot(family.evaluated[-1], best[-1], MARKERS[places[name]], color=colour, ms=3.5)
            ends.append((best[-1], labels[name], colour))
    seen = [value for name in searched for value in family.best[name] if math.isfinite(value)]
    _value_axis(axes, min([0, *seen]), max([0, *seen]))
    axes.set_xticks(*round_ticks(0, max(family.evaluated[-1], 4), 4))
    axes.set(xlim=(0, 1.04 * max(family.evaluated[-1], 4)), xlabel="candidates tried")
    label_ends(axes, ends, HEIGHT)
    return figure


def roc(found: Diagnostics, names: Sequence[str], width: float) -> Figure:
    """With more classes than colours, those that are hardest to tell from the rest."""
    figure, axes = _titled("ROC curve", "sensitivity", width, [])
    curves = sorted(
        found.roc, key=lambda own: np.trapezoid(own.true_positives, own.false_positives)
    )
    for curve, colour in zip(curves, SERIES, strict=False):
        name = fit(names[curve.label], 80, SMALL)
        axes.plot(curve.false_positives, curve.true_positives, color=colour, lw=1.4, label=name)
    if len(names) > 2:
        lines = axes.get_lines()
        labels = [str(line.get_label()) for line in lines]
        axes.legend(
            lines, labels, loc="lower right", fontsize=SMALL, frameon=False, labelspacing=0.2
        )
    for decision in found.decisions:
        if decision.threshold is not None:
            point = 1 - decision.specificity.estimate, decision.sensitivity.estimate
            axes.plot(*point, "o", color=BLUE, ms=3.5)
            axes.annotate(
                f"{decision.threshold:g}", point, (4, -9), textcoords="offset points", size=SMALL
            )
    _with_diagonal(axes, 0, 1, "1 − specificity")
    return figure


def calibration(found: Diagnostics, width: float) -> Figure:
    figure, axes = _titled("Calibration", "observed share", width, [])
    share, low, high = np.array([(at.estimate, at.low, at.high) for at in found.observed]).T
    axes.vlines(found.predicted, low, high, color=BLUE, lw=0.8)
    axes.plot(found.predicted, share, "o-", color=BLUE, lw=1.3, ms=3.5)
    reach = min(*found.predicted, *low), max(*found.predicted, *high)
    _with_diagonal(axes, *reach, "predicted probability")
    return figure


def residuals(found: Diagnostics, width: float) -> Figure:
    figure, axes = _titled("Residuals", "observed − predicted", width, [])
    quantiles = np.transpose(found.residuals)
    for outer in (0, 1):
        axes.fill_between(
            found.predicted, quantiles[outer], quantiles[-1 - outer], color=BLUE, alpha=0.18, lw=0
        )
    axes.axhline(0, color=FAINT, lw=0.8)
    axes.plot(found.predicted, quantiles[2], "o-", color=BLUE, lw=1.3, ms=3.5)
    _value_axis(axes, min(quantiles.min(), 0), max(quantiles.max(), 0))
    axes.set_xticks(*round_ticks(*axes.get_xlim(), 4))
    axes.set_xlabel("predicted")
    return figure


def _with_diagonal(axes: Axes, low: float, high: float, label: str) -> None:
    axes.plot([low, high], [low, high], color=FAINT, lw=0.8, ls=(0, (4, 2)), zorder=1)
    _value_axis(axes, low, high)
    axes.set_xticks(*round_ticks(*axes.get_ylim()))
    axes.set(xlim=axes.get_ylim(), xlabel=label)
