"""A Python plugin and a program, as the check runs them."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from unittest import mock

import numpy as np

from bbench import decoders
from bbench.corpora.corpus import Corpus, Sentence
from bbench.errors import RunError
from bbench.mirroring.chance import Chance
from bbench.mirroring.parsing import usual_size
from bbench.mirroring.subject import Ids, Moment, SmallText, Visit, Weights
from bbench.plugin.calling import Hooks
from bbench.plugin.options import Options
from bbench.plugin.output import trees_for
from bbench.plugin.parser import Checkpoint, Run
from bbench.plugin.registry import Plugin
from bbench.running.engines.native import epoch_of
from bbench.running.engines.program import attempt
from bbench.trees.tree import Span, Tree

_ROUNDING = 1e-10  # scores that differ by less than this share count as tied


def _corpus(whole: Corpus, text: SmallText) -> Corpus:
    """Each text has its own spec, in case a plugin keeps a cache under it."""

    def sentences(part: Sequence[Ids]) -> tuple[Sentence, ...]:
        return tuple(Sentence(tuple(whole.vocabulary[word] for word in ids), tuple(ids)) for ids in part)

    spec = f"{whole.spec},sample={text.name}{',reverse=true' * text.is_twin}"
    return Corpus(spec, sentences(text.train), sentences(text.test), whole.vocabulary)


def _spans(output: Any, sentences: Sequence[Sentence]) -> list[Sequence[Span] | None]:
    parsed = trees_for(output, sentences)
    return [None if place in parsed.lost else tree.spans for place, tree in enumerate(parsed.trees)]


@dataclass(frozen=True)
class _MirroredRun(Run):
    chance: Chance = field(default_factory=Chance, repr=False)

    def rng(self, name: str = "") -> np.random.Generator:
        return self.chance.generator(super().rng(name))


def _mirroring_ties(chance: Chance) -> Callable[..., Tree]:
    """The decoders' own step, but each gap draws a number first, and the largest wins a tie."""
    top_down = decoders._top_down

    def mirrored(n: int, candidates: Any, rng: Any, *, peel: bool = False, slack: float = 0) -> Tree:
        scores = np.array(candidates(0, n)[1] if n > 2 else [], float)
        chance.scores.append(scores)
        if callable(rng):
            return top_down(n, candidates, rng, peel=peel, slack=slack)
        numbers = np.array([(rng or np.random).random() for _ in range(n + 1)])
        priority = chance.mirror(numbers, repr(numbers[0]))
        slack = max(slack, _ROUNDING * usual_size(scores))
        return top_down(n, candidates, lambda tied: max(tied, key=priority.item), peel=peel, slack=slack)

    return mirrored


def _steady_dropout(chance: Chance) -> dict[str, Any]:
    """In place of the methods of `Draws`, as `mirroring` does for torch's dropout."""
    from bbench.mirroring.torch_mode import in_place_of_dropout

    def mask(draws: Any, name: str, shape: Sequence[int], rate: float, like: Any) -> Any:
        chance.steadied_dropout |= rate > 0
        return like.new_full((len(draws.keys), *shape), 1 - rate)

    def dropout(draws: Any, name: str, x: Any, rate: float) -> Any:
        chance.steadied_dropout |= rate > 0
        return x * in_place_of_dropout(x, rate)

    return {"mask": mask, "dropout": dropout}


def _named(model: Any) -> Any:
    """A `Trainer` holds its weights, and any copies of them, as one row for each seed."""
    native = sys.modules.get("bbench.native")
    if not (native and isinstance(model, native.Trainer)):
        return model
    population = model.population
    parts = {name: view[0] for name, view in population.named().items()}
    for attribute, value in vars(model).items():
        if isinstance(value, native.Population) and value is not population:
            parts[attribute] = {name: view[0] for name, view in value.named().items()}
        elif getattr(value, "shape", None) == population.values.shape:
            parts[attribute] = {name: view[0] for name, view in population.named(value).items()}
    return parts


@dataclass(frozen=True)
class HookSubject:
    plugin: Plugin
    options: Options
    corpus: Corpus

    @property
    def trains(self) -> bool:
        return self.plugin.trains

    @property
    def declared_mirror(self) -> Callable[[Weights], Any] | None:
        hook = self.plugin.hook.bbench_mirror_weights
        run = Run(0, self.options, 0)
        return (lambda weights: hook(weights=weights, run=run)) if hook.get_hookimpls() else None

    def _moments(self, hooks: Hooks, checkpoints: Iterator[Checkpoint], epochs: int) -> Iterator[Moment]:
        def moment(model: Any) -> Moment:
            return Moment(_named(model), lambda: _spans(hooks.parse(model)[0], hooks.corpora[0].test))

        first = next(checkpoints, None)
        if first is None or first.loss is not None:
            raise RunError("bbench_train must first yield Checkpoint(model) with the untrained model.")
        model = first.model
        yield moment(model)
        for checkpoint in islice(checkpoints, epochs):
            model = checkpoint.model
            [(loss, steps, finished)] = epoch_of(checkpoint, 1)
            yield moment(model)._replace(loss=None if finished else loss, steps=steps)
            if finished:
                break
        yield moment(model)._replace(last=True)

    def run(self, text: SmallText, seed: int, epochs: int, chance: Chance, visit: Visit) -> None:
        run = _MirroredRun(seed, self.options, epochs or 1, chance=chance)
        hooks = Hooks(self.plugin, [_corpus(self.corpus, text)], [run])
        with ExitStack() as stack:
            stack.enter_context(mock.patch.object(decoders, "_top_down", _mirroring_ties(chance)))
            if self.plugin.batched:
                stack.enter_context(mock.patch.multiple("bbench.native.Draws", **_steady_dropout(chance)))
            stack.enter_context(hooks.seeded("train"))
            checkpoints = stack.enter_context(closing(hooks.checkpoints()))
            for moment in self._moments(hooks, checkpoints, epochs):
                visit(moment)


@dataclass(frozen=True)
class ProgramSubject:
    plugin: Plugin
    options: Options
    corpus: Corpus
    declared_mirror = None

    @property
    def trains(self) -> bool:
        return not self.plugin.frozen

    def run(self, text: SmallText, seed: int, epochs: int, chance: Chance, visit: Visit) -> None:
        corpus = _corpus(self.corpus, text).shuffled(seed)

        def parse(epochs: int) -> list[Sequence[Span] | None]:
            assert self.plugin.program
            options = self.options.model_dump(mode="json")
            _, [trees] = attempt(self.plugin.program, corpus, seed, epochs, "cpu", [options])
            return _spans(trees, corpus.test)

        visit(Moment(None, lambda: parse(0)))
        for _ in range(epochs * self.trains):  # they pass unseen, within the last parse
            visit(Moment(None, list))
        visit(Moment(None, lambda: parse(epochs), last=True))
