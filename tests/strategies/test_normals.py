"""A stream's normal numbers are NumPy's own, whether or not compiled code draws them."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import arena
import arena.compiling
from arena.contracts import normals


@pytest.fixture
def generators():
    ours = arena.stream(0, "normals")
    return ours, np.random.Generator(copy.deepcopy(ours.bit_generator))


def test_many_numbers_come_from_compiled_code_and_leave_the_same_state(generators):
    ours, plain = generators
    normals._compiled.cache_clear()
    drawn = ours.standard_normal((1000, 2000))
    assert normals._compiled().signatures
    assert np.abs(drawn).max() > 4  # in the tail, which has an algorithm of its own
    np.testing.assert_array_equal(drawn, plain.standard_normal((1000, 2000)))
    assert ours.random() == plain.random()


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"size": 5},
        {"size": 20_000, "dtype": np.float32},
        {"out": np.empty((200, 100))},
        {"out": np.empty((200, 100), order="F")},
        {"size": (200, 100), "out": np.empty((200, 100))},
    ],
)
def test_every_way_to_ask_gives_numpys_answer(generators, arguments):
    own = copy.deepcopy(arguments)
    drawn, expected = (
        generators[0].standard_normal(**own),
        generators[1].standard_normal(**arguments),
    )
    np.testing.assert_array_equal(own.get("out", drawn), expected, strict=True)
    assert drawn is own.get("out", drawn)


@pytest.mark.parametrize(
    "arguments",
    [
        {"size": -1},
        {"out": np.empty((200, 200))[:, ::2]},
        {"out": np.empty(20_000, np.float32)},
        {"size": 7, "out": np.empty(20_000)},
    ],
)
def test_what_numpy_refuses_is_refused(generators, arguments):
    for rng in generators:
        with pytest.raises((TypeError, ValueError)):
            rng.standard_normal(**arguments)


@pytest.mark.parametrize("size", [None, (3, 100), (200, 100), [200, 100]])
@pytest.mark.parametrize("scale", [0, 2.5, Fraction(1, 3), [*range(1, 101)]])
@pytest.mark.parametrize("loc", [-1, 10**30, np.linspace(0, 1, 100)])
def test_any_mean_and_deviation_give_numpys_numbers(generators, loc, scale, size):
    drawn, expected = (rng.normal(loc, scale, size) for rng in generators)
    np.testing.assert_allclose(drawn, expected, atol=1e-12, strict=True)


@pytest.mark.parametrize("arguments", [{"scale": -1}, {"loc": np.zeros((2, 20_000))}])
def test_a_negative_deviation_or_a_mean_of_another_shape_is_refused(generators, arguments):
    for rng in generators:
        with pytest.raises(ValueError, match=r"scale < 0|broadcast"):
            rng.normal(size=20_000, **arguments)


def test_threads_that_share_a_stream_get_no_number_twice(generators):
    ours, count = generators[0], 2_000_000
    ours.standard_normal(20_000)
    with ThreadPoolExecutor(1) as thread:
        uniform = thread.submit(ours.random, count)
        ours.standard_normal(count)
    assert len(np.unique(uniform.result())) == count


def test_a_pickled_stream_goes_on_alike(generators):
    ours, plain = generators
    assert pickle.loads(pickle.dumps(ours)).standard_normal() == plain.standard_normal()
