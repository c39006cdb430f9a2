"""The commands that play tournaments, or read their results: rate, run, attack and the rest."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.options import Json, Output, Running, echo, flag, grouped, option
from arena.errors import InputError, RunError

if TYPE_CHECKING:
    from arena.tournament.rounds import PluginError

app = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", help="A tournament file.")]
Budget = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, help="Candidates for each family. Default: the search_budget."
    ),
]


@app.command(epilog="Example: arena rate sklearn.ensemble.ExtraTreesClassifier")
@grouped
def rate(
    estimator: Annotated[
        str,
        typer.Argument(
            metavar="ESTIMATOR", help="An import path, a learner's name, or file_stem.ClassName."
        ),
    ],
    output: Output,
    running: Running,
    plugin: Annotated[
        list[Path] | None, option("A file with your model or loss. Repeatable.", "FILE.py")
    ] = None,
    loss: Annotated[str | None, option("Default: error, or squared_error.", "NAME")] = None,
    standardize: Annotated[
        bool, flag("--standardize", "Give it columns with mean 0 and variance 1.")
    ] = False,
    calibrate: Annotated[bool, flag("--calibrate", "Fit probabilities to its scores.")] = False,
    replications: Annotated[
        int | None, option("Training sets for each case. Default: 128.", "N")
    ] = None,
    time_limit: Annotated[
        str | None, option("Rate it on what is done by then, such as 10m or 2h.", "TIME")
    ] = None,
    dry_run: Annotated[bool, flag("--dry-run", "Show the likely time of each learner.")] = False,
) -> None:
    """Say where a model stands in the league, and where it loses."""
    from arena.commands.attack import folder_name
    from arena.commands.rate import league_with, name_of, rate

    model = {"use": estimator, "standardize": standardize, "calibrate": calibrate}
    keys: dict[str, Any] = {"loss": loss, "plugins": plugin or []}
    keys |= {} if replications is None else {"replications": replications}
    with running.into(output.folder(f"rate-{folder_name(name_of(model), loss)}")) as where:
        if dry_run:
            output.show(league_with(model, **keys).dry_run(**where))
            return
        keys |= {"report": output.report, "on_verdict": output.show, "time_limit": time_limit}
        rating = rate(model, **keys, **where)
    output.sign_off(rating)


@app.command(epilog="Example: arena run tournaments/classic.yaml --workers 2")
@grouped
def run(
    file: File,
    output: Output,
    running: Running,
    dry_run: Annotated[
        bool, flag("--dry-run", "Show the cases, what is stored and the likely time.")
    ] = False,
    time_limit: Annotated[
        str | None, option("Give a verdict on what is done by then, such as 10m or 2h.", "TIME")
    ] = None,
) -> None:
    """Play a tournament, and say which learner is safest."""
    folder = output.folder(file.stem)
    with running.into(folder) as where:
        from arena.commands.run import load
        from arena.tournament.rounds import PluginError

        try:
            if dry_run:
                output.show(load(file).dry_run(**where))
                return
            result = load(file).run(
                report=output.report, on_verdict=output.show, time_limit=time_limit, **where
            )
        except PluginError as error:
            # A dry run writes no folder.
            command = _replay_command(error, file if dry_run else folder)
            raise RunError(f"{error}\nTo debug: {command}") from None
    output.sign_off(result)


def _replay_command(error: "PluginError", place: Path) -> str:
    if error.broken:
        case, failure, learner = error.broken[0].name, error.broken[0].failure, []
    else:
        case, failure = error.cells[0].case, error.cells[0].first
        learner = ["--learner", error.cells[0].learner]
    which = ["--case", case, "--replication", str(failure.replication or 0)]
    return shlex.join(["arena", "replay", str(place), *learner, *which])


@app.command(
    epilog="Example: arena replay arena-results/mine --learner mine --case xor --replication 17"
)
def replay(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A run's --out folder, or its tournament file.")
    ],
    case: Annotated[str, typer.Option(metavar="NAME", help="The case, as the run named it.")],
    learner: Annotated[
        str | None, typer.Option(metavar="NAME", help="Without it, only the strategy runs.")
    ] = None,
    replication: Annotated[int, typer.Option(metavar="N", help="Counted from 0.")] = 0,
    pdb: Annotated[bool, typer.Option("--pdb", help="Open the debugger on an exception.")] = False,
    json: Json = False,
) -> None:
    """Rerun one replication in the foreground, for a debugger."""
    import faulthandler
    import traceback
    from contextlib import redirect_stdout

    from arena.commands.run import load, origin_of
    from arena.execution.interpreter import ENVIRONMENT
    from arena.serialise import to_json

    if not ENVIRONMENT.items() <= os.environ.items():
        # The hash seed and the thread counts of a run can be set only before Python starts.
        command = [sys.executable, "-P", "-m", "arena", *sys.argv[1:]]
        os.execve(sys.executable, command, os.environ | ENVIRONMENT)
    faulthandler.enable()
    file, has_same_streams = (folder, True) if folder.is_file() else origin_of(folder)
    if not has_same_streams:
        print(
            f"{folder} was played by another version of the arena, whose random streams differ. "
            f"This is not the replication {replication} that it saw. Run the tournament again.",
            file=sys.stderr,
        )
    tournament = load(file)
    try:
        with redirect_stdout(sys.stderr if json else sys.stdout):
            loss = tournament.replay(learner, case, replication)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        traceback.print_exception(error)
        if pdb:
            from pdb import post_mortem

            post_mortem(error.__traceback__)
        raise typer.Exit(1) from None
    scorer = learner or "the constant rule"
    print(to_json({"loss": loss}) if json else f"The loss of {scorer} is {loss:.10g}.")


@app.command(epilog="Example: arena attack tournaments/adversarial.yaml --learner lda --rival knn")
@grouped
def attack(
    file: File,
    learner: Annotated[str, option("The learner to attack.", "NAME")],
    output: Output,
    running: Running,
    rival: Annotated[str | None, option("Default: the best of the others.", "NAME")] = None,
    budget: Budget = None,
    modifier: Annotated[
        list[str] | None, option("One that the search may add to any family. Repeatable.", "NAME")
    ] = None,
    map_over: Annotated[
        tuple[str, str] | None,
        option("Map who wins over these two. Default: those that matter most.", "X Y", "--map"),
    ] = None,
) -> None:
    """Find where a learner loses most."""
    from arena.commands.attack import folder_name
    from arena.commands.run import load

    with running.into(output.folder(f"{file.stem}-attack-{folder_name(learner, rival)}")) as where:
        found = load(file).attack(
            learner,
            rival,
            budget,
            modifiers=modifier or (),
            map_over=map_over or (),
            report=output.report,
            on_verdict=output.show,
            **where,
        )
    output.sign_off(found)


@app.command(epilog="Example: arena challenge needle.py --markdown")
@grouped
def challenge(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="[FILE] STRATEGY.py",
            help="A tournament file, by default the league; and a file of strategies.",
        ),
    ],
    output: Output,
    running: Running,
    budget: Budget = None,
    n: Annotated[
        list[int] | None, option("A training size to play. Default: the file's n.", "N", "--n")
    ] = None,
    markdown: Annotated[bool, flag("--markdown", "Print Markdown, for a pull request.")] = False,
) -> None:
    """Check a new strategy, and say which claims it overturns."""
    from arena.commands.league import league_for
    from arena.commands.run import load

    *file, strategy = files
    if file[1:]:
        raise InputError("Give at most one tournament file, and then one file of strategies.")
    if output.json and markdown:
        raise InputError("Give only one of --json and --markdown.")
    with running.into(output.folder(file[0].stem if file else "league")) as where:
        found = (load(file[0]) if file else league_for(strategy)).challenge(
            strategy,
            budget,
            n=n or None,
            report=output.report,
            on_verdict=(lambda found: echo(found.to_markdown())) if markdown else output.show,
            **where,
        )
    output.sign_off(found)


@app.command(epilog="Example: arena report arena-results/classic --format pdf")
def report(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A run's --out folder, or its result.json.")
    ],
    format: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="html: the page. svg, pdf or png: its figures. latex or md: its tables.",
        ),
    ] = "html",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: beside the result.")
    ] = None,
) -> None:
    """Rebuild a run's report, or export its figures or tables. No plugin runs."""
    from arena.result import Result

    result = Result.load(folder)
    written = result.report(out or result.folder, format)
    print("\n".join(map(str, written)) or "This result has no figures.")
