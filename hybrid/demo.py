"""The whole system, offline, on the S&P 500 and NASDAQ daily bars that the arch package ships."""

import importlib.util
from os import PathLike
from pathlib import Path

from hybrid.backtesting import backtest
from hybrid.errors import HybridError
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


def run_demo(out: str | PathLike[str], *, progress: bool = False) -> Result:
    """Train, save and reload a model, and backtest the whole history, all into `out`."""
    model = Path(out) / "model.joblib"
    train(demo_prices(), model=model, end=LAST_MONTH_STARTS, progress=progress)
    load_model(model)
    return backtest(demo_prices(), out=out, progress=progress)
