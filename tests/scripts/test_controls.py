"""scripts/controls.py, on planted scores and on the committed trials."""

from types import SimpleNamespace

import controls
from committed import filled


def test_the_page_shows_the_committed_trials(root):
    tables = controls.tables()
    page = (root / "docs/studies/controls.md").read_text("utf-8")
    assert filled(page, tables) == page and all(table in page for table in tables.values())


def test_a_difference_is_paired_by_seed():
    def cell(*scores):
        return SimpleNamespace(
            trials=[SimpleNamespace(seed=seed, scores={"las": own}) for seed, own in enumerate(scores)]
        )

    # The gaps are 1, 2 and 3 points, and Student's t with two degrees of freedom is 4.303.
    assert controls._paired(cell(0.51, 0.72, 0.93), cell(0.5, 0.7, 0.9), "las") == "+2.0 [-0.5, +4.5]"
