"""The ledger: the one place where cash and shares change.

A day runs: interest, deposits, splits, dividends and borrow fees; waiting orders fill at the open;
equity is marked at the close; the wanted weights become orders for each symbol's next open.
"""

from dataclasses import dataclass

import numpy as np

from hybrid.compiled import Array, Record, Records, grown, kernel, record_type, subroutine
from hybrid.config import Settings
from hybrid.market.panel import day_starts

KINDS = (
    *("fill", "dividend", "split", "borrow fee"),
    *("interest", "settlement", "write-off", "deposit"),
)
FILL, DIVIDEND, SPLIT, BORROW_FEE, INTEREST, SETTLEMENT, WRITE_OFF, DEPOSIT = range(len(KINDS))
NO_SYMBOL = -1

ENTRY = record_type(
    ("day", "i4"),
    ("symbol", "i4"),
    ("kind", "i4"),
    ("cash", "f8"),  # the change in cash, cost included
    ("shares", "f8"),  # the change in shares
    ("price", "f8"),  # of a fill
    ("cost", "f8"),  # of a fill
)
CLOSING = record_type(("day", "i4"), ("equity", "f8"), ("exposure", "f8"))

_POSITION = record_type(
    ("shares", "f8"),
    ("price", "f8"),  # the latest known
    ("day", "i8"),  # of that price
    ("wanted", "f8"),  # the weight asked for at the last close
    ("month", "i8"),  # of the last close
    ("owed", "f8"),  # charges on a short that cash could not cover
    ("late_cash", "f8"),  # from dividends and splits posted late, to book with the next bar
    ("late_shares", "f8"),
    ("halted", "?"),  # at its last bar
    ("ordered", "?"),  # the next open trades to the wanted weight
)
_PURSE = record_type(
    ("cash", "f8"),
    ("deposit", "f8"),  # arrives before the next open
    *((name, "i8") for name in ("day", "days", "entries")),
)
# What a position was worth at the close before a bar. Unlike shares, no split changes that.
_STAKE = record_type(("day", "i4"), ("symbol", "i4"), ("value", "f8"))
_TERMS = record_type(
    *((name, "f8") for name in ("cost", "min_fee", "cash_rate", "borrow_rate", "band")),
    ("settle_after", "i8"),
    ("whole_shares", "?"),
    ("passive", "?"),
)
_DAYS_PER_YEAR = 365
_STAKE_DAYS = 120  # how long stakes are remembered
_DUST = 1e-7  # of equity: an adjustment this small is rounding
_DEAREST_ADJUSTMENT = 0.01  # an adjustment is skipped if the minimum fee is a larger share of it


