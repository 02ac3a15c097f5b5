"""A summary's short form: on a screen, in a paper, and as JSON."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import bbench as api
from bbench import decoders
from bbench.corpora.gold import Gold
from bbench.results.folder import Folder
from bbench.running.external import read_runs
from bbench.util.seeding import stream
from simulation import directed_text
from support import baseline_trees, planted_runs, results_of, tree

WORDS, GOLDS = directed_text(stream(0, "text"), 60)
NAME = r"a_long <b>corpus</b> name with 50% & $x^2$, which needs a line of its own, or two"
LEANING = [
    tree("(a (b (c (d (e (f (g (h (i j)))))))))"),
    tree("(a (b (c (d (e (f (g ((h i) j))))))))"),
    tree("(a (b (c (d (e (f (((g h) i) j)))))))"),
]


@pytest.fixture(autouse=True)
def screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def with_twin(write):
    """PRPN's decoder on noise, on a treebank and its reverse."""

    def results(seeds, name="toy"):
        text = api.Corpus.from_words(name, WORDS, WORDS).with_gold(Gold(tuple(GOLDS), "keep"))
        records, plans = [], []
        for side, corpus in enumerate((text, text.twin())):
            files = []
            for seed in range(seeds):
                rng = stream(seed, str(side))
                lines = (decoders.coo(rng.random(len(one))).brackets(one.words) for one in corpus.test)
                files.append(Path(write("\n".join(lines), f"{side}-{seed}.txt")))
            runs, plan = read_runs(files, corpus, "mine", "bare")
            records += runs
            plans.append(plan)
        return api.Results(Folder(records, plans))

    return results


def flat(text):
    return " ".join(text.split())


