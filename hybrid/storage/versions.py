"""The version of the stored formats, and the steps up from older ones.

Models and accounts hold the same learner, so they share one number. A new setting needs no new
version, because a file that lacks it gets its default; so that default must be the old behaviour.
Any other change to what is stored does: raise VERSION, add the step up to it, and run
`python -m scripts.write_format_files`, which keeps its files beside the older ones.
"""

from collections.abc import Callable
from typing import Any

VERSION = 1

# By the version that it reads, a function that edits a model's or an account's plain data in place.
UPGRADES: dict[int, Callable[[dict[str, Any]], None]] = {}


class TooNew(Exception):
    """The data is from a later release."""


def require_known(version: int) -> None:
    if version > VERSION:
        raise TooNew


def upgrade(plain: dict[str, Any], version: int) -> None:
    require_known(version)
    for older in range(version, VERSION):
        UPGRADES[older](plain)
