"""The atlas's rows: one for each parser that has run on all the corpora of `--preset audit`."""

from dataclasses import dataclass
from typing import NamedTuple

from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import ParserSummary, Summary
from bbench.tables.phrases import deciding, telling
from bbench.util.estimates import Difference
from bbench.util.wording import counted

CORPORA = {
    "ngram:L=20,M=8,w=1,N=3000": "ngram",
    "palindrome:L=5,M=2,w=1,N=3000": "palindrome",
    "grammar:heads=first,N=1000,T=280,seed=0,edition=2": "grammar",
}
FIRST_GRAMMAR = "grammar:heads=first,N=1000,T=120,seed=0"  # which the committed runs are on
EPOCHS = 30
_LAYER = "lm layer=3 model="
#: The rows' names and order, by `_key`. Any other parser follows, under its own label.
NAMES = {
    "diora": "DIORA",
    "prpn": "PRPN",
    "prpn decoder=unbiased": "PRPN, fair decoder",
    "ensemble of=prpn (decoder=authors) size=3": "PRPN, 3 seeds averaged",
    "ensemble of=prpn (decoder=authors) twins=True": "PRPN, twins averaged",
    "urnng": "URNNG",
    "pcfg": "Compound PCFG",
    "pcfg latent_dim=0": "Neural PCFG",
    "onlstm upstream": "ON-LSTM",
    "onlstm upstream decoder=split": "ON-LSTM, fair decoder",
    "tnpcfg upstream": "TN-PCFG",
    "tnpcfg upstream decoder=unbiased": "TN-PCFG, fair decoder",
    "structformer upstream": "StructFormer",
    "structformer upstream decoder=unbiased": "StructFormer, fair decoder",
    "tree-transformer upstream": "Tree-Transformer",
    "tree-transformer upstream decoder=unbiased": "Tree-Transformer, fair decoder",
    f"{_LAYER}distilbert/distilgpt2": "DistilGPT2",
    f"{_LAYER}distilbert/distilbert-base-uncased": "DistilBERT",
    f"{_LAYER}sentence-transformers/all-MiniLM-L6-v2": "MiniLM",
    "noise": "Noise, split",
    "noise decoder=cky": "Noise, cky",
    "ensemble of=noise (decoder=split) size=3": "Noise, average",
    "noise decoder=coo": "Noise, coo",
    "noise decoder=mart": "Noise, mart",
}


class Lean(NamedTuple):
    cell: CellSummary
    metric: str

    @property
    def mean(self) -> float:
        """From −1 to 1 for either metric. On `grammar` it is the parser's own part."""
        return self.cell.decisive.leans[self.metric].mean or 0


@dataclass(frozen=True)
class Row:
    summary: Summary
    parser: ParserSummary
    cells: list[CellSummary]  # on CORPORA

    @property
    def title(self) -> str:
        """It says so if training was shorter than the audit's."""
        name, epochs = NAMES.get(_key(self.parser)), self.parser.about.epochs
        short = epochs < EPOCHS and any(cell.learned for cell in self.cells)
        return name + f", {counted(epochs, 'epoch')}" * short if name else self.parser.label

    @property
    def leans(self) -> list[Lean]:
        """Those that the full summary gives as the evidence, so a right lean never stands on the left."""
        found = []
        for cell in telling(self.parser):
            both = [Lean(cell, metric) for metric in cell.decisive.leans]
            decided = [lean for lean in both if lean.metric in deciding(cell.decisive)]
            found += decided or [max(both, key=lambda lean: abs(lean.mean))]  # the mirror test reads neither
        return found

    @property
    def excess(self) -> Difference | None:
        scores = self.cells[-1].scores
        return scores.excess["sentence"] if scores and scores.excess else None

    @property
    def between_marks(self) -> Difference | None:
        excess = self.cells[-1].structure.excess
        return excess.between_marks.estimate if excess and excess.between_marks else None


def _key(parser: ParserSummary) -> str:
    first = parser.about
    options = (f"{key}={first.options[key]}" for key in sorted(first.changed_options))
    return " ".join([first.plugin, *[first.engine] * (first.engine in ("upstream", "docker")), *options])


def rows(summary: Summary) -> list[Row]:
    """Random weights get no row: they are the start of a pretrained model's."""
    found, order = [], {key: at for at, key in enumerate(NAMES)}
    for parser in summary.parsers:
        cells = {cell.about.corpus: cell for cell in parser.counted}
        if FIRST_GRAMMAR in cells:
            cells.setdefault(list(CORPORA)[-1], cells[FIRST_GRAMMAR])
        if cells.keys() >= CORPORA.keys() and parser.about.options.get("weights") != "random":
            found.append(Row(summary, parser, [cells[corpus] for corpus in CORPORA]))
    return sorted(found, key=lambda row: order.get(_key(row.parser), len(order)))
