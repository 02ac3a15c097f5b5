"""The paper's five findings, tested on results/reproduction, and that folder's pages and figures."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from math import fsum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import Summary
from bbench.corpora.kinds import weighted
from bbench.statistics.betting import MARGIN, inside_margin
from bbench.statistics.significance import ALPHA, direction, draws_for, holm
from bbench.statistics.verdicts import FEWEST_SEEDS, Evidence, leaning, testable
from bbench.tables.phrases import INDEX_NAMES, verdict_words
from bbench.util.estimates import difference
from bbench.util.wording import mean_and_error, with_interval
from committed import RESULTS, Rows, as_markdown, bbench, load

FOLDER = RESULTS / "reproduction"
PARSERS = ("diora", "prpn", "urnng")
WEIGHTS = (0.2, 0.6, 1, 1.4, 1.8)
SETTINGS = [f"ngram:L={length},M={m}" for length, m in product((10, 20), (2, 5, 8))]
SETTINGS += [f"palindrome:L={length},M={m}" for length, m in product((5, 10), (1, 2, 4))]
NGRAMS, PALINDROMES = SETTINGS[:6], SETTINGS[6:]
FIGURE_2 = "ngram:L=20,M=8"
OTHER_NGRAMS = [setting for setting in NGRAMS if setting != FIGURE_2]
#: Weights for the five cells of a setting: their mean, and their slope as a change from w = 0.2 to 1.8.
MEAN, SLOPE = (0.2,) * 5, (-0.8, -0.4, 0, 0.4, 0.8)
Key = tuple[str, str, float]  # parser, setting and w
Grid = dict[Key, CellSummary]


@dataclass(frozen=True)
class Check:
    what: str
    value: str
    test: str
    holds: bool
    against: float = 1  # the p of a test that points the other way
    fails: bool = False
    aside: bool = False  # it informs, and counts for no outcome

    @property
    def outcome(self) -> str:
        return "reproduced" if self.holds else "contradicted" if self.fails else "undecided"


@dataclass(frozen=True)
class Paired:
    """A weighted sum of one metric over some cells, for each seed that they share."""

    what: str
    values: Sequence[float]

    def test(self, centre: float = 0) -> tuple[float, int]:
        """The sign-flip test's p, and the side of `centre` that the differences lie on."""
        found = direction(np.array(self.values)[:, None] - centre, draws_for(ALPHA / 120))
        return found.p, found.sign

    def beyond(self, centre: float, sign: int) -> float:
        """The p of lying on that side."""
        p, side = self.test(centre)
        return p if side == sign else 1

    def check(self, holds: bool, against: float = 1) -> Check:
        value = with_interval(difference(self.values, (-1, 1)))
        return Check(self.what, value, f"p = {self.test()[0]:.2g}", holds, against)


def corrected(checks: Sequence[Check]) -> list[Check]:
    """One setting can contradict a claim about all, so the more there are, the clearer it must be."""
    rejected = holm([own.against for own in checks])
    return [replace(own, fails=on) for own, on in zip(checks, rejected, strict=True)]


def protocol(summary: Summary) -> Grid:
    """The cells of the paper's protocol that have enough seeds to test."""
    grid: Grid = {}
    for cell in summary.cells:
        first, spec = cell.about, weighted(cell.about.corpus)
        if spec and (first.epochs, first.engine, first.changed_options, spec.N) == (30, "native", [], 3000):
            key = first.plugin, spec.written(weight=False).removesuffix(",N=3000"), float(spec.w)
            if key in product(PARSERS, SETTINGS, WEIGHTS) and testable(cell.lean.evidence):
                if key in grid:
                    sys.exit("The folder holds two results versions of one parser. Remove the older runs.")
                grid[key] = cell
    return grid


def cells(grid: Grid, plugin: str, family: str = "") -> Iterator[tuple[str, CellSummary]]:
    """At w = 1, where the paper makes its first four findings."""
    for (name, setting, w), cell in grid.items():
        if (name, w) == (plugin, 1) and setting.startswith(family):
            yield f"`{setting}`, {cell.seeds} seeds" + ", untrained" * (not cell.trained), cell


