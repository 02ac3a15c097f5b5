"""The PCFG against its definition: every labelled tree, enumerated."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch

from bbench import Corpus, Run, RunError, Tree
from bbench.native import Population
from bbench_pcfg import model
from bbench_pcfg.inside import log_likelihood
from bbench_pcfg.options import PcfgOptions
from bbench_pcfg.training import Pcfg
from bbench_pcfg.viterbi import best_tree

WORDS = 3
VARIANTS = pytest.mark.parametrize("latent", [0, 3], ids=["neural", "compound"])


def small(latent):
    return PcfgOptions(nonterminals=2, preterminals=3, latent_dim=latent, hidden_dim=6, batch_size=4)


def random_weights(latent, seeds=2, dtype=torch.float64, gain=2):
    initial = [
        model.initial_weights(np.random.default_rng(seed), WORDS, small(latent)) for seed in range(seeds)
    ]
    population = Population(initial, "cpu", dtype)
    shift = np.random.default_rng(9).normal(0, 0.1, population.values.shape)  # so that biases count too
    return population.named(population.values * gain + torch.from_numpy(shift).to(dtype))


def random_grammar(weights, ids, latent):
    z = torch.from_numpy(np.random.default_rng(1).normal(size=(*ids.shape[:2], latent)))
    return model.grammar(weights, ids, z.to(weights["rule"].dtype) if latent else None)


def tables(grammar, seed, sentence):
    rule = grammar.rule[seed] + (0 if grammar.tilt is None else grammar.tilt[seed, sentence])
    root = grammar.root[seed, min(sentence, grammar.root.shape[1] - 1)]
    return root, rule.log_softmax(dim=1), grammar.words[seed, sentence]


def derivations(root, rule, words):
    """Every labelled tree, as its log probability and its spans."""
    nonterminals, symbols = len(root), len(root) + words.shape[1]
    rule, words = rule.tolist(), words.tolist()

    def below(start, end):
        if end - start == 1:
            return [(nonterminals + t, score, ()) for t, score in enumerate(words[start])]
        return [
            (a, rule[a][b * symbols + c] + left + right, ((start, end), *first, *second))
            for middle in range(start + 1, end)
            for (b, left, first), (c, right, second) in product(below(start, middle), below(middle, end))
            for a in range(nonterminals)
        ]

    root = root.tolist()
    return [(root[a] + score, spans) for a, score, spans in below(0, len(words))]


@VARIANTS
@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_inside_and_viterbi_agree_with_brute_force(latent, n):
    ids = torch.from_numpy(np.random.default_rng(n).integers(WORDS, size=(2, 2, n)))
    grammar = random_grammar(random_weights(latent), ids, latent)
    inside = log_likelihood(grammar)
    for seed, sentence in product(range(2), range(2)):
        own = tables(grammar, seed, sentence)
        every = derivations(*own)
        assert inside[seed, sentence].item() == pytest.approx(
            np.logaddexp.reduce([s for s, _ in every]), 1e-12
        )
        tree = best_tree(*(table.numpy() for table in own), np.random.default_rng(0))
        found = max(score for score, spans in every if spans == tree.spans)
        assert found == pytest.approx(max(score for score, _ in every), abs=1e-8)


def test_viterbi_with_more_nonterminals_than_preterminals():
    rng = np.random.default_rng(0)
    for _ in range(40):
        own = [torch.from_numpy(rng.normal(size=shape)) for shape in ((3,), (3, 16), (5, 1))]
        tree = best_tree(*(table.numpy() for table in own), rng)
        every = derivations(*own)
        found = max(score for score, spans in every if spans == tree.spans)
        assert found == pytest.approx(max(score for score, _ in every), abs=1e-8)


@VARIANTS
def test_parsing_uses_the_grammar_that_training_does(latent):
    weights, ids = random_weights(latent, seeds=1), torch.arange(WORDS).expand(1, 9, WORDS)
    z = torch.from_numpy(np.random.default_rng(0).normal(size=(1, 9, latent))) if latent else None
    grammar, parsed = model.grammar(weights, ids, z), list(model.tables(weights, z))
    assert len(parsed) == (9 if latent else 1)
    for sentence, (root, rules, emissions) in enumerate(parsed):
        torch.testing.assert_close((root, rules, emissions.T), tuple(tables(grammar, 0, sentence)))


@VARIANTS
def test_the_gradient_is_the_losss_own(latent):
    weights = random_weights(latent, seeds=1, gain=1)
    ids, noise = torch.tensor([[[0, 1, 2, 1, 0], [2, 2, 0, 1, 1]]]), torch.full((1, 2, 3), 0.3).double()

    def loss(*values):
        return model.loss(dict(zip(weights, values, strict=True)), ids, noise if latent else None)

    values = [value.clone().requires_grad_() for value in weights.values()]
    assert torch.autograd.gradcheck(loss, values, fast_mode=True)


def test_the_compound_loss_is_minus_the_elbo():
    weights, ids = random_weights(3, gain=1), torch.tensor([[[0, 1, 2]], [[2, 2, 0]]])
    noise = torch.from_numpy(np.random.default_rng(0).normal(size=(2, 1, 3)))
    mean, log_variance = model.posterior(weights, ids)
    q = torch.distributions.Normal(mean, log_variance.exp().sqrt())
    divergence = torch.distributions.kl_divergence(q, torch.distributions.Normal(0.0, 1.0)).sum(dim=2)
    elbo = log_likelihood(model.grammar(weights, ids, mean + q.scale * noise)) - divergence
    torch.testing.assert_close(model.loss(weights, ids, noise), -elbo[:, 0])


@VARIANTS
def test_a_long_sentence_does_not_underflow_in_float32(latent):
    ids = torch.from_numpy(np.random.default_rng(0).integers(WORDS, size=(2, 1, 50)))
    single, double = (
        log_likelihood(random_grammar(random_weights(latent, dtype=dtype), ids, latent))
        for dtype in (torch.float32, torch.float64)
    )
    assert double.min() < np.log(np.finfo(np.float32).tiny)
    torch.testing.assert_close(single.double(), double, rtol=1e-4, atol=0)


def mirrored(weights):
    swapped = {}
    for name, value in weights.items():
        if name in ("rule", "rule.z", "rule.bias"):
            value = value.unflatten(-1, (5, 5)).transpose(-1, -2).flatten(-2)
        if name == "encoder.out":
            value = value.roll(value.shape[1] // 2, dims=1)
        other = {"forward": "backward", "backward": "forward"}
        swapped[".".join(other.get(part, part) for part in name.split("."))] = value
    return swapped


@VARIANTS
def test_the_model_class_is_closed_under_mirroring(latent):
    weights = random_weights(latent, gain=1)
    ids = torch.from_numpy(np.random.default_rng(0).integers(WORDS, size=(2, 4, 7)))
    noise = torch.from_numpy(np.random.default_rng(1).normal(size=(2, 4, 3))) if latent else None
    loss = model.loss(weights, ids, noise)
    torch.testing.assert_close(model.loss(mirrored(weights), ids.flip(2), noise), loss)
    assert not torch.allclose(model.loss(weights, ids.flip(2), noise), loss)


def test_trees_that_tie_up_to_rounding_are_chosen_fairly():
    # One symbol of each kind, and π(N → T N) = π(N → N T): a tree and its mirror image use the same rules.
    rule, words = np.log([[0.01, 0.37, 0.37, 0.25]]), np.log([[0.3], [0.11], [0.7], [0.11], [0.3]])
    counts = Counter(best_tree(np.zeros(1), rule, words, np.random.default_rng(seed)) for seed in range(1000))
    assert len(counts) == 8  # every tree that adds one word at a time
    for tree, count in counts.items():
        assert abs(count - counts[tree.mirror()]) < 3.5 * (count + counts[tree.mirror()]) ** 0.5


def trained(latent, seeds):
    train = [list("abcde"[start : start + n]) for start in range(3) for n in (1, 2, 3)] * 5
    corpus = Corpus.from_words("toy", train, [list("abcde"), ["z"]])
    pcfg = Pcfg([corpus.shuffled(seed) for seed in seeds], [Run(seed, small(latent), 3) for seed in seeds])
    checkpoints = pcfg.checkpoints()
    return pcfg, corpus, np.array([next(checkpoints).loss for _ in range(4)][1:])


@VARIANTS
def test_training_lowers_the_loss_and_a_seed_ignores_its_batch(latent):
    together, corpus, losses = trained(latent, [0, 1, 2])
    alone, _, own = trained(latent, [1])
    assert (losses[-1] < losses[0]).all()
    np.testing.assert_allclose(own[:, 0], losses[:, 1], rtol=1e-6)
    assert alone.parse(corpus.test)[0] == together.parse(corpus.test)[1]


def test_a_seed_that_diverges_fails_alone():
    pcfg, corpus, _ = trained(0, [0, 1])
    pcfg.population.values[0] = torch.nan
    broken, sound = pcfg.parse(corpus.test)
    assert isinstance(broken, RunError)
    assert sound[0].is_binary and sound[1] == Tree(1, [])


def large(seeds, dtype, **options):
    """Its layers end in a partial tile, and the rules' have several panels, on any processor."""
    sizes = {"nonterminals": 17, "preterminals": 23, "hidden_dim": 257, "latent_dim": 0, "batch_size": 2}
    words = [f"w{at}" for at in range(300)]
    corpus = Corpus.from_words("toy", [words[at : at + 2 + at % 3] for at in range(12)], [words])
    runs = [Run(seed, PcfgOptions(**sizes | options), 1) for seed in seeds]
    return Pcfg([corpus.shuffled(seed) for seed in seeds], runs, dtype)


