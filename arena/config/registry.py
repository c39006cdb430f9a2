"""Every learner, strategy and loss on offer, with its origin."""

import importlib.metadata
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pluggy

from arena.config.estimators import same_name_in_sklearn
from arena.config.importing import LooseFiles, contained, trial_import
from arena.contracts import hooks
from arena.contracts.learner import Learner
from arena.contracts.loss import Loss
from arena.contracts.params import Configurable
from arena.contracts.strategy import Modifier, Strategy
from arena.errors import InputError, suggest
from arena.evaluation.failures import failure_from

Kind = Literal["learner", "strategy", "modifier", "loss"]
BUILT_IN = "learner-arena"
_HOOKS = {"arena_learners": Learner, "arena_strategies": Strategy, "arena_losses": Loss}


@dataclass(frozen=True)
class Offer:
    plugin: type[Configurable]
    origin: str  # a distribution or a file

    @property
    def kind(self) -> Kind:
        if issubclass(self.plugin, Learner):
            return "learner"
        if issubclass(self.plugin, Loss):
            return "loss"
        return "modifier" if issubclass(self.plugin, Modifier) else "strategy"


class Registry:
    """The installed plugins, and any loose files added. A broken one is set aside in `broken`."""

    def __init__(self) -> None:
        self.offers: list[Offer] = []
        self.broken: dict[str, str] = {}
        self.files = LooseFiles()
        self.estimators: dict[str, type] = {}  # of loose files, as file_stem.ClassName
        for point in importlib.metadata.entry_points(group="arena"):
            origin = point.dist.name if point.dist else point.module
            try:
                # Our own plugins are tested, and are spared the time of a trial.
                is_proven = origin == BUILT_IN or point.module in sys.modules
                if failure := None if is_proven else trial_import(point.module):
                    raise InputError(str(failure))
                with contained():
                    self._add(_ask_hooks(point.load()), origin)
            except (Exception, SystemExit) as error:
                self.broken[f"{origin} ({point.value})"] = str(failure_from(error))

    def add_file(self, path: Path) -> list[Offer]:
        """Load a loose plugin, and return what it offers."""
        module = self.files.load(path)
        classes = hooks.classes_in_module(module, tuple(_HOOKS.values()))
        self._add(classes, str(path))
        for kind in hooks.classes_in_module(module, object):
            if hasattr(kind, "get_params") and hasattr(kind, "predict"):
                self.estimators[f"{path.stem}.{kind.__name__}"] = kind
        return [offer for offer in self.offers if offer.plugin in classes]

    def names(self, kind: Kind) -> list[str]:
        return [offer.plugin.name for offer in self.offers if offer.kind == kind]

    def find(self, kind: Kind, name: str) -> type[Configurable]:
        named = [offer for offer in self.offers if offer.plugin.name == name]
        named = named or [o for o in self.offers if o.plugin.name.lower() == name.lower()]
        found = [offer for offer in named if offer.kind == kind]
        # A user's plugin wins, so that a new built-in of its name breaks no tournament.
        found = [offer for offer in found if offer.origin != BUILT_IN] or found
        if len(found) == 1:
            return found[0].plugin
        if found:
            origins = " and ".join(f"{o.origin} ({o.plugin.__name__})" for o in found)
            raise InputError(f"The {kind} '{name}' is offered by {origins}. Rename one.")
        if named:
            raise InputError(f"'{name}' is a {named[0].kind}, not a {kind}.")
        candidates = [*self.names(kind), *(self.estimators if kind == "learner" else ())]
        broken = "".join(
            f" The plugin {origin} did not load: {why}" for origin, why in self.broken.items()
        )
        hint = (kind == "learner" and same_name_in_sklearn(name)) or suggest(name, candidates)
        raise InputError(f"There is no {kind} '{name}'. {hint}{broken}")

    def _add(self, classes: Iterable[type[Configurable]], origin: str) -> None:
        known = {offer.plugin for offer in self.offers}
        self.offers += [
            Offer(plugin, origin) for plugin in dict.fromkeys(classes) if plugin not in known
        ]


def _ask_hooks(plugin: object) -> list[type[Configurable]]:
    # One manager for each plugin: a shared one stops at the first hook that raises.
    manager = pluggy.PluginManager("arena")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        raise InputError("it has no function marked @arena.hookimpl")
    classes: list[type[Configurable]] = []
    for hook, base in _HOOKS.items():
        for offered in getattr(manager.hook, hook)():
            for kind in offered:
                if not (isinstance(kind, type) and issubclass(kind, base)):
                    raise InputError(
                        f"{hook} returned {kind!r}, not an arena.{base.__name__} class"
                    )
                classes.append(kind)
    return classes
