"""The `learners` of a tournament."""

from collections.abc import Mapping, Sequence
from typing import Any

from arena.config.declarations import (
    Declaration,
    Variant,
    as_declared,
    as_switch,
    declarations,
    grid_axes,
    variants,
)
from arena.config.estimators import (
    check_estimator,
    estimator_class,
    read_estimator,
    read_parameter,
    read_pipeline,
)
from arena.config.losses import build_losses
from arena.config.place import Place, brief
from arena.config.registry import Registry
from arena.contracts.learner import Learner
from arena.contracts.loss import Loss
from arena.errors import InputError, suggest
from arena.tournament.design import MAX_LEARNERS
from arena.wrappers.decisions import Cheapest
from arena.wrappers.estimator import Estimator
from arena.wrappers.selector import ESTIMATE_KEYS, Selector, Tuned, prepared
from arena.wrappers.wrapper import Imputed, Wrapper

KINDS = ("use", "pipeline", "select")
SWITCHES = ("standardize", "calibrate")
_PICKING = (*ESTIMATE_KEYS, "loss")  # how `select` and `tune` judge their candidates
KEYS = (*KINDS, "params", "grid", *SWITCHES, "impute", "decide", "tune", *_PICKING)
DECISIONS = ("own", "cheapest")


def build_learners(
    section: Any, place: Place, registry: Registry, losses: Sequence[Loss]
) -> dict[str, Learner]:
    """Each player by label, in the order written."""
    declared = declarations(section, place, KEYS)
    groups: dict[str, dict[str, Learner]] = {}
    labels: set[str] = set()
    # Selectors come last, so that they can name learners from anywhere in the file.
    for declaration in sorted(declared, key=lambda declaration: "select" in declaration.fields):
        _check_keys(declaration)
        fields, spot = declaration.fields, declaration.place
        if declaration.label in groups:
            raise spot.error(f"Two learners are called '{declaration.label}'. Give them labels.")
        group, room = {}, MAX_LEARNERS - len(labels)
        for variant in variants(declaration, room, f"{MAX_LEARNERS} learners"):
            if variant.label in labels:
                raise spot.error(f"Two learners are called '{variant.label}'.")
            labels.add(variant.label)
            if "select" in fields:
                if isinstance(fields["select"], Mapping):
                    pool = build_learners(fields["select"], spot / "select", registry, losses)
                else:
                    pool = _named_learners(fields["select"], spot / "select", groups)
                learner = _selector(declaration, variant, pool, registry)
            else:
                with (spot / "use").blamed(variant.places):
                    learner = _learner(declaration, variant, registry)
                learner = prepared(learner, **_switches(declaration))
            with spot.blamed({key: spot / key for key in fields}):
                learner = _tuned(_deciding(learner, declaration), declaration, variant, registry)
                learner = Imputed(learner=learner) if _switch(declaration, "impute") else learner
                group[variant.label] = learner.for_losses(losses)
        groups[declaration.label] = group
    return {label: learner for item in declared for label, learner in groups[item.label].items()}


def _check_keys(declaration: Declaration) -> None:
    kinds = [kind for kind in KINDS if kind in declaration.fields]
    if len(kinds) > 1:
        raise (declaration.place / kinds[1]).error(f"Give `{kinds[0]}` or `{kinds[1]}`, not both.")
    tunes = "tune" in declaration.fields
    if tunes and kinds == ["select"]:
        raise (declaration.place / "tune").error(
            "Give `tune` to the learners that it selects from."
        )
    for key in _PICKING:
        if key in declaration.fields and kinds != ["select"] and not tunes:
            raise (declaration.place / key).error(f"`{key}` goes only with `select` or `tune`.")


def _learner(declaration: Declaration, variant: Variant, registry: Registry) -> Learner:
    use, place = declaration.fields.get("use", declaration.label), declaration.place
    if "pipeline" in declaration.fields:
        use = read_pipeline(declaration.fields["pipeline"], place / "pipeline")
    elif isinstance(use, str):
        if "." in use and use not in registry.names("learner"):
            use = _class_at(use, registry)
        else:
            use = registry.find("learner", use)
    if isinstance(use, Learner):
        return use.with_parameters(variant.values) if variant.values else use
    if isinstance(use, type) and issubclass(use, Learner):
        return use(**as_declared(variant.values, use.parameters, place))
    if not (hasattr(use, "fit") and hasattr(use, "get_params")):
        raise InputError(
            f"A learner is a name, an arena.Learner or a scikit-learn estimator, not {brief(use)}."
        )
    estimator = read_estimator(use, variant.values, variant.places)
    check_estimator(estimator)
    return Estimator(estimator=estimator)


