"""The sections on the game: regrets, C, the losses and the sets."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from arena.arrays import Floats
from arena.report import words
from arena.report.document.blocks import Cell, Chart, Fold, Groups, Points, Row, Section, Table
from arena.report.document.witnesses import anchor_of
from arena.report.figures import regrets as figures
from arena.report.palette import heat
from arena.report.text import listed, percent
from arena.report.view import View

_LOSSES_EACH, _MOST_WEIGHTS = 3, 12


def regrets(view: View) -> Section | None:
    record, regret = view.record, view.record.max_regret
    if len(record.learners) == 1:
        return None
    bounds = [f"{percent(record.confidence)} interval"] * view.measured
    rows = [
        [
            Cell(view.name(at), strong=record.learners[at] in record.choice),
            Cell(view.number(regret.estimate[at]), strong=record.learners[at] in record.choice),
            *[Cell(view.span(regret.low[at], regret.high[at]))] * view.measured,
            _least(view.number(record.mean_loss[at]), record.mean_loss, at),
            _least(f"{record.mean_rank[at]:.2f}", record.mean_rank, at),
            *[Cell(words.standing(record, record.learners[at]))] * view.measured,
        ]
        for at in view.ranking
    ]
    header = ["learner", "max regret", *bounds, "mean loss", "mean rank"]
    header += ["standing"] * view.measured
    undecided = view.measured and len(record.contenders) > len(record.choice)
    blue = "those that may be the safest" if undecided else "the safest"
    return Section(
        "regret",
        "Regret",
        "How much each learner can lose",
        "A learner's regret on a case is its loss beyond that of the best learner there. The "
        f"safest learner has the smallest maximum regret. Blue marks {blue}.",
        [
            Chart(
                "regrets",
                "Each learner's regret on each case, and its maximum, as in the table below.",
                partial(figures.maximum_regrets, view),
                wide=True,
            ),
            *words.averages(record),
            Table("regrets", header, rows, "<>>>><" if view.measured else "<>>>"),
            *_left_out(len(view.ranking), len(record.learners), "safest learners", "learners.csv"),
        ],
    )


def weak_spots(view: View) -> Section | None:
    if not view.worst or len(view.record.cases) == 1:
        return None
    rows = [row for at in view.ranking for row in _weak_spots(view, at)]
    return Section(
        "weak-spots",
        "Weak spots",
        "Where each one loses, and to whom",
        "The largest regrets of each learner, from the safest on."
        + " A distribution counts once, at its worst size." * view.played,
        [Groups(Table("weak-spots", ["learner", "loses", "to whom and where"], rows, "<><"))],
    )


def _weak_spots(view: View, used: int) -> Iterator[list[Cell]]:
    record, regret, name = view.record, view.regret[used], Cell(view.name(used))
    peaks = [max(cases, key=regret.__getitem__) for cases in view.distributions.values()]
    worst = sorted((k for k in peaks if regret[k] > 0), key=lambda k: -regret[k])[:_LOSSES_EACH]
    if not worst:
        yield [name, Cell(view.number(0, True)), Cell("beaten on no case")]
    for k in worst:
        winner, case = int(view.regret[:, k].argmin()), record.cases[k]
        yield [
            name,
            Cell(view.number(regret[k], True), bar=view.share(regret[k])),
            Cell(
                f"to {record.learners[winner]} on {case.name}",
                note=f"by {listed(case.authors)}" if case.authors else "",
                link=anchor_of(view, k, (winner, used)),
            ),
        ]


def matrix(view: View) -> Section | None:
    record, C = view.record, view.record.C
    if len(record.learners) == 1:
        return None

    def cell(i: int, j: int) -> Cell:
        if i == j:
            return Cell("·")
        bounds = f" ({view.span(C.low[i, j], C.high[i, j])})" if view.measured else ""
        return Cell(
            view.number(C.estimate[i, j], True),
            strong=(i, j) in view.worst,
            link=anchor_of(view, view.witness((i, j)), (i, j)),
            hint=f"{view.number(C.estimate[i, j])}{bounds} on {record.R[i][j]}",
            heat=heat(view.share(C.estimate[i, j])),
        )

    shown, header = view.learners, ["forgone", *map(view.name, view.learners)]
    costs = [[Cell(view.name(i)), *(cell(i, j) for j in shown)] for i in shown]
    cases = [
        [Cell(view.name(i)), *(Cell("·" if i == j else record.R[i][j]) for j in shown)]
        for i in shown
    ]
    chart = Chart("C", "The matrix C as a heat map.", partial(figures.regret_matrix, view))
    R = Table("R", header, cases, "<" * len(header), "used")
    return Section(
        "matrix",
        "Matrix C",
        "What each choice can cost",
        "C is the most that using a column's learner, and forgoing a row's, costs on any case. "
        "Darker is dearer, and blue is a gain on every case. A bold entry is its column's "
        "maximum regret. Each cell leads to its witness: the case on which it happens.",
        [
            Table("C", header, costs, "<" + ">" * len(shown), "used", chart),
            Fold("The witnesses as a matrix, R", [R]),
            *_left_out(len(shown), len(record.learners), "safest learners", "C.csv"),
        ],
    )


def losses(view: View) -> Section:
    record, loss = view.record, view.record.loss
    has_bayes = any(case.bayes_error is not None for case in record.cases)
    has_errors = bool(np.isfinite(loss.standard_error).any())

    def row(k: int) -> list[Cell]:
        case, cells = record.cases[k], []
        for at in view.learners:
            error, regret = loss.standard_error[at, k], view.regret[at, k]
            marks = "!" * bool(loss.failures[at, k]) + "+" * bool(loss.at_cap[at, k])
            # Rounded up, so that no estimate passes for exact.
            error = np.ceil(error * 10**view.decimals) / 10**view.decimals
            note = f"±{view.number(error)}" if np.isfinite(error) else ""
            text = view.number(loss.estimate[at, k]) + marks
            cells.append(Cell(text, note, strong=regret == 0, heat=heat(view.share(regret))))
        bayes = Cell("–" if case.bayes_error is None else view.number(case.bayes_error))
        return [Cell(case.name, anchor=f"loss-{k}"), *[bayes] * has_bayes, *cells]

    header = ["case", *["Bayes error"] * has_bayes, *map(view.name, view.learners)]
    guide = [
        "Expected error" if view.played else "Losses",
        ", ± one standard error. " if has_errors else ". ",
        "The winner of each case is in bold, and darker cells are further behind it.",
        " No rule can do better than the Bayes error." * has_bayes,
        " ! marks failed fits." * bool(loss.failures.any()),
        " + marks a cell that reached max_replications." * bool(loss.at_cap.any()),
    ]
    return Section(
        "losses",
        "Losses",
        "Every learner on every case",
        "".join(guide),
        [
            Table("losses", header, [row(k) for k in view.cases], "<" + ">" * (len(header) - 1)),
            *_left_out(len(view.cases), len(record.cases), "cases", "losses.csv"),
        ],
    )


def sets(view: View) -> Section | None:
    record, mixed = view.record, view.record.mixed
    if len(record.learners) == 1 or len(record.cases) == 1:
        return None
    smallest = Points([listed(each, len(each)) for each in record.complete_sets])
    weights = [
        _weights("mixture", "learner to draw", record.learners, mixed.weights),
        _weights("prior", "nature's case", [case.name for case in record.cases], mixed.nature),
    ]
    return Section(
        "sets",
        "Sets",
        "Which learners to keep",
        "A learner is admissible if no other is as good on every case and better on one. A "
        "complete set holds a winner of every case. A mixture draws one learner at random; "
        "nature's prior is the draw of cases that is hardest for it.",
        [
            Points(words.sets(record)),
            *[Fold("More smallest complete sets", [smallest])] * (len(record.complete_sets) > 3),
            Row(weights),
        ],
    )


def _weights(name: str, title: str, names: Sequence[str], weights: Floats) -> Table:
    order = [at for at in np.argsort(-weights, kind="stable") if weights[at] >= 0.0005]
    shares = [(names[at], weights[at]) for at in order[:_MOST_WEIGHTS]]
    if (rest := 1 - sum(share for _, share in shares)) >= 0.0005:
        shares.append(("all others", rest))
    rows = [[Cell(label), Cell(percent(share, 1), bar=share)] for label, share in shares]
    return Table(name, [title, "weight"], rows, "<>")


def _least(text: str, values: Floats, at: int) -> Cell:
    return Cell(text, strong=values[at] == values.min())


def _left_out(shown: int, count: int, what: str, file: str) -> list[str]:
    return [f"The page shows {shown:,} {what} of {count:,}; {file} has all."] * (shown < count)
