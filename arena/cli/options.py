"""The options that several commands share, and what a command does around its work.

The fields of a group of options are named as the Python calls' keywords.
"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from arena.cli.parsing import flag, option

if TYPE_CHECKING:
    from arena.result import Outcome, Printable

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


Json = Annotated[bool, flag("--json", "Print one JSON document instead of text.")]
Drop = Annotated[list[str] | None, option("Leave this column out. Repeatable.")]
Seed = Annotated[int, option("All random choices derive from it.", "N", least=0)]


@dataclass
class Running:
    """Where and how to run: the `RunOptions`."""

    workers: Annotated[int | None, option("Local processes. Default: one for each core.", "N")] = (
        None
    )
    scheduler: Annotated[
        str | None, option("A Dask scheduler, or its scheduler file.", "ADDRESS")
    ] = None
    cluster: Annotated[
        Path | None, option("Start the Dask cluster that this file describes.", "FILE.yaml")
    ] = None
    wait_for_workers: Annotated[
        float | None,
        option(
            "How long to wait for a cluster's first worker. Default: no limit.", "SECONDS", "--wait"
        ),
    ] = None
    fresh: Annotated[bool, flag("--fresh", "Compute again what is already stored.")] = False

    @contextmanager
    def into(self, folder: Path) -> Iterator[dict[str, Any]]:
        """The keywords of a run, and what to tell the user if it is interrupted."""
        from arena.execution.interpreter import started_ahead

        for stop in _STOP_SIGNALS:
            signal.signal(stop, _interrupt_once)
        try:
            with started_ahead(0 if self.scheduler or self.cluster else 1):
                yield vars(self) | {"out": folder, "progress": True}
        except KeyboardInterrupt:
            again = "the same command without --fresh" if self.fresh else "the same command"
            print(
                f"Interrupted. Finished work is in {folder}: run {again} to resume.",
                file=sys.stderr,
            )
            raise


@dataclass
class Output:
    """What to print and to write."""

    out: Annotated[
        Path | None, option("For the store and the results. Default: in arena-results/.", "DIR")
    ] = None
    no_report: Annotated[bool, flag("--no-report", "Do not write report.html.")] = False
    full: Annotated[bool, flag("--full", "Print every section, not only a summary.")] = False
    json: Json = False

    @property
    def report(self) -> bool:
        return not self.no_report

    def folder(self, name: str) -> Path:
        return self.out or Path("arena-results", name)

    def show(self, answer: "Printable") -> None:
        echo(answer.to_json() if self.json else answer.to_text(self.full))

    def sign_off(self, outcome: "Outcome") -> None:
        fits = outcome.game.fits
        work = f"{fits.computed:,} fits computed, {fits.reused:,} reused.\n"
        page = ": open report.html" if self.report else ""
        where = f"Results are in {outcome.folder}{page}."
        print(f"\n{work if fits.computed or fits.reused else ''}{where}", file=sys.stderr)


@dataclass
class Reading:
    """How to read a file: the `ReadOptions`."""

    sheet: Annotated[str | None, option("The sheet of a workbook with several tables.", "NAME")] = (
        None
    )
    header: Annotated[
        bool | None, flag("--header/--no-header", "Whether there are column names. Default: look.")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, option("The decimal mark, where 1,234 is ambiguous.", ".|,")
    ] = None
    encoding: Annotated[
        str | None, option("If it is not UTF-8, UTF-16 or Windows-1252.", "NAME")
    ] = None


@dataclass
class Values:
    """What a table's values mean."""

    categorical: Annotated[
        list[str] | None, option("Its values are categories, even if they are numbers. Repeatable.")
    ] = None
    missing: Annotated[
        list[str] | None,
        option("A value that means missing, such as -999, or COLUMN=-999. Repeatable.", "CODE"),
    ] = None


@dataclass
class Predicting(Reading, Values):
    """What to predict from what: the target and the `TableOptions`."""

    target: Annotated[
        str | None, option("The column to predict: its name, or its position from 1.")
    ] = None
    task: Annotated[
        str | None, option("classification or regression, if the target could be either.", "NAME")
    ] = None
    positive: Annotated[list[str] | None, option("A label of class 1. Repeatable.", "VALUE")] = None
    drop: Drop = None
    keep: Annotated[
        list[str] | None, option("Use this column as it is, whatever it looks like. Repeatable.")
    ] = None
    group: Annotated[
        str | None, option("Rows that agree in it stay on one side of each split.")
    ] = None


def echo(text: str) -> None:
    """Print now. If the reader has gone, as `head` does, the report is still worth writing."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _interrupt_once(*_: object) -> None:
    # A second interrupt would break into the clean-up, and only make it slower.
    for stop in _STOP_SIGNALS:
        signal.signal(stop, signal.SIG_IGN)
    raise KeyboardInterrupt
