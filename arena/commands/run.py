"""A tournament from Python or from a file, and what can be done with it."""

import json
import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Never, Unpack

from arena.adversary.extend import with_found_cases
from arena.adversary.maps import grid_maps
from arena.commands.run_options import RunOptions, open_engine, out_folder
from arena.config.build import KEYS, build_design
from arena.config.place import Place
from arena.config.yaml_file import read_yaml
from arena.contracts.learner import Learner
from arena.contracts.strategy import FiniteStrategy, Modifier, Strategy, unwrap
from arena.errors import InputError
from arena.evaluation.layout import Sampling
from arena.execution.store import FILE_NAME
from arena.report.folder import set_aside
from arena.result import PathLike, Result
from arena.serialise import write_file
from arena.tables.files.words import listing, quote, several
from arena.tournament.assembly import assemble, draw_witnesses
from arena.tournament.design import Entry
from arena.tournament.engine import Engine
from arena.tournament.forecast import Forecast, forecast
from arena.tournament.provenance import STREAMS
from arena.tournament.replay import replay
from arena.tournament.rounds import PluginError, play
from arena.wrappers.estimator import Estimator, twin_of

if TYPE_CHECKING:
    from arena.commands.attack import Attack
    from arena.commands.challenge import Challenge

# Things by name, or in a list that names them itself.
Named = Mapping[Any, Any] | Sequence[Any]
# A number of rows, "kl", {"kl": {...}}, or a list of those.
Sizes = int | str | Mapping[str, Any] | Sequence[Any]

_ORIGIN = "origin.json"
_SECONDS_WORTH_A_TWIN = 5.0

_log = logging.getLogger(__name__)


