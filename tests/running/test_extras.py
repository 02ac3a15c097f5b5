"""One training for many ways of parsing; --track; --keep-models and parse; and trees made elsewhere."""

import numpy as np
import pytest

import bbench as api
from bbench import UsageError

CORPUS = "ngram:L=6,M=3,N=64"
COUNTING = """
from typing import Annotated
from bbench import PARSE_ONLY

class Own(Options):
    turn: Annotated[int, PARSE_ONLY] = 1
    peek: bool = False

@hookimpl
def bbench_train(run):
    print("trained", file=open(__file__ + ".log", "a"))
    run.options.peek and run.options.turn
    for epoch in range(99):
        yield Checkpoint({"epoch": epoch}, -epoch if epoch else None)

@hookimpl
def bbench_parse(model, sentences, run):
    right = model["epoch"] >= run.options.turn
    return [Tree.from_splits(len(own), lambda i, j: i + 1 if right else j - 1) for own in sentences]

@hookimpl
def bbench_get_weights(model):
    return model

@hookimpl
def bbench_set_weights(model, weights):
    return model if "FORGET" in os.environ else weights
"""


@pytest.fixture
def run(tmp_path):
    return lambda plugins, corpus=CORPUS, out="out", **settings: api.run(
        corpus, plugins=plugins, **{"seeds": 2, "epochs": 3, "jobs": 1} | settings, out=tmp_path / out
    )


def test_a_sweep_of_a_parsing_option_trains_once_and_each_is_tracked(run, source, write_plugin):
    plugin = write_plugin(source(COUNTING))
    rows = run(plugin, sweep={"turn": [1, 3, 9]}, track=True).runs()
    tracks = {(row.options["turn"], *row.llp_by_epoch) for row in rows.itertuples()}
    assert tracks == {(1, 0, 1, 1, 1), (3, 0, 0, 0, 1), (9, 0, 0, 0, 0)} and len(rows) == 6
    with open(f"{plugin}.log") as log:
        assert len(log.readlines()) == 2
    with pytest.warns(match="'turn' is PARSE_ONLY"):
        run(plugin, options={"peek": True}, seeds=1)


def test_a_program_trains_once_for_an_option_that_train_does_not_take(run, write_plugin, tmp_path):
    plugin = write_plugin(
        f"""
        name = "mine"
        train = ["sh", "-c", "echo {{epochs}} >> {tmp_path}/log"]
        parse = ["awk", '{{ printf "{{form}}", $1, $2, $3 }}']
        options = {{form = "(%s (%s %s))"}}
        """,
        "mine.toml",
    )
    cells = run(
        plugin, "ngram:L=3,M=2,N=4", seeds=1, sweep={"form": ["(%s (%s %s))", "((%s %s) %s)"]}
    ).cells()
    assert sorted(cells["llp.mean"]) == [0, 1] and (tmp_path / "log").read_text() == "0\n3\n"
    with pytest.raises(UsageError, match="Leave --track out"):
        run(plugin, track=True)
    with pytest.raises(UsageError, match="bbench_get_weights"):
        run(plugin, keep_models=True)


@pytest.mark.slow
def test_the_native_parsers_give_the_same_results_when_tracked_and_kept_and_parse_again(run, tmp_path):
    words = np.random.default_rng(0).choice(list("abcdefg"), (20, 5))
    (file := tmp_path / "text.txt").write_text("".join(" ".join(own) + "\n" for own in words))
    settings = {
        "plugins": ["diora", "prpn", "urnng", "pcfg"],
        "corpus": f"text:{file}",
        "options": {"batch_size": 10, "prpn.lr": 0.05},
    }
    plain = run(**settings, sweep={"decoder": ["unbiased"]}).runs()
    results = run(**settings, sweep={"decoder": ["authors", "unbiased"]}, track=True, keep_models=True)
    rows = results.runs().set_index(["cell", "seed"])
    for before in plain.itertuples():
        after = rows.loc[before.cell, before.seed]
        assert (after.trees, after.losses) == (before.trees, before.losses) and before.llp_by_epoch is None
        assert (len(after.llp_by_epoch), after.llp_by_epoch[::3]) == (4, [before.untrained_llp, before.llp])
    for label in results.cells()["label"]:
        stored = list(map(str, results.trees(parser=label, seed=1)))
        assert list(map(str, results.parse(words.tolist(), parser=label, seed=1))) == stored
    with pytest.raises(UsageError, match="Several cells have models"):
        results.parse("a b c")
    with pytest.warns(match="never met 1 of the 3 words, such as 'z'"):
        assert results.parse("a z c", parser="pcfg")[0].words == ("a", "z", "c")


