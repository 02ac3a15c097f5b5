"""The atlas, on planted parsers and on the committed records."""

from functools import cache
from itertools import combinations

import pytest

import atlas
import atlas_figure
import symmetries
from atlas_rows import CORPORA, rows
from bbench import Tree
from bbench.running.agenda import planned
from bbench.running.experiment import Experiment
from bbench.running.grid import cells_of
from bbench.trees.f1 import score
from bbench.trees.forest import Forest
from committed import filled
from support import summary_of, tree


def right(n):
    return Tree(n, [(start, n) for start in range(n - 1)])


@cache
def audit():
    return cells_of(Experiment(plugins=["noise"], corpora=list(CORPORA)))


def row(parse, name="mine", cells=slice(None), ties=None):
    """`parse(cell, seed, length)` gives a tree."""
    records, plans = [], []
    for cell in audit()[cells]:
        own = planned(cell, range(10))
        header = own.header.model_copy(update={"plugin": name})
        plans.append(own.model_copy(update={"header": header}))
        for seed in own.range:
            trees, gold = [parse(cell, seed, len(it)) for it in cell.corpus.test], cell.corpus.gold
            run = {
                "status": "ok",
                "trees": (forest := Forest.of(trees)),
                "untrained_trees": forest,
                "ties": ties,
            }
            records.append(header.record(seed, f1=gold and score(trees, gold.trees), **run))
    return rows(summary_of(records, plans))


def test_a_readers_parser_gets_a_row_and_its_name_stays_text():
    found = row(lambda cell, seed, n: right(n), "a|b")
    [_, lean], [_, structure] = atlas.leans(found), atlas.structure(found)
    assert lean[:3] == ["a\\|b", "", "leans right"] and lean[3].startswith("+1.00 ")
    assert lean[4:] == ["decoder", "10†/10†/10†"]
    assert structure[:2] == ["a\\|b", "no"] and structure[2].startswith("+0.000")
    assert not row(lambda cell, seed, n: right(n), cells=slice(3))  # grammar lacks its reverse


def either(cell, seed, n):
    return right(n).mirror() if seed % 2 else right(n)


def test_a_symmetric_parser_needs_no_twin_and_keeps_its_row_if_its_runs_lean(monkeypatch):
    assert not row(either, cells=slice(3))
    monkeypatch.setattr(symmetries, "stored", lambda: {"mine": {"outcome": "symmetric", "where": None}})
    [found] = row(either, cells=slice(3))
    assert found.reading == "no lean" and atlas_figure.points(found) == [(0, found.excess.mean)]
    [found] = row(lambda cell, seed, n: right(n), cells=slice(3))
    assert (found.symmetry, found.reading) == ("symmetric", "leans right")


@pytest.mark.parametrize(("ties", "fair"), [(0, True), (1, False), (None, False)])
def test_unfair_ties_give_no_lean_only_if_none_occurred(monkeypatch, ties, fair):
    check = {"outcome": "broken", "where": "parsing", "reason": "With equal weights, so that scores tie"}
    monkeypatch.setattr(symmetries, "stored", lambda: {"mine": check})
    [found] = row(either, ties=ties)
    assert (found.symmetry, found.fair) == ("all but ties", fair)


def test_a_point_lies_on_the_side_of_its_verdict():
    """Signed Colless decides, though LLP is under a half."""
    level, low = tree("((a b) ((c d) ((e f) ((g h) (i j)))))"), tree("(((a b) c) ((d e) ((f g) ((h i) j))))")

    def parse(cell, seed, n):
        if cell.corpus.spec.startswith("palindrome"):
            return level if seed % 5 else low
        return either(cell, seed, n)

    [found] = row(parse)
    assert found.parser.verdict == "right" and found.cells[1].lean.metrics["llp"].mean < 0.5
    [(lean, _)] = atlas_figure.points(found)
    assert lean == pytest.approx(found.cells[1].lean.metrics["signed_colless"].mean) and lean > 0


def test_a_mixed_parser_has_a_point_on_each_side_and_no_label_hides_another():
    [found] = row(lambda cell, seed, n: right(n).mirror() if "ngram" in cell.corpus.spec else right(n))
    assert [lean for lean, _ in atlas_figure.points(found)] == [-1, 1]
    [axes] = atlas_figure.figure([found] * 4).axes
    boxes = [text.get_window_extent() for text in axes.texts if text.get_text()]
    assert len(boxes) == 8 and not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.slow
def test_the_page_shows_the_committed_records(root):
    tables, page = atlas.tables(), (root / "docs/studies/atlas.md").read_text("utf-8")
    assert filled(page, tables) == page and tables["atlas-leans"] in page
