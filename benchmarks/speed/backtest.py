"""A whole backtest, from start-up to written files, beside hpelm feeding PyBroker."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.speed.processes import HYBRID, run
from benchmarks.speed.timing import Row, in_turns
from tests import made_up

DAYS = 6000
SIZE = ("--members", 32, "--hidden", 64, "--refit-every", 21)
PEER = Path(__file__).with_name("peer_program.py")


def measure() -> list[Row]:
    return [_compare(10, rounds=5), _compare(90, rounds=3)]


def _compare(symbols: int, rounds: int) -> Row:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prices = made_up.market(symbols, DAYS, dividends=True).save(folder / "prices")
        call = (*HYBRID, "backtest", prices, "--no-report", *SIZE, "--out", folder / "ours")
        peer_call = (sys.executable, PEER, prices, folder / "peer")
        peers = [partial(run, *peer_call, OPENBLAS_NUM_THREADS=threads) for threads in "12"]
        ours, *theirs = in_turns([partial(run, *call), *peers], rounds)
        fills = {}
        for side in ("ours", "peer"):
            assert len(pd.read_csv(folder / side / "equity.csv")) > DAYS - 260
            fills[side] = len(pd.read_csv(folder / side / "fills.csv"))
            assert fills[side] > symbols
    work = f"`hybrid backtest`, 32 x 64 nodes, {symbols} symbols x {DAYS:,} days"
    note = f"{fills['ours']:,} fills beside {fills['peer']:,}"
    return Row(work, "hpelm and PyBroker", ours, min(theirs), note)
