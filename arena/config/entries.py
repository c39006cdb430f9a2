"""The `strategies` of a tournament, with their sizes and search ranges."""

from collections.abc import Mapping
from typing import Any

from arena.config.declarations import (
    Declaration,
    Variant,
    as_declared,
    declarations,
    named_items,
    variants,
)
from arena.config.place import Place, brief
from arena.config.registry import Registry
from arena.contracts.params import REQUIRED, Parameter
from arena.contracts.strategy import Modifier, Strategy
from arena.errors import InputError, suggest
from arena.evaluation.layout import Sampling
from arena.tournament.design import MAX_CASES, SIZE, Entry, KLSize
from arena.tournament.ranges import default_ranges, named_range

KEYS = ("use", "params", "grid", "modifiers", "n", "sampling", "search")
Sizes = tuple[int | KLSize, ...]


def build_entries(
    section: Any, place: Place, registry: Registry, sizes: Sizes, sampling: Sampling
) -> tuple[Entry, ...]:
    """An entry for each distribution, in the order written. `sizes` and `sampling` are defaults."""
    entries: dict[str, Entry] = {}
    cases = 0
    for declaration in declarations(section, place, KEYS):
        fields, spot = declaration.fields, declaration.place
        own_sizes = build_sizes(fields["n"], spot / "n") if "n" in fields else sizes
        own_sampling = build_sampling(fields.get("sampling", sampling), spot / "sampling")
        for variant in variants(
            declaration, (MAX_CASES - cases) // len(own_sizes), f"{MAX_CASES:,} cases"
        ):
            if variant.label in entries:
                raise spot.error(f"Two strategies are called '{variant.label}'. Give them labels.")
            strategy = _strategy(declaration, variant, registry)
            search = _search(strategy, fields.get("search"), spot / "search")
            point = {str(key): variant.values[str(key)] for key in fields.get("grid") or ()}
            grid = (declaration.label, point) if point else None
            entries[variant.label] = Entry(
                variant.label, strategy, own_sizes, own_sampling, search, spot.prefix, grid=grid
            )
            cases += len(own_sizes)
    return tuple(entries.values())


def build_sampling(value: Any, place: Place) -> Sampling:
    if value not in ("iid", "fixed"):
        raise place.error(f"sampling cannot be {brief(value)}. {suggest(value, ['iid', 'fixed'])}")
    return "iid" if value == "iid" else "fixed"


def build_sizes(value: Any, place: Place) -> Sizes:
    sizes: list[int | KLSize] = []
    for spot, item in place.items(value):
        if isinstance(item, Mapping):
            options = spot.mapping(item, "`n`", ["kl"]).get("kl")
            sizes += _kl_sizes(
                (spot / "kl").mapping(options, "`kl`", KLSize.parameters), spot / "kl"
            )
        elif isinstance(item, str) and item.lower() == "kl":
            sizes.append(KLSize())
        elif (n := SIZE.accept(item)) is not REQUIRED:
            sizes.append(n)
        else:
            raise spot.error(f"n must be kl, {SIZE.allowed}, or a list of them, not {brief(item)}.")
    if not sizes:
        raise place.error("n needs at least one size.")
    return tuple(sizes)


def _kl_sizes(options: dict[str, Any], place: Place) -> list[KLSize]:
    if options.get("method") == "thesis":
        raise (place / "method").error(
            "Method 'thesis' reflects empty bins, and cannot size a tournament. "
            "Use histogram, parameter or expected."
        )
    scales = (place / "scale").items(options.pop("scale", 1))
    with place.blamed({key: place / key for key in KLSize.parameters}):
        return [KLSize(scale=scale, **options) for _, scale in scales]


def _strategy(declaration: Declaration, variant: Variant, registry: Registry) -> Strategy:
    use, place = declaration.fields.get("use", declaration.label), declaration.place
    own = {key: value for key, value in variant.values.items() if "." not in key}
    with (place / "use").blamed(variant.places):
        use = registry.find("strategy", use) if isinstance(use, str) else use
        for key in own.keys() & {"n", "sampling"} - getattr(use, "parameters", {}).keys():
            raise variant.places[key].error(
                f"`{key}` goes beside `params` and `grid`, not in them."
            )
        if isinstance(use, type) and issubclass(use, Strategy):
            strategy = use(**as_declared(own, use.parameters, place))
        elif isinstance(use, Strategy):
            strategy = use.vary(own)
        else:
            raise InputError(f"A strategy is a name or an arena.Strategy, not {brief(use)}.")
    strategy = _modified(
        strategy, declaration.fields.get("modifiers"), place / "modifiers", registry
    )
    declared = {key: parameter for key, (parameter, _) in strategy.settings().items()}
    of_modifiers = {key: value for key, value in variant.values.items() if key not in own}
    for key, value in as_declared(of_modifiers, declared, place).items():
        if key not in declared:
            hint = suggest(key, declared)
            raise variant.places[key].error(f"No modifier here has the setting '{key}'. {hint}")
        with variant.places[key].blamed():
            strategy = strategy.vary({key: value})
    return strategy


def _modified(strategy: Strategy, section: Any, place: Place, registry: Registry) -> Strategy:
    for use, values, where in named_items(section or [], place, "a modifier"):
        with where.blamed({key: where / key for key in values}):
            is_class = isinstance(use, type) and issubclass(use, Modifier)
            kind: Any = use if is_class else registry.find("modifier", str(use))
            strategy = kind(base=strategy, **as_declared(values, kind.parameters, where))
    return strategy


def _search(strategy: Strategy, value: Any, place: Place) -> dict[str, Parameter]:
    if value is None:
        return {}
    if value == "all":
        if not (ranges := default_ranges(strategy)):
            raise place.error(f"{strategy.name} has no bounded parameter to search.")
        return ranges
    if isinstance(value, Mapping):
        wanted = [(place / key, str(key), span) for key, span in value.items()]
    else:
        wanted = [(spot, str(key), None) for spot, key in place.items(value)]
    ranges = {}
    for spot, key, span in wanted:
        with spot.blamed():
            if key == "all":
                ranges = default_ranges(strategy) | ranges
            else:
                ranges[key] = named_range(strategy, key, span)
    return ranges
