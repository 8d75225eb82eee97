"""Made-up markets with fat tails and changing volatility, where the best forecast is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


# A formula maps the day's number and the recent returns, in volatilities and newest first, to a
# signal of about unit variance.
def _sum_of(z, days):
    return z[:days].sum(axis=0) / np.sqrt(days)


def _flipping(formula, every):
    return lambda day, z: formula(day, z) * (1 if day // every % 2 == 0 else -1)


LINEAR = {
    "one-day reversal": lambda day, z: -z[0],
    "weekly trend": lambda day, z: _sum_of(z, 5),
    "mixed lags": lambda day, z: 0.7 * z[0] - 0.5 * z[1] + 0.5 * z[3],
    "fading reversal": lambda day, z: -0.53 * 0.85 ** np.arange(len(z)) @ z,
}
NON_LINEAR = {
    "product of two days": lambda day, z: z[0] * z[1],
    "size of a day": lambda day, z: (np.abs(z[0]) - 0.75) / 0.62,
    "trend after a large day": lambda day, z: _sum_of(z, 5) * np.where(np.abs(z[0]) > 0.6, 1, -1),
    "day times week before": lambda day, z: np.sign(z[0]) * _sum_of(z[1:], 5),
}
CHANGING = {
    "one day, every 3 years": _flipping(LINEAR["one-day reversal"], 750),
    "one week, every 4 years": _flipping(LINEAR["weekly trend"], 1000),
    "mixed lags, every 3 years": _flipping(LINEAR["mixed lags"], 750),
}


@dataclass
class Market:
    frames: dict[str, pd.DataFrame]  # Yahoo's columns, by symbol
    expected: pd.DataFrame  # at each close, the true mean of the next log return
    volatility: pd.DataFrame  # and its true standard deviation

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for symbol, frame in self.frames.items():
            frame.to_csv(folder / f"{symbol}.csv")
        return folder


def market(
    symbols=3,
    days=600,
    seed=0,
    formula=None,
    ic=0.1,
    drift=0.025,
    correlation=0.2,
    overnight=0.1,
    dividends=False,
):
    """Return a market whose next return has a mean of `drift + ic * formula`, in volatilities.

    `overnight` is the share of each day's variance, and of its mean, that falls before the open.
    """
    random = np.random.default_rng(seed)
    shape = (days, symbols)

    def noise():
        common, own = random.standard_t(5, (days, 1)), random.standard_t(5, shape)
        return (np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own) * np.sqrt(3 / 5)

    night, session = np.sqrt(overnight) * noise(), np.sqrt(1 - overnight) * noise()
    usual = random.uniform(0.01, 0.02, symbols)
    mean, volatility = np.zeros((days + 1, symbols)), np.tile(usual, (days + 1, 1))
    recent = np.zeros((64, symbols))
    for day in range(days):
        shock = night[day] + session[day]
        recent = np.vstack([(mean[day] - drift + shock).clip(-4, 4), recent[:-1]])
        mean[day + 1] = drift + (ic * formula(day, recent) if formula else 0)
        variance = 0.02 * usual**2 + volatility[day] ** 2 * (0.92 + 0.06 * np.minimum(shock**2, 25))
        volatility[day + 1] = np.sqrt(variance)

    intraday = volatility[:-1] * ((1 - overnight) * mean[:-1] + session)
    gap = volatility[:-1] * (overnight * mean[:-1] + night)
    paid = np.zeros(shape)
    if dividends:
        paid[40::63] = 0.006
    adjusted = 50 * np.exp(np.cumsum(gap + intraday, axis=0))
    factor = np.cumprod(1 - paid, axis=0)
    close = adjusted * factor
    opening = close * np.exp(-intraday)
    # The extremes of a Brownian bridge from the open to the close.
    reach = -2 * (1 - overnight) * volatility[:-1] ** 2 * np.log(random.random((2, *shape)))
    up, down = np.sqrt(intraday**2 + reach)
    columns = {
        "Open": opening,
        "High": opening * np.exp((intraday + up) / 2),
        "Low": opening * np.exp((intraday - down) / 2),
        "Close": close,
        "Adj Close": adjusted * factor[-1],
        "Volume": np.round(1e6 * random.lognormal(0, 0.3, shape)),
    }
    dates = pd.bdate_range("2001-01-01", periods=days, name="Date")
    names = [f"S{index:02}" for index in range(symbols)]
    frames = {
        name: pd.DataFrame({column: values[:, index] for column, values in columns.items()}, dates)
        for index, name in enumerate(names)
    }
    truth = (mean[1:] * volatility[1:], volatility[1:])
    return Market(frames, *(pd.DataFrame(values, dates, names) for values in truth))
