"""What learners and strategies have in common in a tournament: labels, `params` and `grid`."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.config.place import Place, brief
from arena.contracts.params import Configurable, Parameter
from arena.errors import suggest
from arena.wrappers.wrapper import Wrapper

_LONGEST_LABEL = 200
_SHOWN_TYPES = (str, int, float, Path, list)
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}


@dataclass(frozen=True)
class Declaration:
    """One item of `learners` or `strategies`, in its long form."""

    label: str
    fields: dict[str, Any]
    place: Place


@dataclass(frozen=True)
class Variant:
    """One point of a declaration's grid."""

    label: str
    values: dict[str, Any]
    places: dict[str, Place]


def declarations(section: Any, place: Place, keys: Collection[str]) -> list[Declaration]:
    """The items of a mapping by label, or of a list, where labels are made up."""
    labelled: list[tuple[Any, Any, Place]] = []
    if isinstance(section, Mapping):
        labelled = [(label, value, place / label) for label, value in section.items()]
    elif section is not None:
        for spot, item in place.items(section):
            if isinstance(item, Mapping) and len(item) == 1 and next(iter(item)) not in keys:
                labelled += [(label, value, spot / label) for label, value in item.items()]
            else:
                labelled.append((label_for(item), item, spot))
    if not labelled:
        raise place.error(f"A tournament needs at least one item under `{place.keys[-1]}`.")
    return [_declaration(str(label), value, spot, keys) for label, value, spot in labelled]


def _declaration(label: str, value: Any, place: Place, keys: Collection[str]) -> Declaration:
    if not label.strip() or len(label) > _LONGEST_LABEL or not label.isprintable():
        raise place.error(
            f"A label must be 1 to {_LONGEST_LABEL} printable characters, not {brief(label)}."
        )
    if not isinstance(value, Mapping):
        return Declaration(label, {} if value is None else {"use": value}, place)
    for key in value:
        if key not in keys:
            hint = suggest(key, keys)
            hint = hint if hint.startswith("Did") else f"Parameters go under `params`. {hint}"
            raise (place / key).error(f"Unknown key '{key}' in '{label}'. {hint}")
    return Declaration(label, dict(value), place)


def label_for(item: Any) -> str:
    if isinstance(item, Mapping):
        kind = next((key for key in ("select", "pipeline") if key in item), "")
        params = item.get("params")
        return kind or _with_values(
            label_for(item.get("use")), params if isinstance(params, Mapping) else {}
        )
    if isinstance(item, Wrapper):
        return f"{label_for(getattr(item.learner, 'estimator', item.learner))}+{item.name}"
    if isinstance(item, Configurable):
        defaults = {key: declared.default for key, declared in item.parameters.items()}
        simple = {k: v for k, v in item.params.items() if isinstance(v, _SHOWN_TYPES)}
        name = f"{label_for(item.base)}+{item.name}" if hasattr(item, "base") else item.name
        return _with_values(name, {k: v for k, v in simple.items() if v != defaults[k]})
    if isinstance(item, type):
        return item.name if issubclass(item, Configurable) else item.__name__
    return " ".join(str(item).split()).removesuffix("()")[:_LONGEST_LABEL]


def _with_values(label: str, values: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, Path):
            return value.name
        if isinstance(value, float):
            return f"{value:.12g}"
        if isinstance(value, list | tuple):
            return f"({','.join(map(shown, value))})"
        return label_for(value) if isinstance(value, Mapping) and "use" in value else str(value)

    if not values:
        return label
    return f"{label}[{','.join(f'{key}={shown(value)}' for key, value in values.items())}]"


def variants(declaration: Declaration, room: int, limit: str) -> Iterator[Variant]:
    """`params` with each combination of `grid`. More than `room` of them is past the `limit`."""
    place = declaration.place
    params = (place / "params").mapping(declaration.fields.get("params"), "`params`")
    grid = (place / "grid").mapping(declaration.fields.get("grid"), "`grid`")
    for key in grid:
        if key in params:
            raise (place / "grid" / key).error(f"'{key}' is in both `params` and `grid`.")
    axes = grid_axes(grid, place / "grid")
    size = math.prod(map(len, axes.values()))
    if size == 0:
        raise (place / "grid").error("Each key of a grid needs at least one value.")
    if size > room:
        raise (place / "grid").error(
            f"'{declaration.label}' adds {size:,}, past the limit of {limit}."
        )
    fixed = {str(key): (place / "params" / key, value) for key, value in params.items()}
    for point in itertools.product(*axes.values()):
        varied = dict(zip(axes, point, strict=True))
        yield Variant(
            _with_values(declaration.label, {key: value for key, (_, value) in varied.items()}),
            {key: value for key, (_, value) in (fixed | varied).items()},
            {key: spot for key, (spot, _) in (fixed | varied).items()},
        )


def grid_axes(grid: Mapping[Any, Any], place: Place) -> dict[str, list[tuple[Place, Any]]]:
    """The values of each parameter, with their places."""
    for key, values in grid.items():
        if isinstance(values, str) and "," in values:
            raise (place / key).error(f"Write a list in square brackets: [{values}].")
    return {str(key): (place / key).items(values) for key, values in grid.items()}


def named_items(
    section: Any, place: Place, what: str
) -> Iterator[tuple[Any, dict[str, Any], Place]]:
    """What to use, its parameters and their place, for each item of a list of modifiers or losses.

    An item is a name, `{name: params}` or `{use: name, params: params}`.
    """
    for spot, item in place.items(section):
        if isinstance(item, Mapping) and "use" in item:
            fields = spot.mapping(item, what, ("use", "params"))
            steps = [(fields["use"], fields.get("params"), spot / "params")]
        elif isinstance(item, Mapping):
            steps = [(name, params, spot / name) for name, params in item.items()]
        else:
            steps = [(item, None, spot)]
        for use, params, where in steps:
            values = where.mapping(params, f"The parameters of {use}")
            yield use, {str(key): value for key, value in values.items()}, where


def as_declared(
    values: Mapping[str, Any], declared: Mapping[str, Parameter], place: Place
) -> dict[str, Any]:
    """Read `yes` and `no` as switches, and paths from the file's folder, where those are due."""

    def convert(value: Any, kinds: tuple[type, ...]) -> Any:
        if isinstance(value, str) and Path in kinds:
            return (place.folder / Path(value).expanduser()).absolute()
        return as_switch(value) if bool in kinds else value

    return {k: convert(v, declared[k].kinds) if k in declared else v for k, v in values.items()}


def as_switch(value: Any) -> Any:
    return _SWITCHES.get(value.lower(), value) if isinstance(value, str) else value
