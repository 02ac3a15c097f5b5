"""Are the mirror images of the initial weights just as likely as the twin's own?"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from bbench.mirroring.runs import Runner
from bbench.mirroring.subject import Array, Ends, SmallText, Weights
from bbench.mirroring.weights import largest_difference

DRAWS = 24
_QUANTILE = 0.8
_SIGN_FLIPS = 200_000  # a fair weight fails one test with a chance of one in so many
_MOST_ELEMENTS = 50_000  # of a weight, in those tests


def _same(one: Array, other: Array) -> bool:
    return largest_difference(one, other) <= 1e-12


def _equal(one: Weights, other: Weights) -> bool:
    return all(_same(array, other[name]) for name, array in one.items())


def _unlike(name: str, how: str) -> Ends:
    return Ends("initialisation", f"{name} does not start out like its mirror image: {how}.")


def _consistent(differences: Array) -> bool:
    """Whether the draws' differences [draw, element] agree more than they ever do with random signs."""
    products = differences @ differences.T
    np.fill_diagonal(products, 0)
    rng = np.random.default_rng(0)
    for _ in range(_SIGN_FLIPS // 1000):
        signs = rng.choice([-1.0, 1.0], (1000, DRAWS))
        if (signs @ products * signs).sum(axis=1).max() * (1 + 1e-9) >= products.sum():
            return False
    return True


def _copies(weights: Weights) -> Weights:
    """For each element, whether another has the same size."""
    sizes = np.abs(np.concatenate([array.ravel() for array in weights.values()]))
    _, kinds, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    ends = np.cumsum([array.size for array in weights.values()])
    return dict(zip(weights, np.split(counts[kinds] > 1, ends[:-1])))


class Initialisation:
    def __init__(self, runner: Runner, text: SmallText, mirror: Callable[[Weights], Weights]) -> None:
        self.runner = runner
        self.text = text
        self.mirror = mirror
        self.first = runner.initial(text, 0)
        self.reads_text = not _equal(self.first, runner.initial(text.twin(), 0))

    def _pair(self, seed: int, quantile: float | None = None) -> tuple[Weights, Weights]:
        """The mirror image of the text's initial weights, and the twin's."""
        weights = self.runner.initial(self.text, seed, quantile)
        twins = self.runner.initial(self.text.twin(), seed, quantile) if self.reads_text else weights
        return self.mirror(weights), twins

    def _check_pinned(self) -> int:
        """With each draw at a quantile and then at its opposite, alike weights take the same two values."""
        high, low, again = self._pair(0, _QUANTILE), self._pair(0, 1 - _QUANTILE), self._pair(1, _QUANTILE)
        unpinned = 0
        for name in self.first:
            if not all(_same(high[side][name], again[side][name]) for side in (0, 1)):
                unpinned += not _same(high[0][name], high[1][name])
                continue
            image, twin = (np.sort([high[side][name], low[side][name]], axis=0) for side in (0, 1))
            if not _same(image, twin):
                gap = largest_difference(image, twin)
                raise _unlike(
                    name, f"its fixed values, or the mean or scale of its draws, differ by {gap:.2g}"
                )
        return unpinned

    def _draws(self) -> Iterator[tuple[Weights, Weights]]:
        for seed in range(DRAWS):
            image, twin = self._pair(seed)
            if seed == 0:
                image_copies, twin_copies = _copies(image), _copies(twin)
                for name in image:
                    if (image_copies[name] != twin_copies[name]).mean() > 0.25:
                        raise _unlike(name, "only one of the two is a copy of other weights")
            yield image, twin

    def _check_drawn(self) -> None:
        samples: dict[str, list[Array]] = {name: [] for name in self.first}
        exact: dict[str, set[bool]] = {name: set() for name in self.first}
        for image, twin in self._draws():
            for name, array in image.items():
                exact[name].add(_same(array, twin[name]))
                stride = (array.size // _MOST_ELEMENTS) | 1
                samples[name].append(np.nan_to_num([array.ravel()[::stride], twin[name].ravel()[::stride]]))
        for name, draws in samples.items():
            if exact[name] == {True}:
                continue
            if exact[name] == {True, False}:
                raise _unlike(name, "it does with some seeds, and not with others")
            values = np.array(draws)
            for what, measure in ("means", values), ("spreads", abs(values - np.median(values))):
                if _consistent(measure[:, 0] - measure[:, 1]):
                    raise _unlike(name, f"their {what} differ over {DRAWS} seeds")

    def check(self) -> int:
        """It returns how many weights only the test over seeds could compare."""
        moves_any = any(array is not self.first[name] for name, array in self.mirror(self.first).items())
        if not (moves_any or self.reads_text):
            return 0
        unpinned = self._check_pinned()
        self._check_drawn()
        return unpinned