@dataclass(slots=True)
class Ledger:
    positions: Records
    purse: Records
    stakes: Records
    passive: bool  # rebalances monthly and reinvests dividends, as the benchmark does

    @classmethod
    def new(cls, cash: float, *, passive: bool = False) -> "Ledger":
        purse = np.zeros(1, _PURSE)
        purse["cash"] = cash
        return cls(np.zeros(0, _POSITION), purse, np.zeros(0, _STAKE), passive)

    @property
    def cash(self) -> float:
        return float(self.purse["cash"][0])

    @property
    def equity(self) -> float:
        return float(_equity(self.purse[0], self.positions))

    @property
    def deposit_due(self) -> float:
        return float(self.purse["deposit"][0])

    def unsettled(self) -> Array:
        """Return the symbols that are held, or that have something left to book."""
        parts = [self.positions[name] != 0 for name in ("shares", "late_cash", "late_shares")]
        return np.flatnonzero(np.any(parts, axis=0))

    def deposit(self, cash: float) -> None:
        """Have cash arrive before the next open, and be put to work there at the wanted weights."""
        self.purse["deposit"] += cash
        self.positions["ordered"] |= self.positions["wanted"] != 0

    def close_out(self, symbols: Array) -> None:
        """Replace any waiting orders in these symbols with orders to hold none."""
        known = symbols[symbols < len(self.positions)]
        self.positions["wanted"][known] = 0.0
        self.positions["ordered"][known] = self.positions["shares"][known] != 0

    def make_good(
        self, symbol: int, day: int, before: float, dividend: float, split: float
    ) -> None:
        """Owe a dividend or split that went ex on a past `day` to the shares held at the time.

        `before` is the close before that day. It and `dividend` are per share as now held.
        """
        if symbol >= len(self.positions) or day <= self.purse["day"][0] - _STAKE_DAYS:
            return
        position = self.positions[symbol]
        since = self.stakes[(self.stakes["symbol"] == symbol) & (self.stakes["day"] >= day)]
        held = since["value"][0] / before if len(since) else position["shares"]
        position["late_cash"] += held * dividend
        position["late_shares"] += held * (split - 1)

    def renumber(self, numbers: Array) -> None:
        """Give each symbol the number that `numbers` holds at its present one."""
        moved = np.zeros(numbers.max(initial=-1) + 1, _POSITION)
        moved[numbers[: len(self.positions)]] = self.positions
        self.positions = moved
        self.stakes["symbol"] = numbers[self.stakes["symbol"]]

    def step(self, bars: Records, weights: Array, settings: Settings) -> tuple[Records, Records]:
        """Book whole days of bars, given the weight wanted at each one's close.

        Return a CLOSING record for each day, and an ENTRY record for each change.
        """
        self.positions = grown(self.positions, int(bars["symbol"].max(initial=-1)) + 1)
        terms = (
            *(settings.cost_bps / 10_000, settings.min_fee, settings.cash_rate),
            *(settings.borrow_rate, settings.rebalance_band, settings.settle_after),
            *(settings.whole_shares, self.passive),
        )
        starts = day_starts(bars)
        months = bars["day"][starts[:-1]].astype("M8[D]").astype("M8[M]").astype(np.int64)
        closings = np.zeros(len(months), CLOSING)
        # Room for every kind of entry at once. Pages that are never written take no memory.
        entries = np.zeros(6 * len(bars) + 3 * len(months) + 2 * len(self.positions), ENTRY)
        stakes = np.empty(len(bars), _STAKE)
        _step(
            *(bars, starts, months, np.ascontiguousarray(weights), np.array([terms], _TERMS)),
            *(self.positions, self.purse, closings, entries, stakes),
        )
        oldest = self.purse["day"][0] - _STAKE_DAYS
        self.stakes = np.concatenate([part[part["day"] > oldest] for part in (self.stakes, stakes)])
        booked, self.purse["entries"] = entries[: self.purse["entries"][0]], 0
        return closings, booked


@kernel
def _step(
    bars: Records,
    starts: Array,
    months: Array,
    weights: Array,
    all_terms: Records,
    positions: Records,
    purses: Records,
    closings: Records,
    entries: Records,
    stakes: Records,
) -> None:
    terms, purse = all_terms[0], purses[0]
    trades = np.zeros(len(positions))  # the shares to trade at the open, per bar of the day
    for day in range(len(closings)):
        today = bars[starts[day] : starts[day + 1]]
        _pay_interest(today[0].day, terms, purse, positions, entries)
        if purse.deposit > 0:
            _book(purse, entries, NO_SYMBOL, DEPOSIT, purse.deposit)
            purse.deposit = 0.0
        for row in range(starts[day], starts[day + 1]):
            stake, position = stakes[row], positions[bars[row].symbol]
            stake.day, stake.symbol = purse.day, bars[row].symbol
            stake.value = position.shares * position.price
        _open(today, terms, purse, positions, trades, entries)
        _count_shares(today, terms, purse, positions, trades)
        _fill(today, trades, terms, purse, positions, entries)
        for row in range(len(today)):
            positions[today[row].symbol].price = today[row].close
        _close(terms, purse, positions, closings[day], entries)
        wanted = weights[starts[day] : starts[day + 1]]
        _order(today, wanted, months[day], closings[day].equity, terms, purse, positions)


@subroutine
def _book(purse: Record, entries: Records, symbol: int, kind: int, cash: float) -> Record:
    purse.cash = max(purse.cash + cash, 0.0)  # callers keep it so, but for rounding
    entry = entries[purse.entries]
    entry.day, entry.symbol, entry.kind, entry.cash = purse.day, symbol, kind, cash
    purse.entries += 1
    return entry


