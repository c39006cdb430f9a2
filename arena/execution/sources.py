"""Which code a learner or a strategy depends on: what to hash, what to send, what to require."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from arena.contracts.streams import digest
from arena.evaluation.failures import installed_in, library_of
from arena.execution.constants import require_unchanged

MISSING = "not installed"
_ARENA = Path(__file__).parent.parent
_ALWAYS_REQUIRED = ("python", "arena", "numpy", "scipy", "numba", "sklearn")
OWN_PACKAGES = ("arena", "arena_learners", "arena_losses", "arena_strategies")
# Code that keeps none of a plugin's data from one call to the next.
CORE = (*_ALWAYS_REQUIRED, *OWN_PACKAGES, "pandas")
# These choose what to compute, and show it. All that they pass to a sandbox is in the key of its
# result, and the layers forbid the rest of the arena to import them. Any other file is hashed.
_DRIVER_ONLY = ("adversary", "cli", "commands", "config", "record.py", "report", "tournament")
# These carry work and results. Workers must have the same, but no stored number depends on them.
_CARRIERS = tuple(f"execution/{name}.py" for name in ("cluster", "pool", "store"))
_IMPORT_STATEMENT = re.compile(
    rb"^ *(from [\w.]+ import (?:\([^)]*\)|.+)|import [\w.]+(?: as \w+)?(?= *(?:#|$)))", re.M
)
_VERSION_LINE = re.compile(r"^Version: (\S+)", re.M)
_SKLEARN_DISPLAY_SETTINGS = ("display", "print_changed_only")


@dataclass(frozen=True)
class ModuleSource:
    """A module of the user's, as it was when the run began."""

    path: str
    content: bytes
    is_package: bool

    @property
    def home(self) -> str:
        return digest(self.path)


@dataclass(frozen=True)
class Dependencies:
    """`local` modules travel with the work. Workers must have the rest, with the same stamps."""

    local: dict[str, ModuleSource] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    plugins: dict[str, str] = field(default_factory=dict)
    sklearn_config: dict[str, Any] = field(default_factory=dict)  # what the caller has set
    data: frozenset[Path] = frozenset()  # Path parameters, which travel too
    # Installed modules that loading the plugins is sure to import.
    preload: frozenset[str] = frozenset()

    @property
    def packages(self) -> set[str]:
        """The top-level names of all but the arena's own code and its core libraries."""
        names = (*self.local, *self.libraries, *self.plugins)
        return {name.partition(".")[0] for name in names}.difference(CORE)

    @property
    def hashes(self) -> dict[str, str]:
        return self.plugins | {name: _hash(each.content) for name, each in self.local.items()}

    @property
    def stamps(self) -> dict[str, str]:
        """For each library and module, a text that changes whenever its results might."""
        builds = {name: f"{version} {_build(name)}" for name, version in self.libraries.items()}
        return builds | {"arena": _computing_hash()} | self.hashes

    @property
    def fingerprint(self) -> str:
        return digest(sorted(self.stamps.items()), self.sklearn_config)

    def __or__(self, other: "Dependencies") -> "Dependencies":
        return Dependencies(
            self.local | other.local,
            self.libraries | other.libraries,
            self.plugins | other.plugins,
            self.sklearn_config | other.sklearn_config,
            self.data | other.data,
            self.preload | other.preload,
        )

    def mismatches(self) -> list[str]:
        """How this interpreter differs from the one that the code was traced in."""
        problems = [
            f"{name} is {found} there, but {version} on the driver"
            for name, version in self.libraries.items()
            if version != MISSING and (found := _version(name)) != version
        ]
        for name, expected in self.plugins.items():
            source = _read(_find(name))
            if source is None or _hash(source.content) != expected:
                problems.append(f"{name} is {'different' if source else MISSING} there")
        return problems


