"""Training one seed with the authors' own code: the upstream and docker engines."""

from collections.abc import Callable
from contextlib import closing

from bbench.batch import Batch
from bbench.ledger import Ledger
from bbench.store import Store
from bbench.upstream.engine import Runtime, execute


def train_upstream(runtime: Runtime, batch: Batch, ledger: Ledger, progress: Callable[[float], None]) -> None:
    cell = batch.cell
    corpus = cell.corpus.shuffled(ledger.seed)
    job = {
        "seed": ledger.seed,
        "epochs": cell.epochs,
        "device": batch.device,
        "options": cell.options,
        "train": [sentence.ids for sentence in corpus.train],
        "test": [sentence.ids for sentence in corpus.test],
        "vocabulary_size": len(corpus.vocabulary),
    }
    trees = None
    log = Store(batch.root).folder(cell.plugin, cell.id) / f"{ledger.seed}.log"
    with closing(execute(runtime, job, log=log, timeout=batch.timeout)) as events:
        for event in events:
            ledger.cpu_seconds = event.get("cpu_seconds", ledger.cpu_seconds)
            match event["event"]:
                case "note":
                    ledger.notes.append(event["text"])
                case "untrained":
                    ledger.begin(event["trees"])
                    progress(0)
                case "progress":
                    progress(len(ledger.losses) + event["fraction"])
                case "epoch":
                    ledger.add_epoch(event["loss"], event["steps"])
                    progress(len(ledger.losses))
                case "trained":
                    trees = event["trees"]
            if not ledger.open:
                return
    ledger.finish(trees)
