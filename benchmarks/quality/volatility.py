"""Our volatility forecast beside an EWMA and a walk-forward GARCH(1,1), by log(v) + r²/v."""

from pathlib import Path

import numpy as np
import pandas as pd
from arch import arch_model

REFIT_EVERY = 252


def rival_variances(file: Path) -> pd.DataFrame:
    """Return by date the next log return and each rival's forecast of its variance."""
    prices = pd.read_csv(file, index_col="Date", parse_dates=True)
    returns = np.log(prices["Adj Close"].fillna(prices["Close"])).diff().dropna()
    ewma = (returns**2).ewm(alpha=0.06, adjust=False).mean()
    garch = pd.Series(np.nan, returns.index)
    model = arch_model(100 * returns, mean="Zero", vol="GARCH", p=1, q=1, rescale=False)
    for known in range(REFIT_EVERY, len(returns), REFIT_EVERY):
        fit = model.fit(last_obs=known, disp="off", show_warning=False)
        ahead = fit.forecast(horizon=1, start=known).variance.iloc[:REFIT_EVERY, 0]
        garch.loc[ahead.index] = ahead / 100**2
    table = pd.DataFrame({"next": returns.shift(-1), "ewma": ewma, "garch": garch})
    return table.rename_axis("date").reset_index().assign(symbol=file.stem)


def loss_gaps(decisions: pd.DataFrame, rivals: pd.DataFrame) -> tuple[float, float]:
    """Return our mean loss less the EWMA's and less GARCH's, on the rows that all three have."""
    rows = decisions.merge(rivals, on=["date", "symbol"]).dropna()

    def loss(variance: pd.Series) -> float:
        return float((np.log(variance) + rows["next"] ** 2 / variance).mean())

    ours = loss(rows["forecast_volatility"] ** 2)
    return ours - loss(rows["ewma"]), ours - loss(rows["garch"])
