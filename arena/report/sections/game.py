"""The sections on the game: regrets, the matrix C, the losses and which learners to keep."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from arena.arrays import Floats
from arena.record import SelectorRecord
from arena.report import figures, words
from arena.report.blocks import (
    Block,
    Card,
    Chart,
    Fold,
    Gallery,
    Groups,
    Points,
    Section,
    SideBySide,
    TableBlock,
    TableCell,
)
from arena.report.sections.witnesses import anchor_of
from arena.report.text import joined, listed, percent, significant
from arena.report.view import MOST_PANELS, View

_LOSSES_EACH, _MOST_WEIGHTS, _LEARNERS_ON_A_SCREEN = 3, 12, 12


def one_table(view: View) -> list[Block]:
    """For a summary: the safest learners, and where each loses most. A lone learner's losses."""
    result, regret = view.result, view.result.max_regret
    if len(result.learners) == 1:
        return [loss_table(view)]
    shown = view.ranking[:_LEARNERS_ON_A_SCREEN]
    columns = {
        "learner": [view.name(at) for at in shown],
        "max regret": [view.number(regret.estimate[at]) for at in shown],
    }
    if view.has_intervals:
        columns[view.interval_title] = [view.span(regret.low[at], regret.high[at]) for at in shown]
    align = "<".ljust(len(columns), ">") + "<<"
    for part, title in enumerate(("loses to", "on case")):
        columns[title] = [view.beaten_by(at)[part] or "" for at in shown]
    table = TableBlock("regrets", list(columns), list(zip(*columns.values(), strict=True)), align)
    return [table, _left_out(len(shown), len(result.learners), "safest learners", "learners.csv")]


def regrets(view: View) -> Section | None:
    result = view.result
    if len(result.learners) == 1:
        return None
    undecided = view.has_intervals and len(result.contenders) > len(result.choice)
    chart = Chart(
        "regrets",
        "Each learner's regret on each case, and its maximum, as in the table below.",
        lambda width: figures.regrets.maximum_regrets(view, width),
        wide=True,
    )
    return Section(
        "regret",
        "Regret",
        "How much each learner can lose",
        f"{words.terms(view)} The safest learner has the smallest maximum regret.",
        [
            chart,
            *words.averages(view),
            _regret_table(view, "regrets"),
            _left_out(len(view.ranking), len(result.learners), "safest learners", "learners.csv"),
        ],
        key=f"Blue marks {'those that may be the safest' if undecided else 'the safest'}.",
    )


def _regret_table(view: View, name: str) -> TableBlock:
    result, regret, mean = view.result, view.result.max_regret, view.result.mean_loss_interval

    def row(at: int) -> Iterator[TableCell | str]:
        is_safest, reach = result.learners[at] in result.choice, ""
        yield TableCell(view.name(at), strong=is_safest)
        yield TableCell(view.number(regret.estimate[at]), strong=is_safest)
        if view.has_intervals:
            yield view.span(regret.low[at], regret.high[at])
            ends = sorted(map(view.as_measure, (mean.low[at], mean.high[at]))) if mean else []
            reach = f"({view.span(*ends)})" if ends else ""
        loss, rank = result.mean_loss[at], result.mean_rank[at]
        yield TableCell(view.number(view.as_measure(loss)), reach, loss == result.mean_loss.min())
        yield TableCell(f"{rank:.2f}", strong=rank == result.mean_rank.min())
        if view.has_intervals:
            yield words.standing(view, result.learners[at])

    header, align = ["learner", "max regret", view.mean_measure, "mean rank"], "<>>>"
    caption = f"Each learner's maximum regret in {view.measure}, and its means over the cases."
    if view.has_intervals:
        header, align = [*header[:2], view.interval_title, *header[2:], "standing"], "<>>>><"
        caption += f" A mean's {view.interval_title} is in brackets." if mean else ""
    rows = [list(row(at)) for at in view.ranking]
    return TableBlock(name, header, rows, align, caption, "the best of its column")


def other_losses(view: View) -> Section | None:
    if not view.result.other_losses:
        return None
    blocks: list[Block] = [Points(words.other_losses(view))]
    for name in view.result.other_losses:
        other = View(view.result.under(name), view.medium)
        blocks += [
            joined(f"By {other.measure}:", *words.verdict(other)),
            _regret_table(other, f"regrets-{name}"),
            Fold(f"The {other.measure} on every case", [loss_table(other, f"losses-{name}")]),
        ]
    return Section(
        "other-losses",
        "Other losses",
        "The same fits under other losses",
        f"The {view.measure} decided how many fits were made. Each other loss has a verdict of "
        "its own.",
        blocks,
    )


def weak_spots(view: View) -> Section | None:
    if not view.worst or len(view.result.cases) == 1:
        return None
    rows = [row for at in view.ranking for row in _weak_spots(view, at)]
    caption = f"The largest regrets of each learner in {view.measure}, from the safest on."
    header = ["learner", "loses", "to whom and where"]
    return Section(
        "weak-spots",
        "Weak spots",
        "Where each one loses, and to whom",
        "Each distribution counts once, at its worst size." if view.played else "",
        [Groups(TableBlock("weak-spots", header, rows, "<><", caption))],
        key=caption,
    )


