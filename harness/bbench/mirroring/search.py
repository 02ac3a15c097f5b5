"""The greedy search for a mirror. It only proposes one: real runs decide whether it holds."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterable, Sequence
from itertools import combinations, islice

from bbench.mirroring.moves import Candidates, Kind, Move, mirrored
from bbench.mirroring.pairing import Pairing
from bbench.mirroring.subject import Weights
from bbench.mirroring.tape import Step

_NEAR, _NEAREST = 20, 6  # weights
_WINDOW = 250  # steps after the first that differs, by which a near move must have helped
_MOST_PAIRS = 300
_MOST_WORK = 600_000  # small operations for one tape. A limit in seconds would differ between machines.


def nearest_weights(steps: Iterable[Step]) -> list[str]:
    """Those that the steps depend on: the first step's first, from the nearest."""
    names: dict[str, None] = {}
    seen = set()
    for first in steps:
        waiting = deque([first])
        while waiting:
            step = waiting.popleft()
            if step not in seen:
                seen.add(step)
                names.update(dict.fromkeys(step.weights))
                waiting.extend(step.parents)
    return list(names)


class _Round:
    """The search for the next move, or the next two."""

    def __init__(self, pairing: Pairing, guess: Weights, trouble: Sequence[Step]) -> None:
        self.pairing = pairing
        self.guess = guess
        self.candidates = Candidates(guess, pairing.widths, pairing.twin.tape.rows)
        self.seen = [order for step in trouble[:20] for order in pairing.orders_before(step)]
        self.window = pairing.twin.tape.steps.index(trouble[0]) + _WINDOW
        self.whole = len(pairing.twin.tape.steps)

    def _gain(self, moves: Sequence[Move], horizon: int) -> int:
        if self.pairing.work > _MOST_WORK:
            return -1
        guess = mirrored(self.guess, moves)
        moved = {name for name, array in guess.items() if array is not self.guess[name]}
        return self.pairing.gain(guess, moved, horizon)

    def _helps(self, moves: Sequence[Move]) -> bool:
        return self._gain(moves, self.whole) > 0

    def _single(self, names: Sequence[str], horizon: int, gains: dict[Move, int], rare: bool) -> list[Move]:
        for name in names:
            offered = dict.fromkeys(self.candidates.of(name, self.seen))
            moves = [move for move in offered if move not in gains and (rare or move.kind != Kind.RARE)]
            gains.update({move: self._gain([move], horizon) for move in moves})
            for move in sorted(moves, key=gains.__getitem__, reverse=True):
                if gains[move] > 0 and self._helps([move]):
                    return [move]
        return []

    def _pair(self, gains: dict[Move, int]) -> list[Move]:
        pool = [move for move in gains if move.kind == Kind.PAIRED]
        pool += [move for move, gain in gains.items() if gain >= 0 and move.kind == Kind.COMMON]
        pairs = sorted(combinations(range(len(pool)), 2), key=lambda pair: (pair[0] + 1) * pair[1])
        for one, other in islice(pairs, _MOST_PAIRS):
            moves = [pool[one], pool[other]]
            if self._gain(moves, self.window) > 0 and self._helps(moves):
                return moves
        return []

    def moves(self, names: Sequence[str]) -> list[Move]:
        """The likely and cheap guesses come first."""
        gains: dict[Move, int] = {}
        return (
            self._single(names[:_NEAR], self.window, gains, rare=False)
            or self._single(names[:_NEAREST], self.window, gains, rare=True)
            or self._pair(gains)
            or self._single(names, self.whole, {}, rare=True)
        )


def extended(
    mirror: Sequence[Move], pairing: Pairing, weights: Weights, settled: Container[str]
) -> list[Move]:
    """Add moves while they make more of the twin's tensors match. `settled` weights are left alone."""
    moves = list(mirror)
    while True:
        guess = mirrored(weights, moves)
        pairing.adopt(guess)
        trouble = pairing.trouble()
        names = [name for name in nearest_weights(trouble) if name not in settled]
        found = _Round(pairing, guess, trouble).moves(names) if names else []
        if not found:
            return moves
        moves += found
