"""Model files: a joblib dump of plain data, followed by its SHA-256."""

import io
from dataclasses import dataclass
from pathlib import Path

from hybrid.errors import HybridError, StorageError
from hybrid.feed.watchlist import Watchlist
from hybrid.files import replacing
from hybrid.model import Learner
from hybrid.storage.plain import blank_learner, from_plain, restoring, to_plain
from hybrid.storage.sealed import Damaged, seal, unpickle, unseal
from hybrid.storage.versions import VERSION, TooNew, upgrade

FORMAT = "hybrid model"
_HEAD_BYTES = 64  # within which a model names its format


@dataclass(frozen=True, slots=True)
class StoredModel:
    learner: Learner
    watchlist: Watchlist
    identity: str  # a hash of the bars and settings that it was trained with
    leaks: tuple[str, ...]  # warnings about inputs that knew too much in training


def write_model(model: StoredModel, path: Path) -> None:
    import joblib

    refuse_to_replace(path)
    buffer = io.BytesIO()
    joblib.dump({"format": FORMAT, "version": VERSION, **to_plain(model)}, buffer)
    try:
        with replacing(path) as draft:
            draft.write_bytes(seal(buffer.getvalue()))
    except OSError as error:
        raise HybridError(
            f"Cannot write the model {path}: {error.strerror}. Any earlier one is untouched."
        ) from error


def refuse_to_replace(path: Path) -> None:
    """Keep a mistyped --model from destroying an account, a price file or anything else."""
    if path.is_dir():
        raise StorageError(f"{path} is a folder. Name a file for the model.")
    if path.is_file() and (head := _head(path)) and not _is_pickle(head):
        raise StorageError(f"{path} is not a model, so it is not replaced. Choose another name.")


def read_model(path: Path) -> StoredModel:
    try:
        if FORMAT.encode() not in _head(path):  # spares reading all of some large, other file
            raise Damaged("it does not name the format")
        plain = unpickle(unseal(path.read_bytes()))
        with restoring():
            upgrade(plain, plain["version"])
            blank = StoredModel(blank_learner(plain["learner"]), Watchlist.blank(), "", ())
            return from_plain(plain, blank)
    except OSError as error:
        raise StorageError(
            f"Cannot read the model {path}: {error.strerror}. `hybrid train` makes one."
        ) from error
    except Damaged as error:
        raise StorageError(
            f"{path} is damaged or is not a hybrid model. Restore a copy or train again."
        ) from error
    except TooNew:
        raise StorageError(
            f"{path} was written by a newer hybrid. Upgrade, or train again."
        ) from None


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _is_pickle(head: bytes) -> bool:
    return head.startswith(b"\x80")
