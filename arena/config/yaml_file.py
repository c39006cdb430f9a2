"""Reads YAML as people mean it: `1e-3` is a number, `no` and `1:30` are text, `010` is ten."""

import ast
import re
from pathlib import Path
from typing import Any

import yaml

from arena.config.place import Keys, Place, PlacedError
from arena.errors import InputError, suggest_file

MAX_BYTES = 1_000_000
MAX_DEPTH = 30
MAX_VALUES = 500_000  # after aliases are expanded

_WORDS = {"": None, "~": None, "None": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}(_[0-9]{3}){0,30}")
_REAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_PLAIN = "plain"


class _Composer(yaml.BaseLoader):
    """Builds the node tree only, and leaves what a plain scalar means to `_Reader`."""

    depth = 0

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> str:
        return _PLAIN if kind is not yaml.ScalarNode or implicit[0] else self.DEFAULT_SCALAR_TAG

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self.depth += 1
        if parent and self.depth > MAX_DEPTH:
            problem = f"nested more than {MAX_DEPTH} deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=parent.start_mark)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def read_yaml(path: Path) -> tuple[Any, Place]:
    """The file's value, and the place that knows the line of each part."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        hint = suggest_file(path, "*.y*ml")
        raise InputError(f"Cannot read {path}: {error.strerror}.{hint}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
    try:
        root = yaml.compose(content, _Composer)
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(path, error)) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        problem = f"This is not UTF-8 text ({error.reason}). Save it as UTF-8."
        if error.encoding == "unicode":  # It was decoded, and the position counts characters.
            line = content.decode(errors="replace").count("\n", 0, error.position) + 1
            problem = f"Delete the control character U+{error.character:04X}."
        raise InputError(f"{path}, line {line}: {problem}") from None
    reader = _Reader(path)
    return reader.value(root, ()) if root else None, Place(path, reader.lines)


def _syntax_message(path: Path, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    message = f"{path}, line {line}: Not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line + 1 != line:
        message += f" ({error.context}, from line {error.context_mark.line + 1})"
    text = (error.problem_mark.buffer or "").splitlines() if error.problem_mark else []
    for number in range(max(line - 1, 1), min(line, len(text)) + 1):
        if "\xa0" in text[number - 1]:
            return f"{path}, line {number}: There is a no-break space here. Type a plain space."
    if "'\\t'" in message:
        return message + ". Use spaces, not tabs."
    if "mapping values" in message or "block end" in message or "expected ':'" in message:
        return message + ". Check the indentation, and that each colon has a space after it."
    return message + "."


class _Reader:
    def __init__(self, path: Path) -> None:
        self.lines: dict[Keys, int] = {}
        self._path, self._count = path, 0

    def value(self, node: yaml.Node, keys: Keys, depth: int = 0) -> Any:
        self._count += 1
        if self._count > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, nested {MAX_DEPTH} deep"
            raise self._error(node, f"The aliases expand beyond the limits of {limits}.")
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node)
        if node.tag != _PLAIN:
            raise self._error(node, f"Tags such as {node.tag} are not supported.")
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*keys, at), depth + 1) for at, item in enumerate(node.value)]
        return self._mapping(node, keys, depth + 1)

    def _mapping(self, node: yaml.Node, keys: Keys, depth: int) -> dict[Any, Any]:
        merged: dict[Any, Any] = {}
        own: dict[Any, Any] = {}
        for key_node, value_node in node.value:
            key = self._key(key_node, value_node)
            if key == "<<":
                sources = self.value(value_node, (*keys, key), depth)
                for source in reversed(sources) if isinstance(sources, list) else [sources]:
                    if not isinstance(source, dict):
                        raise self._error(key_node, "`<<` takes a mapping, or a list of them.")
                    merged |= source
                continue
            if key in own:
                first = self.lines[*keys, key]
                raise self._error(key_node, f"'{key}' is given twice; first on line {first}.")
            self.lines[*keys, key] = key_node.start_mark.line + 1
            own[key] = self.value(value_node, (*keys, key), depth)
        return merged | own

    def _key(self, node: yaml.Node, value: yaml.Node) -> Any:
        if not isinstance(node, yaml.ScalarNode):
            raise self._error(node, "A key must be a name, not a list or a mapping.")
        if (
            node.tag == _PLAIN
            and value.value == ""
            and (parts := re.split("[:=]", node.value, maxsplit=1))[1:]
        ):
            meant = f"{parts[0].strip()}: {parts[1].strip()}"
            raise self._error(node, f"Write `{meant}`, with a colon and a space.")
        key = self._scalar(node)
        return key if type(key) is int else node.value

    def _scalar(self, node: yaml.ScalarNode) -> Any:
        text: str = node.value
        if node.tag == _Composer.DEFAULT_SCALAR_TAG:
            return text
        if node.tag != _PLAIN:
            raise self._error(node, f"Tags such as {node.tag} are not supported.")
        if "\xa0" in text:
            raise self._error(node, f"{text!r} has a no-break space. Type a plain space.")
        if text in _WORDS:
            return _WORDS[text]
        if _INTEGER.fullmatch(text):
            return int(text)
        if _REAL.fullmatch(text):
            return float(text)
        if _NOT_FINITE.fullmatch(text):
            return float(text.replace(".", ""))
        if re.fullmatch(r"\([-+.\d\seE,]*\)?", text):
            try:
                return ast.literal_eval(text)
            except (SyntaxError, ValueError):
                raise self._error(node, "Write a list in square brackets: [10, 10].") from None
        return text

    def _error(self, node: yaml.Node, message: str) -> PlacedError:
        return PlacedError(f"{self._path}, line {node.start_mark.line + 1}: {message}")