def test_parse_prints_a_line_for_each_line_and_refuses_a_model_that_is_not_put_back(bbench, source, write):
    write(source(COUNTING), "mine.py")
    bbench("run", "--plugin", "mine.py", "--corpus", CORPUS, "--seeds", 1, "--epochs", 2, "--keep-models")
    write("\ufeffv0\tv1  (\r\n\r\nv2\r\n")
    assert bbench("parse", "results/local", "in.txt").stdout == "(v0 (v1 -LRB-))\n\nv2\n"
    words = bbench("corpus", "write", CORPUS, "--split", "test", "--seed", 0).stdout.split()
    assert bbench(
        "export", "results/local", "--format", "trees"
    ).stdout == "({} ({} ({} ({} ({} {})))))\n".format(*words)
    bbench.env["FORGET"] = "1"
    assert "leave some weights out" in bbench("parse", "results/local", "in.txt", status=2).stderr


@pytest.fixture
def elsewhere(run, source, write_plugin, write):
    """A run of a parser, and its trees as one file for each seed."""

    def made(corpus):
        results = run(write_plugin(source()), corpus, seeds=8)
        label = results.cells()["corpus_label"][0]
        trees = ("".join(f"{own}\n" for own in results.trees(corpus=label, seed=seed)) for seed in range(8))
        return results, [write(own.upper(), f"{seed}.txt") for seed, own in enumerate(trees)]

    return made


@pytest.mark.parametrize("corpus", [CORPUS, "treebank:gold.txt,reverse=false"])
def test_trees_from_elsewhere_get_the_verdict_that_the_run_got(corpus, elsewhere, write):
    write("(a (b (c d)))\n((a b) (c (d e)))\n(((b a) c) e)\n", "gold.txt")
    results, files = elsewhere(corpus)
    ours, theirs = api.verdict(files, corpus).cells(), results.cells()
    names = [
        name for name in theirs if name.startswith(("verdict", "llp", "direction", "mirror", "f1", "exc"))
    ]
    assert ours[names].equals(theirs[names]) and len(names) >= 6


@pytest.mark.slow
def test_verdict_refuses_other_seeds_words_and_writes_the_report(bbench, elsewhere, write):
    _, files = elsewhere(CORPUS)
    with pytest.raises(UsageError, match=r"1.txt, line 1: .* of seed 0 is .*in order from seed 0"):
        api.verdict(files[1:], CORPUS)
    with pytest.raises(UsageError, match="given 2 times"):
        api.verdict([files[0], files[0]], CORPUS)
    with pytest.raises(UsageError, match="line 1"):
        api.verdict([write("(<unk> (<unk> (<unk> (<unk> (<unk> <unk>)))))")], CORPUS)
    shown = bbench(
        "verdict", *files, "--corpus", f"{CORPUS},name=toy", "--name", "theirs", "--out", "kept"
    ).stdout
    assert (
        shown.startswith("theirs has a lean of")
        and " on toy" in shown
        and bbench("summary", "kept").stdout == shown
    )
    page = (bbench.folder / "kept/report.html").read_text()
    assert "run outside bbench" in page and "no training step" not in page
    write(bbench("export", "kept").stdout, "kept.jsonl")
    assert api.load_results("kept.jsonl").cells().equals(api.load_results("kept").cells())
