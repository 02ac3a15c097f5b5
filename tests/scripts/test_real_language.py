"""The study of real language: its split of the reversal gap, and its committed records."""

import pytest

import bbench
import real_language_page
from committed import filled, load
from real_language import FOLDER, SEEDS


def test_a_parser_that_ignores_the_words_gains_only_in_shape(tmp_path):
    bbench.run("grammar:N=20", plugins="right-branching", seeds=2, twin=True, out=tmp_path, jobs=1)
    [cell] = (it for it in load(tmp_path).cells if it.standing.leads)
    whole, excess, shape = real_language_page.half_gaps(cell)
    assert whole.mean == pytest.approx(cell.gap.sentence.mean / 2) and whole.interval[0] > 0
    assert excess.mean == pytest.approx(0) and shape.mean == pytest.approx(whole.mean)


@pytest.mark.slow
def test_the_gaps_agree_with_the_summary():
    twinned = [it for it in load(FOLDER).cells if it.about.plugin == "prpn" and it.standing.leads]
    assert [cell.gap.seeds for cell in twinned] == [SEEDS] * 4
    for cell in twinned:
        whole, excess, _ = real_language_page.half_gaps(cell)
        forward, backward = (it.scores.excess["sentence"].mean for it in (cell, cell.twin_cell))
        assert whole.interval == pytest.approx([end / 2 for end in cell.gap.sentence.interval])
        assert excess.mean == pytest.approx((forward - backward) / 2)


@pytest.mark.slow
def test_the_page_shows_the_committed_records(root):
    tables, page = real_language_page.tables(), (root / "docs/studies/real-language.md").read_text("utf-8")
    assert filled(page, tables) == page and all(table in page for table in tables.values())
