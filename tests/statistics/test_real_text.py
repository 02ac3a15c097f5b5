"""Test sentences that repeat, and neighbours that are alike."""

from pathlib import Path

import numpy as np
import pytest

import bbench as api
import simulation
from bbench.analysis.comparisons import compare
from bbench.analysis.json_fields import cell_json
from bbench.results.store import Store
from bbench.statistics.samples import sample
from bbench.statistics.verdicts import Design, weigh
from bbench.tables.runs import cell_tables
from support import summary_of, tree

WORDS, GOLDS = simulation.directed_text(np.random.default_rng(0), 60)
LINES = [f"{gold.brackets(words)}\n" for words, gold in zip(WORDS, GOLDS, strict=True)]
COPIES = 40
CAPTION = [0] * COPIES + list(range(60))  # the first sentence, many times


def experiment(places):
    def text(rng, count):
        return [WORDS[at] for at in places], [GOLDS[at] for at in places]

    return simulation.twin_experiment(simulation.hashes_sentences, 1, text, len(places), 2, True)


def estimates(cell):
    scores, twin = cell.scores, cell.twin
    return [
        twin.parser,
        twin.corpus,
        cell.gap.sentence,
        cell.gap.corpus,
        *scores.f1.values(),
        *scores.excess.values(),
    ]


def as_released(record):
    return record.model_copy(
        update={"corpus_facts": record.corpus_facts.model_copy(update={"repeats": None})}
    )


def test_copies_move_the_means_and_add_no_evidence():
    once, repeated = experiment(range(60)), experiment(CAPTION)
    assert (cell_json(once)["repeats"], cell_json(repeated)["repeats"]) == (0, COPIES)
    assert repeated.twin.evidence.verdict == repeated.lean.evidence.verdict == "undecided"
    assert repeated.twin.evidence.mirror_p == once.twin.evidence.mirror_p
    assert repeated.scores.f1["sentence"].mean == pytest.approx(repeated.runs[0].f1.sentence)
    for plain, copied in zip(estimates(once), estimates(repeated), strict=True):
        (low, high), shift = plain.interval, copied.mean - plain.mean
        assert shift and copied.se == pytest.approx(plain.se)
        assert copied.interval == pytest.approx((low + min(shift, 0), high + max(shift, 0)))


def test_runs_that_do_not_say_which_sentences_repeat_are_told_by_their_trees():
    cell = experiment(CAPTION)
    records = map(as_released, [*cell.records, *cell.twin_cell.records])
    old = summary_of(records).cells[0]
    assert set(cell.repeats) <= set(old.repeats) and len(old.repeats) < COPIES + 3
    assert old.twin.evidence.verdict == "undecided"
    assert ["which test sentences repeat" in str(cell_tables([it])) for it in (old, cell)] == [True, False]


def test_repeating_the_command_stores_the_repeats_and_trains_nothing(write):
    spec = "text:" + write("a a b\nc d b\na a b\n")
    api.run(spec, plugins="right-branching", seeds=2, jobs=1, out="new")
    new, old = Store(Path("new")), Store(Path("old"))
    for record in new.records():
        old.save(as_released(record))
    for plan in new.plans():
        old.save(plan.model_copy(update={"header": as_released(plan.header)}))
    stored = old.records()
    assert summary_of(stored, old.plans()).cells[0].repeats == (1, 2)
    api.run(spec, plugins="right-branching", seeds=2, jobs=1, out="old")
    [cell] = summary_of(old.records(), old.plans()).cells
    assert (cell.repeats, cell.design.repeats_guessed, cell.records) == ((2,), False, stored)


def test_a_comparison_counts_copies_once(write):
    intervals = []
    for copies in (1, 20):
        spec = f"treebank:{write(''.join(LINES[:8] * copies))},format=bare,reverse=false"
        api.run(spec, plugins=["left-branching", "right-branching"], seeds=2, jobs=1, out=f"{copies}")
        store = Store(Path(f"{copies}"))
        [pair] = compare(summary_of(store.records(), store.plans())).pairs
        intervals.append(pair.differences["f1"].interval)
    assert intervals[0] == pytest.approx(intervals[1])


def test_measure_counts_copies_once(write):
    found = []
    for copies in (1, 5):
        trees = (
            api.Tree.from_splits(len(words), lambda start, end: start + 1).brackets(words) + "\n"
            for words in WORDS
        )
        Path("parsed").write_text("".join(trees) * copies)
        gold = write("".join(LINES) * copies)
        scored, shapes = (
            api.measure("parsed", gold=gold, gold_format="bare"),
            api.measure(gold, format="bare"),
        )
        found.append(
            [*scored.f1_intervals["sentence"], *scored.f1_intervals["corpus"], shapes.metrics["llp"].se]
        )
    assert found[0] == pytest.approx(found[1])


def test_a_few_documents_are_not_many_sentences():
    right = tree("(a (b (c (d e))))")
    trees = [right] * 240 + [right.mirror()] * 160
    mixed = [trees[at] for at in np.random.default_rng(0).permutation(400)]
    sides = [
        weigh([sample(order)] * 2, Design(sampled=True, deterministic=True)).verdict
        for order in (trees, mixed)
    ]
    assert sides[0] not in ("left", "right") and sides[1] != "undecided"
    errors = [api.measure(order).metrics["signed_colless"].se for order in (trees, mixed)]
    assert errors[0] == pytest.approx(np.std([1, 1, 1, -1, -1], ddof=1) / 5**0.5) and errors[1] < 0.1
