"""Check a strategy's rows, and the formulas that a run relies on, against simulation."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from arena.arrays import Outputs, read_only
from arena.checks.simulation import formulas, rows
from arena.checks.simulation.evidence import (
    CALLS,
    Batch,
    Event,
    IsAbove,
    IsClass,
    IsDeviationsAbove,
    IsLikeliest,
    Scaling,
    Trial,
)
from arena.contracts import deadline
from arena.contracts.rules import LinearRule
from arena.contracts.strategy import Facts, Strategy, unwrap
from arena.errors import ContractError
from arena.evaluation.drawing import checked_sample, own_facts
from arena.evaluation.finite import GeneratedTable, as_table
from arena.evaluation.imputation import Imputer

_CALL_NUMBERS, _LARGEST_CALL = 2**18, 2048
_ROW_OVERHEAD = 8  # a row costs about as much as this many more features
_FOLLOW_UP = 32  # a suspicion is followed for at most this many times the rows that raised it


@dataclass(frozen=True)
class Effort:
    """How much to draw. Numbers are rows times features; memory does not depend on any of these."""

    rows: int = 8192  # that every trial sees,
    numbers: int = 2**22  # unless they would be more numbers than this
    most_numbers: int = 2**26  # for a trial that is suspicious, or short of information
    columns: int = 20  # features that are looked at one by one


def spot_check(strategy: Strategy, facts: Facts, rng: np.random.Generator) -> None:
    """Raise `ContractError` if `sample` breaks its contract or contradicts a declared formula.

    A correct distribution fails with probability under 5e-10. A table's rows are not examined.
    """
    if isinstance(base := unwrap(strategy)[0], GeneratedTable):
        rows.check_same_table(base)
    if as_table(strategy):
        return
    rows.check_repeatable(strategy, copy.copy(strategy), rng)
    if (test := strategy.test_distribution()) is strategy:
        require_sound(strategy, facts, rng, Effort())
        return
    require_sound(strategy, own_facts(strategy, rng), rng, Effort())
    with blaming_test_distribution():
        rows.check_repeatable(test, copy.copy(strategy).test_distribution(), rng)
        require_sound(test, own_facts(test, rng), rng, Effort())


def require_sound(
    strategy: Strategy, facts: Facts, rng: np.random.Generator, effort: Effort
) -> None:
    """Raise the first complaint that `examine` has."""
    for complaint in examine(strategy, facts, rng, effort).values():
        if complaint:
            raise ContractError(complaint)


@contextmanager
def blaming_test_distribution() -> Iterator[None]:
    try:
        yield
    except ContractError as error:
        raise ContractError(f"in its test distribution, {error}") from None


def examine(
    strategy: Strategy, facts: Facts, rng: np.random.Generator, effort: Effort
) -> dict[str, str]:
    """The complaint of each check that applies, or "". Causes come before their consequences."""
    dimension = facts.dimension
    call = min(max(_CALL_NUMBERS // dimension // 4 * 4, 16), _LARGEST_CALL, effort.rows // CALLS)
    first_rows = min(effort.rows, effort.numbers // dimension)
    most_rows = effort.most_numbers // (dimension + _ROW_OVERHEAD)

    drawn, y = checked_sample(strategy, rng, min(call * CALLS, 256), dimension)
    imputer = Imputer.fit(drawn[None], facts.missing_columns)
    X = imputer(drawn[None])[0]
    scaling = Scaling.fit(X, effort.columns, rng, facts.missing_columns)
    events = _events(y, facts)
    # One event stands for all where a fault would show in any: the one nearest to an even split.
    pilot = Batch(strategy, facts, scaling, X, y, drawn)
    main = min(events, key=lambda event: abs(event.happened(pilot).mean() - 0.5))
    rules = formulas.varied_rules(X, main.happened(pilot), scaling, rng)
    trials: list[Trial] = [
        rows.FreshRows(),
        *([] if _may_repeat_rows(strategy, facts, rng) else [rows.NoPool()]),
        rows.Order(scaling, events),
        rows.OneDistribution(scaling, main),
        *([rows.ClassCounts(main)] if facts.classes else []),
        *_formula_trials(pilot, events, rules),
    ]

    def unfinished(trial: Trial) -> bool:
        if trial.refuted or trial.rows < first_rows:
            return not trial.refuted
        followed = trial.suspicious and trial.rows < _FOLLOW_UP * first_rows
        return trial.rows < most_rows and (followed or trial.needs_rows(most_rows))

    active = trials
    while active:
        deadline.allow()
        calls = [checked_sample(strategy, rng, call, dimension) for _ in range(CALLS)]
        drawn, y = (read_only(np.concatenate(arrays)) for arrays in zip(*calls, strict=True))
        batch = Batch(strategy, facts, scaling, imputer(drawn[None])[0], y, drawn)
        for trial in active:
            trial.rows += len(y)
            trial.observe(batch)
        active = list(filter(unfinished, active))

    complaints: dict[str, str] = {}
    for trial in sorted(trials, key=lambda trial: not trial.refuted):
        complaints.setdefault(trial.name, trial.complaint() if trial.refuted else "")
    return complaints


def _may_repeat_rows(strategy: Strategy, facts: Facts, rng: np.random.Generator) -> bool:
    """A formula for y given x shows that the rows are no pool, even if a modifier has lost it."""
    base, modifiers = unwrap(strategy)
    if facts.has_conditional or not modifiers:
        return facts.has_conditional
    return own_facts(base, rng, Effort.rows).has_conditional


def _events(y: Outputs, facts: Facts) -> list[Event]:
    if facts.classes is None:
        return [IsAbove(value) for value in np.quantile(y, [0.25, 0.5, 0.75]).tolist()]
    return [IsClass(label) for label in range(facts.classes == 2, facts.classes)]


def _formula_trials(pilot: Batch, events: list[Event], rules: LinearRule) -> Iterator[Trial]:
    strategy, facts, scaling = pilot.strategy, pilot.facts, pilot.scaling
    if facts.classes is None:
        if facts.linear_formulas and not facts.missing_columns:
            yield formulas.LinearResiduals(strategy, pilot.X, pilot.y, rules)
        if facts.has_conditional:
            yield formulas.NormalTails()
            for z in formulas.DEVIATIONS:
                event = IsDeviationsAbove(z)
                yield formulas.Residuals(scaling, event, "normal_target", len(formulas.DEVIATIONS))
        return
    if facts.shares is not None:
        yield formulas.ClassPrior(facts.shares)
    if facts.has_conditional:
        yield formulas.LogOddsScale(events[0] if facts.classes == 2 else IsLikeliest())
        yield from (
            formulas.Residuals(scaling, event, "posterior", len(events)) for event in events
        )
    if facts.bayes_error is not None and facts.has_conditional:
        yield formulas.BayesError(facts.bayes_error, facts.classes)
    elif facts.bayes_error is not None:
        yield formulas.BayesBound(facts.bayes_error, rules)
    yield from (formulas.LinearFormula(name, strategy, rules) for name in facts.linear_formulas)
