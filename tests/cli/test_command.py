"""The command line, as a user meets it."""

import csv
import io
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

BASELINES = ("run", "--plugin", "right-branching", "--plugin", "random-split", "--corpus", "ngram:L=10,M=2")


def stamps(bbench):
    return {path: path.stat().st_mtime_ns for path in bbench.folder.rglob("*.run.json")}


def test_run_summary_and_export_agree_and_keep_the_contract(bbench):
    printed = bbench.json(*BASELINES)
    assert printed == bbench.json("summary", "results/local")
    _, right = printed["cells"]
    expected = {"plugin": "right-branching", "engine": "native", "corpus": "ngram:L=10,M=2,w=1,N=3000"}
    expected |= {"epochs": 30, "seeds": 30, "failed": 0, "verdict": "right"}
    expected |= {metric: {"mean": 1, "se": 0} for metric in ("llp", "colless", "signed_colless")}
    assert printed["format"] == 1
    assert right.items() >= expected.items()

    rows = bbench.rows()
    contract = "format plugin engine corpus seed options status epochs epochs_run steps losses cpu_seconds"
    assert rows[0].keys() >= {*contract.split(), "trees", "untrained_trees", "provenance"}
    assert rows[0]["provenance"].keys() >= {"versions", "corpus_hash", "pin", "patches", "image", "device"}
    assert rows[-1]["trees"] == rows[-1]["untrained_trees"] == [[[start, 10] for start in range(9)]]
    assert sum(row["llp"] for row in rows[:30]) / 30 == pytest.approx(printed["cells"][0]["llp"]["mean"])
    table = list(csv.DictReader(io.StringIO(bbench("export", "results/local", "--format", "csv").stdout)))
    assert [json.loads(row["trees"]) for row in table] == [row["trees"] for row in rows]


def test_the_table_is_plain_and_fits_80_columns(bbench):
    shown = bbench(*BASELINES, "--corpus", "ngram:L=20,M=8,w=0.6", "--full").stdout
    assert "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 80
    assert "right-branching 30 leans right LLP 1.000 ± 0.000 ·····|····●" in " ".join(shown.split())
    for words in ("is not symmetric", "rests on one outcome", "(v0 (v1 (v2", "right-branching leans right 1"):
        assert words in " ".join(shown.split())


def test_a_terminal_gets_a_progress_bar(bbench):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "bbench", *BASELINES]
    settings = {"cwd": bbench.folder, "env": bbench.env | {"TERM": "xterm"}, "stdout": subprocess.DEVNULL}
    shown = b""
    with subprocess.Popen(command, stderr=theirs, **settings), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert "━" in shown.decode() and b"60/60 runs" in shown


def test_repeating_resumes_and_more_seeds_extend(bbench):
    bbench(*BASELINES, "--seeds", 4)
    before = stamps(bbench)
    planned = bbench.json(*BASELINES, "--seeds", 10, "--dry-run")
    assert [(cell["done"], cell["to_run"]) for cell in planned["cells"]] == [(4, 6), (4, 6)]
    assert stamps(bbench) == before
    assert "12 runs to do and 8 already done" in bbench(*BASELINES, "--seeds", 10).stderr
    assert len(stamps(bbench)) == 20 and before.items() <= stamps(bbench).items()
    assert bbench.json(*BASELINES, "--seeds", "3-3")["cells"][0]["seeds"] == 1


@pytest.mark.slow
def test_shards_merge_by_copying_into_the_whole(bbench):
    whole = bbench.json(*BASELINES, "--jobs", 1, "--out", "whole")
    for part in (1, 2):
        bbench(*BASELINES, "--shard", f"{part}/2", "--out", part)
        shutil.copytree(bbench.folder / str(part), bbench.folder / "merged", dirs_exist_ok=True)
    shutil.copytree(bbench.folder / "1", bbench.folder / "merged" / "a second copy")
    assert bbench.json("summary", "merged") == whole


