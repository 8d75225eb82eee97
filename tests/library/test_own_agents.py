import copy
import json
import threading
import tomllib

import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

from hybrid import InputError, MarketEnv, MaxQLearning, MaxSarsa, QLearning, Sarsa, backtest
from tests import made_up

START = "2002-01-15"
QUICK = {"start": START, "members": 4, "lean": 0}


@pytest.fixture(scope="module")
def prices():
    """Four symbols with dividends: one begins late, and one has days off."""
    formula = made_up.LINEAR["one-day reversal"]
    frames = made_up.market(4, 420, formula=formula, ic=0.3, dividends=True).frames
    frames["S00"] = frames["S00"].iloc[260:]
    frames["S01"] = frames["S01"].drop(frames["S01"].index[5::11])
    return frames


def follow_forecast(seen):
    return "buy" if seen.forecast_return > 0 else "sell"


class Diarist:
    def __init__(self):
        self.diary = []

    def act(self, observation):
        self.diary.append(observation)
        return follow_forecast(observation)

    def learn(self, outcome):
        self.diary.append(outcome)


def play(env, policy):
    """Return the observations, infos and rewards of one episode."""
    observation, info = env.reset()
    steps, done = [(observation, info, 0.0)], False
    while not done:
        observation, reward, ruined, ended, info = env.step(policy(observation, info))
        steps.append((observation, info, reward))
        done = ruined or ended
    return zip(*steps, strict=True)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "thesis"},
        {"trade": "S00,S01", "allow_short": True, "whole_shares": True, "cash_rate": 0.03},
        {"freeze": True, "min_fee": 2, "start": "2002-01-19"},  # a Saturday
    ],
    ids=["default", "thesis", "broker", "frozen"],
)
def test_replaying_our_actions_in_the_environment_gives_exactly_our_run(prices, settings):
    ours, env = backtest(prices, **QUICK | settings), MarketEnv(prices, **QUICK | settings)
    assert set(ours.decisions["action"]) == {"buy", "sell"}
    buys = ours.decisions.query("action == 'buy'")
    bought = set(zip(buys["date"].astype(str), buys["symbol"], strict=True))

    _, infos, rewards = play(
        env, lambda _, info: [(info["date"], s) in bought for s in env.symbols]
    )
    equity = ours.equity["equity"]
    assert [info["equity"] for info in infos] == equity.tolist()
    np.testing.assert_allclose(rewards[1:], equity.pct_change()[1:], atol=1e-15)
    theirs = env.result()
    pd.testing.assert_frame_equal(theirs.equity, ours.equity, check_exact=True)
    pd.testing.assert_frame_equal(theirs.fills, ours.fills, check_exact=True)
    assert theirs.summary["verdict"]["p_value"] == ours.summary["verdict"]["p_value"]


def test_one_rule_earns_the_same_as_an_agent_and_in_the_environment(prices):
    env = MarketEnv(prices, **QUICK)
    forecast, weight = env.columns.index("forecast_return"), env.columns.index("weight")
    seen, infos, _ = play(env, lambda observation, _: observation[:, forecast] > 0)
    equity = backtest(prices, agent=follow_forecast, **QUICK).equity
    assert [info["equity"] for info in infos] == equity["equity"].tolist()
    np.testing.assert_allclose(np.array(seen)[..., weight].sum(axis=1), equity["exposure"], 1e-5)


@pytest.mark.filterwarnings("error", "ignore:.*not having a spec")
def test_gymnasium_accepts_the_environment(prices):
    check_env(MarketEnv(prices, **QUICK))


def test_neither_an_agent_nor_the_environment_shows_the_future(prices):
    day = "2002-05-01"
    rewritten = copy.deepcopy(prices)
    for frame in rewritten.values():
        later = frame.index > day
        frame.loc[later, ["Open", "High", "Low", "Close", "Adj Close"]] *= 1.07

    def shown(frames):
        diary = backtest(frames, agent=Diarist(), **QUICK).agent.diary
        end = next(i for i, told in enumerate(diary) if str(getattr(told, "date", "")) > day)
        seen, infos, _ = play(MarketEnv(frames, **QUICK), lambda *_: [1, 0, 1, 1])
        stop = [info["date"] for info in infos].index(day) + 1
        return (diary[:end], np.array(seen[:stop]).tolist()), seen[stop]

    (before, after), (rewritten_before, rewritten_after) = shown(prices), shown(rewritten)
    assert before == rewritten_before
    assert (after != rewritten_after).any()


