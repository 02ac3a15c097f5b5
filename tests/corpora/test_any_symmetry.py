"""`corpus check` on corpora that nobody built to be symmetric."""

from collections import Counter
from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bbench import Corpus, check_symmetry, load_corpus


def corpus_of(train, test=None):
    return Corpus.from_words("test", train, train if test is None else test)


def works(phi, corpus):
    return sorted(phi.values()) == list(corpus.vocabulary) and all(
        Counter(tuple(phi[word] for word in sentence.words[::-1]) for sentence in part)
        == Counter(sentence.words for sentence in part)
        for part in (corpus.train, corpus.test)
    )


@pytest.mark.parametrize(
    ("content", "levels"),
    [("a b b a\nb c c b", (True, True)), ("a b c\nb c d", (False, True)), ("a b\na c", (False, False))],
)
def test_the_papers_examples(bbench, write, content, levels):
    answer = bbench.json("corpus", "check", f"text:{write(content)}")
    assert (answer["sequence_level"], answer["corpus_level"]) == levels
    assert (bool(answer["phi"]), bool(answer["reason"])) == (levels[1], not levels[1])


@settings(max_examples=300)
@given(
    st.lists(st.text("abcde", min_size=1, max_size=3), min_size=1, max_size=5),
    st.permutations("abcde"),
    st.integers(0, 5),
)
def test_the_search_agrees_with_trying_every_renaming(sentences, images, rounds):
    latest = sentences
    for _ in range(rounds):  # toward a symmetric corpus, under a φ that need not be a pairing
        latest = [sentence[::-1].translate(dict(zip(b"abcde", images, strict=True))) for sentence in latest]
        sentences = sentences + latest
    corpus = corpus_of(sentences)
    renamings = (dict(zip(corpus.vocabulary, each, strict=True)) for each in permutations(corpus.vocabulary))
    found = check_symmetry(corpus)
    assert found.corpus_level == any(works(phi, corpus) for phi in renamings)
    assert not found.corpus_level or works(found.phi, corpus)


def rings(prefix, sizes):
    return [
        (f"{prefix}{k}.{at}", f"{prefix}{k}.{(at + 1) % n}") for k, n in enumerate(sizes) for at in range(n)
    ]


@pytest.mark.parametrize(("sizes", "symmetric"), [((3, 6, 3), True), ((6, 6), False)])
def test_words_that_only_a_guess_tells_apart(sizes, symmetric):
    sentences = [("x", "x", *pair) for pair in rings("a", (6, 3, 3))] + [
        (*pair, "y", "y") for pair in rings("b", sizes)
    ]
    assert check_symmetry(corpus_of(sentences)).corpus_level is symmetric


def test_interchangeable_words_cost_in_proportion_to_their_number():
    sentences = [("the", f"n{at}", f"v{at}", "end") for at in range(2000)]
    corpus = corpus_of(sentences)
    assert works(check_symmetry(corpus, budget=200 * len(sentences)).phi, corpus)
    assert check_symmetry(corpus, budget=100).corpus_level is None


def test_one_renaming_must_serve_both_sets():
    assert check_symmetry(corpus_of(["abc"], ["bac"])).corpus_level is False


def test_a_corpuss_own_renaming_is_checked(write):
    mirror = load_corpus("mirror:" + write("a b c\na a d\nb d\n"))
    assert check_symmetry(replace(mirror, train=mirror.train[1:])).corpus_level is False


def test_a_real_mirror_is_found_again_without_its_renaming(data):
    corpus = replace(load_corpus(f"mirror:{data}/gum/gum_news.ptb,max_length=15"), phi=None)
    assert works(check_symmetry(corpus).phi, corpus)
