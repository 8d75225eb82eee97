"""State as plain data: dicts, lists, numbers, text and bytes, which any Python can read back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

from hybrid.config import Settings
from hybrid.model import Learner
from hybrid.storage.sealed import Damaged
from hybrid.storage.versions import TooNew

T = TypeVar("T")


def to_plain(value: Any) -> Any:
    if is_dataclass(value):
        return {part.name: to_plain(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, dict):
        return {name: to_plain(part) for name, part in value.items()}
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            return {name: to_plain(value[name]) for name in value.dtype.names}
        return {"shape": list(value.shape), "dtype": value.dtype.str, "bytes": value.tobytes()}
    if isinstance(value, tuple):
        return [to_plain(part) for part in value]
    # A NumPy number would be pickled as a call into NumPy, which the loader refuses.
    return value.item() if isinstance(value, np.generic) else value


def from_plain(plain: Any, blank: T) -> T:
    """Return a value of the same make as `blank`. Its empty axes alone may have other lengths.

    A dict in `blank` has one entry, the pattern of all values. Call this within `restoring`.
    """
    restored: Any
    if isinstance(blank, Settings):
        restored = blank
    elif is_dataclass(blank) and not isinstance(blank, type):
        parts = {f.name: from_plain(plain[f.name], getattr(blank, f.name)) for f in fields(blank)}
        restored = type(blank)(**parts)
    elif isinstance(blank, dict):
        (pattern,) = blank.values()
        restored = {name: from_plain(part, pattern) for name, part in dict(plain).items()}
    elif isinstance(blank, np.ndarray):
        restored = _records(plain, blank) if blank.dtype.names else _array(plain, blank)
    else:
        restored = tuple(plain) if isinstance(blank, tuple) else plain
        if type(restored) is not type(blank):
            raise TypeError(f"{plain!r} is not a {type(blank).__name__}")
    result: T = restored
    return result


def blank_learner(plain: Any) -> Learner:
    """Return the pattern for a stored learner. Settings that it lacks get their defaults."""
    if plain["settings"].keys() - {setting.name for setting in fields(Settings)}:
        raise TooNew
    return Learner.new(Settings(**plain["settings"]))


@contextmanager
def restoring() -> Iterator[None]:
    """Turn whatever shows that plain data does not fit into one error."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Damaged(str(error)) from error


def _records(plain: Any, blank: Any) -> Any:
    columns = {name: from_plain(plain[name], blank[name]) for name in blank.dtype.names}
    records = np.zeros(columns[blank.dtype.names[0]].shape[: blank.ndim], blank.dtype)
    for name, column in columns.items():
        records[name] = column
    return records


def _array(plain: Any, blank: Any) -> Any:
    array = np.frombuffer(plain["bytes"], plain["dtype"]).reshape(plain["shape"])
    if any(0 != wanted != found for wanted, found in zip(blank.shape, array.shape, strict=True)):
        raise ValueError(f"an array has shape {array.shape}, not {blank.shape}")
    return array.astype(blank.dtype, casting="equiv")
