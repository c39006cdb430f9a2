"""From entries to cases: ask each strategy what it knows, and settle the training sizes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Protocol

from arena.contracts.identity import identity_of
from arena.contracts.learner import Learner
from arena.contracts.loss import CostLoss, Loss, ResidualLoss, RowLoss
from arena.contracts.outputs import Classes
from arena.contracts.params import Configurable
from arena.contracts.strategy import Facts
from arena.contracts.streams import digest
from arena.errors import InputError
from arena.evaluation.failures import Failure
from arena.evaluation.layout import (
    MAX_TRAINING_NUMBERS,
    Layout,
    Purpose,
    automatic_test_size,
)
from arena.execution.parcels import Parcel
from arena.sample_size import SampleSize
from arena.tournament import questions
from arena.tournament.design import Design, Entry, KLSize
from arena.wrappers.selector import Selector, Tuned
from arena.wrappers.wrapper import Wrapper

# A function to run in a sandbox, with its plugins and then its other arguments.
Inquiry = tuple[Callable[..., Any], Sequence[Parcel], tuple[Any, ...]]


class Asker(Protocol):
    design: Design

    def pack(self, plugin: Configurable) -> Parcel: ...

    def ask(self, inquiries: Sequence[Inquiry]) -> list[Any]: ...


@dataclass(frozen=True)
class LossOnCase:
    span: float | None  # the worst possible loss minus the best
    unit: float  # a loss of 1, in the target's own units
    least: float | None  # the loss of the best possible model, if the strategy's formulas give it


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    entry: Entry
    parcel: Parcel  # of its `Problem`
    layout: Layout
    losses: tuple[LossOnCase, ...]
    wanted_n: int  # before any cap
    kl: SampleSize | None = None

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.parcel.fingerprint, asdict(self.layout))


@dataclass(frozen=True)
class BrokenCase:
    """A case, or a whole entry, that cannot be played because its strategy failed."""

    name: str
    entry: Entry
    failure: Failure


def prepare_cases(
    asker: Asker, entries: Sequence[Entry], purpose: Purpose = "play"
) -> tuple[list[Case], list[BrokenCase]]:
    """The cases of `entries` in order. Candidates of a search skip the spot checks."""
    design, seed = asker.design, asker.design.settings.seed
    parcels = [asker.pack(design.problem(entry.strategy)) for entry in entries]
    answers = asker.ask(
        [(questions.facts, [parcel], (seed, purpose != "search")) for parcel in parcels]
    )
    for entry, answer in zip(entries, answers, strict=True):
        if not isinstance(answer, Failure):
            _require_playable(design, entry, answer)
    sizings = {
        (position, size.method, size.delta): parcels[position]
        for position, entry in enumerate(entries)
        for size in entry.sizes
        if isinstance(size, KLSize) and not isinstance(answers[position], Failure)
    }
    sized = asker.ask(
        [(questions.size, [parcel], (seed, *key[1:])) for key, parcel in sizings.items()]
    )
    kl_sizes: list[dict[tuple[str | None, float], SampleSize]] = [{} for _ in entries]
    for (position, method, delta), answer in zip(sizings, sized, strict=True):
        if isinstance(answer, Failure):
            answers[position] = answer
        else:
            kl_sizes[position][method, delta] = SampleSize.from_dict(answer)

    cases: list[Case] = []
    broken = []
    for entry, parcel, answer, kl in zip(entries, parcels, answers, kl_sizes, strict=True):
        if isinstance(answer, Failure):
            broken.append(BrokenCase(entry.name, entry, answer))
            continue
        facts, losses = _facts(answer), tuple(LossOnCase(**loss) for loss in answer["measures"])
        for n, (wanted, size) in _sizes(entry, facts, kl).items():
            layout = _layout(entry, n, facts, design, purpose)
            cases.append(Case(_case_name(entry, n), entry, parcel, layout, losses, wanted, size))
    if purpose == "play":
        _require_answers(asker, [case for case in cases if case.entry.found_for is None])
    return cases, broken


def at_sizes(design: Design, case: Case, sizes: Sequence[int]) -> list[Case]:
    """A prepared case with fewer training rows. Nothing needs to be asked again."""
    entry, facts = replace(case.entry, sizes=tuple(sizes)), case.layout.facts
    layouts = {n: _layout(entry, n, facts, design, case.layout.purpose) for n in sizes}
    return [
        Case(_case_name(entry, n), entry, case.parcel, layout, case.losses, n)
        for n, layout in layouts.items()
    ]


def _facts(answer: dict[str, Any]) -> Facts:
    items = answer["facts"].items()
    values: dict[str, Any] = {key: tuple(at) if isinstance(at, list) else at for key, at in items}
    return Facts(**values)


def _require_playable(design: Design, entry: Entry, answer: dict[str, Any]) -> None:
    if "refusal" in answer:
        raise _refusal(entry, answer["refusal"])
    space = _facts(answer).space
    for name, learner in design.learners.items():
        if not learner.supports_outputs(space):
            kind = "classifier for them" if isinstance(space, Classes) else "regressor"
            raise _refusal(
                entry,
                f"has {space}, which the learner '{name}' cannot learn. Play a {kind} in its "
                "place. A learner of your own says what it can learn in `supports_outputs`.",
            )
        if (loss := _picks_by(learner)) and not loss.supports_outputs(space):
            raise _refusal(entry, f"has {space}, so '{name}' cannot pick by the loss {loss.name}.")


def _picks_by(learner: Learner) -> Loss | None:
    if isinstance(learner, Selector | Tuned):
        return learner.loss
    return _picks_by(learner.learner) if isinstance(learner, Wrapper) else None


def _require_answers(asker: Asker, cases: Sequence[Case]) -> None:
    """Refuse a learner that lacks probabilities or scores that a loss reads, by one trial fit."""
    design = asker.design
    read = {
        name: [*design.losses.values(), *filter(None, [_picks_by(learner)])]
        for name, learner in design.learners.items()
    }
    smallest_last = sorted(cases, key=lambda case: -case.layout.n * case.layout.facts.dimension)
    trials = {
        (name, case): (questions.missing_answer, [case.parcel, asker.pack(learner)], (case.layout,))
        for case in {case.layout.facts.space: case for case in smallest_last}.values()
        for name, learner in design.learners.items()
        if isinstance(learner, Wrapper)
        or not all(isinstance(loss, CostLoss | ResidualLoss) for loss in read[name])
    }
    for (name, case), answer in zip(trials, asker.ask(list(trials.values())), strict=True):
        if not isinstance(answer, Failure) and answer["lacks"]:
            losses = ", ".join(dict.fromkeys(loss.name for loss in read[name]))
            raise InputError(
                f"The learner '{name}' cannot be scored by {losses} on "
                f"'{case.name}': {answer['lacks']}. Give it `calibrate: true`, which fits "
                "probabilities to its scores, or choose a loss of labels, such as error."
            )


def _sizes(
    entry: Entry, facts: Facts, kl_sizes: dict[tuple[str | None, float], SampleSize]
) -> dict[int, tuple[int, SampleSize | None]]:
    """Each distinct n after the caps, with the size that was wanted and its KL estimate."""

    def each_size() -> Iterator[tuple[int, int, SampleSize | None]]:
        for size in entry.sizes:
            if isinstance(size, int):
                yield size, size, None
                continue
            kl = kl_sizes[size.method, size.delta]
            if kl.n is None:
                raise _refusal(entry, f"has no KL size. {kl.reason} Give it an n, such as n: 100.")
            wanted = math.ceil(round(size.scale * kl.n, 6))
            yield min(wanted, size.max), wanted, kl

    found: dict[int, tuple[int, SampleSize | None]] = {}
    for n, wanted, kl in each_size():
        found.setdefault(min(n, facts.largest_n or n), (wanted, kl))
    return found


def _layout(entry: Entry, n: int, facts: Facts, design: Design, purpose: Purpose) -> Layout:
    settings = design.settings
    test_size = settings.test_size or automatic_test_size(n, facts)
    if facts.rows is not None:
        test_size = min(test_size, facts.rows - n)
    if test_size < 2 and not all(isinstance(loss, RowLoss) for loss in design.losses.values()):
        raise _refusal(entry, "has one test row, and a loss that compares rows needs more.")
    for key, rows in (("n", n), ("test_size", test_size)):
        if rows * facts.dimension > MAX_TRAINING_NUMBERS:
            raise _refusal(
                entry,
                f"has {key} × d = {rows:,} × {facts.dimension:,}, above the limit of "
                f"{MAX_TRAINING_NUMBERS:,} numbers.",
            )
    identity = identity_of(entry.strategy)
    layout = Layout(settings.seed, identity, n, entry.sampling, test_size, facts, purpose)
    if entry.sampling == "fixed" and facts.classes is None:
        raise _refusal(
            entry, "has a numeric target, so there are no classes for `sampling: fixed`."
        )
    if entry.sampling == "fixed" and facts.training_shares is None:
        raise _refusal(entry, "has no class_prior(), which `sampling: fixed` needs.")
    if (shares := facts.training_shares) and layout.counts and 0 in layout.counts:
        raise _refusal(
            entry,
            f"has a prior of {min(shares):g}, so `sampling: fixed` empties a class at n = {n}.",
        )
    return layout


def _case_name(entry: Entry, n: int) -> str:
    return entry.name if len(entry.sizes) == 1 else f"{entry.stem}{n}]"


def _refusal(entry: Entry, problem: str) -> InputError:
    return InputError(f"{entry.origin}'{entry.name}' {problem}")
