"""State as plain data: dicts, lists, numbers, text and bytes, which any Python can read back."""

import pickle
from dataclasses import fields, is_dataclass
from typing import Any, BinaryIO, NoReturn, TypeVar

import numpy as np

from hybrid.config import Settings
from hybrid.model import Learner

T = TypeVar("T")


def to_plain(value: Any) -> Any:
    if is_dataclass(value):
        return {part.name: to_plain(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            return {name: to_plain(value[name]) for name in value.dtype.names}
        return {"shape": list(value.shape), "dtype": value.dtype.str, "bytes": value.tobytes()}
    return list(value) if isinstance(value, tuple) else value


def from_plain(plain: Any, blank: T) -> T:
    """Return a value of the same make as `blank`. Its empty axes alone may have other lengths.

    Data that does not fit raises KeyError, TypeError or ValueError.
    """
    restored: Any
    if is_dataclass(blank) and not isinstance(blank, type):
        parts = {f.name: from_plain(plain[f.name], getattr(blank, f.name)) for f in fields(blank)}
        restored = type(blank)(**parts)
    elif isinstance(blank, np.ndarray) and blank.dtype.names:
        columns = {name: from_plain(plain[name], blank[name]) for name in blank.dtype.names}
        restored = np.zeros(columns[blank.dtype.names[0]].shape[: blank.ndim], blank.dtype)
        for name, column in columns.items():
            restored[name] = column
    elif isinstance(blank, np.ndarray):
        array = np.frombuffer(plain["bytes"], plain["dtype"]).reshape(plain["shape"])
        if any(
            0 != wanted != found for wanted, found in zip(blank.shape, array.shape, strict=True)
        ):
            raise ValueError(f"an array has shape {array.shape}, not {blank.shape}")
        restored = array.astype(blank.dtype, casting="equiv")
    else:
        restored = tuple(plain) if isinstance(blank, tuple) else plain
        if type(restored) is not type(blank):
            raise TypeError(f"{plain!r} is not a {type(blank).__name__}")
    result: T = restored
    return result


def learner_from_plain(plain: Any) -> Learner:
    return from_plain(plain, Learner.new(Settings(**plain["settings"])))


def unpickle(stream: BinaryIO) -> Any:
    """Read pickled plain data. A pickle that names any code is refused before the code runs."""
    return _PlainUnpickler(stream).load()


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it refers to the code {module}.{name}")
