"""`bbench ensemble`, on stored runs and on files; and the differences that show what a fix did."""

from pathlib import Path

import pytest

import bbench as api
from bbench import UsageError, decoders
from bbench.corpora.gold import Gold
from bbench.running.ensembles import ensemble_runs
from bbench.running.external import read_runs
from bbench.util.seeding import stream
from simulation import directed_text
from support import baseline_trees, planted_runs, results_of, summary_of, tree

WORDS, GOLDS = directed_text(stream(0, "text"), 40)
TEXT = api.Corpus.from_words("toy", WORDS, WORDS).with_gold(Gold(tuple(GOLDS), "keep"))


def biased(corpus, rng):
    return [decoders.coo(rng.random(len(sentence))) for sentence in corpus.test]


def fair(corpus, rng):
    return [decoders.split(rng.random(len(sentence) - 1)) for sentence in corpus.test]


def right(corpus, rng):
    return corpus.gold.trees


@pytest.fixture
def store(write):
    """Store a parser's runs on TEXT and its reverse in the folder `runs`."""

    def files(parse, name, corpus, seeds):
        for seed in range(seeds):
            trees = parse(corpus, stream(seed, name + corpus.spec))
            lines = (f"{one.brackets(it.words)}\n" for one, it in zip(trees, corpus.test, strict=True))
            yield write("".join(lines), f"{name}/{corpus.spec}-{seed}.txt")

    def store(parse, seeds, twin=True):
        name = parse.__name__
        sides = [list(files(parse, name, corpus, seeds)) for corpus in (TEXT, TEXT.twin())]
        return api.verdict(
            sides[0], TEXT, twin=sides[1] if twin else (), name=name, format="bare", out="runs"
        )

    return store


def test_twins_remove_a_lean_and_compare_shows_it(store):
    assert list(store(biased, 14).parsers()["verdict"]) == ["right"]
    both = api.ensemble("runs", twins=True, out="runs")
    [cell] = (it for it in both.as_json()["cells"] if it["plugin"] == "ensemble" and it["twin"])
    assert (cell["label"], cell["seeds"], cell["twin"]["verdict"]) == (
        "ensemble (of=biased, twins=true)",
        14,
        "balanced",
    )
    assert cell["twin"]["parser"] == {"mean": 0, "se": 0, "interval": (0, 0)}
    forward, backward = both.as_json("compare")["comparisons"]
    assert forward["second"]["plugin"] == "ensemble" and backward["parser_part"] is None
    assert forward["parser_part"]["mean"] < -0.2 and "parser_part" in forward["in_most_seeds"]
    assert abs(forward["excess"]["mean"]) < 0.03 and "excess" not in forward["in_most_seeds"]
    low, high = forward["barring_rare_seeds"]["excess"]
    assert forward["excess"]["interval"][0] < -0.1 < low < 0 < high < 0.1
    assert "shayegh-etal-2024" in both.table("bibtex")
    # Repeating the command changes nothing, and does not average the ensemble.
    assert api.ensemble("runs", twins=True, out="runs").as_json() == both.as_json()


def verdict_of(results):
    [parser] = results.as_json()["parsers"]
    return parser["verdict"], parser["by_construction"]


@pytest.mark.filterwarnings("ignore:The text of toy")
@pytest.mark.parametrize("size", [1, 2])
def test_one_group_of_twins_is_its_own_mirror_image_and_says_what_it_cost(store, size):
    source = store(biased, 2)
    cured = api.ensemble("runs", twins=True, size=size, out="runs").made
    forward, backward = ([it.tree for it in cured.trees(corpus=name)] for name in ("toy", "toy reversed"))
    assert [tree.mirror() for tree in forward] == backward and cured.unmet("balanced") == []
    assert verdict_of(cured) == ("balanced", True)
    before, after = (results.cells()["f1.sentence.mean"][0] for results in (source, cured))
    assert (
        f"{abs(round(after, 3) - round(before, 3)):.3f} of F1, from {before:.3f} to {after:.3f}."
        in cured.table()
    )
    assert "sign-flip" not in cured.table("methods") and "by construction" in cured.table("methods")


