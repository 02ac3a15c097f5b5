"""Corpus specs such as `ngram:L=20,M=8`, and the corpora that they name."""

from bbench.corpus import Corpus
from bbench.errors import UsageError, unknown
from bbench.synthetic import Ngram, Palindrome
from bbench.validation import validated

KINDS = {kind.kind: kind for kind in (Ngram, Palindrome)}


def load_corpus(spec: str) -> Corpus:
    """Build the corpus that a spec names."""
    name, _, rest = (part.strip() for part in spec.partition(":"))
    if name not in KINDS:
        raise unknown("corpus", name, KINDS)
    settings: dict[str, str] = {}
    for item in filter(str.strip, rest.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise UsageError(
                f"In the corpus {spec!r}, {key!r} is not KEY=VALUE. Write it like ngram:L=20,w=0.6."
            )
        if key in settings:
            raise UsageError(f"The corpus {spec!r} gives {key!r} twice. Keep one.")
        settings[key] = value
    return validated(KINDS[name], settings, f"{name} key").build()
