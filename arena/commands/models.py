"""The models that `arena advise` tries, and the lines that build their twins in scikit-learn."""

import inspect
import math
import re
from ast import literal_eval
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import PureWindowsPath
from typing import Any, Self

import numpy as np

from arena.commands.curves import BASELINE
from arena.contracts.learner import Learner
from arena.contracts.loss import CostLoss, Error, Loss
from arena.tables.files.words import several
from arena.tables.strategy import TableStrategy
from arena.tables.summary import Summary
from arena.wrappers.calibration import Calibrated
from arena.wrappers.estimator import Estimator
from arena.wrappers.selector import Tuned
from arena.wrappers.wrapper import Standardized, Wrapper

# Beyond these the cost grows faster than the table: as the square of n, and the cube of d.
_MOST_SVM_ROWS = 1000
_MOST_COVARIANCE_COLUMNS = 500
_FEWEST_TO_TUNE = 10  # rows of each class
_MANY_ROWS = 1000  # from which boosting can afford longer steps and larger trees
_SHUFFLED_FOLDS = "(5, shuffle=True, random_state=0)"  # a file may be sorted
REGRESSION_FOREST: dict[str, Any] = {"min_samples_leaf": 3, "max_features": 0.33}


class Tier(IntEnum):
    """Of equally good models, one of the lowest tier is easiest to explain and to trust."""

    CONSTANT = 0
    LINEAR = 1
    SINGLE = 2  # one tree, or neighbours
    OTHER = 3


@dataclass(frozen=True)
class Model:
    meaning: str
    tier: Tier
    declaration: dict[str, Any]  # as in a tournament file
    twin: str | None = None  # the import path of its class in scikit-learn
    twin_params: dict[str, Any] = field(default_factory=dict)

    def tuned_to(self, values: Mapping[str, Any]) -> Self:
        return replace(self, twin_params=self.twin_params | dict(values))


def models_for(summary: Summary, n: int, dimension: int) -> dict[str, Model]:
    """For n training rows. Settings follow the table's shape and its target's unit alone."""
    if summary.spread:
        found = _regressors(summary.spread.deviation) | _trees_and_neighbours(n, "Regressor")
    else:
        found = _classifiers() | _trees_and_neighbours(n, "Classifier")
    rarest = min(summary.class_rows, default=summary.rows)
    is_wide = dimension > _MOST_COVARIANCE_COLUMNS
    unfit = {
        "svm": n > _MOST_SVM_ROWS or rarest < _FEWEST_TO_TUNE,
        "lda": is_wide,
        "qda": is_wide or rarest <= dimension,  # which scikit-learn's refuses
        "least_squares": n <= 2 * dimension,
        "lasso": rarest < _FEWEST_TO_TUNE,
        "deep_boosting": n < _MANY_ROWS,
    }
    kept = sorted(
        (name for name in found if not unfit.get(name)), key=lambda name: found[name].tier
    )
    return {name: found[name] for name in kept}


def _model(
    meaning: str,
    tier: Tier,
    use: str,
    twin: str,
    params: dict[str, Any] | None = None,
    twin_params: dict[str, Any] | None = None,
    **wrappers: Any,
) -> Model:
    """The twin has the same `params`, unless `twin_params` are given."""
    declaration = {"use": use, "params": params or {}, **wrappers}
    return Model(meaning, tier, declaration, f"sklearn.{twin}", twin_params or params or {})


def _classifiers() -> dict[str, Model]:
    logistic, patient = "linear_model.LogisticRegression", {"max_iter": 1000}
    return {
        BASELINE: _model("the classes' shares", Tier.CONSTANT, "majority", "dummy.DummyClassifier"),
        "logistic": _model("logistic regression", Tier.LINEAR, "logistic", logistic, {}, patient),
        "ridge_logistic": _model(
            "strongly penalised logistic regression",
            Tier.LINEAR,
            "logistic",
            logistic,
            {"C": 0.05},
            {"C": 0.05} | patient,
        ),
        "lda": _model(
            "linear discriminant analysis",
            Tier.LINEAR,
            "lda",
            "discriminant_analysis.LinearDiscriminantAnalysis",
            {"shrinkage": "auto"},
            {"solver": "lsqr", "shrinkage": "auto"},
        ),
        "naive_bayes": _model(
            "Gaussian naive Bayes", Tier.OTHER, "naive_bayes", "naive_bayes.GaussianNB"
        ),
        "qda": _model(
            "quadratic discriminant analysis",
            Tier.OTHER,
            "qda",
            "discriminant_analysis.QuadraticDiscriminantAnalysis",
            {"reg_param": 0.1},
        ),
        "svm": _model(
            "a tuned support vector machine",
            Tier.OTHER,
            "svm",
            "svm.SVC",
            calibrate=True,
            tune={"C": [0.5, 5.0]},
            folds=3,
        ),
    }


