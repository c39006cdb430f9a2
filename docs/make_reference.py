"""Writes api.md, catalogue.md, its pictures, and the stubs that export the built-in classes.

Run it as: python docs/make_reference.py
"""

import dataclasses
import inspect
import io
import json
import pkgutil
import re
import typing
from collections.abc import Collection, Iterator
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import arena
from arena.cli import app
from arena.commands.table_input import ReadOptions, TableOptions
from arena.config.registry import Offer, Registry
from arena.contracts.outputs import TWO_CLASSES, Reals
from arena.contracts.params import REQUIRED, Parameter
from arena.contracts.strategy import FiniteStrategy, Strategy
from arena.result import Outcome, Printable
from arena.tables import TableStrategy
from arena.tournament.ranges import default_range
from arena.wrappers.wrapper import Wrapper

DOCS = Path(__file__).parent
PICTURES = "images/strategies"
# The packages that export their classes, each with the base class that its hook returns.
EXPORTING = {"arena_learners": "Learner", "arena_losses": "Loss", "arena_strategies": "Strategy"}

INTRODUCTION = """\
# The catalogue

Every built-in learner, strategy, modifier and loss. `arena list` prints their summaries and
parameters, and those of the plugins that you have installed. `python docs/make_reference.py` writes
this page from the docstrings, and draws the pictures that are missing.
"""
TWO, MANY, NUMERIC = (
    "Strategies with two classes",
    "Strategies with more classes",
    "Strategies with a numeric target",
)
SECTIONS = {
    "Learners": "Any scikit-learn estimator plays too, by its import path, such as "
    "`sklearn.svm.SVC`.",
    TWO: "Each picture is of the defaults, with class 0 in blue and class 1 in orange. One "
    "feature is\ndrawn as two densities. More than two are projected on the plane in which the "
    "classes differ most in\nmean or spread, which cannot show a difference of another kind.",
    MANY: "Labels are counted from 0, and each has its own colour and shape. All of these know "
    "their\nposterior and their classes' shares.",
    NUMERIC: "Unless its entry says otherwise, each knows the mean and the deviation of y given x."
    "\nColours run from a low target in blue to a high one in red.",
    "Tables": "[Tables](tables.md) says how a file is read.",
    "Modifiers": "A modifier alters a strategy. List them, in order, under a strategy's "
    "`modifiers`.",
    "Losses": "Name one or more under `loss`. Lower is better, and the first decides.",
}

API_INTRODUCTION = """\
# Reference

Every command and every public name. [Python](python.md) is the introduction, and
`python docs/make_reference.py` writes this page from the docstrings and from `--help`.

In shapes, r is the number of training sets that are fitted at once, n their rows, m the test rows
and d the features. K counts the classes, except in results, which have L learners and K cases.
"""
# The public names of subpackages, which `arena` itself does not export.
SUBPACKAGE_NAMES = (
    "arena.checks.run_checks",
    "arena.checks.check_strategy",
    "arena.checks.check_learner",
    "arena.checks.check_loss",
    "arena.tables.read_table",
    "arena.tables.TableStrategy",
)
# Methods by which the arena's own parts call each other.
PLUMBING = {"deliver", "engine", "game", "restore", "sections"}
HIDDEN = "ClassVar|OUTSIDE_JSON"  # in the declaration of a field that is no key of the JSON


def built_in() -> list[Offer]:
    offers = [offer for offer in Registry().offers if offer.origin == "learner-arena"]
    return sorted(offers, key=lambda offer: offer.plugin.name)


def section(offer: Offer) -> str:
    if offer.kind != "strategy":
        return {"learner": "Learners", "modifier": "Modifiers", "loss": "Losses"}[offer.kind]
    if issubclass(offer.plugin, FiniteStrategy):
        return "Tables"
    strategy = offer.plugin()
    assert isinstance(strategy, Strategy)
    return {TWO_CLASSES: TWO, Reals(): NUMERIC}.get(strategy.output_space(), MANY)


def has_picture(offer: Offer) -> bool:
    return section(offer) in (TWO, MANY, NUMERIC)


def catalogue() -> str:
    parts = [INTRODUCTION.rstrip()]
    members: dict[str, list[Offer]] = {title: [] for title in SECTIONS}
    for offer in built_in():
        members[section(offer)].append(offer)
    for title, offers in members.items():
        links = (f"[{offer.plugin.name}](#{offer.plugin.name})" for offer in offers)
        parts.append(f"**{title}:** {', '.join(links)}")
    for title, note in SECTIONS.items():
        parts += [f"## {title}", note, *map(entry, members[title])]
    return "\n\n".join(parts) + "\n"


