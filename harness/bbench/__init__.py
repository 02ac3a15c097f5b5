"""Does an unsupervised constituency parser lean left or right by itself?

The names here are the public API. They load on first use, so that `bbench --help` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bbench import decoders as decoders
    from bbench.api.averaging import average_files as average_files
    from bbench.api.experiments import ensemble as ensemble
    from bbench.api.experiments import run as run
    from bbench.api.experiments import verdict as verdict
    from bbench.api.results import Results as Results
    from bbench.api.results import load_results as load_results
    from bbench.api.results import pack as pack
    from bbench.authoring.decoder_check import check_decoder as check_decoder
    from bbench.corpora.corpus import Corpus as Corpus
    from bbench.corpora.corpus import Sentence as Sentence
    from bbench.corpora.kinds import load_corpus as load_corpus
    from bbench.corpora.symmetry import Symmetry as Symmetry
    from bbench.corpora.symmetry import check_symmetry as check_symmetry
    from bbench.errors import RunError as RunError
    from bbench.errors import UsageError as UsageError
    from bbench.plugin.encoders.encoder import Encoder as Encoder
    from bbench.plugin.encoders.opening import EncoderRequest as EncoderRequest
    from bbench.plugin.encoders.vectors import cached_vectors as cached_vectors
    from bbench.plugin.hookspecs import hookimpl as hookimpl
    from bbench.plugin.options import PARSE_ONLY as PARSE_ONLY
    from bbench.plugin.options import Options as Options
    from bbench.plugin.parser import API_VERSION as API_VERSION
    from bbench.plugin.parser import Checkpoint as Checkpoint
    from bbench.plugin.parser import Cost as Cost
    from bbench.plugin.parser import Parser as Parser
    from bbench.plugin.parser import Run as Run
    from bbench.probing.api import bottleneck as bottleneck
    from bbench.probing.api import probe as probe
    from bbench.probing.results import TrialResults as TrialResults
    from bbench.symmetry_check.api import symmetry as symmetry
    from bbench.tables.model import Table as Table
    from bbench.tables.showing import render as render
    from bbench.trees.formats.parse import Parse as Parse
    from bbench.trees.formats.reader import read_trees as read_trees
    from bbench.trees.measuring import Measurement as Measurement
    from bbench.trees.measuring import measure as measure
    from bbench.trees.metrics import Shape as Shape
    from bbench.trees.metrics import shape as shape
    from bbench.trees.tree import Tree as Tree
    from bbench.util.listener import Listener as Listener

_NAMES = {
    "api.averaging": "average_files",
    "api.experiments": "ensemble run verdict",
    "api.results": "Results load_results pack",
    "authoring.decoder_check": "check_decoder",
    "corpora.corpus": "Corpus Sentence",
    "corpora.kinds": "load_corpus",
    "corpora.symmetry": "Symmetry check_symmetry",
    "errors": "RunError UsageError",
    "plugin.encoders.encoder": "Encoder",
    "plugin.encoders.opening": "EncoderRequest",
    "plugin.encoders.vectors": "cached_vectors",
    "plugin.hookspecs": "hookimpl",
    "plugin.options": "PARSE_ONLY Options",
    "plugin.parser": "API_VERSION Checkpoint Cost Parser Run",
    "probing.api": "bottleneck probe",
    "probing.results": "TrialResults",
    "symmetry_check.api": "symmetry",
    "tables.model": "Table",
    "tables.showing": "render",
    "trees.formats.parse": "Parse",
    "trees.formats.reader": "read_trees",
    "trees.measuring": "Measurement measure",
    "trees.metrics": "Shape shape",
    "trees.tree": "Tree",
    "util.listener": "Listener",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "decoders":
        return import_module("bbench.decoders")
    if name not in _HOMES:
        raise AttributeError(f"module 'bbench' has no attribute {name!r}")
    return getattr(import_module(f"bbench.{_HOMES[name]}"), name)
