"""How hot loops are compiled, and the record arrays that they work on.

Numba's cache notices a change only in a function's own file, so a compiled function calls only
compiled functions, and reads only constants, from that same file.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

logger = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., Any])

Array: TypeAlias = NDArray[Any]
Records: TypeAlias = Any  # a structured array, whose fields compiled code reads as attributes
Record: TypeAlias = Any  # one entry of such an array

THREADS: int = numba.config.NUMBA_NUM_THREADS  # the usable cores; joblib lowers it in its workers


def kernel(function: F) -> F:
    """Compile a loop that rounds exactly as written."""
    return _compile(function)


def summing_kernel(function: F) -> F:
    """Compile a loop that may reorder its sums. Sums of one length still always round alike."""
    return _compile(function, fastmath={"reassoc", "contract"})


def subroutine(function: F) -> F:
    """Compile a function that only kernels call. It takes less time than a kernel to compile."""
    return cast(F, register_jitable(error_model="numpy", no_cfunc_wrapper=True)(function))


def _compile(function: F, **options: Any) -> F:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return cast(F, numba.njit(**options)(function))


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Explains the wait on a first run. Loading from the cache raises no such event."""

    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told and started.data["dispatcher"].__module__.startswith("hybrid."):
            self.told = True
            logger.info("Compiling for this machine. It takes some seconds, and happens once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompile())


def record_type(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


def grown(records: Records, size: int) -> Records:
    """Return per-symbol records with room for `size` symbols. All zeros means "not seen yet"."""
    if len(records) >= size:
        return records
    larger = np.zeros((size, *records.shape[1:]), records.dtype)
    larger[: len(records)] = records
    return larger
