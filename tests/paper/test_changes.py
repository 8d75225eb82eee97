import shutil

import pandas as pd
import pytest

import hybrid
from tests.market.yahoo_server import chart, local_yahoo
from tests.paper.desk import (
    DAYS,
    HOLDING,
    RESTLESS,
    SMALL,
    assert_alike,
    assert_explained,
    assert_same,
    day,
    frames,
    open_desk,
    restated,
)


@pytest.fixture
def desk(tmp_path):
    desk = open_desk(tmp_path, **HOLDING)
    desk.step(155)
    return desk


@pytest.fixture
def change(command):
    def run(*words):
        outcome = command("account", *words, "--account", "account.db")
        assert outcome.status == 0, outcome.err
        return outcome.out

    return run


def test_added_symbol_trades_from_its_first_decision(desk, change):
    frames(seed=1)["S00"].to_csv("NEW.csv")
    assert "NEW is added" in change("add", "NEW.csv")
    desk.step(158)
    result = desk.account.result()
    assert result.decisions.query("symbol == 'NEW'")["date"].iloc[0] == DAYS[156]
    assert result.fills.query("symbol == 'NEW'")["date"].iloc[0] == DAYS[157]
    assert list(result.decisions["weight"][-4:]) == [0.25] * 4
    assert list(desk.events("add")["date"]) == [DAYS[155]]


def test_symbol_added_to_teach_is_not_traded(desk, change):
    desk.publish(NEW=frames(seed=1)["S00"])
    change("add", desk.source, "--teach-only")
    status = desk.step(158).status
    assert ("NEW" in status["symbols"], "NEW" in status["positions"]) == (True, False)


def test_removed_symbol_is_sold_at_its_next_open_in_all_three_ledgers(desk, change, caplog):
    held = desk.account.status()["positions"]["S01"]
    change("remove", "S01")
    (order,) = desk.account.status()["orders"]
    assert (order["symbol"], order["side"], order["shares"]) == ("S01", "sell", held)
    (fill,) = desk.step(156).fills
    assert (fill["shares"], fill["price"]) == (-held, desk.prices["S01"]["Open"].iloc[156])
    twin = hybrid.open_account(shutil.copy(desk.path, "twin.db"))
    twin.step(as_of=day(160))
    (desk.source / "S01.csv").unlink()
    step = desk.step(160)
    assert (step.waiting, step.status["symbols"], caplog.text) == ({}, ["S00", "S02"], "")
    # No line depends on the later prices of S01, so none holds any.
    assert_same(desk.account.result(), twin.result())
    assert_explained(desk.account)


def test_changes_give_the_same_record_day_by_day_or_caught_up(desk):
    desk.account.remove("S01")
    desk.account.add({"NEW": desk.source / "S01.csv"})
    desk.account.set(trade="S00,NEW")
    desk.account.deposit(5000)
    twin = hybrid.open_account(shutil.copy(desk.path, desk.folder / "twin.db"))
    for number in range(156, 161):
        desk.step(number)
    assert list(twin.step(as_of=day(160)).status["positions"]) == ["NEW", "S00"]
    assert_same(twin.result(), desk.account.result())


def test_removing_a_symbol_with_no_prices_lets_the_job_go_on(desk, change, caplog):
    (desk.source / "S01.csv").unlink()
    assert "S01" in desk.step(160).waiting
    change("remove", "S01")
    change("set", "--settle-after", 10)
    step = desk.step(170)
    assert (step.waiting, list(step.status["positions"])) == ({}, ["S00", "S02"])
    assert list(desk.events("settlement")["symbol"]) == ["S01"]
    assert "S01: its bars stopped" in caplog.text


def test_a_removed_holding_that_cannot_be_sold_is_named_until_it_is(desk, change, caplog):
    (desk.source / "S01.csv").unlink()
    change("remove", "S01")
    assert "S01" in desk.step(165).status["positions"]
    assert f"S01: it has no bar since {day(155)}" in caplog.text
    assert "S01" in desk.account.result().summary["warnings"][0]
    desk.publish()
    assert "S01" not in desk.step(166).status["positions"]
    desk.step(175)
    assert "no bar since" not in str(desk.account.result().summary["warnings"])


