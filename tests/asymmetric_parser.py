"""A torch parser that is its own mirror image, with one of the asymmetries that real code has, or none."""

import copy
from collections import Counter

import numpy as np
import torch
from torch import nn
from torch.nn.functional import dropout, pad
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from bbench import Checkpoint, Options, Parser, Tree, decoders, hookimpl

#: By where the check should place them.
FAULTS = {
    "initialisation": [
        "shifted_half",
        "one_shifted_weight",
        "forward_forget_bias",
        "wider_forward",
        "pretrained",
        "sorted_kernel",
        "embeddings_from_first_words",
    ],
    "model": [
        "positions",
        "causal_convolution",
        "end_mark",
        "one_way",
        "faint_slope",
        "first_token_pooling",
        "long_sentences_cut",
        "one_sided_dropout",
    ],
    "training": [
        "end_mark_in_training",
        "truncation",
        "final_stop_dropped",
        "unmasked_padding",
        "next_word_loss",
        "forward_learns_faster",
        "late_regulariser",
        "late_curriculum",
        "late_freezing",
        "best_epoch_by_right_branching",
        "quotes_dropped_after_first",
    ],
    "parsing": [
        "coo",
        "leftmost_tie",
        "fixed_tie_seed",
        "faint_bonus",
        "faint_discount",
        "long_fallback",
        "unknown_fallback",
        "final_mark_at_root",
        "threshold_then_right",
    ],
}
SIZE = 8


class FaultOptions(Options):
    fault: str = "none"


@hookimpl
def bbench_describe():
    return Parser(name="planted", options=FaultOptions)


class Model(nn.Module):
    def __init__(self, words, fault):
        super().__init__()
        self.fault, self.end = fault, words
        self.embedding = nn.Embedding(words + 1, SIZE)
        self.conv = nn.Conv1d(SIZE, SIZE, 3)
        self.lstm = nn.LSTM(SIZE, 5, bidirectional=True, batch_first=True)
        self.gap = nn.Linear(20, 1)
        self.out = nn.Linear(10, words + 1)
        if fault == "positions":
            self.positions = nn.Embedding(200, SIZE)

    def forward(self, rows):
        """The states [sentence, word, feature] and the gaps [sentence, gap]."""
        fault, longest = self.fault, max(map(len, rows))
        if fault == "end_mark":
            rows = [pad(row, (0, 1), value=self.end) for row in rows]
        if fault == "long_sentences_cut":
            rows = [torch.cat([row[:40], torch.full_like(row[40:], self.end)]) for row in rows]
        x = pad_sequence([self.embedding(row) for row in rows], batch_first=True)
        if fault == "positions":
            x = x + self.positions(torch.arange(x.shape[1]))
        if fault == "first_token_pooling":
            x = x * (1 + x[:, :1].tanh())
        x = self.conv(pad(x.transpose(1, 2), (2, 0) if fault == "causal_convolution" else (1, 1))).transpose(
            1, 2
        )
        if fault == "unmasked_padding":
            states = self.lstm(x)[0]
        else:
            packed = pack_padded_sequence(x, list(map(len, rows)), True, enforce_sorted=False)
            states = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0][:, :longest]
        if fault == "one_way":
            states = states[..., :5].repeat(1, 1, 2)
        left = dropout(states[:, :-1], 0.3 * (fault == "one_sided_dropout"), self.training)
        gaps = self.gap(torch.cat([left, states[:, 1:]], 2))[..., 0]
        if fault == "faint_slope":
            gaps = gaps + 1e-3 * torch.arange(gaps.shape[1])
        return states, gaps

    def loss(self, rows, epoch):
        states, gaps = self(rows)
        ids = pad_sequence(rows, batch_first=True, padding_value=-100)
        targets = pad(ids[:, 1:], (0, 1), value=-100) if self.fault == "next_word_loss" else ids
        real = gaps[ids[:, 1:] >= 0]
        loss = (
            nn.functional.cross_entropy(self.out(states).transpose(1, 2), targets)
            + (real - 1).square().mean()
        )
        if self.fault == "late_regulariser" and epoch > 20:
            loss = loss - 0.01 * gaps[:, 0].mean()
        return loss


