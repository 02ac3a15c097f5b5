"""URNNG's generative model: a stack LSTM that predicts the words and the shift-reduce actions of a tree.

States are [seed, step, row, feature], where a row is one sampled tree of one sentence. Step 0 pushes the
start word; the next 2n − 1 push the tree's nodes, children first; step 2n pushes the end word. The state
after a step predicts the next action, and the last action is a reduce.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from bbench.native import Draws, Tape, Weights, affine, embed, lstm_cell, per_seed, sigmoid
from bbench_urnng.inference import END, START
from bbench_urnng.options import UrnngOptions


def shapes(words: int, options: UrnngOptions) -> dict[str, tuple[int, ...]]:
    size = options.h_dim
    layer = {"input": (size, 4 * size), "input.bias": (4 * size,), "hidden": (size, 4 * size)}
    return {
        "embedding": (words, size),
        "word.bias": (words,),
        "tree": (2 * size, 5 * size),
        "tree.bias": (5 * size,),
        **{f"stack{at}.{name}": shape for at in range(options.num_layers) for name, shape in layer.items()},
        "action": (size,),
        "action.bias": (1,),
    }


class Derivation(NamedTuple):
    """Each tree's actions, as tensors [seed, index, row].

    Items are what the stack holds: first the n words and the end word, then the n − 1 compositions.
    """

    left: Tensor  # for each composition, the item that is its left child
    right: Tensor
    item: Tensor  # for each step from 1, the item that it pushes
    beneath: Tensor  # for each step from 1, the step whose state it is pushed onto
    before_word: Tensor  # for each word and the end word, the step whose state predicts it
    reduces: Tensor  # for each step from 0, whether the next action is a reduce
    scored: Tensor  # for each step from 0, whether that action is scored


def derive(trees: Tensor) -> Derivation:
    """From nodes [seed, row, node, 3]."""
    start, middle, end = trees.transpose(1, 2).unbind(-1)
    seeds, compositions, rows = start.shape
    n = compositions + 1

    def counting(count: int) -> Tensor:
        return torch.arange(count, device=trees.device)[:, None].expand(seeds, -1, rows)

    ending_at = end.new_zeros(seeds, n + 1, rows).scatter_add_(1, end, torch.ones_like(end))
    before_word = counting(n + 1) + ending_at.cumsum(1)
    reduce_step = end + counting(compositions) + 1
    step_of_item = torch.cat([before_word + 1, reduce_step], dim=1) - 1
    item = torch.empty_like(step_of_item).scatter_(1, step_of_item, counting(2 * n))
    first_word = torch.cat([counting(n + 1), start], dim=1).gather(1, item)
    is_reduce = item > n
    depth = pad(torch.where(is_reduce, -1, 1).cumsum(1), [0, 0, 1, 0])
    return Derivation(
        left=item.gather(1, before_word.gather(1, middle) - 1),
        right=item.gather(1, reduce_step - 2),
        item=item,
        beneath=before_word.gather(1, first_word),
        before_word=before_word,
        reduces=pad(is_reduce, [0, 0, 0, 1], value=True),
        scored=depth >= 2,  # deliberately, a reduce is scored even when no word is left to shift
    )


def compose(weights: Weights, left: Tensor, right: Tensor) -> Tensor:
    """The tree LSTM, on h and c side by side. Deliberately, the right child comes first."""
    (h1, c1), (h2, c2) = right.chunk(2, dim=-1), left.chunk(2, dim=-1)
    sigmoids, candidate = affine(weights, "tree", torch.cat([h1, h2], dim=-1)).split(4 * h1.shape[-1], dim=-1)
    i, f1, f2, o = sigmoids.sigmoid().chunk(4, dim=-1)
    c = f1 * c1 + f2 * c2 + i * candidate.contiguous().tanh()
    return torch.cat([o * c.tanh(), c], dim=-1)


def pushed_items(weights: Weights, words: Tensor, derivation: Derivation) -> Tensor:
    """What each step from 1 pushes: a word's embedding, or the composition of two items."""
    leaves = pad(words, [0, words.shape[-1]])  # a word has a zero cell
    items = Tape(derivation.item.shape[1], leaves[:, 0])
    items.write(leaves)
    for left, right in zip(derivation.left.split(1, dim=1), derivation.right.split(1, dim=1), strict=True):
        items.write(compose(weights, items.read(left), items.read(right)))
    return items.read(derivation.item).chunk(2, dim=-1)[0]


def stack_layer(weights: Weights, name: str, x: Tensor, beneath: Tensor) -> Tensor:
    """One LSTM layer in which each step continues from the state beneath it on the stack."""
    h = c = torch.zeros_like(x[:, :1])
    states, outputs = Tape(x.shape[1], torch.cat([h, c], dim=-1)[:, 0]), []
    for step, driven in enumerate(affine(weights, f"{name}.input", x).split(1, dim=1)):
        if step:
            h, c = states.read(beneath[:, step - 1 : step]).chunk(2, dim=-1)
        output_gate, c = lstm_cell(driven + affine(weights, f"{name}.hidden", h), c)
        outputs.append(output_gate * c.tanh())
        states.write(torch.cat([outputs[-1], c], dim=-1))
    return torch.cat(outputs, dim=1)


def action_log_likelihood(weights: Weights, tops: Tensor, derivation: Derivation) -> Tensor:
    logits = (tops * per_seed(weights["action"], tops)).sum(-1) + weights["action.bias"][:, None]
    reduce = sigmoid(logits).clamp(1e-7, 1 - 1e-7)
    return (torch.where(derivation.reduces, reduce, 1 - reduce).log() * derivation.scored).sum(1)


def word_log_likelihood(weights: Weights, tops: Tensor, words: Tensor) -> Tensor:
    tied = {"word": weights["embedding"].transpose(1, 2), "word.bias": weights["word.bias"]}
    return affine(tied, "word", tops).log_softmax(-1).gather(-1, words[..., None]).squeeze(-1).sum(1)


def log_likelihoods(
    weights: Weights, ids: Tensor, trees: Tensor, options: UrnngOptions, draws: Draws
) -> tuple[Tensor, Tensor]:
    """log p(words) and log p(actions) of trees [seed, sentence, tree, node, 3]: [seed, sentence, tree]."""
    rate, samples = options.dropout, trees.shape[2]
    derivation = derive(trees.flatten(1, 2))
    words = pad(ids, [0, 1], value=END).transpose(1, 2).repeat_interleave(samples, dim=2)
    # Deliberately, one sentence's trees share the start word's mask and no other.
    start = draws.dropout(
        "start", embed(weights["embedding"], torch.full_like(ids[:, None, :, 0], START)), rate
    )
    shifted = draws.dropout("words", embed(weights["embedding"], words), rate)
    x = torch.cat(
        [start.repeat_interleave(samples, dim=2), pushed_items(weights, shifted, derivation)], dim=1
    )
    for layer in range(options.num_layers):
        x = draws.dropout(f"stack{layer}", x, rate) if layer else x
        x = stack_layer(weights, f"stack{layer}", x, derivation.beneath)
    at_shifts = x.gather(1, derivation.before_word[..., None].expand(-1, -1, -1, x.shape[-1]))
    log_p_words = word_log_likelihood(weights, draws.dropout("word.state", at_shifts, rate), words)
    log_p_actions = action_log_likelihood(weights, draws.dropout("action.state", x, rate), derivation)
    return log_p_words.view(trees.shape[:3]), log_p_actions.view(trees.shape[:3])
