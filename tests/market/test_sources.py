"""Sources of every kind, their names, and `hybrid inspect`."""

import datetime
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from hybrid.config import Settings
from hybrid.errors import DataError, InputError
from hybrid.market.exchanges import was_shut
from hybrid.market.sources import load_bars, load_each, remembered
from tests.market.prices import assert_same_bars, changed, clean, day, load, scaled

FRAME = clean()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prices").mkdir()
    FRAME.to_csv("prices/B.csv")
    clean(start="2022-01-03").to_csv("prices/A.CSV")
    return tmp_path / "prices"


def symbols(sources, **options):
    return [bars.symbol for bars in load_bars(sources, Settings(), offline=True, **options)]


def test_sources_mix_and_come_back_sorted(folder):
    mixed = [{"Z": FRAME, "^GSPC": "prices/B.csv"}, FRAME["Close"].rename("CL=F"), "prices"]
    assert symbols(mixed) == ["A", "B", "CL=F", "Z", "^GSPC"]
    assert remembered([*mixed, "spy"]) == [str(folder / "B.csv"), str(folder), "SPY"]


def test_a_symbol_with_no_bar_yet_is_left_out(folder):
    assert symbols(folder, end=datetime.date(2021, 6, 1)) == ["B"]


def test_one_file_named_twice_is_read_once_but_two_sources_may_not_share_a_symbol(folder):
    assert symbols([folder, "prices/B.csv"]) == ["A", "B"]
    with pytest.raises(DataError, match=r"B comes twice, from .*B\.csv and from a DataFrame"):
        symbols([folder, {"B": FRAME}])


def test_a_symbols_own_source_finds_it_again(folder):
    pd.concat({"X": FRAME, "Y": clean(seed=1)}, names=["Symbol"]).to_csv("long.csv")
    for bars in load_bars(["long.csv", {"Renamed": "prices/B.csv"}], Settings()):
        assert_same_bars(load({bars.symbol: bars.source}), bars)


def test_one_failure_does_not_stop_the_others(folder):
    loaded = load_each({"B": "prices/B.csv", "GONE": "gone.csv"}, Settings())
    assert (list(loaded.bars), list(loaded.failures)) == (["B"], ["GONE"])


@pytest.mark.parametrize("name", ["typo.csv", "typo.XLSX", "no/such", "../../etc"])
def test_a_mistyped_path_is_never_a_yahoo_symbol(folder, name):
    with pytest.raises(DataError, match="no file or folder"):
        symbols(name)


@pytest.mark.parametrize("name", ["=1+1", "+A", "-A", "@SUM(1)", "A\tB", "\r=A", " =A"])
def test_a_symbol_cannot_be_a_formula(name):
    for source in ({name: FRAME}, FRAME.assign(Symbol=name)):
        with pytest.raises(DataError, match="cannot be a symbol"):
            symbols(source)


def test_a_file_name_cannot_be_a_formula_but_markup_is_only_a_name(folder):
    assert symbols({"<script>": FRAME}) == ["<script>"]
    FRAME.to_csv(folder / "=A1.csv")
    with pytest.raises(DataError, match="Rename it"):
        symbols(folder)


def test_stated_currencies_must_agree():
    pounds = {"A": FRAME.assign(Currency="GBP"), "B": FRAME.assign(Currency="GBp"), "C": FRAME}
    assert symbols(pounds) == ["A", "B", "C"]
    with pytest.raises(DataError, match="A in GBP, D in JPY"):
        symbols(pounds | {"D": FRAME.assign(Currency="JPY")})


def test_extra_inputs_are_read_under_the_given_name():
    scored = changed(FRAME.assign(MOOD=-0.5), 1, MOOD=np.nan)
    with_it, without = load_bars({"A": scored, "B": FRAME}, Settings(extra_inputs=("mood",)))
    np.testing.assert_array_equal(with_it.extra["mood"][:3], [-0.5, np.nan, -0.5])
    assert np.isnan(without.extra["mood"]).all()
    with pytest.raises(InputError, match="'rate', but no source"):
        load(scored, extra_inputs=("rate",))


def test_each_warning_is_logged_once(caplog):
    bars = load(scaled(FRAME, [5], 0))
    assert len(bars.warnings) == 1
    assert caplog.messages == list(bars.warnings)


def test_a_known_calendar_tells_holidays():
    tokyo = load({"7203.T": FRAME}).calendar
    assert was_shut(tokyo, datetime.date(2019, 4, 30))
    assert not was_shut(tokyo, datetime.date(2019, 7, 4))
    assert not was_shut(tokyo, datetime.date(1980, 1, 1))  # before its recorded holidays
    assert not was_shut(load({"ACME": FRAME}).calendar, datetime.date(2019, 12, 25))


def test_reading_a_file_imports_no_heavy_library(folder):
    program = (
        "import sys; from hybrid.cli.main import main; main(['inspect', 'prices']);"
        "assert not {'pandas', 'yfinance', 'exchange_calendars', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_inspect_shows_the_files_own_closes_and_every_warning(command):
    frame = scaled(scaled(FRAME, [-1], 100), [3], 0)
    frame.to_csv("ACME.csv")
    (shown,) = json.loads(command("inspect", "ACME.csv", "--json").out)
    assert (shown["symbol"], shown["rows"], len(shown["warnings"])) == ("ACME", 59, 2)
    assert (shown["first_date"], shown["first_close"]) == (day(frame, 0), frame["Close"].iloc[0])
    assert (shown["last_date"], shown["last_close"]) == (day(frame, -1), frame["Close"].iloc[-1])
    assert all(warning in command("inspect", "ACME.csv").out for warning in shown["warnings"])


def test_inspect_works_on_one_row_and_exits_2_on_none(command):
    FRAME[:1].to_csv("ONE.csv")
    assert "Nothing looks wrong" in command("inspect", "ONE.csv").out
    FRAME[:0].to_csv("NONE.csv")
    refused = command("inspect", "NONE.csv", "--json")
    assert (refused.status, refused.out, refused.err.count("\n")) == (2, "", 1)
