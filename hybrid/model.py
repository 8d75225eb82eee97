"""The learner: forecaster, trader and sizer as one value that only moves forward in time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hybrid.agent.td import BUY
from hybrid.agent.trader import CHOICE, Trader
from hybrid.compiled import Array, Records
from hybrid.config import Settings
from hybrid.forecast.forecaster import FORECAST, Forecaster
from hybrid.market.bars import Bars
from hybrid.market.panel import BAR, Panel, make_panel
from hybrid.progress import Progress
from hybrid.trading.sizing import SIZE, Sizer, fill_costs, wanted_weights


@dataclass(frozen=True, slots=True)
class Signals:
    """Bars, and row for row what the learner made of each at its close."""

    bars: Records
    forecasts: Records
    choices: Records
    sizes: Records

    @classmethod
    def none(cls) -> "Signals":
        return cls(*(np.zeros(0, kind) for kind in (BAR, FORECAST, CHOICE, SIZE)))

    def parts(self) -> tuple[Records, ...]:
        return self.bars, self.forecasts, self.choices, self.sizes

    def where(self, kept: Array) -> "Signals":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def take(self, rows: Array) -> "Signals":
        return Signals(*(part.take(rows) for part in self.parts()))

    def followed_by(self, later: "Signals") -> "Signals":
        return Signals(*map(np.concatenate, zip(self.parts(), later.parts(), strict=True)))

    def last_of_each_symbol(self) -> "Signals":
        last = np.full(self.bars["symbol"].max(initial=-1) + 1, -1)
        np.maximum.at(last, self.bars["symbol"], np.arange(len(self.bars)))
        return self.take(np.sort(last[last >= 0]))

    def weights(self, settings: Settings) -> Array:
        """Return the wanted shares of equity."""
        return wanted_weights(self.choices["action"] == BUY, self.sizes["strategy"], settings)


@dataclass(slots=True)
class Learner:
    settings: Settings
    symbols: tuple[str, ...]  # in the order of their numbers
    forecaster: Forecaster
    trader: Trader
    sizer: Sizer
    latest: Signals  # each symbol's last bar, in time order

    @classmethod
    def new(cls, settings: Settings) -> "Learner":
        forecaster, trader = Forecaster.new(settings), Trader.new(settings)
        return cls(settings, (), forecaster, trader, Sizer.new(), Signals.none())

    @property
    def last_day(self) -> int:
        return int(self.latest.bars["day"][-1])

    def traded(self) -> Array:
        """Return for each symbol whether it is traded, or only teaches."""
        chosen = set(self.settings.trade or self.symbols)
        return np.array([symbol in chosen for symbol in self.symbols], bool)

    def unseen(self, histories: Sequence[Bars]) -> Panel:
        """Return the bars after the last day, with the symbols numbered as they are here."""
        return make_panel(histories, self.settings.extra_inputs, self.symbols, self.last_day)

    def observe(
        self, panel: Panel, progress: Progress | None = None, forecasts: Records | None = None
    ) -> Signals:
        """Forecast, decide and learn over whole days later than any seen.

        Runs that differ only in how they trade can share one run's `forecasts`.
        """
        settings, bars = self.settings, panel.bars
        self.symbols = panel.symbols
        if forecasts is None:
            forecasts = self.forecaster.observe(panel, settings, progress)
        volatility = forecasts["volatility"] * forecasts["ready"]
        sizes = self.sizer.observe(
            bars, forecasts["close_return"], volatility, self.traded(), settings
        )
        costs = fill_costs(sizes, settings)
        choices = self.trader.observe(self.symbols, bars, forecasts, costs, settings)
        signals = Signals(bars, forecasts, choices, sizes)
        self.latest = self.latest.followed_by(signals.last_of_each_symbol()).last_of_each_symbol()
        return signals

    def study(
        self, panel: Panel, progress: Progress | None = None, forecasts: Records | None = None
    ) -> None:
        """Observe days that only teach, in little memory."""
        for batch, its_forecasts in panel.batches(beside=forecasts):
            self.observe(batch, progress, its_forecasts)

    def introduce(self, history: Bars) -> None:
        """Add a symbol that has bars up to the last day, so that its next one can be forecast."""
        panel = make_panel([history], self.settings.extra_inputs, self.symbols)
        self.symbols = panel.symbols
        self.forecaster.features.catch_up(panel.split_after(self.last_day)[0])

    def finish_training(self) -> None:
        """Do what happens once, at the start of a backtest or the end of `train`."""
        if self.settings.passes:
            self.trader.rehearse(self.settings)
            bars, forecasts, choices, sizes = self.latest.parts()
            costs = fill_costs(sizes, self.settings)
            choices = self.trader.reconsider(
                self.symbols, bars, forecasts, costs, choices, self.settings
            )
            self.latest = Signals(bars, forecasts, choices, sizes)
        if self.settings.freeze:
            self.forecaster.frozen = self.trader.frozen = True

    def rescale(self, symbol: int, ratio: float, volume_ratio: float) -> None:
        """Divide past prices by `ratio`, and multiply past volumes by `volume_ratio`."""
        self.forecaster.features.rescale(symbol, ratio, volume_ratio)
        bars = self.latest.bars
        for price in ("open", "high", "low", "close", "dividend"):
            bars[price][bars["symbol"] == symbol] /= ratio
