"""A verdict in words: its evidence, what qualifies it, and what to do about that."""

from collections.abc import Iterator
from dataclasses import replace

from bbench.analysis.caveats import caveats
from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import ParserSummary
from bbench.results.description import Description
from bbench.statistics.verdicts import Evidence
from bbench.tables.advice import next_step
from bbench.tables.model import Remark
from bbench.util.estimates import Estimate
from bbench.util.wording import counted, mean_and_error

INDEX_NAMES = {"llp": "LLP", "signed_colless": "signed Colless"}


def verdict_words(judged: Evidence | ParserSummary) -> str:
    lead = "slightly" if judged.slight else "leans"
    return f"{lead} {judged.verdict}" if judged.verdict in ("left", "right") else judged.verdict


def provisional_words(cell: CellSummary) -> str:
    return f"provisionally {cell.provisional}" if cell.provisional else ""


def structure_words(parser: ParserSummary) -> str:
    """Only `balanced` has to say that nothing was looked for."""
    if parser.finds_structure is not None:
        return "yes" if parser.finds_structure else "no"
    return "undecided" if parser.excesses else "not tested" if parser.verdict == "balanced" else ""


def locus_words(evidence: Evidence) -> str:
    if not (found := evidence.locus):
        return ""
    return (
        f"It shows in {found.kind}: {INDEX_NAMES[found.metric]} is {found.inside:.2f} on those "
        f"{found.sentences:,}, and {round(found.outside, 2) + 0:.2f} on the rest."
    )


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def lost_words(failed: int, missing: int) -> str:
    return ", ".join(
        f"{count:,} {word}" for count, word in ((failed, "failed"), (missing, "missing")) if count
    )


def deciding(evidence: Evidence) -> list[str]:
    """The metrics that decided a lean. With no lean, the one that lies furthest from none."""
    if evidence.biased:
        return list(evidence.leans) if evidence.opposed else [evidence.metric] if evidence.leaning else []
    reach = {name: abs(lean.mean or 0) + 2 * (lean.se or 0) for name, lean in evidence.leans.items()}
    return sorted(reach, key=lambda name: -round(reach[name], 9))[:1]


def decided_by(evidence: Evidence) -> str:
    """The number behind a verdict."""

    def shown(name: str) -> str:
        lean, scale = evidence.leans[name], 2 if name == "llp" else 1
        size = Estimate((scale - 1 + (lean.mean or 0)) / scale, lean.se and lean.se / scale)
        shown = replace(size, se=None) if evidence.design.deterministic else size
        return f"{INDEX_NAMES[name]} {mean_and_error(shown)}"

    mirror = f"mirror test's p {p_value(evidence.mirror_p)}" if evidence.biased else ""
    return " but ".join(map(shown, deciding(evidence))) or mirror


def _on_corpus(cell: CellSummary) -> str:
    evidence, where = cell.decisive, cell.labels.corpus + ("" if cell.about.fair else " and its twin")
    seeds = "" if evidence.design.deterministic else f", with {counted(evidence.seeds, 'seed')}"
    p = f"p {p_value(evidence.p)}".replace("p 0", "p = 0").replace("<", "< ")
    return f"{decided_by(evidence)} on {where}{seeds}" + (f" ({p})" if evidence.leaning else "")


def _reach(cell: CellSummary) -> float:
    """The size of the lean that decided its verdict, or else of its larger one."""
    evidence = cell.decisive
    names = [evidence.metric] if evidence.leaning else evidence.leans
    return max(abs(evidence.leans[name].mean or 0) for name in names)


def telling(parser: ParserSummary) -> list[CellSummary]:
    """Of the cells behind an overall verdict, the one that leans most. `mixed` has one for each side."""
    cells, mixed = parser.behind, parser.verdict == "mixed"
    groups = (
        [[it for it in cells if it.decisive.side == side] for side in ("left", "right")] if mixed else [cells]
    )
    return [max(group, key=_reach) for group in groups if group]


def evidence_words(parser: ParserSummary) -> str:
    """The corpus that decided an overall verdict, or one for each side, with the number that did."""
    if not (cells := [cell for cell in parser.counted if cell.decisive.leans]):
        return "It has no usable run on a symmetric corpus, or on a corpus and its twin."
    if all(cell.decisive.flat == 1 for cell in cells):
        return "No tree has a constituent."
    behind, sentences = parser.behind, []
    for cell in telling(parser):
        said = f"to the {cell.decisive.side}, " * (parser.verdict == "mixed") + _on_corpus(cell)
        sentences += [f"{said[0].upper()}{said[1:]}.", locus_words(cell.decisive) * parser.biased]
    if parser.biased:
        shows = "shows a bias" if parser.verdict == "asymmetric" else "leans"
        extent = f"It {shows} on {len(behind)} of {len(cells)} corpora."
    else:
        fine = sum(cell.decisive.verdict == "balanced" for cell in cells)
        extent = f"It is balanced on {fine} of {len(cells)} corpora"
        extent += ", and this one lies furthest from no lean." if len(behind) > 1 else "."
    return " ".join(filter(None, [*sentences, extent * (len(cells) > 1)]))


def parser_caveats(parser: ParserSummary) -> Iterator[Remark]:
    counts, said = parser.counts, caveats(parser)
    if lost := lost_words(counts["failed"], counts["missing"]):
        said.insert(0, f"{lost} of {counted(counts['planned'], 'run')}")
    return (Remark(f"{caveat[0].upper()}{caveat[1:]}.", True) for caveat in said)


def parser_remarks(parser: ParserSummary) -> Iterator[Remark]:
    yield from parser_caveats(parser)
    if parser.verdict == "undecided" and len(parser.counted) > 1:  # one cell's advice follows at once
        open_cells = (
            it for it in telling(parser) if it.decisive.verdict == "undecided" and not it.decisive.earlier
        )
        yield from (Remark("", hint=str(next_step(cell.decisive, cell.about))) for cell in open_cells)


