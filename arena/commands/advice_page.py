"""Advice on a table in plain words, for the terminal and for the page."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from arena.arrays import Floats
from arena.commands.curves import curve_section
from arena.commands.models import without_folder
from arena.commands.size_page import criteria_section, enough_rows
from arena.commands.table_input import giveaway_names, giveaways, reading_section, what_was_read
from arena.game import Interval
from arena.report import figures
from arena.report.blocks import (
    Block,
    Card,
    Chart,
    CodeBlock,
    Document,
    Gallery,
    Medium,
    Points,
    Section,
    TableBlock,
    TableCell,
)
from arena.report.cautions import cautions
from arena.report.sections.method import method
from arena.report.text import count_range, joined, listed, number, percent, significant
from arena.report.view import View
from arena.tables.diagnostics import Diagnostics
from arena.tables.files.words import quote

if TYPE_CHECKING:
    from arena.commands.advise import Advice

_RARE_CLASS = 0.15


@dataclass(frozen=True)
class _Measure:
    """A loss as a reader sees it: a score where that is usual, and in the target's own units."""

    name: str
    values: Interval[Floats]  # [L]
    style: str = "decimal"  # or "share", or "units"

    def text(self, value: float) -> str:
        if self.style == "decimal":
            return number(value, 3)
        return percent(value, 1) if self.style == "share" else significant(float(f"{value:.3g}"))

    def span(self, at: int) -> str:
        return f"{self.text(self.values.low[at])} to {self.text(self.values.high[at])}"

    def of(self, at: int) -> str:
        return f"{self.text(self.values.estimate[at])} ({self.span(at)})"


def one_of(values: Interval[Floats], at: int) -> Interval[float]:
    return Interval(float(values.estimate[at]), float(values.low[at]), float(values.high[at]))


def document(result: "Advice", medium: Medium) -> Document:
    view, advice, table = View(result, medium), result.advice, result.table
    measures = [measure for name in advice.losses for measure in _measures(result, name)]
    answer = [*giveaways(table), _choice(result, view, measures[0]), _promise(result, measures)]
    if second := advice.with_giveaways:
        loss, measure = second.loss or second.error, result.measure
        assert loss is not None
        name, origin = measure.words, measure.score_origin
        if measures[0].name == "R²" and second.r2:  # so that the two answers can be compared
            name, shown = "R²", second.r2
        elif origin is None:
            shown = loss
        else:
            shown = Interval(origin - loss.estimate, origin - loss.high, origin - loss.low)
        answer.append(
            f"With {giveaway_names(table)}, use {second.learner}. Its {name} is about "
            f"{number(shown.estimate, 3)} ({number(shown.low, 3)} to {number(shown.high, 3)})."
        )
    code = CodeBlock(without_folder(advice.code) if view.is_shared else advice.code, "python")
    building = f"To build {advice.learner} with scikit-learn"

    def sections() -> Iterator[Section | None]:
        guide = (
            "A learner beats the baseline if its loss is lower, and either that gap or, for "
            "classes, its AUC is beyond noise. It is worse than the choice only beyond noise."
        )
        blocks = [_learners(result, view, measures[0]), _all_measures(result, measures)]
        yield Section("learners", "Learners", "How each learner did", guide, blocks)
        if advice.diagnostics:
            yield _predictions(result, advice.diagnostics)
        yield criteria_section(result.size, table)
        yield curve_section(result.size.subject, result.size.learning, result.size.n)
        yield reading_section(table, view)
        yield Section("model", "Model", building, "", [code])
        general = method(view)
        yield replace(general, blocks=[Points(_method(result)), *general.blocks[1:]])

    # Hints on a tournament's settings and intervals do not apply. Those on its fits do.
    played = View(replace(result, replications_needed=None, provenance={}), medium)
    return Document(
        question=f"Which learner to use for {result.size.subject}",
        answer=[*answer, enough_rows(result.size, table)],
        cautions=cautions(played),
        summary=[
            Points(what_was_read(table, view)),
            _learners(result, view, measures[0]),
            f"{building}:",
            code,
        ],
        outline=sections,
    )


