"""Running an experiment from Python, and its results as DataFrames."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bbench.corpora.corpus import Corpus
from bbench.results.export import to_frame
from bbench.results.records import Plan, Record
from bbench.results.store import Store
from bbench.running import pipeline
from bbench.running.agenda import Agenda
from bbench.running.experiment import Auto, Experiment
from bbench.running.forecast import Forecast, forecast
from bbench.running.plan import plan
from bbench.running.schedule import Resources
from bbench.running.slurm import SlurmSettings, log_folder
from bbench.statistics.summary import Summary, summarise
from bbench.util.listener import Listener
from bbench.util.validation import validated
from bbench.util.wording import counted

if TYPE_CHECKING:
    import pandas as pd


class Results:
    """Some runs, and what they show."""

    def __init__(
        self,
        records: Iterable[Record],
        plans: Iterable[Plan] = (),
        *,
        unfinished: int = 0,
        forecast: Forecast | None = None,
    ) -> None:
        self._records, self._plans = list(records), list(plans)
        self.failed = sum(record.status == "failed" for record in self._records)
        self.unfinished = unfinished  # the runs that a cluster was given and did not store
        self.forecast = forecast  # of a dry run

    def __repr__(self) -> str:
        return f"<bbench.Results: {len(self._records):,} runs, {self.failed:,} failed>"

    @cached_property
    def _summary(self) -> Summary:
        return summarise(self._records, self._plans)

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
        """One row for each parser, with its verdict across the corpora that can show its own lean."""
        return self._table("parsers")


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Every run in a results folder."""
    store = Store(Path(folder), Listener().damaged)
    return Results(store.all_records(), store.plans())


def run(
    corpora: str | Corpus | Iterable[str | Corpus] = (),
    *,
    plugins: str | Iterable[str] = (),
    seeds: int | range | str | None = None,
    epochs: int | None = None,
    options: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    engine: str | None = None,
    twin: bool | None = None,
    experiment: str | os.PathLike[str] | None = None,
    preset: str | None = None,
    device: str = "cpu",
    jobs: int | None = None,
    memory: float | None = None,
    timeout: float | None = None,
    shard: str = "1/1",
    slurm: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] = "results/local",
    dry_run: bool = False,
    listener: Listener | None = None,
) -> Results:
    """Train as `bbench run` does, and return those runs. What `out` already holds is not run again."""
    wanted = Experiment.named(experiment, preset).overridden(
        dict(options or {}),
        dict(sweep or {}),
        plugins=[plugins] if isinstance(plugins, str) else list(plugins) or None,
        corpora=[corpora] if isinstance(corpora, str | Corpus) else list(corpora) or None,
        seeds=seeds,
        epochs=epochs,
        engine=engine,
        twin=twin,
    )
    cluster = None if slurm is None else validated(SlurmSettings, slurm, "Slurm setting")
    resources = Resources(device, 1 if cluster and jobs is None else jobs, timeout, memory)
    listener = listener or Listener()
    store = Store(Path(out), listener.damaged)
    agenda = Agenda(plan(wanted), wanted.seeds, store, shard)
    if dry_run:
        return Results(
            agenda.records,
            agenda.plans,
            forecast=forecast(agenda.standings, resources, isinstance(wanted.seeds, Auto)),
        )
    pipeline.complete(agenda, store, resources, cluster, listener)
    records = agenda.records
    results = Results(records, agenda.plans, unfinished=sum(len(each.missing) for each in agenda.standings))
    if results.unfinished:
        listener.warn(
            f"{counted(results.unfinished, 'run')} did not finish, because a job failed, was cancelled or "
            f"ran out of time. The logs are in {log_folder(store.root)}. The same command fills the gaps."
        )
    if errors := [str(record.error).partition("\n")[0] for record in records if record.status == "failed"]:
        listener.warn(
            f"{len(errors):,} of {len(records):,} runs failed. The first: {errors[0]}\n"
            f"`bbench export {shlex.quote(str(out))}` has their errors in full."
        )
    return results
