"""Check the market layer against a folder of real files, and time it.

    python -m benchmarks.data_checks DATA

DATA holds layouts/ (with expected.csv), daily/, actions/ and yahoo_json/.
"""

import argparse
import csv
import json
import math
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import hybrid
from hybrid.config import Settings
from hybrid.market.inspection import describe
from hybrid.market.reader.files import read_file
from hybrid.market.sources import load_bars, load_each
from hybrid.market.yahoo import fetch
from tests.market.prices import load, returns
from tests.market.yahoo_server import local_yahoo

Checks = Iterator[tuple[bool, str]]

CRASHES = {"PCG": "2019-01-14", "OXY": "2020-03-09", "APA": "2020-03-09", "AAPL": "2000-09-29"}


def layouts(data: Path, scratch: Path) -> Checks:
    with (data / "layouts/expected.csv").open(encoding="utf-8") as file:
        expected = list(csv.DictReader(file))
    names = sorted({row["file"] for row in expected})
    for form in ("original", "xlsx", "parquet"):
        wrong = []
        for name in names:
            path = data / "layouts" / name
            source = path if form == "original" else _copy(path, form, scratch)
            found = describe(load_each(source, Settings()))
            rows = [row for row in expected if row["file"] == name]
            if len(found) != len(rows) or not all(_matches(row, found) for row in rows):
                wrong.append(name)
        yield not wrong, f"{len(names) - len(wrong)} of {len(names)} layouts, {form} {wrong or ''}"


def _matches(row: dict[str, str], found: list[dict]) -> bool:
    return any(
        row["symbol"] in ("", read["symbol"])
        and all(row[key] == str(read[key]) for key in ("rows", "first_date", "last_date"))
        and all(math.isclose(float(row[key]), read[key]) for key in ("first_close", "last_close"))
        for read in found
    )


def _copy(path: Path, form: str, scratch: Path) -> Path:
    """Save the table's header rows and cells again, with plain numbers stored as numbers."""
    table = read_file(path)
    names = table.header.names or [str(n) for n in range(len(table.columns))]
    symbols = table.header.symbols
    columns = []
    for cells in table.columns:
        numbers = cells.cast(pl.Float64, strict=False)
        plain = numbers.null_count() == cells.null_count() and "decimal_comma" not in path.name
        columns.append(numbers if plain else cells)
    copy = scratch / f"{path.stem}.{form}"
    if form == "xlsx":
        header = [row for row in (table.header.names, symbols) if row]
        rows = [*header, *pl.DataFrame(columns).rows()]
        pd.DataFrame(rows).to_excel(copy, header=False, index=False)
    else:
        if symbols:
            names = [str(pair) for pair in zip(names, symbols, strict=True)]
        unique = [name or f"unnamed {n}" for n, name in enumerate(names)]
        pl.DataFrame(dict(zip(unique, columns, strict=True))).write_parquet(copy)
    return copy


def actions(data: Path, scratch: Path) -> Checks:
    folder = data / "actions"
    for fixed in sorted(folder.glob("*-fixed.csv")):
        faulty = load(fixed.with_name(fixed.name.replace("-fixed", "")))
        closes = pd.read_csv(fixed).sort_values("Date")["Adj Close"]
        gap = np.abs(returns(faulty) - closes.pct_change()[1:]).max()
        yield gap < 0.001 and bool(faulty.warnings), f"{faulty.symbol}: returns within {gap:.1e}"
    calm = load(folder / "CALM-1d-no-bad-divs.csv")
    ex_day = _return_on(calm, "2023-04-25")
    yield round(ex_day, 3) == -0.044, f"CALM returns {ex_day:.2%} on its ex-date"
    raw, folded = load(folder / "AAPL-unadjusted.csv"), load(folder / "AAPL-autoadjusted.csv")
    gap = np.abs(returns(raw) - returns(folded)[np.isin(folded.days, raw.days)[1:]][1:]).max()
    yield gap < 0.001, f"AAPL, unadjusted and adjusted: returns within {gap:.1e}"
    negative = load(folder / "IF-MI-negative-adjusted-prices.csv")
    named = [warning for warning in negative.warnings if "negative on 1,289 days" in warning]
    yield len(named) == 1, " ".join(named or negative.warnings)


def _return_on(bars, day: str) -> float:
    return returns(bars)[bars.days[1:] == np.datetime64(day)].item()


def daily(data: Path, scratch: Path) -> Checks:
    watchlist = {bars.symbol: bars for bars in load_bars(data / "daily", Settings())}
    split = [symbol for symbol, bars in watchlist.items() if (bars.split != 1).any()]
    warned = [symbol for symbol, bars in watchlist.items() if bars.warnings]
    yield split == ["RELIANCE.NS"], f"of {len(watchlist)} symbols, {split} split, {warned} warn"
    for symbol, day in CRASHES.items():
        fall = _return_on(watchlist[symbol], day)
        yield fall < -0.5 and symbol not in warned, f"{symbol} returns {fall:.1%} on {day}"
    for kept in (["Close"], ["Close", "Volume"], ["Open", "High", "Low", "Close"]):
        split = [
            path.stem
            for path in sorted((data / "daily").glob("*.csv"))
            if (load(pd.read_csv(path, index_col="Date")[kept]).split != 1).any()
        ]
        yield set(split) <= {"RELIANCE.NS"}, f"with only {', '.join(kept)}: {split} split"