def _measures(result: "Advice", loss: str) -> list[_Measure]:
    values, record = result.advice.losses[loss], result.under(loss).measure
    estimate, low, high = values.estimate, values.low, values.high
    if loss == "squared_error" and result.advice.r2:
        roots = Interval(*((part * record.scale[0]) ** 0.5 for part in (estimate, low, high)))
        return [
            _Measure("R²", result.advice.r2),
            _Measure("root mean squared error", roots, "units"),
        ]
    if loss == "absolute_error":
        own = Interval(*(part * record.scale[0] for part in (estimate, low, high)))
        return [_Measure("mean absolute error", own, "units")]
    if (origin := record.score_origin) is not None:
        values = Interval(origin - estimate, origin - high, origin - low)
    style = "share" if loss in ("error", "balanced_error") else "decimal"
    return [_Measure(record.words, values, style)]


def _choice(result: "Advice", view: View, measure: _Measure) -> str:
    advice = result.advice
    chosen = f"{advice.learner} ({advice.meanings[advice.learner]})"
    if not advice.beat_baseline:
        sentence = "No learner can be shown to beat the baseline, which ignores all the columns."
        if advice.learner == advice.baseline:
            return f"{sentence} None did clearly better by {measure.name}."
        return f"{sentence} By {measure.name} the choice is {chosen}, but its lead may be luck."
    losses = advice.losses[result.scored_by].estimate
    best = result.learners[int(losses.argmin())]
    why = f"It has the best {measure.name}"
    if best != advice.learner:
        why = f"It is the simplest whose {measure.name} is close to the best, that of {best}"
    beats = ", and it beats the baseline" if advice.learner in advice.beat_baseline else ""
    rivals = [name for name in advice.alike if name != advice.baseline]
    return joined(
        f"Use {chosen}. {why}{beats}.",
        f"These rows cannot tell it apart from {view.listed(rivals)}." if rivals else "",
    )


def _promise(result: "Advice", measures: list[_Measure]) -> str:
    advice, table, n = result.advice, result.table, result.cases[0].n or 0
    at, baseline = map(result.learners.index, (advice.learner, advice.baseline))
    expected = listed([f"{measure.name} {measure.of(at)}" for measure in measures])
    shown = next((measure for measure in measures if measure.name != "R²"), measures[0])
    is_rare = min(table.class_rows, default=table.rows) * (table.classes or 0) / 2 < (
        _RARE_CLASS * table.rows
    )
    return joined(
        f"On new rows, with {percent(result.confidence)} intervals, expect {expected}.",
        f"The baseline's {shown.name} is {shown.text(shown.values.estimate[baseline])}.",
        f"That is after training on {n:,} rows, so all of them may do better."
        if 2 * n < table.rows
        else "",
        "The likeliest class is seldom the rare one, so choose a threshold from the report."
        if is_rare and table.classes == 2 and advice.diagnostics and advice.beat_baseline
        else "",
    )


def _order(result: "Advice") -> list[int]:
    """The choice, and then the others from the best on."""
    ranked = result.advice.losses[result.scored_by].estimate.argsort(kind="stable").tolist()
    return list(dict.fromkeys([result.learners.index(result.advice.learner), *ranked]))


def _learners(result: "Advice", view: View, measure: _Measure) -> TableBlock:
    advice = result.advice
    standing = dict.fromkeys(advice.alike, "too close") | dict.fromkeys(advice.ahead, "just ahead")
    standing[advice.learner] = ""
    beats = dict.fromkeys(advice.beat_baseline, "yes") | {advice.baseline: ""}

    def row(at: int) -> list[TableCell | str]:
        name = result.learners[at]
        meaning = advice.meanings[name] if view.is_shared else ""
        return [
            TableCell(name, meaning, strong=name == advice.learner),
            measure.text(measure.values.estimate[at]),
            measure.span(at),
            standing.get(name, "worse"),
            beats.get(name, "not shown"),
        ]

    interval = f"{percent(result.confidence)} interval"
    header = ["learner", measure.name, interval, "against choice", "beats baseline"]
    caption = f"The {measure.name} on held-out rows, after training on {result.cases[0].n:,}."
    return TableBlock("learners", header, list(map(row, _order(result))), "<>><<", caption)


