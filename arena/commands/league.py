"""The league: a suite, the standing rivals, and the cache that spares a user their fits."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from arena.adversary.attack import worst_case
from arena.adversary.family import families_of
from arena.adversary.search import Search
from arena.adversary.space import ends
from arena.commands.challenge import strategies_in
from arena.commands.run import Tournament
from arena.commands.run_options import RunOptions
from arena.config.losses import output_space_of
from arena.config.place import Place
from arena.config.registry import Registry
from arena.config.suites import CLASSIFICATION, REGRESSION, built_ins, read_suite
from arena.contracts.loss import CostLoss, Error, Loss, ResidualLoss
from arena.contracts.outputs import Classes
from arena.contracts.params import Parameter
from arena.contracts.strategy import Strategy
from arena.contracts.streams import digest
from arena.errors import RunError
from arena.execution.parcels import pack
from arena.execution.sources import Tracer
from arena.record import Simplest
from arena.report.folder import refuse_foreign_files
from arena.result import PathLike, Result
from arena.tournament import questions
from arena.tournament.cache import borrow, cache_folder, deposit
from arena.tournament.cases import prepare_cases
from arena.tournament.engine import Engine
from arena.tournament.ranges import default_ranges

# A fixed count, and no precision: then no newcomer can ask for more fits of the rivals.
REPLICATIONS = 128
_SETTINGS = {"seed": 1981, "n": 100, "search_budget": 24, "on_failure": "majority"}
# For the cases that a search finds in a challenger's family: about the range of the suite's own.
_DIFFICULTY = {CLASSIFICATION: [0.05, 0.35], REGRESSION: [0.1, 0.8]}

_NEAR = 2  # the factor by which a search for a failure may change a parameter
_SELECTOR = "selector"
_SCALED = {"standardize": True}
# The defaults of boosting and of the network are made for far larger tables.
_SMALL_TREES = {"max_iter": 50, "max_depth": 3, "min_samples_leaf": 5}
_SMALL_NETWORK = {"hidden_layer_sizes": 32, "learning_rate": 0.02, "epochs": 100}
_NONLINEAR: dict[str, Any] = {
    "knn": {"use": "knn", **_SCALED},
    "knn_tuned": {"use": "knn", **_SCALED, "tune": {"k": [3, 7, 15, 25]}},
    "svm": {"use": "svm", **_SCALED},
    "svm_tuned": {"use": "svm", **_SCALED, "tune": {"C": [1, 8], "gamma": ["scale", 0.02, 0.5]}},
    "forest": {"use": "forest"},
    "boosting": {"use": "boosting", "params": _SMALL_TREES},
}
_RIVALS: dict[str, dict[str, Any]] = {
    CLASSIFICATION: {
        "logistic": {"use": "logistic", **_SCALED},
        "logistic_tuned": {"use": "logistic", **_SCALED, "tune": {"C": [0.01, 0.1, 1, 10]}},
        **_NONLINEAR,
        "mlp": {"use": "mlp", **_SCALED, "params": _SMALL_NETWORK | {"alpha": 1}},
    },
    REGRESSION: {
        "ridge": {"use": "ridge", **_SCALED, "params": {"alpha": "cv"}},
        "lasso": {"use": "lasso", **_SCALED},
        **_NONLINEAR,
        "mlp": {"use": "mlp", **_SCALED, "params": _SMALL_NETWORK | {"alpha": 5}},
    },
}

_log = logging.getLogger(__name__)


def rivals(suite: str, loss: Loss | None = None) -> dict[str, Any]:
    """As they would stand under `learners`, each prepared for what the loss reads."""
    registry = built_ins(Registry())
    weighs_mistakes = isinstance(loss, CostLoss) and not isinstance(loss, Error)
    reads_labels = loss is None or isinstance(loss, Error | ResidualLoss)
    declared: dict[str, Any] = {}
    for label, fields in _RIVALS[suite].items():
        declared[label] = fields | {
            "use": registry.find("learner", fields["use"]),
            "calibrate": fields["use"] == "svm" and suite == CLASSIFICATION and not reads_labels,
            "decide": "cheapest" if weighs_mistakes else "own",
        }
    untuned = [label for label, fields in declared.items() if "tune" not in fields]
    return declared | {_SELECTOR: {"select": untuned}}


class Unwritten(Place):
    """The user wrote no tournament, so an error names no place in one."""

    @property
    def prefix(self) -> str:
        return ""


class League(Tournament):
    """The rivals and any `guests` on a suite. `keys` are further keys of a tournament file.

    `first_loss` is the first of the key `loss`, if that is given.
    """

    def __init__(
        self,
        suite: str,
        guests: Mapping[str, Any] = {},
        first_loss: Loss | None = None,
        **keys: Any,
    ) -> None:
        own = rivals(suite, first_loss)
        self.suite, self.rivals = suite, list(own)
        self.left_out: dict[str, str] = {}  # known once it is opened
        document = {"suite": suite, "learners": own | dict(guests), "replications": REPLICATIONS}
        self._build(document | _SETTINGS | keys, Unwritten())

    @contextmanager
    def _open(self, folder: Path | None, options: RunOptions) -> Iterator[Engine]:
        tracer, design = Tracer(), self.design
        own = [pack(design.learners[name], tracer).fingerprint for name in self.rivals]
        losses = [pack(loss, tracer).fingerprint for loss in design.losses.values()]
        cache = cache_folder() / f"{self.suite}-{digest(own, losses)[:12]}.sqlite"
        with TemporaryDirectory() as scratch:
            refuse_foreign_files(folder := folder or Path(scratch))
            borrow(cache, folder)
            try:
                with super()._open(folder, options) as engine:
                    self.left_out = _unplayable(engine, self.suite)
                    kept = [entry for entry in design.entries if entry.name not in self.left_out]
                    engine.design = replace(design, entries=tuple(kept))
                    yield engine
            finally:
                deposit(cache, folder, own)


def _unplayable(engine: Engine, suite: str) -> dict[str, str]:
    """The cases that a guest cannot learn, or that the loss cannot score, with the reason."""
    design, reasons = engine.design, {}
    engine.progress.stage("Preparing the cases")
    # A challenger is not left out: it plays, or is refused with the reason.
    names = {name for cases in read_suite(suite).values() for name in cases}
    entries = [entry for entry in design.entries if entry.name in names]
    parcels = [engine.pack(design.problem(entry.strategy)) for entry in entries]
    asked = [(questions.facts, [parcel], (design.settings.seed, True)) for parcel in parcels]
    for entry, answer in zip(entries, engine.ask(asked), strict=True):
        space = output_space_of(entry)
        if not all(learner.supports_outputs(space) for learner in design.learners.values()):
            reasons[entry.name] = "it cannot learn that kind of target"
        elif isinstance(answer, dict) and "refusal" in answer:
            reasons[entry.name] = "the loss cannot score that kind of target"
    return reasons


def failure_near_worst(
    engine: Engine, result: Result, learner: str, budget: int
) -> Simplest | None:
    """Search around the learner's worst case, if it loses anywhere beyond the intervals.

    No cache holds the rivals' fits on new cases, so only the one that wins that case plays.
    """
    used, losses = result.learners.index(learner), result.loss.estimate
    if not result.max_regret.low[used] > 0:
        return None
    worst = int((losses[used] - losses.min(axis=0)).argmax())
    ranking = (result.learners[at] for at in losses[:, worst].argsort(kind="stable"))
    rival = next(name for name in ranking if name not in (learner, _SELECTOR))
    pair = {name: engine.learners[name] for name in (rival, learner)}
    start = next(entry for entry in engine.design.entries if entry.name == result.cases[worst].name)
    cases, _ = prepare_cases(engine, [replace(start, search=_nearby(start.strategy))])
    (family,) = families_of(engine, cases)
    # A failure on an absurdly easy or hard problem would say little.
    difficulties = [
        best if least is None else least
        for best, least in zip(losses.min(axis=0).tolist(), result.measure.least, strict=True)
    ]
    family.difficulty = min(difficulties), max(difficulties)
    try:
        found = worst_case(Search(engine, [family], pair, budget), learner, pair).simplest
    except RunError as error:  # Time ran out, or no candidate could be played.
        _log.warning(f"The search for the simplest failure of {learner} stopped. {error}")
        return None
    return found if found and found.regret.low > 0 else None


def _nearby(strategy: Strategy) -> dict[str, Parameter]:
    """Ranges around its positive numbers. A few candidates are lost in the declared ones."""
    ranges, settings = {}, strategy.settings()
    for key, span in default_ranges(strategy).items():
        if not span.choices and isinstance(value := settings[key][1], int | float) and value > 0:
            (least, most), (kind,) = ends(span), span.kinds
            low, high = max(least, kind(value / _NEAR)), min(most, kind(value * _NEAR))
            ranges[key] = replace(span, low=min(low, value), high=max(high, value))
    return ranges


def league_for(file: PathLike) -> League:
    """The league that the strategies of a Python file can challenge."""
    registry = Registry()
    strategies: Sequence[Any] = strategies_in(Path(file), registry)
    with registry.files.importable():
        entries = Tournament(["majority"], strategies).design.entries
        suite = CLASSIFICATION if isinstance(output_space_of(entries[0]), Classes) else REGRESSION
    return League(suite, difficulty=_DIFFICULTY[suite])
