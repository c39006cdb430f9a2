"""The sections that advice on a table adds."""

from functools import partial

from arena.report.document.blocks import Card, Cell, Chart, Code, Gallery, Points, Section, Table
from arena.report.figures import curves
from arena.report.text import number
from arena.report.view import View


def table_read(view: View) -> Section | None:
    if not view.extras.read:
        return None
    return Section("table", "Table", "What was read", "", [Points(view.extras.read)])


def table_curves(view: View) -> Section | None:
    learning = view.extras.curves
    if learning is None or len(learning.sizes) < 2:
        return None
    name, error = next(iter(view.distributions)), learning.error.estimate
    draw = partial(curves.measured_curves, name, learning, view.record.sizing[name].n)
    rows = [
        [
            Cell(learner),
            *(Cell(number(each, 3)) for each in errors),
            Cell(learning.falls[learner].trend if learner in learning.falls else ""),
        ]
        for learner, errors in zip(learning.learners, error, strict=True)
    ]
    header = ["learner", *(f"n = {n:,}" for n in learning.sizes), "trend"]
    return Section(
        "curves",
        "Learning curves",
        "What more rows change",
        "Error against training size. The trend is that of the last doubling of the rows. Only "
        "the largest size has a say in the choice.",
        [
            Gallery([Card(Chart(f"curves-{name}", f"Error against rows on {name}.", draw))]),
            Table("curves", header, rows, f"<{'>' * len(learning.sizes)}<"),
        ],
    )


def model(view: View) -> Section | None:
    if not view.extras.code:
        return None
    title = f"To build {view.record.choice[0]} with scikit-learn"
    return Section("model", "Model", title, "", [Code(view.extras.code)])
