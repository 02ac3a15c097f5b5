"""A paragraph for a paper's methods, written from the records, and BibTeX for what it cites."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import groupby

from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import ParserSummary, Summary
from bbench.errors import UsageError
from bbench.statistics.verdicts import FEWEST_FOR_BALANCE
from bbench.tables.corpus_names import description, plain_parser
from bbench.tables.markup import escaped_latex
from bbench.tables.phrases import lost_words
from bbench.util.wording import counted, listed, number_range, printable

_KEY = re.compile(r"@\w+\s*\{\s*([^,\s]+)")
_ENGINES = {"native": "", "upstream": " in its authors' code", "docker": " in its authors' code"}


def _entries(bibtex: str) -> dict[str, str]:
    parts = re.split(r"^\s*(?=@)", bibtex, flags=re.MULTILINE)
    return {match[1]: part.strip() for part in parts if (match := _KEY.match(part))}


def _citation(parser: ParserSummary) -> dict[str, str]:
    return _entries(parser.about.declared.citation)


def _parser(parser: ParserSummary, name: str) -> str:
    keys = ",".join(_citation(parser))
    how = (
        ""
        if parser.about.ensemble
        else _ENGINES.get(parser.about.engine, " (trained and run outside bbench)")
    )
    return name + f" \\citep{{{keys}}}" * bool(keys) + how


def _parsers(parsers: Sequence[ParserSummary]) -> Iterator[str]:
    for (plugin, _), group in groupby(parsers, lambda parser: (parser.about.plugin, parser.about.engine)):
        first, *others = alike = sorted(group, key=lambda parser: parser.label)
        options = first.about.options
        varied = [
            key
            for key in sorted(options)
            if any(own.about.options.get(key) != options[key] for own in others)
        ]
        if len(alike) > 2 and varied and not first.about.ensemble:
            yield _parser(first, f"{plugin} (in {len(alike)} settings of {listed(varied)})")
        else:
            yield from (_parser(own, plain_parser(own.label)) for own in alike)


def _corpora(cells: Sequence[CellSummary]) -> Iterator[str]:
    forward = [cell for cell in cells if cell.standing.read_forward]
    forward = [
        cell for cell in forward if cell.standing.leads or not (cell.twin_cell and cell.about.reverses)
    ]
    for fair in (True, False):
        corpora = list({cell.labels.corpus: cell for cell in forward if cell.about.fair == fair}.values())
        if not corpora:
            continue
        names = list(dict.fromkeys(map(description, corpora)))
        if len(corpora) == 1:
            has = "has no" if fair else "may have a"
            yield f"We used {names[0]}, a corpus that {has} direction of its own."
        else:
            which = (
                f"{len(corpora):,} corpora that {'have no' if fair else 'may have a'} direction of their own"
            )
            yield f"We used {which}" + (f": {'; '.join(names)}." if len(corpora) < 7 else ".")
    kinds = {cell.about.corpus.partition(":")[0] for cell in cells}
    if paper := [name for kind, name in (("ngram", "n-gram"), ("palindrome", "palindrome")) if kind in kinds]:
        yield f"The {listed(paper)} corpora are those of \\citet{{ishii-miyao-symmetric}}."
    if "mirror" in kinds:
        yield "Where a text has its reverse added, the words of that are renamed \\citep{ishii-miyao-2023}."


def _runs(cells: Sequence[CellSummary]) -> Iterator[str]:
    if seeds := [cell.seeds for cell in cells if not cell.design.deterministic]:
        epochs = [run.epochs_run for cell in cells if cell.trained for run in cell.runs]
        training = f", each trained for {number_range(epochs, 'epoch')}" if epochs else ""
        yield f"We ran {number_range(seeds, 'seed')} on each corpus{training}."
    if any(cell.about.ensemble for cell in cells):
        yield (
            "Each seed of an ensemble averages the trees of separate runs \\citep{shayegh-etal-2024}, "
            "with tied votes settled at random."
        )
    if any(cell.about.ensemble and cell.about.options["twins"] for cell in cells):
        yield "With a twin, the mirrored trees of a model trained on the reversed corpus vote too."
    if any(cell.decisive.by_construction for cell in cells):
        yield "Such an ensemble is symmetric by construction, so we call it balanced with no test."
    if any(cell.fixed for cell in cells):
        yield "A fixed system has no seeds, so it was tested over sentences. Its verdict is about it alone."
    if any(cell.design.deterministic and not (cell.fixed or cell.about.ensemble) for cell in cells):
        yield (
            "A parser that neither trains nor draws a random number was run twice, "
            "which stands for every seed."
        )


def _measures(cells: Sequence[CellSummary]) -> Iterator[str]:
    yield (
        "We measured the left leaf proportion (LLP) and the signed Colless index of the test trees "
        "\\citep{ishii-miyao-symmetric,ishii-miyao-2023}, and give each as a lean "
        "from -1 (fully left-branching) to +1 (fully right)."
    )
    if any(cell.judged_with_twin for cell in cells):
        yield (
            "Where a corpus may have a direction, we also ran on its reverse with the same seeds, and took "
            "the mean of the two leans for the parser's own."
        )
    spread = [cell for cell in cells if cell.standing.read_forward and not cell.decisive.by_construction]
    spread = [cell for cell in spread if any(size.interval for size in cell.sizes.estimates.values())]
    units = {"seeds" for cell in spread if not cell.design.deterministic}
    units |= {"sentences" for cell in spread if cell.sizes.over_sentences}
    if units:
        yield f"Intervals are 95% intervals by Student's t, over the {listed(sorted(units))}."
        yield "They are widened where nearly all values are equal."
    if any(cell.design.sampled for cell in spread):
        yield "Repeated sentences counted once, and blocks of neighbouring sentences stood in for documents."


def _tests(parsers: Sequence[ParserSummary]) -> Iterator[str]:
    """Only those that had enough seeds to decide."""
    tested = [cell.decisive for parser in parsers if not parser.by_construction for cell in parser.tested]
    if fixed_number := [evidence for evidence in tested if not evidence.design.sequential]:
        over = "sentences" if all(evidence.design.deterministic for evidence in fixed_number) else "seeds"
        yield (
            f"Two sign-flip tests over the {over}, each at 2.5%, asked whether the trees lean to one side "
            "and whether some span is more frequent than its mirror image."
        )
    if any(evidence.design.sequential for evidence in tested):
        yield (
            "Where seeds were added until the verdict was clear, we tested for a lean and for asymmetry, "
            "each at 2.5%, by betting, which stays valid under that stopping rule "
            "\\citep{waudby-smith-ramdas-2024}."
        )
    if enough := [each for each in tested if each.design.deterministic or each.seeds >= FEWEST_FOR_BALANCE]:
        yield (
            "We call a parser balanced only if neither test rejects and its means are shown to lie within "
            "LLP 0.5 ± 0.05 and signed Colless ±0.1 \\citep{waudby-smith-ramdas-2024}."
        )
    if any(evidence.design.kinds and not evidence.design.sampled for evidence in enough):
        yield "Where the words were renamed, that had to hold in each kind of sentence, such as long ones."
    if any(evidence.design.sampled for evidence in tested):
        yield "On real text, a verdict had to hold over the test sentences too."
    if any(len(parser.tested) > 1 and not parser.by_construction for parser in parsers):
        yield "Verdicts across corpora use the correction of \\citet{holm-1979}."
    if any(parser.provisional or any(cell.provisional for cell in parser.counted) for parser in parsers):
        several = " and the corpora" if any(len(parser.counted) > 1 for parser in parsers) else ""
        yield (
            "Where the seeds were too few for a test that assumes no distribution, we give a provisional "
            f"reading from Student's t, with Bonferroni's correction for the two metrics{several}: a lean if "
            "an interval excludes 0, and small if all lie within ±0.1. It assumes that no rare kind of seed "
            "exists."
        )
    elif not tested and any(parser.counted and not parser.by_construction for parser in parsers):
        yield "The seeds were too few for a verdict on the lean."


def _scores(parsers: Sequence[ParserSummary], cells: Sequence[CellSummary]) -> Iterator[str]:
    published = {gold.published for cell in cells if cell.scores and (gold := cell.about.facts.gold)}
    if False in published:
        yield (
            "F1 is unlabelled, and leaves out single words, whole sentences and sentences of under three "
            "words."
        )
    if True in published:
        yield (
            "Published F1 is unlabelled and follows the compound PCFG's script, which counts sentences of "
            "two words, and the whole sentence under a unary root."
        )
    if published:
        yield (
            "It is averaged over sentences. The excess is F1 minus that of the same trees on other sentences "
            "of their length."
        )
    if any(parser.finds_structure is not None for parser in parsers):
        yield (
            "A parser finds structure if its excess is shown to be over 0.05, both on whole sentences and "
            "within the stretches between punctuation marks."
        )


def _omissions(summary: Summary, cells: Sequence[CellSummary]) -> Iterator[str]:
    if lost_trees := sum(len(run.lost_sentences) for cell in cells for run in cell.runs):
        yield f"Each verdict holds whatever the {counted(lost_trees, 'tree')} that it lacks would be."
    if lost := lost_words(sum(len(cell.errors) for cell in cells), sum(cell.missing for cell in cells)):
        yield f"Some runs gave no trees ({lost}); each verdict holds whatever they would have given."
    if old := sum(cell.seeds for cell in summary.cells if cell.standing.superseded):
        yield f"We left out {counted(old, 'run')} of earlier code, defaults or input."


def _sentences(summary: Summary, full: bool) -> Iterator[str]:
    parsers = [parser for parser in summary.parsers if any(cell.runs for cell in parser.cells)]
    parsers.sort(key=lambda parser: bool(parser.about.ensemble))
    if not (cells := [cell for cell in summary.cells if cell.runs and cell.standing.current]):
        raise UsageError(
            "No run here can be used for a verdict, so there is nothing to describe. "
            "`bbench summary` says why."
        )
    releases = sorted(
        {run.provenance.versions.get("bbench", "") for cell in cells for run in cell.runs} - {""}
    )
    yield (
        f"We tested {listed(list(_parsers(parsers)))} for branching bias with bbench "
        f"{', '.join(releases)} \\citep{{bbench}}."
    )
    yield from _corpora(cells)
    yield from _runs(cells)
    yield from _measures(cells)
    yield from _tests(parsers)
    yield from _scores(parsers, [cell for cell in cells if cell.standing.read_forward])
    if full and any(cell.gap for cell in cells):
        yield "The reversal gap follows \\citet{li-etal-2020}."
    yield from _omissions(summary, cells)


def paragraph(summary: Summary, full: bool = False) -> str:
    """In LaTeX, with natbib's commands. With `full` it also covers what only the full tables give."""
    parts = re.split(r"(\\cite[pt]\{[^{}\\]*\})", printable(" ".join(_sentences(summary, full))))
    return "".join(part if at % 2 else escaped_latex(part) for at, part in enumerate(parts)) + "\n"


def bibtex(summary: Summary, full: bool = False) -> str:
    known = _entries(files("bbench.tables").joinpath("references.bib").read_text(encoding="utf-8"))
    for parser in summary.parsers:
        known |= _citation(parser)
    cited = ",".join(re.findall(r"\\cite[pt]\{([^}]*)", paragraph(summary, full))).split(",")
    return "\n\n".join(known[key] for key in dict.fromkeys(cited) if key in known) + "\n"