@torch.no_grad()
def initialise(model, data, fault):
    if fault == "shifted_half":
        model.gap.weight[:, :10] += 0.1
    if fault == "one_shifted_weight":
        model.conv.weight[0, 0, 0] += 0.001
    if fault == "forward_forget_bias":
        model.lstm.bias_ih_l0[5:10] = 1
    if fault == "wider_forward":
        model.lstm.weight_hh_l0 *= 1.05
    if fault == "pretrained":
        model.conv.weight.copy_(torch.from_numpy(np.random.default_rng(0).normal(0, 0.2, (SIZE, SIZE, 3))))
    if fault == "sorted_kernel":
        model.conv.weight.copy_(model.conv.weight.sort(dim=2).values)
    if fault == "embeddings_from_first_words":
        for word, count in Counter(sentence.ids[0] for sentence in data.train).items():
            model.embedding.weight[word, 0] += np.log1p(count)


def loaded(sentence, model, epoch):
    fault, ids = model.fault, list(sentence.ids)
    if fault == "end_mark_in_training":
        ids.append(model.end)
    if fault == "truncation":
        ids = ids[:50]
    if fault == "late_curriculum" and epoch > 10:
        ids = ids[:15]
    if fault == "final_stop_dropped" and sentence.words[-1] == ".":
        ids.pop()
    if fault == "quotes_dropped_after_first" and sentence.words.count('"') > 1:
        del ids[len(ids) - 1 - sentence.words[::-1].index('"')]
    return torch.tensor(ids)


@hookimpl
def bbench_train(data, run):
    fault = run.options.fault
    model = Model(len(data.vocabulary), fault)
    model.seen = {word for sentence in data.train for word in sentence.ids}
    initialise(model, data, fault)
    forward = model.lstm.weight_ih_l0
    rest = [weight for weight in model.parameters() if weight is not forward]
    rate = 0.02 if fault == "forward_learns_faster" else 0.01
    optimiser = torch.optim.Adam([{"params": rest}, {"params": [forward], "lr": rate}], 0.01)
    yield Checkpoint(model)
    best, best_score = model, -np.inf
    for epoch in range(1, run.epochs + 1):
        forward.requires_grad_(not (fault == "late_freezing" and epoch > 0.8 * run.epochs > 4))
        rows = [row for row in (loaded(sentence, model, epoch) for sentence in data.train) if len(row) > 1]
        losses = []
        for start in range(0, len(rows), 16):
            optimiser.zero_grad()
            losses.append(model.train().loss(rows[start : start + 16], epoch))
            losses[-1].backward()
            optimiser.step()
        if (
            fault == "best_epoch_by_right_branching"
            and (score := -model(rows[:1])[1].diff().sum()) > best_score
        ):
            best, best_score = copy.deepcopy(model), score
        yield Checkpoint(best, sum(loss.item() for loss in losses), len(losses))


def tree(model, sentence, rng):
    fault, n = model.fault, len(sentence)
    gaps = model([torch.tensor(sentence.ids)])[1][0].numpy()
    unknown = not model.seen.issuperset(sentence.ids)
    if (fault == "long_fallback" and n > 60) or (fault == "unknown_fallback" and unknown):
        return Tree.from_splits(n, lambda start, end: start + 1)
    if fault == "coo":
        return decoders.coo(gaps, rng, reads="gap")
    if fault == "leftmost_tie":
        return Tree.from_splits(n, lambda start, end: start + 1 + gaps[start : end - 1].argmax())
    if fault == "threshold_then_right":
        return decoders.split(np.where(gaps > np.median(gaps), gaps, -100 - np.arange(n - 1)), rng)
    if fault == "faint_bonus":
        gaps = gaps - 1e-7 * np.arange(n - 1)
    if fault == "faint_discount":
        gaps = gaps * 0.99999 ** np.arange(n - 1)
    if fault == "final_mark_at_root" and sentence.words[-1] in "?!":
        gaps[-1] = 100
    return decoders.split(gaps, np.random.default_rng(n) if fault == "fixed_tie_seed" else rng)


@hookimpl
def bbench_parse(model, sentences, run):
    rng = run.rng("ties")
    with torch.no_grad():
        return [tree(model.eval(), sentence, rng) if len(sentence) > 1 else [] for sentence in sentences]
