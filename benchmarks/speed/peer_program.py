"""The backtest that a user could assemble: hpelm's incremental ELMs feeding PyBroker.

    python peer_program.py PRICES_FOLDER OUT_FOLDER

It does less than `hybrid backtest`: one output, no mixing, trader, interval, baselines or verdict.
"""

import sys
from pathlib import Path

import hpelm
import numpy as np
import pandas as pd

MEMBERS, HIDDEN, INPUTS, REFIT_EVERY, WARMUP = 32, 64, 20, 21, 252


def walk_forward(inputs: np.ndarray, targets: np.ndarray, block: int, lag: int) -> np.ndarray:
    """Return the members' mean forecast. An outcome is known `lag` rows after its own."""
    forecasts = np.zeros(len(inputs), np.float32)
    for _ in range(MEMBERS):
        machine = hpelm.ELM(inputs.shape[1], targets.shape[1], precision="single", norm=1000.0)
        machine.add_neurons(HIDDEN, "tanh")
        net = machine.nnet  # skips the checks and copies of the public calls
        for stop in range(block, len(inputs), block):
            known = slice(max(stop - block - lag, 0), stop - lag)
            net.add_batch(inputs[known], targets[known])
            net.solve()
            forecasts[stop : stop + block] += net._predict(inputs[stop : stop + block])[:, 0]
    return forecasts / MEMBERS


def main(prices: Path, out: Path) -> None:
    import pybroker

    frames = {
        file.stem: pd.read_csv(file, parse_dates=["Date"]) for file in sorted(prices.iterdir())
    }
    log_close = np.log(pd.DataFrame({name: frame["Adj Close"] for name, frame in frames.items()}))
    scale = log_close.diff().pow(2).ewm(alpha=0.06).mean().pow(0.5)
    spans = [*range(1, 11), 15, 21, 30, 42, 63, 84, 126, 168, 210, 252]
    scaled = [log_close.diff(span) / (scale * span**0.5) for span in spans]
    inputs = np.nan_to_num(np.stack(scaled, axis=-1, dtype=np.float32)).reshape(-1, INPUTS)
    targets = np.nan_to_num((-log_close.diff(-1) / scale).to_numpy(np.float32)).reshape(-1, 1)
    forecasts = walk_forward(inputs, targets, REFIT_EVERY * len(frames), len(frames))

    bars = pd.concat(frames, names=["symbol", None]).reset_index(0).rename(columns=str.lower)
    bars["forecast"] = forecasts.reshape(-1, len(frames)).T.ravel()
    pybroker.register_columns("forecast")
    pybroker.disable_logging()

    def trade(context) -> None:
        forecast = context.forecast[-1]
        if context.long_pos():
            if forecast < -0.05:
                context.sell_all_shares()
        elif forecast > 0:
            context.buy_shares = context.calc_target_shares(1 / len(frames))

    config = pybroker.StrategyConfig(fee_mode=pybroker.FeeMode.ORDER_PERCENT, fee_amount=0.05)
    strategy = pybroker.Strategy(bars, bars["date"].min(), bars["date"].max(), config)
    strategy.add_execution(trade, list(frames))
    result = strategy.backtest(warmup=WARMUP, calc_bootstrap=False)
    out.mkdir(exist_ok=True)
    result.portfolio.to_csv(out / "equity.csv")
    result.orders.to_csv(out / "fills.csv")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
