"""One learner on one case: the replications known so far, and those still wanted."""

from bisect import insort

from arena.evaluation.scores import Scores, give_up_point
from arena.execution.parcels import Parcel
from arena.tournament.cases import Case


def cell_key(learner: Parcel, case: Case) -> str:
    """Everything that a cell's numbers depend on."""
    return f"{case.fingerprint}/{learner.fingerprint}"


class Cell:
    def __init__(self, key: str, learner: Parcel, case: Case, pieces: list[Scores]) -> None:
        self.key, self.learner, self.case = key, learner, case
        self.wanted = 0
        # In order and disjoint. There are gaps while tasks are out, and after an interruption.
        self._pieces = pieces
        self._stored = [range(piece.start, piece.stop) for piece in pieces]
        self._failures = [failure for piece in pieces for failure in piece.failures]

    @property
    def end(self) -> int:
        """Where to stop: at `wanted`, or earlier if the learner has crashed too often."""
        limit = give_up_point(self._failures) if self._failures else None
        return min(self.wanted, limit or self.wanted)

    @property
    def reused(self) -> int:
        end = self.end
        return sum(len(range(span.start, min(span.stop, end))) for span in self._stored)

    @property
    def known(self) -> int:
        """How many replications there are without a gap, wanted or not."""
        count = 0
        for piece in self._pieces:
            count = piece.stop if piece.start == count else count
        return count

    def add(self, scores: Scores) -> None:
        insort(self._pieces, scores, key=lambda piece: piece.start)
        self._failures += scores.failures

    def missing(self) -> list[range]:
        end = self.end
        starts = [0, *(piece.stop for piece in self._pieces)]
        stops = [*(min(piece.start, end) for piece in self._pieces), end]
        return [
            range(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop
        ]

    def scores(self) -> Scores:
        """The wanted replications. Those after giving up count as failed, even if some ran."""
        end = self.end
        if end == self.wanted:
            return self.first(end)
        return Scores.join([self.first(end), Scores.failed(range(end, self.wanted))])

    def first(self, count: int) -> Scores:
        """The first `count` replications, which must be known."""
        if len(self._pieces) > 1:
            used = sum(piece.start < count for piece in self._pieces)
            self._pieces[:used] = [Scores.join(self._pieces[:used])]
        return self._pieces[0].until(count)
