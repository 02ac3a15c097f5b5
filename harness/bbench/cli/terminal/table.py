"""A summary as tables that read well at 80 columns."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.table import Column, Table
from rich.text import Text

from bbench.cli.terminal.console import out, text
from bbench.cli.terminal.layout import print_trimmed, ruled
from bbench.cli.terminal.scores import print_scores
from bbench.report import phrases
from bbench.report.phrases import INDEX_NAMES, tie_count, verdict_words
from bbench.results.records import Record
from bbench.statistics.cells import CellSummary
from bbench.statistics.summary import ParserSummary, Summary
from bbench.statistics.twins import Twin
from bbench.statistics.verdicts import Evidence
from bbench.util.wording import counted, mean_and_error, with_interval

_GAUGE_HALF = 5
_STYLES = {"left": "cyan", "right": "magenta", "mixed": "red", "asymmetric": "yellow", "balanced": "green"}


def gauge(cell: CellSummary) -> Text:
    """From fully left to fully right: the mean, one standard error around it, and the no-bias line."""
    evidence = cell.evidence
    lean = evidence.leans.get(evidence.metric if evidence.verdict == evidence.side else cell.shown)
    if lean is None or lean.mean is None:
        return Text()
    mean, error = lean.mean, lean.se or 0
    low, at, high = (round(value * _GAUGE_HALF) for value in (mean - error, mean, mean + error))
    marks = Text()
    for place in range(-_GAUGE_HALF, _GAUGE_HALF + 1):
        mark = "●" if place == at else "|" if place == 0 else "─" if low <= place <= high else "·"
        marks.append(mark, _STYLES.get(evidence.verdict, "") if mark in "●─" else "dim")
    return marks


def _verdict(judged: Evidence | ParserSummary) -> Text:
    return Text(verdict_words(judged), f"bold {_STYLES.get(judged.verdict, '')}")


def _seeds(evidence: Evidence) -> str:
    return f"{evidence.seeds}/{evidence.seeds + evidence.lost}" if evidence.lost else str(evidence.seeds)


def _settings(record: Record, ambiguous: bool) -> str:
    settings = [f"{key}={record.options[key]}" for key in record.changed_options]
    provenance = record.provenance
    version = [f"results version {provenance.results_version}", f"code {provenance.code_hash[:6]}"]
    return ", ".join(settings + version * ambiguous)


def _remarks(cell: CellSummary) -> Iterator[Text]:
    if cell.commonest:
        tree, count = cell.commonest
        yield Text(f"Most frequent tree ({count:,} of {counted(cell.seeds, 'seed')}):", "dim")
        yield text(tree.brackets(cell.first.corpus_facts.example_words))
    if cell.trained and cell.shapes:
        before, change = cell.origins.untrained[cell.shown], cell.origins.change[cell.shown]
        yield Text(
            f"Untrained {INDEX_NAMES[cell.shown]} {mean_and_error(before)} "
            f"({verdict_words(cell.untrained_evidence)}); training adds {with_interval(change)}."
        )
    if (ties := cell.origins.ties) and ties.tied:
        yield Text(
            f"{tie_count(ties)} splits were exact ties, which the decoder's own rule settled.", "yellow"
        )
    yield from map(Text, phrases.remarks(cell))
    yield from (Text(warning, "yellow") for warning in phrases.warnings(cell))
    if cell.left_out:
        yield Text(f"Left out: {counted(cell.left_out, 'test sentence')} of under 3 words, with no shape.")
    if cell.first.notes:
        yield text(" ".join(cell.first.notes), "yellow")
    if cell.errors:
        seed, error = next(iter(cell.errors.items()))
        reason = error.partition("\n\n")[0]  # a traceback follows the blank line, and stays in the record
        yield text(
            f"{counted(len(cell.errors), 'run')} failed, left out of the means. Seed {seed}: {reason}", "red"
        )


def _print_twins(twins: Sequence[tuple[Text, Twin]]) -> None:
    """Each takes two lines, since two intervals and a name do not fit in one."""
    if not twins:
        return
    table = ruled("With its reverse", "Seeds", "Part", "Signed Colless [95%]", "Verdict")
    table.columns[1].justify = "right"
    for label, twin in twins:
        seeds = "all" if twin.evidence.design.deterministic else _seeds(twin.evidence)
        table.add_row(label, seeds, "parser", with_interval(twin.parser), _verdict(twin.evidence))
        table.add_row("", "", "corpus", with_interval(twin.corpus))
    print_trimmed(table)
    for label, twin in twins:
        if said := phrases.twin_remarks(twin.evidence):
            out.print(label + Text(f": {said}"))
    out.print()


def _print_corpus(cells: Sequence[CellSummary], versions: int) -> None:
    first = cells[0].first
    facts = first.corpus_facts
    training = f"up to {counted(first.epochs, 'epoch')}" if first.epochs else "untrained"
    out.print(text(first.corpus, "bold") + Text(f" · {training} · {first.engine} engine"))
    if versions > 1:
        changed = f"Its files differed between runs. This is content {first.provenance.corpus_hash[:8]}"
        out.print(
            text(
                f"{changed}, one of {versions}, used on {first.provenance.finished_at or 'no run'}.", "yellow"
            )
        )
    if unfair := max(map(phrases.unfairness, cells)):
        twinned = all(cell.partner for cell in cells)
        consequence = (
            "so only the parser's part counts" if twinned else "so it is left out of the overall verdict"
        )
        out.print(
            text(f"{unfair}, {consequence}." + " --twin tells the two apart." * (not twinned), "yellow")
        )
    for note in facts.notes:
        out.print(text(note, "yellow"))

    table = ruled("Parser", "Seeds", "LLP", "Colless", "left  right", "Verdict")
    table.columns[1].justify = "right"
    labels = []
    details = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    repeats = Counter(cell.first.plugin for cell in cells)
    alike = Counter((cell.first.plugin, _settings(cell.first, False)) for cell in cells)
    numbers: defaultdict[str, int] = defaultdict(int)
    for cell in cells:
        name = cell.first.plugin
        settings = _settings(cell.first, alike[name, _settings(cell.first, False)] > 1)
        numbers[name] += 1
        label = text(f"{name} #{numbers[name]}" if repeats[name] > 1 else name)
        labels.append(label)
        seeds = f"{cell.seeds}/{len(cell.planned)}" if cell.seeds < len(cell.planned) else str(cell.seeds)
        means = (mean_and_error(cell.metrics[metric]) for metric in ("llp", "colless"))
        table.add_row(label, seeds, *means, gauge(cell), _verdict(cell.evidence))
        remarks = ([text(f"With {settings}.")] if settings else []) + list(_remarks(cell))
        details.add_row(label, Text("\n").join(remarks))
    out.print()
    print_trimmed(table)
    out.print()
    print_trimmed(details)
    out.print()
    _print_twins([(label, cell.twin) for label, cell in zip(labels, cells, strict=True) if cell.twin])
    if facts.gold:
        print_scores(cells, labels, facts.gold)


def _print_overall(summary: Summary) -> None:
    out.print(Text("Overall, across symmetric corpora and twins, with Holm's correction", "bold"))
    table = Table.grid(Column(overflow="fold"), Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    names = [
        (own.first.plugin, own.first.epochs, own.first.engine, _settings(own.first, False))
        for own in summary.parsers
    ]
    for parser, name in zip(summary.parsers, names, strict=True):
        first = parser.first
        corpora = counted(len(parser.tested), "corpus", "corpora")
        basis = [
            corpora,
            counted(first.epochs, "epoch"),
            first.engine,
            _settings(first, names.count(name) > 1),
        ]
        details = "; ".join([", ".join(filter(None, basis)), *phrases.parser_caveats(parser)])
        table.add_row(text(first.plugin), _verdict(parser), text(details))
    print_trimmed(table)
    out.print()


def print_summary(summary: Summary, overall: bool = False) -> None:
    """The overall verdicts are printed if asked for, and wherever they add to the cells'."""

    def section(cell: CellSummary) -> tuple[str, str, int, str]:
        return cell.first.corpus, cell.first.provenance.corpus_hash, cell.first.epochs, cell.first.engine

    contents = {(cell.first.corpus, cell.first.provenance.corpus_hash) for cell in summary.cells}
    versions = Counter(spec for spec, _ in contents)
    for (spec, *_), cells in groupby(summary.cells, section):
        _print_corpus(list(cells), versions[spec])
    if overall or (len(summary.cells) > len(summary.parsers) and any(own.tested for own in summary.parsers)):
        _print_overall(summary)
    out.print("LLP runs from 0 (fully left-branching) to 1 (fully right); no bias gives 0.5.", style="dim")
    out.print("Colless runs from 0 (even) to 1 (lopsided). ± is one standard error over seeds.", style="dim")
    if any(cell.trained for cell in summary.cells):
        out.print("What training adds is paired by seed, with its 95% interval.", style="dim")
    if any(cell.twin for cell in summary.cells):
        out.print(phrases.TWIN, style="dim")
