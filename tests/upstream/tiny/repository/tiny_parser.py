"""A parser of our own that stands in for a research repository. It needs nothing but Python."""

import random


class Model:
    def __init__(self, seed):
        random.seed(seed)
        self.weight = random.random()

    def parse(self, words):
        if len(words) == 1:
            return words[0]
        cut = 1 + int(random.random() * self.weight * (len(words) - 1))
        return [self.parse(words[:cut]), self.parse(words[cut:])]


def update(model, sentence):
    model.weight *= 0.5
    return model.weight * random.random()


def finish_epoch():
    print("tiny: an epoch ended")


def fit(model, sentences, epochs):
    for _ in range(epochs):
        for sentence in sentences:
            update(model, sentence)
        finish_epoch()
