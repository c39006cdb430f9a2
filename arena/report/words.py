"""The verdict in sentences, for every medium and any loss."""

from collections.abc import Sequence

import numpy as np

from arena.record import CaseRecord, SelectorRecord
from arena.report.text import joined, listed, percent, plural, significant
from arena.report.view import View

SCOPE = "Every claim holds for the cases played; another distribution could cost more."
_NEAR_CHANCE = 0.8  # of what the best learner gains on the constant rule


def verdict(view: View) -> list[str]:
    """The answer: which learner, what it can lose, and what is undecided."""
    result = view.result
    best, cases = result.choice[0], plural(len(result.cases), "case")
    direction = {True: "Higher values are better: ", False: "Lower values are better: ", None: ""}
    subject = direction[result.provenance.get("higher_is_better")] + best
    if len(result.learners) == 1:
        return [
            f"{subject} is the only learner, so it has no regret.",
            "Add a rival to compare it with.",
        ]
    tied = f", tied with {view.listed(result.choice[1:])}" if result.choice[1:] else ""
    field = f"the safest of {len(result.learners)} learners on {cases}{tied}"
    if not view.has_intervals:
        return [f"{subject} is {field}, on the estimates alone.", _worst_loss(view)]
    if is_near_chance(view):
        return _near_chance(view)
    rivals = _undecided(view)
    sentences = [f"{subject} {'looks' if rivals else 'is'} {field}.", _worst_loss(view)]
    if rivals:
        sentences.append(
            f"Undecided: {view.listed(rivals)} may be as safe or safer. "
            f"{_how_to_decide(view, rivals)}"
        )
    elif others := view.by_safety[len(result.choice) :]:
        name, regret = result.learners[others[0]], result.max_regret.estimate[others[0]]
        sentences.append(
            "Every other learner can lose more, beyond the intervals. "
            f"Next is {name}, at {view.number(regret)}."
        )
    return sentences


def is_near_chance(view: View) -> bool:
    """Whether a search made every learner give up most of what can be gained on any case."""
    result = view.result
    if not (result.search and result.search.chance):
        return False
    gain = (result.search.chance - result.loss.estimate.min(axis=0)).max()
    regret = result.max_regret
    return bool(regret.low.min() > result.margin and regret.estimate.min() >= _NEAR_CHANCE * gain)


def _near_chance(view: View) -> list[str]:
    result, regret = view.result, view.result.max_regret.estimate
    is_bounded = result.search and result.search.difficulty
    bound = "Narrow `difficulty`" if is_bounded else "Bound the cases' `difficulty`"
    return [
        f"None of the {len(result.learners)} learners is safe: each can be driven near chance.",
        f"At worst they lose {view.span(regret.min(), regret.max())} in {view.measure}. "
        f"{bound}{'' if result.selectors else ', or add a selector'}.",
    ]


def _undecided(view: View) -> list[str]:
    """A tie between estimates settles nothing, unless the two are equal beyond doubt."""
    best = view.result.choice[0]
    return [name for name in view.result.contenders if not _are_equal(view, best, name)]


def _are_equal(view: View, one: str, other: str) -> bool:
    i, j = view.result.learners.index(one), view.result.learners.index(other)
    return bool(view.result.C.high[i, j] <= 0 and view.result.C.high[j, i] <= 0)


def _worst_loss(view: View) -> str:
    """What the safest learner can lose, to whom and where."""
    result, used = view.result, view.by_safety[0]
    regret, bounds = result.max_regret, view.regret_interval(used)
    rival, case = view.beaten_by(used)
    if case is None:
        subject = "No" if regret.high[used] <= 0 else "On the estimates no"
        return f"{subject} other learner beat it on any case: its maximum regret is 0{bounds}."
    cost, unit = regret.estimate[used], "" if view.measure == "loss" else f" in {view.measure}"
    return joined(
        f"At worst it loses {view.number(cost)}{unit}{bounds}, to {rival} on {case}.",
        in_target_units(view, cost, [played.name for played in result.cases].index(case)),
    )


