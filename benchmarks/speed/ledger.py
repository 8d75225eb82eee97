"""The ledger, turning wanted weights into fills and equity, beside vectorbt."""

import numpy as np
import pandas as pd
import vectorbt

from benchmarks.speed.timing import Row, best_of
from hybrid import Settings
from hybrid.history import load_history
from hybrid.trading.ledger import Ledger
from tests import made_up

SYMBOLS, DAYS = 100, 5000


def measure() -> list[Row]:
    frames = made_up.market(SYMBOLS, DAYS).frames
    settings = Settings(rebalance_band=0)
    bars = load_history(frames, settings, end=None, data_dir="", offline=True).panel.bars
    opens, closes = (
        pd.DataFrame({name: frame[column] for name, frame in frames.items()})
        for column in ("Open", "Close")
    )
    weights = np.random.default_rng(0).integers(2, size=(DAYS, SYMBOLS)) / SYMBOLS
    targets = pd.DataFrame(weights, opens.index, opens.columns).shift()
    equity = {}

    def ours() -> None:
        closings, _ = Ledger.new(settings.cash).step(bars, weights.ravel(), settings)
        equity["ours"] = closings["equity"]

    def peer() -> None:
        portfolio = vectorbt.Portfolio.from_orders(
            closes,
            targets,
            size_type="targetpercent",
            price=opens,
            fees=settings.cost_bps / 10_000,
            init_cash=settings.cash,
            cash_sharing=True,
        )
        equity["peer"] = portfolio.value().to_numpy()

    times = best_of(ours, 10), best_of(peer, 5)
    gap = np.abs(equity["ours"] - equity["peer"]).max()
    assert gap < 0.01, gap
    work = f"Ledger, {SYMBOLS} symbols x {DAYS:,} bars"
    return [Row(work, "vectorbt", *times, "equity agrees to the cent")]
