"""Print the tables of docs/studies/calibration.md. Every experiment is seeded, so they come out the same.

Usage: .venv/bin/python scripts/calibrate.py [TABLE ...]

The tables are audit, structure, verdicts, power, provisional, twins, fixed, comparisons and sources.
"""

import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from statistics import fmean, median

import audits
import few_seeds
import fixed_systems
import simulation as sim
from bbench.analysis.sources import explain
from bbench.running.experiment import FIRST_LOOK
from bbench.statistics.verdicts import Evidence

EXPERIMENTS = 1000
TWIN_EXPERIMENTS, COMPARISON_EXPERIMENTS, LEANING_AUDITS = 300, 200, 200  # these take longer
CORPORA = ("10 words", "20 words", "mirror")
ALARM = ("left", "right", "asymmetric")
#: Each parser, and the verdicts of it that are counted.
PARSERS: dict[str, tuple[sim.Parse, dict[str, Sequence[str]]]] = {
    "`random-split`": (sim.built_in("random-split"), {"false alarms": ALARM, "`balanced`": ["balanced"]}),
    "fair, frozen": (sim.frozen, {"false alarms": ALARM}),
    "fair, reads ids": (sim.by_ids, {"false alarms": ALARM}),
    "fair, but right seeds fail": (sim.selectively_failing, {"false alarms": ALARM}),
    "LLP 0.55, evenly": (sim.built_in("leaning", lean=0.05), {"`balanced`": ["balanced"]}),
    "LLP 0.55, by a rare mode": (
        sim.built_in("leaning", lean=0.05, mode="rare"),
        {"`balanced`": ["balanced"]},
    ),
    "PRPN's decoder on noise": (sim.prpn_decoder, {"`right`": ["right"]}),
}
#: Each case's parser, whether it is deterministic, its text and the number of sentences.
TWIN_CASES: dict[str, tuple[sim.Parse, bool, sim.Text, int]] = {
    "`random-split`": (sim.built_in("random-split"), False, sim.directed_text, 50),
    "frozen, finds the text's direction": (sim.reads_words, True, sim.directed_text, 50),
    "frozen, an arbitrary tree for each sentence": (sim.hashes_sentences, True, sim.directed_text, 50),
    "each seed leans its own way": (sim.varies_by_seed, False, sim.directed_text, 50),
    "frozen, on text with a repeated caption": (sim.hashes_sentences, True, sim.captioned_text, 200),
    "frozen, an arbitrary lean for each document": (sim.reads_topics, True, sim.documents, 500),
}
_FAIR = sim.built_in("random-split")
_MODES = [sim.built_in("leaning", lean=0.05, mode=mode) for mode in ("even", "rare")]
#: Each case's parsers, their corpus, and what is counted.
COMPARISONS: dict[str, tuple[list[sim.Parse], str, str]] = {
    "four copies of `random-split`": ([_FAIR] * 4, "10 words", "any false difference"),
    "two of PRPN's decoder on noise": ([sim.prpn_decoder] * 2, "10 words", "any false difference"),
    "`random-split`, and the same where right seeds fail": (
        [_FAIR, sim.selectively_failing],
        "10 words",
        "any false difference",
    ),
    "LLP 0.55 evenly, and by a rare mode": (_MODES, "mirror of 25", "a false difference in mean LLP"),
    "`random-split`, and PRPN's decoder on noise": (
        [_FAIR, sim.prpn_decoder],
        "10 words",
        "the true difference",
    ),
}


def share(found: Sequence[Evidence], verdicts: Sequence[str]) -> float:
    return fmean(own.verdict in verdicts for own in found)


