"""Failed runs, interruptions and a full disk."""

import errno
import os
import signal
from pathlib import Path

import pytest

import bbench as api
from bbench.errors import BbenchError
from bbench.results.store import Store
from bbench.running.experiment import Experiment
from bbench.running.grid import cells_of
from bbench.running.runner import run_batches
from bbench.running.schedule import Backlog, Resources, deal
from support import wait_until

# Each seed does what the file of its name says, if there is one.
MOODY = """
    import os, time
    from pathlib import Path
    from bbench import Checkpoint, Parser, Tree, hookimpl

    def mood(run):
        return Path(str(run.seed)).read_text() if Path(str(run.seed)).exists() else ""

    def loss(run, epoch):
        if mood(run) == "raise":
            raise KeyError("[red]oops")
        if mood(run) == "exit":
            os._exit(3)
        if mood(run) == "hang":
            Path(f"{os.getpid()}.pid").touch()
            time.sleep(600)
        return {"nan": float("nan"), "settle": max(1, 3 - epoch) + 9e-6 * epoch}.get(mood(run), 1 / epoch)

    def trees(run, model, sentences):
        if mood(run) == "cross":
            return [[(0, len(s)), (0, 2), (1, 3)] for s in sentences]
        return [Tree.from_splits(len(s), lambda at, end: min(at + 1 + model, end - 1)) for s in sentences]

    @hookimpl
    def bbench_describe():
        return Parser(name="moody", ignores_names=True, seed_globals=False)
"""
ALONE = """
    @hookimpl
    def bbench_train(run):
        print("chatter")
        yield Checkpoint(0)
        for epoch in range(1, 99):
            yield Checkpoint(epoch, loss(run, epoch), steps=2)

    @hookimpl
    def bbench_parse(model, sentences, run):
        return trees(run, model, sentences)
"""
BATCHED = """
    @hookimpl
    def bbench_train(runs):
        yield Checkpoint(0)
        for epoch in range(1, 99):
            yield Checkpoint(epoch, [loss(run, epoch) for run in runs], steps=2)

    @hookimpl
    def bbench_parse(model, sentences, runs):
        return [trees(run, model, sentences) for run in runs]
"""
RUN = ("run", "--plugin", "moody", "--corpus", "palindrome", "--epochs", 5, "--seeds", 6)


def set_moods(bbench, moods):
    for seed, mood in moods.items():
        (bbench.folder / str(seed)).write_text(mood)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("hooks", [ALONE, BATCHED], ids=["alone", "batched"])
def test_a_failure_costs_its_own_run_and_is_tried_again(bbench, hooks):
    bbench.install("moody", MOODY + hooks)
    set_moods(bbench, {1: "nan", 2: "raise", 3: "cross", 4: "exit"})
    [cell] = bbench.json(*RUN, "--jobs", 1, status=1)["cells"]
    assert (cell["seeds"], cell["failed"], cell["llp"]["se"]) == (2, 4, 0)
    errors = [row["error"] for row in bbench.rows()]
    assert errors[0] is errors[5] is None
    for error, words in zip(errors[1:5], ("loss was nan", "[red]oops", "cross", "status 3"), strict=True):
        assert words in error
    assert "4 runs failed" in bbench("summary", "results/local", "--full").stdout

    set_moods(bbench, dict.fromkeys(range(6), ""))
    assert "4 runs to do" in bbench(*RUN, "--resume").stderr
    assert [row["status"] for row in bbench.rows()] == ["ok"] * 6


def test_each_seed_of_a_batch_stops_by_itself_with_the_trees_of_that_moment(bbench):
    bbench.install("moody", MOODY + BATCHED)
    set_moods(bbench, {1: "settle"})
    bbench(*RUN, "--jobs", 1)
    usual, settled = bbench.rows()[:2]
    assert settled["provenance"]["batch_seeds"] == 6
    assert [(row["epochs_run"], row["steps"]) for row in (usual, settled)] == [(5, 10), (3, 6)]
    assert [row["trees"][0][1] for row in (usual, settled)] == [[0, 6], [0, 4]]
    assert settled["untrained_trees"][0][1] == [1, 10]


def test_a_hung_run_times_out(bbench):
    bbench.install("moody", MOODY + ALONE)
    set_moods(bbench, {0: "hang"})
    assert "--timeout" in bbench(*RUN, "--seeds", 1, "--timeout", 2, status=1).stdout


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="it watches the workers through /proc")
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
@pytest.mark.slow
def test_an_interruption_keeps_finished_runs_and_leaves_no_worker(bbench, sent, status):
    bbench.install("moody", MOODY + ALONE)
    set_moods(bbench, {4: "hang", 5: "hang"})

    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs start with it ignored

    with bbench.start(*RUN, "--jobs", 2, preexec_fn=hear_ctrl_c) as process:
        wait_until(lambda: len(list(bbench.folder.glob("*.pid"))) == 2)
        process.send_signal(sent)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    wait_until(lambda: not any(alive(file.stem) for file in bbench.folder.glob("*.pid")))
    set_moods(bbench, {4: "", 5: ""})
    assert "2 runs to do and 4 already done" in bbench(*RUN, "--resume").stderr


def test_a_full_disk_leaves_whole_records_only(tmp_path, monkeypatch):
    [cell], store = cells_of(Experiment(plugins=["balanced"], corpora=["palindrome"])), Store(tmp_path)
    room = iter(range(2))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(BbenchError, match=r"No space left.*repeat the command"):
        run_batches(deal([Backlog(cell, [], list(range(5)), 0, [])], tmp_path, Resources()), store, jobs=1)
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 2
    assert [record.seed for record in store.records()] == [0, 1]


def test_the_api_has_the_commands_shards_timeout_and_dry_run(tmp_path):
    settings = {"plugins": "balanced", "seeds": 4, "jobs": 1, "out": tmp_path}
    assert len(api.run("palindrome", shard="1/2", **settings).runs()) == 2
    [cell] = api.run("palindrome", dry_run=True, **settings).forecast.cells
    assert (cell["done"], cell["to_run"]) == (2, 2)
    with pytest.warns(UserWarning, match="2 of 4 runs failed.*--timeout"):
        assert api.run("palindrome", timeout=0.001, **settings).failed == 2
