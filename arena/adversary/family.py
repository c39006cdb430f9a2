"""A strategy with ranges, and the candidates that have been drawn from it."""

import sys
from collections.abc import Collection, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from arena.adversary.space import Space, Values, ends
from arena.arrays import Floats
from arena.contracts.params import REQUIRED, Parameter
from arena.contracts.strategy import Modifier, unwrap
from arena.contracts.streams import digest, stream
from arena.errors import InputError
from arena.evaluation.failures import Failure
from arena.report.search import SWITCH, assignment
from arena.serialise import to_plain
from arena.tournament.cases import Case
from arena.tournament.design import SIZE, Entry
from arena.tournament.engine import Engine
from arena.tournament.provenance import declare_entry
from arena.tournament.ranges import default_ranges

_INSIDE = 0.01  # of a bound: about two standard errors of a least loss that is sampled
_MOST_NAMED = 3  # changes in a case's name


@dataclass(frozen=True)
class Fault:
    """A plugin's failure on a case."""

    learner: str | None  # None for the strategy
    first: Failure
    in_play: bool = False  # on the streams that a tournament would use


@dataclass(eq=False)
class Candidate:
    """One member of a family, and what the search knows of it."""

    family: "Family"
    values: Values
    losses: Floats | None = None  # [L], from its first few replications
    halves: Floats | None = None  # [2, L], from either half of those
    noise: Floats | None = None  # [L], the standard error of each learner's regret in those
    difficulty: float | None = None  # its least possible loss, or else the best learner's
    refusal: str | None = None
    fault: Fault | None = None

    @property
    def excess(self) -> float:
        """How far it is too hard, or if negative too easy, as far as is known."""
        if self.family.difficulty is None or self.difficulty is None:
            return 0
        low, high = self.family.difficulty
        return self.difficulty - min(max(self.difficulty, low), high)

    @property
    def is_out_of_bounds(self) -> bool:
        return self.excess != 0

    @property
    def is_ruled_out(self) -> bool:
        return self.refusal is not None or self.fault is not None or self.is_out_of_bounds

    @property
    def is_usable(self) -> bool:
        return self.losses is not None and not self.is_ruled_out

    @cached_property
    def point(self) -> Floats:
        return self.family.space.point(self.values)

    @cached_property
    def changes(self) -> Values:
        """The values that set it apart from the starting case."""
        family = self.family
        idle = tuple(f"{m.name}." for m in family.stack if not self.values[f"{m.name}.{SWITCH}"])
        return {
            key: self.values[key]
            for key, start in family.origin.items()
            if self.values[key] != start and not key.startswith(idle)
        }

    @property
    def name(self) -> str:
        """As in a grid, `normal[dim=2,prior=0.1]`. Of many changes, it has the two largest."""
        family, keys, rest = self.family, list(self.changes), []
        if len(keys) > _MOST_NAMED:
            keys.sort(key=lambda key: -family.space.gap(key, self.values[key], family.origin[key]))
            keys, rest = sorted(keys[:2]), [f"+{len(keys) - 2}"]
        parts = [*(assignment(key, self.values[key]) for key in keys), *rest]
        return f"{family.start.entry.stem.removesuffix('n=')}{','.join(parts) or 'unchanged'}]"

    def entry(self, found_for: str | None = None) -> Entry:
        """The candidate as a case of its own. This runs the strategy's constructor."""
        start, (values, stacked, n) = self.family.start, self._parts()
        with redirect_stdout(sys.stderr):
            strategy = start.entry.strategy.vary(values)
            for kind, params in stacked.items():
                strategy = kind(base=strategy, **params)
        return Entry(self.name, strategy, (n,), start.entry.sampling, found_for=found_for)

    def declared(self) -> dict[str, Any]:
        """As it would stand under `strategies`, even if its constructor fails."""
        values, stacked, n = self._parts()
        declared = declare(self.family.start, values)
        for kind, params in stacked.items():
            declared.setdefault("modifiers", []).append({"use": kind.name, "params": params})
        return declared | {"n": n}

    def _parts(self) -> tuple[Values, dict[type[Modifier], Values], int]:
        """The changes to the strategy, the stacked modifiers with theirs, and the size."""
        family, values, stacked = self.family, dict(self.changes), {}
        for kind in (type(modifier) for modifier in family.stack):
            if values.pop(f"{kind.name}.{SWITCH}", False):
                own = [key for key in values if key.startswith(f"{kind.name}.")]
                stacked[kind] = {key.partition(".")[2]: values.pop(key) for key in own}
        if not family.sets_n:
            return values, stacked, family.start.layout.n
        values.pop("n", None)
        return values, stacked, self.values["n"]


