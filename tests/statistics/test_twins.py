"""The twin test, and what a deterministic parser is spared."""

from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

import bbench as api
import simulation
from support import planted_runs, summary_of, tree

WORDS, GOLDS = simulation.directed_text(np.random.default_rng(0), 80)
BANK = "".join(f"{gold.brackets(words)}\n" for words, gold in zip(WORDS, GOLDS, strict=True))
#: It has no direction, and finds the text's. Each line that stands for CHANCE uses some, or none.
FAIR = """
    import random
    import numpy as np
    from bbench import Parser, hookimpl
    from simulation import reads_words

    class Test:
        def __init__(self, sentences):
            self.test = sentences

    @hookimpl
    def bbench_describe():
        return Parser(name="fair", seed_globals=False)

    @hookimpl
    def bbench_parse(sentences, run):
        CHANCE
        return reads_words(Test(sentences), 0, 0)
"""


def test_right_branching_is_all_parser_and_all_shape(bbench, write):
    found = bbench.json(
        "run", "--plugin", "right-branching", "--corpus", f"treebank:{write(BANK)},format=bare"
    )
    forward, backward = found["cells"]
    twin, excess = forward["twin"], forward["excess"]
    assert (twin["verdict"], twin["parser"]["mean"], twin["corpus"]["mean"]) == ("right", 1, 0)
    assert (excess["sentence"]["mean"], excess["corpus"]["mean"], backward["twin"]) == (0, 0, None)
    assert forward["baselines"]["same-shape"] == pytest.approx(forward["baselines"]["right-branching"])
    parts = (twin["parser"], twin["corpus"], forward["f1"]["sentence"], forward["reversal_gap"]["sentence"])
    assert all(own["interval"][0] < own["interval"][1] for own in parts)
    assert (found["parsers"][0]["verdict"], len(bbench.rows())) == ("right", 4)


@pytest.mark.parametrize(
    ("chance", "seeds"),
    [
        ("run.rng(), run.options", 2),
        ("run.rng().random()", 4),
        ("run.seed", 4),
        ("random.random()", 4),
        ("np.random.rand()", 4),
    ],
)
def test_only_a_parser_that_uses_no_chance_is_spared_its_other_seeds(write, chance, seeds):
    write("\n".join(map(" ".join, WORDS)))
    write(dedent(FAIR).replace("CHANCE", chance), "fair.py")
    results = api.run("text:in.txt", plugins=str(Path("fair.py").resolve()), seeds=4, twin=True, jobs=1)
    assert results.cells()["seeds"].tolist() == [seeds] * 2 and not results.unfinished
    cell = results.cells().iloc[0]
    assert cell["twin.parser.mean"] == 0 and cell["twin.corpus.interval"][0] > 0.3
    assert (cell["verdict"], cell["twin.verdict"]) == (
        ("right", "balanced") if seeds == 2 else ("undecided",) * 2
    )


@pytest.mark.slow
def test_a_later_twin_reuses_the_forward_runs_and_auto_decides_it(bbench, write):
    run = ("run", "--plugin", "leaning", "--corpus", "text:" + write("\n".join(map(" ".join, WORDS))))
    assert "--twin" in bbench(*run, "--seeds", 12).stdout
    assert "and 12 already done" in bbench(*run, "--seeds", "auto", "--twin").stderr
    found = bbench.json("summary", "results/local")
    assert [cell["seeds"] for cell in found["cells"]] == [12, 12]
    assert (found["cells"][0]["twin"]["verdict"], found["parsers"][0]["verdict"]) == ("right", "right")
    assert "Own part" in bbench("summary", "results/local", "--full", "--format", "markdown").stdout


def test_a_palindrome_is_its_own_twin(write):
    [cell] = (
        api.run("palindrome", plugins="left-branching", seeds=8, twin=True, jobs=1).cells().to_dict("records")
    )
    assert (cell["twin.parser.mean"], cell["twin.corpus.mean"]) == (-1, 0)


def test_ngram_at_w_and_two_minus_w_are_twins():
    right, even = tree("(a (b (c d)))"), tree("((a b) (c d))")
    weights = {1.8: right, 0.2: even, 1.4: right}
    runs = [
        run
        for w, own in weights.items()
        for run in planted_runs("balanced", f"ngram:L=4,M=2,w={w}", [own] * 8)
    ]
    summary = summary_of(runs)
    low, alone, high = (cell.twin for cell in summary.cells)
    assert (high.parser.mean, high.corpus.mean, low.corpus.mean, alone) == (0.5, 0.5, -0.5, None)
    assert (summary.parsers[0].verdict, len(summary.parsers[0].tested)) == ("right", 1)


@pytest.mark.slow
def test_the_report_draws_the_parts_and_the_baselines(bbench, write):
    corpora = [f"treebank:{write(BANK)},format=bare", "ngram:L=5,M=2,w=0.6", "ngram:L=5,M=2,w=1.4"]
    bbench(
        "run",
        "--plugin",
        "random-split",
        "--seeds",
        3,
        *(word for own in corpora for word in ("--corpus", own)),
    )
    page = (bbench.folder / bbench("report", "results/local").stdout.strip()).read_text()
    assert all(f"{name}.pdf" in page for name in ("figures/twins", "-f1", "-corpus-part"))
    assert "Excess [95%]" in page and "s part [95%]" in page


def test_a_deterministic_half_stands_for_every_seed_of_the_other(write):
    write("\n".join(map(" ".join, WORDS)))
    results = api.run("text:in.txt", plugins="right-branching", seeds=8, twin=True, jobs=1)
    forward, backward = (cell.runs for cell in results._summary.cells)
    chancy = [forward[0].model_copy(update={"seed": seed, "deterministic": False}) for seed in range(8)]
    assert summary_of(chancy + backward).cells[0].twin.evidence.verdict == "right"


def test_one_sentence_with_one_naming_is_no_evidence():
    runs = [
        run
        for spec in ("chain:L=4", "chain:L=4,reverse=true")
        for run in planted_runs("balanced", spec, [tree("(a (b (c d)))")] * 8, naming="fixed")
    ]
    evidence = summary_of(runs).cells[0].twin.evidence
    assert (evidence.verdict, evidence.too_few_sentences) == ("undecided", True)
