"""Every link in the manual leads somewhere, and the examples in docstrings run."""

import doctest
import re

import pytest
import typer

import bbench as api
from bbench.cli import app


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def anchors(page):
    titles = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


def test_links(root):
    pages = [*root.glob("*.md"), *root.glob("docs/**/*.md"), *root.glob("results/*.md")]
    broken = []
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    for folder in root / "docs", root / "docs/studies":
        contents = (folder / "README.md").read_text(encoding="utf-8")
        assert [page.name for page in folder.glob("*.md") if f"({page.name})" not in contents] == [
            "README.md"
        ]


def test_help_lists_every_command_once_with_the_main_job_first(bbench):
    sections = bbench("--help").stdout.split("\n\n")[3:]  # after the usage, the purpose and the options
    groups = [re.findall(r"^  (\w+)", section, re.M) for section in sections]
    assert groups[0] == ["symmetry", "run", "verdict", "explain", "ensemble"]
    assert groups[-1] == ["probe", "bottleneck", "compress"]
    assert sorted(name for group in groups for name in group) == sorted(typer.main.get_command(app).commands)
    assert "..." not in "".join(sections)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["run", "measure", "verdict", "ensemble", "symmetry", "Results"])
def test_a_docstrings_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(api, name).__doc__, {"bbench": api}, name, None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed
