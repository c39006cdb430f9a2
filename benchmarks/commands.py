"""Wall time of every command and of its Python call, on a small and a large input."""

import itertools
import json
import pickle
import pkgutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from advice import Population, as_frame
from harness import ARENA, main, timed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV

import arena
from arena.commands.follow_up import fewer_splits
from arena.commands.models import models_for
from arena.contracts.strategy import Facts
from arena.evaluation.layout import automatic_test_size
from arena_strategies import Gaussian

TOURNAMENTS = Path(__file__).resolve().parents[1] / "tournaments"
SCRIPT = Path(__file__).resolve().parent / "peers" / "advice_script.py"


def measure(folder, arguments, call):
    """The seconds of a command and of its Python call, and the command's peak megabytes."""
    command = timed(ARENA, *arguments, cwd=folder, memory=True)
    started = time.perf_counter()
    call()
    megabytes = max(command.driver_megabytes, command.worker_megabytes)
    return command.seconds, time.perf_counter() - started, megabytes


def both(folder, title, arguments, call):
    shell, python, megabytes = measure(folder, arguments, call)
    print(f"| {title} | {shell:.1f} | {python:.1f} | {megabytes:,.0f} |", flush=True)


def tournament_file(folder, name, learners, n, params, **settings):
    strategies = {"g": {"use": "gaussian", **params}}
    document = {"learners": learners, "strategies": strategies, "n": n, **settings}
    (folder / f"{name}.yaml").write_text(json.dumps(document))
    return folder / f"{name}.yaml"


def table_file(folder, name, rows, columns, classes=2):
    rng = np.random.default_rng([rows, len(name)])
    X = rng.normal(size=(rows, columns))
    y = X[:, :3].sum(axis=1) + rng.normal(size=rows)
    if classes:
        y = np.digitize(y, np.linspace(-3, 3, classes + 1)[1:-1])
    header = ",".join([*(f"x{k}" for k in range(columns)), "y"])
    np.savetxt(folder / name, np.column_stack([X, y]), "%.5g", ",", header=header, comments="")
    return folder / name


def tournaments(folder):
    """run, report, attack, challenge and check."""
    six = ["lda", "qda", "naive_bayes", "logistic", "knn", "tree"]
    small = tournament_file(folder, "small", six, 40, {})
    wide = tournament_file(folder, "wide", six, 30, {"params": {"dim": 300}})
    many = {"lda": {"grid": {"shrinkage": np.linspace(0.01, 1, 100).tolist()}}}
    grid = {"dim": [*range(2, 22)], "distance": np.linspace(0.5, 4, 100).tolist()}
    huge = tournament_file(folder, "huge", many, 30, {"grid": grid}, replications=8)
    arena.load(small).run()  # compiles the kernels
    for title, file in {
        "`run`, 6 learners, 1 case": small,
        "`run`, the same with n = 30, d = 300": wide,
        "`run`, 100 learners × 2,000 cases, 8 replications": huge,
        "`run classic.yaml`": TOURNAMENTS / "classic.yaml",
        "`run selection.yaml`": TOURNAMENTS / "selection.yaml",
    }.items():
        out = folder / "python" / file.stem
        both(folder, title, ["run", file], lambda f=file, o=out: arena.load(f).run(out=o))
    for name in ("classic", "huge"):
        out = folder / "arena-results" / name
        title = f"`report`, {'classic' if name == 'classic' else '100 × 2,000'}"
        both(folder, title, ["report", out], lambda o=out: arena.Result.load(o).report(o))
    for budget in (50, 1000):
        arguments = ["attack", small, "--learner", "knn", "--budget", budget, "--fresh"]
        title = f"`attack`, {budget:,} candidates"
        both(folder, title, arguments, lambda b=budget: arena.load(small).attack("knn", budget=b))
    for kind in ("strategy", "learner"):
        timed(ARENA, "new", kind, f"my_{kind}", cwd=folder)
        file = folder / f"my_{kind}.py"
        both(folder, f"`check`, a {kind}", ["check", file], lambda f=file: arena.check(f))
    file = folder / "my_strategy.py"
    title = "`challenge`, 400 candidates"
    both(folder, title, ["challenge", small, file], lambda: arena.load(small).challenge(file))


