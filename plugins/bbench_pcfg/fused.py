"""model.py's loss for one seed, with its gradient by hand."""

from collections.abc import Callable

import numpy as np

from bbench.native.fused import Back, Seed, softmax, transposed
from bbench.native.kernels import Array, kernel
from bbench.native.lstm import lstm
from bbench.native.vectors import fill, lanes
from bbench_pcfg.fused_inside import Factors, log_likelihood
from bbench_pcfg.model import RESIDUAL_LAYERS


def _residual(seed: Seed, name: str, x: Array) -> tuple[Array, Back]:
    inner, inner_back = seed.affine(f"{name}.inner", x)
    outer, outer_back = seed.affine(f"{name}.outer", np.maximum(inner, 0))
    return x + np.maximum(outer, 0), lambda d_y: d_y + inner_back(outer_back(d_y * (outer > 0)) * (inner > 0))


@kernel
def _chosen_back(p: Array, outcomes: Array, d_log_p: Array) -> None:
    """Replace p [sentence or 1, symbol, outcome] with the gradient of its logits."""
    sums = np.zeros(p.shape[:2])
    for at, choice, symbol in np.ndindex(d_log_p.shape):
        sums[at % len(p), symbol] += d_log_p[at, choice, symbol]
    for own, symbol in np.ndindex(sums.shape):
        factor = -sums[own, symbol]
        for k in lanes(p.shape[2]):
            p[own, symbol, k] *= factor
    for at, choice, symbol in np.ndindex(d_log_p.shape):
        p[at % len(p), symbol, outcomes[at, choice]] += d_log_p[at, choice, symbol]


def _chosen(seed: Seed, name: str, z: Array | None, outcomes: Array) -> tuple[Array, Back]:
    """Each symbol's log probability [sentence, choice, symbol] of outcomes [sentence, choice].

    The way back gives z's gradient.
    """
    x, in_back = seed.affine(f"{name}.in", seed.w[f"{name}.symbols"])
    x = x[None] if z is None else x + seed.times(z, seed.w[f"{name}.in.z"])[:, None]
    backs = []
    for layer in range(RESIDUAL_LAYERS):
        x, residual_back = _residual(seed, f"{name}.{layer}", x)
        backs.append(residual_back)
    logits, out_back = seed.affine(f"{name}.out", x)
    own = np.arange(len(outcomes))[:, None] % len(logits)
    chosen_logits = logits[own, :, outcomes]
    p, log_total = softmax(logits, overwrite=True)

    def back(d_log_p: Array) -> Array:
        _chosen_back(p, outcomes, d_log_p)
        d_x = out_back(p)
        for residual_back in reversed(backs):
            d_x = residual_back(d_x)
        seed.d[f"{name}.symbols"] += in_back(d_x.sum(axis=0))
        return _latent_back(seed, f"{name}.in.z", z, d_x.sum(axis=1))

    return chosen_logits - log_total[own], back


def _latent_back(seed: Seed, name: str, z: Array | None, d_y: Array) -> Array:
    """For y = z times the weights of that name. The neural PCFG has neither."""
    if z is None:
        return seed.zeros()
    seed.learn(name, z, d_y)
    return seed.times(d_y, seed.w[name].T)


@kernel
def _total_back(rule: Array, tilt: Array, d_total: Array, d_logits: Array) -> None:
    """Add to d_logits [A, BC] what reaches them through total = tilt @ rule.T."""
    for parent in range(len(rule)):
        for k in lanes(rule.shape[1]):
            d_rule = fill(rule, 0)
            for sentence in range(len(tilt)):
                d_rule += d_total[sentence, parent] * tilt[sentence, k]
            d_logits[parent, k] += rule[parent, k] * d_rule


def _reconstruction(seed: Seed, ids: Array, z: Array | None) -> tuple[float, Array]:
    """The batch mean of −log p(sentence | z), and at once z's gradient."""
    sentences, nonterminals = len(ids), len(seed.w["rule.symbols"])
    root, root_back = _chosen(seed, "root", z, np.tile(np.arange(nonterminals), (sentences, 1)))
    log_words, words_back = _chosen(seed, "emit", z, ids)
    logits, rule_back = seed.affine("rule", seed.w["rule.symbols"])
    # Any factor on a row of these three cancels, or is the same for every tree.
    rule, _ = softmax(logits, overwrite=True)
    words, word_scales = softmax(log_words)
    tilt = np.ones_like(rule[:1]) if z is None else softmax(seed.times(z, seed.w["rule.z"]))[0]
    rule_t = transposed(rule)
    p = Factors(np.exp(root[..., 0]), rule_t, tilt, seed.times(tilt, rule_t), words)
    loss, d = log_likelihood(Factors(*map(np.ascontiguousarray, p)), -1 / sentences)

    d_total = d.total / p.total
    d_logits = transposed(d.rule)
    _total_back(rule, tilt, d_total, d_logits)
    seed.d["rule.symbols"] += rule_back(d_logits)
    d_z = _latent_back(seed, "rule.z", z, d.tilt + tilt * seed.times(d_total, rule))
    d_z = d_z + root_back(d.root[..., None]) + words_back(d.words)
    return loss - float(word_scales.sum()) / sentences, d_z


def _pooled_states(seed: Seed, name: str, x: Array) -> tuple[Array, Back]:
    states, back = lstm(seed, (f"{name}.input", f"{name}.state"), x)
    pooled = states.max(axis=0)
    is_largest = states == pooled
    return pooled, lambda d_y: back(is_largest * (d_y / is_largest.sum(axis=0, dtype=seed.dtype)))


def _posterior(seed: Seed, ids: Array) -> tuple[Array, Callable[[Array], None]]:
    """[sentence, mean and log variance]"""
    x, embed_back = seed.embed("encoder.words", ids.T)
    forward, forward_back = _pooled_states(seed, "encoder.forward", x)
    backward, backward_back = _pooled_states(seed, "encoder.backward", x[::-1])
    moments, out_back = seed.affine("encoder.out", np.hstack([forward, backward]))

    def back(d_moments: Array) -> None:
        d_pooled, size = out_back(d_moments), forward.shape[1]
        embed_back(forward_back(d_pooled[:, :size]) + backward_back(d_pooled[:, size:])[::-1])

    return moments, back


def loss(seed: Seed, ids: Array, noise: Array | None) -> float:
    if noise is None:
        return _reconstruction(seed, ids, None)[0]
    (moments, back), (sentences, size) = _posterior(seed, ids), noise.shape
    mean, log_variance = moments[:, :size], moments[:, size:]
    spread, variance = np.exp(log_variance / 2) * noise, np.exp(log_variance)
    reconstruction, d_z = _reconstruction(seed, ids, mean + spread)
    back(np.hstack([d_z + mean / sentences, (d_z * spread + (variance - 1) / sentences) / 2]))
    return reconstruction + float((mean**2 + variance - log_variance - 1).sum()) / (2 * sentences)
