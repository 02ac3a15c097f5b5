"""F1 over seeds, and the reversal gap: a parser's F1 on a treebank minus its F1 on the reversed twin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bbench.trees.f1 import F1, KINDS
from bbench.util.estimates import Difference, Estimate, difference, estimate


@dataclass(frozen=True)
class Gap:
    seeds: int  # those that succeeded in both directions
    sentence: Difference
    corpus: Difference


def mean_f1(scores: Sequence[F1]) -> dict[str, Estimate]:
    return {kind: estimate([getattr(f1, kind) for f1 in scores]) for kind in KINDS}


def reversal_gap(forward: Mapping[int, F1], backward: Mapping[int, F1]) -> Gap | None:
    """Pair the runs by seed: a pair shares its first weights and its order of sentences."""
    pairs = [(forward[seed], backward[seed]) for seed in sorted(forward.keys() & backward.keys())]
    if not pairs:
        return None
    means = mean_f1([F1(one.sentence - other.sentence, one.corpus - other.corpus) for one, other in pairs])
    return Gap(len(pairs), *(difference(means[kind], len(pairs)) for kind in KINDS))
