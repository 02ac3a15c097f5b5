"""Parsers with the faults of real code do not pass the audit, and each is told what is wrong."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

import audits
from bbench import Tree, decoders, load_corpus, run
from bbench.running.agenda import planned
from bbench.running.experiment import Experiment
from bbench.running.grid import cells_of
from bbench.statistics.samples import sample
from bbench.statistics.structure import Excess, Measure, beyond_shape, finds_structure
from bbench.statistics.verdicts import Design, Evidence, overall, weigh
from bbench.trees.f1 import matches, score
from bbench.trees.forest import Forest
from bbench.trees.formats.parse import is_mark
from bbench.trees.stretches import Stretches
from bbench.util.seeding import stream
from support import results_of, tree

GRAMMAR = "grammar:N=100"


def noise(n, rng):
    return Tree.from_splits(n, lambda start, end: start + 1 + int(rng.random() * (end - start - 1)))


def right(n):
    return Tree(n, [(start, n) for start in range(n - 1)])


@cache
def cells(corpus):
    return cells_of(Experiment(plugins=["prpn"], corpora=[corpus]))


def results(parse, seeds=10, corpus=GRAMMAR, lost=(), **fields):
    """`parse(corpus, place, rng)` gives a tree. The runs are planted."""
    records, plans = [], []
    for cell in cells(corpus):
        plans.append(planned(cell, range(seeds)))
        for seed in (seed for seed in range(seeds) if seed not in lost):
            rng, gold = stream(seed, cell.corpus.spec), cell.corpus.gold
            trees = [parse(cell.corpus, at, rng) for at in range(len(cell.corpus.test))]
            outcome = {"status": "ok", "trees": Forest.of(trees), "f1": gold and score(trees, gold.trees)}
            outcome |= {"seed": seed, "untrained_trees": outcome["trees"], **fields}
            records.append(plans[-1].header.record(**outcome))
    return results_of(records, plans)


def words(found):
    return " ".join(found.table("terminal", full=True).split())


@pytest.mark.parametrize(
    ("kind", "faulty"),
    [
        ("long sentences (over 20 words)", lambda sentence, known: len(sentence) > 20),
        ("sentences with an unknown word", lambda sentence, known: not known.issuperset(sentence.ids)),
        pytest.param("short sentences (under 6 words)", lambda it, _: len(it) < 6, marks=pytest.mark.slow),
        pytest.param(
            "sentences with punctuation (a comma)", lambda it, _: "," in it.words, marks=pytest.mark.slow
        ),
        ("sentences with a quotation mark", lambda it, _: not set("\"'“「『`").isdisjoint(it.words)),
        (None, lambda sentence, known: True),
    ],
)
def test_the_summary_names_the_kind_of_sentence(kind, faulty):
    known = {v for sentence in cells(GRAMMAR)[0].corpus.train for v in sentence.ids}

    def parse(corpus, at, rng):
        n = len(corpus.test[at])
        return right(n) if faulty(corpus.test[at], known) and rng.random() < 0.7 else noise(n, rng)

    found = results(parse, 8)
    twin = found.as_json()["cells"][0]["twin"]
    assert (twin["verdict"], twin["shows_in"] and twin["shows_in"]["kind"]) == ("right", kind)
    assert (f"It shows in {kind or ''}" in words(found)) == bool(kind)


def test_balance_must_hold_in_each_kind():
    """An eighth of the seeds lean in a tenth of the sentences, which is too little for any alarm."""
    members = np.arange(40) < 4
    samples = [
        sample([right(12) if on and seed % 8 == 7 else noise(12, rng) for on in members])
        for seed in range(48)
        if (rng := stream(seed, "kinds"))
    ]
    assert weigh(samples, Design(sequential=True)).verdict == "balanced"
    found = weigh(samples, Design(sequential=True, kinds={"these": members, "those": ~members}))
    assert (found.verdict, found.unproven, found.settled) == ("undecided", "these", False)


def test_an_alarm_that_fails_the_correction_blocks_nothing():
    fair = Evidence(Design(sequential=True, family=3), 50, 0, {}, within_margin=True)
    chance, real = replace(fair, direction_p=0.02), replace(fair, direction_p=0.008)
    assert (chance.verdict, chance.settled, overall([chance, fair, fair])) == ("left", True, "balanced")
    assert overall([replace(fair, mirror_p=0.02), fair, fair]) == "balanced"
    assert overall([replace(fair, earlier=chance), fair, fair]) == "balanced"
    assert overall([real, fair, fair]) == overall([chance]) == "left"
    for doubt in ({"within_margin": False}, {"earlier": real}, {"possible": frozenset(["left"])}):
        assert overall([replace(chance, **doubt), fair, fair]) == "undecided"


def test_flat_trees_get_no_verdict():
    found = results(lambda corpus, at, rng: Tree(8, [(0, 8)]), 40, "palindrome:L=4")
    assert found.unmet("balanced") and found.as_json()["cells"][0]["flat"]
    assert "No verdict: 100% of its trees are flat" in words(found)


@pytest.mark.parametrize("untrained", [None, Forest.of([right(8)])])
def test_training_that_changed_no_tree_is_told(untrained):
    fields = {"steps": 100} | ({"untrained_trees": untrained} if untrained else {})
    found = results(lambda corpus, at, rng: noise(8, rng), 4, "palindrome:L=4", **fields).as_json()
    assert found["cells"][0]["unchanged"] == (not untrained)
    assert ("training changed no tree" in found["parsers"][0]["caveats"]) == (not untrained)


def test_consistency_is_what_its_definition_says():
    rng, lengths = stream(0, "trees"), [5, 9, 5, 5, 9, 9, 9, 4, 4]
    one, other = ([noise(n, rng) for n in lengths] for _ in range(2))

    def f1(a, b):
        return matches(one[a], other[b]) / (lengths[a] - 2)

    beyond = [
        f1(a, a) - np.mean([f1(a, b) for b, m in enumerate(lengths) if m == n and b != a])
        for a, n in enumerate(lengths)
    ]
    shares = beyond_shape(Forest.of(one), Forest.of(other), np.ones(9, dtype=bool))
    assert shares.mean() == pytest.approx(np.mean(beyond)) and shares.mean() != 0


def by_words(corpus, at, rng, share=0.6):
    sentence = corpus.test[at]
    return noise(len(sentence), stream(0, str(sentence.words)) if rng.random() < share else rng)


def test_consistency_is_reported_and_decides_nothing(write):
    lines = [" ".join([str(at), *"abcdefghijklmno"[: 11 + at % 3], "\n"]) for at in range(90)]
    found = results(by_words, corpus=f"text:{write(''.join(lines))}", steps=1)
    summary = found.as_json()
    assert summary["cells"][0]["consistency"]["interval"][0] > 0.1
    assert summary["parsers"][0]["finds_structure"] is None
    assert "takes gold trees" in found.unmet("structure")[0]


def partly_gold(share):
    return lambda corpus, at, rng: (
        corpus.gold.trees[at] if rng.random() < share else noise(len(corpus.test[at]), rng)
    )


def at_marks(corpus, at, rng):
    beside_a_mark = [is_mark(one) or is_mark(other) for one, other in pairwise(corpus.test[at].words)]
    return decoders.split(9 * np.array(beside_a_mark) + rng.random(len(beside_a_mark)))


@pytest.mark.parametrize(
    ("parse", "lost", "finds"),
    [
        (partly_gold(0.25), (), True),
        (partly_gold(0.25), range(2, 8), None),
        (partly_gold(0.02), (), False),
        (by_words, (), False),  # steady, and unrelated to the gold trees
        (at_marks, (), False),
    ],
)
def test_only_an_excess_beyond_the_marks_is_structure(parse, lost, finds):
    summary = results(parse, 8, lost=lost).as_json()
    assert summary["parsers"][0]["finds_structure"] is finds
    cell = summary["cells"][0]
    if finds:
        assert (
            min(cell["excess"]["sentence"]["interval"][0], cell["excess_between_marks"]["interval"][0]) > 0.05
        )
    if parse is at_marks:
        assert cell["excess"]["sentence"]["mean"] > 0.05 > cell["excess_between_marks"]["interval"][1]


def test_a_stretch_has_the_parts_of_the_spans_that_lie_within_it():
    trees = [tree("((a (b (c ,))) ((d e) (f (g .))))"), tree("(h i)"), tree("((j k) l)")]
    marks = np.array([word in ",." for word in "abc,defg.hijkl"])
    stretches = Stretches(Forest.of(trees).lengths, marks)
    assert list(stretches.of(Forest.of(trees)).trees()) == list(
        map(tree, ["(a (b c))", "((d e) (f g))", "((j k) l)"])
    )
    assert stretches.sentences.tolist() == [0, 0, 2]


@pytest.mark.slow
def test_a_small_part_of_the_calibration():
    def passes(auditor):
        return sum(map(auditor.audit, range(30)))

    assert passes(audits.Auditor(audits.RANDOM, pool=300)) >= 26
    short = audits.confined(audits.lengths() < 6, "even")
    assert passes(audits.Auditor(short, elsewhere=audits.RANDOM, pool=300)) <= 3
    assert all(map(audits.Auditor(audits.by_length).audit, range(4)))


FIXED_VECTORS = """
import numpy as np
from bbench import decoders

