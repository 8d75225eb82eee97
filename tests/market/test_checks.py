"""Dividends and splits count once, bad prices are mended or left out, and real moves stay."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hybrid.errors import DataError
from tests.market.prices import (
    OHLC,
    PRICES,
    assert_same_bars,
    changed,
    clean,
    day,
    load,
    returns,
    scaled,
    with_dividend,
)

FRAME = clean(80, price=50)
TRUE_RETURNS = FRAME["Close"].pct_change().to_numpy()[1:]
PAYING = with_dividend(FRAME, 40, 2.0)
BEFORE, AFTER = slice(40), slice(40, None)


def assert_true_returns(bars, within=1e-9):
    np.testing.assert_allclose(returns(bars), TRUE_RETURNS, rtol=0, atol=within)


def auto_adjusted(frame):
    factor = frame["Adj Close"] / frame["Close"]
    return frame.assign(**{name: frame[name] * factor for name in OHLC}).drop(columns="Adj Close")


@pytest.mark.parametrize(
    ("frame", "cash"),
    [
        (PAYING, 2),
        (PAYING.drop(columns="Dividends"), 2),
        (PAYING.drop(columns="Adj Close").round(2).astype("float32"), 2),
        (auto_adjusted(PAYING), 0),
        (auto_adjusted(PAYING).drop(columns="Dividends"), 0),
        (PAYING[["Adj Close", "Dividends"]], 0),
    ],
    ids=["both", "adj close", "yahoo's raw cents", "folded in", "adjusted", "adj close alone"],
)
def test_a_dividend_counts_once(frame, cash):
    bars = load(frame)
    assert bars.dividend[40] == pytest.approx(cash) == bars.dividend.sum()
    assert_true_returns(bars, within=0.001)
    assert bars.warnings == ()


def test_rounded_prices_with_dividends_ask_which_they_are():
    frame = PAYING.drop(columns="Adj Close").round(2)
    bars = load(frame)
    assert not bars.dividend.any()
    assert "--dividends cash" in bars.warnings[0]
    assert load(frame, dividends="cash").dividend[40] == 2
    assert load(frame, dividends="included").warnings == ()


@pytest.mark.parametrize("listed", [200.0, 0.02])
def test_adj_close_overrules_a_dividend_in_the_wrong_unit(listed):
    bars = load(changed(PAYING, 40, Dividends=listed))
    assert bars.dividend[40] == pytest.approx(2)
    assert f"disagrees with Adj Close on {day(FRAME, 40)}" in bars.warnings[0]


def test_a_dividend_in_a_hole_of_adj_close_is_paid_when_it_resumes():
    bars = load(changed(PAYING, [40, 41], Adj_Close=np.nan))
    assert np.flatnonzero(bars.dividend).tolist() == [42]
    assert "Adj Close is missing" in bars.warnings[0]


def test_a_dividend_on_a_missing_bar_is_paid_on_the_next():
    bars = load(changed(PAYING, 40, Close=np.nan))
    assert bars.dividend[40] == 2 == bars.dividend.sum()


@pytest.mark.parametrize(("price", "decimals"), [(5, 2), (50, 2), (0.5, 4), (4000, 0)])
def test_rounding_in_adj_close_pays_nothing(price, decimals):
    frame = with_dividend(clean(500, price=price), 400, price * 0.03).drop(columns="Dividends")
    bars = load(frame.round(decimals))
    assert np.flatnonzero(bars.dividend).tolist() == [400]
    assert bars.dividend[400] == pytest.approx(price * 0.03, rel=0.1)
    assert bars.warnings == ()


@pytest.mark.parametrize(
    ("rows", "factor"), [([40], 0.97), ([40], 100), (AFTER, 0.9), (AFTER, 1.5), ([40], -1)]
)
def test_a_fault_in_adj_close_alone_pays_nothing(rows, factor):
    assert_true_returns(load(scaled(FRAME, rows, factor, ["Adj Close"])))


def test_a_spin_off_is_paid_as_cash():
    bars = load(with_dividend(FRAME, 40, 35.0).drop(columns="Dividends"))
    assert (bars.dividend[40], bars.split[40], bars.warnings) == (pytest.approx(35), 1, ())


@pytest.mark.parametrize("ratio", [1.5, 2, 7, 0.1])
@pytest.mark.parametrize("record", ["column", "text", "adj close", "both", "restated"])
def test_a_recorded_split_counts_once(ratio, record):
    frame = FRAME if record == "restated" else scaled(FRAME, BEFORE, ratio, OHLC)
    frame = changed(frame, 40, Volume=30_000_000)  # so that no guess could find it
    if record != "adj close":
        frame = changed(frame, 40, Stock_Splits=f"{ratio * 10:g}:10" if record == "text" else ratio)
    if record in ("column", "text"):
        frame = frame.drop(columns="Adj Close")
    bars = load(frame)
    assert_true_returns(bars)
    assert (bars.split[40], bars.warnings) == (1 if record == "restated" else ratio, ())


@pytest.mark.parametrize("ratio", [1.5, 2, 3, 5, 9, 10, 40, 0.5, 0.1, 1 / 35])
def test_a_missing_split_is_no_gain_or_loss(ratio):
    frame = scaled(FRAME, BEFORE, ratio)
    bars = load(frame)
    assert_true_returns(bars)
    assert f"{day(FRAME, 40)}; taken as an unrecorded split" in bars.warnings[0]
    assert load(frame, end=FRAME.index[40].date()).ends_in_doubt
    assert not bars.ends_in_doubt
    assert (load(frame, splits="stated").split == 1).all()


@pytest.mark.parametrize("factor", [0.5, 0.2, 1 / 3, 2, 3])
@pytest.mark.parametrize("sign", ["heavy volume", "wild range", "no gap", "long halt"])
def test_real_crashes_and_squeezes_are_traded_as_they_are(factor, sign):
    frame = scaled(FRAME, AFTER, factor)
    bar, last_close = frame.iloc[40], frame["Close"].iloc[39]
    extremes = {"High": max(last_close, bar["High"]), "Low": min(last_close, bar["Low"])}
    frame = {
        "heavy volume": changed(frame, 40, Volume=15_000_000),
        "wild range": changed(frame, 40, High=bar["High"] * 1.08, Low=bar["Low"] * 0.92),
        "no gap": changed(frame, 40, Open=last_close, **extremes),
        "long halt": frame.drop(frame.index[25:40]),
    }[sign]
    bars = load(frame)
    assert returns(bars)[-40] == pytest.approx(factor - 1, abs=0.1 * factor)
    assert (bars.split == 1).all()


def test_a_collapse_to_a_hundredth_is_a_loss():
    frame = scaled(FRAME, AFTER, 0.01)
    last_close = frame["Close"].iloc[39]
    frame = changed(frame, 40, Open=last_close, High=last_close, Volume=90_000_000)
    assert returns(load(frame))[39] == pytest.approx(-0.99, abs=0.001)


@pytest.mark.parametrize("columns", [FRAME.columns, ["Close"]])
def test_a_failed_bank_that_reopens_for_cents_is_a_loss(columns):
    frame = scaled(FRAME, AFTER, 0.002).drop(FRAME.index[28:40])
    assert returns(load(frame[columns]))[27] == pytest.approx(-0.998, abs=0.001)


@pytest.mark.parametrize(("volume", "split"), [(200_000, 1 / 20), (50_000_000, 1)])
def test_a_wild_twentyfold_rise_is_a_reverse_split_unless_it_was_bought(volume, split):
    frame = scaled(FRAME, AFTER, 18.8)
    frame = changed(frame, 40, Low=frame["Low"].iloc[40] * 0.7, Volume=volume)
    assert load(frame).split[40] == split


def test_a_fall_by_a_third_on_ordinary_volume_is_pointed_out():
    (warning,) = load(scaled(FRAME, BEFORE, 1.5)[["Close", "Volume"]]).warnings
    assert "traded as it is" in warning


def test_a_block_deal_does_not_replace_the_days_bar():
    deal = changed(FRAME, 40, **dict.fromkeys(PRICES, 45.0)).iloc[[40]]
    assert_same_bars(load(pd.concat([FRAME, deal])), load(FRAME))


def test_a_halving_in_closes_alone_is_a_loss_with_a_warning():
    bars = load(scaled(FRAME, AFTER, 0.5)["Close"])
    assert returns(bars)[39] < -0.45
    assert "traded as it is" in bars.warnings[0]


def test_a_penny_stock_moving_one_tick_has_not_split():
    frame = FRAME.assign(**dict.fromkeys(PRICES, np.where(np.arange(80) < 40, 0.02, 0.01)))
    assert returns(load(frame))[39] == -0.5


def test_both_legs_of_a_round_trip_are_treated_alike():
    frame = scaled(FRAME, slice(40, 45), 0.5)
    assert_true_returns(load(changed(frame, 45, Volume=50_000_000)))
    assert (load(changed(frame, 40, Volume=50_000_000)).split == 1).all()


@pytest.mark.parametrize("columns", [PRICES, OHLC])
@pytest.mark.parametrize("factor", [100, 0.01, 1000])
def test_a_passing_unit_error_is_undone(factor, columns):
    bars = load(scaled(FRAME, slice(40, 50), factor, columns))
    np.testing.assert_allclose([bars.open, bars.close], FRAME[["Open", "Close"]].T)
    assert (bars.split == 1).all()
    assert f"from {day(FRAME, 40)} to {day(FRAME, 50)}" in bars.warnings[0]


def test_a_unit_error_on_a_frantic_day_is_undone():
    frame = scaled(FRAME, [40], 1e-4)
    frame = changed(frame, 40, High=2 * frame["High"].iloc[40], Volume=10**10)
    assert_true_returns(load(frame))


def test_a_lasting_unit_is_adopted_without_gain_or_loss():
    frame = scaled(FRAME, AFTER, 0.01)
    bars = load(frame)
    assert_true_returns(bars)
    assert bars.close[-1] == frame["Close"].iloc[-1]


@pytest.mark.parametrize(
    ("frame", "problem"),
    [
        (scaled(FRAME, [40, 41], 0), "zero or negative"),
        (scaled(FRAME, [40, 41], -1), "zero or negative"),
        (scaled(FRAME, [40, 41], np.nan), "no close"),
        (scaled(FRAME, [40, 41], 10, ["Close"]), "far outside"),
        (changed(FRAME, [40, 41], Volume=0, **dict.fromkeys(OHLC, 217.0)), "without any trade"),
    ],
)
def test_bad_closes_are_left_out_and_named(frame, problem):
    bars = load({"ACME": frame})
    assert_same_bars(bars, load(FRAME.drop(FRAME.index[40:42])))
    (warning,) = bars.warnings
    assert warning.startswith("ACME: ")
    assert problem in warning
    assert f"from {day(FRAME, 40)} to {day(FRAME, 41)}" in warning


@pytest.mark.parametrize("columns", [["Open"], ["Open", "High"], ["Open", "High", "Low"]])
@pytest.mark.parametrize("factor", [0, -1, 100, 0.01, np.nan])
def test_a_bad_open_is_never_the_fill_price(factor, columns):
    bars = load(scaled(FRAME, [40], factor, columns))
    assert bars.open[40] == bars.close[40] == FRAME["Close"].iloc[40]
    assert f"{day(FRAME, 40)}; orders fill at the close" in bars.warnings[-1]


def test_the_last_row_of_a_repeated_date_is_kept():
    frame = pd.concat([scaled(FRAME, [40], 1.01).iloc[[40]], FRAME, FRAME.iloc[[40]] * np.nan])
    bars = load(frame)
    assert_same_bars(bars, load(FRAME))
    assert f"repeated on {day(FRAME, 40)}" in bars.warnings[0]


def test_mostly_bad_prices_are_refused_but_only_once_they_are_seen():
    frame = scaled(FRAME, slice(30, None), 0)
    with pytest.raises(DataError, match=f"mostly bad.*{day(FRAME, 30)} to {day(FRAME, -1)}"):
        load(frame)
    assert load(frame, end=FRAME.index[29].date()).warnings == ()


def test_weekly_bars_and_long_halts_are_pointed_out():
    assert "a week or more apart" in load(FRAME[::5]).warnings[0]
    assert f"30 days on {day(FRAME, 60)}" in load(FRAME.drop(FRAME.index[20:60])).warnings[0]


N_DAYS = 36
FAULTS = st.tuples(
    st.integers(1, N_DAYS - 1),
    st.sampled_from([1, 2, N_DAYS]),
    st.sampled_from([0.01, 0.2, 0.5, 0.97, 1.03, 2, 100]) | st.sampled_from([0, -1, np.nan]),
    st.sampled_from([PRICES, OHLC, ["Close"], ["Open"], ["Adj Close"], ["Volume"], ["Low"]]),
)


@given(
    faults=st.lists(FAULTS, max_size=6), split_row=st.integers(0, N_DAYS - 1), rounded=st.booleans()
)
def test_loading_to_a_day_gives_the_first_bars_of_loading_everything(faults, split_row, rounded):
    frame = with_dividend(clean(N_DAYS, price=50), 15, 1.0).astype(float)
    frame = changed(frame, split_row, Stock_Splits=2.0)
    for row, length, factor, columns in faults:
        lasting = length if factor > 0 or "Close" not in columns else 1
        frame = scaled(frame, slice(row, row + lasting), factor, columns)
    frame = frame.round(2) if rounded else frame
    whole = unless_mostly_bad(frame, None)
    assume(whole is not None)
    for end in frame.index.date:
        if (part := unless_mostly_bad(frame, end)) is not None:
            assert_same_bars(part, whole, (whole.days <= np.datetime64(end)).sum())


def unless_mostly_bad(frame, end):
    try:
        return load(frame, end=end)
    except DataError as error:
        if "mostly bad" in str(error):
            return None
        raise


@pytest.mark.parametrize("columns", [FRAME.columns, ["Close"]])
def test_weekends_filled_from_friday_are_left_out(columns):
    bars = load(FRAME[columns].asfreq("D").ffill())
    assert_same_bars(bars, load(FRAME[columns]))
    assert "copy of the one before on 30 days from 2021-01-09 to 2021-04-18" in bars.warnings[0]


def test_a_real_day_with_the_prices_of_the_one_before_is_kept():
    assert len(load(changed(FRAME, 9, **FRAME[PRICES].iloc[8]))) == len(FRAME)


def test_a_date_mistyped_into_the_future_is_left_out():
    bars = load(FRAME.rename({FRAME.index[-1]: pd.Timestamp("2201-04-23")}))
    assert len(bars) == len(FRAME) - 1
    assert "in the future on 2201-04-23" in bars.warnings[0]


def test_an_adj_close_that_stops_is_pointed_out():
    (warning,) = load(scaled(FRAME, AFTER, np.nan, ["Adj Close"])).warnings
    assert f"Adj Close is missing on 40 days from {day(FRAME, 40)}" in warning


def test_an_open_outside_the_range_is_pointed_out():
    (warning,) = load(changed(FRAME, 9, Open=0.95 * FRAME["Low"].iloc[9])).warnings
    assert f"the open is outside the high and low on {day(FRAME, 9)}" in warning
