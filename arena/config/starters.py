"""The small files that `arena new` writes."""

import keyword
import re
from pathlib import Path
from string import Template

from arena.config.importing import check_module_name
from arena.config.registry import Registry
from arena.errors import InputError, suggest

_STRATEGY = '''\
"""Try it with `arena check $name.py`, then list it under `plugins` in a tournament file."""

import numpy as np

import arena
from arena.arrays import Floats, Integers


class $title(arena.Strategy):
    """One informative feature among loud, useless ones. Attacks rules that trust distances."""

    name = "$name"

    # The bounds validate values, and are the range that the adversary searches.
    dim: int = arena.param(10, low=2, high=200, log=True, doc="number of features")
    gap: float = arena.param(2.0, low=0.1, high=6.0, doc="distance between the class means")
    noise: float = arena.param(3.0, low=0.1, high=30.0, log=True, doc="deviation of the others")

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        y = rng.integers(2, size=n)
        X = rng.normal(scale=self.noise, size=(n, self.dim))
        X[:, 0] = rng.normal(loc=self.gap * (y - 0.5))
        return X, y

    def class_prior(self) -> float:
        """P(y = 1). Optional, and allows `sampling: fixed`."""
        return 0.5

    def posterior(self, X: Floats) -> Floats:
        """P(y = 1 | x). Optional, and makes scoring faster: change or delete it with `sample`."""
        return np.asarray((1 + np.tanh(self.gap * X[:, 0] / 2)) / 2)
'''

_LEARNER = '''\
"""Try it with `arena check $name.py`, then list it under `plugins` in a tournament file."""

import numpy as np

import arena


class $title(arena.Learner):
    """The nearer class mean, on the features whose means differ most."""

    name = "$name"

    features: int = arena.param(3, low=1, high=100)

    def fit(self, X, y, seeds):
        """Fit r training sets at once: X[r, n, d], y[r, n] of 0 and 1, and seeds[r]."""
        rows = np.stack([1 - y, y], axis=1)
        counts = rows.sum(axis=2, keepdims=True)
        means = rows @ X / np.maximum(counts, 1)
        w = means[:, 1] - means[:, 0]
        w[(-np.abs(w)).argsort(axis=1).argsort(axis=1) >= self.features] = 0
        b = -(w * means.mean(axis=1)).sum(axis=1)
        # A training set with one class gives the constant rule.
        one_class = counts.min(axis=(1, 2)) == 0
        w[one_class], b[one_class] = 0, y[one_class, 0] - 0.5
        return arena.LinearRule(w, b)
'''

_LOSS = '''\
"""Try it with `arena check $name.py`. In a tournament, list it under `plugins` and `loss`."""

import numpy as np

import arena


class $title(arena.RowLoss):
    """The error of a classifier that may pass, at a price, whenever it is unsure."""

    name = "$name"

    price: float = arena.param(0.2, low=0, high=1, doc="of passing; a mistake costs 1")

    def span(self, facts):
        """The worst possible loss minus the best."""
        return 1.0

    def per_row(self, answers, y, facts):
        """The loss [r, m] of r models on m rows each. `answers` also has `scores`."""
        is_sure = answers.probabilities.max(axis=2) > 1 - self.price
        return np.where(is_sure, answers.predictions != y, self.price)
'''

_TOURNAMENT = """\
# Play it with `arena run $name.yaml`. `arena list` shows the learners and strategies.
seed: 0
n: [30, 120]        # training sizes; `kl` estimates what each strategy needs
precision: 0.0025   # of every entry of the regret matrix C
# plugins: [my_strategy.py, my_learner.py]

learners:
  lda: lda
  qda: qda
  knn: {use: knn, grid: {k: [1, 5]}}
  # svm: {use: sklearn.svm.SVC, params: {C: 10}}

strategies:
  shifted: {use: gaussian, params: {dim: 10, distance: 2.5}}
  xor: xor
  noisy_moons: {use: moons, modifiers: [{label_noise: {rate: 0.1}}]}
"""

_STARTERS = {
    "strategy": (".py", _STRATEGY),
    "learner": (".py", _LEARNER),
    "loss": (".py", _LOSS),
    "tournament": (".yaml", _TOURNAMENT),
}


def write_starter(kind: str, name: str) -> Path:
    """Write a working file for `name`, which may include a folder. Nothing is overwritten."""
    if kind not in _STARTERS:
        raise InputError(f"Cannot make a '{kind}'. {suggest(kind, _STARTERS)}")
    suffix, text = _STARTERS[kind]
    stem = Path(name).name.removesuffix(suffix)
    if not re.fullmatch(r"[^\W\d_][\w-]*", stem):
        raise InputError(f"A name is a letter, then letters, digits, _ or -, and not '{stem}'.")
    path = Path(name).with_name(stem + suffix)
    if kind != "tournament":
        check_module_name(path)
        if any(offer.plugin.name == stem for offer in Registry().offers):
            raise InputError(f"The name '{stem}' is taken: see `arena list`.")
    title = "".join(word[:1].upper() + word[1:] for word in re.split("[_-]", stem))
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(
                Template(text).substitute(name=stem, title=title + "_" * keyword.iskeyword(title))
            )
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return path
