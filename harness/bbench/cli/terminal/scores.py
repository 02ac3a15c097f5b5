"""F1 beside its baselines, and the reversal gap."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from bbench.cli.terminal.console import out
from bbench.cli.terminal.layout import print_trimmed, ruled
from bbench.trees.f1 import F1
from bbench.util.wording import counted, mean_and_error, with_interval

if TYPE_CHECKING:
    from bbench.results.records import GoldFacts
    from bbench.statistics.summary import CellSummary

PUNCTUATION = {"keep": "Punctuation is kept.", "drop": "Punctuation is dropped."}
CONVENTIONS = "F1 is unlabelled, without single words, whole sentences or sentences of under 3 words."


def f1_table(rows: Sequence[Sequence[Text | str]], baselines: Mapping[str, F1]) -> Table:
    table = ruled("F1", "By sentence", "By corpus")
    for row in rows:
        table.add_row(*row)
    for name, f1 in sorted(baselines.items(), key=lambda pair: (pair[0] == "best-binary", pair[0])):
        role = "ceiling" if name == "best-binary" else "baseline"
        table.add_row(f"{name} {role}", f"{f1.sentence:.3f}", f"{f1.corpus:.3f}", style="dim")
    return table


def print_scores(cells: Sequence["CellSummary"], labels: Sequence[Text], gold: "GoldFacts") -> None:
    named = list(zip(labels, cells, strict=True))
    rows = [[label, *map(mean_and_error, cell.f1.values())] for label, cell in named if cell.f1]
    print_trimmed(f1_table(rows, gold.baselines))  # type: ignore[arg-type]
    out.print(f"{CONVENTIONS} {PUNCTUATION[gold.punctuation]}\n", style="dim")
    gaps = ruled("Reversal gap", "Seeds", "By sentence", "By corpus")
    for label, cell in named:
        if cell.gap:
            gaps.add_row(
                label, f"{cell.gap.seeds:,}", *map(with_interval, (cell.gap.sentence, cell.gap.corpus))
            )
    if gaps.row_count:
        print_trimmed(gaps)
        out.print(
            "The gap is F1 here minus F1 on the reversed twin, with a 95% interval over paired seeds.\n",
            style="dim",
        )
    if not gold.reversed and (alone := len(cells) - gaps.row_count):
        out.print(f"No reversal gap for {counted(alone, 'parser')}: the twin has none of its seeds.\n")
