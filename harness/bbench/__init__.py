"""Does an unsupervised constituency parser lean left or right by itself?

The names here are the public API. They load on first use, so that `bbench --help` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bbench.corpus import Corpus as Corpus
    from bbench.corpus import Sentence as Sentence
    from bbench.errors import RunError as RunError
    from bbench.errors import UsageError as UsageError
    from bbench.hookspecs import hookimpl as hookimpl
    from bbench.metrics import Shape as Shape
    from bbench.metrics import shape as shape
    from bbench.options import Options as Options
    from bbench.parser import Checkpoint as Checkpoint
    from bbench.parser import Cost as Cost
    from bbench.parser import Parser as Parser
    from bbench.parser import Run as Run
    from bbench.specs import load_corpus as load_corpus
    from bbench.trees import Tree as Tree

_HOMES = {
    "Checkpoint": "parser",
    "Corpus": "corpus",
    "Cost": "parser",
    "Options": "options",
    "Parser": "parser",
    "Run": "parser",
    "RunError": "errors",
    "Sentence": "corpus",
    "Shape": "metrics",
    "Tree": "trees",
    "UsageError": "errors",
    "hookimpl": "hookspecs",
    "load_corpus": "specs",
    "shape": "metrics",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bbench' has no attribute {name!r}")
    return getattr(import_module(f"bbench.{_HOMES[name]}"), name)