class Tournament:
    """Learners against strategies. The arguments are the keys of a tournament file.

    Parameters
    ----------
    learners
        A list, or a dict from labels. Each is a built-in's name, an import path, a declaration such
        as `{"use": "knn", "params": {"k": 3}}`, an `arena.Learner` or a scikit-learn estimator.
    strategies
        A list, or a dict from labels. Each is a name, a declaration or an `arena.Strategy`.
    suite
        "classification-1" or "regression-1": a fixed set of cases, before any `strategies`.
    loss
        A name such as "brier", an `arena.Loss` or a scikit-learn scorer, or a list in which the
        first decides. By default the error rate, or the squared error for a numeric target.
    n
        The training rows: a number, "kl" for each strategy's KL size, or a list.
    sampling
        "fixed" gives every training set round(n × share) rows of each class, in place of "iid"
        rows. It needs the strategy's `class_prior`. Test rows stay independent.
    plugins
        Python files whose strategies, learners and losses can then be named.
    seed
        All random streams derive from it.
    confidence
        With which the intervals hold together.
    margin
        Smaller differences do not matter. Each loss has its own default.
    precision, precision_for
        Play until the intervals reach this far to either side, by default half the margin: those
        of the "regrets", or of "everything".
    replications, max_replications
        An exact number of training sets in place of a precision; and the most for a precision.
    test_size
        Test rows for each replication. By default min(n, 2,000), plus 256 with a posterior or 1,000
        without; fewer if they would pass 4 million numbers, or the rows that a table has left.
    timeout, memory_limit
        Seconds for one fit, and the memory of a worker, such as "2GB".
    on_failure
        A failed fit leaves no verdict ("stop"), or counts as the constant rule ("majority").
    search_budget
        Candidates for each family that the adversary searches.
    difficulty
        [low, high]: the cases that it finds must have a least possible loss within these bounds.

    Declarations
    ------------
    use
        A registered name, an estimator's import path, or `file_stem.ClassName`. By default the
        label. An import path builds only a class with `fit` and `get_params`.
    params
        Its parameters. One that is itself an estimator is written `{use: …, params: …}`.
    grid
        A list for each parameter. Every combination plays, as `knn[k=1]` and `knn[k=5]`.
    pipeline
        A learner's steps, each an import path, `passthrough` or `{use: …, params: …}`. Its `params`
        and `grid` take scikit-learn's names, such as `svc__C`.
    select
        Labels of other learners, or a mapping from labels to learners that do not play themselves.
        A grid's label stands for all its members, and another selector must be written above.
        `standardize` and `calibrate` then apply to each of them, and `decide` to the one picked.
    by, folds, test_share, resamples, loss
        How `select` or `tune` picks, as for `Selector`.
    standardize, calibrate, impute, decide, tune
        Wrap a learner in `Standardized`, `Calibrated`, `Imputed`, `Cheapest` and `Tuned`, in that
        order from the inside out. `decide` is "own" or "cheapest".
    modifiers
        Of a strategy, applied in order: each a name or `{name: {parameter: value}}`. `grid` and
        `search` reach their parameters as `label_noise.rate`.
    n, sampling
        A strategy's own. A KL size may be `{kl: {…}}`, with `scale` (1, or a list), `max` (2,000,
        after the scale), and `method` and `delta` as for `arena.size`.
    search
        Makes a strategy a family for the adversary: "all", a list of parameters, or a
        `[low, high]` range for each.

    Estimators
    ----------
    An estimator's tags say which targets it can learn. Clusterers, outlier detectors and
    transformers are refused. scikit-learn's checks of each parameter run before play, and the names
    in a search's `param_grid` or `param_distributions` are checked too.

    - Each unset `random_state`, `random_seed` or `seed`, in any part, gets a seed for the fit.
    - `n_jobs`, `thread_count`, `nthread` and the like are set to 1, and CatBoost writes no files.
    - A training set whose outputs are all equal gives the constant rule, without a call.
    - One that lacks a class is fitted on labels renumbered from 0, with class weights and priors to
      match. The absent class gets probability 0.
    - Fits that fail inside a search are counted, as `loss.inner_failures` in the result.
    - On a table with groups, an estimator with a `cv` parameter gets folds of whole groups. So does
      a step of a pipeline, unless it follows a sampler. One inside any other estimator does not.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> tournament = arena.Tournament({"svm": SVC(), "lda": "lda"}, ["xor"], n=40, precision=0.01)
    >>> tournament.run().choice
    ['svm']
    """

    def __init__(
        self,
        learners: Named,
        strategies: Named | None = None,
        *,
        suite: str | None = None,
        loss: Any = None,
        n: Sizes = "kl",
        sampling: Sampling = "iid",
        plugins: Sequence[PathLike] = (),
        seed: int = 0,
        confidence: float = 0.95,
        margin: float | None = None,
        precision: float | None = None,
        precision_for: Literal["regrets", "everything"] = "regrets",
        replications: int | None = None,
        max_replications: int = 100_000,
        test_size: int | None = None,
        timeout: float = 60.0,
        memory_limit: str | float | None = None,
        on_failure: Literal["stop", "majority"] = "stop",
        search_budget: int = 400,
        difficulty: Sequence[float] | None = None,
        **misspelt: Never,  # to be refused with the nearest key
    ) -> None:
        arguments = locals()
        given = {key: arguments[key] for key in KEYS if arguments[key] is not None}
        self._build(given | misspelt, Place())

    def run(
        self,
        *,
        report: bool = True,
        on_verdict: Callable[[Result], object] | None = None,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Play the tournament, and search any families that it has.

        A search gives about half of its effort to the learners' maximum regrets. After 70% and 85%
        of the budget it also aims at the complete sets and the dominations that still stand.

        Parameters
        ----------
        report
            Whether to write `report.html` to `out`.
        on_verdict
            Called with the result before the report is drawn.
        **options
            Where to run and what to keep: see `RunOptions`.

        Examples
        --------
        >>> print(tournament.run(out="results", workers=2))
        """
        with self.engine(**options) as engine:
            board, search = with_found_cases(play(engine, self.design.entries))
            engine.progress.close()
            self._point_to_twin(engine)
            result = replace(
                assemble(board), search=search, maps=grid_maps(board), folder=out_folder(options)
            )
            result.notes.extend(_columns_left_out(self.design.entries))
            return result.deliver(on_verdict, report, partial(draw_witnesses, board))

    def attack(
        self,
        learner: str,
        rival: str | None = None,
        budget: int | None = None,
        *,
        modifiers: Sequence[str | type[Modifier]] = (),
        map_over: Sequence[str] = (),
        report: bool = True,
        on_verdict: "Callable[[Attack], object] | None" = None,
        **options: Unpack[RunOptions],
    ) -> "Attack":
        """Search the families, or else all the strategies' parameters, for a learner's worst case.

        A parameter matters if moving it alone, to an end of its range or back to its start, takes
        more than a tenth off the regret, beyond noise and the margin. The attack's `result.json` is
        the game on the witness alone. If `out` holds a tournament's result, it goes to `attacks/`.

        Each point of a `grid` is a family of its own, and one with no more members than the budget
        is tried in full. Of two modifiers with one name, the later is searched. A strategy that its
        parameters alone do not rebuild cannot be searched. A family needs ten candidates for each
        parameter to have levelled off. A candidate on which a plugin fails is never a witness,
        whatever `on_failure` says.

        Parameters
        ----------
        learner, rival
            Their labels. By default the rival is the best of the others on each case.
        budget
            Candidates for a family. Those that pay get more, and others fewer. By default the
            `search_budget`.
        modifiers
            Those that the search may add to any family, alone or together, by name or class.
        map_over
            Two parameters, or one and "n", for the map of who wins where. By default the two that
            matter most.
        report
            Whether to write `report.html` to `out`.
        on_verdict
            Called with the result before the report is drawn.
        **options
            Where to run and what to keep: see `RunOptions`.

        Examples
        --------
        >>> attack = tournament.attack("lda", budget=100)
        >>> print(attack.regret.estimate, attack.to_yaml())
        """
        from arena.adversary.attack import players
        from arena.commands.attack import attack

        players(self.design, learner, rival)  # Refuse wrong names before any worker starts.
        budget, folder = self._budget(budget), out_folder(options)
        kinds: list[Any] = [
            self.registry.find("modifier", kind) if isinstance(kind, str) else kind
            for kind in several(modifiers)
        ]
        with self._open(folder, options) as engine:
            found, board = attack(engine, learner, rival, budget, folder, kinds, map_over)
            engine.progress.close()
            return found.deliver(on_verdict, report, partial(draw_witnesses, board))

    def challenge(
        self,
        strategy: PathLike | Strategy | type[Strategy],
        budget: int | None = None,
        *,
        n: Sizes | None = None,
        report: bool = True,
        on_verdict: "Callable[[Challenge], object] | None" = None,
        **options: Unpack[RunOptions],
    ) -> "Challenge":
        """Check a new strategy, and find which of the tournament's claims it overturns.

        The tournament's own cells come from the store, and gain no replications. The answer lists:

        - `raised`: the entries of C whose new interval is wholly above the old one;
        - `rescued`: the dominated learners with a raised, positive entry against each dominator;
        - `refuted`: the smallest complete sets whose members an outsider all beats on a new case;
        - `choice`: whether no earlier choice is still a contender.

        Parameters
        ----------
        strategy
            A strategy, its class, or a Python file with one or more.
        budget
            Candidates for each of them. By default the `search_budget`.
        n
            The training rows to play it at. By default the tournament's.
        report
            Whether to write `report.html` to `out`.
        on_verdict
            Called with the result before the report is drawn.
        **options
            Where to run and what to keep: see `RunOptions`.

        Examples
        --------
        >>> print(tournament.challenge("needle.py", out="results").to_markdown())
        """
        from arena.commands.challenge import challenge, challenger_entries, strategies_in

        budget, folder = self._budget(budget), out_folder(options)
        if len(self.design.learners) < 2:
            raise InputError("A tournament of one learner makes no claim to challenge.")
        enlarged, offered = copy(self), [strategy]
        if isinstance(strategy, str | os.PathLike):
            # A registry keeps the files that it has loaded, and a later challenge must see edits.
            enlarged._build(self._document, self._place)
            offered = strategies_in(Path(strategy), enlarged.registry)
        document, design = self._document | ({} if n is None else {"n": n}), enlarged.design
        challengers = challenger_entries(offered, document, design, enlarged.registry)
        enlarged.design = replace(design, entries=(*design.entries, *challengers))
        with enlarged._open(folder, options) as engine:
            found, board = challenge(engine, challengers, budget, folder)
            engine.progress.close()
            return found.deliver(on_verdict, report, partial(draw_witnesses, board))

    def dry_run(self, **options: Unpack[RunOptions]) -> Forecast:
        """The cases, what is stored and the likely time. Nothing is written.

        Parameters
        ----------
        **options
            As for `run`.

        Examples
        --------
        >>> tournament.dry_run(out="results").seconds
        """
        folder = out_folder(options)
        is_stored = folder is not None and (folder / FILE_NAME).exists()
        with self._open(folder if is_stored else None, options) as engine:
            return forecast(engine)

    def replay(self, learner: str | None, case: str, replication: int = 0) -> float:
        """One fit's loss, computed in this process, so that exceptions and debuggers work.

        Parameters
        ----------
        learner
            Its label, or None to run the strategy alone, with the constant rule.
        case
            As the result names it.
        replication
            Counted from 0.

        Examples
        --------
        >>> tournament.replay("svm", "xor", 17)
        """
        with self.registry.files.importable():
            return replay(self.design, learner, case, replication)

    @contextmanager
    def engine(self, **options: Unpack[RunOptions]) -> Iterator[Engine]:
        """The store and the workers for this tournament's plugins."""
        folder = out_folder(options)
        with self._open(folder, options) as engine:
            if folder:
                origin = {"file": self.file and str(self.file.resolve()), "streams": STREAMS}
                write_file(folder / _ORIGIN, json.dumps(origin))
            try:
                yield engine
            except PluginError:
                if folder:
                    set_aside(folder)
                raise

    def __repr__(self) -> str:
        learners, entries = len(self.design.learners), len(self.design.entries)
        return f"<Tournament of {learners} learners on {entries} distributions>"

    def _build(self, document: Any, place: Place) -> None:
        self.file, self._document, self._place = place.file, document, place
        self.design, self.registry = build_design(document, place)

    def _point_to_twin(self, engine: Engine) -> None:
        """Say so if an estimator took most of the time, and a built-in is a faster form of it."""
        totals = engine.timings.totals
        offered = [
            offer.plugin for offer in self.registry.offers if issubclass(offer.plugin, Learner)
        ]
        for name, learner in self.design.learners.items():
            seconds = totals.get(engine.learners[name].fingerprint, 0)
            takes_most = seconds > max(sum(totals.values()) / 2, _SECONDS_WORTH_A_TWIN)
            if (
                takes_most
                and isinstance(learner, Estimator)
                and (twin := twin_of(learner, offered))
            ):
                _log.warning(
                    f"{name} took {seconds / sum(totals.values()):.0%} of the fitting time. The "
                    f"arena's learner '{twin.name}' is a faster form of it, which you could play "
                    "instead."
                )
                return

    def _budget(self, budget: int | None) -> int:
        settings = self.design.settings
        checked = settings if budget is None else settings.replace(search_budget=budget)
        return checked.search_budget

    @contextmanager
    def _open(self, folder: Path | None, options: RunOptions) -> Iterator[Engine]:
        with self.registry.files.importable(), open_engine(self.design, folder, options) as engine:
            yield engine


def _columns_left_out(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        table = unwrap(entry.strategy)[0]
        if isinstance(table, FiniteStrategy) and (reasons := table.left_out()):
            columns = listing([f"{quote(name)} ({reason})" for name, reason in reasons.items()])
            yield f"{entry.name} is played without {columns}. `keep` uses a column all the same."


class _TournamentFile(Tournament):
    """Its messages give the line at fault, and its paths start at the file's folder."""

    def __init__(self, path: PathLike) -> None:
        self._build(*read_yaml(Path(path)))


def load(path: PathLike) -> Tournament:
    """Read a tournament file. This runs the plugin files that it names.

    Parameters
    ----------
    path
        A YAML file, whose keys are the arguments of `Tournament`.

    Examples
    --------
    >>> arena.load("tournaments/classic.yaml")
    <Tournament of 8 learners on 5 distributions>
    """
    return _TournamentFile(path)


def origin_of(folder: Path) -> tuple[Path, bool]:
    """The tournament file of the last run in `folder`, and whether it had today's streams."""
    try:
        origin = json.loads((folder / _ORIGIN).read_bytes())
        file = origin["file"]
    except (OSError, ValueError, KeyError):
        raise InputError(f"{folder} is not the --out folder of a run.") from None
    if file is None:
        raise InputError(f"{folder} is from a run in Python: use Tournament.replay there.")
    return Path(file), origin.get("streams") == STREAMS