def by_verdict(name: str, cell: CellSummary, holds: bool, against: float = 1) -> Check:
    evidence = cell.lean.evidence
    decided = f", by {INDEX_NAMES[evidence.metric]}" * (evidence.verdict == evidence.side)
    return Check(
        name,
        f"LLP {mean_and_error(cell.lean.metrics['llp'])}",
        verdict_words(evidence) + decided,
        holds,
        against,
    )


def lean_right(grid: Grid, plugin: str, family: str = "") -> list[Check]:
    def against(own: Evidence) -> float:
        return {"left": own.direction_p, "balanced": 0}.get(own.verdict, 1)

    named = cells(grid, plugin, family)
    return corrected(
        [
            by_verdict(name, c, c.lean.evidence.verdict == "right", against(c.lean.evidence))
            for name, c in named
        ]
    )


def paired(
    grid: Grid, what: str, metric: str, weights: Mapping[Key, float], centre: float = 0
) -> Iterator[Paired]:
    """Nothing where a cell was not run or a seed was lost, since it might have changed the outcome."""
    if all(key in grid and not grid[key].lean.evidence.lost for key in weights):
        seeds = sorted(set.intersection(*(set(grid[key].lean.samples) for key in weights)))
        values = [
            fsum(
                by * float(getattr(grid[key].lean.samples[seed].mean, metric)) for key, by in weights.items()
            )
            for seed in seeds
        ]
        if len(seeds) >= FEWEST_SEEDS:
            idle = ", untrained" if all(grid[key].idle for key in weights) else ""
            yield Paired(f"{what}, {len(seeds)} seeds{idle}", [round(it - centre, 12) for it in values])


def colless_leads(grid: Grid) -> Iterator[Paired]:
    for setting, rival in product(SETTINGS, ("diora", "prpn")):
        weights: dict[Key, float] = {("urnng", setting, 1): 1, (rival, setting, 1): -1}
        yield from paired(grid, f"Colless minus {rival}'s, `{setting}`", "colless", weights)


def w_effects(grid: Grid, plugin: str, settings: Sequence[str]) -> Iterator[Paired]:
    for setting, metric in product(settings, ("llp", "colless")):
        ends = {(plugin, setting, 1.8): 1, (plugin, setting, 0.2): -1}
        yield from paired(grid, f"{plugin} {metric}, `{setting}`", metric, ends)


def across(plugin: str, settings: Sequence[str], weights: Sequence[float], sign: int = 1) -> dict[Key, float]:
    """Every w, weighted so, in the mean of these settings."""
    by_w = zip(WEIGHTS, weights, strict=True)
    return {(plugin, setting, w): sign * by / len(settings) for w, by in by_w for setting in settings}


def slopes(grid: Grid, plugin: str, settings: Sequence[str], name: str = "") -> Iterator[Paired]:
    """In each setting, or with a `name` in their mean."""
    groups = {name: settings} if name else {f"`{setting}`": [setting] for setting in settings}
    for (where, group), metric in product(groups.items(), ("llp", "colless")):
        yield from paired(grid, f"{plugin} {metric}, slope on {where}", metric, across(plugin, group, SLOPE))


def mean_leans(grid: Grid, plugin: str, groups: Mapping[str, Sequence[str]]) -> Iterator[Paired]:
    """The mean over w is a fair test too, since the corpora at w and 2 − w are each other's reverse."""
    for where, settings in groups.items():
        yield from paired(
            grid, f"LLP minus 0.5 over all w, {where}", "llp", across(plugin, settings, MEAN), 0.5
        )


def urnng_by_window(grid: Grid) -> list[Check]:
    groups = {f"M = {m}": [it for it in NGRAMS if it.endswith(f"M={m}")] for m in (2, 5, 8)}
    gap = across("urnng", groups["M = 5"] + groups["M = 8"], MEAN, -1) | across(
        "urnng", groups["M = 2"], MEAN
    )
    lower = [it.check(False) for it in paired(grid, "LLP at M = 2 minus at M = 5 and 8", "llp", gap)]
    return in_every(mean_leans(grid, "urnng", groups), 1) + [replace(it, aside=True) for it in lower]


