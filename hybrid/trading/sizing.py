"""How much of the account a symbol gets when the trader wants it. The work is linear in symbols."""

import math
from dataclasses import dataclass

import numpy as np

from hybrid.compiled import Array, Records, grown, kernel, record_type
from hybrid.config import Settings
from hybrid.market.panel import day_starts

# Shares of equity. Both are 0 for a symbol that only teaches or has no forecast yet.
SIZE = record_type(("strategy", "f8"), ("equal", "f8"))

_SYMBOL = record_type(
    ("bars", "i8"),
    ("day", "i8"),
    ("days_per_bar", "f8"),  # trailing: a whole-sample count would look ahead
    ("volatility", "f8"),  # forecast for the next bar; 0 until there is one
)
# Trailing means of the squared return of a basket with equal risk in each symbol, and of what
# that would be if the symbols moved as one.
_BASKET = record_type(("days", "i8"), ("variance", "f8"), ("undiversified", "f8"))
_DAYS_PER_YEAR = 365.25
_LONGEST_GAP = 31  # days; a longer one is a halt, not the pace of the bars


@dataclass(slots=True)
class Sizer:
    symbols: Records
    basket: Records

    @classmethod
    def new(cls) -> "Sizer":
        return cls(np.zeros(0, _SYMBOL), np.zeros(1, _BASKET))

    def observe(
        self, bars: Records, returns: Array, volatility: Array, traded: Array, settings: Settings
    ) -> Records:
        """Return a SIZE record for each bar, given its log return and the next bar's volatility."""
        self.symbols = grown(self.symbols, len(traded))
        sizes = np.zeros(len(bars), SIZE)
        _size(
            *(bars, day_starts(bars), returns.copy(), volatility, traded),
            *(settings.target_volatility, settings.volatility_floor, settings.risk_memory),
            settings.settle_after,
            *(self.symbols, self.basket, sizes),
        )
        wanted = sizes["strategy" if settings.sizing == "risk" else "equal"]
        sizes["strategy"] = np.minimum(wanted, settings.max_weight)
        return sizes


@kernel
def _size(
    bars: Records,
    starts: Array,
    returns: Array,
    volatility: Array,
    traded: Array,
    target: float,
    floor: float,
    memory: int,
    settle_after: int,
    symbols: Records,
    baskets: Records,
    sizes: Records,
) -> None:
    basket, yearly = baskets[0], np.zeros(len(symbols))
    for day in range(len(starts) - 1):
        first, stop, today = starts[day], starts[day + 1], bars[starts[day]].day
        shocks, movers = 0.0, 0
        for row in range(first, stop):
            symbol = symbols[bars[row].symbol]
            if symbol.bars > 0:
                gap = min(today - symbol.day, _LONGEST_GAP)
                # Five bars a week count as a month of evidence, until the real pace outweighs it.
                symbol.days_per_bar += (gap - symbol.days_per_bar) / min(symbol.bars + 21, 252)
                if traded[bars[row].symbol] and symbol.volatility > 0:
                    shocks += min(max(returns[row] / symbol.volatility, -6.0), 6.0)
                    movers += 1
            else:
                symbol.days_per_bar = 7 / 5
            symbol.bars, symbol.day, symbol.volatility = symbol.bars + 1, today, volatility[row]
        if movers:
            basket.days += 1
            span = min(basket.days, memory)
            basket.variance += (shocks**2 - basket.variance) / span
            basket.undiversified += (movers**2 - basket.undiversified) / span

        trading, inverse_total = 0, 0.0
        for index in range(len(symbols)):
            symbol = symbols[index]
            if traded[index] and symbol.volatility > 0 and today - symbol.day <= settle_after:
                per_year = math.sqrt(_DAYS_PER_YEAR / symbol.days_per_bar)
                yearly[index] = max(symbol.volatility * per_year, floor)
                trading += 1
                inverse_total += 1 / yearly[index]
        if trading == 0:
            continue
        togetherness = basket.variance / basket.undiversified if basket.days >= 21 else 1.0
        togetherness = min(max(togetherness, 1 / trading), 1.0)
        risk_each = min(target / (trading * math.sqrt(togetherness)), 1 / inverse_total)
        for row in range(first, stop):
            if traded[bars[row].symbol] and volatility[row] > 0:
                sizes[row].strategy = risk_each / yearly[bars[row].symbol]
                sizes[row].equal = 1 / trading
