"""The pluggy hooks. They serve discovery only: no computing goes through them."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Any

import pluggy

from arena.contracts.learner import Learner
from arena.contracts.loss import Loss
from arena.contracts.strategy import Strategy

hookspec = pluggy.HookspecMarker("arena")
hookimpl = pluggy.HookimplMarker("arena")


@hookspec
def arena_learners() -> Iterable[type[Learner]]:
    """Return the learner classes that this plugin offers."""
    return ()


@hookspec
def arena_strategies() -> Iterable[type[Strategy]]:
    """Return the strategy and modifier classes that this plugin offers."""
    return ()


@hookspec
def arena_losses() -> Iterable[type[Loss]]:
    """Return the loss classes that this plugin offers."""
    return ()


def classes_in_module(module: ModuleType, base: Any) -> list[Any]:
    """The public, concrete subclasses of `base` that `module` itself defines."""
    return [
        value
        for name, value in vars(module).items()
        if inspect.isclass(value)
        and issubclass(value, base)
        and value.__module__ == module.__name__
        and not (name.startswith("_") or inspect.isabstract(value))
    ]


def classes_in_package(package: str, base: Any) -> list[Any]:
    """`classes_in_module` for each public module, so that adding a class is adding a file."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    modules = [import_module(f"{package}.{each.name}") for each in found if each.name[0] != "_"]
    return [value for module in modules for value in classes_in_module(module, base)]


def class_named(name: str, package: str, offered: Callable[[], Iterable[type]]) -> type:
    """For a package's `__getattr__`, so that each class it offers can be imported from it."""
    # Python asks for submodules too, while the others may be half imported.
    for plugin in offered() if name[:1].isupper() else []:
        if plugin.__name__ == name:
            return plugin
    raise AttributeError(f"module {package!r} has no attribute {name!r}")
