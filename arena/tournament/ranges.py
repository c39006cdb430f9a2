"""The ranges over which the adversary may vary a strategy.

A range is a `Parameter` with either `choices`, or `low`, `high`, `log` and one numeric kind.
"""

from dataclasses import replace
from typing import Any

from arena.contracts.params import REQUIRED, Parameter
from arena.contracts.strategy import Strategy
from arena.errors import InputError, suggest
from arena.tournament.design import SIZE


def default_ranges(strategy: Strategy) -> dict[str, Parameter]:
    """The declared range of each setting that has one, and has not opted out."""
    return {
        key: found
        for key, (declared, _) in strategy.settings().items()
        if (found := default_range(declared))
    }


def default_range(declared: Parameter) -> Parameter | None:
    return None if declared.search is False else _declared_range(declared)


def named_range(strategy: Strategy, key: str, span: Any) -> Parameter:
    """The range of one setting or of n: `[low, high]`, a list of choices, or None for its own."""
    known = {"n": SIZE} | {name: declared for name, (declared, _) in strategy.settings().items()}
    if key not in known:
        raise InputError(
            f"Cannot search '{key}': there is no such parameter. {suggest(key, [*known, 'all'])}"
        )
    declared = known[key]
    if span is None or span == "all":
        found = None if declared is SIZE else _declared_range(declared)
        if found is None:
            raise InputError(f"'{key}' has no range of its own. Give one, as {key}: [low, high].")
        return found
    values = list(span) if isinstance(span, list | tuple) else [span]
    for value in values:
        if declared.accept(value) is REQUIRED:
            raise InputError(f"'{key}' must be {declared.allowed}, so it cannot be {value!r}.")
    values = [declared.accept(value) for value in values]
    if not _numeric(declared) and values:
        return Parameter(choices=tuple(values))
    if (
        len(values) != 2
        or not all(isinstance(v, int | float) for v in values)
        or values[0] >= values[1]
    ):
        raise InputError(f"The range of '{key}' must be [low, high], not {span!r}.")
    return replace(_numeric(declared) or declared, low=values[0], high=values[1])


def _declared_range(declared: Parameter) -> Parameter | None:
    if numeric := _numeric(declared):
        low, high = declared.search or (declared.low, declared.high)
        if low is not None and high is not None and low < high:
            return replace(numeric, low=low, high=high)
    choices = (False, True) if bool in declared.kinds else declared.choices
    return Parameter(choices=choices) if len(choices) > 1 else None


def _numeric(declared: Parameter) -> Parameter | None:
    kind = next((kind for kind in (float, int) if kind in declared.kinds), None)
    return Parameter(log=declared.log, kinds=(kind,)) if kind else None
