"""What a report says of how a parser's runs were made, and how to repeat them."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from bbench.analysis.labels import setting
from bbench.analysis.summary import ParserSummary
from bbench.util.wording import counted


def _seed_ranges(seeds: Sequence[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(seeds)), lambda pair: pair[1] - pair[0]):
        first, *rest = (seed for _, seed in run)
        last = rest[-1] if rest else first
        yield f"{first}-{last}" if first else str(last + 1)


def commands(parser: ParserSummary) -> list[str]:
    """Exactly this parser's runs, in as few commands as the flags allow."""
    about, corpora = parser.about, defaultdict(list)
    if about.ensemble:
        named = [word for label in about.options["of"].split(" + ") for word in ("--parser", label)]
        flags = [
            *named,
            "--size",
            str(about.options["size"]),
            *(["--twins"] if about.options["twins"] else []),
        ]
        return [f"bbench ensemble DIR {shlex.join(flags)} --out DIR2"]
    if about.external:
        specs = (["--name", about.plugin, "--corpus", cell.about.corpus] for cell in parser.cells)
        return [f"bbench verdict {shlex.join(each)} FILE..." for each in specs]
    for cell in parser.cells:
        auto = [f"auto:{max(cell.planned[-1] + 1, 8)}"] if cell.lean.evidence.design.sequential else []
        for seeds in auto or _seed_ranges(cell.planned):
            name = cell.about.corpus_name
            corpora[seeds].append(cell.about.corpus + (f",name={name}" if name else ""))
    start = ["bbench", "run", "--plugin", about.plugin_argument]
    start += ["--engine", about.engine, "--epochs", str(about.epochs)]
    start += [word for key in about.changed_options for word in ("--set", setting(key, about.options[key]))]
    for run in parser.cells[0].runs[:1]:
        start += ["--track"] if run.llp_by_epoch else []
        start += [] if run.provenance.device == "cpu" else ["--device", run.provenance.device]
    return [
        shlex.join([*start, "--seeds", seeds, *(word for spec in specs for word in ("--corpus", spec))])
        for seeds, specs in corpora.items()
    ]


def provenance(parser: ParserSummary) -> dict[str, str]:
    """Every distinct value among the parser's runs."""
    if not (runs := [run for cell in parser.cells for run in cell.runs or cell.records[:1]]):
        return {}
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for own in (run.provenance for run in runs):
        versions = own.versions
        if own.worker_versions:  # bbench's own Python and libraries trained nothing
            versions = {name: versions[name] for name in ("bbench", "plugin") if name in versions}
            versions = own.worker_versions | versions
        facts = {
            "Versions": ", ".join(f"{name} {version}" for name, version in sorted(versions.items())),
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
