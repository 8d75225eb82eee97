"""What a stretch of days left behind, as tables with names and dates."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from hybrid.compiled import Array, Records
from hybrid.config import Settings
from hybrid.model import Signals
from hybrid.trading.ledger import FILL, KINDS

DECISION_COLUMNS = (
    *("date", "symbol", "forecast_return", "forecast_close", "forecast_low", "forecast_high"),
    *("forecast_volatility", "state", "action", "weight"),
)


@dataclass(frozen=True, slots=True)
class Journal:
    """Each table is in date order, and no row depends on a later bar."""

    equity: pl.DataFrame  # see `equity_table`
    decisions: pl.DataFrame  # see `decision_table`
    fills: pl.DataFrame  # date, symbol, shares, price, cost
    events: pl.DataFrame  # date, symbol, kind, cash, shares

    def tables(self) -> dict[str, pl.DataFrame]:
        return {table.name: getattr(self, table.name) for table in fields(self)}

    def followed_by(self, *later: "Journal") -> "Journal":
        parts = (journal.tables().values() for journal in (self, *later))
        return Journal(*map(pl.concat, zip(*parts, strict=True)))


def equity_table(
    strategy: Records, benchmark: Records, always_long: Records, settings: Settings
) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "date": _dates(strategy["day"]),
            "equity": strategy["equity"],
            "benchmark": benchmark["equity"],
            "always_long": always_long["equity"],
            "exposure": strategy["exposure"],  # longs plus shorts, as a share of equity
            # An account's terms can change, and each day is judged by its own.
            "cash_rate": np.full(len(strategy), settings.cash_rate),
            "cost_bps": np.full(len(strategy), settings.cost_bps),
        }
    )


def decision_table(signals: Signals, symbols: Sequence[str], settings: Settings) -> pl.DataFrame:
    """Return DECISION_COLUMNS, then the facts about each bar that a report needs."""
    bars, forecasts, close = signals.bars, signals.forecasts, signals.bars["close"]
    table = pl.DataFrame(
        {
            "date": _dates(bars["day"]),
            "symbol": _names(symbols, bars["symbol"]),
            "forecast_return": forecasts["next_return"],
            "forecast_close": close * (1 + forecasts["next_return"]),
            "forecast_low": close * (1 + forecasts["low_return"]),
            "forecast_high": close * (1 + forecasts["high_return"]),
            "forecast_volatility": forecasts["volatility"],
            "state": signals.choices["state"],
            "action": _names(("sell", "buy"), signals.choices["action"]),
            "weight": signals.weights(settings),
            "size": signals.sizes["strategy"],  # the weight that `buy` gets
            "close": close,
            # Log returns with dividends, from the symbol's close and open before to this bar's.
            "close_return": forecasts["close_return"],
            "open_return": forecasts["open_return"],
            "td_error": signals.choices["error"],
        }
    )
    return table.filter(pl.Series(forecasts["ready"].copy()))


def entry_tables(entries: Records, symbols: Sequence[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the fills, and the other events. An event of the whole account has no symbol."""
    table = pl.DataFrame(
        {
            "date": _dates(entries["day"]),
            "symbol": _names([None, *symbols], entries["symbol"] + 1),
            "kind": _names(KINDS, entries["kind"]),
            **{name: entries[name] for name in ("cash", "shares", "price", "cost")},
        }
    )
    is_fill = pl.Series(entries["kind"] == FILL)
    return table.filter(is_fill).drop("kind", "cash"), table.filter(~is_fill).drop("price", "cost")


def _dates(days: Array) -> pl.Series:
    return pl.Series(np.ascontiguousarray(days)).cast(pl.Date)


def _names(names: Sequence[str | None], numbers: Array) -> pl.Series:
    return pl.Series(names, dtype=pl.String).gather(numbers.astype(np.uint32))