def tables(folder):
    """size, two-sample, advise and analyze."""
    for dim in (5, 100):
        arguments = ["size", "--strategy", "gaussian", "--set", f"dim={dim}"]
        options = {"strategy": "gaussian", "params": {"dim": dim}}
        both(folder, f"`size`, a strategy, d = {dim}", arguments, lambda o=options: arena.size(**o))
    for rows in (500, 100_000):
        a, b = (table_file(folder, name, rows, 20) for name in ("a.csv", "bb.csv"))
        shape, target = f"{rows:,} × 20", [a, "--target", "y"]
        both(folder, f"`size`, {shape}", ["size", *target], lambda a=a: arena.size(a, "y"))
        both(folder, f"`advise`, {shape}", ["advise", *target], lambda a=a: arena.advise(a, "y"))
        title = f"`two-sample`, {shape}"
        both(folder, title, ["two-sample", a, b], lambda a=a, b=b: arena.two_sample(a, b))
    for learners, cases in ((5, 20), (100, 2000)):
        losses, file = np.random.default_rng(0).random((cases, learners)), folder / "losses.csv"
        lines = [",".join(["data set", *(f"learner{i}" for i in range(learners))])]
        lines += [",".join([f"set{k}", *map("{:.6f}".format, row)]) for k, row in enumerate(losses)]
        file.write_text("\n".join(lines))
        title = f"`analyze`, {learners} × {cases:,}"
        arguments = ["analyze", file, "--lower-is-better"]
        both(folder, title, arguments, lambda f=file: arena.analyze(f, higher_is_better=False))


def kinds(folder):
    """each kind of output and loss, as seconds of the shell / of Python."""
    classifiers, regressors = ["lda", "logistic", "knn", "tree"], ["ridge", "lasso", "knn", "tree"]
    outputs = {
        2: ("threenorm", "dim", classifiers, ("balanced_error", "log_loss", "auc", "f1")),
        5: ("softmax_truth", "extra", classifiers, ("error", "brier", "auc")),
        None: ("sparse_linear", "dim", regressors, ("squared_error", "absolute_error")),
    }
    print(
        "| Classes | Loss | `run` | Large | `attack` | `size` | `advise` | Large | Large `size` |"
    )
    for classes, (strategy, width, learners, losses) in outputs.items():
        files = [table_file(folder, f"{rows}.csv", rows, 12, classes) for rows in (300, 50_000)]
        for loss in losses:
            design = {"learners": learners, "loss": loss}
            for size, n, dim in (("small", 60, 8), ("large", 1000, 40)):
                params = {width: dim} | ({"classes": classes} if classes == 5 else {})
                strategies = {strategy: {"params": params}}
                text = json.dumps(design | {"strategies": strategies, "n": n})
                (folder / f"{size}.yaml").write_text(text)
            calls = _calls(
                folder, strategy, files, loss, "classification" if classes else "regression"
            )
            seconds = [measure(folder, *pair)[:2] for pair in calls]
            cells = " | ".join(f"{shell:.1f} / {python:.1f}" for shell, python in seconds)
            print(f"| {classes or '–'} | `{loss}` | {cells} |", flush=True)


def _calls(folder, strategy, files, loss, task):
    """Each command of `kinds`, and its Python call."""
    small, large = folder / "small.yaml", folder / "large.yaml"
    for file in (small, large):
        yield ["run", file, "--fresh"], lambda file=file: arena.load(file).run()
    attack = ["attack", small, "--learner", "knn", "--budget", 50, "--fresh"]
    yield attack, lambda: arena.load(small).attack("knn", budget=50)
    size = ["size", "--strategy", strategy, "--loss", loss, "--fresh"]
    yield size, lambda: arena.size(strategy=strategy, loss=loss)
    for name, file in (("advise", files[0]), ("advise", files[1]), ("size", files[1])):
        arguments = [name, file, "--target", "y", "--task", task, "--loss", loss, "--fresh"]
        yield arguments, partial(getattr(arena, name), file, "y", task=task, loss=loss)


