import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls
from sklearn.linear_model import Ridge

import hybrid
from hybrid.forecast import elm, mixing
from hybrid.forecast.features import OBSERVED
from hybrid.forecast.schedule import plan
from tests import made_up


def rows_of(ticks, symbols):
    rows = np.zeros(len(ticks), OBSERVED)
    rows["tick"], rows["symbol"], rows["ready"] = ticks, symbols, True
    return rows


def test_a_row_is_learned_at_the_end_of_the_block_that_reveals_its_outcome():
    # Symbol 1 has no bars on days 2 to 4.
    rows = rows_of([0, 0, 1, 1, 2, 3, 4, 5, 5, 6, 6], [0, 1, 0, 1, 0, 0, 0, 0, 1, 0, 1])
    schedule = plan(rows, 0, 3, frozen=False)
    assert schedule.forecast_edges.tolist() == [0, 5, 9, 11]
    lessons = np.split(schedule.lessons, schedule.lesson_edges[1:-1])
    assert [block.tolist() for block in lessons] == [[0], [1, 2, 4, 5], []]
    assert schedule.waiting.tolist() == [3, 6, 7, 8, 9, 10]


@pytest.mark.parametrize("decay", [1.0, 0.8])
def test_walking_forward_equals_scikit_learns_ridge_on_the_known_rows(decay):
    random = np.random.default_rng(0)
    nodes = np.tanh(random.normal(size=(100, 6))).astype(np.float32)
    targets = (nodes[:, :3] + 1 + random.normal(size=(100, 3))).astype(np.float32)
    s = plan(rows_of(np.arange(100), 0), 0, 20, frozen=False)
    sums, output = np.zeros((10, 10)), np.zeros((3, 7), np.float32)
    forecasts = np.empty((3, 100), np.float32)
    edges = (s.forecast_edges, s.lessons, s.lesson_edges)
    elm.walk_forward(
        np.pad(nodes, ((0, 0), (0, 4))), targets, *edges, decay, 2.0, sums, output, forecasts
    )

    weights = decay ** (3 - (np.arange(78) + 2) // 20)
    ridge = Ridge(alpha=2.0).fit(nodes[:78], targets[:78], sample_weight=weights)
    expected = ridge.predict(nodes[80:]) - np.average(targets[:78], axis=0, weights=weights)
    assert forecasts[:, 80:] == pytest.approx(expected.T, abs=1e-5)
    assert not forecasts[:, :20].any()


def test_stacking_without_shrinkage_equals_scipys_non_negative_least_squares():
    random = np.random.default_rng(0)
    members = random.normal(size=(500, 6))
    outcome = members @ [0.5, -0.4, 0.2, 0, 1, -1] + random.normal(size=500)
    weights = np.zeros(6)
    mixing._stack(members.T @ members, members.T @ outcome, np.ones(6), 0.0, 0.0, weights)
    expected, _ = nnls(members, outcome)
    assert weights == pytest.approx(expected, abs=0.02)


def with_truth(market, **settings):
    result = hybrid.backtest(market.frames, **settings)
    truth = pd.DataFrame({"true": market.expected.stack(), "spread": market.volatility.stack()})
    return result, result.decisions.join(truth, on=["date", "symbol"])


@pytest.mark.parametrize(
    "formula",
    [
        made_up.LINEAR["mixed lags"],
        made_up.NON_LINEAR["product of two days"],
        made_up.CHANGING["one day, every 3 years"],
    ],
)
def test_a_planted_signal_is_found_and_traded(formula):
    result, rows = with_truth(made_up.market(10, 3000, 77, formula))
    assert rows["forecast_return"].corr(rows["true"]) > 0.6
    assert result.summary["strategy"]["sharpe"] > result.summary["always_long"]["sharpe"] + 0.2


def test_without_a_signal_the_forecast_is_no_change_and_the_trader_holds():
    result, rows = with_truth(made_up.market(10, 3000, 78))
    assert result.summary["forecast"]["rmse_ratio"] == pytest.approx(1, abs=0.001)
    assert result.summary["forecast"]["interval_coverage"] == pytest.approx(0.9, abs=0.01)
    assert (rows["forecast_volatility"] / rows["spread"]).median() == pytest.approx(1, abs=0.05)
    assert rows["forecast_volatility"].corr(rows["spread"]) > 0.9
    assert (rows["action"] == "buy").mean() > 0.99


def test_the_unit_of_the_price_changes_no_forecast():
    frames = made_up.market(2, 400).frames
    cents = {symbol: frame * 128 for symbol, frame in frames.items()}
    first, second = (hybrid.backtest(x).decisions["forecast_return"] for x in (frames, cents))
    assert first.to_numpy() == pytest.approx(second.to_numpy(), abs=1e-7)


@pytest.mark.parametrize("settings", [{}, {"preset": "thesis"}, {"ridge": 1e-3, "mix_ridge": 0}])
@pytest.mark.parametrize("shape", ["close only", "constant", "stale, then wild", "steady growth"])
def test_degenerate_prices_give_finite_forecasts(shape, settings):
    close = made_up.market(1, 500).frames["S00"]["Close"]
    if shape == "constant":
        close[:] = 5.0
    elif shape == "stale, then wild":
        close.iloc[:300] = close.iloc[300] * 0.8
    elif shape == "steady growth":
        close[:] = 1.0002 ** np.arange(500)
    result = hybrid.backtest({"X": close.to_frame()}, **settings)
    decisions = result.decisions
    assert np.isfinite(decisions.select_dtypes("number")).all(axis=None)
    assert np.isfinite(result.equity["equity"]).all()
    assert decisions.eval("0 < forecast_low <= forecast_close <= forecast_high").all()
    assert decisions["forecast_volatility"].between(0, 0.5, inclusive="right").all()


def test_a_plain_mean_of_the_members_forecasts_is_the_thesis_forecast():
    result = hybrid.backtest(made_up.market(2, 400).frames, preset="thesis")
    members = result.member_forecasts.filter(like="member_")
    assert members.shape[1] == 5
    expected = result.decisions["forecast_return"].to_numpy()
    assert np.expm1(np.log1p(members).mean(axis=1)).to_numpy() == pytest.approx(expected, abs=1e-7)
