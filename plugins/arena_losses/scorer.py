"""Any scikit-learn scorer as a loss."""

import warnings
from functools import cache, cached_property
from typing import Any

import numpy as np

import arena
from arena.arrays import Floats
from arena.contracts.params import Parameter
from arena.errors import ParameterError, suggest
from arena_losses._metrics import OF_A_CLASS, batched_metrics

# The scores of these metrics, after the sign that their scorers give them.
_RANGES = {
    (0, 1): (
        *("accuracy_score", "average_precision_score", "balanced_accuracy_score", "f1_score"),
        *("fbeta_score", "jaccard_score", "precision_score", "recall_score", "roc_auc_score"),
        "top_k_accuracy_score",
    ),
    (-1, 1): ("cohen_kappa_score", "matthews_corrcoef"),
    (-2, 0): ("brier_score_loss",),
}


class Scorer(arena.Loss):
    """Minus the score of a scikit-learn scorer, such as `f1` or `average_precision`.

    Reports show the score itself. Intervals need its `range`, which is known for scikit-learn's
    bounded metrics. The usual ones for classes are computed a batch at a time when given by name.
    Any other calls scikit-learn for every fit, and is far slower.
    """

    range: Any = arena.param(None, doc="The lowest and the highest possible score.")
    scorer: Any = arena.param(None, doc="From Python, a scorer to use in place of the named one.")

    def __post_init__(self) -> None:
        from sklearn.metrics import get_scorer_names

        if self.scorer is None and self.name not in get_scorer_names():
            hint = suggest(self.name, get_scorer_names())
            raise ParameterError(f"scikit-learn has no scorer '{self.name}'. {hint}", "name")
        if self.range is None:
            return
        try:
            low, high = map(float, self.range)
        except (TypeError, ValueError):
            low = high = 0
        if not 0 < high - low < np.inf:
            raise ParameterError(
                f"'range' of scorer must be [lowest, highest], not {self.range!r}.", "range"
            )
        vars(self)["range"] = [low, high]

    def supports_outputs(self, space: arena.OutputSpace) -> bool:
        return True  # Only trying tells, and a run does that first.

    def span(self, facts: arena.Facts) -> float | None:
        if self.scorer is None and (facts.classes or 2) > 2 and self.name in OF_A_CLASS:
            raise ParameterError(f"{self.name} is for two classes, so use {self.name}_macro.")
        return None if self._range is None else float(self._range[1] - self._range[0])

    def usual_margin(self) -> float:
        return 0.005 * (self.span(arena.Facts(1)) or 1)

    def needs_every_class(self, facts: arena.Facts) -> bool:
        return facts.classes is not None and self._metric != "accuracy_score"

    def fewest_classes(self, facts: arena.Facts) -> int:
        reads_labels = getattr(self._function, "_response_method", None) == "predict"
        fewest = super().fewest_classes(facts)
        return min(fewest, 2) if reads_labels else fewest

    def value_range(self) -> tuple[float, float]:
        return (-self._range[1], -self._range[0]) if self._range else super().value_range()

    def score(self, answers: arena.Answers, truth: arena.Truth) -> Floats:
        batched = batched_metrics(truth.facts.classes)
        if self.scorer is None and self.name in batched:
            return -batched[self.name](answers, truth)
        from sklearn import config_context

        kind, losses = _replay_class(truth.facts.classes), np.empty(len(truth.y))
        with (
            config_context(skip_parameter_validation=True),
            warnings.catch_warnings(action="ignore"),
        ):
            for at, (X, y) in enumerate(zip(answers.X, truth.y, strict=True)):
                rows = slice(None) if truth.counted is None else truth.counted[at]
                losses[at] = -self._function(kind(answers, (at, rows)), X[rows], y[rows])
        return losses

    def in_words(self) -> str:
        return self.name

    def score_origin(self) -> float:
        return 0.0

    @cached_property
    def _function(self) -> Any:
        from sklearn.metrics import get_scorer

        return self.scorer or get_scorer(self.name)

    @property
    def _metric(self) -> str:
        """The name of its function, if that is one of scikit-learn's."""
        metric: Any = getattr(self._function, "_score_func", None)
        return metric.__name__ if getattr(metric, "__module__", "").startswith("sklearn.") else ""

    @property
    def _range(self) -> Any:
        known = (span for span, names in _RANGES.items() if self._metric in names)
        return self.range or next(known, None)


# A class's `name` is its own, so this parameter cannot be declared in the usual way.
Scorer.parameters = {
    "name": Parameter(doc="One of `sklearn.metrics.get_scorer_names()`.", kinds=(str,)),
    **Scorer.parameters,
}


@cache
def _replay_class(classes: int | None) -> Any:
    """A fitted estimator, as far as a scorer can tell, that repeats one model's answers."""
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

    class Replay(ClassifierMixin if classes else RegressorMixin, BaseEstimator):  # type: ignore[misc]
        classes_ = np.arange(classes or 0)

        def __init__(self, answers: arena.Answers, rows: Any) -> None:
            self.answers, self.rows = answers, rows

        def predict(self, X: Floats) -> Any:
            return self.answers.predictions[self.rows].astype(int if classes else float)

        def predict_proba(self, X: Floats) -> Any:
            return self.answers.probabilities[self.rows]

        def decision_function(self, X: Floats) -> Any:
            # A rule that saw one class has infinite log-odds, which scikit-learn refuses.
            return self.answers.scores[self.rows].clip(-1e300, 1e300)

    return Replay
