"""`bbench explain`, on parsers whose lean has a planted source."""

import re
from dataclasses import replace

import numpy as np
import pytest

import bbench as api
import calibrate
from bbench.analysis import sources
from bbench.results.plans import Plan
from bbench.statistics.significance import Direction
from bbench.tables.causes import origin_words
from bbench.tables.phrases import telling
from support import all_binary_trees, baseline_trees, planted_runs, results_of, summary_of, tree

SEEDS = 12
CORPORA = "ngram:L=10,M=8,w=1,N=3000", "palindrome:L=5,M=2,w=1,N=3000"
[RIGHT] = baseline_trees("right-branching", 10, 1)
SPLIT = next(
    it for it in all_binary_trees(10) if api.shape(it).llp > 0.6 and api.shape(it).signed_colless < -0.2
)
TREES = {"right": [RIGHT] * SEEDS, "left": [RIGHT.mirror()] * SEEDS, "fair": [RIGHT, RIGHT.mirror()] * 6}
TREES["split"] = [SPLIT] * SEEDS


def runs(after, before=None, name="mine", corpora=CORPORA, **options):
    """A parser with the same trees on each corpus. It is trained if it has trees from before."""
    found = []
    for corpus in corpora:
        fields = {"cell": f"{name}{options}{corpus}", "options": options, "changed_options": list(options)}
        planted = planted_runs("random-split", corpus, TREES[after], epochs=30, **fields)
        for run, start in zip(planted, TREES[before or after], strict=True):
            changes = {"plugin": name, "untrained_trees": [start.spans], "steps": int(bool(before))}
            found.append(run.model_copy(update=changes))
    return found


def explained(records, options):
    declared = {"fair_decoder": {"decoder": "split"} | ({"bias": 0} if "bias" in options else {})}
    declared["random_weights"] = {"weights": "random"} if "weights" in options else None
    plans = [
        Plan(seeds=(0, SEEDS, 1), sequential=False, header=it.header, **declared)
        for it in records
        if not it.seed
    ]
    summary = summary_of(records, plans)
    parser = next(parser for parser in summary.parsers if parser.about.options == options)
    return sources.explain(parser, summary)


def origin(records, **options):
    return origin_words(explained(records, options))


@pytest.mark.parametrize(
    ("fair", "untrained", "named"),
    [
        ("left", "left", "decoder"),
        ("right", "left", "training"),
        ("right", "right", "initialisation"),
        ("left", "right", "decoder and initialisation"),  # training pushes the other way
    ],
)
def test_the_planted_source_is_named(fair, untrained, named):
    records = runs("right", "right", decoder="coo") + runs(fair, untrained, decoder="split")
    assert origin(records, decoder="coo") == named


def test_sources_that_the_runs_cannot_tell_apart_are_named_together():
    assert origin(runs("right", "right")) == "initialisation or decoder"
    options = {"weights": "pretrained", "decoder": "split"}
    assert origin(runs("right", **options), **options) == "pretraining or initialisation"
    random = runs("left", weights="random", decoder="split")
    assert origin(runs("right", **options) + random, **options) == "pretraining"


def test_training_is_named_when_the_untrained_trees_are_flat():
    flat = [run.model_copy(update={"untrained_trees": [[(0, 10)]]}) for run in runs("right", "left")]
    assert origin(flat) == "training"


def test_the_parts_add_up_to_the_lean():
    records = runs("right", "right", decoder="coo") + runs("fair", "left", decoder="split")
    means = [own.added.mean(axis=0).tolist() for own in explained(records, {"decoder": "coo"}).parts]
    assert means == [[1, 1], [1, 1], [-1, -1]] * 2


def test_no_source_is_named_where_a_seed_was_lost():
    fair = [own for own in runs("left", "left", decoder="split") if own.seed != 3]
    assert origin(runs("right", "right", decoder="coo") + fair, decoder="coo") == "not tested"


def test_a_program_that_prints_no_losses_still_has_its_training_tested():
    assert origin([own.model_copy(update={"steps": 0}) for own in runs("right", "left")]) == "training"


def test_a_language_models_tilt_is_part_of_its_decoder():
    level, tilted = ({"weights": "random", "decoder": "split", "bias": own} for own in (0, 1.5))
    assert origin(runs("right", **tilted) + runs("left", **level), **tilted) == "decoder"


@pytest.fixture
def opposed():
    """It leans right on one corpus. On the other its two indices point opposite ways."""
    ngram, palindrome = ["ngram:L=10,M=4"], ["palindrome:L=5,M=2"]
    return results_of(runs("right", "left", corpora=ngram) + runs("split", "split", corpora=palindrome))


def test_more_seeds_are_not_advised_on_a_corpus_where_it_leans_neither_way(opposed):
    [row] = opposed.tables("explain")[0].rows
    assert row.values[2].endswith(": it leans neither way") and "enough seeds" not in str(row.remarks)
    assert "It leans on 1 of 2 corpora" in opposed.table("markdown", full=True)


@pytest.mark.slow
def test_a_training_part_that_no_fair_decoder_read_is_doubted():
    def doubted(records):
        return "a fair one may reverse it" in api.render(results_of(records).tables("explain"))

    assert doubted(runs("right", "left")) and not doubted(runs("right"))


