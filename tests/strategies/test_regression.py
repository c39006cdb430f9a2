import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.stats import ks_2samp, kstest, qmc, t
from sklearn.datasets import make_friedman1, make_friedman2, make_friedman3

from arena_strategies import (
    CountTarget,
    Friedman1,
    Friedman2,
    Friedman3,
    HeavyNoise,
    Heteroscedastic,
    Interactions,
    LatentFactors,
    Linear,
    Sines,
    SkewedTarget,
    SparseLinear,
    Steps,
)


def draw(strategy, n=200_000):
    return strategy.sample(np.random.default_rng(0), n)


def line_residuals(X, y):
    design = np.column_stack([X, np.ones(len(X))])
    return y - design @ np.linalg.lstsq(design, y)[0]


class EvenPoints:
    """Stands in for a generator, so that uniform features become a quadrature rule."""

    def random(self, shape):
        return qmc.Sobol(shape[1], seed=0).random(shape[0])

    def standard_normal(self, n):
        return np.zeros(n)


@pytest.mark.parametrize(
    ("strategy", "original"),
    [(Friedman1(), make_friedman1), (Friedman2(), make_friedman2), (Friedman3(), make_friedman3)],
)
def test_friedman_has_the_features_and_the_mean_of_scikit_learn(strategy, original):
    X, mean = original(20_000, random_state=0)
    np.testing.assert_allclose(strategy.normal_target(X)[0], mean)
    assert ks_2samp(draw(strategy, 20_000)[0], X).pvalue.min() > 1e-4


@pytest.mark.parametrize(
    ("strategy", "variance", "best_line"),
    [(Friedman1(), 24.826, 6.889), (Friedman2(), 159_220, 34_696), (Friedman3(), 0.11024, None)],
)
def test_friedman_has_its_known_variance_and_best_line(strategy, variance, best_line):
    X, mean = strategy.sample(EvenPoints(), 2**18)
    assert mean.var() + strategy.noise**2 == pytest.approx(variance, rel=1e-3)
    if best_line:
        lost = line_residuals(X, mean).var() + strategy.noise**2
        assert lost == pytest.approx(best_line, rel=1e-3)


def test_least_squares_has_its_textbook_risk_on_linear():
    fits, n, strategy = 10_000, 20, Linear(dim=5)
    X, y = draw(strategy, fits * n)
    X, y = X.reshape(fits, n, 5), y.reshape(fits, n, 1)
    beta, _ = strategy.normal_target(np.eye(5))
    risks = 1 + np.square(np.linalg.solve(X.mT @ X, X.mT @ y)[:, :, 0] - beta).sum(axis=1)
    assert beta @ beta == pytest.approx(1)
    assert risks.mean() == pytest.approx(1 + 5 / (n - 5 - 1), abs=4 * risks.std() / fits**0.5)


@pytest.mark.parametrize(
    ("pattern", "shape"),
    [
        ("spaced", [1, 0, 0, 1, 0, 0, 1]),
        ("first", [1, 1, 1, 0, 0, 0, 0]),
        ("falling", [10, 5.25, 0.5, 0, 0, 0, 0]),
        ("halving", [1, 1, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16]),
    ],
)
def test_sparse_linear_has_the_published_design(pattern, shape):
    strategy = SparseLinear(dim=7, informative=3, pattern=pattern, correlation=0.7, snr=2.5)
    covariance, (beta, deviation) = toeplitz(0.7 ** np.arange(7)), strategy.normal_target(np.eye(7))
    np.testing.assert_allclose(beta / beta[0] * shape[0], shape)
    assert beta @ covariance @ beta / deviation**2 == pytest.approx(2.5)
    np.testing.assert_allclose(np.cov(draw(strategy, 100_000)[0].T), covariance, atol=0.02)


def test_latent_factors_declares_the_target_of_its_hidden_model():
    strategy, rng = LatentFactors(dim=4, factors=2, blur=1.5), np.random.default_rng(1)
    factors = rng.normal(size=(200_000, 2))
    X = factors @ strategy._loadings.T + rng.normal(0, 1.5, (len(factors), 4))
    y = factors.sum(axis=1) / 2**0.5 + rng.normal(0, strategy.noise, len(X))
    found = np.cov(np.column_stack(draw(strategy)).T)
    np.testing.assert_allclose(found, np.cov(np.column_stack([X, y]).T), rtol=0.02, atol=0.03)


@pytest.mark.parametrize(
    "strategy",
    [
        Steps(noise=2, levels=3),
        Sines(noise=2, periods=3),
        Interactions(noise=2),
        Heteroscedastic(noise=2, growth=0.5),
        HeavyNoise(noise=2, freedom=8),
    ],
    ids=lambda strategy: strategy.name,
)
def test_the_signal_has_variance_one_and_noise_is_the_deviation_of_the_rest(strategy):
    assert draw(strategy)[1].var() == pytest.approx(1 + 2**2, rel=0.025)


@pytest.mark.parametrize("freedom", [3, 4.5, 100])
def test_heavy_noise_is_students_into_its_far_tails(freedom):
    X, y = draw(HeavyNoise(dim=1, freedom=freedom))
    noise = (y - X[:, 0]) / np.sqrt(1 - 2 / freedom)
    assert kstest(noise, t(freedom).cdf).pvalue > 0.001
    assert np.mean(abs(noise) > t(freedom).isf(0.001)) == pytest.approx(0.002, rel=0.2)


def test_skewed_target_is_linear_in_its_logarithm():
    X, y = draw(SkewedTarget(skew=0.5, explained=0.6))
    assert np.log(y).std() == pytest.approx(0.5, rel=0.01)
    assert line_residuals(X, np.log(y)).var() == pytest.approx(0.4 * 0.5**2, rel=0.02)


def test_count_target_has_the_moments_of_a_poisson_log_normal():
    _, y = draw(CountTarget(mean=3, strength=0.5))
    assert (y.mean(), y.var()) == pytest.approx((3, 3 + 9 * np.expm1(0.25)), rel=0.03)