TABLE = np.random.default_rng(0).normal(size=2000)

@hookimpl
def bbench_describe():
    return Parser(name="mine", seed_globals=False, ignores_names=True)

@hookimpl
def bbench_parse(sentences, run):
    scores = TABLE + 0.3 * run.rng().normal(size=2000)
    ties = run.rng("ties")
    gaps = (np.abs(np.diff(scores[list(sentence.ids)])) for sentence in sentences)
    return [decoders.split(gap + 1e-9 * ties.random(len(gap))) for gap in gaps]
"""


@pytest.mark.slow
def test_a_fair_parser_passes_the_audit_though_it_wrongly_ignores_names(bbench, write, source):
    run = ("run", "--preset", "audit", "--plugin", write(source(FIXED_VECTORS), "mine.py"))
    found = bbench.json(*run, "--expect", "balanced")
    assert [(cell["corpus_label"], cell["naming"]) for cell in found["cells"]] == [
        (label, "own") for label in ("grammar", "grammar reversed", "ngram:L=20,M=8", "palindrome:L=5,M=2")
    ]
    failed = bbench("summary", "results/local", "--expect", "structure", "--expect", "balanced", status=3)
    assert "Expected structure, but mine" in failed.stderr and "Expected balanced" not in failed.stderr


@pytest.mark.slow
def test_the_audits_grammar_through_corpus_write_and_verdict(bbench, write):
    for side, spec in enumerate((GRAMMAR, f"{GRAMMAR},reverse=true")):
        files = []
        for seed in range(8):
            lines = [" ".join(it.words) for it in load_corpus(spec).named(seed).test]
            lines = [line.replace("(", "-LRB-").replace(")", "-RRB-") for line in lines]
            if seed == 1:
                assert (
                    bbench("corpus", "write", spec, "--split", "test", "--seed", 1).stdout.splitlines()
                    == lines
                )
            rng, sentences = stream(seed, spec), [line.split() for line in lines]
            trees = (
                (right(len(it)) if len(it) > 20 else noise(len(it), rng)).brackets(it) for it in sentences
            )
            files.append(write("\n".join(trees), f"{side}-{seed}.txt"))
        found = bbench.json("verdict", *files, "--corpus", spec, "--out", "judged")
        assert ("without those on its twin" in str(found["parsers"][0]["caveats"])) == (side == 0)
    assert [(it["verdict"], it["finds_structure"]) for it in found["parsers"]] == [("right", False)]
    assert found["cells"][0]["twin"]["shows_in"]["kind"] == "long sentences (over 20 words)"


@pytest.mark.slow
def test_the_report_draws_the_heads(bbench):
    corpora = [f"--corpus=grammar:N=20,T=12,heads={side}" for side in ("first", "last")]
    bbench("run", "--plugin", "right-branching", "--seeds", 2, *corpora)
    page = (bbench.folder / bbench("report", "results/local").stdout.strip()).read_text()
    assert (bbench.folder / "results/local/figures/heads.png").exists()
    assert "structure" in page.partition("<table>")[0].partition('class="lead"')[2]


def test_several_corpora_share_one_risk_of_showing_structure():
    spread = np.tile([-0.1, 0.1], 10)[:, None]
    marginal = Measure(0.05 + spread + 2.3 * 0.1 / np.sqrt(19))  # its t is 2.3, and its p 0.033
    shown = Excess(marginal, marginal)
    nothing = Excess(Measure(spread), Measure(spread))
    assert finds_structure([shown, nothing]) is True
    assert finds_structure([shown, *[nothing] * 5]) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "verdict", "finds", "kind"),
    [
        ("none", "balanced", True, None),
        ("sign", "balanced", False, None),
        ("marks", "right", False, "any mark but , . ? !"),
        ("pieces", "right", None, "a word of over 8 letters"),
        ("long", "right", True, "over 50 words"),
        ("truncation", "left", None, ""),
    ],
)
def test_a_counting_parser_with_an_ordinary_fault(fault, verdict, finds, kind, root, tmp_path):
    plugin = str(root / "tests/counting_parser.py")
    seeds = "auto" if verdict == "balanced" else 24
    found = run(
        "grammar", plugins=plugin, options={"fault": fault}, seeds=seeds, jobs=1, out=tmp_path
    ).as_json()
    [parser] = found["parsers"]
    assert parser["verdict"] == verdict and finds in (None, parser["finds_structure"])
    if kind:
        assert kind in found["cells"][0]["twin"]["shows_in"]["kind"]
