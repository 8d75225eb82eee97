import json

import numpy as np
import polars as pl
import pytest

from hybrid import backtest
from hybrid.config import Settings
from hybrid.report.outcomes import Outcomes
from hybrid.report.timing import gain_at_each_shift, measure_timing
from tests import made_up
from tests.report.runs import loaded, trader_on


@pytest.fixture(scope="module")
def follow():
    """Follows rules on a market where a fall today makes a rise tomorrow more likely."""
    return trader_on(made_up.market(10, 2000, formula=made_up.LINEAR["one-day reversal"], ic=0.11))


def after_falls(decisions):
    return decisions["close_return"].to_numpy() < 0


def timing_of(buys, earned, volatility=1.0):
    """Test positions against the returns that they earn, both (days, symbols)."""
    days, symbols = earned.shape
    decisions = pl.DataFrame(
        {
            "date": np.repeat(np.arange(days), symbols).astype("M8[D]"),
            "symbol": np.tile([f"S{n}" for n in range(symbols)], days),
            "action": np.where(np.broadcast_to(buys, earned.shape), "buy", "sell").ravel(),
            "size": 1 / symbols,
            "weight": np.broadcast_to(buys, earned.shape).ravel() / symbols,
            "forecast_volatility": 0.01 * np.broadcast_to(volatility, earned.shape).ravel(),
            "open_return": np.log1p(0.01 * np.roll(earned, 2, axis=0)).ravel(),
        }
    )
    return measure_timing(Outcomes.of(decisions))


def test_shifted_gains_equal_shifting_the_positions_one_day_at_a_time():
    positions, gains = np.random.default_rng(0).normal(size=(2, 3, 101))
    expected = [(np.roll(positions, shift, axis=1) * gains).sum() for shift in range(101)]
    assert gain_at_each_shift(positions, gains) == pytest.approx(expected)


def test_only_the_return_that_the_order_can_earn_counts():
    earned = np.random.default_rng(0).normal(size=(500, 2))
    assert timing_of(earned > 0, earned).p_value == pytest.approx(1 / 498)
    for days_off in (-1, 1):
        assert timing_of(np.roll(earned, days_off, axis=0) > 0, earned).p_value > 0.05


@pytest.mark.parametrize("trap", ["drift", "paid for risk", "wild days", "one bet", "contrarian"])
def test_luck_passes_for_skill_about_one_time_in_twenty_at_most(trap):
    alarms = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        volatility = np.exp(random.normal(0, 0.6, (300, 1)))
        noise, coin = volatility * random.normal(size=(300, 5)), random.random((300, 1))
        buys, earned = {
            "drift": (coin < 0.9, noise + 1),
            "paid for risk": (volatility > 1, noise + volatility / 2),
            "wild days": ((volatility < 2) | (coin < 0.5), noise),
            "one bet": (coin < 0.5, noise[:, :1] + noise / 10),
            "contrarian": (noise.cumsum(axis=0) - noise < 0, noise),
        }[trap]
        alarms += timing_of(buys, earned, volatility).p_value <= 0.05
    assert alarms <= 10  # a true rate of 5% exceeds this once in 87 times


def test_real_skill_is_an_edge_and_the_parts_add_up(follow):
    summary = follow(after_falls)
    verdict = summary["verdict"]
    assert verdict["edge"] is True
    assert verdict["text"].startswith("An edge")
    assert verdict["growth"]["market"] == summary["benchmark"]["cagr"]
    assert verdict["growth"]["timing"] > 0
    assert sum(verdict["growth"].values()) == pytest.approx(summary["strategy"]["cagr"])


def test_doing_the_opposite_is_no_edge(follow):
    verdict = follow(lambda decisions: ~after_falls(decisions))["verdict"]
    assert (verdict["edge"], verdict["p_value"] > 0.95) == (False, True)


@pytest.mark.parametrize("allow_short", [False, True])
def test_the_edge_vanishes_at_the_break_even_cost(follow, allow_short):
    cost = follow(after_falls, allow_short=allow_short)["verdict"]["break_even_cost_bps"]
    cheaper, dearer = (
        follow(after_falls, allow_short=allow_short, cost_bps=cost * share)["verdict"]
        for share in (0.9, 1.1)
    )
    assert (cheaper["edge"], dearer["edge"]) == (True, False)
    assert dearer["p_value"] <= 0.05
    assert dearer["headline"] == "No edge after costs"


