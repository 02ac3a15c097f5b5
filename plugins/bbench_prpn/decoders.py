"""From distances [seed, sentence, word] to trees. Each decoder also counts its exact ties."""

from math import inf

import torch
from torch import Tensor

from bbench.native import descend, split_at_best


def split_at_peaks(d: Tensor) -> tuple[Tensor, Tensor]:
    """The authors' decoder, in which a tie goes to the leftmost word.

    The word with the largest d begins the right child. Deliberately, it then splits off by itself as that
    child's left leaf, which alone gives LLP 2/3 on noise.
    """
    words = torch.arange(d.shape[-1], device=d.device)
    ties = torch.zeros(d.shape[:-1], dtype=torch.long, device=d.device)
    decided = torch.zeros_like(ties, dtype=torch.bool)  # this node is that right child, so is no new decision

    def split(node: int, start: Tensor, end: Tensor) -> Tensor:
        within = d.masked_fill((words < start[..., None]) | (words >= end[..., None]), -inf)
        peak = within.argmax(-1)
        ties.add_(((within == within.amax(-1, keepdim=True)).sum(-1) > 1) & (end - start > 2) & ~decided)
        decided.copy_((peak > start) & (end - peak > 1))
        return peak.maximum(start + 1)

    return descend(split, d.shape[-1], d.shape[:-1], d.device), ties


def split_between_words(d: Tensor, chance: Tensor) -> tuple[Tensor, Tensor]:
    """The unbiased decoder: a word's d is its distance from the word before. `chance` breaks ties."""
    words = torch.arange(d.shape[-1], device=d.device)

    def candidates(start: Tensor, end: Tensor) -> Tensor:
        return d.masked_fill((words <= start[..., None]) | (words >= end[..., None]), -inf)

    return split_at_best(candidates, d.shape[-1], d.shape[:-1], d.device, chance)
