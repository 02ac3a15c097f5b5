"""The work that goes to worker processes: encoding the treebank, and trials."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol

from bbench.controls import vectors
from bbench.controls.encoders import open_encoder
from bbench.controls.records import EncoderFacts, Kind, Outcome, Trial, trial_path
from bbench.controls.splits import Splits, words_of
from bbench.digests import digest
from bbench.encoder import Encoder, EncoderRequest
from bbench.errors import BbenchError, RunError
from bbench.ledger import versions
from bbench.store import write_record

Progress = Callable[[float], None]


class Settings(Protocol):
    """Everything about a probe or a bottleneck that changes its result."""

    kind: ClassVar[Kind]
    results_version: ClassVar[int]

    def model_dump(self) -> dict[str, object]: ...

    def check(self, splits: Splits) -> None:
        """Refuse data that it cannot use."""

    def layers(self, layer: int) -> set[int]:
        """Those that it reads, when that one is under study."""

    def cost(self) -> float:
        """A rough guess, in any unit, that orders the trials and paces the progress bar."""

    def run(self, job: "TrialJob", progress: Progress) -> Outcome: ...


@dataclass(frozen=True)
class Source:
    """An encoder, as any process can open it again."""

    name: str
    facts: EncoderFacts
    trained: bool


@dataclass(frozen=True)
class Cell:
    """The trials that differ only in the seed."""

    splits: Splits
    source: Source
    layer: int
    settings: Settings

    @cached_property
    def id(self) -> str:
        own = self.settings
        parts = [own.kind, own.results_version, own.model_dump(), self.layer]
        return digest([*parts, self.splits.facts.hash, self.source.facts.hash])

    def path(self, root: Path, seed: int) -> Path:
        return trial_path(root, self.settings.kind, self.id, seed)


@dataclass(frozen=True)
class Job:
    seed: int
    device: str
    timeout = time_limit = None

    def cost(self) -> float:
        return 1

    def work(self, progress: Progress) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class EncodingJob(Job):
    splits: Splits
    source: Source
    missing: dict[str, dict[int, Path]]  # by part and layer

    def work(self, progress: Progress) -> None:
        training = 0.7 * self.source.trained  # its share of the bar
        request = EncoderRequest(
            settings=self.source.facts.given,
            train=words_of(self.splits.train),
            seed=self.seed,
            device=self.device,
            progress=lambda share: progress(training * share),
        )
        encoder = open_encoder(self.source.name, request)
        if encoder.identity != self.source.facts.hash:
            raise RunError("The encoder changed while the command ran. Repeat the command.")
        self.fill(encoder, lambda share: progress(training + (1 - training) * share))

    def fill(self, encoder: Encoder, progress: Progress) -> None:
        done, total = 0, sum(self.splits.facts.words[part] for part in self.missing)

        def advance(words: int) -> None:
            nonlocal done
            done += words
            progress(done / total)

        for part, paths in self.missing.items():
            vectors.fill(encoder, words_of(self.splits[part]), paths, advance)


@dataclass(frozen=True)
class TrialJob(Job):
    cell: Cell
    vectors: dict[tuple[str, int], Path]  # by part and layer
    root: Path

    @property
    def path(self) -> Path:
        return self.cell.path(self.root, self.seed)

    def cost(self) -> float:
        return self.cell.settings.cost()

    def work(self, progress: Progress) -> None:
        import torch

        torch.set_flush_denormal(True)  # weight decay leaves denormal numbers, on which a CPU crawls
        cell, clock = self.cell, time.process_time()
        try:
            outcome = cell.settings.run(self, progress)
            finished = datetime.now(UTC).isoformat(timespec="seconds")
            trial = Trial(
                **dict(outcome),
                kind=cell.settings.kind,
                cell=cell.id,
                results_version=cell.settings.results_version,
                seed=self.seed,
                data=cell.splits.facts,
                encoder=cell.source.facts,
                layer=cell.layer,
                settings=cell.settings.model_dump(),
                cpu_seconds=round(time.process_time() - clock, 2),
                provenance={"versions": versions(), "device": self.device, "finished_at": finished},
            )
            write_record(self.path, trial)
        except OSError as error:
            raise BbenchError(f"{error}. Make room if the disk is full, and repeat the command.") from None
