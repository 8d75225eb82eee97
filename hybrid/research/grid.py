"""A grid of settings, checked before any work starts."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sized
from os import PathLike
from typing import Any

from hybrid.config import Settings, asked_for, make_settings
from hybrid.errors import SettingsError

MOST_TRIALS = 100_000


def checked_grid(grid: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return each setting's distinct values. A lone value stands for a list of one."""
    if not isinstance(grid, Mapping) or not grid:
        raise SettingsError("The grid must map settings to values, as in discount=0.5,0.8,0.9.")
    axes = {name.lower().replace("-", "_"): _listed(values) for name, values in grid.items()}
    if (size := math.prod(map(len, axes.values()))) > MOST_TRIALS:
        raise SettingsError(
            f"The grid has {size:,} trials, and the limit is {MOST_TRIALS:,}. Try fewer values."
        )
    for name, values in axes.items():
        if name in ("config", "preset"):
            raise SettingsError(f"A {name} cannot be swept. Give it as --{name}, beside the grid.")
        if not len(values):
            raise SettingsError(f"The grid has no values for {name}. Write {name}=V1,V2.")
    return {
        name: list(dict.fromkeys(getattr(make_settings(**{name: one}), name) for one in values))
        for name, values in axes.items()
    }


def expand(
    axes: Mapping[str, list[Any]], config: str | PathLike[str] | None, given: Mapping[str, Any]
) -> list[Settings]:
    """Return the settings of each trial. The grid beats the flags and the file."""
    common = asked_for(config, given)
    return [
        make_settings(**common | dict(zip(axes, values, strict=True)))
        for values in itertools.product(*axes.values())
    ]


def _listed(values: Any) -> Any:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    # An endless iterator is cut just past the limit.
    return values if isinstance(values, Sized) else list(itertools.islice(values, MOST_TRIALS + 1))
