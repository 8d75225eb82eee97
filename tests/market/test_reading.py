"""A file reads the same however it was saved, or says why it cannot be read."""

import gzip
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybrid.config import Settings
from hybrid.errors import DataError
from hybrid.market.sources import load_bars
from tests.market.prices import OHLC, assert_same_bars, clean, load

FRAME = clean(40)
EXPECTED = load(FRAME)
CSV = FRAME.to_csv()
DATE_FORMS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"),
    *("%m/%d/%y", "%d-%m-%y", "%y-%m-%d", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%d%b%Y"),
    *("%A, %B %d, %Y", "%Y年%m月%d日", "%Y-%m-%d 00:00:00+11:00", "%Y-%m-%dT20:00:00Z"),
    *("%m/%d/%Y 4:00 PM", "%Y. %m. %d."),
]


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="ACME.csv"):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return save


def test_clean_file_gives_its_own_numbers(saved):
    bars = load(saved(CSV, "7203.T.csv"))
    assert (bars.symbol, bars.warnings) == ("7203.T", ())
    assert bars.days.tolist() == list(FRAME.index.date)
    for name in (*OHLC, "Volume"):
        assert getattr(bars, name.lower()).tolist() == FRAME[name].tolist()


@given(
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([".", ",", ".,", ",.", ",\u00a0", ".'"]),
    date_form=st.sampled_from(DATE_FORMS),
    case=st.sampled_from([str, str.upper, str.lower]),
    columns=st.permutations(["Date", *FRAME.columns]),
    title=st.sampled_from(["", "Acme, daily; prices\n\n", "sep=;\n", "Date:,2024-05-06\n"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    newest_first=st.booleans(),
)
def test_how_a_file_is_saved_changes_nothing(
    tmp_path_factory,
    separator,
    marks,
    date_form,
    case,
    columns,
    title,
    line_end,
    encoding,
    newest_first,
):
    def written(number):
        return f"{number:,}".translate({ord("."): marks[0], ord(","): marks[1:]})

    cells = FRAME.map(written).assign(Date=FRAME.index.strftime(date_form))[columns]
    table = cells.rename(columns=case)[:: -1 if newest_first else 1]
    text = title + table.to_csv(sep=separator, index=False)
    path = tmp_path_factory.mktemp("saved") / "ACME.csv"
    path.write_bytes(text.replace("\n", line_end).encode(encoding))
    bars = load(path)
    assert_same_bars(bars, EXPECTED)
    assert bars.warnings == ()


def days_as(values):
    return FRAME.set_axis(pd.Index(values, name="Date")).to_csv()


def moments(zone, hour=0):
    return (FRAME.index + pd.Timedelta(hours=hour)).tz_localize(zone).tz_convert("UTC")


SAME_DAYS = {
    **{form: days_as(FRAME.index.strftime(form)) for form in DATE_FORMS},
    "spreadsheet serials": days_as((FRAME.index - pd.Timestamp("1899-12-30")).days),
    "unix seconds": days_as(moments("America/New_York", 9).as_unit("s").astype("int64")),
    "unix milliseconds in Sydney": days_as(
        moments("Australia/Sydney", 10).as_unit("ms").astype("int64")
    ),
    "Tokyo's midnight in UTC": days_as(moments("Asia/Tokyo")),
    "Mumbai's midnight with no zone": days_as(moments("Asia/Kolkata").tz_localize(None)),
    "the evening before, day first": days_as(moments("Etc/GMT-2").strftime("%d.%m.%Y %H:%M")),
    "a change of Unix unit": days_as(
        FRAME.index.as_unit("ms").astype("int64") * np.repeat([1, 1000], [25, 15])
    ),
    "half reformatted": days_as(
        [d.strftime("%m/%d/%y" if d.day < 13 else "%m/%d/%Y") for d in FRAME.index]
    ),
    "midnight an hour off": days_as(moments("Etc/GMT+4").tz_convert("Etc/GMT+5")),
    "French months": days_as(
        [f"{d.day} {['janv.', 'févr.'][d.month - 1]} 2021" for d in FRAME.index]
    ),
    "ordinals": days_as(FRAME.index.strftime("%B %dth, %Y")),
    "two spellings": days_as(
        [d.strftime("%m/%d/%Y" if d.day % 2 else "%Y-%m-%d") for d in FRAME.index]
    ),
}


@pytest.mark.parametrize("spelling", SAME_DAYS)
def test_date_spellings_give_the_exchanges_day(saved, spelling):
    assert_same_bars(load(saved(SAME_DAYS[spelling])), EXPECTED)


def test_offset_that_changes_with_daylight_saving_keeps_each_date(saved):
    frame = clean(120)
    bars = load(saved(frame.tz_localize("Australia/Sydney").to_csv()))
    assert bars.days.tolist() == list(frame.index.date)


def test_one_saturday_session_moves_no_other_day(saved):
    days = FRAME.index.insert(5, pd.Timestamp("2021-01-09"))[:-1]
    stamps = days.tz_localize("Asia/Kolkata").as_unit("s").astype("int64")
    assert load(saved(days_as(stamps))).days.tolist() == list(days.date)


def test_a_market_that_closes_on_sunday_afternoons_keeps_its_days(saved):
    closes = FRAME.index - pd.Timedelta(hours=9)
    assert load(saved(days_as(closes))).days.tolist() == list(closes.date)


def test_two_digit_years_are_never_in_the_future(saved):
    frame = clean(start="1962-01-02")
    assert str(load(saved(frame.to_csv(date_format="%m/%d/%y"))).days[0]) == "1962-01-02"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "own"])