def _weak_spots(view: View, used: int) -> Iterator[list[TableCell]]:
    result, regret, name = view.result, view.regret[used], TableCell(view.name(used))
    peaks = [max(cases, key=regret.__getitem__) for cases in view.distributions.values()]
    worst = sorted((k for k in peaks if regret[k] > 0), key=lambda k: -regret[k])[:_LOSSES_EACH]
    if not worst:
        yield [name, TableCell(view.number(0, True)), TableCell("beaten on no case")]
    for k in worst:
        winner, case = int(view.regret[:, k].argmin()), result.cases[k]
        yield [
            name,
            TableCell(view.number(regret[k], True), bar=view.share(regret[k])),
            TableCell(
                f"to {result.learners[winner]} on {case.name}",
                note=f"by {listed(case.authors)}" if case.authors else "",
                link=anchor_of(view, k, (winner, used)),
            ),
        ]


def matrix(view: View) -> Section | None:
    result, C = view.result, view.result.C
    # With two learners or one case, it would only repeat the regrets.
    is_needless = len(result.learners) == 2 or len(result.cases) == 1
    if len(result.learners) == 1 or (is_needless and view.medium not in ("figures", "tables")):
        return None

    def cell(i: int, j: int) -> TableCell:
        if i == j:
            return TableCell("·")
        bounds = f" ({view.span(C.low[i, j], C.high[i, j])})" if view.has_intervals else ""
        return TableCell(
            view.number(C.estimate[i, j], True),
            strong=(i, j) in view.worst,
            link=anchor_of(view, view.witness((i, j)), (i, j)),
            hint=f"{view.number(C.estimate[i, j])}{bounds} on {result.R[i][j]}",
            heat=view.share(C.estimate[i, j]),
        )

    shown, header = view.learners, ["forgone", *map(view.name, view.learners)]
    costs = [[TableCell(view.name(i)), *(cell(i, j) for j in shown)] for i in shown]
    cases = [
        [TableCell(view.name(i)), *(TableCell("·" if i == j else result.R[i][j]) for j in shown)]
        for i in shown
    ]
    chart = Chart(
        "C", "The matrix C as a heat map.", lambda width: figures.regrets.regret_matrix(view, width)
    )
    caption = (
        f"The most that using a column's learner, and forgoing a row's, costs in {view.measure} on "
        "any case. A negative entry is a gain on every case."
    )
    where = "The case on which using a column's learner, and forgoing a row's, costs most."
    align, strong = "<".ljust(len(header), ">"), "each column's maximum regret"
    return Section(
        "matrix",
        "Matrix C",
        "What each choice can cost",
        "",
        [
            TableBlock("C", header, costs, align, caption, strong, "used", chart),
            Fold(
                "The cases behind these entries, the matrix R",
                [TableBlock("R", header, cases, "<" * len(header), where, across="used")],
            ),
            _left_out(len(shown), len(result.learners), "safest learners", "C.csv"),
        ],
        key="Stronger orange is dearer, and blue is a gain. Each cell leads to its witness: the "
        "case on which it happens.",
    )


def losses(view: View) -> Section:
    blocks: list[Block] = [loss_table(view)]
    if view.has_units:
        blocks.append(Fold("In each target's own units", [_in_target_units(view)]))
    return Section(
        "losses",
        "Scores" if view.is_score else "Losses",
        "Every learner on every case",
        "",
        [*blocks, _left_out(len(view.cases), len(view.result.cases), "cases", "losses.csv")],
        key="The stronger the orange, the further behind the best on that case.",
    )


def loss_table(view: View, name: str = "losses") -> TableBlock:
    result, loss = view.result, view.result.loss
    has_least = any(least is not None for least in view.least)

    def row(k: int) -> Iterator[TableCell | str]:
        yield TableCell(result.cases[k].name, anchor=f"loss-{k}" if name == "losses" else "")
        if has_least:
            yield "–" if (least := view.least[k]) is None else view.number(view.as_measure(least))
        for at in view.learners:
            text = view.number(view.as_measure(loss.estimate[at, k])) + view.marks(at, k)
            note, regret = _plus_minus(view, loss.standard_error[at, k]), view.regret[at, k]
            yield TableCell(text, note, strong=regret == 0, heat=view.share(regret))

    header = ["case", *(["best possible"] if has_least else []), *map(view.name, view.learners)]
    has_errors = np.isfinite(loss.standard_error).any()
    caption = joined(
        f"The {view.measure} of each learner on each case"
        + (", ± one standard error." if has_errors else "."),
        "No model can beat the best possible value." if has_least else "",
        "! marks failed fits." if loss.failures.any() else "",
        "+ marks a cell that reached max_replications." if loss.at_cap.any() else "",
        "~ marks a value that the loss's floor or cap has cut." if view.bounded.any() else "",
    )
    rows, align = [list(row(k)) for k in view.cases], "<".ljust(len(header), ">")
    return TableBlock(name, header, rows, align, caption, "the best on each case")


