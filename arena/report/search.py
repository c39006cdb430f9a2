"""A search in sentences, and its cases as YAML."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from arena.record import FailedCandidate, FamilyRecord, SearchRecord, Simplest
from arena.report.blocks import Block, CodeBlock, Points
from arena.report.text import joined, listed, percent, plural, setting, without_folders
from arena.report.view import View
from arena.serialise import to_yaml

ATTACK_BOUND = "Up to noise, the regret is a lower bound on the supremum: others could cost more."
HOW_TO_REPLAY = "To debug a failure, add its case to the file and use `arena replay`:"
SWITCH = "applied"  # the setting of a stacked modifier that puts it to use
_SPARE_LINES, _LINES_OF_A_SELECTOR = 4, 3
_MOST_EXPLAINED = 3  # changes, in a summary


def findings(view: View) -> list[str]:
    """Paragraphs on a tournament's search: the safest learner's simplest failure, and the rest."""
    result, search = view.result, view.result.search
    if search is None or search.fixed_max_regret is None:
        return []
    first = [found for found in search.simplest if found.learner == result.choice[0]]
    if _is_crowded(view):
        simplest = (simplest_failure(view, found, is_terse=True) for found in first)
        return [joined(*simplest, *_outcome_briefly(view, search))]
    return [*(simplest_failure(view, found) for found in first), joined(*outcome(view))]


def _is_crowded(view: View) -> bool:
    """Whether a summary needs most of its screen for the learners and the selectors."""
    lines = len(view.result.learners) + _LINES_OF_A_SELECTOR * len(view.result.selectors)
    return view.medium == "summary" and lines > _SPARE_LINES


def simplest_failure(view: View, found: Simplest, is_terse: bool = False) -> str:
    """`is_terse` after a sentence that has named the measure and the confidence."""
    regret, where = found.regret, f"on {found.family} as it stands"
    if found.changes:
        is_brief = view.medium == "summary" and len(found.changes) > _MOST_EXPLAINED
        where = f"on {found.family} when {conditions(found, with_meanings=not is_brief)}"
    size, interval = view.number(regret.estimate), view.span(regret.low, regret.high)
    if not is_terse:
        size += f" in {view.measure}"
        interval = f"{percent(view.result.confidence)} interval {interval}"
    size += f" ({interval})" if view.has_intervals else ""
    verb = "loses" if regret.low > 0 else "may lose"
    return f"{found.learner} {verb} {size} to {found.rival} {where}."


def conditions(found: Simplest, with_meanings: bool = True) -> str:
    """Such as "dim (number of features) is 12 and prior (probability of class 1) is 0.1"."""
    said: list[str] = []
    for key, value in found.changes.items():
        meaning = found.meanings[key].rstrip(". ") if with_meanings else ""
        if modifier := added_by(key):
            said.insert(0, f"the modifier {modifier} is added")
        else:
            said.append(f"{key}{f' ({meaning})' if meaning else ''} is {setting(value)}")
    return listed(said, len(said))


def added_by(key: str) -> str:
    """The modifier that this setting adds to a family. Empty for any other setting."""
    modifier, _, own = key.partition(".")
    return modifier if own == SWITCH else ""


def assignment(key: str, value: Any) -> str:
    """Such as `dim=2`, or `+outliers` for a modifier that the search added."""
    modifier = added_by(key)
    return f"+{modifier}" if modifier and value is True else f"{key}={setting(value)}"


def typically(view: View, learner: str) -> str:
    search, at = view.result.search, view.result.learners.index(learner)
    if search is None or (mean := search.typical_regret) is None:
        return no_typical_regret(view)
    bounds = f" ({view.span(mean.low[at], mean.high[at])})" if np.isfinite(mean.high[at]) else ""
    return f"On random members its mean regret is {view.number(mean.estimate[at])}{bounds}."


def no_typical_regret(view: View) -> str:
    """Why some families have none. Empty if all have one."""
    families = view.result.search.families if view.result.search else []
    if not (lacking := [family.name for family in families if not family.members]):
        return ""
    where = f" on {view.listed(lacking)}" if len(lacking) < len(families) else ""
    if all(case.rows for case in view.result.cases):
        return f"There is no typical regret{where}: a table's members all share its rows."
    tables = ", and tables have none" if any(case.rows for case in view.result.cases) else ""
    return f"There is no typical regret{where}: the budget gave too few random members{tables}."


def closing(view: View, points: Sequence[str]) -> list[Block]:
    """The end of a tournament's summary. A crowded one has no room for a blank line."""
    if view.result.search and _is_crowded(view):
        return [Points([*points, where_the_rest_is(view)])]
    return [Points(list(points)), where_the_rest_is(view)]


def where_the_rest_is(view: View) -> str:
    """The last line of a summary."""
    result = view.result
    if result.maps or (result.search and result.search.map):
        return "The report maps who wins where. For the rest: --full, or to_text(full=True)."
    return "For the rest, open the report or use --full; in Python, to_text(full=True)."


def _outcome_briefly(view: View, search: SearchRecord) -> Iterator[str]:
    added = f"{plural(len(search.found), 'case')}{' (found.yaml)' if search.found else ''}"
    earlier = _earlier_winner(view, search)
    winner = f"; without them {view.result.learners[earlier]} led" if earlier is not None else ""
    yield f"The search added {added}{winner}."
    rising = [family.name for family in search.families if not family.levelled_off]
    advice = (
        f": raise search_budget, as {view.listed(rising)} had not levelled off" if rising else ""
    )
    yield f"Others could cost more{advice}."
    yield from changes_with_difficulty(view)[:1]
    if search.typical_regret is None:
        yield no_typical_regret(view)


