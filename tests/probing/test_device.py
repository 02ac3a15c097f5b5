"""In place of a GPU: a step on the meta device fails if it reads a value back or mixes in a CPU tensor."""

import numpy as np
import pytest
import torch

from bbench.probing.bottleneck import compressors
from bbench.probing.bottleneck.settings import grid
from bbench.probing.bottleneck.training import Bottleneck, Trees
from bbench.probing.probe import models
from bbench.probing.probe.settings import ProbeSettings
from bbench.probing.probe.tasks import Labels
from bbench.probing.probe.training import Examples
from bbench.probing.tensors import sentence_rows, tables

ROWS = sentence_rows([3, 3])


@pytest.fixture
def table():
    return tables({"train": torch.randn(6, 4)}, "meta")["train"]


@pytest.mark.parametrize(("probe", "tags"), [("linear", 3), ("mlp2", 3), ("bilinear", None), ("mlp2", None)])
def test_a_probe_stays_on_its_device(table, probe, tags):
    model = models.build(4, tags, ProbeSettings(task="upos", probe=probe, size=5, dropout=0.5)).to("meta")
    Examples(table, ROWS, Labels(np.zeros(6, np.int64), np.ones(6, bool))).summed_loss(model, ROWS).backward()
    assert all(weight.grad.is_meta for weight in model.parameters())


@pytest.mark.parametrize(
    "own", grid(["continuous", "discrete", "mlp", "pca"], {}), ids=lambda own: own.method
)
def test_a_bottleneck_stays_on_its_device(table, own):
    model, zeros = (
        Bottleneck(compressors.build(own, 4, 4), 2, own).to("meta"),
        torch.zeros(6).long().to("meta"),
    )
    model.objective(Trees(table, table, ROWS, zeros, zeros), np.stack(ROWS), 2, 1.0).backward()
    assert all(weight.grad.is_meta for weight in model.parameters())
