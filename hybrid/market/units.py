"""Undoing hundredfold errors, such as pence that turn into pounds for a few days."""

from dataclasses import replace

import numpy as np

from hybrid.market.bars import Bars
from hybrid.market.quotes import Floats, Mask

_LASTING = 21  # bars


def in_steady_unit(bars: Bars, wrong_unit: Mask) -> Bars:
    """Return the bars with prices put back in the unit before each marked split.

    A unit that lasts is the source's new one. Prices then follow it again, through a split.
    """
    if not wrong_unit.any():
        return bars
    positions = np.arange(len(bars))
    powers = np.cumsum(np.where(wrong_unit, np.rint(np.log10(bars.split)), 0))
    lasted = positions - np.maximum.accumulate(np.where(wrong_unit, positions, 0))
    adopted = powers[np.maximum.accumulate(np.where(lasted >= _LASTING, positions, 0))]
    back = _ten_to(powers - adopted)
    return replace(
        bars,
        open=bars.open * back,
        high=bars.high * back,
        low=bars.low * back,
        close=bars.close * back,
        dividend=bars.dividend * back,
        volume=bars.volume * _ten_to(adopted),  # in the shares that the split leaves
        split=np.where(wrong_unit, 1, bars.split) * _ten_to(np.diff(adopted, prepend=0)),
    )


def _ten_to(powers: Floats) -> Floats:
    # NumPy's vector power may round differently for arrays of different lengths.
    return np.array([10.0**power for power in powers.tolist()])