def first_epochs_loss(pcfg):
    checkpoints = pcfg.checkpoints()
    next(checkpoints)
    return next(checkpoints).loss


@pytest.mark.parametrize("clip", [0.5, 1e6], ids=["clipped", "unclipped"])
def test_the_factored_step_is_the_plain_one(clip):
    factored, plain = (large([0], torch.float64, clip=clip) for _ in range(2))
    plain.fused = False
    assert {"root.in", "emit.1.outer", "emit.out", "rule"} <= set(factored.factored)
    assert first_epochs_loss(factored) == pytest.approx(first_epochs_loss(plain), rel=1e-10)
    torch.testing.assert_close(factored.population.values, plain.population.values, rtol=0, atol=1e-9)
    # The weights hardly depend on the clipping's factor, but the moments do.
    torch.testing.assert_close(factored.adam.mean, plain.adam.mean, rtol=1e-7, atol=1e-11)
    torch.testing.assert_close(factored.adam.square, plain.adam.square, rtol=1e-7, atol=1e-15)


def test_the_factored_gradient_in_float32():
    """The reference is in float64, because torch's own norm of so many float32 numbers is off by 1e-5."""
    factored, plain = (large([0], dtype, clip=0.5) for dtype in (torch.float32, torch.float64))
    plain.fused = False
    batches = factored.epoch_batches(0)[:1]
    torch.testing.assert_close(factored.step(batches), plain.step(batches).float())
    assert (factored.adam.mean - plain.adam.mean).norm() < 1e-5 * plain.adam.mean.norm()


def test_a_factored_seed_ignores_its_batch_even_one_that_diverges():
    alone, together = large([1], torch.float32), large([0, 1], torch.float32)
    together.population.values[0] = torch.nan
    broken, sound = first_epochs_loss(together)
    assert np.isnan(broken)
    assert [sound] == first_epochs_loss(alone)
    assert together.population.values[1].equal(alone.population.values[0])


@pytest.mark.parametrize("options", [{"latent_dim": 2}, {"hidden_dim": 20}], ids=["compound", "small"])
def test_other_models_keep_their_whole_gradient(options):
    assert large([0], torch.float32, **options).factored == []