def _switches(declaration: Declaration) -> dict[str, bool]:
    return {key: _switch(declaration, key) for key in SWITCHES}


def _switch(declaration: Declaration, key: str) -> bool:
    value = as_switch(declaration.fields.get(key, False))
    if not isinstance(value, bool):
        raise (declaration.place / key).error(f"`{key}` is true or false, not {brief(value)}.")
    return value


def _picking(declaration: Declaration, registry: Registry) -> dict[str, Any]:
    options = {key: declaration.fields[key] for key in _PICKING if key in declaration.fields}
    if options.get("loss") is not None:
        place = declaration.place / "loss"
        options["loss"], *others = build_losses(options["loss"], place, registry, ()).values()
        if others:
            raise place.error(f"'{declaration.label}' can pick by only one loss.")
    return options


def _tuned(
    learner: Learner, declaration: Declaration, variant: Variant, registry: Registry
) -> Learner:
    """Tuning is outermost, so that the first loss judges each candidate as it would play."""
    fields, place = declaration.fields, declaration.place / "tune"
    if "tune" not in fields:
        return learner
    model = learner
    while isinstance(model, Wrapper):
        model = model.learner

    def read(key: str, value: Any, spot: Place) -> Any:
        if isinstance(model, Estimator):
            return read_parameter(model.estimator, key, value, spot)
        return as_declared({key: value}, model.parameters, spot)[key]

    axes = grid_axes(place.mapping(fields["tune"], "`tune`"), place)
    for key in axes.keys() & variant.values.keys():
        raise (place / key).error(f"'{key}' is tuned, so it cannot be in `params` or `grid` too.")
    grid = {key: [read(key, value, spot) for spot, value in axis] for key, axis in axes.items()}
    options = _picking(declaration, registry)
    places = {key: declaration.place / key for key in options} | {key: place / key for key in grid}
    with place.blamed(places):
        tuned = Tuned(learner=learner, grid=grid, **options)
        if isinstance(model, Estimator):
            for values in tuned.combinations:
                check_estimator(model.with_parameters(values).params["estimator"])
    return tuned


def _deciding(learner: Learner, declaration: Declaration) -> Learner:
    if (decide := declaration.fields.get("decide", "own")) not in DECISIONS:
        hint = suggest(decide, DECISIONS)
        raise (declaration.place / "decide").error(f"`decide` cannot be {brief(decide)}. {hint}")
    return Cheapest(learner=learner) if decide == "cheapest" else learner


def _class_at(path: str, registry: Registry) -> Any:
    for offer in registry.offers:
        if offer.kind == "learner" and path == f"{offer.plugin.__module__}.{offer.plugin.__name__}":
            return offer.plugin
    return estimator_class(path)


def _named_learners(
    labels: Any, place: Place, groups: Mapping[str, Mapping[str, Learner]]
) -> dict[str, Learner]:
    """A label is a player's, or stands for a whole grid."""
    known = {label: {label: group[label]} for group in groups.values() for label in group}
    known |= {label: dict(group) for label, group in groups.items()}
    pool: dict[str, Learner] = {}
    for spot, label in place.items(labels):
        if str(label) not in known:
            raise spot.error(
                "`select` takes labels of other learners, and of selectors written above it. "
                f"'{label}' is neither. {suggest(label, known)}"
            )
        pool |= known[str(label)]
    return pool


def _selector(
    declaration: Declaration, variant: Variant, pool: Mapping[str, Learner], registry: Registry
) -> Learner:
    place, fields = declaration.place, declaration.fields
    options = _picking(declaration, registry)
    options |= {key: value for key, value in _switches(declaration).items() if key in fields}
    for key in options.keys() & variant.values.keys():
        raise (place / key).error(f"'{key}' is given twice.")
    with (place / "select").blamed({key: place / key for key in options} | variant.places):
        return Selector(learners=pool, **options, **variant.values)
