"""The extreme learning machine: a fixed random hidden layer under a ridge regression.

A machine's whole experience is `sums`, the upper triangle of AᵀA, where each row of A is
[hidden nodes, 1, targets]. Adding rows to the sums and solving again is the online sequential ELM
of Liang et al. (2006), exactly. To forget, the sums decay and the ridge is added afresh.
"""

import numpy as np

from hybrid.compiled import Array, kernel, subroutine, summing_kernel
from hybrid.forecast.lapack import dposv, dsyrk, ssyrk

_LOWER, _PLAIN = ord("L"), ord("N")


def activate(nodes: Array, activation: str) -> Array:
    """Apply the activation function in place."""
    if activation == "relu":
        np.maximum(nodes, 0, out=nodes)
    elif activation == "tanh":
        np.tanh(nodes, out=nodes)
    else:  # the sigmoid, by way of tanh, which cannot overflow
        nodes *= 0.5
        np.tanh(nodes, out=nodes)
        nodes += 1
        nodes *= 0.5
    return nodes


@summing_kernel
def project(inputs: Array, seen: Array, weights: Array, biases: Array, nodes: Array) -> None:
    """Set the first columns of `nodes` to inputs[:, seen] @ weights + biases.

    A BLAS product rounds differently for different numbers of rows. This does not, so a forecast
    has the same bits whether its bar arrives alone or among thousands.
    """
    for row in range(nodes.shape[0]):
        for node in range(len(biases)):
            nodes[row, node] = biases[node]
        for index in range(len(seen)):
            value = inputs[row, seen[index]]
            for node in range(len(biases)):
                nodes[row, node] += value * weights[index, node]


@kernel
def add_rows(sums: Array, rows: Array, decay: float) -> None:
    """Decay the sums, then add the products of `rows`, which are float32 or float64."""
    width = rows.shape[1]
    products = np.empty((width, width), rows.dtype)
    letters = np.array([_LOWER, _PLAIN], np.uint8)
    sizes = np.array([width, len(rows)], np.int32)
    factors = np.array([1, 0], rows.dtype)
    n, k = sizes[0:].ctypes, sizes[1:].ctypes
    uplo, trans = letters[0:].ctypes, letters[1:].ctypes
    one, zero = factors[0:].ctypes, factors[1:].ctypes
    if rows.itemsize == 4:
        ssyrk(uplo, trans, n, k, one, rows.ctypes, n, zero, products.ctypes, n)
    else:
        dsyrk(uplo, trans, n, k, one, rows.ctypes, n, zero, products.ctypes, n)
    for i in range(width):
        total, added = sums[i, i:], products[i, i:]
        for j in range(len(total)):
            total[j] = decay * total[j] + added[j]


@kernel
def solve(sums: Array, n_hidden: int, ridge: float, output: Array) -> bool:
    """Set `output`, (targets, nodes + 1), to the ridge solution. The last column is the intercept.

    Return False, and leave `output` as it was, if the sums do not determine one.
    """
    n_targets, size = output.shape
    system = np.empty((size, size))
    solution = np.empty((n_targets, size))
    for i in range(size):
        source, target = sums[i, i:size], system[i, i:]
        for j in range(len(source)):
            target[j] = source[j]
        if i < n_hidden:
            system[i, i] += ridge
        for j in range(n_targets):
            solution[j, i] = sums[i, size + j]
    uplo = np.array([_LOWER], np.uint8)
    sizes = np.array([size, n_targets, 0], np.int32)
    n, n_rhs, info = sizes[0:].ctypes, sizes[1:].ctypes, sizes[2:].ctypes
    dposv(uplo.ctypes, n, n_rhs, system.ctypes, n, solution.ctypes, n, info)
    if sizes[2] != 0:
        return False
    for j in range(n_targets):
        for i in range(size):
            output[j, i] = solution[j, i]
    return True


@summing_kernel
def _forecast(nodes: Array, output: Array, first: int, stop: int, forecasts: Array) -> None:
    n_hidden = output.shape[1] - 1
    for row in range(np.uintp(first), np.uintp(stop)):
        close, trade, variance = output[0, n_hidden], output[1, n_hidden], output[2, n_hidden]
        for node in range(n_hidden):
            value = nodes[row, node]
            close += value * output[0, node]
            trade += value * output[1, node]
            variance += value * output[2, node]
        forecasts[0, row], forecasts[1, row], forecasts[2, row] = close, trade, variance


@kernel
def walk_forward(
    rows: Array,
    targets: Array,
    forecast_edges: Array,
    lessons: Array,
    lesson_edges: Array,
    decay: float,
    ridge: float,
    sums: Array,
    output: Array,
    forecasts: Array,
) -> None:
    """Forecast each block's rows, then learn that block's lessons (see `Schedule`).

    `rows` hold the hidden nodes, and have room after them for the rest of a row of A. The three
    forecasts leave out each target's mean, which the mix supplies once for all members.
    """
    n_hidden, n_targets = output.shape[1] - 1, targets.shape[1]
    for block in range(len(forecast_edges) - 1):
        _forecast(rows, output, forecast_edges[block], forecast_edges[block + 1], forecasts)
        learned = lessons[lesson_edges[block] : lesson_edges[block + 1]]
        if len(learned) == 0:
            continue
        for row in learned:
            rows[row, n_hidden] = 1
            for target in range(n_targets):
                rows[row, n_hidden + 1 + target] = targets[row, target]
        add_rows(sums, _taken(rows, learned), decay)
        if solve(sums, n_hidden, ridge, output):
            for target in range(n_targets):
                total = sums[n_hidden, n_hidden + 1 + target]
                output[target, n_hidden] -= total / sums[n_hidden, n_hidden]


@subroutine
def _taken(rows: Array, wanted: Array) -> Array:
    """Return the wanted rows, which rise. Unless a symbol missed a day, they need no copy."""
    if wanted[-1] - wanted[0] == len(wanted) - 1:
        return rows[wanted[0] : wanted[-1] + 1]
    taken = np.empty((len(wanted), rows.shape[1]), rows.dtype)
    for index in range(len(wanted)):
        source, row = rows[wanted[index]], taken[index]
        for column in range(len(row)):
            row[column] = source[column]
    return taken
