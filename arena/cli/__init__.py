"""Arguments in, exit codes out. Commands import what they need when they run, to start quickly."""

import gc
import io
import sys

import click

from arena.cli import authoring, tables, tournaments
from arena.errors import ArenaError, InputError


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


app = _InOrder(
    commands=[
        value
        for module in (tournaments, tables, authoring)
        for value in vars(module).values()
        if isinstance(value, click.Command)
    ],
    help="Play learners against nature strategies, and find the one whose worst regret is "
    "smallest.",
    epilog="Example: arena run tournaments/classic.yaml",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has ε or ≈.
    # A command keeps most of what it makes, so frequent collections only go over it again.
    gc.set_threshold(200_000)
    try:
        app(prog_name="arena")
    except ArenaError as error:
        from arena.report.text import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # spares the interpreter's exit a last pass over every module
