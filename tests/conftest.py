import os

os.environ["OMP_NUM_THREADS"] = "1"  # as in a worker, and before anything loads torch

import shutil
import sys
from itertools import count
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import settings

from support import Bbench

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def bbench(tmp_path):
    """The real command, run in an empty folder."""
    return Bbench(tmp_path)


ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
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
def write_plugin(tmp_path, monkeypatch):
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


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file into the folder that both the test and the `bbench` fixture run in."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="in.txt"):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture
def data():
    if not DATA.is_dir():
        pytest.skip("the real treebanks are not part of the repository")
    return DATA


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Vectors are cached apart from the user's, while downloaded models stay where they are."""
    from huggingface_hub.constants import HF_HOME

    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
