"""Rebuild the committed figures and tables from the committed records, and test the paper's five findings.

Usage: .venv/bin/python scripts/findings.py [FOLDER]
"""

import re
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd
from scipy.stats import t, ttest_ind

import bbench

PARSERS = ("diora", "prpn", "urnng")
WEIGHTS = (0.2, 0.6, 1, 1.4, 1.8)
SETTINGS = [f"ngram:L={length},M={m}" for length, m in product((10, 20), (2, 5, 8))]
SETTINGS += [f"palindrome:L={length},M={m}" for length, m in product((5, 10), (1, 2, 4))]
FIGURE_2 = "ngram:L=20,M=8"
FEWEST_SEEDS = 7
NEAR_HALF = 0.05  # as for the verdict `balanced`
SMALL_EFFECT = 0.1  # "hardly moves", from w = 0.2 to w = 1.8


@dataclass(frozen=True)
class Check:
    what: str
    mean: float
    low: float
    high: float
    holds: bool
    fails: bool

    @property
    def outcome(self) -> str:
        return "reproduced" if self.holds else "contradicted" if self.fails else "undecided"


def interval(values: "pd.Series[float]", chances: int = 1) -> tuple[float, float, float]:
    """A claim about some setting has one chance in each, so Bonferroni's correction widens its intervals."""
    mean, reach = values.mean(), t.ppf(1 - 0.025 / chances, len(values) - 1) * values.sem()
    return mean, mean - reach, mean + reach


def above(what: str, line: float, mean: float, low: float, high: float) -> Check:
    return Check(what, mean, low, high, holds=low > line, fails=high < line)


def below(what: str, line: float, mean: float, low: float, high: float) -> Check:
    return Check(what, mean, low, high, holds=high < line, fails=low > line)


def near(what: str, centre: float, margin: float, mean: float, low: float, high: float) -> Check:
    first, last = centre - margin, centre + margin
    return Check(what, mean, low, high, holds=first < low and high < last, fails=low > last or high < first)


def protocol_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """The successful runs of the paper's protocol, in cells with enough seeds to test."""
    found = runs.corpus.str.extract(r"^(?P<setting>.*),w=(?P<w>[\d.]+),N=3000$")
    runs = runs.assign(setting=found.setting, w=found.w.astype(float))
    runs = runs[runs.plugin.isin(PARSERS) & runs.setting.isin(SETTINGS) & runs.w.isin(WEIGHTS)]
    runs = runs[(runs.status == "ok") & (runs.epochs == 30) & (runs.engine == "native")]
    runs = runs[runs.changed_options.str.len() == 0]
    if (runs.groupby(["plugin", "corpus"]).cell.nunique() > 1).any():
        sys.exit("The folder holds two results versions of one parser. Remove the older runs.")
    return runs[runs.groupby("cell").seed.transform("size") >= FEWEST_SEEDS]


def cells(runs: pd.DataFrame, plugin: str, family: str = "") -> Iterator[tuple[str, pd.DataFrame]]:
    own = runs[(runs.plugin == plugin) & runs.setting.str.startswith(family)]
    for _, cell in own.groupby(["setting", "w"]):
        note = "" if cell.steps.any() else ", untrained"
        yield f"`{cell.setting.iloc[0]},w={cell.w.iloc[0]:g}`, {len(cell)} seeds{note}", cell


def colless_leads(runs: pd.DataFrame) -> Iterator[Check]:
    for name, cell in cells(runs, "urnng"):
        for rival in ("diora", "prpn"):
            other = runs[(runs.plugin == rival) & (runs.corpus == cell.corpus.iloc[0])].colless
            if len(other):
                low, high = ttest_ind(cell.colless, other, equal_var=False).confidence_interval()
                yield above(
                    f"Colless minus {rival}'s, {name}", 0, cell.colless.mean() - other.mean(), low, high
                )


def w_effects(runs: pd.DataFrame, plugin: str, family: str = "") -> Iterator[tuple[str, "pd.Series[float]"]]:
    """Each metric at w = 1.8 minus at w = 0.2, paired by seed."""
    for setting, own in runs[(runs.plugin == plugin) & runs.setting.str.startswith(family)].groupby(
        "setting"
    ):
        for metric in ("llp", "colless"):
            by_w = own.pivot(index="seed", columns="w", values=metric).reindex(columns=[0.2, 1.8]).dropna()
            if len(by_w) >= FEWEST_SEEDS:
                yield f"{plugin} {metric}, `{setting}`, {len(by_w)} seeds", by_w[1.8] - by_w[0.2]


def outcome(checks: Sequence[Check], every: bool) -> str:
    """A claim about some setting cannot be contradicted by part of the grid, so it stays undecided."""
    if not checks:
        return "not run"
    if not every:
        return "reproduced" if any(check.holds for check in checks) else "undecided"
    if any(check.fails for check in checks):
        return "contradicted"
    return "reproduced" if all(check.holds for check in checks) else "undecided"


