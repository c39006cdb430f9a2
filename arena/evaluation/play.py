"""Play learners on the replications of one case. Every executor ends up here."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arena.arrays import Floats, Integers, Outputs, read_only
from arena.contracts import deadline
from arena.contracts.answers import Answers
from arena.contracts.learner import Learner
from arena.contracts.outputs import OutputSpace
from arena.contracts.rules import Rule
from arena.contracts.streams import seed_global_generators
from arena.evaluation.block import Block, ImputedBlock, Problem, draw_block
from arena.evaluation.failures import Failure, StrategyError, failure_from
from arena.evaluation.imputation import Imputer
from arena.evaluation.layout import Layout
from arena.evaluation.scores import Scores


@dataclass(frozen=True)
class Played:
    """For each learner, its scores and the seconds that they took; or the strategy's failure."""

    scores: Sequence[Scores] = ()
    seconds: Sequence[float] = ()
    failure: Failure | None = None


class StandIn(Learner):
    """The constant rule of the training set, whose score replaces that of a failed fit."""

    def fit(self, X: Floats, y: Outputs, seeds: Integers) -> Rule:
        return self.output_space.constant_rule(y, X.shape[2])

    def supports_outputs(self, space: OutputSpace) -> bool:
        return True


def play(
    problem: Problem,
    layout: Layout,
    learners: Sequence[tuple[str, Callable[[], Learner]]],
    replications: range,
) -> Played:
    """Fit and score each (identity, loader) on the same data.

    A learner is loaded in its own turn, so that one whose module is broken fails like any other.
    """
    pieces: list[list[Scores]] = [[] for _ in learners]
    seconds = [0.0] * len(learners)
    for piece in layout.pieces(replications):
        try:
            started = deadline.clock()
            block = draw_block(problem, layout, layout.block_of(piece.start))
            for position, (identity, load) in enumerate(learners):
                deadline.enter(position)
                pieces[position].append(_fit_or_fail(block, identity, load, piece))
                seconds[position] += deadline.clock() - started
                started = deadline.clock()
        except StrategyError as error:
            return Played(failure=failure_from(error, piece.start))
    return Played([Scores.join(scores) for scores in pieces], seconds)


def fit_rule(block: Block, identity: str, learner: Learner, replications: range) -> Rule:
    """One learner on some replications of a block, as a rule for rows as the strategy draws them.

    Its exceptions pass through.
    """
    seen = block.seen_by(learner)
    rule = _fit(seen, identity, learner, replications)
    if not isinstance(seen, ImputedBlock):
        return rule
    imputer = seen.imputer.of(np.array(replications) - block.span.start)
    return _ImputingRule(rule, imputer, block.layout.facts.space)


@dataclass(frozen=True)
class _ImputingRule:
    rule: Rule
    imputer: Imputer
    space: OutputSpace

    def predict(self, X: Floats) -> Outputs:
        return Answers(self.rule, self.imputer(X), self.space).predictions

    def predict_proba(self, X: Floats) -> Floats:
        return Answers(self.rule, self.imputer(X), self.space).probabilities


def _fit(block: Block, identity: str, learner: Learner, replications: range) -> Rule:
    own = slice(replications.start - block.span.start, replications.stop - block.span.start)
    rng = block.layout.stream("fit", block.span.start, identity)
    seeds = read_only(rng.integers(2**32, size=len(block.span))[own])
    groups = None if block.groups is None else read_only(block.groups[own])
    seed_global_generators(int(seeds[0]))
    deadline.allow(len(seeds))
    if categorical := block.layout.facts.categorical_columns:
        learner = learner.for_categories(categorical)
    learner = learner.for_space(block.layout.facts.space)
    return learner.fit_groups(read_only(block.X[own]), read_only(block.y[own]), seeds, groups)


def fit_and_score(block: Block, identity: str, learner: Learner, replications: range) -> Scores:
    block = block.seen_by(learner)
    started = deadline.clock() - block.test_seconds
    rule = _fit(block, identity, learner, replications)
    rows = np.arange(replications.start, replications.stop) - block.span.start
    deadline.allow(len(rows))
    columns = block.score(rule, rows)
    seconds = (deadline.clock() - block.test_seconds - started) / len(rows)
    columns["seconds"] = np.full(len(rows), seconds, np.float32)
    return Scores(replications.start, columns | {"one_class": block.one_class[rows]})


def _fit_or_fail(
    block: Block, identity: str, load: Callable[[], Learner], replications: range
) -> Scores:
    """A failed batch is rerun singly, so that only the replications at fault count as failed."""
    try:
        # Whatever a learner changes in these settings ends with its turn.
        with np.errstate(), warnings.catch_warnings():
            return fit_and_score(block, identity, load(), replications)
    except StrategyError:
        raise
    except BaseException as error:
        failure = failure_from(error)
    if len(replications) == 1:
        return Scores.failed(replications, replace(failure, replication=replications.start))
    singles = [range(replication, replication + 1) for replication in replications]
    return Scores.join([_fit_or_fail(block, identity, load, single) for single in singles])
