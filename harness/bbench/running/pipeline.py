"""The one way from an experiment to its records: plan the cells, see what is missing, and train that."""

from bbench.results.records import Record
from bbench.results.store import Store
from bbench.running.experiment import Experiment
from bbench.running.plan import plan
from bbench.running.runner import equipped, run_batches
from bbench.running.schedule import Resources, Standing, deal, shard, standing
from bbench.running.slurm import SlurmSettings, run_on_slurm
from bbench.util.listener import Listener


def standings(experiment: Experiment, store: Store, part: str) -> list[Standing]:
    cells = plan(experiment)
    return [standing(*pair, store) for pair in zip(cells, shard(cells, experiment.seeds, part), strict=True)]


def complete(
    standings: list[Standing],
    store: Store,
    resources: Resources,
    slurm: SlurmSettings | None,
    listener: Listener,
) -> list[Record]:
    """Train what is missing, and return those runs."""
    missing = sum(len(each.missing) for each in standings)
    listener.planned(missing, sum(len(each.done) for each in standings), "run", store.root)
    if not missing:
        return []
    work = deal(standings, store.root, resources)
    if slurm:
        store.check_writable()
        run_on_slurm(work, slurm, resources.workers, listener.say)
        stored = [(each.missing, store.cell_records(each.cell.plugin, each.cell.id)) for each in standings]
        return [records[seed] for seeds, records in stored for seed in seeds if seed in records]
    work = equipped(work, listener.say)
    store.check_writable()
    with listener.progress(missing, "runs") as watch:
        return run_batches(work, store, resources.workers, watch)
