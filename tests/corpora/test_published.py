"""The field's preprocessing and scoring in a run, and scoring its trees again."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

import bbench as api
from bbench import UsageError, load_corpus, measure
from bbench.corpora.natural import respelled
from bbench.results.plans import Plan
from bbench.results.records import Record
from bbench.results.store import line
from bbench.trees.f1 import F1

TREEBANK = """
(ROOT (S (NP (NNS Owls) (POS ')) (VP (VBP cost) (NP ($ $) (CD 2,000))) (. .)))
( (S (VP (VB Hunt) (NP (JJ small) (NNS voles))) (. !)) )
(S (NP (DT The) (NN owl)) (VP (VBZ hunts) (NP (NN f-LRB-x-RRB-) (SYM *))))
(S (NNS Owls) (VBP hunt) (. .))
(S (VP (VB Go) (RB home)) (. .))
(S (NP (DT An) (NN owl)) (VBZ hoots))
(S (UH Oh) (. .))
"""


def test_normalise(write):
    corpus = load_corpus("text:" + write("The Owl cost 2,000.50\nthe 1980s Ölið N\n") + ",normalise=true")
    assert [" ".join(sentence.words) for sentence in corpus.test] == ["the owl cost N", "the Ns ölið n"]
    assert corpus.spec == "text:in.txt,normalise=true"
    assert respelled([["OWL", "7", "N"]], corpus) == [["owl", "N", "N"]]
    assert respelled([["OWL"]], load_corpus("text:in.txt")) == [["OWL"]]
    assert load_corpus("text:in.txt,normalise=true,min_count=2").test[0].words[0] == "the"


def test_published_f1_of_right_branching_trees(write):
    """By sentence: 1/2, 2/3, 2/3, 1, 0 and 0. By corpus: 4 spans match, of 7 and 9."""
    spec = f"treebank:{write(TREEBANK)},published=true,reverse=false"
    row = api.run(spec, plugins="right-branching", seeds=1, jobs=1).runs().iloc[0]
    assert (row["sentence_f1"], row["corpus_f1"]) == pytest.approx((17 / 36, 1 / 2))


@pytest.mark.parametrize("reverse", ["false", "true"])
@pytest.mark.parametrize(
    "keys", ["published=true,normalise=true", "punctuation=drop,min_count=2", "max_test=5"]
)
def test_a_runs_trees_score_the_same_again(write, keys, reverse):
    spec = f"treebank:{write(TREEBANK)},{keys},reverse={reverse}"
    results, corpus = api.run(spec, plugins="random-split", seeds=1, jobs=1), load_corpus(spec)
    trees = write("\n".join(map(str, results.trees())), "trees")
    golds = [write("\n".join(corpus.gold.written([sentence.words for sentence in corpus.test])), "gold")]
    golds += ["in.txt"] if corpus.gold.published and reverse == "false" else []
    cell, row = results.cells().iloc[0], results.runs().iloc[0]
    for gold in golds:
        again = measure(trees, gold=gold, published=corpus.gold.published)
        assert again.f1 == F1(row["sentence_f1"], row["corpus_f1"])
        for kind, f1 in asdict(again.f1).items():
            assert cell[f"f1.{kind}.mean"] == pytest.approx(f1)
            assert cell[f"excess.{kind}.mean"] == pytest.approx(again.excess[kind].mean)
            for name, baseline in again.baselines.items():
                assert cell[f"baselines.{name}.{kind}"] == pytest.approx(getattr(baseline, kind))


def test_published_scores_are_another_corpus_and_keep_their_spec(write):
    write("(S (NN a) (VP (VB b) (NN c)))")
    specs = [f"treebank:in.txt{keys}" for keys in ("", ",published=true", ",punctuation=keep,published=true")]
    assert [load_corpus(spec).spec for spec in specs] == specs
    assert load_corpus(specs[0]).content_hash != load_corpus(specs[1]).content_hash
    assert load_corpus("treebank:in.txt,punctuation=keep").spec == specs[0]
    with pytest.raises(UsageError, match=r"such as 'N'.*add punctuation=drop"):
        load_corpus("treebank:" + write("(S (N a) (VP (V b) (N c)))") + ",published=true")


def test_the_command_writes_gold_trees(bbench, write):
    spec = "treebank:" + write("(S (VP (VB Hunt) (NP (JJ small) (NNS voles))) (. !))")
    written = bbench("corpus", "write", f"{spec},published=true", "--gold").stdout
    assert written == "(X (X (VB Hunt) (NP (JJ small) (NNS voles))))\n"
    assert "have gold trees" in bbench("corpus", "write", "text:in.txt", "--gold", status=2).stderr


@pytest.mark.parametrize("wrapper", ["(ROOT {})", "(TOP {})", "( {} )", "( (ROOT {}) )"])
def test_a_wrapper_is_no_unary_root(write, wrapper):
    tree = "(S (NNS owls) (VP (VBP hunt) (NNS voles)))"
    plain, wrapped = write(tree), write(wrapper.format(tree), "wrapped")
    beside = write(wrapper.format(f"{tree} (. .)"), "beside")
    for ours, gold in (plain, wrapped), (wrapped, plain), (plain, beside):
        assert measure(ours, gold=gold, published=True).f1 == F1(1, 1)
    unary = write(wrapper.format(f"(S {tree})"), "unary")
    assert measure(plain, gold=unary, published=True).f1.sentence == pytest.approx(2 / 3)


def test_a_run_of_an_earlier_reader_says_when_its_corpus_is_read_differently(write):
    def notes():
        return " ".join(api.load_results("results/local").cells().loc[0, "notes"])

    api.run("text:" + write("S a X b c\n"), plugins="right-branching", seeds=1, jobs=1)
    write("(S a (X b c))")
    assert "read differently" not in notes()  # today's reader made it, so only the file can have changed
    for path in Path("results").rglob("*.json"):
        stored = json.loads(path.read_text())
        del stored["checksum"], stored.get("blank", stored)["corpus_facts"]["reader_version"]
        path.write_bytes(line((Plan if "blank" in stored else Record).model_validate(stored)))
    assert "now read differently" in notes()
    write("(S a (X b c)")
    assert "now read differently" in notes()
    write("S a X b c\n")
    assert "read differently" not in notes()
    Path("in.txt").unlink()
    assert "read differently" not in notes()


@pytest.mark.parametrize("keys", ["published=true", "punctuation=drop"])
def test_a_summary_has_the_signature_that_measure_gives(bbench, write, keys):
    spec = f"treebank:{write(TREEBANK)},{keys},max_length=40"
    shown = bbench("run", "--corpus", spec, "--plugin", "right-branching", "--seeds", 1, "--full").stdout
    forward, twin = (cell["signature"] for cell in bbench.json("summary", "results/local")["cells"])
    how = {"published": True} if "published" in keys else {"punctuation": "drop"}
    assert forward == measure("in.txt", gold="in.txt", max_length=40, **how).signature != twin
    assert forward in shown
