"""Model files: a joblib dump of plain data, followed by its SHA-256."""

import hashlib
import io
import pickle
from dataclasses import dataclass
from pathlib import Path

from hybrid.errors import StorageError
from hybrid.files import replacing
from hybrid.model import Learner
from hybrid.storage.plain import learner_from_plain, to_plain, unpickle

FORMAT, VERSION = "hybrid model", 1
_DIGEST_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True, slots=True)
class StoredModel:
    learner: Learner
    sources: tuple[str, ...]  # absolute paths and Yahoo symbols
    data_dir: str


def write_model(model: StoredModel, path: Path) -> None:
    import joblib

    buffer = io.BytesIO()
    joblib.dump({"format": FORMAT, "version": VERSION, **to_plain(model)}, buffer)
    contents = buffer.getvalue()
    with replacing(path) as draft:
        draft.write_bytes(contents + hashlib.sha256(contents).digest())


def read_model(path: Path) -> StoredModel:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise StorageError(
            f"Cannot read the model {path}: {error.strerror}. `hybrid train` makes one."
        ) from error
    damaged = StorageError(
        f"{path} is damaged or is not a hybrid model. Restore a copy or train again."
    )
    contents, digest = raw[:-_DIGEST_BYTES], raw[-_DIGEST_BYTES:]
    if hashlib.sha256(contents).digest() != digest:
        raise damaged
    try:
        plain = unpickle(io.BytesIO(contents))
        if plain["format"] != FORMAT:
            raise damaged
        if plain["version"] <= VERSION:
            learner = learner_from_plain(plain["learner"])
            return StoredModel(learner, tuple(plain["sources"]), plain["data_dir"])
    except (pickle.UnpicklingError, EOFError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    raise StorageError(f"{path} was written by a newer hybrid. Upgrade, or train again.")
