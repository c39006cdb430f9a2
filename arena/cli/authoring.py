"""The commands for authors of plugins."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from arena.cli.options import Json

app = typer.Typer()


@app.command("list", epilog="Example: arena list needle.py")
def list_plugins(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE.py]...", help="Loose plugins to include.")
    ] = None,
    json: Json = False,
) -> None:
    """Show every learner, strategy and loss, with parameters."""
    from arena.commands.listing import describe_plugins, render_listing
    from arena.config.registry import Registry
    from arena.serialise import to_json

    registry = Registry()
    for file in files or ():
        registry.add_file(file)
    found = describe_plugins(registry)
    print(to_json(found) if json else render_listing(found))


@app.command(epilog="Example: arena check needle.py")
def check(
    file: Annotated[Path, typer.Argument(metavar="FILE.py", help="A file of plugins.")],
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For one check.")] = 60,
    json: Json = False,
) -> None:
    """Test that a file's plugins keep their contracts."""
    from arena.execution.interpreter import started_ahead

    with started_ahead(2, will_fit=False):  # one to try the import, and one for the checks
        from arena.commands import check as checking
        from arena.serialise import to_json

        findings = checking.check(file, timeout)
    passed = not any(finding.failed for found in findings.values() for finding in found)
    print(
        to_json({"passed": passed, "findings": findings})
        if json
        else checking.render_findings(findings)
    )
    raise typer.Exit(0 if passed else 1)


@app.command(epilog="Example: arena new strategy needle")
def new(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="strategy, learner, loss or tournament.")
    ],
    name: Annotated[str, typer.Argument(metavar="NAME", help="Also the name of the file.")],
) -> None:
    """Write a working strategy, learner, loss or tournament."""
    from arena.config.starters import write_starter

    path = write_starter(kind, name)
    command = "run" if kind == "tournament" else "check"
    print(f"Wrote {path}. Next: arena {command} {shlex.quote(str(path))}")


@app.command(epilog="Example: arena schema > tournament.schema.json")
def schema() -> None:
    """Print a JSON Schema of tournament files, for editors."""
    from json import dumps

    from arena.config.registry import Registry
    from arena.config.schema import tournament_schema

    print(dumps(tournament_schema(Registry()), indent=1))
