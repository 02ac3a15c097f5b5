"""Trials as means over seeds, in groups that share a table."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from math import inf
from typing import Any, TypeVar

from bbench.controls.bottleneck.settings import METHODS
from bbench.controls.probe.settings import FAMILIES, PROBES
from bbench.controls.records import Trial
from bbench.verdicts import Estimate, estimate_floats

Item = TypeVar("Item")
_ORDER = {name: at for at, name in enumerate((*FAMILIES, *PROBES, *METHODS))}
#: What tells the rows of one table apart, in the order of its columns.
SETTINGS = {
    "probe": ("probe", "layer", "size", "dropout", "weight_decay", "sentences", "steps", "epochs"),
    "bottleneck": ("method", "layer", "size", "beta", "gamma", "samples", "max_length", "epochs"),
}


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def rank(value: Any) -> float:
    """Where a setting's value stands. None is no limit."""
    return inf if value is None else _ORDER.get(value, inf) if isinstance(value, str) else value


@dataclass(frozen=True)
class CellSummary:
    trials: list[Trial]  # by seed

    @property
    def first(self) -> Trial:
        return self.trials[0]

    @cached_property
    def settings(self) -> dict[str, Any]:
        own = self.first.settings | {"layer": self.first.layer}
        return {key: own[key] for key in SETTINGS[self.first.kind]}

    def score(self, name: str) -> Estimate:
        values = [value for trial in self.trials if (value := trial.scores.get(name)) is not None]
        return estimate_floats(values if len(values) == len(self.trials) else [])

    @property
    def notes(self) -> list[str]:
        own = (note for trial in self.trials for note in trial.notes)
        return list(dict.fromkeys([*self.first.data.notes, *self.first.encoder.notes, *own]))

    def as_json(self) -> dict[str, Any]:
        first = self.first
        return {
            "kind": first.kind,
            "cell": first.cell,
            "encoder": first.encoder.name,
            "encoder_options": first.encoder.options,
            "layer": first.layer,
            **first.settings,
            "seeds": len(self.trials),
            **{name: asdict(self.score(name)) for name in sorted(first.scores)},
            "data": first.data.model_dump(exclude={"notes"}),
            "notes": self.notes,
        }


Group = Sequence[CellSummary]


def groups(trials: Iterable[Trial]) -> list[Group]:
    """One for each treebank, encoder and task."""

    def place(cell: CellSummary) -> tuple[Any, ...]:
        first, task = cell.first, rank(cell.first.settings.get("task"))
        return (
            first.data.hash,
            first.encoder.name,
            first.encoder.hash,
            task,
            *map(rank, cell.settings.values()),
        )

    cells = map(CellSummary, grouped(sorted(trials, key=lambda trial: trial.seed), lambda trial: trial.cell))
    return list(grouped(sorted(cells, key=place), lambda cell: place(cell)[:4]))
