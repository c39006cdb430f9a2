"""The example for which the nearest neighbour's error is known at every n."""

import numpy as np

from arena import Strategy
from arena.arrays import Floats, Integers
from arena_strategies._common import coins


class Triangular(Strategy):
    """One feature on [0, 1], with density 2x in class 1 and 2 - 2x in class 0.

    Attacks rules that trust single rows: the classes overlap everywhere, so 1-NN tends to an error
    of 1/3 where 1/4 is possible. Source: Cover and Hart (1967).
    """

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        x = rng.random(n)
        return x[:, None], coins(rng, x, n)

    def posterior(self, X: Floats) -> Floats:
        return np.clip(X[:, 0], 0, 1)

    def bayes_error(self) -> float:
        return 0.25

    def class_prior(self) -> float:
        return 0.5

    def linear_error(self, w: Floats, b: Floats) -> Floats:
        cut = np.clip(-b / w[:, 0], 0, 1)
        ones_above = (cut**2 + (1 - cut) ** 2) / 2
        return np.where(w[:, 0] > 0, ones_above, 1 - ones_above)
