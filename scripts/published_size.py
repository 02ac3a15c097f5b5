"""The table of docs/studies/published-size.md.

Usage: .venv/bin/python scripts/published_size.py DATA

Given the folder of treebanks that the page describes, it trains whatever the committed records lack.
"""

import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bbench
from bbench.cli.terminal.progress import Terminal
from committed import RESULTS, Rows, as_markdown

FOLDER = RESULTS / "published-size"
FILES = {"craft.ptb": "craft/*.tree", "keyaki.psd": "keyaki/*.psd"}
CRAFT = "treebank:craft.ptb,punctuation=penn,normalise=true,max_length=25,min_count=4,max_test=1000"
KEYAKI = (
    "treebank:keyaki.psd,punctuation=drop,normalise=true,max_length=20,min_count=5,"
    "max_sentences=18000,max_test=1000"
)
_PCFG: dict[str, Any] = {"plugins": "pcfg", "options": {"latent_dim": 0}}
_PRPN: dict[str, Any] = {"plugins": "prpn", "sweep": {"decoder": ["authors", "unbiased"]}, "twin": True}
#: Each corpus, its seeds and its parser. The PCFG is symmetric, so its one twin is only a confirmation.
PROTOCOL = [
    (f"{KEYAKI},reverse=false", 4, _PCFG),
    (f"{KEYAKI},reverse=true", 1, _PCFG),
    (f"{CRAFT},reverse=false", 4, _PCFG),
    (KEYAKI, 4, _PRPN),
    (CRAFT, 4, _PRPN),
]


def train(data: Path) -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        for name, pattern in FILES.items():
            Path(name).write_bytes(b"".join(path.read_bytes() for path in sorted(data.glob(pattern))))
        for corpus, seeds, parser in PROTOCOL:
            bbench.run(
                corpus, seeds=seeds, epochs=6, size="published", out=FOLDER, listener=Terminal(), **parser
            )
    bbench.pack(FOLDER, words=False)


def _runs() -> Rows:
    yield ["Parser", "Text", "Seed", "Last loss", "Signed Colless", "F1"]
    results = bbench.load_results(FOLDER)
    assert isinstance(results, bbench.Results)
    runs = results.runs().sort_values(["plugin", "corpus", "seed", "cell"])
    for run in runs.to_dict("records"):
        parser = "Neural PCFG" if run["plugin"] == "pcfg" else f"PRPN, decoder={run['options']['decoder']}"
        text = ("CRAFT" if "craft" in run["corpus"] else "Keyaki") + " reversed" * (
            "reverse=true" in run["corpus"]
        )
        figures = f"{run['losses'][-1]:.2f}", f"{run['signed_colless']:+z.2f}", f"{run['sentence_f1']:.2f}"
        yield [parser, text, str(run["seed"]), *figures]


def tables() -> dict[str, str]:
    return {"published-size": as_markdown(_runs(), (0, 1))}


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    train(Path(sys.argv[1]).resolve())
