"""Parsers that were made to fool the verdict, through the real command."""

import json
import shutil
import signal

import pytest

from support import wait_until

HEAD = """
    import time, zlib
    from pathlib import Path
    from bbench import Checkpoint, Parser, Tree, hookimpl

    @hookimpl
    def bbench_describe():
        return Parser(name="mine", seed_globals=False)

    def one_way(sentences, right):
        return [Tree.from_splits(len(s), lambda i, j: i + 1 if right else j - 1) for s in sentences]
"""
#: It takes many seeds at once, checks that training and test agree, and leans to the side of its larger id.
BY_NAMES = """
    @hookimpl
    def bbench_train(data, runs):
        yield Checkpoint(data)

    @hookimpl
    def bbench_parse(model, sentences, runs):
        for corpus in model:
            assert all(corpus.vocabulary[v] == word for s in sentences for v, word in zip(s.ids, s.words))
            assert f" {' '.join(corpus.train[0].words)} " in f" {' '.join(sentences[0].words)} "
        return [one_way(sentences, sentences[0].ids[0] < sentences[0].ids[-1]) for run in runs]
"""
#: The odd seeds branch right, and do what the file `odd` says.
TWO_MODES = """
    @hookimpl
    def bbench_train(run):
        yield Checkpoint(None)
        mood = Path("odd").read_text() if run.seed % 2 else ""
        time.sleep(600 * (mood == "hang" and run.seed > 14))
        yield Checkpoint(None, float("nan") if mood == "fail" else 1.0)
        yield Checkpoint(None, 2.0 if mood == "rise" else 0.5)

    @hookimpl
    def bbench_parse(sentences, run):
        return one_way(sentences, run.seed % 2 and Path("odd").read_text() != "hang")
"""
SMALL = "ngram:L=8,M=3,N=60"
RUN = ("run", "--plugin", "mine", "--corpus", SMALL)


def flat(text):
    return " ".join(text.split())


@pytest.mark.slow
def test_each_seed_gets_the_naming_that_corpus_write_prints(bbench):
    bbench.install("mine", HEAD + BY_NAMES)
    [cell] = bbench.json(*RUN, "--seeds", 12, "--jobs", 1)["cells"]
    assert (cell["naming"], cell["seeds"], cell["verdict"]) == ("own", 12, "undecided")
    for row in bbench.rows()[:4]:
        words = bbench("corpus", "write", SMALL, "--split", "test", "--seed", row["seed"]).stdout.split()
        assert row["llp"] == (words[0] < words[-1])


def test_a_program_gets_its_seeds_naming(bbench):
    (bbench.folder / "mine.toml").write_text(
        'name = "mine"\nparse = ["sh", "-c", "tee {seed}.seen | sed \'s/.*/(&)/\'"]\n'
    )
    bbench("run", "--plugin", "mine.toml", "--corpus", SMALL, "--seeds", "3-3")
    written = bbench("corpus", "write", SMALL, "--split", "test", "--seed", 3).stdout
    assert (bbench.folder / "3.seen").read_text() == written != "v0 v1 v2 v3 v4 v5 v6 v7\n"


def test_a_symmetric_text_counts_only_for_a_parser_that_ignores_names(bbench):
    bbench.install("mine", HEAD + BY_NAMES.replace("assert f", "f"))
    (bbench.folder / "in.txt").write_text("a b c d\n")
    run = ("run", "--plugin", "mine", "--plugin", "right-branching", "--corpus", "text:in.txt", "--seeds", 8)
    assert [own["verdict"] for own in bbench.json(*run)["parsers"]] == ["undecided", "right"]
    assert "never renamed" in flat(bbench(*run).stdout)


@pytest.mark.slow
def test_failed_seeds_are_beside_the_verdict_everywhere(bbench):
    bbench.install("mine", HEAD + TWO_MODES)
    (bbench.folder / "odd").write_text("fail")
    found = bbench.json(*RUN, "--seeds", 16, status=1)
    assert [(own["verdict"], own["failed"]) for own in found["cells"] + found["parsers"]] == [
        ("undecided", 8)
    ] * 2
    shown = flat(bbench("summary", "results/local", "--full", "--expect", "left", status=3).stdout)
    assert "mine 8 (8 failed)" in shown and "8 failed of 16 runs" in shown.partition("On each")[0]
    assert "| 8 (8 failed) |" in bbench("summary", "results/local", "--full", "--format", "markdown").stdout
    page = (bbench.folder / bbench("report", "results/local").stdout.strip()).read_text()
    assert "8 failed of 16 runs" in page.partition("<details")[0]
    assert bbench.json(*RUN, "--seeds", "auto", "--out", "auto", status=1)["cells"][0]["planned"] == 8