def test_a_mixed_verdict_gives_each_side_its_largest_lean():
    mostly_right = tree("(a (b (c (d (e (f (((g h) i) j)))))))")
    weaker = [
        it.model_copy(update={"trees": [mostly_right.spans]})
        for it in runs("right", corpora=["ngram:L=10,M=4"])
    ]
    records = weaker + runs("right", corpora=CORPORA[:1]) + runs("left", corpora=CORPORA[1:])
    for ordered in (records, records[::-1]):
        evidence = results_of(ordered).tables()[0].rows[0].values[-1]
        assert re.match(
            r"To the left, LLP 0.000 .* palindrome.* To the right, LLP 1.000 .*M=8",
            evidence,
        )


def test_the_evidence_for_asymmetric_is_the_corpus_that_passes_the_correction():
    [parser] = summary_of(runs("fair", corpora=[*CORPORA, "ngram:L=10,M=4"])).parsers
    tests = [{}, {"mirror_p": 0.02}, {"mirror_p": 0.0001, "direction_p": 0.02}]
    for cell, changes in zip(parser.cells, tests, strict=True):
        vars(cell.lean)["evidence"] = replace(cell.lean.evidence, **changes)
    assert parser.verdict == "asymmetric" and telling(parser) == parser.cells[2:]


def test_an_undecided_parser_is_told_the_next_step_beside_its_verdict():
    [row] = results_of(runs("fair")).tables()[0].rows
    assert row.values[1] == "undecided" and "--seeds auto" in row.remarks[-1].hint


def test_the_verdict_before_training_stands_beside_the_number_that_decided_it():
    mostly_right = tree("(a (b (c (d ((((((e f) g) h) i) j))))))")
    records = runs("left", "left", corpora=CORPORA[1:])
    records = [it.model_copy(update={"untrained_trees": [mostly_right.spans]}) for it in records]
    before = results_of(records).tables()[-1]
    assert before.rows[0].values[1:4] == ["leans right", "signed Colless 0.444 ± 0.000", "LLP"]


def test_sources_are_given_by_corpus_where_they_differ():
    ngram, palindrome = ([own] for own in CORPORA)
    records = runs("right", "left", corpora=ngram) + runs("right", "right", corpora=palindrome)
    assert origin(records) == "ngram:L=10,M=8: training; palindrome:L=5,M=2: initialisation or decoder"


@pytest.mark.parametrize(
    ("added", "against", "named"),
    [
        ([0.1, 0.5], 1, True),
        ([-0.1, 0.5], 0.3, False),  # LLP decided the verdict, and the part does not raise it
        ([0.5, -0.1], 0.3, True),
        ([0.5, -0.1], 0.001, False),  # the other index clearly goes the other way
    ],
)
def test_a_part_is_named_only_if_neither_index_speaks_against_it(added, against, named):
    [cell, _] = summary_of(runs("right")).cells
    assert cell.lean.evidence.metric == "llp"
    test = Direction(0.001, added.index(0.5), 1, against)
    assert bool(sources.shown([sources.Share("training", cell, np.array([added] * SEEDS), test)])) == named


@pytest.mark.parametrize("true", ["decoder", "training", "initialisation"])
def test_a_source_that_adds_nothing_is_seldom_named(true):
    wrong, right = calibrate.source_rates(true, 20, 16)
    assert wrong <= 0.15 and right >= 0.7


PLUGIN = """
class Own(Options):
    decoder: str = "tilted"

@hookimpl
def bbench_describe():
    return Parser(name="mine", options=Own, seed_globals=False, fair_decoder={"decoder": "level"})

@hookimpl
def bbench_parse(sentences, run):
    rng, tilt = run.rng(), 0.3 * (run.options.decoder == "tilted")
    split = lambda i, j: i + 1 if rng.random() < tilt else rng.integers(i + 1, j)
    return [Tree.from_splits(len(sentence), split) for sentence in sentences]
"""


@pytest.mark.slow
def test_run_explain_runs_what_a_users_plugin_declares(bbench, source, write):
    plugin = write(source(PLUGIN), "mine.py")
    command = ("run", "--plugin", plugin, "--corpus", "palindrome:N=8", "--seeds", "auto", "--jobs", 1)
    printed = bbench(*command, "--explain", "--expect", "right").stdout  # the fair one is not gated
    assert printed.startswith("mine (decoder=") and "Where a lean comes from" in printed
    found = {parser["label"]: parser for parser in bbench.json("explain", "results/local")["parsers"]}
    tilted, level = found["mine (decoder=tilted)"], found["mine (decoder=level)"]
    assert (tilted["verdict"], tilted["sources"], level["sources"]) == ("right", ["decoder"], [])
    assert [(part["source"], part["seeds"]) for part in tilted["parts"]] == [
        ("decoder", 100),
        ("initialisation", 100),
    ]


def test_on_real_text_the_parts_are_of_the_parsers_own_lean(source, write, tmp_path):
    """It follows the text to the left, and leans right by itself on every third sentence."""
    parse = """
    @hookimpl
    def bbench_parse(sentences):
        right = [sum(map(int, it.words)) % 3 == 0 or int(it.words[0]) > int(it.words[-1]) for it in sentences]
        return [Tree(3, [(0, 3), (1, 3) if side else (0, 2)]) for side in right]
    """
    write("".join(f"{n} {n + 1} {2 * n + 2}\n" for n in range(300)))
    results = api.run("text:in.txt", plugins=write(source(parse), "mine.py"), twin=True, jobs=1, out=tmp_path)
    [row] = results.explain().itertuples()
    [part] = row.parts
    assert (row.verdict, part["named"], part["signed_colless"]["mean"]) == (
        "right",
        True,
        pytest.approx(1 / 3),
    )


def test_a_declaration_must_name_real_options():
    with pytest.raises(api.UsageError, match="fair_decoder option 'decoder'"):
        api.Parser(name="mine", fair_decoder={"decoder": "split"})
