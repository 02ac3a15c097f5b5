"""generative.py for one seed, with its gradient by hand. States are [step, row, feature]."""

import numpy as np

from bbench.native import kernels
from bbench.native.fused import Back, Seed, activate, rows
from bbench.native.kernels import Array, kernel
from bbench_urnng.inference import END, START
from bbench_urnng.options import UrnngOptions


@kernel
def _derive(
    trees: Array, children: Array, item: Array, beneath: Array, before_word: Array, sign: Array
) -> None:
    """Run the stack machine on trees [row, node, 3]. Items and states are numbered as rows of their arrays.

    `sign` is +1 where the next action is a scored reduce, −1 for a scored shift, and otherwise 0.
    """
    count, n = trees.shape[0], trees.shape[1] + 1
    stack = np.zeros(n + 2, np.int64)  # the step that pushed each entry
    for row in range(count):
        depth = word = node = 0
        for step in range(2 * n):
            reduces = node < n - 1 and trees[row, node, 2] == word
            sign[step, row] = 0 if depth < 2 else 1 if reduces else -1
            if reduces:
                children[node, 0, row] = item[stack[depth] - 1, row]  # the right child first
                children[node, 1, row] = item[stack[depth - 1] - 1, row]
                item[step, row] = (n + 1 + node) * count + row
                depth, node = depth - 2, node + 1
            else:
                before_word[word, row] = step * count + row
                item[step, row] = word * count + row
                word += 1
            beneath[step, row] = stack[depth] * count + row
            depth += 1
            stack[depth] = step + 1
        sign[2 * n, row] = 1


def _pushed_items(seed: Seed, words: Array, children: Array, item: Array) -> tuple[Array, Back]:
    leaves, count, size = words.shape
    nodes, weight = len(children), seed.w["tree"]
    h, c = seed.empty(leaves + nodes, count, size), seed.zeros(leaves + nodes, count, size)
    h[:leaves] = words
    pairs, cells = seed.empty(nodes, count, 2 * size), seed.empty(nodes, 2, count, size)
    gates, squashed = seed.empty(nodes, count, 5, size), seed.empty(nodes, count, size)
    side_by_side, nothing = np.ascontiguousarray(children.transpose(0, 2, 1)), seed.zeros(count, 5 * size)
    for node in range(nodes):
        rows(h).take(side_by_side[node], axis=0, out=pairs[node].reshape(count, 2, size), mode="clip")
        rows(c).take(children[node], axis=0, out=cells[node], mode="clip")
        np.matmul(pairs[node], weight, out=gates[node].reshape(count, -1))
        activate(gates[node], nothing, seed.w["tree.bias"])
        kernels.new_cell(gates[node], cells[node], c[leaves + node])
        kernels.emit(gates[node], c[leaves + node], squashed[node], h[leaves + node])

    def back(d_y: Array) -> Array:
        d_h, d_c, d_cells = seed.zeros(*h.shape), seed.zeros(*h.shape), seed.empty(2, count, size)
        kernels.add_rows(rows(d_h), item.ravel(), rows(d_y))
        for node in reversed(range(nodes)):
            kernels.emit_back(gates[node], squashed[node], d_h[leaves + node], d_c[leaves + node])
            kernels.new_cell_back(gates[node], cells[node], d_c[leaves + node], d_cells)
            d_pairs = gates[node].reshape(count, -1) @ weight.T
            kernels.add_rows(rows(d_h), side_by_side[node].ravel(), d_pairs.reshape(-1, size))
            kernels.add_rows(rows(d_c), children[node].ravel(), rows(d_cells))
        seed.learn("tree", pairs, gates)
        return d_h[:leaves]

    return rows(h).take(item, axis=0), back


