"""Mean rank beside maximum regret: whether they agree, and which ranks can be told apart."""

from dataclasses import replace

from arena.game.ranks import RankTest, cases_against
from arena.report import figures
from arena.report.blocks import Chart, Section, TableBlock
from arena.report.text import listed, percent
from arena.report.view import View

_MOST_CASES = 3


def section(view: View, test: RankTest) -> Section:
    chart = Chart(
        "ranks",
        "A critical-difference diagram of the mean ranks, with each learner's maximum regret.",
        lambda width: figures.regrets.critical_difference(view, test, width),
        wide=True,
    )
    return Section(
        "ranks",
        "Ranks",
        "How the learners rank",
        "A mean rank counts how often a learner is ahead, and not by how much. The tests take the "
        "cases for independent data sets.",
        [chart],
        key="Blue marks the safest.",
    )


def agreement(view: View) -> str:
    """Whether the first by mean rank is also the safest, and if not, which cases are the cause."""
    result, first = view.result, _first(view)
    name, rank = result.learners[first], result.mean_rank[first]
    if name in result.choice:
        is_shared = (result.mean_rank == rank).sum() > 1
        return f"Mean rank agrees: {name} is {'joint ' if is_shared else ''}first, at {rank:.2f}."
    against = cases_against(view.regret, first)
    cases = [result.cases[k].name for k in against]
    rival, worst = view.beaten_by(first)
    loses = f"{name} loses {view.number(result.max_regret.estimate[first])} to {rival}"
    if len(cases) == 1:
        cause = f"The cause is {worst}, where {loses}: without that case it would be the safest."
    elif len(cases) <= min(_MOST_CASES, len(result.cases) - 1):
        cause = f"On {worst}, {loses}. Without {listed(cases)} it would be the safest."
    else:
        cause = f"No one case is the cause, but the worst is {worst}, where {loses}."
    safest = view.by_safety[0]
    return (
        f"Mean rank disagrees: {name} is first, at {rank:.2f} against "
        f"{result.mean_rank[safest]:.2f} for {result.learners[safest]}. {cause}"
    )


def significance(view: View, test: RankTest) -> str:
    result, first = view.result, view.result.learners[_first(view)]
    p_value = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"
    if test.p_value > 1 - result.confidence:
        return f"Friedman's test cannot tell the ranks apart ({p_value})."
    found = f"The ranks differ (Friedman's test, {p_value})"
    level = percent(1 - result.confidence)
    difference = f"Nemenyi's critical difference at {level}, {test.critical_difference:.2f}"
    close = next((group for group in test.groups if first in group), [first])
    if len(close) == len(result.learners):
        return f"{found}, but no two by as much as {difference}."
    rivals = view.listed([name for name in close if name != first])
    but = f" but {rivals}" if rivals else ""
    return f"{found}. By {difference}, {first} ranks ahead of all others{but}."


def with_mean_ranks(table: TableBlock, view: View) -> TableBlock:
    """The summary's table, with each learner's mean rank after its name."""
    means = (f"{view.result.mean_rank[at]:.2f}" for at in view.ranking)
    return replace(
        table,
        header=[table.header[0], "mean rank", *table.header[1:]],
        rows=[[name, mean, *rest] for (name, *rest), mean in zip(table.rows, means, strict=False)],
        align=f"<>{table.align[1:]}",
    )


def _first(view: View) -> int:
    """Of those with the best mean rank, the safest."""
    return min(view.by_safety, key=view.result.mean_rank.__getitem__)
