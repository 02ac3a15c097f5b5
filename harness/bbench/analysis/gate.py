"""Every reason that `--expect` fails. It passes only on evidence that is whole and current."""

from collections.abc import Iterator, Sequence

from bbench.analysis.cells import CellSummary
from bbench.analysis.standing import OVERTAKEN, UNCONFIRMED
from bbench.analysis.summary import ParserSummary, Summary
from bbench.corpora.grammar import is_first_edition
from bbench.results.folder import Folder

STRUCTURE = "structure"  # what may be expected in place of a verdict


def _doubts(parser: ParserSummary) -> Iterator[str]:
    if parser.lapsed_corpora:
        corpora = ", ".join(parser.lapsed_corpora)
        yield f"only its earlier version ran on {corpora}, or its runs there are not used"
    for label in parser.lapsed_options:
        yield f"its version {label} is superseded, and has not run again with those options"
    # A built-in plugin's copies differ only by rounding. A user's may be of other code.
    if parser.disputed and not parser.about.built_in:
        yield f"the copies of some runs of {parser.about.plugin} differ, so keep only one of them"
    for cell in parser.cells:
        if cell.standing.superseded:
            continue
        if cell.standing.kind == "data" and cell.about.corpus.startswith("grammar:"):
            yield "its trees on grammar do not count without those on its twin"
        if is_first_edition(cell.about.corpus):
            yield "it ran on the first edition of grammar, which misses common faults, so run the audit again"
        if cell.standing.reason == UNCONFIRMED:
            yield "it was resumed from runs that could not be repeated"
        if cell.standing.reason == OVERTAKEN:
            yield "a version that it superseded has run since, so repeat its command"
        if cell.standing.flaw and cell.about.naming:
            yield "its runs are of different versions of its code"
        if cell.about.averaged:
            yield from cell.about.averaged.doubts


def doubts(parser: ParserSummary) -> list[str]:
    """Why no gate passes on a parser, whatever its verdict."""
    return list(dict.fromkeys(_doubts(parser)))


def inherited_doubts(voter: ParserSummary, averaged: Sequence[CellSummary], folder: Folder) -> list[str]:
    """Those that an ensemble takes over from a parser that it averages, worded to hold in any folder."""
    found = doubts(voter)
    if any(cell.standing.superseded for cell in voter.cells if cell in averaged):
        found.append("its runs are superseded")
    if left_out := [cell.labels.corpus for cell in voter.counted if cell not in averaged]:
        found.append(f"its runs on {', '.join(left_out)} were left out")
    if folder.unreadable:
        found.append("a file of its folder could not be read")
    return [f"it averages {voter.label}, where {doubt}" for doubt in found]


def _lack_of_structure(parser: ParserSummary) -> str:
    if parser.finds_structure is not None:
        return f"{parser.label} finds none"
    if parser.excesses:
        return f"{parser.label} is not shown to find any; more seeds or test sentences may decide it"
    return f"{parser.label} was not tested for it, which takes gold trees, as `grammar` has"


def unmet(summary: Summary, expect: str) -> list[str]:
    """Why a summary fails `--expect`. Runs that only explain another parser's lean are not judged."""
    reasons = [f"{name} could not be read" for name in summary.folder.unreadable]
    judged = [parser for parser in summary.parsers if not all(cell.about.ablation for cell in parser.cells)]
    if not judged:
        reasons.append("there is no overall verdict")
    for parser in judged:
        if expect == STRUCTURE and not parser.finds_structure:
            reasons.append(_lack_of_structure(parser))
        if expect != STRUCTURE and parser.verdict != expect:
            reasons.append(f"the overall verdict of {parser.label} is {parser.verdict}")
        reasons += [f"as for {parser.label}, {doubt}" for doubt in doubts(parser)]
    return reasons
