"""The tables and the figure of docs/studies/real-language.md."""

from collections.abc import Iterator
from functools import cache

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import Summary
from bbench.report.style import COLOURS, GREY, Drawing, settings
from bbench.tables.headlines import excess_of
from bbench.tables.phrases import provisional_words, verdict_words
from bbench.trees.forest import measured
from bbench.util.estimates import Difference, difference
from bbench.util.wording import with_interval
from committed import Rows, as_markdown, load
from real_language import FIGURE, FOLDER, SEEDS, TREEBANKS

PCFG = "Neural PCFG"
#: By name: the plugin and the decoder.
PARSERS = {PCFG: ("pcfg", None), "PRPN": ("prpn", "authors"), "PRPN, fair decoder": ("prpn", "unbiased")}
BASELINES = "left-branching", "right-branching", "random-split"


@cache
def _summary() -> Summary:
    return load(FOLDER)


def _cell(treebank: str, parser: str) -> CellSummary:
    """On the text as it is written."""
    [found] = (
        cell
        for cell in _summary().cells
        if cell.standing.read_forward and cell.about.corpus.startswith(TREEBANKS[treebank].partition(",")[0])
        if (cell.about.plugin, cell.about.options.get("decoder")) == PARSERS[parser]
    )
    return found


def _prpn_cells() -> Iterator[tuple[list[str], CellSummary]]:
    for treebank in TREEBANKS:
        for parser in (it for it in PARSERS if it != PCFG):
            yield [treebank, parser], _cell(treebank, parser)


def _scores(cell: CellSummary) -> list[str]:
    assert cell.scores
    return [with_interval(cell.scores.f1["sentence"], ""), with_interval(excess_of(cell))]


def _baseline(treebank: str, name: str) -> float:
    gold = _cell(treebank, PCFG).about.facts.gold
    assert gold
    return gold.baselines[name].sentence


def _gold_lean(treebank: str) -> float:
    shapes = measured(_cell(treebank, PCFG).about.gold)
    assert shapes
    return float(shapes[0].signed_colless)


def treebanks() -> Rows:
    yield ["Treebank", "Gold trees' signed Colless", *(f"F1 of `{it}`" for it in BASELINES)]
    for name in TREEBANKS:
        scores = (f"{_baseline(name, it):.3f}" for it in BASELINES)
        yield [name, f"{_gold_lean(name):+.2f}", *scores]


def accuracy() -> Rows:
    yield ["Treebank", "Parser", "F1", "Excess", "Seeds that beat both chains"]
    for treebank in TREEBANKS:
        chain = max(_baseline(treebank, name) for name in BASELINES[:2])
        for parser in PARSERS:
            cell = _cell(treebank, parser)
            better = sum(run.f1.sentence > chain for run in cell.runs if run.f1)
            yield [treebank, parser, *_scores(cell), f"{better} of {cell.seeds}"]


def parts() -> Rows:
    yield ["Treebank", "Parser", "Reading", "Own part, by LLP", "by signed Colless", "The corpus's part"]
    for names, cell in _prpn_cells():
        twin = cell.twin
        assert twin
        sizes = cell.sizes.estimates["llp"], twin.parser, twin.corpus
        yield [*names, provisional_words(cell) or verdict_words(twin.evidence), *map(with_interval, sizes)]


def half_gaps(cell: CellSummary) -> list[Difference]:
    """Half of forward minus reversed, paired by seed and sentence: in F1, in the excess, and in the rest."""
    assert cell.scores and cell.twin_cell and cell.twin_cell.scores
    ours, theirs = cell.scores, cell.twin_cell.scores
    kept, pairs = ours.distinct & theirs.distinct, cell.paired_seeds(cell.twin_cell)
    means, tables = [], []
    for measure in ("f1", "excess"):
        forward, backward = ours.per_seed(measure), theirs.per_seed(measure)
        means.append(float(np.mean([forward[one][0] - backward[back][0] for one, back in pairs])))
        tables.append(np.array([(forward[one][1] - backward[back][1])[kept] for one, back in pairs]))
    means.append(means[0] - means[1])
    tables.append(tables[0] - tables[1])
    return [difference(table / 2, (-1, 1), mean=mean / 2) for table, mean in zip(tables, means, strict=True)]


def gaps() -> Rows:
    yield ["Treebank", "Parser", "Reversed: F1", "Excess", "Direction is worth", "in excess", "in shape"]
    for names, cell in _prpn_cells():
        twin = cell.twin_cell
        assert twin and twin.scores and twin.scores.excess
        means = f"{twin.scores.f1['sentence'].mean:.3f}", f"{twin.scores.excess['sentence'].mean:+.3f}"
        yield [*names, *means, *map(with_interval, half_gaps(cell))]


def cured() -> Rows:
    yield ["Treebank", "Parser", "One pair: F1", "Excess", f"{SEEDS} pairs: F1", "Excess"]
    for names, cell in _prpn_cells():
        ensembles = [
            it for it in _summary().cells if any(plan.voters[:1] == [cell.about.id] for plan in it.plans)
        ]
        one, whole = sorted(ensembles, key=lambda it: it.about.options["size"])
        yield [*names, *_scores(one), *_scores(whole)]


def seeds() -> Rows:
    yield ["Text", "Seed", "Last loss", "Signed Colless", "F1", "Excess"]
    forward = _cell("Keyaki", PCFG)
    for text, cell in (("Keyaki", forward), ("its twin", forward.twin_cell)):
        assert cell and cell.scores
        f1, excess = cell.scores.per_seed("f1"), cell.scores.per_seed("excess")
        for run in cell.runs:
            lean = float(cell.lean.samples[run.seed].mean.signed_colless)
            scores = f"{f1[run.seed][0]:.2f}", f"{excess[run.seed][0]:+z.2f}"
            yield [text, str(run.seed), f"{run.losses[-1]:.2f}", f"{lean:+z.2f}", *scores]


def tables() -> dict[str, str]:
    made = treebanks, accuracy, parts, gaps, cured, seeds
    return {f"text-{table.__name__}": as_markdown(table()) for table in made}


def _panel(axes: Axes, treebank: str) -> None:
    styles = (COLOURS[4], "o"), (COLOURS[6], "s"), (COLOURS[1], "^")
    for parser, (colour, marker) in zip(PARSERS, styles, strict=True):
        cell = _cell(treebank, parser)
        leans = [float(shape.signed_colless) for shape in cell.lean.shapes]
        scores = [run.f1.sentence for run in cell.runs if run.f1]
        axes.plot(leans, scores, marker, color=colour, mfc="none", mew=1.4, ms=7, label=parser)
    chains = [_baseline(treebank, name) for name in BASELINES[:2]]
    axes.plot([-1, 1], chains, "x", color=GREY, label="always left, or always right")
    axes.axvline(
        _gold_lean(treebank), color=GREY, linewidth=0.8, linestyle="--", label="the gold trees' shape"
    )
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    axes.set(title=treebank, xlabel="left  ←  signed Colless  →  right", xlim=(-1.08, 1.08), ylim=(0, 0.65))


def draw() -> None:
    with matplotlib.rc_context(settings()):
        figure = Figure(figsize=(9, 3.6))
        panels = figure.subplots(1, len(TREEBANKS), sharey=True)
        for axes, treebank in zip(panels, TREEBANKS, strict=True):
            _panel(axes, treebank)
        panels[0].set(ylabel="F1")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
        FIGURE.write_bytes(Drawing("models", "", figure).rendered()["png"])
