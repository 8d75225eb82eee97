"""A watchlist's past, loaded and checked to be long enough to learn from."""

import hashlib
import logging
from dataclasses import dataclass
from datetime import date
from os import PathLike

import numpy as np

from hybrid.config import Settings, read_config
from hybrid.errors import DataError, InputError, SettingsError
from hybrid.feed.watchlist import listed
from hybrid.market.bars import Bars
from hybrid.market.exchanges import LONGEST_BREAK
from hybrid.market.findings import silence_warning
from hybrid.market.panel import Panel, make_panel, to_date, to_day
from hybrid.market.sources import Sources, load_bars, remembered
from hybrid.memory import require_memory
from hybrid.report.leaks import input_leaks
from hybrid.report.wording import counted

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class History:
    panel: Panel
    sources: tuple[str, ...]  # as a model remembers them
    warnings: tuple[str, ...]
    ready_on: dict[str, int]  # the day of each symbol's `min_bars`th bar, if it has one

    def fingerprint(self) -> str:
        """Return a hash of the symbols and of every value that the learner sees."""
        digest = hashlib.sha256("\n".join(self.panel.symbols).encode())
        digest.update(self.panel.bars.view(np.uint8).data)
        digest.update(self.panel.extra.tobytes())
        return digest.hexdigest()

    def end_of_warmup(self, settings: Settings, days_after: int = 0) -> int:
        """Return the first day on which an account can open, and leave `days_after` to trade."""
        days = self.panel.days()
        if len(days) < settings.warmup + days_after:
            raise DataError(
                f"The prices cover {counted(len(days), 'day')}, to {to_date(days[-1])}, "
                f"but at least {settings.warmup + days_after} are needed. "
                "Use a longer history or lower --warmup."
            )
        traded = settings.trade or self.panel.symbols
        ready = [self.ready_on[symbol] for symbol in traded if symbol in self.ready_on]
        if not ready:
            raise DataError(
                f"No traded symbol has the {settings.min_bars} bars that it needs to join. "
                "Use a longer history or lower --min-bars."
            )
        return max(int(days[settings.warmup - 1]), min(ready))

    def first_day(self, settings: Settings, start: date | None) -> int:
        """Return the day that a backtest starts: `start`, or else the end of the warm-up."""
        default = self.end_of_warmup(settings, days_after=1 if start is None else 0)
        day = default if start is None else to_day(start)
        earliest = self.panel.days()[settings.warmup - 1]
        if day < earliest:
            raise SettingsError(
                f"--start {start} leaves too short a history to learn from. "
                f"Start on {to_date(earliest)} or later, or lower --warmup."
            )
        traded = np.isin(self.panel.symbols, settings.trade or self.panel.symbols)
        last = self.panel.bars["day"][traded[self.panel.bars["symbol"]]][-1]
        if day > last:
            raise SettingsError(
                f"The start, {to_date(day)}, is after the last bar to trade, {to_date(last)}. "
                "Start earlier or use newer prices."
            )
        return day


def given_or_saved(sources: "Sources | None", config: str | PathLike[str] | None) -> Sources:
    """Return the sources given, or else those of the `config` file."""
    if sources is None and not (sources := read_config(config).get("sources")):
        raise InputError("No prices were named. Give a file, a folder or a Yahoo symbol.")
    return sources


def load_history(
    sources: Sources,
    settings: Settings,
    *,
    end: date | None,
    data_dir: str | PathLike[str],
    offline: bool,
) -> History:
    histories = load_bars(sources, settings, end=end, data_dir=data_dir, offline=offline)
    return history_of(histories, sources, settings, end)


def history_of(
    histories: list[Bars], sources: Sources, settings: Settings, end: date | None
) -> History:
    if not histories:
        raise DataError(f"The prices have no bars up to {end}. Choose a later --end.")
    _require_traded(histories, settings)
    panel = make_panel(histories, settings.extra_inputs)
    require_memory(panel, settings)
    warnings = (*input_leaks(panel, settings.extra_inputs), *_early_ends(histories))
    for warning in warnings:
        logger.warning("%s", warning)
    return History(
        panel,
        tuple(sorted(remembered(sources))),
        (*warnings, *(warning for bars in histories for warning in bars.warnings)),
        {
            bars.symbol: int(bars.days[settings.min_bars - 1].astype(int))
            for bars in histories
            if len(bars) >= settings.min_bars
        },
    )


def _early_ends(histories: list[Bars]) -> list[str]:
    """Warn of each symbol whose prices stop more than a holiday's length before the rest."""
    ends: dict[str, date] = {bars.symbol: bars.days[-1].item() for bars in histories if len(bars)}
    recent = max(ends.values()) - LONGEST_BREAK
    return [silence_warning(symbol, end) for symbol, end in ends.items() if end < recent]


def _require_traded(histories: list[Bars], settings: Settings) -> None:
    symbols = [bars.symbol for bars in histories]
    if missing := [symbol for symbol in settings.trade if symbol not in symbols]:
        raise SettingsError(
            f"--trade names {', '.join(missing)}, but the prices hold {listed(symbols)}."
        )
