"""Corpus specs such as `ngram:L=20,M=8`, and the corpora that they name."""

from bbench.corpus import Corpus
from bbench.errors import unknown
from bbench.natural import Mirror, Text, Treebank
from bbench.spec_syntax import parted
from bbench.synthetic import Chain, Ngram, Palindrome
from bbench.validation import validated

_KINDS: list[type[Ngram | Chain | Text]] = [Ngram, Palindrome, Chain, Text, Mirror, Treebank]
KINDS = {kind.kind: kind for kind in _KINDS}


def load_corpus(spec: str) -> Corpus:
    """Build the corpus that a spec names."""
    name = spec.partition(":")[0].strip()
    if name not in KINDS:
        raise unknown("corpus", name, KINDS)
    return validated(KINDS[name], parted(spec)[1], f"{name} key").build()
