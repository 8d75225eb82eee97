"""Pickled plain data followed by its SHA-256, which shows damage but not forgery."""

import hashlib
import io
import pickle
from typing import Any, NoReturn

_DIGEST_BYTES = hashlib.sha256().digest_size


class Damaged(Exception):
    """Stored data is not what was written. The caller knows the file, and words the message."""


def seal(contents: bytes) -> bytes:
    return contents + hashlib.sha256(contents).digest()


def unseal(sealed: bytes) -> bytes:
    contents = sealed[:-_DIGEST_BYTES]
    if hashlib.sha256(contents).digest() != sealed[-_DIGEST_BYTES:]:
        raise Damaged("the checksum does not match")
    return contents


def unpickle(contents: bytes) -> Any:
    """Read pickled plain data. A pickle that names any code is refused before the code runs."""
    try:
        return _PlainUnpickler(io.BytesIO(contents)).load()
    except Exception as error:  # pickle documents no limit to what bad input makes it raise
        raise Damaged(str(error)) from error


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it refers to the code {module}.{name}")
