"""A record as a reader meets it: what matters most, and how much of it fits."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from arena.arrays import Floats
from arena.report import words
from arena.report.extras import Extras
from arena.report.text import number, span
from arena.tournament.record import Record

_MOST_LEARNERS, _MOST_LOSSES = 50, 20_000

Pair = tuple[int, int]  # forgone and used: an entry of C


@dataclass(frozen=True)
class View:
    """Learners and cases are known by their positions. Unless `whole`, a huge record is cut."""

    record: Record
    extras: Extras = field(default_factory=Extras)
    whole: bool = False

    @cached_property
    def ranking(self) -> list[int]:
        """The learners shown, safest first."""
        positions = {name: at for at, name in enumerate(self.record.learners)}
        ranking = [positions[name] for name in words.by_safety(self.record)]
        return ranking if self.whole else ranking[:_MOST_LEARNERS]

    @cached_property
    def learners(self) -> list[int]:
        """The learners shown, in the record's order."""
        return sorted(self.ranking)

    @cached_property
    def cases(self) -> list[int]:
        """The cases shown, in the record's order. Witnesses are the last to be cut."""
        room = None if self.whole else _MOST_LOSSES // len(self.learners)
        return sorted(list(dict.fromkeys([*self.witnesses, *range(len(self.record.cases))]))[:room])

    @cached_property
    def regret(self) -> Floats:
        """[L, K]"""
        regret: Floats = self.record.loss.estimate - self.record.loss.estimate.min(axis=0)
        return regret

    @cached_property
    def worst(self) -> list[Pair]:
        """The entry of C behind each maximum regret above zero, safest learner first."""
        C = self.record.C.estimate
        pairs = [(int(C[:, used].argmax()), used) for used in self.ranking]
        return [pair for pair in pairs if C[pair] > 0]

    @cached_property
    def witnesses(self) -> dict[int, list[Pair]]:
        """The entries of C that each case holds, largest first. The cases of `worst` lead."""
        pairs = [(i, j) for i in self.learners for j in self.learners if i != j]
        # A learner that is shown may lose most to one that is not.
        pairs += [pair for pair in self.worst if pair[0] not in self.learners]
        held: dict[int, list[Pair]] = {self.witness(pair): [] for pair in self.worst}
        for pair in sorted(pairs, key=lambda pair: -self.record.C.estimate[pair]):
            held.setdefault(self.witness(pair), []).append(pair)
        return held

    @cached_property
    def distributions(self) -> dict[str, list[int]]:
        """The cases of each distribution, by rising n."""
        found = defaultdict(list)
        for at, case in enumerate(self.record.cases):
            found[case.distribution or case.name].append(at)
        cases = self.record.cases
        return {name: sorted(own, key=lambda k: cases[k].n or 0) for name, own in found.items()}

    @cached_property
    def played(self) -> bool:
        """Whether the arena measured the losses itself."""
        return bool(self.record.provenance.get("tournament"))

    @cached_property
    def measured(self) -> bool:
        return words.has_intervals(self.record)

    @cached_property
    def decimals(self) -> int:
        return words.decimals(self.record)

    def witness(self, pair: Pair) -> int:
        return self._case_positions[self.record.R[pair[0]][pair[1]]]

    def number(self, value: float, brief: bool = False) -> str:
        return number(value, max(self.decimals - brief, 0))

    def span(self, low: float, high: float) -> str:
        return span(low, high, self.decimals)

    def name(self, learner: int) -> str:
        """With a mark if some of its fits failed."""
        return self.record.learners[learner] + "!" * bool(self.record.loss.failures[learner].any())

    def share(self, cost: float) -> float:
        """A difference in loss as a share of the largest regret."""
        return min(max(cost / self._largest_regret, -1), 1) if self._largest_regret else 0.0

    @cached_property
    def _largest_regret(self) -> float:
        return float(self.record.max_regret.estimate[self.ranking].max())

    @cached_property
    def _case_positions(self) -> dict[str, int]:
        return {case.name: at for at, case in enumerate(self.record.cases)}
