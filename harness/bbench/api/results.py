"""The results of an experiment, and all that can be done with them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bbench.analysis.comparisons import compare
from bbench.analysis.gate import unmet
from bbench.analysis.json_fields import parser_json, summary_json
from bbench.analysis.sources import explain
from bbench.analysis.summary import Summary, summarise
from bbench.errors import UsageError
from bbench.results import export, packing
from bbench.results.folder import Folder, read_folder
from bbench.results.records import FORMAT
from bbench.results.store import Store
from bbench.results.trials import Trial
from bbench.running.forecast import Forecast
from bbench.running.parsing import kept_run, parse_with, stored_trees
from bbench.tables import answer, causes, methods, runs
from bbench.tables.model import Table
from bbench.tables.showing import Tabled, render
from bbench.trees.formats.invisible import split_words
from bbench.trees.formats.parse import Parse
from bbench.util.listener import Listener

if TYPE_CHECKING:
    import pandas as pd

    from bbench.probing.results import TrialResults

Command = Literal["summary", "compare", "explain"]


def _frame(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.json_normalize(rows)


class Results(Tabled):
    """Some runs, and what they show. `run`, `verdict` and `load_results` return one.

    In a notebook it displays as its short answer. `parsers`, `cells`, `runs`, `compare` and `explain` give
    DataFrames; `table`, `as_json`, `export` and `report` give what the commands print or write.

    Attributes
    ----------
    failed : int
        How many runs failed.
    unfinished : int
        How many runs a cluster was given and did not store.
    forecast : Forecast or None
        Of a dry run: its `cells` and `seconds`.
    made : Results or None
        From `ensemble`: the new cells alone, without the others of their folder.

    Examples
    --------
    >>> results = bbench.run("palindrome", plugins="right-branching", seeds=8)
    >>> list(results.parsers()["verdict"])
    ['right']
    >>> results.unmet("balanced")
    ['the overall verdict of right-branching is right']
    """

    def __init__(
        self,
        folder: Folder,
        *,
        unfinished: int = 0,
        forecast: Forecast | None = None,
        made: Folder | None = None,
    ) -> None:
        self._folder = folder
        self._store = Store(folder.root or Path(os.devnull))
        self.failed = sum(record.status == "failed" for record in folder.records)
        self.unfinished = unfinished
        self.forecast = forecast
        self.made = Results(made) if made else None

    def __repr__(self) -> str:
        return f"<bbench.Results: {len(self._folder.records):,} runs, {self.failed:,} failed>"

    @cached_property
    def _summary(self) -> Summary:
        return summarise(self._folder)

    def as_json(self, of: Command = "summary", against: str | None = None) -> dict[str, Any]:
        """What that command prints with `--json`. `against` is the baseline of `compare`."""
        summary = self._summary
        if of == "explain":
            return {"format": FORMAT, "parsers": [explain(it, summary).as_json() for it in summary.parsers]}
        return compare(summary, against).as_json() if of == "compare" else summary_json(summary)

    def tables(self, of: Command = "summary", against: str | None = None) -> list[Table]:
        """All that command's tables as plain data, which `bbench.render` turns into text."""
        summary = self._summary
        if of == "compare":
            return [causes.comparison_table(compare(summary, against))]
        if of == "explain":
            return causes.explanation_tables([explain(parser, summary) for parser in summary.parsers])
        return [runs.overall(summary), *runs.cell_tables(summary.cells)] if summary.parsers else []

    def table(self, format: str = "markdown", full: bool = False) -> str:
        """What `bbench summary --format` prints: also `latex`, `html`, `terminal`, `methods` or `bibtex`.

        With `full`, all of `tables()` come before the short answer.
        """
        summary = self._summary
        texts = {"methods": methods.paragraph, "bibtex": methods.bibtex}
        if format in texts:
            return texts[format](summary, full)
        short = {"terminal": answer.for_a_terminal, "html": answer.for_a_page}.get(format, answer.for_a_paper)
        tables = self.tables() if full else []
        return render([*tables, short(summary)] if summary.parsers else [], format)

    def runs(self) -> "pd.DataFrame":
        """One row for each run, as `bbench export` gives."""
        return export.to_frame(self._folder.records)

    def cells(self) -> "pd.DataFrame":
        """One row for each parser on each corpus, as `bbench summary` gives: `verdict`, `llp.mean`, ..."""
        return _frame(self.as_json()["cells"])

    def parsers(self) -> "pd.DataFrame":
        """One row for each parser, with its verdict across the corpora that can show its own lean."""
        return _frame([parser_json(parser) for parser in self._summary.parsers])

    def compare(self, against: str | None = None) -> "pd.DataFrame":
        """One row for each two cells that share a corpus, as `bbench compare` gives: `llp.interval`, ..."""
        return _frame(self.as_json("compare", against)["comparisons"])

    def explain(self) -> "pd.DataFrame":
        """One row for each parser, as `bbench explain` gives: `verdict`, `sources` and `parts`."""
        return _frame(self.as_json("explain")["parsers"])

    def unmet(self, expect: str) -> list[str]:
        """Why `--expect` fails with this verdict, or "structure". It passes only on whole evidence."""
        return unmet(self._summary, expect)

    def export(self, format: Literal["jsonl", "csv"] = "jsonl") -> Iterator[str]:
        """The text of `bbench export`, in pieces."""
        return iter([export.csv_text(self.runs())]) if format == "csv" else export.jsonl(self._folder)

    def report(self, out: str | os.PathLike[str], listener: Listener | None = None) -> Path:
        """Write the report and its figures into a folder, and return the page."""
        from bbench.report.page import write_report

        return write_report(self._summary, Path(out), (listener or Listener()).say)

    def trees(
        self,
        *,
        parser: str | None = None,
        corpus: str | None = None,
        seed: int | None = None,
        listener: Listener | None = None,
    ) -> Iterator[Parse]:
        """The test trees, cell by cell and seed by seed. `parser` and `corpus` take their labels."""
        return stored_trees(
            self._summary.chosen(parser, corpus), seed, self._store, (listener or Listener()).warn
        )

    def parse(
        self,
        sentences: str | Iterable[str | Sequence[str]],
        *,
        parser: str | None = None,
        corpus: str | None = None,
        seed: int | None = None,
        plugin: str | None = None,
        listener: Listener | None = None,
    ) -> list[Parse]:
        """Parse with a model that `keep_models` stored. A sentence is a list of words, or one string."""
        listener = listener or Listener()
        cell, record = kept_run(self._summary.chosen(parser, corpus), seed, self._store)
        listener.say(f"Parsing with seed {record.seed} of {cell.label}, trained on {cell.labels.corpus}.")
        given = [sentences] if isinstance(sentences, str) else sentences
        lines = [split_words(own) if isinstance(own, str) else own for own in given]
        return parse_with(record, lines, self._store, plugin, listener.warn)


