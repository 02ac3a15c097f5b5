"""scripts/findings.py, on planted results."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd

script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "findings.py"))


def planted(plugin, setting, w, llp, colless, spread=0.01, changed=()):
    noise = spread * np.tile([-1, 1], 5)
    corpus = f"{setting},w={w},N=3000"
    shared = {"plugin": plugin, "corpus": corpus, "cell": f"{plugin}{corpus}{changed}", "engine": "native"}
    columns = {"seed": range(10), "llp": llp + noise * w, "colless": colless + noise * w}
    return pd.DataFrame(
        shared | columns | {"status": "ok", "epochs": 30, "steps": 1, "changed_options": [changed] * 10}
    )


def test_each_outcome_follows_the_records():
    figure = "ngram:L=20,M=8"
    runs = pd.concat(
        [
            planted("prpn", figure, 1, 0.7, 0.3),
            planted("prpn", figure, 1, 0.1, 0.3, changed=("decoder",)),  # not the paper's protocol
            planted("diora", figure, 1, 0.5, 0.95, spread=0.3),
            planted("urnng", figure, 1, 0.8, 0.5),
            planted("urnng", "palindrome:L=5,M=2", 1, 0.535, 0.8),  # near one half, but clearly above it
            planted("urnng", figure, 0.2, 0.9, 0.9),
            planted("urnng", figure, 1.8, 0.6, 0.7),
        ],
        ignore_index=True,
    )
    tested = script["claims"](script["protocol_runs"](runs))
    outcomes = {
        claim.partition(".")[0]: script["outcome"](checks, every) for claim, _, every, checks in tested
    }
    assert outcomes == {
        **dict.fromkeys(["1", "3a", "5b", "5d"], "reproduced"),
        **dict.fromkeys(["5a", "5c", "5e"], "not run"),
        **{"2": "undecided", "3b": "undecided", "4": "contradicted"},
    }