def test_a_real_but_tiny_gain_is_no_edge(follow):
    verdict = follow(after_falls, max_weight=1e-4, cost_bps=0)["verdict"]
    assert verdict["p_value"] <= 0.05
    assert 0 < verdict["growth"]["timing"] < 0.001
    assert (verdict["edge"], verdict["break_even_cost_bps"]) == (False, None)
    assert "too little to count" in verdict["text"]


def test_a_trader_that_always_buys_is_always_long(follow):
    summary = follow(lambda decisions: np.ones(len(decisions), bool))
    assert summary["strategy"] == summary["always_long"]
    assert (summary["verdict"]["edge"], summary["verdict"]["p_value"]) == (False, 1)
    assert "held throughout" in summary["verdict"]["text"]


def test_a_trader_that_never_trades_has_no_sharpe_ratio(follow):
    summary = follow(lambda decisions: np.zeros(len(decisions), bool))
    json.dumps(summary, allow_nan=False)
    assert (summary["strategy"]["total_return"], summary["strategy"]["sharpe"]) == (0, None)
    assert (summary["trading"]["fills"], summary["verdict"]["edge"]) == (0, False)


def test_the_learner_finds_a_planted_signal_and_none_in_noise():
    planted = made_up.market(5, 3024, formula=made_up.LINEAR["weekly trend"], ic=0.1)
    found = backtest(planted.frames).summary["verdict"]
    assert (found["edge"], found["likely_leak"]) == (True, False)
    assert backtest(made_up.market(5, 3024).frames).summary["verdict"]["edge"] is False


def with_column(make, symbols=None):
    market = made_up.market(3, 500)
    for number, (name, frame) in enumerate(market.frames.items()):
        honest = np.random.default_rng(number).normal(size=len(frame))
        frame["mood"] = make(frame["Close"]) if name in (symbols or market.frames) else honest
    return market


@pytest.mark.parametrize(
    ("make", "symbols", "flagged"),
    [
        (lambda close: close.shift(-1), None, True),
        (lambda close: -close.pct_change(5).shift(-5), None, True),
        (lambda close: close.pct_change().shift(-2), ["S01"], True),
        (lambda close: close.pct_change(), None, False),
        (lambda close: close.rolling(20).mean(), None, False),
        (lambda close: close * 0 + 1, None, False),
    ],
)
def test_a_column_is_flagged_only_if_it_knows_the_future(make, symbols, flagged):
    history, _ = loaded(with_column(make, symbols).frames, Settings(extra_inputs=("mood",)))
    assert ["'mood'" in warning for warning in history.warnings] == [True] * flagged


def test_a_leak_is_named_everywhere_and_is_no_edge(command, tmp_path):
    prices = with_column(lambda close: close.pct_change().shift(-1)).save(tmp_path / "prices")
    done = command("backtest", prices, "--extra-inputs", "mood", "--out", "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["verdict"]["p_value"] < 0.05
    assert summary["verdict"]["edge"] is False
    page = (tmp_path / "out/report.html").read_text()
    for place in (done.err, done.out, summary["warnings"][0], summary["verdict"]["text"], page):
        assert "Likely leak: the input" in place


def test_implausibly_good_forecasts_are_flagged():
    market = made_up.market(3, 900, formula=made_up.LINEAR["one-day reversal"], ic=0.4)
    result = backtest(market.frames)
    assert result.summary["verdict"]["text"].startswith("Too good to be true")
    assert "the forecasts have an IC of" in result.warnings[0]


@pytest.mark.parametrize("overnight", [0, 0.1])
def test_an_edge_at_opens_that_repeat_the_close_says_so(overnight):
    market = made_up.market(10, 2000, formula=made_up.LINEAR["weekly trend"], overnight=overnight)
    verdict = backtest(market.frames, sizing="equal").summary["verdict"]
    assert verdict["edge"]
    assert ("100% of the opens repeat" in verdict["text"]) == (overnight == 0)