def in_target_units(view: View, cost: float, case: int) -> str:
    if not view.has_units:
        return ""
    raw = significant(cost * view.result.measure.scale[case])
    return f"In that target's own units, that is {raw}."


def _how_to_decide(view: View, rivals: Sequence[str]) -> str:
    result = view.result
    group = [result.learners.index(name) for name in (result.choice[0], *rivals)]
    # [i, j]: by how much j may be safer than i.
    leads = result.max_regret.high[group, None] - result.max_regret.low[group]
    np.fill_diagonal(leads, 0)
    if leads.max() <= result.margin:
        return f"Any difference is within the margin of {result.margin:g}."
    if leads[0].max() <= result.margin:
        return f"None is safer by more than the margin of {result.margin:g}."
    if result.provenance.get("splits") or any(case.rows for case in result.cases):
        return "More splits may help a little, but a table's rows limit what can be told apart."
    remedy = "More replications" if result.precision is None else "A finer precision"
    return f"{remedy} may decide."


def terms(view: View) -> str:
    """What a case and a regret are."""
    case = "a distribution and a number n of training rows" if view.played else "one data set"
    return (
        f"A case is {case}. A learner's regret on a case is how far its {view.measure} is "
        f"{'below' if view.is_score else 'above'} that of the best learner there."
    )


def droppable(view: View) -> dict[str, str]:
    """Each learner that can go, and a safer one that stays and is nowhere worse by the margin."""
    result, kept, dropped = view.result, list[int](), {}
    covers = result.C.high <= result.margin if view.has_intervals else result.C.estimate <= 0
    for at in view.by_safety:
        name = result.learners[at]
        stand_in = next((other for other in kept if covers[at, other]), None)
        if stand_in is None or (view.has_intervals and name not in result.against):
            kept.append(at)
        else:
            dropped[name] = result.learners[stand_in]
    return dropped


def what_to_drop(view: View) -> str:
    """The one answer to which learners are needless. It rests on the intervals and the margin."""
    result, dropped = view.result, droppable(view)
    if len(result.learners) == 1:
        return ""
    covered: dict[str, list[str]] = {}
    for name, stand_in in dropped.items():
        covered.setdefault(stand_in, []).append(name)
    if not view.has_intervals:
        behind = dropped and f"On the estimates, these add nothing: {view.listed(list(dropped))}."
        return joined("Without intervals, no learner can be shown to be needless.", behind or "")
    kept = [name for name in result.learners if name not in dropped]
    unsure = [name for name in kept if result.standing[name] == "undecided"]
    opening = "No learner can be shown to be needless." if unsure else "No learner can be dropped."
    if dropped:
        swaps = "; ".join(f"{view.listed(names)} if you keep {by}" for by, names in covered.items())
        opening = f"You can drop {swaps}. That costs at most {result.margin:g} on any case."
    if unsure:
        return f"{opening} The intervals leave it open for {view.listed(unsure)}."
    if len(kept) > 1 and all(result.standing[name] == "admissible" for name in kept):
        return f"{opening} Each {'of the others ' if dropped else ''}beats each rival somewhere."
    return opening


def standing(view: View, learner: str) -> str:
    result = view.result
    word = result.standing[learner]
    if learner not in result.against:
        return word
    rival = result.against[learner]
    # The learner may still be ahead of its rival somewhere, by less than the margin.
    may_lead = result.C.high[result.learners.index(learner), result.learners.index(rival)] > 0
    is_exact = not may_lead if word == "dominated" else _are_equal(view, learner, rival)
    claim = f"{word} {'by' if word == 'dominated' else 'to'} {rival}"
    return claim if is_exact else f"{claim}, within the margin"


