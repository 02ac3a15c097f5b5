"""The table of docs/studies/urnng-steps.md.

Usage: .venv/bin/python scripts/urnng_steps.py DATA

Given the folder of treebanks, it trains whatever the committed records lack.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

import bbench
from bbench.cli.terminal.progress import Terminal
from bbench.tables.phrases import verdict_words
from bbench.util.wording import mean_and_error
from committed import RESULTS, Rows, as_markdown, joined, load

FOLDER = RESULTS / "urnng-steps"
CORPUS = "treebank:gum.ptb,punctuation=drop,max_length=10,max_sentences=500,min_count=2,reverse=false"
#: URNNG's inference network learns in all epochs but the last. κ reaches ½ as it stops, as by default.
VARIANTS: list[tuple[int, Mapping[str, float]]] = [
    (2, {}),
    *((n, {"train_q_epochs": n, "kl_warmup": 2 * (n - 1)}) for n in (5, 16, 61)),
    (2, {"q_lr": 0.0015}),
    (2, {"batch_size": 1}),
]


def train(data: Path) -> None:
    shown = Terminal()
    with joined(data, {"gum.ptb": "gum/*.ptb"}):
        for epochs, options in VARIANTS:
            bbench.run(
                CORPUS, plugins="urnng", seeds=8, epochs=epochs, options=options, out=FOLDER, listener=shown
            )
    bbench.pack(FOLDER, words=False)


def _steps() -> Rows:
    yield ["Options", "Steps of q", "Seeds left, right", "Signed Colless", "Verdict"]
    rows = []
    for cell in load(FOLDER).cells:
        about, right = cell.about, sum(shape.signed_colless > 0 for shape in cell.lean.shapes)
        options = ", ".join(f"`{key}={about.options[key]}`" for key in about.changed_options)
        count = cell.runs[0].steps // cell.runs[0].epochs_run * (about.options["train_q_epochs"] - 1)
        sides = f"{len(cell.lean.shapes) - right}, {right}"
        lean = mean_and_error(cell.lean.metrics["signed_colless"])
        row = [options or "the defaults", f"{count:,}", sides, lean, verdict_words(cell.lean.evidence)]
        rows.append((count, options, row))
    yield from (row for *_, row in sorted(rows))


def tables() -> dict[str, str]:
    return {"urnng-steps": as_markdown(_steps())}


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    train(Path(sys.argv[1]).resolve())
