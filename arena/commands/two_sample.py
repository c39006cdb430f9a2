"""`arena.two_sample`: do two tables come from one distribution?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from arena import sample_size
from arena.report.blocks import Document, Medium, Points, TableBlock
from arena.report.text import listed, plural
from arena.result import Printable
from arena.tables.files.frame import align
from arena.tables.files.read import read_table
from arena.tables.files.words import several

if TYPE_CHECKING:
    from arena.commands.table_input import ReadOptions

_MOST_COLUMNS = 20


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Printable, sample_size.TwoSample):
    """A test on named columns. The attributes are the keys of `arena two-sample --json`."""

    tables: tuple[str, str]
    columns: tuple[str, ...]
    left_out: tuple[str, ...]
    notes: tuple[str, ...]  # what the reader skipped

    def document(self, medium: Medium) -> Document:
        first, second = (
            f"{name} ({plural(n, 'row')})" for name, n in zip(self.tables, self.sizes, strict=True)
        )
        evidence = (
            f"p = {self.p_value:.3g} by the method '{self.method}', at the level {self.alpha:g}."
        )
        if self.reject:
            answer = f"The samples differ: {first} and {second}. {evidence}"
        else:
            answer = (
                f"No difference was found between {first} and {second}. {evidence} "
                "That does not show that there is none."
            )
        remarks = [self.warning] if self.warning else []
        if left_out := listed(list(map(repr, self.left_out))):
            remarks.append(
                f"Left out as identifiers, dates or empty: {left_out}. "
                "Choose the columns with --column."
            )
        if len(self.columns) == 1:
            return Document(answer=[answer], cautions=[*remarks, *self.notes])
        order = sorted(
            range(len(self.columns)),
            key=lambda at: (self.column_p_values[at], -self.column_statistics[at]),
        )
        rows = [
            [
                self.columns[at],
                str(self.bins[at]),
                f"{self.column_statistics[at]:.1f}",
                f"{self.column_p_values[at]:.3g}",
            ]
            for at in order[:_MOST_COLUMNS]
        ]
        remarks.append(
            "The test sees differences in single columns, not in how they go together. The "
            "columns' own p-values are not corrected for their number."
        )
        if len(order) > len(rows):
            remarks.append(
                f"{plural(len(order) - len(rows), 'more column')} can be seen with --json."
            )
        table = TableBlock("columns", ["column", "bins", "G", "p"], rows, "<>>>")
        return Document(answer=[answer], summary=[table, Points([*remarks, *self.notes])])

    def __repr__(self) -> str:
        return f"<Comparison: p = {self.p_value:.3g}, reject = {self.reject}>"


def two_sample(
    a: Any,
    b: Any,
    *,
    columns: str | Sequence[str] = (),
    categorical: Any = None,
    missing: Any = None,
    method: str = "permutation",
    alpha: float = 0.1,
    permutations: int = 999,
    seed: int = 0,
    **reading: "Unpack[ReadOptions]",
) -> Comparison:
    """Test whether two tables come from one distribution.

    Being missing counts as a value. Text has a bin for each category, up to 64, and those with
    under 5 rows (20 for "chi2") share one.

    - "permutation" sums G over the columns, on 2 to 20 bins of equal pooled mass.
    - "chi2" refers G on one column to χ²(bins − 1).
    - "thesis" refers 2m·KL on one column, in 20 bins of equal width, to χ²(40), with `alpha` in
      each tail. It does not hold its level.

    Parameters
    ----------
    a, b
        Paths, DataFrames, arrays or plain sequences.
    columns
        Those to compare. By default all but identifiers and dates.
    categorical, missing
        The columns whose values are categories, and the values that mean missing.
    method
        "permutation", "chi2" or "thesis".
    alpha
        The level of the test.
    permutations, seed
        How many the p-value rests on, and what they derive from.
    **reading
        `sheet`, `header`, `decimal` and `encoding`, for a file that needs them.

    Examples
    --------
    >>> arena.two_sample(range(50), range(40, 90)).reject
    True
    """
    first, second = (read_table(data, **reading).declare(categorical, missing) for data in (a, b))
    wanted = several(columns)
    if not wanted and len(first.names) == len(second.names) == 1:
        wanted = ["-1"]  # a lone column is the sample, whatever it is called or looks like
    names, *samples = align(first, second, wanted)
    unordered = [
        at
        for at, name in enumerate(wanted or names)
        if "text" in (first.column(name).kind, second.column(name).kind)
    ]
    test = sample_size.two_sample(
        *samples,
        method=method,
        alpha=alpha,
        seed=seed,
        permutations=permutations,
        categorical=unordered,
    )
    in_memory = "memory" in (first.source.format, second.source.format)
    return Comparison(
        **vars(test),
        tables=("the first", "the second")
        if in_memory
        else (first.source.name, second.source.name),
        columns=tuple(names),
        left_out=() if wanted else tuple(name for name in first.names if name not in names),
        notes=tuple(
            f"{frame.source.name}: {note}" for frame in (first, second) for note in frame.notes
        ),
    )
