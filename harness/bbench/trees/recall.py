"""Recall by gold label: the share of the gold phrases with a label whose span a parser has."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from bbench.trees.forest import Forest

_RAREST, _MOST = 0.005, 12


def frequent(counts: Counter[str]) -> dict[str, int]:
    """The labels that are reported, commonest first."""
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_MOST]
    return {label: count for label, count in ranked if count >= _RAREST * counts.total()}


def label_recall(
    forests: Sequence[Forest], golds: Forest, places: Mapping[str, Sequence[int]]
) -> dict[str, float]:
    """The mean over the forests. `places` says where each label's phrases are among the gold spans."""
    keys = golds.keys
    found = np.mean([np.isin(keys, forest.keys) for forest in forests], axis=0)
    ranked = sorted(places, key=lambda label: (-len(places[label]), label))
    return {label: float(found[list(places[label])].mean()) for label in ranked}
