"""Tiny fits that load the usual learners' machine code, for an interpreter that awaits work."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from arena.arrays import read_only
from arena.compiling import never_compiling
from arena.contracts.answers import Answers
from arena_learners.boosting import Boosting
from arena_learners.gaussian import LDA, QDA, NaiveBayes
from arena_learners.logistic import Logistic
from arena_learners.neighbours import KNN
from arena_learners.svm import SVM
from arena_learners.trees import Tree


def steps() -> Iterator[None]:
    """Pauses after each learner. One that is not compiled yet is skipped."""
    X = read_only(np.random.default_rng(0).normal(size=(1, 16, 2)))
    y, seeds = read_only(np.arange(16)[None] % 2), read_only(np.zeros(1, np.int64))
    # The slowest first: they play in every sandbox, and each would load them again.
    slow, quick = (SVM(), Boosting(), Tree()), (Logistic(), LDA(shrinkage="auto"), KNN())
    for learner in (*slow, *quick, QDA(), NaiveBayes()):
        with suppress(LookupError), never_compiling():
            _ = Answers(learner.fit(X, y, seeds), X).scores
        yield
