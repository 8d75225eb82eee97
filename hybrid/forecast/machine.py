"""One online sequential ELM on general inputs, as the scikit-learn estimators use it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from hybrid.compiled import THREADS, Array
from hybrid.errors import InputError
from hybrid.forecast import elm
from hybrid.forecast.lapack import one_blas_thread

_CHUNK_ROWS = 1024
_THREADED_WORK = 1e8  # rows times nodes squared, above which threads repay their start
_THREAD_BYTES = 2**28  # the most that the threads' own sums may take
_SINGLE_WORK = 1e10  # and above which single precision is tried
_SINGLE_ROUNDING = 1e-6  # a few times the relative error that it leaves in the sums
_DOUBLE_ROUNDING = 1e-15  # of the sums' trace: an eigenvalue below this is rounding


@dataclass(slots=True)
class Machine:
    """Memory does not grow with the rows, and solving waits until the output is asked for."""

    weights: Array  # (inputs, nodes)
    biases: Array
    activation: str
    ridge: float
    sums: Array  # see `elm`
    # Taken off each row of [nodes, 1, targets], so that large means do not swamp the sums.
    origin: Array | None = None
    solved: Array | None = None

    @classmethod
    def new(cls, weights: Array, biases: Array, activation: str, n_targets: int) -> "Machine":
        width = len(biases) + 1 + n_targets
        return cls(weights, biases, activation, 0.0, np.zeros((width, width)))

    def solve(self) -> Array:
        """Return the weights of the nodes and last the intercept, (targets, nodes + 1)."""
        if self.solved is None:
            self.solved = self._solution()
        return self.solved

    def hidden(self, inputs: Array, dtype: type = np.float64) -> Array:
        nodes: Array = inputs.astype(dtype, copy=False) @ self.weights.astype(dtype, copy=False)
        nodes += self.biases.astype(dtype, copy=False)
        return elm.activate(nodes, self.activation)

    def predict(self, inputs: Array) -> Array:
        output = self.solve()
        predictions = np.empty((len(inputs), len(output)))
        for first in range(0, len(inputs), _CHUNK_ROWS):
            rows = slice(first, first + _CHUNK_ROWS)
            predictions[rows] = self.hidden(inputs[rows]) @ output[:, :-1].T + output[:, -1]
        return predictions

    def learn(
        self, inputs: Array, targets: Array, counts: Array | None, decay: float, *, exact: bool
    ) -> None:
        """Decay what was learned, then add rows that each count `counts` times, or else once."""
        if self.origin is None:
            self.origin = self._find_origin(inputs, targets, counts)
        self.solved = None
        work = len(inputs) * len(self.biases) ** 2
        if len(inputs) <= _CHUNK_ROWS:
            elm.add_rows(self.sums, self._rows(inputs, targets, counts, np.float64), decay)
            return
        threads = min(THREADS, _THREAD_BYTES // self.sums.nbytes) if work > _THREADED_WORK else 1
        added = None
        if work > _SINGLE_WORK and not exact:
            added = self._sum_rows(inputs, targets, counts, np.float32, threads)
        if added is None or not self._withstands_rounding(added):
            added = self._sum_rows(inputs, targets, counts, np.float64, threads)
        self.sums *= decay
        self.sums += added

    def _find_origin(self, inputs: Array, targets: Array, counts: Array | None) -> Array:
        """Return the mean of a few of the rows that count most."""
        few = slice(64) if counts is None else np.argsort(counts)[-64:]
        counts = None if counts is None else counts[few]
        parts = (self.hidden(inputs[few]), targets[few])
        nodes, outcomes = (np.average(part, axis=0, weights=counts) for part in parts)
        return np.concatenate([nodes, [0], outcomes])

    def _rows(self, inputs: Array, targets: Array, counts: Array | None, dtype: type) -> Array:
        assert self.origin is not None
        n_hidden = len(self.biases)
        rows: Array = np.empty((len(inputs), len(self.sums)), dtype)
        origin: Array = self.origin[:n_hidden].astype(dtype, copy=False)
        np.subtract(self.hidden(inputs, dtype), origin, out=rows[:, :n_hidden])
        rows[:, n_hidden] = 1
        rows[:, n_hidden + 1 :] = targets - self.origin[n_hidden + 1 :]
        if counts is not None:
            rows *= np.sqrt(counts).astype(dtype, copy=False)[:, None]
        return rows

    def _sum_rows(
        self, inputs: Array, targets: Array, counts: Array | None, dtype: type, threads: int
    ) -> Array:
        """Return the sums of the rows alone. Only each chunk's products are in `dtype`."""
        chunks = [slice(first, first + _CHUNK_ROWS) for first in range(0, len(inputs), _CHUNK_ROWS)]

        @np.errstate(over="ignore", invalid="ignore")  # the sums are checked afterwards
        def sum_share(share: list[slice]) -> Array:
            sums = np.zeros_like(self.sums)
            for chunk in share:
                its_counts = None if counts is None else counts[chunk]
                elm.add_rows(
                    sums, self._rows(inputs[chunk], targets[chunk], its_counts, dtype), 1.0
                )
            return sums

        if threads < 2:
            return sum_share(chunks)
        with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
            total, *others = pool.map(sum_share, [chunks[i::threads] for i in range(threads)])
        for sums in others:
            total += sums
        return total

    def _withstands_rounding(self, sums: Array) -> bool:
        """Return whether, ridge included, every direction outweighs single precision's error.

        That holds exactly if the system still has a Cholesky factor with the error taken off.
        """
        n_hidden = len(self.biases)
        error = _SINGLE_ROUNDING * sums.diagonal()[:n_hidden].mean() * np.sqrt(n_hidden)
        output = np.empty((len(sums) - n_hidden - 1, n_hidden + 1))
        return bool(np.isfinite(sums).all()) and elm.solve(
            sums, n_hidden, self.ridge - error, output
        )

    def _solution(self) -> Array:
        assert self.origin is not None
        n_hidden = len(self.biases)
        if self.sums[n_hidden, n_hidden] == 0:
            raise InputError("Every row with a weight has been forgotten. Give it new rows.")
        if not np.isfinite(self.sums[: n_hidden + 1]).all():
            raise InputError("The inputs or targets are too large to square. Scale them and refit.")
        rounding = _DOUBLE_ROUNDING * self.sums.diagonal()[:n_hidden].sum()
        output = np.empty((len(self.sums) - n_hidden - 1, n_hidden + 1))
        if not (self.ridge > rounding and elm.solve(self.sums, n_hidden, self.ridge, output)):
            output = self._smallest_solution(rounding)
        output[:, -1] += self.origin[n_hidden + 1 :] - output[:, :-1] @ self.origin[:n_hidden]
        return output

    def _smallest_solution(self, rounding: float) -> Array:
        """Return the pseudo-inverse's solution, for sums that no ridge makes definite."""
        n_hidden = len(self.biases)
        count = self.sums[n_hidden, n_hidden]
        nodes, targets = self.sums[:n_hidden, n_hidden], self.sums[n_hidden, n_hidden + 1 :]
        spread = self.sums[:n_hidden, :n_hidden] - np.outer(nodes, nodes / count)
        shared = self.sums[:n_hidden, n_hidden + 1 :] - np.outer(nodes, targets / count)
        values, vectors = np.linalg.eigh(spread, UPLO="U")
        values, vectors = values[values > rounding], vectors[:, values > rounding]
        weights = (shared.T @ vectors / (values + self.ridge)) @ vectors.T
        return np.column_stack([weights, (targets - weights @ nodes) / count])