@dataclass(eq=False)
class Family:
    """The cases of one entry, and the ranges around them."""

    cases: Sequence[Case]
    ranges: dict[str, Parameter]
    difficulty: Sequence[float] | None = None  # the bounds on that of its members
    stack: Sequence[Modifier] = ()  # what a member may add. Each modifies the starting case.
    candidates: dict[str, Candidate] = field(default_factory=dict, init=False)  # of the search
    sample: list[Candidate] = field(default_factory=list, init=False)  # those drawn at random
    was_left: bool = field(default=False, init=False)  # for families that paid more
    _variations: dict[str, Candidate] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.start, self.name = self.cases[0], self.cases[0].entry.name
        sizes = tuple(sorted(case.layout.n for case in self.cases))
        largest = self.start.layout.facts.largest_n
        self.settings = self.start.entry.strategy.settings()
        # A strategy's own parameter called n hides the training size.
        self.has_size = "n" not in self.settings
        if self.has_size and "n" not in self.ranges and len(sizes) > 1:
            self.ranges = self.ranges | {"n": Parameter(choices=sizes)}
        elif self.has_size and "n" in self.ranges and largest:
            low, high = (min(end, largest) for end in ends(self.ranges["n"]))
            self.ranges = self.ranges | {"n": replace(self.ranges["n"], low=low, high=high)}
        self.settings.setdefault("n", (replace(SIZE, doc="number of training rows"), sizes[0]))
        for modifier in self.stack:
            self._add_settings(modifier)
        self.sets_n, self.space = self.has_size and "n" in self.ranges, Space(self.ranges)
        # The starting case's values, which may lie outside the ranges.
        self.origin = {key: self.settings[key][1] for key in sorted(self.ranges)}
        spans = {key: repr(ends(span)) for key, span in self.ranges.items()}
        self.key = digest(self.start.layout.identity, self.start.entry.sampling, sizes, spans)

    def _add_settings(self, modifier: Modifier) -> None:
        doc = f"whether the modifier {modifier.name} is added"
        key, switch = f"{modifier.name}.{SWITCH}", Parameter(choices=(False, True), doc=doc)
        own = {k: v for k, v in modifier.settings().items() if k not in self.settings}
        ranges = {k: span for k, span in default_ranges(modifier).items() if k in own}
        self.settings |= own | {key: (switch, False)}
        self.ranges = ranges | {key: switch} | self.ranges

    def switches_for(self, keys: Collection[str]) -> Values:
        """What adds the stacked modifiers of these settings, which are idle without them."""
        owners = {key.partition(".")[0] for key in keys if "." in key}
        return {f"{each.name}.{SWITCH}": True for each in self.stack if each.name in owners}

    def stream(self, seed: int) -> np.random.Generator:
        return stream(seed, "adversary", self.key)

    def starts(self) -> list[Values]:
        """The searched values of the entry's own cases."""
        sizes = sorted(case.layout.n for case in self.cases)
        return [self.origin | {"n": n} for n in sizes] if self.sets_n else [self.origin]

    def candidate(self, values: Values, budget: int) -> Candidate | None:
        """The search's candidate with these values. A new one is admitted only within `budget`."""
        key = _key(values)
        if key not in self.candidates and len(self.candidates) < budget:
            self.candidates[key] = Candidate(self, values)
        return self.candidates.get(key)

    def has_tried(self, values: Values) -> bool:
        return _key(values) in self.candidates

    def variation(self, changes: Values) -> Candidate:
        """The starting case with some changes. It is no part of the search, nor of its budget."""
        values = self.origin | changes
        return self._variations.setdefault(_key(values), Candidate(self, values))

    def usable(self) -> tuple[list[Candidate], Floats]:
        """The candidates that may count, in the order tried, and their losses [N, L]."""
        usable = [each for each in self.candidates.values() if each.is_usable]
        return usable, np.array([each.losses for each in usable])


