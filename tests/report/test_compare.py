import json

import numpy as np
import pytest

from hybrid import backtest, compare
from tests import made_up

SETTINGS = {"cost_bps": 2, "trade": "S00,S02", "members": 8}
UNAIDED = {"lean": 0, "prior_visits": 0}


@pytest.fixture(scope="module")
def frames():
    return made_up.market(3, 1200, formula=made_up.LINEAR["weekly trend"], ic=0.2).frames


@pytest.fixture(scope="module")
def found(frames):
    return compare(frames, seeds=2, jobs=1, **SETTINGS)


@pytest.mark.parametrize(
    ("trader", "line", "settings"),
    [
        ("sarsa", "strategy", {"rule": "sarsa", **UNAIDED}),
        ("max-q, daily reward", "strategy", {"rule": "max-q", "reward": "daily", **UNAIDED}),
        ("thesis preset", "strategy", {"preset": "thesis", "members": None}),
        ("always long", "always_long", {}),
        ("benchmark", "benchmark", {}),
    ],
)
def test_a_row_is_the_mean_of_plain_backtests(frames, found, trader, line, settings):
    runs = [backtest(frames, seed=seed, **SETTINGS | settings) for seed in (0, 1)]
    sharpes = [run.summary[line]["sharpe"] for run in runs]
    sells = np.mean([(run.decisions["action"] == "sell").mean() for run in runs])
    row = found.table.set_index("trader").loc[trader]
    assert row["sharpe"] == pytest.approx(np.mean(sharpes))
    assert row["sharpe_spread"] == pytest.approx(np.std(sharpes, ddof=1))
    assert row["differs"] == pytest.approx(sells if line == "strategy" else 0)


def test_the_threshold_sells_when_the_forecast_is_not_up(frames, found):
    runs = [backtest(frames, seed=seed, **SETTINGS) for seed in (0, 1)]
    down = np.mean([(run.decisions["forecast_return"] <= 0).mean() for run in runs])
    table = found.table.set_index("trader")
    assert table.loc["forecast threshold", "differs"] == pytest.approx(down)
    assert table.loc["forecast threshold", "sharpe"] > table.loc["always long", "sharpe"]


def test_the_answer_is_the_gap_between_the_rows(found):
    sharpe = found.table.set_index("trader")["sharpe"]
    for reward, gap in found.summary["max_reward_less_cumulative"].items():
        best = sharpe[[f"max-q, {reward} reward", f"max-sarsa, {reward} reward"]].mean()
        assert gap["sharpe"] == pytest.approx(best - sharpe[["q", "sarsa"]].mean())
        assert gap["interval"][0] < gap["sharpe"] < gap["interval"][1]
    assert "Does max-reward beat cumulative reward here?" in repr(found)


def test_a_run_too_short_to_compare_says_so(command, tmp_path):
    prices = made_up.market(1, 300).save(tmp_path / "prices")
    done = command("compare", prices, "--start", "2002-02-21", "--seeds", 1, "--jobs", 1, "--json")
    assert "undefined" in json.loads(done.out)["text"]
    assert command("compare", prices, "--seeds", 0).status == 2
