"""A design written out in the words of a tournament file, with the versions that played it."""

import platform
from collections.abc import Mapping, Sequence
from typing import Any

from arena.contracts.identity import content_of
from arena.contracts.learner import Learner
from arena.contracts.loss import CostLoss, Error, Loss
from arena.contracts.params import Configurable, Parameter
from arena.contracts.strategy import FiniteStrategy, Strategy, unwrap
from arena.execution.sources import MISSING, Dependencies
from arena.serialise import to_plain
from arena.tournament.design import Design, Entry
from arena.wrappers.decisions import Cheapest
from arena.wrappers.estimator import Estimator
from arena.wrappers.selector import Selector, Tuned
from arena.wrappers.wrapper import Wrapper

# Counts the releases that changed which data a seed draws. Folders of the first do not record it.
STREAMS = 2


def provenance(design: Design, code: Dependencies) -> dict[str, Any]:
    versions = {name: version for name, version in code.libraries.items() if version != MISSING}
    return {
        "tournament": {
            **{key: value for key, value in design.settings.params.items() if value is not None},
            "loss": [_declare(loss) for loss in design.losses.values()],
            "learners": declare_learners(design.learners, [*design.losses.values()]),
            "strategies": {entry.name: declare_entry(entry) for entry in design.entries},
        },
        "versions": dict(sorted(versions.items())),
        "sources": dict(sorted(code.hashes.items())),
        "streams": STREAMS,
        "machine": f"{platform.system()} {platform.machine()}",
    }


def declare_learners(learners: Mapping[str, Learner], losses: Sequence[Loss]) -> dict[str, Any]:
    """As they would stand under `learners`, in a tournament with those losses.

    A loss that only Python can give a learner is added, as `loss` or `costs`.
    """
    has_costs = any(isinstance(loss, CostLoss) for loss in losses)

    def declare(learner: Learner) -> dict[str, Any]:
        if isinstance(learner, Wrapper):
            declared = learner.declare(declare(learner.learner))
        elif isinstance(learner, Selector):
            options = {k: v for k, v in learner.params.items() if k not in ("learners", "loss")}
            declared = {"select": pool(learner), **options}
        elif isinstance(learner, Estimator):
            declared = _declare_estimator(learner.estimator)
        else:
            declared = _declare(learner)
        own_loss = learner.loss if isinstance(learner, Selector | Tuned) else None
        if own_loss and _declare(own_loss) != _declare(losses[0]):
            declared["loss"] = _declare(own_loss)
        if isinstance(learner, Cheapest) and not has_costs and type(learner.loss) is not Error:
            declared["costs"] = _declare(learner.loss)
        return declared

    def pool(selector: Selector) -> list[str] | dict[str, Any]:
        """Its learners' labels, if those stand for the same learners outside it."""
        members = selector.learners
        all_play = all(
            label in learners and content_of(learners[label]).digest == content_of(member).digest
            for label, member in members.items()
        )
        return list(members) if all_play else declare_learners(members, losses)

    return {label: declare(learner) for label, learner in learners.items()}


def declare_strategy(strategy: Strategy) -> dict[str, Any]:
    base, modifiers = unwrap(strategy)
    if not modifiers:
        return _declare(base)
    return _declare(base) | {"modifiers": [_declare(step, without="base") for step in modifiers]}


def declare_entry(entry: Entry) -> dict[str, Any]:
    sizes = [size if isinstance(size, int) else {"kl": size.params} for size in entry.sizes]
    declared = declare_strategy(entry.strategy)
    declared |= {"n": sizes[0] if len(sizes) == 1 else sizes, "sampling": entry.sampling}
    return declared | ({"search": _declare_search(entry.search)} if entry.search else {})


def _declare_search(ranges: Mapping[str, Parameter]) -> dict[str, list[Any]]:
    return {key: list(span.choices) or [span.low, span.high] for key, span in ranges.items()}


def _declare(plugin: Configurable, without: str = "") -> dict[str, Any]:
    private = "data" if isinstance(plugin, FiniteStrategy) else None  # Results get passed around.
    params = {
        key: "<in memory>" if key == private and value is not None else to_plain(value)
        for key, value in plugin.params.items()
        if key != without
    }
    return {"use": type(plugin).name, "params": params}


def _declare_estimator(estimator: Any) -> dict[str, Any]:
    kind, params = type(estimator), estimator.get_params(deep=False)
    if kind.__name__ == "Pipeline":
        return {"pipeline": [_declare_value(step) for _, step in params["steps"]]}
    public = ".".join(part for part in kind.__module__.split(".") if not part.startswith("_"))
    return {
        "use": f"{public or kind.__module__}.{kind.__qualname__}",
        "params": {key: _declare_value(value) for key, value in params.items()},
    }


def _declare_value(value: Any) -> Any:
    if hasattr(value, "get_params") and not isinstance(value, type):
        return _declare_estimator(value)
    if isinstance(value, list | tuple):
        return [_declare_value(item) for item in value]
    return to_plain(value)