def _regressors(deviation: float) -> dict[str, Model]:
    unit = float(f"{deviation:.1g}")  # The machine's settings are in the target's units.
    return {
        BASELINE: _model("the mean", Tier.CONSTANT, "majority", "dummy.DummyRegressor"),
        "least_squares": _model(
            "linear regression", Tier.LINEAR, "least_squares", "linear_model.LinearRegression"
        ),
        "ridge": _model(
            "tuned ridge regression",
            Tier.LINEAR,
            "ridge",
            "linear_model.Ridge",
            tune={"alpha": [1.0, 10.0, 100.0, 1000.0]},
        ),
        "lasso": _model("the tuned lasso", Tier.LINEAR, "lasso", "linear_model.LassoCV"),
        "svm": _model(
            "a tuned support vector machine",
            Tier.OTHER,
            "svm",
            "svm.SVR",
            {"epsilon": float(f"{unit / 10:.1g}")},
            tune={"C": [float(f"{min(max(times * unit, 1e-12), 1e12):.2g}") for times in (0.5, 5)]},
            folds=3,
        ),
    }


def _trees_and_neighbours(n: int, kind: str) -> dict[str, Model]:
    k, seeded = min(int(math.sqrt(n)) | 1, 25), {"random_state": 0}
    tree = {"max_depth": 3, "min_samples_leaf": min(max(n // 20, 1), 20)}
    forest = REGRESSION_FOREST | ({"max_features": "sqrt"} if kind == "Classifier" else {})
    steps = {"learning_rate": 0.05 if n < _MANY_ROWS else 0.1, "l2_regularization": 3.0}
    small = steps | {"max_leaf_nodes": 4, "min_samples_leaf": min(max(n // 10, 1), 20)}
    large = {"max_leaf_nodes": 16, "learning_rate": 0.1, "l2_regularization": 3.0}
    boosted, whole = f"ensemble.HistGradientBoosting{kind}", {"early_stopping": False}
    return {
        "knn": _model(
            f"{k} nearest neighbours",
            Tier.SINGLE,
            "knn",
            f"neighbors.KNeighbors{kind}",
            {"k": k},
            {"n_neighbors": k},
        ),
        "tree": _model(
            "a tree of depth 3",
            Tier.SINGLE,
            "tree",
            f"tree.DecisionTree{kind}",
            tree,
            tree | seeded,
        ),
        "forest": _model(
            "a random forest",
            Tier.OTHER,
            "forest",
            f"ensemble.RandomForest{kind}",
            forest,
            forest | seeded,
        ),
        "boosting": _model(
            "gradient boosting of small trees",
            Tier.OTHER,
            "boosting",
            boosted,
            small,
            small | whole,
        ),
        "deep_boosting": _model(
            "gradient boosting of larger trees",
            Tier.OTHER,
            "boosting",
            boosted,
            large,
            large | whole,
        ),
    }


def own_model(declaration: dict[str, Any], learner: Learner, has_classes: bool) -> Model:
    """A user's learner. An estimator without probabilities is calibrated."""
    while isinstance(learner, Calibrated | Standardized | Tuned):
        learner = learner.learner
    if not isinstance(learner, Estimator):
        return Model("your own", Tier.OTHER, declaration)
    if has_classes and not hasattr(learner.estimator, "predict_proba"):
        declaration = declaration | {"calibrate": True}
    # Wrappers that were given as objects have no keys from which to write their twins.
    is_wrapped = isinstance(declaration.get("use"), Wrapper)
    twin, params = _class_and_changes(learner.estimator)
    return Model("your own", Tier.OTHER, declaration, None if is_wrapped else twin, params)


def decides_by_cost(loss: Loss) -> bool:
    """Whether the likeliest class is not the one to say."""
    return isinstance(loss, CostLoss) and not isinstance(loss, Error)


def model_code(table: TableStrategy, model: Model, loss: Loss | None = None) -> str:
    """Python that reads the table as the arena did, and fits `model` to all its rows.

    Whatever comes from the user is written by `repr`, so it stays a literal.
    """
    from arena.tables.recipe import pandas_lines

    summary = table.prepared.summary
    head, _, preprocess = summary.preprocessing_code().partition("\n\n")
    imports = set(head.splitlines())
    is_calibrated = model.declaration.get("calibrate", False)
    has_groups = is_calibrated and summary.units < summary.rows
    has_costs = loss is not None and decides_by_cost(loss)
    # Only the arena's reader knows the groups, and numbers many classes as the costs do.
    is_plain = table.path and not has_groups and not (has_costs and summary.classes != 2)
    plain = pandas_lines(table.path, table.prepared) if table.path and is_plain else None
    fitting = _fitting_lines(model, summary, has_groups, imports)
    if isinstance(loss, CostLoss) and has_costs and model.twin:
        costs = loss.costs(np.divide(summary.class_rows, summary.rows))
        fitting += [
            f"costs = {[[float(f'{cost:.4g}') for cost in row] for row in costs]}  # [true][said]",
            "decisions = (model.predict_proba(X) @ costs).argmin(axis=1)  # not model.predict",
        ]
    return "\n".join(
        [
            "import pandas as pd" if plain else "from arena.tables import TableStrategy",
            *sorted(imports),
            "",
            *([f"path = {str(table.path)!r}"] if table.path else []),
            *(plain or _arena_lines(table)),
            preprocess.rstrip(),
            *fitting,
        ]
    )


def _fitting_lines(
    model: Model, summary: Summary, has_groups: bool, imports: set[str]
) -> list[str]:
    if model.twin is None:
        return ["X = preprocess.fit_transform(X)  # Fit your learner to X and y."]
    name = "classifier" if summary.classes else "regressor"
    params = dict(model.twin_params)
    imports.add("from sklearn.pipeline import make_pipeline")
    if model.twin.endswith(".LassoCV") and model.declaration.get("use") == "lasso":
        params["cv"] = _Code(_imported("sklearn.model_selection.KFold", imports) + _SHUFFLED_FOLDS)
    lines = [f"{name} = {_call(model.twin, params, imports)}"]
    if model.declaration.get("standardize"):
        steps = f"{_imported('sklearn.preprocessing.StandardScaler', imports)}(), {name}"
        lines.append(f"{name} = make_pipeline({steps})")
    if model.declaration.get("calibrate"):
        kind = "StratifiedGroupKFold" if has_groups else "StratifiedKFold"
        folds = _imported(f"sklearn.model_selection.{kind}", imports) + _SHUFFLED_FOLDS
        lines.append(f"folds = {folds}")
        if has_groups:
            lines.append("folds = list(folds.split(X, y, table.units.of_row))")
        wrapper = _imported("sklearn.calibration.CalibratedClassifierCV", imports)
        lines.append(f"{name} = {wrapper}({name}, cv=folds, ensemble=False)")
    method = "predict_proba" if summary.classes else "predict"
    return [
        *lines,
        f"model = make_pipeline(preprocess, {name}).fit(X, y)",
        f"# model.{method} takes a DataFrame with the columns of X.",
    ]


class _Code(str):
    """Text that is Python already."""


def _imported(path: str, imports: set[str]) -> str:
    module, _, name = path.rpartition(".")
    imports.add(f"from {module} import {name}")
    return name


def _call(path: str, params: Mapping[str, Any], imports: set[str]) -> str:
    arguments = [f"{key}={_expression(value, imports)}" for key, value in params.items()]
    name, line = _imported(path, imports), ", ".join(arguments)
    if len(name + line) <= 65:
        return f"{name}({line})"
    return "\n".join([f"{name}(", *(f"    {argument}," for argument in arguments), ")"])


def _expression(value: Any, imports: set[str]) -> str:
    if hasattr(value, "get_params") and not isinstance(value, type):
        return _call(*_class_and_changes(value), imports)
    if isinstance(value, list | tuple):
        items = ", ".join(_expression(item, imports) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items},)" if value else "()"
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.tolist())
    if inspect.isclass(value) or inspect.isroutine(value):
        return _imported(_import_path(value), imports)
    return value if isinstance(value, _Code) else repr(value)


def _class_and_changes(estimator: Any) -> tuple[str, dict[str, Any]]:
    """Its import path, and the parameters that are not at their defaults."""
    usual = inspect.signature(type(estimator)).parameters
    params = estimator.get_params(deep=False).items()
    return _import_path(type(estimator)), {
        key: value
        for key, value in params
        if repr(value) != repr(usual[key].default if key in usual else None)
    }


def _import_path(named: Any) -> str:
    public = ".".join(part for part in named.__module__.split(".") if not part.startswith("_"))
    return f"{public or named.__module__}.{named.__name__}"


def without_folder(code: str) -> str:
    """For a report, which gets passed around."""
    return re.sub(
        "(?m)(?<=^path = ).*", lambda path: repr(PureWindowsPath(literal_eval(path[0])).name), code
    )


def _arena_lines(table: TableStrategy) -> list[str]:
    """For a table that takes the arena's cleaning, or is not in a file."""
    summary = table.prepared.summary
    values: dict[str, Any] = {
        "dataset": table.dataset,
        "target": None if table.target is None else summary.target,
        "task": table.task,
        "positive": list(summary.positive) or None,
        "drop": _names(table.drop),
        "keep": _names(table.keep),
        "categorical": _names(table.categorical),
        "missing": _names(table.missing),
        "group": None if table.group is None else summary.group,
        **{key: getattr(table, key) for key in ("sheet", "header", "decimal", "encoding")},
    }
    arguments = [f"{key}={value!r}," for key, value in values.items() if value is not None]
    if table.path:
        arguments.insert(0, "path=path,")
    elif not table.dataset:
        what = "pair of features and target" if table.target is None else "table"
        arguments.insert(0, f"data=data,  # your {what}")
    meaning = "  # y is 1 for the `positive` labels" if summary.positive else ""
    if summary.classes not in (None, 2):
        meaning = "  # y numbers table.summary.labels"
    return [
        "table = TableStrategy(",
        *(f"    {line}" for line in arguments),
        ").prepared",
        f"X, y = table.to_pandas(), table.y{meaning}",
    ]


def _names(columns: Any) -> list[str] | None:
    return None if columns is None else list(map(str, several(columns)))
