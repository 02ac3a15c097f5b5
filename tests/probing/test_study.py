"""What the cache and the tables keep apart."""

import json
import lzma
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bbench import Encoder, EncoderRequest, hookimpl
from bbench.plugin import registry
from bbench.plugin.encoders import opening as encoders
from bbench.plugin.encoders import vectors
from bbench.probing.bottleneck.settings import grid
from bbench.probing.figures.lines import along
from bbench.probing.probe.settings import ProbeSettings
from bbench.probing.study import Study
from bbench.probing.summary import groups
from bbench.probing.tables import group_tables
from bbench.results.store import Store
from bbench.results.trials import DataFacts, EncoderFacts, Trial
from bbench.running.schedule import Resources
from planted import write_parts

# Like a parser that is not deterministic, it is another model each time that it is opened.
DRIFTING = """
import random
from bbench import Encoder, hookimpl

@hookimpl
def bbench_encoder():
    mark = random.SystemRandom().random()
    encode = lambda sentences, layers: [[[[mark]] * len(words)] * len(layers) for words in sentences]
    return Encoder(name="drifting", encode=encode, trained=True, top_layer=1)
"""


def test_all_vectors_of_a_trained_encoder_come_from_one_training(tmp_path):
    (plugin := tmp_path / "drifting.py").write_text(DRIFTING)
    settings = [ProbeSettings(task="upos", probe="linear")]
    first = Study(write_parts(tmp_path), str(plugin), {}, [0], settings, range(1), Resources(), tmp_path)

    def prepared(study):
        encoder, cells = study.open()
        jobs = study._jobs(encoder, [(cell, 0) for cell in cells], tmp_path)
        study._encode(encoder, jobs, tmp_path)
        paths = [path for job in jobs for path in job.vectors.values()]
        [mark] = np.unique(np.concatenate([vectors.load(path) for path in paths]))
        return mark, paths

    mark, paths = prepared(first)
    assert prepared(replace(first, splits=write_parts(tmp_path, sizes=(300, 60, 9))))[0] != mark
    assert prepared(replace(first, layers=[0, 1]))[0] == mark
    paths[-1].unlink()
    assert prepared(first)[0] != mark


def test_an_installed_encoder_that_states_no_identity_is_known_by_argument_and_version(monkeypatch):
    class Plugin:
        @hookimpl
        def bbench_encoder(self):
            return Encoder(name="glove", encode=list)

    class Entries(list):
        names = ("glove",)

    entry = SimpleNamespace(load=Plugin, module="glove", dist=SimpleNamespace(name="glove", version="1"))
    for module in (encoders, registry):
        monkeypatch.setattr(module, "entry_points", lambda **_: Entries([entry]))
    found = [
        encoders.open_encoder(name, EncoderRequest()).identity for name in ("glove:a", "glove:a", "glove:b")
    ]
    entry.dist.version = "2"
    assert len({*found, encoders.open_encoder("glove:a", EncoderRequest()).identity}) == 3


def trial(own, encoder="1", version=1, seed=0, las=0.5, losses=(1, 2)):
    counts = dict.fromkeys(("train", "dev", "test"), 1)
    return Trial(
        kind="bottleneck",
        cell=json.dumps([own.model_dump(), encoder, version]),
        results_version=version,
        seed=seed,
        data=DataFacts(
            hash="d", files={part: [] for part in counts}, sentences=counts, words=counts, notes=[]
        ),
        encoder=EncoderFacts(name="model", hash=encoder, options={}, given={}, seeded=False, notes=[]),
        layer=1,
        settings=own.model_dump(),
        scores={"las": las, "pos": 1},
        dev_losses={"objective": losses},
        cpu_seconds=0,
        provenance={},
    )


def test_a_table_gives_the_standard_error_and_marks_training_that_was_cut_short():
    raw, pca = grid(["raw", "pca"], {"epochs": [2]})
    [group] = groups([trial(raw, las=0.6), trial(raw, seed=1, las=0.8, losses=(2, 1)), trial(pca)])
    table = group_tables(group)[0]
    rows = [dict(zip((it.heading for it in table.columns), row.values, strict=True)) for row in table.rows]
    assert [(row["Method"], row["Seeds"], row["LAS"]) for row in rows] == [
        ("pca", "1", "50.0"),
        ("raw", "2", "70.0 ± 10.0"),
    ]
    assert "epochs 2" in table.title and [len(row.remarks) for row in table.rows] == [0, 1]


@pytest.mark.parametrize(
    ("other", "mark"), [({"encoder": "2"}, "encoder 2"), ({"version": 2}, "results version 2")]
)
def test_tables_that_would_share_a_title_are_told_apart(other, mark):
    [raw] = grid(["raw"], {})
    first, second = map(group_tables, groups([trial(raw), trial(raw, **other)]))
    assert all(mark in one.title and mark not in two.title for one, two in zip(second, first, strict=True))


@pytest.mark.parametrize("gamma", [{}, {"gamma": [0.2]}, {"gamma": [0]}])
def test_a_sweep_over_beta_is_one_curve(gamma):
    [group] = groups(map(trial, grid(["continuous"], {"beta": [0.3, 0.1, 0.2], **gamma})))
    assert [[cell.settings["beta"] for cell in line] for line in along(group, "beta")] == [[0.1, 0.2, 0.3]]


def test_the_committed_trials_open_whole_and_are_what_the_docs_show():
    root = Path(__file__).parents[2]
    trials = Store(root / "results/controls").trials()
    packs = root.glob("results/controls/trials/*.xz")
    assert len(trials) == sum(len(lzma.decompress(pack.read_bytes()).splitlines()) for pack in packs) > 0
    page = (root / "docs/studies/controls.md").read_text(encoding="utf-8")
    for cell in (cell for group in groups(trials) for cell in group):
        name = "selectivity" if cell.first.kind == "probe" else "las"
        assert f"| {100 * cell.score(name).mean:.1f} " in page
