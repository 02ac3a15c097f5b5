import os
import shutil
from pathlib import Path

import git
import pytest

from bbench.upstream import Upstream
from bbench.upstream.engine import execute, prepare

TINY = Path(__file__).parent / "tiny"


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A parser of our own in a local git repository, and an empty cache."""
    shutil.copytree(TINY, tmp_path / "tiny", ignore=shutil.ignore_patterns("__pycache__"))
    with git.Repo.init(tmp_path / "tiny/repository") as repo:
        repo.index.add(["tiny_parser.py"])
        author = git.Actor("Test", "test@example.invalid")
        commit = repo.index.commit("Add a parser", author=author, committer=author).hexsha
    monkeypatch.setattr("bbench.upstream.checkout.user_cache_path", lambda name: tmp_path / "cache")
    for name in ("BBENCH_SOURCES", "BBENCH_DOCKER_MEMORY"):
        monkeypatch.delenv(name, raising=False)
    # A name of its own keeps this test's images and containers apart from those of tests beside it.
    name = f"tiny-{os.urandom(4).hex()}"
    return Upstream(name, repo.working_dir, commit, tmp_path / "tiny/patches", tmp_path / "tiny/container")


@pytest.fixture
def daemon(monkeypatch):
    """A client of the private daemon. No test uses the machine's own."""
    if not (os.environ.get("BBENCH_TEST_BASE") and os.environ.get("DOCKER_HOST")):
        pytest.skip("no private Docker daemon: run the tests under .ci/docker-daemon")
    import docker

    monkeypatch.setenv("BBENCH_DOCKER_BASE", os.environ["BBENCH_TEST_BASE"])
    client = docker.from_env()
    yield client
    client.close()


@pytest.fixture(params=["upstream", "docker"])
def runtime(request, tiny):
    if request.param == "docker":
        request.getfixturevalue("daemon")
    return prepare(tiny, request.param, "cpu", print)


@pytest.fixture
def job():
    def make(seed=0, epochs=3, train=([0, 1, 2], [2, 1]), **options):
        return {
            "seed": seed,
            "epochs": epochs,
            "device": "cpu",
            "options": {"tolerance": -1, "trouble": None} | options,
            "train": list(train),
            "test": [list(range(12)), [0], [0, 1]],
            "vocabulary_size": 12,
        }

    return make


@pytest.fixture
def run(tmp_path):
    """A whole run's events, without the progress and the times."""

    def events(runtime, job, timeout=120):
        stream = execute(runtime, job, log=tmp_path / "logs/run.log", timeout=timeout)
        kept = [event for event in stream if event["event"] != "progress"]
        return [{key: event[key] for key in event if key != "cpu_seconds"} for event in kept]

    return events
