"""The hooks of a parser plugin; docs/hooks.md has the reference.

An implementation names only the arguments that it needs.

A plugin whose `bbench_train` takes `runs` in place of `run` trains many seeds at once: its `data` is a
list with one entry for each run, and its `bbench_parse` returns one list of trees for each run.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pluggy

from bbench.corpora.corpus import Corpus, Sentence
from bbench.plugin.parser import Checkpoint, Parser, Run

hookspec = pluggy.HookspecMarker("bbench")
hookimpl = pluggy.HookimplMarker("bbench")


@hookspec(firstresult=True)
def bbench_describe() -> Parser | None:
    """Give the parser's name, options, engines and results version."""


@hookspec(firstresult=True)
def bbench_prepare_data(corpus: Corpus, run: Run) -> Any:
    """Turn the corpus, already shuffled for this run, into `data`. By default, `data` is the corpus."""


@hookspec(firstresult=True)
def bbench_train(data: Any, run: Run, runs: Sequence[Run]) -> Iterator[Checkpoint] | None:
    """Yield the untrained model, then the model and its loss after each epoch, until no longer asked."""


@hookspec(firstresult=True)
def bbench_parse(model: Any, sentences: Sequence[Sentence], run: Run, runs: Sequence[Run]) -> Any:
    """Return one tree for each sentence, in order: a `Tree`, or a list of half-open spans."""


@hookspec(firstresult=True)
def bbench_word_states(model: Any, sentences: Sequence[Sentence], run: Run, runs: Sequence[Run]) -> Any:
    """Return each sentence's embeddings and states, two arrays [word, size], so that they can be probed."""


@hookspec(firstresult=True)
def bbench_get_weights(model: Any, run: Run, runs: Sequence[Run]) -> Any:
    """Return, by name, the arrays that parsing needs, so that `--keep-models` can store them."""


@hookspec(firstresult=True)
def bbench_set_weights(model: Any, weights: Mapping[str, Any], run: Run) -> Any:
    """Return the untrained `model` of one run, with those arrays put back."""


@hookspec(firstresult=True)
def bbench_mirror_weights(weights: Mapping[str, Any], run: Run) -> Any:
    """Return, by name, the arrays that differ in the model's mirror image, for `bbench symmetry`."""
