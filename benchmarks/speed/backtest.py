"""A whole backtest, from start-up to written files, beside hpelm feeding PyBroker."""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.speed.processes import HYBRID, seconds
from benchmarks.speed.timing import Row
from tests import made_up

DAYS = 6000
SIZE = ("--members", 32, "--hidden", 64, "--refit-every", 21)
PEER = Path(__file__).with_name("peer_program.py")


def measure() -> list[Row]:
    return [_compare(10, peer_repeats=2), _compare(90, peer_repeats=1)]


def _compare(symbols: int, peer_repeats: int) -> Row:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prices = made_up.market(symbols, DAYS, dividends=True).save(folder / "prices")
        call = (*HYBRID, "backtest", prices, "--no-report", *SIZE, "--out", folder / "ours")
        ours = seconds(*call, repeats=5)
        call = (sys.executable, PEER, prices, folder / "peer")
        peer = min(
            seconds(*call, repeats=peer_repeats, OPENBLAS_NUM_THREADS=threads) for threads in "12"
        )
        fills = {}
        for side in ("ours", "peer"):
            assert len(pd.read_csv(folder / side / "equity.csv")) > DAYS - 260
            fills[side] = len(pd.read_csv(folder / side / "fills.csv"))
            assert fills[side] > symbols
    work = f"`hybrid backtest`, 32 x 64 nodes, {symbols} symbols x {DAYS:,} days"
    note = f"{fills['ours']:,} fills beside {fills['peer']:,}"
    return Row(work, "hpelm and PyBroker", ours, peer, note)
