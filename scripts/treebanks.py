"""The texts of docs/studies/real-language.md, made from the treebanks that it describes."""

import random
import re
from pathlib import Path

from bbench import load_corpus
from committed import bbench

#: Each language's trees, and any further training text.
SOURCES = {
    "english": ("gum/*.ptb", "ud_english_ewt/*.conllu"),
    "icelandic": ("icecorpus/*.psd", None),
    "japanese": ("keyaki/*.psd", None),
}
_LIMITS = "punctuation=drop,normalise=true,max_length=20"
_MOST_TRAINING, _DEVELOPMENT, _TEST = 12_000, 400, 1000
_LEAF, _LEMMA = re.compile(r"([^\s()]+)\)"), re.compile(r"(?<=[^\s()])-[^\s()]*(?=\))")


def _write(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def prepare(data: Path, language: str) -> None:
    """Write LANGUAGE.txt here, to train on, and LANGUAGE-dev.trees and LANGUAGE-test.trees.

    The two sets of trees share no sentence with each other, and the training text holds the words of both.
    """
    (trees, others), joined = SOURCES[language], Path(f"{language}.all")
    joined.write_bytes(b"".join(path.read_bytes() for path in sorted(data.glob(trees))))
    gold = bbench("corpus", "write", f"treebank:{joined},{_LIMITS}", "--gold")
    lines = (_LEMMA.sub("", gold) if language == "icelandic" else gold).splitlines()  # a leaf is word-lemma
    tree_of = {" ".join(_LEAF.findall(line)): line for line in lines}
    texts = [text for text in tree_of if text.count(" ") >= 2]
    drawn = random.Random(0).sample(texts, len(texts))
    for part, some in (("dev", set(drawn[:_DEVELOPMENT])), ("test", set(drawn[_DEVELOPMENT:][:_TEST]))):
        # In the treebank's order, so that the intervals can allow for alike neighbours.
        _write(Path(f"{language}-{part}.trees"), [tree_of[text] for text in texts if text in some])
    for path in sorted(data.glob(others)) if others else []:
        drawn += [" ".join(own.words) for own in load_corpus(f"text:{path},{_LIMITS}").test if len(own) >= 3]
    _write(Path(f"{language}.txt"), list(dict.fromkeys(drawn))[:_MOST_TRAINING])
