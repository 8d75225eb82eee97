import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from arch.bootstrap import StationaryBootstrap
from arch.data import sp500
from scipy import stats

from hybrid import backtest
from hybrid.report.performance import Line, equity_lines
from hybrid.report.statistics import Sharpe, rank_correlation
from hybrid.report.summary import summarize, summary_text
from hybrid.research.overfitting import deflated_sharpe, overfit_probability, period_sums
from tests import made_up
from tests.report.runs import first_days, small_run


def line_of(values, dates=None, cash_rate=0.0):
    dates = np.datetime64("2019-01-01") + np.arange(len(values)) if dates is None else dates
    return Line.of(np.array(dates, "M8[D]"), np.array(values, float), 0.0, cash_rate)


def test_growth_and_drawdown_match_a_sum_done_by_hand():
    line = line_of([100, 150, 75, 146.41], ["2000-01-01", "2000-06-01", "2002-01-01", "2004-01-01"])
    figures = line.figures()
    assert figures["cagr"] == pytest.approx(0.1)  # 1.1 ** 4 = 1.4641
    assert figures["max_drawdown"] == pytest.approx(-0.5)
    assert line.by_year() == pytest.approx({2000: 0.5, 2002: -0.5, 2004: 146.41 / 75 - 1})


def test_the_sp500_matches_empyrical():
    closes = sp500.load()["Close"]
    line = line_of(closes, closes.index)
    # From empyrical-reloaded 0.7.1, with annualization=251.63778934392548.
    expected = {
        "sharpe": 0.2825359592268786,
        "cagr": 0.036342291090693646,
        "max_drawdown": -0.5677538775030555,
        "volatility": 0.19084476860300317,
        "total_return": 1.0412426895121283,
    }
    assert {name: line.figures()[name] for name in expected} == pytest.approx(expected, rel=1e-9)
    assert line.by_year()[2008] == pytest.approx(-0.3848579304617866)


def test_sharpe_is_annualised_by_the_bars_that_the_data_has():
    values = np.cumprod(np.r_[1, np.tile([1.03, 0.99], 730)])
    per_bar = 0.01 / 0.02 * np.sqrt(1459 / 1460)
    assert line_of(values).figures()["sharpe"] == pytest.approx(per_bar * np.sqrt(365.25))
    weekdays = pd.bdate_range("2019-01-01", periods=len(values))
    expected = per_bar * np.sqrt(365.25 * 5 / 7)
    assert line_of(values, weekdays).figures()["sharpe"] == pytest.approx(expected, rel=1e-3)


def test_interest_alone_has_no_sharpe_ratio():
    figures = line_of(1.04 ** (np.arange(366) / 365), cash_rate=0.04).figures()
    assert figures["sharpe"] is None
    assert figures["total_return"] == pytest.approx(0.04)


def test_a_ruined_account_has_lost_everything_and_no_more():
    figures = line_of([100, 50, *[0] * 60]).figures()
    assert [figures[name] for name in ("cagr", "max_drawdown", "total_return")] == [-1, -1, -1]


def test_sharpe_interval_agrees_with_the_stationary_bootstrap_of_arch():
    returns = 0.001 + 0.01 * np.random.default_rng(0).standard_t(5, 2000)
    theirs = StationaryBootstrap(5, returns, seed=0).conf_int(
        lambda sample: sample.mean() / sample.std() * np.sqrt(252), 2000, method="percentile"
    )
    assert Sharpe.of(returns).yearly_interval(252) == pytest.approx(theirs.ravel(), abs=0.07)


def test_moments_and_rank_correlation_agree_with_scipy():
    random = np.random.default_rng(0)
    skewed, tied = random.lognormal(size=500), random.integers(0, 5, 500).astype(float)
    assert Sharpe.of(skewed).skew == pytest.approx(stats.skew(skewed))
    assert Sharpe.of(skewed).kurtosis == pytest.approx(stats.kurtosis(skewed, fisher=False))
    expected = stats.spearmanr(skewed + tied, tied).statistic
    assert rank_correlation(skewed + tied, tied) == pytest.approx(expected)
    assert rank_correlation(skewed, np.zeros(500)) is None


