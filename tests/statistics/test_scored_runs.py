"""Runs on users' corpora: F1, the reversal gap and the Python API."""

import os
import re
from pathlib import Path

import pytest
from scipy.stats import ttest_rel

import bbench as api

RIGHT = "(S a (X b (X c d)))\n(S (X a b) (X c (X d e)))\n(S b a)\n"


def test_the_reversal_gap_of_a_parser_that_always_branches_right(bbench, write):
    shown = bbench(
        "run", "--corpus", f"treebank:{write(RIGHT)}", "--plugin", "right-branching", "--seeds", 3, "--full"
    ).stdout
    assert re.search(r"Reversal gap\n.*\nright-branching .* \+0\.667 \[-1\.000, \+1\.000\]\n", shown)
    assert "Punctuation is kept" in " ".join(shown.split())
    os.remove("in.txt")
    forward, twin = bbench.json("summary", "results/local")["cells"]
    assert (forward["reversed"], twin["reversed"], twin["reversal_gap"]) == (False, True, None)
    assert (forward["f1"]["sentence"]["mean"], forward["f1"]["corpus"]["mean"]) == pytest.approx(
        (5 / 6, 4 / 5)
    )
    assert (
        twin["f1"]["sentence"]["mean"]
        == forward["baselines"]["left-branching"]["sentence"]
        == pytest.approx(1 / 6)
    )


def test_the_gap_pairs_the_seeds_that_both_directions_have(write):
    write(RIGHT)
    api.run("treebank:in.txt,reverse=false", plugins="random-split", seeds=8, jobs=1)
    api.run("treebank:in.txt,reverse=true", plugins="random-split", seeds=range(3, 10), jobs=1)
    both = api.load_results("results/local").cells().loc[0, "reversal_gap.sentence.interval"]
    for plan in Path("results").rglob("*.plan.json"):  # without the gold trees it covers only the seeds
        plan.unlink()
    results = api.load_results("results/local")
    by_seed = results.runs().pivot(index="seed", columns="corpus", values="sentence_f1").dropna()
    expected = ttest_rel(by_seed["treebank:in.txt"], by_seed["treebank:in.txt,reverse=true"])
    cell = results.cells().iloc[0]
    assert cell["reversal_gap.seeds"] == 5
    assert cell["reversal_gap.sentence.interval"] == pytest.approx(tuple(expected.confidence_interval()))
    assert both[0] < expected.confidence_interval().low < expected.confidence_interval().high < both[1]


@pytest.mark.slow
def test_an_edited_file_is_another_corpus_and_no_twin(bbench, write):
    flags = ("--plugin", "right-branching", "--seeds", 1, "--jobs", 1)
    bbench("run", "--corpus", "treebank:" + write("(a (b c))") + ",reverse=true", *flags)
    write("((a b) c)")
    bbench("run", "--corpus", "treebank:in.txt,reverse=false", *flags)
    assert "No reversal gap" in bbench("summary", "results/local", "--full").stdout
    bbench("run", "--corpus", "treebank:in.txt", *flags)
    cells = bbench.json("summary", "results/local")["cells"]
    assert sorted((own["superseded"], own["corpus_label"][:33]) for own in cells) == [
        (False, "treebank:in.txt"),
        (False, "treebank:in.txt reversed (content"),
        (True, "treebank:in.txt reversed (content"),
    ]
    assert api.load_results("results/local").cells().loc[0, "reversal_gap.sentence.mean"] == -1


def test_other_epochs_are_no_twin(write):
    write(RIGHT)
    for reverse, epochs in (False, 1), (True, 2):
        api.run(f"treebank:in.txt,reverse={reverse}", plugins="balanced", seeds=1, epochs=epochs, jobs=1)
    assert api.load_results("results/local").cells()["reversal_gap"].isna().all()


def test_only_the_mirror_counts_toward_the_overall_verdict(write):
    write("a b c\na c d d\n")
    results = api.run(["mirror:in.txt", "text:in.txt"], plugins=["left-branching"], seeds=8, jobs=1)
    assert results.cells()["symmetric"].tolist() == [True, False]
    [parser] = results.parsers().to_dict("records")
    assert (parser["tested_corpora"], parser["other_corpora"], parser["verdict"]) == (1, 1, "left")


@pytest.mark.parametrize("engine", ["native", "upstream"])
def test_the_three_parsers_train_on_a_file(write, engine):
    if engine == "upstream" and not os.environ.get("BBENCH_SOURCES"):
        pytest.skip("BBENCH_SOURCES does not name the authors' code")
    write("a b c\nb c d\nz\nf(x) <s> <unk> c\n" * 3), write("a b c\nz\nnew c b a\n", "held.txt")
    options = {"batch_size": 2}
    runs = api.run(
        "text:in.txt,test=held.txt", seeds=1, epochs=1, options=options, engine=engine, jobs=1
    ).runs()
    assert runs["status"].tolist() == ["ok"] * 3
    assert (runs["steps"] > 0).all()
    assert [[len(spans) for spans in trees] for trees in runs["trees"]] == [[2, 0, 3]] * 3


def test_the_example_in_the_api_page(write, capsys):
    write(RIGHT, "gold.ptb"), write(RIGHT, "parsed.txt")
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    assert "F1(sentence=1.0, corpus=1.0)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("train", "message"), [(["a b c"], "a list of words"), ([], "needs training and test")]
)
def test_a_corpus_made_wrongly_in_a_notebook(write, train, message):
    with pytest.raises(api.UsageError, match=message):
        api.run(api.Corpus.from_words("mine", train, [["a", "b", "c"]]), plugins="balanced")