@kernel
def _equity(purse: Record, positions: Records) -> float:
    equity: float = purse.cash
    for symbol in range(len(positions)):
        equity += positions[symbol].shares * positions[symbol].price
    return equity


@subroutine
def _pay_interest(
    day: int, terms: Record, purse: Record, positions: Records, entries: Records
) -> None:
    """Move the purse on to `day`. The proceeds of short sales earn nothing."""
    nights = day - purse.day if purse.days else 0
    purse.day, purse.days = day, purse.days + 1
    if terms.cash_rate != 0:
        own_cash = purse.cash
        for symbol in range(len(positions)):
            own_cash += min(positions[symbol].shares, 0.0) * positions[symbol].price
        if own_cash > 0 and nights:
            growth = (1 + terms.cash_rate) ** (nights / _DAYS_PER_YEAR)
            _book(purse, entries, NO_SYMBOL, INTEREST, own_cash * (growth - 1))


@subroutine
def _open(
    today: Records,
    terms: Record,
    purse: Record,
    positions: Records,
    trades: Array,
    entries: Records,
) -> None:
    """Book what happened overnight. The benchmark's dividends become `trades`."""
    for row in range(len(today)):
        bar = today[row]
        position = positions[bar.symbol]
        trades[row] = 0.0
        position.owed += _borrow_fee(position, bar.day, terms)
        # Some sources write a halt as flat bars without volume. Nobody could trade at those.
        unmoved = bar.open == bar.close == position.price and not bar.high > bar.low
        position.halted = unmoved and bar.volume == 0
        added = position.shares * (bar.split - 1) + position.late_shares * bar.split
        if added != 0:
            position.shares += added
            _book(purse, entries, bar.symbol, SPLIT, 0.0).shares = added
        due = position.shares * bar.dividend + position.late_cash
        position.late_cash, position.late_shares = 0.0, 0.0
        if due != 0:
            dividend = max(due, -purse.cash)
            position.owed += dividend - due
            _book(purse, entries, bar.symbol, DIVIDEND, dividend)
            if terms.passive and position.shares != 0:
                trades[row] = dividend / (bar.open * (1 + terms.cost))
        if position.owed > 0 and purse.cash > 0:
            fee = min(position.owed, purse.cash)
            position.owed -= fee
            _book(purse, entries, bar.symbol, BORROW_FEE, -fee)
        position.price, position.day = bar.open, bar.day


@subroutine
def _borrow_fee(position: Record, day: int, terms: Record) -> float:
    """Return the fee on a short since its last bar."""
    years = (day - position.day) / _DAYS_PER_YEAR
    return float(max(-position.shares, 0.0) * position.price * terms.borrow_rate * years)


@subroutine
def _count_shares(
    today: Records, terms: Record, purse: Record, positions: Records, trades: Array
) -> None:
    """Turn each waiting order into shares at its open."""
    equity = max(_equity(purse, positions), 0.0)
    least = max(_DUST * equity, terms.min_fee / _DEAREST_ADJUSTMENT)
    rebalancing = False
    for row in range(len(today)):
        position = positions[today[row].symbol]
        if position.halted:
            trades[row] = 0.0
        elif position.ordered:
            trades[row] = position.wanted * equity / position.price - position.shares
            position.ordered, rebalancing = False, True
        if terms.whole_shares and position.wanted != 0:
            trades[row] = np.trunc(trades[row])
        if position.wanted * position.shares > 0 and abs(trades[row]) * position.price < least:
            trades[row] = 0.0
    if terms.passive and rebalancing and terms.min_fee > 0:
        _pool_cash(today, least, equity, terms, purse, positions, trades)


@subroutine
def _pool_cash(
    today: Records,
    least: float,
    equity: float,
    terms: Record,
    purse: Record,
    positions: Records,
    trades: Array,
) -> None:
    """Invest what skipped adjustments left idle, `least` at a time, in the most underweight."""
    idle = purse.cash - equity
    for symbol in range(len(positions)):
        idle += positions[symbol].wanted * equity
    for row in range(len(today)):
        idle -= trades[row] * today[row].open
    while idle >= least:
        neediest, most_missing = -1, 0.0
        for row in range(len(today)):
            position = positions[today[row].symbol]
            missing = position.wanted * equity - (position.shares + trades[row]) * position.price
            if missing > most_missing and not position.halted:
                neediest, most_missing = row, missing
        if neediest < 0:
            return
        shares = least / today[neediest].open
        trades[neediest] += np.floor(shares) if terms.whole_shares else shares
        idle -= least


