"""The built-in losses. Every public module here is searched for them.

Each can be imported from here: `from arena_losses import Cost`. Type checkers read the names in
`__init__.pyi`, which is generated.
"""

import arena
from arena.contracts.hooks import class_named, classes_in_package
from arena.contracts.loss import Error, SquaredError


@arena.hookimpl
def arena_losses() -> list[type[arena.Loss]]:
    # The two defaults are part of the arena, because a selector needs one outside a tournament.
    return [Error, SquaredError, *classes_in_package(__name__, arena.Loss)]


def __getattr__(name: str) -> type:
    return class_named(name, __name__, arena_losses)
