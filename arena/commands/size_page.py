"""A size in plain words, for the terminal and for the page."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from arena.commands.curves import curve_section, curve_table, trends
from arena.commands.table_input import giveaway_names, giveaways, reading_section, what_was_read
from arena.report.blocks import Block, Document, Medium, Points, Section, TableBlock, TableCell
from arena.report.sections.method import method as method_section
from arena.report.sections.sizes import KL_FLAGS, kl_curves
from arena.report.text import joined, number, percent, plural
from arena.report.view import View
from arena.sample_size import SampleSize
from arena.sample_size.learning import LearningCurves, Target
from arena.sample_size.riley import RileySize
from arena.sample_size.sizing import COMFORTABLE
from arena.tables.summary import Summary

if TYPE_CHECKING:
    from arena.commands.size import Size, StudySize

_RILEY = {
    "shrinkage": "fitted effects are overstated by a tenth at most",
    "optimism": "the apparent R² flatters by 0.05 at most",
    "overall_risk": "the overall risk is known to within 0.05",
    "residual_deviation": "the residuals' spread is known to within a tenth",
}
_MISSED_SIGNAL = (
    "The KL size finds little linear signal, as happens with a rare class or many columns. There "
    "is some, so go by the other criteria and the measured curves."
)


def size_document(size: "Size", medium: Medium) -> Document:
    view, table, target = View(size.result, medium), size.table, size.learning.target
    answer = [*(giveaways(table) if table else ()), enough_rows(size, table)]
    if target:
        answer.append(_target(target, size.learning, size.bayes_error))
    if table and (whole := size.with_giveaways):
        found = f"the KL size is {plural(whole.n, 'row')}" if whole.n else "there is no KL size"
        answer.append(f"With {giveaway_names(table)}, {found}.")
    return Document(
        question=f"How many rows {size.subject} calls for",
        answer=answer,
        summary=[
            _criteria(size.riley, size.for_ten_events, size) if size.riley else "",
            curve_table(size.learning),
            _reaches(target) if target else "",
            Points(what_was_read(table, view) if table else []),
        ],
        outline=lambda: _sections(size, view),
    )


def study_document(study: "StudySize", medium: Medium) -> Document:
    riley, events, r2 = study.riley, "", "R²"
    if riley.prevalence is not None:
        events = f", with about {plural(math.ceil(study.needed * riley.prevalence), 'event')}"
        r2 = "Cox–Snell R²"
    answer = (
        f"Collect {plural(study.needed, 'row')}{events}. That is for a regression model with "
        f"{plural(riley.predictors, 'parameter')}, whose {r2} is expected to be "
        f"{riley.r2:.3g}. Forests, boosting and nets usually need more."
    )
    table = _criteria(riley, study.for_ten_events)
    return Document(
        question="How many rows the study needs",
        answer=[answer],
        summary=[table],
        outline=lambda: [Section("rows", "Rows", "What each criterion asks for", "", [table])],
    )


def enough_rows(size: "Size", table: Summary | None) -> str:
    """The sizes and the curves share one paragraph, so that neither is read alone."""
    opening = _verdict(size, table) if table and size.verdict else [_kl_sentence(size)]
    return joined(*opening, *_kl_cautions(size), *trends(size.learning, size.rows))


def _verdict(size: "Size", table: Summary) -> Iterator[str]:
    needed, have = size.needed or size.n, f"you have {table.rows:,}"
    if needed is None or (size.n is None and needed <= table.rows):
        yield f"Not enough rows to work out how many are needed: {have}. {size.reason}"
        return
    # Two digits, unless those would contradict the verdict.
    rounded = int(float(f"{needed:.2g}"))
    rounded = rounded if (rounded > table.rows) == (needed > table.rows) else needed
    opening = {"enough": "Enough rows", "borderline": "Barely enough rows"}
    yield (
        f"{opening.get(size.verdict or '', 'Not enough rows')}: {have}, and about {rounded:,} are "
        "needed for a linear model."
    )
    if size.verdict == "borderline" and table.units >= max(needed, COMFORTABLE * (size.n or 0)):
        curves = size.learning
        if curves.best not in curves.with_trend("falling"):  # which `trends` tells
            yield f"With many more, {curves.best} may still gain over {curves.delta:g}, if slowly."
    elif size.verdict == "borderline" and table.units >= needed:
        yield "That number is an estimate, so have half as many again to be safe."
    if table.classes and size.events_per_parameter is not None:
        each = float(f"{size.events_per_parameter:.2g}")
        yield (
            f"The rarest class has {plural(min(table.class_rows), 'row')}, or {each:,g} for each "
            "parameter."
        )
    if size.riley and not _has_linear_signal(size) and size.riley.n > table.rows:
        yield "A linear model finds next to no signal, so that number is only a rough guide."
    if table.units < table.rows:
        yield (
            f"Some rows belong together, so they count as between {table.units:,} and "
            f"{table.rows:,} independent ones."
        )


def _kl_sentence(size: "Size") -> str:
    if size.n is None:
        return f"There is no KL size for {size.subject}. {size.reason}"
    by = f", by the method '{size.method}'" if size.method in ("parameter", "thesis") else ""
    suits = (
        "" if size.warning or "weak_linear_signal" in size.flags else " It suits linear learners."
    )
    return f"The KL size of {size.subject} is about {plural(size.n, 'row')}{by}.{suits}"


def _kl_cautions(size: "Size") -> Iterator[str]:
    """A table's other criteria take over where the KL size is small or unsure."""
    for flag in size.flags:
        if flag == "weak_linear_signal" and _has_linear_signal(size):
            yield _MISSED_SIGNAL
        elif not size.riley:
            yield KL_FLAGS[flag]
    yield size.warning or ""