def on_two_corpora(seeds):
    """It leans on palindromes alone."""
    fair = baseline_trees("random-split", 20, seeds // 2)
    fair += [one.mirror() for one in fair]
    leaning = [LEANING[seed % 3] for seed in range(seeds)]
    return results_of(planted_runs("prpn", "ngram", fair) + planted_runs("prpn", "palindrome", leaning))


def test_a_twins_verdict_stands_beside_the_number_that_decided_it(with_twin):
    results = with_twin(8)
    llp = results.runs()["llp"].mean()
    assert f"| mine | 8 | leans right | LLP {llp:.3f} ± " in results.table("markdown", full=True)


def test_four_seeds_give_the_size_a_provisional_reading_and_what_would_settle_it(with_twin):
    results = with_twin(4)
    [parser] = results.as_json()["parsers"]
    assert (parser["verdict"], parser["provisional"], parser["seeds_needed"]) == ("undecided", "right", 7)
    assert results.unmet("right") and results.unmet("balanced")
    runs = results.runs()
    lean = parser["lean"]
    assert (lean["index"], lean["corpus"]) == ("llp", "toy")
    assert lean["mean"] == pytest.approx(2 * runs["llp"].mean() - 1)
    low, high = lean["interval"]
    printed = flat(results.table("terminal"))
    assert printed.startswith(
        f"mine has a lean of {lean['mean']:+.3f} [{low:+.3f}, {high:+.3f}] by LLP on toy: "
        "the verdict is undecided, but provisionally it leans right."
    )
    spread = 2 * runs[runs["corpus"] == "toy"]["llp"].std()
    assert f"]* {spread:.2f} {runs['llp'].mean():.3f} right (prov.)" in printed
    assert "about 7 would settle it if the test sentences are enough." in printed
    assert "one that occurs 53% of the time" in printed


def test_its_interval_for_signed_colless_is_that_of_the_parsers_part(with_twin):
    forward = with_twin(3)._summary.cells[0]
    assert forward.sizes.estimates["signed_colless"].interval == pytest.approx(forward.twin.parser.interval)


def test_the_methods_describe_only_what_could_have_decided(with_twin):
    few, enough = (with_twin(seeds).table("methods") for seeds in (4, 7))
    assert "provisional" in few and not re.search("sign-flip|balanced|holm", few)
    assert "sign-flip" in enough and not re.search("provisional|balanced", enough)
    assert "the 8-grams of a sentence of 20 words" in on_two_corpora(8).table("methods")


def test_a_fixed_systems_headline_is_about_one_model(with_twin):
    results = with_twin(1)
    assert re.match("mine, one fixed model, has .* this model leans right", flat(results.table("terminal")))
    assert results.as_json()["parsers"][0]["provisional"] is None


@pytest.mark.parametrize(
    ("seeds", "extent"), [(6, "That reading holds"), (10, "A lean to that side is shown")]
)
def test_the_headline_says_that_corpora_differ(seeds, extent):
    results = on_two_corpora(seeds)
    assert results.as_json()["parsers"][0]["lean"]["corpus"] == "palindrome:L=5,M=2"
    printed = results.table("terminal")
    assert f"Its lean elsewhere is +0.000 on ngram:L=20,M=8. {extent} on 1 of 2 corpora." in flat(printed)
    assert len(printed.splitlines()) <= 25 and max(map(len, printed.splitlines())) <= 80
    assert printed.endswith("\n  bbench symmetry --plugin prpn\n") == (seeds == 6)


def test_a_small_steady_lean_does_not_hide_a_large_one():
    """LLP is the same in every seed, which makes it the metric that the test goes by."""
    shapes = ["(a (b (c (d (e (f (((g h) i) j)))))))", "(a (b (c (d (e (((f (g h)) i) j))))))"]
    trees = [tree(shapes[seed % 2]) for seed in range(8)]
    found = results_of(planted_runs("prpn", "palindrome", trees)).as_json()
    [cell], [parser] = found["cells"], found["parsers"]
    assert (cell["direction_metric"], parser["lean"]["index"]) == ("llp", "signed_colless")
    assert parser["lean"]["mean"] == pytest.approx(cell["signed_colless"]["mean"])


def test_lost_seeds_show_with_their_error_and_give_no_provisional_reading():
    runs = planted_runs("prpn", "palindrome", [*LEANING, None], error="Out of memory.")
    results = results_of(runs)
    printed = flat(results.table("terminal"))
    assert results.as_json()["parsers"][0]["provisional"] is None
    assert all(words in printed for words in (" 3/4 ", "1 failed of 4 runs", "Seed 3 failed: Out of memory."))
    assert printed.endswith("Next: To retry the lost runs, repeat `bbench run` as you gave it.")
    assert "1 failed of 4 runs" in results.table("latex") and "Out of memory" not in results.table("latex")


def test_a_paper_gets_one_table_with_plain_names(with_twin):
    markdown = on_two_corpora(10).table("markdown")
    assert "L=5" not in markdown
    assert re.findall(r"^\| prpn \| (\S+) \| 10 \| .* \| (\w+) \|$", markdown, re.M) == [
        ("n-grams", "undecided"),
        ("palindromes", "right"),
    ]
    results = with_twin(4)
    assert "| Parser | Corpus | Seeds | Lean [95%] | Verdict | F1 | Excess |" in results.table()
    assert results.table("latex").count(r"\begin{tabular}") == 1
    assert results.table("latex", full=True).endswith(results.table("latex"))


def test_a_long_name_stays_text_and_widens_nothing(with_twin):
    results = with_twin(4, NAME)
    assert max(map(len, results.table("terminal").splitlines())) <= 80
    assert NAME in flat(results.table("terminal")) and "<b>" not in results.table("html")
    assert r"50\% \& \$x\textasciicircum{}2\$" in results.table("latex")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("name", ["toy", NAME])
def test_the_table_fits_a_column_of_a_paper_at_eight_points_or_more(with_twin, write, name):
    write(
        r"\documentclass[11pt]{article}\usepackage{times,booktabs}\setlength{\textwidth}{7.7cm}"
        r"\newcommand{\resizebox}[3]{\sbox0{#3}\typeout{WIDTH \the\wd0}\box0}"
        rf"\begin{{document}}{with_twin(4, name).table('latex')}\end{{document}}",
        "paper.tex",
    )
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "paper.tex"], text=True)
    [width] = re.findall(r"WIDTH ([\d.]+)pt", log)
    assert 9 * 219 / float(width) >= 8


