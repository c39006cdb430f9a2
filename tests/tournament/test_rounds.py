"""What decides the numbers, and what must not."""

from dataclasses import replace

import numpy as np
import pytest
from rich.cells import cell_len
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

import arena
from arena.contracts.strategy import Facts
from arena.evaluation.block import Problem, draw_block
from arena.evaluation.layout import Layout
from arena_strategies import Gaussian
from commandline import numbers

pytestmark = pytest.mark.usefixtures("in_process")

LEARNERS = ["lda", "qda", "coin", "knn"]
CASES = {"easy": {"use": "gaussian", "params": {"dim": 3, "distance": 2}}, "xor": "xor"}


def test_reordering_and_relabelling_change_no_number():
    first = arena.Tournament(LEARNERS, CASES, n=20, precision=0.01).run()
    renamed = {
        "b": "xor",
        "a": {"use": "gaussian", "params": {"distance": 2.0, "dim": 3.0, "prior": 0.5}},
    }
    second = arena.Tournament(
        {f"_{name}": name for name in LEARNERS[::-1]}, renamed, n=20, precision=0.01
    ).run()
    for part in ("loss", "C"):
        for name, values in vars(getattr(first, part)).items():
            assert (values == vars(getattr(second, part))[name][::-1, ::-1]).all(), name


def test_adding_a_learner_changes_no_other_loss():
    few = arena.Tournament(LEARNERS[2:], CASES, n=20, replications=100).run()
    more = arena.Tournament(LEARNERS, CASES, n=20, replications=100).run()
    assert (few.loss.estimate == more.loss.estimate[2:]).all()
    assert (few.loss.standard_error == more.loss.standard_error[2:]).all()


def test_the_seed_changes_every_number():
    first, second = (
        arena.Tournament(LEARNERS, CASES, n=20, replications=40, seed=s).run() for s in (0, 1)
    )
    assert (first.loss.estimate != second.loss.estimate).all()


def test_nested_random_states_are_seeded_and_the_callers_estimator_is_left_alone():
    model = make_pipeline(
        StandardScaler(), BaggingClassifier(ExtraTreeClassifier(), n_estimators=2)
    )
    first, second = (
        arena.Tournament([model], ["xor"], n=20, replications=5).run() for _ in range(2)
    )
    assert numbers(first) == numbers(second)
    assert model[-1].random_state is None
    assert not hasattr(model[0], "mean_")


def test_replications_go_only_where_they_can_change_the_answer():
    cases = {dim: {"use": "gaussian", "params": {"dim": dim}} for dim in (4, 16)}
    result = arena.Tournament(["qda", "nearest_mean", "knn"], cases, n=40).run()
    assert (result.C.high - result.C.low).max() / 2 <= 0.0025
    assert result.fits.computed == result.loss.replications.sum()
    assert result.loss.replications.min() < result.loss.replications.max() / 2


def test_a_cell_that_reaches_the_cap_says_so():
    result = arena.Tournament(
        ["lda", "qda"], ["gaussian"], n=30, precision=1e-4, max_replications=100
    ).run()
    assert (result.loss.replications == 100).all()
    assert result.loss.at_cap.all()
    assert "2 cells reached max_replications" in str(result)


def test_kl_sizes_are_scaled_then_capped_and_shown():
    sizes = {"kl": {"scale": [0.25, 1], "max": 300}}
    result = arena.Tournament(
        ["lda"], [{"use": "gaussian", "params": {"dim": 20}}], n=sizes, replications=2
    ).run()
    quarter, whole = result.cases
    assert whole.kl_n == pytest.approx(482, rel=0.1)
    assert (quarter.n, quarter.capped_from) == (np.ceil(whole.kl_n / 4), None)
    assert (whole.n, whole.capped_from) == (300, whole.kl_n)
    assert f"capped from {whole.kl_n}" in " ".join(str(result).split())


def test_crossing_curves_are_found():
    case = {"use": "gaussian", "params": {"dim": 6, "variance_ratio": 2}}
    result = arena.Tournament(
        ["lda", "qda"], {"g": case}, n=[20, 60, 180, 540], replications=200
    ).run()
    (crossing,) = result.crossings
    assert (crossing.ahead_first, crossing.ahead_later) == ("lda", "qda")
    behind = [
        case.n
        for case, gap in zip(result.cases, np.diff(result.loss.estimate, axis=0)[0], strict=True)
        if gap > 0
    ]
    assert max(behind) < crossing.n.estimate < 3 * max(behind)


def test_a_selector_is_judged_against_its_base_pool():
    learners = {"pick": {"select": ["lda", "qda"]}, "lda": None, "qda": None, "coin": None}
    result = arena.Tournament(learners, ["gaussian", "xor"], n=60, replications=200).run()
    pick, lda, qda, _ = result.loss.estimate
    found = result.selectors["pick"]
    assert found.epsilon0.estimate == pytest.approx((pick - np.minimum(lda, qda)).max())
    assert found.threshold.estimate == pytest.approx(min((lda - qda).max(), (qda - lda).max()))
    assert found.justified == "yes"
    assert found.picks["lda"][0] > 0.5 > found.picks["lda"][1]


@pytest.mark.parametrize(("n", "dimension"), [(10, 1), (100, 10), (5000, 200)])
def test_blocks_tile_the_replications(n, dimension):
    layout = Layout(0, "", n, "iid", 300, Facts(dimension))
    blocks = list(layout.pieces(range(4096)))
    assert all(layout.block_of(each) == block for block in blocks for each in block)


def test_a_block_is_drawn_again_unless_it_is_the_latest_of_the_same_case():
    problem, other = (Problem(strategy=Gaussian(dim=2, distance=gap), losses=()) for gap in (1, 2))
    layout = Layout(0, "", 10, "iid", 20, Facts(2))
    first = draw_block(problem, layout, range(32))
    assert draw_block(problem, replace(layout), range(32)) is first
    for asked in (
        (other, layout, range(32)),
        (problem, replace(layout, seed=1), range(32)),
        (problem, layout, range(32, 64)),
    ):
        kept = draw_block(problem, layout, range(32))
        np.testing.assert_array_equal(kept.X, first.X)
        assert draw_block(*asked) is not kept


def test_the_text_fits_eighty_columns_and_the_json_comes_back(tmp_path):
    learners = {
        f"a rather long label number {k} 長い名前": {"use": "knn", "params": {"k": k}}
        for k in range(1, 8)
    }
    result = arena.Tournament(learners, {"=x" * 45: "xor"}, n=[10, 20], replications=1).run(
        out=tmp_path, report=False
    )
    # The last part of the full text is YAML, whose lines stay whole.
    for text in (str(result), result.to_text(full=True).partition("The tournament:")[0]):
        assert max(map(cell_len, text.splitlines())) <= 80
    assert "NaN" not in result.to_json()
    assert arena.Result.load(tmp_path).to_dict() == result.to_dict()
    assert ",'=x=x" in (tmp_path / "losses.csv").read_text()


def test_the_frame_has_a_row_for_each_cell_and_the_labels_as_given():
    result = arena.Tournament(["lda", "coin"], {"=x": "xor"}, n=[10, 20], replications=2).run()
    frame = result.to_frame().pivot(index="learner", columns="case", values="loss")
    ordered = frame.loc[["lda", "coin"], ["=x[n=10]", "=x[n=20]"]]
    assert ordered.to_numpy().tolist() == result.loss.estimate.tolist()
