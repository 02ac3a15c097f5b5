"""One line of the report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    quantity: str
    difference: float  # infinite where the two cannot be lined up
    limit: float
    where: str = ""  # what differed most
    detectable: float | None = None  # at level 3, the true difference that fails four times in five

    @property
    def passed(self) -> bool:
        return bool(self.difference <= self.limit)
