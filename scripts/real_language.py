"""The tables and the figure of docs/studies/real-language.md.

Usage: .venv/bin/python scripts/real_language.py DATA

Given the folder of treebanks that the page describes, it trains whatever the committed records lack.
"""

import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib

import bbench
import treebanks
from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import Summary, summarise
from bbench.cli.terminal.progress import Terminal
from bbench.report import twins
from bbench.report.outline import all_series, sections
from bbench.report.style import Palette, settings
from bbench.tables.phrases import verdict_words
from bbench.util.estimates import Difference
from bbench.util.wording import mean_and_error, with_interval
from committed import RESULTS, Rows, as_markdown, load, twin_words

MAIN, STEPS = RESULTS / "real-language", RESULTS / "urnng-steps"
CORPORA = {name: f"treebank:{name}.txt,test={name}-test.trees,min_count=5" for name in treebanks.SOURCES}
SEEDS = 8
_GRAMMAR = {"nonterminals": 30, "preterminals": 60, "latent_dim": 0}
#: Each plugin's epochs, options and sweep.
PROTOCOL: dict[str, tuple[int, Mapping[str, float], Mapping[str, list[str]]]] = {
    "prpn": (8, {"emsize": 64, "nhid": 96, "lr": 0.003}, {"decoder": ["authors", "unbiased"]}),
    "pcfg": (5, _GRAMMAR | {"hidden_dim": 128, "lr": 0.003, "batch_size": 16}, {}),
}
#: By plugin and decoder.
NAMES = {
    ("prpn", "authors"): "PRPN",
    ("prpn", "unbiased"): "PRPN, fair decoder",
    ("pcfg", None): "Neural PCFG",
}
BASELINES = "left-branching", "right-branching", "random-split"

SMALL = "treebank:gum.ptb,punctuation=drop,max_length=10,max_sentences=500,min_count=2,reverse=false"
#: URNNG's inference network learns in all epochs but the last. κ reaches ½ as it stops, as by default.
VARIANTS: list[tuple[int, Mapping[str, float]]] = [
    (2, {}),
    *((n, {"train_q_epochs": n, "kl_warmup": 2 * (n - 1)}) for n in (5, 16, 61)),
    (2, {"q_lr": 0.0015}),
    (2, {"batch_size": 1}),
]


def train(data: Path) -> None:
    shown = Terminal()
    with TemporaryDirectory() as folder, chdir(folder):
        for language in CORPORA:
            treebanks.prepare(data, language)
        for plugin, (epochs, options, sweep) in PROTOCOL.items():
            bbench.run(
                CORPORA.values(),
                plugins=plugin,
                seeds=SEEDS,
                epochs=epochs,
                options=options,
                sweep=sweep,
                twin=True,
                out=MAIN,
                listener=shown,
            )
        shutil.copy("english.all", "gum.ptb")
        for epochs, options in VARIANTS:
            bbench.run(
                SMALL, plugins="urnng", seeds=8, epochs=epochs, options=options, out=STEPS, listener=shown
            )
    for size in (1, SEEDS):
        bbench.ensemble(MAIN, size=size, twins=True, out=MAIN)
    shutil.rmtree(MAIN / "figures", ignore_errors=True)  # `draw` makes it again
    for results in (MAIN, STEPS):
        bbench.pack(results, words=False)


@cache
def _summary() -> Summary:
    return load(MAIN)


def _cells() -> Iterator[tuple[list[str], CellSummary]]:
    """Each parser on each language as it is written, after the two headings of its row."""
    found = {
        (it.about.corpus, it.about.plugin, it.about.options.get("decoder")): it for it in _summary().cells
    }
    for language, corpus in CORPORA.items():
        for parser, name in NAMES.items():
            yield [language.title(), name], found[corpus, *parser]


def _scores(cell: CellSummary) -> list[str]:
    assert cell.scores and cell.scores.excess
    return [with_interval(cell.scores.f1["sentence"], ""), with_interval(cell.scores.excess["sentence"])]


def baselines() -> Rows:
    yield ["Language", *(f"`{name}`" for name in BASELINES)]
    for language, gold in {names[0]: cell.about.facts.gold for names, cell in _cells()}.items():
        assert gold
        yield [language, *(f"{gold.baselines[name].sentence:.3f}" for name in BASELINES)]


def parts() -> Rows:
    yield ["Language", "Parser", "Verdict", "Own part", "The corpus's part"]
    for names, cell in _cells():
        twin = cell.twin
        assert twin
        yield [*names, twin_words(twin.evidence), with_interval(twin.parser), with_interval(twin.corpus)]


def scores() -> Rows:
    yield ["Language", "Parser", "F1", "Excess", "Half the reversal gap"]
    for names, cell in _cells():
        gap = cell.gap.sentence if cell.gap else None
        assert gap and gap.interval
        half = Difference(gap.mean / 2, None, (gap.interval[0] / 2, gap.interval[1] / 2))
        yield [*names, *_scores(cell), with_interval(half)]


def cured() -> Rows:
    yield ["Language", "Parser", "One pair: F1", "Excess", f"{SEEDS} pairs: F1", "Excess"]
    for names, cell in _cells():
        ensembles = [
            it for it in _summary().cells if any(plan.voters[:1] == [cell.about.id] for plan in it.plans)
        ]
        one, whole = sorted(ensembles, key=lambda it: it.about.options["size"])
        yield [*names, *_scores(one), *_scores(whole)]


def steps() -> Rows:
    yield ["Options", "Steps of q", "Seeds left, right", "Signed Colless", "Verdict"]
    rows = []
    for cell in load(STEPS).cells:
        about, right = cell.about, sum(shape.signed_colless > 0 for shape in cell.lean.shapes)
        options = ", ".join(f"`{key}={about.options[key]}`" for key in about.changed_options)
        count = cell.runs[0].steps // cell.runs[0].epochs_run * (about.options["train_q_epochs"] - 1)
        sides, lean = (
            f"{len(cell.lean.shapes) - right}, {right}",
            mean_and_error(cell.lean.metrics["signed_colless"]),
        )
        row = [options or "the defaults", f"{count:,}", sides, lean, verdict_words(cell.lean.evidence)]
        rows.append((count, options, row))
    yield from (row for *_, row in sorted(rows))


def tables() -> dict[str, str]:
    return {
        f"text-{table.__name__}": as_markdown(table()) for table in (baselines, parts, scores, cured, steps)
    }


def draw() -> None:
    cells = [cell for cell in _summary().cells if not cell.about.ensemble]
    trained = summarise(_summary().folder.of_cells(cells))
    series = all_series(trained)
    with matplotlib.rc_context(settings()):
        drawing = twins.parts(sections(trained, series), Palette(series))
        assert drawing
        (MAIN / "figures").mkdir(exist_ok=True)
        (MAIN / "figures/twins.png").write_bytes(drawing.rendered()["png"])


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    train(Path(sys.argv[1]).resolve())
