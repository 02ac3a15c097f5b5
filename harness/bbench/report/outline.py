"""A report's arrangement: a line for each parser, and a section for each family of corpora."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from textwrap import wrap

from bbench.corpora.kinds import weighted
from bbench.results.records import Record
from bbench.statistics.cells import CellSummary
from bbench.statistics.summary import ParserSummary, Summary
from bbench.util.wording import counted, printable


@dataclass(frozen=True)
class Series:
    """One parser, with one engine, set of options and number of epochs."""

    label: str
    parser: ParserSummary
    variant: int  # 0 for the plugin's first series, 1 for its next, ...

    @property
    def plugin(self) -> str:
        return self.parser.first.plugin


@dataclass(frozen=True)
class Point:
    series: Series
    cell: CellSummary
    w: float | None


@dataclass(frozen=True)
class Section:
    """Corpora that differ only in w, or one corpus of another kind."""

    title: str
    slug: str  # begins the names of its figures' files
    points: list[Point]

    def wrapped(self, width: int = 70) -> str:
        """The title in lines, which end at a comma where they can."""
        lines = wrap(self.title.replace(",", ", "), width, break_on_hyphens=False)
        return "\n".join(line.replace(", ", ",") for line in lines)

    @property
    def measured(self) -> list[Point]:
        return [point for point in self.points if point.cell.shapes and not point.cell.outdated]

    @property
    def lines(self) -> list[list[Point]]:
        """Each series' measured points, by rising w."""
        lines = defaultdict(list)
        for point in self.measured:
            lines[point.series.label].append(point)
        return [sorted(points, key=lambda point: point.w or 0) for points in lines.values()]

    @property
    def central(self) -> list[Point]:
        """Each series' point nearest w = 1."""
        return [min(line, key=lambda point: abs((point.w or 1) - 1)) for line in self.lines]


def _label(first: Record, epochs_differ: bool) -> str:
    marks = [first.engine] * (first.engine != "native")
    marks += [f"{key}={first.options[key]}" for key in first.changed_options]
    marks += [counted(first.epochs, "epoch")] * epochs_differ
    return printable(first.plugin + (f" ({', '.join(marks)})" if marks else ""))


def usual_epochs(summary: Summary) -> int:
    return Counter(cell.first.epochs for cell in summary.cells).most_common(1)[0][0]


def all_series(summary: Summary) -> list[Series]:
    """A label names whatever sets a series apart from the plugin's defaults or from the other series."""
    usual = usual_epochs(summary)
    labels = [_label(parser.first, parser.first.epochs != usual) for parser in summary.parsers]
    named = [
        (f"{label} [{parser.key[:6]}]" if labels.count(label) > 1 else label, parser)
        for label, parser in zip(labels, summary.parsers, strict=True)
    ]
    series: list[Series] = []
    for label, parser in sorted(named, key=lambda pair: (pair[1].first.plugin, pair[0])):
        series.append(Series(label, parser, sum(earlier.plugin == parser.first.plugin for earlier in series)))
    return series


def sections(summary: Summary, series: list[Series]) -> list[Section]:
    families: dict[tuple[str, str], list[Point]] = {}
    series_of = {cell.first.cell: own for own in series for cell in own.parser.cells}
    for cell in summary.cells:
        spec, content = cell.first.corpus, cell.first.provenance.corpus_hash
        own = weighted(spec)
        family = (own.name(weight=False), "") if own else (spec, content[:8])
        point = Point(series_of[cell.first.cell], cell, float(own.w) if own else None)
        families.setdefault(family, []).append(point)
    versions = Counter(spec for spec, _ in families)
    return [
        Section(
            title=printable(f"{spec} (content {content})" if versions[spec] > 1 else spec),
            slug="-".join(
                [*re.findall(r"[A-Za-z0-9]+", spec.replace("=", "")[:60]), *filter(None, [content])]
            ),
            points=sorted(points, key=lambda point: (series.index(point.series), point.w or 0)),
        )
        for (spec, content), points in families.items()
    ]
