"""A parser's answer in sentences: the size of its lean, its verdict, and what else it found."""

from collections.abc import Iterator, Mapping

from bbench.analysis.cells import CellSummary
from bbench.analysis.headline import Figure, figure_of, headline_figures
from bbench.analysis.summary import ParserSummary
from bbench.statistics.betting import MARGIN
from bbench.statistics.sizes import clearance
from bbench.tables.phrases import INDEX_NAMES, locus_words
from bbench.util.estimates import EXACT_ZERO, Difference
from bbench.util.wording import listed, with_interval

Names = Mapping[str, str]  # what to call each corpus, by its label
_FINDINGS = {
    "left": "leans left",
    "right": "leans right",
    "mixed": "leans left or right by corpus",
    "asymmetric": "is asymmetric, preferring some trees to their mirror images",
    "balanced": "is balanced",
}


def size_words(size: Difference) -> str:
    return "0" if size == EXACT_ZERO else with_interval(size)


def _figure_words(figure: Figure, names: Names) -> str:
    return f"{size_words(figure.size)} by {INDEX_NAMES[figure.metric]} on {names[figure.cell.labels.corpus]}"


def _finding(parser: ParserSummary, subject: str) -> str:
    if parser.provisional == "small":
        return f"the verdict is undecided, but provisionally its lean is small, under {MARGIN}"
    if parser.provisional:
        return f"the verdict is undecided, but provisionally {subject} leans {parser.provisional}"
    if parser.verdict == "undecided":
        return "the verdict is undecided"
    if parser.by_construction:
        return f"{subject} is balanced by construction"
    return (
        f"{subject} leans slightly {parser.verdict}"
        if parser.slight
        else f"{subject} {_FINDINGS[parser.verdict]}"
    )


def _elsewhere(parser: ParserSummary, shown: list[Figure], names: Names) -> str:
    """The headline's figure is picked from several, so this gives the others."""
    picked = [figure.cell for figure in shown]
    others = [figure for cell in parser.counted if cell not in picked and (figure := figure_of(cell))]
    if not others or parser.by_construction:
        return ""
    means = [f"{figure.size.mean:+z.3f}" for figure in others]
    if len(others) > 2:
        sizes = f"{min(means, key=float)} to {max(means, key=float)}"
    else:
        places = (names[figure.cell.labels.corpus] for figure in others)
        sizes = listed([f"{mean} on {place}" for mean, place in zip(means, places, strict=True)])
    corpora = len(parser.counted)
    if parser.biased:
        finding = "A bias" if parser.verdict in ("asymmetric", "mixed") else "A lean to that side"
        extent = f"{finding} is shown on {len(parser.behind)} of {corpora} corpora"
    elif parser.provisional in ("left", "right"):
        alike = sum(cell.sizes.provisional == parser.provisional for cell in parser.counted)
        extent = f"That reading holds on {alike} of {corpora} corpora"
    else:
        measured = len(others) + len(shown)
        return f"Of {measured} corpora, that one leaves the most room for a lean; elsewhere it is {sizes}."
    return f"Its lean elsewhere is {sizes}. {extent}."


def headline(parser: ParserSummary, names: Names) -> str:
    if not (figures := headline_figures(parser)):
        return (
            f"{parser.label} has no verdict: "
            "it has no usable run on a symmetric corpus, or on a corpus and its twin."
        )
    fixed = all(cell.fixed for cell in parser.counted)
    sizes = listed([_figure_words(figure, names) for figure in figures])
    if parser.by_construction:
        sizes = "0"
    name = f"{parser.label}, one fixed model," if fixed else parser.label
    sentences = [
        f"{name} has a lean of {sizes}: {_finding(parser, 'this model' if fixed else 'it')}.",
        _elsewhere(parser, figures, names),
        locus_words(figures[0].cell.decisive) if parser.biased else "",
    ]
    return " ".join(filter(None, sentences))


def apparent_lean(parser: ParserSummary) -> bool:
    """Whether a row's interval leaves out 0, though no lean is claimed."""
    if parser.verdict != "undecided" or parser.provisional:
        return False
    sizes = [figure.size for cell in parser.counted if (figure := figure_of(cell)) and figure.size.interval]
    return any(clearance(size, side) > 0 for size in sizes for side in ("left", "right"))


def excess_of(cell: CellSummary) -> Difference | None:
    return cell.scores.excess["sentence"] if cell.scores and cell.scores.excess else None


def _place(cell: CellSummary, parser: ParserSummary, names: Names) -> str:
    return f" on {names[cell.labels.corpus]}" if len(parser.read_forward) > 1 else ""


def scores(parser: ParserSummary, names: Names) -> Iterator[str]:
    """F1 on the corpus where the excess is largest."""
    scored = [
        (cell, cell.scores.f1["sentence"], excess_of(cell)) for cell in parser.read_forward if cell.scores
    ]
    if scored:
        cell, f1, excess = max(scored, key=lambda found: found[2].mean if found[2] else -1)
        beyond = f", with an excess over shape of {with_interval(excess)}" if excess else ""
        yield f"Its F1{_place(cell, parser, names)} is {f1.mean:.3f}{beyond}."


def _cost_words(before: float, after: float, place: str) -> str:
    """The change is that of the two figures as they are printed."""
    change = round(after, 3) - round(before, 3)
    if change == 0:
        return f"Averaging left F1{place} at {after:.3f}."
    verb = "cost" if change < 0 else "gained"
    return f"Averaging {verb} {abs(change):.3f} of F1{place}, from {before:.3f} to {after:.3f}."


def costs(parser: ParserSummary, names: Names) -> Iterator[str]:
    """What averaging did to an ensemble's F1."""
    for cell in parser.read_forward:
        before = cell.about.averaged.voters_f1 if cell.about.averaged else None
        if cell.scores and before is not None:
            yield _cost_words(before, cell.scores.f1["sentence"].mean, _place(cell, parser, names))


def _between_marks(parser: ParserSummary, names: Names) -> Iterator[str]:
    """Why it finds no structure, where the excess that is printed does not show that."""
    for cell in parser.read_forward:
        excess = cell.structure.excess
        if excess and excess.between_marks and not excess.whole.small:
            size = with_interval(excess.between_marks.estimate)
            yield f"Between punctuation marks, its excess{_place(cell, parser, names)} is only {size}."


def structure(parser: ParserSummary, names: Names) -> Iterator[str]:
    """Noise is balanced too, so `balanced` has to say that nothing was looked for."""
    if parser.finds_structure:
        yield "It finds structure."
    elif parser.finds_structure is not None:
        yield "It finds no structure."
        yield from _between_marks(parser, names)
    elif parser.excesses:
        yield "Whether it finds structure is undecided."
    elif parser.verdict == "balanced":
        yield "Whether it finds structure was not tested."