def _has_linear_signal(size: "Size") -> bool:
    curves, riley = size.learning, size.riley
    # Its R² times the rows is about χ² less its p degrees of freedom, whose deviation is √(2p).
    if riley and riley.r2 * (size.rows or 0) > 4 * math.sqrt(2 * riley.predictors):
        return True
    return curves.line_errs_below(float(curves.error.estimate[0, -1]))


def criteria_section(size: "Size", table: Summary | None) -> Section | None:
    if not (size.riley and table):
        return None
    guide = (
        f"The table has {plural(table.rows, 'row')} for "
        f"{plural(size.riley.predictors, 'parameter')}. They are enough if they meet every "
        "criterion, the KL size with half as many to spare, and if the best learner has stopped "
        "gaining from more."
    )
    criteria = _criteria(size.riley, size.for_ten_events, size)
    return Section("rows", "Rows", "Whether there are enough rows", guide, [criteria])


def _criteria(riley: RileySize, for_ten_events: int | None, kl: "Size | None" = None) -> TableBlock:
    events = "rows"
    if riley.prevalence is not None:
        events = "events" if riley.prevalence <= 0.5 else "non-events"
    asked = [("Riley", _RILEY[name], n) for name, n in riley.criteria.items()]
    asked.append(("rule of ten", f"there are ten {events} for each parameter", for_ten_events or 0))
    if kl and kl.n:
        aim = f"a linear model is within {kl.learning.delta:g} of its best"
        asked.insert(0, ("KL size", aim, kl.n))
    most = max(n for *_, n in asked)
    rows: list[list[TableCell | str]] = [
        [name, aim, TableCell(f"{n:,}", strong=n == most)] for name, aim, n in asked
    ]
    caption = "The rows that each criterion asks for."
    return TableBlock(
        "criteria", ["criterion", "so that", "rows"], rows, "<<>", caption, "the most"
    )


def _target(target: Target, curves: LearningCurves, bayes_error: float | None) -> str:
    goal, reach, largest = f"A loss of {target.error:g}", target.reach, curves.sizes[-1]
    if curves.score_origin is not None:
        goal += f" ({curves.measure} {curves.score_origin - target.error:g})"
    else:
        goal += f" in {curves.measure}"
    if reach.n is not None:
        if reach.n == curves.sizes[0]:
            return f"{goal} is reached by {target.learner} at the smallest size tried, {reach.n:,}."
        low = f"{reach.low:,}{' or fewer' if reach.low == curves.sizes[0] else ''}"
        high = f"{reach.high:,}" if reach.high else f"more than {largest:,}"
        return (
            f"{goal} is first reached by {target.learner}, at about {reach.n:,} training rows "
            f"({percent(curves.confidence)} interval {low} to {high})."
        )
    last = curves.error.estimate[:, -1]
    sentence = (
        f"{goal} is not reached by {largest:,} training rows, where the smallest is "
        f"{number(last.min(), 3)} ({curves.learners[last.argmin()]})."
    )
    if bayes_error is not None and target.error < bayes_error:
        return f"{sentence} No learner can reach it: the Bayes error is {number(bayes_error)}."
    if reach.low is not None:
        return f"{sentence} The intervals do not rule it out, from {reach.low:,} rows on."
    return sentence


def _sections(size: "Size", view: View) -> Iterator[Section | None]:
    yield criteria_section(size, size.table)
    yield curve_section(size.subject, size.learning, size.n)
    if target := size.learning.target:
        title = f"Rows for a loss of {target.error:g}"
        yield Section("target", "Target", title, "", [_reaches(target)])
    if kl := kl_curves(view, {size.subject: size}):
        yield replace(kl, blocks=[*kl.blocks, _kl_table(size)])
    if size.table:
        yield reading_section(size.table, view)
    yield method_section(view)


def _kl_table(size: SampleSize) -> Block:
    curves = size.curves
    named = {"generative": curves.generative, "discriminative": curves.discriminative}
    caption = "Mean divergence between two samples: jointly (generative), and within each class."
    if not curves.generative:
        named = {"divergence": curves.discriminative}
        caption = "Mean divergence by which one row moves logistic regression's posterior."
    if size.method == "expected":
        named = {"excess loss": curves.discriminative}
        caption = "What a linear model fitted to so many rows is expected to lose against its best."
    rows: list[list[TableCell | str]] = [
        [
            f"{m:,}",
            *(TableCell(number(curve[at]), strong=curve[at] <= limit) for curve in named.values()),
            number(limit),
        ]
        for at, (m, limit) in enumerate(zip(curves.sizes, curves.threshold, strict=True))
    ]
    header = ["rows", *named, "threshold"]
    return TableBlock("kl", header, rows, ">" * len(header), caption, "one under the threshold")


def _reaches(target: Target) -> TableBlock:
    rows = [
        [
            name,
            f"{reach.n:,}" if reach.n else "not reached",
            *(f"{n:,}" if n else "" for n in (reach.low, reach.high)),
        ]
        for name, reach in target.by_learner.items()
    ]
    caption = f"Training rows for a loss of {target.error:g}, with their interval."
    return TableBlock("target", ["learner", "rows", "low", "high"], rows, "<>>>", caption)
