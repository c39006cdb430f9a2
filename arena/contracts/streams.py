"""Random streams named by what they are for, never by a label, a position or source code."""

import hashlib
import json
import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.contracts.normals import Generator

_JSON = json.JSONEncoder(sort_keys=True)


def digest(*parts: object) -> str:
    """A short, stable hash of JSON values."""
    return hashlib.sha256(_JSON.encode(parts).encode()).hexdigest()[:32]


def stream(seed: int, purpose: str, *names: object) -> np.random.Generator:
    """The generator for `purpose`. Any change in the arguments gives an independent one.

    Examples
    --------
    >>> weights = arena.stream(0, "weights").normal(size=5)
    """
    return Generator(np.random.SFC64(int(digest(seed, purpose, *names), 16)))


def splitmix(keys: NDArray[Any], steps: NDArray[Any]) -> NDArray[np.uint64]:
    """The outputs `steps` of SplitMix64 seeded with `keys`, which broadcast.

    It can start anywhere in its stream, so a batch needs no generator for each replication.
    """
    bits = keys.astype(np.uint64) + steps.astype(np.uint64) * 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return np.asarray(bits ^ bits >> 31)


def seed_global_generators(seed: int) -> None:
    """Make a plugin that uses the global generators repeatable, and deaf to its neighbours."""
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