def _stack_layer(seed: Seed, name: str, x: Array, beneath: Array) -> tuple[Array, Back]:
    steps, count, size = x.shape
    recurrent, bias = seed.w[f"{name}.hidden"], seed.w[f"{name}.input.bias"]
    gates = (rows(x) @ seed.w[f"{name}.input"]).reshape(steps, count, 4, size)
    h, c, squashed, h_beneath, c_beneath = (seed.empty(*x.shape) for _ in range(5))
    c_beneath[0], more = 0, seed.zeros(count, 4 * size)
    for step in range(steps):
        if step:
            rows(h).take(beneath[step - 1], axis=0, out=h_beneath[step], mode="clip")
            rows(c).take(beneath[step - 1], axis=0, out=c_beneath[step], mode="clip")
            np.matmul(h_beneath[step], recurrent, out=more)
        activate(gates[step], more, bias)
        kernels.new_cell(gates[step], c_beneath[step : step + 1], c[step])
        kernels.emit(gates[step], c[step], squashed[step], h[step])

    def back(d_h: Array) -> Array:
        d_c, d_beneath = seed.zeros(*x.shape), seed.empty(1, count, size)
        for step in reversed(range(steps)):
            kernels.emit_back(gates[step], squashed[step], d_h[step], d_c[step])
            kernels.new_cell_back(gates[step], c_beneath[step : step + 1], d_c[step], d_beneath)
            if step:
                kernels.add_rows(rows(d_c), beneath[step - 1], d_beneath[0])
                kernels.add_rows(rows(d_h), beneath[step - 1], gates[step].reshape(count, -1) @ recurrent.T)
        seed.learn(f"{name}.hidden", h_beneath[1:], gates[1:])
        seed.learn(f"{name}.input", x, gates)
        return (gates.reshape(steps * count, -1) @ seed.w[f"{name}.input"].T).reshape(x.shape)

    return h, back


def _action_log_likelihood(seed: Seed, tops: Array, sign: Array, d_y: float) -> tuple[Array, Array]:
    """Each row's sum over its actions, and at once the gradient of `tops`."""
    logits = (rows(tops) @ seed.w["action"] + seed.w["action.bias"]).reshape(sign.shape)
    reduce = 1 / (1 + np.exp(-logits))
    clamped = reduce.clip(1e-7, 1 - 1e-7)
    p = np.where(sign > 0, clamped, 1 - clamped)
    d_logits = (d_y * sign * (clamped == reduce) * reduce * (1 - reduce) / p).ravel()
    seed.d["action"] += d_logits @ rows(tops)
    seed.d["action.bias"] += d_logits.sum()
    return (np.log(p) * np.abs(sign)).sum(axis=0), np.outer(d_logits, seed.w["action"]).reshape(tops.shape)


def objective(seed: Seed, ids: Array, trees: Array, kappa: float, options: UrnngOptions) -> Array:
    """f [sentence, tree] for trees [sentence, tree, node, 3]. The gradients are those of minus its mean."""
    (sentences, n), samples, rate = ids.shape, trees.shape[1], options.dropout
    count = sentences * samples
    children, before_word = np.empty((n - 1, 2, count), np.int64), np.empty((n + 1, count), np.int64)
    (item, beneath), sign = np.empty((2, 2 * n, count), np.int64), seed.empty(2 * n + 1, count)
    _derive(np.ascontiguousarray(trees).reshape(count, n - 1, 3), children, item, beneath, before_word, sign)

    words = np.vstack([ids.T, np.full(sentences, END)]).repeat(samples, axis=1)
    start_mask = seed.mask("start", (1, sentences, options.w_dim), rate).repeat(samples, axis=1)
    shifted, embed_back = seed.embed("embedding", words)
    shifted, shifted_back = seed.dropout("words", shifted, rate)
    x, items_back = _pushed_items(seed, shifted, children, item)
    x = np.concatenate([seed.w["embedding"][START] * start_mask, x])
    backs = []
    for layer in range(options.num_layers):
        if layer:
            x, back = seed.dropout(f"stack{layer}", x, rate)
            backs.append(back)
        x, back = _stack_layer(seed, f"stack{layer}", x, beneath)
        backs.append(back)

    tops, tops_back = seed.dropout("action.state", x, rate)
    log_p_actions, d_tops = _action_log_likelihood(seed, tops, sign, -kappa / count)
    at_shifts, shifts_back = seed.dropout("word.state", rows(x).take(before_word, axis=0), rate)
    weight = np.full(words.shape, -1 / count, seed.dtype)
    log_p_words, d_shifts = seed.log_softmax("embedding", "word.bias", at_shifts, words, weight)

    d_x = tops_back(d_tops)
    kernels.add_rows(rows(d_x), before_word.ravel(), rows(shifts_back(d_shifts)))
    for back in reversed(backs):
        d_x = back(d_x)
    kernels.column_sums(d_x[0] * start_mask[0], seed.d["embedding"][START])
    embed_back(shifted_back(items_back(d_x[1:])))
    return (log_p_words.sum(axis=0) + kappa * log_p_actions).reshape(sentences, samples)
