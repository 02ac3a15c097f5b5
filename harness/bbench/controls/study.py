"""One command's trials: refusing what cannot run, encoding once, and doing whatever the folder lacks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bbench.controls import vectors
from bbench.controls.encoders import notes_on, open_encoder
from bbench.controls.jobs import Cell, EncodingJob, Settings, Source, TrialJob, failures
from bbench.controls.records import EncoderFacts, Trial, warn_damaged
from bbench.controls.splits import PARTS, Splits, words_of
from bbench.digests import digest
from bbench.encoder import Encoder, EncoderRequest
from bbench.errors import RunError, UsageError
from bbench.runner import require_gpu
from bbench.schedule import Resources
from bbench.store import Store, read_records
from bbench.terminal.console import counted, say, warn
from bbench.terminal.progress import showing_progress

MAX_TRIALS = 10_000


def refuse_too_many(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise UsageError(
            f"That is {trials:,} trials or more, and the limit is {MAX_TRIALS:,}. Give fewer values."
        )


@dataclass(frozen=True)
class Study:
    """Every setting at every layer, with every seed."""

    splits: Splits
    encoder_name: str
    encoder_settings: dict[str, str]
    layers: Sequence[int]  # none: the encoder's default
    settings: Sequence[Settings]
    seeds: range
    resources: Resources
    root: Path

    @property
    def trials(self) -> int:
        return len(self.settings) * len(self.seeds) * max(len(self.layers), 1)

    def open(self) -> tuple[Encoder, list[Cell]]:
        refuse_too_many(self.trials)
        for own in self.settings:
            own.check(self.splits)
        if self.resources.device == "cuda":
            require_gpu()
        Store(self.root).check_writable()
        request = EncoderRequest(
            settings=self.encoder_settings, train=words_of(self.splits.train), device=self.resources.device
        )
        encoder = open_encoder(self.encoder_name, request)
        layers = self.layers or [
            encoder.top_layer if encoder.default_layer is None else encoder.default_layer
        ]
        for layer in layers:
            if not 0 <= layer <= encoder.top_layer:
                raise UsageError(
                    f"{encoder.name} has no layer {layer}. Choose from 0 to {encoder.top_layer}."
                )
        facts = EncoderFacts(
            name=encoder.name,
            hash=encoder.identity,
            options=dict(encoder.options),
            given=self.encoder_settings,
            seeded=encoder.seeded,
            notes=notes_on(encoder, words_of(list(self.splits))),
        )
        source = Source(self.encoder_name, facts, encoder.trained)
        return encoder, [Cell(self.splits, source, layer, own) for layer in layers for own in self.settings]

    def _stored(self, cells: Sequence[Cell], damaged: Callable[[Path], None]) -> list[Trial]:
        paths = (cell.path(self.root, seed) for cell in cells for seed in self.seeds)
        return list(read_records(paths, Trial, damaged))

    def _jobs(self, encoder: Encoder, missing: Sequence[tuple[Cell, int]]) -> list[TrialJob]:
        hashes = {part: digest(words_of(self.splits[part])) for part in PARTS}
        jobs = []
        for cell, seed in missing:
            paths = {
                (part, layer): vectors.cache_path(encoder, seed, hashes[part], layer)
                for part in PARTS
                for layer in cell.settings.layers(cell.layer)
            }
            jobs.append(TrialJob(seed, self.resources.device, cell, paths, self.root))
        return jobs

    def _encode(self, encoder: Encoder, trials: Sequence[TrialJob]) -> None:
        needed = {
            path: (job.seed * encoder.seeded, *key) for job in trials for key, path in job.vectors.items()
        }
        missing: defaultdict[int, dict[str, dict[int, Path]]] = defaultdict(dict)
        for path, (seed, part, layer) in sorted(needed.items(), key=lambda item: item[1]):
            if not vectors.is_cached(path):
                missing[seed].setdefault(part, {})[layer] = path
        source, device = trials[0].cell.source, self.resources.device
        jobs = [EncodingJob(seed, device, self.splits, source, own) for seed, own in missing.items()]
        if not jobs:
            return
        say(f"Encoding with {encoder.name}" + f" for {counted(len(jobs), 'seed')}" * encoder.seeded)
        if encoder.seeded:
            for job, error in failures(jobs, self.resources.workers, "seeds"):
                raise RunError(f"{encoder.name} failed with seed {job.seed}. {error}")
            return
        with showing_progress(1, "encodings") as watch:  # here, where torch has every core
            jobs[0].fill(encoder, lambda share: watch(share, 0))

    def run(self, needs: Callable[[Cell, int], bool] = lambda cell, seed: False) -> tuple[list[Trial], int]:
        """The trials asked for, and how many failed. `needs` names stored ones that must be done again."""
        encoder, cells = self.open()
        done = {(trial.cell, trial.seed) for trial in self._stored(cells, warn_damaged)}
        wanted = [(cell, seed) for cell in cells for seed in self.seeds]
        missing = [(cell, seed) for cell, seed in wanted if needs(cell, seed) or (cell.id, seed) not in done]
        before = len(wanted) - len(missing)
        say(f"{counted(len(missing), 'trial')} to do and {before:,} already done, in {self.root}")
        failed = 0
        if jobs := self._jobs(encoder, missing):
            self._encode(encoder, jobs)
            del encoder  # and with it the model
            for job, error in failures(jobs, self.resources.workers, "trials"):
                failed += 1
                own = job.cell.settings.model_dump()
                named = " ".join(f"{key}={value}" for key, value in own.items() if value is not None)
                warn(f"Seed {job.seed} of {named} failed. {error}")
        return self._stored(cells, lambda path: None), failed
