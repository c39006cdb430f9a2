"""The sections that let a reader trust a run and repeat it."""

import yaml

from arena.report import words
from arena.report.document.blocks import Block, Cell, Code, Fold, Points, Section, Table
from arena.report.document.privacy import without_folders
from arena.report.terminal import size_note
from arena.report.text import count_range, plural
from arena.report.view import View
from arena.tournament.failures import failure_line

_MOST_FAILURES = 50


def failures(view: View) -> Section | None:
    """Results from elsewhere do not say what failed."""
    record, loss = view.record, view.record.loss
    if not view.played:
        return None
    counts = [loss.replications, loss.failures, loss.one_class, loss.at_cap]
    rows = [
        [Cell(record.learners[at]), *(Cell(f"{each[at].sum():,}") for each in counts)]
        for at in view.learners
    ]
    header = ["learner", "fits", "failed", "on one class", "cases at the cap"]
    return Section(
        "failures",
        "Failures",
        f"{loss.failures.sum():,} of {plural(int(loss.replications.sum()), 'fit')} failed",
        "No fit is dropped or redrawn. A failed one counts as the majority rule. A training set "
        "with one class is no failure. The cap is max_replications.",
        [
            Points([failure_line(cell) for cell in record.failures[:_MOST_FAILURES]]),
            Table("failures", header, rows, "<>>>>"),
        ],
    )


def method(view: View) -> Section:
    provenance = without_folders(view.record.provenance)
    blocks: list[Block] = [Points(words.method(view.record))]
    if any(case.n for case in view.record.cases):
        blocks.append(Fold("The cases", [_cases(view)]))
    if view.played:
        again = "Saved as a file, `arena run` plays it again. Plugins and tables are not included."
        blocks.append(Fold("The tournament", [again, _as_yaml(provenance.pop("tournament"))]))
    if provenance := {key: value for key, value in provenance.items() if value}:
        title = "Versions and source hashes" if view.played else "Where the losses came from"
        blocks.append(Fold(title, [_as_yaml(provenance)]))
    return Section("method", "Method", "How this was measured", "", blocks)


def _cases(view: View) -> Table:
    rows = []
    for at in view.cases:
        case, played = view.record.cases[at], view.record.loss.replications[:, at]
        sizes = ("–" if n is None else f"{n:,}" for n in (case.dimension, case.n, case.test_size))
        counts = count_range(played)
        rows.append([*map(Cell, (case.name, case.strategy or "", *sizes, counts, size_note(case)))])
    header = ["case", "strategy", "features", "n", "test rows", "replications", "size"]
    return Table("cases", header, rows, "<<>>>><")


def _as_yaml(value: object) -> Code:
    return Code(
        yaml.safe_dump(
            value, sort_keys=False, allow_unicode=True, default_flow_style=None, width=96
        )
    )
