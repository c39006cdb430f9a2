"""scikit-learn estimators as a tournament writes them: import paths, parameters and pipelines."""

import inspect
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from arena.config.declarations import as_switch
from arena.config.importing import contained
from arena.config.place import Place, brief
from arena.errors import InputError, ParameterError, suggest
from arena.evaluation.failures import failure_from
from arena.wrappers import parts

# Text that starts so is an import path. Any other part is written as {use: ...}.
_LIBRARIES = ("sklearn.", "imblearn.", "xgboost.", "lightgbm.", "catboost.")
_SKIPPED_STEP = "passthrough"


def estimator_class(path: str) -> Any:
    """The class at an import path. Nothing but an estimator can be built this way."""
    module_name, _, name = path.rpartition(".")
    if not all(path.split(".")) or "__main__" in module_name.split("."):
        raise InputError(f"'{path}' is not an import path such as sklearn.svm.SVC.")
    try:
        with contained():
            module = import_module(module_name)
            found = getattr(module, name, None)
    except (Exception, SystemExit) as error:
        missing = isinstance(error, ModuleNotFoundError)
        hint = _nearest_in_sklearn(path) if missing else ""
        if missing and not hint:
            hint = " Install it, or give its file under `plugins` (--plugin FILE.py)."
        raise InputError(f"Cannot import '{path}': {failure_from(error)}.{hint}") from None
    if found is None:
        classes = [f"{module_name}.{key}" for key in dir(module) if key[:1].isupper()]
        hint = _nearest_in_sklearn(path) or f" {suggest(path, classes)}"
        raise InputError(f"{module_name} has no '{name}'.{hint}")
    if not (inspect.isclass(found) and hasattr(found, "fit") and hasattr(found, "get_params")):
        raise InputError(
            f"'{path}' is not a scikit-learn estimator: a class with fit and get_params."
        )
    return found


def same_name_in_sklearn(name: str) -> str:
    """A hint for a class name that lacks its module, or has the wrong one."""
    paths = _sklearn_paths() if name[:1].isupper() else []
    return next((f"Did you mean '{path}'?" for path in paths if path.endswith(f".{name}")), "")


def _nearest_in_sklearn(path: str) -> str:
    if not path.startswith(("sk", "scikit")):
        return ""
    hint = same_name_in_sklearn(path.rpartition(".")[2]) or suggest(path, _sklearn_paths())
    return f" {hint}" if hint.startswith("Did") else ""


def _sklearn_paths() -> list[str]:
    from sklearn.utils import all_estimators

    return [".".join([*kind.__module__.split(".")[:2], name]) for name, kind in all_estimators()]


def read_estimator(use: Any, values: Mapping[str, Any], places: Mapping[str, Place]) -> Any:
    """An estimator of the class `use`, or a copy of the estimator `use`, with `values` set."""
    params = {key: read_parameter(use, key, value, places[key]) for key, value in values.items()}
    if not isinstance(use, type):
        return parts.set_parameters(parts.unfitted_copy(use), params)
    own = {key: value for key, value in params.items() if "__" not in key}
    for key in own:
        if not parts.takes(use, key):
            raise parts.unknown_parameter(use, key)
    try:
        estimator = use(**own)
    except Exception as error:
        raise InputError(f"Cannot build {use.__name__}: {failure_from(error)}") from None
    return parts.set_parameters(estimator, {key: params[key] for key in params if key not in own})


def read_parameter(use: Any, key: str, value: Any, place: Place) -> Any:
    """The value for the parameter `key` of an estimator or its class."""
    if isinstance(use, type):
        default = getattr(inspect.signature(use).parameters.get(key), "default", None)
    else:
        default = use.get_params(deep=True).get(key)
    is_switch = "boolean" in repr(getattr(use, "_parameter_constraints", {}).get(key))
    return _parameter(value, False if is_switch else default, place)