def entry(offer: Offer) -> str:
    name = offer.plugin.name
    rows = [
        row(
            f"`{key}`",
            default(declared.default),
            declared.allowed,
            *searched(offer, declared),
            declared.doc,
        )
        for key, declared in offer.plugin.parameters.items()
        if (offer.kind, key) != ("modifier", "base")
    ]
    titles = [
        "Parameter",
        "Default",
        "Allowed",
        *(["Searched"] if is_varied(offer) else []),
        "Meaning",
    ]
    header = [row(*titles), "|" + "|".join("---" for _ in titles) + "|"]
    parts = [
        f"### {name}",
        f'<img src="{PICTURES}/{name}.png" width="220" alt="A sample of {name}">'
        if has_picture(offer)
        else "",
        prose(inspect.cleandoc(offer.plugin.__doc__ or "")),
        "\n".join(header + rows) if rows else "",
    ]
    return "\n\n".join(part for part in parts if part)


def is_varied(offer: Offer) -> bool:
    return offer.kind in ("strategy", "modifier")


def searched(offer: Offer, declared: Parameter) -> list[str]:
    """The cell with the range of `search: all`, if the table has that column."""
    if not is_varied(offer):
        return []
    if (span := default_range(declared)) is None:
        return ["no"]
    scale = ", log scale" if span.log else ""
    return ["all" if span.choices else f"{span.low:,g} to {span.high:,g}{scale}"]


def default(value: Any) -> str:
    if value is REQUIRED:
        return "required"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def row(*cells: str) -> str:
    return "| " + " | ".join(prose(" ".join(c.split())).replace("|", r"\|") for c in cells) + " |"


def prose(text: str) -> str:
    """Outside backticks, a docstring's stars are mathematics and not emphasis."""
    pieces = text.split("`")
    pieces[::2] = [piece.replace("*", r"\*") for piece in pieces[::2]]
    return "`".join(pieces)


def api() -> str:
    names = [*(f"arena.{name}" for name in sorted(arena.__all__, key=str.lower)), *SUBPACKAGE_NAMES]
    public = {name: pkgutil.resolve_name(name) for name in names}
    commands = app.commands
    exported = [getattr(arena, name) for name in arena.__all__]
    records = records_of([*exported, arena.Tournament.dry_run])
    records += [TableOptions, ReadOptions]  # a TypedDict does not record its bases
    parts = [
        API_INTRODUCTION.rstrip(),
        "**Commands:** " + ", ".join(f"[{name}](#arena-{name})" for name in commands),
        "**Python:** " + ", ".join(link(name) for name in names),
        "## Commands",
        *(part for name, command in commands.items() for part in command_entry(name, command)),
        "## Python",
        *(part for name, thing in public.items() for part in python_entry(name, thing)),
        "## Methods of every result",
        *methods(Printable, but={"document"}),
        *methods(Outcome),
        "## Options, and the parts of results",
        *(part for record in records for part in record_entry(record)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def link(name: str) -> str:
    """`size` and `Size` would share an anchor, so a call's heading says that it is one."""
    anchor = heading(name, pkgutil.resolve_name(name)).lower().replace(".", "").replace(" ", "-")
    return f"[{name.removeprefix('arena.')}](#{anchor})"


def heading(name: str, thing: Any) -> str:
    return f"{name} function" if inspect.isfunction(thing) else name


def command_entry(name: str, command: Any) -> list[str]:
    rows = []
    for parameter in command.params:
        spellings = " / ".join([*parameter.opts, *parameter.secondary_opts])
        words = [spellings if spellings.startswith("-") else "", parameter.metavar or ""]
        rows.append(row(f"`{' '.join(words).strip()}`", parameter.help or ""))
    table = "\n".join([row("Argument", "Meaning"), "|---|---|", *rows]) if rows else ""
    example = (command.epilog or "").removeprefix("Example: ")
    return [f"### arena {name}", prose(command.help), f"```sh\n{example}\n```", table]


def python_entry(name: str, thing: Any) -> list[str]:
    title = f"### {heading(name, thing)}"
    if thing is arena.hookimpl:
        return [title, "Marks `arena_strategies`, `arena_learners` or `arena_losses` as a hook."]
    if not isinstance(thing, type) and not inspect.isfunction(thing):  # a union of classes
        return [title, " or ".join(f"`{kind.__name__}`" for kind in typing.get_args(thing)) + "."]
    is_called = inspect.isfunction(thing) or thing in (arena.Tournament, arena.Game)
    parts = [title, f"`{name}{signature(thing)}`" if is_called else "", docstring(thing.__doc__)]
    if isinstance(thing, type):
        # The methods of a wrapper or a table are for the arena to call, and not to be overridden.
        is_complete = issubclass(thing, (Wrapper, arena.Selector, arena.Tuned, TableStrategy))
        parts += [] if is_complete else [attributes(thing), *methods(thing)]
    return parts


def record_entry(record: type) -> list[str]:
    # A dataclass without a docstring gets its signature as one.
    text = "" if (record.__doc__ or "").startswith(f"{record.__name__}(") else record.__doc__
    return [f"### {record.__name__}", docstring(text), attributes(record)]


def signature(call: Any) -> str:
    """Without the annotations, which the parameters' descriptions put into words."""
    own = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(call).parameters.values()
        if parameter.name not in ("self", "misspelt")
    ]
    return re.sub(r"<[^>]*>", "…", str(inspect.Signature(own)))


def docstring(text: str | None) -> str:
    """NumPy's layout in Markdown: bold titles, lists of terms, and examples as code."""

    def item(found: re.Match[str]) -> str:
        terms = ", ".join(f"`{term}`" for term in found[1].split(", "))
        return f"- {terms}: {' '.join(found[2].split())}\n"

    opening, *rest = re.split(r"^(\S.*)\n-{3,}\n", f"{inspect.cleandoc(text or '')}\n", flags=re.M)
    parts = [prose(opening)]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
        else:
            parts += [f"**{title}**", prose(re.sub(r"(?m)^(\S.*)\n((?: {4}.*\n)+)", item, body))]
    return "\n\n".join(part.strip() for part in parts)


def attributes(kind: type) -> str:
    """The fields that the docstring does not describe, each with the comment beside it."""
    if not is_record(kind):
        return ""
    described = re.findall(r"(?m)^(\w+(?:, \w+)*)\n {4}", inspect.cleandoc(kind.__doc__ or ""))
    # What a command's result inherits from `Result` is listed there.
    bases = [base for base in kind.__mro__[:0:-1] if base not in arena.Result.__mro__]
    source = "".join(inspect.getsource(own) for own in [*bases, kind] if is_record(own))
    fields = re.findall(
        r"(?m)((?:^ {4}# .*\n)*)^ {4}([a-zA-Z]\w*): (.*?)(?:  # (.*))?$",
        re.sub(r'(?s)""".*?"""', "", source),
    )
    rows = [
        row(f"`{key}`", f"`{declared.partition(' = ')[0]}`", above.replace("#", "") + beside)
        for above, key, declared, beside in fields
        if key not in ", ".join(described).split(", ") and not re.search(HIDDEN, declared)
    ]
    return "\n".join([row("Field", "Type", "Note"), "|---|---|---|", *rows]) if rows else ""


def methods(kind: type, but: Collection[str] = ()) -> Iterator[str]:
    """Those that the class documents itself. An override without a docstring adds nothing."""
    for name, member in vars(kind).items():
        is_property = isinstance(member, property | cached_property)
        is_method = inspect.isfunction(member) or isinstance(member, staticmethod)
        is_public = name[0] != "_" and name not in {*PLUMBING, *but}
        if is_public and (is_property or is_method) and member.__doc__:
            call = "" if is_property else signature(getattr(kind, name))
            yield f"#### `.{name}{call}`\n\n{docstring(member.__doc__)}"


def is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or typing.is_typeddict(kind))


