"""The two promises of release b7782bf: programs written against it work, and its results open whole.

That release made everything in b7782bf/, by commands.txt and surface.py. Never edit or remake those files.
"""

import json
import shutil
import subprocess
from pathlib import Path
from pkgutil import resolve_name

import pytest

from release import surface

RELEASE = Path(__file__).with_name("b7782bf")
PINNED = json.loads((RELEASE / "surface.json").read_text())
COMMANDS = [line.split() for line in (RELEASE / "commands.txt").read_text().splitlines()]


@pytest.fixture
def bbench(bbench):
    shutil.copytree(RELEASE, bbench.folder, dirs_exist_ok=True)
    bbench.env |= {"XDG_CACHE_HOME": str(bbench.folder / "cache")}
    bbench.env.pop("BBENCH_SOURCES", None)
    return bbench


def changes(old, new, path=""):
    """Where `new` lacks something of `old`, or has another value. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [at for key in old for at in changes(old[key], new.get(key, "missing"), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [at for pair in zip(old, new, strict=True) for at in changes(*pair, path)]
    return [] if new == (pytest.approx(old) if isinstance(old, float) else old) else [path]


def test_every_name_takes_the_calls_that_it_took():
    for name, old in PINNED["names"].items():
        value = resolve_name(name)
        new = surface.parameters(value) if old else []
        positional = [own for own, is_positional, _ in old if is_positional]
        assert [own for own, is_positional, _ in new if is_positional][: len(positional)] == positional, name
        assert {own for own, *_ in old} <= {own for own, *_ in new}, name
        assert {own for own, _, needed in new if needed} <= {own for own, _, needed in old if needed}, name


@pytest.mark.parametrize("part", ["flags", "plugins"])
def test_every_flag_and_entry_point_remains(part):
    now = getattr(surface, part)()
    assert [
        (key, name) for key, names in PINNED[part].items() for name in names if name not in now[key]
    ] == []


@pytest.mark.parametrize("folder", ["local", "probe", "bottleneck"])
def test_its_results_open_with_the_same_numbers(bbench, folder):
    summary = json.loads((RELEASE / f"printed/{folder}.json").read_text())
    rows = [json.loads(line) for line in (RELEASE / f"printed/{folder}.jsonl").read_text().splitlines()]
    assert changes(rows, bbench.rows(f"results/{folder}")) == []
    for source in [f"results/{folder}", *["printed/local.jsonl"] * (folder == "local")]:
        assert changes(summary, bbench.json("summary", source)) == []


def test_its_runs_and_trials_are_not_trained_again(bbench):
    for command in COMMANDS:
        failed = "failing.py" in command
        said = bbench(*command, "--json", status=int(failed)).stderr
        assert any(line.startswith("1 run to do" if failed else "0 ") for line in said.splitlines()), command


def test_its_examples_give_the_trees_that_they_gave(bbench):
    bbench(*COMMANDS[4], "--out", "again")
    stored = {(row["cell"], row["seed"]): row["trees"] for row in bbench.rows()}
    assert [row["trees"] == stored[row["cell"], row["seed"]] for row in bbench.rows("again")] == [True] * 4

    subprocess.run([bbench.folder / "examples/repository/make-repository"], check=True, capture_output=True)
    wrapped = ("--plugin", "examples/repository/plugin.py", "--engine", "upstream", "--epochs", 2)
    [cell] = bbench.json("run", *wrapped, "--corpus", "ngram:N=26", "--seeds", 1)["cells"]
    assert (cell["seeds"], cell["failed"]) == (1, 0)

    [again] = bbench.json(*COMMANDS[7], "--out", "probed")["cells"]
    assert again["cell"] == json.loads((RELEASE / "printed/probe.json").read_text())["cells"][0]["cell"]
