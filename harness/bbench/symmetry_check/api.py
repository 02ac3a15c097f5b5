"""`bbench.symmetry`"""

import os
import shlex
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from bbench.corpora.corpus import Corpus
from bbench.errors import UsageError
from bbench.mirroring.subject import SymmetryFinding
from bbench.running.cell import Cell
from bbench.running.experiment import Experiment
from bbench.running.grid import cells_of
from bbench.running.pool import work_through
from bbench.running.schedule import Resources
from bbench.running.worker import Ended
from bbench.symmetry_check.results import ParserSymmetry, SymmetryResults
from bbench.symmetry_check.sample import sampled
from bbench.symmetry_check.worker import SymmetryJob
from bbench.upstream.engine import Runtime, prepare
from bbench.util.listener import Listener
from bbench.util.wording import path_end

Name = str | os.PathLike[str]


def _runtime(cell: Cell, listener: Listener) -> Runtime | None:
    parser = cell.load().parser
    if cell.engine not in parser.engines:
        raise UsageError(
            f"{parser.name} has no {cell.engine} engine. Choose from: {', '.join(parser.engines)}."
        )
    if cell.engine == "native" or parser.upstream is None:
        return None
    return prepare(parser.upstream, "docker" if cell.engine == "docker" else "upstream", "cpu", listener.say)


def _settings(cell: Cell) -> list[str]:
    return [f"{key}={cell.options[key]}" for key in cell.changed_options]


def _label(cell: Cell) -> str:
    details = [cell.engine] * (cell.engine != "native") + _settings(cell)
    return f"{cell.plugin} ({', '.join(details)})" if details else cell.plugin


def _run_command(cell: Cell, spec: str) -> str:
    source = os.path.relpath(cell.source) if os.path.isabs(cell.source) else cell.source
    command = ["bbench", "run", "--plugin", source, "--corpus", spec, "--twin", "--seeds", "4"]
    if cell.engine != "native":
        command += ["--engine", cell.engine]
    return shlex.join(command + [part for setting in _settings(cell) for part in ("--set", setting)])


def _result(cell: Cell, finding: SymmetryFinding, spec: str) -> ParserSymmetry:
    corpus = cell.corpus
    kind, _, rest = corpus.spec.partition(":")
    name = corpus.name or (
        f"the `{kind}` corpus" if "=" in rest.split(",")[0] else path_end(rest.split(",")[0])
    )
    words = None if finding.example is None else [corpus.vocabulary[word] for word in finding.example]
    return ParserSymmetry(_label(cell), name or corpus.spec, finding, words, _run_command(cell, spec))


def symmetry(
    plugins: Name | Iterable[Name],
    corpus: str | Corpus = "grammar",
    *,
    options: Mapping[str, Any] | None = None,
    size: Literal["small", "published"] | None = None,
    engine: str | None = None,
    epochs: int | None = None,
    listener: Listener | None = None,
) -> SymmetryResults:
    """Check exactly whether parsers are their own mirror images, as `bbench symmetry` does.

    Parameters
    ----------
    plugins : names or paths
    corpus : str or Corpus
        The check trains on a sample of it, and parses another.
    options, size, engine, epochs
        As for `run`.
    listener : Listener, optional
        Hears the messages.

    Examples
    --------
    >>> [parser] = bbench.symmetry("right-branching").parsers
    >>> parser.outcome, parser.where
    ('broken', 'parsing')
    """
    listener = listener or Listener()
    names = [os.fspath(name) for name in ([plugins] if isinstance(plugins, str | os.PathLike) else plugins)]
    if not names or epochs == 0:
        raise UsageError("The check needs a parser, and at least one epoch.")
    experiment = Experiment().overridden(
        dict(options or {}), plugins=names, corpora=[corpus], size=size, engine=engine, epochs=epochs
    )
    if len(experiment.corpora) > 1:
        raise UsageError("The check takes one corpus, not a grid. Give each key one value.")
    cells = cells_of(experiment, listener.say)
    texts = sampled(cells[0].corpus)
    jobs = [
        SymmetryJob(cell, texts, _runtime(cell, listener)) for cell in cells if cell.corpus is cells[0].corpus
    ]
    findings: dict[SymmetryJob, SymmetryFinding] = {}
    for job, message in work_through(deque(jobs), Resources().workers, "bbench.symmetry_check.worker"):
        if isinstance(message, str):
            listener.say(f"{job.cell.plugin}: {message}")
        elif isinstance(message, SymmetryFinding):
            findings[job] = message
        elif isinstance(message, Ended) and message.error:
            findings[job] = SymmetryFinding("unknown", reason=message.error)
    spec = corpus if isinstance(corpus, str) else "grammar"
    return SymmetryResults([_result(job.cell, findings[job], spec) for job in jobs])
