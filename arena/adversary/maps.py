"""Who wins where, over two parameters: those of a grid, or two around a witness."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from arena.adversary.family import Candidate, Family
from arena.adversary.search import Search
from arena.adversary.simplest import Shrunk
from arena.adversary.space import evenly
from arena.contracts.params import Parameter
from arena.errors import InputError, suggest
from arena.game import CaseSummary
from arena.record import MapRecord
from arena.report.search import added_by
from arena.serialise import to_plain
from arena.tournament.cases import Case
from arena.tournament.design import MAX_N, Settings
from arena.tournament.ranges import named_range
from arena.tournament.rounds import Scoreboard, infer

# A cell may cost as much as four candidates, so a map has one for this many of the search's.
_CANDIDATES_FOR_A_CELL = 16
_SHORTEST_SIDE, _NAMED_SIDE, _LONGEST_SIDE = 5, 7, 9
_SIZE_REACH = 4  # If n is not searched, it runs from a quarter to four times the case's.

Cells = Mapping[tuple[Any, ...], tuple[CaseSummary, Case]]


def grid_maps(board: Scoreboard) -> list[MapRecord]:
    """One for each grid that varies two parameters, or one parameter and n."""
    grids: dict[str, list[tuple[dict[str, Any], CaseSummary, Case]]] = defaultdict(list)
    for case, summary in zip(board.cases, board.summaries, strict=True):
        if case.entry.grid and len(board.learners) > 1:
            label, values = case.entry.grid
            # KL sizes differ from point to point, so they are no axis.
            size = {} if case.kl and len(case.entry.sizes) == 1 else {"n": case.wanted_n}
            grids[label].append((size | to_plain(values), summary, case))
    maps = []
    for label, points in grids.items():
        every = {key: {repr(at[key]): at[key] for at, *_ in points} for key in points[0][0]}
        axes = {key: list(values.values()) for key, values in every.items() if len(values) > 1}
        cells = {
            tuple(repr(at[key]) for key in axes): (summary, case) for at, summary, case in points
        }
        if len(axes) == 2 and len(cells) == len(points) == math.prod(map(len, axes.values())):
            maps.append(_record(label, axes, cells, list(board.learners), board.settings))
    return maps


def mappable(families: Sequence[Family], keys: Sequence[str]) -> list[Family]:
    """The families that can vary both parameters. There must be one."""
    if isinstance(keys, str) or len(keys) != 2 or keys[0] == keys[1]:
        raise InputError("A map needs two different parameters, such as dim and n.")
    able, refusals = [], []
    for family in families:
        try:
            _widened(family, keys)
            able.append(family)
        except InputError as error:
            refusals.append(f"{family.name}: {error}")
    if not able:
        raise InputError(f"No family has a range for both {' and '.join(keys)}. In {refusals[0]}")
    return able


def witness_map(
    search: Search, shrunk: Shrunk | None, keys: Sequence[str] = ()
) -> MapRecord | None:
    """A map around a simplest witness, over `keys` or else the two parameters that matter most.

    Without `keys`, a search that is too short to afford one gets none.
    """
    side = math.isqrt(search.budget * len(search.families) // _CANDIDATES_FOR_A_CELL)
    side = min(side // 2 * 2 + 1, _LONGEST_SIDE)  # odd, so that the middle of a range is played
    if keys:
        able = mappable(search.families, keys)
        is_near = shrunk is not None and shrunk.candidate.family in able
        centre = shrunk.candidate if shrunk and is_near else able[0].variation({})
        return _played(search, centre, keys, max(side, _NAMED_SIDE))
    if shrunk is None or side < _SHORTEST_SIDE:
        return None
    family = shrunk.candidate.family
    ranked = dict.fromkeys([*shrunk.ranking, *family.origin, *(["n"] if family.has_size else [])])
    # Neither whether a modifier is added, nor the settings of one that is not.
    keys = [
        key
        for key in ranked
        if not added_by(key)
        and family.switches_for([key]).keys() <= shrunk.candidate.changes.keys()
    ]
    return _played(search, shrunk.candidate, keys[:2], side) if len(keys) > 1 else None


def _widened(family: Family, keys: Sequence[str]) -> Family:
    """The family, with a range for each of the parameters."""

    def span(key: str) -> Parameter:
        if key not in family.settings:
            owner, dot, _ = key.partition(".")
            is_absent = dot and not any(known.startswith(owner + dot) for known in family.settings)
            hint = f"If {owner} is a modifier, let the search add it: --modifier {owner}."
            raise InputError(
                f"there is no such parameter as '{key}'. "
                + (hint if is_absent else suggest(key, family.settings))
            )
        n = family.start.layout.n
        reach = [max(n // _SIZE_REACH, 1), min(n * _SIZE_REACH, MAX_N)]
        is_size = key == "n" and family.has_size
        return named_range(family.start.entry.strategy, key, reach if is_size else None)

    added = {key: span(key) for key in keys if key not in family.ranges}
    return replace(family, ranges=family.ranges | added) if added else family


def _played(search: Search, centre: Candidate, keys: Sequence[str], side: int) -> MapRecord:
    family = _widened(centre.family, keys)
    axes = {key: evenly(family.ranges[key], side) for key in keys}
    around = centre.changes | family.switches_for(keys)
    held = {key: value for key, value in around.items() if key not in keys}
    candidates = {
        tuple(map(repr, to_plain(point))): family.variation(
            held | dict(zip(keys, point, strict=True))
        )
        for point in product(*axes.values())
    }
    settings = search.engine.settings
    results = search.decide(
        list(candidates.values()), lambda cell: _is_decided(cell.summary, family.start, settings)
    )
    cells = {at: (results[c].summary, family.start) for at, c in candidates.items() if c in results}
    name = family.variation(held).name if held else family.name
    return _record(name, to_plain(axes), cells, search.names, settings)


def _is_decided(summary: CaseSummary, case: Case, settings: Settings) -> bool:
    return bool(infer([summary], [case], settings).essential)


def _record(
    name: str, axes: dict[str, list[Any]], cells: Cells, learners: Sequence[str], settings: Settings
) -> MapRecord:
    """`cells` are found by the `repr` of their two values, since a grid's may be lists."""
    best: dict[tuple[Any, ...], str] = {}
    decided = set()
    for at, (summary, case) in cells.items():
        best[at] = learners[int(summary.estimate.argmin())]
        if _is_decided(summary, case, settings):
            decided.add(at)
    across, down = axes.values()
    places = [[(repr(x), repr(y)) for y in down] for x in across]
    return MapRecord(
        name=name,
        axes=axes,
        best=[[best.get(at) for at in column] for column in places],
        decided=[[at in decided for at in column] for column in places],
    )