def evidence_caveats(evidence: Evidence) -> Iterator[Remark]:
    if evidence.opposed:
        yield Remark("Its LLP and its signed Colless point opposite ways.", True)
    if earlier := evidence.earlier:
        yield Remark(
            f"An earlier plan found '{verdict_words(earlier)}' in its {earlier.seeds} seeds "
            f"({decided_by(earlier)}), which the further seeds do not confirm.",
            True,
        )


def explanations(evidence: Evidence, about: Description) -> Iterator[Remark]:
    """What a verdict's one word leaves out, and what would decide it."""
    if evidence.design.repeats_guessed:
        yield Remark(
            "These runs do not say which test sentences repeat, so sentences with the same trees count once.",
            hint="To count them exactly, repeat their command. With --resume it trains nothing again.",
        )
    yield from evidence_caveats(evidence)
    if evidence.by_construction:
        yield Remark("It is balanced by construction, so it was not tested.", True)
    elif evidence.verdict == "asymmetric" and not evidence.opposed:
        lean = (
            "Its mean lean is inside the margin"
            if evidence.within_margin
            else "Whether it leans is undecided"
        )
        yield Remark(f"Some trees are more frequent than their mirror images. {lean}.")
    elif evidence.slight:
        yield Remark("The lean is real but slight: inside LLP 0.5 ± 0.05 and signed Colless ±0.1.")
    elif evidence.leaning and evidence.means_inside:
        yield Remark("The lean may be slight: its means are inside the margin, but their intervals are not.")
    if evidence.locus:
        yield Remark(locus_words(evidence))
    if evidence.verdict == "undecided" and evidence.seeds and not evidence.earlier:
        yield next_step(evidence, about)


def run_caveats(cell: CellSummary) -> Iterator[Remark]:
    """Those on a cell that its parser's caveats do not sum up. A summary's short form gives them too."""
    both_designs = len({plan.sequential for plan in cell.plans}) > 1
    if both_designs and not (evidence := cell.lean.evidence).design.sequential:
        yield Remark(
            f"This is the verdict of the plan of {evidence.seeds} seeds, not of `--seeds auto`.", True
        )
    if cell.lean.shown != "llp":
        yield Remark("Not every tree is binary, so there is no LLP, and the test reads signed Colless.", True)
    if cell.one_outcome and not cell.design.deterministic:
        yield Remark("Every seed gave the same trees, so the verdict rests on one outcome.", True)
    if cell.idle and not cell.about.notes:
        yield Remark("It took no training step.", True)
    yield from (Remark(note, True) for note in cell.about.notes)


def first_error(cell: CellSummary) -> str:
    seed, error = next(iter(cell.errors.items()))
    reason = error.partition("\n\n")[0]  # a traceback follows the blank line, and stays in the record
    return f"Seed {seed} failed: {reason}"


def cell_remarks(cell: CellSummary) -> Iterator[Remark]:
    """All that the full tables and the report say of a cell."""
    about, evidence, standing = cell.about, cell.lean.evidence, cell.standing
    if not standing.current and standing.reason != standing.flaw:
        yield Remark(standing.reason, True)
    if standing.flaw:
        yield Remark(standing.flaw, True)
    elif about.fair or not cell.twin_cell:  # otherwise the twin's verdict is the one to act on
        yield from explanations(evidence, about)
    yield from run_caveats(cell)
    if cell.fixed:
        yield Remark("This is one fixed system. Its intervals and tests are over the sentences.", True)
    elif evidence.design.deterministic:
        yield Remark("It neither trains nor uses a random number, so these runs stand for every seed.")
    if about.ensemble and (ties := cell.lean.origins.ties):
        yield Remark(f"Votes tied at {ties.tied:,} of {counted(ties.decisions, 'split')}, which were drawn.")
    if cell.unchanged and not evidence.shapeless:
        yield Remark("Training changed no tree.", True, "Check that its optimiser reaches the weights.")
    if cell.loss_rose:
        seeds = f"{cell.loss_rose:,} of {counted(cell.seeds, 'seed')}"
        rose = f"It may not have learned: the loss ended clearly above where it began in {seeds}."
        yield Remark(rose, True, "Try a lower learning rate.")
    if cell.errors:
        yield Remark(
            f"{counted(len(cell.errors), 'run')} failed, left out of the means.", True, first_error(cell)
        )
    if cell.missing:
        hint = f"To withdraw them, delete runs/*-{about.id}/*.plan.json."
        yield Remark(f"{cell.missing:,} of {len(cell.planned):,} seeds are missing.", True, hint)
    if cell.scores and not (cell.gap or about.reverses):
        yield Remark("No reversal gap: the reversed corpus has none of its seeds.")
    if lost := sorted({place for run in cell.runs for place in run.lost_sentences}):
        numbers = ", ".join(str(at + 1) for at in lost[:10]) + (", ..." if lost[10:] else ".")
        yield Remark(
            f"Lost: {len(lost):,} of {counted(len(cell.lengths), 'sentence')}, with no whole tree of their "
            f"words{'' if cell.fixed else ' in one run or more'}. They are left out of the means of shape, "
            "score 0, and count against a verdict.",
            True,
            f"Their numbers: {numbers}",
        )
    if cell.left_out:
        yield Remark(f"Left out: {counted(cell.left_out, 'test sentence')} of under 3 words, with no shape.")
    for tree, count in cell.lean.commonest[:1]:
        brackets = tree.brackets(about.facts.example_words)
        yield Remark(f"Most frequent tree ({count:,} of {counted(cell.seeds, 'seed')}):\n{brackets}")
