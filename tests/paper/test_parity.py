import pandas as pd
import pytest

import hybrid
from tests.paper.desk import (
    DAYS,
    RESTLESS,
    SMALL,
    START,
    TABLES,
    Desk,
    assert_same,
    day,
    frames,
    open_desk,
    with_split,
)

WAYS = {
    "q": {"rule": "q", **RESTLESS},
    "sarsa": {"rule": "sarsa", **RESTLESS},
    "max-q": {"rule": "max-q", **RESTLESS},
    "max-sarsa": {"rule": "max-sarsa", **RESTLESS},
    "thesis": {"preset": "thesis"},
    "short": {"allow_short": True, **RESTLESS},
    "broker": {"whole_shares": True, "min_fee": 1, "cash_rate": 0.04, "trade": "S00,S01"},
    "frozen": {"freeze": True},
}


def eventful():
    prices = frames()
    return prices | {"S01": with_split(prices["S01"], 168, 4)}


@pytest.mark.parametrize("way", WAYS)
def test_daily_equals_backtest_day_by_day_and_with_gaps(tmp_path, way):
    desk = open_desk(tmp_path, eventful(), **WAYS[way])
    for number in (151, 152, 163, 165, 166, 167, 168, 169, 170, 199):
        desk.step(number)
    expected = desk.backtest()
    assert_same(desk.account.result(), expected)
    assert len(expected.fills) >= 2


def test_commands_in_new_processes_write_the_files_of_the_backtest(tmp_path, process, command):
    Desk(tmp_path, eventful()).publish()
    flags = ("--members", 4, "--warmup", 60, "--allow-short", "--lean", 0, "--mixing", "mean")
    command("train", "./prices", "--model", "m.joblib", "--end", day(START), *flags)
    model = (tmp_path / "m.joblib").read_bytes()
    for number in (START, 167):
        run = process("daily", "--account", "a.db", "--model", "m.joblib", "--as-of", day(number))
        assert run.status == 0, run.err
    assert (tmp_path / "m.joblib").read_bytes() == model
    (tmp_path / "m.joblib").unlink()
    assert command("daily", "--account", "a.db").status == 0
    assert command("report", "--account", "a.db", "--out", "paper").status == 0
    command("backtest", "./prices", "--start", day(START), "--out", "test", "--no-report", *flags)
    for name in (f"{table}.csv" for table in TABLES):
        assert (tmp_path / "paper" / name).read_text() == (tmp_path / "test" / name).read_text()
    assert {"dividend", "split"} <= set(pd.read_csv(tmp_path / "paper/events.csv")["kind"])
    assert (tmp_path / "paper/report.html").exists()


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_bars_given_equal_the_backtest_however_few_come_at_a_time(tmp_path, rows):
    prices = eventful()
    model = hybrid.train(prices, end=day(163), **SMALL, **RESTLESS)
    account = hybrid.open_account(tmp_path / "a.db", model, start=day(163))
    for number in range(164, 172):
        recent = {name: frame[number + 1 - rows : number + 1] for name, frame in prices.items()}
        assert account.step(recent).notes == []
    expected = hybrid.backtest(prices, start=day(163), end=day(171), **SMALL, **RESTLESS)
    assert_same(account.result(), expected)


def test_symbols_that_begin_late_halt_and_end_are_booked_as_in_the_backtest(tmp_path):
    prices = frames(4)
    prices["S01"] = prices["S01"][155:]
    prices["S02"] = prices["S02"].drop(DAYS[[153, *range(160, 170)]])
    prices["S03"] = prices["S03"][:158]
    desk = open_desk(tmp_path, prices, settle_after=20)
    for number in (153, 154, 155, 159, 162, 166, 171, 199):
        desk.step(number)
    assert_same(desk.account.result(), desk.backtest())
    assert "S01" in set(desk.account.result().decisions["symbol"])


@pytest.mark.parametrize("start", [day(160), "2001-08-11"])  # the second is a Saturday
def test_bars_between_the_model_and_the_opening_only_teach(tmp_path, start):
    prices = frames()
    account = hybrid.open_account(tmp_path / "a.db", hybrid.train(prices, end=day(100), **SMALL))
    account.step(prices, as_of=start)
    account.step(prices)
    assert_same(account.result(), hybrid.backtest(prices, start=start, **SMALL))


def test_own_inputs_reach_the_daily_job(tmp_path):
    prices = {name: frame.assign(mood=frame["Volume"] % 7) for name, frame in frames().items()}
    desk = open_desk(tmp_path, prices, extra_inputs="mood", members=16, mixing="mean")
    desk.account.step({name: frame[151:160] for name, frame in prices.items()})
    desk.step(199)
    assert_same(desk.account.result(), desk.backtest())


def test_demo_ends_with_a_month_on_paper(tmp_path, command):
    run = command("demo", "--out", "demo")
    assert "Booked 2018-12-31" in run.out
    expected = hybrid.backtest(hybrid.demo_prices(), start="2018-11-30")
    assert_same(hybrid.open_account(tmp_path / "demo/paper/account.db").result(), expected)
    assert len(pd.read_csv(tmp_path / "demo/paper/equity.csv")) == 20
