"""Plays the league with the boosting libraries, and writes docs/league.md and its picture.

    python benchmarks/league.py [play] [search] [write]

By default it takes all three steps. Each reads what the one before left in arena-results/league.
In all that is about 15 CPU minutes.
"""

import json
import sys
from pathlib import Path

import numpy as np

import arena
from arena.commands.league import League, failure_near_worst
from arena.config.suites import CLASSIFICATION, REGRESSION, SUITES, read_suite
from arena.record import Simplest
from arena.report import figures, words
from arena.report.blocks import TableBlock
from arena.report.sections.game import standings
from arena.report.text import listed, percent, setting
from arena.report.view import View
from arena.report.writers import markdown
from arena.serialise import from_plain, to_json, write_file

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "arena-results/league"
SEARCH_BUDGET, SEARCH_REPLICATIONS = 12, 64

# As small as the built-in `boosting`. CatBoost's symmetric trees need the longer step.
TREES = {"n_estimators": 50, "max_depth": 3, "learning_rate": 0.1}
SYMMETRIC_TREES = {"iterations": 50, "depth": 3, "learning_rate": 0.2, "border_count": 32}
LIBRARIES = {
    "lightgbm": ("lightgbm.LGBM", TREES | {"min_child_samples": 5, "verbose": -1}),
    "xgboost": ("xgboost.XGB", TREES),
    "catboost": ("catboost.CatBoost", SYMMETRIC_TREES | {"verbose": 0}),
}


def league(suite, **keys):
    kind = "Classifier" if suite == CLASSIFICATION else "Regressor"
    guests = {name: {"use": use + kind, "params": own} for name, (use, own) in LIBRARIES.items()}
    return League(suite, guests, **keys)


def play():
    for suite in SUITES:
        league(suite).run(out=RESULTS / suite, report=False, progress=True)


def search():
    for suite in SUITES:
        result, searching = arena.Result.load(RESULTS / suite), RESULTS / f"{suite}-search"
        tournament = league(suite, replications=SEARCH_REPLICATIONS)
        with tournament.engine(out=searching, progress=True) as engine:
            found = {
                name: failure_near_worst(engine, result, name, SEARCH_BUDGET)
                for name in result.learners
            }
        write_file(searching / "simplest.json", to_json(found))


def write():
    views = {suite: View(arena.Result.load(RESULTS / suite), "tables") for suite in SUITES}
    titles = {CLASSIFICATION: "Classification", REGRESSION: "Regression"}
    boards = {
        f"{titles[suite]}: regret in {view.measure} on {len(view.result.cases)} cases": (
            view,
            read_suite(suite),
        )
        for suite, view in views.items()
    }
    picture = figures.canvas.render(
        lambda: figures.league.standings(boards, figures.canvas.WIDE), "png", dpi=170
    )
    write_file(ROOT / "docs/images/league.png", picture)
    parts = [OPENING]
    for suite, view in views.items():
        parts += [f"## {titles[suite]}", *sections(suite, view)]
    parts += method(views[CLASSIFICATION].result)
    write_file(ROOT / "docs/league.md", "\n\n".join(part.strip() for part in parts) + "\n")


OPENING = """
# The league

Popular learners on two fixed suites of small tables. A learner's *regret* on a case is how far it
is behind the best learner there, and the learner with the smallest maximum regret is the safest.
[Rating a model](rating.md) describes the suites and the learners, and shows how to enter your own.
To take a record with a distribution of your own, see [Contributing](../CONTRIBUTING.md).
`make league` writes this page.

![Each learner's regret on each case, and its maximum](images/league.png)
"""


def sections(suite, view):
    result = view.result
    yield f"On `{suite}`, {' '.join(words.verdict(view))}"
    yield markdown.table(standings(view, result.choice, "the safest"))
    yield "### Each learner's simplest failure"
    yield markdown.table(failures(suite, view))
    yield "### Who holds the records"
    yield markdown.table(records(view))
    yield "### What cross-validation saves"
    yield markdown.table(savings(view))
    yield words.selector(view, "selector", result.selectors["selector"]).replace(" by selector", "")
    yield "### Does one trick decide it?"
    yield markdown.table(robustness(suite, view))


def failures(suite, view):
    saved = json.loads((RESULTS / f"{suite}-search/simplest.json").read_text())
    rows = []
    for name in (view.result.learners[at] for at in view.ranking):
        if (found := from_plain(Simplest | None, saved[name])) is None:
            rows.append([name, "", "none confirmed", "", ""])
            continue
        changes = ", ".join(f"{key} = {setting(value)}" for key, value in found.changes.items())
        regret = [view.number(end, True) for end in vars(found.regret).values()]
        size = "{} ({} to {})".format(*regret)
        rows.append([name, found.family, changes or "nothing", found.rival, size])
    header = ["learner", "start from", "change", "it loses to", "by"]
    caption = (
        "The adversary varied each learner's worst case, and kept the fewest changes that hold "
        "most of the loss. The parameters are those of the catalogue. Where it changed nothing, "
        "the case as it stands is nearly as bad as any that it found."
    )
    return TableBlock("failures", header, rows, "<<<<>", caption)


