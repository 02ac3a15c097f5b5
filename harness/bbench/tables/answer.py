"""A summary's short form: one row for each parser and corpus, with all that changes how to read it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from bbench.analysis.cells import CellSummary
from bbench.analysis.headline import figure_of
from bbench.analysis.summary import ParserSummary, Summary
from bbench.statistics.betting import MARGIN
from bbench.tables import headlines
from bbench.tables.advice import next_command
from bbench.tables.answer_remarks import remarks
from bbench.tables.corpus_names import plain_names, plain_parser
from bbench.tables.headlines import Names, excess_of, size_words
from bbench.tables.model import Column, Remark, Table, plain, tabulate
from bbench.tables.phrases import verdict_words
from bbench.tables.runs import Columns
from bbench.util.estimates import EXACT_ZERO, Difference
from bbench.util.wording import listed, printable

_FEW_PARSERS = 3  # past this, a paper's table gives each verdict above the parser's rows, and no headline


def _seeds(cell: CellSummary) -> str:
    if cell.decisive.design.deterministic:
        return "fixed" if cell.fixed else "all"
    seeds = cell.sizes.seeds
    planned = len(cell.sizes.samples)
    return f"{seeds}/{planned}" if seeds < planned else str(seeds)


def _rounded(size: Difference) -> str:
    """To two places, or three where two would hide which side of 0 the interval ends on."""
    low, high = size.interval or (size.mean, size.mean)
    places = 3 if 0 < low < 0.005 or -0.005 < high < 0 else 2
    mean = f"{size.mean:+z.{places}f}"
    return f"{mean} [{low:z.{places}f}, {high:z.{places}f}]" if size.interval else mean


def _by_llp(cell: CellSummary) -> bool:
    return (figure := figure_of(cell)) is not None and figure.metric == "llp"


def _lean(cell: CellSummary, for_paper: bool) -> str:
    if not (figure := figure_of(cell)):
        return "n/a"
    if for_paper and figure.size == EXACT_ZERO:
        return "0 (expected)" if cell.own_reverse else "0 (exact)"
    return (_rounded if for_paper else size_words)(figure.size) + ("*" if _by_llp(cell) else "")


def _llp(cell: CellSummary) -> str:
    size = cell.sizes.estimates.get("llp")
    return f"{(size.mean + 1) / 2:.3f}" if size else "n/a"


def _spread(cell: CellSummary) -> float | None:
    """The standard deviation of single models' leans. With a twin, they are those for the forward text."""
    figure = figure_of(cell)
    if not figure or cell.design.deterministic or cell.mirrored:
        return None
    return cell.lean.spread(figure.metric)


def _verdict(cell: CellSummary, for_paper: bool) -> str:
    if not cell.standing.counts:
        return "not counted"
    if cell.provisional:
        return f"{cell.provisional}†" if for_paper else f"{cell.provisional} (prov.)"
    return cell.decisive.verdict if for_paper else verdict_words(cell.decisive)


def _scale(cells: Sequence[CellSummary], names: Names, with_llp: bool = False) -> str:
    metric = (
        "signed Colless, or (*) 2 × LLP − 1 where that shows more"
        if any(map(_by_llp, cells))
        else "signed Colless"
    )
    sentences = [f"The lean, from −1 (left) to +1 (right), is {metric}."]
    twinned = [cell for cell in cells if cell.judged_with_twin]
    if corpora := list(dict.fromkeys(names[cell.labels.corpus] for cell in twinned)):
        where = "It" if len(twinned) == len(cells) else f"On {listed(corpora)} it"
        alike = ", as is LLP" if with_llp else ""
        sentences.append(f"{where} is the parser's own part, the mean over both directions{alike}.")
    maybe_pretrained = (
        cell for cell in twinned if cell.fixed or cell.about.declared.random_weights is not None
    )
    if any(not cell.mirrored for cell in maybe_pretrained):
        sentences.append("For a pretrained model that includes what forward text taught it.")
    return " ".join(sentences)


def _merged_remarks(summary: Summary, names: Names) -> Iterator[Remark]:
    """Each is said once, after the parsers that it is about."""
    about_whom = defaultdict(list)
    for parser in summary.in_display_order:
        for remark in dict.fromkeys(remarks(parser, names)):
            about_whom[remark].append(parser.label)
    for remark, labels in about_whom.items():
        who = listed(labels) if len(labels) < len(summary.parsers) else "Each parser"
        yield remark._replace(text=f"{who}: {remark.text}".strip()) if len(summary.parsers) > 1 else remark
    if superseded := [parser.label for parser in summary.versions if parser.superseded]:
        yield Remark(f"Left out, since later runs replace them: {listed(superseded)}.", True)
    if summary.folder.unreadable:
        yield Remark("Some stored files could not be read, and are left out.", True)


def _table(
    summary: Summary,
    names: Names,
    columns: Columns,
    headings: dict[str, str],
    name: Callable[[str], str] = str,
) -> Table:
    """Rows are grouped by parser, under these headings; or else they are the parsers on one corpus."""
    cells = _rows(summary)

    def corpus(cell: CellSummary) -> str:
        return names[cell.labels.corpus]

    if len(summary.parsers) > 1 and len(set(map(corpus, cells))) == 1:
        table = tabulate(
            "", cells, {Column("Parser", "text"): lambda cell: name(cell.label), **columns}, group=corpus
        )
    else:
        columns = {Column("Corpus", "text"): corpus, **columns}
        table = tabulate("", cells, columns, group=lambda cell: headings.get(cell.label, ""))
        table = replace(table, grouped_by="Parser")
    return replace(table, compact=True, closing=plain(_merged_remarks(summary, names)))