@pytest.mark.filterwarnings("ignore:The text of toy")
def test_twins_mirror_each_other_whatever_their_voters_lost(store):
    store(biased, 3)
    stored = api.load_results("runs")._folder
    first, second, *others = stored.records
    records = [
        first.model_copy(update={"lost_sentences": [0, 5]}),
        second.model_copy(update={"status": "failed", "trees": None}),
        *others,
    ]
    cured = api.ensemble(results_of(records, stored.plans), twins=True)
    forward, backward = ([it.tree for it in cured.trees(corpus=name)] for name in ("toy", "toy reversed"))
    assert [tree.mirror() for tree in forward] == backward and len(forward) == 2 * len(WORDS)
    assert verdict_of(cured) == ("balanced", True) and "2 failed of 6 runs" in cured.table()


def test_no_other_ensemble_is_balanced_by_construction(store):
    def flat(corpus, rng):
        return [api.Tree(len(sentence), [(0, len(sentence))]) for sentence in corpus.test]

    source = store(biased, 3)
    assert verdict_of(api.ensemble(source, size=3)) == ("undecided", False)
    assert verdict_of(api.ensemble(store(flat, 2), twins=True)) == ("undecided", False)
    cured = api.ensemble(source, twins=True)._folder
    first, second, *others = cured.records
    swapped = [first.model_copy(update={"trees": second.trees}), second, *others]
    assert verdict_of(results_of(swapped, cured.plans)) == ("undecided", False)


def test_on_palindromes_twins_are_balanced_over_the_draws_and_say_so():
    runs = planted_runs("right-branching", "palindrome", baseline_trees("right-branching", 10, 1))
    own_reverse = runs[0].corpus_facts.model_copy(update={"reverse_of": runs[0].provenance.corpus_hash})
    cured = api.ensemble(results_of([runs[0].model_copy(update={"corpus_facts": own_reverse})]), twins=True)
    drawn = cured.cells()["signed_colless.mean"][0]
    assert verdict_of(cured) == ("balanced", True) and drawn != 0
    assert f"over all draws of tied votes. In these, signed Colless is {drawn:+.3f}." in cured.table()
    assert "| 0 (expected) |" in cured.table()


def test_on_a_symmetric_corpus_twins_say_how_far_one_direction_leans():
    cured = api.ensemble(api.run(plugins=["random-split"], corpora=["ngram"], twin=True, seeds=1), twins=True)
    leans = list(cured.cells()["signed_colless.mean"])
    assert leans[0] == -leans[1] != 0
    for lean in leans:
        assert f"the mean over both directions. In this one, signed Colless is {lean:+.3f}." in cured.table()


def test_an_ensemble_that_left_out_a_corpus_is_told_to_run_what_is_missing():
    runs = api.run(plugins=["random-split"], corpora=["ngram", "grammar:N=100,T=40"], seeds=1)
    with pytest.warns(UserWarning, match="no run on its reverse"):
        printed = " ".join(api.ensemble(runs, twins=True).table("terminal").split())
    assert "Next: Run what is missing or out of date, and average again." in printed


def test_averaging_that_changes_nothing_is_no_gain(store):
    assert "Averaging left F1 at 1.000." in api.ensemble(store(right, 2), twins=True).table()


def test_twins_keep_what_a_parser_finds(store):
    store(right, 2)
    for cell in api.ensemble("runs", twins=True).as_json()["cells"]:
        assert cell["f1"]["sentence"]["mean"] == 1 and cell["ties"]["tied"] == 0


def test_an_ensemble_of_flat_trees_has_no_more_spans_and_no_higher_f1(store):
    def chunks(corpus, rng):
        return [
            api.Tree(it.length, [it.spans[0], *(span for span in it.spans if rng.random() < 0.3)])
            for it in fair(corpus, rng)
        ]

    def spans_and_f1(results):
        spans = [len(spans) for trees in results.runs()["trees"] for spans in trees]
        return sum(spans) / len(spans), results.runs()["sentence_f1"].mean()

    source = store(chunks, 12)
    spans, f1 = spans_and_f1(api.ensemble(source, twins=True))
    assert spans <= spans_and_f1(source)[0] + 0.05
    assert f1 == pytest.approx(spans_and_f1(source)[1], abs=0.03)


