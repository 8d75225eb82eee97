"""The forecaster: bars in, forecasts out, learning from outcomes once they are known."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from hybrid.compiled import THREADS, Array, Records, record_type
from hybrid.config import Settings
from hybrid.forecast.calibration import Calibration
from hybrid.forecast.ensemble import CLOSE, N_TARGETS, TRADE, VARIANCE, Ensemble
from hybrid.forecast.features import INPUT_NAMES, OBSERVED, Features
from hybrid.forecast.lapack import one_blas_thread
from hybrid.forecast.mixing import MIXED, Mix
from hybrid.forecast.schedule import Schedule, plan
from hybrid.market.panel import Panel, day_starts
from hybrid.progress import Progress

# Made at a bar's close, for the symbol's next bar.
FORECAST = record_type(
    ("next_return", "f8"),
    ("low_return", "f8"),  # with high_return, a 90% interval
    ("high_return", "f8"),
    ("volatility", "f8"),
    ("scale", "f8"),  # the trailing volatility that is the unit of `signal`
    ("close_return", "f8"),  # the log returns that ended with this bar
    ("open_return", "f8"),
    ("signal", "f4"),  # the forecast that the trader acts on, less its long-run mean
    ("agreement", "f4"),
    ("record", "f4"),
    ("ready", "?"),
)

_BATCH_VALUES = 500_000  # hidden nodes times rows in one batch: about what a core's cache holds
_LARGEST_RETURN, _LARGEST_VARIANCE = 5.0, 50.0  # targets are clipped, in units of the scale
_LEAST_VARIANCE = 0.25


@dataclass(slots=True)
class Lookback:
    """Rows that were forecast but are not learned yet, with the forecasts that they got."""

    observed: Records
    inputs: Array
    members: Array  # (members, targets, rows)
    mixed: Records  # (targets, rows)


@dataclass(slots=True)
class Forecaster:
    """One ensemble for the whole watchlist. How bars are cut into calls changes no bit."""

    features: Features
    ensemble: Ensemble
    mix: Mix
    calibration: Calibration
    lookback: Lookback
    frozen: bool = False

    @classmethod
    def new(cls, settings: Settings) -> "Forecaster":
        ensemble = Ensemble.new(settings)
        n_members, n_extra = len(ensemble.seen), len(settings.extra_inputs)
        lookback = Lookback(
            np.zeros(0, OBSERVED),
            np.zeros((0, len(INPUT_NAMES) + n_extra), np.float32),
            np.zeros((n_members, N_TARGETS, 0), np.float32),
            np.zeros((N_TARGETS, 0), MIXED),
        )
        mix = Mix.new(n_members, settings)
        return cls(Features.new(n_extra), ensemble, mix, Calibration.new(), lookback)

    def observe(
        self,
        panel: Panel,
        settings: Settings,
        progress: Progress | None = None,
        member_returns: Array | None = None,
    ) -> Records:
        """Return a FORECAST record for each bar. The bars are whole days, later than any seen.

        `member_returns`, (bars, members), receives each member's own forecast of the next return.
        """
        forecasts = np.zeros(len(panel.bars), FORECAST)
        # Small products are slower on several BLAS threads, and could round differently.
        with one_blas_thread(), ThreadPoolExecutor(THREADS) as pool:
            for first, stop in self._batches(panel, settings):
                batch = forecasts[first:stop]
                members = self._forecast(panel.rows(first, stop), settings, pool, batch)
                if member_returns is not None:
                    member_returns[first:stop] = members.T * batch["scale"][:, None]
                if progress:
                    progress(stop - first)
        return forecasts

    def _batches(self, panel: Panel, settings: Settings) -> Iterator[tuple[int, int]]:
        """Yield row ranges that end where blocks do, so that few rows are carried over."""
        starts, days = day_starts(panel.bars), settings.refit_every
        first, wanted = 0, _BATCH_VALUES // max(settings.hidden, 32)
        for stop in starts[days - self.features.ticks % days : -1 : days].tolist():
            if stop - first >= wanted:
                yield first, stop
                first = stop
        if len(panel.bars):
            yield first, len(panel.bars)

    def _forecast(self, panel: Panel, settings: Settings, pool: Executor, out: Records) -> Array:
        """Fill `out`, and return the members' next-close forecasts in units of the scale."""
        carried = len(self.lookback.observed)
        rows = self._extend_lookback(panel, settings)
        schedule = plan(rows.observed, carried, settings.refit_every, frozen=self.frozen)
        targets = _targets(rows.observed, schedule)
        ticks = rows.observed["tick"].copy()
        self.ensemble.walk_forward(rows.inputs, targets, schedule, settings, rows.members, pool)
        self.mix.walk_forward(rows.members, targets, ticks, schedule, settings, rows.mixed, pool)

        scale = rows.observed["scale"]
        close, variance = rows.mixed[CLOSE], rows.mixed[VARIANCE]
        mean = scale * (close["mean"] + close["excess"])
        ratio = np.maximum(1 + variance["mean"] + variance["excess"], _LEAST_VARIANCE)
        spread = scale * np.sqrt(ratio)
        errors = (rows.observed["close_return"][schedule.next_row] - mean) / spread
        decay = settings.decay_per_block(settings.interval_memory)
        levels = self.calibration.walk_forward(errors, schedule, decay)
        level, low, high = np.repeat(levels, np.diff(schedule.forecast_edges), axis=0).T

        new = slice(carried, None)
        out["next_return"] = np.expm1(mean[new])
        out["low_return"] = np.expm1(mean[new] + np.minimum(low, 0) * spread[new])
        out["high_return"] = np.expm1(mean[new] + np.maximum(high, 0) * spread[new])
        out["volatility"] = level * spread[new]
        for name in ("scale", "close_return", "open_return", "ready"):
            out[name] = rows.observed[name][new]
        signal = rows.mixed[TRADE if settings.signal == "trade" else CLOSE, new]
        out["signal"], out["agreement"] = signal["excess"], signal["agreement"]
        out["record"] = signal["record"]

        keep = schedule.waiting
        self.lookback = Lookback(
            rows.observed[keep], rows.inputs[keep], rows.members[..., keep], rows.mixed[:, keep]
        )
        members: Array = rows.members[:, CLOSE, new] + close["mean"][new]
        return members

    def _extend_lookback(self, panel: Panel, settings: Settings) -> Lookback:
        """Return the carried rows followed by the panel's, whose forecasts are left to fill."""
        old = self.lookback
        observed, inputs = self.features.observe(panel, settings.min_bars)
        carried, size = len(old.observed), len(old.observed) + len(observed)
        members = np.empty((*old.members.shape[:2], size), np.float32)
        mixed = np.zeros((N_TARGETS, size), MIXED)
        members[..., :carried], mixed[:, :carried] = old.members, old.mixed
        observed = np.concatenate([old.observed, observed])
        return Lookback(observed, np.concatenate([old.inputs, inputs]), members, mixed)


def _targets(observed: Records, schedule: Schedule) -> Array:
    """Return each row's three outcomes, in units of its scale. Only a lesson's are meaningful."""
    following, scale = schedule.next_row, observed["scale"]
    targets = np.empty((len(observed), N_TARGETS), np.float32)
    close = observed["close_return"][following] / scale
    trade = observed["open_return"][following[following]] / scale
    # The range measures variance with less noise; the squared return is what is to be forecast.
    variance = 0.6 * observed["variance"][following] / scale**2 + 0.4 * close**2
    targets[:, CLOSE] = close.clip(-_LARGEST_RETURN, _LARGEST_RETURN)
    targets[:, TRADE] = trade.clip(-_LARGEST_RETURN, _LARGEST_RETURN)
    targets[:, VARIANCE] = variance.clip(0, _LARGEST_VARIANCE) - 1
    return targets
