"""An experiment resolved into cells. Everything that can be refused is refused here, before any training."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from bbench.corpora.corpus import MAX_SENTENCE_WORDS, Corpus
from bbench.corpora.symmetry import Symmetry, check_symmetry
from bbench.errors import UsageError, unknown
from bbench.plugin.files import neighbours
from bbench.plugin.options import Options, parse_only
from bbench.plugin.parser import ENGINES
from bbench.plugin.registry import Plugin, default_names, explained, forget_plugins, load_plugin
from bbench.results.plans import Declared
from bbench.results.records import Naming
from bbench.running.cell import Cell
from bbench.running.experiment import Experiment
from bbench.running.identity import code_hash
from bbench.running.options import ablations, resolved_options
from bbench.util.digests import digest


def _refuse_clashes(plugins: Sequence[Plugin]) -> None:
    for one, other in combinations(plugins, 2):
        both = f"{one.source} and {other.source}"
        if one.parser.name == other.parser.name:
            raise UsageError(f"{both} both call themselves {one.parser.name!r}. Rename one.")
        first, second = Path(one.source), Path(other.source)
        if first.suffix == second.suffix == ".py" and first.parent != second.parent:
            for name in sorted(neighbours(first).keys() & neighbours(second).keys()):
                raise UsageError(
                    f"{both} each import their own {name!r}, and one process can hold only one. "
                    "Run them in two commands, with the same --out."
                )


def _chosen_plugins(names: Sequence[str]) -> list[Plugin]:
    if names:
        plugins = list({plugin.source: plugin for plugin in map(load_plugin, names)}.values())
        _refuse_clashes(plugins)
        return plugins
    return [load_plugin(name) for name in default_names()]


def make_cell(
    plugin: Plugin, engine: str, corpus: Corpus, symmetry: Symmetry, options: Options, epochs: int
) -> Cell:
    parser = plugin.parser
    try:
        with redirect_stdout(sys.stderr):
            notes, cost = parser.check(corpus, options) or (), parser.cost(corpus, options)
            warmup, stated = int(parser.warmup(options)), parser.identity(options)
            identity = None if stated is None else digest(stated)
        values, defaults = options.model_dump(mode="json"), parser.options().model_dump(mode="json")
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"The plugin {parser.name!r} failed before training. {explained(error)}") from error
    naming: Naming = "immaterial" if symmetry.sequence_level else "fixed"
    # A wrong claim would count one accident for every seed, so a user's is taken only where batches need it.
    trusted = parser.ignores_names and (plugin.package.startswith("bbench ") or plugin.batched)
    naming = "immaterial" if trusted else "own" if corpus.renamable else naming
    fair = (symmetry.corpus_level or corpus.renamable) and naming != "fixed"
    sampled = not fair and sum(len(sentence) > 2 for sentence in corpus.test) > 1
    return Cell(
        plugin=parser.name,
        engine=engine,
        corpus=corpus,
        symmetry=symmetry,
        options=values,
        epochs=epochs,
        code=code_hash(plugin, engine, identity),
        identity=identity,
        notes=(notes,) if isinstance(notes, str) else tuple(notes),
        cost=cost,
        source=plugin.source,
        package=plugin.package,
        results_version=parser.results_version,
        changed_options=tuple(key for key, value in values.items() if (key, value) not in defaults.items()),
        counts_steps=engine != "native" or plugin.trains,
        naming=naming,
        warmup=warmup,
        may_repeat=sampled and engine == "native" and plugin.frozen,
        parse_only=() if engine == "native" and plugin.frozen else parse_only(parser.options),
        declared=Declared.by(parser),
        source_hash=code_hash(plugin, engine, None) if plugin.imports else None,
    )


def _distinct(corpora: Sequence[Corpus]) -> list[Corpus]:
    """Specs that give the same sentences are one corpus, under the first of them."""
    kept: dict[str, Corpus] = {}
    for corpus in corpora:
        first = kept.setdefault(corpus.content_hash, corpus)
        if first.spec != corpus.spec:
            note = f"{corpus.spec} has the same sentences, so it runs as this corpus."
            reverse_of = first.reverse_of or corpus.reverse_of
            kept[corpus.content_hash] = replace(first, notes=(*first.notes, note), reverse_of=reverse_of)
    return list(kept.values())


def _usable(corpus: Corpus) -> Corpus:
    lengths = {len(sentence) for sentence in corpus.train + corpus.test}
    if not (corpus.train and corpus.test) or min(lengths) < 1 or max(lengths) > MAX_SENTENCE_WORDS:
        raise UsageError(
            f"{corpus.spec} needs training and test sentences, each of 1 to {MAX_SENTENCE_WORDS} words."
        )
    if " " in corpus.vocabulary:
        raise UsageError(f"{corpus.spec} has a space for a word. Give each sentence as a list of words.")
    return corpus


def _corpora(experiment: Experiment) -> list[Corpus]:
    corpora, twins = [], []
    for source in experiment.corpora:
        if isinstance(source, Corpus):
            corpus, twinned = _usable(source), bool(source.gold and not source.gold.reversed)
        else:
            corpus, twinned = source.corpus(), source.brings_twin
        corpora.append(corpus)
        twins += [corpus.twin()] if twinned or experiment.twin else []
    return _distinct(corpora + twins)


def _engine(plugin: Plugin, asked: str | None, say: Callable[[str], None]) -> str:
    offered = plugin.parser.engines
    if asked or "native" in offered:
        return asked or "native"
    engine = min(offered, key=ENGINES.index)  # Docker only if there is nothing else
    say(f"{plugin.parser.name} has no native engine, so it runs on the {engine} engine.")
    return engine


def _with_extras(cell: Cell, experiment: Experiment, ablation: bool) -> Cell:
    plugin = cell.load()
    if experiment.track and plugin.program and not plugin.frozen:
        raise UsageError(
            f"{cell.plugin} is a program, which shows no model between epochs. Leave --track out."
        )
    keep = experiment.keep_models and not (cell.engine == "native" and plugin.frozen)
    if keep and not (cell.engine == "native" and plugin.keeps_models):
        raise UsageError(
            f"--keep-models cannot store the models of {cell.plugin}: that takes the native engine, and the "
            "hooks bbench_get_weights and bbench_set_weights."
        )
    return replace(cell, track=experiment.track, keep_model=keep, ablation=ablation)


def cells_of(experiment: Experiment, say: Callable[[str], None] = lambda message: None) -> list[Cell]:
    forget_plugins()
    asked = experiment.engine or os.environ.get("BBENCH_ENGINE")
    if asked and asked not in ENGINES:
        raise unknown("engine", asked, ENGINES)
    if not experiment.corpora:
        raise UsageError('The experiment has no corpus. Add corpora = ["ngram:L=20,M=8"], or pass --corpus.')
    plugins = _chosen_plugins(experiment.plugins)
    engines = {plugin.source: _engine(plugin, asked, say) for plugin in plugins}
    resolved = [resolved_options(plugins, settings, experiment.size) for settings in experiment.settings]
    chosen = [(plugin, options[plugin.parser.name]) for plugin in plugins for options in resolved]
    wanted = {(plugin.source, options.model_dump_json()) for plugin, options in chosen}
    if experiment.explain:
        chosen += [(plugin, other) for plugin, options in chosen for other in ablations(plugin, options, say)]
    variants = {(plugin.source, options.model_dump_json()): (plugin, options) for plugin, options in chosen}
    symmetries = [(corpus, check_symmetry(corpus)) for corpus in _corpora(experiment)]
    return [
        _with_extras(
            make_cell(plugin, engines[plugin.source], corpus, symmetry, options, experiment.epochs),
            experiment,
            ablation=key not in wanted,
        )
        for corpus, symmetry in symmetries
        for key, (plugin, options) in variants.items()
    ]
