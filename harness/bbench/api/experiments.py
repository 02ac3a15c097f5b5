"""Making results: by training, or from trees that were made elsewhere."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bbench.analysis.changes import changes
from bbench.analysis.summary import Summary, summarise
from bbench.analysis.versions import stamped, superseded
from bbench.api.results import Results, load_results
from bbench.corpora.corpus import Corpus
from bbench.corpora.kinds import load_corpus
from bbench.errors import UsageError
from bbench.results.cleaning import staying_clean
from bbench.results.description import Description, described
from bbench.results.folder import Folder, read_folder
from bbench.results.plans import Plan
from bbench.results.records import Record
from bbench.results.store import Store
from bbench.running.agenda import Agenda
from bbench.running.ensembles import ensemble_runs
from bbench.running.experiment import Auto, Experiment
from bbench.running.external import read_runs
from bbench.running.forecast import forecast
from bbench.running.grid import cells_of
from bbench.running.pipeline import Pipeline, announce_repeats
from bbench.running.revisions import revised_cells, revised_trees, same_outcome
from bbench.running.schedule import Resources
from bbench.running.slurm import SlurmSettings, log_folder
from bbench.trees.formats.reader import TreeFormat
from bbench.util.listener import Listener
from bbench.util.validation import validated
from bbench.util.wording import counted


def _say_changes(before: Folder, after: Folder, printed: Summary, listener: Listener) -> None:
    plugins = {cell.about.plugin for cell in printed.cells}
    earlier = before.of_plugins(plugins)
    if not earlier.cells:
        return
    was = summarise(earlier)
    unchanged = (before.records, before.plans) == (after.records, after.plans)
    now = was if unchanged else summarise(after.of_plugins(plugins))
    for change in changes(was, now, printed):
        listener.say(change)


def _store_trees(
    records: Sequence[Record], plans: Sequence[Plan], out: Path, listener: Listener
) -> tuple[Folder, Folder]:
    """Store runs that took no training. It gives the folder as it then is, and their part of it."""
    store = Store(out, listener)
    store.check_writable()
    before = read_folder(store)
    records, plans = revised_trees(records, plans, before)
    stored = {(record.cell, record.seed): record for record in before.records}
    with staying_clean(store, before.records):
        store.save_plans(stamped(plans, before))
        for record in records:
            if not (old := stored.get((record.cell, record.seed))) or not same_outcome(old, record):
                store.save(record)
    after = read_folder(store)
    parsers = {cell.parser for cell in Folder(records, plans).descriptions}
    ours = after.of_cells(cell for cell in after.cells if cell.about.parser in parsers)
    _say_changes(before, after, summarise(ours), listener)
    stored_ids = {plan.cell for plan in plans}
    return after, after.of_cells(cell for cell in after.cells if cell.about.id in stored_ids)


def _under_its_name(parser: Description, folder: Folder) -> Folder:
    """Its current cells, and the superseded ones on corpora where it has no others."""
    cells = [cell for cell in folder.cells if cell.about.same_plugin(parser)]
    replaced = superseded([cell.about for cell in cells])
    current = [cell for cell in cells if cell.about.id not in replaced]
    lapsed = [cell for cell in cells if not any(cell.about.same_source(new.about) for new in current)]
    return folder.of_cells(current + lapsed)


def _paths(files: Iterable[str | os.PathLike[str]]) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def verdict(
    files: Iterable[str | os.PathLike[str]],
    corpus: str | Corpus,
    *,
    twin: Iterable[str | os.PathLike[str]] = (),
    name: str = "trees",
    format: TreeFormat | None = None,
    out: str | os.PathLike[str] | None = None,
    listener: Listener | None = None,
) -> Results:
    """Say which way a parser leans, from trees that it made elsewhere, as `bbench verdict` does.

    Parameters
    ----------
    files : paths
        One file of test trees for each seed, in order from seed 0. On real text, a single file is a fixed
        system: it is tested over the sentences, and may lack a tree for some.
    corpus : str or Corpus
        What `bbench corpus write` was given.
    twin : paths
        As many files again, with the trees of the reversed corpus.
    name : str
        The parser's name in the results.
    format : str, optional
        As for `measure`.
    out : path, optional
        A folder to store the runs in. The results then cover all its corpora for that name.
    listener : Listener, optional
        Hears the messages.

    Examples
    --------
    >>> from pathlib import Path
    >>> files = [Path(f"trees-{seed}.txt") for seed in range(8)]
    >>> for seed, file in enumerate(files):
    ...     [sentence] = bbench.load_corpus("palindrome:L=2,M=1").named(seed).test
    ...     _ = file.write_text("({} ({} ({} {})))".format(*sentence.words))
    >>> list(bbench.verdict(files, "palindrome:L=2,M=1", name="mine").parsers()["verdict"])
    ['right']
    """
    forward, backward = _paths(files), _paths(twin)
    if backward and len(backward) != len(forward):
        raise UsageError(
            f"There are {counted(len(forward), 'file')} for the corpus and {len(backward):,} for its "
            "reverse. Give --twin once for each, in the same order."
        )
    text = load_corpus(corpus) if isinstance(corpus, str) else corpus
    if backward and text.twin_hash == text.content_hash:
        raise UsageError(f"{text.spec} is its own reverse, so it needs no --twin.")
    sides = [(forward, text), *([(backward, text.twin())] if backward else [])]
    cells = [read_runs(paths, side, name, format) for paths, side in sides]
    records, plans = [run for runs, _ in cells for run in runs], [planned for _, planned in cells]
    if out is None:
        return Results(Folder(records, plans))
    folder, _ = _store_trees(records, plans, Path(out), listener or Listener())
    return Results(_under_its_name(described(plans[0]), folder))


def ensemble(
    source: str | os.PathLike[str] | Results,
    *,
    size: int | None = None,
    twins: bool = False,
    parsers: str | Iterable[str] = (),
    out: str | os.PathLike[str] | None = None,
    listener: Listener | None = None,
) -> Results:
    """Average the trees of stored runs into new cells, as `bbench ensemble DIR` does. Nothing is trained.

    Parameters
    ----------
    source : path or Results
        A results folder, an exported file, or results in memory.
    size : int, optional
        How many seeds each new run averages. By default 1 with twins or several parsers, and otherwise 3.
    twins : bool
        Let the mirror images of the trees for the reversed corpus vote too. This removes any lean.
    parsers : str or list of str
        The labels of parsers that vote together. By default each parser gets an ensemble of its own.
    out : path, optional
        A folder to store the runs in, which may be `source`. The results are then those of the whole folder,
        and their `made` has the new cells alone.
    listener : Listener, optional
        Hears what was left out.

    References
    ----------
    Shayegh, Cao, Zhu, Cheung and Mou (2024). Ensemble Distillation for Unsupervised Constituency Parsing.

    Examples
    --------
    >>> leaning = bbench.run("palindrome", plugins="right-branching", seeds=8, twin=True)
    >>> list(bbench.ensemble(leaning, twins=True).parsers()["verdict"])
    ['balanced']
    """
    listener = listener or Listener()
    results = source if isinstance(source, Results) else load_results(source, listener)
    if not isinstance(results, Results):
        raise UsageError(f"{source} holds probes or bottlenecks, which have no trees to average.")
    if out is not None:
        Store(Path(out)).check_writable()
    labels = [parsers] if isinstance(parsers, str) else list(parsers)
    records, plans = ensemble_runs(results._summary, labels, size, twins, listener)
    if out is None:
        folder = made = Folder(records, plans)
    else:
        folder, made = _store_trees(records, plans, Path(out), listener)
    return Results(folder, made=made)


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
    track: bool | None = None,
    keep_models: bool | None = None,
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
    explain: bool | None = None,
    size: str | None = None,
    expect: str | Sequence[str] | None = None,
    resume: bool | None = None,
    listener: Listener | None = None,
) -> Results:
    """Train parsers over many seeds and test which way they lean, as `bbench run` does.

    A failed run raises nothing: it gives a warning, and a row whose `status` is "failed".

    Parameters
    ----------
    corpora : str, Corpus, or a list of them
        Specs such as "ngram:L=20,M=8" or "text:train.txt". A treebank also runs its twin.
    plugins : str or list of str
        Names, or paths of .py or .toml files. By default DIORA, PRPN and URNNG.
    seeds : int, range or str
        A count (30 by default), a range, or "auto" or "auto:N" to add seeds until there is a verdict.
    epochs : int
        The limit on epochs, 30 by default. 0 parses with the untrained model.
    options, sweep : dict
        Options, as in `{"urnng.samples": 4}`; and lists of values, each of which gets its own cells.
    engine : {"native", "upstream", "docker"}
        Whose code trains.
    twin, track, keep_models : bool
        Also run each corpus reversed; record the lean after every epoch; store the weights.
    experiment, preset : path, str
        An experiment file, or a built-in one such as "audit". The other arguments override it.
    device, jobs, memory, timeout, shard
        "cpu" or "cuda"; worker processes; GB for a batch; seconds for a run; "I/N" for part I of N.
    slurm : dict
        Run on a Slurm cluster with these settings: `{}` or `{"partition": "short"}`.
    out : path
        The results folder.
    dry_run : bool
        Train nothing, and give the results a `forecast`.
    size : {"small", "published"}
        Each parser's defaults, or the sizes of its own paper. `options` override either.
    explain : bool
        Also run what `Results.explain` needs, with 100 seeds unless `seeds` is a number or a range.
    expect : str or list of str
        What you will pass to `Results.unmet`, which a dry run refuses.
    resume : bool
        Reuse the stored runs of your own plugins. Those of built-in ones are always reused.
    listener : Listener
        Hears messages and progress.

    Returns
    -------
    Results
        Of the runs that were asked for.

    Examples
    --------
    >>> results = bbench.run("palindrome", plugins="noise", sweep={"decoder": ["coo", "split"]}, seeds=12)
    >>> list(results.cells().sort_values("label")["verdict"])
    ['right', 'undecided']
    """
    if dry_run and expect:
        raise UsageError("--dry-run trains nothing, so it has no verdict for --expect. Give one of them.")
    wanted = Experiment.named(experiment, preset).overridden(
        dict(options or {}),
        dict(sweep or {}),
        plugins=[plugins] if isinstance(plugins, str) else list(plugins) or None,
        corpora=[corpora] if isinstance(corpora, str | Corpus) else list(corpora) or None,
        seeds=seeds,
        epochs=epochs,
        engine=engine,
        twin=twin,
        track=track,
        keep_models=keep_models,
        explain=explain,
        size=size,
        resume=resume,
    )
    cluster = None if slurm is None else validated(SlurmSettings, slurm, "Slurm setting")
    resources = Resources(device, 1 if cluster and jobs is None else jobs, timeout, memory)
    listener = listener or Listener()
    store = Store(Path(out), listener)
    cells = cells_of(wanted, listener.say)
    before = read_folder(store)
    agenda = Agenda(revised_cells(cells, before, not dry_run, listener.say), wanted, before, shard)
    if dry_run:
        announce_repeats(agenda, listener)
        ahead = forecast(agenda.backlogs, resources, isinstance(wanted.seeds, Auto))
        return Results(before.part(agenda.records, agenda.plans), forecast=ahead)
    with staying_clean(store, before.records):
        agenda = Pipeline(store, resources, cluster, listener).complete(agenda)
    after = read_folder(store)
    records = agenda.records
    results = Results(after.part(records, agenda.plans), unfinished=agenda.missing)
    _say_changes(before, after, results._summary, listener)
    if results.unfinished:
        listener.warn(
            f"{counted(results.unfinished, 'run')} did not finish, because a job failed, was cancelled or "
            f"ran out of time. The logs are in {log_folder(store.root)}. "
            "Repeat the command with --resume to fill the gaps."
        )
    if errors := [str(record.error).partition("\n")[0] for record in records if record.status == "failed"]:
        listener.warn(
            f"{len(errors):,} of {len(records):,} runs failed. The first: {errors[0]}\n"
            f"`bbench export {shlex.quote(str(out))}` has the errors of those that are stored, in full."
        )
    return results
