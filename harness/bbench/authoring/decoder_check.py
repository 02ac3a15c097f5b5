"""Whether a decoder is fair, found with no corpus and no training."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from bbench.errors import UsageError, unknown
from bbench.statistics.samples import sample
from bbench.statistics.verdicts import Design, weigh
from bbench.trees.tree import InvalidTree, Tree
from bbench.util.seeding import seeded_globals, stream

Reads = Literal["gap", "word", "span", "pair"]
_Scores = NDArray[np.float64]
_ALARM = 0.001  # for each of four tests, so that a fair decoder rarely fails a user's test suite
_WORDS, _DRAWS = 10, 300  # for those tests
_INPUTS, _REPEATS = 25, 20  # of each length, in the search for an example; and calls that must agree on one


@dataclass(frozen=True)
class Counterexample:
    """Mirroring the scores does not mirror the tree."""

    scores: list[Any]
    tree: Tree
    mirrored_scores: list[Any]
    mirrored_tree: Tree

    def __str__(self) -> str:
        words = "abcdefghij"[: self.tree.length]
        ours, theirs, fair = (
            own.brackets(words) for own in (self.tree, self.mirrored_tree, self.tree.mirror())
        )
        if self.scores == self.mirrored_scores:
            return f"{self.scores} is its own mirror image, and always gives {ours}, never {fair}."
        return (
            f"{self.scores} gives {ours}. Its mirror image {self.mirrored_scores} gives {theirs}, not {fair}."
        )


@dataclass(frozen=True)
class DecoderReport:
    faults: dict[str, str]  # by check: noise, mirroring, equal scores
    llp: float | None  # on noise, over 10 words; None if some tree is not binary
    signed_colless: float
    example: Counterexample | None  # a smallest one

    @property
    def fair(self) -> bool:
        return not self.faults

    def __bool__(self) -> bool:
        return self.fair

    def __str__(self) -> str:
        checks = ("noise", "mirroring", "equal scores")
        lines = (f"  {check}: {self.faults.get(check, 'fair')}" for check in checks)
        return "\n".join([f"The decoder is {'fair' if self.fair else 'not fair'}.", *lines])


class _Probe:
    def __init__(self, function: Callable[..., Any], reads: Reads) -> None:
        self._function, self._reads, self.rng = function, reads, stream(0, "decoder check")
        others = list(signature(function).parameters.values())[1:]
        needed = (own for own in others if own.kind == own.POSITIONAL_OR_KEYWORD and own.default is own.empty)
        name = next((own.name for own in (*needed, *(own for own in others if own.name == "rng"))), None)
        self._chance = {name: stream(0, "decoder's ties")} if name else {}

    def scores(self, n: int, values: Callable[[int], Any]) -> _Scores:
        """`values(count)` gives so many numbers."""
        shape = {"gap": (n - 1,), "word": (n,), "span": (n + 1, n + 1), "pair": (n, n)}[self._reads]
        scores = np.array(values(int(np.prod(shape))), dtype=np.float64).reshape(shape)
        return np.triu(scores, 1) if self._reads == "span" else scores

    def decode(self, n: int, scores: _Scores) -> Tree:
        output = self._function(scores.copy(), **self._chance)
        try:
            if (tree := output if isinstance(output, Tree) else Tree(n, output)).length != n:
                raise InvalidTree(f"it has {tree.length} leaves")
        except InvalidTree as error:
            raise UsageError(
                f"The decoder got {self._reads} scores of shape {scores.shape} for {n} words, and gave no "
                f"tree over them: {error}. Check `reads`, and return a Tree or half-open spans."
            ) from None
        return tree

    def _always(self, n: int, scores: _Scores, tree: Tree) -> bool:
        return all(self.decode(n, scores) == tree for _ in range(_REPEATS))

    def example(self, values: Callable[[int, int], Any]) -> Counterexample | None:
        """Where the decoder draws lots, a mismatch shows nothing, so only a repeatable one counts."""
        for n, attempt in ((n, attempt) for n in range(3, _WORDS + 1) for attempt in range(_INPUTS)):
            scores = self.scores(n, partial(values, attempt))
            mirrored = np.flip(scores).T if self._reads == "span" else np.flip(scores)
            one, other = self.decode(n, scores), self.decode(n, mirrored)
            if one.mirror() != other and self._always(n, scores, one) and self._always(n, mirrored, other):
                return Counterexample(scores.tolist(), one, mirrored.tolist(), other)
        return None

    def lean(self, values: Callable[[int], Any]) -> tuple[str | None, float | None, float]:
        """The fault, if any, and the mean LLP and signed Colless."""
        trees = (self.decode(_WORDS, self.scores(_WORDS, values)) for _ in range(_DRAWS))
        found = weigh([sample([tree]) for tree in trees], Design())
        llp = 0.5 + (found.leans["llp"].mean or 0) / 2 if "llp" in found.leans else None
        colless, fault = found.leans["signed_colless"].mean or 0, None
        if found.direction_p <= _ALARM:
            sizes = "" if llp is None else f"LLP {llp:.2f}, "
            fault = f"It leans {found.side}: {sizes}signed Colless {colless:+.2f}, on {_WORDS} words."
        elif found.mirror_p <= _ALARM:
            fault = "Some trees are more frequent than their mirror images."
        return fault, llp, colless


def check_decoder(
    function: Callable[..., Any], reads: Reads = "gap", *, strict: bool = True
) -> DecoderReport:
    """Try `function(scores)` or `function(scores, rng)` on noise, on mirrored scores and on equal ones.

    If it is not fair this raises AssertionError with the report, or with `strict=False` returns the report.
    """
    if reads not in get_args(Reads):
        raise unknown("kind of scores", reads, get_args(Reads))
    probe = _Probe(function, reads)
    with seeded_globals(0, "decoder check", load_torch=False):
        on_noise, llp, colless = probe.lean(probe.rng.random)
        distinct = probe.example(lambda attempt, size: probe.rng.permutation(size) + 1)
        tied = probe.example(
            lambda attempt, size: probe.rng.integers(1, 3, size) if attempt else np.ones(size)
        )
        on_equal, *_ = probe.lean(np.ones)
    found = {
        "noise": on_noise,
        "mirroring": distinct,
        "equal scores": " ".join(map(str, filter(None, (on_equal, tied)))),
    }
    example = min(filter(None, (distinct, tied)), key=lambda own: own.tree.length, default=None)
    report = DecoderReport(
        {check: str(fault) for check, fault in found.items() if fault}, llp, colless, example
    )
    if strict and not report:
        raise AssertionError(str(report))
    return report
