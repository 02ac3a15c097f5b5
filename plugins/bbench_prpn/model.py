"""PRPN's equations. Sequences are [seed, position, sentence, feature]."""

from collections.abc import Callable
from itertools import accumulate
from math import inf, sqrt

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import hardtanh, pad

from bbench.native import Draws, Rows, Weights, affine, embed, lstm_cell, per_seed, sigmoid
from bbench_prpn.options import PrpnOptions

UNKNOWN, START, END, FIRST_WORD = range(4)  # the unknown word is the padding too
NO_WORD = -1  # padding, in a batch of ids
Arrays = dict[str, NDArray[np.float64]]
#: Applies the batch norm of that name, without its scale and shift.
Standardise = Callable[[str, Tensor], Tensor]


def initial_weights(rng: np.random.Generator, words: int, options: PrpnOptions) -> Arrays:
    size, embedding = options.nhid, options.emsize

    def linear(name: str, inputs: int, outputs: int) -> Arrays:
        bound = 1 / sqrt(inputs)
        return {
            name: rng.uniform(-bound, bound, (inputs, outputs)),
            f"{name}.bias": rng.uniform(-bound, bound, outputs),
        }

    def norm(name: str, scale: NDArray[np.float64]) -> Arrays:
        return {f"{name}.scale": scale, f"{name}.shift": np.zeros_like(scale)}

    weights = {"embedding": rng.uniform(-0.01, 0.01, (words, embedding)), "output.bias": np.zeros(words)}
    if not options.tied:
        weights["output"] = rng.uniform(-0.01, 0.01, (words, embedding))
    weights |= linear("convolution", (options.nlookback + 1) * embedding, size)
    # Deliberately as under torch 0.3: a batch norm's scale starts U(0, 1), and the bound of the two
    # distance outputs counts all the channels, though each reads half.
    weights |= norm("convolution.norm", rng.uniform(0, 1, size))
    bound = 1 / sqrt(size)
    weights |= {"distance": rng.uniform(-bound, bound, size), "distance.bias": rng.uniform(-bound, bound, 2)}
    for layer in range(options.nlayers):
        name, inputs = f"reader{layer}", size if layer else embedding
        weights |= linear(f"{name}.key", inputs + size, size)
        weights |= linear(f"{name}.input", inputs, 4 * size) | norm(f"{name}.input.norm", np.ones(4 * size))
        weights |= linear(f"{name}.hidden", size, 4 * size) | norm(f"{name}.hidden.norm", np.ones(4 * size))
        weights |= norm(f"{name}.cell.norm", np.ones(size))
    weights |= linear("predictor.key", size, size) | linear("predictor", 2 * size, embedding)
    return weights | norm("predictor.norm", rng.uniform(0, 1, embedding))


def initial_statistics(options: PrpnOptions) -> Arrays:
    """The running means and variances of the two batch norms."""
    sizes = {"convolution.norm": options.nhid, "predictor.norm": options.emsize}
    return {
        f"{name}.{what}": np.full(size, at)
        for name, size in sizes.items()
        for what, at in (("mean", 0.0), ("variance", 1.0))
    }


def standardise_batch(statistics: Weights, rows: Rows, name: str, x: Tensor) -> Tensor:
    """Batch norm in training. Deliberately it sees every position, the last one and padding included."""
    flat = x.flatten(1, -2)
    count = flat.shape[1]
    mean = flat.mean(1, keepdim=True)
    centred = flat - mean
    variance = centred.square().mean(1, keepdim=True)
    for what, seen in (("mean", mean), ("variance", variance * count / (count - 1))):
        running = statistics[f"{name}.{what}"]
        running[rows] = 0.9 * running[rows] + 0.1 * seen.detach().squeeze(1)
    return (centred / (variance + 1e-5).sqrt()).view_as(x)


def standardise_running(statistics: Weights, name: str, x: Tensor) -> Tensor:
    mean, variance = (per_seed(statistics[f"{name}.{what}"], x) for what in ("mean", "variance"))
    return (x - mean) / (variance + 1e-5).sqrt()


