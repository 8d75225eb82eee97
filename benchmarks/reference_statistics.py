"""Check the report's statistics against published values, on real prices.

    python -m benchmarks.reference_statistics DATA

DATA holds published/dji_2009_2020.csv and daily/BTC-USD.csv.
"""

import argparse
import math
import sys
from pathlib import Path

import numpy as np

from hybrid.config import Settings
from hybrid.market.sources import load_bars
from hybrid.report.performance import Line
from hybrid.report.statistics import Sharpe
from hybrid.research.overfitting import deflated_sharpe


def buy_and_hold(path, start, end):
    """Return the figures of holding from the close of `start`, as the published ones do."""
    (bars,) = load_bars(path, Settings())
    held = (bars.days >= np.datetime64(start)) & (bars.days <= np.datetime64(end))
    line = Line.of(bars.days[held], bars.close[held], deposits=0.0, cash_rate=0.0)
    return line.figures() | {"bars_per_year": line.bars_per_year}


def checks(data):
    """Yield a name, our figure, the published one and the room for its rounding."""
    dow = buy_and_hold(data / "published/dji_2009_2020.csv", "2016-01-04", "2020-05-12")
    # From the FinRL ensemble paper. It annualises by 252 bars, and these years have fewer.
    yield "Dow Jones, total return", dow["total_return"], 0.3858, 1e-4
    yield "Dow Jones, volatility", dow["volatility"], 0.2006, 2e-4
    yield "Dow Jones, Sharpe", dow["sharpe"], 0.475, 1e-3
    yield "Dow Jones, worst drawdown", dow["max_drawdown"], -0.3709, 1e-4

    bitcoin = buy_and_hold(data / "daily/BTC-USD.csv", "2018-12-31", "2019-12-31")
    yield "Bitcoin in 2019, bars a year", bitcoin["bars_per_year"], 365, 0.5
    yield "Bitcoin in 2019, Sharpe", bitcoin["sharpe"], 1.30, 5e-3

    winner = Sharpe(2.5 / math.sqrt(250), bars=1250, skew=-3, kurtosis=10)
    yield "Deflated Sharpe ratio", deflated_sharpe(winner, 100, 0.5 / 250), 0.9004, 5e-5


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    agreed = []
    for name, ours, published, room in checks(parser.parse_args().data):
        agreed.append(abs(ours - published) <= room)
        print(f"{'ok' if agreed[-1] else 'WRONG':<6}{name:<32}{ours:>10.4f}  published {published}")
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
