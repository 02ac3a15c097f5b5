"""What qualifies a parser's overall verdict. Every table, the report and the JSON give all of it."""

from collections.abc import Iterator, Sequence

from bbench.analysis.cells import CellSummary
from bbench.analysis.gate import doubts
from bbench.analysis.headline import outlook, seeds_needed
from bbench.analysis.summary import ParserSummary
from bbench.statistics.sizes import FEWEST_PROVISIONAL
from bbench.statistics.verdicts import FEWEST_SEEDS, fewest_seeds, leaning
from bbench.util.wording import counted, listed


def _corpora(cells: Sequence[CellSummary]) -> str:
    labels = list(dict.fromkeys(cell.labels.corpus for cell in cells))
    return listed(labels) if len(labels) <= 3 else counted(len(labels), "corpus", "corpora")


def _on_what_it_rests(parser: ParserSummary) -> Iterator[str]:
    fixed = any(cell.fixed for cell in parser.counted)
    if fixed and not parser.by_construction:
        yield "the verdict is about this one system, and is tested over the sentences"
    if lost := sum(cell.decisive.lost_sentences for cell in parser.read_forward):
        where = "one direction or both" if fixed else "one run or more"
        yield f"it has no tree for {counted(lost, 'sentence')}, in {where}"
    if few := [cell for cell in parser.counted if cell not in parser.tested]:
        seeds = max(cell.decisive.seeds for cell in few)
        if parser.tested:
            yield f"it has too few seeds for a verdict on {_corpora(few)}, which takes {FEWEST_SEEDS}"
        elif parser.provisional and (needed := seeds_needed(parser)):
            yield f"its {seeds} seeds are too few for a verdict, and about {needed:,} {outlook(parser)}"
        else:
            lesser = f" and a provisional reading {FEWEST_PROVISIONAL}" if seeds < FEWEST_PROVISIONAL else ""
            yield f"a verdict takes at least {fewest_seeds(len(few))} seeds{lesser}, and it has {seeds}"
    lapsed = [cell for cell in parser.cells if not cell.standing.current]
    if unusable := [cell for cell in lapsed if not cell.standing.superseded]:
        yield f"its runs on {_corpora(unusable)} cannot be used, and are left out"
    if superseded := [cell for cell in lapsed if cell.standing.superseded]:
        yield f"its earlier runs on {_corpora(superseded)} are superseded, and left out"


def _on_the_verdict(parser: ParserSummary) -> Iterator[str]:
    if any(cell.decisive.shapeless for cell in parser.counted):
        yield "flat trees have no direction, so they get no verdict"
    elif parser.verdict == "balanced":
        if alarms := [cell for cell in parser.counted if cell.decisive.biased]:
            yield (
                f"the bias on {_corpora(alarms)} is too small to matter, "
                "and may be chance, given how many corpora were tested"
            )
    elif parser.verdict == "undecided":
        tested = [cell.decisive for cell in parser.tested]
        needed = fewest_seeds(len(tested))
        if hopeless := ", ".join(cell.labels.corpus for cell in parser.counted if cell.decisive.out_of_reach):
            yield f"what it lost puts every verdict out of reach on {hopeless}, so more seeds would not help"
        elif sides := [evidence.side for evidence in leaning(tested)]:
            corpora = counted(len(sides), "corpus", "corpora")
            yield f"it leans {sides[0]} on {corpora}, but the lost runs could lean the other way on another"
        elif any(each.seeds + each.lost < needed and not each.design.deterministic for each in tested):
            yield f"with {len(tested)} corpora, it takes at least {needed} seeds to show a lean"


def _on_training(parser: ParserSummary) -> Iterator[str]:
    trained = [cell for cell in parser.cells if cell.trained and not cell.standing.superseded]
    if still := [cell for cell in trained if cell.unchanged]:
        yield "training changed no tree" + (f" on {_corpora(still)}" if len(still) < len(trained) else "")
    if rising := [cell for cell in parser.cells if cell.loss_rose]:
        yield "its loss rose in training" + (f" on {_corpora(rising)}" if len(parser.cells) > 1 else "")


def caveats(parser: ParserSummary) -> list[str]:
    return [*doubts(parser), *_on_what_it_rests(parser), *_on_the_verdict(parser), *_on_training(parser)]
