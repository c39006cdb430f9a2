"""The built-in learners. Every public module here is searched for them.

Each can be imported from here: `from arena_learners import LDA`. Type checkers read the names in
`__init__.pyi`, which is generated.
"""

import arena
from arena.contracts.hooks import class_named, classes_in_package


@arena.hookimpl
def arena_learners() -> list[type[arena.Learner]]:
    return classes_in_package(__name__, arena.Learner)


def __getattr__(name: str) -> type:
    return class_named(name, __name__, arena_learners)