def load_results(
    folder: str | os.PathLike[str], listener: Listener | None = None
) -> "Results | TrialResults":
    """Every run in a results folder or in a file from `bbench export`. With no runs, a folder's trials."""
    listener = listener or Listener()
    source = Path(folder)
    store = Store(source, listener)
    if source.is_file():
        return Results(export.from_jsonl(store))
    if not source.is_dir():
        raise UsageError(f"{source} is not a folder. Name the folder that `bbench run` wrote to.")
    stored = read_folder(store)
    trials = store.files_of(Trial)
    if trials and not stored.records:
        from bbench.probing.results import TrialResults

        if not (whole := store.trials()):
            raise UsageError(f"{source} holds no whole trial. Repeat the command that wrote to it.")
        return TrialResults(whole)
    if not stored.records:
        raise UsageError(f"{source} holds no runs. Name the folder that `bbench run` wrote to.")
    if trials:
        home = trials[0].parent if trials[0].suffix == ".xz" else trials[0].parent.parent
        listener.say(f"This is about the parsers' runs. For the probes and bottlenecks, name {home}.")
    return Results(stored)


def pack(folder: str | os.PathLike[str], *, words: bool = True, listener: Listener | None = None) -> None:
    """Compress a folder for sharing, as `bbench pack` does. Without `words`, it keeps none of your text."""
    listener = listener or Listener()
    packing.pack(Store(Path(folder), listener), words, listener.say)