def _rescale(weights: Weights, name: str, x: Tensor) -> Tensor:
    return x * per_seed(weights[f"{name}.scale"], x) + per_seed(weights[f"{name}.shift"], x)


def layer_norm(weights: Weights, name: str, x: Tensor) -> Tensor:
    """Deliberately the authors' own: the sample standard deviation, with its epsilon outside the root."""
    centred = x - x.mean(-1, keepdim=True)
    deviation = torch.linalg.vector_norm(centred, dim=-1, keepdim=True) / sqrt(x.shape[-1] - 1)
    return _rescale(weights, name, centred / (deviation + 1e-6))


def _earlier(x: Tensor, steps: range, fill: float = 0) -> list[Tensor]:
    """The sequence as it stood each of `steps` positions earlier, with `fill` before the start."""
    padded = pad(x, [0, 0] * (x.dim() - 2) + [max(steps), 0], value=fill)
    return [padded.narrow(1, max(steps) - step, x.shape[1]) for step in steps]


def distances(
    weights: Weights, words: Tensor, options: PrpnOptions, standardise: Standardise, draws: Draws | None
) -> tuple[Tensor, ...]:
    """d and d′, each [seed, position, sentence]. Without draws there is no dropout."""
    x = draws.dropout("distance.input", words, options.idropout) if draws else words
    window = torch.cat(_earlier(x, range(options.nlookback, -1, -1)), dim=-1)
    x = standardise("convolution.norm", affine(weights, "convolution", window))
    x = _rescale(weights, "convolution.norm", x).relu()
    x = draws.dropout("distance.hidden", x, options.idropout) if draws else x
    halves = (x * per_seed(weights["distance"], x)).unflatten(-1, (2, -1)).sum(-1)
    return sigmoid(halves + per_seed(weights["distance.bias"], halves)).unbind(-1)


def gates(current: Tensor, d: Tensor, options: PrpnOptions) -> Tensor:
    """[seed, position, sentence, slot]: how open the way is to the state 1, 2, ... steps back."""
    slots = min(options.nslots, d.shape[1])  # any further ones are shut, and hold zeros
    gaps = (
        current[..., None] - torch.stack(_earlier(d, range(slots), fill=inf), dim=-1)
    ) / options.resolution
    factors = hardtanh(1 + gaps, 0, 1) if options.hard else sigmoid(10 * gaps + 5)
    # Not cumprod, whose backward looks for zeros and so makes a GPU wait for the host.
    return torch.stack(list(accumulate(factors.unbind(-1), torch.mul)), dim=-1)


def attention(key: Tensor, slots: Tensor, gate: Tensor) -> Tensor:
    """Weights [..., slot, 1] over slots [..., slot, hidden]."""
    logits = (slots * key.unsqueeze(-2)).sum(-1) / sqrt(key.shape[-1])
    mass = (logits - logits.amax(-1, keepdim=True)).exp() * gate
    return (mass / (mass.sum(-1, keepdim=True) + 1e-8)).unsqueeze(-1)


def read(
    weights: Weights,
    layer: int,
    x: Tensor,
    gate: Tensor,
    options: PrpnOptions,
    draws: Draws,
) -> Tensor:
    """One layer of the reader: an LSTM whose previous state is an attended mixture of earlier ones."""
    name, size = f"reader{layer}", options.nhid
    dropped = draws.dropout(f"{name}.input", x, options.idropout if layer else options.dropout)
    driven = layer_norm(weights, f"{name}.input.norm", affine(weights, f"{name}.input", dropped))
    before_key = draws.mask(f"{name}.key.before", (*x.shape[1:3], x.shape[3] + size), options.idropout, x)
    after_key = draws.mask(f"{name}.key.after", (*x.shape[1:3], size), options.idropout, x)
    recurrent_mask = draws.mask(
        f"{name}.recurrent", (1, size), options.rdropout, x
    )  # one for the whole batch
    hs = [x.new_zeros(len(x), x.shape[2], size)]  # newest first
    cs = hs.copy()
    for t, (x_t, driven_t, gate_t) in enumerate(
        zip(x.unbind(1), driven.unbind(1), gate.unbind(1), strict=True)
    ):
        key = (
            affine(weights, f"{name}.key", torch.cat([x_t, hs[0]], dim=-1) * before_key[:, t])
            * after_key[:, t]
        )
        h_slots, c_slots = (torch.stack(states[: options.nslots], dim=-2) for states in (hs, cs))
        share = attention(key, h_slots, gate_t[..., : h_slots.shape[-2]])
        h, c = (share * h_slots).sum(-2) * recurrent_mask, (share * c_slots).sum(-2)
        recurrent = layer_norm(weights, f"{name}.hidden.norm", affine(weights, f"{name}.hidden", h))
        output_gate, c = lstm_cell(driven_t + recurrent, c)
        hs.insert(0, output_gate * layer_norm(weights, f"{name}.cell.norm", c).tanh())
        cs.insert(0, c)
    return torch.stack(hs[-2::-1], dim=1)


