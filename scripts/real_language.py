"""The runs of docs/studies/real-language.md. `real_language_page.py` makes its tables and figure.

Usage: .venv/bin/python scripts/real_language.py DATA

Given the folder of treebanks, it trains whatever the committed records lack.
"""

import sys
from pathlib import Path
from typing import Any

import bbench
import symmetries
from bbench.cli.terminal.progress import Terminal
from committed import RESULTS, joined, load

FOLDER = RESULTS / "real-language"
FIGURE = FOLDER / "models.png"
SEEDS = 4
_FILES = {"craft.ptb": "craft/*.tree", "keyaki.psd": "keyaki/*.psd"}
_CRAFT = "treebank:craft.ptb,punctuation=penn,normalise=true,max_length=25,min_count=4,max_test=1000"
_KEYAKI = (
    "treebank:keyaki.psd,punctuation=drop,normalise=true,max_length=20,min_count=5,"
    "max_sentences=18000,max_test=1000"
)
TREEBANKS = {"CRAFT": _CRAFT, "Keyaki": _KEYAKI}
_NEURAL: dict[str, Any] = {"options": {"latent_dim": 0}, "size": "published"}
_PCFG: dict[str, Any] = {"plugins": "pcfg", **_NEURAL}
_PRPN: dict[str, Any] = {
    "plugins": "prpn",
    "size": "published",
    "sweep": {"decoder": ["authors", "unbiased"]},
}
#: Each corpus, its seeds and its parser. The PCFG is symmetric, so its one twin is only a confirmation.
PROTOCOL = [
    (f"{_KEYAKI},reverse=false", SEEDS, _PCFG),
    (f"{_KEYAKI},reverse=true", 1, _PCFG),
    (f"{_CRAFT},reverse=false", SEEDS, _PCFG),
    (_KEYAKI, SEEDS, _PRPN | {"twin": True}),
    (_CRAFT, SEEDS, _PRPN | {"twin": True}),
]
CHECKS = {"Neural PCFG on Keyaki": ("pcfg", {"corpus": _KEYAKI, **_NEURAL})}


def train(data: Path) -> None:
    with joined(data, _FILES):
        symmetries.check_the_rest(CHECKS)
        for corpus, seeds, parser in PROTOCOL:
            bbench.run(corpus, seeds=seeds, epochs=6, out=FOLDER, listener=Terminal(), **parser)
    for label in [parser.label for parser in load(FOLDER).parsers if parser.about.plugin == "prpn"]:
        for size in (1, SEEDS):
            bbench.ensemble(FOLDER, parsers=label, size=size, twins=True, out=FOLDER)
    FIGURE.unlink(missing_ok=True)  # `pack` refuses a file that it cannot clean; rebuild.py draws it again
    bbench.pack(FOLDER, words=False)


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    train(Path(sys.argv[1]).resolve())
