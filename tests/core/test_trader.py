import numpy as np
import pytest

import hybrid
from hybrid.agent import td
from hybrid.agent.states import discretize
from hybrid.agent.trader import Trader
from hybrid.config import make_settings
from hybrid.forecast.forecaster import FORECAST
from hybrid.market.panel import BAR
from tests import made_up

PLAIN = {"bins": 2, "agreement_bins": 1, "prior_visits": 0, "lean": 0, "cost_bps": 0}


def observe(signals, open_returns, q=None, **settings):
    """Return the trader and its actions after one symbol's bars, whose volatility is 1."""
    chosen = make_settings(**PLAIN | settings)
    bars, forecasts = np.zeros(len(signals), BAR), np.zeros(len(signals), FORECAST)
    bars["day"] = np.arange(len(bars))
    forecasts["signal"], forecasts["open_return"] = signals, open_returns
    forecasts["scale"], forecasts["ready"] = 1, True
    trader = Trader.new(chosen)
    if q is not None:
        trader.q[:] = q
    costs = np.full(len(bars), chosen.cost_bps / 10_000)
    return trader, trader.observe(["X"], bars, forecasts, costs, chosen)["action"]


@pytest.mark.parametrize(
    ("rule", "reward", "expected"),
    [
        # From state 0 to state 1, where selling is worth -2 and buying 4. Buying earns 1.
        ("q", "trade", (-1 + 0.5 * 4, 1 + 0.5 * 4)),
        ("sarsa", "trade", (-1 + 0.5 * 4, 1 + 0.5 * 4)),
        ("max-q", "daily", (0.5 * 4, 0.5 * 4)),
        ("max-sarsa", "daily", (0.5 * 4, 0.5 * 4)),
        ("max-q", "trade", (-1, 1 + 0.5 * 4)),
        ("max-sarsa", "trade", (-1, 1 + 0.5 * 4)),
    ],
)
def test_one_step_moves_both_actions_to_the_rules_target(rule, reward, expected):
    settings = {"rule": rule, "reward": reward, "discount": 0.5, "exploration": 0}
    trader, _ = observe([-1, 1, 1], [3, 3, 1], [[0, 0], [-2, 4]], **settings)
    assert trader.q.tolist() == [list(expected), [-2, 4]]


def test_sarsa_values_its_exploring_policy_and_q_learning_the_best_one():
    returns, settings = (
        np.ones(20_000),
        {"discount": 0.5, "exploration": 0.5, "learning_rate": 0.002},
    )
    values = {
        rule: observe(returns, returns, rule=rule, **settings)[0].q[1, td.BUY]
        for rule in ("q", "sarsa")
    }
    # Exploring, it sells a quarter of the time, so a step ahead is worth 0.5 on average.
    assert values == pytest.approx({"q": 2, "sarsa": 1.5}, abs=0.05)


def test_the_literal_rule_sells_a_rising_market_with_sharp_falls_and_the_default_does_not():
    returns = np.random.default_rng(0).choice([1.0, -5.0], 20_000, p=[0.9, 0.1])
    settings = {"discount": 0.9, "learning_rate": 0.001}
    for reward, action in (("daily", td.SELL), ("trade", td.BUY)):
        _, actions = observe(np.ones(len(returns)), returns, reward=reward, **settings)
        assert (actions[-5000:] == action).mean() > 0.9


def test_sides_change_only_when_half_the_gap_pays_for_the_fill():
    signals, frozen = [1, -1, 1], {"cost_bps": 100, "hurdle": 1, "learning_rate": 1e-12}
    for gap, expected in ((0.009, [1, 1, 1]), (0.011, [1, 0, 1])):
        _, actions = observe(signals, [0, 0, 0], [[gap, -gap], [-1, 1]], **frozen)
        assert actions.tolist() == expected


def test_the_thesis_state_is_the_count_of_up_votes():
    votes = np.arange(6, dtype=np.float32) / 5
    assert discretize(votes - 0.5, votes, make_settings(preset="thesis")).tolist() == [*range(6)]


def test_the_thesis_trader_makes_its_passes_once_and_is_always_long_or_short():
    frames = made_up.market(2, 700).frames
    trained = hybrid.train(frames, end="2002-06-12", preset="thesis", passes=3)
    result = hybrid.backtest(frames, start="2002-06-12", preset="thesis", passes=3)
    steps = sum(len(frame.loc[:"2002-06-12"]) - 41 - 2 for frame in frames.values())
    assert result.q_table.equals(trained.q_table)
    assert result.q_table["visits"].sum() == 3 * steps
    assert len(result.learning_curve) == 3
    assert set(result.decisions["weight"]) == {-0.5, 0.5}
