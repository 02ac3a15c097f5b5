"""`bbench fidelity` against the authors' code. Most of these need their repositories under BBENCH_SOURCES."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mutations import MUTATIONS

live = pytest.mark.skipif(
    not os.environ.get("BBENCH_SOURCES"), reason="BBENCH_SOURCES does not name the authors' checkouts"
)
SMALL = ("--corpus", "palindrome:L=5,M=2", "--set", "batch_size=2")
MUTATED = "import pytest, mutations; mutations.MUTATIONS[{!r}](pytest.MonkeyPatch()); import bbench.__main__"


def failed(report):
    [parser] = report["parsers"]
    checks = [(x["level"], check) for x in parser["comparisons"] for check in x["checks"]]
    return {(level, check["quantity"]) for level, check in checks if not check["passed"]}


@live
@pytest.mark.parametrize("name", MUTATIONS)
def test_levels_one_and_two_pass(bbench, name):
    report = bbench.json("fidelity", "--plugin", name, "--level", 1, "--level", 2)
    assert report["passed"] and not failed(report)
    steps = [x["steps"] for x in report["parsers"][0]["comparisons"] if x["level"] == 2]
    assert steps.count(20) >= 3


@live
@pytest.mark.parametrize("name", MUTATIONS)
def test_all_levels_pass_on_a_named_corpus(bbench, name):
    table = bbench("fidelity", "--plugin", name, *SMALL, "--seeds", 10).stdout
    assert all(words in table for words in ("Level 1", "Level 2", "trained LLP", "agree in every"))


@live
@pytest.mark.parametrize(
    ("name", "noticed"),
    [("diora", (1, "gradients")), ("prpn", (1, "trees")), ("urnng", (1, "gradients"))],
)
def test_a_mutated_model_makes_the_command_fail(bbench, name, noticed):
    command = [sys.executable, "-c", MUTATED.format(name), "fidelity", "--plugin", name, *SMALL]
    env = bbench.env | {"PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run([*command, "--level=1", "--json"], env=env, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert noticed in failed(json.loads(done.stdout))


@live
def test_a_corpus_that_allows_no_step_says_so(bbench):
    table = bbench("fidelity", "--plugin", "diora", "--corpus", "ngram:L=6,M=2", "--seeds", 10).stdout
    assert "no training step was possible" in table


def test_a_parser_without_authors_code_is_refused(bbench):
    assert "no authors' code" in bbench("fidelity", "--plugin", "balanced", status=2).stderr
