"""`arena list`: every plugin, with its origin and parameters."""

import inspect
from typing import Any

from arena.config.registry import Registry
from arena.contracts.params import REQUIRED, Parameter
from arena.report.writers.terminal import paragraph
from arena.serialise import to_plain

_HEADINGS = {
    "learner": "learners",
    "strategy": "strategies",
    "modifier": "modifiers",
    "loss": "losses",
}


def describe_plugins(registry: Registry) -> dict[str, Any]:
    found: dict[str, Any] = {heading: [] for heading in _HEADINGS.values()}
    for offer in sorted(registry.offers, key=lambda offer: offer.plugin.name):
        declared = offer.plugin.parameters.items()
        parameters = {
            key: _parameter(parameter)
            for key, parameter in declared
            if (offer.kind, key) != ("modifier", "base")
        }
        found[_HEADINGS[offer.kind]].append(
            _item(offer.plugin.name, offer.origin, offer.plugin, parameters)
        )
    for name, kind in registry.estimators.items():
        signature = inspect.signature(kind).parameters.items()
        parameters = {key: _parameter(Parameter(argument.default)) for key, argument in signature}
        found["learners"].append(_item(name, f"{kind.__module__}.py", kind, parameters))
    return found | {"broken": registry.broken}


def render_listing(found: dict[str, Any]) -> str:
    parts = []
    for heading in _HEADINGS.values():
        parts += [heading.upper(), *map(_render_item, found[heading])]
        if heading == "learners":
            parts.append(
                "Any scikit-learn estimator works by import path, such as sklearn.svm.SVC."
            )
    broken = [f"Broken plugin {origin}: {why}" for origin, why in found["broken"].items()]
    return "\n\n".join([*parts, *map(paragraph, broken)])


def _item(name: str, origin: str, kind: type, parameters: dict[str, Any]) -> dict[str, Any]:
    summary = inspect.cleandoc(kind.__doc__ or "").partition("\n\n")[0]
    return {"name": name, "origin": origin, "summary": summary, "parameters": parameters}


def _parameter(declared: Parameter) -> dict[str, Any]:
    default = {} if declared.default is REQUIRED else {"default": to_plain(declared.default)}
    bounds = {"low": declared.low, "high": declared.high, "choices": list(declared.choices)}
    return default | bounds | {"allowed": declared.allowed, "doc": declared.doc}


def _render_item(item: dict[str, Any]) -> str:
    rows = [paragraph(f"{item['name']} ({item['origin']}): {item['summary']}".rstrip(": "), "  ")]
    for key, parameter in item["parameters"].items():
        default = f" = {parameter['default']}" if "default" in parameter else ""
        doc = f"; {parameter['doc']}" if parameter["doc"] else ""
        rows.append(paragraph(f"    {key}{default}: {parameter['allowed']}{doc}", " " * 8))
    return "\n".join(rows)
