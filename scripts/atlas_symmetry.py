"""The atlas's table of `bbench symmetry` on each built-in parser.

Usage: .venv/bin/python scripts/atlas_symmetry.py

It checks whichever parsers results/atlas/symmetry.json lacks, which needs the authors' repositories.
"""

import json
import re
import resource
from typing import Any

import bbench
from committed import RESULTS, Rows, as_markdown

FILE = RESULTS / "atlas/symmetry.json"
_FAIR = {"options": {"decoder": "unbiased"}}
_AUTHORS = {"engine": "upstream"}
#: Each row's plugin, and the other arguments of `bbench.symmetry`.
CHECKS: dict[str, tuple[str, dict[str, Any]]] = {
    "Compound PCFG": ("pcfg", {}),
    "Neural PCFG": ("pcfg", {"options": {"latent_dim": 0}}),
    "Compound PCFG, published size": ("pcfg", {"size": "published"}),
    "Compound PCFG, authors' code": ("pcfg", _AUTHORS),
    "TN-PCFG": ("tnpcfg", {}),
    "TN-PCFG, fair decoder": ("tnpcfg", _FAIR),
    "DIORA": ("diora", {}),
    "DIORA, published size": ("diora", {"size": "published"}),
    "DIORA, authors' code": ("diora", _AUTHORS),
    "PRPN": ("prpn", {}),
    "PRPN, fair decoder": ("prpn", _FAIR),
    "PRPN, authors' code": ("prpn", _AUTHORS),
    "URNNG": ("urnng", {}),
    "URNNG, authors' code": ("urnng", _AUTHORS),
    "ON-LSTM": ("onlstm", {}),
    "ON-LSTM, fair decoder": ("onlstm", {"options": {"decoder": "split"}}),
    "StructFormer": ("structformer", {}),
    "StructFormer, fair decoder": ("structformer", _FAIR),
    "Tree-Transformer": ("tree-transformer", {}),
    "Tree-Transformer, fair decoder": ("tree-transformer", _FAIR),
}


def stored() -> dict[str, dict[str, Any]]:
    return json.loads(FILE.read_text(encoding="utf-8")) if FILE.exists() else {}


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def check_the_rest() -> None:
    for name, (plugin, arguments) in CHECKS.items():
        if name not in stored():
            start = _cpu_seconds()
            [found] = bbench.symmetry(plugin, **arguments).as_json()["parsers"]
            found["cpu_seconds"] = round(_cpu_seconds() - start)
            text = json.dumps(stored() | {name: found}, indent=1, ensure_ascii=False)
            FILE.write_text(f"{text}\n", encoding="utf-8")


def _end(found: dict[str, Any]) -> str:
    if tensor := re.search(r"comes from `(\w+)` at (\S+), which reads (.*?)\.( |$)", found["reason"]):
        return f"`{tensor[1]}` at {tensor[2]}, from {tensor[3]}".replace("_", r"\_")
    if found["where"] == "parsing":
        provoked = "equal weights" in found["reason"]
        return "only ties that the check provokes" if provoked else "trees under its own weights"
    return ""


def _rows() -> Rows:
    yield ["Parser", "Outcome", "What differs first", "CPU seconds"]
    checked = stored()
    for name in CHECKS:
        found = checked[name]
        outcome = found["outcome"] + (f": {found['where']}" if found["where"] else "")
        yield [name, outcome, _end(found), str(found["cpu_seconds"])]


def tables() -> dict[str, str]:
    return {"symmetry": as_markdown(_rows(), (0, 1, 2))}


if __name__ == "__main__":
    check_the_rest()
