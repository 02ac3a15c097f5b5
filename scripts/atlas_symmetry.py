"""The atlas's table of `bbench symmetry` on each built-in parser.

Usage: .venv/bin/python scripts/atlas_symmetry.py

It checks whichever parsers results/symmetry.json lacks, which needs the authors' repositories.
"""

import re

from committed import Rows, as_markdown
from symmetries import Checks, check_the_rest, only_ties, outcome, stored

_FAIR = {"options": {"decoder": "unbiased"}}
_AUTHORS = {"engine": "upstream"}
CHECKS: Checks = {
    "Compound PCFG": ("pcfg", {}),
    "Neural PCFG": ("pcfg", {"options": {"latent_dim": 0}}),
    "Compound PCFG, published size": ("pcfg", {"size": "published"}),
    "Compound PCFG, authors' code": ("pcfg", _AUTHORS),
    "TN-PCFG": ("tnpcfg", {}),
    "TN-PCFG, fair decoder": ("tnpcfg", _FAIR),
    "DIORA": ("diora", {}),
    "DIORA, small weights": ("diora", {"options": {"init_scale": 0.1}}),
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


def _end(name: str) -> str:
    found = stored()[name]
    if tensor := re.search(r"comes from `(\w+)` at (\S+), which reads (.*?)\.( |$)", found["reason"]):
        return f"`{tensor[1]}` at {tensor[2]}, from {tensor[3]}".replace("_", r"\_")
    if found["where"] == "parsing":
        return "only ties that the check provokes" if only_ties(name) else "trees under its own weights"
    return ""


def _rows() -> Rows:
    yield ["Parser", "Outcome", "What differs first", "CPU seconds"]
    for name in CHECKS:
        yield [name, outcome(name), _end(name), str(stored()[name]["cpu_seconds"])]


def tables() -> dict[str, str]:
    return {"symmetry": as_markdown(_rows(), (0, 1, 2))}


if __name__ == "__main__":
    check_the_rest(CHECKS)
