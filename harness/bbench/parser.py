"""What a plugin and the harness hand each other."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bbench.corpus import Corpus
from bbench.options import Options
from bbench.seeding import stream
from bbench.upstream import Upstream

ENGINES = ("native", "upstream", "docker")


@dataclass(frozen=True)
class Cost:
    """A rough guess for one seed. It sizes batches and paces the progress bar, and changes no result."""

    memory: int = 0  # bytes at the peak
    epoch_seconds: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Parser:
    """What `bbench_describe` returns."""

    name: str
    description: str = ""
    options: type[Options] = Options
    #: Raise it whenever a change alters results, so that stored runs are not taken for new ones.
    results_version: int = 1
    engines: Sequence[str] = ("native",)
    #: The authors' repository, for the `upstream` and `docker` engines.
    upstream: Upstream | None = None
    #: Called with the corpus and options before any training. It raises UsageError to refuse them, and
    #: returns what a reader of the results must know, such as why no training step is possible.
    check: Callable[[Corpus, Any], Sequence[str]] = lambda corpus, options: ()
    cost: Callable[[Corpus, Any], Cost] = lambda corpus, options: Cost()
    #: For a parser that trains many seeds at once: runs on corpora that have one vocabulary and test set, and
    #: for which this gives equal values, may share a batch. With None, a batch holds one corpus.
    packing: Callable[[Corpus, Any], Hashable] | None = None
    #: The name of the module that lets `bbench fidelity` compare the native engine with upstream.
    fidelity: str | None = None
    #: Whether it runs when the user names no plugin.
    default: bool = False
    #: Whether the global generators of Python, NumPy and torch are seeded for each run. This loads torch;
    #: a parser that draws only from `Run.rng` can do without. It never applies to a batch of seeds.
    seed_globals: bool = True


@dataclass(frozen=True)
class Run:
    """One seed of one parser on one corpus."""

    seed: int
    options: Any
    epochs: int  # the limit
    device: str = "cpu"
    #: Call it with the share of the current epoch that is done, to move the progress bar.
    progress: Callable[[float], None] = field(default=lambda share: None, repr=False)

    def rng(self, name: str = "") -> np.random.Generator:
        """A new generator that depends only on this run's seed and `name`."""
        return stream(self.seed, name)


@dataclass(frozen=True)
class Checkpoint:
    """What `bbench_train` yields: once before training, with no loss, and then after each epoch.

    A plugin that trains many seeds at once gives one value for each seed, or one for them all.
    """

    model: Any  # handed to `bbench_parse`
    loss: float | Sequence[float] | None = None  # the epoch's mean of the loss that is backpropagated
    steps: int | Sequence[int] = 1  # optimiser steps in the epoch
    finished: bool | Sequence[bool] = False  # the parser's own schedule ends here
