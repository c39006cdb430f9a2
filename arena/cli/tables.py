"""The commands on tables: advise, analyze, size and two-sample."""

from pathlib import Path
from typing import Annotated, Any

import arena
from arena.cli.options import (
    Drop,
    Json,
    Output,
    Predicting,
    Reading,
    Running,
    Seed,
    Values,
    echo,
)
from arena.cli.parsing import argument, command, flag, option
from arena.errors import InputError

_TABLE_HELP = "A CSV, TSV, xlsx, Parquet or ARFF file."


@command("advise patients.csv --target outcome")
def advise(
    table: Annotated[Path, argument(_TABLE_HELP, "TABLE")],
    predicting: Predicting,
    output: Output,
    running: Running,
    loss: Annotated[
        str | None, option("What to choose by. Default: brier, or squared_error.", "NAME")
    ] = None,
    learner: Annotated[
        list[str] | None,
        option("Also try this, such as xgboost.XGBClassifier. Repeatable.", "ESTIMATOR"),
    ] = None,
    plugin: Annotated[list[Path] | None, option("A loose plugin. Repeatable.", "FILE.py")] = None,
    max_n: Annotated[int | None, option("The most rows to train on. Default: 10,000.", "N")] = None,
    precision: Annotated[
        float | None, option("Split until a gap's noise is this small. Default: the margin.", "X")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Say which learner suits a table, and if it has enough rows."""
    with running.into(output.folder(f"{table.stem}-advice")) as where:
        advice = arena.advise(
            table,
            loss=_declared(loss),
            learners=list(map(_declared, learner or ())),
            plugins=plugin or (),
            max_n=max_n,
            precision=precision,
            seed=seed,
            report=output.report,
            on_answer=output.show,
            **vars(predicting),
            **where,
        )
    output.sign_off(advice)


@command("analyze auc.csv --higher-is-better")
def analyze(
    table: Annotated[
        Path,
        argument("A table with a column for each learner, or a row for each loss.", "LOSSES"),
    ],
    reading: Reading,
    output: Output,
    higher_is_better: Annotated[
        bool | None,
        flag("--higher-is-better/--lower-is-better", "Whether the values are scores or losses."),
    ] = None,
    learner: Annotated[list[str] | None, option("It names the learner. Repeatable.")] = None,
    case: Annotated[list[str] | None, option("It names the data set. Repeatable.")] = None,
    replication: Annotated[
        list[str] | None, option("It names the replication. Repeatable.")
    ] = None,
    loss: Annotated[str | None, option("The column, or the measure, to compare.")] = None,
    step: Annotated[str | None, option("It counts a run's steps. The last one is used.")] = None,
    drop: Drop = None,
    folds: Annotated[
        int | None, option("The replications come from K-fold cross-validation.", "K")
    ] = None,
    test_share: Annotated[
        float | None, option("They are splits that test on this share of the rows.", "X")
    ] = None,
    independent: Annotated[
        bool, flag("--independent", "They use fresh data, though called folds.")
    ] = False,
    confidence: Annotated[float, option("Of all intervals.", "X")] = 0.95,
    margin: Annotated[
        float | None, option("Smaller differences do not matter. Usually 0.005.", "X")
    ] = None,
    value_range: Annotated[
        tuple[float, float] | None,
        option("The values that the measure can take.", "LOW HIGH", "--range"),
    ] = None,
) -> None:
    """Find the safest learner in results from elsewhere."""
    analysis = arena.analyze(
        table,
        higher_is_better=higher_is_better,
        learner=learner or (),
        case=case or (),
        replication=replication or (),
        loss=loss,
        step=step,
        drop=drop or (),
        folds=folds,
        test_share=test_share,
        independent=independent,
        confidence=confidence,
        margin=margin,
        value_range=value_range,
        out=output.folder(f"{table.stem}-analysis"),
        report=output.report,
        on_answer=output.show,
        **vars(reading),
    )
    output.sign_off(analysis)


@command("size --strategy gaussian --set dim=20 --target-error 0.18")
def size(
    predicting: Predicting,
    output: Output,
    running: Running,
    table: Annotated[Path | None, argument(_TABLE_HELP, "[TABLE]")] = None,
    strategy: Annotated[str | None, option("Size a strategy instead of a table.", "NAME")] = None,
    settings: Annotated[
        list[str] | None,
        option("A parameter of the strategy. Repeatable.", "KEY=VALUE", "--set"),
    ] = None,
    plugin: Annotated[list[Path] | None, option("A loose plugin. Repeatable.", "FILE.py")] = None,
    predictors: Annotated[
        int | None, option("Plan a study with so many parameters, instead.", "N")
    ] = None,
    prevalence: Annotated[float | None, option("The study's share of events.", "X")] = None,
    auc: Annotated[float | None, option("The AUC that the study expects.", "X")] = None,
    r2: Annotated[float | None, option("The R² that the study expects.", "X")] = None,
    loss: Annotated[str | None, option("Default: error, or squared_error.", "NAME")] = None,
    method: Annotated[
        str | None,
        option("histogram, expected, parameter or thesis. Default: by the loss.", "NAME"),
    ] = None,
    delta: Annotated[float, option("The excess loss to aim at.", "X")] = 0.01,
    target_error: Annotated[
        float | None, option("Find the smallest n that reaches this loss.", "X")
    ] = None,
    max_n: Annotated[
        int | None, option("Where the learning curves end. Default: at most 4,000.", "N")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Say how many rows a table, a strategy or a study needs."""
    name = table.stem if table else Path(strategy or "").name
    with running.into(output.folder(f"{name}-size")) as where:
        found = arena.size(
            table,
            predictors=predictors,
            prevalence=prevalence,
            auc=auc,
            r2=r2,
            loss=_declared(loss),
            strategy=strategy,
            params=dict(map(_setting, settings or ())),
            plugins=plugin or (),
            method=method,
            delta=delta,
            target_error=target_error,
            max_n=max_n,
            seed=seed,
            report=output.report,
            on_answer=output.show,
            **vars(predicting),
            **where,
        )
    if predictors is None:
        output.sign_off(found)
    else:
        output.show(found)


@command("two-sample 2024.csv 2025.csv --column age")
def two_sample(
    first: Annotated[Path, argument(_TABLE_HELP, "TABLE")],
    second: Annotated[Path, argument("One with the same columns.", "TABLE")],
    values: Values,
    reading: Reading,
    columns: Annotated[
        list[str] | None,
        option("Compare only this. Repeatable.", "COLUMN", "--column"),
    ] = None,
    method: Annotated[str, option("permutation, chi2 or thesis.", "NAME")] = "permutation",
    alpha: Annotated[float, option("The level of the test.", "X")] = 0.1,
    permutations: Annotated[int, option("For the p-value.", "N")] = 999,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Test whether two tables come from one distribution."""
    comparison = arena.two_sample(
        first,
        second,
        columns=columns or (),
        method=method,
        alpha=alpha,
        permutations=permutations,
        seed=seed,
        **vars(values),
        **vars(reading),
    )
    echo(comparison.to_json() if json else str(comparison))


def _declared(text: str | None) -> Any:
    """A name, or a tournament file's keys in braces, such as {use: knn, params: {k: 3}}."""
    if text is None or not text.lstrip().startswith("{"):
        return text
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{text!r} cannot be read as YAML: {error}") from None


def _setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is a literal or else a word."""
    from ast import literal_eval

    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise InputError(f"--set takes KEY=VALUE, such as dim=20, not {text!r}.")
    try:
        return key, literal_eval(value)
    except (SyntaxError, TypeError, ValueError):
        return key, {"true": True, "false": False, "null": None}.get(value.lower(), value)
