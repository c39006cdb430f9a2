"""Numbers, lists and users' names as text."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena.arrays import Integers

MOST_NAMES = 8


def listed(names: Sequence[str], most: int = MOST_NAMES) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def joined(*sentences: str | None) -> str:
    """Those that are not empty, as one paragraph."""
    return " ".join(filter(None, sentences))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float, decimals: int = 4) -> str:
    return f"{value:z.{decimals}f}" if math.isfinite(value) else "–"


def significant(value: float) -> str:
    """Four digits or more, for a number in any unit."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def setting(value: Any) -> str:
    """A parameter's value, briefly."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def span(low: float, high: float, decimals: int = 4) -> str:
    return f"{number(low, decimals)} to {number(high, decimals)}"


def count_range(counts: "Integers") -> str:
    return " to ".join(f"{count:,}" for count in dict.fromkeys([counts.min(), counts.max()]))


def percent(share: float, decimals: int | None = None) -> str:
    return f"{100 * share:g}%" if decimals is None else f"{share:.{decimals}%}"


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(
        repr(letter)[1:-1]
        if unicodedata.category(letter) in ("Cc", "Cf", "Cs", "Cn") and letter != "\n"
        else letter
        for letter in text
    )


def without_folders(value: Any) -> Any:
    """Parameters, at any depth, with each `path` cut to its file's name, for a page."""
    if isinstance(value, list):
        return list(map(without_folders, value))
    if not isinstance(value, Mapping):
        return value
    return {
        # A Windows path takes either slash, and the result may come from another machine.
        key: PureWindowsPath(item).name
        if key == "path" and isinstance(item, str)
        else without_folders(item)
        for key, item in value.items()
    }
