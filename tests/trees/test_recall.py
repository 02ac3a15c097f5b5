"""Recall by gold label, in `measure` and in a treebank's cells."""

from pathlib import Path

import bbench as api
from bbench.results.packing import without_words
from bbench.running.external import read_runs

GOLD = (
    "( (S (NP-SBJ-1 (DT the) (NNS owls)) (VP (VBP hunt) (NP=2 (NP (JJ small) (NNS voles)))) (. .)) )\n"
    "(S (NP (-NONE- *) (NNS owls)) (VP (VBP try) (S (VP (TO to) (VB hunt)))) (ADVP (RB often) (. .)))\n"
)
OURS = "(the (owls (hunt (small voles))))\n(((owls try) (to hunt)) often)\n"
RECALL = {"VP": 2 / 3, "NP": 0.5, "S": 1}


def test_measure(write):
    measured = api.measure(write(OURS), gold=write(GOLD, "gold"), punctuation="drop")
    assert list(measured.as_json()["label_recall"].items()) == list(RECALL.items())
    assert measured.label_counts == {"VP": 3, "NP": 2, "S": 1}
    assert api.measure("in.txt", gold="in.txt").label_recall is None


def test_only_frequent_labels(write):
    gold = write("(S (N a) (VP (V b) (N c)))\n" * 200 + "(S (N a) (RARE (V b) (N c)))\n")
    assert api.measure(gold, gold=gold).label_recall == {"VP": 1}


def test_a_dependency_phrase_has_its_heads_tag(write):
    rows = [("old", "ADJ", 2), ("ferries", "NOUN", 3), ("leave", "VERB", 0)]
    gold = "".join(
        f"{n}\t{word}\t_\t{tag}\t_\t_\t{head}\t_\t_\t_\n" for n, (word, tag, head) in enumerate(rows, 1)
    )
    assert api.measure(write("(old (ferries leave))"), gold=write(gold, "gold")).label_recall == {"NOUN": 0}


def test_cells_in_both_directions_and_written_gold_trees(write):
    corpus = api.load_corpus(f"treebank:{write(GOLD, 'gold')},published=true")
    mirrored = "".join(f"{it.tree.mirror().brackets(it.words[::-1])}\n" for it in api.read_trees(write(OURS)))
    results = api.verdict("in.txt", corpus, twin=write(mirrored, "back"))
    assert [cell["label_recall"] for cell in results.as_json()["cells"]] == [RECALL, RECALL]
    assert "| 0.67 | 0.50 | 1.00 |" in results.table(full=True)
    assert "Published F1" in results.table("methods") and "under three words" not in results.table("methods")
    again = write("\n".join(corpus.gold.written([it.words for it in corpus.test])), "again")
    assert api.measure("in.txt", gold=again, published=True).label_recall == RECALL
    _, plan = read_runs([Path("in.txt")], corpus, "ours", None)
    assert plan.gold_labels and without_words(plan).gold_labels is None