@pytest.mark.slow
def test_an_interrupted_folder_and_its_export_know_what_is_missing(bbench):
    bbench.install("mine", HEAD + TWO_MODES)
    (bbench.folder / "odd").write_text("hang")
    with bbench.start(*RUN, "--corpus", "palindrome", "--seeds", 40, "--jobs", 1) as process:
        wait_until(lambda: len(list(bbench.folder.rglob("*.run.json"))) == 15)
        process.send_signal(signal.SIGTERM)
        process.communicate()
    found = bbench.json("summary", "results/local")
    assert [(own["seeds"], own["missing"], own["verdict"]) for own in found["cells"]] == [
        (15, 25, "undecided"),
        (0, 40, "undecided"),
    ]
    assert "65 missing of 80 runs" in flat(bbench("summary", "results/local").stdout)
    (bbench.folder / "runs.jsonl").write_text(bbench("export", "results/local").stdout)
    assert bbench.json("summary", "runs.jsonl") == found
    assert (
        "65 missing of 80 runs" in (bbench.folder / bbench("report", "runs.jsonl").stdout.strip()).read_text()
    )


def test_a_shard_that_never_arrived(bbench):
    run = ("run", "--plugin", "left-branching", "--corpus", SMALL, "--shard", "1/2")
    assert bbench.json(*run)["cells"][0]["verdict"] == "undecided"
    for plan in bbench.folder.rglob("*.plan.json"):  # as in a folder of the first release
        plan.unlink()
    [cell] = bbench.json("summary", "results/local")["cells"]
    assert (cell["missing"], cell["verdict"]) == (14, "undecided")


@pytest.mark.slow
def test_a_loss_that_rises_is_noted_beside_the_verdict_and_by_the_check(bbench):
    bbench.install("mine", HEAD + TWO_MODES.replace('if run.seed % 2 else ""', ""))
    (bbench.folder / "odd").write_text("rise")
    assert "above where it began in 3 of 3 seeds" in flat(bbench(*RUN, "--seeds", 3, "--full").stdout)
    checks = {own["check"]: own["status"] for own in bbench.json("plugin", "check", "mine")["checks"]}
    assert checks["the loss does not rise"] == "warning"


@pytest.mark.slow
def test_urnngs_changing_objective_is_no_rise(bbench):
    [cell] = bbench.json(
        "run", "--plugin", "urnng", "--corpus", "ngram:L=6,M=4,N=24", "--seeds", 1, "--epochs", 3
    )["cells"]
    first, *_, last = bbench.rows()[0]["losses"]
    assert last > 1.05 * first and cell["loss_rose"] == 0


@pytest.mark.slow
def test_auto_stops_when_decided_and_resumes(bbench):
    corpora = ("--corpus=ngram", "--corpus=palindrome")
    audit = ("run", "--preset=audit", *corpora, "--plugin=random-split", "--plugin=right-branching")
    whole = bbench.json(*audit, "--jobs", 1, "--out", "whole", "--expect", "balanced", status=3)
    assert [own["verdict"] for own in whole["parsers"]] == ["balanced", "right"]
    assert [35 <= own["seeds"] < 200 for own in whole["cells"]] == [True, False] * 2
    assert whole["cells"][1]["seeds"] == 8

    assert "--seeds auto:100" in flat(bbench(*audit, "--seeds", "auto:13").stdout)
    bbench(*audit, "--seeds", "auto:14", "--out", "part")
    for lost in sorted(bbench.folder.glob("part/runs/random*/1[13].run.json")):
        lost.unlink()
    assert bbench.json(*audit, "--jobs", 2, "--out", "part") == whole == bbench.json("summary", "part")
    assert "0 runs to do" in bbench(*audit[:5], "--out", "part", "--expect", "balanced").stderr

    fixed = ("run", "--plugin", "right-branching", "--corpus", "ngram", "--seeds", 8)
    for folder in ("part", "new"):  # a command has its own test, whatever the folder holds
        assert bbench.json(*fixed, "--out", folder)["cells"][0]["direction_p"] == 2 / 2**8


@pytest.mark.parametrize(
    ("flags", "message"),
    [(("--seeds", "auto:3"), "limit of 8"), (("--seeds", "auto", "--shard", "1/2"), "no shards")],
)
def test_auto_refusals(bbench, flags, message):
    assert message in bbench("run", "--plugin", "balanced", *flags, status=2).stderr


@pytest.mark.slow
def test_packed_folders_resume_and_merge(bbench):
    run = ("run", "--plugin", "random-split", "--corpus", SMALL)
    whole = bbench.json(*run, "--seeds", 9, "--out", "whole")
    for seeds in ("0-3", "4-6"):
        bbench(*run, "--seeds", seeds, "--out", seeds)
        bbench("pack", seeds)
        shutil.copytree(bbench.folder / seeds, bbench.folder / "merged", dirs_exist_ok=True)
    assert not list((bbench.folder / "merged").rglob("*.run.json"))
    again = bbench(*run, "--seeds", 9, "--out", "merged", "--json")
    assert "2 runs to do and 7 already done" in again.stderr and json.loads(again.stdout) == whole
    bbench("pack", "merged", "--no-words")
    [pack] = (bbench.folder / "merged").rglob("*.runs.jsonl.xz")
    assert "v0" not in bbench("export", "merged").stdout
    pack.write_bytes(pack.read_bytes()[:-30])
    assert "is damaged" in bbench(*run, "--seeds", 9, "--out", "merged").stderr
