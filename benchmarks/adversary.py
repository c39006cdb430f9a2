"""What the adversary finds, against exact answers and against other optimisers.

python benchmarks/adversary.py [PART]... [--seeds N] [--budget N]
The part `peers` needs Optuna.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import numpy as np
from scipy import stats
from scipy.optimize import minimize

import arena
from arena.adversary.attack import confirm, prepare_search
from arena.adversary.goals import regret_goal
from arena.adversary.simplest import regret_on
from arena.adversary.survey import typical_regret

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import known_supremum
import planted
from inline_pool import inline

ROOT = Path(__file__).parent.parent
FIRST_SEED = 1000  # of `supremum`. The search's constants were chosen on lower ones.
NORMAL = {"use": "gaussian", "search": {"all": "all", "dim": [2, 12]}}
TAILS = {"use": "heavy_tails", "search": {"all": "all", "dim": [1, 12]}}
BINARY = {"use": "binary", "search": {"all": "all", "dim": [1, 20]}}
LINEAR = {"use": "sparse_linear", "search": {"all": "all", "dim": [1, 30]}}


def duel(learner, rival, family, seed):
    return arena.Tournament([learner, rival], {"f": family}, n=40, seed=seed, precision=0.005)


# The learner under attack, and a tournament with its rivals for a seed.
PEER_PROBLEMS = {
    "planted, 12 parameters": (
        "weak",
        lambda seed: planted.tournament(planted.causes_for(seed, 2), seed=seed, precision=0.005),
    ),
    "gaussian, lda to nearest_mean": ("lda", partial(duel, "lda", "nearest_mean", NORMAL)),
    "gaussian, qda to lda": ("qda", partial(duel, "qda", "lda", NORMAL)),
    "heavy_tails, lda to naive_bayes": ("lda", partial(duel, "lda", "naive_bayes", TAILS)),
    "binary, logistic to nearest_mean": (
        "logistic",
        partial(duel, "logistic", "nearest_mean", BINARY),
    ),
    "sparse_linear, least_squares to ridge": (
        "least_squares",
        partial(duel, "least_squares", "ridge", LINEAR),
    ),
}
LADDER = (0.1, 0.2, 0.4, 0.7, 1)  # our budgets, as shares of the peer's
# The steps that explain a search's finds, where they are called.
EXPLAINING = [
    "arena.adversary.attack.shrink",
    "arena.commands.attack.witness_map",
    *(
        f"arena.adversary.extend.{step}"
        for step in ("shrink", "witness_map", "by_difficulty", "chance_losses")
    ),
    "arena.adversary.records.typical_regret",
    "arena.adversary.search._halves",
]


def mean_and_error(regrets):
    values = [regret.estimate for regret in regrets]
    return f"{np.mean(values):.3f} ± {stats.sem(values):.3f}"


class WithBayesError(planted.Planted):
    def bayes_error(self):
        return stats.norm.sf(np.linalg.norm(self.gaps))


class WithoutFormulas(arena.Strategy):
    """Two normal classes in ten dimensions. The best learner has to stand for the Bayes rule."""

    distance: float = arena.param(2.0, low=0.0, high=6.0)

    def sample(self, rng, n):
        y = rng.integers(2, size=n)
        return rng.normal((y[:, None] - 0.5) * self.distance / 10**0.5, size=(n, 10)), y

    def class_prior(self):
        return 0.5


class TrueLine(arena.Learner):
    def supports_outputs(self, space):
        return isinstance(space, arena.Reals)

    def fit(self, X, y, seeds):
        return arena.LinearRegressionRule(
            np.full(X.shape[::2], X.shape[2] ** -0.5), np.zeros(len(X))
        )


# Each of these gives a tournament, the exact regret and difficulty of a witness, and the supremum.
def normal_problem(family, bounds, strategy=None):
    def tournament(seed):
        if strategy is None:
            return known_supremum.tournament(family, seed=seed, difficulty=bounds)
        learners = {"nearest_mean": "nearest_mean", "oracle": known_supremum.Oracle()}
        entry = {"use": strategy, "sampling": "fixed"}
        return arena.Tournament(learners, {"f": entry}, n=10, seed=seed, difficulty=bounds)

    def exact(params, n):
        regret = known_supremum.regret(params.get("dim", 10), params["distance"], n // 2)
        return regret, stats.norm.sf(params["distance"] / 2)

    return tournament, exact, known_supremum.supremum(*known_supremum.FAMILIES[family][1], bounds)


def planted_problem(bounds, causes=(3, 8)):
    """On the bound, the weak feature can fade only as far as the ten other parameters allow."""

    def tournament(seed):
        entry = {"use": WithBayesError(causes=causes), "search": "all"}
        return planted.tournament(causes, entry=entry, seed=seed, difficulty=bounds)

    def at(values):
        errors, gaps = planted.errors(values, causes), planted.gaps(values, causes)
        return errors[0] - errors.min(), stats.norm.sf(np.linalg.norm(gaps))

    best = minimize(
        lambda values: -at(values)[0],
        np.where(np.isin(range(12), causes), 0.85, 1),
        bounds=[(0, 1)] * 12,
        constraints={"type": "ineq", "fun": lambda values: 100 * (bounds[1] - at(values)[1])},
    )
    return tournament, lambda params, _: at(planted.as_values(params)), -best.fun


def regression_problem(bounds):
    """Least squares through the origin loses dim / (n - dim - 1) of the noise's variance."""

    def tournament(seed):
        fitted = {"use": "least_squares", "params": {"fit_intercept": False}}
        entry = {"use": "linear", "search": {"noise": "all", "dim": [1, 12], "n": [30, 100]}}
        learners = {"fitted": fitted, "oracle": TrueLine()}
        return arena.Tournament(learners, {"f": entry}, n=50, seed=seed, difficulty=bounds)

    def exact(params, n):
        least = params["noise"] ** 2 / (1 + params["noise"] ** 2)
        return least * params["dim"] / (n - params["dim"] - 1), least

    return tournament, exact, bounds[1] * 12 / 17


