"""The kinds of corpus, and reading a spec such as `ngram:L=20,M=8`."""

from collections.abc import Mapping
from contextlib import suppress

from bbench.corpora.corpus import Corpus
from bbench.corpora.natural import Mirror, Text, Treebank
from bbench.corpora.spec import Spec
from bbench.corpora.synthetic import Chain, Ngram, Palindrome
from bbench.errors import UsageError, unknown
from bbench.util.validation import validated

KINDS: list[type[Spec]] = [Ngram, Palindrome, Chain, Text, Mirror, Treebank]


def _kind(name: str) -> type[Spec]:
    named = {kind.kind: kind for kind in KINDS}
    if name not in named:
        raise unknown("corpus", name, named)
    return named[name]


def make_spec(kind: str, settings: Mapping[str, str]) -> Spec:
    if "file" in _kind(kind).model_fields and not settings.get("file"):
        raise UsageError(f"A {kind} corpus names no file. Write it like {kind}:FILE,max_length=10.")
    return validated(_kind(kind), settings, f"{kind} key")


def parse_spec(text: str) -> Spec:
    kind, _, rest = (part.strip() for part in text.partition(":"))
    settings: dict[str, str] = {}
    for item in filter(str.strip, _kind(kind).items(rest)):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise UsageError(
                f"In the corpus {text!r}, {key!r} is not KEY=VALUE. Write it like ngram:L=20,w=0.6."
            )
        if key in settings:
            raise UsageError(f"The corpus {text!r} gives {key!r} twice. Keep one.")
        settings[key] = value
    return make_spec(kind, settings)


def load_corpus(spec: str) -> Corpus:
    """Build the corpus that a spec names."""
    return parse_spec(spec).corpus()


def weighted(name: str) -> Ngram | None:
    """The spec of a stored corpus, if it has the weight w. One that was built in Python has no spec."""
    with suppress(UsageError):
        if isinstance(spec := parse_spec(name), Ngram) and spec.name() == name:
            return spec
    return None


def is_renamed(name: str) -> bool:
    return any(kind.renamed and name.startswith(f"{kind.kind}:") for kind in KINDS)
