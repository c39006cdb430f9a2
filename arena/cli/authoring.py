"""The commands for authors of plugins."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from arena.cli.options import Json
from arena.cli.parsing import argument, command, option


@command("list needle.py")
def list_plugins(
    files: Annotated[
        list[Path] | None, argument("Loose plugins to include.", "[FILE.py]...")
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


@command("check needle.py")
def check(
    file: Annotated[Path, argument("A file of plugins.", "FILE.py")],
    timeout: Annotated[float, option("For one check.", "SECONDS")] = 60,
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
    sys.exit(0 if passed else 1)


@command("new strategy needle")
def new(
    kind: Annotated[str, argument("strategy, learner, loss or tournament.", "KIND")],
    name: Annotated[str, argument("Also the name of the file.", "NAME")],
) -> None:
    """Write a working strategy, learner, loss or tournament."""
    from arena.config.starters import write_starter

    path = write_starter(kind, name)
    following = "run" if kind == "tournament" else "check"
    print(f"Wrote {path}. Next: arena {following} {shlex.quote(str(path))}")


@command("schema > tournament.schema.json")
def schema() -> None:
    """Print a JSON Schema of tournament files, for editors."""
    from json import dumps

    from arena.config.registry import Registry
    from arena.config.schema import tournament_schema

    print(dumps(tournament_schema(Registry()), indent=1))
