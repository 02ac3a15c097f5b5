"""A plugin may fail on a sentence. What it loses can neither hide a lean nor make one."""

import pytest

import bbench as api
from bbench import Tree
from bbench.statistics.samples import sample
from bbench.statistics.verdicts import Design, weigh
from bbench.util.seeding import stream

PARSE = """
@hookimpl
def bbench_parse(sentences, run):
    rng = run.rng()
    return [{} if (at, run.seed) == (3, 1) else random_tree(len(s), rng) for at, s in enumerate(sentences)]
"""
LENGTH, SENTENCES = 8, 40
RIGHT = Tree.from_splits(LENGTH, lambda start, end: start + 1)


@pytest.mark.parametrize("failure", ["None", "[(0, 2), (1, 3)]"])
def test_one_bad_tree_loses_its_sentence_and_not_its_seed(failure, source, write):
    plugin = write(source(PARSE.format(failure)), "mine.py")
    write("".join(f"{at} a b c d e\n" for at in range(20)))
    results = api.run("text:in.txt", plugins=plugin, seeds=8, twin=True, jobs=1, out="out")
    rows = results.runs()
    assert results.failed == 0 and sorted(rows["lost_sentences"])[-3:] == [[], [3], [3]]
    assert list(rows["untrained_lost_sentences"]) == list(rows["lost_sentences"])
    assert rows["llp"].notna().all() and rows["untrained_llp"].notna().all()
    assert results.as_json()["cells"][0]["twin"]["lost_sentences"] == 1
    printed = " ".join(results.table("terminal", full=True).split())
    assert "Lost: 1 of 20 sentences" in printed
    assert ("Invalid tree for test sentence 4" in printed) == (failure != "None")


def seeds(count, loses, lean=0.0):
    """Random trees, of which a share `lean` branch right. `loses(tree, place, rng)` says which are lost."""
    for seed in range(count):
        rng = stream(seed, "lost sentences")
        trees = [
            RIGHT if rng.random() < lean else Tree.from_splits(LENGTH, lambda i, j: rng.integers(i + 1, j))  # noqa: B023
            for _ in range(SENTENCES)
        ]
        yield sample(trees, (), [place for place, tree in enumerate(trees) if loses(tree, place, rng)])


DESIGNS = pytest.mark.parametrize("design", [Design(), Design(sequential=True), Design(sampled=True)])


@DESIGNS
@pytest.mark.parametrize(
    "loses",
    [
        lambda tree, place, rng: api.shape(tree).signed_colless > 0 and rng.random() < 0.5,
        lambda tree, place, rng: (1, 3) in tree.spans,
    ],
)
def test_failing_on_some_shapes_makes_no_alarm(loses, design):
    assert not weigh(list(seeds(40, loses)), design).biased


@DESIGNS
def test_failing_where_it_leans_hides_nothing(design):
    found = weigh(list(seeds(60, lambda tree, place, rng: tree == RIGHT, lean=0.15)), design)
    assert found.verdict == "undecided" and found.out_of_reach


@DESIGNS
def test_a_clear_lean_outweighs_a_few_losses(design):
    assert (
        weigh(list(seeds(16, lambda tree, place, rng: rng.random() < 0.05, 0.5)), design).verdict == "right"
    )


def test_a_rare_loss_leaves_a_fair_parser_balanced():
    found = weigh(list(seeds(60, lambda tree, place, rng: rng.random() < 0.002)), Design(sequential=True))
    assert found.lost_sentences and found.verdict == "balanced"


def test_auto_stops_when_lost_seeds_put_every_verdict_out_of_reach(source, write):
    crash = "@hookimpl\ndef bbench_parse(sentences, run):\n    return {}"
    trees = "[None if run.seed % 8 == 3 else random_tree(20, run.rng())]"
    with pytest.warns(match="runs failed"):
        results = api.run(
            "ngram:N=20",
            plugins=write(source(crash.format(trees)), "mine.py"),
            seeds="auto",
            jobs=1,
            out="out",
        )
    [parser] = results.as_json()["parsers"]
    assert parser["verdict"] == "undecided" and parser["planned"] < 50
    assert "puts every verdict out of reach" in parser["caveats"][0]


def test_it_goes_on_while_a_lean_could_outweigh_the_lost_seeds():
    def evidence(leaning_seeds):
        fair, right = (list(seeds(32, lambda *_: False, lean)) for lean in (0, 1))
        samples = [right[seed] if seed in leaning_seeds else fair[seed] for seed in range(32)]
        return weigh(
            [None if seed % 8 == 0 else samples[seed] for seed in range(32)], Design(sequential=True)
        )

    assert evidence([]).settled
    leaning = evidence([5, 13, 21, 29])
    assert leaning.verdict == "undecided" and not leaning.settled
