"""The five measures of a tree's shape, in exact arithmetic. docs/method.md defines them."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from bbench.trees.tree import Tree
from bbench.util.estimates import exact_mean


class Shape(NamedTuple):
    llp: Fraction | None  # binary trees only
    colless: Fraction
    signed_colless: Fraction
    equal_weights_colless: Fraction
    rogers_j: Fraction


METRICS = Shape._fields


def _imbalance(sizes: Sequence[int]) -> tuple[int, int]:
    """h(v) as a ratio: right leaves minus left leaves, an outer child counting for more than an inner."""
    half = len(sizes) // 2
    if half == 1:
        return sizes[-1] - sizes[0], 1
    return sum((half - i) * (sizes[-1 - i] - sizes[i]) for i in range(half)), half


@lru_cache(maxsize=4096)
def shape(tree: Tree) -> Shape | None:
    """Measure a tree. One with fewer than three leaves has no shape."""
    n = tree.length
    if n < 3:
        return None
    # Integers over one common denominator: adding Fractions would take most of the time of a large treebank.
    left_leaves = absolute = signed = relative = signs = 0
    common = 1
    for sizes in tree.child_sizes():
        left_leaves += sizes[0] == 1
        h, under = _imbalance(sizes)
        if h:
            weight = under * (sum(sizes) - 2)
            if (scale := weight // gcd(common, weight)) > 1:
                common, absolute, signed, relative = (
                    common * scale,
                    absolute * scale,
                    signed * scale,
                    relative * scale,
                )
            absolute += abs(h) * (common // under)
            signed += h * (common // under)
            relative += h * (common // weight)
            signs += 1 if h > 0 else -1
    largest = (n - 1) * (n - 2) // 2
    return Shape(
        llp=Fraction(left_leaves - 1, n - 2) if tree.is_binary else None,
        colless=Fraction(absolute, common * largest),
        signed_colless=Fraction(signed, common * largest),
        equal_weights_colless=Fraction(relative, common * (n - 2)),
        rogers_j=Fraction(signs, n - 2),
    )


def mean_shape(trees: Iterable[Tree]) -> Shape | None:
    """Average over the trees that have a shape. There is an LLP only if all of them are binary."""
    return mean_of([measured for tree in trees if (measured := shape(tree))])


def mean_of(shapes: Sequence[Shape]) -> Shape | None:
    if len(shapes) <= 1:
        return shapes[0] if shapes else None
    llps, *others = zip(*shapes, strict=True)
    return Shape(None if None in llps else exact_mean(llps), *map(exact_mean, others))
