"""What a plugin and the harness hand each other."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from bbench.corpora.corpus import Corpus
from bbench.errors import UsageError, unknown
from bbench.plugin.options import Options
from bbench.upstream import Upstream
from bbench.util.seeding import stream
from bbench.util.validation import validated

ENGINES = ("native", "upstream", "docker")
#: It rises only when a plugin written for the last version would stop working, or would mean something else.
API_VERSION = 1


def check_api(version: object) -> None:
    if type(version) is not int:
        raise UsageError(f"`api` must be a whole number with no quotes, such as {API_VERSION}.")
    if version != API_VERSION:
        raise UsageError(
            f"It is written for version {version!r} of the plugin API, and this bbench has version "
            f"{API_VERSION}. Upgrade bbench, or correct `api`."
        )


@dataclass(frozen=True)
class Cost:
    """A rough guess for one seed. It sizes batches and paces the progress bar, and changes no result."""

    memory: int = 0  # bytes at the peak
    epoch_seconds: float = 1.0  # CPU seconds on the reference machine of docs/studies/performance.md
    extra_seconds: float = 0.0  # once for a run that trains: what its first epochs cost beyond the rest
    parse_seconds: float = 0.0  # for the test sentences, once


@dataclass(frozen=True, kw_only=True)
class Parser:
    """What `bbench_describe` returns."""

    name: str
    description: str = ""
    #: The version of the plugin API that it is written for. The default stays 1 in every release.
    api: int = 1
    options: type[Options] = Options
    #: Raise it whenever a change alters results, so that stored runs are not taken for new ones.
    results_version: int = 1
    #: Files and folders whose contents are part of a run's identity, so that an edit needs no new version.
    sources: Sequence[str | PathLike[str]] = ()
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
    #: A subclass of `bbench.native.Trainer`, which then serves every other hook. Give it as "module:Class",
    #: so that describing the parser loads no torch.
    trainer: str | type | None = None
    #: True only if it reads no spelling and every word starts from the same random distribution. Its seeds
    #: then need no naming of their own, and may share a batch.
    ignores_names: bool = False
    #: Called with the options: how many first epochs have a loss that later ones cannot be compared with.
    warmup: Callable[[Any], int] = lambda options: 0
    #: Called with the options: JSON data for whatever else changes results, such as a hash of the weights
    #: that an option names. It is part of a run's identity.
    identity: Callable[[Any], Any] = lambda options: None
    #: A BibTeX entry for the parser's paper, which goes into a report's references.
    citation: str = ""
    #: For `bbench explain`: the option values that select a decoder that treats left and right alike, or {}
    #: if its only one does.
    fair_decoder: Mapping[str, Any] | None = None
    #: Likewise those that replace its pretrained weights by random ones.
    random_weights: Mapping[str, Any] | None = None
    #: Whether it has no model at all, so that any lean is its decoder's.
    only_decodes: bool = False
    #: For `--size published`: the option values that give it the sizes of its own paper.
    published_size: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        check_api(self.api)
        if not re.fullmatch(r"[^\W_][\w-]{0,63}", self.name):
            raise UsageError(f"The name {self.name!r} must be up to 64 letters, digits, '-' or '_'.")
        if not (isinstance(self.options, type) and issubclass(self.options, Options)):
            raise UsageError("`options` must be a subclass of bbench.Options: the class, not an instance.")
        for key, option in self.options.model_fields.items():
            if option.is_required():
                raise UsageError(f"The option {key!r} has no default. Give it one.")
        for key in ("fair_decoder", "random_weights", "published_size"):
            if values := getattr(self, key):  # as records spell them
                checked = validated(self.options, values, f"{key} option").model_dump(mode="json")
                object.__setattr__(self, key, {name: checked[name] for name in values})
        for key in ("sources", "engines"):
            if not isinstance(getattr(self, key), list | tuple):
                raise UsageError(f"`{key}` must be a list, even of one item.")
        for engine in self.engines or [""]:
            if engine not in ENGINES:
                raise unknown("engine", engine, ENGINES)
            if engine != "native" and self.upstream is None:
                raise UsageError(f"It offers the {engine} engine, so it needs `upstream`.")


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
    Arrays and tensors serve as well as numbers and lists.
    """

    model: Any  # handed to `bbench_parse`
    loss: Any = None  # the epoch's mean of the loss that is backpropagated
    steps: int | Sequence[int] = 1  # optimiser steps in the epoch
    finished: bool | Sequence[bool] = False  # the parser's own schedule ends here
