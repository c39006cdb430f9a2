"""What a command returns, and the one way to show it, save it, load it and report it."""

import json
import os
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from arena.arrays import Floats
from arena.errors import InputError, suggest
from arena.record import (
    CaseRecord,
    CrossingRecord,
    FailedCell,
    FitLosses,
    Fits,
    MapRecord,
    Picture,
    SearchRecord,
    SelectorRecord,
    Verdict,
)
from arena.report import figures, search, words, writers
from arena.report.blocks import Block, Chart, Document, Medium, Section
from arena.report.cautions import cautions
from arena.report.folder import RESULT, command_of, read_beside, write_pictures, write_result
from arena.report.sections import game, method, searches, sizes, witnesses
from arena.report.text import joined, printable
from arena.report.view import View
from arena.report.writers import markdown, tidy
from arena.sample_size import SampleSize
from arena.serialise import OUTSIDE_JSON, from_plain, to_plain, write_file

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]

FORMAT = 1
# What each command returns. They are named, not imported, because they build on this module.
_OUTCOMES = {
    "advise": "arena.commands.advise:Advice",
    "analyze": "arena.commands.analyze:Analysis",
    "attack": "arena.commands.attack:Attack",
    "challenge": "arena.commands.challenge:Challenge",
    "rate": "arena.commands.rate:Rating",
    "size": "arena.commands.size:Size",
}


