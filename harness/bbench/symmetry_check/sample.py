"""A few of a corpus's sentences, which together have whatever code may branch on."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence, Set
from functools import cache
from math import log

from bbench.corpora.corpus import Corpus, Sentence
from bbench.corpora.sentence_kinds import WORD_KINDS
from bbench.errors import UsageError
from bbench.mirroring.texts import Texts
from bbench.trees.formats.parse import is_mark

_LOOKED_AT = 5000  # sentences
_MOST = 150  # chosen, apart from those for their length
_COMMON = 60  # words
_PLAIN = 5  # words


@cache
def _kinds(word: str) -> list[str]:
    return [kind for kind, test in WORD_KINDS.items() if test(word)]


def _features(sentence: Sentence, common: Set[str], counts: Counter[str]) -> Iterator[Hashable]:
    for place, word in enumerate(sentence.words):
        features: list[Hashable] = [*_kinds(word), min(counts[word], 3)]
        if is_mark(word):
            features.append(word)
        elif word in common:
            yield word
        yield from features
        if place in (0, len(sentence) - 1):
            yield from ((bool(place), feature) for feature in features)
    yield "repeats", len(set(sentence.words)) < len(sentence)
    yield "unknown", sum(not counts[word] for word in sentence.words) * 3 // len(sentence)


def _covering(sentences: Sequence[Sentence], common: Set[str], counts: Counter[str]) -> list[Sentence]:
    """The longest sentence, one of about each length, and the shortest with each feature.

    Few words leave a parser little to get wrong, so only sentences of five count for a feature.
    """
    distinct = list(dict.fromkeys(sentences[:: len(sentences) // _LOOKED_AT + 1]))
    distinct = sorted([*distinct, max(sentences, key=len)], key=len)
    by_length = {round(log(len(sentence), 1.25)): sentence for sentence in distinct}
    chosen: list[Sentence] = []
    seen: set[Hashable] = set()
    for sentence in distinct:
        features = set(_features(sentence, common, counts))
        if len(sentence) >= 5 and len(chosen) < _MOST and not features <= seen:
            chosen.append(sentence)
            seen |= features
    return list(dict.fromkeys([*chosen, *by_length.values(), distinct[-1]]))


def sampled(corpus: Corpus) -> Texts:
    counts = Counter(word for sentence in corpus.train for word in sentence.words)
    ranked = [word for word, _ in counts.most_common()]
    plain = [word for word in ranked if not _kinds(word)] + [word for word in ranked if _kinds(word)]
    if len(plain) < 2 or max(map(len, corpus.test)) < 3:
        raise UsageError(f"{corpus.spec} needs two different words, and a test sentence of three words.")
    train, test = (_covering(part, set(ranked[:_COMMON]), counts) for part in (corpus.train, corpus.test))
    return Texts(
        train=[sentence.ids for sentence in train],
        test=[sentence.ids for sentence in test],
        plain_words=[corpus.vocabulary.index(word) for word in plain[:_PLAIN]],
    )
