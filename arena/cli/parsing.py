"""Makes a click command from a function whose parameters are `Annotated` with their help.

A group of options is a dataclass. A command takes the whole group as one parameter, so a new field
becomes an option of every command that takes it.
"""

import inspect
import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

import click

_INTERRUPTED = 130  # the exit code


class Declared(NamedTuple):
    kind: type[click.Parameter]
    spellings: tuple[str, ...]  # of an option, if not its parameter's name
    settings: dict[str, Any]


def argument(help: str, metavar: str) -> Declared:
    return Declared(click.Argument, (), {"help": help, "metavar": metavar})


def option(help: str, metavar: str = "COLUMN", *names: str, least: int | None = None) -> Declared:
    settings = {"help": help, "metavar": metavar, "show_default": True}
    bound = {} if least is None else {"type": click.IntRange(least)}
    return Declared(click.Option, names, settings | bound)


def flag(name: str, help: str) -> Declared:
    return Declared(click.Option, (name,), {"help": help, "is_flag": True})


def command(example: str) -> Callable[[Callable[..., None]], click.Command]:
    """`example` follows `arena` on the command line, and so starts with the command's name."""

    def made_from(function: Callable[..., None]) -> click.Command:
        own = inspect.signature(function).parameters.values()
        groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
        declared = [(p.name, p.annotation, p.default) for p in own if p.name not in groups]
        declared += [(f.name, f.type, f.default) for g in groups.values() for f in fields(g)]

        def call(**given: Any) -> None:
            for name, group in groups.items():
                given[name] = group(**{each.name: given.pop(each.name) for each in fields(group)})
            try:
                function(**given)
            except KeyboardInterrupt:
                sys.exit(_INTERRUPTED)

        return click.Command(
            example.split()[0],
            callback=call,
            params=[_parameter(*each) for each in declared],
            help=function.__doc__,
            epilog=f"Example: arena {example}",
        )

    return made_from


def _parameter(name: str, annotation: Any, default: Any) -> click.Parameter:
    hint, (kind, spellings, own) = get_args(annotation)
    if get_origin(hint) in (Union, UnionType):  # with None
        hint = get_args(hint)[0]
    origin, members = get_origin(hint), get_args(hint)
    is_required = default is inspect.Parameter.empty
    settings: dict[str, Any] = {"required": True} if is_required else {"default": default}
    if origin is list:
        settings |= {"nargs": -1} if kind is click.Argument else {"multiple": True}
        settings |= {"type": members[0], "callback": lambda _, __, values: list(values) or None}
    elif origin is Literal:
        settings["type"] = click.Choice(members)
    else:
        settings["type"] = members if origin is tuple else hint
    if kind is click.Option:
        spellings = spellings or [f"--{name.replace('_', '-')}"]
    parameter: click.Parameter = kind([name, *spellings], **settings | own)
    return parameter
