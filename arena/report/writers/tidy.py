"""A result as tidy tables, and a table as CSV."""

import csv
import io
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from arena.errors import InputError
from arena.serialise import to_plain

if TYPE_CHECKING:
    from arena.result import Result

_CASE_COLUMNS = ("name", "strategy", "n", "kl_n", "capped_from", "sampling", "bayes_error")

Columns = dict[str, Iterable[Any]]


def learners(result: "Result") -> Columns:
    regret, mean, unknown = (
        result.max_regret,
        result.mean_loss_interval,
        [None] * len(result.learners),
    )
    seconds = result.seconds_per_fit
    return {
        "learner": result.learners,
        "max_regret": regret.estimate,
        "low": regret.low,
        "high": regret.high,
        "mean_loss": result.mean_loss,
        "mean_rank": result.mean_rank,
        "choice": [name in result.choice for name in result.learners],
        "contender": [name in result.contenders for name in result.learners],
        "standing": [result.standing[name] for name in result.learners],
        "against": [result.against.get(name) for name in result.learners],
        "mixed_weight": result.mixed.weights,
        "failures": result.loss.failures.sum(axis=1),
        "mean_loss_low": mean.low if mean else unknown,
        "mean_loss_high": mean.high if mean else unknown,
        "seconds": unknown if seconds is None else seconds,
    }


def losses(result: "Result") -> Columns:
    """A row for each learner on each case."""
    loss, count = result.loss, len(result.learners)
    return {
        "learner": [name for name in result.learners for _ in result.cases],
        "case": [case.name for case in result.cases] * count,
        "strategy": [case.strategy for case in result.cases] * count,
        "n": [case.n for case in result.cases] * count,
        "loss": loss.estimate.ravel(),
        **{
            key: at.ravel()
            for key, at in vars(loss).items()
            if key != "estimate" and at is not None
        },
        "regret": (loss.estimate - loss.estimate.min(axis=0)).ravel(),
        **({} if result.seconds is None else {"seconds": result.seconds.ravel()}),
    }


def replications(result: "Result") -> Columns:
    """A row for each fit under each loss."""
    if (fits := result.fit_losses) is None:
        raise InputError(
            "This result has no losses of single fits: its folder lacks replications.npz, which "
            "version 0.1 did not write. Run it again."
        )
    counts, names = fits.counts.ravel(), [result.scored_by, *result.other_losses]
    cell = np.repeat(np.arange(counts.size), counts)
    case, learner = np.divmod(cell, len(result.learners))
    of_fits = {
        "learner": np.array(result.learners, object)[learner],
        "case": np.array([played.name for played in result.cases], object)[case],
        "replication": np.arange(len(cell)) - (counts.cumsum() - counts)[cell],
        "failed": fits.failed,
    }
    return {
        **{key: np.tile(values, len(names)) for key, values in of_fits.items()},
        "scored_by": np.repeat(np.array(names, object), len(cell)),
        "loss": fits.losses.ravel(),
    }


def regrets(result: "Result") -> Columns:
    """A row for each entry of C, with its witness from R and that case's authors."""
    C, failures = result.C, result.loss.failures.sum(axis=1)
    forgone, used = np.nonzero(~np.eye(len(result.learners), dtype=bool))
    witnesses = [result.R[i][j] for i, j in zip(forgone, used, strict=True)]
    authors = {case.name: "; ".join(case.authors) for case in result.cases}
    return {
        "forgone": [result.learners[at] for at in forgone],
        "used": [result.learners[at] for at in used],
        "C": C.estimate[forgone, used],
        "low": C.low[forgone, used],
        "high": C.high[forgone, used],
        "case": witnesses,
        "authors": [authors[name] for name in witnesses],
        "failures": failures[forgone] + failures[used],
    }


def cases(result: "Result") -> Columns:
    return {
        **{key: [getattr(case, key) for case in result.cases] for key in _CASE_COLUMNS},
        "nature_weight": result.mixed.nature,
        "params": [json.dumps(to_plain(case.params)) for case in result.cases],
        "modifiers": [json.dumps(to_plain(case.modifiers)) for case in result.cases],
    }


def crossings(result: "Result") -> Columns:
    found = result.crossings
    return {
        "distribution": [crossing.distribution for crossing in found],
        "ahead_first": [crossing.ahead_first for crossing in found],
        "ahead_later": [crossing.ahead_later for crossing in found],
        "n": [crossing.n.estimate for crossing in found],
        "low": [crossing.n.low for crossing in found],
        "high": [crossing.n.high for crossing in found],
    }


def as_csv(columns: Columns) -> str:
    """A number that is not known is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(zip(*map(_cells, columns.values()), strict=True))
    return text.getvalue()


def _cells(column: Iterable[Any]) -> Iterable[Any]:
    return to_plain(column) if isinstance(column, np.ndarray) else map(_cell, column)


def _cell(value: Any) -> Any:
    # A spreadsheet would run such a name as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return to_plain(value) if isinstance(value, float) else value
