"""The ensemble's inputs. Each is free of the price's scale and uses no later bar.

Inputs about the watchlist as a whole lag by a day. New York closes after Tokyo on the same date,
and a price file does not say where it is from.
"""

import math
from dataclasses import dataclass

import numpy as np

from hybrid.compiled import Array, Record, Records, grown, kernel, record_type, subroutine
from hybrid.market.panel import Panel, day_starts

INPUT = np.dtype(
    [
        (name, "f4")
        for name in (
            *("return_1", "return_2", "return_3", "return_4", "return_5"),
            *("return_10", "return_21", "return_63", "return_126", "return_252"),
            *("lag_1", "lag_2", "lag_3", "lag_4", "lag_5", "size_1", "size_2", "size_5"),
            *("gap", "intraday", "place_in_range", "overnight_trend", "volume"),
            *("variance_1", "variance_week", "variance_quarter", "variance_year", "level"),
            *("quarter_echo", "year_echo", "recent_news", "weekday"),
            *("market_1", "market_5", "market_variance", "relative_21", "relative_252"),
        )
    ]
)
INPUT_NAMES: tuple[str, ...] = INPUT.names or ()

# What a bar showed. Returns are logarithmic and include dividends.
OBSERVED = record_type(
    ("tick", "i4"),  # the watchlist's days so far
    ("symbol", "i4"),
    ("scale", "f8"),  # a trailing estimate of the next bar's volatility: the unit of forecasts
    ("close_return", "f8"),  # from the close before
    ("open_return", "f8"),  # from the open before
    ("variance", "f8"),  # this bar's, from its gap and range
    ("ready", "?"),  # the symbol has enough bars to be forecast
)

_RING = 256  # bars remembered, a little over a year
_TRAIL = record_type(
    ("bars", "i8"),
    ("close", "f8"),
    ("intraday", "f8"),
    ("scale", "f8"),
    ("week", "f8"),  # trailing means of the bars' variances
    ("month", "f8"),
    ("quarter", "f8"),
    ("year", "f8"),
    ("squared_return", "f8"),  # over a year, to correct the bias of the range
    ("still", "i8"),  # bars in a row without any move
    ("overnight", "f8"),
    ("volumes", "i8"),
    ("log_volume", "f8"),
    ("total", "f8", (_RING,)),  # log total return since the first bar
    ("shock", "f4", (_RING,)),  # return over the scale known before it
    ("news", "f4", (_RING,)),  # a large gap on heavy volume, as when a company reports
)
_MARKET = record_type(
    ("ticks", "i8"),
    *((name, "f8") for name in ("lag_1", "return_5", "variance_1", "return_21", "return_252")),
)
_EXTRA = record_type(("count", "i8"), ("last", "f8"), ("mean", "f8"), ("variance", "f8"))

_LIMIT = 4.0  # inputs are clipped to this many standard deviations
_LEAST_SCALE = 1e-5  # for prices that never move


@dataclass(slots=True)
class Features:
    """The trailing values from which the next bar's inputs follow."""

    trails: Records
    market: Records
    extras: Records  # (symbols, the user's own inputs)

    @classmethod
    def new(cls, n_extra: int) -> "Features":
        return cls(np.zeros(0, _TRAIL), np.zeros(1, _MARKET), np.zeros((0, n_extra), _EXTRA))

    @property
    def ticks(self) -> int:
        return int(self.market["ticks"][0])

    def observe(self, panel: Panel, min_bars: int) -> tuple[Records, Array]:
        """Return OBSERVED records and float32 inputs, the user's own last, one row per bar."""
        self.trails = grown(self.trails, len(panel.symbols))
        self.extras = grown(self.extras, len(panel.symbols))
        observed = np.zeros(len(panel.bars), OBSERVED)
        named = np.zeros(len(panel.bars), INPUT)
        starts = day_starts(panel.bars)
        _observe(panel.bars, starts, min_bars, self.trails, self.market, observed, named)
        inputs = named.view(np.float32).reshape(len(named), len(INPUT_NAMES))
        if panel.extra.size:
            inputs = np.hstack([inputs, _standardize(panel.bars, panel.extra, self.extras)])
        return observed, inputs

    def catch_up(self, panel: Panel) -> None:
        """Take in the past of symbols that join late, leaving the watchlist's own as it was."""
        market = self.market.copy()
        self.observe(panel, min_bars=0)
        self.market = market

    def rescale(self, symbol: int, ratio: float, volume_ratio: float) -> None:
        """Divide past prices by `ratio`, and multiply past volumes by `volume_ratio`."""
        self.trails["close"][symbol] /= ratio
        self.trails["log_volume"][symbol] += math.log(volume_ratio)


