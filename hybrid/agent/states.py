"""Forecasts as discrete states. The bins are fixed in advance, so no later bar can shape them."""

import numpy as np

from hybrid.compiled import Array
from hybrid.config import Settings


def count_states(settings: Settings) -> int:
    return settings.bins * settings.agreement_bins


def discretize(signal: Array, agreement: Array, settings: Settings) -> Array:
    """Return the market's state: a bin of the forecast and a bin of the members' agreement."""
    level = np.floor(signal / settings.bin_width + settings.bins / 2).clip(0, settings.bins - 1)
    votes = np.floor(agreement * settings.agreement_bins).clip(0, settings.agreement_bins - 1)
    states: Array = (level * settings.agreement_bins + votes).astype(np.int32)
    return states


def describe_states(settings: Settings) -> dict[str, Array]:
    """Return the middle of each market state's forecast bin and agreement bin."""
    level, votes = np.divmod(np.arange(count_states(settings)), settings.agreement_bins)
    return {
        "forecast": (level + 0.5 - settings.bins / 2) * settings.bin_width,
        "agreement": (votes + 0.5) / settings.agreement_bins,
    }