def test_compare_gives_the_differences_of_the_cells_own_figures(store):
    store(biased, 10), store(right, 10)
    results = api.load_results("runs")
    first, second = (cell for cell in results.as_json()["cells"] if cell["twin"])
    found = results.as_json("compare")["comparisons"][0]
    assert found["excess"]["mean"] == pytest.approx(
        second["excess"]["sentence"]["mean"] - first["excess"]["sentence"]["mean"]
    )
    assert found["parser_part"]["mean"] == pytest.approx(-first["twin"]["parser"]["mean"])
    assert "excess" in found["in_most_seeds"] and "has a higher excess" in api.render(
        results.tables("compare")
    )


def test_compare_tests_consistency_on_pairs_of_seeds(store):
    def half_right(corpus, rng):
        return [
            gold if rng.random() < 0.7 else other
            for gold, other in zip(corpus.gold.trees, fair(corpus, rng), strict=True)
        ]

    store(fair, 21, twin=False), store(half_right, 21, twin=False)
    results = api.load_results("runs")
    first, second = (cell["consistency"]["mean"] for cell in results.as_json()["cells"])
    [found] = results.as_json("compare")["comparisons"]
    assert found["consistency"]["mean"] == pytest.approx(second - first) and second - first > 0.1
    assert "consistency" in found["in_most_seeds"]


@pytest.mark.filterwarnings("ignore:The text of toy")
def test_each_run_averages_its_own_seeds(store):
    source = store(fair, 7, twin=False)
    with pytest.warns(UserWarning, match="1 seed outside a whole group of 3"):
        averaged = api.ensemble(source, size=3)
    assert list(averaged.runs()["seed"]) == [0, 3] and averaged.cells()["missing"][0] == 0
    for first in (0, 3):
        members = zip(*([it.tree for it in source.trees(seed=first + n)] for n in range(3)), strict=True)
        for voters, found in zip(members, averaged.trees(seed=first), strict=True):
            best = decoders.average(voters)
            assert sum(span in it.spans for it in voters for span in found.tree.spans) == sum(
                span in it.spans for it in voters for span in best.spans
            )


def test_parsers_vote_together_only_if_named(store):
    store(fair, 2), store(right, 2)
    assert list(api.ensemble("runs", size=2).parsers()["options.of"].sort_values()) == ["fair", "right"]
    together = api.ensemble("runs", parsers=["fair", "right"], twins=True)
    assert list(together.parsers()["options.of"]) == ["fair + right"]
    assert together.cells()["f1.sentence.mean"].min() > 0.9


def test_lost_members_and_a_sequential_design_carry_over(store):
    store(fair, 8, twin=False)
    runs, plan = read_runs([Path(f"fair/toy-{n}.txt") for n in range(8)], TEXT, "fair", "bare")
    runs[2] = runs[2].model_copy(update={"status": "failed", "trees": None})
    source = summary_of(runs[:-1], [plan.model_copy(update={"sequential": True})])
    [cell] = summary_of(*ensemble_runs(source, (), 2, False, api.Listener())).cells
    assert (cell.seeds, cell.missing, cell.errors) == (2, 1, {2: "Seed 2 of fair failed."})
    assert cell.design.sequential


def test_an_ensemble_is_superseded_with_its_source(store):
    def current():
        cells = api.load_results("runs").as_json()["cells"]
        return [(cell["plugin"], cell["seeds"]) for cell in cells if cell["counts"]]

    store(fair, 2)
    api.ensemble("runs", twins=True, out="runs")
    assert current() == [("ensemble", 2), ("fair", 2)]
    store(fair, 3)
    assert current() == [("fair", 3)]
    api.ensemble("runs", twins=True, out="runs")
    assert current() == [("ensemble", 3), ("fair", 3)]
    store(fair, 2)
    api.ensemble("runs", twins=True, out="runs")
    assert current() == [("ensemble", 2), ("fair", 2)]


@pytest.mark.parametrize("corpus", [TEXT, TEXT.twin()])
def test_one_direction_is_not_joined_with_an_earlier_system(store, corpus):
    def verdict(parser):
        return api.verdict(f"{parser}/{corpus.spec}-0.txt", corpus, name="biased", format="bare", out="runs")

    store(biased, 1), store(fair, 1)
    assert list(verdict("biased").parsers()["verdict"]) == ["right"]
    [alone] = (cell for cell in verdict("fair").as_json()["cells"] if not cell["superseded"])
    assert (alone["standing"], alone["twin"]) == ("data", None)