def _in_target_units(view: View) -> TableBlock:
    result, scales = view.result, view.result.measure.scale
    rows = [
        [
            result.cases[k].name,
            *(
                significant(scales[k] * loss)
                for loss in (1, *result.loss.estimate[view.learners, k])
            ),
        ]
        for k in view.cases
    ]
    header = ["case", "best constant", *map(view.name, view.learners)]
    caption = f"The {view.measure.removeprefix('relative ')} in the units of each case's target."
    return TableBlock("losses-in-units", header, rows, "<".ljust(len(header), ">"), caption)


def sets(view: View) -> Section | None:
    result, mixed = view.result, view.result.mixed
    if len(result.learners) == 1:
        return None
    blocks: list[Block] = [words.what_to_drop(view)]
    if len(result.cases) == 1:
        return Section("sets", "Keep or drop", "Which learners to keep", "", blocks)
    blocks.append(Points(words.sets(view)))
    if len(result.complete_sets) > 3:
        smallest = Points([listed(names, len(names)) for names in result.complete_sets])
        blocks.append(Fold("More smallest complete sets", [smallest]))
    if mixed.weights.max() < 1:
        cases = [case.name for case in result.cases]
        draw = "The chances with which to draw one learner, so that the worst regret is least."
        hardest = "The draw of cases that is hardest for any draw of a learner."
        weights = [
            _weights("mixture", "learner to draw", result.learners, mixed.weights, draw),
            _weights("prior", "nature's case", cases, mixed.nature, hardest),
        ]
        blocks.append(SideBySide(weights))
    return Section(
        "sets",
        "Keep or drop",
        "Which learners to keep",
        "An essential learner beats all others on some case. A complete set holds the best "
        "learner of every case, however slight its lead.",
        blocks,
    )


def _weights(
    name: str, title: str, names: Sequence[str], weights: Floats, caption: str
) -> TableBlock:
    order = [at for at in np.argsort(-weights, kind="stable") if weights[at] >= 0.0005]
    shares = [(names[at], weights[at]) for at in order[:_MOST_WEIGHTS]]
    if (rest := 1 - sum(share for _, share in shares)) >= 0.0005:
        shares.append(("all others", rest))
    rows = [[TableCell(label), TableCell(percent(share, 1), bar=share)] for label, share in shares]
    return TableBlock(name, [title, "weight"], rows, "<>", caption)


def selectors(view: View) -> Section | None:
    def card(name: str, found: SelectorRecord) -> Card:
        chart = Chart(
            f"selector-{name}",
            f"What {name} can lose, and the maximum regret of its safest base learner.",
            lambda width: figures.regrets.selector_risk(view, name, found, width),
        )
        return Card(chart, [words.selector(view, name, found)])

    if not (cards := [card(*named) for named in view.result.selectors.items()]):
        return None
    return Section(
        "selectors",
        "Selectors",
        "Does it pay to select?",
        "A selector tries its base learners on the training set and keeps one. It pays if the most "
        "that it loses to the best of them, ε₀, is less than the safest of them can lose.",
        [Gallery(cards[:MOST_PANELS]), Points([card.lines[0] for card in cards[MOST_PANELS:]])],
    )


def _plus_minus(view: View, reach: float) -> str:
    """Rounded up, so that no estimate passes for exact."""
    step = 10**view.decimals
    return f"±{view.number(np.ceil(reach * step) / step)}" if np.isfinite(reach) else ""


def _left_out(shown: int, count: int, what: str, file: str) -> str:
    return f"These are {shown:,} {what} of {count:,}; {file} has all." if shown < count else ""


def standings(view: View, marked: Collection[str] = (), strong_means: str = "") -> TableBlock:
    """A league's table: safest first, with the `marked` learners in bold."""
    result, regret = view.result, view.result.max_regret
    interval = [view.interval_title] if view.has_intervals else []
    is_wide = view.medium != "summary"

    def row(at: int) -> Iterator[TableCell | str]:
        is_marked = result.learners[at] in marked
        yield TableCell(view.name(at), strong=is_marked)
        yield TableCell(view.number(regret.estimate[at], True), strong=is_marked)
        if interval:
            yield " to ".join(view.number(end[at], True) for end in (regret.low, regret.high))
        yield view.number(view.regret[at].mean(), True)
        yield str((view.regret[at] == 0).sum())
        if is_wide:
            yield f"{result.mean_rank[at]:.1f}"
            yield view.beaten_by(at)[1] or ""

    header = ["learner", "max regret", *interval, "mean regret", "best on"]
    align = "<".ljust(len(header), ">")
    if is_wide:
        header, align = [*header, "mean rank", "worst case"], f"{align}><"
    caption = (
        f"Regret in {view.measure} over {len(result.cases)} cases: how far a learner is behind the "
        "best one on a case. 'Best on' counts the cases on which it has the best estimate."
    )
    rows = [list(row(at)) for at in view.ranking]
    return TableBlock("standings", header, rows, align, caption, strong_means)