def test_removed_symbol_can_come_back(desk, change):
    change("remove", "S01")
    desk.step(160)
    desk.publish(S01=restated(desk.prices["S01"], 4))
    change("add", desk.source / "S01.csv")
    assert "S01" in desk.step(165).status["positions"]
    assert desk.events("split").empty
    assert_explained(desk.account)


def test_symbol_can_come_back_from_a_file_outside_the_folder(desk, change):
    change("remove", "S01")
    desk.step(157)
    change("add", shutil.copy(desk.source / "S01.csv", "S01.csv"))
    assert "S01" in desk.step(165).status["positions"]


def test_model_can_be_swapped_while_a_symbol_that_it_lacks_waits_to_be_sold(desk):
    held = desk.account.status()["positions"]["S02"]
    desk.account.remove("S02")
    kept = {name: desk.prices[name] for name in ("S00", "S01")}
    desk.account.set(model=hybrid.train(kept, end=day(155), **SMALL, **HOLDING))
    (fill,) = desk.run(156, S02=restated(desk.prices["S02"], 2)).fills
    assert (fill["symbol"], fill["shares"]) == ("S02", -2 * held)


def test_renamed_symbol_keeps_its_holding_and_its_learning(desk, change):
    expected = desk.backtest(170)
    (desk.source / "S01.csv").rename(desk.source / "META.csv")
    change("set", "S01", "--rename", "META")
    assert list(desk.step(170).status["positions"]) == ["META", "S00", "S02"]
    result = desk.account.result()
    assert result.equity.equals(expected.equity)
    assert result.decisions["forecast_close"].equals(expected.decisions["forecast_close"])
    assert_explained(desk.account)


def test_renamed_ticker_is_downloaded_and_the_old_one_no_longer(tmp_path, change):
    frame = frames(1)["S00"]
    with local_yahoo() as server:
        server.charts = {"FB": chart(frame[:155], exchange="?")}
        model = hybrid.train("FB", end=day(150), **SMALL, **HOLDING)
        account = hybrid.open_account(tmp_path / "account.db", model, start=day(150))
        held, asked = account.step().status["positions"]["FB"], server.requests["FB"]
        server.charts = {"META": chart(frame[:160], exchange="?")}
        change("set", "FB", "--rename", "META")
        status = account.step().status
    assert (status["as_of"], status["positions"]) == (day(159), {"META": held})
    assert server.requests["FB"] == asked


def test_moved_folder_and_moved_file_are_followed(desk, change):
    expected = desk.backtest()
    desk.source.rename("moved")
    change("set", "--source", "./moved")
    assert desk.step(160).waiting == {}
    shutil.move("moved/S01.csv", "export.csv")
    change("set", "S01", "--source", "export.csv")
    assert desk.step(170).waiting == {}
    shutil.move("moved/S02.csv", "S02.csv")
    change("set", "--source", "S02.csv")
    assert desk.step(199).waiting == {}
    assert desk.account.result().equity.equals(expected.equity)


@pytest.mark.parametrize("trained_to", [120, 158])
@pytest.mark.parametrize("ratio", [1, 4])
def test_swapping_in_the_same_learning_changes_no_trade(tmp_path, trained_to, ratio):
    desk = open_desk(tmp_path, **RESTLESS)
    desk.step(158)
    desk.publish(S01=restated(desk.prices["S01"], ratio))
    model = hybrid.train(desk.source, end=day(trained_to), **desk.settings, cost_bps=5, cash=7)
    desk.account.set(model=model)
    desk.step(199)
    assert_alike(desk.account.result(), desk.backtest())