@kernel
def _observe(
    bars: Records,
    starts: Array,
    min_bars: int,
    trails: Records,
    markets: Records,
    observed: Records,
    inputs: Records,
) -> None:
    market = markets[0]
    for day in range(len(starts) - 1):
        for row in range(starts[day], starts[day + 1]):
            bar, seen = bars[row], observed[row]
            trail = trails[bar.symbol]
            if trail.bars > 0:
                _advance(trail, bar, seen, inputs[row])
                _describe_returns(trail, inputs[row])
                _describe_news(trail, inputs[row])
                _describe_market(market, inputs[row])
            trail.close, trail.intraday = bar.close, math.log(bar.close / bar.open)
            trail.bars += 1
            seen.tick, seen.symbol = market.ticks, bar.symbol
            seen.scale, seen.ready = max(trail.scale, _LEAST_SCALE), trail.bars >= min_bars
        _average_market(market, observed, inputs, starts[day], starts[day + 1])


@subroutine
def _advance(trail: Record, bar: Record, seen: Record, x: Record) -> None:
    """Take the bar into the trailing values, and describe the bar itself."""
    before = trail.close / bar.split
    close_return = math.log((bar.close + bar.dividend) / before)
    intraday = math.log(bar.close / bar.open)
    gap = close_return - intraday
    variance = close_return**2
    if bar.high > bar.low > 0:
        top, bottom = max(bar.high, bar.open, bar.close), min(bar.low, bar.open, bar.close)
        # Garman and Klass (1980), plus the gap.
        variance = gap**2 + 0.5 * math.log(top / bottom) ** 2 - 0.386 * intraday**2
        x.place_in_range = 3 * ((bar.close - bottom) / (top - bottom) - 0.5)
    seen.close_return, seen.open_return = close_return, trail.intraday + gap

    expected = max(trail.scale, _LEAST_SCALE)
    count = trail.bars
    # A price that stands still for days is halted or stale, which makes it no safer to hold.
    trail.still = trail.still + 1 if variance == 0 else 0
    stale = trail.still > 2
    if not stale:
        _follow_variance(trail, variance, close_return**2)
    tiny = _LEAST_SCALE**2
    bias = (trail.squared_return + tiny) / (trail.year + tiny)
    blend = 0.3 * trail.week + 0.35 * trail.month + 0.25 * trail.quarter + 0.1 * trail.year + tiny
    trail.scale = math.sqrt(bias * blend)
    seen.variance = expected**2 if stale else bias * variance

    now = count % _RING
    trail.total[now] = trail.total[(count - 1) % _RING] + close_return
    trail.shock[now] = _clip(close_return / expected)
    trail.overnight = _mean(trail.overnight, _clip((gap - intraday) / expected), count, 63)

    x.gap, x.intraday = _clip(1.7 * gap / expected), _clip(1.2 * intraday / expected)
    x.overnight_trend = _clip(10 * trail.overnight)
    x.variance_1 = _clip(1.6 * math.log(0.2 + seen.variance / expected**2))
    x.variance_week = _clip(3 * math.log((trail.week + tiny) / blend))
    x.variance_quarter = _clip(4 * math.log((trail.quarter + tiny) / blend))
    x.variance_year = _clip(2 * math.log((trail.year + tiny) / blend))
    x.level = _clip(2 * math.log(max(trail.scale, _LEAST_SCALE) / 0.015))
    x.weekday = ((bar.day + 3) % 7 - 2) / 1.5
    if bar.split != 1:
        trail.log_volume += math.log(bar.split)
    if bar.volume > 0:
        log_volume = math.log(bar.volume)
        trail.volumes += 1
        trail.log_volume = _mean(trail.log_volume, log_volume, trail.volumes, 21)
        x.volume = _clip(2.5 * (log_volume - trail.log_volume))
    heavy, large = min(max(x.volume - 0.5, 0), 3), min(max(abs(gap) / expected - 0.3, 0), 2)
    trail.news[now] = heavy * large / 3


@subroutine
def _follow_variance(trail: Record, variance: float, squared_return: float) -> None:
    count = trail.bars
    # A lone jump, such as an earnings day, says little about the days after it.
    ceiling = 12 * trail.scale**2 if count > 21 and trail.scale > 10 * _LEAST_SCALE else np.inf
    trail.week = _mean(trail.week, min(variance, ceiling), count, 4)
    trail.month = _mean(trail.month, min(variance, ceiling), count, 16)
    trail.quarter = _mean(trail.quarter, min(variance, 4 * ceiling), count, 63)
    trail.year = _mean(trail.year, min(variance, 4 * ceiling), count, 252)
    trail.squared_return = _mean(trail.squared_return, min(squared_return, 4 * ceiling), count, 252)


