"""The outcome of a check, and what the checks of all kinds of plugin share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import cloudpickle
import numpy as np

from arena.contracts import deadline
from arena.contracts.outputs import Classes, Reals
from arena.contracts.params import Configurable, Parameter
from arena.errors import ContractError, ParameterError
from arena.evaluation.failures import failure_from

Plugin = TypeVar("Plugin", bound=Configurable)

CHECKED_SPACES = (Classes(2), Classes(4), Reals())


@dataclass(frozen=True)
class Finding:
    """What one check found. A failed or skipped one says why."""

    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""

    @property
    def failed(self) -> bool:
        return self.status == "failed"

    def __str__(self) -> str:
        return f"{self.check}: {self.status}" + (f": {self.message}" if self.message else "")


class Skip(Exception):
    """Raised by a check that does not apply."""


def attempt(name: str, check: Callable[[], str | None]) -> Finding:
    """Run a check, which may return a remark. Any exception is its failure."""
    deadline.allow()
    try:
        return Finding(name, "passed", check() or "")
    except Skip as reason:
        return Finding(name, "skipped", str(reason))
    except (Exception, SystemExit) as error:
        return Finding(name, "failed", str(failure_from(error)))


def check_construction(build: Callable[[], Configurable]) -> Finding:
    """Whether it can be built, copied and sent to a worker."""

    def check() -> None:
        as_sent(build().replace())

    return attempt("construction", check)


def as_sent(plugin: Plugin) -> Plugin:
    """What a worker receives."""
    received: Plugin = cloudpickle.loads(cloudpickle.dumps(plugin))
    return received


def completed(findings: list[Finding], names: Iterable[str], reason: str = "") -> list[Finding]:
    """A finding for each of `names`, skipped for `reason`, or else for the last failure."""
    known = {finding.check: finding for finding in findings}
    reason = reason or f"{findings[-1].check} failed"
    return [known.get(name, Finding(name, "skipped", reason)) for name in names]


def try_corners(
    parameters: Mapping[str, Parameter], check: Callable[[dict[str, Any]], object], mixed: int
) -> str:
    """Call `check` with each parameter at each extreme, all low, all high, and `mixed` mixtures."""
    extremes = {key: found for key, span in parameters.items() if (found := _extremes(key, span))}
    if not extremes:
        raise Skip("no parameter has bounds or choices")
    rng = np.random.default_rng(0)
    corners = [{key: value} for key, values in extremes.items() for value in values]
    corners += [{key: values[end] for key, values in extremes.items()} for end in (0, -1)]
    corners += [
        {key: values[rng.integers(len(values))] for key, values in extremes.items()}
        for _ in range(mixed)
    ]
    distinct = {", ".join(f"{k}={v!r}" for k, v in corner.items()): corner for corner in corners}
    refused = 0
    for label, corner in distinct.items():
        deadline.allow()
        try:
            check(corner)
        except ParameterError:
            refused += 1  # a class may rule out combinations, in `__post_init__`
        except (Exception, SystemExit) as error:
            failure = failure_from(error)
            # Raised with the plugin's traceback, so that the finding names the line.
            raise ContractError(f"with {label}: {failure.cause}").with_traceback(
                error.__traceback__
            ) from None
    if refused == len(distinct):
        raise ContractError("every corner of the parameters' bounds is refused")
    return f"{len(distinct) - refused} tried" + (f", {refused} refused" if refused else "")


def _extremes(key: str, parameter: Parameter) -> list[Any]:
    if parameter.search:
        low, high = parameter.search
        floor = -np.inf if parameter.low is None else parameter.low
        ceiling = np.inf if parameter.high is None else parameter.high
        if not floor <= low <= high <= ceiling:
            raise ContractError(f"'{key}' has search={parameter.search}, not within its bounds")
    search_low, search_high = parameter.search or (None, None)
    ends = [
        search_low if parameter.low is None else parameter.low,
        search_high if parameter.high is None else parameter.high,
    ]
    flags = [False, True] if bool in parameter.kinds else []
    return [*parameter.choices, *flags, *(end for end in ends if end is not None)]
