"""The sections on a search: simplest failures, maps, typical regret, difficulty and progress."""

from collections.abc import Iterator

from arena.record import FamilyRecord, MapRecord, Simplest
from arena.report import figures, search
from arena.report.blocks import (
    Block,
    Card,
    Chart,
    Fold,
    Gallery,
    Points,
    Section,
    TableBlock,
    TableCell,
)
from arena.report.text import joined, listed, percent, plural, setting
from arena.report.view import MOST_PANELS, View

_LEARNERS_ON_A_SCREEN, _ROOM_FOR_CHANGES = 12, 34


def every(view: View) -> Iterator[Section | None]:
    for section in (simplest, maps, typical, difficulty, progress):
        yield section(view)


def one_table(view: View) -> list[Block]:
    """For the summary of a tournament whose search found failures. Otherwise empty."""
    result, record = view.result, view.result.search
    if record is None or not record.simplest or len(result.learners) > _LEARNERS_ON_A_SCREEN:
        return []
    failures = {found.learner: found for found in record.simplest}
    regret, mean = result.max_regret, record.typical_regret

    def row(at: int) -> Iterator[str]:
        yield view.name(at)
        reach = max(regret.high[at] - regret.estimate[at], regret.estimate[at] - regret.low[at])
        bounds = f" ±{view.number(reach, True)}" if view.has_intervals else ""
        yield view.number(regret.estimate[at], True) + bounds
        if mean:
            yield view.number(mean.estimate[at], True)
        if found := failures.get(result.learners[at]):
            yield f"{view.number(found.regret.estimate, True)} {_briefly(found)}"
        elif case := view.beaten_by(at)[1]:
            yield f"{view.number(regret.estimate[at], True)} {case}"
        else:
            yield ""

    header = ["learner", "max regret", *(["typical"] if mean else []), "simplest failure"]
    rows = [list(row(at)) for at in view.ranking]
    return [TableBlock("regrets", header, rows, "<>><" if mean else "<><")]


def _briefly(found: Simplest) -> str:
    """The family, and as many of the changes as fit on a line."""
    changes = [search.assignment(key, value) for key, value in found.changes.items()]
    shown = len(changes)
    while shown > 1 and len(found.family + ", ".join(changes[:shown])) > _ROOM_FOR_CHANGES:
        shown -= 1
    rest = f" +{len(changes) - shown}" if shown < len(changes) else ""
    return f"{found.family}: {', '.join(changes[:shown])}{rest}".rstrip(": ")


def simplest(view: View) -> Section | None:
    result = view.result
    if result.search is None or not result.search.simplest:
        return None
    places = {result.learners[at]: place for place, at in enumerate(view.by_safety)}
    failures = sorted(result.search.simplest, key=lambda found: places[found.learner])
    entries = search.as_entries({found.case: found.entry for found in failures}, view)
    return Section(
        "simplest",
        "Simplest failures",
        "The simplest way to make it lose" if len(failures) == 1 else "What makes each one lose",
        "The worst case that the search found was shrunk to the fewest changes, at round values, "
        "that keep about four fifths of its regret, and then measured again. Every other parameter "
        "has its starting value.",
        [
            Points([search.simplest_failure(view, found) for found in failures]),
            Fold("To paste into a tournament file", [entries]),
        ],
    )


def maps(view: View) -> Section | None:
    result = view.result
    records = [*([result.search.map] if result.search and result.search.map else []), *result.maps]
    if not records:
        return None
    return Section(
        "maps",
        "Maps",
        "Who wins where",
        "A cell is decided if its best learner is ahead of all others beyond that cell's own "
        f"{percent(result.confidence)} intervals.",
        [Gallery([_map_card(view, record) for record in records[:MOST_PANELS]])],
        key="A pale, hatched cell is undecided, and shows the best on the estimates. A blank one "
        "was not played: it was refused, failed, or broke the bounds on difficulty.",
    )


def _map_card(view: View, record: MapRecord) -> Card:
    cells = [
        best if is_decided else None
        for column in zip(record.best, record.decided, strict=True)
        for best, is_decided in zip(*column, strict=True)
        if best
    ]
    wins = [f"{name} wins {cells.count(name)}" for name in view.result.learners if name in cells]
    tally = view.listed([*wins, *([f"{cells.count(None)} undecided"] if None in cells else [])])
    over = f"over {listed(list(record.axes))}"
    chart = Chart(
        f"map-{record.name}",
        f"The best learner on {record.name}, {over}.",
        lambda width: figures.maps.winners(view, record, width),
    )
    said = f"Of {plural(len(cells), 'cell')} {over}: {tally or 'none played'}."
    return Card(chart, small_print=[said], title=record.name)


