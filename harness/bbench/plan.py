"""An experiment resolved into cells. Everything that can be refused is refused here, before any training."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bbench.corpus import Corpus
from bbench.digests import digest
from bbench.errors import UsageError, unknown
from bbench.experiment import Experiment
from bbench.options import Options
from bbench.parser import ENGINES, Cost
from bbench.registry import Plugin, installed_plugins, load_plugin
from bbench.specs import load_corpus
from bbench.symmetry import Symmetry, check_symmetry
from bbench.validation import validated


@dataclass(frozen=True)
class Cell:
    """The runs whose identities differ only in the seed. It holds plain data, so any worker can read it."""

    plugin: str
    engine: str
    corpus: Corpus
    symmetry: Symmetry
    options: dict[str, Any]
    epochs: int
    code: str  # a hash of the plugin's results version and, on the authors' code, of the pin and patches
    notes: tuple[str, ...]
    cost: Cost

    @cached_property
    def id(self) -> str:
        """A hash of everything that changes a result but the seed."""
        return digest(
            [self.plugin, self.engine, self.code, self.options, self.epochs, self.corpus.content_hash]
        )


def _chosen_plugins(names: Sequence[str]) -> list[Plugin]:
    if names:
        return [load_plugin(name) for name in dict.fromkeys(names)]
    return [
        found for found in installed_plugins().values() if isinstance(found, Plugin) and found.parser.default
    ]


def _resolved_options(plugins: Sequence[Plugin], settings: Mapping[str, Any]) -> dict[str, Options]:
    models = {plugin.parser.name: plugin.parser.options for plugin in plugins}
    values: dict[str, dict[str, Any]] = {name: {} for name in models}
    for setting in sorted(settings, key=lambda setting: "." in setting):  # "plugin.key" beats "key"
        scope, _, key = setting.rpartition(".")
        if scope and scope not in models:
            load_plugin(scope)  # a misspelt name is refused; a plugin that is not running needs no options
            continue
        candidates = [scope] if scope else list(models)
        takers = [name for name in candidates if key in models[name].model_fields]
        if not takers:
            valid = {field for name in candidates for field in models[name].model_fields}
            raise unknown(f"{' or '.join(candidates)} option", key, valid)
        for name in takers:
            values[name][key] = settings[setting]
    return {name: validated(model, values[name], f"{name} option") for name, model in models.items()}


def _code_hash(plugin: Plugin, engine: str) -> str:
    parser = plugin.parser
    if engine not in parser.engines:
        raise UsageError(f"{parser.name} has no {engine} engine. Choose from: {', '.join(parser.engines)}.")
    if engine == "native":
        return digest([parser.results_version])
    if parser.upstream is None:
        raise UsageError(f"{parser.name} offers the {engine} engine but declares no upstream repository.")
    return digest([parser.results_version, parser.upstream.fingerprint()])


def plan(experiment: Experiment) -> list[Cell]:
    engine = experiment.engine or os.environ.get("BBENCH_ENGINE") or "native"
    if engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)
    if not experiment.corpora:
        raise UsageError('The experiment has no corpus. Add corpora = ["ngram:L=20,M=8"], or pass --corpus.')
    plugins = _chosen_plugins(experiment.plugins)
    options = _resolved_options(plugins, experiment.options)
    code = {plugin.parser.name: _code_hash(plugin, engine) for plugin in plugins}
    corpora = {corpus.content_hash: corpus for corpus in map(load_corpus, experiment.corpora)}
    cells = []
    for corpus in corpora.values():
        symmetry = check_symmetry(corpus)
        for parser in (plugin.parser for plugin in plugins):
            own = options[parser.name]
            cells.append(
                Cell(
                    plugin=parser.name,
                    engine=engine,
                    corpus=corpus,
                    symmetry=symmetry,
                    options=own.model_dump(mode="json"),
                    epochs=experiment.epochs,
                    code=code[parser.name],
                    notes=tuple(parser.check(corpus, own)),
                    cost=parser.cost(corpus, own),
                )
            )
    return cells
