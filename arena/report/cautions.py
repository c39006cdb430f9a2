"""What qualifies a verdict: failed fits, wide intervals, and limits that a loss has reached."""

import math
from collections.abc import Iterator

import numpy as np

from arena.arrays import Flags
from arena.report.text import count_range, plural
from arena.report.view import View

_MOST_FAILURES = 3


def cautions(view: View) -> list[str]:
    others = (View(view.result.under(name), view.medium) for name in view.result.other_losses)
    of_losses = [sentence for scored in (view, *others) for sentence in _loss_cautions(scored)]
    return [*view.result.notes, *_fit_cautions(view), *dict.fromkeys(of_losses)]


def _fit_cautions(view: View) -> Iterator[str]:
    result, loss = view.result, view.result.loss
    if result.failures:
        failed = plural(int(loss.failures.sum()), "failed fit")
        yield f"{failed} counted as the constant rule (marked !)."
        yield from map(str, result.failures[:_MOST_FAILURES])
    if loss.inner_failures is not None and loss.inner_failures.any():
        counts = zip(result.learners, loss.inner_failures.sum(axis=1), strict=True)
        inside = view.listed([f"{name} ({count:,})" for name, count in counts if count])
        yield f"Some inner fits failed in {inside}, so the choice was among those that did not."
    if loss.at_cap.any():
        yield (
            f"{plural(int(loss.at_cap.sum()), 'cell')} reached max_replications before the "
            f"precision (marked +): {_cells(view, loss.at_cap)}."
        )
    if (needed := result.replications_needed) and (result.precision is None or loss.at_cap.any()):
        widest = (result.max_regret.high - result.max_regret.low).max() / 2
        rounded = math.ceil(needed / (step := 10 ** max(len(str(needed)) - 2, 0))) * step
        yield (
            f"With {count_range(loss.replications)} replications the intervals are wide, up to "
            f"±{view.number(widest)}. About {rounded:,} would bring them to ±{result.margin:g}."
        )
    if capped := [case for case in result.cases if case.capped_from]:
        sizes = [f"{case.name} ({case.n:,}, capped from {case.capped_from:,})" for case in capped]
        yield f"Some cases have fewer training rows than were asked for: {view.listed(sizes)}."
    if one_class := [result.cases[k].name for k in np.flatnonzero(loss.one_class.any(0))]:
        what = "class" if result.cases[0].classes else "value of the target"
        yield f"Some training sets had only one {what}, on {view.listed(one_class)}."
    if loss.imputed is not None and loss.imputed.any():
        learners = [result.learners[at] for at in np.flatnonzero(loss.imputed.any(axis=1))]
        gappy = [result.cases[k].name for k in np.flatnonzero(loss.imputed.any(axis=0))]
        yield (
            f"On {view.listed(gappy)}, missing values were replaced by training medians and "
            f"indicator columns for {view.listed(learners)}."
        )


def _loss_cautions(view: View) -> Iterator[str]:
    result = view.result
    if not view.played:
        return
    if result.measure.span is None:
        yield (
            f"The loss {result.scored_by} has no bound, so one bad fit not yet seen could outweigh "
            "all the others. There are estimates, but no intervals and no claims. Give the loss a "
            "`span`, or a scorer a `range`."
        )
    elif not view.has_intervals:
        yield "One replication gives no interval, so any difference may be noise."
    if (fits := result.fit_losses) and (undefined := np.isnan(fits.losses[0]).mean()):
        yield (
            f"{undefined:.1%} of the fits are left out of the {view.measure}, because their test "
            "rows lack a class. They are the same replications for every learner."
        )
    if view.bounded.any() and view.measure == "log loss":
        yield (
            "Probabilities near 0 were raised to the floor of the log loss, which so sets its "
            f"value (marked ~) for {_cells(view, view.bounded)}. `loss: brier` needs no floor."
        )
    elif view.bounded.any():
        yield (
            f"Some fits were worse than the cap on the {view.measure}, and count as the cap "
            f"(marked ~): {_cells(view, view.bounded)}. Their true mean is worse than shown."
        )
    declared = result.provenance["tournament"]
    if {"cost", "balanced_error"} & {loss["use"] for loss in declared.get("loss", ())} and not any(
        "decide" in learner for learner in declared["learners"].values()
    ):
        yield (
            "These learners aim at the fewest mistakes, whatever each kind costs. With "
            "`decide: cheapest`, one that gives probabilities aims at the cost instead."
        )


def _cells(view: View, marked: Flags) -> str:
    learners, cases = view.result.learners, view.result.cases
    return view.listed([f"{learners[i]} on {cases[k].name}" for i, k in np.argwhere(marked)])