@pytest.mark.parametrize(
    ("header", "own"),
    [
        ("Datum,Eröffnung,Hoch,Tief,Schlusskurs,Adj. Close,Stück", "cp1252"),
        ("Fecha,Apertura,Máximo,Mínimo,Último,Cierre ajustado,Vol.", "cp1252"),
        ("Data,Abertura,Máxima,Mínima,Último,Adj Close,Vol.", "cp1252"),
        ("Date,Ouverture,Plus haut,Plus bas,Clôture,Adj Close,Volume", "cp1252"),
        ("Tarih,Açılış,Yüksek,Düşük,Kapanış,Adj Close,Hacim", "utf-8-sig"),  # noqa: RUF001
        ("Data,Otwarcie,Najwyższy,Najniższy,Zamknięcie,Adj Close,Wolumen", "utf-8-sig"),
        ("Дата,Откр.,Макс.,Мин.,Цена,Adj Close,Объём", "utf-8-sig"),
        ("日期,开盘价,最高价,最低价,收盘价,Adj Close,成交量", "gbk"),
        ("日付,始値,高値,安値,終値,調整後終値,出来高", "utf-8-sig"),
    ],
)
def test_headers_in_other_languages(saved, header, own, encoding):
    text = header + CSV[CSV.index("\n") :]
    assert_same_bars(load(saved(text.encode(own if encoding == "own" else encoding))), EXPECTED)


@pytest.mark.parametrize(
    "header",
    [
        "<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<ADJ CLOSE>,<VOL>",
        "date,1. open,2. high,3. low,4. close,5. adjusted close,6. volume",
        "Date, Open Price, High Price, Low Price, Close (USD), Close (adj), Volume",
        ",Open,High,Low,Close*,Adj Close**,Volume",
        "Index,ACME.Open,ACME.High,ACME.Low,ACME.Close,ACME.Adjusted,ACME.Volume",
        "Date,Open_ACME,High_ACME,Low_ACME,Close_ACME,Adj Close_ACME,Volume_ACME",
        "Price,Open,High,Low,Close,Adj Close,Volume\nTicker" + ",ACME" * 6 + "\nDate,,,,,,",
        "Date,Open,High,Low,Close,Adj Close,Volume\n,USD,USD,USD,USD,USD,shares",
        "ref_date,price_open,price_high,price_low,price_close,price_adjusted,Total volume",
        "t,o,h,l,c,n,v",
        "Date,adjOpen,adjHigh,adjLow,adjClose,Change,Volume",
        "Date,Open,High,Low,Close Last price of the day.,Adj Close Less all paid dividends.,Volume",
        ",Prices,,,,,Trading\nDate,Open,High,Low,Close,Adj Close,Volume",
    ],
)
def test_header_styles(saved, header):
    bars = load(saved(header + CSV[CSV.index("\n") :]))
    assert bars.symbol == "ACME"
    assert_same_bars(bars, EXPECTED)


