"""The studies' outcomes of `bbench symmetry`, which results/symmetry.json keeps by name."""

import json
import resource
from collections.abc import Mapping
from typing import Any

import bbench
from committed import RESULTS

FILE = RESULTS / "symmetry.json"
#: By name: the plugin, and the other arguments of `bbench.symmetry`.
Checks = Mapping[str, tuple[str, dict[str, Any]]]


def stored() -> dict[str, dict[str, Any]]:
    return json.loads(FILE.read_text(encoding="utf-8")) if FILE.exists() else {}


def outcome(name: str) -> str:
    """Such as "broken: model". It is empty for a parser that was never checked."""
    found = stored().get(name, {})
    return ": ".join(filter(None, (found.get("outcome"), found.get("where"))))


def only_ties(name: str) -> bool:
    """Whether all that differs is the trees for ties that the check provoked."""
    found = stored().get(name, {})
    return found.get("where") == "parsing" and "equal weights" in found["reason"]


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def check_the_rest(checks: Checks) -> None:
    for name, (plugin, arguments) in checks.items():
        if name not in stored():
            start = _cpu_seconds()
            [found] = bbench.symmetry(plugin, **arguments).as_json()["parsers"]
            found["cpu_seconds"] = round(_cpu_seconds() - start)
            text = json.dumps(stored() | {name: found}, indent=1, ensure_ascii=False)
            FILE.write_text(f"{text}\n", encoding="utf-8")
