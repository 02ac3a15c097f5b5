"""Which cases a parser is held to, and running them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import torch

from bbench.corpora.corpus import Corpus
from bbench.corpora.kinds import load_corpus
from bbench.fidelity.agreement import agreement
from bbench.fidelity.cases import Case, sample
from bbench.fidelity.checks import Check
from bbench.fidelity.counterpart import Counterpart
from bbench.fidelity.distribution import distribution
from bbench.fidelity.replay import Authors
from bbench.fidelity.trace import native_trace, native_traces
from bbench.plugin.parser import Parser

PAPER_CORPUS = "ngram:L=20,M=8"
# Level 2 needs float64: Adam turns float32's rounding into whole steps wherever a gradient is near zero.
PRECISIONS = {1: (torch.float32, torch.float64), 2: (torch.float64,), 3: (torch.float32,)}
SAMPLES = {1: (3, 1), 2: (5, 4), 3: (2, 3)}  # of a named corpus: batches, and epochs over them
SEEDS_AT_ONCE = 10


@dataclass(frozen=True)
class Comparison:
    case: Case
    precision: str
    steps: int  # in one upstream run
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def counterpart_of(parser: Parser) -> Counterpart:
    assert parser.fidelity
    return import_module(parser.fidelity).COUNTERPART


def _frozen(case: Case, counterpart: Counterpart) -> Case:
    return replace(case, options={**case.options, **counterpart.frozen}) if case.level == 1 else case


def corpus_cases(parser: Parser, corpus: Corpus, options: dict[str, Any]) -> list[Case]:
    """One case for each level, on samples of the corpus."""
    counterpart, resolved = counterpart_of(parser), parser.options.model_validate(options)
    cases = [
        Case(level, corpus.spec, sample(corpus, batches, counterpart.batch_size(resolved)), options, epochs)
        for level, (batches, epochs) in SAMPLES.items()
    ]
    for case in cases:
        parser.check(case.corpus, resolved)
    return [_frozen(case, counterpart) for case in cases]


def default_cases(parser: Parser) -> list[Case]:
    """The parser's own, and levels 1 and 2 on one of the paper's corpora with the paper's options."""
    counterpart = counterpart_of(parser)
    paper = [case for case in corpus_cases(parser, load_corpus(PAPER_CORPUS), {}) if case.level < 3]
    own = [_frozen(case, counterpart) for case in counterpart.cases()]
    return sorted(own + paper, key=lambda case: case.level)


def compare(authors: Authors, case: Case, seeds: int) -> Iterator[Comparison]:
    parser, counterpart = authors.parser, authors.counterpart
    for dtype in PRECISIONS[case.level]:
        if case.level < 3:
            theirs = [authors.replay(case, dtype)]
            ours = [native_trace(parser, counterpart, case, dtype)]
            checks = agreement(ours[0], theirs[0], dtype, counterpart.inert)
        else:
            # Other seeds than native's, since a seed also orders the corpus.
            theirs = [authors.alone(case, seed) for seed in range(seeds, 2 * seeds)]
            groups = (range(seeds)[at : at + SEEDS_AT_ONCE] for at in range(0, seeds, SEEDS_AT_ONCE))
            ours = [
                trace for some in groups for trace in native_traces(parser, counterpart, case, some, dtype)
            ]
            checks = distribution(ours, theirs)
        yield Comparison(case, str(dtype).removeprefix("torch."), len(theirs[0].step_losses), checks)
