"""The atlas's rows: one for each parser that has run on the corpora of `--preset audit`."""

from dataclasses import dataclass

import symmetries
from bbench.analysis.cells import CellSummary
from bbench.analysis.headline import Figure, headline_figures
from bbench.analysis.summary import ParserSummary, Summary
from bbench.tables.headlines import excess_of
from bbench.tables.phrases import verdict_words
from bbench.util.estimates import Difference
from bbench.util.wording import counted

GRAMMAR = "grammar:heads=first,N=1000,T=280,seed=0,edition=2"
CORPORA = "ngram:L=20,M=8,w=1,N=3000", "palindrome:L=5,M=2,w=1,N=3000", GRAMMAR
EPOCHS = 30
_LAYER = "lm layer=3 model="
#: The rows' names and order, by `_key`. Any other parser follows, under its own label.
NAMES = {
    "pcfg": "Compound PCFG",
    "pcfg latent_dim=0": "Neural PCFG",
    "tnpcfg upstream decoder=unbiased": "TN-PCFG, fair decoder",
    "diora": "DIORA",
    "diora init_scale=0.1": "DIORA, small weights",
    "prpn": "PRPN",
    "prpn decoder=unbiased": "PRPN, fair decoder",
    "ensemble of=prpn (decoder=authors) twins=True": "PRPN with its twin",
    "urnng": "URNNG",
    "onlstm upstream": "ON-LSTM",
    "onlstm upstream decoder=split": "ON-LSTM, fair decoder",
    "structformer upstream": "StructFormer",
    "tree-transformer upstream": "Tree-Transformer",
    "tree-transformer upstream decoder=unbiased": "Tree-Transformer, fair decoder",
    f"{_LAYER}distilbert/distilgpt2": "DistilGPT2",
    f"{_LAYER}distilbert/distilbert-base-uncased": "DistilBERT",
    f"{_LAYER}sentence-transformers/all-MiniLM-L6-v2": "MiniLM",
    "noise": "Noise, split",
    "noise decoder=cky": "Noise, cky",
    "noise decoder=coo": "Noise, coo",
    "noise decoder=mart": "Noise, mart",
}
#: These get no row, since nearly all their trees are those of the same weights with the other decoder.
_REPEATS = "tnpcfg upstream", "structformer upstream decoder=unbiased"


@dataclass(frozen=True)
class Row:
    summary: Summary
    parser: ParserSummary
    cells: list[CellSummary]  # on CORPORA

    @property
    def name(self) -> str:
        return NAMES.get(_key(self.parser), self.parser.label)

    @property
    def title(self) -> str:
        """It says so if training was shorter than the audit's."""
        epochs = self.parser.about.epochs
        short = _key(self.parser) in NAMES and epochs < EPOCHS and any(cell.learned for cell in self.cells)
        return self.name + f", {counted(epochs, 'epoch')}" * short

    @property
    def ignores_words(self) -> bool:
        return self.parser.about.declared.only_decodes

    @property
    def symmetry(self) -> str:
        if self.parser.by_construction:
            return "by construction"
        return "all but ties" if symmetries.only_ties(self.name) else symmetries.outcome(self.name)

    @property
    def symmetric(self) -> bool:
        """Unfair ties do not matter if none occurred."""
        if self.symmetry == "all but ties":
            return all(run.ties == 0 for cell in self.parser.cells for run in cell.runs)
        return self.symmetry in ("symmetric", "by construction")

    @property
    def fair(self) -> bool:
        """Whether it has no lean for an exact reason. A lean that its runs show would overrule that."""
        return self.symmetric and not self.parser.biased

    @property
    def reading(self) -> str:
        if self.fair:
            return "no lean"
        provisional = self.parser.provisional
        return f"provisionally {provisional}" if provisional else verdict_words(self.parser)

    @property
    def leans(self) -> list[Figure]:
        """Those of its headline. On `grammar` a lean is the parser's own part."""
        return [] if self.fair else headline_figures(self.parser)

    @property
    def excess(self) -> Difference | None:
        return excess_of(self.cells[-1])

    @property
    def between_marks(self) -> Difference | None:
        excess = self.cells[-1].structure.excess
        return excess.between_marks.estimate if excess and excess.between_marks else None


def _key(parser: ParserSummary) -> str:
    first = parser.about
    options = (f"{key}={first.options[key]}" for key in sorted(first.changed_options))
    return " ".join([first.plugin, *[first.engine] * (first.engine in ("upstream", "docker")), *options])


def rows(summary: Summary) -> list[Row]:
    """A parser needs the twin of `grammar` too, unless it is symmetric."""
    found, order = [], {key: at for at, key in enumerate(NAMES)}
    for parser in summary.parsers:
        cells = {cell.about.corpus: cell for cell in parser.read_forward}
        if cells.keys() >= set(CORPORA) and _key(parser) not in _REPEATS:
            row = Row(summary, parser, [cells[corpus] for corpus in CORPORA])
            if row.symmetric or cells[GRAMMAR].standing.counts:
                found.append(row)
    return sorted(found, key=lambda row: order.get(_key(row.parser), len(order)))