def predict(
    weights: Weights, h: Tensor, gate: Tensor, options: PrpnOptions, standardise: Standardise, draws: Draws
) -> Tensor:
    """The next word's logits, from the top states and a summary of the earlier ones."""
    key = affine(weights, "predictor.key", draws.dropout("predictor.key.before", h, options.idropout))
    key = draws.dropout("predictor.key.after", key, options.idropout)
    slots = torch.stack(_earlier(h, range(1, gate.shape[-1] + 1)), dim=-2)
    x = torch.cat([h, (attention(key, slots, gate) * slots).sum(-2)], dim=-1)
    x = affine(weights, "predictor", draws.dropout("predictor.input", x, options.idropout))
    x = _rescale(weights, "predictor.norm", standardise("predictor.norm", x)).tanh()
    table = weights["embedding" if options.tied else "output"]
    layer = {"output": table.transpose(1, 2), "output.bias": weights["output.bias"]}
    return affine(layer, "output", draws.dropout("output", x, options.dropout))


def next_word_loss(
    weights: Weights, batch: Tensor, options: PrpnOptions, standardise: Standardise, draws: Draws
) -> Tensor:
    """[seed]: the mean cross-entropy on a batch [seed, position, sentence] of marked, padded sentences."""
    ids = batch.masked_fill(batch == NO_WORD, UNKNOWN)
    x = embed(weights["embedding"], ids)
    d, d_next = distances(weights, x, options, standardise, draws)
    reader_gates = gates(d, d, options)
    for layer in range(options.nlayers):
        x = read(weights, layer, x, reader_gates, options, draws)
    logits = predict(weights, x, gates(d_next, d, options), options, standardise, draws)
    log_p = logits[:, :-1].log_softmax(-1).gather(-1, ids[:, 1:, :, None]).flatten(1)
    scored = (batch[:, 1:] != NO_WORD).flatten(1)
    return -(log_p * scored).sum(1) / scored.sum(1)


def parsing_distances(
    weights: Weights, ids: Tensor, options: PrpnOptions, standardise: Standardise
) -> Tensor:
    """d [seed, sentence, word], without the marks."""
    marked = pad(ids, [1, 0], value=START).transpose(1, 2)  # no distance looks ahead to the end mark
    d, _ = distances(weights, embed(weights["embedding"], marked), options, standardise, None)
    return d[:, 1:].transpose(1, 2)


def word_states(
    weights: Weights, ids: Tensor, options: PrpnOptions, standardise: Standardise, draws: Draws
) -> tuple[Tensor, Tensor]:
    """[seed, sentence, word, size]: the embeddings, and the reader's top state once it has read each word."""
    plain = options.model_copy(update={"dropout": 0, "idropout": 0, "rdropout": 0})
    x = words = embed(weights["embedding"], pad(ids, [1, 0], value=START).transpose(1, 2))
    d, _ = distances(weights, words, plain, standardise, None)
    for layer in range(options.nlayers):
        x = read(weights, layer, x, gates(d, d, plain), plain, draws)
    return words[:, 1:].transpose(1, 2), x[:, 1:].transpose(1, 2)