def missing_splits(data: Path, scratch: Path) -> Checks:
    """Plant a split on random days of real histories, with the volume in the old shares."""
    random = np.random.default_rng(0)
    frames = [pd.read_csv(path, index_col="Date") for path in sorted(data.glob("daily/*.csv"))]
    for ratio in (1.5, 2, 3, 5, 10, 0.1):
        mended = warned = 0
        for frame in frames * 5:
            at = random.integers(50, len(frame))
            planted = frame[at - 50 : at + 1].astype(float)
            planted.iloc[:-1] *= [1 / ratio if name == "Volume" else ratio for name in frame]
            bars = load(planted)
            mended += math.isclose(bars.split[-1], ratio)
            warned += bars.ends_in_doubt
        share = mended / len(frames) / 5
        yield (
            share > 0.8,
            f"{ratio:g} for 1: {share:.0%} mended, {warned / len(frames) / 5:.0%} named",
        )


def buy_and_hold(data: Path, scratch: Path) -> Checks:
    for symbol in ("KO", "T", "XOM", "MSFT", "MO"):
        path = data / f"daily/{symbol}.csv"
        equity = hybrid.backtest(path, cost_bps=0, members=2, hidden=4).equity["benchmark"]
        adjusted = pd.read_csv(path)["Adj Close"][-len(equity) :]
        gap = (equity.iloc[-1] / equity.iloc[1]) / (adjusted.iloc[-1] / adjusted.iloc[1]) - 1
        yield abs(gap) < 0.02, f"{symbol} ends {gap:+.2%} from Adj Close after {len(equity):,} days"


def recorded_replies(data: Path, scratch: Path) -> Checks:
    with local_yahoo() as server:
        for path in sorted(data.glob("yahoo_json/*_20*.json")):
            reply = json.loads(path.read_text())
            result = reply["chart"]["result"][0]
            symbol, quote = result["meta"]["symbol"], result["indicators"]["quote"][0]
            for name in ("open", "high", "low", "volume"):  # one recording has closes only
                quote.setdefault(name, quote["close"])
            server.charts[symbol] = reply
            bars = load(fetch(symbol, scratch)[symbol])
            stamps = pd.to_datetime(result["timestamp"], unit="s", utc=True)
            days = stamps.tz_convert(result["meta"]["exchangeTimezoneName"]).date
            closes = {day: close for day, close in zip(days, quote["close"], strict=True) if close}
            adjusted = pd.Series(result["indicators"]["adjclose"][0]["adjclose"]).dropna()
            paid = [
                event["amount"] for event in result.get("events", {}).get("dividends", {}).values()
            ]
            yield (
                dict(zip(bars.days.tolist(), bars.close, strict=True)) == closes
                and set(paid) <= set(bars.dividend)
                and np.abs(returns(bars) - adjusted.pct_change()[1:]).max() < 0.001
                and (bars.split == 1).all(),
                f"{symbol}: {len(bars)} bars from {bars.days[0]}, paying {bars.dividend.sum():.3f}",
            )


def speed(data: Path, scratch: Path) -> Checks:
    files = sorted(data.glob("daily/*.csv"))
    rows = pd.read_csv(data / "daily/KO.csv", index_col="Date")
    history = pd.concat([rows, rows[::-1]] * 10).assign(
        **{"Adj Close": lambda table: table["Close"]}
    )
    history.set_axis(pd.date_range("1730-01-01", periods=len(history), name="Date")).to_csv(
        scratch / "long.csv"
    )
    for name, paths in (
        ("KO.csv", [data / "daily/KO.csv"]),
        (f"{len(files)} files", files),
        (f"{len(history):,} rows in one file", [scratch / "long.csv"]),
    ):
        calls = (
            lambda paths=paths: load_bars(paths, Settings()),
            lambda paths=paths: [pd.read_csv(path) for path in paths],
        )
        ours, bare = np.min(
            [[timeit.timeit(call, number=1) for call in calls] for _ in range(15)], 0
        )
        yield ours <= 1.5 * bare, f"{name}: {ours * 1000:.1f} ms, {ours / bare:.2f} times read_csv"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    data, failed = parser.parse_args().data, False
    with tempfile.TemporaryDirectory() as scratch:
        for group in (
            speed,
            layouts,
            actions,
            daily,
            missing_splits,
            buy_and_hold,
            recorded_replies,
        ):
            print(group.__name__.replace("_", " "))
            for passed, finding in group(data, Path(scratch)):
                print(f"  {'ok  ' if passed else 'FAIL'} {finding}")
                failed |= not passed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