class Tracer:
    """Follows imports through the user's files. Each is read once, so a run sees one version."""

    def __init__(self) -> None:
        points = importlib.metadata.entry_points(group="arena")
        self._plugin_packages = {point.module.partition(".")[0] for point in points}
        self._sklearn_config = _sklearn_config()
        self._traced: dict[frozenset[str], Dependencies] = {}
        self._modules: dict[str, tuple[Dependencies, set[str]]] = {}

    def trace(self, modules: Iterable[str]) -> Dependencies:
        roots = frozenset(modules)
        if roots not in self._traced:
            code = Dependencies(libraries={name: _version(name) for name in _ALWAYS_REQUIRED})
            waiting, seen = set(roots), set()
            while waiting:
                seen.add(name := waiting.pop())
                if name not in self._modules:
                    self._modules[name] = self._inspect(name)
                own, imported = self._modules[name]
                code |= own
                waiting |= imported - seen
            require_unchanged({name: _parse(source) for name, source in code.local.items()})
            if code.packages or any(name.startswith(("sklearn", "__main__")) for name in seen):
                code = replace(code, sklearn_config=self._sklearn_config)
            self._traced[roots] = replace(code, preload=self._preload(roots))
        return self._traced[roots]

    def _preload(self, roots: frozenset[str]) -> frozenset[str]:
        """What is imported at the top of these modules, and so on, but for the user's own code."""
        waiting, installed, seen = set(roots), set(), set()
        while waiting:
            seen.add(name := waiting.pop())
            if name not in sys.modules:
                continue
            top = name.partition(".")[0]
            if top in OWN_PACKAGES or self._modules[name][0].libraries:
                installed.add(name)
            elif self._modules[name][1] and (source := _read(_find(name))):
                package = name if source.is_package else name.rpartition(".")[0]
                imported = set(_imports(_parse(source).body, package))
                waiting |= (imported & self._modules.keys()) - seen
        return frozenset(installed)

    def _inspect(self, name: str) -> tuple[Dependencies, set[str]]:
        """One module's own code, and the names that it may import."""
        top = name.partition(".")[0]
        if top in ("", "arena", "__main__") or top in sys.stdlib_module_names:
            return Dependencies(), set()
        if top not in self._plugin_packages and _is_library(top):
            return Dependencies(libraries={top: _version(top)}), set()
        source = _read(_find(name))
        if source is None:
            return Dependencies(), set()
        parent = name.rpartition(".")[0]
        tree = _parse(import_statements(source) if top in OWN_PACKAGES else source)
        nodes = ast.walk(tree)  # inside functions too
        imported = {parent, *_imports(nodes, name if source.is_package else parent)}
        if top in self._plugin_packages:
            return Dependencies(plugins={name: _hash(source.content)}), imported
        return Dependencies(local={name: source}), imported


