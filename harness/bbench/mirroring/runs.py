"""Training a parser on a text and on its twin, and comparing the two runs."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from math import ceil, isclose, isfinite
from os.path import basename
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bbench.mirroring.chance import Chance
from bbench.mirroring.subject import Array, Ends, Moment, SmallText, Spans, Subject, Unknown, Visit, Weights
from bbench.mirroring.weights import copied, find_weights, largest_difference, originals, write

if TYPE_CHECKING:
    from bbench.mirroring.torch_mode import Watch

#: Of a loss or a score, and of the most that a weight moved in the epoch. Rounding is about 1e-12 of those.
TOLERANCE = 1e-6
_MOST_KEPT = 2**30  # bytes of one run's weights. Beyond that, only some epochs' are kept.
#: To provoke ties, every trained weight is set to the first of these with which the parser still works.
_CONSTANTS = (0.0, 0.1)


class Failed(Unknown):
    """The parser raised an error."""


class ParsedTests(NamedTuple):
    trees: list[Spans | None]
    scores: list[Array]  # those that it gave to bbench's decoders
    weights: Weights


class Divergence(NamedTuple):
    epoch: int
    what: str


@dataclass
class History:
    weights: dict[int, Weights] = field(default_factory=dict)  # by the number of the moment
    losses: list[float | None] = field(default_factory=list)  # likewise
    steps: int = 0
    decisions: dict[str, float] = field(default_factory=dict)  # as the watch notes them
    parsed: dict[str, ParsedTests] = field(default_factory=dict)  # "untrained", "trained" and "tied"
    difference: Divergence | None = None  # in a twin, the first from the original run

    @property
    def epochs(self) -> int:
        return len(self.losses) - 2

    @property
    def final(self) -> Weights:
        return self.weights[max(self.weights)]

    def moved(self) -> list[str]:
        return [
            name for name, array in self.weights[0].items() if not np.array_equal(array, self.final[name])
        ]


def _failure(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not any(f"/{part}/" in frame.filename for part in _LIBRARIES)]
    place = f" at {basename(theirs[-1].filename)}:{theirs[-1].lineno}" if theirs else ""
    kind = "" if type(error).__module__.startswith("bbench.") else f"{type(error).__name__}: "
    return (
        f"The parser failed{place} on the check's small texts, in float64. {kind}{str(error).rstrip('.')}. "
        "See whether it passes `bbench plugin check`."
    )


_LIBRARIES = ("torch", "numpy", "bbench/mirroring", "bbench/plugin", "bbench/symmetry_check", "pluggy")


def _watch(chance: Chance) -> Watch | None:
    torch = sys.modules.get("torch")
    if torch is None or tuple(map(int, torch.__version__.split(".")[:2])) < (2, 1):
        return None
    from bbench.mirroring.torch_mode import Watch

    return Watch(chance)


class Runner:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.chance = Chance()
        self.watch = _watch(self.chance)
        self.names: list[str] | None = None  # of the weights that the current run began with
        self.live: Weights = {}  # those that it trains, even if it shows only copies of them

    def weights(self, moment: Moment) -> Weights:
        """Without any tensor that appeared later, which is a cache."""
        found = find_weights(moment.model, with_numpy=self.subject.declared_mirror is not None)
        if self.names is None:
            self.names = list(found)
            self.live = originals(found, self.watch.parameters if self.watch else [])
        return {name: found[name] for name in self.names if name in found}

    def run(
        self,
        text: SmallText,
        seed: int,
        epochs: int,
        visit: Visit,
        quantile: float | None = None,
    ) -> None:
        def visited(moment: Moment) -> None:
            self.chance.phase = "checking"
            visit(moment)
            self.chance.phase = "training"

        self.chance.start(text.is_twin, quantile)
        self.names = None
        try:
            with self.watch.over_a_run() if self.watch else nullcontext(), self.chance.global_draws():
                self.subject.run(text, seed, epochs, self.chance, visited)
        except Ends:
            raise
        except Exception as error:
            raise Failed(_failure(error)) from error

    def _recorded(self, history: History, text: SmallText, seed: int, epochs: int, visit: Visit) -> History:
        self.run(text, seed, epochs, visit)
        history.decisions = dict(self.watch.decisions) if self.watch else {}
        return history

    def parse(self, moment: Moment) -> ParsedTests:
        self.chance.phase, self.chance.scores = "parsing", []
        try:
            with self.watch.parsing() if self.watch else nullcontext():
                trees = [None if spans is None else _normal(spans) for spans in moment.parse()]
        finally:
            self.chance.phase = "checking"
        return ParsedTests(trees, self.chance.scores, copied(self.weights(moment)))

    def initial(self, text: SmallText, seed: int, quantile: float | None = None) -> Weights:
        found: list[Weights] = []
        self.run(text, seed, 0, lambda moment: found.append(copied(self.weights(moment))), quantile)
        return found[0]

    def original(self, text: SmallText, seed: int, epochs: int, parses: Sequence[str] = ()) -> History:
        history = History()

        def visit(moment: Moment) -> None:
            number, weights = len(history.losses), self.weights(moment)
            history.losses.append(moment.loss)
            history.steps += moment.steps
            if moment.loss is not None and not isfinite(moment.loss):
                raise Failed(f"The loss became {moment.loss} in epoch {number}. Lower the learning rate.")
            stride = ceil(epochs * sum(array.nbytes for array in weights.values()) / _MOST_KEPT) or 1
            if number % stride == 0 or moment.last:
                history.weights[number] = copied(weights)
            for name in _due(parses, number, moment):
                history.parsed[name] = self.parse(moment)
            if moment.last and "tied" in parses and (parsed := self._tied(moment, history)):
                history.parsed["tied"] = parsed

        return self._recorded(history, text, seed, epochs, visit)

    def _tied(self, moment: Moment, history: History) -> ParsedTests | None:
        weights = self.weights(moment)
        names = history.moved()
        for constant in _CONSTANTS if names else ():
            for name in names:
                weights[name].fill(constant)
            try:
                with np.errstate(all="ignore"):
                    parsed = self.parse(moment)
            except Exception:  # as by dividing by a norm of 0
                continue
            if None not in parsed.trees and parsed.trees != history.parsed["trained"].trees:
                return parsed
        return None

    def following(
        self, original: History, text: SmallText, seed: int, epochs: int, mirror: Callable[[Weights], Weights]
    ) -> History:
        """Run from the mirror image of the original's weights, and go back to it after each epoch."""
        history = History()

        def visit(moment: Moment) -> None:
            number, weights = len(history.losses), self.weights(moment)
            history.losses.append(moment.loss)
            expected = mirror(original.weights[number]) if number in original.weights else {}
            if number and epochs and not history.difference:
                what = _difference(original, number, moment, weights, expected)
                history.difference = Divergence(min(number, original.epochs), what) if what else None
            write(weights, expected)
            if number == 0:
                write(self.live, expected)
            for name in _due(list(original.parsed), number, moment):
                history.parsed[name] = self.parse(moment)
            if moment.last and "tied" in original.parsed and not history.difference:
                write(weights, mirror(original.parsed["tied"].weights))
                history.parsed["tied"] = self.parse(moment)

        return self._recorded(history, text, seed, epochs, visit)