@subroutine
def _describe_returns(trail: Record, x: Record) -> None:
    x.return_1, x.return_2, x.return_3 = _over(trail, 1), _over(trail, 2), _over(trail, 3)
    x.return_4, x.return_5, x.return_10 = _over(trail, 4), _over(trail, 5), _over(trail, 10)
    x.return_21, x.return_63 = _over(trail, 21), _over(trail, 63)
    x.return_126, x.return_252 = _over(trail, 126), _over(trail, 252)
    now = trail.bars + _RING
    x.lag_1, x.lag_2 = trail.shock[now % _RING], trail.shock[(now - 1) % _RING]
    x.lag_3, x.lag_4 = trail.shock[(now - 2) % _RING], trail.shock[(now - 3) % _RING]
    x.lag_5 = trail.shock[(now - 4) % _RING]
    x.size_1, x.size_2 = 1.5 * (abs(x.lag_1) - 0.75), 1.5 * (abs(x.lag_2) - 0.75)
    x.size_5 = 1.5 * (abs(x.return_5) - 0.75)


@subroutine
def _describe_news(trail: Record, x: Record) -> None:
    """Say whether news is due: companies report every quarter, on much the same days each year."""
    quarterly, recent = 0.0, 0.0
    for lag in (63, 126, 189):
        quarterly += _news(trail, lag)
        for shift, weight in ((1, 0.4), (2, 0.2), (5, 0.25)):
            quarterly += weight * (_news(trail, lag - shift) + _news(trail, lag + shift))
    yearly = 2 * (_news(trail, 251) + _news(trail, 252)) + _news(trail, 250) + _news(trail, 253)
    for lag in range(2, 56):
        recent = max(recent, _news(trail, lag))
    x.quarter_echo, x.year_echo, x.recent_news = _clip(quarterly), _clip(yearly), 2 * recent - 1.5


@subroutine
def _describe_market(market: Record, x: Record) -> None:
    x.market_1, x.market_5 = 1.5 * market.lag_1, 1.5 * market.return_5
    x.market_variance = 1.5 * market.variance_1
    x.relative_21 = _clip(1.3 * (x.return_21 - market.return_21))
    x.relative_252 = _clip(1.3 * (x.return_252 - market.return_252))


@subroutine
def _average_market(
    market: Record, observed: Records, inputs: Records, first: int, stop: int
) -> None:
    count, lag_1, return_5, variance_1, return_21, return_252 = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for row in range(first, stop):
        if observed[row].ready:
            x = inputs[row]
            count += 1
            lag_1 += x.lag_1
            return_5 += x.return_5
            variance_1 += x.variance_1
            return_21 += x.return_21
            return_252 += x.return_252
    if count:
        market.lag_1, market.return_5 = lag_1 / count, return_5 / count
        market.variance_1 = variance_1 / count
        market.return_21, market.return_252 = return_21 / count, return_252 / count
    market.ticks += 1


@subroutine
def _over(trail: Record, bars: int) -> float:
    """Return the return over that many bars, or as many as there are, in standard deviations."""
    span = min(bars, trail.bars)
    change = trail.total[trail.bars % _RING] - trail.total[(trail.bars - span) % _RING]
    return _clip(change / (max(trail.scale, _LEAST_SCALE) * math.sqrt(span)))


@subroutine
def _news(trail: Record, bars: int) -> float:
    """Return the news that many bars before the next one."""
    return float(trail.news[np.uint64(trail.bars + 1 + _RING - bars) % np.uint64(_RING)])


@kernel
def _standardize(bars: Records, values: Array, extras: Records) -> Array:
    """Return the user's inputs in trailing standard deviations. A gap repeats the last value."""
    scores = np.zeros(values.shape, np.float32)
    for row in range(len(bars)):
        for column in range(values.shape[1]):
            extra = extras[bars[row].symbol, column]
            if math.isfinite(values[row, column]):
                extra.count += 1
                extra.last = values[row, column]
                extra.mean = _mean(extra.mean, extra.last, extra.count, 252)
                spread = (extra.last - extra.mean) ** 2
                extra.variance = _mean(extra.variance, spread, extra.count, 252)
            if extra.variance > 0:
                scores[row, column] = _clip((extra.last - extra.mean) / math.sqrt(extra.variance))
    return scores


@subroutine
def _mean(mean: float, value: float, count: int, span: int) -> float:
    """Return a plain mean of the first `span` values, and an exponential one from then on."""
    return mean + (value - mean) / min(count, span)


@subroutine
def _clip(value: float) -> float:
    return min(max(value, -_LIMIT), _LIMIT)
