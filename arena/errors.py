"""The errors that are shown to users as one message, without a traceback."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class ArenaError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(ArenaError, ValueError):
    """Something that the user wrote or passed is wrong. Commands exit with 2."""


class ParameterError(InputError):
    """A wrong parameter. Its name lets a file reader point at the line."""

    def __init__(self, message: str, parameter: str = "") -> None:
        super().__init__(message)
        self.parameter = parameter


class RunError(ArenaError):
    """The input was valid, but the run or a check failed. Commands exit with 1."""


class ContractError(RunError):
    """A plugin returned something that its interface forbids."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `name`, or lists them if none is near."""
    names = list(valid)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    typed = str(name).lower()
    swapped = [known for known in by_lower_case if sorted(known) == sorted(typed)]
    if nearest := difflib.get_close_matches(typed, swapped or by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:40])}{', …' if len(names) > 40 else '.'}"


def suggest_file(path: Path, pattern: str) -> str:
    """To follow a sentence: the like files beside one that does not exist, if there are any."""
    beside = [] if path.exists() else [file.name for file in path.parent.glob(pattern)]
    return f" {suggest(path.name, beside)}" if beside else ""
