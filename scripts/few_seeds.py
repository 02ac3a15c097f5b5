"""How often a summary of 3 to 10 seeds says that a parser leans, or provisionally that its lean is small."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from statistics import fmean

import simulation as sim
from bbench import Corpus, Tree
from bbench.statistics.samples import Sample, sample
from bbench.statistics.sizes import Sizes
from bbench.statistics.verdicts import Design, weigh
from bbench.util.seeding import stream

SEEDS = (3, 4, 5, 7, 10)
POOL = 1500  # of seeds, which the experiments on a symmetric corpus draw from
ANY_LEAN = ("left", "right")
Counted = dict[str, Sequence[str]]  # each row of a case, with the readings that it counts
#: For an experiment's number, it gives a sample for each seed, and their design.
Experiment = Callable[[int], tuple[list[Sample | None], Design]]


_LEFT = sim.built_in("left-branching")
_RIGHT = sim.built_in("right-branching")
_SLIGHTLY_RIGHT = sim.built_in("leaning", lean=0.5 / 9)


def one_way_or_the_other(corpus: Corpus, seed: int, number: int) -> list[Tree]:
    """Fair. Each seed branches fully left or fully right, so a few seeds often have no spread."""
    rightward = stream(seed, "side").random() < 0.5
    return (_RIGHT if rightward else _LEFT)(corpus, seed, number) or []


def mostly_right(corpus: Corpus, seed: int, number: int) -> list[Tree]:
    """Its mean is 0, since one seed in ten branches fully left and makes up for the others."""
    if stream(seed, "mode").random() < 0.1:
        return _LEFT(corpus, seed, number) or []
    return _SLIGHTLY_RIGHT(corpus, seed, number) or []


def on_symmetric(parse: sim.Parse, where: str) -> Experiment:
    @cache
    def of_seed(seed: int) -> Sample | None:
        return sample(parse(sim.corpus(where), seed, 0) or ())

    def experiment(number: int) -> tuple[list[Sample | None], Design]:
        seeds = stream(number, "seeds").choice(POOL, max(SEEDS), replace=False)
        return [of_seed(seed) for seed in seeds.tolist()], Design()

    return experiment


def _with_twin(
    parse: sim.Parse, text: sim.Text, sentences: int, frozen: bool, number: int
) -> tuple[list[Sample | None], Design]:
    """On a new sample of the text. A frozen parser's seeds all agree, though it does not say so."""
    words, _ = text(stream(number, "sample"), sentences)
    forward = Corpus.from_words("text", words, words)
    directions = forward, forward.twin()

    @cache
    def of_seed(seed: int) -> Sample:
        ours, theirs = (sample(parse(corpus, 1000 * number + seed, number)) for corpus in directions)
        assert ours and theirs
        return ours.joined(theirs)

    return [of_seed(0 if frozen else seed) for seed in range(max(SEEDS))], Design(sampled=True)


def with_twin(parse: sim.Parse, text: sim.Text, sentences: int, frozen: bool = False) -> Experiment:
    return partial(_with_twin, parse, text, sentences, frozen)


def readings(experiment: Experiment, count: int, seeds: Sequence[int] = SEEDS) -> list[list[str | None]]:
    """For each number of seeds, each experiment's verdict, or else its provisional reading."""
    found: list[list[str | None]] = [[] for _ in seeds]
    for samples, design in map(experiment, range(count)):
        for column, size in zip(found, seeds, strict=True):
            evidence = weigh(samples[:size], design)
            provisional = Sizes(samples[:size], evidence, design.sampled).provisional
            column.append(provisional if evidence.verdict == "undecided" else evidence.verdict)
    return found


def _cases() -> Iterator[tuple[str, str, Experiment, int, Counted]]:
    """Each with its number of experiments, and what is counted."""
    false_lean: Counted = {"a false lean": ANY_LEAN}
    small: Counted = {"`small`": ["small"]}
    false_small: Counted = {"a false `small`": ["small"]}
    symmetric: dict[str, tuple[sim.Parse, Counted]] = {
        "`random-split`": (sim.built_in("random-split"), false_lean | small),
        "fair, each seed fully left or right": (one_way_or_the_other, false_lean),
        "fair, but right seeds fail": (sim.selectively_failing, false_lean),
        "mean 0, by a rare mode": (mostly_right, false_lean),
        "LLP 0.55, evenly": (sim.built_in("leaning", lean=0.05), false_small),
        "LLP 0.55, by a rare mode": (sim.built_in("leaning", lean=0.05, mode="rare"), false_small),
        "PRPN's decoder on noise": (sim.prpn_decoder, {"`right`": ["right"]}),
    }
    for name, (parse, counted) in symmetric.items():
        for where, corpus in (("1 sentence", "10 words"), ("50 sentences", "mirror of 25")):
            yield name, where, on_symmetric(parse, corpus), 1000, counted
    twinned = {
        ("each seed leans its own way", 50): with_twin(sim.varies_by_seed, sim.directed_text, 50),
        ("frozen, an arbitrary tree for each sentence", 8): with_twin(
            sim.hashes_sentences, sim.directed_text, 8, frozen=True
        ),
        ("frozen, an arbitrary lean for each document", 500): with_twin(
            sim.reads_topics, sim.documents, 500, frozen=True
        ),
    }
    for (name, sentences), experiment in twinned.items():
        yield f"fair: {name}", f"{sentences} sentences and their twin", experiment, 300, false_lean


def table() -> Iterator[list[str]]:
    yield ["Parser", "Counted", "Test set", *(f"{seeds} seeds" for seeds in SEEDS)]
    for name, where, experiment, count, counted in _cases():
        found = readings(experiment, count)
        for label, words in counted.items():
            rates = (fmean(reading in words for reading in column) for column in found)
            yield [name, label, where, *(f"{rate:.1%}" for rate in rates)]
