"""How much of the account a symbol gets when the trader wants it. The work is linear in symbols.

Risk sizing gives each symbol about the same share of the portfolio's risk, then scales the whole
to the target volatility, never above fully invested. One common factor stands in for a covariance
matrix, which would be noisier and would grow with the square of the symbols.
"""

import math
from dataclasses import dataclass

import numpy as np

from hybrid.compiled import Array, Record, Records, grown, kernel, record_type, subroutine
from hybrid.config import Settings
from hybrid.market.panel import day_starts

# Shares of equity. Both are 0 for a symbol that only teaches or has no forecast yet.
SIZE = record_type(("strategy", "f8"), ("equal", "f8"))

# A shock is a return over its forecast volatility. The common shock is the day's mean of them.
_SYMBOL = record_type(
    ("bars", "i8"),
    ("day", "i8"),
    ("days_per_bar", "f8"),  # trailing: a whole-sample count would look ahead
    ("volatility", "f8"),  # of the next bar, smoothed; 0 until there is a forecast
    ("shock", "f8"),
    ("with_common", "f8"),  # trailing mean of its shock times the common one
    ("common", "f8"),  # trailing mean of the common shock squared, on its own days
    ("risk", "f8"),  # weight times volatility, before the scaling to the target
)
# Trailing means of the portfolio's squared shock, and of what that would be were symbols all alike.
_PORTFOLIO = record_type(("days", "i8"), ("variance", "f8"), ("undiversified", "f8"))
_TERMS = record_type(
    *((name, "f8") for name in ("target_volatility", "volatility_floor", "diversify")),
    *((name, "i8") for name in ("risk_memory", "size_memory", "settle_after")),
)
_DAYS_PER_YEAR = 365.25
_MONTH, _YEAR = 21, 252  # in bars
_LONGEST_GAP = 31  # days; a longer one is a halt, not the pace of the bars
_LARGEST_SHOCK = 6.0
_LOWEST_BETA, _HIGHEST_BETA = 0.4, 2.0


@dataclass(slots=True)
class Sizer:
    symbols: Records
    portfolio: Records

    @classmethod
    def new(cls) -> "Sizer":
        return cls(np.zeros(0, _SYMBOL), np.zeros(1, _PORTFOLIO))

    def observe(
        self, bars: Records, returns: Array, volatility: Array, traded: Array, settings: Settings
    ) -> Records:
        """Return a SIZE record for each bar, given its log return and the next bar's volatility."""
        self.symbols = grown(self.symbols, len(traded))
        terms = np.array([tuple(getattr(settings, name) for name in _TERMS.names or ())], _TERMS)
        sizes = np.zeros(len(bars), SIZE)
        starts, returns = day_starts(bars), returns.copy()
        _size(bars, starts, returns, volatility, traded, terms, self.symbols, self.portfolio, sizes)
        wanted = sizes["strategy" if settings.sizing == "risk" else "equal"]
        sizes["strategy"] = np.minimum(wanted, settings.max_weight)
        return sizes


def wanted_weights(buys: Array, size: Array, settings: Settings) -> Array:
    return np.where(buys, size, 0 - size * settings.allow_short)


def fill_costs(sizes: Records, settings: Settings) -> Array:
    """Return the cost of buying each size, as a share of its value, in an account of `cash`."""
    costs = np.full(len(sizes), settings.cost_bps / 10_000)
    value = sizes["strategy"] * settings.cash
    dear = (value > 0) & (value * costs < settings.min_fee)
    costs[dear] = settings.min_fee / value[dear]
    return costs


@kernel
def _size(
    bars: Records,
    starts: Array,
    returns: Array,
    volatility: Array,
    traded: Array,
    all_terms: Records,
    symbols: Records,
    portfolios: Records,
    sizes: Records,
) -> None:
    terms, portfolio = all_terms[0], portfolios[0]
    unscaled = np.zeros(len(symbols))  # weights
    for day in range(len(starts) - 1):
        first, stop = starts[day], starts[day + 1]
        _measure(bars[first:stop], returns[first:stop], traded, terms, symbols, portfolio)
        for row in range(first, stop):
            _follow(symbols[bars[row].symbol], bars[row].day, volatility[row], terms)

        trading, total_weight, total_risk, squared_risk = 0, 0.0, 0.0, 0.0
        for index in range(len(symbols)):
            symbol = symbols[index]
            is_live = symbol.volatility > 0 and bars[first].day - symbol.day <= terms.settle_after
            if traded[index] and is_live:
                yearly = symbol.volatility * math.sqrt(_DAYS_PER_YEAR / symbol.days_per_bar)
                unscaled[index] = symbol.risk / max(yearly, terms.volatility_floor)
                trading += 1
                total_weight += unscaled[index]
                total_risk += symbol.risk
                squared_risk += symbol.risk**2
        if trading == 0:
            continue
        # Between symbols that are independent and symbols that move as one.
        alike = portfolio.variance / portfolio.undiversified if portfolio.days >= _MONTH else 1.0
        variance = max(min(alike, 1.0) * total_risk**2, squared_risk)
        scale = min(terms.target_volatility / math.sqrt(variance), 1 / total_weight)
        for row in range(first, stop):
            if traded[bars[row].symbol] and volatility[row] > 0:
                sizes[row].strategy = scale * unscaled[bars[row].symbol]
                sizes[row].equal = 1 / trading


@subroutine
def _measure(
    today: Records,
    returns: Array,
    traded: Array,
    terms: Record,
    symbols: Records,
    portfolio: Record,
) -> None:
    """Take the day's returns into the measures of how far the traded symbols move together."""
    movers, common, shock, total_risk = 0, 0.0, 0.0, 0.0
    for row in range(len(today)):
        symbol = symbols[today[row].symbol]
        if traded[today[row].symbol] and symbol.volatility > 0:
            symbol.shock = min(
                max(returns[row] / symbol.volatility, -_LARGEST_SHOCK), _LARGEST_SHOCK
            )
            movers += 1
            common += symbol.shock
            shock += symbol.risk * symbol.shock
            total_risk += symbol.risk
    if movers == 0:
        return
    common /= movers
    portfolio.days += 1
    span = min(portfolio.days, terms.risk_memory)
    portfolio.variance += (shock**2 - portfolio.variance) / span
    portfolio.undiversified += (total_risk**2 - portfolio.undiversified) / span
    for row in range(len(today)):
        symbol = symbols[today[row].symbol]
        # A symbol that trades alone that day would only be compared with itself.
        if traded[today[row].symbol] and symbol.volatility > 0 and movers > 1:
            symbol.with_common += (symbol.shock * common - symbol.with_common) / _YEAR
            symbol.common += (common**2 - symbol.common) / _YEAR


@subroutine
def _follow(symbol: Record, day: int, volatility: float, terms: Record) -> None:
    if symbol.bars == 0:
        # Five bars a week and a beta of one count as a month of evidence, until outweighed.
        symbol.days_per_bar = 7 / 5
        symbol.with_common = symbol.common = 0.4 * _MONTH / _YEAR
    else:
        gap = min(day - symbol.day, _LONGEST_GAP)
        symbol.days_per_bar += (gap - symbol.days_per_bar) / min(symbol.bars + _MONTH, _YEAR)
    symbol.bars, symbol.day = symbol.bars + 1, day
    # A forecast that jumps for one day, as before earnings, is not worth two fills.
    span = terms.size_memory if symbol.volatility > 0 else 1
    symbol.volatility += (volatility - symbol.volatility) / span
    beta = min(max(symbol.with_common / symbol.common, _LOWEST_BETA), _HIGHEST_BETA)
    symbol.risk = beta**-terms.diversify
