"""scikit-learn estimators by import path. Nothing else can be built this way."""

import inspect
from importlib import import_module
from typing import Any

from arena.config.importing import contained
from arena.errors import InputError, suggest
from arena.evaluation.failures import failure_from


def estimator_class(path: str) -> Any:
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
    return next((f"Did you mean '{each}'?" for each in paths if each.endswith(f".{name}")), "")


def _nearest_in_sklearn(path: str) -> str:
    if not path.startswith(("sk", "scikit")):
        return ""
    hint = same_name_in_sklearn(path.rpartition(".")[2]) or suggest(path, _sklearn_paths())
    return f" {hint}" if hint.startswith("Did") else ""


def _sklearn_paths() -> list[str]:
    from sklearn.utils import all_estimators

    return [".".join([*kind.__module__.split(".")[:2], name]) for name, kind in all_estimators()]