def in_some(effects: Iterable[Paired], signs: tuple[int, ...] = (-1, 1)) -> list[Check]:
    effects = list(effects)
    rejected = holm([effect.test()[0] for effect in effects])
    return [it.check(on and it.test()[1] in signs) for it, on in zip(effects, rejected, strict=True)]


def in_every(effects: Iterable[Paired], sign: int) -> list[Check]:
    return corrected([it.check(it.beyond(0, sign) <= ALPHA, it.beyond(0, -sign)) for it in effects])


def all_small(effects: Iterable[Paired]) -> list[Check]:
    return corrected(
        [
            it.check(
                inside_margin(np.array(it.values)[:, None]), min(it.beyond(MARGIN, 1), it.beyond(-MARGIN, -1))
            )
            for it in effects
        ]
    )


def outcome(checks: Sequence[Check], every: bool) -> str:
    """A claim about some setting stays undecided until one shows it. No test here rules it out."""
    if not checks:
        return "not run"
    if not every:
        return "reproduced" if any(check.holds for check in checks) else "undecided"
    if any(check.fails for check in checks):
        return "contradicted"
    return "reproduced" if all(check.holds for check in checks) else "undecided"


class Claim(NamedTuple):
    text: str
    rule: str  # what counts for it
    every: bool  # whether it is about every setting
    checks: list[Check]
    pooled: Sequence[Check] = ()  # across cells; these were chosen after the results were known


def claims(grid: Grid) -> Iterator[Claim]:
    pooled = in_every(mean_leans(grid, "prpn", {f"`{setting}`": [setting] for setting in SETTINGS}), 1)
    yield Claim(
        "1. PRPN leans right in every setting", "verdict is `right`", True, lean_right(grid, "prpn"), pooled
    )
    checks = [
        by_verdict(name, cell, found.within_margin, 1 if found.means_inside else found.direction_p)
        for name, cell in cells(grid, "diora")
        if (found := cell.lean.evidence)
    ]
    rule = "cell is shown to lie inside the margin"
    yield Claim("2. DIORA has LLP ≈ 0.5 in every setting", rule, True, corrected(checks))
    text, checks = "3a. URNNG leans right on every `ngram` setting", lean_right(grid, "urnng", "ngram")
    yield Claim(text, "verdict is `right`", True, checks, urnng_by_window(grid))
    named = list(cells(grid, "urnng", "palindrome"))
    left = [found for found in leaning([cell.lean.evidence for _, cell in named]) if found.verdict == "left"]
    checks = [
        by_verdict(name, cell, cell.lean.evidence in left or cell.lean.evidence.verdict == "balanced")
        for name, cell in named
    ]
    rule = "verdict is `left` or `balanced`"
    yield Claim("3b. On some `palindrome` setting URNNG leans left or not at all", rule, False, checks)
    text = "4. URNNG has the highest Colless index in every setting"
    yield Claim(text, "difference is above 0", True, in_every(colless_leads(grid), 1))
    yield Claim(
        "5a. On `ngram`, w hardly moves DIORA or PRPN",
        f"difference is shown to lie inside ±{MARGIN}, which takes 35 seeds. The p is for a difference of 0",
        True,
        all_small(it for plugin in PARSERS[:2] for it in w_effects(grid, plugin, NGRAMS)),
        all_small(it for plugin in PARSERS[:2] for it in slopes(grid, plugin, NGRAMS, "all six settings")),
    )
    for letter, family, settings in (("b", "ngram", NGRAMS), ("c", "palindrome", PALINDROMES)):
        both = (in_some(effects(grid, "urnng", settings)) for effects in (w_effects, slopes))
        yield Claim(f"5{letter}. w moves URNNG on `{family}`", "difference is off 0", False, *both)
    both = (in_every(effects(grid, "urnng", [FIGURE_2]), -1) for effects in (w_effects, slopes))
    text = f"5d. On `{FIGURE_2}`, URNNG's LLP and Colless fall as w rises"
    yield Claim(text, "difference is below 0", True, *both)
    yield Claim(
        "5e. On some other `ngram` setting, one of them rises with w",
        "difference is above 0",
        False,
        in_some(w_effects(grid, "urnng", OTHER_NGRAMS), (1,)),
        in_some(slopes(grid, "urnng", OTHER_NGRAMS, "the other five settings"), (1,)),
    )