def _earlier_winner(view: View, search: SearchRecord) -> int | None:
    """The safest learner without the found cases, if it is the safest no longer."""
    assert search.fixed_max_regret is not None
    earlier = int(search.fixed_max_regret.estimate.argmin())
    return None if view.result.learners[earlier] in view.result.choice else earlier


def outcome(view: View) -> list[str]:
    """What the search of a tournament added, and what that changed."""
    result, search = view.result, view.result.search
    if search is None or (fixed := search.fixed_max_regret) is None:
        return []
    names = {case.name for case in search.found}
    data = sorted({fresh_data(bool(case.rows)) for case in result.cases if case.name in names})
    added = f", measured on {listed(data)} and listed in found.yaml" if names else ""
    bounds = search.difficulty
    within = f" of difficulty {bounds[0]:g} to {bounds[1]:g}" if bounds else ""
    sentences = [f"{effort(search.families)} It added {plural(len(names), 'case')}{within}{added}."]
    if (earlier := _earlier_winner(view, search)) is not None:
        is_open = result.learners[earlier] in result.contenders
        sentences.append(
            f"That {'may have changed' if is_open else 'changed'} the winner: without them "
            f"{result.learners[earlier]} had the smallest maximum regret, "
            f"{view.number(fixed.estimate[earlier])}, and now it has "
            f"{view.number(result.max_regret.estimate[earlier])}."
        )
    bound = "Each maximum regret is a lower bound on the supremum over the families."
    lacking = no_typical_regret(view) if search.typical_regret is None else ""
    return [*sentences, bound, *changes_with_difficulty(view)[:1], *filter(None, [lacking])]


def changes_with_difficulty(view: View) -> list[str]:
    """Each difficulty from which another learner is the safest, by more than the margin."""
    result, leader, said = view.result, view.by_safety[0], []
    for hard in result.search.by_difficulty if result.search else ():
        regrets, best = hard.max_regret, int(np.argmin(hard.max_regret))
        if regrets[leader] - regrets[best] > result.margin:
            said.append(
                f"Of the cases seen with a difficulty of {hard.difficulty:g} or more, "
                f"{result.learners[best]} loses least, {view.number(regrets[best])}: set "
                "`difficulty` to search those."
            )
            leader = best
    return said


def cautions(view: View) -> list[str]:
    """For a summary, which has no section to say so: the searches that fell short."""
    families = view.result.search.families if view.result.search else []
    short = [family for family in families if family.failed or not family.levelled_off]
    if _is_crowded(view):
        return unusable(short)
    return progress(short) if view.medium == "summary" else []


def fresh_data(is_table: bool) -> str:
    return "new splits of the same rows" if is_table else "fresh data"


def effort(families: Sequence[FamilyRecord]) -> str:
    tried = sum(max(family.evaluated, default=0) for family in families)
    names = listed([family.name for family in families])
    return f"The search tried {plural(tried, 'candidate')} from {names}."


def progress(families: Sequence[FamilyRecord]) -> list[str]:
    """Whether each search had levelled off, and which candidates it could not use."""
    exhausted = [each.name for each in families if each.exhausted]
    level = [each.name for each in families if each.levelled_off and not each.exhausted]
    rising = [each.name for each in families if not (each.levelled_off or each.was_left)]
    left = [each.name for each in families if each.was_left and not each.levelled_off]
    said = [
        f"It tried every member of {listed(exhausted)}." if exhausted else "",
        f"It had levelled off on {listed(level)}." if level else "",
        f"It had not levelled off on {listed(rising)}: raise the budget." if rising else "",
        f"It left {listed(left)} early, for families that paid more." if left else "",
    ]
    return [*filter(None, said), *unusable(families)]


def unusable(families: Sequence[FamilyRecord]) -> list[str]:
    """The candidates that were refused, or on which a plugin failed."""
    said = []
    for family in families:
        if family.out_of_bounds == max(family.evaluated, default=0) > 0:
            said.append(f"No candidate of {family.name} lay within the bounds of `difficulty`.")
        if family.refused:
            count = plural(family.refused, "candidate")
            said.append(f"Refused in {family.name}: {count}. The first: {family.refusal}")
        if family.failed:
            count = plural(family.failed, "candidate")
            said.append(f"A plugin failed on {count} of {family.name}, which did not count.")
            said += map(str, family.failures)
    return said


def failures_of(families: Sequence[FamilyRecord]) -> list[FailedCandidate]:
    return [each for family in families for each in family.failures]


def as_entries(entries: Mapping[str, Mapping[str, Any]], view: View | None = None) -> CodeBlock:
    """The `strategies` of a tournament file, with every digit."""
    brief = {name: {k: v for k, v in entry.items() if v} for name, entry in entries.items()}
    is_shared = view and view.is_shared
    return CodeBlock(to_yaml({"strategies": without_folders(brief) if is_shared else brief}))


def replay_hint(view: View, failures: Sequence[FailedCandidate]) -> list[Block]:
    if not failures:
        return []
    return [HOW_TO_REPLAY, as_entries({case.name: case.entry for case in failures}, view)]