def records_of(public: list[Any]) -> list[type]:
    """The dataclasses and sets of options that the public names take or return, at any depth."""
    found: set[type] = set()

    def visit(kind: Any) -> None:
        inner, kind = list(typing.get_args(kind)), typing.get_origin(kind) or kind
        if inspect.isfunction(kind):
            inner += kind.__annotations__.values()
        elif is_record(kind) and kind not in found and not kind.__name__.startswith("_"):
            found.add(kind)
            if dataclasses.is_dataclass(kind):
                inner += [own.type for own in dataclasses.fields(kind) if not own.metadata]
        for part in inner:
            visit(part)

    for thing in public:
        visit(thing)
    return sorted(found - set(public), key=lambda kind: (kind.__name__, kind.__module__))


def stubs() -> dict[Path, str]:
    """Each package's `__init__.pyi`, which type checkers read, and `lazy_loader` too."""
    texts = {}
    for package, base in EXPORTING.items():
        module = import_module(package)
        places = sorted(
            (plugin.__module__.removeprefix(package), plugin.__name__)
            for plugin in getattr(module, package)()
        )
        lines = [
            "# Written by docs/make_reference.py.\n# isort: skip_file\n\nimport arena\n",
            *(f"from {source} import {name} as {name}" for source, name in places),
            f"\ndef {package}() -> list[type[arena.{base}]]: ...\n",
        ]
        texts[Path(module.__path__[0], "__init__.pyi")] = "\n".join(lines)
    return texts


def draw(strategy: Strategy, file: Path) -> None:
    from PIL import Image

    from arena.evaluation import witness
    from arena.report.figures.canvas import render
    from arena.report.figures.portraits import portrait

    picture = render(partial(portrait, "", witness.portrait(strategy, 0), [], 200), "png", dpi=120)
    Image.open(io.BytesIO(picture)).convert("RGB").quantize(32).save(file, optimize=True)


def main() -> None:
    for file, text in stubs().items():
        file.write_text(text, "utf-8")
    (DOCS / "api.md").write_text(api(), "utf-8")
    (DOCS / "catalogue.md").write_text(catalogue(), "utf-8")
    (DOCS / PICTURES).mkdir(parents=True, exist_ok=True)
    strategies = {f"{offer.plugin.name}.png": offer for offer in built_in() if has_picture(offer)}
    for file in (DOCS / PICTURES).glob("*.png"):
        if strategies.pop(file.name, None) is None:
            file.unlink()
    for name, offer in strategies.items():
        strategy = offer.plugin()
        assert isinstance(strategy, Strategy)
        draw(strategy, DOCS / PICTURES / name)


if __name__ == "__main__":
    main()
