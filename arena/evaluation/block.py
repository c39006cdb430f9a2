"""The data of one block of replications, and the scoring of rules on it."""

import math
import weakref
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from arena.arrays import Flags, Floats, Integers, Outputs, read_only, take
from arena.contracts import deadline
from arena.contracts.answers import Answers, Truth
from arena.contracts.learner import Learner
from arena.contracts.loss import PARTS, CostLoss, Loss
from arena.contracts.outputs import Classes
from arena.contracts.params import Configurable, param
from arena.contracts.rules import CompositeRule, LinearRegressionRule, Rule, is_linear
from arena.contracts.strategy import Strategy
from arena.errors import ContractError
from arena.evaluation.drawing import draw_test_sets, fixed_count_sets, independent_sets
from arena.evaluation.failures import strategy_at_work
from arena.evaluation.finite import as_table
from arena.evaluation.imputation import Imputer
from arena.evaluation.layout import Layout
from arena.evaluation.scores import Columns, column_name
from arena.gaussian.normal import normal_cdf

# Losses are rounded so that equal rules tie exactly, whatever order their sums were taken in.
_DIGITS = 10
_PLAUSIBLE = 2.0  # standard errors


class Problem(Configurable):
    """A strategy, and the losses by which learners are scored on it. They travel together."""

    strategy: Strategy = param()
    losses: tuple[Loss, ...] = param()

    @cached_property
    def test_distribution(self) -> Strategy:
        return self.strategy.test_distribution()


class Block(ABC):
    """Training sets X[r, n, d] and y[r, n], shared by all learners."""

    X: Floats
    y: Outputs
    groups: Integers | None = None  # [r, n], if rows come in groups
    parts: Integers | None = None  # [r, m] the part of its table that each test row is in
    test_seconds = 0.0  # spent on drawing test rows, which is no learner's time

    def __init__(self, problem: Problem, layout: Layout, span: range) -> None:
        self.problem, self.layout, self.span = problem, layout, span
        # A rule that has given probabilities can take its labels from them, so those come last.
        self._losses = sorted(enumerate(problem.losses), key=lambda at: isinstance(at[1], CostLoss))

    @cached_property
    @abstractmethod
    def test(self) -> tuple[Floats, Truth]:
        """The test rows X[r, m, d] of every replication, and their truth."""

    @cached_property
    def one_class(self) -> Flags:
        """[r]: whether all of a training set's outputs are the same."""
        return np.asarray((self.y == self.y[:, :1]).all(axis=1))

    def seen_by(self, learner: Learner) -> "Block":
        """This block, or its imputed form for a learner that cannot take the NaN in it."""
        return self._imputed if is_imputed(learner, self.layout) else self

    @cached_property
    def _imputed(self) -> "Block":
        return ImputedBlock(self)

    def score(self, rule: Rule, rows: Integers) -> Columns:
        """Every loss of `rule`, which was fitted to the training sets `rows`, and any notes."""
        if not isinstance(rule, CompositeRule):
            return self._score(rule, rows)
        merged: Columns = {name: np.asarray(note, np.int32) for name, note in rule.notes.items()}
        for positions, piece in rule.pieces:
            for name, values in self.score(piece, rows[positions]).items():
                blank = np.zeros((len(rows), *values.shape[1:]), values.dtype)
                merged.setdefault(name, blank)[positions] = values
        return merged

    def _score(self, rule: Rule, rows: Integers) -> Columns:
        columns: Columns = {}
        tested: tuple[Answers, Truth] | None = None
        for position, loss in self._losses:
            own = {"loss": self._exact(loss, rule, len(rows))}
            if (unknown := np.isnan(own["loss"])).any():
                tested = tested or self._tested(rule, rows)
                sampled = self._on_test_rows(loss, *tested, rows)
                own = sampled | {"loss": np.where(unknown, sampled["loss"], own["loss"])}
            if (capped := own["loss"] > loss.largest_loss()).any():
                own["loss"] = np.minimum(own["loss"], loss.largest_loss())
                own["bounded"] = np.maximum(capped, own.get("bounded", 0), dtype=np.float32)
                if "parts" in own:
                    own["parts"][capped] = 0
            if span := loss.span(self.layout.facts):
                own["loss"] = own["loss"].round(_DIGITS - math.ceil(math.log10(span)))
            columns |= {column_name(kind, position): values for kind, values in own.items()}
        return columns

    def _tested(self, rule: Rule, rows: Integers) -> tuple[Answers, Truth]:
        X, truth = self.test
        deadline.allow(len(rows))
        return Answers(rule, take(X, rows), self.layout.facts.space), truth.of(rows)

    def _exact(self, loss: Loss, rule: Any, count: int) -> Floats:
        """The loss [r] where a formula gives it, and NaN elsewhere."""
        facts, exact = self.layout.facts, None
        has_formulas = facts.rows is None and not facts.missing_columns
        is_affine = is_linear(rule) if facts.classes == 2 else type(rule) is LinearRegressionRule
        if has_formulas and is_affine and (facts.classes or 2) == 2:
            rule.check(count, facts.dimension)
            with strategy_at_work(count):
                exact = loss.exact_loss(rule, self.problem.test_distribution, facts)
        return np.full(count, np.nan) if exact is None else exact

    def _on_test_rows(self, loss: Loss, answers: Answers, truth: Truth, rows: Integers) -> Columns:
        columns: Columns = {}
        if loss.needs_every_class(truth.facts):
            truth, columns["undefined"] = truth.once("complete", lambda: _with_every_class(truth))
            if columns["undefined"].all():  # There may be fewer test rows than classes.
                if self.parts is not None:
                    columns["parts"] = np.zeros((len(rows), PARTS), np.float32)
                return columns | {"loss": np.zeros(len(rows))}
        columns["loss"] = checked_score(loss, answers, truth)
        if (bounded := loss.bounded_share(answers, truth)) is not None:
            columns["bounded"] = bounded.astype(np.float32)
        if self.parts is not None:
            with np.errstate(invalid="ignore", over="ignore"):
                pulls = loss.part_pulls(answers, truth, take(self.parts, rows))
                columns["parts"] = pulls.astype(np.float32)
            jump = _majority_jump(loss, self.layout) if isinstance(loss, CostLoss) else 0
            if jump and not hasattr(answers.rule, "weighs_costs"):
                commonest = self._commonest[rows, None]
                follows = truth.mean(answers.predictions == commonest) == 1
                columns["jump"] = np.where(follows, jump, 0).astype(np.float32)
        return columns

    @cached_property
    def _commonest(self) -> Integers:
        """[r]: each training set's most common class."""
        return np.asarray(Classes(self.layout.facts.classes or 2).counts(self.y).argmax(axis=1))


