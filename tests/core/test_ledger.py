"""The ledger on bars small enough to add up by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybrid.config import Settings
from hybrid.market.panel import BAR
from hybrid.trading.ledger import KINDS, Ledger


def bar(day, open_, close, weight, symbol=0, dividend=0.0, split=1.0):
    return (day, symbol, open_, np.nan, np.nan, close, np.nan, dividend, split), weight


def run(rows, passive=False, **settings):
    """Return the ledger, the equity at each close, and the entries by kind."""
    chosen = Settings(**{"cash": 10_000, "cost_bps": 0, "borrow_rate": 0} | settings)
    bars, weights = zip(*rows, strict=True)
    ledger = Ledger.new(chosen.cash, passive=passive)
    closings, entries = ledger.step(np.array(list(bars), BAR), np.array(weights, float), chosen)
    kinds = {kind: entries[entries["kind"] == index] for index, kind in enumerate(KINDS)}
    return ledger, closings["equity"], kinds


def test_a_decision_fills_at_the_next_open_and_bears_the_gap():
    rows = [bar(0, 20, 20, 1), bar(1, 25, 26, 0), bar(2, 15, 12, 0)]
    _, equity, entries = run(rows)
    assert entries["fill"][["day", "shares", "price"]].tolist() == [(1, 400, 25), (2, -400, 15)]
    assert equity.tolist() == [10_000, 10_400, 6_000]


def test_an_order_shrinks_to_what_cash_covers_with_its_fee():
    ledger, _, entries = run([bar(0, 100, 100, 1), bar(1, 110, 110, 1)], cost_bps=10)
    assert entries["fill"]["shares"] == pytest.approx([10_000 / 110.11])
    assert 0 <= ledger.cash < 1e-9


def test_a_fee_is_charged_on_both_buy_and_sell():
    rows = [bar(0, 50, 50, 0.5), bar(1, 50, 50, 0), bar(2, 60, 60, 0)]
    _, equity, entries = run(rows, cost_bps=10)
    assert entries["fill"]["cost"] == pytest.approx([5, 6])
    assert equity[-1] == pytest.approx(10_000 + 1_000 - 11)


def test_whole_shares_leave_room_for_the_minimum_fee():
    rows = [bar(0, 100, 100, 1), bar(1, 100, 100, 1), bar(2, 100, 100, 1)]
    ledger, _, entries = run(rows, whole_shares=True, min_fee=7, cost_bps=1)
    assert entries["fill"][["shares", "cost"]].tolist() == [(99, 7)]
    assert ledger.cash == 93


def test_a_dividend_goes_to_who_held_the_night_before():
    rows = [bar(0, 50, 50, 1), bar(1, 50, 50, 0, dividend=1), bar(2, 48, 48, 0, dividend=2)]
    _, equity, entries = run(rows)
    assert entries["dividend"][["day", "cash"]].tolist() == [(2, 400)]
    assert equity[-1] == 10_000


def test_a_split_changes_shares_but_not_worth():
    rows = [bar(0, 500, 500, 0.5), bar(1, 500, 500, 0.5), bar(2, 125, 125, 0.5, split=4)]
    ledger, equity, entries = run(rows)
    assert ledger.positions["shares"].tolist() == [40]
    assert entries["split"]["shares"].tolist() == [30]
    assert equity.tolist() == [10_000] * 3


def test_a_short_pays_the_dividend_and_a_borrow_fee_by_calendar_days():
    rows = [bar(0, 100, 100, -1), bar(1, 100, 100, -1), bar(4, 99, 99, -1, dividend=1)]
    _, equity, entries = run(rows, borrow_rate=0.0365)
    assert entries["dividend"]["cash"].tolist() == [-100]
    assert entries["borrow fee"]["cash"] == pytest.approx([-3])
    assert equity[-1] == pytest.approx(9_997)


def test_cash_earns_its_yearly_rate_and_short_proceeds_earn_nothing():
    idle = [bar(day, 10, 10, 0) for day in (0, 3, 100, 365)]
    assert run(idle, cash_rate=0.04)[1][-1] == pytest.approx(10_400)
    short = [bar(day, 10, 10, -0.5) for day in (0, 3, 100, 365)]
    assert run(short, cash_rate=0.04)[1][-1] == pytest.approx(10_400)


def test_a_weight_is_traded_only_once_it_is_a_fifth_off():
    rows = [bar(day, 10, 10, weight) for day, weight in enumerate((0.5, 0.6, 0.65, 0.65))]
    assert run(rows)[2]["fill"][["day", "shares"]].tolist() == [(1, 500), (3, 150)]


def test_grown_holdings_are_trimmed_to_pay_for_a_new_one():
    rows = [bar(0, 10, 10, 1), bar(1, 10, 10, 0.9), bar(1, 10, 10, 0.1, symbol=1)]
    rows += [bar(2, 10, 10, 0.9), bar(2, 10, 10, 0.1, symbol=1)]
    assert run(rows)[0].positions["shares"] == pytest.approx([900, 100])


def test_a_halted_holding_keeps_its_close_and_is_settled_after_a_year():
    rows = [bar(0, 10, 10, 0.5), bar(1, 10, 12, 0)]
    rows += [bar(day, 5, 5, 0, symbol=1) for day in (200, 366, 367)]
    _, equity, entries = run(rows)
    assert len(entries["fill"]) == 1
    assert entries["settlement"][["day", "cash", "shares"]].tolist() == [(367, 6_000, -500)]
    assert equity[1:].tolist() == [11_000] * 4


def test_a_short_pays_its_borrow_fee_up_to_its_settlement():
    rows = [bar(0, 10, 10, -0.5), bar(1, 10, 10, -0.5), bar(731, 5, 5, 0, symbol=1)]
    _, equity, entries = run(rows, borrow_rate=0.1)
    assert entries["borrow fee"]["cash"] == pytest.approx([-1_000])
    assert equity[-1] == pytest.approx(9_000)


def test_an_account_ruined_by_a_short_stops_at_zero_and_shows_the_debt():
    rows = [bar(0, 10, 10, -1), bar(1, 10, 10, -1), bar(2, 30, 30, 1), bar(3, 5, 5, 1)]
    ledger, equity, entries = run(rows)
    assert equity.tolist() == [10_000, 10_000, 0, 0]
    assert entries["write-off"]["cash"].tolist() == [10_000]
    assert ledger.cash == 0


def test_the_benchmark_reinvests_dividends_and_rebalances_monthly():
    days = ((0, 10, 0), (1, 10, 0), (2, 8, 2), (20, 16, 0), (31, 16, 0), (32, 16, 0))
    rows = []
    for day, price, dividend in days:
        rows += [bar(day, price, price, 0.5, dividend=dividend), bar(day, 10, 10, 0.5, symbol=1)]
    fills = run(rows, passive=True)[2]["fill"][["day", "symbol", "shares"]].tolist()
    assert fills == [(1, 0, 500), (1, 1, 500), (2, 0, 125), (32, 0, -156.25), (32, 1, 250)]


@given(
    seed=st.integers(0, 10**6),
    min_fee=st.sampled_from([0, 1, 900]),
    whole_shares=st.booleans(),
    short=st.booleans(),
    passive=st.booleans(),
)
def test_cash_never_goes_negative_and_entries_explain_it(
    seed, min_fee, whole_shares, short, passive
):
    random = np.random.default_rng(seed)
    prices = 50 * np.exp(np.cumsum(random.normal(0, 0.25, (40, 2, 3)).reshape(80, 3), axis=0))
    rows = [
        bar(
            *(9 * day, prices[2 * day, symbol], prices[2 * day + 1, symbol]),
            random.choice([-1 / 3 if short else 0, 1 / 3]),
            symbol,
            dividend=random.choice([0, 0, 2.0]),
        )
        for day in range(40)
        for symbol in range(3)
        if random.random() < 0.8
    ]
    terms = {"min_fee": min_fee, "whole_shares": whole_shares, "cost_bps": 50, "borrow_rate": 0.3}
    ledger, equity, kinds = run(rows, passive, cash_rate=0.02, **terms)
    entries = np.concatenate(list(kinds.values()))
    cash = 10_000 + np.cumsum(np.bincount(entries["day"], entries["cash"]))
    assert cash.min() > -1e-6
    assert equity.min() >= 0
    assert ledger.cash == pytest.approx(cash[-1], abs=1e-6)
    shares = np.bincount(entries["symbol"] + 1, entries["shares"], minlength=4)[1:]
    assert ledger.positions["shares"] == pytest.approx(shares, abs=1e-6)