def read_pipeline(steps: Any, place: Place) -> Any:
    found = [
        (spot, step if step == _SKIPPED_STEP else _part(step, spot))
        for spot, step in place.items(steps)
    ]
    if not found:
        raise place.error("A pipeline needs at least one step.")
    for spot, step in found[:-1]:
        if not (step == _SKIPPED_STEP or hasattr(step, "transform") or _resamples(step)):
            raise spot.error(f"{type(step).__name__} cannot transform, so it must come last.")
    library = "imblearn" if any(_resamples(step) for _, step in found) else "sklearn"
    return import_module(f"{library}.pipeline").make_pipeline(*(step for _, step in found))


def check_estimator(estimator: Any) -> None:
    """Refuse what cannot be a learner, and any value that scikit-learn would refuse in `fit`."""
    for prefix, part in {"": estimator, **estimator.get_params(deep=True)}.items():
        if hasattr(part, "_parameter_constraints") and not inspect.isclass(part):
            path = f"{prefix}__" if prefix else ""
            try:
                part._validate_params()
            except ValueError as error:
                key = str(error).split("'")[1] if "'" in str(error) else ""
                raise ParameterError(str(error), path + key) from None
            for key in part._parameter_constraints.keys() & parts.SEARCH_SPACES:
                try:
                    list(parts.trial_candidates(part, key))
                except (TypeError, ValueError) as error:
                    raise ParameterError(f"In `{key}`: {error}", path + key) from None
    final = parts.last_step(estimator)
    kind = getattr(parts.tags_of(final), "estimator_type", None)
    # A meta-estimator may have `predict` only once it is fitted, so its class is asked too.
    predicts = hasattr(final, "predict") or (kind and hasattr(type(final), "predict"))
    if not predicts or kind not in (None, "classifier", "regressor"):
        what = f"of the type '{kind}'" if kind else "without a predict method"
        raise InputError(
            f"{type(final).__name__} is {what}, and a learner must be a classifier or a regressor."
        )


def _resamples(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def _parameter(value: Any, default: Any, place: Place) -> Any:
    """YAML has no tuples and no estimators, and scikit-learn wants both."""
    is_import_path = isinstance(value, str) and value.startswith(_LIBRARIES)
    if is_import_path or (isinstance(value, Mapping) and "use" in value):
        return _part(value, place)
    if isinstance(value, Mapping) and "pipeline" in value:
        return read_pipeline(value["pipeline"], place / "pipeline")
    if isinstance(value, Mapping):
        by_label = all(str(key).isdecimal() for key in value)  # JSON's keys are always text.
        return {
            int(key) if by_label else key: _parameter(item, None, place / key)
            for key, item in value.items()
        }
    if isinstance(value, list):
        items = [_parameter(item, None, spot) for spot, item in place.items(value)]
        is_named_part = len(items) == 2 and isinstance(items[0], str) and hasattr(items[1], "fit")
        return tuple(items) if isinstance(default, tuple) or is_named_part else items
    return as_switch(value) if isinstance(default, bool) else value


def _part(value: Any, place: Place) -> Any:
    """An estimator inside another."""
    fields = value if isinstance(value, Mapping) else {"use": value}
    if len(fields) == 1 and "." in str(path := next(iter(fields))):
        raise place.error(f"Write a step with parameters as {{use: {path}, params: {{…}}}}.")
    use = place.mapping(fields, "a step", ("use", "params")).get("use")
    params = (place / "params").mapping(fields.get("params"), "`params`")
    places = {str(key): place / "params" / key for key in params}
    with place.blamed(places):
        if isinstance(use, str) and "." in use:
            use = estimator_class(use)
        if not hasattr(use, "get_params"):
            raise InputError(
                "A step or a part must be a scikit-learn estimator, such as "
                f"sklearn.preprocessing.StandardScaler, not {brief(use)}."
            )
        return read_estimator(use, {str(k): v for k, v in params.items()}, places)
