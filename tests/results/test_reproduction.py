"""The committed PCFG runs. A later command must still recognise them."""

import shutil

import pytest


@pytest.fixture
def folder(root, tmp_path):
    (runs := tmp_path / "committed/runs").mkdir(parents=True)
    for pack in (root / "results/atlas/runs").glob("pcfg.*"):
        shutil.copy(pack, runs)
    return tmp_path / "committed"


@pytest.mark.parametrize(("latent", "done"), [(0, [56, 64]), (16, [64, 74])])
def test_a_later_run_extends_them(bbench, folder, latent, done):
    corpora = ("--corpus", "ngram:L=20,M=8", "--corpus", "palindrome:L=5,M=2")
    protocol = ("--seeds", 75, "--set", f"latent_dim={latent}")
    cells = bbench.json("run", "--plugin", "pcfg", *corpora, *protocol, "--out", folder, "--dry-run")["cells"]
    assert [(cell["done"], cell["to_run"]) for cell in cells] == [(count, 75 - count) for count in done]
