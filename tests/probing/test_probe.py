"""Control tasks and probes, on planted data."""

from collections import Counter, defaultdict

import numpy as np
import pytest
import torch

from bbench import UsageError
from bbench.probing.fitting import Schedule, adam, fit
from bbench.probing.probe import models, tasks
from bbench.probing.probe.settings import ProbeSettings, grid
from bbench.probing.splits import PARTS, words_of
from bbench.probing.tensors import Dense
from planted import TAGS, factors, line, outcome, read_parts, write_parts

TYPES = 600
IDENTITIES = np.random.default_rng(1).standard_normal((TYPES, 24))
ARBITRARY = np.random.default_rng(2).integers(4, size=TYPES)


def arbitrary_sentence(rng):
    """Each type has one tag, drawn at random, just as in the control task."""
    words = rng.integers(TYPES, size=12)
    return "".join(line(at, word, TAGS[ARBITRARY[word]]) + "\n" for at, word in enumerate(words, 1)) + "\n"


def identity(gold):
    return IDENTITIES[list(map(int, gold.words))]


def test_a_control_label_is_a_function_of_the_word_type_alone(tmp_path):
    splits = write_parts(tmp_path)
    tagging, edges = tasks.tagging(splits, "upos", 0), tasks.edges(splits, 0)
    tags, behaviours = defaultdict(set), defaultdict(lambda: {0, 1, 2})
    for part in PARTS:
        places = [(word, at, len(words)) for words in words_of(splits[part]) for at, word in enumerate(words)]
        labels = tagging.control[part].right, edges.control[part].right
        for (word, at, length), tag, head in zip(places, *labels, strict=True):
            tags[word].add(tag)
            behaviours[word] &= {kind for kind, place in enumerate((at, 0, length - 1)) if place == head}
    assert {len(own) for own in tags.values()} == {1} and set().union(*tags.values()) == {0, 1, 2, 3}
    assert all(behaviours.values())
    assert {min(own) for own in behaviours.values() if len(own) == 1} == {0, 1, 2}
    assert (tasks.tagging(splits, "upos", 1).control["test"].right != tagging.control["test"].right).any()


def test_behaviours_follow_the_shares_and_mind_case_and_no_other_word():
    words = [f"w{number}" for number in range(3000)]
    drawn = tasks.behaviours(words + [word.upper() for word in words], [0.7, 0.2, 0.1], 0, "x")
    counts = Counter(drawn.values())
    assert [counts[at] / 6000 for at in range(3)] == pytest.approx([0.7, 0.2, 0.1], abs=0.02)
    assert np.mean([drawn[word] == drawn[word.upper()] for word in words]) == pytest.approx(0.54, abs=0.03)
    assert tasks.behaviours(words[:9], [0.7, 0.2, 0.1], 0, "x").items() <= drawn.items()


def test_what_is_scored_and_the_ceiling(tmp_path):
    def sentence(*words):
        tags = ["NOUN", "NOUN", "NOUN" if words[2] != "new" else "NEW", "PUNCT"]
        return "\n".join(map(line, range(1, 5), words, tags, (2, 0, 2, 2))) + "\n\n"

    for part, words in zip(PARTS, ("a b c .", "d d d .", "a d new ."), strict=True):
        (tmp_path / f"{part}.conllu").write_text(sentence(*words.split()))
    splits = read_parts(tmp_path)
    tagging, edges = tasks.tagging(splits, "upos", 0), tasks.edges(splits, 0)
    assert edges.linguistic["test"].right.tolist() == [1, tasks.NO_LABEL, 1, 1]
    assert edges.linguistic["test"].scored.tolist() == [True, False, True, False]
    assert edges.control["test"].scored.tolist() == [True, True, True, False]
    assert tagging.linguistic["test"].right[2] == tasks.NO_LABEL and tagging.linguistic["test"].scored.all()
    assert tasks.ceiling(tagging, splits.train, splits.test) == pytest.approx(1 / 2 + 1 / 2 * 3 / 4)
    assert tasks.ceiling(edges, splits.train, splits.test) == pytest.approx(1 / 3 + 2 / 3 * 1 / 3)


def test_word_identity_gives_no_selectivity_on_an_arbitrary_task_and_a_planted_tag_does(tmp_path):
    splits = write_parts(tmp_path, arbitrary_sentence)
    own = ProbeSettings(task="upos", probe="mlp1", size=200, epochs=15)
    plain = [outcome(own, splits, identity, tmp_path, seed).scores for seed in range(3)]
    assert min(scores["accuracy"] for scores in plain) > 0.6  # it does memorise
    assert np.mean([scores["selectivity"] for scores in plain]) == pytest.approx(0, abs=0.04)

    def with_tag(gold):
        return np.hstack([identity(gold), 4 * np.eye(4)[list(map(TAGS.index, gold.upos))]])

    planted = outcome(own.model_copy(update={"probe": "linear"}), splits, with_tag, tmp_path).scores
    assert planted["accuracy"] > 0.99 and planted["selectivity"] > 0.5


