"""Calling a parser's hooks, and the rule that ends its training."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from bbench.corpora.corpus import Corpus
from bbench.errors import RunError
from bbench.plugin.chance import watched
from bbench.plugin.parser import Checkpoint, Run
from bbench.plugin.registry import Plugin
from bbench.util.seeding import seeded_globals

MAX_EPOCHS = 10_000


def should_stop(losses: Sequence[float], tolerance: float, epochs: int) -> bool:
    """The paper's stopping rule, and the limit on epochs."""
    return (len(losses) > 1 and abs(losses[-1] - losses[-2]) <= tolerance) or len(losses) >= epochs


class Hooks:
    """A plugin's hooks, called the same way whether it takes one seed or many."""

    def __init__(self, plugin: Plugin, corpora: Sequence[Corpus], runs: list[Run]) -> None:
        self.plugin, self.corpora, self.runs = plugin, corpora, runs
        self.arguments = {"run": runs[0], "runs": runs}
        self.chance: list[str] = []  # the sources of it that parsing drew on

    def seeded(self, name: str) -> AbstractContextManager[None]:
        if self.plugin.batched or not self.plugin.parser.seed_globals:
            return nullcontext()
        return seeded_globals(self.runs[0].seed, name)

    def _data(self, corpus: Corpus, run: Run) -> Any:
        corpus = corpus.shuffled(run.seed)
        prepared = self.plugin.hook.bbench_prepare_data(corpus=corpus, run=run)
        return corpus if prepared is None else prepared

    def checkpoints(self) -> Generator[Checkpoint, None, None]:
        data = list(map(self._data, self.corpora, self.runs))
        if not self.plugin.trains:
            yield Checkpoint(data[0])
            return
        stream = self.plugin.hook.bbench_train(
            data=data if self.plugin.batched else data[0], **self.arguments
        )
        if not isinstance(stream, Iterator):
            raise RunError(
                "bbench_train must be a generator: yield Checkpoint(model), then one for each epoch."
            )
        for checkpoint in stream:
            if not isinstance(checkpoint, Checkpoint):
                raise RunError(
                    f"bbench_train yielded a {type(checkpoint).__name__}, not a bbench.Checkpoint."
                )
            yield checkpoint

    def parse(self, model: Any) -> list[Any]:
        watch = watched(self.runs[0], self.chance) if self.plugin.frozen else nullcontext(self.runs[0])
        with self.seeded("parse"), watch as run:  # parsing leaves training's random streams where they were
            output = self.plugin.hook.bbench_parse(
                model=model, sentences=self.corpora[0].test, run=run, runs=[run, *self.runs[1:]]
            )
            output = list(output) if isinstance(output, Iterator) else output
        if not self.plugin.batched:
            return [output]
        if output is None or len(output) != len(self.runs):
            raise RunError("bbench_train takes `runs`, so bbench_parse must return a list of trees for each.")
        return list(output)
