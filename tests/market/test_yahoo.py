"""The real yfinance, against a local server. Nothing here leaves this computer."""

import datetime
import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import hybrid
from hybrid.config import Settings
from hybrid.errors import DataError, FetchError
from hybrid.market import yahoo as client
from hybrid.market.sources import load_bars, load_each
from hybrid.market.yahoo import fetch
from tests.market.prices import (
    PRICES,
    assert_same_bars,
    changed,
    clean,
    day,
    load,
    scaled,
    with_dividend,
)
from tests.market.yahoo_server import NOT_FOUND, chart, local_yahoo

FRAME = changed(with_dividend(clean(price=50), 20, 0.5), 30, Stock_Splits=4.0)
FAULTS = {
    "rate limit": (429, "Too Many Requests"),
    "error page": (500, "<html>Internal Server Error</html>"),
    "error in json": (500, NOT_FOUND),
    "outage page": (200, "Will be right back"),
    "empty body": (200, ""),
    "no bars": (200, chart(FRAME[:0])),
    "null bars": (200, chart(FRAME * np.nan)),
    "cut history": (200, chart(FRAME[-5:])),
    "old history": (200, chart(FRAME[:-1])),
}


@pytest.fixture
def yahoo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with local_yahoo() as server:
        server.charts["ACME"] = chart(FRAME)
        server.pauses = []
        monkeypatch.setattr(client, "time", SimpleNamespace(sleep=server.pauses.append))
        yield server


def test_a_symbol_is_a_source_with_its_dividends_currency_and_calendar(yahoo):
    (bars,) = load_bars("acme", Settings())
    assert_same_bars(bars, load(FRAME))
    assert (bars.dividend[20], bars.split[30]) == (0.5, 1)
    assert (bars.source, bars.currency, bars.calendar, bars.warnings) == ("ACME", "USD", "XNYS", ())


def test_a_refetch_takes_the_restated_history_whole(yahoo):
    fetch("ACME")
    restated = scaled(FRAME, slice(None), 0.25).assign(Dividends=FRAME["Dividends"] / 4)
    yahoo.charts["ACME"] = chart(restated)
    assert_same_bars(load(fetch("ACME")["ACME"]), load(restated))


def test_bars_carry_the_exchanges_date(yahoo):
    yahoo.charts["ALL.AX"] = chart(FRAME, "AUD", "ASX", "Australia/Sydney")
    assert load(fetch("ALL.AX")["ALL.AX"]).days.tolist() == list(FRAME.index.date)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_reply_names_the_symbol_and_leaves_the_cache_alone(yahoo, command, fault):
    cached = fetch("ACME")["ACME"].read_bytes()
    yahoo.charts |= dict.fromkeys(["B", "C", "CL=F", "^GSPC"], chart(FRAME))
    yahoo.faults["ACME"] = [FAULTS[fault]] * 100
    outcome = command("fetch", "ACME", "B", "C", "CL=F", "^GSPC")
    assert outcome.status == 1
    assert outcome.err.startswith("error: Could not download ACME: ")
    assert outcome.err.count("\n") == 2
    assert Path("data/ACME.csv").read_bytes() == cached
    assert len(list(Path("data").glob("*.csv"))) == 5
    assert yahoo.pauses == ([5, 15] if fault == "rate limit" else [1, 3])
    assert yahoo.requests["ACME"] <= 8


@pytest.mark.parametrize("fault", ["rate limit", "error page", "error in json", "empty body"])
def test_a_passing_fault_is_retried(yahoo, fault):
    yahoo.faults["ACME"] = [FAULTS[fault]] * 2
    assert len(load(fetch("ACME")["ACME"])) == len(FRAME)
    assert yahoo.pauses


def test_a_failed_download_is_reported_beside_the_symbols_that_worked(yahoo):
    loaded = load_each(["ACME", "NOPE"], Settings())
    assert (list(loaded.bars), list(loaded.failures)) == (["ACME"], ["NOPE"])
    with pytest.raises(FetchError, match="NOPE: Yahoo sent no prices"):
        load_bars(["ACME", "NOPE"], Settings())


def test_null_bars_are_reported_and_a_null_last_bar_is_not_stored(yahoo):
    yahoo.charts["ACME"] = chart(scaled(FRAME, [10, -1], np.nan, PRICES))
    (bars,) = load_bars("ACME", Settings())
    assert len(bars) == len(FRAME) - 2
    assert bars.warnings == (f"ACME: there is no close on {day(FRAME, 10)}; left out.",)
    assert day(FRAME, -1) not in Path("data/ACME.csv").read_text()


@pytest.mark.parametrize(
    ("exchange", "now", "last_day"),
    [
        ("NMS", "2021-11-24 15:00-05:00", "2021-11-23"),
        ("NMS", "2021-11-24 16:10-05:00", "2021-11-23"),
        ("NMS", "2021-11-24 17:00-05:00", "2021-11-24"),
        ("NMS", "2021-11-26 14:00-05:00", "2021-11-26"),  # a half day
        ("unknown", "2021-11-24 23:00-05:00", "2021-11-23"),
        ("unknown", "2021-11-25 01:00-05:00", "2021-11-24"),
    ],
)
def test_a_bar_counts_only_once_its_exchange_has_closed(
    yahoo, monkeypatch, exchange, now, last_day
):
    yahoo.charts["ACME"] = chart(clean(20, start="2021-11-01"), exchange=exchange)
    monkeypatch.setattr(client, "_now", lambda: datetime.datetime.fromisoformat(now))
    assert str(load(fetch("ACME")["ACME"]).days[-1]) == last_day


@pytest.mark.parametrize("offline", [True, False])
def test_without_a_network_the_cache_is_used_and_its_age_told(yahoo, offline):
    path = fetch("ACME")["ACME"]
    saved = datetime.datetime.now() - datetime.timedelta(days=9)
    os.utime(path, (saved.timestamp(),) * 2)
    yahoo.unplug()
    (bars,) = load_bars("ACME", Settings(), offline=offline)
    assert f"9 days old, whose last bar is {day(FRAME, -1)}" in bars.warnings[0]
    with pytest.raises(DataError if offline else FetchError, match="OTHER"):
        load_bars("OTHER", Settings(), offline=offline)


def test_different_currencies_are_refused(yahoo):
    yahoo.charts["7203.T"] = chart(FRAME, "JPY", "JPX", "Asia/Tokyo")
    with pytest.raises(DataError, match=r"7203\.T in JPY, ACME in USD"):
        load_bars(["ACME", "7203.T"], Settings())


def test_a_download_never_replaces_the_users_own_file(yahoo):
    Path("data").mkdir()
    Path("data/ACME.csv").write_text("Date,Close\n")
    with pytest.raises(DataError, match="not downloaded by hybrid"):
        fetch("ACME")
    assert Path("data/ACME.csv").read_text() == "Date,Close\n"


@pytest.mark.parametrize("name", ["../ACME", "/tmp/ACME", "..", "A\\B", "A?range=1", "=A", ""])
def test_a_symbol_cannot_steer_a_path_or_a_request(yahoo, name):
    with pytest.raises(DataError, match="not a Yahoo symbol"):
        fetch(name)
    assert not yahoo.requests


def test_the_script_fetches_and_trains(yahoo, monkeypatch):
    yahoo.charts["ACME"] = chart(clean(600))
    monkeypatch.setattr(sys, "argv", ["fetch_and_train.py", "ACME"])
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/fetch_and_train.py"))
    assert script["main"]() == 0
    assert hybrid.load_model("models/model.joblib").symbols == ["ACME"]