def _rows(summary: Summary) -> list[CellSummary]:
    parsers = summary.in_display_order
    return [cell for parser in parsers for cell in sorted(parser.read_forward, key=_counted_first)]


def _counted_first(cell: CellSummary) -> bool:
    return not cell.standing.counts


def _lead(parser: ParserSummary, names: Names, with_scores: bool) -> str:
    sentences = [
        headlines.headline(parser, names),
        *(headlines.scores(parser, names) if with_scores else ()),
        *headlines.costs(parser, names),
        *headlines.structure(parser, names),
    ]
    return printable(" ".join(sentences))


def for_a_page(summary: Summary) -> Table:
    names = {cell.labels.corpus: cell.labels.corpus for cell in summary.cells}
    parsers = summary.in_display_order
    cells = _rows(summary)
    columns: Columns = {
        Column("Seeds"): _seeds,
        Column("Lean [95%]", "text"): partial(_lean, for_paper=False),
        Column("SD"): lambda cell: "" if (spread := _spread(cell)) is None else f"{spread:.2f}",
        Column("LLP"): _llp,
        Column("Verdict", "verdict"): partial(_verdict, for_paper=False),
    }
    headings = {parser.label: parser.label for parser in parsers} if len(parsers) > 1 else {}
    table = _table(summary, names, columns, headings)
    note = _scale(cells, names, with_llp=True) if cells else ""
    if any(_spread(cell) is not None for cell in cells):
        note += " SD is how far single models stray."
    return replace(
        table,
        lead=[_lead(parser, names, with_scores=len(parsers) <= _FEW_PARSERS) for parser in parsers],
        notes=[printable(note)],
    )


def for_a_terminal(summary: Summary) -> Table:
    table = for_a_page(summary)
    note = " ".join([*table.notes, "`--full` prints more."]).strip()
    return replace(table, notes=[note], next_command=printable(next_command(summary)))


def _paper_notes(cells: Sequence[CellSummary], names: Names) -> Iterator[str]:
    yield _scale(cells, names)
    if any(map(_by_llp, cells)):
        yield "LLP is the left leaf proportion."
    if spreads := [spread for cell in cells if (spread := _spread(cell)) is not None]:
        most = "up to " if len(spreads) > 1 else ""
        yield f"Single models stray from the mean with a standard deviation of {most}{max(spreads):.2f}."
    if any(map(excess_of, cells)):
        yield "The excess is F1 minus that of the same trees on other sentences of their length."
    baselines = {
        names[cell.labels.corpus]: gold.baselines for cell in cells if (gold := cell.about.facts.gold)
    }
    for corpus, scores in baselines.items():
        left, right = (scores[f"{side}-branching"].sentence for side in ("left", "right"))
        yield f"On {corpus}, always branching left has an F1 of {left:.2f}, and right of {right:.2f}."
    if any(plain_parser(cell.label) != cell.label for cell in cells):
        yield "With twin, a model's trees are averaged with those of one trained on the reversed text."
    if any("/" in _seeds(cell) for cell in cells):
        yield "Seeds are those that succeeded, of those planned."
    if any(_seeds(cell) == "all" for cell in cells):
        yield "A parser that draws no random number gives the same trees with all seeds."
    if any(_seeds(cell) == "fixed" for cell in cells):
        yield "A fixed system is one model, and has no seeds."
    if any(cell.provisional for cell in cells):
        yield "† Provisional, by Student's t."
    if any(cell.provisional == "small" for cell in cells):
        yield f"A small lean lies within ±{MARGIN}."


def _renamed(text: str, names: Names) -> str:
    """Caveats call a corpus by its label."""
    labels = sorted(names, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, labels)), lambda found: names[found[0]], text)


def _running_text(closing: Sequence[Remark]) -> Iterator[str]:
    """The caveats. A parser is named only before the first of its own."""
    before = None
    for text in (remark.text for remark in closing if remark.caveat):
        who, _, rest = text.partition(": ")
        yield rest if who == before else text
        before = who


def for_a_paper(summary: Summary) -> Table:
    cells = _rows(summary)
    names = {cell.labels.corpus: cell.labels.corpus for cell in summary.cells} | plain_names(cells)
    parsers = summary.in_display_order
    columns: Columns = {
        Column("Seeds"): _seeds,
        Column("Lean [95%]", "text"): partial(_lean, for_paper=True),
        Column("Verdict", "verdict"): partial(_verdict, for_paper=True),
        Column("F1"): lambda cell: f"{cell.scores.f1['sentence'].mean:.2f}" if cell.scores else "",
        Column("Excess"): lambda cell: f"{excess.mean:+z.2f}" if (excess := excess_of(cell)) else "",
    }
    few = len(parsers) <= _FEW_PARSERS
    headings = {
        parser.label: plain_parser(parser.label) + ("" if few else f": {verdict_words(parser)}")
        for parser in parsers
    }
    table = _table(summary, names, columns, headings, plain_parser)
    renamed = names | {parser.label: plain_parser(parser.label) for parser in parsers}
    lead = [
        _lead(parser, names, with_scores=False)
        for parser in parsers
        if few or parser.by_construction or not parser.read_forward
    ]
    notes = [
        _renamed(" ".join(lead), {parser.label: plain_parser(parser.label) for parser in parsers}),
        printable(" ".join(_paper_notes(cells, names))) if cells else "",
        _renamed(" ".join(_running_text(table.closing)), renamed),
    ]
    return replace(table, title="Branching bias", notes=list(filter(None, notes)), closing=())
