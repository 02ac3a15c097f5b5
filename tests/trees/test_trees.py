from fractions import Fraction as F

import pytest
from hypothesis import given

from bbench import Tree, shape
from bbench.trees.metrics import mean_shape
from bbench.trees.tree import InvalidTree
from support import any_trees, binary_trees, tree


@pytest.mark.parametrize(
    ("brackets", "expected"),
    [
        ("(a ((b c) d))", (F(1, 2), 1, F(1, 3), 0, 0)),
        ("((a b) (c (d e)))", (F(2, 3), F(1, 3), F(1, 3), F(4, 9), F(2, 3))),
        ("((((a b) c) d) e)", (0, 1, -1, -1, -1)),
        ("(a (b (c (d e))))", (1, 1, 1, 1, 1)),
        ("(a b c d e f)", (None, 0, 0, 0, 0)),
    ],
)
def test_exact_values(brackets, expected):
    assert shape(tree(brackets)) == expected


def test_a_tree_that_is_not_binary():
    measured = shape(tree("((a ((b c) d)) (e (f g)) h)"))
    assert (measured.llp, *measured[2:]) == (None, F(-1, 21), F(1, 12), 0)


def test_trees_under_three_words_are_left_out():
    assert shape(Tree(1, [])) is None
    assert mean_shape([tree("(a b)")]) is None
    assert mean_shape([tree("(a b)"), tree("(a (b c))"), tree("((a b) (c d))")]).llp == F(3, 4)


def test_llp_is_not_averaged_over_the_binary_trees_alone():
    assert mean_shape([tree("(a (b c))"), tree("(a b c)")]).llp is None


@given(binary_trees())
def test_mirroring_sends_llp_to_its_complement(binary):
    assert shape(binary.mirror()).llp == 1 - shape(binary).llp


@given(any_trees())
def test_mirroring_negates_the_signed_metrics(any_tree):
    before, after = shape(any_tree), shape(any_tree.mirror())
    assert after.colless == before.colless
    assert after[2:] == tuple(-value for value in before[2:])
    assert any_tree.mirror().mirror() == any_tree


@given(any_trees())
def test_brackets_and_spans_read_back(any_tree):
    assert tree(any_tree.brackets(["w"] * any_tree.length)) == any_tree
    assert Tree.from_spans(any_tree.spans) == any_tree


def test_output_is_normalised():
    assert Tree(3, [[1, 3], [0, 1], [0, 3], [1, 3]]).spans == ((0, 3), (1, 3))


@pytest.mark.parametrize(
    ("spans", "reason"),
    [
        ([(0, 4), (0, 2), (1, 3)], "cross"),
        ([(0, 3), (1, 3), (2, 3)], "whole sentence"),  # inclusive spans
        ([(0, 5)], "not a half-open span"),
        ([(0, 4), (2, 2)], "not a half-open span"),
        ([(0, 4), (0.0, 2.5)], "integers"),
        ("(a (b (c d)))", "integers"),
    ],
)
def test_invalid_trees(spans, reason):
    with pytest.raises(InvalidTree, match=reason):
        Tree(4, spans)
