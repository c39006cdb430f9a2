"""A two-sample test in words."""

from collections.abc import Sequence

from arena.report.layout import lines, paragraph, sections, table
from arena.report.text import listed, plural
from arena.sample_size import TwoSample

_MOST_COLUMNS = 20


def render(
    test: TwoSample,
    tables: tuple[str, str],
    columns: Sequence[str],
    left_out: Sequence[str],
    notes: Sequence[str],
) -> str:
    first, second = (
        f"{name} ({plural(n, 'row')})" for name, n in zip(tables, test.sizes, strict=True)
    )
    evidence = f"p = {test.p_value:.3g} by the method '{test.method}', at the level {test.alpha:g}."
    if test.reject:
        answer = f"The samples differ: {first} and {second}. {evidence}"
    else:
        answer = (
            f"No difference was found between {first} and {second}. {evidence} "
            "That does not show that there is none."
        )
    remarks = [test.warning] if test.warning else []
    if left_out:
        remarks.append(
            f"Left out as identifiers, dates or empty: {listed(list(map(repr, left_out)))}. "
            "Choose the columns with --column."
        )
    if len(columns) == 1:
        return sections(paragraph(answer), lines([*remarks, *notes]))
    order = sorted(
        range(len(columns)), key=lambda at: (test.column_p_values[at], -test.column_statistics[at])
    )
    rows = [
        [
            columns[at],
            str(test.bins[at]),
            f"{test.column_statistics[at]:.1f}",
            f"{test.column_p_values[at]:.3g}",
        ]
        for at in order[:_MOST_COLUMNS]
    ]
    remarks.append(
        "The test sees differences in single columns, not in how they go together. The columns' "
        "own p-values are not corrected for their number."
    )
    if len(order) > len(rows):
        remarks.append(f"{plural(len(order) - len(rows), 'more column')} can be seen with --json.")
    columns_table = table(["column", "bins", "G", "p"], rows, "<>>>")
    return sections(paragraph(answer), columns_table, lines([*remarks, *notes]))
