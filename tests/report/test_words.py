from dataclasses import replace

import pytest

from arena.game import Interval
from arena.report import words
from arena.report.layout import paragraph
from arena.tournament.record import SelectorRecord


@pytest.mark.parametrize(
    ("picks", "ending"),
    [
        ({"a": [1, 0.5], "b": [0, 0.5]}, "It picked a 75% and b 25%."),
        ({"a": [0, 0.8], "b": [0, 0.2]}, "It picked a 80% and b 20%."),
        ({"a": [0, 0], "b": [0, 0]}, "the run cannot say whether selecting by it pays."),
    ],
    ids=["no failure", "all failed on one case", "all failed"],
)
def test_a_selectors_shares_count_only_the_cases_on_which_it_picked(elsewhere, picks, ending):
    bounds = Interval(0.02, 0.01, 0.03)
    selector = SelectorRecord(["a", "b"], bounds, bounds, "no", picks, 0)
    [sentence] = words.selectors(replace(elsewhere([[[1], [2]]]), selectors={"s": selector}))
    assert sentence.endswith(ending)


def test_no_average_is_said_to_mislead_when_the_safest_learner_shares_it(elsewhere):
    assert words.averages(elsewhere([[[1], [5]], [[3], [3]], [[5], [1]]])) == []


def test_a_path_longer_than_a_line_stays_whole():
    path = "/my-project" * 10 + "/plugin.py"
    assert paragraph(f"It failed in {path} again.").splitlines() == ["It failed in", path, "again."]