class Printable(ABC):
    """A dataclass that shows itself. Its attributes are the keys of its command's `--json`."""

    @abstractmethod
    def document(self, medium: Medium) -> Document:
        """All that it has to say, as blocks for a writer."""

    def sentences(self) -> list[str]:
        """The answer in words, as paragraphs."""
        return self.document("summary").paragraphs

    def to_text(self, full: bool = False) -> str:
        """What the command prints.

        Parameters
        ----------
        full
            Every section of the report, as with `--full`, in place of a summary.
        """
        from arena.report.writers.terminal import text

        return text(self.document("terminal" if full else "summary"), full)

    def to_markdown(self) -> str:
        """The summary in Markdown, for a pull request."""
        return markdown.summary(self.document("page"))

    def to_dict(self) -> dict[str, Any]:
        """The attributes as JSON values. A number that is not known is None."""
        keys: dict[str, Any] = to_plain(self)
        return keys

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return json.dumps(self.to_dict(), allow_nan=False)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        summary = self.document("summary")
        return f"<{type(self).__name__}: {printable(summary.headline or summary.question)}>"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Outcome(Printable):
    """What a command found by comparing learners. It has a folder, a report and figures."""

    folder: Path | None = field(default=None, metadata=OUTSIDE_JSON)  # its run's, if it had one

    @property
    @abstractmethod
    def game(self) -> "Result":
        """The comparison that it rests on."""

    @classmethod
    @abstractmethod
    def restore(cls, game: "Result", keys: dict[str, Any]) -> Self:
        """For `load`: from the game in a `result.json`, and all the keys of that file."""

    @abstractmethod
    def save(self, folder: PathLike) -> None:
        """Write all that `load` needs, and the CSV tables, to `folder`."""

    @staticmethod
    def load(path: PathLike) -> Any:
        """Read what a command saved. No plugin runs.

        Parameters
        ----------
        path
            The `--out` folder of a command, or its `result.json`.

        Returns
        -------
        What the command returned: a `Result`, or an `Advice`, `Analysis`, `Attack`, `Challenge`,
        `Rating` or `Size`.

        Examples
        --------
        >>> arena.Result.load("arena-results/classic").choice
        ['svm']
        """
        file = Path(path, RESULT) if Path(path).is_dir() else Path(path)
        try:
            keys = json.loads(file.read_bytes())
            if keys["format"] > FORMAT:
                raise InputError(f"{file} is from a newer learner-arena (format {keys['format']}).")
            result = from_plain(Result, keys | read_beside(keys, file.parent))
            kind = _OUTCOMES.get(command_of(keys, file.parent))
            return pkgutil.resolve_name(kind).restore(result, keys) if kind else result
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{file} is not a result of the arena, or is damaged: {error}"
            ) from None

    def report(self, folder: PathLike, format: str = "html") -> list[Path]:
        """Write the report, and return its files.

        The page shows up to 50 learners (the safest), 20,000 losses (witnesses first), 18 pictures
        and 12 panels of each kind of curve. Curves name the 8 safest learners, and draw the rest in
        grey. Exported tables have every learner and case.

        A picture shows test rows and two learners' rules. Both are from one training set: of the
        first 32, that on which their difference in loss is nearest to its mean. More than two
        features are projected on the plane in which the classes, or six slices of the target,
        differ most in mean or spread, and a missing value is drawn at its column's median. A
        calibration plot cuts up to 4,000 rows into ten bins by the probability of class 1, or of
        the likeliest class. A plugin that fails here costs only that picture.

        Parameters
        ----------
        folder
            Where to write.
        format
            "html" for the page; "svg", "pdf" or "png" for its figures; "latex" or "md" for its
            tables. There are pictures of the witnesses if the run itself wrote a report.

        Examples
        --------
        >>> result.report("paper", format="latex")[0]
        PosixPath('paper/tables/regrets.tex')
        """
        written = []
        for name, content in writers.files_of(self.document, format):
            written.append(Path(folder, name))
            write_file(written[-1], content)
        return written

    def plot(self, name: str | None = None, width: float | None = None) -> "Figure":
        """One figure of the report, as a matplotlib figure.

        Parameters
        ----------
        name
            That of its exported file, such as "regrets", "C" or "curves-xor", or a start that no
            other shares, such as "curves". By default the first figure.
        width
            In inches, from 3 to 20. Give that of your paper's text or column, and the letters keep
            their size. A narrow figure leaves out its side columns, and "C" has a size of its own.

        Examples
        --------
        >>> result.plot("regrets", width=4.8).savefig("regrets.pdf")
        """
        if width is not None and not 3 <= width <= 20:
            raise InputError(f"A figure's width is in inches, from 3 to 20, not {width!r}.")
        charts = writers.named(self.document("figures"), Chart)
        matches = [stem for stem in charts if name is None or stem.startswith(f"{name}-")]
        if name not in charts and not (len(matches) == 1 or (matches and name is None)):
            known = ", ".join(matches or charts) or "none"
            raise InputError(f"{name!r} does not name one figure. There are: {known}.")
        chosen = charts.get(name or "") or charts[matches[0]]
        return figures.canvas.styled(writers.drawer(chosen, width))

    def to_frame(self, by: Literal["case", "learner", "replication"] = "case") -> "pd.DataFrame":
        """A tidy pandas table. Its values are losses, so AUC appears as 1 − AUC.

        Parameters
        ----------
        by
            "case" for a row for each learner on each case, "learner" for a row for each learner,
            and "replication" for a row for each fit under each loss. Fits with the same case and
            replication saw the same data.

        Examples
        --------
        >>> fits = result.to_frame(by="replication")
        >>> fits.groupby(["scored_by", "case", "learner"]).loss.median()
        """
        import pandas as pd

        tables = {"case": tidy.losses, "learner": tidy.learners, "replication": tidy.replications}
        if by not in tables:
            raise InputError(f"There is no table by '{by}'. {suggest(by, tables)}")
        return pd.DataFrame(tables[by](self.game))

    def deliver(
        self,
        show: Callable[[Self], object] | None,
        report: bool,
        draw: "Callable[[Result], list[Picture]] | None" = None,
    ) -> Self:
        """How every command ends: save, `show` the answer, and only then take time for the page."""
        if self.folder:
            self.save(self.folder)
        if show:
            show(self)
        if self.folder and report:
            if draw:
                self.game.pictures[:] = draw(self.game)
                write_pictures(self.game.pictures, self._saved_game().to_dict(), self.folder)
            self.report(self.folder)
        return self

    def _saved_game(self) -> "Result":
        return self.game

    def _repr_html_(self) -> str:
        from arena.report.writers.page import frame

        return frame(self.document("page"))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Verdict, Outcome):
    """What a tournament found. Its attributes are the keys of `result.json`.

    There are L learners and K cases, in the tournament's order. An interval has `estimate`, `low`
    and `high`. A number that is not known is `null` in JSON.

    Attributes
    ----------
    format
        The version of this layout.
    learners, cases
        L names, and a `CaseRecord` for each case.
    loss
        The `Losses` of each learner on each case.
    C, R
        An interval of L×L, with the row forgone and the column used; and the case behind each.
    max_regret
        An interval of L.
    mean_loss, mean_loss_interval, mean_rank
        Each learner's averages over the cases.
    replications_needed
        If a maximum regret is known less well than to the margin, about how many would do.
    choice, contenders
        The safest learner and any that tie with it; and all that the intervals cannot rule out.
    admissible, equivalent, complete_sets, complete_sets_truncated, complete_sets_proven, mixed
        As in `Game`, on the estimates.
    standing, against
        For each name, its standing by the intervals; and the learner that dominates or equals it.
    essential
        For each such learner, a case on which it beats all others beyond the intervals.
    confidence, margin, precision
        The settings. `precision` is None for a fixed number of replications.
    scored_by, measure
        The name of the first loss, and its `MeasureRecord`.
    other_losses
        For each further loss, the keys of the game on the same fits.
    seconds
        [L, K]: the mean time of a fit and its predictions.
    selectors
        A `SelectorRecord` for each selector.
    crossings
        A `CrossingRecord` for each crossing of two learning curves.
    sizing
        Each distribution's KL size and curves.
    failures
        A `FailedCell` for each learner and case with failed fits.
    search
        The `SearchRecord`, or None if nothing was searched.
    maps
        A `MapRecord` of who wins where, for each grid over two parameters.
    notes
        Sentences that qualify the verdict.
    fits
        How many were `computed` and `reused` in this run.
    provenance
        The `tournament` with its defaults filled in, library `versions`, the hashes of `sources`,
        the `machine`, and the version of the random `streams`.

    Examples
    --------
    >>> result = arena.Tournament(["lda", "qda"], ["xor"], n=40).run()
    >>> result.choice
    ['qda']
    """

    format: int = FORMAT
    learners: list[str]
    cases: list[CaseRecord]
    scored_by: str = "error"  # the name of the first loss, which the keys of `Verdict` describe
    other_losses: dict[str, Verdict] = field(default_factory=dict)
    seconds: Floats | None = None  # [L, K]: the mean time of a fit and its predictions
    precision: float | None = None  # None for a fixed number of replications
    selectors: dict[str, SelectorRecord] = field(default_factory=dict)
    crossings: list[CrossingRecord] = field(default_factory=list)
    sizing: dict[str, SampleSize] = field(default_factory=dict)  # by distribution
    failures: list[FailedCell] = field(default_factory=list)
    search: SearchRecord | None = None
    maps: list[MapRecord] = field(default_factory=list)  # of the grids over two parameters
    notes: list[str] = field(default_factory=list)
    fits: Fits = field(default_factory=Fits)
    provenance: dict[str, Any] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list, metadata=OUTSIDE_JSON)
    fit_losses: FitLosses | None = field(default=None, metadata=OUTSIDE_JSON)

    @property
    def game(self) -> "Result":
        return self

    @property
    def seconds_per_fit(self) -> Floats | None:
        """[L]: each learner's time for a fit and its predictions, as a mean over the cases."""
        return None if self.seconds is None else np.asarray(self.seconds.mean(axis=1))

    def under(self, loss: str) -> "Result":
        """The result of the same fits under another of the tournament's losses.

        Parameters
        ----------
        loss
            Its name in `other_losses`.

        Examples
        --------
        >>> result.under("auc").plot("regrets")
        """
        if loss == self.scored_by:
            return self
        if loss not in self.other_losses:
            known = [self.scored_by, *self.other_losses]
            raise InputError(f"The fits were not scored by '{loss}'. {suggest(loss, known)}")
        shared = ("learners", "cases", "seconds", "sizing", "failures", "fits", "provenance")
        kept = {key: getattr(self, key) for key in shared}
        if fits := self.fit_losses:
            position = 1 + list(self.other_losses).index(loss)
            kept["fit_losses"] = replace(fits, losses=fits.losses[[position]])
        return Result(**vars(self.other_losses[loss]), **kept, scored_by=loss)

    def document(self, medium: Medium) -> Document:
        view = View(self, medium)
        headline, *verdict = words.verdict(view)
        selectors = [words.selector(view, *named) for named in self.selectors.items()]
        summary: list[Block] = [
            *(searches.one_table(view) or [words.terms(view), *game.one_table(view)]),
            *search.closing(view, [words.what_to_drop(view), *selectors]),
        ]
        return Document(
            headline=headline,
            answer=[
                joined(*verdict, words.SCOPE if view.has_intervals and not self.search else ""),
                *filter(None, [joined(*words.other_losses(view)), *search.findings(view)]),
            ],
            cautions=[*cautions(view), *search.cautions(view)],
            summary=summary,
            outline=lambda: [*self.sections(view), method.method(view, with_tournament=True)],
        )

    def sections(self, view: View) -> Iterator[Section | None]:
        """Those of a tournament, in reading order, up to the method."""
        yield from (game.regrets(view), *searches.every(view))
        for section in (game.other_losses, game.weak_spots, game.matrix, game.losses):
            yield section(view)
        yield from (
            game.sets(view),
            sizes.learning_curves(view),
            sizes.kl_curves(view, self.sizing),
        )
        for section in (game.selectors, witnesses.witnesses, method.fits):
            yield section(view)

    def to_dict(self) -> dict[str, Any]:
        # These come first, because a result.json is recognised by its opening.
        return dict.fromkeys(("format", "learners", "cases")) | super().to_dict()

    @classmethod
    def restore(cls, game: "Result", keys: dict[str, Any]) -> Self:
        return cls(**vars(game))

    def save(self, folder: PathLike) -> None:
        """Write all that `load` needs, and the CSV tables.

        Parameters
        ----------
        folder
            It may hold an earlier result, but no other files with the same names.

        Examples
        --------
        >>> result.save("results")
        """
        write_result(self, Path(folder))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Study(Outcome):
    """An answer with keys of its own, in COMMAND.json. `result` is the tournament behind it."""

    command: ClassVar[str]

    result: Result = field(metadata=OUTSIDE_JSON)

    @property
    def game(self) -> Result:
        return self.result

    @classmethod
    def restore(cls, game: Result, keys: dict[str, Any]) -> Self:
        own = json.loads(Path(game.folder or "", f"{cls.command}.json").read_bytes())
        game.provenance.pop("command", None)  # It marks the file, and says nothing of the game.
        study: Self = from_plain(cls, own | {"result": game, "folder": game.folder})
        return study

    def save(self, folder: PathLike) -> None:
        self._saved_game().save(folder)
        write_file(Path(folder, f"{self.command}.json"), self.to_json() + "\n")

    def _saved_game(self) -> Result:
        return replace(self.result, provenance=self.result.provenance | {"command": self.command})