@subroutine
def _fill(
    today: Records,
    trades: Array,
    terms: Record,
    purse: Record,
    positions: Records,
    entries: Records,
) -> None:
    """Sell, then buy. Purchases shrink alike to what cash covers, fees included."""
    bill, minimum_fees, full_bill = 0.0, 0.0, 0.0
    for row in range(len(today)):
        value = trades[row] * today[row].open
        if value < 0:
            _trade(today[row], trades[row], terms, purse, positions, entries)
        elif value > 0:
            bill += value * (1 + terms.cost)
            minimum_fees += terms.min_fee
            full_bill += value + _fee(value, terms)
    share = 1.0 if full_bill <= purse.cash else (purse.cash - minimum_fees) / bill
    for row in range(len(today)):
        if trades[row] > 0 and share > _DUST:
            shares = share * trades[row]
            if terms.whole_shares and share < 1:
                shares = np.floor(shares)
            if shares > 0:
                _trade(today[row], shares, terms, purse, positions, entries)


@subroutine
def _fee(value: float, terms: Record) -> float:
    return float(max(abs(value) * terms.cost, terms.min_fee))


@subroutine
def _trade(
    bar: Record, shares: float, terms: Record, purse: Record, positions: Records, entries: Records
) -> None:
    value = shares * bar.open
    fee = _fee(value, terms)
    if shares < 0 and purse.cash - value < fee:
        return
    positions[bar.symbol].shares += shares
    entry = _book(purse, entries, bar.symbol, FILL, -value - fee)
    entry.shares, entry.price, entry.cost = shares, bar.open, fee


@subroutine
def _close(
    terms: Record, purse: Record, positions: Records, closing: Record, entries: Records
) -> None:
    """Settle what has had no bar for too long, or everything if shorts have ruined the account."""
    ruined = _equity(purse, positions) <= 0
    cash, invested = purse.cash, 0.0
    for symbol in range(len(positions)):
        position = positions[symbol]
        value = position.shares * position.price
        if ruined or purse.day - position.day > terms.settle_after:
            position.ordered, position.wanted = False, 0.0
            fee = position.owed + _borrow_fee(position, purse.day, terms)
            if position.shares != 0 and (ruined or cash + value >= fee):
                cash += value - fee
                _book(purse, entries, symbol, SETTLEMENT, value).shares = -position.shares
                if fee > 0:
                    _book(purse, entries, symbol, BORROW_FEE, -fee)
                position.shares, position.owed, value = 0.0, 0.0, 0.0
        invested += abs(value)
    if cash < 0:
        _book(purse, entries, NO_SYMBOL, WRITE_OFF, -cash)
    purse.cash = max(cash, 0.0)
    closing.day, closing.equity = purse.day, _equity(purse, positions)
    closing.exposure = invested / closing.equity if closing.equity > 0 else 0.0


@subroutine
def _order(
    today: Records,
    weights: Array,
    month: int,
    equity: float,
    terms: Record,
    purse: Record,
    positions: Records,
) -> None:
    """Order each symbol whose weight is far enough from the wanted one."""
    if equity <= 0:
        return
    shortfall, buying = -purse.cash / equity, 0.0
    for row in range(len(today)):
        position, wanted = positions[today[row].symbol], weights[row]
        missing = wanted - position.shares * position.price / equity
        if terms.passive:
            position.ordered = month != position.month or wanted != position.wanted
        else:
            position.ordered = abs(missing) > terms.band * abs(wanted)
        position.wanted, position.month = wanted, month
        if position.ordered:
            shortfall += missing
            buying += abs(wanted) if missing > 0 else 0.0
    if not terms.passive and buying > 0 and shortfall > terms.band * buying / 2:
        # Without trimming what has grown, the purchases would stay short of their weights.
        for row in range(len(today)):
            position = positions[today[row].symbol]
            if position.shares * position.price > position.wanted * equity > 0:
                position.ordered = True