def records(view):
    result, rows = view.result, []
    for at, pairs in sorted(view.witnesses.items(), key=lambda held: -len(held[1])):
        case, (forgone, used) = result.cases[at], pairs[0]
        strategy = " + ".join([case.strategy, *(step["use"] for step in case.modifiers)])
        credit = f", by {listed(case.authors)}" if case.authors else ""
        loser, winner = result.learners[used], result.learners[forgone]
        largest = f"{loser} loses {view.number(result.C.estimate[forgone, used], True)} to {winner}"
        rows.append([case.name, strategy + credit, str(len(pairs)), largest])
    count = len(result.learners) * (len(result.learners) - 1)
    caption = (
        f"A record is the most that one learner loses to another on the suite, so there are "
        f"{count}. Where two cases are close, the holder is a matter of luck."
    )
    return TableBlock(
        "records", ["case", "strategy", "records", "the largest"], rows, "<<><", caption
    )


def savings(view):
    names, worst, mean = view.result.learners, view.regret.max(axis=1), view.regret.mean(axis=1)
    bases = view.result.selectors["selector"].base
    pairs = [(name.removesuffix("_tuned"), name) for name in names if name.endswith("_tuned")]
    pairs.append((min(bases, key=lambda name: worst[names.index(name)]), "selector"))

    def change(values, pair):
        return " → ".join(view.number(values[names.index(name)], True) for name in pair)

    rows = [[*pair, change(worst, pair), change(mean, pair)] for pair in pairs]
    caption = "The selector is set against the safest of the learners that it picks from."
    return TableBlock(
        "savings", ["fixed", "chosen", "max regret", "mean regret"], rows, "<<>>", caption
    )


def robustness(suite, view):
    result = view.result
    theme_of = {name: theme for theme, cases in read_suite(suite).items() for name in cases}
    labels = {
        "case": [case.name for case in result.cases],
        "strategy": [case.strategy for case in result.cases],
        "theme": [theme_of[case.name] for case in result.cases],
    }
    first, places = view.by_safety[0], view.regret.max(axis=1).argsort().argsort()
    rows = []
    for kind, own in labels.items():
        worst = {
            label: view.regret[:, np.array(own) != label].max(axis=1)
            for label in dict.fromkeys(own)
        }
        leads = {label: np.delete(w, first).min() - w[first] for label, w in worst.items()}
        moves = {label: abs(w.argsort().argsort() - places).max() for label, w in worst.items()}
        closest, moving = min(leads, key=leads.get), max(moves, key=moves.get)
        rows.append(
            [
                f"one {kind}",
                f"{sum(lead > 0 for lead in leads.values())} of {len(leads)}",
                f"{view.number(leads[closest], True)}, without {closest}",
                f"{moves[moving]} places, without {moving}",
            ]
        )
    header = ["dropped", f"{result.learners[first]} stays first", "its least lead", "largest move"]
    caption = (
        "The standings on the estimates, with each part of the suite dropped in turn. The last "
        "column is the furthest that any learner moves: a maximum rests on one case, so read "
        "close places beside the mean regrets."
    )
    return TableBlock("robustness", header, rows, "<><<", caption)


def method(result):
    versions, count = result.provenance["versions"], result.loss.replications.max()
    libraries = listed([f"{name} {versions[name]}" for name in LIBRARIES])
    yield "## How this was measured"
    yield (
        f"Every learner was fitted on the same {count} training sets of each case. A suite's "
        f"intervals hold together with {percent(result.confidence)} confidence."
    )
    yield (
        f"The libraries are {libraries}. Like the built-in `boosting`, each grows 50 trees of "
        "depth 3, since their defaults are made for larger tables. They are not tuned. "
        "[`benchmarks/league.py`](../benchmarks/league.py) has their settings."
    )
    yield (
        f"Each search tried {SEARCH_BUDGET} candidates, within a factor of 2 in each parameter "
        "and the suite's range of difficulty. The rival is the one that wins the starting case, "
        f"the selector aside. The result was measured on {SEARCH_REPLICATIONS} training sets that "
        "the search did not see, with an interval of its own. A larger search would find worse "
        "failures. They do not count in the standings."
    )


if __name__ == "__main__":
    steps = {"play": play, "search": search, "write": write}
    for step in sys.argv[1:] or steps:
        steps[step]()
