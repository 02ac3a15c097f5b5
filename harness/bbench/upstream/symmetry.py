"""The authors' code as `bbench symmetry` runs it: many small sessions, one after another in this process."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy

from bbench.mirroring.chance import Chance
from bbench.mirroring.check import check
from bbench.mirroring.parsing import usual_size
from bbench.mirroring.subject import Moment, SmallText, Visit, Weights
from bbench.mirroring.texts import Texts
from bbench.upstream.pin import DRIVER
from bbench.upstream.session import Session, Tree, load

_BONUS = 1e-10  # of the scores: above float64's rounding


class _Visited(Session):
    """It hands its model to `visit`, and parses only when that asks."""

    visit: Visit
    chance: Chance
    visits = 0
    ended = False

    def show(self, model: Any, loss: float | None = None, steps: int = 0, last: bool = False) -> None:
        self.visits += 1
        self.ended = last
        self.visit(Moment(model, lambda: self.parse(model), loss, steps, last))

    def _parse_all(self, model: Any) -> dict[str, Any]:
        self.show(model, last=self.visits > 0)
        return {}

    def end_epoch(self, loss: float | None = None) -> None:
        steps = len(self.step_losses)
        super().end_epoch(loss)
        self.show(self.model, self.losses[-1], steps)

    def settled(self, tolerance: float) -> bool:
        return False

    def _refuse_unread(self) -> None:
        """A run that has not parsed has not read its decoder's options."""

    def _chance(self) -> Any:
        return self.chance.generator(super()._chance())

    def split(self, gaps: Iterable[Any]) -> Tree:
        scores = numpy.array([float(gap) for gap in gaps])
        self.chance.scores.append(scores)
        size = usual_size(scores)
        return super().split(scores + _BONUS * size * self._chance().random(len(scores)))


@dataclass(frozen=True)
class _Authors:
    checkout: Path
    patches: Path
    job: dict[str, Any]
    scratch: Path
    declared_mirror: Callable[[Weights], Any] | None
    trains = True

    def run(self, text: SmallText, seed: int, epochs: int, chance: Chance, visit: Visit) -> None:
        order = numpy.random.default_rng(seed).permutation(len(text.train))
        train = [list(text.train[at]) for at in order]
        job = {**self.job, "seed": seed, "epochs": epochs, "train": train, "test": list(map(list, text.test))}
        with TemporaryDirectory(dir=self.scratch) as folder:
            session = _Visited(self.checkout, self.patches, job, lambda event: None, Path(folder))
            with session:
                session.callback(os.chdir, self.scratch)
                os.chdir(folder)
                session.visit = visit
                session.chance = chance
                session.run()
                if not session.ended:
                    session.show(session.model, last=True)


def check_symmetry(
    checkout: Path, patches: Path, job: dict[str, Any], emit: Callable[[dict[str, Any]], None], scratch: Path
) -> None:
    with suppress(ImportError):
        import torch  # noqa: F401  it must be watched from the start
    with Session(checkout, patches, {**job}, emit, scratch):
        declared = getattr(load(patches / DRIVER), "bbench_mirror_weights", None)
    subject = _Authors(checkout, patches, job, scratch, declared)
    finding = check(
        subject, Texts(**job["texts"]), job["epochs"], lambda text: emit({"event": "stage", "text": text})
    )
    emit({"event": "finding", "finding": asdict(finding)})
