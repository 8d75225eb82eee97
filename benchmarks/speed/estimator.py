"""ELMRegressor.fit beside hpelm and scikit-elm, each in the quickest of its forms."""

import tracemalloc
from functools import partial
from itertools import product

import hpelm
import numpy as np
import skelm
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

from benchmarks.speed.timing import Row, best_of, in_turns
from hybrid import ELMRegressor
from hybrid.compiled import THREADS

NODES, ROWS, INPUTS, ALPHA = 1000, 100_000, 20, 0.01
BATCHES = (1000, 5000)
# With noise of 1, a fit to every row misses the truth by up to sqrt(NODES / ROWS) = 0.1. One that
# learned nothing would miss by 0.29.
LARGEST_MISS = 0.13


def fit_ours(X, y, precision):
    model = ELMRegressor(NODES, activation="tanh", alpha=ALPHA, precision=precision, random_state=0)
    return model.fit(X, y).predict


def fit_hpelm(X, y, batch):
    model, random = (
        hpelm.ELM(INPUTS, 1, precision=X.dtype.type, norm=ALPHA),
        np.random.default_rng(0),
    )
    # Its own weights are doubles, which would turn single precision back into double.
    weights, biases = random.uniform(-0.7, 0.7, (INPUTS, NODES)), random.uniform(-1, 1, NODES)
    model.add_neurons(NODES, "tanh", weights.astype(X.dtype), biases.astype(X.dtype))
    for first in range(0, len(X), batch):
        model.nnet.add_batch(X[first : first + batch], y[first : first + batch, None])
    model.nnet.solve()
    return model.predict


def fit_skelm(X, y, batch):
    model = skelm.ELMRegressor(alpha=ALPHA, n_neurons=NODES, batch_size=batch, random_state=0)
    return model.fit(X, y).predict


PEERS = {"hpelm": fit_hpelm, "scikit-elm": fit_skelm}


def on_threads(threads, fit, *arguments):
    with threadpool_limits(threads):
        return fit(*arguments)


def examine(fit, X, truth):
    """Return a note on a fit's memory, and on how well it did the work."""
    tracemalloc.start()
    predict = fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    miss = root_mean_squared_error(truth, predict(X))
    assert miss < LARGEST_MISS, f"A fit misses the truth by {miss:.3f}."
    return f"{peak / 1e6:.0f} MB, error {miss:.3f}"


def measure() -> list[Row]:
    random = np.random.default_rng(0)
    X, new_X = np.split(random.uniform(-1, 1, (ROWS + 2000, INPUTS)), [ROWS])
    y, new_y = X[:, 0] / 2 + random.normal(size=ROWS), new_X[:, 0] / 2

    our_fit = partial(fit_ours, X, y, "auto")
    our_note = examine(our_fit, new_X, new_y)
    in_double = best_of(partial(fit_ours, X, y, "double"), 3)
    work, rows = f"ELMRegressor.fit, {NODES:,} nodes, {ROWS:,} rows of {INPUTS}", []
    for (peer, fit), dtype in product(PEERS.items(), (np.float32, np.float64)):
        forms = {
            f"batches of {batch}, {threads} threads": partial(
                on_threads, threads, fit, X.astype(dtype), y.astype(dtype), batch
            )
            for batch, threads in product(BATCHES, {1, THREADS})
        }
        best = min(forms, key=lambda name: best_of(forms[name], 1))
        ours, theirs = in_turns([our_fit, forms[best]], 4)
        note = f"ours {our_note}; theirs {examine(forms[best], new_X, new_y)}, {best}"
        if dtype is np.float64:
            note += f"; ours held to float64 takes {in_double:.2f} s"
        rows.append(Row(work, f"{peer}, {dtype.__name__}", ours, theirs, note))
    return rows
