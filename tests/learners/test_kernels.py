"""Compiled code is never stale, needs no cache, and reads only what it has written."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arena
import arena_learners

LEARNERS = [cls() for cls in arena_learners.arena_learners()]
SCRIPT = """
import numpy as np
from arena_learners._random import scramble
from arena_learners._probe import probe
print(probe(np.uint64(1)) == scramble.py_func(np.uint64(1), 0), len(probe.stats.cache_hits))
"""
PROBE = """
from arena_learners._jit import kernel
from arena_learners._random import scramble
@kernel
def probe(key):
    return scramble(key, 0)
"""
PREDICT = """
import pickle, sys
fits = pickle.load(sys.stdin.buffer)
answers = [learner.fit(X, y, seeds).predict(X) for learner, X, y, seeds in fits]
pickle.dump((answers, "numba.np.arraymath" in sys.modules), sys.stdout.buffer)
"""
ADVISE = f"""
import sys
import numpy as np
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
import arena, arena.compiling, arena_learners._rehearsal, inline_pool
if sys.argv[1:]:
    list(arena_learners._rehearsal.steps())
loaded, load = [], arena.compiling._QuickCache.load_overload
arena.compiling._QuickCache.load_overload = lambda *all: loaded.append(all[0]) or load(*all)
with inline_pool.inline():
    arena.advise(np.random.default_rng(0).normal(size=(80, 3)), np.arange(80) % 2)
print([cache for cache in loaded if "_fill" not in repr(cache)])
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with a kernel that calls one in another file."""
    copy = tmp_path / "arena_learners"
    source = Path(arena_learners.__file__).parent
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "_probe.py").write_text(PROBE)
    return copy


def probe(package, **variables):
    """Whether the kernel agrees with its source, and whether it came from the cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", SCRIPT]
    output = subprocess.check_output(command, cwd=package.parent, env=environment, text=True)
    return output.split()


def test_a_kernel_is_cached_until_a_file_that_it_takes_code_from_changes(package):
    assert probe(package) == ["True", "0"]
    (package / "_unrelated.py").write_text("CHANGED = True")
    assert probe(package) == ["True", "1"]
    source = package / "_random.py"
    source.write_bytes(source.read_bytes().replace(b"uint64(31)", b"uint64(29)"))
    assert probe(package) == ["True", "0"]


def test_a_kernel_that_was_compiled_around_a_cached_one_runs_without_it(package):
    probe(package)
    for file in package.glob("__pycache__/_probe*"):
        file.unlink()
    assert [probe(package), probe(package)] == [["True", "0"], ["True", "1"]]


def test_a_rehearsal_compiles_nothing_and_goes_on(tmp_path):
    script = "from arena_learners._rehearsal import steps; print(len(list(steps())))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert int(subprocess.check_output([sys.executable, "-c", script], env=environment)) > 1
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.slow
def test_a_rehearsal_loads_all_the_kernels_of_advice_on_two_classes():
    subprocess.check_output([sys.executable, "-c", ADVISE])  # which may compile
    assert subprocess.check_output([sys.executable, "-c", ADVISE, "rehearse"]) == b"[]\n"


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbi", 20), ("nbc", 20)])
def test_a_cache_that_is_cut_short_is_written_again(package, suffix, kept):
    probe(package)
    (file,) = package.glob(f"__pycache__/_probe*.{suffix}")
    os.truncate(file, kept)
    assert [probe(package), probe(package)] == [["True", "0"], ["True", "1"]]


def test_kernels_run_where_no_cache_can_be_written(package):
    # A file in the way stops even a user to whom permissions do not apply.
    blocked = package / "__pycache__"
    blocked.touch()
    assert probe(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["True", "0"]


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner.name)
def test_cached_kernels_give_the_same_answers_without_the_compiler(learner):
    rng = np.random.default_rng(0)
    X, fits = rng.normal(size=(2, 60, 4)), []
    for space in filter(learner.supports_outputs, [*map(arena.Classes, (2, 3)), arena.Reals()]):
        y = X.sum(axis=2) if space == arena.Reals() else rng.integers(space.count, size=(2, 60))
        fits.append((learner.for_space(space), X, y, np.arange(2)))
    expected = [own.fit(X, y, seeds).predict(X) for own, X, y, seeds in fits]
    output = subprocess.check_output([sys.executable, "-c", PREDICT], input=pickle.dumps(fits))
    answers, has_compiler = pickle.loads(output)
    np.testing.assert_allclose(np.array(answers, float), np.array(expected, float), atol=1e-9)
    assert not has_compiler


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner.name)
def test_answers_do_not_depend_on_what_fresh_memory_holds(learner, monkeypatch):
    rng, empty = np.random.default_rng(0), np.empty
    for n, d, m in [(2, 1, 1), (7, 3, 9), (13, 33, 65), (67, 5, 71), (131, 17, 33)]:
        X, queries = (rng.normal(size=(3, rows, d)).round(1) for rows in (n, m))
        y = rng.permuted(np.tile(np.arange(n) % 2, (3, 1)), axis=1)
        expected = learner.fit(X, y, np.arange(3)).predict(queries)  # which may compile
        for byte in (0x00, 0x7F, 0xFF):  # as numbers: 0, huge, and NaN or −1

            def poisoned(*arguments, byte=byte, **options):
                array = empty(*arguments, **options)
                array.reshape(-1).view(np.uint8)[:] = byte
                return array

            with monkeypatch.context() as patch:
                patch.setattr(np, "empty", poisoned)
                assert (learner.fit(X, y, np.arange(3)).predict(queries) == expected).all()
