"""Taping a parser's two runs at one epoch, to find its mirror or the line at which they part."""

from __future__ import annotations

from collections.abc import Sequence
from math import isclose

from bbench.mirroring.moves import Move, listed, mirrored, simplified
from bbench.mirroring.pairing import Pairing, Recording, signature
from bbench.mirroring.runs import Runner
from bbench.mirroring.search import extended, nearest_weights
from bbench.mirroring.subject import Moment, SmallText, Weights
from bbench.mirroring.tape import OperationTape, Step
from bbench.mirroring.weights import write


def described(step: Step) -> str:
    return f"`{step.name}` at {step.site}, which reads {listed(nearest_weights([step])[:3])}"


class TapedRuns:
    """Parsing, and the loss of an epoch's first step.

    Both start from trained weights, since zeros and ones would look the same in any order.
    """

    def __init__(self, runner: Runner, text: SmallText, epoch: int, epochs: int) -> None:
        self.runner = runner
        self.epochs = epochs
        history = runner.original(text, 0, epochs)
        self.epoch = max(1, min(epoch, history.epochs))
        self.weights = history.final
        original, twin = (self._record(side, 0, self.weights) for side in (text, text.twin()))
        self.parsing, self.loss = (Pairing(*pair, self.weights) for pair in zip(original, twin))
        self.reads_other_rows = original[0].tape.rows != twin[0].tape.rows  # of its embeddings, in parsing

    def _record(self, text: SmallText, seed: int, values: Weights) -> list[Recording]:
        watch = self.runner.watch
        assert watch
        recordings: list[Recording] = []
        moments: list[None] = []

        def visit(moment: Moment) -> None:
            watch.tape = None
            shown = self.runner.weights(moment)
            moments.append(None)
            if len(moments) == self.epoch:
                for weights, is_loss in (shown, False), (self.runner.live, True):
                    write(weights, values)
                    recordings.append(Recording(OperationTape(weights, until_backward=is_loss), weights))
                watch.tape = recordings[0].tape
                self.runner.parse(moment)
                watch.tape = recordings[1].tape

        self.runner.run(text, seed, self.epochs, visit)
        return recordings

    def search(self, mirror: Sequence[Move]) -> list[Move]:
        moves = extended(mirror, self.loss, self.weights, ())
        settled = () if self.loss.trouble() else set(nearest_weights(self.loss.twin.tape.results()))
        more = extended(moves, self.parsing, self.weights, settled)
        if more != moves and not settled:
            more = extended(more, self.loss, self.weights, ())
        return simplified(more, self.weights)

    def trouble(self, mirror: Sequence[Move]) -> tuple[list[Step], list[Step]]:
        """The steps that differ in parsing, and those that differ in the loss."""
        guess = mirrored(self.weights, mirror)
        self.parsing.adopt(guess)
        self.loss.adopt(guess)
        return self.parsing.trouble(), self.loss.trouble()

    def varies_by_seed(self, step: Step, repeated: SmallText) -> bool:
        """Whether the seed changes that step's values, through a draw that bbench does not mirror."""

        def is_alike(other: Step) -> bool:
            return (other.site, other.op) == (step.site, step.op)

        turn = list(filter(is_alike, self.loss.twin.tape.steps)).index(step)  # a line may have several
        signatures = []
        self.runner.chance.holds_still = True
        for seed in range(5):
            tape, weights = self._record(repeated, seed, self.weights)[1]
            write(weights, self.weights)
            found = [signature(value) for other, value in tape.play() if is_alike(other)]
            signatures.append(found[turn] if turn < len(found) else sum(found))
        self.runner.chance.holds_still = False
        return not isclose(min(signatures), max(signatures), rel_tol=1e-9)
