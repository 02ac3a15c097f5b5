"""Running an experiment from Python, and its results as DataFrames."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bbench.corpus import MAX_SENTENCE_WORDS, Corpus
from bbench.errors import UsageError, unknown
from bbench.experiment import Experiment
from bbench.export import to_frame
from bbench.plan import plan
from bbench.records import Record
from bbench.runner import equipped, run_batches
from bbench.schedule import Resources, deal, standing
from bbench.store import Store
from bbench.summary import Summary, summarise

if TYPE_CHECKING:
    import pandas as pd


class Results:
    """Some runs, and what they show."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = list(records)

    def __repr__(self) -> str:
        failed = sum(record.status == "failed" for record in self._records)
        return f"<bbench.Results: {len(self._records):,} runs, {failed:,} failed>"

    @cached_property
    def _summary(self) -> Summary:
        return summarise(self._records)

    def _table(self, part: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.json_normalize(self._summary.as_json()[part])

    def runs(self) -> "pd.DataFrame":
        """One row for each run, as `bbench export` gives."""
        return to_frame(self._records)

    def cells(self) -> "pd.DataFrame":
        """One row for each parser on each corpus, as `bbench summary` gives: `verdict`, `llp.mean`, ..."""
        return self._table("cells")

    def parsers(self) -> "pd.DataFrame":
        """One row for each parser, with its verdict across the symmetric corpora."""
        return self._table("parsers")


def _store(folder: str | os.PathLike[str]) -> Store:
    return Store(
        Path(folder), lambda path: warnings.warn(f"{path} is damaged and is left out.", stacklevel=2)
    )


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Every run in a results folder."""
    return Results(_store(folder).all_records())


def _usable(corpus: Corpus) -> Corpus:
    lengths = {len(sentence) for sentence in corpus.train + corpus.test}
    if not (corpus.train and corpus.test) or min(lengths) < 1 or max(lengths) > MAX_SENTENCE_WORDS:
        raise UsageError(
            f"{corpus.spec} needs training and test sentences, each of 1 to {MAX_SENTENCE_WORDS} words."
        )
    if " " in corpus.vocabulary:
        raise UsageError(f"{corpus.spec} has a space for a word. Give each sentence as a list of words.")
    return corpus


def run(
    corpora: str | Corpus | Iterable[str | Corpus],
    *,
    plugins: str | Iterable[str] = (),
    seeds: int | range = 30,
    epochs: int = 30,
    options: Mapping[str, Any] | None = None,
    engine: Literal["native", "upstream", "docker"] | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    jobs: int | None = None,
    out: str | os.PathLike[str] = "results/local",
) -> Results:
    """Train as `bbench run` does, and return those runs. What `out` already holds is not run again."""
    if device not in ("cpu", "cuda"):
        raise unknown("device", device, ("cpu", "cuda"))
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs={jobs} leaves no worker. Give 1 or more.")
    given = [corpora] if isinstance(corpora, str | Corpus) else list(corpora)
    experiment = Experiment().overridden(
        dict(options or {}),
        plugins=[plugins] if isinstance(plugins, str) else list(plugins),
        corpora=[spec for spec in given if not isinstance(spec, Corpus)],
        seeds=seeds,
        epochs=epochs,
        engine=engine,
    )
    built = [_usable(corpus) for corpus in given if isinstance(corpus, Corpus)]
    built += [corpus.twin() for corpus in built if corpus.gold and not corpus.gold.reversed]
    store, resources = _store(out), Resources(device, jobs)
    standings = [standing(cell, experiment.seeds, store) for cell in plan(experiment, built)]
    records = [record for own in standings for record in own.done]
    if work := equipped(deal(standings, store.root, resources), partial(print, file=sys.stderr)):
        store.check_writable()
        records += run_batches(work, store, resources.workers)
    if errors := [record.error for record in records if record.status == "failed"]:
        warnings.warn(
            f"{len(errors):,} of {len(records):,} runs failed. The first: {errors[0]}", stacklevel=2
        )
    return Results(records)