def test_file_without_a_header_is_open_high_low_close_volume(saved):
    text = FRAME.drop(columns="Adj Close").to_csv(header=False, date_format="%Y.%m.%d,00:00")
    assert_same_bars(load(saved(text.replace('"', ""))), EXPECTED)


def test_close_beats_last_and_previous_close(saved):
    table = FRAME.assign(Last=1.0, **{"Prev Close": 2.0}).iloc[:, ::-1]
    assert_same_bars(load(saved(table.to_csv())), EXPECTED)


def test_dressed_numbers(saved):
    rows = ['2024-01-02, "$1,234.50", 39.42M', '2024-01-03, 1240 USD, "20,53,847"']
    bars = load(saved("\n".join(["Date, Close/Last, Volume", *rows])))
    assert (bars.close.tolist(), bars.volume.tolist()) == ([1234.5, 1240], [39_420_000, 2_053_847])


def test_close_alone_is_the_fill_price_too(saved):
    bars = load(saved(FRAME["Close"].rename("VALUE").to_csv()))
    assert (bars.symbol, bars.warnings) == ("ACME", ())
    assert bars.open.tolist() == bars.close.tolist() == FRAME["Close"].tolist()
    assert np.isnan([bars.high, bars.low, bars.volume]).all()


def test_other_formats(tmp_path, saved):
    with pd.ExcelWriter(tmp_path / "A.xlsx") as book:
        pd.DataFrame({"About": ["Acme"]}).to_excel(book, sheet_name="Cover")
        FRAME.to_excel(book, sheet_name="Prices", startrow=2, startcol=1)
    columns = {name: FRAME[name].to_numpy() for name in FRAME}
    pl.DataFrame(columns | {"__index_level_0__": FRAME.index.to_numpy()}).write_parquet(
        tmp_path / "B[1].parquet"
    )
    saved(gzip.compress(CSV.encode()), "C.csv.gz")
    saved("These are my prices.", "README.txt")
    found = load_bars(tmp_path, Settings())
    assert [bars.symbol for bars in found] == ["A", "B[1]", "C"]
    for bars in found:
        assert_same_bars(bars, EXPECTED)


BOTH = {"LOW": FRAME, "T": clean(30, seed=1, price=20, start="2021-01-18")}
BY_TICKER = pd.concat(BOTH, axis=1, names=["Ticker", "Price"], sort=True)
SEVERAL = {
    "long": pd.concat(BOTH, names=["Ticker"]).sort_index(level="Date"),
    "long, under any name": pd.concat(BOTH, names=["Firm"]).sort_index(level="Date"),
    "by ticker": BY_TICKER,
    "by price": BY_TICKER.swaplevel(axis=1).sort_index(axis=1),
    "wide": BY_TICKER.xs("Close", axis=1, level="Price"),
}


@pytest.mark.parametrize("form", ["frame", "csv", "xlsx"])
@pytest.mark.parametrize("layout", SEVERAL)
def test_several_symbols_in_one_table(tmp_path, layout, form):
    source = table = SEVERAL[layout]
    if form != "frame":
        source = tmp_path / f"all.{form}"
        (table.to_csv if form == "csv" else table.to_excel)(source)
    found = load_bars(source, Settings())
    for bars, (symbol, frame) in zip(found, BOTH.items(), strict=True):
        assert (bars.symbol, bars.warnings) == (symbol, ())
        assert_same_bars(bars, load(frame["Close"] if layout == "wide" else frame))


