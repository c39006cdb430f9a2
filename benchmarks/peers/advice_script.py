"""The fits of `arena advise`, as one would write them with scikit-learn and joblib.

python advice_script.py TABLE.csv PLAN.pickle, where the plan lists (estimator, training rows, test
rows, splits). It makes no intervals, sizes or checks of the table.
"""

import pickle
import sys
import warnings
from pathlib import Path

import pandas as pd
from joblib import parallel_config
from sklearn.impute import SimpleImputer
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def scores_for(y):
    if y.dtype.kind == "f":
        return ["neg_mean_squared_error", "neg_mean_absolute_error"]
    auc = "roc_auc" if y.max() == 1 else "roc_auc_ovr"
    return ["neg_brier_score", auc, "accuracy", "balanced_accuracy"]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table = pd.read_csv(sys.argv[1], engine="pyarrow")
    # Categories are encoded once, which is far quicker than a ColumnTransformer in each fit.
    y, X = table.pop("y").to_numpy(), pd.get_dummies(table).to_numpy(float)
    scoring = scores_for(y)
    # scikit-learn cannot score a small training set that lacks a class.
    splitter = ShuffleSplit if y.dtype.kind == "f" else StratifiedShuffleSplit
    with parallel_config("loky", n_jobs=-1, inner_max_num_threads=1):
        for estimator, n, m, count in pickle.loads(Path(sys.argv[2]).read_bytes()):
            imputer = SimpleImputer(strategy="median", add_indicator=True)
            model = make_pipeline(imputer, StandardScaler(), estimator)
            splits = splitter(count, train_size=n, test_size=m, random_state=0)
            scores = cross_validate(model, X, y, cv=splits, scoring=scoring, error_score="raise")
            print(estimator, n, scores[f"test_{scoring[0]}"].mean())
