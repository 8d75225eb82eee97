import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from hybrid import Result, backtest
from hybrid.report.prices import price_series
from tests import made_up
from tests.browser import CHROMIUM, chromium, open_report
from tests.report.runs import first_days, small_run, trader_on

MARKUP = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH. On Debian: apt-get install chromium")
    with chromium() as started:
        yield started


def renamed(run, name):
    def rename(table):
        if "symbol" not in table.columns:
            return table
        return table.with_columns(pl.col("symbol").replace("S00", name))

    tables = {key: rename(table) for key, table in run.journal.tables().items()}
    order = {"symbol": name, "side": "buy", "shares": 1.0}
    orders = pl.DataFrame([dict.fromkeys(run.orders.columns) | order])
    journal = replace(run.journal, **tables)
    return replace(run, journal=journal, orders=orders, warnings=(name,), sources=(name,))


def test_every_chart_is_drawn_offline_on_a_phone_and_markup_stays_text(browser, tmp_path):
    run = renamed(small_run(), MARKUP)
    result = Result(run)
    result.save(tmp_path)
    page, faults = open_report(browser, tmp_path / "report.html", 360, 740, is_mobile=True)

    marks = {"equity": ".js-line", "years": ".point", "trading": ".js-fill", "price": ".point"}
    for chart, mark in (marks | {"skill": ".point", "table": ".hm image"}).items():
        assert page.locator(f"#{chart} {mark}").count() > 0, chart
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.inner_text("#verdict h2") == result.summary["verdict"]["headline"]
    for place in ("h1", "#symbol", "#orders", "#warnings", "pre"):
        assert MARKUP in page.text_content(place)

    page.select_option("#symbol", "S01")
    rows = run.journal.decisions.filter(symbol="S01")
    low, _, close, bought, _ = page.evaluate("document.getElementById('price').data")
    assert close["x"] == rows["date"].cast(pl.String).to_list()
    assert close["y"] == pytest.approx(rows["close"].to_list(), rel=1e-4)
    assert low["y"][1:] == pytest.approx(rows["forecast_low"].to_list()[:-1], rel=2e-4)
    purchases = run.journal.fills.filter(pl.col("shares") > 0, symbol="S01")
    assert bought["y"] == pytest.approx(purchases["price"].to_list(), rel=1e-4)
    assert faults == []


@pytest.mark.parametrize("days", [0, 1, 2])
def test_a_new_account_has_a_page(browser, tmp_path, days):
    Result(first_days(small_run(), days)).save(tmp_path)
    page, faults = open_report(browser, tmp_path / "report.html")
    assert page.inner_text("#verdict h2") == "Too early to tell"
    assert "undefined" in page.inner_text(".figures")
    assert faults == []


def test_a_hundred_symbols_over_twenty_years_fit_in_five_megabytes(tmp_path):
    restless = {"rule": "q", "lean": 0, "hurdle": 0, "learning_rate": 0.5}
    result = backtest(made_up.market(100, 5040).frames, out=tmp_path, members=2, **restless)
    assert result.summary["trading"]["fills"] > 100_000
    assert (tmp_path / "report.html").stat().st_size < 5_000_000


def test_a_split_leaves_no_step_in_the_price_chart():
    journal = small_run().journal
    before = pl.when(pl.col("date") < journal.equity["date"][70]).then(4).otherwise(1)
    split = replace(
        journal,
        decisions=journal.decisions.with_columns(
            pl.col("close", "forecast_low", "forecast_high") * before
        ),
        fills=journal.fills.with_columns(pl.col("price") * before, pl.col("shares") / before),
    )
    assert price_series(split) == price_series(journal)


def test_run_toml_repeats_the_run(command, tmp_path):
    prices = made_up.market(2, 320).save(tmp_path / "prices")
    command("backtest", prices, "--rule", "q", "--end", "2002-03-01", "--out", "first")
    assert command("backtest", "--config", "first/run.toml", "--out", "again").err == ""
    written = sorted((tmp_path / "first").iterdir())
    assert len(written) == 7
    for file in written:
        assert file.read_bytes() == (tmp_path / "again" / file.name).read_bytes(), file.name

    command("backtest", "--config", "first/run.toml", "--out", "again", "--no-report")
    assert not (tmp_path / "again/report.html").exists()


def test_a_settled_holding_is_named_everywhere(command, tmp_path):
    market = made_up.market(2, 400)
    market.frames["S01"] = market.frames["S01"][:300]
    prices = market.save(tmp_path / "prices")
    done = command("backtest", prices, "--settle-after", 30, "--lean", 100, "--out", "out")
    files = [(tmp_path / "out" / name).read_text() for name in ("summary.json", "report.html")]
    for place in (done.err, *files):
        assert "S01: its bars stopped, so on 2002-03-25" in place


def test_ruin_is_not_blamed_on_missing_bars():
    market = made_up.market(1, 300)
    market.frames["S00"].iloc[280:] *= 3.3
    summary = trader_on(market)(
        lambda rows: np.zeros(len(rows), bool), allow_short=True, sizing="equal"
    )
    assert ["ruined" in warning for warning in summary["warnings"][-2:]] == [True, True]
    assert (summary["strategy"]["total_return"], summary["verdict"]["edge"]) == (-1, False)


def test_a_backtest_with_its_report_imports_no_heavy_library(tmp_path):
    prices = made_up.market(1, 300).save(tmp_path / "prices")
    script = (
        "import sys, hybrid; hybrid.backtest(sys.argv[1], out=sys.argv[2]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, prices, tmp_path], text=True)
    heavy = {"arch", "joblib", "pandas", "plotly", "scipy.stats", "sklearn", "statsmodels"}
    assert heavy & set(modules.split()) == set()


def test_a_notebook_shows_the_verdict_and_escapes_warnings():
    result = Result(renamed(small_run(), MARKUP))
    card = result._repr_html_()
    assert result.summary["verdict"]["headline"] in card
    assert f"{result.summary['benchmark']['sharpe']:.2f}" in card
    assert "&lt;script&gt;" in card
    assert "<script>" not in card


def test_plot_draws_equity_and_drawdown():
    result = Result(small_run())
    equity, drawdown = result.plot().select_traces({"name": "Strategy"})
    assert np.allclose(equity.y, result.equity["equity"], atol=0.01, rtol=0)
    assert min(drawdown.y) == pytest.approx(result.summary["strategy"]["max_drawdown"], abs=1e-4)
