"""What the check asks of a parser, whichever engine runs it, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from typing import TypeAlias

    from numpy.typing import NDArray


Array: TypeAlias = "NDArray[Any]"
Weights: TypeAlias = "dict[str, Array]"
Ids: TypeAlias = "Sequence[int]"
Visit: TypeAlias = "Callable[[Moment], None]"
Spans: TypeAlias = "list[tuple[int, int]]"


class SmallText(NamedTuple):
    name: str
    train: Sequence[Ids]
    test: Sequence[Ids]
    is_twin: bool = False

    def twin(self) -> SmallText:
        train = [ids[::-1] for ids in self.train]
        test = [ids[::-1] for ids in self.test]
        return SmallText(self.name, train, test, not self.is_twin)


class Moment(NamedTuple):
    """A run stops at one before training, at one after each epoch, and at a last one."""

    model: Any
    parse: Callable[[], Sequence[Any]]  # the spans of each test sentence, or None
    loss: float | None = None  # if it can affect when training stops
    steps: int = 0
    last: bool = False  # its model is the one that a real run would parse with


class Subject(Protocol):
    """A parser with its options."""

    @property
    def trains(self) -> bool: ...

    @property
    def declared_mirror(self) -> Callable[[Weights], Any] | None: ...

    def run(self, text: SmallText, seed: int, epochs: int, chance: Any, visit: Visit) -> None:
        """Train a new model for so many epochs, with no stopping rule but its own.

        Its random numbers go through `chance`, a `Chance`.
        """


@dataclass
class SymmetryFinding:
    """It is plain data, since it travels as JSON."""

    outcome: str = "symmetric"
    where: str | None = None
    reason: str = ""
    mirror: list[str] = field(default_factory=list)
    example: list[int] | None = None
    trees: list[Any] | None = None  # the example's spans and its twin's, each None if it was lost
    passed: list[str] = field(default_factory=list)  # the parts that were shown to be symmetric
    tried: dict[str, int] = field(default_factory=dict)
    altered: list[str] = field(default_factory=list)  # how the check's runs differed from real ones
    idle_weights: list[str] = field(default_factory=list)


class Ends(Exception):
    """The symmetry ends here, or with no `where`, the check can go no further."""

    def __init__(
        self, where: str | None, reason: str, example: Ids | None = None, trees: list[Any] | None = None
    ) -> None:
        super().__init__(reason)
        self.where = where
        self.example = example
        self.trees = trees


class Unknown(Ends):
    def __init__(self, reason: str) -> None:
        super().__init__(None, reason)
