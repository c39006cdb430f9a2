import io
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from markdown_it import MarkdownIt

import arena
from arena.cli import app
from arena.record import CaseRecord
from arena.report.figures.canvas import fit, width_of


@pytest.mark.parametrize(("format", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_the_command_exports_figures(elsewhere, tmp_path, format, start):
    elsewhere([[[1], [5]], [[3], [2]]]).save(tmp_path)
    reply = CliRunner().invoke(app, ["report", str(tmp_path), "--format", format])
    written = [tmp_path / "figures" / f"{name}.{format}" for name in ("regrets", "C")]
    assert reply.stdout.splitlines() == list(map(str, written))
    assert all(file.read_bytes().startswith(start) for file in written)


def test_rebuilding_imports_no_plugin(played, tmp_path):
    script = (
        "import sys, arena; arena.Result.load(sys.argv[1]).report(sys.argv[2], 'md');"
        "print({'report_plugins', 'arena_learners', 'arena_strategies'} & set(sys.modules))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, played[1], tmp_path], text=True
    )
    assert printed == "set()\n"


def test_an_unknown_format_is_refused_with_the_nearest(played, tmp_path):
    with pytest.raises(arena.InputError, match=r"no format 'tex'\. Did you mean 'latex'"):
        played[0].report(tmp_path, "tex")


def test_figures_keep_hostile_names_as_text_and_in_their_folder(hostile, tmp_path):
    result = hostile[0]
    written = result.report(tmp_path, "svg")
    assert {file.parent for file in written} == {tmp_path / "figures"}
    texts = {text for file in written for text in ElementTree.parse(file).getroot().itertext()}
    assert {result.learners[0], result.learners[2]} <= texts


def test_names_that_differ_only_in_signs_or_case_get_a_file_each(elsewhere, tmp_path):
    names = ["a/b", "a.b", "A b"]
    cases = [CaseRecord(name=f"{d}{n}", distribution=d, n=n) for d in names for n in (5, 9)]
    written = elsewhere(np.ones((1, 6, 1)), cases=cases).report(tmp_path, "svg")
    assert len({file.name.lower() for file in written}) == 3


def test_markdown_renders_the_names_as_they_were_typed(hostile, tmp_path):
    result = hostile[0]
    result.report(tmp_path, "md")
    source = (tmp_path / "tables" / "C.md").read_text("utf-8")
    table = BeautifulSoup(MarkdownIt().enable("table").render(source), "html.parser")
    names = [name.replace("\a", "\\x07") for name in result.learners]
    assert [cell.text for cell in table.select("th")[1:]] == names
    assert not table.select("a, img, script, em, code")


def typeset(tables, folder):
    """The log of an article with these tables."""
    inputs = "\n\n".join(rf"\input{{{file.relative_to(folder)}}}" for file in tables)
    (folder / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,longtable}}"
        rf"\begin{{document}}{inputs}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    return done.stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_latex_compiles_with_hostile_names_and_long_tables(hostile, elsewhere, tmp_path):
    long = elsewhere(np.random.default_rng(0).normal(size=(7, 60, 3)))
    written = hostile[0].report(tmp_path, "latex") + long.report(tmp_path / "long", "latex")
    typeset(written, tmp_path)
    numbered = (tmp_path / "paper.aux").read_text().count(r"\contentsline {table}")
    assert numbered == len(written)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
@pytest.mark.parametrize("count", [3, 40])
def test_latex_keeps_seven_learners_in_one_table_within_the_line(elsewhere, tmp_path, count):
    names = ["lda", "qda", "naive_bayes", "nearest_mean", "logistic", "knn", "forest"]
    cases = [CaseRecord(name=f"unequal_covariances[n={n}]", bayes_error=0.1) for n in range(count)]
    losses = np.random.default_rng(0).uniform(0.1, 0.3, (7, count, 3))
    written = elsewhere(losses, names, cases).report(tmp_path, "latex")
    source = (tmp_path / "tables" / "losses.tex").read_text("utf-8")
    assert source.count(r"\bottomrule") == 1
    assert re.search(r"\\caption\{.*\$\\pm\$ one standard error", source)
    assert "Overfull" not in typeset(written, tmp_path)


def test_latex_keeps_a_wide_matrix_of_cases_in_one_table_by_numbering_them(elsewhere, tmp_path):
    cases = [CaseRecord(name=f"unequal covariances {k}") for k in range(9)]
    result = elsewhere(np.random.default_rng(0).uniform(size=(8, 9, 1)), cases=cases)
    result.report(tmp_path, "latex")
    body, key = (tmp_path / "tables" / "R.tex").read_text("utf-8").split(r"\bottomrule")
    names = dict(re.findall(r"(\d+):~([\w ]+)", key))
    rows = body.partition(r"\midrule")[2].split(r"\tabularnewline")[:-1]
    shown = [[names.get(cell.strip()) for cell in row.split("&")[1:]] for row in rows]
    assert shown == np.where(np.eye(8), None, result.R).tolist()


def test_a_figure_is_drawn_at_the_width_asked_for_and_saved_without_type_3_fonts(elsewhere):
    result = elsewhere([[[1], [5]], [[3], [2]]])
    figure = result.plot("regrets", width=4.8)
    assert figure.get_figwidth() == pytest.approx(4.8)
    assert figure.get_tightbbox().x1 <= 4.8
    figure.savefig(saved := io.BytesIO(), format="pdf")
    assert b"/Type3" not in saved.getvalue()
    with pytest.raises(arena.InputError, match="in inches"):
        result.plot("regrets", width=400)


def test_latex_escapes_every_special_sign(hostile, tmp_path):
    hostile[0].report(tmp_path, "latex")
    escaped = r"\$\textbackslash{}frac\{a\$ \& 100\% \#1\_\{\textasciicircum{}\textasciitilde{}"
    source = (tmp_path / "tables" / "regrets.tex").read_text("utf-8")
    assert escaped in source.replace(r"\allowbreak{}", "")


@pytest.mark.parametrize("name", ["W" * 10_000 + "]", "knn[k=1,weights=distance,metric=cosine]"])
def test_a_long_name_keeps_both_ends_within_its_room(name):
    short = fit(name, 90)
    assert 60 < width_of(short) <= 90
    assert (short[0], short[-1]) == (name[0], name[-1])
