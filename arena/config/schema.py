"""A JSON Schema of tournament files for editors, made from the same declarations as the loader."""

import types
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from arena.config import build, entries, learners
from arena.config.registry import Kind, Registry
from arena.config.suites import SUITES
from arena.contracts.params import REQUIRED, Parameter
from arena.serialise import to_plain
from arena.tournament.design import SIZE, KLSize, Settings
from arena.wrappers.selector import Selector

Schema = dict[str, Any]

_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    Path: "string",
    types.NoneType: "null",
}
_SAMPLING = {"enum": ["iid", "fixed"], "description": "Independent labels, or fixed class counts."}
_SETTINGS = {
    "params": {"type": ["object", "null"], "description": "Parameters by name."},
    "grid": {"type": ["object", "null"], "description": "Lists of values. All combinations play."},
}


def tournament_schema(registry: Registry) -> Schema:
    kl = _parameters(KLSize.parameters)
    kl["scale"] = _one_or_more(kl["scale"])
    by_kl = _only(["kl"], {"kl": _only(kl, kl) | {"type": ["object", "null"]}})
    sizes = _one_or_more({"anyOf": [_parameter(SIZE), {"const": "kl"}, by_kl]})
    step = {"type": ["string", "object"]}
    loss = {"anyOf": [_name(registry, "loss"), {"type": "object"}]}
    learner = {
        "pipeline": _one_or_more(step) | {"description": "scikit-learn steps, by import path."},
        "select": {
            "anyOf": [_one_or_more({"type": "string"}), _by_label("learner")],
            "description": "Labels to pick from, or learners of its own by label.",
        },
        "decide": {"enum": list(learners.DECISIONS), "description": "How labels are chosen."},
        "impute": {"type": "boolean", "description": "Medians and indicators in place of NaN."},
        "tune": {"type": "object", "description": "Lists of values, picked from on each fit."},
        **_parameters(Selector.parameters),
        "loss": loss | {"description": Selector.parameters["loss"].doc},
    }
    strategy = {
        "modifiers": _one_or_more({"anyOf": [_name(registry, "modifier"), {"type": "object"}]}),
        "n": _reference("sizes"),
        "sampling": _SAMPLING,
        "search": {
            "type": ["string", "array", "object"],
            "description": "`all`, a list of parameters, or a [low, high] range for each.",
        },
    }
    top = {
        "learners": _section("learner", learners.KEYS),
        "strategies": _section("strategy", entries.KEYS),
        "suite": {"enum": list(SUITES), "description": "A versioned set of cases."},
        "loss": _one_or_more(loss),
        "n": _reference("sizes"),
        "sampling": _SAMPLING,
        "plugins": _one_or_more({"type": ["string", "null"]}) | {"description": "Python files."},
        **_parameters(Settings.parameters),
    }
    top["difficulty"] |= {
        "type": "array",
        "items": {"type": "number"},
        "minItems": 2,
        "maxItems": 2,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A learner-arena tournament",
        **_only(build.KEYS, top),
        "required": ["learners"],
        "anyOf": [{"required": ["strategies"]}, {"required": ["suite"]}],
        "definitions": {
            "sizes": sizes | {"description": "Training sizes: a number, kl, or a list."},
            "learner": _item(registry, "learner", learners.KEYS, learner),
            "strategy": _item(registry, "strategy", entries.KEYS, strategy),
        },
    }


def _item(registry: Registry, kind: Kind, keys: Iterable[str], fields: Schema) -> Schema:
    name = _name(registry, kind)
    long_form = _only(keys, {"use": name, **_SETTINGS, **fields})
    return {"anyOf": [name, {"type": "null"}, long_form]}


def _name(registry: Registry, kind: Kind) -> Schema:
    # Any text is allowed, since plugins add names. The examples are what an editor offers.
    return {"type": "string", "examples": sorted(registry.names(kind))}


def _section(kind: Kind, keys: Iterable[str]) -> Schema:
    by_label = _by_label(kind)
    one_label = by_label | {"maxProperties": 1, "propertyNames": {"not": {"enum": list(keys)}}}
    listed = {"type": "array", "minItems": 1, "items": {"anyOf": [_reference(kind), one_label]}}
    return {"anyOf": [by_label, listed, {"type": "string"}]}


def _by_label(kind: Kind) -> Schema:
    return {"type": "object", "minProperties": 1, "additionalProperties": _reference(kind)}


def _only(keys: Iterable[str], fields: Schema) -> Schema:
    properties = {key: fields[key] for key in keys}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _parameters(declared: Mapping[str, Parameter]) -> Schema:
    return {key: _parameter(parameter) for key, parameter in declared.items()}


def _parameter(declared: Parameter) -> Schema:
    schema = {
        "description": declared.doc or None,
        "type": [_TYPES[kind] for kind in declared.kinds] or None,
        "enum": list(declared.choices) or None,
        "minimum": declared.low,
        "maximum": declared.high,
        "default": None if declared.default is REQUIRED else to_plain(declared.default),
    }
    return {key: value for key, value in schema.items() if value is not None}