def _due(parses: Sequence[str], number: int, moment: Moment) -> list[str]:
    name = "trained" if moment.last else "untrained" if number == 0 else ""
    return [name] if name in parses else []


def _normal(spans: Any) -> Spans:
    return sorted({(int(start), int(end)) for start, end in spans if end - start > 1})


def _difference(original: History, number: int, moment: Moment, weights: Weights, expected: Weights) -> str:
    if moment.last != (number == len(original.losses) - 1):
        return "only one of the two runs stops"
    if expected:
        before = original.weights[
            max(kept for kept in original.weights if kept < min(number, original.epochs or 1))
        ]
        after = original.weights[number]
        step = max(largest_difference(before[name], after[name]) for name in after)
        gaps = {name: largest_difference(weights[name], array) for name, array in expected.items()}
        worst = max(gaps, key=gaps.__getitem__)
        if gaps[worst] > TOLERANCE * min(step, 1) + 1e-12:
            return f"the weights of {worst} are up to {gaps[worst]:.2g} from mirror images"
    loss = original.losses[number]
    if loss is not None and not isclose(loss, moment.loss or 0, rel_tol=TOLERANCE, abs_tol=1e-12):
        return f"the loss is {loss:.7g} on the text and {moment.loss or 0:.7g} on its twin"
    return ""
