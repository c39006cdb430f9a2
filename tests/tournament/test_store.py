"""Work is never lost, and never reused wrongly."""

import ast
import errno
import importlib.metadata
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import arena
from arena.execution import sources
from arena.execution.store import FILE_NAME, Store
from commandline import numbers, write


def play(out, learners=("lda", "coin"), cases=("xor",), fresh=False, **settings):
    settings = settings or {"replications": 50}
    return arena.Tournament(list(learners), list(cases), n=20, **settings).run(
        out=out, fresh=fresh, report=False
    )


def fits(result):
    return result.fits.computed, result.fits.reused


@pytest.mark.usefixtures("in_process")
class TestReuse:
    def test_only_what_is_new_is_computed(self, tmp_path):
        assert fits(play(tmp_path)) == (100, 0)
        assert fits(play(tmp_path)) == (0, 100)
        assert fits(play(tmp_path, ["lda", "coin", "qda"])) == (50, 100)
        assert fits(play(tmp_path, cases=["xor", "twonorm"])) == (100, 100)
        assert fits(play(tmp_path, replications=75)) == (50, 100)
        assert fits(play(tmp_path, replications=10)) == (0, 20)
        assert fits(play(tmp_path, fresh=True)) == (100, 0)
        assert fits(play(tmp_path, replications=50, seed=1)) == (100, 0)
        assert fits(play(tmp_path, replications=50, test_size=7)) == (100, 0)

    def test_a_run_resumed_after_the_design_changed_equals_a_fresh_one(self, tmp_path):
        play(tmp_path, ["knn"], replications=77)
        play(tmp_path, ["qda", "coin"], ["gaussian", "xor"], replications=1000)
        play(tmp_path, ["lda", "knn"], precision=0.02)
        design = {
            "learners": ["lda", "qda", "knn"],
            "cases": ["xor", "gaussian"],
            "precision": 0.008,
        }
        resumed = play(tmp_path, **design)
        assert min(fits(resumed)) > 0
        assert numbers(resumed) == numbers(play(None, **design))

    def test_one_and_one_point_zero_are_different_to_scikit_learn(self, tmp_path):
        play(tmp_path, [DecisionTreeClassifier(max_features=1)], replications=3)
        assert fits(play(tmp_path, [DecisionTreeClassifier(max_features=1.0)], replications=3)) == (
            3,
            0,
        )
        assert fits(play(tmp_path, [DecisionTreeClassifier(max_features=1)], replications=3)) == (
            0,
            3,
        )

    def test_a_notebook_class_is_known_by_its_code_and_its_globals(self, tmp_path):
        def define(sign="+", slope=1):
            scope = {"__name__": "__main__", "arena": arena, "np": np, "SLOPE": slope}
            exec(NOTEBOOK_CELL.replace("SIGN", sign), scope)
            return [scope["Cut"]()]

        assert fits(play(tmp_path, define())) == (50, 0)
        assert fits(play(tmp_path, define())) == (0, 50)
        assert fits(play(tmp_path, define(sign="-"))) == (50, 0)
        assert fits(play(tmp_path, define(slope=2))) == (50, 0)

    def test_a_dry_run_counts_what_is_stored_and_writes_nothing(self, tmp_path):
        tournament = arena.Tournament(["lda", "qda"], ["gaussian"], n=30, precision=0.004)
        expected = tournament.dry_run(out=tmp_path / "out")
        assert not (tmp_path / "out").exists()
        computed = tournament.run(out=tmp_path / "out", report=False).fits.computed
        assert computed / 2 < expected.to_compute.sum() < computed * 2
        before = (tmp_path / "out" / FILE_NAME).read_bytes()
        again = tournament.dry_run(out=tmp_path / "out")
        assert (again.stored.sum(), again.to_compute.sum()) == (computed, 0)
        assert tournament.dry_run(out=tmp_path / "out", fresh=True).stored.sum() == 0
        assert (tmp_path / "out" / FILE_NAME).read_bytes() == before


NOTEBOOK_CELL = """
class Cut(arena.Learner):
    def fit(self, X, y, seeds):
        return arena.LinearRule(np.ones_like(X[:, 0]) * SLOPE, 0 SIGN y.mean(axis=1))
"""