def test_swapped_model_may_know_other_symbols_in_another_order(desk, change, command):
    before = desk.account.status()
    prices = {"A": frames(seed=1)["S00"], "S02": desk.prices["S02"], "S01": desk.prices["S01"][5:]}
    hybrid.train(prices, model="new.joblib", end=day(150), **SMALL, **HOLDING, seed=3)
    assert "also knows A" in change("set", "--model", "new.joblib")
    assert desk.account.status()["positions"] == before["positions"]
    daily = ("daily", "--account", "account.db", "--model")
    assert (command(*daily, desk.model).status, command(*daily, "new.joblib").status) == (2, 0)
    result = desk.account.result()
    assert result.settings.seed == 3
    pd.testing.assert_frame_equal(result.equity, desk.backtest().equity)


def test_new_costs_apply_from_the_next_day(desk, change):
    change("set", "--cost-bps", 20, "--max-weight", 0.1)
    desk.step(160)
    fills = desk.account.result().fills
    rates = fills["cost"] / (fills["shares"] * fills["price"]).abs()
    assert list(rates) == pytest.approx([0.0005] * 3 + [0.002] * 3)


def test_deposit_reaches_all_three_lines_and_is_no_gain(tmp_path, change):
    frame = frames(1, dividends=False)["S00"]
    frame["Open"] = frame["Close"].shift().bfill()
    desk = open_desk(tmp_path, {"S00": frame[["Open", "Close"]]}, cost_bps=0, **HOLDING)
    desk.step(155)
    change("deposit", 50_000)
    desk.step(160)
    deposit = desk.events("deposit")
    assert (list(deposit["date"]), list(deposit["cash"])) == ([DAYS[156]], [50_000])
    close, result = frame["Close"], desk.account.result()
    worth = close.iloc[160] * (100_000 / close.iloc[150] + 50_000 / close.iloc[155])
    for line in ("strategy", "benchmark", "always_long"):
        gain = close.iloc[160] / close.iloc[150] - 1
        assert result.summary[line]["total_return"] == pytest.approx(gain)
    assert list(result.equity.iloc[-1, 1:4]) == pytest.approx([worth] * 3)


def test_wrong_changes_are_refused_and_leave_the_account_as_it_was(desk, command):
    hybrid.train(desk.source, model="later.joblib", end=day(156), **SMALL)
    hybrid.train(frames(seed=9), model="foreign.joblib", end=day(155), **SMALL)
    before = desk.path.read_bytes()
    for words, cause in {
        ("set", "--model", "later.joblib", "--cost-bps", 1): "yet to trade",
        ("set", "--model", "foreign.joblib"): "other prices",
        ("set", "S00", "--source", "prices/S01.csv"): "another security",
        ("set", "S00", "--rename", "S01"): "already has",
        ("set", "S00", "--rename", "=1+1"): "formula",
        ("set", "--source", "./nowhere"): "no file or folder",
        ("set", "--cash", 5): "deposit",
        ("set", "--cost-bps", -1): "--cost-bps",
        ("set", "--extra-inputs", "mood"): "Train a model",
        ("set", "--trade", "S09"): "no symbol S09",
        ("set",): "Nothing to change",
        ("add", "prices/S00.csv"): "already follows",
        ("remove", "S09"): "no symbol S09",
        ("remove", "S00", "S01", "S02"): "nothing left",
        ("deposit", -5): "must be from",
        ("deposit", "nan"): "must be from",
    }.items():
        run = command("account", *words, "--account", "account.db")
        assert (run.status, cause in run.err) == (2, True), run.err
    assert desk.path.read_bytes() == before


def test_new_terms_do_not_change_the_figures_of_the_days_before(tmp_path):
    desk = open_desk(tmp_path, **RESTLESS)
    desk.step(199)
    before = desk.account.result().summary
    desk.account.set(cash_rate=0.05, allow_short=True, cost_bps=50)
    after = desk.account.result().summary
    assert before["trading"]["changes_of_side"] > 0
    assert (after["strategy"], after["verdict"]) == (before["strategy"], before["verdict"])