def claims(runs: pd.DataFrame) -> Iterator[tuple[str, str, bool, list[Check]]]:
    """Each claim, what counts for it, whether it is about every setting, and its checks."""

    def llps(plugin: str, family: str = "") -> list[tuple[str, "pd.Series[float]"]]:
        return [(f"LLP, {name}", cell.llp) for name, cell in cells(runs, plugin, family)]

    def some(
        found: Iterable[tuple[str, "pd.Series[float]"]], holds: Callable[[float, float], bool]
    ) -> list[Check]:
        listed = list(found)
        values = [(name, interval(own, len(listed))) for name, own in listed]
        return [Check(name, *value, holds=holds(*value[1:]), fails=False) for name, value in values]

    checks = [above(name, 0.5, *interval(own)) for name, own in llps("prpn")]
    yield "1. PRPN has LLP > 0.5 in every setting", "above 0.5", True, checks
    checks = [near(name, 0.5, NEAR_HALF, *interval(own)) for name, own in llps("diora")]
    yield "2. DIORA has LLP ≈ 0.5 in every setting", f"inside 0.5 ± {NEAR_HALF}", True, checks
    checks = [above(name, 0.5, *interval(own)) for name, own in llps("urnng", "ngram")]
    yield "3a. URNNG leans right on every `ngram` setting", "above 0.5", True, checks
    checks = some(llps("urnng", "palindrome"), lambda low, high: low <= 0.5 and high < 0.5 + NEAR_HALF)
    rule = f"below {0.5 + NEAR_HALF}, and not wholly above 0.5"
    yield "3b. On some `palindrome` setting URNNG leans left or not at all", rule, False, checks
    yield "4. URNNG has the highest Colless index on every corpus", "above 0", True, list(colless_leads(runs))
    effects = [*w_effects(runs, "diora"), *w_effects(runs, "prpn")]
    checks = [near(name, 0, SMALL_EFFECT, *interval(own)) for name, own in effects]
    yield "5a. w hardly moves DIORA or PRPN", f"inside ±{SMALL_EFFECT}", True, checks
    for letter, family in zip("bc", ("ngram", "palindrome"), strict=True):
        checks = some(w_effects(runs, "urnng", family), lambda low, high: low > 0 or high < 0)
        yield f"5{letter}. w moves URNNG on `{family}`", "off 0", False, checks
    checks = [below(name, 0, *interval(own)) for name, own in w_effects(runs, "urnng", FIGURE_2)]
    yield "5d. In Figure 2, URNNG's LLP and Colless fall as w rises", "below 0", True, checks
    checks = some(w_effects(runs[runs.setting != FIGURE_2], "urnng", "ngram"), lambda low, high: low > 0)
    yield "5e. In some other `ngram` setting they rise", "above 0", False, checks


def coverage(runs: pd.DataFrame) -> Iterator[str]:
    counted = runs.groupby(["setting", "w", "plugin"]).size()
    done = len(runs[runs.seed < 30])
    yield f"This covers {done:,} of the paper's 5,400 runs. Seeds of DIORA / PRPN / URNNG:\n"
    yield "| Setting | " + " | ".join(f"w = {w}" for w in WEIGHTS) + " |\n|---" + "|--:" * len(WEIGHTS) + "|"
    for setting in SETTINGS:
        seeds = (" / ".join(str(counted.get((setting, w, name), 0)) for name in PARSERS) for w in WEIGHTS)
        yield f"| `{setting}` | " + " | ".join(re.sub("^0 / 0 / 0$", "not run", own) for own in seeds) + " |"


def findings(runs: pd.DataFrame) -> str:
    tested = list(claims(runs))
    lines = [
        "# The paper's findings, tested\n",
        "`scripts/findings.py` writes this page from the records. Intervals are 95%, over seeds, with",
        "Bonferroni's correction where a claim is about some setting. An outcome speaks only for the cells",
        "that were run.\n",
        "| Finding | Outcome | Checks that hold |\n|---|---|--:|",
        *(
            f"| {claim} | {outcome(checks, every)} | {sum(c.holds for c in checks)} of {len(checks)} |"
            for claim, _, every, checks in tested
        ),
        "\n## What was run\n",
        *coverage(runs),
    ]
    for claim, rule, every, checks in (each for each in tested if each[3]):
        effect = " Values are at w = 1.8 minus at w = 0.2." * claim.startswith("5")
        lines += [
            f"\n## {claim}\n",
            f"It holds if {'every' if every else 'some'} interval lies {rule}.{effect}\n",
        ]
        lines.append("| Check | Value | Interval | Outcome |\n|---|--:|--:|---|")
        lines += [f"| {c.what} | {c.mean:.3f} | {c.low:.3f} to {c.high:.3f} | {c.outcome} |" for c in checks]
    return "\n".join(lines) + "\n"


def main(folder: Path) -> None:
    warnings.filterwarnings("ignore", "Precision loss")  # in a cell whose seeds all have one Colless index
    command = [sys.executable, "-m", "bbench"]
    subprocess.run([*command, "report", folder], check=True)
    (folder / "table.md").write_bytes(
        subprocess.check_output([*command, "summary", folder, "--format", "markdown"])
    )
    text = findings(protocol_runs(bbench.load_results(folder).runs()))
    (folder / "findings.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]))
    else:
        committed = Path(__file__).parents[1] / "results"
        main(committed / "reproduction")
        subprocess.run([sys.executable, "-m", "bbench", "report", committed / "controls"], check=True)
