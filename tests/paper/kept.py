"""The files kept of each format version, and what is asked of them."""

import shutil
from pathlib import Path

import hybrid

KEPT = Path(__file__).parent / "formats"


def observe(folder, scratch):
    """Return what the files hold, and what they make of the later bars kept beside them."""
    model, prices = hybrid.load_model(folder / "model.joblib"), folder / "prices"
    account = hybrid.open_account(shutil.copy(folder / "account.db", scratch), model)
    stored = account.status()
    account.step(prices)
    forecasts, result = model.predict(prices), account.result()
    return {
        "stored_cash": [stored["cash"]],
        "stored_shares": list(stored["positions"].values()),
        "forecast_return": list(forecasts["forecast_return"]),
        "forecast_volatility": list(forecasts["forecast_volatility"]),
        "equity": list(result.equity["equity"]),
        "benchmark": list(result.equity["benchmark"]),
    }