def _majority_jump(loss: CostLoss, layout: Layout) -> float:
    """What a table's luck adds to the deviation of the cost of always saying the commonest class.

    That cost jumps when another class takes the lead, as it might in another table. Splits share
    most of their rows, so they agree on the leader and do not show it.
    """
    shares, rows, n = np.array(layout.facts.shares or [1.0]), layout.facts.rows or 0, layout.n
    leader, jumps = shares.argmax(), [0.0]
    for rival in np.flatnonzero((shares > 0) & (np.arange(len(shares)) != leader)):
        tied, both = shares.copy(), shares[leader] + shares[rival]
        tied[[leader, rival]] = both / 2
        costs = tied @ loss.costs(tied)
        lead = (shares[leader] - shares[rival]) * math.sqrt(rows / both)  # in standard errors
        # How often the rival wins a training set: at the worst that is plausible, and in splits.
        at_worst, seen = normal_cdf(
            [(_PLAUSIBLE - lead) * math.sqrt(n / rows), -lead * math.sqrt(n / (rows - n))]
        )
        jumps.append(abs(costs[rival] - costs[leader]) * max(at_worst - seen, 0) / _PLAUSIBLE)
    return round(float(max(jumps)), _DIGITS)


def is_imputed(learner: Learner, layout: Layout) -> bool:
    """Whether it gets medians and indicators in place of the case's missing values."""
    return bool(layout.facts.missing_columns) and not learner.takes_missing_values()


