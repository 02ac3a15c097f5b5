"""Reading a model out, as binary trees or word states, for every seed and sentence at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from bbench.errors import RunError
from bbench.trees.tree import Tree

_CHART_BUDGET = 2_000  # sentences × length² at a time, which bounds each seed's charts


def descend(
    split: Callable[[int, Tensor, Tensor], Tensor], n: int, shape: Sequence[int], device: torch.device
) -> Tensor:
    """Split trees of n ≥ 2 words from the top down, a tensor of `shape` of them together.

    `split(node, start, end)` gives the first word of each right child. The result is [*shape, node, 3]:
    the start, split and end of each inner node, children before parents and left before right.
    """
    spare = n - 1  # a slot past the last node, where single words are dropped
    start = torch.zeros(*shape, n, dtype=torch.long, device=device)
    end, middle = torch.full_like(start, n), torch.zeros_like(start)
    for node in reversed(range(n - 1)):
        first, last = start[..., node].clone(), end[..., node].clone()
        at = split(node, first, last).clamp(first + 1, last - 1)  # NaN scores must not index out of range
        middle[..., node] = at
        left = torch.where(at - first > 1, node - (last - at), spare)
        right = torch.where(last - at > 1, node - 1, spare)
        slots = torch.stack([left, right], dim=-1)
        start.scatter_(-1, slots, torch.stack([first, at], dim=-1))
        end.scatter_(-1, slots, torch.stack([at, last], dim=-1))
    return torch.stack([start, middle, end], dim=-1)[..., :spare, :]


def split_at_best(
    candidates: Callable[[Tensor, Tensor], Tensor],
    n: int,
    shape: Sequence[int],
    device: torch.device,
    chance: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`descend` by the best of `candidates(start, end)` [*shape, split], which is -inf outside the span.

    A tie goes to the leftmost split, or to the largest of `chance`, numbers in [0, 1) shaped like the
    candidates. It also returns how many splits of each tree were exact ties.
    """
    ties = torch.zeros(*shape, dtype=torch.long, device=device)

    def split(node: int, start: Tensor, end: Tensor) -> Tensor:
        scores = candidates(start, end)
        best = scores == scores.amax(-1, keepdim=True)
        ties.add_(best.sum(-1) > 1)
        return (scores if chance is None else chance.masked_fill(~best, -1)).argmax(-1)

    return descend(split, n, shape, device), ties


def _alike(
    sentences: Sequence[Sequence[int]], like: Tensor, shortest: int
) -> Iterator[tuple[list[int], Tensor]]:
    """The numbers of a few sentences of one length, and their ids [seed, sentence, word]."""
    alike = defaultdict(list)
    for number, sentence in enumerate(sentences):
        if len(sentence) >= shortest:
            alike[len(sentence)].append(number)
    for n, numbers in alike.items():
        size = max(1, _CHART_BUDGET // n**2)
        for some in (numbers[at : at + size] for at in range(0, len(numbers), size)):
            ids = torch.tensor([list(sentences[number]) for number in some], device=like.device)
            yield some, ids.expand(len(like), -1, -1)


def states_by_length(
    sentences: Sequence[Sequence[int]], like: Tensor, read: Callable[[Tensor], tuple[Tensor, ...]]
) -> list[list[tuple[Tensor, ...]]]:
    """For `bbench_word_states`. `read` takes ids, and gives each layer as [seed, sentence, word, size]."""
    states: list[list[tuple[Tensor, ...]]] = [[()] * len(sentences) for _ in like]
    for some, ids in _alike(sentences, like, shortest=1):
        with torch.no_grad():
            layers = read(ids)
        for seed, own in enumerate(states):
            for row, number in enumerate(some):
                own[number] = tuple(layer[seed, row] for layer in layers)
    return states


def parse_by_length(
    sentences: Sequence[Sequence[int]], like: Tensor, decode: Callable[[Tensor], tuple[Tensor, ...]]
) -> list[list[Tree] | RunError]:
    """Each seed's trees, for `bbench_parse`. `like` gives the number of seeds and the device.

    `decode` takes ids [seed, sentence, word] of two or more words. It returns the nodes, as `descend` does,
    the scores [seed, ...] that it read and, if it counts them, the ties [seed, sentence]. A seed with a NaN
    among its scores fails, since its trees mean nothing.
    """
    seeds = len(like)
    trees = [[Tree(1, [])] * len(sentences) for _ in range(seeds)]
    sound = torch.ones(seeds, dtype=torch.bool, device=like.device)
    for some, ids in _alike(sentences, like, shortest=2):
        with torch.no_grad():
            nodes, scores, *counted = decode(ids)
        sound &= scores.flatten(1).isfinite().all(dim=1)
        ties = counted[0].tolist() if counted else [[None] * len(some)] * seeds
        for own, own_spans, own_ties in zip(trees, nodes[..., ::2].tolist(), ties, strict=True):
            for number, spans, tied in zip(some, own_spans, own_ties, strict=True):
                own[number] = Tree(ids.shape[-1], spans, ties=tied)
    failure = RunError("The parser's scores were not finite numbers.")
    return [own if ok else failure for own, ok in zip(trees, sound.tolist(), strict=True)]
