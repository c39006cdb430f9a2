"""The commands that play tournaments, or read their results: rate, run, attack and the rest."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from arena.cli.options import Json, Output, Running, echo
from arena.cli.parsing import argument, command, flag, option
from arena.errors import InputError, RunError

if TYPE_CHECKING:
    from arena.tournament.rounds import PluginError


File = Annotated[Path, argument("A tournament file.", "FILE")]
Budget = Annotated[
    int | None,
    option("Candidates for each family. Default: the search_budget.", "N", least=1),
]


@command("rate sklearn.ensemble.ExtraTreesClassifier")
def rate(
    estimator: Annotated[
        str,
        argument("An import path, a learner's name, or file_stem.ClassName.", "ESTIMATOR"),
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


@command("run tournaments/classic.yaml --workers 2")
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
            replaying = _replay_command(error, file if dry_run else folder)
            raise RunError(f"{error}\nTo debug: {replaying}") from None
    output.sign_off(result)


def _replay_command(error: "PluginError", place: Path) -> str:
    if error.broken:
        case, failure, learner = error.broken[0].name, error.broken[0].failure, []
    else:
        case, failure = error.cells[0].case, error.cells[0].first
        learner = ["--learner", error.cells[0].learner]
    which = ["--case", case, "--replication", str(failure.replication or 0)]
    return shlex.join(["arena", "replay", str(place), *learner, *which])


@command("replay arena-results/mine --learner mine --case xor --replication 17")
def replay(
    folder: Annotated[Path, argument("A run's --out folder, or its tournament file.", "DIR")],
    case: Annotated[str, option("The case, as the run named it.", "NAME")],
    learner: Annotated[str | None, option("Without it, only the strategy runs.", "NAME")] = None,
    replication: Annotated[int, option("Counted from 0.", "N")] = 0,
    pdb: Annotated[bool, flag("--pdb", "Open the debugger on an exception.")] = False,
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
        again = [sys.executable, "-P", "-m", "arena", *sys.argv[1:]]
        os.execve(sys.executable, again, os.environ | ENVIRONMENT)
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
        sys.exit(1)
    scorer = learner or "the constant rule"
    print(to_json({"loss": loss}) if json else f"The loss of {scorer} is {loss:.10g}.")


@command("attack tournaments/adversarial.yaml --learner lda --rival knn")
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


@command("challenge needle.py --markdown")
def challenge(
    files: Annotated[
        list[Path],
        argument(
            "A tournament file, by default the league; and a file of strategies.",
            "[FILE] STRATEGY.py",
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


@command("report arena-results/classic --format pdf")
def report(
    folder: Annotated[Path, argument("A run's --out folder, or its result.json.", "DIR")],
    format: Annotated[
        str,
        option(
            "html: the page. svg, pdf or png: its figures. latex or md: its tables.",
            "FORMAT",
            "--format",
        ),
    ] = "html",
    out: Annotated[
        Path | None, option("Where to write. Default: beside the result.", "DIR")
    ] = None,
) -> None:
    """Rebuild a run's report, or export its figures or tables. No plugin runs."""
    from arena.result import Result

    result = Result.load(folder)
    written = result.report(out or result.folder, format)
    print("\n".join(map(str, written)) or "This result has no figures.")