def test_a_fixed_system_has_no_seeds_to_average(store):
    store(fair, 1)
    with pytest.raises(UsageError, match="no seeds to average"):
        api.ensemble("runs")
    assert list(api.ensemble("runs", twins=True, size=5).parsers()["label"]) == [
        "ensemble (of=fair, twins=true)"
    ]


ESCAPES = {"(": "-LRB-", ")": "-RRB-"}


def test_a_fixed_voter_repeats_one_naming_in_every_run(write):
    corpus = api.load_corpus("grammar:N=20,T=12")
    for name, seeds in (("seeded", 2), ("fixed", 1)):
        files = []
        for seed in range(seeds):
            pairs = zip(fair(corpus, stream(seed, name)), corpus.named(seed).test, strict=True)
            lines = [
                tree.brackets([ESCAPES.get(word, word) for word in sentence.words])
                for tree, sentence in pairs
            ]
            files.append(write("\n".join(lines), f"{name}-{seed}.txt"))
        api.verdict(files, corpus, name=name, format="bare", out="runs")
    assert list(api.ensemble("runs", parsers="seeded", size=2).cells()["naming"]) == ["own"]
    assert list(api.ensemble("runs", parsers=["seeded", "fixed"]).cells()["naming"]) == ["fixed"]


def test_what_cannot_be_averaged_is_named(store):
    store(fair, 2, twin=False)
    for how, message in [({"twins": True}, "with --twin"), ({}, "Lower --size"), ({"size": 0}, "1 or more")]:
        with pytest.raises(UsageError, match=message):
            api.ensemble("runs", **how)


def test_files_in_any_spelling(write):
    files = [
        write("(Owls (cost (2,000 each)))\nyes\n(())\n(())\n", "a"),
        write("(S (X (T owls) (T cost)) (X (T NN) (T each)))\n(S (T a) (S (T b) (T c)))\n(())\n", "b"),
        write('["owls", ["cost", ["2000", "each"]]]\n["yes"]\n[]\n[]\n', "c"),
    ]
    for order in (files, files[1:] + files[:1]):
        assert list(map(str, api.average_files(order))) == [
            "(Owls (cost (2,000 each)))",
            "yes",
            "(a (b c))",
            "",
        ]


def test_the_seed_settles_ties_between_files(write):
    files = [write(f"{brackets}\n" * 200, brackets) for brackets in ("(a (b c))", "((a b) c)")]
    one, again, other = ([it.tree for it in api.average_files(files, seed=seed)] for seed in (0, 0, 1))
    assert one == again != other and 80 < one.count(tree("(a (b c))")) < 120


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("(a (b d))\n(v1 v2)", "b, line 1, has 'a b d', where a, line 1"),
        ("(a (b c))\n(v1 v3)", "line 2"),
        ("(a (b c))", "b ends"),
    ],
)
def test_files_of_other_sentences_are_refused(write, other, message):
    with pytest.raises(UsageError, match=message):
        api.average_files([write("(a (b c))\n(v1 v2)", "a"), write(other, "b")])


@pytest.mark.slow
def test_the_command(bbench, write):
    bbench("run", "--plugin", "noise", "--set", "decoder=coo", "--corpus", "ngram", "--twin", "--seeds", 40)
    printed = bbench.json("ensemble", "results/local", "--twins", "--out", "fair")
    assert printed == bbench.json("summary", "fair") and [it["seeds"] for it in printed["cells"]] == [40, 40]
    assert sum(cell["llp"]["mean"] for cell in printed["cells"]) == pytest.approx(1)
    beside = bbench("ensemble", "results/local", "--twins", "--out", "results/local").stdout
    assert beside.count("has a lean of") == 1 and "balanced by construction" in " ".join(beside.split())
    bbench("report", "fair"), bbench("pack", "fair")
    assert "bbench ensemble DIR" in (bbench.folder / "fair/report.html").read_text()
    write(bbench("export", "fair").stdout, "fair.jsonl")
    assert bbench.json("summary", "fair.jsonl") == printed
    files = [write(text, f"{n}.txt") for n, text in enumerate(["(a (b c))", "((a b) c)", "((a b) c)"])]
    assert bbench("ensemble", *files).stdout == "((a b) c)\n"
    assert "--out" in bbench("ensemble", "fair", status=2).stderr
