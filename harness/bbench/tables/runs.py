"""The tables of a summary. What counts comes first."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from bbench.analysis.cells import CellSummary
from bbench.analysis.labels import usual_epochs
from bbench.analysis.standing import unfairness
from bbench.analysis.summary import ParserSummary, Summary, display_order
from bbench.corpora.kinds import is_generated, without_folders
from bbench.statistics.structure import SMALL, Measure
from bbench.statistics.twins import Twin
from bbench.statistics.verdicts import Evidence
from bbench.tables import phrases
from bbench.tables.model import Column, Remark, Table, tabulate
from bbench.tables.phrases import INDEX_NAMES, decided_by, deciding, lost_words, p_value, verdict_words
from bbench.tables.scores import Scored, baseline_rows, f1_table, recall_table
from bbench.trees.metrics import METRICS
from bbench.util.wording import counted, mean_and_error, number_range, with_interval

Cells = Sequence[CellSummary]
Columns = Mapping[Column, Callable[[CellSummary], str]]
PARSER, corpus_of = Column("Parser", "text"), attrgetter("labels.corpus")
TWIN = (
    "The own part is half the sum of signed Colless on the corpus and on its twin, and is 0 for a "
    "fair parser. For a pretrained model it includes what forward text taught it. The corpus's part is half "
    "the difference."
)
_SCALES = (
    "LLP runs from 0 (fully left-branching) to 1 (fully right), and signed Colless from -1 to 1; no bias "
    "gives 0.5 and 0. Colless runs from 0 (even) to 1 (lopsided). ± is one standard error over seeds. Each "
    "test rejects at p ≤ 0.025, with no correction across corpora."
)
_GAUGE_HALF = 5


def _gauge(evidence: Evidence) -> str:
    """From fully left to fully right: the mean, one standard error around it, and the no-bias line."""
    if not evidence.leans:
        return ""
    lean = evidence.leans[(deciding(evidence) or [evidence.metric])[0]]
    low, at, high = (round(((lean.mean or 0) + side * (lean.se or 0)) * _GAUGE_HALF) for side in (-1, 0, 1))
    places = range(-_GAUGE_HALF, _GAUGE_HALF + 1)
    return "".join("●" if x == at else "|" if x == 0 else "─" if low <= x <= high else "·" for x in places)


def _judgement(of: Callable[[CellSummary], Evidence], on_page: bool = True) -> Columns:
    return {
        Column("Verdict", "verdict"): lambda cell: verdict_words(of(cell)),
        Column("Evidence", "text", None if on_page else "terminal"): lambda cell: decided_by(of(cell)),
        Column("left  right", "text", "terminal"): lambda cell: _gauge(of(cell)),
    }


def _p_values(of: Callable[[CellSummary], Evidence]) -> Columns:
    return {
        Column("Direction p", only="page"): lambda it: p_value(of(it).direction_p) if of(it).leans else "n/a",
        Column("Mirror p", only="page"): lambda it: p_value(of(it).mirror_p) if of(it).leans else "n/a",
    }


def _seeds(cell: CellSummary) -> str:
    lost = lost_words(len(cell.errors), cell.missing)
    return f"{cell.seeds} ({lost})" if lost else str(cell.seeds)


def _mean(metric: str) -> Columns:
    return {
        Column(METRICS[metric].title, opens=metric == "llp"): lambda cell: mean_and_error(
            cell.lean.metrics[metric]
        )
    }


def _on_corpus(cell: CellSummary) -> Iterator[Remark]:
    about = cell.about
    if cell.labels.corpus != about.corpus and (about.corpus_name or not is_generated(about.corpus)):
        yield Remark(about.corpus)
    if unfair := unfairness(about):
        elsewhere = about.external and not about.ensemble
        hint = (
            "To tell the two apart, give --twin the trees of this corpus with reverse=true."
            if elsewhere
            else ""
        )
        hint = "" if cell.twin_cell else hint or "`bbench run --twin` tells the two apart."
        yield Remark(unfair, True, hint)
    yield from map(Remark, about.corpus_notes)


def _decided_by_which(evidence: Evidence) -> str:
    if not evidence.biased:
        return ""
    return ", ".join(INDEX_NAMES[name] for name in deciding(evidence)) or "mirror"


def _verdicts(title: str, cells: Cells, notes: Sequence[str] = ()) -> Table:
    columns: Columns = {
        PARSER: attrgetter("label"),
        Column("Seeds"): _seeds,
        **_judgement(attrgetter("lean.evidence"), on_page=False),
        Column("By", "text", "page"): lambda cell: _decided_by_which(cell.lean.evidence),
        **_mean("llp"),
        **_mean("signed_colless"),
        **_mean("colless"),
        **_p_values(attrgetter("lean.evidence")),
    }
    return tabulate(
        title,
        cells,
        columns,
        [*notes, _SCALES],
        group=corpus_of,
        remarks=phrases.cell_remarks,
        on_group=_on_corpus,
    )


def _twins(title: str, cells: Cells) -> Table:
    twins: dict[CellSummary, Twin] = {it: it.twin for it in cells if it.twin and it.standing.leads}

    def seeds(cell: CellSummary) -> str:
        evidence = twins[cell].evidence
        lost = f" ({evidence.lost} lost)" if evidence.lost else ""
        return "all" if evidence.design.deterministic and not cell.fixed else f"{evidence.seeds}{lost}"

    columns: Columns = {
        PARSER: attrgetter("label"),
        Column("Seeds"): seeds,
        **_judgement(lambda cell: twins[cell].evidence),
        Column("Own part [95%]", opens=True): lambda cell: with_interval(twins[cell].parser),
        Column("Corpus's part [95%]"): lambda cell: with_interval(twins[cell].corpus),
        **_p_values(lambda cell: twins[cell].evidence),
    }
    return tabulate(
        title,
        twins,
        columns,
        [f"The verdict is on both directions together, by LLP or signed Colless. {TWIN}"],
        group=corpus_of,
        remarks=lambda cell: phrases.explanations(twins[cell].evidence, cell.about),
    )


def _unless_shown(evidence: Evidence, metric: str) -> str:
    return decided_by(evidence) if evidence.biased and deciding(evidence) != [metric] else ""


def _origins(cells: Cells) -> Table:
    def has_ties(cell: CellSummary) -> bool:
        return bool((ties := cell.lean.origins.ties) and (ties.tied or not cell.about.declared.only_decodes))

    told = [it for it in cells if it.lean.shapes and not it.about.external and (it.learned or has_ties(it))]
    columns: Columns = {
        PARSER: attrgetter("label"),
        Column("Untrained", "verdict"): lambda cell: verdict_words(cell.lean.untrained_evidence),
        Column("Decided by", "text"): lambda it: _unless_shown(it.lean.untrained_evidence, it.lean.shown),
        Column("Metric", "text"): lambda cell: INDEX_NAMES[cell.lean.shown],
        Column("Before"): lambda cell: mean_and_error(cell.lean.origins.untrained[cell.lean.shown]),
        Column("Change [95%]", opens=True): lambda cell: with_interval(
            cell.lean.origins.change[cell.lean.shown]
        ),
        Column("Ties"): lambda it: f"{t.tied:,} of {t.decisions:,}" if (t := it.lean.origins.ties) else "",
    }
    note = (
        "The change is trained minus untrained, paired by seed. Ties are the splits that equal scores left "
        "to the decoder's own rule, out of all splits of three or more words."
    )
    return tabulate("Before training", told, columns, [note], group=corpus_of)


def _structure(cells: Cells) -> Table:
    def shown(measure: Measure | None) -> str:
        return with_interval(measure.estimate) if measure else ""

    def remarks(cell: CellSummary) -> Iterator[Remark]:
        if cell.structure.excess and cell.about.marks is None and not cell.structure.excess.between_marks:
            hint = "Repeat their command with --resume, which trains nothing again."
            yield Remark(
                "These runs do not say where the marks are, so they cannot show structure.", True, hint
            )

    def excess(cell: CellSummary) -> tuple[Measure | None, Measure | None]:
        found = cell.structure.excess
        return (found.whole, found.between_marks) if found else (None, None)

    columns: Columns = {
        PARSER: attrgetter("label"),
        Column("Excess [95%]"): lambda cell: shown(excess(cell)[0]),
        Column("Between marks [95%]"): lambda cell: shown(excess(cell)[1]),
        Column("Consistency [95%]", opens=True): lambda cell: shown(cell.structure.agreement),
    }
    note = (
        "The excess is F1 against the gold trees, beyond what the same trees earn on other sentences of "
        "their length. Between marks it is the same within each stretch of words that has no mark. A parser "
        f"finds structure if both are shown to be above {SMALL}, and does not if either is shown to be "
        "under it. "
        "Consistency compares two seeds in the same way, and decides nothing."
    )
    forward = [cell for cell in cells if cell.standing.read_forward]
    told = [cell for cell in forward if cell.structure.excess or cell.structure.agreement]
    return tabulate("Structure", told, columns, [note], group=corpus_of, remarks=remarks)


def _scores(cells: Cells) -> list[Table]:
    rows, golds = [], {corpus_of(it): it.about.facts.gold for it in cells if it.scores}
    for corpus, gold in golds.items():
        for cell, scores in ((it, it.scores) for it in cells if it.scores and corpus_of(it) == corpus):
            beside = scores.same_shape, scores.excess, cell.gap, scores.label_recall
            rows.append(Scored(cell.label, scores.f1, corpus, *beside))
        rows += baseline_rows(gold.baselines, corpus) if gold else []
    conventions = [(gold.published, gold.punctuation) for gold in golds.values() if gold]
    lone = max((cell.scores.lone_lengths or 0 for cell in cells if cell.scores), default=0)
    over = "sentences" if all(cell.fixed for cell in cells) else "seeds and sentences"
    table = f1_table(rows, conventions, lone, over)
    signatures = [
        f"Signature on {corpus}: {gold.signature}"
        for corpus, gold in golds.items()
        if gold and gold.signature
    ]
    return [replace(table, notes=[*table.notes, *signatures]), recall_table(rows)]


def cell_tables(cells: Cells) -> list[Table]:
    places = {label: at for at, label in enumerate(dict.fromkeys(map(corpus_of, cells)))}
    cells = sorted(cells, key=lambda cell: (places[corpus_of(cell)], display_order(cell)))
    counted_cells = [cell for cell in cells if cell.standing.counts]
    alone = [cell for cell in counted_cells if cell.about.fair]
    specs = {corpus_of(it): it.about.corpus for it in cells if not it.about.reverses and it.about.corpus_name}
    names = [f"{label} is {without_folders(spec)}." for label, spec in specs.items()]
    tables = [
        _verdicts("On each symmetric corpus", alone, names),
        _twins("On each corpus with its twin", counted_cells),
        _structure(cells),
        *_scores(cells),
        _verdicts("Not counted by themselves", [cell for cell in cells if cell not in alone], names),
        _twins("Superseded, with the twin", [cell for cell in cells if cell not in counted_cells]),
        _origins(cells),
    ]
    return [table for table in tables if table.rows]


def overall(summary: Summary) -> Table:
    columns: dict[Column, Callable[[ParserSummary], object]] = {
        PARSER: attrgetter("label"),
        Column("Verdict", "verdict"): verdict_words,
        Column("Finds structure", "text"): phrases.structure_words,
        Column("Corpora"): lambda parser: len(parser.tested),
        Column("Evidence", "prose"): phrases.evidence_words,
    }
    notes = ["A verdict covers the parser's symmetric corpora and twins, with Holm's correction."]
    trained = [cell for cell in summary.cells if cell.trained and cell.standing.current]
    if len({cell.about.epochs for cell in summary.cells if not cell.about.external}) > 1:
        limit = counted(usual_epochs([cell.about for cell in summary.cells]), "epoch")
        notes[0] += f" Unless a label says otherwise, training was limited to {limit}."
    elif trained:
        epochs = [run.epochs_run for cell in trained for run in cell.runs]
        notes[0] += f" Training ran for {number_range(epochs, 'epoch')}."
    return tabulate(
        "Overall verdict", summary.in_display_order, columns, notes, remarks=phrases.parser_remarks
    )
