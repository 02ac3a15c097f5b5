"""Put the job's sentences through URNNG's own preprocessing, as flat trees in which each word is its id.

The sentences come shuffled by the run's seed, so its fixed shuffle is off. Its sort by length is made
stable: numpy's default order of equal keys depends on the processor and on numpy's version.
"""

import sys
from functools import partial
from unittest import mock

import numpy

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    trees, nothing, prefix = (session.scratch / name for name in ("train.txt", "nothing.txt", "corpus"))
    leaves = (" ".join(f"(T {word})" for word in sentence) for sentence in session.job["train"])
    trees.write_text("".join(f"(S {line})\n" for line in leaves))
    nothing.touch()
    flags = {
        "trainfile": trees,
        "valfile": nothing,
        "testfile": nothing,
        "outputfile": prefix,
        "shuffle": 0,
        "batchsize": session.option("batch_size"),
        "seqlength": session.option("max_length"),
        "vocabminfreq": session.option("min_count") - 1,  # it keeps the words that are more frequent
    }
    with mock.patch.object(numpy, "argsort", partial(numpy.argsort, kind="stable")):
        session.module("preprocess").main([f"--{name}={value}" for name, value in flags.items()])
    session.shared["train_file"] = f"{prefix}-train.pkl"
    session.add_flags(train_file=f"{prefix}-train.pkl", val_file=f"{prefix}-val.pkl")
    # Its periodic report scores against the flat trees, and divides by zero.
    session.add_flags(print_every=sys.maxsize)
