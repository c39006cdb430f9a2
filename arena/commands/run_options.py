"""The options of every call that plays, and the engine that they describe."""

import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypedDict

from arena.config.yaml_file import read_yaml
from arena.errors import InputError, suggest
from arena.execution.pool import Placement
from arena.report.folder import refuse_foreign_files
from arena.result import PathLike
from arena.tournament.design import Design
from arena.tournament.engine import Engine
from arena.tournament.progress import progress_display

_SECONDS_IN = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class RunOptions(TypedDict, total=False):
    """Where and how to run. Only a time limit can change a number.

    Local workers are forked from one interpreter that has imported the plugins' libraries, so an
    import at the top of a plugin's file is paid once. The calling process is held to one BLAS
    thread, since idle ones take time from the workers. Workers do not wait at the end of a round:
    they start on what the next will probably want. What they do in vain is stored, and is not
    counted among the fits computed.
    """

    out: PathLike | None  # the folder for the store and the results; by default nothing is kept
    workers: int | None  # local processes: all cores by default
    scheduler: str | None  # a Dask scheduler's address, or its scheduler file
    client: Any  # a dask.distributed.Client
    cluster: PathLike | None  # a cluster file: that cluster is started, and closed at the end
    wait_for_workers: float | None  # seconds for a first worker; by default as long as it takes
    time_limit: float | str | None  # seconds, or such as "10m": the verdict is on what is done
    fresh: bool  # compute again what is stored
    progress: bool  # show it on stderr


def out_folder(options: RunOptions) -> Path | None:
    out = options.get("out")
    return None if out is None else Path(out)


@contextmanager
def open_engine(design: Design, folder: Path | None, options: RunOptions) -> Iterator[Engine]:
    """Its store is in `folder`, whatever `out` says."""
    for key in options.keys() - RunOptions.__optional_keys__:
        known = sorted(RunOptions.__optional_keys__)
        raise InputError(f"A run has no option '{key}'. {suggest(key, known)}")
    if folder:
        refuse_foreign_files(folder)
    where: dict[str, Any] = {key: value for key, value in options.items() if key != "out"}
    fresh, progress = where.pop("fresh", False), progress_display(where.pop("progress", False))
    time_limit = _seconds(where.pop("time_limit", None))
    if where.get("cluster") is not None:
        where["cluster"] = _read_cluster(Path(where["cluster"]))
    with (
        closing(progress),
        Engine(design, folder, Placement(**where), progress, fresh, time_limit) as engine,
    ):
        yield engine


def _seconds(limit: float | str | None) -> float:
    if limit is None:
        return math.inf
    part = rf"(\d+(?:\.\d+)?) ?({'|'.join(sorted(_SECONDS_IN, reverse=True))})"
    text = str(limit).strip().lower()
    seconds = sum(float(count) * _SECONDS_IN[unit] for count, unit in re.findall(part, text))
    # Only a lone number may go without its unit: "1h30" is not 1 h and 30 s.
    is_clear = re.fullmatch(r"\d+(\.\d+)?|(\d+(\.\d+)? ?(s|m|min|h|d) ?)+", text)
    if not is_clear or not seconds:
        raise InputError(f"The time limit must be such as 90s, 10m or 1h30m, not {limit!r}.")
    return seconds


def _read_cluster(path: Path) -> dict[str, Any]:
    document, place = read_yaml(path)
    recipe = place.mapping(document, "a cluster file", ("use", "params", "scale", "adapt"))
    if not isinstance(recipe.get("use"), str):
        raise place.error("A cluster needs `use`: its class, such as distributed.LocalCluster.")
    if "scale" in recipe and "adapt" in recipe:
        raise (place / "adapt").error("A cluster takes `scale` or `adapt`, not both.")
    for key in recipe.keys() & {"params", "adapt"}:
        recipe[key] = (place / key).mapping(recipe[key], key)
    return recipe
