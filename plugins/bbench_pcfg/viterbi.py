"""The most probable tree of one sentence, with ties broken by the seed."""

import numpy as np
from numpy.typing import NDArray

from bbench import Tree

Scores = NDArray[np.float64]

# Two trees that use the same rules tie, as they readily do where words repeat. Their sums then differ only by
# rounding, and both rounding and argmax favour one side. So each span gets a random bonus of up to TIE: far
# above float64's rounding, and far below any difference that float32 weights can mean.
TIE = 1e-9


def best_tree(root: Scores, rule: Scores, words: Scores, rng: np.random.Generator) -> Tree:
    """From the log probabilities of S → A [A], of A → B C [A, BC] and of each word's T → word [word, T]."""
    n, nonterminals = len(words), len(root)
    symbols = nonterminals + words.shape[1]
    best = np.full((n, n + 1, symbols), -np.inf)  # [start, end, symbol]
    best[np.arange(n), np.arange(1, n + 1), nonterminals:] = words
    bonus = rng.uniform(0, TIE, (n, n + 1))

    def children(start: int, end: int) -> Scores:
        """[split, BC]"""
        left, right = best[start, start + 1 : end], best[start + 1 : end, end]
        return (left[:, :, None] + right[:, None, :]).reshape(-1, symbols**2)

    for width in range(2, n + 1):
        for start in range(n - width + 1):
            end = start + width
            parents = (rule + children(start, end).max(axis=0)).max(axis=1)
            best[start, end, :nonterminals] = parents + bonus[start, end]

    labels = {(0, n): int((root + best[0, n, :nonterminals]).argmax())}

    def split(start: int, end: int) -> int:
        choice = int((children(start, end) + rule[labels[start, end]]).argmax())
        middle = start + 1 + choice // symbols**2
        labels[start, middle], labels[middle, end] = divmod(choice % symbols**2, symbols)
        return middle

    return Tree.from_splits(n, split)
