"""PRPN's data module is Python 2 and reads the Penn Treebank. This one holds the job's sentences.

As there, sentences get start and end marks, and anything rarer than `min_count` is id 0.
"""

from collections import Counter
from types import SimpleNamespace

import torch

from bbench.upstream.session import Session

START, END, UNKNOWN = -2, -1, 0


def apply(session: Session) -> None:
    counts = Counter(word for sentence in session.job["train"] for word in (START, *sentence, END))
    least = session.option("min_count")
    ids = {word: at for at, word in enumerate(sorted(w for w in counts if counts[w] >= least), start=1)}

    def encode(sentence: list[int]) -> torch.Tensor:
        return torch.tensor([ids.get(word, UNKNOWN) for word in (START, *sentence, END)])

    train = [encode(sentence) for sentence in session.job["train"]]
    corpus = SimpleNamespace(dictionary=range(len(ids) + 1), train=train, valid=[], test=[])
    session.provide("data_ptb", Corpus=lambda path: corpus)
    session.shared["encode"] = encode
