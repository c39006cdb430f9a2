"""What a fitted scikit-learn search, or `cross_validate`, says as a table of results."""

import copy
import math
import re
import statistics
import warnings
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from arena.errors import InputError, ParameterError


def results_table(data: Any) -> Any:
    """scikit-learn's results as a table, with text for the objects that label its rows."""
    if hasattr(data, "fit") and not hasattr(data, "cv_results_"):
        raise InputError(
            f"This {type(data).__name__} has no cv_results_. Give a search that has been fitted."
        )
    data = getattr(data, "cv_results_", data)
    if getattr(getattr(data, "index", None), "nlevels", 1) > 1:  # even unnamed levels are labels
        data = data.reset_index(allow_duplicates=True)
    if isinstance(data, Mapping) and data and all(map(_is_cross_validation, data.values())):
        import pandas as pd

        runs = {
            str(name): pd.DataFrame({key: run[key] for key in run if re.match("test_|fit_", key)})
            for name, run in data.items()
        }
        return pd.concat(runs, names=["learner"]).droplevel(1)
    if (isinstance(data, Mapping) or hasattr(data, "columns")) and "params" in data:
        return {
            key: list(map(str, data[key])) if re.match("params$|param_", str(key)) else data[key]
            for key in data.keys()  # noqa: SIM118 (a DataFrame is no dict)
        }
    return data


def _is_cross_validation(run: Any) -> bool:
    return isinstance(run, Mapping) and "fit_time" in run


def tested_share(search: Any) -> float:
    """The share of its rows that a fitted search tested on, from running its splitter."""
    from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, check_cv

    splitter = check_cv(search.cv)
    if isinstance(splitter, LeaveOneOut | LeaveOneGroupOut):
        return 1 / int(search.n_splits_)

    def size(part: Any) -> int:
        return int(np.sum(part)) if np.asarray(part).dtype == bool else len(part)

    def share(count: int) -> float:
        rows = np.arange(count)
        # The copy keeps the state of the user's random generator as it was.
        splits = islice(copy.deepcopy(splitter).split(rows, rows % 2, rows // 10), search.n_splits_)
        return statistics.mean(size(test) / (size(train) + size(test)) for train, test in splits)

    # A search does not keep its number of rows, so the share must be the same for any number.
    with warnings.catch_warnings(action="ignore"), suppress(ValueError, TypeError):
        if math.isclose(found := share(2400), share(4800), rel_tol=0.05):
            return found
    raise ParameterError(
        f"The search does not show what share of the rows its {type(search.cv).__name__} tested "
        "on, and the intervals depend on it. Give `test_share`.",
        "test_share",
    )