def averages(view: View) -> list[str]:
    """What the leaders by mean loss and mean rank can lose, unless they are also the safest."""
    result, leaders = view.result, dict[int, list[str]]()
    for average, values in ((view.mean_measure, result.mean_loss), ("mean rank", result.mean_rank)):
        leaders.setdefault(min(view.by_safety, key=values.__getitem__), []).append(average)
    regret, best, sentences = result.max_regret, view.by_safety[0], []
    for at, led in leaders.items():
        if result.learners[at] not in result.choice:
            is_open = view.has_intervals and regret.low[at] <= regret.high[best]
            doubt = " The intervals leave open which of the two is safer." if is_open else ""
            sentences.append(
                f"{result.learners[at]} has the best {listed(led)}, yet it can lose "
                f"{view.number(regret.estimate[at])}, against "
                f"{view.number(regret.estimate[best])} for {result.choice[0]}.{doubt}"
            )
    return sentences


def sets(view: View) -> list[str]:
    """The essential and complete sets, and the mixture."""
    result, sentences = view.result, []
    if view.has_intervals:
        essential = [f"{name} (on {case})" for name, case in result.essential.items()]
        sentences.append(f"Essential, beyond the intervals: {view.listed(essential) or 'none'}.")
    smallest, cut_short = result.complete_sets, result.complete_sets_truncated
    shown = "; ".join(f"{{{', '.join(members)}}}" for members in smallest[:3])
    if cut_short or len(smallest) > 3:
        shown += f" ({'at least ' if cut_short else ''}{len(smallest)} in all)"
    found = "" if result.complete_sets_proven else " found"
    sentences.append(f"Smallest complete set{found}, on the estimates: {shown}.")
    if slight := [name for name in droppable(view) if any(name in names for names in smallest[:3])]:
        sentences[-1] += f" Any lead of {view.listed(slight)} is within the margin."
    for group in result.equivalent:
        is_sure = all(_are_equal(view, group[0], name) for name in group)
        basis = "" if is_sure else ", on the estimates"
        sentences.append(f"Equal on every case{basis}: {view.listed(group)}.")
    if result.mixed.weights.max() < 1:
        sentences.append(
            "On the estimates, drawing a learner at random with the weights below risks "
            f"{view.number(result.mixed.value)}."
        )
    return sentences


def selector(view: View, name: str, found: SelectorRecord) -> str:
    # A case on which every fit failed has no picks, and must not count.
    picks = {base: sum(shares) for base, shares in found.picks.items()}
    if not (total := sum(picks.values())):
        return f"Every fit of {name} failed, so the run cannot say whether selecting by it pays."
    answer = {"yes": "pays", "no": "does not pay", "undecided": "may or may not pay"}
    risk, bar = (
        view.number(cost.estimate)
        + (f" ({view.span(cost.low, cost.high)})" if view.has_intervals else "")
        for cost in (found.epsilon0, found.threshold)
    )
    picked = view.listed([f"{base} {percent(share / total, 0)}" for base, share in picks.items()])
    return (
        f"Selecting by {name} {answer[found.justified]}: it loses at most {risk} to its base "
        f"learners, against {bar} for the safest of them. It picked {picked}."
    )


def other_losses(view: View) -> list[str]:
    """Where the verdicts under the further losses differ from the first."""
    best, alike, sentences = view.result.choice[0], [], []
    for name in view.result.other_losses:
        other = View(view.result.under(name), view.medium)
        theirs, regret = other.result.choice[0], other.result.max_regret.estimate
        if best in other.result.choice:
            alike.append(other.measure)
            continue
        is_open = best in other.result.contenders
        sentences.append(
            f"By {other.measure} the verdict {'may differ' if is_open else 'differs'}: {theirs} "
            f"can lose {other.number(regret.min())}, and {best} "
            f"{other.number(regret[view.by_safety[0]])}."
        )
    if alike:
        sentences.append(f"By {listed(alike)} too, {best} has the smallest maximum regret.")
    return sentences


def size_note(case: CaseRecord) -> str:
    notes = [
        f"KL size {case.kl_n:,}" if case.kl_n else "",
        f"capped from {case.capped_from:,}" if case.capped_from else "",
        f"of {case.rows:,} rows" if case.rows else "",
        "fixed counts" if case.sampling == "fixed" else "",
    ]
    return ", ".join(note for note in notes if note)
