import shlex

from commandline import arena_command, write

BROKEN = """
    import arena

    class Broken(arena.Strategy):
        def sample(self, rng, n):
            raise ValueError("no rows today")
"""


def test_a_failed_dry_run_suggests_a_replay_that_works(tmp_path):
    write(tmp_path / "broken.py", BROKEN)
    write(
        tmp_path / "t.yaml", "{plugins: [broken.py], n: 9, learners: [lda], strategies: [broken]}"
    )
    stopped = arena_command("run", "t.yaml", "--dry-run", "--workers", 0, cwd=tmp_path, expect=1)
    command = shlex.split(stopped.stderr.partition("To debug: arena")[2])
    assert "no rows today" in arena_command(*command, cwd=tmp_path, expect=1).stderr
