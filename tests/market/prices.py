"""Made-up price tables, and what a holder of their bars earns."""

import dataclasses

import numpy as np
import pandas as pd

from hybrid.config import Settings
from hybrid.market.sources import load_bars

OHLC = ["Open", "High", "Low", "Close"]
PRICES = [*OHLC, "Adj Close"]


def clean(days=60, seed=0, price=1500.0, start="2021-01-04"):
    """Return Yahoo's columns for a quiet stock that trades in whole cents."""
    random = np.random.default_rng(seed)
    close = price * np.exp(np.cumsum(random.normal(0, 0.008, days)))
    opening = np.append(price, close[:-1]) * np.exp(random.normal(0, 0.002, days))
    columns = {
        "Open": opening,
        "High": np.maximum(opening, close) * 1.004,
        "Low": np.minimum(opening, close) * 0.996,
        "Close": close,
        "Adj Close": close,
    }
    frame = pd.DataFrame(columns, pd.bdate_range(start, periods=days, name="Date")).round(2)
    return frame.assign(Volume=random.integers(900_000, 1_100_000, days))


def scaled(frame, rows, factor, columns=PRICES):
    """Return a copy with the prices in some rows multiplied."""
    frame = frame.copy()
    frame.loc[frame.index[rows], [name for name in columns if name in frame]] *= factor
    return frame


def changed(frame, row, **values):
    frame = frame.copy()
    for name, value in values.items():
        frame.loc[frame.index[row], name.replace("_", " ")] = value
    return frame


def with_dividend(frame, row, amount):
    """Return the prices as Yahoo shows them once `amount` has gone ex in that row."""
    kept = 1 - amount / frame["Close"].iloc[row - 1]
    frame = scaled(scaled(frame, slice(row, None), kept), slice(row), kept, ["Adj Close"])
    return changed(frame.assign(Dividends=frame.get("Dividends", 0.0)), row, Dividends=amount)


def load(source, end=None, **settings):
    (bars,) = load_bars(source, Settings(**settings), end=end, offline=True)
    return bars


def returns(bars):
    return (bars.split * (bars.close + bars.dividend))[1:] / bars.close[:-1] - 1


def day(frame, row):
    return str(frame.index[row].date())


def assert_same_bars(bars, expected, n_bars=None):
    """Compare every array of `bars`, bit for bit, with the first `n_bars` of `expected`."""
    for field in dataclasses.fields(bars):
        values = getattr(bars, field.name)
        if isinstance(values, np.ndarray):
            np.testing.assert_array_equal(
                values, getattr(expected, field.name)[:n_bars], field.name
            )
