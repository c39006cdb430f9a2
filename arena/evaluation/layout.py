"""How a case's replications are drawn. Nothing here depends on learners, timings or precision."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arena.contracts.strategy import Facts
from arena.contracts.streams import stream

Sampling = Literal["iid", "fixed"]
Purpose = Literal["play", "search", "confirm"]

MAX_TRAINING_NUMBERS = 20_000_000
_MAX_TEST_NUMBERS = 4_000_000
# The limits of a first block. Later ones double, each time that the replications so far have.
_BLOCK_REPLICATIONS = 32
_BLOCK_NUMBERS = 2**19  # 4 MB, so that the data stay in the cache between learners
_BLOCKS_BEFORE_GROWTH = 4  # A block is then at most a quarter of what came before it.
_MOST_GROWTH, _MOST_GROWTH_IN_NUMBERS = 8, 4


@dataclass(frozen=True)
class Layout:
    """The sizes and streams of one case."""

    seed: int
    identity: str  # of the strategy
    n: int
    sampling: Sampling
    test_size: int
    facts: Facts
    purpose: Purpose = "play"

    @property
    def counts(self) -> tuple[int, ...] | None:
        """The rows of each class in every training set, if they are fixed."""
        if self.sampling == "iid" or (shares := self.facts.training_shares) is None:
            return None
        # Rounding the running totals keeps the sum at n.
        totals = np.round(self.n * np.cumsum([0, *shares[::-1]])).astype(int)
        return tuple(np.diff(totals)[::-1].tolist())

    def stream(self, use: str, block: int, *names: str) -> np.random.Generator:
        case = (self.identity, self.n, self.sampling)
        return stream(self.seed, f"{self.purpose}/{use}", *case, block, *names)

    def block_of(self, replication: int) -> range:
        """The replications that are drawn together with this one.

        Blocks grow with the count so far: short runs stay divisible, and long ones efficient.
        """
        growth = _power_of_two_up_to(replication // (_BLOCKS_BEFORE_GROWTH * _BLOCK_REPLICATIONS))
        numbers = _BLOCK_NUMBERS * min(growth, _MOST_GROWTH_IN_NUMBERS)
        fitting = _power_of_two_up_to(numbers // ((self.n + self.test_size) * _width(self.facts)))
        size = min(_BLOCK_REPLICATIONS * min(growth, _MOST_GROWTH), fitting)
        start = replication - replication % size
        return range(start, start + size)

    def pieces(self, replications: range) -> Iterator[range]:
        """`replications` cut at the block boundaries."""
        start = replications.start
        while start < replications.stop:
            stop = min(self.block_of(start).stop, replications.stop)
            yield range(start, stop)
            start = stop


def automatic_test_size(n: int, facts: Facts) -> int:
    """Test rows for one replication.

    Training noise falls as n grows, so the test noise must too. Weighting by the posterior removes
    the label noise, and does with a quarter of the rows.
    """
    wanted = min(n, 2000) + (256 if facts.has_conditional else 1000)
    affordable = max(min(wanted, _MAX_TEST_NUMBERS // _width(facts)), 16)
    return affordable if facts.rows is None else min(affordable, facts.rows - n)


def _power_of_two_up_to(limit: int) -> int:
    """The largest, and at least 1."""
    return 1 << max(limit.bit_length() - 1, 0)


def _width(facts: Facts) -> int:
    """The numbers for one row: its features, or its probabilities if there are more of those."""
    return max(facts.dimension, (facts.classes or 0) - 1)