def test_editing_a_helper_recomputes_exactly_its_cells(tmp_path):
    write(tmp_path / "tools/__init__.py", "")
    write(tmp_path / "tools/slope.py", "from .value import VALUE")
    value = write(tmp_path / "tools/value.py", "VALUE = +1")
    write(tmp_path / "unrelated.py", "A = 1")
    write(
        tmp_path / "mine.py",
        """
        import numpy as np
        import arena

        class Cut(arena.Learner):
            def fit(self, X, y, seeds):
                from tools import slope
                return arena.LinearRule(np.ones_like(X[:, 0]) * slope.VALUE, np.zeros(len(y)))
        """,
    )
    file = write(
        tmp_path / "t.yaml",
        "{plugins: mine.py, learners: [cut, lda], strategies: gaussian, n: 20, replications: 10}",
    )

    def run():
        return arena.load(file).run(out=tmp_path / "out", report=False)

    first = run()
    write(tmp_path / "unrelated.py", "A = 2")
    assert fits(run()) == (0, 20)
    write(value, "VALUE = -1")
    edited = run()
    assert fits(edited) == (10, 10)
    assert edited.loss.estimate[0, 0] == pytest.approx(1 - first.loss.estimate[0, 0])
    assert edited.provenance["sources"]["tools.value"] != first.provenance["sources"]["tools.value"]
    assert not {"mine", "tools"} & sys.modules.keys()


@pytest.mark.usefixtures("in_process")
def test_a_store_of_version_0_1_opens_whole_and_takes_new_work(tmp_path):
    def entries():
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
            return set(database.execute("SELECT * FROM entries"))

    shutil.copy(Path(__file__).with_name("store_0_1.sqlite"), tmp_path / FILE_NAME)
    before = entries()
    (cell,) = [key for key, *_ in before if "/" in key]
    with closing(Store(tmp_path)) as store:
        (piece,) = store.scores(cell)
    assert piece.scores.columns["loss"].mean() == pytest.approx(0.4921331124)
    assert (fits(play(tmp_path)), fits(play(tmp_path))) == ((100, 0), (0, 100))
    assert before < entries()


def test_every_file_of_the_arena_that_a_sandbox_loads_is_hashed(tmp_path):
    folder = Path(arena.__file__).parent
    assert all((folder / name).exists() for name in (*sources._DRIVER_ONLY, *sources._CARRIERS))
    tournament = arena.Tournament(["lda", "coin"], ["gaussian"], n="kl", replications=2)
    with tournament.engine(workers=1, out=tmp_path) as engine:
        with patch.object(tournament, "engine", lambda **_: nullcontext(engine)):
            tournament.run(out=tmp_path)  # with its sizing and its pictures
        listing = "[getattr(m, '__file__', '') for m in __import__('sys').modules.values()]"
        (loaded,) = engine.ask([(eval, [], (listing,))], keep=False)
    own = {Path(file) for file in loaded if file and Path(file).is_relative_to(folder)}
    assert any(file.is_relative_to(folder / "sample_size") for file in own)
    # An answer's key has the file of its function, and the store is loaded only for its name.
    exempt = {"tournament/__init__.py", "tournament/questions.py", "execution/store.py"}
    assert {str(file.relative_to(folder)) for file in own - {*sources.computing_files()}} == exempt


@pytest.mark.usefixtures("in_process")
def test_work_survives_an_upgrade_that_changes_no_computing_or_is_told_why_not(tmp_path, caplog):
    copy = shutil.copytree(
        sources._ARENA, tmp_path / "arena", ignore=shutil.ignore_patterns("*.pyc")
    )
    real_version = sources._version

    def fits_after_editing(*files, **versions):
        for file in files:
            write(copy / file, "# edited")
        sources._computing_hash.cache_clear()
        with (
            patch.object(sources, "_ARENA", copy),
            patch.object(sources, "_version", lambda top: versions.get(top) or real_version(top)),
        ):
            return fits(play(tmp_path / "out"))

    play(tmp_path / "out")
    try:
        drivers = "cli/running.py", "tournament/engine.py", "execution/pool.py"
        assert fits_after_editing(*drivers, arena="9.9+edited") == (0, 100)
        assert not caplog.text
        assert fits_after_editing(numpy="9.9") == (100, 0)
        assert "computed again: numpy." in caplog.text
        assert fits_after_editing("evaluation/block.py", numpy="9.9") == (100, 0)
        assert "computed again: how the arena computes." in caplog.text
    finally:
        sources._computing_hash.cache_clear()


def test_the_built_in_packages_are_known_by_name():
    points = importlib.metadata.distribution("learner-arena").entry_points.select(group="arena")
    assert {point.module for point in points} <= set(sources.OWN_PACKAGES)


def newer(file):
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 2")


def foreign(file):
    file.unlink()
    with closing(sqlite3.connect(file)) as database:
        database.execute("CREATE TABLE theirs (x)")


def flip(file, at, bit=0):
    content = bytearray(file.read_bytes())
    content[at] ^= 1 << bit
    file.write_bytes(content)


