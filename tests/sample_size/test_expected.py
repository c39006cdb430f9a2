"""The method `expected` against closed forms, and against the learner that it is about."""

import numpy as np
import pytest
from scipy.stats import norm

import arena
from arena.contracts.loss import Error
from arena.errors import ParameterError
from arena.sample_size import size_strategy
from arena_losses import Cost
from arena_losses.probabilities import LogLoss
from arena_strategies import Gaussian, GaussianClasses, Heteroscedastic, Linear, NoSignal


def test_least_squares_needs_the_rows_of_its_closed_form():
    # Its excess is σ²k/(n - k - 1), here over a variance of 2σ².
    size = size_strategy(Linear(dim=9, noise=1.0, signal=1.0))
    assert size.method == "expected"
    assert size.n == pytest.approx(11 + 10 * 0.5 / 0.01, rel=0.06)


def test_noise_that_grows_with_the_features_counts_as_more_parameters():
    size = size_strategy(Heteroscedastic())
    assert size.effective_parameters > 1.05 * (size.dimension + 1)


@pytest.mark.parametrize(
    ("strategy", "slopes"), [(Gaussian(dim=6), 1), (GaussianClasses(classes=3), 2)]
)
def test_under_log_loss_a_right_model_needs_fifty_rows_for_each_parameter(strategy, slopes):
    size = size_strategy(strategy, loss=LogLoss())
    parameters = slopes * (size.dimension + 1)
    assert size.effective_parameters == pytest.approx(parameters, rel=0.08)
    assert size.n == pytest.approx(parameters / (2 * 0.01), rel=0.12)


def test_at_its_size_logistic_regression_is_about_delta_above_the_bayes_error(in_process):
    n = {"kl": {"method": "expected", "delta": 0.02}}
    result = arena.Tournament(["logistic"], [Gaussian(distance=2.0)], n=n, replications=500).run()
    assert result.loss.estimate[0, 0] - norm.cdf(-1) == pytest.approx(0.02, rel=0.25)


def test_the_unit_of_the_costs_changes_no_size():
    cents = Cost(matrix=[[0, 100], [100, 0]])
    sizes = [size_strategy(Gaussian(), method="expected", loss=loss).n for loss in (cents, Error())]
    assert sizes[0] == sizes[1]


def test_without_linear_signal_the_size_is_that_of_the_divergence_and_is_flagged():
    size = size_strategy(NoSignal(dim=5), method="expected")
    assert size.flags == ("weak_linear_signal",)
    assert size.n == pytest.approx(6 / (2 * 0.01), rel=0.05)


def test_kl_is_the_default_size_for_every_output_and_loss(in_process):
    def method(strategy, loss=None):
        result = arena.Tournament(["majority"], [strategy], loss=loss, replications=2).run()
        assert np.isfinite(result.loss.estimate).all()
        return result.sizing[strategy].method

    assert method("moons") == "histogram"
    assert {method("moons", "auc"), method("waveform3"), method("friedman1")} == {"expected"}
    with pytest.raises(ParameterError, match="for two classes, not a numeric target"):
        size_strategy(Linear(), method="histogram")
