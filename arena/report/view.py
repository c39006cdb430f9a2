"""A result as a reader meets it: what matters most, and how much of it fits."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from arena.arrays import Flags, Floats
from arena.game.intervals import Value
from arena.report.blocks import Medium
from arena.report.text import MOST_NAMES, listed, number, percent, span

if TYPE_CHECKING:
    from arena.result import Result

MOST_PANELS = 12  # of one kind of figure
_MOST_LEARNERS, _MOST_LOSSES, _LONGEST_LIST = 50, 20_000, 200

Pair = tuple[int, int]  # forgone and used: an entry of C


@dataclass(frozen=True)
class View:
    """Learners and cases are known by their positions. A huge result is cut, unless for export."""

    result: "Result"
    medium: Medium = "page"

    @property
    def whole(self) -> bool:
        return self.medium == "tables"

    @property
    def is_shared(self) -> bool:
        """Whether it is written to a file that gets passed around."""
        return self.medium not in ("summary", "terminal")

    @cached_property
    def by_safety(self) -> list[int]:
        """All learners, safest first."""
        chosen = map(self.result.learners.index, self.result.choice)
        order = np.argsort(self.result.max_regret.estimate, kind="stable").tolist()
        return list(dict.fromkeys([*chosen, *order]))

    @cached_property
    def ranking(self) -> list[int]:
        """The learners shown, safest first."""
        return self.by_safety if self.whole else self.by_safety[:_MOST_LEARNERS]

    @cached_property
    def learners(self) -> list[int]:
        """The learners shown, in the result's order."""
        return sorted(self.ranking)

    @cached_property
    def cases(self) -> list[int]:
        """The cases shown, in the result's order. Witnesses are the last to be cut."""
        room = None if self.whole else _MOST_LOSSES // len(self.learners)
        return sorted(list(dict.fromkeys([*self.witnesses, *range(len(self.result.cases))]))[:room])

    @cached_property
    def regret(self) -> Floats:
        """[L, K]"""
        regret: Floats = self.result.loss.estimate - self.result.loss.estimate.min(axis=0)
        return regret

    @cached_property
    def worst(self) -> list[Pair]:
        """The entry of C behind each maximum regret above zero, safest learner first."""
        C = self.result.C.estimate
        pairs = [(int(C[:, used].argmax()), used) for used in self.ranking]
        return [pair for pair in pairs if C[pair] > 0]

    @cached_property
    def witnesses(self) -> dict[int, list[Pair]]:
        """The entries of C that each case holds, largest first. The cases of `worst` lead."""
        pairs = [(i, j) for i in self.learners for j in self.learners if i != j]
        # A learner that is shown may lose most to one that is not.
        pairs += [pair for pair in self.worst if pair[0] not in self.learners]
        held: dict[int, list[Pair]] = {self.witness(pair): [] for pair in self.worst}
        for pair in sorted(pairs, key=lambda pair: -self.result.C.estimate[pair]):
            held.setdefault(self.witness(pair), []).append(pair)
        return held

    @cached_property
    def distributions(self) -> dict[str, list[int]]:
        """The cases of each distribution, by rising n."""
        found = defaultdict(list)
        for at, case in enumerate(self.result.cases):
            found[case.distribution or case.name].append(at)
        cases = self.result.cases
        return {name: sorted(own, key=lambda k: cases[k].n or 0) for name, own in found.items()}

    @cached_property
    def played(self) -> bool:
        """Whether the arena measured the losses itself."""
        return bool(self.result.provenance.get("tournament"))

    @cached_property
    def has_intervals(self) -> bool:
        return bool(np.isfinite(self.result.max_regret.high).all())

    @cached_property
    def decimals(self) -> int:
        """Four for losses like an error rate. In any other unit, what the regrets need."""
        regret = float(self.result.max_regret.estimate.max())
        loss = float(np.abs(self.result.loss.estimate).max())
        if (self.played and 0.01 <= loss <= 1) or 0.01 <= (size := regret or loss or 1) <= 1:
            return 4
        return min(max(3 - math.floor(math.log10(size)), 0), 15)

    @property
    def measure(self) -> str:
        """What the numbers are, such as "error rate" or "AUC"."""
        return self.result.measure.words

    @property
    def mean_measure(self) -> str:
        return f"mean {self.measure.removeprefix('mean ')}"

    @property
    def interval_title(self) -> str:
        return f"{percent(self.result.confidence)} interval"

    @property
    def is_score(self) -> bool:
        """Whether readers know the measure as a score, of which more is better."""
        return self.result.measure.score_origin is not None

    def as_measure(self, loss: Value) -> Value:
        """A stored loss as readers know it: AUC, where 1 − AUC is stored."""
        origin = self.result.measure.score_origin
        return loss if origin is None else origin - loss

    @cached_property
    def least(self) -> list[float | None]:
        """The loss of the best possible model on each case, where it is known."""
        return self.result.measure.least or [case.bayes_error for case in self.result.cases]

    @cached_property
    def has_units(self) -> bool:
        """Whether the losses were divided by a scale of each case's target."""
        return any(scale != 1 for scale in self.result.measure.scale)

    @cached_property
    def bounded(self) -> Flags:
        """[L, K]: whether a fit was capped, or a floor may have moved the loss by the margin."""
        share, span = self.result.loss.bounded, self.result.measure.span
        if share is None:
            return np.zeros(self.result.loss.estimate.shape, bool)
        is_numeric = np.array([case.classes is None for case in self.result.cases])
        return np.where(is_numeric, share > 0, share * (span or 0) > self.result.margin)

    def marks(self, learner: int, case: int) -> str:
        """The signs after a loss, which the cautions explain."""
        loss = self.result.loss
        marked = {"!": loss.failures, "+": loss.at_cap, "~": self.bounded}
        return "".join(sign for sign, cells in marked.items() if cells[learner, case])

    def beaten_by(self, used: int) -> tuple[str, str] | tuple[None, None]:
        """The learner and the case behind a learner's maximum regret, if it has any."""
        forgone = int(self.result.C.estimate[:, used].argmax())
        if self.result.C.estimate[forgone, used] <= 0:
            return None, None
        return self.result.learners[forgone], self.result.R[forgone][used]

    def listed(self, names: Sequence[str]) -> str:
        return listed(names, MOST_NAMES if self.medium == "summary" else _LONGEST_LIST)

    def witness(self, pair: Pair) -> int:
        return self._case_positions[self.result.R[pair[0]][pair[1]]]

    def number(self, value: float, brief: bool = False) -> str:
        return number(value, max(self.decimals - brief, 0))

    def span(self, low: float, high: float) -> str:
        return span(low, high, self.decimals)

    def regret_interval(self, learner: int) -> str:
        """To follow a learner's maximum regret in a sentence. Empty if there are no intervals."""
        regret = self.result.max_regret
        ends = self.span(regret.low[learner], regret.high[learner])
        return f" ({self.interval_title} {ends})" if self.has_intervals else ""

    def name(self, learner: int) -> str:
        """With a mark if some of its fits failed."""
        name = self.result.learners[learner]
        return f"{name}!" if self.result.loss.failures[learner].any() else name

    def share(self, cost: float) -> float:
        """A difference in loss as a share of the largest regret."""
        return min(max(cost / self._largest_regret, -1), 1) if self._largest_regret else 0.0

    @cached_property
    def _largest_regret(self) -> float:
        return float(self.result.max_regret.estimate[self.ranking].max())

    @cached_property
    def _case_positions(self) -> dict[str, int]:
        return {case.name: at for at, case in enumerate(self.result.cases)}
