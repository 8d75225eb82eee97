"""Online sequential ELMs on general inputs, as the scikit-learn estimators use them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from hybrid.compiled import THREADS, Array
from hybrid.errors import InputError
from hybrid.forecast import elm
from hybrid.forecast.lapack import one_blas_thread

T = TypeVar("T")

_CHUNK_ROWS = 1024  # at most
_CHUNK_VALUES = 2**17  # about as many as stay in a core's cache
_THREADED_VALUES = 2**19  # the nodes' values for all rows, above which threads repay their start
_THREAD_BYTES = 2**28  # the most that the threads' own sums may take
_SINGLE_WORK = 1e10  # rows times nodes squared, above which single precision is tried
_SINGLE_ROUNDING = 1e-6  # a few times the relative error that it leaves in the sums
_DOUBLE_ROUNDING = 1e-15  # of the sums' trace: an eigenvalue below this is rounding


@dataclass(slots=True)
class Machines:
    """The first axis of every array is the machine.

    Memory does not grow with the rows, and solving waits until the output is asked for.
    """

    weights: Array  # (machines, inputs, nodes)
    biases: Array  # (machines, 1, nodes)
    activation: str
    ridge: float
    sums: Array  # see `elm`
    # Taken off each row of [nodes, 1, targets], so that large means do not swamp the sums.
    origin: Array | None = None
    solved: Array | None = None

    @classmethod
    def new(cls, weights: Array, biases: Array, activation: str, n_targets: int) -> "Machines":
        width = weights.shape[2] + 1 + n_targets
        sums = np.zeros((len(weights), width, width))
        return cls(weights, biases[:, None], activation, 0.0, sums)

    @property
    def n_hidden(self) -> int:
        return int(self.weights.shape[2])

    def solve(self) -> Array:
        """Return the nodes' weights and last the intercept, (machines, targets, nodes + 1)."""
        if self.solved is None:
            self.solved = self._solution()
        return self.solved

    def hidden(self, inputs: Array) -> Array:
        return self._fill_nodes(inputs, np.empty((len(self.sums), len(inputs), self.n_hidden)))

    def predict(self, inputs: Array, *, mean: bool) -> Array:
        """Return (rows, machines, targets), or the machines' mean, (rows, targets)."""
        output = self.solve().transpose(0, 2, 1)
        n_machines, _, n_targets = output.shape
        predictions = np.empty((len(inputs), *(() if mean else (n_machines,)), n_targets))

        def predict_share(chunks: list[slice]) -> None:
            for chunk in chunks:
                each = self.hidden(inputs[chunk]) @ output[:, :-1] + output[:, -1:]
                predictions[chunk] = each.sum(axis=0) / n_machines if mean else each.swapaxes(0, 1)

        self._in_shares(predict_share, len(inputs))
        return predictions

    def learn(
        self, inputs: Array, targets: Array, counts: Array | None, decay: float, *, exact: bool
    ) -> None:
        """Decay what was learned, then add rows that each count `counts` times, or else once."""
        self.solved = None
        if self.origin is None:
            with one_blas_thread():
                self.origin = self._find_origin(inputs, targets, counts)
        if len(inputs) <= self._chunk_rows():
            room = self._room(len(inputs), np.float64)
            with _quiet_blas(len(inputs)):
                self._add_rows(self.sums, decay, room, inputs, targets, counts)
            return
        added = None
        if len(inputs) * self.n_hidden**2 > _SINGLE_WORK and not exact:
            added = self._sum_rows(inputs, targets, counts, np.float32)
        if added is None or not all(map(self._withstands_rounding, added)):
            added = self._sum_rows(inputs, targets, counts, np.float64)
        self.sums *= decay
        self.sums += added

    def _fill_nodes(self, inputs: Array, nodes: Array) -> Array:
        np.matmul(inputs, self.weights, out=nodes, dtype=nodes.dtype)
        nodes += self.biases.astype(nodes.dtype, copy=False)
        return elm.activate(nodes, self.activation)

    def _room(self, n_rows: int, dtype: type) -> Array:
        return np.empty((len(self.sums), n_rows, self.sums.shape[1]), dtype)

    def _chunk_rows(self) -> int:
        n_machines, width, _ = self.sums.shape
        return int(min(max(_CHUNK_VALUES // (n_machines * width), 2 * width), _CHUNK_ROWS))

    def _in_shares(self, work: Callable[[list[slice]], T], n_rows: int) -> list[T]:
        """Deal chunks of the rows to threads, and return what `work` makes of each one's share."""
        size = self._chunk_rows()
        chunks = [slice(first, first + size) for first in range(0, n_rows, size)]
        copies = _THREAD_BYTES // self.sums.nbytes
        if copies < 2:  # every call is then long enough for BLAS's own threads
            return [work(chunks)]
        threads = min(THREADS, copies, len(chunks))
        with _quiet_blas(n_rows):
            if threads < 2 or n_rows * self.biases.size < _THREADED_VALUES:
                return [work(chunks)]
            with ThreadPoolExecutor(threads) as pool:
                return list(pool.map(work, [chunks[i::threads] for i in range(threads)]))

    def _find_origin(self, inputs: Array, targets: Array, counts: Array | None) -> Array:
        """Return the mean of a few of the rows that count most."""
        few = slice(64) if counts is None else np.argsort(counts)[-64:]
        counts = None if counts is None else counts[few]
        origin = np.zeros((len(self.sums), 1, self.sums.shape[1]))
        origin[:, 0, : self.n_hidden] = np.average(self.hidden(inputs[few]), 1, counts)
        origin[:, 0, self.n_hidden + 1 :] = np.average(targets[few], 0, counts)
        return origin

    def _add_rows(
        self,
        sums: Array,
        decay: float,
        room: Array,
        inputs: Array,
        targets: Array,
        counts: Array | None,
    ) -> None:
        """Decay `sums` and add a chunk, whose rows are laid out and multiplied in `room`."""
        assert self.origin is not None
        n_hidden, rows = self.n_hidden, room[:, : len(inputs)]
        self._fill_nodes(inputs, rows[..., :n_hidden])
        rows[..., n_hidden] = 1
        rows[..., n_hidden + 1 :] = targets - self.origin[0, :, n_hidden + 1 :]
        rows[..., :n_hidden] -= self.origin[..., :n_hidden].astype(rows.dtype, copy=False)
        if counts is not None:
            rows *= np.sqrt(counts).astype(rows.dtype, copy=False)[:, None]
        for its_sums, its_rows in zip(sums, rows, strict=True):
            elm.add_rows(its_sums, its_rows, decay)

    def _sum_rows(self, inputs: Array, targets: Array, counts: Array | None, dtype: type) -> Array:
        """Return the sums of the rows alone. Only each chunk's products are in `dtype`."""

        @np.errstate(over="ignore", invalid="ignore")  # the sums are checked afterwards
        def sum_share(chunks: list[slice]) -> Array:
            sums, room = np.zeros_like(self.sums), self._room(self._chunk_rows(), dtype)
            for chunk in chunks:
                its_counts = None if counts is None else counts[chunk]
                self._add_rows(sums, 1.0, room, inputs[chunk], targets[chunk], its_counts)
            return sums

        total, *others = self._in_shares(sum_share, len(inputs))
        for sums in others:
            total += sums
        return total

    def _withstands_rounding(self, sums: Array) -> bool:
        """Return whether, ridge included, every direction outweighs single precision's error.

        That holds exactly if one machine's system has a Cholesky factor with the error taken off.
        """
        n_hidden = self.n_hidden
        error = _SINGLE_ROUNDING * sums.diagonal()[:n_hidden].mean() * np.sqrt(n_hidden)
        output = np.empty((len(sums) - n_hidden - 1, n_hidden + 1))
        return bool(np.isfinite(sums).all()) and elm.solve(
            sums, n_hidden, self.ridge - error, output
        )

    def _solution(self) -> Array:
        assert self.origin is not None
        n_hidden, (n_machines, width, _) = self.n_hidden, self.sums.shape
        if self.sums[0, n_hidden, n_hidden] == 0:
            raise InputError("Every row with a weight has been forgotten. Give it new rows.")
        squares = self.sums.diagonal(axis1=1, axis2=2)[:, :n_hidden].sum(axis=1)
        if not np.isfinite(squares.sum() + self.sums[:, : n_hidden + 1, n_hidden:].sum()):
            raise InputError("The inputs or targets are too large to square. Scale them and refit.")
        outputs = np.empty((n_machines, width - n_hidden - 1, n_hidden + 1))
        for sums, output, rounding in zip(
            self.sums, outputs, _DOUBLE_ROUNDING * squares, strict=True
        ):
            if not (self.ridge > rounding and elm.solve(sums, n_hidden, self.ridge, output)):
                output[:] = self._smallest_solution(sums, rounding)
        at_origin = (outputs[..., :-1] * self.origin[..., :n_hidden]).sum(axis=2)
        outputs[..., -1] += self.origin[:, 0, n_hidden + 1 :] - at_origin
        return outputs

    def _smallest_solution(self, sums: Array, rounding: float) -> Array:
        """Return the pseudo-inverse's solution, for sums that no ridge makes definite."""
        n_hidden = self.n_hidden
        count = sums[n_hidden, n_hidden]
        nodes, targets = sums[:n_hidden, n_hidden], sums[n_hidden, n_hidden + 1 :]
        spread = sums[:n_hidden, :n_hidden] - np.outer(nodes, nodes / count)
        shared = sums[:n_hidden, n_hidden + 1 :] - np.outer(nodes, targets / count)
        values, vectors = np.linalg.eigh(spread, UPLO="U")
        values, vectors = values[values > rounding], vectors[:, values > rounding]
        weights = (shared.T @ vectors / (values + self.ridge)) @ vectors.T
        return np.column_stack([weights, (targets - weights @ nodes) / count])


def _quiet_blas(n_rows: int) -> AbstractContextManager[Any]:
    """NumPy and SciPy each bring a BLAS, and the waiting threads of one starve the other's.

    A single row wakes none, and takes less time than setting the limit.
    """
    return one_blas_thread() if n_rows > 1 else nullcontext()
