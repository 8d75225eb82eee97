import json
import os
import pickle
import pty
import subprocess
import sys
import termios
from dataclasses import fields

import pandas as pd
import pytest

import hybrid
from hybrid.config import Settings, make_settings
from tests import made_up

HEADERS = {
    "equity.csv": "date,equity,benchmark,always_long",
    "decisions.csv": "date,symbol,forecast_return,forecast_close,forecast_low,forecast_high,"
    "forecast_volatility,state,action,weight",
    "fills.csv": "date,symbol,shares,price,cost",
    "events.csv": "date,symbol,kind,cash,shares",
}


@pytest.fixture(autouse=True)
def prices(tmp_path):
    market = made_up.market(2, 400, dividends=True)
    market.frames["S00"].iloc[:100].to_csv(tmp_path / "short.csv")
    return market.save(tmp_path / "prices")


def test_a_backtest_writes_its_files_and_prints_the_table(command, tmp_path):
    outcome = command("backtest", "prices", "--start", "2002-03-02", "--cash", 5000, "--out", "out")
    out = tmp_path / "out"
    assert (outcome.status, outcome.err) == (0, "")
    assert "Benchmark" in outcome.out
    assert {x.name for x in out.iterdir()} == {*HEADERS, "run.toml", "summary.json", "report.html"}
    assert {name: (out / name).read_text().splitlines()[0] for name in HEADERS} == HEADERS
    assert (out / "equity.csv").read_text().splitlines()[1] == "2002-03-04,5000.0,5000.0,5000.0"


def test_files_and_dataframes_give_the_same_run(prices):
    frames = made_up.market(2, 400, dividends=True).frames
    pd.testing.assert_frame_equal(hybrid.backtest(prices).fills, hybrid.backtest(frames).fills)


def test_run_toml_repeats_the_run(command, tmp_path):
    flags = ("--preset", "thesis", "--seed", 4, "--start", "2002-03-02", "--end", "2002-06-03")
    command("backtest", "prices", *flags, "--no-report", "--out", "first")
    outcome = command("backtest", "--config", "first/run.toml", "--no-report", "--out", "second")
    assert (outcome.status, outcome.err) == (0, "")
    for file in (tmp_path / "first").iterdir():
        assert file.read_bytes() == (tmp_path / "second" / file.name).read_bytes()


def test_repeating_a_run_on_other_prices_says_so(command, prices):
    command("backtest", "prices", "--no-report", "--out", "first")
    made_up.market(2, 400, seed=1).save(prices)
    assert "prices differ" in command("backtest", "--config", "first/run.toml", "--no-report").err


def test_a_flag_beats_the_file_and_the_file_beats_the_preset(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text('preset = "thesis"\nRule = "Sarsa"\ncost-bps = 2\ndiscount = 0.7\n')
    settings = make_settings(config, cost_bps=9)
    assert (settings.cost_bps, settings.discount, settings.sizing) == (9, 0.7, "equal")
    assert (settings.learning_rate, make_settings(preset="thesis").learning_rate) == (0.01, 0.1)


def test_predict_prints_one_json_value_and_leaves_the_model_alone(command, tmp_path):
    command("train", "prices", "--model", "m.joblib", "--end", "2002-03-01")
    saved = (tmp_path / "m.joblib").read_bytes()
    rows = json.loads(command("predict", "--model", "m.joblib", "--json").out)
    assert [(row["symbol"], row["date"]) for row in rows] == [
        ("S00", "2002-07-12"),
        ("S01", "2002-07-12"),
    ]
    assert "S01" in command("predict", "--model", "m.joblib").out
    assert (tmp_path / "m.joblib").read_bytes() == saved
    refused = command("predict", "--model", "m.joblib", "--as-of", "2002-02-28")
    assert (refused.status, "2002-03-01" in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("backtest missing.csv", "missing.csv"),
        ("backtest", "No prices"),
        ("backtest short.csv", "100 days"),
        ("backtest prices --end 1999-01-01", "1999-01-01"),
        ("backtest prices --start 2002-06-01 --end 2002-03-01", "after --end"),
        ("backtest prices --start 2030-01-01", "after the last bar"),
        ("backtest prices --start 2001-02-01", "2001-12-18 or later"),
        ("backtest prices --start 01/02/2002", "like 2020-12-31"),
        ("backtest prices --cost-bps -1", "--cost-bps must be a number from 0"),
        ("backtest prices --cash nan", "--cash must be"),
        ("backtest prices --members 2.5", "whole number"),
        ("backtest prices --members many", "--members"),
        ("backtest prices --members 1000 --hidden 5000", "memory"),
        ("backtest prices --rule best", "q, sarsa, max-q, max-sarsa"),
        ("backtest prices --preset paper", "thesis"),
        ("backtest prices --trade ZZZ", "ZZZ"),
        ("backtest prices --colour red", "--colour"),
        ("backtest prices --config missing.toml", "missing.toml"),
        ("backtest prices --config short.csv", "not a TOML"),
        ("backtest prices --out short.csv", "is a file"),
        ("train short.csv --model m.joblib", "100 days"),
        ("train prices --model prices", "folder"),
        ("train prices --model short.csv", "not a model"),
        ("predict --model missing.joblib", "missing.joblib"),
        ("predict --model short.csv", "short.csv"),
    ],
)
def test_a_wrong_call_gets_one_message_and_writes_nothing(command, tmp_path, words, cause):
    def contents():
        return {path: path.is_dir() or path.read_bytes() for path in tmp_path.rglob("*")}

    before = contents()
    outcome = command(*words.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
    assert outcome.err.count("\n") == 1
    assert contents() == before


def test_an_unknown_keyword_suggests_the_setting(prices):
    with pytest.raises(hybrid.InputError, match="Did you mean cost_bps"):
        hybrid.backtest(prices, cost_bp=1)


def test_help_lists_every_setting(command, capsys):
    with pytest.raises(SystemExit):
        command("backtest", "--help")
    text = capsys.readouterr().out
    assert [x.name for x in fields(Settings) if f"--{x.name.replace('_', '-')}" not in text] == []


@pytest.mark.parametrize(
    ("call", "unwanted"),
    [
        ("build_parser()", {"numpy", "polars", "numba"}),
        ("main(['backtest', 'prices'])", {"pandas", "sklearn", "arch", "yfinance", "scipy.stats"}),
    ],
)
def test_a_command_loads_no_library_that_it_does_not_need(tmp_path, call, unwanted):
    code = f"import sys; from hybrid.cli.main import *; {call}; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    loaded = set(done.stdout.split())
    assert "hybrid.config" in loaded
    assert not loaded & unwanted


def test_a_terminal_gets_a_progress_bar(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    call = [sys.executable, "-m", "hybrid", "train", "prices", "--model", "m.joblib"]
    subprocess.run(call, cwd=tmp_path, stderr=terminal, check=True)
    os.write(terminal, b"end")
    assert b"/800" in os.read(screen, 10_000)


def test_train_takes_the_sources_of_a_run_and_a_result_can_be_pickled(command, tmp_path):
    result = hybrid.backtest(made_up.market().save(tmp_path / "prices"), out="run", members=3)
    assert command("train", "--config", "run/run.toml", "--model", "model").status == 0
    assert hybrid.load_model("model").q_table.equals(result.q_table)
    assert pickle.loads(pickle.dumps(result)).member_forecasts.equals(result.member_forecasts)
