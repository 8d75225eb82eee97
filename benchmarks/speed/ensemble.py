"""The walk-forward ensemble alone, with every member seeing all 20 inputs, beside hpelm."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.speed.peer_program import HIDDEN, INPUTS, MEMBERS, REFIT_EVERY, walk_forward
from benchmarks.speed.timing import Row, in_turns
from hybrid import ELMEnsembleRegressor, Settings
from hybrid.compiled import THREADS
from hybrid.forecast.ensemble import N_TARGETS, Ensemble
from hybrid.forecast.features import OBSERVED
from hybrid.forecast.lapack import one_blas_thread
from hybrid.forecast.schedule import plan

ROWS = 5000


def measure() -> list[Row]:
    random = np.random.default_rng(0)
    inputs = random.normal(size=(ROWS, INPUTS)).astype(np.float32)
    targets = (inputs[:, :N_TARGETS] + random.normal(size=(ROWS, N_TARGETS))).astype(np.float32)
    settings = Settings(members=MEMBERS, hidden=HIDDEN, refit_every=REFIT_EVERY, ridge=15)
    rows = np.zeros(ROWS, OBSERVED)
    rows["tick"], rows["ready"] = np.arange(ROWS), True
    found = {}

    def ours() -> None:
        ensemble = Ensemble.new(settings)
        ensemble.seen = np.tile(np.arange(INPUTS), (MEMBERS, 1))
        ensemble.weights = random.normal(0, 0.3, (MEMBERS, INPUTS, HIDDEN)).astype(np.float32)
        forecasts = np.empty((MEMBERS, N_TARGETS, ROWS), np.float32)
        schedule = plan(rows, 0, REFIT_EVERY, frozen=False)
        with one_blas_thread(), ThreadPoolExecutor(THREADS) as pool:
            ensemble.walk_forward(inputs, targets, schedule, settings, forecasts, pool)
        found["ours"] = forecasts[:, 0].mean(axis=0)

    def public() -> None:
        model = ELMEnsembleRegressor(HIDDEN, n_members=MEMBERS, activation="tanh", alpha=1000)
        forecasts = found["public"] = np.zeros(ROWS)
        for stop in range(REFIT_EVERY, ROWS, REFIT_EVERY):
            known, coming = slice(stop - REFIT_EVERY, stop), slice(stop, stop + REFIT_EVERY)
            model.partial_fit(inputs[known], targets[known])
            forecasts[coming] = model.predict(inputs[coming])[:, 0]

    def peer(threads: int) -> None:
        with threadpool_limits(threads):
            found["peer"] = walk_forward(inputs, targets, REFIT_EVERY, lag=2)

    inside, outside, *peers = in_turns([ours, public, lambda: peer(1), lambda: peer(2)], 10)
    theirs = min(peers)
    for forecasts in found.values():
        assert np.corrcoef(forecasts[500:], inputs[500:, 0])[0, 1] > 0.9
    return [
        Row(f"Ensemble alone, 32 x 64 nodes, {ROWS:,} rows x 20 inputs", "hpelm", inside, theirs),
        Row("The same through `ELMEnsembleRegressor`", "hpelm", outside, theirs, "ours in float64"),
    ]