def test_a_damaged_record_is_named_and_run_again(bbench):
    whole = bbench.json(*BASELINES, "--seeds", 3)
    cut, edited, empty = sorted(stamps(bbench))[:3]
    cut.write_text(cut.read_text()[:100])
    edited.write_text(edited.read_text().replace('"steps":0', '"steps":1'))
    empty.write_bytes(b"\xff\0")
    for done in (bbench("summary", "results/local"), again := bbench(*BASELINES, "--seeds", 3, "--json")):
        assert all(f"{path.name} is damaged" in done.stderr for path in (cut, edited, empty))
    assert json.loads(again.stdout) == whole


def test_a_newer_format_is_refused_and_left_alone(bbench):
    bbench(*BASELINES, "--seeds", 1)
    path = next(iter(stamps(bbench)))
    path.write_text('{"format": 3}')
    assert "Upgrade bbench" in bbench(*BASELINES, "--seeds", 1, status=2).stderr
    assert path.read_text() == '{"format": 3}'


def test_with_no_corpus_it_says_that_it_uses_the_quick_preset(bbench):
    done = bbench("run", "--plugin", "urnng", "--dry-run")
    assert "quick preset" in done.stderr and "bbench run --preset paper --plugin urnng" in done.stderr
    assert "12 runs to do" in done.stdout and "on this machine" in done.stdout
    assert list(bbench.folder.iterdir()) == []


def test_corpus_write_and_check(bbench):
    assert bbench("corpus", "write", "palindrome:L=2,M=1", "--split", "test").stdout == "v0 v1 v1 v0\n"
    first, second = (
        bbench("corpus", "write", "chain", "--seed", seed).stdout.splitlines() for seed in (0, 1)
    )
    assert first != second and sorted(first) == sorted(second) and len(first) == 3000
    checked = bbench.json("corpus", "check", "ngram:L=3,M=2")
    assert (checked["sequence_level"], checked["corpus_level"], checked["phi"]["v0"]) == (False, True, "v2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "--plugin", "[red]x"), "Unknown plugin '[red]x'"),
        (("run", "--preset", "all"), "figures, paper, quick"),
        (("run", "--set", "lr"), "KEY=VALUE"),
        (("run", "missing.toml"), "missing.toml"),
        (("run", "--slurm", "minutes=5"), "--executor slurm"),
        (("run", "--executor", "slurm", "--slurm", "queue=a"), "partition"),
        (("run", "--plugin", "balanced", "--out", "/dev/null/x"), "Choose another --out"),
        (("summary", "."), "holds no runs"),
    ],
)
def test_a_mistake_gets_one_message(bbench, arguments, message):
    done = bbench(*arguments, status=2)
    assert message in done.stderr and done.stdout == ""
    assert list(bbench.folder.iterdir()) == []


@pytest.mark.parametrize("arguments", [["--help"], ["plugin", "list"], ["summary", "results/local"]])
def test_torch_is_not_loaded(bbench, arguments):
    bbench(*BASELINES, "--seeds", 1)
    bbench.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {line.rpartition("|")[2].strip() for line in bbench(*arguments).stderr.splitlines()}
    assert "typer" in imported and "torch" not in imported


def test_the_three_parsers_train_and_say_when_they_cannot(bbench):
    tiny = ("--seeds", 2, "--epochs", 2, "--jobs", 1, "--set", "batch_size=4")
    shown = bbench("run", "--corpus", "ngram:L=5,M=2,N=12", "--corpus", "palindrome:N=12", *tiny).stdout
    assert all(words in " ".join(shown.split()) for words in ("took no training step", "2 words or fewer"))
    for row in bbench.rows():
        idle = row["plugin"] == "diora" and row["corpus"].startswith("ngram")
        assert (row["status"], row["steps"], len(row["losses"])) == (("ok", 0, 0) if idle else ("ok", 6, 2))
        assert row["trees"] == row["untrained_trees"] or not idle