@pytest.mark.parametrize(
    "limit", [{"size": 4}, {"dropout": 0.8}, {"weight_decay": 1.0}, {"sentences": 20}, {"steps": 10}], ids=str
)
def test_each_control_on_complexity_curbs_memorising(tmp_path, limit):
    splits = write_parts(tmp_path, arbitrary_sentence)
    free = ProbeSettings(task="upos", probe="mlp2", size=100, epochs=10)
    before, after = (
        outcome(own, splits, identity, tmp_path).scores for own in (free, free.model_copy(update=limit))
    )
    assert after["control_accuracy"] < before["control_accuracy"] - 0.15
    assert (after["ceiling"] < before["ceiling"] - 0.3) == ("sentences" in limit)


@pytest.mark.parametrize("probe", ["bilinear", "mlp1", "mlp2"])
def test_an_edge_probe_finds_planted_heads(tmp_path, probe):
    def pointing(gold):
        return np.hstack([np.eye(8)[1 : len(gold.heads) + 1], np.eye(8)[list(gold.heads)]])

    own = ProbeSettings(task="edges", probe=probe, size=100, epochs=8)
    assert outcome(own, write_parts(tmp_path), pointing, tmp_path).scores["accuracy"] > 0.99


def test_the_test_file_changes_no_training_and_units_change_nothing(tmp_path):
    own = ProbeSettings(task="upos", probe="linear", size=3, epochs=3)
    first = outcome(own, write_parts(tmp_path), lambda gold: factors(gold.words), tmp_path)
    rescaled = outcome(own, read_parts(tmp_path), lambda gold: 5 + factors(gold.words) / 64, tmp_path)
    assert rescaled.dev_losses["task"] == pytest.approx(first.dev_losses["task"], rel=1e-3)
    other = outcome(
        own, write_parts(tmp_path, sizes=(300, 60, 7)), lambda gold: factors(gold.words), tmp_path
    )
    assert other.dev_losses == first.dev_losses and other.scores != first.scores


def test_the_shortcuts_are_the_stated_probes():
    torch.manual_seed(0)
    x, lengths = torch.randn(5, 6), [2, 3]
    linear = models.build(6, 3, ProbeSettings(task="upos", probe="linear", size=9))
    torch.testing.assert_close(linear(x, lengths), linear.up(linear.down(x)))
    edge = models.build(6, None, ProbeSettings(task="edges", probe="mlp1", size=9))
    joined = torch.cat([edge.dependent.weight, edge.head.weight], dim=1)
    scores = edge(x, lengths)
    torch.testing.assert_close(
        scores[4, 1], edge.mlp(joined @ torch.cat([x[4], x[3]]) + edge.dependent.bias)[0]
    )
    assert scores.isfinite().sum(1).tolist() == [2, 2, 3, 3, 3]

    dense, y = Dense(6, 4), torch.randn(2, 3, 6, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(f(dense, y).sin().sum(), [y, *dense.parameters()])
        for f in (Dense.forward, torch.nn.Linear.forward)
    )
    torch.testing.assert_close(ours, theirs)


def test_the_rate_halves_training_stops_and_the_best_weights_return():
    model, weights = torch.nn.Linear(1, 1, bias=False), []
    optimiser, script = adam(model.parameters(), 0), iter([5, 6, 3, 4, 4, 4, 1])

    def dev_loss():
        weights.append(model.weight.item())
        return next(script)

    history = fit(model, optimiser, Schedule(40, 3), lambda _: [model.weight.sum()], dev_loss, lambda _: None)
    assert history == [5, 6, 3, 4, 4, 4] and model.weight.item() == weights[2] != weights[-1]
    assert optimiser.param_groups[0]["lr"] == 0.001 / 16


def test_the_grid_pairs_each_probe_with_its_task():
    pairs = {(own.task, own.probe) for own in grid(["upos", "edges"], ["linear", "bilinear", "mlp2"], {})}
    assert pairs == {("upos", "linear"), ("upos", "mlp2"), ("edges", "bilinear"), ("edges", "mlp2")}
    assert len(grid(["upos"], ["mlp1"], {"size": ["4", "04", "5"], "dropout": ["0", "0.5"]})) == 4
    for arguments, message in (
        ((["edges"], ["linear"], {}), "Nothing goes with edges"),
        ((["pos"], [], {}), "Did you mean"),
        ((["upos"], ["mlp"], {}), "mlp1"),
        ((["upos"], [], {"dropout": ["1"]}), "dropout='1'"),
        ((["upos"], [], {"weight_decay": ["nan"]}), "finite"),
    ):
        with pytest.raises(UsageError, match=message):
            grid(*arguments)
