"""The files that hold a result in its folder, and the care not to mix them with any others."""

import hashlib
import io
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from arena.errors import InputError
from arena.record import FitLosses, Picture
from arena.report import search
from arena.report.writers import PAGE, tidy
from arena.serialise import to_json, write_file

if TYPE_CHECKING:
    from arena.result import Result

RESULT, _PICTURES, _FITS, _FOUND = "result.json", "report.json", "replications.npz", "found.yaml"
_TABLES = {
    "learners.csv": tidy.learners,
    "losses.csv": tidy.losses,
    "C.csv": tidy.regrets,
    "cases.csv": tidy.cases,
    "crossings.csv": tidy.crossings,
}
_OWN_FILES = (RESULT, PAGE, _PICTURES, _FITS, _FOUND, *_TABLES)
# A repeated run finds the same result with other `fits` and `seconds`. The table of losses is slow
# to hash, and shows in C and the means. The rest are what some commands add to a result.
_UNSEALED = {"fits", "seconds", "loss", "advice", "size", "table", "read"}


def write_result(result: "Result", folder: Path) -> None:
    keys = result.to_dict()
    refuse_foreign_files(folder)
    write_file(folder / RESULT, json.dumps(keys, allow_nan=False) + "\n")
    for name, columns in _TABLES.items():
        write_file(folder / name, tidy.as_csv(columns(result)))
    for name in (PAGE, _FOUND):  # They would describe an earlier result.
        (folder / name).unlink(missing_ok=True)
    if result.search and result.search.found:
        entries = search.as_entries({case.name: case.entry for case in result.search.found})
        write_file(folder / _FOUND, entries.text + "\n")
    if result.pictures:
        write_pictures(result.pictures, keys, folder)
    if result.fit_losses:
        np.savez(content := io.BytesIO(), result=_seal(keys), **vars(result.fit_losses))
        write_file(folder / _FITS, content.getvalue())


def write_pictures(pictures: list[Picture], keys: dict[str, Any], folder: Path) -> None:
    """`keys` are those of the result.json that the pictures belong to."""
    write_file(folder / _PICTURES, to_json({"result": _seal(keys), "pictures": pictures}))


def read_beside(keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The fields that result.json lacks. A file that is sealed for another result is ignored."""
    found, seal = dict[str, Any](folder=folder), _seal(keys)
    with suppress(OSError, KeyError, ValueError):
        if (saved := json.loads((folder / _PICTURES).read_bytes()))["result"] == seal:
            found["pictures"] = saved["pictures"]
    with suppress(OSError, KeyError, ValueError, BadZipFile), np.load(folder / _FITS) as arrays:
        if arrays["result"] == seal:
            found["fit_losses"] = FitLosses(arrays["counts"], arrays["losses"], arrays["failed"])
    return found


def command_of(keys: dict[str, Any], folder: Path) -> str:
    """The command that saved these keys of a result.json."""
    if "rated" in keys:
        return "rate"
    if "advice" in keys or "read" in keys:
        return "advise" if "advice" in keys else "analyze"
    command: str = keys["provenance"].get("command", "run")
    if command == "run" and "streams" not in keys["provenance"]:
        # Version 0.1 did not mark the result of a size, and left size.json beside any later one.
        with suppress(OSError):
            curves = json.loads((folder / "size.json").read_bytes())["learning"]
            command = "size" if curves["error"]["estimate"] == keys["loss"]["estimate"] else command
    return command if (folder / f"{command}.json").exists() else "run"


def refuse_foreign_files(folder: Path) -> None:
    """Refuse a folder in which a result would replace files that the arena did not write."""
    taken = [name for name in _OWN_FILES if (folder / name).exists()]
    if RESULT in taken:
        with (folder / RESULT).open("rb") as file:
            if re.match(rb'{\s*"format": \d+,\s*"learners"', file.read(100)):
                return
    if taken:
        raise InputError(
            f"{folder / taken[0]} would be overwritten, and the folder holds no result of the "
            "arena. Use another --out, or move that file."
        )


def set_aside(folder: Path) -> None:
    """Move an earlier verdict to `previous/`, so that nobody takes it for that of a failed run."""
    for file in (folder / name for name in _OWN_FILES):
        if file.exists():
            (folder / "previous").mkdir(exist_ok=True)
            file.replace(folder / "previous" / file.name)


def _seal(keys: dict[str, Any]) -> str:
    """What ties a file to the one result that it was saved with."""
    sealed = [value for key, value in keys.items() if key not in _UNSEALED]
    return hashlib.sha256(json.dumps(sealed).encode()).hexdigest()
