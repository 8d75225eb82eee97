"""SciPy's BLAS and LAPACK routines, callable from compiled loops without the interpreter's lock.

They take Fortran's arguments: every one is a pointer, and a C-ordered matrix reads as its
transpose.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import llvmlite.binding
from numba import types
from numba.extending import get_cython_function_address
from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, for callers that spread the work over threads themselves."""
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def _routine(library: str, name: str, n_arguments: int) -> Any:
    # A named symbol, unlike a raw address, stays valid in code that is cached on disk.
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(f"hybrid_{name}", address)
    return types.ExternalFunction(f"hybrid_{name}", types.void(*[types.voidptr] * n_arguments))


ssyrk = _routine("blas", "ssyrk", 10)
dsyrk = _routine("blas", "dsyrk", 10)
dposv = _routine("lapack", "dposv", 8)
