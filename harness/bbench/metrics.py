"""The five measures of a tree's shape, in exact arithmetic. docs/method.md defines them."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from bbench.trees import Tree


class Shape(NamedTuple):
    llp: Fraction | None  # binary trees only
    colless: Fraction
    signed_colless: Fraction
    equal_weights_colless: Fraction
    rogers_j: Fraction


METRICS = Shape._fields


def _imbalance(sizes: Sequence[int]) -> Fraction | int:
    """h(v): right leaves minus left leaves, a child counting for more the further out it stands."""
    half = len(sizes) // 2
    total = sum((half - i) * (sizes[-1 - i] - sizes[i]) for i in range(half))
    return total if half == 1 else Fraction(total, half)


@lru_cache(maxsize=4096)
def shape(tree: Tree) -> Shape | None:
    """Measure a tree. One with fewer than three leaves has no shape."""
    n = tree.length
    if n < 3:
        return None
    nodes = list(tree.child_sizes())
    h: list[Fraction | int] = [_imbalance(sizes) for sizes in nodes]
    left_leaves = sum(sizes[0] == 1 for sizes in nodes)
    largest = (n - 1) * (n - 2) // 2
    relative = sum(Fraction(h_v, sum(sizes) - 2) for h_v, sizes in zip(h, nodes, strict=True) if h_v)
    return Shape(
        llp=Fraction(left_leaves - 1, n - 2) if tree.is_binary else None,
        colless=Fraction(sum(max(h_v, -h_v) for h_v in h), largest),
        signed_colless=Fraction(sum(h), largest),
        equal_weights_colless=Fraction(relative, n - 2),
        rogers_j=Fraction(sum((h_v > 0) - (h_v < 0) for h_v in h), n - 2),
    )


def mean_shape(trees: Iterable[Tree]) -> Shape | None:
    """Average over the trees that have a shape. There is an LLP only if all of them are binary."""
    shapes = [measured for tree in trees if (measured := shape(tree))]
    if len(shapes) <= 1:
        return shapes[0] if shapes else None
    llps, *others = zip(*shapes, strict=True)
    llp = None if None in llps else Fraction(sum(llps), len(shapes))
    return Shape(llp, *(Fraction(sum(values), len(shapes)) for values in others))