def coverage(grid: Grid) -> Iterator[str]:
    seeds = {key: cell.seeds for key, cell in grid.items()}
    done = sum(run.seed < 30 for cell in grid.values() for run in cell.runs)
    yield f"This covers {done:,} of the paper's 5,400 runs. Seeds of DIORA / PRPN / URNNG:\n"
    yield "| Setting | " + " | ".join(f"w = {w}" for w in WEIGHTS) + " |\n|---" + "|--:" * len(WEIGHTS) + "|"
    for setting in SETTINGS:
        row = (" / ".join(str(seeds.get((name, setting, w), 0)) for name in PARSERS) for w in WEIGHTS)
        yield f"| `{setting}` | " + " | ".join(re.sub("^0 / 0 / 0$", "not run", own) for own in row) + " |"


def tallied(checks: Sequence[Check], every: bool) -> str:
    counted = [check for check in checks if not check.aside]
    held = f"{sum(check.holds for check in counted)} of {len(counted)} checks hold"
    return f"{outcome(counted, every)}: {held}" if counted else ""


def outcomes(grid: Grid) -> Rows:
    yield ["The paper's finding", "Cell by cell", "Pooled, after the fact"]
    for claim in claims(grid):
        yield [
            claim.text,
            tallied(claim.checks, claim.every) or "not run",
            tallied(claim.pooled, claim.every),
        ]


def listed(checks: Sequence[Check]) -> str:
    rows = ([check.what, check.value, check.test, "" if check.aside else check.outcome] for check in checks)
    return as_markdown([["Check", "Value", "Test", "Outcome"], *rows], (0, 2, 3))


def findings(grid: Grid) -> str:
    lines = [
        "# The paper's findings, tested\n",
        "`scripts/rebuild.py` writes this page from the records.",
        "It uses [bbench's own tests](../../docs/method.md).",
        "Differences are paired by seed, and take the same sign-flip test and the same test of a margin as a",
        f"verdict does. The sign-flip test counts at p ≤ {ALPHA}, as it does there.",
        "Holm's correction applies wherever one setting could settle a claim: to show one",
        "that is about some setting, and to contradict one that is about all.",
        "± is one standard error, and brackets hold a 95% t interval.\n",
        "The paper makes findings 1 to 4 at w = 1 alone, so they are tested there.",
        "The **pooled** checks take one value for each seed across cells: the mean over w, or the slope in",
        "w, scaled to the step from 0.2 to 1.8. They were chosen after the results were known, so they are",
        "weaker evidence than their p-values say.\n",
        as_markdown(outcomes(grid)),
        "\n## What was run\n",
        *coverage(grid),
    ]
    for claim in (each for each in claims(grid) if each.checks):
        effect = " Values are at w = 1.8 minus at w = 0.2." if claim.text.startswith("5") else ""
        rule = f"It holds if {'every' if claim.every else 'some'} {claim.rule}.{effect}\n"
        lines += [f"\n## {claim.text}\n", rule, listed(claim.checks)]
        lines += ["\nPooled, after the fact:\n", listed(claim.pooled)] if claim.pooled else []
    return "\n".join(lines) + "\n"


@cache
def committed() -> Grid:
    return protocol(load(FOLDER))


def tables() -> dict[str, str]:
    return {"findings": as_markdown(outcomes(committed()))}


def pages() -> dict[Path, str]:
    table = bbench("summary", FOLDER, "--full", "--format", "markdown")
    return {FOLDER / "findings.md": findings(committed()), FOLDER / "table.md": table}


def draw() -> None:
    bbench("report", FOLDER)
