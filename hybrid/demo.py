"""The whole system, offline, on the S&P 500 and NASDAQ daily bars that the arch package ships."""

import importlib.util
from os import PathLike
from pathlib import Path

import numpy as np

from hybrid.backtesting import backtest
from hybrid.errors import HybridError
from hybrid.files import replacing
from hybrid.paper.account import Step, open_account
from hybrid.result import Result
from hybrid.training import load_model, train

LAST_MONTH_STARTS = "2018-11-30"


def demo_prices() -> list[Path]:
    """Return the files of the two indices, 1999 to 2018, to use as sources."""
    spec = importlib.util.find_spec("arch")  # importing arch would take longer than the demo
    if spec is None or spec.origin is None:
        raise HybridError("The demo's prices come with the arch package. Run `pip install arch`.")
    data = Path(spec.origin).parent / "data"
    return [data / index / f"{index}.csv.gz" for index in ("sp500", "nasdaq")]


def run_demo(out: str | PathLike[str], *, progress: bool = False) -> tuple[Result, Step]:
    """Train and save a model, backtest the whole history, and paper-trade the last month.

    Everything is written to `out`. Return the backtest and the paper account's last step.
    """
    model, paper = Path(out) / "model.joblib", Path(out) / "paper"
    train(demo_prices(), model=model, end=LAST_MONTH_STARTS, progress=progress)
    result = backtest(demo_prices(), out=out, progress=progress)
    # The demo's account is always a new one, and takes the place of an earlier demo's.
    with replacing(paper / "account.db") as draft:
        account = open_account(draft, load_model(model))
        for day in np.arange(LAST_MONTH_STARTS, "2019-01-01", dtype="M8[D]"):
            if np.is_busday(day):
                step = account.step(as_of=str(day))
        account.result().save(paper)
    return result, step