def families_of(
    engine: Engine, cases: Sequence[Case], modifiers: Sequence[type[Modifier]] = ()
) -> list[Family]:
    """A family for each entry among `cases`, in their order.

    An entry without ranges gets its strategy's declared ones. Members may add any of `modifiers`.
    """
    by_entry: dict[str, list[Case]] = {}
    for case in cases:
        by_entry.setdefault(case.entry.name, []).append(case)
    families = []
    for own in by_entry.values():
        entry = own[0].entry
        ranges = dict(entry.search or default_ranges(entry.strategy))
        _require_faithful_copies(engine, own[0], ranges)
        bounds = _safe_bounds(own[0], engine.settings.difficulty)
        families.append(Family(own, ranges, bounds, _stack(entry, modifiers)))
    for kind in set(modifiers) - {type(added) for family in families for added in family.stack}:
        raise InputError(
            f"The modifier {kind.name} can be added to none of the strategies: each has it "
            "already, or is of a kind that it refuses."
        )
    return families


def _safe_bounds(start: Case, bounds: Sequence[float] | None) -> Sequence[float] | None:
    """A search ends on a bound, so with an estimated difficulty it keeps a little inside."""
    exact = start.layout.facts.bayes_error
    if bounds is None or (exact is not None and exact == start.losses[0].least):
        return bounds
    low, high = bounds
    sizes = (abs(end) if np.isfinite(end) else 0 for end in bounds)
    above, below = (min(_INSIDE * size, (high - low) / 10) for size in sizes)
    return low + above, high - below


def _stack(entry: Entry, modifiers: Sequence[type[Modifier]]) -> list[Modifier]:
    stack, present = [], [modifier.name for modifier in unwrap(entry.strategy)[1]]
    for kind in dict.fromkeys(modifiers):
        with suppress(InputError), redirect_stdout(sys.stderr):
            stack += [] if kind.name in present else [kind(base=entry.strategy)]
    return stack


def free_name(name: str, taken: Collection[str]) -> str:
    """Names give only some changes, so two cases may ask for the same one."""
    names = (name if count == 1 else f"{name}-{count}" for count in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _require_faithful_copies(engine: Engine, start: Case, keys: Collection[str]) -> None:
    """A candidate is rebuilt from parameters, so any other state would be lost without a word."""
    entry, settings = start.entry, start.entry.strategy.settings()
    with suppress(TypeError), redirect_stdout(sys.stderr):
        copy = entry.strategy.vary({key: settings[key][1] for key in keys if key in settings})
        if engine.pack(engine.design.problem(copy)).fingerprint == start.parcel.fingerprint:
            return
    raise InputError(
        f"Cannot search '{entry.name}': its parameters alone do not rebuild it. Declare each "
        "setting with arena.param, and derive the rest from those in __post_init__."
    )


def declare(case: Case, changes: Values) -> dict[str, Any]:
    """A case in the words of a tournament file, with some settings changed and no defaults."""
    declared = declare_entry(replace(case.entry, sizes=(case.layout.n,), search={}))
    base, modifiers = unwrap(case.entry.strategy)
    parts = [declared, *declared.get("modifiers", ())]
    changes = dict(changes)
    # From the outside in: of two modifiers with one name, the settings are the outer one's.
    for plugin, part in reversed(list(zip([base, *modifiers], parts, strict=True))):
        prefix, params = "" if plugin is base else f"{plugin.name}.", {}
        for key, value in part["params"].items():
            default = plugin.parameters[key].default
            if prefix + key in changes:
                params[key] = to_plain(changes.pop(prefix + key))
            elif default is REQUIRED or value != to_plain(default):
                params[key] = value
        part["params"] = params
    return declared


def _key(values: Values) -> str:
    return repr(sorted(values.items()))