def verdicts() -> Iterator[list[str]]:
    yield ["Parser", "Counted", "Corpus", "30 seeds", "100 seeds", "`auto`", "Its median seeds"]
    for name, (parse, counted) in PARSERS.items():
        found = {
            own: list(zip(*sim.experiments(parse, own, EXPERIMENTS, (30, 100, "auto")), strict=True))
            for own in CORPORA
        }
        for label, words in counted.items():
            for where, modes in found.items():
                seeds = median(own.seeds + own.lost for own in modes[-1])
                yield [name, label, where, *(f"{share(own, words):.1%}" for own in modes), f"{seeds:.0f}"]


def _smallest(where: str, seeds: int) -> str:
    """A search with a quarter of the experiments, and then upward with all of them."""

    def power(step: int, count: int) -> float:
        parse = sim.built_in("leaning", lean=step / 200)
        return share([own for [own] in sim.experiments(parse, where, count, [seeds])], ["right"])

    step = bisect_left(range(64), 0.78, key=lambda step: power(step, EXPERIMENTS // 4))
    while (found := power(step, EXPERIMENTS)) < 0.8:
        step += 1
    return f"{0.5 + step / 200:.3f} ({found:.0%})"


def power() -> Iterator[list[str]]:
    yield ["Corpus", "12 seeds", "30 seeds", "100 seeds"]
    for where in CORPORA:
        yield [where, *(_smallest(where, seeds) for seeds in (12, 30, 100))]


def twin_rates(case: str, count: int, sentences: int | None = None, seeds: int = 12) -> list[float]:
    """False alarms, then each interval's coverage. A truth that is not 0 is the mean of all estimates."""
    parse, deterministic, text, usual = TWIN_CASES[case]
    rows, alarms = [], 0
    for number in range(count):
        cell = sim.twin_experiment(parse, number, text, sentences or usual, seeds, deterministic)
        twin, scores = cell.twin, cell.scores
        assert twin and twin.parser and twin.corpus and scores and scores.excess and cell.gap
        alarms += twin.evidence.verdict in ALARM
        rows.append(
            [twin.parser, twin.corpus, scores.f1["sentence"], cell.gap.sentence, scores.excess["sentence"]]
        )
    columns = list(zip(*rows, strict=True))
    truths = [0 if at in (0, 3) else fmean(own.mean for own in column) for at, column in enumerate(columns)]
    covered = (
        fmean(own.interval[0] <= truth <= own.interval[1] for own in column)
        for column, truth in zip(columns, truths, strict=True)
    )
    return [alarms / count, *covered]


def twins() -> Iterator[list[str]]:
    yield [
        "Fair parser",
        "Sentences",
        "False alarms",
        "Own part",
        "Corpus's part",
        "F1",
        "Gap",
        "Excess",
    ]
    for case, (*_, sentences) in TWIN_CASES.items():
        yield [case, str(sentences), *(f"{rate:.1%}" for rate in twin_rates(case, TWIN_EXPERIMENTS))]


def comparison_rates(case: str, count: int, mode: int | str) -> tuple[float, float]:
    """How often a difference is shown for the mean, and how often for the mean or for most seeds."""
    parsers, where, counted = COMPARISONS[case]
    measures = {"llp"} if "LLP" in counted else {"llp", "signed_colless"}
    found = [sim.comparison(parsers, number, mode, where).pairs for number in range(count)]
    return (
        fmean(any(measures & {*pair.differs} for pair in pairs) for pairs in found),
        fmean(any(measures & {*pair.differs, *pair.in_most_seeds} for pair in pairs) for pairs in found),
    )


def comparisons() -> Iterator[list[str]]:
    yield ["Cells", "Counted", "12 seeds", "30 seeds", "`auto`"]
    for case, (_, _, counted) in COMPARISONS.items():
        rates = (comparison_rates(case, COMPARISON_EXPERIMENTS, mode) for mode in (12, 30, "auto"))
        yield [
            case,
            counted,
            *(f"{mean:.1%}" + ("" if "LLP" in counted else f" ({either:.1%})") for mean, either in rates),
        ]


def source_rates(true: str, count: int, mode: int | str) -> tuple[float, float]:
    """How often `explain` names a source that adds nothing, and how often the true one."""
    fair, leaning = sim.built_in("random-split"), sim.prpn_decoder
    stages = ("decoder", "training", "initialisation")
    own, trained, untrained = (leaning if at <= stages.index(true) else fair for at in range(3))
    named = []
    for number in range(count):
        summary = sim.ablation(own, trained, untrained, number, mode)
        [parser] = (each for each in summary.parsers if each.about.id == "own")
        named.append({part.source for part in explain(parser, summary).named})
    return fmean(bool(each - {true}) for each in named), fmean(true in each for each in named)


def named_sources() -> Iterator[list[str]]:
    yield ["The true source", "16 seeds", "30 seeds", "`auto`"]
    for true in ("decoder", "training", "initialisation"):
        rates = (source_rates(true, EXPERIMENTS, mode) for mode in (16, 30, "auto"))
        yield [true, *(f"{right:.1%} / {wrong:.1%}" for wrong, right in rates)]


@cache
def _noise() -> audits.Auditor:
    return audits.Auditor(audits.RANDOM)


def audited() -> Iterator[tuple[str, audits.Auditor]]:
    yield "fair: `random-split`", _noise()
    yield "fair: frozen", audits.Auditor(sim.frozen, reads_words=True)
    yield "fair: reads spellings", audits.Auditor(audits.reads_spellings, reads_words=True)
    yield "fair: one random tree for each length", audits.Auditor(audits.by_length, pool=5 * audits.POOL)
    kinds = audits.kinds() | {
        "long sentences (over 30 words), which is no listed kind": audits.lengths() > 30
    }
    cases = [("even", "", kind) for kind in kinds] + [("rare", " by a rare mode", next(iter(kinds)))]
    for mode, how, kind in cases:
        parse = audits.confined(kinds[kind], mode)
        yield f"LLP 0.55{how} in {kind}", audits.Auditor(parse, elsewhere=audits.RANDOM)


def audit() -> Iterator[list[str]]:
    yield ["Parser", "Passes the audit"]
    for name, auditor in audited():
        count = EXPERIMENTS if name.startswith("fair") else LEANING_AUDITS
        yield [name, f"{fmean(map(auditor.audit, range(count))):.1%}"]


def structure() -> Iterator[list[str]]:
    def row(name: str, seeds: int | str, finds: Callable[[int], bool | None]) -> list[str]:
        counts = Counter(map(finds, range(EXPERIMENTS)))
        return [name, str(seeds), *(f"{counts[answer] / EXPERIMENTS:.1%}" for answer in (True, None, False))]

    yield ["Parser", "Seeds", "Finds structure", "Undecided", "Does not"]
    for name, auditor in {
        "noise: `random-split`": _noise(),
        "splits at marks": audits.Auditor(audits.splits_at_marks, pool=200),
        "gold trees for 8% of the sentences": audits.Auditor(audits.partly_gold(0.08), pool=200),
        "gold trees for 20% of the sentences": audits.Auditor(audits.partly_gold(0.2), pool=200),
    }.items():
        for seeds in (4, FIRST_LOOK):
            yield row(name, seeds, partial(auditor.finds_structure, count=seeds))


TABLES: dict[str, tuple[Callable[[], Iterator[list[str]]], int]] = {  # with their columns of text
    "audit": (audit, 1),
    "structure": (structure, 2),
    "verdicts": (verdicts, 3),
    "power": (power, 1),
    "provisional": (few_seeds.table, 3),
    "twins": (twins, 1),
    "fixed": (fixed_systems.table, 2),
    "comparisons": (comparisons, 2),
    "sources": (named_sources, 1),
}

if __name__ == "__main__":
    for table, texts in (TABLES[name] for name in sys.argv[1:] or TABLES):
        for at, row in enumerate(table()):
            rule = "\n" + "|---" * texts + "|--:" * (len(row) - texts) + "|"
            print("| " + " | ".join(row) + " |" + rule * (at == 0), flush=True)
        print()
