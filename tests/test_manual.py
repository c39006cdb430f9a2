"""The manual's examples run, and print what it says they print."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.cli import app
from arena.config.registry import Registry
from commandline import arena_command, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


FIGURE = r"(-?\d+\.\d+)"


def wording(text):
    """Without the layout."""
    return " ".join(re.sub(r"-{3,}", "#", text).split())


def assert_shown(quoted, output):
    """The words are the same. Figures may differ between processors, but two estimates of one
    number are no further apart than an interval is wide."""
    quoted, output = wording(quoted.removesuffix("...\n")), wording(output)
    pieces = re.split(FIGURE, quoted)
    found = re.search(FIGURE.join(map(re.escape, pieces[::2])), output)
    assert found, f"{quoted}\nis not in\n{output}"
    intervals = re.findall(f"{FIGURE} to {FIGURE}", output)
    width = max((float(high) - float(low) for low, high in intervals), default=0)
    printed, promised = (list(map(float, figures)) for figures in (found.groups(), pieces[1::2]))
    assert printed == pytest.approx(promised, abs=width)


def test_a_quoted_figure_may_be_off_only_by_noise():
    output = "It loses 0.0257 (0.0233 to 0.0280)."
    assert_shown("It loses 0.0270", output)
    with pytest.raises(AssertionError):
        assert_shown("It loses 0.0357", output)


def blocks_of(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def commands_in(text):
    return [
        shlex.split(line.partition(" > ")[0], comments=True)[1:]
        for line in text.splitlines()
        if line.startswith("arena ")
    ]


@pytest.mark.parametrize(
    "page",
    [
        "docs/method.md",
        *(
            pytest.param(page, marks=pytest.mark.slow)
            for page in ("README.md", "docs/tutorial.md", "docs/python.md", "docs/analyze.md")
        ),
    ],
)
def test_the_examples_print_what_is_quoted(tmp_path, page):
    output = None
    for language, text in blocks_of(page):
        if named := re.match(r"# (\w+\.(py|yaml))\n", text):
            write(tmp_path / named[1], text)
        elif language == "python":
            output = subprocess.check_output([sys.executable, "-c", text], cwd=tmp_path, text=True)
        elif language == "sh":
            # The others need the reader's table, the league or a cluster, and have their own tests.
            for words in commands_in(text):
                if (tmp_path / words[1]).exists():
                    output = arena_command(*words, cwd=tmp_path).stdout
        else:
            assert_shown(text, output)
    assert output


@pytest.mark.slow
def test_the_classic_verdict_is_as_quoted_and_fits_one_screen(tmp_path):
    quoted = dict(blocks_of("docs/reading-a-verdict.md"))["text"]
    file = ROOT / "tournaments" / "classic.yaml"
    output = arena_command("run", file, "--no-report", cwd=tmp_path).stdout
    assert_shown(quoted, output)
    assert len(output.splitlines()) <= 30 - 3  # which leaves room for the sign-off


def test_the_readme_works_out_its_regrets_rightly():
    rows = re.findall(r"^\| \w.*\d \|$", (ROOT / "README.md").read_text("utf-8"), re.M)
    table = np.array([re.findall(FIGURE, row) for row in rows], float)
    assert table.shape == (2, 3)
    assert arena.Game(table[:, :2]).max_regret == pytest.approx(table[:, 2])


def test_the_quoted_margins_are_the_defaults():
    page = (ROOT / "docs" / "losses.md").read_text("utf-8")
    quoted = re.findall(rf"^\| `(\w+)` \|.*\| {FIGURE} \|$", page, re.M)
    assert len(quoted) == 7
    for name, margin in quoted:
        assert Registry().find("loss", name)().usual_margin() == float(margin)


def test_every_command_in_the_manual_has_such_arguments():
    commands = app.commands
    shown = [text for page in PAGES for language, text in blocks_of(page) if language == "sh"]
    assert commands_in("".join(shown))
    for name, *arguments in commands_in("".join(shown)):
        commands[name].make_context(name, arguments)


@pytest.mark.parametrize(
    "name", [name for name in arena.__all__ if ">>>" in (getattr(arena, name).__doc__ or "")]
)
def test_a_docstring_example_is_valid(name):
    """Those of the commands would play tournaments or read the user's files, so they only parse."""
    thing, names = getattr(arena, name), {"arena": arena, "np": np}
    test = doctest.DocTestParser().get_doctest(thing.__doc__, names, name, None, None)
    for example in test.examples:
        compile(example.source, name, "single")
    if not thing.__module__.startswith(("arena.commands", "arena.result")):
        assert not doctest.DocTestRunner().run(test).failed


def test_the_manual_stays_short():
    written = [page for page in PAGES if page.stem not in ("api", "catalogue", "league")]
    assert sum(len(page.read_text("utf-8").split()) for page in written) <= 18_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    assert all((page.parent / image).exists() for image in re.findall(r'<img src="(.*?)"', prose))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", line).replace(" ", "-") for line in headings]
