"""The written files, checked from outside."""

import numpy as np
import pandas as pd
import pytest

import hybrid
from tests import made_up

SIGNAL = made_up.LINEAR["weekly trend"]


def read(path):
    return pd.read_csv(path, parse_dates=["date"])


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--allow-short --cash-rate 0.03 --sizing equal",
        "--whole-shares --min-fee 2 --cash 20000 --trade S00,S02",
        "--preset thesis",
    ],
)
def test_fills_events_and_prices_explain_equity_to_the_cent(command, tmp_path, flags):
    market = made_up.market(3, 900, 1, SIGNAL, ic=0.2, dividends=True)
    market.frames["S02"] = market.frames["S02"].iloc[:500]
    market.save(tmp_path / "prices")
    assert command("backtest", "prices", "--no-report", "--out", "out", *flags.split()).status == 0
    equity, fills, events = (read(tmp_path / f"out/{x}.csv") for x in ("equity", "fills", "events"))
    prices = pd.concat(market.frames, names=["symbol", "date"])

    opens = prices.loc[list(zip(fills["symbol"], fills["date"], strict=True)), "Open"]
    assert np.allclose(fills["price"], opens, rtol=1e-14, atol=0)
    least = 2 if "--min-fee" in flags else 0
    assert np.allclose(fills["cost"], (5e-4 * fills.eval("abs(shares) * price")).clip(least))
    changes = pd.concat([fills.assign(cash=fills.eval("-shares * price - cost")), events])
    days = equity["date"]
    cash = changes.groupby("date")["cash"].sum().reindex(days, fill_value=0).cumsum()
    cash += equity["equity"][0]
    shares = changes.pivot_table("shares", "date", "symbol", "sum").reindex(days).fillna(0).cumsum()
    closes = prices["Close"].unstack("symbol").ffill().reindex(days)

    assert len(fills) > 50
    assert "dividend" in set(events["kind"])
    assert ("borrow fee" in set(events["kind"])) == ("short" in flags or "thesis" in flags)
    assert cash.min() > -1e-6
    assert np.abs(cash + (shares * closes).sum(axis=1) - equity["equity"].to_numpy()).max() < 0.005


@pytest.mark.filterwarnings("ignore:Some trades remain open", "ignore:::backtesting")
@pytest.mark.parametrize("allow_short", [False, True])
def test_backtesting_py_agrees_given_our_orders(allow_short):
    from backtesting import Backtest, Strategy

    prices = made_up.market(1, 900, 2, SIGNAL, ic=0.25).frames["S00"]
    terms = {"whole_shares": True, "cost_bps": 10, "borrow_rate": 0, "allow_short": allow_short}
    ours = hybrid.backtest({"X": prices}, lean=0, **terms)
    orders = ours.fills.set_index("date")["shares"].reindex(prices.index).shift(-1).dropna()

    class Replay(Strategy):
        def init(self):
            pass

        def next(self):
            if shares := orders.get(self.data.index[-1]):
                (self.buy if shares > 0 else self.sell)(size=abs(shares))

    theirs = Backtest(prices, Replay, cash=100_000, commission=0.001, margin=0.5).run()
    equity = ours.equity.set_index("date")["equity"]
    assert len(orders) > 50
    assert np.abs(theirs["_equity_curve"]["Equity"].loc[equity.index] - equity).max() < 0.005


def test_the_benchmark_of_one_symbol_is_buy_and_hold():
    prices = made_up.market(1, 900, dividends=True).frames["S00"]
    equity = hybrid.backtest({"X": prices}, cost_bps=0).equity.set_index("date")["benchmark"]
    held = prices.loc[equity.index[1] :, "Adj Close"]
    assert np.allclose(equity.iloc[1:] / equity.iloc[1], held / held.iloc[0], rtol=5e-4)


def test_always_long_is_the_strategy_of_a_trader_that_always_buys():
    frames = made_up.market(3, 700, 1, SIGNAL, ic=0.2, dividends=True).frames
    free, leaning = (hybrid.backtest(frames, lean=x, trust_at=1).equity for x in (0, 100))
    assert free["always_long"].equals(leaning["equity"])
    assert not free["always_long"].equals(free["equity"])


def test_a_minimum_fee_does_not_leave_the_benchmarks_dividends_idle():
    frames = made_up.market(10, 4000, drift=0.03, correlation=0.95, dividends=True).frames
    results = (hybrid.backtest(frames, cash=10_000, min_fee=x, members=1) for x in (0, 10))
    free, charged = (result.summary["benchmark"]["volatility"] for result in results)
    assert charged > 0.96 * free


def test_the_trader_does_not_churn_a_small_account_away_in_minimum_fees():
    frames = made_up.market(10, 1500, 1, made_up.LINEAR["one-day reversal"]).frames
    large, small = (hybrid.backtest(frames, cash=x, min_fee=5).summary for x in (1e7, 1e4))
    assert small["trading"]["changes_of_side"] < large["trading"]["changes_of_side"] / 10


@pytest.mark.parametrize("columns", [["Open", "High", "Low", "Close", "Volume"], ["Close"]])
def test_a_halt_written_as_flat_bars_is_not_sized_up_or_filled_at(columns):
    frames = made_up.market(5, 700).frames
    halted, days = frames["S00"], frames["S00"].index[500:630]
    halted.loc[days], halted.loc[days, "Volume"] = halted["Close"].iloc[499], 0
    result = hybrid.backtest({name: frame[columns] for name, frame in frames.items()}, lean=100)
    volatility = result.decisions.query("symbol == 'S00'").set_index("date")["forecast_volatility"]
    assert volatility[days].min() > 0.7 * volatility[days[0]]
    if "Volume" in columns:
        fresh = hybrid.backtest({"S00": halted[columns]}, start=days[0], lean=100)
        assert fresh.fills["date"][0] == halted.index[630]
