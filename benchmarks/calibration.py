"""How often the verdict claims an edge that is not there, and how often it finds one that is.

    python -m benchmarks.calibration [--markets 200]

Every market has five symbols and twelve years. Exits with status 1 if a target is missed.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from scipy.stats import binom

from hybrid.backtesting import forecast_all
from hybrid.config import Settings
from hybrid.history import load_history
from hybrid.report.verdict import LEVEL
from hybrid.research.trials import Trial, run_trial
from tests import made_up

SYMBOLS, DAYS = 5, 12 * 252
MOST_FALSE_ALARMS, LEAST_POWER = 0.07, 0.90
DEFAULT = Settings()
FREE = replace(DEFAULT, cost_bps=0, borrow_rate=0)  # so that costs hide no false alarm


def steep(seed):
    """Return a market that gains 25% a year however calm or wild it is, so calm days look best."""
    market = made_up.market(SYMBOLS, DAYS, seed, drift=0)
    for frame in market.frames.values():
        prices = frame.columns.drop("Volume")
        frame[prices] = frame[prices].mul(1.25 ** (np.arange(DAYS) / 252), axis=0)
    return market


def staggered(seed):
    """Return symbols that move almost as one, and join a year apart."""
    market = made_up.market(SYMBOLS, DAYS, seed, correlation=0.9)
    frames = {name: frame[252 * n :] for n, (name, frame) in enumerate(market.frames.items())}
    return replace(market, frames=frames)


RANDOM_WALKS = {
    "Rising": partial(made_up.market, SYMBOLS, DAYS),
    "Steep": steep,
    "Falling": partial(made_up.market, SYMBOLS, DAYS, drift=-0.025),
    "Correlated": staggered,
}


def fixed(condition, **changes):
    buys = condition.over("symbol").fill_null(True)
    return Trial(replace(FREE, **changes), lambda table: table.select(buys).to_numpy().ravel())


def traders_without_skill():
    volatility, move = pl.col("forecast_volatility"), pl.col("close_return")
    usual = volatility.cum_sum() / volatility.cum_count()
    return {
        "Default settings": Trial(DEFAULT),
        "Q-learning, no lean": Trial(replace(FREE, rule="q", lean=0)),
        "The same, shorting": Trial(replace(FREE, rule="q", lean=0, allow_short=True)),
        "Long when calm": fixed(volatility < usual, sizing="equal"),
        "Long when wild": fixed(volatility > usual, sizing="equal"),
        "Follows the month's trend": fixed(move.rolling_sum(21) > 0, allow_short=True),
        "Against the year's trend": fixed(move.rolling_sum(252) < 0),
        "Long but after a crash": fixed(move > -3 * volatility.shift(), sizing="equal"),
    }


def traders_with_skill(market):
    def knowing(decisions):
        days = market.expected.index.get_indexer(decisions["date"].to_numpy())
        symbols = market.expected.columns.get_indexer(decisions["symbol"].to_list())
        return market.expected.to_numpy()[days, symbols] > 0

    return {
        "Default settings": Trial(DEFAULT),
        "Knows the signal": Trial(DEFAULT, knowing),
    }


def verdicts(market, traders):
    history = load_history(market.frames, DEFAULT, end=None, data_dir="data", offline=True)
    first_day = history.first_day(DEFAULT, None)
    forecasts = forecast_all(history.panel, first_day, DEFAULT)
    return {
        name: run_trial(history, forecasts, first_day, trial).summary["verdict"]
        for name, trial in traders.items()
    }


def on_random_walk(kind, seed):
    return verdicts(RANDOM_WALKS[kind](seed), traders_without_skill())


def on_planted_signal(formula, seed):
    market = made_up.market(SYMBOLS, DAYS, seed, made_up.LINEAR[formula], ic=0.1)
    return verdicts(market, traders_with_skill(market))


def measure(title, job, columns, markets):
    """Print a Markdown table of how often `edge` is true, and return those rates by trader."""
    rates, cells = {}, {}
    for column in columns:
        found = Parallel(-1)(delayed(job)(column, seed) for seed in range(markets))
        for trader in found[0]:
            edge = np.mean([one[trader]["edge"] for one in found])
            significant = np.mean([one[trader]["p_value"] <= LEVEL for one in found])
            rates.setdefault(trader, []).append(edge)
            cells.setdefault(trader, []).append(f"{edge:.1%} ({significant:.1%})")
    print(f"\n{title}, {markets} markets a cell. In brackets, how often p is at most {LEVEL}.\n")
    print(f"| Trader | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for trader, row in cells.items():
        print(f"| {trader} | {' | '.join(row)} |", flush=True)
    return rates


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--markets", type=int, default=200, help="random walks of each kind")
    parser.add_argument("--only", choices=("false-alarms", "power"))
    arguments, met = parser.parse_args(), []
    if arguments.only != "power":
        rates = measure("False alarms", on_random_walk, RANDOM_WALKS, arguments.markets)
        rising, cells = rates["Default settings"][0], np.ravel(list(rates.values()))
        # What the worst of so many cells would pass one time in twenty, were each truly at 5%.
        chance = binom.isf(LEVEL / len(cells), arguments.markets, LEVEL) / arguments.markets
        print(f"\nDefault, rising: {rising:.1%}. The target is at most {MOST_FALSE_ALARMS:.0%}.")
        print(f"Worst cell: {cells.max():.1%}. Chance alone explains up to {chance:.1%}.")
        met += [rising <= MOST_FALSE_ALARMS, cells.max() <= chance]
    if arguments.only != "false-alarms":
        markets = max(arguments.markets // len(made_up.LINEAR), 1)
        rates = measure("A planted IC of 0.1", on_planted_signal, made_up.LINEAR, markets)
        power = np.mean(rates["Default settings"])
        print(f"\nDefault settings: {power:.1%}. The target is at least {LEAST_POWER:.0%}.")
        met.append(power >= LEAST_POWER)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
