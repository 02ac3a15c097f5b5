"""With decoder=unbiased, split at the largest distance between two words, and break ties by seeded chance.

This is bbench's own decoder, not the authors'. It shows how much of PRPN's lean is in the weights.
"""

from collections.abc import Sequence
from typing import Any

import numpy

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    if session.option("decoder") != "unbiased":
        return
    rng = numpy.random.default_rng(session.job["seed"])

    def decode(distances: Any, words: Sequence[int]) -> Any:
        if len(words) == 1:
            return words[0]
        between = distances[1:]  # a word's distance is that from the word before it
        at = 1 + rng.choice(numpy.flatnonzero(between == between.max()))
        return [decode(distances[:at], words[:at]), decode(distances[at:], words[at:])]

    session.shared["decode"] = decode