def test_deflated_sharpe_matches_the_example_of_bailey_and_lopez_de_prado():
    winner = Sharpe(2.5 / np.sqrt(250), bars=1250, skew=-3, kurtosis=10)
    assert deflated_sharpe(winner, 100, 0.5 / 250) == pytest.approx(0.9004, abs=5e-5)


def test_overfit_probability_equals_its_definition_worked_split_by_split():
    returns = np.random.default_rng(1).normal(0.05, 1, (7, 8, 30))  # trials, periods, days
    logits = []
    for half in map(list, combinations(range(8), 4)):
        seen, unseen = returns[:, half], np.delete(returns, half, axis=1)
        before, after = (part.mean((1, 2)) / part.std((1, 2)) for part in (seen, unseen))
        rank = stats.rankdata(after)[before.argmax()] / (7 + 1)
        logits.append(np.log(rank / (1 - rank)))
    expected = np.mean(np.less(logits, 0)) + np.mean(np.equal(logits, 0)) / 2
    sums = np.stack([(returns**power).sum(axis=2) for power in range(3)], axis=1)
    assert overfit_probability(sums) == pytest.approx(expected)
    assert overfit_probability(sums[[0, 0, 0]]) is None


def test_a_trial_that_is_truly_best_is_not_overfit():
    random = np.random.default_rng(0)
    lines = [line_of(np.cumprod(random.normal(mean, 0.01, 961))) for mean in (1, 1, 1, 1.005)]
    first, last = lines[0].dates[[0, -1]].astype(int)
    sums = np.array([period_sums(line, first, last) for line in lines])
    assert (sums[:, 0] == 60).all()
    assert overfit_probability(sums) == 0


def test_forecast_figures_can_be_recomputed_from_the_decisions_and_the_prices():
    frames = made_up.market(3, 400).frames
    frames["S01"] = frames["S01"].iloc[::2]  # a calendar of its own
    result = backtest(frames)
    following = {name: frame["Close"].shift(-1) for name, frame in frames.items()}
    returns = {name: following[name] / frame["Close"] - 1 for name, frame in frames.items()}
    rows = result.decisions.set_index(["symbol", "date"])
    rows = rows.assign(close=pd.concat(following), outcome=pd.concat(returns)).dropna()
    error = (rows.outcome - rows.forecast_return) / rows.forecast_volatility
    no_change = rows.outcome / rows.forecast_volatility
    assert result.summary["forecast"] == pytest.approx(
        {
            "ic": stats.spearmanr(rows.forecast_return, rows.outcome).statistic,
            "rmse_ratio": np.linalg.norm(error) / np.linalg.norm(no_change),
            "interval_coverage": rows.close.between(rows.forecast_low, rows.forecast_high).mean(),
        }
    )


def test_a_deposit_is_no_gain():
    journal = first_days(small_run(), 4).journal
    values = [100.0, 110.0, 180.0, 162.0]  # 90 arrives before the third day, which loses a tenth
    equity = journal.equity.with_columns(
        pl.Series(name, values) for name in ("equity", "benchmark", "always_long")
    )
    deposit = pl.DataFrame({"date": equity["date"][2:3], "kind": "deposit", "cash": 90.0})
    for line in equity_lines(replace(journal, equity=equity, events=deposit)).values():
        assert line.returns == pytest.approx([0.1, -0.1, -0.1])
        assert line.figures()["max_drawdown"] == pytest.approx(-0.19)


@pytest.mark.parametrize("days", [0, 1, 2])
def test_a_new_account_has_undefined_figures(days):
    summary = summarize(first_days(small_run(), days))
    json.dumps(summary, allow_nan=False)
    assert summary["strategy"]["sharpe"] is summary["strategy"]["cagr"] is None
    assert summary["verdict"]["p_value"] is summary["forecast"]["ic"] is None
    assert summary["verdict"]["edge"] is False
    assert "undefined" in summary_text(summary)
    assert "Too early to tell" in summary_text(summary)