def test_a_reward_is_the_return_between_the_next_two_opens_less_costs():
    prices = made_up.market(1, 300).frames
    diary = backtest(prices, agent=Diarist(), cost_bps=10, **QUICK).agent.diary
    opens = np.log(prices["S00"]["Open"])
    ahead = opens.shift(-2) - opens.shift(-1)
    outcomes = [told for told in diary if hasattr(told, "reward")]
    assert len(outcomes) == len(diary) / 2 - 1
    for seen, action, reward, following, _, market_return in outcomes:
        assert market_return == pytest.approx(ahead[str(seen.date)], abs=1e-7)
        side, cost = (1 if action == "buy" else -1), 0.002 * (action != seen.holding)
        assert reward == pytest.approx(side * market_return - cost)
        assert (following.holding, following.state % 2) == (action, action == "buy")
        assert seen.trading == (str(seen.date) >= START)


def test_freeze_stops_telling_rewards_at_the_start(prices):
    diary = backtest(prices, agent=Diarist(), freeze=True, **QUICK).agent.diary
    assert max(str(told.next_observation.date) for told in diary if hasattr(told, "reward")) < START


def test_an_agent_that_always_buys_is_the_always_long_line(prices):
    equity = backtest(prices, agent=lambda seen: "buy", preset="thesis", **QUICK).equity
    assert equity["equity"].tolist() == equity["always_long"].tolist()


@pytest.mark.parametrize("kind", [QLearning, Sarsa, MaxQLearning, MaxSarsa])
def test_a_public_agent_trades_and_a_second_run_has_no_hindsight(prices, kind):
    first = backtest(prices, agent=kind, **QUICK)
    assert first.agent.visits.sum() > 1000
    agent = kind(*first.agent.q.shape)
    for _ in range(2):
        pd.testing.assert_frame_equal(backtest(prices, agent=agent, **QUICK).equity, first.equity)


def test_the_files_name_the_agent_and_do_not_claim_to_repeat_it(prices, tmp_path, command):
    folder, out = made_up.Market(prices, None, None).save(tmp_path / "prices"), tmp_path / "out"
    result = backtest(folder, agent=follow_forecast, out=out, **QUICK)
    summary = json.loads((out / "summary.json").read_text())
    assert summary["agent"] == "follow_forecast"
    assert summary["verdict"]["p_value"] < 0.05
    assert "your own agent, follow_forecast" in (out / "report.html").read_text()
    assert tomllib.loads((out / "run.toml").read_text())["run"]["agent"] == "follow_forecast"
    assert result.q_table.empty

    refused = command("backtest", "--config", out / "run.toml")
    assert (refused.status, "follow_forecast" in refused.err) == (2, True)
    again = backtest(config=out / "run.toml", agent=follow_forecast)
    pd.testing.assert_frame_equal(again.equity, result.equity)


def test_a_repeated_episode_is_flagged(prices):
    env = MarketEnv(prices, **QUICK | {"start": "2002-07-15"})
    for repeated in (False, True):
        play(env, lambda *_: [1] * 4)
        assert any("over the same days" in text for text in env.result().warnings) == repeated


def test_ruin_ends_an_episode():
    frame = made_up.market(1, 300).frames["S00"]
    frame.iloc[280:, :5] *= np.cumprod(np.full(20, 1.2))[:, None]
    frame.iloc[290:, :5] *= 2.3
    env = MarketEnv({"S00": frame}, allow_short=True, sizing="equal", splits="stated", **QUICK)
    seen, infos, rewards = play(env, lambda *_: 0)
    assert (infos[-1]["equity"], rewards[-1]) == (0, -1)
    assert seen[-1] in env.observation_space
    assert env.result().equity["equity"].iloc[-1] == 0


class Uncopyable(Diarist):
    def __init__(self):
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (lambda seen: 1, r'"buy" or "sell", but for S0\d on 2001-.* answered 1'),
        ("buy", "must be a function"),
        (Diarist, "must be a function"),
        (QLearning(3, 2), r"Use QLearning\(\d+, 2\)"),
        (Uncopyable(), "copying failed"),
    ],
)
def test_a_wrong_agent_is_refused_and_nothing_is_written(prices, tmp_path, agent, message):
    with pytest.raises(InputError, match=message):
        backtest(prices, agent=agent, out=tmp_path / "out", **QUICK)
    assert not (tmp_path / "out").exists()


def test_misuse_of_the_environment_is_named(prices):
    env = MarketEnv(prices, **QUICK)
    with pytest.raises(InputError, match="Call reset"):
        env.step([1] * 4)
    env.reset()
    for action in ([1], [1, 0, 2, 0], [0.5] * 4, ["buy"] * 4):
        with pytest.raises(InputError, match="0 or 1 for each of 4 symbols"):
            env.step(action)
    with pytest.raises(InputError, match="not finished"):
        env.result()
