"""What the benchmarks share: timing a command or a call, and running sections by name."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ARENA = str(Path(sys.executable).with_name("arena"))


@dataclass(frozen=True)
class Timed:
    seconds: float
    output: str
    driver_megabytes: float
    worker_megabytes: float

    @property
    def json(self) -> dict:
        return json.loads(self.output)


def timed(*command: object, cwd: Path, env: dict | None = None, memory: bool = False) -> Timed:
    """Wall time of a command and, if asked, the sampled peak memory of it and of any one child."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, driver, worker = time.perf_counter(), 0, 0
        process = subprocess.Popen(
            [*map(str, command)], cwd=cwd, env=env, stdout=output, stderr=errors
        )
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                driver = max(driver, parent.memory_info().rss)
                worker = max([worker, *(child.memory_info().rss for child in parent.children())])
            time.sleep(0.05)
        status, seconds = process.wait(), time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Timed(seconds, output.read(), driver / 1e6, worker / 1e6)


def cpu_seconds(function: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.process_time()
    function(*arguments, **options)
    return time.process_time() - started


def run_arena(tournament: dict, *options: object, folder: Path, out: str = "", **how) -> Timed:
    """`arena run` without a report, on a new store unless `out` names one."""
    (folder / "tournament.yaml").write_text(json.dumps(tournament))
    where = ["--out", out or tempfile.mkdtemp(dir=folder)]
    command = [ARENA, "run", "tournament.yaml", "--json", "--no-report", *where, *options]
    return timed(*command, cwd=folder, **how)


def main(description: str, *sections: Callable[[Path], None]) -> None:
    """Run the sections named on the command line, or all, each in a scratch folder."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(by_name)}")
    for name in parser.parse_args().sections or by_name:
        print(f"\n## {name}: {by_name[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            by_name[name](Path(folder))
