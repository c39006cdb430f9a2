"""Cases as YAML, to paste into a tournament file."""

import json
import re
from collections.abc import Mapping
from typing import Any

from arena.report.text import printable

_PLAIN = re.compile(r"(?!(null|none|true|false|yes|no|on|off)$)[a-z_][\w.+-]*", re.IGNORECASE)


def as_yaml(entries: Mapping[str, Mapping[str, Any]]) -> str:
    """The `strategies` of a tournament file, with every digit."""
    rows = ["strategies:"]
    for name, entry in entries.items():
        rows.append(f"  {flow(name)}:")
        rows += [f"    {key}: {flow(value)}" for key, value in entry.items() if value]
    return "\n".join(rows)


def flow(value: Any) -> str:
    """PyYAML would leave text such as 1e3 unquoted, which a tournament file reads as a number."""
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{flow(key)}: {flow(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    return printable(json.dumps(value, ensure_ascii=False))
