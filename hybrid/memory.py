"""Refusing, before work starts, a run that cannot fit in memory."""

import numpy as np

from hybrid.compiled import THREADS
from hybrid.config import Settings
from hybrid.errors import SettingsError
from hybrid.market.panel import Panel, day_starts

_BYTES_PER_BAR = 480  # its prices, forecast, decision and ledger entries: 410 were measured
_FITS_ANYWHERE = 2**29


def estimate_memory(panel: Panel, settings: Settings) -> int:
    """Return about how many bytes a backtest needs at its peak."""
    members, width = settings.members + 2 * len(settings.extra_inputs), settings.hidden + 4
    busiest_day = int(np.diff(day_starts(panel.bars)).max())
    block = min(busiest_day * (settings.refit_every + 2), len(panel.bars))
    sums = 8 * members * width**2
    per_thread = 12 * width**2 + 8 * block * width + 4 * block * members
    return _BYTES_PER_BAR * len(panel.bars) + sums + 24 * block * members + THREADS * per_thread


def require_memory(panel: Panel, settings: Settings) -> None:
    needed = estimate_memory(panel, settings)
    if needed < _FITS_ANYWHERE:
        return
    import psutil

    if needed > (total := psutil.virtual_memory().total):
        raise SettingsError(
            f"This run needs about {needed / 1e9:,.1f} GB of memory, and the machine has "
            f"{total / 1e9:,.1f} GB. Lower --members or --hidden, or use fewer symbols."
        )
