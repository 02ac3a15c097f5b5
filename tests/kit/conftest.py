import shutil
import sys
from itertools import count
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parents[2]
HEADER = """\
import os, random, sys, time
from bbench import Checkpoint, Options, Parser, Tree, hookimpl

def random_tree(n, rng):
    return Tree.from_splits(n, lambda start, end: rng.integers(start + 1, end))
"""
DESCRIBE = """
@hookimpl
def bbench_describe():
    return Parser(name={name!r}, options=globals().get("Own", Options), seed_globals=False)
"""
PARSE = """
@hookimpl
def bbench_parse(sentences, run):
    rng = run.rng()
    return [random_tree(len(sentence), rng) for sentence in sentences]
"""


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def source():
    """A sound plugin's source. Whatever `body` defines replaces its parts."""
    return lambda body="", name="mine": HEADER + DESCRIBE.format(name=name) + PARSE + dedent(body)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in a new folder, so that nothing loaded before is taken for it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    numbers = count()

    def write(text, name="mine.py"):
        path = tmp_path / f"plugin {next(numbers)}" / name
        path.parent.mkdir()
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        return str(path)

    return write


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """A copy of examples/, in the folder where the `bbench` fixture runs."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    ignored = shutil.ignore_patterns("__pycache__", "*.git")
    return shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=ignored)
