"""What faults in the prices, and different calendars, do to a whole backtest."""

import numpy as np
import pandas as pd
import pytest

import hybrid
from tests import made_up
from tests.market.prices import OHLC, changed, clean, day, scaled, with_dividend

FRAME = clean(700, price=50)
START, FAULT = 300, 400
MORE_SHARES = scaled(FRAME, slice(FAULT, None), 5, ["Volume"])


def run(sources, **settings):
    quick = {"warmup": 260, "members": 2, "hidden": 4, "cost_bps": 0}
    return hybrid.backtest(sources, start=day(FRAME, START), **quick | settings)


def dated(table):
    table = table if "date" in table else table.reset_index()
    return table.set_index(pd.DatetimeIndex(table["date"]))


def held(result):
    """Return the daily values of the benchmark, which for one symbol is buy and hold."""
    return dated(result.equity)["benchmark"]


@pytest.fixture(scope="module")
def faultless():
    return run({"A": FRAME})


def test_buy_and_hold_earns_the_adj_close_return(faultless):
    frame = FRAME
    for row in range(330, 700, 63):
        frame = with_dividend(frame, row, 1.0)
    # Adj Close moves as the faultless prices do, while Close falls behind.
    assert frame["Close"].iloc[-1] < 0.9 * FRAME["Close"].iloc[-1]
    for source in (frame, frame.drop(columns="Dividends")):
        assert held(run({"A": source})).iloc[-1] == pytest.approx(
            held(faultless).iloc[-1], rel=0.003
        )


@pytest.mark.parametrize(
    "frame",
    [
        scaled(MORE_SHARES, slice(FAULT, None), 1 / 5),
        changed(scaled(MORE_SHARES, slice(FAULT), 5, OHLC), FAULT, Stock_Splits=5.0),
        scaled(FRAME, slice(FAULT, FAULT + 5), 100),
        scaled(FRAME, slice(FAULT, None), 0.01),
    ],
    ids=["missing split", "recorded split", "passing unit error", "lasting unit error"],
)
def test_a_change_of_unit_reaches_neither_learner_nor_account(faultless, frame):
    result = run({"A": frame})
    for line in ("equity", "benchmark"):
        np.testing.assert_allclose(result.equity[line], faultless.equity[line], rtol=1e-4)
    np.testing.assert_allclose(
        result.decisions["forecast_volatility"],
        faultless.decisions["forecast_volatility"],
        rtol=1e-5,
    )


def test_a_bad_bar_is_not_traded_and_changes_no_earlier_decision(faultless):
    result = run({"A": scaled(FRAME, [FAULT], -1)})
    decisions, bad_day = dated(result.decisions), FRAME.index[FAULT]
    assert day(FRAME, FAULT) in result.warnings[0]
    assert bad_day not in decisions.index
    assert bad_day not in dated(result.fills).index
    assert np.isfinite(decisions["forecast_return"]).all()
    earlier = slice(None, FRAME.index[FAULT - 1])
    pd.testing.assert_frame_equal(decisions[earlier], dated(faultless.decisions)[earlier])


def test_the_holder_bears_a_real_crash():
    frame = changed(scaled(FRAME, slice(FAULT, None), 0.5), FAULT, Volume=12_000_000)
    assert held(run({"A": frame})).pct_change().min() == pytest.approx(-0.5, abs=0.02)


def test_closes_alone_are_enough_to_trade_on():
    result = run({"A": FRAME["Close"]})
    fills = dated(result.fills)
    assert np.isfinite(result.decisions["forecast_return"]).all()
    assert len(fills)
    assert fills["price"].tolist() == FRAME["Close"][fills.index].tolist()


def test_each_symbol_trades_on_its_own_days_through_holidays_and_a_long_halt():
    other = clean(700, seed=1)
    frames = {"A": FRAME.drop(FRAME.index[310::17]), "B": other.drop(other.index[400:620])}
    result = run(frames)
    either = frames["A"].index.union(frames["B"].index)[START:]
    assert dated(result.equity).index.tolist() == either.tolist()
    for symbol, frame in frames.items():
        decided, filled = (
            dated(table).query(f"symbol == '{symbol}'").index
            for table in (result.decisions, result.fills)
        )
        assert decided.tolist() == frame.index[START:].tolist()
        assert filled.isin(frame.index).all()
    assert "settlement" not in set(result.events["kind"])


def test_a_holding_whose_prices_end_is_settled_at_its_last_close_a_year_later():
    ended = clean(350, seed=1)
    result = run({"A": FRAME, "B": ended}, lean=100, trust_at=1)
    (settled,) = dated(result.events).query("kind == 'settlement'").itertuples()
    assert settled.cash == pytest.approx(-settled.shares * ended["Close"].iloc[-1])
    assert 365 <= (settled.Index - ended.index[-1]).days <= 369
    assert dated(result.fills).query("symbol == 'B'").index.max() <= ended.index[-1]
    assert dated(result.equity).index[-1] == FRAME.index[-1]


def test_a_range_that_comes_after_its_close_gives_away_no_forecast():
    bars = made_up.market(1, 1200, overnight=0).frames["S00"]
    sound = hybrid.backtest({"PAIR": bars})
    early = hybrid.backtest({"PAIR": bars.assign(Close=bars["Open"]).drop(columns="Adj Close")})
    assert not sound.warnings
    assert "the close repeats the open" in early.warnings[0]
    assert abs(early.summary["forecast"]["ic"]) < 0.1


def test_prices_that_stop_early_are_pointed_out_before_they_are_settled():
    (warning,) = run({"A": FRAME, "B": clean(600, seed=1)}).warnings
    assert warning.startswith(f"B: it has no bar since {day(FRAME, 599)}")


def test_cash_that_buys_no_share_is_pointed_out():
    (warning,) = run({"A": FRAME}, cash=10, whole_shares=True).warnings
    assert "does not cover a share" in warning


def test_results_written_among_the_prices_are_not_read_as_prices(tmp_path):
    FRAME.to_csv(tmp_path / "A.csv")
    first = run(tmp_path, out=tmp_path, report=False)
    assert run(tmp_path).equity.equals(first.equity)
