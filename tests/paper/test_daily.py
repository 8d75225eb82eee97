import json
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import hybrid
from hybrid.market import yahoo
from tests.made_up import market
from tests.market.yahoo_server import chart, local_yahoo
from tests.paper.desk import (
    DAYS,
    HOLDING,
    SMALL,
    START,
    Desk,
    assert_same,
    day,
    frames,
    open_desk,
    with_split,
)

DAILY = ("daily", "--account", "account.db")


@pytest.fixture
def desk(tmp_path):
    return open_desk(tmp_path, **HOLDING)


def test_job_prints_tomorrows_orders_and_status_repeats_them(desk, command):
    step = json.loads(command(*DAILY, "--as-of", day(START), "--json").out)
    status = json.loads(command("status", "--account", "account.db", "--json").out)
    assert status.items() <= step.items()
    assert (status["as_of"], status["cash"], status["positions"]) == (day(START), 100_000, {})
    order, close = status["orders"][0], desk.prices["S00"]["Close"].iloc[START]
    assert (order["symbol"], order["side"]) == ("S00", "buy")
    assert order["shares"] == pytest.approx(100_000 / 3 / close)
    assert order["forecast_low"] < order["forecast_close"] < order["forecast_high"]
    assert f"{order['shares']:.2f}" in command("status", "--account", "account.db").out


def test_second_run_and_holiday_change_no_byte(desk, command):
    assert DAYS[154].day_name() == "Friday"
    command(*DAILY, "--as-of", day(154))
    before = desk.path.read_bytes()
    for as_of in (day(154), (DAYS[154] + pd.Timedelta(days=1)).date()):
        again = command(*DAILY, "--as-of", as_of, "--model", desk.model)
        assert (again.status, again.out.startswith("Nothing to do")) == (0, True)
    assert desk.path.read_bytes() == before


def test_missed_days_are_caught_up_and_a_waiting_order_fills_once(desk, command):
    assert "Caught up 3 missed days" in command(*DAILY, "--as-of", day(154)).out
    fills = desk.account.result().fills
    assert list(fills["date"]) == [DAYS[151]] * 3
    assert fills["price"][0] == desk.prices["S00"]["Open"].iloc[151]
    with closing(sqlite3.connect(desk.path)) as database:
        marked = database.execute("SELECT date FROM caught_up").fetchall()
    assert marked == [(day(151),), (day(152),), (day(153),)]


def test_account_opened_without_a_day_has_orders_for_the_next_open(tmp_path, command):
    Desk(tmp_path, frames()).publish(154)
    hybrid.train(tmp_path / "prices", model="m.joblib", end=day(100), **SMALL, **HOLDING)
    step = json.loads(command(*DAILY, "--model", "m.joblib", "--json").out)
    assert (step["booked"], len(step["orders"]), step["equity"]) == ([day(154)], 3, 100_000)


def test_wrong_calls_are_refused_and_leave_nothing(desk, command, tmp_path):
    hybrid.train(desk.source, model="other.joblib", end=day(START), **SMALL, seed=1)
    before = desk.path.read_bytes()
    for words, cause in {
        (*DAILY, "--model", "other.joblib"): "another model",
        (*DAILY, "--as-of", day(149)): f"up to {day(START)}",
        ("daily", "--account", "new.db"): "--model",
        ("daily", "--account", "new.db", "--model", desk.model, "--as-of", day(149)): "up to",
        ("status", "--account", "new.db"): "no account",
    }.items():
        run = command(*words)
        assert (run.status, cause in run.err) == (2, True), run.err
    assert desk.path.read_bytes() == before
    assert not (tmp_path / "new.db").exists()


def test_late_symbol_holds_the_job_until_its_bar_comes(desk, command):
    desk.publish(154, S01=desk.prices["S01"][:153])
    run = command(*DAILY, "--json")
    assert (run.status, json.loads(run.out)["as_of"]) == (1, day(152))
    assert f"S01: it has no bar for {day(153)}" in run.err
    assert desk.run(155).waiting == {}
    assert_same(desk.account.result(), desk.backtest())


def test_silent_symbol_is_absent_once_the_others_are_five_bars_ahead(desk):
    halted = desk.prices["S01"][:153]
    assert list(desk.run(156, S01=halted).waiting) == ["S01"]
    assert desk.run(157, S01=halted).booked == [day(number) for number in range(153, 158)]
    assert desk.run(158, S01=halted).booked == [day(158)]


def test_symbol_whose_exchange_is_shut_is_not_waited_for(tmp_path):
    sea_day = DAYS.get_loc("2001-07-20")  # a holiday in Tokyo
    prices = frames(2)
    prices["7203.T"] = prices.pop("S01").drop(DAYS[sea_day])
    model = hybrid.train(prices, end=day(sea_day - 1), **SMALL)
    step = hybrid.open_account(tmp_path / "a.db", model).step(prices, as_of=day(sea_day))
    assert (step.booked, step.waiting) == ([day(sea_day)], {})


@pytest.mark.parametrize("ratio", [4, 100])
def test_newest_bar_in_another_unit_waits_for_the_next(tmp_path, ratio):
    prices = frames(dividends=False)
    prices["S01"] = with_split(prices["S01"], 155, ratio, recorded=False)
    desk = open_desk(tmp_path, prices, **HOLDING)
    step = desk.run(155)
    assert (step.status["as_of"], "split or a unit error" in step.waiting["S01"]) == (
        day(154),
        True,
    )
    assert desk.run(156).waiting == {}
    assert_same(desk.account.result(), desk.backtest())


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("<html>Busy</html>")])
def test_lost_file_is_never_taken_for_a_halt(desk, command, damage):
    damage(desk.source / "S01.csv")
    run = command(*DAILY)
    assert (run.status, "S01" in run.err, desk.account.status()["as_of"]) == (1, True, day(START))


