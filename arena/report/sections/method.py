"""The sections that let a reader trust a run and repeat it."""

from arena.report import words
from arena.report.blocks import Block, CodeBlock, Fold, Points, Section, TableBlock
from arena.report.text import count_range, percent, plural, without_folders
from arena.report.view import View
from arena.serialise import to_yaml

_MOST_FAILURES = 50


def fits(view: View) -> Section | None:
    """Each learner's time for a fit, and whatever went wrong in its fits."""
    result, loss = view.result, view.result.loss
    if not view.played:
        return None
    played = result.fit_losses.counts.T if result.fit_losses else loss.replications
    columns = {"fits": [f"{count:,}" for count in played.sum(axis=1)]}
    if (seconds := result.seconds_per_fit) is not None:
        columns["time for a fit"] = list(map(_duration, seconds))
    mishaps = {
        "failed": loss.failures,
        "inner fits failed": loss.inner_failures,
        "on one class": loss.one_class,
        "cases at max_replications": loss.at_cap,
    }
    for title, counts in mishaps.items():
        if counts is not None and counts.any():
            columns[title] = [f"{count:,}" for count in counts.sum(axis=1)]
    rows = [[view.name(at), *(column[at] for column in columns.values())] for at in view.ranking]
    caption = "Each learner's fits. A time includes the predictions, and is a mean over the cases."
    table = TableBlock("fits", ["learner", *columns], rows, "<" + ">" * len(columns), caption)
    if not loss.failures.any():
        return Section("fits", "Time", "What the fits took", "", [table])
    return Section(
        "fits",
        "Failures",
        f"{loss.failures.sum():,} of {plural(int(played.sum()), 'fit')} failed",
        "A failed fit is not dropped or redrawn. It counts as the constant rule, which says the "
        "commonest class or the mean.",
        [Points(list(map(str, result.failures[:_MOST_FAILURES]))), table],
    )


def _duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.2g}'):,g} {unit}"


def method(view: View, with_tournament: bool = False) -> Section:
    """`with_tournament` is for a result that `arena run` gives again from its provenance."""
    provenance = without_folders(view.result.provenance)
    tournament = provenance.pop("tournament", None)
    blocks: list[Block] = [Points(_how_measured(view))]
    if any(case.n for case in view.result.cases):
        blocks.append(Fold("The cases", [_cases(view)]))
    if tournament and with_tournament:
        again = "Saved as a file, `arena run` plays it again. Plugins and tables are not included."
        blocks.append(Fold("The tournament", [again, CodeBlock(to_yaml(tournament))]))
    if provenance := {key: value for key, value in provenance.items() if value}:
        title = "Versions and source hashes" if view.played else "Where the values came from"
        blocks.append(Fold(title, [CodeBlock(to_yaml(provenance))]))
    return Section("method", "Method", "How this was measured", "", blocks)


def _cases(view: View) -> TableBlock:
    rows = []
    for at in view.cases:
        case, played = view.result.cases[at], view.result.loss.replications[:, at]
        sizes = ("–" if n is None else f"{n:,}" for n in (case.dimension, case.n, case.test_size))
        rows.append([case.name, *sizes, count_range(played), words.size_note(case)])
    header = ["case", "features", "n", "test rows", "replications", "size"]
    return TableBlock("cases", header, rows, "<>>>><", "The cases, with their training rows n.")


def _how_measured(view: View) -> list[str]:
    """How the losses and the intervals came about."""
    result, counts = view.result, count_range(view.result.loss.replications)
    if view.played:
        sentences = [
            f"Each number is the {view.measure} on fresh rows of a model learned from n rows, "
            f"averaged over {counts} training sets, the replications. All learners saw the same "
            f"sets, drawn from seed {result.provenance['tournament']['seed']}.",
        ]
        if view.has_units:
            sentences.append(
                "Each case's losses are divided by that of the best constant prediction, so that "
                "targets in different units can be compared."
            )
        if any(case.rows for case in result.cases):
            sentences.append(
                "A table is split again each time, and the intervals allow for its few rows."
            )
        if not result.loss.failures.any():
            sentences.append(f"None of the {result.loss.replications.sum():,} fits failed.")
    else:
        counts += " measurement" if counts == "1" else " measurements"
        sentences = [
            f"The values were measured elsewhere, with {counts} of each learner on each case."
        ]
    if result.precision is not None:
        sentences.append(
            "Replications were added in rounds, until their noise in the largest gap between any "
            f"two learners was about ±{result.precision:g}."
        )
    if not view.has_intervals:
        return [*sentences, "There are no intervals, so any difference may be noise."]
    return [
        *sentences,
        f"The intervals on regrets rest on paired differences, and hold together with "
        f"{percent(result.confidence)} confidence. They allow for the maximum taken over cases.",
        f"Differences up to the margin of {result.margin:g} do not count against a learner.",
    ]