def closes_read(source):
    return {bars.symbol: bars.close.tolist() for bars in load_bars(source, Settings())}


CLOSES = {symbol: frame["Close"].tolist() for symbol, frame in BOTH.items()}


@pytest.mark.parametrize("fields", [["Close", "Volume"], ["Open", "Close"], ["Close"]])
def test_two_header_rows_with_few_fields(saved, fields):
    assert closes_read(saved(SEVERAL["by price"][fields].to_csv())) == CLOSES


@pytest.mark.parametrize("between", ["", ",Last Price,,Last Price\n"])
def test_symbols_side_by_side_keep_their_own_dates(saved, between):
    parts = [frame["Close"].reset_index() for frame in BOTH.values()]
    path = saved("LOW,,T,\n" + between + pd.concat(parts, axis=1).to_csv(index=False))
    for bars, (symbol, frame) in zip(load_bars(path, Settings()), BOTH.items(), strict=True):
        assert bars.symbol == symbol
        assert_same_bars(bars, load(frame["Close"]))


def test_a_long_file_without_a_header(saved):
    assert closes_read(saved(SEVERAL["long"][OHLC].to_csv(header=False))) == CLOSES


@pytest.mark.parametrize("ticker", ["NAV", "DAY", "OPEN", "BID"])
@pytest.mark.parametrize("date_name", ["Date", ""])
def test_a_ticker_may_be_spelled_like_a_field(saved, ticker, date_name):
    wide = SEVERAL["wide"].set_axis(["A", "B"], axis=1).assign(**{ticker: FRAME["Open"]})
    found = closes_read(saved(wide.to_csv(index_label=date_name)))
    assert found == {"A": CLOSES["LOW"], "B": CLOSES["T"], ticker: FRAME["Open"].tolist()}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Volume", FRAME["Volume"]),
        ("Market Cap", FRAME["Close"] * 1e6),
        ("Forgalom", np.random.default_rng(0).lognormal(12, 0.4, len(FRAME)).round()),
        ("Változás", FRAME["Close"].diff()),
        ("Unnamed: 0", range(len(FRAME))),
    ],
)
def test_a_column_that_holds_no_closes_is_not_a_symbol(saved, name, values):
    bars = load(saved(FRAME["Close"].to_frame("Value").assign(**{name: values}).to_csv()))
    assert_same_bars(bars, load(FRAME["Close"]))
    assert name in bars.warnings[0]


def test_short_capital_names_beside_a_volume_are_not_tickers(saved):
    table = FRAME[["Close", "Volume"]].set_axis(["PRC", "VOL"], axis=1)
    path = saved(table.assign(SHROUT=900, SICCD=3571, EXCHCD=3).to_csv())
    assert_same_bars(load(path), load(FRAME[["Close", "Volume"]]))


def test_a_second_close_or_a_missing_open_is_pointed_out(saved):
    twice = SEVERAL["wide"].set_axis(["Close (LOW)", "Close (T)"], axis=1)[:30]
    assert "several columns could be the close" in load(saved(twice.to_csv())).warnings[0]
    assert "fill at the close" in load(FRAME.rename(columns={"Open": "Nyitó"})).warnings[0]


def test_ambiguous_dates_name_the_option_that_settles_them(saved):
    path = saved("Date,Close\n01/02/2024,10\n02/02/2024,11\n05/02/2024,12\n")
    with pytest.raises(DataError, match=r"01/02/2024.*--date-order dmy"):
        load(path)
    assert str(load(path, date_order="dmy").days[-1]) == "2024-02-05"
    assert str(load(path, date_order="mdy").days[-1]) == "2024-05-02"


