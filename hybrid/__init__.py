"""Forecast with extreme learning machines, trade with a max-reward learner."""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from hybrid.version import __version__

if TYPE_CHECKING:
    from hybrid.agent.own import Agent, Observation, Outcome
    from hybrid.agent.tabular import MaxQLearning, MaxSarsa, QLearning, Sarsa
    from hybrid.backtesting import backtest
    from hybrid.config import Settings
    from hybrid.demo import demo_prices, run_demo
    from hybrid.environment import MarketEnv as MarketEnv
    from hybrid.errors import HybridError, InputError
    from hybrid.forecast.estimators import ELMEnsembleRegressor, ELMRegressor
    from hybrid.market.yahoo import fetch
    from hybrid.paper.account import Account, Step, open_account
    from hybrid.research.comparing import compare
    from hybrid.research.sweeping import sweep
    from hybrid.result import Result
    from hybrid.training import Model, load_model, predict, train
    from hybrid.verification import verify

# Each name loads on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "agent.own": ("Agent", "Observation", "Outcome"),
    "agent.tabular": ("MaxQLearning", "MaxSarsa", "QLearning", "Sarsa"),
    "backtesting": ("backtest",),
    "config": ("Settings",),
    "demo": ("demo_prices", "run_demo"),
    "environment": ("MarketEnv",),
    "errors": ("HybridError", "InputError"),
    "forecast.estimators": ("ELMEnsembleRegressor", "ELMRegressor"),
    "market.yahoo": ("fetch",),
    "paper.account": ("Account", "Step", "open_account"),
    "research.comparing": ("compare",),
    "research.sweeping": ("sweep",),
    "result": ("Result",),
    "training": ("Model", "load_model", "predict", "train"),
    "verification": ("verify",),
}

# MarketEnv is left out, so that `import *` and `help` work without the optional Gymnasium.
__all__ = [
    "Account",
    "Agent",
    "ELMEnsembleRegressor",
    "ELMRegressor",
    "HybridError",
    "InputError",
    "MaxQLearning",
    "MaxSarsa",
    "Model",
    "Observation",
    "Outcome",
    "QLearning",
    "Result",
    "Sarsa",
    "Settings",
    "Step",
    "__version__",
    "backtest",
    "compare",
    "demo_prices",
    "fetch",
    "load_model",
    "open_account",
    "predict",
    "run_demo",
    "sweep",
    "train",
    "verify",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"hybrid.{module}"), name)
    raise AttributeError(f"module 'hybrid' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
