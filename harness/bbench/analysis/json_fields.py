"""A summary as `--json` prints it. docs/formats.md describes each field."""

from dataclasses import asdict
from typing import Any

from bbench.analysis.caveats import caveats
from bbench.analysis.cells import CellSummary
from bbench.analysis.headline import headline_figures, seeds_needed
from bbench.analysis.standing import Standing
from bbench.analysis.summary import ParserSummary, Summary
from bbench.results.records import FORMAT
from bbench.trees.formats.parse import written


def _standing(standing: Standing) -> dict[str, Any]:
    lapse = "superseded" if standing.superseded else "unusable"
    return {
        "standing": standing.kind if standing.current else lapse,
        "reason": standing.reason or None,
        "counts": standing.counts,
        "superseded": standing.superseded,
        "not_used": standing.flaw,
    }


def _commonest_tree(cell: CellSummary) -> dict[str, Any] | None:
    if not cell.lean.commonest:
        return None
    tree, seeds = cell.lean.commonest[0]
    return {"spans": tree.spans, "brackets": written(tree, cell.about.facts.example_words), "seeds": seeds}


def _scores(cell: CellSummary) -> dict[str, Any]:
    gold = cell.about.facts.gold
    if gold is None:
        return {}
    scores = cell.scores
    facts = gold.model_dump(include={"baselines", "punctuation", "published", "reversed"})
    if scores and scores.same_shape:
        facts["baselines"]["same-shape"] = asdict(scores.same_shape)
    excess = scores and scores.excess
    between_marks = cell.structure.excess and cell.structure.excess.between_marks
    return {
        "f1": scores and {kind: asdict(value) for kind, value in scores.f1.items()},
        **facts,
        "signature": gold.signature,
        "excess": excess and {kind: asdict(value) for kind, value in excess.items()},
        "excess_between_marks": between_marks and asdict(between_marks.estimate),
        "lone_lengths": scores and scores.lone_lengths,
        "label_recall": scores and scores.label_recall,
        "label_counts": (scores and scores.label_counts) or None,
        "reversal_gap": cell.gap and asdict(cell.gap),
    }


def cell_json(cell: CellSummary) -> dict[str, Any]:
    about = cell.about
    lean = cell.lean
    design = lean.evidence.design
    consistency = cell.structure.consistency
    return {
        "cell": about.id,
        **about.parser_fields,
        "label": cell.label,
        "corpus": about.corpus,
        "corpus_label": cell.labels.corpus,
        "corpus_hash": about.corpus_hash,
        "symmetric": about.facts.symmetric,
        "naming": about.naming or "outdated",
        **_standing(cell.standing),
        "planned": len(cell.planned),
        "failed": len(cell.errors),
        "seeds": cell.seeds,
        "missing": cell.missing,
        "fixed": cell.fixed,
        "left_out": cell.left_out,
        "loss_rose": cell.loss_rose,
        "repeats": len(cell.repeats),
        "sequential": design.sequential,
        "deterministic": design.deterministic,
        "repeats_guessed": design.repeats_guessed,
        **lean.evidence.as_json(),
        "untrained_verdict": None if about.external else lean.untrained_evidence.verdict,
        "twin": cell.twin and cell.twin.as_json(),
        **{name: asdict(value) for name, value in lean.metrics.items()},
        **asdict(lean.origins),
        "seeds_needed": None if cell.standing.flaw else lean.evidence.seeds_needed,
        "one_outcome": cell.one_outcome,
        "unchanged": cell.unchanged,
        "consistency": consistency and asdict(consistency),
        "most_frequent_tree": _commonest_tree(cell),
        **_scores(cell),
        "dropped": about.facts.dropped,
        "notes": about.corpus_notes + about.notes,
        "provisional": cell.provisional,
        "voters_f1": about.averaged and about.averaged.voters_f1,
        "read_by_some": cell.read_by_some,
    }


def _headline(parser: ParserSummary) -> dict[str, Any] | None:
    if not (figures := headline_figures(parser)):
        return None
    cell, metric, size = figures[0]
    return {"mean": size.mean, "interval": size.interval, "index": metric, "corpus": cell.labels.corpus}


def parser_json(parser: ParserSummary) -> dict[str, Any]:
    return {
        **parser.about.parser_fields,
        "label": parser.label,
        "tested_corpora": len(parser.tested),
        "other_corpora": len(parser.cells) - len(parser.tested),
        **parser.counts,
        "verdict": parser.verdict,
        "slight": parser.slight,
        "lean": _headline(parser),
        "provisional": parser.provisional,
        "seeds_needed": seeds_needed(parser),
        "by_construction": parser.by_construction,
        "caveats": caveats(parser),
        "finds_structure": parser.finds_structure,
    }


def summary_json(summary: Summary) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "cells": list(map(cell_json, summary.cells)),
        "parsers": list(map(parser_json, summary.parsers)),
    }
