"""The promises that make a backtest believable. Every comparison is for equal bits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import hybrid
from hybrid.backtesting import forecast_all, walk
from hybrid.config import make_settings
from hybrid.engine import Engine
from hybrid.history import load_history
from hybrid.model import Learner
from tests import made_up

TABLES = ("decisions", "fills", "events", "equity")
VARIANTS = {
    "default": {},
    "busy": {"lean": 0, "rule": "max-sarsa", "allow_short": True, "cash_rate": 0.03, "hidden": 7},
    "thesis": {"preset": "thesis"},
    "frozen": {"freeze": True, "rule": "q", "refit_every": 1, "members": 6},
}


@pytest.fixture(scope="module")
def frames():
    """A watchlist with a late starter, an early end, a halt and another calendar."""
    formula = made_up.LINEAR["weekly trend"]
    frames = made_up.market(5, 640, 3, formula, ic=0.2, dividends=True).frames
    frames["A_LATE"] = frames.pop("S04").iloc[430:]
    frames["S01"] = frames["S01"].iloc[:380]
    frames["S02"] = frames["S02"].drop(frames["S02"].index[300:345])
    frames["S03"] = frames["S03"].drop(frames["S03"].index[::17]).shift(freq="1D")
    return frames


def panel_of(frames, settings):
    return load_history(frames, settings, end=None, data_dir="", offline=True).panel


def assert_same_until(day, first, second):
    for name in TABLES:
        early, late = (getattr(result, name) for result in (first, second))
        early, late = early[early["date"] <= day], late[late["date"] <= day]
        assert len(early), name
        pd.testing.assert_frame_equal(early, late, check_exact=True)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("day", ["2002-04-17", "2002-10-04"])
def test_cutting_or_rewriting_the_future_changes_nothing_earlier(frames, variant, day):
    other = made_up.market(1, 640, seed=9, dividends=True).frames["S00"]
    rewritten = {
        symbol: pd.concat([frame.loc[:day], other[other.index > day]])
        for symbol, frame in frames.items()
    }
    whole = hybrid.backtest(frames, **VARIANTS[variant])
    altered = hybrid.backtest(rewritten, **VARIANTS[variant])

    assert_same_until(day, whole, hybrid.backtest(frames, end=day, **VARIANTS[variant]))
    assert_same_until(day, whole, altered)
    assert whole.equity["equity"].iloc[-1] != altered.equity["equity"].iloc[-1]


@pytest.mark.parametrize("variant", VARIANTS)
def test_another_symbols_bar_of_the_same_date_changes_no_forecast_or_action(frames, variant):
    """The other symbol may close later in the day, as New York does after Tokyo."""
    settings = VARIANTS[variant] | {"refit_every": 1, "end": "2002-10-04"}
    moved = frames | {"S00": frames["S00"].copy()}
    moved["S00"].loc[settings["end"], ["High", "Close", "Adj Close"]] *= 1.08
    before, after = (hybrid.backtest(prices, **settings).decisions for prices in (frames, moved))

    assert not before.equals(after)
    before, after = (
        rows[rows["symbol"] != "S00"].drop(columns="weight") for rows in (before, after)
    )
    pd.testing.assert_frame_equal(before, after, check_exact=True)


@pytest.fixture(scope="module")
def walks(frames):
    found = {}
    for name, variant in VARIANTS.items():
        settings = make_settings(**variant)
        panel = panel_of(frames, settings)
        start = int(panel.days()[280])
        found[name] = settings, panel, start, walk(panel, start, settings)[1]
    return found


@given(
    variant=st.sampled_from(list(VARIANTS)),
    cuts=st.lists(st.integers(0, 760), max_size=8),
    daily_from=st.integers(0, 750),
)
def test_feeding_the_bars_in_any_chunks_gives_the_same_result(walks, variant, cuts, daily_from):
    settings, panel, start, whole = walks[variant]
    days = panel.days()
    ends = days.take([*cuts, *range(daily_from, daily_from + 12)], mode="clip")
    learner, engine, journal = Learner.new(settings), None, None
    for day in sorted({*ends, start, days[-1]}):
        chunk, panel = panel.split_after(day)
        if engine:
            journal = journal.followed_by(engine.step(chunk))
        else:
            learner.observe(chunk)
        if day == start:
            learner.finish_training()
            engine = Engine.new(learner)
            journal = engine.open(start)

    for name, table in whole.tables().items():
        assert_frame_equal(journal.tables()[name], table, check_exact=True)


@pytest.mark.parametrize("variant", VARIANTS)
def test_shared_forecasts_give_the_same_run(walks, variant):
    settings, panel, start, whole = walks[variant]
    _, shared = walk(panel, start, settings, forecasts=forecast_all(panel, start, settings))
    assert_frame_equal(shared.decisions, whole.decisions, check_exact=True)


def test_the_order_of_the_symbols_changes_nothing(frames):
    backwards = dict(reversed(frames.items()))
    results = [hybrid.backtest(prices, **VARIANTS["busy"]) for prices in (frames, backwards)]
    assert_same_until("2099", *results)


def test_the_seed_alone_decides_the_files_whatever_the_process_or_its_threads(
    tmp_path, process, command, monkeypatch
):
    prices = made_up.market(3, 400, dividends=True).save(tmp_path / "prices")
    words = ("backtest", prices, "--no-report", "--rule", "sarsa", "--lean", 0)
    command(*words, "--out", "here")
    command(*words, "--out", "reseeded", "--seed", 1)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    assert process(*words, "--out", "there").status == 0

    here, there, reseeded = (
        {file.name: file.read_bytes() for file in (tmp_path / out).iterdir()}
        for out in ("here", "there", "reseeded")
    )
    assert len(here) == 6
    assert here == there
    assert here["decisions.csv"] != reseeded["decisions.csv"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_reloaded_model_forecasts_as_the_backtest_does(frames, variant, tmp_path):
    settings, day, later = VARIANTS[variant], "2002-06-12", "2003-01-15"
    hybrid.train(frames, end=day, model=tmp_path / "model.joblib", **settings)
    decisions = hybrid.backtest(frames, start=day, **settings).decisions

    for as_of in (day, later):
        predicted = hybrid.load_model(tmp_path / "model.joblib").predict(frames, as_of=as_of)
        expected = decisions[decisions["date"] == as_of].sort_values("symbol")
        found = predicted.loc[predicted["date"] == as_of, expected.columns]
        assert len(expected) >= 3
        assert np.array_equal(found.to_numpy(), expected.to_numpy())


def test_freezing_stops_all_learning_at_the_start(frames):
    day = "2002-06-12"
    trained = hybrid.train(frames, end=day).q_table
    frozen, learning = (hybrid.backtest(frames, start=day, freeze=x) for x in (True, False))

    pd.testing.assert_frame_equal(frozen.q_table, trained)
    assert learning.q_table["visits"].sum() > trained["visits"].sum()
    width = frozen.decisions.eval("log(forecast_high / forecast_low) / forecast_volatility")
    assert width.std() < 1e-9


@pytest.mark.parametrize("size", [1, 100])
def test_the_engines_own_batches_change_nothing(walks, size, monkeypatch):
    settings, panel, start, whole = walks["busy"]
    monkeypatch.setattr("hybrid.market.panel._BATCH_BARS", size)
    monkeypatch.setattr("hybrid.forecast.forecaster._BATCH_VALUES", 32 * size)
    for name, table in walk(panel, start, settings)[1].tables().items():
        assert_frame_equal(table, whole.tables()[name], check_exact=True)
