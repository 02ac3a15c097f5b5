"""Training one seed with a program's own commands."""

import os
import resource
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bbench.corpora.corpus import Corpus
from bbench.errors import RunError
from bbench.plugin.manifest import Program, filled, placeholders
from bbench.results.records import NO_LOSSES
from bbench.running.engines.exchange import lines, read_losses, read_trees, spellings
from bbench.running.recorder import Recorder
from bbench.trees.tree import InvalidTree, Tree

Trees = list[Tree | InvalidTree | None]


def _call(
    command: Sequence[str], folder: Path, values: Mapping[str, object], text: str, scratch: Path
) -> bytes:
    """Run a command on some text, and return what it wrote to {output}, or else printed."""
    given, written, printed, log = (
        scratch / name for name in ("input.txt", "output.txt", "stdout", "stderr")
    )
    given.write_text(text, encoding="utf-8")
    written.unlink(missing_ok=True)
    arguments = filled(command, {**values, "input": given, "output": written})
    shown = shlex.join(command)
    # Python's bytecode would miss an edit that keeps a file's size and second.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    # Files, not pipes: a helper that the program leaves behind would hold a pipe open for ever.
    with given.open("rb") as stdin, printed.open("wb") as stdout, log.open("wb") as stderr:
        try:
            status = subprocess.call(
                arguments, cwd=folder, env=env, stdin=stdin, stdout=stdout, stderr=stderr
            )
        except OSError as error:
            raise RunError(f"Cannot start `{shown}`: {error.strerror}. A script needs a #! line.") from None
    if status:
        ending = f"died of signal {-status}" if status < 0 else f"exited with status {status}"
        said = (log.read_bytes() or printed.read_bytes())[-4000:].decode(errors="replace").splitlines()[-15:]
        raise RunError("\n".join([f"`{shown}` {ending}.", *said]))
    if "output" not in placeholders(command):
        return printed.read_bytes()
    if not written.is_file():
        raise RunError(f"`{shown}` wrote nothing to {{output}}.")
    return written.read_bytes()


def _text(output: bytes, errors: str = "strict") -> str:
    try:
        return output.decode("utf-8-sig", errors).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise RunError("The program's trees are not UTF-8. Make it write UTF-8.") from None


def attempt(
    program: Program,
    corpus: Corpus,
    seed: int,
    epochs: int,
    device: str,
    options: Sequence[Mapping[str, object]],
) -> tuple[list[float], list[Trees]]:
    """Train a new model for so many epochs, and parse with it under each set of options."""
    manifest = program.manifest
    spelled = spellings(corpus.vocabulary)
    train, test = ([[spelled[i] for i in s.ids] for s in part] for part in (corpus.train, corpus.test))
    with TemporaryDirectory(prefix="bbench-") as name:
        scratch = Path(name)
        (model := scratch / "model").mkdir()
        values = {"model": model, "seed": seed, "epochs": epochs, "device": device, **options[0]}
        losses = []
        if manifest.train:
            report = _call(manifest.train, program.folder, values, lines(train), scratch)
            losses = read_losses(_text(report, "replace"))
        if len(losses) > epochs:
            raise RunError(
                f"The program was given {epochs} epochs and reported {len(losses)} losses. "
                "It must stop at {epochs}, and print one loss for each epoch."
            )
        printed = [
            _call(manifest.parse, program.folder, {**values, **parsing}, lines(test), scratch)
            for parsing in options
        ]
        return losses, [read_trees(_text(output), test) for output in printed]


def _attempt(
    program: Program, recorders: Sequence[Recorder], epochs: int
) -> tuple[list[float], dict[Recorder, Trees]]:
    first = recorders[0]
    corpus = first.cell.corpus_for(first.seed).shuffled(first.seed)
    options = [recorder.cell.options for recorder in recorders]
    losses, trees = attempt(program, corpus, first.seed, epochs, first.batch.device, options)
    return losses, dict(zip(recorders, trees, strict=True))


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train_program(program: Program, recorders: Sequence[Recorder]) -> dict[Recorder, Trees]:
    """For runs of one training: enter the untrained trees and the losses, and return the trained trees."""
    clock, manifest = _children_seconds(), program.manifest
    _, trees = _attempt(program, recorders, 0)
    for recorder, own in trees.items():
        recorder.begin(own)
        recorder.deterministic = not manifest.train and "seed" not in placeholders(manifest.parse)
    if manifest.train and recorders[0].cell.epochs and any(recorder.open for recorder in recorders):
        losses, trees = _attempt(program, recorders, recorders[0].cell.epochs)
        for recorder in recorders:
            if not losses:
                recorder.notes.append(NO_LOSSES)
            for loss in losses:
                if recorder.open:
                    recorder.add_epoch(loss, 1)
    for recorder in recorders:
        recorder.cpu_seconds = (_children_seconds() - clock) / len(recorders)
    return trees