def _all_measures(result: "Advice", measures: list[_Measure]) -> TableBlock | str:
    if len(others := measures[1:]) == 0:
        return ""
    rows: list[list[TableCell | str]] = [
        [
            result.learners[at],
            *(TableCell(own.text(own.values.estimate[at]), f"({own.span(at)})") for own in others),
        ]
        for at in _order(result)
    ]
    header = ["learner", *(measure.name for measure in others)]
    caption = "The same fits by other measures, with their intervals."
    return TableBlock("measures", header, rows, "<".ljust(len(header), ">"), caption)


def _predictions(result: "Advice", found: Diagnostics) -> Section:
    table, learner = result.table, result.advice.learner
    title = f"How the predictions of {learner} hold up"
    guide = "Each row is predicted by models that were trained without it."
    if table.classes is None:
        lines = [
            "The line is the median error, and the bands hold half and nine tenths of the errors. "
            "A bend shows bias, and a funnel that some predictions are less certain than others."
        ]
        chart = Chart(
            "residuals",
            "Errors against predictions.",
            lambda width: figures.curves.residuals(found, width),
        )
        return Section("predictions", "Predictions", title, guide, [Gallery([Card(chart, lines)])])
    names = [*table.labels] if table.classes > 2 else ["", " or ".join(table.positive)]
    event = quote(names[1]) if table.classes == 2 else "the likeliest class"
    cards = [
        Card(
            Chart("roc", "The ROC curve.", lambda width: figures.curves.roc(found, names, width)),
            ["A lower threshold finds more of a class, and raises more false alarms."],
        ),
        Card(
            Chart(
                "calibration",
                "Observed against predicted.",
                lambda width: figures.curves.calibration(found, width),
            ),
            [f"Probabilities of {event} can be taken at face value if they lie on the diagonal."],
        ),
    ]
    blocks: list[Block] = [Gallery(cards), _decisions(found, names)]
    return Section("predictions", "Predictions", title, guide, blocks)


def _decisions(found: Diagnostics, names: list[str]) -> TableBlock:
    def share(value: Interval[float]) -> TableCell:
        return TableCell(percent(value.estimate, 0), f"({value.low:.0%} to {value.high:.0%})")

    rows: list[list[TableCell | str]] = [
        [
            names[decision.label] if decision.threshold is None else f"{decision.threshold:g}",
            share(decision.sensitivity),
            share(decision.specificity),
            "–" if math.isnan(decision.precision) else percent(decision.precision, 0),
        ]
        for decision in found.decisions
    ]
    first, call = "class", "Saying each class where the model does."
    if len(names) == 2:
        first, call = "threshold", f"Saying {quote(names[1])} from that probability on."
    caption = (
        f"{call} Sensitivity is the share of the class that is found, specificity the share of the "
        "other rows that is cleared, and precision the share of the calls that are right."
    )
    header = [first, "sensitivity", "specificity", "precision"]
    return TableBlock("thresholds", header, rows, "<>>>", caption)


def _method(result: "Advice") -> list[str]:
    advice, splits = result.advice, count_range(result.loss.replications)
    sentences = [
        f"The table was split at random {splits} times. Every learner trained on the same "
        f"{result.cases[0].n:,} rows of a split, and was scored on others. All filling, scaling "
        "and tuning was learned from the training rows alone.",
    ]
    if advice.margin:
        sentences += [
            f"Of the learners within {advice.margin:.2g} of the best {result.measure.words}, the "
            "simplest is chosen: a linear one, then one tree or neighbours, then the rest.",
            "The intervals allow for the table's few rows, and for having picked the best-looking "
            "learner. They hold for new rows of the same source, not for another place or time.",
        ]
    return sentences