def checked_score(loss: Loss, answers: Answers, truth: Truth) -> Floats:
    values = np.asarray(loss.score(answers, truth), dtype=float)
    if values.shape != (expected := truth.y.shape[:1]):
        raise ContractError(f"the loss {loss.name} returned shape {values.shape}, not {expected}")
    if not np.isfinite(np.minimum(values, loss.largest_loss())).all():
        raise ContractError(f"the loss {loss.name} returned NaN or infinity")
    return values


def _with_every_class(truth: Truth) -> tuple[Truth, Flags]:
    """The test sets that lack a class [r], and the truth with made-up labels in their place.

    Which sets those are depends on no learner, so leaving them out later flatters none.
    """
    lacking = np.asarray((truth.class_counts == 0).any(axis=0))
    if not lacking.any():
        return truth, lacking
    in_turn = np.arange(truth.y.shape[1]) % (truth.facts.classes or 1)
    y = np.where(lacking[:, None], in_turn, truth.y)
    counted = None if truth.counted is None else truth.counted | lacking[:, None]
    return replace(truth, y=y, counted=counted), lacking


class SampledBlock(Block):
    """Fresh rows for every replication. Test rows are drawn only if some rule needs them."""

    def __init__(self, problem: Problem, layout: Layout, span: range) -> None:
        super().__init__(problem, layout, span)
        strategy, rng, sets = problem.strategy, layout.stream("train", span.start), len(span)
        dimension, counts = layout.facts.dimension, layout.counts
        if counts is None:
            self.X, self.y = independent_sets(strategy, rng, sets, layout.n, dimension)
        else:
            self.X, self.y = fixed_count_sets(strategy, rng, sets, dimension, counts)

    @cached_property
    def test(self) -> tuple[Floats, Truth]:
        layout, sets, started = self.layout, len(self.span), deadline.clock()
        with strategy_at_work(sets):
            strategy, rng = self.problem.test_distribution, layout.stream("test", self.span.start)
            drawn = draw_test_sets(strategy, rng, sets, layout.test_size, layout.facts)
        self.test_seconds = deadline.clock() - started
        return drawn


class SplitBlock(Block):
    """Splits of a table. How far each part of it pulls a loss gives the table's own error."""

    def __init__(self, problem: Problem, layout: Layout, span: range) -> None:
        super().__init__(problem, layout, span)
        table = as_table(problem.strategy)
        assert table is not None
        rng = layout.stream("train", span.start)
        self._splits = table.split(rng, len(span), layout.n, layout.test_size, layout.counts)
        self.X, self.y, self.groups = self._splits.X, self._splits.y, self._splits.groups
        self.parts = read_only(self._splits.units % PARTS)

    @cached_property
    def test(self) -> tuple[Floats, Truth]:
        splits, counted = self._splits, self._splits.units >= 0
        truth = Truth(splits.y_test, self.layout.facts, counted=None if counted.all() else counted)
        return splits.X_test, truth


class ImputedBlock(Block):
    """Another block with its gaps filled, once for all the learners that need it."""

    def __init__(self, raw: Block) -> None:
        super().__init__(raw.problem, raw.layout, raw.span)
        facts = raw.layout.facts
        self.imputer = Imputer.fit(raw.X, facts.missing_columns, facts.categorical_columns)
        self.X, self.y, self.groups, self.parts = self.imputer(raw.X), raw.y, raw.groups, raw.parts
        # The raw block holds this one, and a cycle would keep both in memory after their turn.
        self._raw = weakref.proxy(raw)

    @cached_property
    def test(self) -> tuple[Floats, Truth]:
        started = deadline.clock()
        X, truth = self._raw.test
        imputed = self.imputer(X)
        self.test_seconds = deadline.clock() - started
        return imputed, truth


_latest: Block | None = None


def draw_block(problem: Problem, layout: Layout, span: range) -> Block:
    """The block of replications `span`, which must come from `layout.block_of`.

    The latest is kept: trial fits and slow learners ask for one block in task after task.
    """
    global _latest
    block = _latest
    if not block or block.problem is not problem or (block.layout, block.span) != (layout, span):
        block = _latest = None  # so that two are never in memory
        with strategy_at_work(len(span)):
            kind = SplitBlock if as_table(problem.strategy) else SampledBlock
            block = _latest = kind(problem, layout, span)
    return block