def supremum(seeds=10, budget=400):
    print("Exact regret of the witness over the exact supremum")
    problems = {
        f"normal, {family}": partial(normal_problem, family) for family in known_supremum.FAMILIES
    }
    rows = [(*row, at) for at in (None, known_supremum.BOUNDS) for row in problems.items()]
    rows += [
        (
            "no formulas",
            partial(normal_problem, "distance", strategy=WithoutFormulas),
            [0.02, 0.08],
        ),
        ("planted", planted_problem, [0, 0.03]),
        ("regression", regression_problem, [0.1, 0.4]),
    ]
    for name, problem, bounds in rows:
        (tournament, exact, most), found = problem(bounds), []
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            with tournament(seed).engine() as engine:
                search = prepare_search(engine, engine.learners, budget)
                goal = regret_goal(search.names, search.names.index(next(iter(engine.learners))))
                search.explore([goal])
                witness = confirm(search, goal, engine.learners)[1].cases[0]
            found.append(exact(witness.entry.strategy.params, witness.layout.n))
        regrets, difficulties = np.transpose(found)
        excess = np.abs(difficulties - difficulties.clip(*(bounds or (0, 1))))
        print(
            f"  {name}, bounds {bounds}: supremum {most:.4f}, least {regrets.min() / most:.1%}, "
            f"median {np.median(regrets) / most:.1%}; the exact difficulty is out of bounds in "
            f"{np.count_nonzero(excess)} of {seeds}, by up to {excess.max():.5f}",
            flush=True,
        )


def simplest(seeds=20, budget=200):
    print("Seeds in which the simplest failure names just the planted parameters")
    for count in (1, 2):
        named, kept = 0, []
        for seed in range(seeds):
            causes = planted.causes_for(seed, count)
            found = planted.tournament(causes, seed=seed).attack("weak", budget=budget)
            changes = found.simplest.changes
            named += set(changes) == {planted.KEYS[at] for at in causes}
            kept.append(found.simplest.regret.estimate / found.regret.estimate)
        print(
            f"  {count} of 12: {named} of {seeds}; share of the regret kept, least {min(kept):.2f}",
            flush=True,
        )


def maps(seeds=20, budget=8):
    """Where the weakness fades out, the two learners cross, and many cells are near ties."""
    cells = []
    for seed in range(seeds):
        tournament = planted.tournament((3, 8), entry={"search": ["p3", "p8"]}, seed=seed)
        found = tournament.attack("weak", "second", budget, map_over=["p3", "p8"])
        cells += planted.decided_cells(found.result.search.map, (3, 8))
    print(f"Of {49 * seeds} cells of maps, {len(cells)} were decided, and {sum(cells)} rightly")


def typical(seeds=100, budget=400):
    print("Seeds in which the intervals on typical regret hold for all three learners")
    # With a narrow weakness, few members have much regret. With none, the learners nearly tie.
    for name, width in {"broad": 0.6, "narrow": 0.15, "none": 1e-6}.items():
        exact, covered, reach = planted.typical_regret((3, 8), width), 0, []
        for seed in range(seeds):
            with planted.tournament((3, 8), width, seed=seed).engine() as engine:
                search = prepare_search(engine, engine.learners, budget)
                search.explore([], 0.01)  # the random members alone
                mean = typical_regret(search, search.families)
            own = exact[[list(planted.LEARNERS).index(learner) for learner in search.names]]
            covered += bool(((mean.low <= own) & (own <= mean.high)).all())
            reach.append((mean.high - mean.low).max() / 2)
        print(
            f"  weakness {name}: {covered} of {seeds}; exact {exact.round(4)}, "
            f"half-width {np.median(reach):.4f}",
            flush=True,
        )


def confirmed(tournament, learner, budget, sampler=None):
    """The regret after a search, ours or a sampler's, and the fits up to the end of its race.

    All get the same race and confirmation.
    """
    with tournament.engine() as engine:
        search = prepare_search(engine, engine.learners, budget)
        goal = regret_goal(search.names, search.names.index(learner))
        if sampler:
            optimise(search, goal, sampler)
        else:
            search.explore([goal])
        board = confirm(search, goal, engine.learners)[1]
        regret = regret_on(board.inference(), 0, list(engine.learners).index(learner))[1]
        return regret, engine.computed - int(board.replications.sum())


