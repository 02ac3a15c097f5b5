"""What a report says in words: each parser's verdict with its evidence, and how to repeat the runs."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from bbench.report.outline import Series
from bbench.results.records import Record
from bbench.statistics.summary import CellSummary
from bbench.statistics.verdicts import FEWEST_SEEDS
from bbench.util.wording import counted, mean_and_error

_CLAIMS = {
    "left": "leans left",
    "right": "leans right",
    "mixed": "leans left on some corpora and right on others",
    "asymmetric": "favours some trees over their mirror images",
    "balanced": "is balanced",
    "undecided": "is undecided",
}


def _range(values: Sequence[float], form: str) -> str:
    low, high = format(min(values), form), format(max(values), form)
    return low if low == high else f"{low} to {high}"


def _evidence(cells: Sequence[CellSummary], verdict: str) -> str:
    metric = "llp" if all(cell.evidence.metric == "llp" for cell in cells) else "signed_colless"
    name = "LLP" if metric == "llp" else "signed Colless"
    if len(cells) == 1:
        value = f"{name} {mean_and_error(cells[0].metrics[metric])} on {cells[0].first.corpus}"
    else:
        means = _range([cell.metrics[metric].mean or 0 for cell in cells], "z.2f")
        value = f"{name} {means} on {len(cells)} symmetric corpora"
    seeds = _range([cell.seeds for cell in cells], ",")
    test = "mirror" if verdict == "asymmetric" else "direction"
    p = min(cell.evidence.mirror_p if test == "mirror" else cell.evidence.direction_p for cell in cells)
    bound = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
    smallest = "smallest uncorrected " * (len(cells) > 1)
    unit = "seed" + "s" * (seeds != "1") + " each" * (len(cells) > 1)
    return f"{value}, with {seeds} {unit} ({test} test: {smallest}{bound})"


def finding(series: Series) -> str:
    """The rest of a sentence that begins with the parser's label."""
    parser = series.parser
    cells = parser.tested or [cell for cell in parser.symmetric if cell.shapes]
    if not cells:
        return "has no verdict: it has no measured run on a symmetric corpus."
    clauses = [f"{_CLAIMS[parser.verdict]}: {_evidence(cells, parser.verdict)}"]
    if parser.verdict == "asymmetric":
        clauses.append(
            "it has no lean"
            if all(cell.evidence.within_margin for cell in cells)
            else "whether it leans is undecided"
        )
    clauses += parser.caveats if parser.tested else [f"a verdict takes at least {FEWEST_SEEDS} seeds"]
    if idle := sum(not cell.trained for cell in cells):
        clauses.append("it took no training step" + (f" on {idle} of them" if idle < len(cells) else ""))
    if all(cell.one_outcome for cell in cells):
        clauses.append("every seed gave the same trees")
    return "; ".join(clauses) + "."


def _seed_ranges(seeds: Sequence[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(seeds)), lambda pair: pair[1] - pair[0]):
        first, *rest = (seed for _, seed in run)
        last = rest[-1] if rest else first
        yield f"{first}-{last}" if first else str(last + 1)


def _plugin_flag(record: Record) -> str:
    provider = record.provenance.versions.get("plugin", "")
    return f"./{provider}" if provider.endswith((".py", ".toml")) else record.plugin


def commands(series: Series) -> list[str]:
    """Exactly this parser's runs, in as few commands as the flags allow."""
    first, corpora = series.parser.first, defaultdict(list)
    for cell in series.parser.cells:
        for seeds in _seed_ranges([*(run.seed for run in cell.runs), *cell.errors]):
            corpora[seeds].append(cell.first.corpus)
    start = [
        "bbench",
        "run",
        "--plugin",
        _plugin_flag(first),
        "--engine",
        first.engine,
        "--epochs",
        str(first.epochs),
    ]
    for key in first.changed_options:
        start += ["--set", f"{key}={first.options[key]}"]
    if first.provenance.device != "cpu":
        start += ["--device", first.provenance.device]
    return [
        shlex.join([*start, "--seeds", seeds, *(word for spec in specs for word in ("--corpus", spec))])
        for seeds, specs in corpora.items()
    ]


def provenance(series: Series) -> dict[str, str]:
    """Every distinct value among the parser's runs."""
    runs = [run for cell in series.parser.cells for run in cell.runs or [cell.first]]
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for own in (run.provenance for run in runs):
        facts = {
            "Versions": ", ".join(f"{name} {version}" for name, version in own.versions.items()),
            "Results version": str(own.results_version),
            "Device": own.device,
            "Pin": own.pin and " at ".join(own.pin.values()),
            "Patches": ", ".join(own.patches),
            "Image": own.image,
        }
        for name, value in facts.items():
            if value:
                found[name][str(value)] = None
    days = sorted(run.provenance.finished_at[:10] for run in runs)
    return {name: "; ".join(values) for name, values in found.items()} | {
        "Options": ", ".join(f"{key}={value}" for key, value in runs[0].options.items()),
        "Runs": f"{counted(len(runs), 'run')}, {sum(run.cpu_seconds for run in runs):,.0f} CPU seconds",
        "Finished": " to ".join(dict.fromkeys([days[0], days[-1]])),
    }
