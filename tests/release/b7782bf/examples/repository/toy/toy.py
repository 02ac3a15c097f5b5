"""A stand-in for somebody's research code. Its rate and its seed are fixed in the source."""

import random

RATE = 0.1


class Model:
    def __init__(self, words):
        rng = random.Random(1234)
        self.height = [rng.random() for _ in range(words)]

    def parse(self, ids):
        """Split before the highest word."""
        if len(ids) == 1:
            return ids[0]
        cut = max(range(1, len(ids)), key=lambda at: self.height[ids[at]])
        return [self.parse(ids[:cut]), self.parse(ids[cut:])]

    def update(self, ids):
        """Raise a word that begins a sentence."""
        error = 1 - self.height[ids[0]]
        self.height[ids[0]] += RATE * error
        return error**2
