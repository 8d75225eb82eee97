"""Made-up markets: our Sharpe as a share of that of a trader who knows the signal."""

from collections.abc import Callable

import numpy as np
from joblib import Parallel, delayed

import hybrid
from benchmarks.markdown import print_table
from hybrid.history import load_history
from hybrid.report.performance import Line
from hybrid.trading.ledger import Ledger
from tests import made_up

SYMBOLS, DAYS = 10, 5000
SETTINGS = hybrid.Settings(sizing="equal")

# Formulas that played no part in choosing the defaults.
UNSEEN_LINEAR = {
    "two-week reversal": lambda day, z: -z[:10].sum(axis=0) / np.sqrt(10),
    "the day before last": lambda day, z: z[1],
}
UNSEEN_NON_LINEAR = {
    "day times size of the day before": lambda day, z: z[0] * (np.abs(z[1]) - 0.75) / 0.62,
    "product plus size": lambda day, z: 0.7 * z[1] * z[2] - 1.1 * (np.abs(z[0]) - 0.75),
}
UNSEEN_CHANGING = {
    "two days, every 5 years": lambda day, z: (z[0] + z[1]) * 0.707 * (-1) ** (day // 1250),
}
KINDS = {
    "Linear": (0.90, made_up.LINEAR, UNSEEN_LINEAR),
    "Non-linear": (0.65, made_up.NON_LINEAR, UNSEEN_NON_LINEAR),
    "Changing sign": (0.65, made_up.CHANGING, UNSEEN_CHANGING),
}


def report(seeds: int) -> list[str]:
    """Print the tables, and return the targets missed."""
    missed, rows = [], []
    for kind, (target, tuned_on, unseen) in KINDS.items():
        means = []
        for name, formula in (tuned_on | unseen).items():
            runs = Parallel(-1)(delayed(_against_oracle)(formula, seed) for seed in range(seeds))
            ours, best = np.array(runs).T
            share = ours / best
            means.append(share.mean())
            label = name + (" (unseen)" if name in unseen else "")
            spread = f"{share.min():.0%} to {share.max():.0%}"
            rows.append((kind, label, f"{best.mean():.2f}", f"{share.mean():.0%}", spread))
        rows.append(
            (f"**{kind}**", f"**all; target {target:.0%}**", "", f"**{np.mean(means):.0%}**", "")
        )
        if np.mean(means) < target:
            missed.append(f"{kind} signals")
    print_table(("Signal", "Formula", "Best Sharpe", "Our share", "Over seeds"), rows)

    runs = Parallel(-1)(delayed(_without_signal)(seed) for seed in range(4 * seeds))
    gaps, selling = np.array(runs).T
    print(
        f"No signal, {len(gaps)} markets: Sharpe {gaps.min():+.3f} to {gaps.max():+.3f} from "
        f"always-long, out of the market on at most {selling.max():.1%} of days.\n"
    )
    return missed + ["no signal"] * bool(np.abs(gaps).max() > 0.05)


def _against_oracle(formula: Callable, seed: int) -> tuple[float, float]:
    market = made_up.market(SYMBOLS, DAYS, seed, formula)
    ours = hybrid.backtest(market.frames, sizing="equal").summary["strategy"]["sharpe"]
    # The oracle gets whichever band around its costs does best in hindsight.
    return ours, max(_oracle(market, band) for band in (0, 0.25, 0.5, 0.75, 1, 1.5))


def _oracle(market: made_up.Market, band: float) -> float:
    """Return the Sharpe of changing sides when the true mean return exceeds `band` costs."""
    history = load_history(market.frames, SETTINGS, end=None, data_dir="", offline=True)
    clear = market.expected.abs() > band * SETTINGS.cost_bps / 10_000
    long = (market.expected > 0).astype(float).where(clear).ffill().fillna(1).to_numpy()
    bars = history.panel.bars
    trading = bars["day"] >= history.first_day(SETTINGS, None)
    weights = long.ravel()[trading] / SYMBOLS
    closings, _ = Ledger.new(SETTINGS.cash).step(bars[trading], weights, SETTINGS)
    line = Line.of(closings["day"].astype("M8[D]"), closings["equity"], 0.0, 0.0)
    return float(line.returns.mean() / line.returns.std(ddof=1) * np.sqrt(line.bars_per_year))


def _without_signal(seed: int) -> tuple[float, float]:
    market = made_up.market(SYMBOLS, DAYS, seed, correlation=(0, 0.2, 0.4, 0.6)[seed % 4])
    result = hybrid.backtest(market.frames, sizing="equal")
    gap = result.summary["strategy"]["sharpe"] - result.summary["always_long"]["sharpe"]
    return gap, float((result.decisions["action"] == "sell").mean())
