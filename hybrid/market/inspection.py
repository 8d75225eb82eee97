"""What was read from each source, for the user to check."""

from typing import Any

import numpy as np

from hybrid.errors import DataError
from hybrid.market.bars import Bars
from hybrid.market.quotes import NUMBER_FIELDS, Quotes
from hybrid.market.sources import Loaded


def describe(loaded: Loaded) -> list[dict[str, Any]]:
    """Describe each symbol, in order. Rows and closes are the source's own, before any repair."""
    loaded.raise_failure()
    watchlist = loaded.watchlist()
    if not watchlist:
        raise DataError("The prices have no bars up to --end. Choose a later day.")
    return [_summary(loaded.quotes[bars.symbol], bars) for bars in watchlist]


def _summary(quotes: Quotes, bars: Bars) -> dict[str, Any]:
    read = quotes.take(np.isfinite(quotes.close) & (quotes.close != 0))
    order = np.argsort(read.days, kind="stable")
    first, last = order[np.count_nonzero(read.days == read.days.min()) - 1], order[-1]
    return {
        "symbol": bars.symbol,
        "rows": len(np.unique(read.days)),
        "first_date": str(read.days[first]),
        "first_close": float(read.close[first]),
        "last_date": str(read.days[last]),
        "last_close": float(read.close[last]),
        "bars": len(bars),
        "columns": [name for name in NUMBER_FIELDS if np.isfinite(getattr(read, name)).any()],
        "dividends": int(np.count_nonzero(bars.dividend)),
        "splits": int(np.count_nonzero(bars.split != 1)),
        "currency": bars.currency,
        "warnings": list(bars.warnings),
    }