def advice(folder):
    """`advise` against a scikit-learn and joblib script of the same fits, on Gaussian columns."""
    print("| Rows | MB | Seconds | The script's seconds | Ratio |")
    for rows in (200, 500, 5000, 1_000_000):
        X, y = Gaussian(dim=20).sample(np.random.default_rng(0), rows)
        table = pa.table([*X.T.round(4), y], [*(f"x{at}" for at in range(20)), "y"])
        pyarrow.csv.write_csv(table, folder / "rows.csv")
        print(f"| {rows:,} | {against_script(folder, 'classification')} |", flush=True)


def mixed_advice(folder):
    """the same, on the first twelve small tables of `advice.py mixed 6000`."""
    print("| Seed | Rows | Columns | Classes | MB | Seconds | The script's seconds | Ratio |")
    populations = (Population.of("mixed", seed) for seed in itertools.count(6000))
    for each in itertools.islice((at for at in populations if at.rows <= 500), 12):
        drawn, _ = each.table()
        table = as_frame(drawn).round(4)
        for name in table.select_dtypes("category"):
            table[name] = table[name].cat.rename_categories("level {}".format)
        table.assign(y=drawn[2]).to_csv(folder / "rows.csv", index=False)
        times = against_script(folder, "classification" if each.classes else "regression")
        print(f"| {each.seed} | {each.rows} | {table.shape[1]} | {each.classes or '–'} | {times} |")


def against_script(folder, task):
    """For rows.csv. The arena's time is the median of runs before and after the script's."""

    def ours(**how):
        out = Path(tempfile.mkdtemp(dir=folder))
        options = "--target", "y", "--task", task, "--no-report", "--out", out
        return timed(ARENA, "advise", "rows.csv", *options, cwd=folder, **how), out

    first, out = ours(memory=True)  # which may compile
    (folder / "plan.pickle").write_bytes(pickle.dumps(list(fits_of(arena.Result.load(out)))))
    before = [ours()[0].seconds for _ in range(2)]
    theirs = timed(sys.executable, SCRIPT, "rows.csv", "plan.pickle", cwd=folder).seconds
    seconds = np.median(before + [ours()[0].seconds for _ in range(2)])
    peak = max(first.driver_megabytes, first.worker_megabytes)
    return f"{peak:,.0f} | {seconds:.2f} | {theirs:.1f} | {theirs / seconds:.1f}"


def fits_of(result):
    """Each twin with its training rows, test rows and splits, the learning curves included."""
    case, splits, curves = result.cases[0], result.loss.replications[0, 0], result.size.learning
    scoring = "neg_brier_score" if result.table.classes else "neg_mean_squared_error"
    for name, model in models_for(result.table, case.n, case.dimension).items():
        twin, prefix = pkgutil.resolve_name(model.twin)(**model.twin_params), ""
        if model.declaration.get("calibrate"):
            twin, prefix = CalibratedClassifierCV(twin, ensemble=False), "estimator__"
        if grid := {prefix + key: at for key, at in model.declaration.get("tune", {}).items()}:
            twin = GridSearchCV(twin, grid, scoring=scoring, cv=model.declaration.get("folds", 5))
        yield twin, case.n, case.test_size, splits
        for n in curves.sizes[:-1] if name in curves.learners else ():
            tested = automatic_test_size(n, Facts(case.dimension, rows=case.rows))
            yield twin, n, tested, fewer_splits(splits)


if __name__ == "__main__":
    main(__doc__, tournaments, tables, kinds, advice, mixed_advice)
