"""One learner's results on consecutive replications of one case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arena.evaluation.failures import Failure

# Arrays with a row for each replication: "one_class", "seconds" and a rule's notes; and for each
# loss, under its `column_name`, "loss" (NaN for a failed fit), a table's "parts" and "jump", the
# share of rows that were "bounded", and whether it is "undefined". A missing column is all zero.
Columns = dict[str, NDArray[Any]]
# Each column's name, type and shape, in the order of their bytes.
Shapes = Sequence[tuple[str, str, Sequence[int]]]

# After this many crashes or time-outs a learner's later replications on the case count as failed.
MAX_CRASHES = 3


def column_name(kind: str, loss: int) -> str:
    """The column of that kind for the loss at that position in a tournament's list."""
    return f"{kind} {loss}" if loss else kind


@dataclass(frozen=True)
class Scores:
    start: int
    columns: Columns
    # The first error, and every failure of another kind, in the order of the replications.
    failures: tuple[Failure, ...] = ()

    def __len__(self) -> int:
        return len(self.columns["loss"])

    def __reduce__(self) -> tuple[Any, ...]:
        # Small arrays are several times slower to pickle than their bytes.
        return scores_from_bytes, (self.start, *self.to_bytes(), self.failures)

    @property
    def stop(self) -> int:
        return self.start + len(self)

    def column(self, kind: str, loss: int = 0) -> NDArray[Any]:
        """One number for each replication."""
        return _column(self, column_name(kind, loss), np.zeros(0, np.int8))

    def failed_count(self) -> int:
        return int(np.isnan(self.columns["loss"]).sum()) if self.failures else 0

    def to_bytes(self) -> tuple[Shapes, bytes]:
        shapes = [(name, values.dtype.str, values.shape) for name, values in self.columns.items()]
        return shapes, b"".join([values.tobytes() for values in self.columns.values()])

    def until(self, stop: int) -> Self:
        """The replications before `stop`."""
        if stop >= self.stop:
            return self
        columns = {name: values[: stop - self.start] for name, values in self.columns.items()}
        kept = tuple(failure for failure in self.failures if (failure.replication or 0) < stop)
        return type(self)(self.start, columns, kept)

    def mended(self, stand_in: Self) -> Self:
        """These scores, with those of `stand_in` in the place of each failed fit."""
        failed, columns = np.isnan(self.columns["loss"]), dict(self.columns)
        for name, values in stand_in.until(self.stop).columns.items():
            columns[name] = _column(self, name, values).copy()
            columns[name][failed] = values[failed]
        return type(self)(self.start, columns, self.failures)

    @classmethod
    def failed(cls, replications: range, *failures: Failure) -> Self:
        count = len(replications)
        columns: Columns = {"loss": np.full(count, np.nan), "one_class": np.zeros(count, bool)}
        return cls(replications.start, columns, failures)

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        """Consecutive pieces as one. A column that a piece lacks is zero there."""
        if len(pieces) == 1:
            return pieces[0]
        models = {name: values for piece in pieces for name, values in piece.columns.items()}
        columns = {
            name: np.concatenate([_column(piece, name, model) for piece in pieces])
            for name, model in models.items()
        }
        failures = [failure for piece in pieces for failure in piece.failures]
        first_error = next((failure for failure in failures if failure.kind == "error"), None)
        kept = (each for each in failures if each.kind != "error" or each is first_error)
        return cls(pieces[0].start, columns, tuple(kept))


def scores_from_bytes(
    start: int, shapes: Shapes, data: bytes, failures: tuple[Failure, ...]
) -> Scores:
    columns: Columns = {}
    offset = 0
    for name, dtype, shape in shapes:
        columns[name] = np.ndarray(shape, dtype, data, offset)
        offset += columns[name].nbytes
    return Scores(start, columns, failures)


def give_up_point(failures: Iterable[Failure]) -> int | None:
    """The first replication not worth trying. Failures that arrive later can only lower it."""
    crashes = sorted(failure.replication or 0 for failure in failures if failure.kind != "error")
    return crashes[MAX_CRASHES - 1] + 1 if len(crashes) >= MAX_CRASHES else None


def _column(piece: Scores, name: str, model: NDArray[Any]) -> NDArray[Any]:
    if name in piece.columns:
        return piece.columns[name]
    return np.zeros((len(piece), *model.shape[1:]), model.dtype)