@pytest.mark.usefixtures("in_process")
def test_a_flipped_bit_in_any_one_entry_costs_only_that_entry(tmp_path, caplog):
    expected, file = numbers(play(tmp_path, cases=["xor", "twonorm"])), tmp_path / FILE_NAME
    sound = file.read_bytes()
    with closing(sqlite3.connect(file)) as database:
        entries = database.execute("SELECT key, CAST(header AS BLOB), data FROM entries").fetchall()
    for key, header, data in entries:
        file.write_bytes(sound)
        flip(file, sound.index(header + data[:64]) + len(header) - 1)
        caplog.clear()
        mended = play(tmp_path, cases=["xor", "twonorm"])
        held = json.loads(header)["columns"][0][2][0] if "/" in key else 0
        assert (numbers(mended), mended.fits.computed) == (expected, held)
        assert "was damaged" in caplog.text
    assert file.with_suffix(".damaged").exists()


def test_damage_to_the_databases_own_structure_costs_at_most_a_page(tmp_path):
    file, answers = tmp_path / FILE_NAME, {f"{k:03}": [k] * 40 for k in range(200)}
    with closing(Store(tmp_path)) as store:
        store.add_answers(answers.items())
    sound, pages = file.read_bytes(), file.stat().st_size // 4096

    def survivors():
        with closing(Store(tmp_path)) as store:
            found = {key: answer for key in answers if (answer := store.answer(key))}
        assert found.items() <= answers.items()
        file.write_bytes(sound)
        return len(found)

    # The file's header, the schema, and the headers of the index and of each page of entries.
    for at in [0, 16, 30, 100, 4000, *range(2 * 4096, pages * 4096, 4096)]:
        flip(file, at, bit=4)
        assert survivors() >= 200 - (0 if at <= 2 * 4096 else 25)
    file.write_bytes(sound[:-4096])
    assert survivors() >= 175


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(
    ("harm", "message"), [(newer, "from a newer learner-arena"), (foreign, "is not a store")]
)
def test_an_unusable_store_is_explained_and_left_untouched(tmp_path, harm, message):
    play(tmp_path)
    harm(tmp_path / FILE_NAME)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(arena.RunError, match=message):
        play(tmp_path, fresh=True)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_second_run_on_one_folder_is_told_why_it_cannot_start(tmp_path):
    for _ in ("a new store", "an existing one"):
        with closing(Store(tmp_path)), pytest.raises(arena.RunError, match="Another run is using"):
            play(tmp_path)


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_the_store_works_without_file_locks_and_still_keeps_a_second_run_out(tmp_path, code):
    with patch("fcntl.flock", side_effect=OSError(code, os.strerror(code))):
        assert (fits(play(tmp_path)), fits(play(tmp_path))) == ((100, 0), (0, 100))
        with closing(Store(tmp_path)), pytest.raises(arena.RunError, match="Another run is using"):
            play(tmp_path)
        (dead := subprocess.Popen(["true"])).wait()
        write(tmp_path / ".store.owner", f"{socket.gethostname()} {dead.pid}")
        assert fits(play(tmp_path)) == (0, 100)
        owner = write(tmp_path / ".store.owner", "elsewhere 1")
        with pytest.raises(arena.RunError, match="Another run is using"):
            play(tmp_path)
        os.utime(owner, (0, 0))
        assert fits(play(tmp_path)) == (0, 100)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the kernel's list of locks")
def test_sqlite_itself_takes_no_lock(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.add_answers([("key", 1)])
        locks = Path("/proc/locks").read_text()
        locked = [file.name for file in tmp_path.iterdir() if f":{file.stat().st_ino} " in locks]
    assert locked == [".store.lock"]


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("name", ["cases.csv", "result.json", "report.html"])
def test_a_users_file_in_the_folder_is_never_overwritten(tmp_path, name):
    write(tmp_path / name, "mine")
    for attempt in (lambda: play(tmp_path), lambda: arena.analyze([[1, 2], [2, 1]], out=tmp_path)):
        with pytest.raises(arena.InputError, match=f"{name} would be overwritten"):
            attempt()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_misspelt_option_is_named():
    with pytest.raises(arena.InputError, match="Did you mean 'workers'"):
        arena.Tournament(["lda"], ["xor"]).run(worker=2)


def test_the_quick_reading_of_our_own_imports_misses_none():
    def names(source):
        return set(sources._imports(ast.walk(ast.parse(source.content)), ""))

    for package in ("arena_learners", "arena_losses", "arena_strategies"):
        for file in Path(sources.folder_of(package)).glob("*.py"):
            source = sources.ModuleSource(str(file), file.read_bytes(), False)
            assert names(sources.import_statements(source)) == names(source), file
