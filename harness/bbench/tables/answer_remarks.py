"""What a summary's short form says beneath its rows: all that changes how to read one parser's answer."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from bbench.analysis.cells import CellSummary
from bbench.analysis.headline import figure_of, outlook, seeds_needed
from bbench.analysis.summary import ParserSummary
from bbench.statistics.sizes import clearance, rare_share
from bbench.tables.advice import obstacle, unproven_words
from bbench.tables.headlines import Names, apparent_lean
from bbench.tables.model import Remark
from bbench.tables.phrases import evidence_caveats, first_error, parser_caveats, run_caveats
from bbench.util.wording import listed

_ROUTINE_NOTES = ("Read as ", "Dropped: ")  # these cast no doubt, and wait for `--full`


def _meaning_of_zero(cell: CellSummary) -> str:
    """On a symmetric corpus, a twin ensemble's stored trees can lean though its row says 0."""
    stored = f"signed Colless is {cell.decisive.leans['signed_colless'].mean:+z.3f}"
    if cell.own_reverse:
        return f"The 0 is the mean over all draws of tied votes. In these, {stored}."
    return f"The 0 is the mean over both directions. In this one, {stored}."


def _on_cell(cell: CellSummary) -> Iterator[str]:
    """What the parser's own caveats leave out."""
    standing = cell.standing
    evidence = cell.decisive
    if standing.kind == "data":
        yield standing.reason
    yield from cell.about.reading_doubts
    yield from (remark.text for remark in evidence_caveats(evidence))
    forward = [remark.text for remark in run_caveats(cell)]
    yield from forward
    if cell.twin_cell and cell.judged_with_twin:
        backward = (remark.text for remark in run_caveats(cell.twin_cell))
        yield from (f"On the twin: {text}" for text in backward if text not in forward)
    if standing.counts and evidence.verdict == "undecided":
        if (found := obstacle(evidence, cell.about)) and not found.caveat:
            yield found.text
        if evidence.unproven:
            yield unproven_words(evidence)
    if evidence.leaning and cell.sizes.over_sentences and not evidence.design.sampled:
        figure = figure_of(cell)
        if figure and clearance(figure.size, evidence.side) <= 0:
            yield "The verdict is about these test sentences. The interval allows for others, and holds 0."
    if evidence.by_construction and not cell.judged_with_twin:
        yield _meaning_of_zero(cell)


def _on_cells(parser: ParserSummary, names: Names) -> Iterator[Remark]:
    places = defaultdict(list)
    for cell in parser.read_forward:
        for text in dict.fromkeys(_on_cell(cell)):
            places[text].append(names[cell.labels.corpus])
    for text, corpora in places.items():
        prefix = f"On {listed(corpora)}: " if len(corpora) < len(parser.read_forward) else ""
        yield Remark(prefix + text, True)
    for cell in parser.cells:
        if not (cell.standing.current or cell.standing.superseded):
            yield Remark(cell.standing.reason, True)


def _on_corpora(parser: ParserSummary) -> Iterator[Remark]:
    """Such as a doubt about how a file was read. That is to be mended, so a paper leaves it out."""
    for cell in parser.read_forward:
        yield from (Remark(note) for note in cell.about.facts.notes if not note.startswith(_ROUTINE_NOTES))


def _on_certainty(parser: ParserSummary) -> Iterator[Remark]:
    if apparent_lean(parser):
        yield Remark(
            "An interval that leaves out 0 is no finding yet: a verdict or a provisional reading also allows "
            "for the choice of metric and corpus, and needs enough seeds.",
            True,
        )
    if parser.tested and (needed := seeds_needed(parser)):  # otherwise its caveats say so
        yield Remark(f"About {needed:,} seeds {outlook(parser)}.")
    readings = [cell for cell in parser.counted if cell.provisional]
    if parser.provisional:
        readings += [cell for cell in parser.counted if cell.sizes.provisional == parser.provisional]
    if readings:
        seeds = min(cell.sizes.seeds for cell in readings)
        yield Remark(
            "A provisional reading assumes that no rare kind of seed exists, "
            f"and {seeds:,} seeds cannot exclude one that occurs {rare_share(seeds):.0%} of the time.",
            True,
        )


def _first_error(parser: ParserSummary) -> list[Remark]:
    failed = (cell for cell in parser.cells if cell.errors and cell.standing.current)
    return [Remark("", hint=first_error(cell)) for cell in islice(failed, 1)]


def remarks(parser: ParserSummary, names: Names) -> Iterator[Remark]:
    yield from parser_caveats(parser)
    yield from _on_cells(parser, names)
    yield from _on_corpora(parser)
    yield from _on_certainty(parser)
    yield from _first_error(parser)