def typical(view: View) -> Section | None:
    result, record = view.result, view.result.search
    if record is None or (mean := record.typical_regret) is None:
        return None
    families = [family for family in record.families if family.members]

    def bounds(low: float, high: float) -> list[str]:
        return [view.span(low, high)] if view.has_intervals else []

    interval = [f"{percent(result.confidence)} interval"] if view.has_intervals else []
    overall = [
        [view.name(at), view.number(mean.estimate[at]), *bounds(mean.low[at], mean.high[at])]
        for at in sorted(view.ranking, key=mean.estimate.__getitem__)
    ]
    by_family = [
        [
            f"{name} on {family.name}",
            view.number(own.estimate),
            *bounds(own.low, own.high),
            *map(view.number, family.quantiles[name]),
        ]
        for family in families
        for name, own in sorted(family.typical_regret.items(), key=lambda item: item[1].estimate)
    ]
    header = ["learner", "mean regret", *interval]
    caption = f"Regret in {view.measure} on random members"
    tables = [
        TableBlock(name, titles, rows, "<".ljust(len(titles), ">"), f"{caption}{ending}.")
        for name, titles, rows, ending in (
            ("typical", header, overall, ", with every family weighing the same"),
            (
                "typical-by-family",
                [*header, "median", "90% quantile"],
                by_family,
                " of each family",
            ),
        )
    ]
    kept = " Only those within the bounds on difficulty count." if record.difficulty else ""
    return Section(
        "typical",
        "Typical regret",
        "What each one loses on a random member",
        "The maximum regret guards against the worst member of a family. The mean regret is what "
        "to expect if nature draws one at random: each parameter independently, and uniformly on "
        f"its range.{kept}",
        [
            tables[0],
            search.no_typical_regret(view),
            Fold("By family", [tables[1], Points(list(map(_measure, families)))]),
        ],
    )


def _measure(family: FamilyRecord) -> str:
    return f"{family.name}: {plural(family.members, 'member')}, with {_ranges(family)}."


def _ranges(family: FamilyRecord) -> str:
    return ", ".join(
        f"the modifier {search.added_by(key)} or not"
        if search.added_by(key)
        else f"{key} in [{', '.join(map(setting, values))}]"
        + (" (log scale)" if key in family.log_scale else "")
        for key, values in family.ranges.items()
    )


def difficulty(view: View) -> Section | None:
    result = view.result
    if result.search is None or not result.search.by_difficulty:
        return None
    columns = {"any": result.max_regret.estimate.tolist()}
    columns |= {
        f"{hard.difficulty:g} or more": hard.max_regret for hard in result.search.by_difficulty
    }
    rows = [
        [
            TableCell(view.name(at)),
            *(
                TableCell(view.number(own[at]), strong=own[at] == min(own))
                for own in columns.values()
            ),
        ]
        for at in view.ranking
    ]
    header, across = ["learner", *columns], "difficulty"
    caption = f"The largest regret found in {view.measure}, by the difficulty of the cases."
    align = "<".ljust(len(header), ">")
    return Section(
        "difficulty",
        "Difficulty",
        "Without the easy cases",
        "A case's difficulty is the least possible loss on it, or the best learner's where that is "
        "not known. The search did not aim at the harder cases, so their regrets are estimates, "
        "and may be well short of the worst. Set `difficulty` to search them in earnest.",
        [
            joined(*search.changes_with_difficulty(view)),
            TableBlock("by-difficulty", header, rows, align, caption, "the safest", across),
        ],
    )


def progress(view: View) -> Section | None:
    """What was found, in a tournament or a challenge, and how far each search had come."""
    result, record = view.result, view.result.search
    if record is None:
        return None
    blocks: list[Block] = [Points([*search.outcome(view), *search.progress(record.families)])]
    if (fixed := record.fixed_max_regret) is None:
        blocks.insert(0, f"{search.effort(record.families)} {search.ATTACK_BOUND}")
    elif record.found:
        regrets = [
            [view.name(at), *(view.number(own.estimate[at]) for own in (fixed, result.max_regret))]
            for at in view.ranking
        ]
        found = [
            [case.name, case.found_for, ", ".join(f"{k}={v}" for k, v in case.values.items())]
            for case in record.found
        ]
        blocks += [
            TableBlock(
                "search-regrets",
                ["learner", "without the search", "with it"],
                regrets,
                "<>>",
                f"Maximum regret in {view.measure}, without and with the cases that were found.",
            ),
            TableBlock(
                "found",
                ["case", "found for", "searched parameters"],
                found,
                "<<<",
                "The cases that the search added.",
            ),
            Fold(
                "The same, to paste into a tournament file, as in found.yaml",
                [search.as_entries({case.name: case.entry for case in record.found}, view)],
            ),
        ]
    cards = [_card(view, family) for family in record.families if family.evaluated and family.best]
    hint = search.replay_hint(view, search.failures_of(record.families))
    return Section(
        "search",
        "Search",
        "What the search found",
        "",
        [*blocks, Gallery(cards[:MOST_PANELS]), *hint],
        key="The curves are each learner's largest regret so far, as the search saw it. They are "
        "optimistic: everywhere else, the cases found are measured again.",
    )


def _card(view: View, family: FamilyRecord) -> Card:
    chart = Chart(
        f"search-{family.name}",
        f"The largest regrets found in {family.name}, against the candidates tried.",
        lambda width: figures.curves.search_progress(view, family, width),
    )
    lines = [f"Searched: {_ranges(family)}."]
    if family.out_of_bounds:
        lines.append(f"Too easy or too hard: {plural(family.out_of_bounds, 'candidate')}.")
    return Card(chart, small_print=lines, title=family.name)
