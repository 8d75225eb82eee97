import numpy as np
import pandas as pd
import pytest

import hybrid
from tests import made_up

ALWAYS = {"lean": 100, "trust_at": 1}


def weights(frames, **settings):
    decisions = hybrid.backtest(frames, **ALWAYS | settings).decisions
    return decisions.pivot(index="date", columns="symbol", values="weight")


@pytest.mark.parametrize(("correlation", "target", "freq"), [(0.7, 0.12, "B"), (0, 0.05, "D")])
def test_risk_sizing_meets_its_target_whatever_the_correlation_or_calendar(
    correlation, target, freq
):
    frames = made_up.market(5, 2000, correlation=correlation).frames
    for frame in frames.values():
        frame.index = pd.date_range("2001-01-01", periods=2000, freq=freq, name="Date")
    equity = hybrid.backtest(frames, target_volatility=target, **ALWAYS).equity["equity"]
    yearly = equity.pct_change().std() * np.sqrt(261 if freq == "B" else 365)
    assert yearly == pytest.approx(target, rel=0.1)


def test_weights_never_pass_the_cap_or_full_investment():
    frames = made_up.market(4, 500).frames
    assert weights(frames, target_volatility=5).sum(axis=1).to_numpy() == pytest.approx(1)
    assert weights(frames, target_volatility=5, max_weight=0.2).max(axis=None) == 0.2


def test_a_symbol_twice_as_volatile_gets_half_the_weight():
    calm = made_up.market(1, 600).frames["S00"]
    table = weights({"CALM": calm, "WILD": calm**2})
    assert (table["WILD"] / table["CALM"]).median() == pytest.approx(0.5, rel=0.05)


def test_a_symbol_that_moves_on_its_own_gets_more_than_each_of_a_crowd():
    one, other = made_up.market(2, 900, correlation=0).frames.values()
    frames = {"A": one, "B": one * 2, "C": one * 3, "ALONE": other}
    plain, diversified = (weights(frames, diversify=x).iloc[-300:].mean() for x in (0, 1))
    assert diversified["ALONE"] / diversified["A"] > 2 * plain["ALONE"] / plain["A"]


def test_equal_sizing_counts_the_symbols_then_trading():
    frames = made_up.market(4, 500).frames
    frames["S02"] = frames["S02"].iloc[350:]
    table = weights(frames, sizing="equal", trade=["S00", "S01", "S02"])
    joins = frames["S02"].index[41]
    assert list(table.columns) == ["S00", "S01", "S02"]
    assert table["S02"].first_valid_index() == joins
    assert table["S00"].tolist() == [1 / 2 if day < joins else 1 / 3 for day in table.index]
