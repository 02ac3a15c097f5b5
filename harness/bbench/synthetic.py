"""Ishii and Miyao's two corpus families: windows of one sentence, and palindromes made from them."""

from decimal import Decimal
from fractions import Fraction
from math import floor
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from bbench.corpus import MAX_SENTENCE_WORDS, Corpus

MAX_SENTENCES = 1_000_000


def apportion(total: int, windows: int, w: Fraction) -> list[int]:
    """Share `total` copies among the windows, the rightmost with weight w and the leftmost with 2 − w.

    Each count is within one of its exact share, and the counts of w and 2 − w mirror each other.
    """
    if w < 1:
        return apportion(total, windows, 2 - w)[::-1]
    if w == 1:
        # Spare copies go out in mirrored pairs from the centre: starting at one end would plant a direction.
        each, spare = divmod(total, windows)
        pairs, odd = divmod(spare, 2)
        half = [each] * (windows // 2 - pairs) + [each + 1] * pairs
        counts = half + [each] * (windows % 2) + half[::-1]
        counts[windows // 2 if windows % 2 else windows // 2 + pairs] += odd
        return counts
    slope = 2 * (w - 1) / (windows - 1)
    shares = [total * (1 + slope * (i - Fraction(windows - 1, 2))) / windows for i in range(windows)]
    counts = [floor(share) for share in shares]
    by_remainder = sorted(range(windows), key=lambda i: (shares[i] - counts[i], i), reverse=True)
    for i in by_remainder[: total - sum(counts)]:
        counts[i] += 1
    return counts


class Ngram(BaseModel):
    """The test sentence is L distinct words; training holds N copies of its windows of M words."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    kind: ClassVar[str] = "ngram"

    L: int = Field(default=20, ge=1, le=MAX_SENTENCE_WORDS)
    M: int = Field(default=8, ge=1)
    w: Decimal = Field(default=Decimal(1), gt=0, lt=2, decimal_places=20)
    N: int = Field(default=3000, ge=1, le=MAX_SENTENCES)

    def sentence(self, start: int, end: int) -> tuple[str, ...]:
        return tuple(f"v{i}" for i in range(start, end))

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.M > self.L:
            raise ValueError(f"M={self.M} is above L={self.L}; a window cannot be longer than the sentence")
        if len(self.sentence(0, self.L)) < 3:
            raise ValueError("a test sentence under 3 words has no shape; raise L")
        if self.M == self.L and self.w != 1:
            raise ValueError("M=L leaves one window, which takes only w=1")
        return self

    def build(self) -> Corpus:
        counts = apportion(self.N, self.L - self.M + 1, Fraction(self.w))
        train: list[tuple[str, ...]] = []
        for start, count in enumerate(counts):
            train += [self.sentence(start, start + self.M)] * count
        notes = []
        if self.w == 1 and counts != counts[::-1]:
            notes.append(
                f"No symmetric counts exist for an odd N={self.N} over an even {len(counts)} windows. "
                "An even N has them."
            )
        spec = f"{self.kind}:L={self.L},M={self.M},w={self.w.normalize():f},N={self.N}"
        return Corpus.from_words(spec, train, [self.sentence(0, self.L)], notes)


class Palindrome(Ngram):
    """Every sentence of `ngram`, the test sentence too, followed by its reverse."""

    kind: ClassVar[str] = "palindrome"

    L: int = Field(default=5, ge=1, le=MAX_SENTENCE_WORDS // 2)
    M: int = Field(default=2, ge=1)

    def sentence(self, start: int, end: int) -> tuple[str, ...]:
        words = super().sentence(start, end)
        return words + words[::-1]