def test_ambiguous_numbers_name_the_option_that_settles_them(saved):
    path = saved("Date;Close\n2024-01-02;119.380\n2024-01-03;119.508\n")
    with pytest.raises(DataError, match=r"119\.380.*--decimal"):
        load(path)
    assert load(path, decimal="comma").close[0] == 119_380
    assert load(path, decimal="point").close[0] == 119.38


def test_any_column_can_prove_the_decimal_mark(saved):
    path = saved("Date;Close;Var%\n2024-01-02;119.380;-0,11%\n2024-01-03;119.508;0,11%\n")
    assert load(path).close[0] == 119_380


@pytest.mark.parametrize("cell", ['"1512,5"', "1,512.50", "about 1512", "#VALUE!", "1e308"])
def test_an_odd_close_is_left_out_and_never_misread(saved, cell):
    bars = load(saved(FRAME["Close"].to_csv() + f"2021-03-01,{cell}\n"))
    assert len(bars) == len(FRAME)
    assert bars.warnings == ("ACME: the close cannot be read on 2021-03-01; left out.",)


def test_a_row_without_a_date_is_reported(saved):
    bars = load(saved(CSV + "Total,1,2,3,4,5,6\nSource: my broker\n"))
    assert_same_bars(bars, EXPECTED)
    assert bars.warnings == ("ACME: 1 row is left out for want of a date, starting with 'Total'.",)


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "Date,Open,High,Low,Close\n", "no rows"),
        ("a.csv", "name,age\nAnn,31\nBo,45\n", "no dates"),
        ("a.csv", "<html><body>Too many requests</body></html>", "no dates"),
        ("a.csv", np.random.default_rng(0).bytes(5000), "not text"),
        ("a.csv", "Date,Payee,Amount\n2024-01-02,Shop,12.5\n2024-01-03,Bank,3.5\n", "named Close"),
        ("a.csv", FRAME[["Open", "High", "Low", "Volume"]].to_csv(), "named Close"),
        ("a.csv", FRAME[["Volume"]].to_csv(), "named Close"),
        ("a.csv", FRAME[OHLC].to_csv(header=["Nyitó", "Legm", "Lega", "Záró"]), "named Close"),
        (
            "a.csv",
            FRAME.assign(Close=None).drop(columns="Adj Close").to_csv(),
            "Close column is empty",
        ),
        ("a.csv", FRAME[["Open", "Close", "High", "Low"]].to_csv(header=False), "no header"),
        ("a.csv", "Date,Close\nweek 1,10.5\nweek 2,11.5\n", "'week 1' cannot be read"),
        ("a.csv", days_as(pd.date_range("2024-01-02 09:00", periods=40, freq="h")), "intraday"),
        ("a.xlsx", CSV, "Cannot read"),
        ("a.parquet", CSV, "Cannot read"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:200], "Cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_what_is_not_daily_prices_is_refused_with_the_cause(saved, name, contents, cause):
    with pytest.raises(DataError, match=cause) as refusal:
        load(saved(contents, name))
    assert name in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(("size", "cause"), [(10**9 + 1, "1 GB"), (10**9, "not a price table")])
def test_a_huge_file_is_refused_without_reading_it(saved, size, cause):
    path = saved("a line of a log\n" * 300_000)
    with path.open("ab") as file:
        file.truncate(size)
    started = time.process_time()
    with pytest.raises(DataError, match=cause):
        load(path)
    assert time.process_time() - started < 1


@given(cut=st.integers(0, len(CSV)), junk=st.text('0123456789,;."-:/ \n\r\0eé', max_size=12))
def test_damage_gives_bars_or_our_own_error(tmp_path_factory, cut, junk):
    path = tmp_path_factory.mktemp("damaged") / "ACME.csv"
    path.write_text(CSV[:cut] + junk + CSV[cut + 20 :], encoding="utf-8")
    try:
        found = load_bars(path, Settings())
    except DataError:
        return
    for bars in found:
        assert (np.diff(bars.days).astype(int) > 0).all()
        assert (np.isfinite([bars.open, bars.close]) & (bars.open > 0) & (bars.close > 0)).all()
