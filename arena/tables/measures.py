"""What the name of a measure says: which way is better, and which values it can take."""

import re
from dataclasses import dataclass
from math import inf

from arena.arrays import Floats
from arena.errors import ParameterError

Range = tuple[float, float]

# Whether higher is better, the range, and the names, written without separators. A range of None
# is left to the values. A name that is not here settles nothing.
_MEASURES: list[tuple[bool | None, Range | None, str]] = [
    (
        True,
        (0, 1),
        "(bal|balanced|b|top[k0-9]+)?acc(uracy)?|(roc|pr)?auc(roc|pr)?|au(roc|prc)|roc|f1|fbeta"
        "|fmeas(ure)?|(average)?precision|recall|sens(itivity)?|spec(ificity)?|jaccard|ppv|npv",
    ),
    (True, (-1, 1), "(cohens?)?kappa|kap|mcc|matthewscorrcoef"),
    (True, (-inf, 1), "r2|rsq|rsquared|explainedvariance"),
    (False, (0, 1), "(err(or)?|misclassification)rate|classificationerror|mmce|classifce|zeroone"),
    (
        False,
        (0, inf),
        "r?msl?e|mae|mape|(root)?(mean|median)(squared|absolute)(log|percentage)?error"
        "|(mn)?logloss|crossentropy|[bm]?brier(class)?",
    ),
    (False, None, "loss|err(or)?|objectivevalue"),
    (None, None, "score"),
]
_BEFORE = "(?:mean|avg|cv|objective|classif|regr|test|train|training|val|valid|validation|eval)*"
_AFTER = "(?:score|loss(?<=zerooneloss)|loss(?<=brierscoreloss)|macro|micro|weighted|samples|ov[or]"
_AFTER += "|mean|test|train|val|pct|percent)*"
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Measure:
    name: str = ""
    higher_is_better: bool | None = None
    range: Range | None = None


def measure_called(name: str) -> Measure | None:
    """The measure that has just this name, such as `test_f1_macro` or `classif.ce`."""
    key = re.sub(r"[\W_]+", "", name.lower())
    if len(key) > _LONGEST_NAME:
        return None
    if re.search(r"(?i)(^|[\W_])neg_", name):  # how scikit-learn turns a loss into a score
        return Measure(name, True, (-inf, 0)) if re.match(f"{_BEFORE}neg", key) else None
    for higher_is_better, limits, names in _MEASURES:
        if re.fullmatch(f"{_BEFORE}({names}){_AFTER}", key):
            return Measure(name, higher_is_better, limits)
    return None


def split_name(name: str) -> tuple[str, str]:
    """The learner and the measure in `lr~Kappa`, `svm_acc` or `AUC (tree)`. Either can be empty."""
    if "~" in name:
        learner, _, measure = name.rpartition("~")
        return learner, measure
    if measure_called(name):
        return "", name
    padding = " '\"()[],"
    gaps = list(re.finditer(r"[\W_]+", name))
    splits = [(name[: gap.start()], name[gap.end() :]) for gap in gaps]
    splits += [(after, before) for before, after in reversed(splits)]
    for learner, measure in splits:
        # "1 - AUC" and "accuracy drop" are no learner's AUC and accuracy.
        reverses = re.search(r"(?i)minus|\b1(00)?\s*[-−]|drop|gap|rank|regret|gain|reduction", name)
        if measure_called(measure) and not reverses:
            return learner.strip(padding), measure.strip(padding)
    return name, ""


def range_of(measure: Measure, values: Floats, stated: Range | None) -> Range:
    """The stated range, or the measure's own if the values keep to it, perhaps as percentages.

    A measure that has none is taken for a share if all its values lie between 0 and 1.
    """
    if stated is not None:
        low, high = stated
        if low < high and low <= values.min() and values.max() <= high:
            return low, high
        raise ParameterError(
            f"The values run from {values.min():g} to {values.max():g}, so their range cannot be "
            f"{low:g} to {high:g}.",
            "value_range",
        )
    low, high = measure.range or (0, 1)
    for scale in (1, 100) if measure.range else (1,):
        if low * scale <= values.min() and values.max() <= high * scale:
            return low * scale, high * scale
    return -inf, inf
