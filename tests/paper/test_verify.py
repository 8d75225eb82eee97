from dataclasses import replace

import numpy as np
import pytest

import hybrid
from hybrid.market import sources
from hybrid.model import Learner
from hybrid.paper.book import Book
from hybrid.trading.ledger import Ledger
from tests.paper.desk import SMALL, Desk, frames


def failures(**settings):
    checks = hybrid.verify(frames(2), **SMALL | settings)
    return {check.claim.split()[0] for check in checks if not check.passed}


def test_sound_code_passes_on_ragged_prices(tmp_path, command):
    prices = frames()
    Desk(tmp_path, prices | {"S01": prices["S01"][120:], "S02": prices["S02"][:-2]}).publish()
    run = command("verify", "./prices", "--warmup", 60, "--preset", "thesis", "--trade", "S00,S01")
    assert (run.status, run.out.count("ok  "), run.err) == (0, 7, "")


def test_peek_at_the_next_close_fails_the_command(tmp_path, command, monkeypatch):
    observe = Learner.observe

    def peeking(self, panel, *rest):
        signals = observe(self, panel, *rest)
        signals.forecasts["next_return"][:-1] = signals.forecasts["close_return"][1:]
        return signals

    monkeypatch.setattr(Learner, "observe", peeking)
    Desk(tmp_path, frames(1)).publish()
    run = command("verify", "./prices", "--warmup", 60, "--members", 4)
    assert (run.status, run.out.count("FAILED"), "decisions.csv" in run.out) == (1, 7, True)


def test_repair_that_uses_later_bars_is_found(monkeypatch):
    checked_bars = sources.checked_bars

    def capped(quotes, settings):
        bars = checked_bars(quotes, settings)
        return replace(bars, volume=np.minimum(bars.volume, np.median(bars.volume)))

    monkeypatch.setattr(sources, "checked_bars", capped)
    assert "Cutting" in failures(members=32, mixing="mean")


def test_fill_at_a_price_that_knows_the_close_is_found(monkeypatch):
    step = Ledger.step

    def lucky(self, bars, *rest):
        bars = bars.copy()
        bars["open"] = np.minimum(bars["open"], bars["low"])
        return step(self, bars, *rest)

    monkeypatch.setattr(Ledger, "step", lucky)
    assert failures(rebalance_band=0) == {"Rewriting"}


def test_state_lost_between_daily_runs_is_found(monkeypatch):
    restored = Book.restored

    def forgetful(plain):
        book = restored(plain)
        book.engine.strategy.positions["ordered"] = False
        return book

    monkeypatch.setattr(Book, "restored", forgetful)
    (failed,) = [check for check in hybrid.verify(frames(2), **SMALL) if not check.passed]
    assert "daily runs" in failed.claim


def test_too_few_days_are_refused():
    with pytest.raises(hybrid.InputError, match="Start earlier"):
        hybrid.verify(frames(1), warmup=198)
