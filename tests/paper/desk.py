"""A small market on disk, with a model and an account on it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import hybrid
from tests.made_up import market

SMALL = {"members": 4, "hidden": 4, "warmup": 60, "min_bars": 20}
# With no lean or prior the trader changes sides often, which gives a wrong forecast room to show.
RESTLESS = {"lean": 0, "hurdle": 0, "prior_visits": 0, "mixing": "mean"}
HOLDING = {"lean": 100, "trust_at": 1, "sizing": "equal"}  # always long
PRICES = ["Open", "High", "Low", "Close"]
TABLES = ("equity", "decisions", "fills", "events")
DAYS = pd.bdate_range("2001-01-01", periods=200, name="Date")
START = 150  # dividends go ex on bars 40, 103 and 166
EX_DATE = 166


def frames(symbols=3, dividends=True, seed=0):
    return market(symbols, len(DAYS), seed, dividends=dividends).frames


def day(number):
    return str(DAYS[number].date())


def with_split(frame, at, ratio, *, recorded=True):
    """Return raw prices, which fall on the day of a split."""
    frame = frame.copy()
    frame.loc[DAYS[at] :, PRICES] /= ratio
    frame.loc[DAYS[at] :, "Volume"] *= ratio
    frame["Adj Close"] /= ratio
    if recorded:
        frame["Stock Splits"] = np.where(frame.index == DAYS[at], ratio, 0)
        return frame
    return frame.drop(columns="Adj Close")


def restated(frame, ratio):
    """Return the whole history in the shares after a split."""
    frame = frame.copy()
    frame[[*PRICES, "Adj Close"]] /= ratio
    frame["Volume"] *= ratio
    return frame


def adjusted(frame):
    """Return prices with the dividends up to the last row folded in, as yfinance does."""
    factor = frame["Adj Close"] / frame["Close"]
    return frame[PRICES].mul(factor / factor.iloc[-1], axis=0).assign(Volume=frame["Volume"])


@dataclass
class Desk:
    folder: Path
    prices: dict

    @property
    def source(self):
        return self.folder / "prices"

    @property
    def model(self):
        return self.folder / "model.joblib"

    @property
    def path(self):
        return self.folder / "account.db"

    @property
    def account(self):
        return hybrid.Account(self.path)

    def publish(self, until=-1, **changed):
        """Write the prices as they stand on that day, with some symbols' given here instead."""
        self.source.mkdir(parents=True, exist_ok=True)
        for symbol, frame in (self.prices | changed).items():
            frame.loc[: DAYS[until]].to_csv(self.source / f"{symbol}.csv")

    def open(self, **settings):
        self.settings = SMALL | settings
        hybrid.train(self.source, model=self.model, end=day(START), **self.settings)
        hybrid.open_account(self.path, self.model).step(as_of=day(START))
        return self

    def run(self, number, **changed):
        self.publish(number, **changed)
        return self.account.step()

    def step(self, number):
        return self.account.step(as_of=day(number))

    def backtest(self, end=-1, prices=None):
        sources = prices or self.source
        return hybrid.backtest(sources, start=day(START), end=day(end), **self.settings)

    def events(self, kind):
        events = self.account.result().events
        return events[events["kind"] == kind]


def open_desk(folder, prices=None, **settings):
    desk = Desk(folder, prices or frames())
    desk.publish()
    return desk.open(**settings)


def assert_same(one, other):
    for table in TABLES:
        pd.testing.assert_frame_equal(getattr(one, table), getattr(other, table), check_exact=True)


def assert_alike(one, other, within=1e-6):
    """Compare what does not depend on the unit of prices."""
    for line in ("equity", "benchmark", "always_long"):
        np.testing.assert_allclose(one.equity[line], other.equity[line], rtol=within)
    np.testing.assert_allclose(one.decisions["weight"], other.decisions["weight"], rtol=within)
    values = [run.fills["shares"] * run.fills["price"] for run in (one, other)]
    np.testing.assert_allclose(*values, rtol=within)


def assert_explained(account):
    """Check that fills and events add up to the cash and the positions."""
    result, status = account.result(), account.status()
    fills, events = result.fills, result.events
    spent = (fills["shares"] * fills["price"] + fills["cost"]).sum()
    assert abs(result.settings.cash - spent + events["cash"].sum() - status["cash"]) < 0.005
    shares = pd.concat([fills, events]).groupby("symbol")["shares"].sum()
    held = shares[shares.abs() > 1e-6].to_dict()
    assert held.keys() == status["positions"].keys()
    np.testing.assert_allclose([status["positions"][name] for name in held], list(held.values()))
    json.dumps(status, allow_nan=False)
