"""Runs on a text and on its twin, under the mirror that the check has so far."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from bbench.mirroring import parsing
from bbench.mirroring.moves import Move, mirrored
from bbench.mirroring.runs import History, Runner
from bbench.mirroring.subject import SmallText, Weights
from bbench.mirroring.texts import Texts

if TYPE_CHECKING:
    from bbench.mirroring.tracing import TapedRuns

FIRST_EPOCHS = 2  # a warm-up may hide part of the loss in the first


class Pair(NamedTuple):
    text: SmallText
    seed: int
    epochs: int
    original: History
    twin: History

    def unmirrored(self, stage: str) -> list[int]:
        return parsing.unmirrored(self.text.test, self.original.parsed[stage], self.twin.parsed[stage])


@dataclass
class TwinRuns:
    runner: Runner
    texts: Texts
    moves: list[Move] = field(default_factory=list)
    has_weights: bool = False

    def mirror(self, weights: Weights) -> Weights:
        return mirrored(weights, self.moves)

    def pair(self, text: SmallText, seed: int, epochs: int, parses: Sequence[str] = ()) -> Pair:
        original = self.runner.original(text, seed, epochs, parses)
        twin = self.runner.following(original, text.twin(), seed, epochs, self.mirror)
        return Pair(text, seed, epochs, original, twin)

    def taped(self, text: SmallText, epoch: int, epochs: int) -> TapedRuns:
        from bbench.mirroring.tracing import TapedRuns

        return TapedRuns(self.runner, text, epoch, epochs)