def test_a_large_excess_that_is_no_structure_is_explained(write):
    """The parser splits at the comma, as the gold trees do, and guesses the rest."""
    rng = stream(0, "marks")

    def split_at(comma):
        gaps = rng.random(11)
        gaps[comma] = 2
        return decoders.split(gaps, rng)

    commas = [int(comma) for comma in rng.integers(2, 10, size=1000)]
    words = [
        ["," if at == comma else f"w{number}x{at}" for at in range(12)] for number, comma in enumerate(commas)
    ]
    gold = Gold(tuple(map(split_at, commas)), "keep")
    text = api.Corpus.from_words("toy", words, words).with_gold(gold)
    lines = (split_at(comma).brackets(own) for comma, own in zip(commas, words, strict=True))
    results = api.verdict([write("\n".join(lines), "trees.txt")], text, format="bare")
    [cell] = results.as_json()["cells"]
    between = cell["excess_between_marks"]["mean"]
    assert cell["excess"]["sentence"]["mean"] > 0.05
    explained = f"It finds no structure. Between punctuation marks, its excess is only {between:+z.3f} ["
    assert explained in flat(results.table("terminal"))


def leaning_on_two_corpora(seeds):
    trees = [LEANING[seed % 3] for seed in range(seeds)]
    return planted_runs("prpn", "palindrome", trees) + planted_runs("prpn", "ngram:L=10,M=4", trees)


@pytest.mark.parametrize(("lost", "reading"), [(2, "right"), (4, None)])
def test_a_corpus_that_lost_enough_seeds_to_lean_the_other_way_leaves_no_reading(lost, reading):
    failed = planted_runs("prpn", "ngram", [None] * lost, error="Out of memory.")
    results = results_of(leaning_on_two_corpora(7) + failed)
    assert results.as_json()["parsers"][0]["provisional"] == reading
    printed = flat(results.table("terminal"))
    assert ("7 seeds cannot exclude one that occurs 35% of the time" in printed) == bool(reading)
    assert "Next: Mend what makes it fail, and repeat `bbench run` as you gave it." in printed
    assert ("That reading holds on 2 of 3 corpora." in printed) == bool(reading)


@pytest.mark.parametrize(("seeds", "advised"), [(6, "8"), (7, "auto")])
def test_once_the_seeds_were_tested_more_are_added_only_by_a_test_that_allows_it(seeds, advised):
    printed = flat(results_of(leaning_on_two_corpora(seeds)).table("terminal"))
    assert re.search(r"bout 8 (seeds )?would settle it\.", printed)
    assert f"Next: Run it again with `--seeds {advised}`" in printed


def test_each_word_and_column_is_explained(with_twin):
    assert "the mean over both directions, as is LLP." in flat(with_twin(4).table("terminal"))
    assert "LLP is the left leaf proportion." in with_twin(4).table()
    assert "A fixed system is one model, and has no seeds." in with_twin(1).table()
    even = [tree("(((a b) (c (d e))) (((f g) h) (i j)))")] * 33
    small = results_of(planted_runs("prpn", "palindrome", [*even, LEANING[2], LEANING[2].mirror()]))
    assert "| small† |" in small.table() and "A small lean lies within ±0.1." in small.table()


def test_the_methods_say_that_punctuation_was_removed_and_claim_no_interval_for_one_seed(write):
    path = write("a b c , d e\nb c d e .\n", "news.txt")
    kept, dropped = (
        api.run(plugins=["random-split"], corpora=[f"text:{path},punctuation={marks}"], seeds=seeds)
        for marks, seeds in (("keep", 2), ("drop", 1))
    )
    assert "punctuation" not in kept.table("methods") and "Intervals are 95" in kept.table("methods")
    assert "of up to 5 words, taken from the training text, with punctuation removed)" in dropped.table(
        "methods"
    )
    assert "Intervals" not in dropped.table("methods")


def test_a_doubt_about_the_corpus_shows_without_full():
    doubt = "news.ptb: On line 3, 'NP' was read as a word, not as a label."
    runs = planted_runs("prpn", "palindrome", LEANING)
    facts = runs[0].corpus_facts.model_copy(update={"notes": [doubt, "Dropped: 2 punctuation marks."]})
    printed = flat(
        results_of(run.model_copy(update={"corpus_facts": facts}) for run in runs).table("terminal")
    )
    assert doubt in printed and "Dropped" not in printed