def optimise(search, goal, sampler):
    """Optuna on the same cube, so with the same ranges and log scales, one candidate at a time."""
    import optuna

    (family,) = search.families

    def lead(trial):
        point = [trial.suggest_float(f"x{at}", 0, 1) for at in range(family.space.dimension)]
        candidate = family.candidate(family.space.values(np.array(point)), search.budget)
        search.look_at([candidate])
        return float(goal.lead(candidate.losses)) if candidate.is_usable else -1.0

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    optuna.create_study(direction="maximize", sampler=sampler).optimize(lead, search.budget)


def shares_of_fits(ladder, regret, fits):
    """Of a peer's `fits`: our fewest that reach its interval, and the fewest from which all do."""
    reached = [own.estimate >= regret.low for own, _ in ladder]
    shares = [own / fits for _, own in ladder]
    first = min((share for share, ok in zip(shares, reached, strict=True) if ok), default=np.inf)
    return first, min((s for at, s in enumerate(shares) if all(reached[at:])), default=np.inf)


def peers(seeds=10, budget=400):
    from optuna.samplers import CmaEsSampler, TPESampler

    print(f"Confirmed regret after {budget} candidates: mean ± standard error of {seeds} seeds")
    print("Then the median share of the peer's fits: at which we first reach it, and for good")
    overall = defaultdict(list)
    for name, (learner, tournament) in PEER_PROBLEMS.items():
        ladders = [
            [confirmed(tournament(seed), learner, round(rung * budget)) for rung in LADDER]
            for seed in range(seeds)
        ]
        ours, fits = zip(*(ladder[-1] for ladder in ladders), strict=True)
        print(f"  {name}\n    ours: {mean_and_error(ours)}, {np.mean(fits):,.0f} fits")
        for label, sampler in {"TPE": TPESampler, "CMA-ES": CmaEsSampler}.items():
            runs = [
                confirmed(tournament(s), learner, budget, sampler(seed=s)) for s in range(seeds)
            ]
            shares = [shares_of_fits(own, *run) for own, run in zip(ladders, runs, strict=True)]
            overall[label] += shares
            theirs, fits = zip(*runs, strict=True)
            print(
                f"    {label}: {mean_and_error(theirs)}, {np.mean(fits):,.0f} fits; "
                f"shares {np.median(shares, axis=0).round(2)}",
                flush=True,
            )
    for label, shares in overall.items():
        never = sum(first == np.inf for first, _ in shares)
        print(f"  all, {label}: {np.median(shares, axis=0).round(2)}; never in {never}")


def cost(seeds=1, budget=None):
    """The simplest failures are confirmed among the other cases, and that is not counted."""
    print("CPU time spent on explaining, over that of the rest")
    tournament, spent = arena.load(ROOT / "tournaments/adversarial.yaml"), Counter()

    def timed(name):
        def step(*arguments, original=resolve_name(name)):  # noqa: B008
            started = time.process_time()
            result = original(*arguments)
            spent[name.rpartition(".")[2]] += time.process_time() - started
            return result

        return step

    commands = {"run": tournament.run, "attack": lambda: tournament.attack("qda", budget=budget)}
    for label, command in commands.items():
        spent.clear()
        with ExitStack() as patches:
            for name in EXPLAINING:
                patches.enter_context(patch(name, timed(name)))
            started = time.process_time()
            outcome = command()
            whole = time.process_time() - started
        print(outcome)
        steps = ", ".join(f"{name} {seconds:.1f}" for name, seconds in spent.items())
        share = spent.total() / (whole - spent.total())
        print(f"  {label}: {share:.0%} ({steps}; all {whole:.1f} s)", flush=True)


def equal(seeds=400, budget=24):
    print(f"Losses reported where there is none, of {seeds} seeds")
    rivals = {"two coins": {"use": "coin", "params": {"stream": 1}}, "one coin twice": "coin"}
    family = {"f": {"use": "gaussian", "params": {"dim": 1}, "search": ["distance", "prior"]}}
    for name, rival in rivals.items():
        # With no margin, only the interval stands between luck and a reported loss.
        settings = {"n": 10, "test_size": 32, "margin": 0, "precision": 0.02}
        found = sum(
            arena.Tournament({"a": "coin", "b": rival}, family, seed=seed, **settings)
            .attack("a", budget=budget)
            .found
            for seed in range(seeds)
        )
        print(f"  {name}: {found}", flush=True)


if __name__ == "__main__":
    parts = {
        each.__name__: each for each in (supremum, simplest, maps, typical, peers, cost, equal)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=argparse.SUPPRESS)
    parser.add_argument("--budget", type=int, default=argparse.SUPPRESS)
    options = vars(parser.parse_args())
    with inline():
        for part in options.pop("parts"):
            started = time.process_time()
            parts[part](**options)
            print(f"  ({time.process_time() - started:.0f} CPU seconds)")