def _find(name: str) -> ModuleSpec | None:
    """Locate a module without running it or its packages."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent, _, last = name.rpartition(".")
    if not parent:
        return importlib.util.find_spec(name)
    package = _find(parent)
    if package is None or package.submodule_search_locations is None:
        return None
    return PathFinder.find_spec(last, list(package.submodule_search_locations))


def _read(spec: ModuleSpec | None) -> ModuleSource | None:
    if spec is None:
        return None
    is_package = spec.submodule_search_locations is not None
    if spec.origin and Path(spec.origin).is_file():
        return ModuleSource(spec.origin, Path(spec.origin).read_bytes(), is_package)
    return ModuleSource("", b"", is_package) if is_package else None


def _is_library(top: str) -> bool:
    spec = _find(top)
    if spec is None:
        return top not in sys.modules
    return library_of(_location(spec)) is not None


def _location(spec: ModuleSpec) -> str:
    """A package's folder, or a module's file."""
    return next(iter(spec.submodule_search_locations or ()), spec.origin or "")


def folder_of(package: str) -> str | None:
    spec = _find(package)
    return _location(spec) if spec else None


def _sklearn_config() -> dict[str, Any]:
    """The settings that `sklearn.set_config` has changed."""
    if "sklearn" not in sys.modules:
        return {}
    from sklearn import get_config

    with ThreadPoolExecutor(1) as thread:  # Each new thread starts from the defaults.
        defaults = thread.submit(get_config).result()
    return {
        key: value
        for key, value in get_config().items()
        if value != defaults[key] and key not in _SKLEARN_DISPLAY_SETTINGS
    }


@lru_cache(maxsize=256)
def _parse(source: ModuleSource) -> ast.Module:
    try:
        return ast.parse(source.content if source.path.endswith(".py") else "")
    except SyntaxError:
        return ast.parse("")  # Whoever imports it will be told the line.


def import_statements(source: ModuleSource) -> ModuleSource:
    """For our own modules, whose imports are plain. Parsing them whole would take 0.1 s."""
    return replace(source, content=b"\n".join(_IMPORT_STATEMENT.findall(source.content)))


def _imports(nodes: Iterable[ast.AST], package: str) -> Iterator[str]:
    """Every name in the imports among these nodes."""
    for node in nodes:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level) if package or not level:
                parents = package.split(".")
                start = parents[: max(len(parents) - level + 1, 0)] if level else []
                base = ".".join([*start, module] if module else start)
                yield from (base, *(f"{base}.{alias.name}" for alias in names))
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(_, "import_module"),
                [ast.Constant(str(name)), *_],
            ):
                yield name


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _hash_of_files(files: Iterable[Path]) -> str:
    return _hash(b"".join(file.read_bytes() for file in sorted(files)))


def computing_files() -> list[Path]:
    """The files of the arena whose edit can change a stored number or answer."""
    others = tuple(str(_ARENA / name) for name in (*_DRIVER_ONLY, *_CARRIERS))
    others = tuple(name if name.endswith(".py") else f"{name}/" for name in others)
    return [file for file in _ARENA.rglob("*.py") if not str(file).startswith(others)]


@cache
def _computing_hash() -> str:
    return _hash_of_files(computing_files())


@cache
def module_hash(name: str) -> str:
    """For a function that a sandbox is asked to run, which may be in any file of the arena."""
    source = _read(_find(name))
    return _hash(source.content) if source else ""


def library_stamp(top: str) -> str:
    """Tells one installation of a library from another, by what is on the disk now."""
    spec = PathFinder.find_spec(top)
    if spec is None or library_of(location := _location(spec)) is None:
        return MISSING
    if distributions := _distributions(top, Path(location).parent):
        # The text holds the version, and hashing it is many times quicker than parsing it.
        texts = [found.read_text("METADATA") or found.version for found in distributions]
        return digest(texts, [_build_of(found) for found in distributions])
    files = [Path(location), *Path(location).rglob("*")]
    return _hash_of_files(file for file in files if file.is_file() and file.suffix != ".pyc")


@cache
def _version(top: str) -> str:
    """As it was when this process first asked, and so most likely as it is loaded here."""
    if top == "python":
        return ".".join(platform.python_version_tuple()[:2])
    distribution = _distribution(top)
    if distribution is None:
        return MISSING if _find(top) is None else "unversioned"
    # `distribution.version` would parse the whole description, and the licences too.
    stated = _VERSION_LINE.search(distribution.read_text("METADATA") or "")
    version = stated[1] if stated else distribution.version
    if top == "arena":
        files = {*computing_files(), *(_ARENA / name for name in _CARRIERS)}
        return f"{version}+{_hash_of_files(files)}"
    return version


@cache
def _build(top: str) -> str:
    distribution = None if top in ("python", "arena") else _distribution(top)
    return _build_of(distribution) if distribution else ""


def _build_of(distribution: importlib.metadata.Distribution) -> str:
    """A package installed from a folder or from git can change while its version stays."""
    if distribution.read_text("direct_url.json") is None:
        return ""
    return digest(sorted(str(file.hash and file.hash.value) for file in distribution.files or ()))


def _distribution(top: str) -> importlib.metadata.Distribution | None:
    location = folder_of(top)
    return next(iter(_distributions(top, Path(location).parent if location else None)), None)


def _distributions(top: str, folder: Path | None) -> list[importlib.metadata.Distribution]:
    name = {"arena": "learner-arena", "sklearn": "scikit-learn"}.get(top, top)
    try:
        return [importlib.metadata.distribution(name)]
    except importlib.metadata.PackageNotFoundError:
        # Slower, so kept for the few packages that are not named after their module.
        records = installed_in(str(folder)).get(top, []) if folder else []
        return [importlib.metadata.Distribution.at(record) for record in records]
