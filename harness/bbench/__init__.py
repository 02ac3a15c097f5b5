"""Does an unsupervised constituency parser lean left or right by itself?

The names here are the public API. They load on first use, so that `bbench --help` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bbench.api import Results as Results
    from bbench.api import load_results as load_results
    from bbench.api import run as run
    from bbench.corpus import Corpus as Corpus
    from bbench.corpus import Sentence as Sentence
    from bbench.encoder import Encoder as Encoder
    from bbench.encoder import EncoderRequest as EncoderRequest
    from bbench.errors import RunError as RunError
    from bbench.errors import UsageError as UsageError
    from bbench.hookspecs import hookimpl as hookimpl
    from bbench.metrics import Shape as Shape
    from bbench.metrics import shape as shape
    from bbench.options import Options as Options
    from bbench.parser import API_VERSION as API_VERSION
    from bbench.parser import Checkpoint as Checkpoint
    from bbench.parser import Cost as Cost
    from bbench.parser import Parser as Parser
    from bbench.parser import Run as Run
    from bbench.specs import load_corpus as load_corpus
    from bbench.symmetry import Symmetry as Symmetry
    from bbench.symmetry import check_symmetry as check_symmetry
    from bbench.treebanks.measuring import Measurement as Measurement
    from bbench.treebanks.measuring import measure as measure
    from bbench.treebanks.parse import Parse as Parse
    from bbench.treebanks.reader import read_trees as read_trees
    from bbench.trees import Tree as Tree

_HOMES = {
    "API_VERSION": "parser",
    "Checkpoint": "parser",
    "Corpus": "corpus",
    "Cost": "parser",
    "Encoder": "encoder",
    "EncoderRequest": "encoder",
    "Measurement": "treebanks.measuring",
    "Options": "options",
    "Parse": "treebanks.parse",
    "Parser": "parser",
    "Results": "api",
    "Run": "parser",
    "RunError": "errors",
    "Sentence": "corpus",
    "Shape": "metrics",
    "Symmetry": "symmetry",
    "Tree": "trees",
    "UsageError": "errors",
    "check_symmetry": "symmetry",
    "hookimpl": "hookspecs",
    "load_corpus": "specs",
    "load_results": "api",
    "measure": "treebanks.measuring",
    "read_trees": "treebanks.reader",
    "run": "api",
    "shape": "metrics",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bbench' has no attribute {name!r}")
    return getattr(import_module(f"bbench.{_HOMES[name]}"), name)