def test_failed_download_books_the_days_before_and_sells_nothing(tmp_path, command, monkeypatch):
    monkeypatch.setattr(yahoo, "PAUSES", ())
    prices = frames(2)

    def serve(until):
        server.charts = {name: chart(frame[:until], exchange="?") for name, frame in prices.items()}

    with local_yahoo() as server:
        serve(151)
        hybrid.train(list(prices), model="m.joblib", **SMALL, **HOLDING)
        serve(153)
        command(*DAILY, "--model", "m.joblib", "--as-of", day(151))
        serve(170)
        del server.charts["S01"]
        failed = command(*DAILY, "--json")
        assert (failed.status, "S01" in failed.err) == (1, True)
        step = json.loads(failed.out)
        assert (step["booked"], list(step["positions"])) == ([day(152)], ["S00", "S01"])
        serve(170)
        assert json.loads(command(*DAILY, "--json").out)["as_of"] == day(169)


def test_stray_files_in_the_folder_change_nothing(desk, command):
    expected = desk.backtest()
    desk.publish(NEW=frames(seed=1)["S00"])
    (desk.source / "junk.csv").write_text("a,b\n1,2\n")
    run = command(*DAILY)
    assert (run.status, "NEW" in run.err, "junk.csv" in run.err) == (0, True, True)
    assert_same(desk.account.result(), expected)


def test_symbols_named_by_a_mapping_are_found_again_from_another_folder(desk, monkeypatch):
    monkeypatch.chdir(desk.source)
    named = {"one": "S00.csv", "two": "S01.csv"}
    model = hybrid.train(named, model=desk.folder / "named.joblib", end=day(START), **SMALL)
    expected = hybrid.backtest(named, start=day(START), **SMALL)
    monkeypatch.chdir(desk.folder)
    account = hybrid.open_account("named.db", "named.joblib", start=day(START))
    account.step()
    assert_same(account.result(), expected)
    assert list(model.predict()["date"]) == [DAYS[-1]] * 2


def test_state_does_not_grow_with_the_record(tmp_path):
    def stored_bytes():
        with closing(sqlite3.connect(tmp_path / "a.db")) as database:
            return database.execute("SELECT length(state) FROM account").fetchone()[0]

    prices = market(2, 2400, dividends=True).frames
    days = prices["S00"].index
    model = hybrid.train(prices, end=days[100], **SMALL)
    account = hybrid.open_account(tmp_path / "a.db", model, start=days[100])
    account.step(prices, as_of=days[399])
    early = stored_bytes()
    account.step(prices)
    assert stored_bytes() == pytest.approx(early, rel=0.01)


def test_status_imports_no_numerical_library(desk):
    call = [sys.executable, "-X", "importtime", "-m", "hybrid", "status", "--account", desk.path]
    run = subprocess.run(call, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"numpy", "polars", "numba", "pandas"}


def test_script_runs_the_job_on_the_files_in_models(desk, monkeypatch, capsys):
    script = Path(__file__).parents[2] / "scripts/daily_trade.py"
    main = runpy.run_path(str(script))["main"]
    monkeypatch.chdir(desk.folder)
    monkeypatch.setattr(sys, "argv", ["daily_trade.py"])
    assert main() == 2
    hybrid.load_model(desk.model).save("models/model.joblib")
    assert (main(), main()) == (0, 0)
    assert f"Booked {day(-1)}" in capsys.readouterr().out


def test_a_symbol_counted_absent_is_named(desk, command):
    desk.publish(160, S01=desk.prices["S01"].iloc[:153])
    outcome = command(*DAILY)
    assert outcome.status == 0
    assert f"S01: it has no bar since {day(152)}" in outcome.err


def test_bars_of_no_known_symbol_are_refused(desk):
    with pytest.raises(hybrid.InputError, match="the model knows S00, S01, S02"):
        desk.account.step(desk.prices["S00"])


@pytest.mark.parametrize("script", ["daily_trade.py", "fetch_and_train.py"])
def test_the_scripts_run_with_the_python_beside_them(script, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "scripts" / script, tmp_path)
    (tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tmp_path / "python").chmod(0o755)
    assert b"--model" in subprocess.check_output([tmp_path / script, "--help"])


def test_a_stock_file_holds_up_no_weekend_of_a_coin(tmp_path):
    stock = frames(1)["S00"]
    coin = stock.set_axis(pd.date_range(end=DAYS[160], periods=len(stock), name="Date"))
    prices, friday = {"STOCK": stock, "COIN": coin}, DAYS[154]
    account = hybrid.open_account(tmp_path / "a.db", hybrid.train(prices, end=friday, **SMALL))
    account.step(prices, as_of=friday)
    step = account.step(prices, as_of=friday + pd.Timedelta(days=2))
    assert (len(step.booked), step.waiting) == (2, {})
    assert "STOCK" in account.step(prices | {"STOCK": stock[:friday]}, as_of=DAYS[155]).waiting


def test_a_start_mistyped_into_the_future_opens_no_account(tmp_path, command):
    desk = open_desk(tmp_path)
    outcome = command("daily", "--account", "b.db", "--model", desk.model, "--as-of", "2201-08-01")
    assert (outcome.status, "in the future" in outcome.err) == (2, True)
    assert not (tmp_path / "b.db").exists()
