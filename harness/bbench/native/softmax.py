"""The fused path's softmax, and an output layer that takes a few rows at a time to save memory."""

import numpy as np

from bbench.native.kernels import Array, column_sums, kernel
from bbench.native.products import add_product, product
from bbench.native.vectors import exp, fill, greatest, lanes, only, total, where_above

_FEWEST_ROWS = 60
Three = tuple[Array, Array, Array]


@kernel
def _softmax(logits: Array, p: Array, log_total: Array) -> None:
    for row in range(len(logits)):
        highest, sums = fill(logits, -np.inf), fill(logits, 0)
        for k in lanes(logits.shape[1]):
            logit = only(k, logits[row, k], -np.inf)
            highest = where_above(logit, highest, logit, highest)
        best = greatest(highest)
        for k in lanes(logits.shape[1]):
            p[row, k] = mass = only(k, exp(logits[row, k] - best), 0)
            sums += mass
        log_total[row], inverse = best + np.log(total(sums)), 1 / total(sums)
        for k in lanes(logits.shape[1]):
            p[row, k] *= inverse


def softmax(logits: Array, overwrite: bool = False) -> tuple[Array, Array]:
    """Over the last axis: the probabilities, and the log of the sum of the exponentials.

    With `overwrite`, the probabilities may take the logits' place.
    """
    logits = np.ascontiguousarray(logits)
    p = logits if overwrite else np.empty_like(logits)
    log_total = np.empty(logits.shape[:-1], logits.dtype)
    size = logits.shape[-1]
    _softmax(logits.reshape(-1, size), p.reshape(-1, size), log_total.ravel())
    return p, log_total


@kernel
def output_layer(weights: Three, x: Array, targets: Array, d_y: Array, log_p: Array, d: Three) -> None:
    """`weights` are the table [word, feature], its transpose and the bias.

    It fills log_p and the first of `d`, x's gradient. It adds to the others, the transpose's and the bias's.
    """
    (table, table_t, bias), (d_x, d_table_t, d_bias), words = weights, d, len(weights[2])
    at_once = max(_FEWEST_ROWS, x.shape[1])  # or fetching the table would cost more than the logits
    logits = np.empty((at_once, words), x.dtype)
    for top in range(0, len(x), at_once):
        count = min(at_once, len(x) - top)
        product(x[top : top + count], table_t, logits[:count])
        for row in range(count):
            highest, sums, at = fill(x, -np.inf), fill(x, 0), top + row
            for k in lanes(words):
                logit = only(k, logits[row, k] + bias[k], -np.inf)
                highest = where_above(logit, highest, logit, highest)
            best, chosen = greatest(highest), logits[row, targets[at]] + bias[targets[at]]
            for k in lanes(words):
                logits[row, k] = mass = only(k, exp(logits[row, k] + bias[k] - best), 0)
                sums += mass
            log_p[at], factor = chosen - best - np.log(total(sums)), -d_y[at] / total(sums)
            for k in lanes(words):
                logits[row, k] *= factor
        d_logits = logits[:count]
        for row in range(count):
            d_logits[row, targets[top + row]] += d_y[top + row]
        column_sums(d_logits, d_bias)
        add_product(x[top : top + count].T, d_logits, d_table_t)
        product(d_logits, table, d_x[top : top + count])
