import numpy as np
import pytest

import arena
from arena.checks import check_loss, run_checks
from arena.config.registry import Registry
from arena_losses import Cost
from arena_losses.scorer import Scorer
from commandline import arena_command

BUILT_IN = [offer.plugin for offer in Registry().offers if offer.kind == "loss"]


@pytest.mark.parametrize("kind", [kind for kind in BUILT_IN if kind is not Scorer])
def test_the_built_in_losses_conform(kind):
    check_loss(Cost(matrix=[[0.5, 1], [5, 0]]) if kind is Cost else kind)


def row_loss(per_row, span=1.0, **methods):
    members = {"per_row": lambda _, *args: per_row(*args), "span": lambda *_: span}
    return type("Mine", (arena.RowLoss,), members | methods)


def mistakes(answers, y, facts):
    return answers.predictions != y


@pytest.mark.parametrize(
    ("check", "loss"),
    [
        ("shapes", row_loss(lambda answers, y, facts: np.full(y.shape, np.nan))),
        ("lower_is_better", row_loss(lambda answers, y, facts: answers.predictions == y)),
        ("span", row_loss(lambda *args: 3 * mistakes(*args))),
        ("own_rows", row_loss(lambda *args: mistakes(*args) * len(args[1]) ** -0.01)),
        ("own_rows", row_loss(mistakes, score=lambda _, a, t: mistakes(a, t.y, None).mean(axis=1))),
        ("formulas", row_loss(mistakes, exact_loss=lambda _, rule, *a: np.full(len(rule.b), 0.1))),
        (
            "no_unit",
            row_loss(
                lambda answers, y, facts: abs(answers.predictions - y),
                span=None,
                supports_outputs=lambda _, space: space == arena.Reals(),
            ),
        ),
    ],
)
def test_each_fault_of_a_loss_fails_its_check(check, loss):
    assert [finding.check for finding in run_checks(loss) if finding.failed] == [check]


def test_a_new_loss_passes_its_checks_and_is_listed(tmp_path):
    arena_command("new", "loss", "doubt", cwd=tmp_path)
    assert "No check failed" in arena_command("check", "doubt.py", cwd=tmp_path).stdout
    assert "doubt (doubt.py)" in arena_command("list", "doubt.py", cwd=tmp_path).stdout
