import numpy as np
import pytest

from bbench import load_corpus
from bbench.mirroring.chance import Chance
from bbench.symmetry_check.sample import sampled
from bbench.trees.formats.parse import is_mark


def drawn(draw, ids=None, seeds=(0, 1, 1)):
    """What a run and its twin draw for four words."""
    chance = Chance()

    def run(seed, words, is_twin=False, ids=None):
        chance.start(is_twin)
        chance.phase = "training"
        chance.ids = ids
        return draw(chance.generator(np.random.default_rng(seed)), words), chance.sources

    chance.learn(*(run(seed, words)[1] for seed, words in zip(seeds, (5, 5, 7), strict=True)))
    return run(3, 4, ids=ids and np.array(ids[0]))[0], run(3, 4, True, ids and np.array(ids[1]))[0]


def test_only_the_axis_along_the_sentence_is_reversed():
    original, twin = drawn(lambda rng, n: rng.normal(size=(3, n - 1, 2)))
    assert (twin == original[:, ::-1]).all()


@pytest.mark.parametrize("rows", [0, 1])
def test_a_table_of_spans_is_reflected(rows):
    original, twin = drawn(lambda rng, n: rng.random((n + rows, n + 1)))
    assert all(twin[start, end] == original[4 - end, 4 - start] for end in range(5) for start in range(end))


def test_each_sentence_of_a_padded_batch_is_reversed_alone():
    ids = [[1, 2, 3, 4], [5, 6, 0, 0], [7, 0, 0, 0]], [[4, 3, 2, 1], [6, 5, 0, 0], [7, 0, 0, 0]]
    original, twin = drawn(lambda rng, n: rng.random((3, n)), ids)
    assert (
        twin == np.take_along_axis(original, np.array([[3, 2, 1, 0], [1, 0, 2, 3], [0, 1, 2, 3]]), 1)
    ).all()


@pytest.mark.parametrize(
    ("draw", "seeds"),
    [(lambda rng, n: rng.normal(np.arange(n)), (0, 1, 1)), (lambda rng, n: rng.random(n), (0, 0, 1))],
    ids=["its mean depends on the place", "it ignores the seed"],
)
def test_a_draw_that_is_not_as_likely_in_reverse_is_left_alone(draw, seeds):
    original, twin = drawn(draw, seeds=seeds)
    assert (twin == original).all()


def test_the_sample_has_every_mark_and_the_longest_sentence():
    corpus = load_corpus("grammar")
    texts = sampled(corpus)
    for whole, part in (corpus.train, texts.train), (corpus.test, texts.test):
        marks = {word for sentence in whole for word in sentence.ids if is_mark(corpus.vocabulary[word])}
        assert len(marks) > 25 and marks <= {word for ids in part for word in ids}
        assert max(map(len, part)) == 104 and len(part) < 120
