"""Print the tables of docs/studies/field.md from the published predictions, in about two CPU minutes.

Usage: .venv/bin/python scripts/field.py CLONE

CLONE is https://github.com/MANGA-UOFA/ED4UCP at 15a77327114a7c26ece85fd58379523bf0f04137.
Its text is licensed, so only figures are printed.
"""

import csv
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from bbench import Parse, Tree, UsageError, decoders, shape
from bbench.trees.alignment import Alignment
from bbench.trees.formats.reader import Reader
from bbench.trees.scoring import Scorer
from bbench.util.estimates import difference, first_copies
from bbench.util.seeding import stream
from committed import Rows, as_markdown

#: The repository's folders, with the names that papers use.
PARSERS = {
    "OrderedNeurons": "ON-LSTM",
    "NeuralPCFG": "Neural PCFG",
    "CompoundPCFG": "Compound PCFG",
    "DIORA": "DIORA",
    "S-DIORA": "S-DIORA",
    "ConTest": "ConTest",
    "ContexDistort": "ContextDistort",
}
DRAWS = 4  # of the fair ties, for each run
Pairs = list[tuple[Parse, Parse]]  # each prediction, with its gold tree


class Run(NamedTuple):
    f1: float
    same_shape: float
    excess: float
    llp: float | None
    signed_colless: float
    by_sentence: Sequence[float]  # F1


@cache
def read(folder: Path, name: str) -> Pairs:
    files = (Reader(folder / part / "test.txt", None, "") for part in (name, "Gold"))
    return list(Alignment(next(files), next(files), "penn"))


def trees_of(pairs: Pairs) -> list[Tree]:
    return [parse.tree for parse, _ in pairs if parse.tree]


def with_trees(pairs: Pairs, trees: Sequence[Tree]) -> Pairs:
    return [(replace(gold, tree=tree, nodes=()), gold) for (_, gold), tree in zip(pairs, trees, strict=True)]


def scored(pairs: Pairs) -> Run:
    scorer, shapes = Scorer(published=True), list(filter(None, map(shape, trees_of(pairs))))
    for pair in pairs:
        scorer.add(*pair)
    found, llps = scorer.fields(), [float(it.llp) for it in shapes if it.llp is not None]
    return Run(
        found["f1"].sentence,
        found["baselines"]["same-shape"].sentence,
        found["excess"]["sentence"].mean,
        fmean(llps) if len(llps) == len(shapes) else None,
        fmean(it.signed_colless for it in shapes),
        scorer.tally.by_sentence,
    )


def row(label: str, runs: Sequence[Run], spread: bool = True) -> list[str]:
    def column(name: str, scale: int, form: str) -> str:
        if None in (values := [getattr(run, name) for run in runs]):
            return ""
        deviation = f" ± {scale * stdev(values):{form[-3:]}}" if spread and len(runs) > 1 else ""
        return f"{scale * fmean(values):{form}}{deviation}".replace("-", "−")

    points = (column(name, 100, "z.1f") for name in ("f1", "same_shape", "excess"))
    return [label, *points, column("llp", 1, ".3f"), column("signed_colless", 1, "+.3f")]


_HEADINGS = ["F1", "Same shape", "Excess", "LLP", "Signed Colless"]


def parsers(folder: Path, teams: Sequence[dict[str, str]]) -> Rows:
    yield ["Trees", *_HEADINGS]
    for name, label in PARSERS.items():
        yield row(label, [scored(read(folder, f"{name}/{team[name]}")) for team in teams])
    yield row("their ensemble", [scored(read(folder, f"MBRgen/Run{team['Run']}")) for team in teams])
    gold, rng = read(folder, "Gold"), stream(0, "binarising")
    yield row("gold", [scored(gold)])
    binary = [decoders.average([tree], rng) for tree in trees_of(gold)]
    yield row("gold, binarised at random", [scored(with_trees(gold, binary))])
    right = [Tree.from_splits(tree.length, lambda start, _: start + 1) for tree in binary]
    yield row("right-branching", [scored(with_trees(gold, right))])


def _averaged(folder: Path, team: dict[str, str]) -> Iterator[tuple[str, list[Tree]]]:
    voters = list(zip(*(trees_of(read(folder, f"{name}/{team[name]}")) for name in PARSERS), strict=True))
    rules = [("leftmost", min), *[("fair", stream(int(team["Run"]), "ties"))] * DRAWS, ("rightmost", max)]
    for name, rule in rules:
        yield name, [decoders.average(trees, rule) for trees in voters]  # type: ignore[arg-type]


def tie_rules(folder: Path, teams: Sequence[dict[str, str]]) -> Rows:
    """The last row is for the text."""
    gold = read(folder, "Gold")
    runs: dict[str, list[Run]] = {"leftmost": [], "fair": [], "rightmost": []}
    same = tied = 0
    for team in teams:
        for name, trees in _averaged(folder, team):
            runs[name].append(scored(with_trees(gold, trees)))
            if name == "leftmost":
                published = trees_of(read(folder, f"MBRgen/Run{team['Run']}"))
                same += sum(ours == theirs for ours, theirs in zip(trees, published, strict=True))
                tied += sum(bool(tree.ties) for tree in trees)
    fair = np.array([run.by_sentence for run in runs["fair"]]).reshape(len(teams), DRAWS, -1).mean(axis=1)
    distinct = first_copies([hash(parse.words) for _, parse in gold if len(parse.words) > 1])
    yield ["Ties go to", *_HEADINGS, "F1 minus fair [95%]"]
    for name, found in runs.items():
        gain = ""
        if name != "fair":
            gains = np.array([run.by_sentence for run in found]) - fair
            over_both = difference(gains[:, distinct], (-1, 1), mean=float(gains.mean()))
            low, high = over_both.interval or (-1, 1)
            gain = f"{100 * over_both.mean:+.2f} [{100 * low:+.2f}, {100 * high:+.2f}]".replace("-", "−")
        yield [*row("chance" if name == "fair" else f"the {name} split", found, spread=False), gain]
    count = len(teams) * len(gold)
    yield [
        f"Of {count:,} trees, {tied:,} have a tie, and {same:,} by the leftmost split are the published ones."
    ]


def main(clone: Path) -> None:
    if not (guide := clone / "experiments/table6_guide.csv").is_file():
        raise UsageError(f"There is no {guide}. Name a clone of ED4UCP.")
    teams = list(csv.DictReader(guide.read_text(encoding="utf-8").splitlines()))
    print(as_markdown(parsers(guide.parent, teams), [0]), end="\n\n", flush=True)
    *table, [counts] = tie_rules(guide.parent, teams)
    print(as_markdown(table, [0]), counts, sep="\n\n")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
    except UsageError as error:
        sys.exit(str(error))
