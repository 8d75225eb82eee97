"""Settings, each declared once for flags, TOML files and Python keywords."""

import difflib
import math
import numbers
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import Field, asdict, dataclass, field, fields
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from hybrid.errors import SettingsError

T = TypeVar("T")
DateLike: TypeAlias = str | date

# The stages of a run. Runs that agree on the first two, and on the start, share their forecasts.
DATA, FORECAST, TRADER, SIZING, ACCOUNT = "data", "forecast", "trader", "sizing", "account"


def _setting(
    stage: str,
    default: T,
    meaning: str,
    within: tuple[float, float] | None = None,
    choices: tuple[str, ...] | None = None,
) -> T:
    rules = {"stage": stage, "meaning": meaning, "within": within, "choices": choices}
    return field(default=default, metadata=rules)


@dataclass(frozen=True, slots=True)
class Settings:
    """Every choice that shapes a result. Build one with `make_settings`."""

    date_order: str = _setting(
        DATA, "auto", "how to read a date like 01/02/2024", choices=("auto", "dmy", "mdy", "ymd")
    )
    decimal: str = _setting(
        DATA, "auto", "the decimal mark in price files", choices=("auto", "point", "comma")
    )
    dividends: str = _setting(
        DATA,
        "auto",
        "whether a Dividends column with no Adj Close is paid in cash or included in the prices",
        choices=("auto", "cash", "included"),
    )
    splits: str = _setting(
        DATA,
        "auto",
        "whether to mend splits that the source missed, or take only those stated",
        choices=("auto", "stated"),
    )
    extra_inputs: tuple[str, ...] = _setting(
        DATA, (), "your own columns in the price files to forecast from"
    )

    inputs: str = _setting(
        FORECAST,
        "varied",
        "what members see: a few varied inputs each, or all the last five closes",
        choices=("varied", "closes"),
    )
    members: int = _setting(FORECAST, 48, "ELMs in the ensemble", (1, 1000))
    hidden: int = _setting(FORECAST, 20, "hidden nodes in each member", (1, 5000))
    activation: str = _setting(
        FORECAST, "tanh", "the function of the hidden nodes", choices=("sigmoid", "tanh", "relu")
    )
    ridge: float = _setting(FORECAST, 50.0, "how hard a member's fit is shrunk", (1e-3, 1e9))
    refit_every: int = _setting(FORECAST, 10, "days between solves", (1, 1000))
    memory: int = _setting(FORECAST, 5000, "half-life of what members learn, in days", (1, 10**6))
    short_memory: int = _setting(FORECAST, 60, "the same for the forgetful members", (1, 10**6))
    mixing: str = _setting(
        FORECAST, "stack", "weigh members by their record, or equally", choices=("stack", "mean")
    )
    mix_memory: int = _setting(FORECAST, 5000, "half-life of that record, in days", (1, 10**6))
    mix_ridge: float = _setting(FORECAST, 4.0, "how hard the members' weights are shrunk", (0, 1e6))
    close_evidence: float = _setting(
        FORECAST, 0.5, "standard errors of skill that a member needs on the next close", (0, 100)
    )
    trade_evidence: float = _setting(
        FORECAST, 1.25, "the same on the return that can be traded", (0, 100)
    )
    prior_drift: float = _setting(
        FORECAST, 0.025, "the mean return assumed at first, in daily volatilities", (-1, 1)
    )
    prior_days: float = _setting(FORECAST, 2500.0, "days of evidence that this is worth", (1, 1e9))
    interval_memory: int = _setting(
        FORECAST, 500, "half-life of the errors that set the interval, in days", (1, 10**6)
    )
    signal: str = _setting(
        FORECAST,
        "trade",
        "the forecast that the trader sees: next open to the open after, or the next close",
        choices=("trade", "close"),
    )
    min_bars: int = _setting(FORECAST, 42, "bars that a symbol needs before it joins", (2, 10**4))
    warmup: int = _setting(
        FORECAST, 252, "days that only teach before trading may start", (2, 10**5)
    )
    freeze: bool = _setting(FORECAST, False, "stop all learning at the start date")
    seed: int = _setting(FORECAST, 0, "the same seed and bars give the same files", (0, 2**32 - 1))

    rule: str = _setting(
        TRADER, "max-q", "how the trader learns", choices=("q", "sarsa", "max-q", "max-sarsa")
    )
    reward: str = _setting(
        TRADER,
        "trade",
        "what a max-reward rule maximises: the open trade's running return, or one day's",
        choices=("trade", "daily"),
    )
    discount: float = _setting(TRADER, 0.5, "the weight of the next day's value", (0, 0.9999))
    learning_rate: float = _setting(TRADER, 0.0, "the step size; 0 means 1/visits", (0, 1))
    prior_visits: float = _setting(
        TRADER, 5000.0, "visits that the forecast's own word is worth; 0 starts at zeros", (0, 1e12)
    )
    exploration: float = _setting(
        TRADER, 0.1, "chance of a random action while learning; orders never explore", (0, 1)
    )
    passes: int = _setting(
        TRADER, 0, "passes over the steps before the start; 0 learns daily instead", (0, 10**4)
    )
    bins: int = _setting(TRADER, 25, "bins of the forecast", (1, 1000))
    bin_width: float = _setting(TRADER, 0.015, "their width, in daily volatilities", (1e-6, 100))
    agreement_bins: int = _setting(TRADER, 2, "bins of the members' votes", (1, 1001))
    lean: float = _setting(
        TRADER,
        0.05,
        "lean towards buy, in daily volatilities, until forecasts are trusted",
        (0, 100),
    )
    trust_at: float = _setting(
        TRADER, 0.03, "the IC, less two standard errors, that ends the lean", (1e-6, 1)
    )
    hurdle: float = _setting(
        TRADER, 0.7, "times its cost that a change of side must earn", (0, 1e3)
    )
    scaled_rewards: bool = _setting(TRADER, True, "measure rewards in volatilities")
    reward_limit: float = _setting(TRADER, 5.0, "the largest reward so measured", (0.1, 1e6))
    ties: str = _setting(
        TRADER, "hold", "what to do when both values are equal", choices=("hold", "random")
    )

    trade: tuple[str, ...] = _setting(SIZING, (), "trade only these symbols; the others only teach")
    allow_short: bool = _setting(SIZING, False, "sell means short, not flat")
    sizing: str = _setting(
        SIZING, "risk", "by forecast volatility, or 1/N of equity", choices=("risk", "equal")
    )
    target_volatility: float = _setting(
        SIZING, 0.12, "yearly volatility that risk sizing aims at", (1e-3, 10)
    )
    volatility_floor: float = _setting(
        SIZING, 0.03, "no symbol is sized as calmer than this, yearly", (1e-4, 10)
    )
    risk_memory: int = _setting(
        SIZING, 21, "days over which symbols' moving together is measured", (2, 10**6)
    )
    size_memory: int = _setting(
        SIZING, 4, "days over which volatility forecasts are smoothed for sizing", (1, 10**6)
    )
    diversify: float = _setting(
        SIZING, 1.0, "0 sizes by volatility alone; 1 also by moving with the rest", (0, 3)
    )
    max_weight: float = _setting(SIZING, 1.0, "largest share of equity in one symbol", (1e-6, 1))

    cash: float = _setting(ACCOUNT, 100_000.0, "opening cash", (1, 1e15))
    cost_bps: float = _setting(ACCOUNT, 5.0, "cost of each fill, in basis points", (0, 1000))
    min_fee: float = _setting(ACCOUNT, 0.0, "least cost of a fill, in cash", (0, 1e9))
    whole_shares: bool = _setting(ACCOUNT, False, "trade no fractions of a share")
    cash_rate: float = _setting(ACCOUNT, 0.0, "yearly interest on cash; 0.04 is 4%", (-0.1, 0.99))
    borrow_rate: float = _setting(ACCOUNT, 0.01, "yearly fee on the value of a short", (0, 10))
    rebalance_band: float = _setting(
        ACCOUNT, 0.2, "trade when a weight is off by this share of itself", (0, 0.99)
    )
    settle_after: int = _setting(
        ACCOUNT, 365, "calendar days without a bar before a holding is settled", (7, 10**5)
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(self, setting.name, _checked(setting, getattr(self, setting.name)))

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def decay_per_block(self, half_life: int) -> float:
        return math.pow(0.5, self.refit_every / half_life)


PRESETS = ("thesis",)

# What a run.toml holds besides settings.
_RUN_KEYS = ("start", "end", "sources", "run")


def make_settings(config: str | PathLike[str] | None = None, **given: Any) -> Settings:
    """Return settings from keywords, over a TOML file, over the preset that either names."""
    chosen = asked_for(config, given)
    preset = chosen.pop("preset", None)
    _refuse_unknown(chosen)
    if preset is None:
        return Settings(**chosen)
    if str(preset).lower() not in PRESETS:
        raise SettingsError(f"--preset must be {' or '.join(PRESETS)}, not {preset!r}.")
    chosen.setdefault("members", 5)
    return Settings(**_thesis(Settings(**chosen)) | chosen)


def asked_for(config: str | PathLike[str] | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that the keywords name, over those that the file does."""
    saved = {name: value for name, value in read_config(config).items() if name not in _RUN_KEYS}
    return saved | {name: value for name, value in given.items() if value is not None}


def _thesis(asked: Settings) -> dict[str, Any]:
    """Return the published rules and constants, with our reading of the rest."""
    return {
        "inputs": "closes",
        "hidden": 20,
        "activation": "sigmoid",
        "ridge": 1.0,
        "mixing": "mean",
        "prior_drift": 0.0,
        "prior_days": 1.0,
        "signal": "close",
        "reward": "daily",
        "discount": 0.9,
        "learning_rate": 0.01 if asked.rule.endswith("sarsa") else 0.1,
        "exploration": 0.1,
        "passes": 10,
        "prior_visits": 0.0,
        "bins": 1,
        "agreement_bins": asked.members + 1,  # one state for each count of up votes
        "lean": 0.0,
        "hurdle": 0.0,
        "scaled_rewards": False,
        "ties": "random",
        "allow_short": True,
        "sizing": "equal",
    }


def as_date(value: DateLike | None, name: str) -> date | None:
    """Return a day given as a date, a timestamp or YYYY-MM-DD."""
    if value is None:
        return None
    try:
        if isinstance(value, date):
            return date.fromordinal(value.toordinal())  # which pandas' NaT refuses
        return datetime.strptime(re.sub("[/.]", "-", str(value).strip()), "%Y-%m-%d").date()
    except ValueError:
        raise SettingsError(
            f"{flag(name)} must be a date like 2020-12-31, not {value!r}."
        ) from None


def flag(name: str) -> str:
    """Return a setting's name as the command spells it."""
    return "--" + name.replace("_", "-")


def read_config(path: str | PathLike[str] | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read the settings file {path}: {error.strerror}.") from error
    except ValueError as error:
        raise SettingsError(f"{path} is not a TOML file in UTF-8: {error}.") from error
    return {name.lower().replace("-", "_"): value for name, value in table.items()}


def _refuse_unknown(given: Mapping[str, Any]) -> None:
    known = [setting.name for setting in fields(Settings)]
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            fix = f"Did you mean {close[0]}?" if close else "`hybrid backtest --help` lists them."
            raise SettingsError(f"There is no setting named {name}. {fix}")


def _checked(setting: Field[Any], value: Any) -> Any:
    """Return the value in the setting's own type, or say why it does not fit."""

    def refusal(wanted: str) -> SettingsError:
        return SettingsError(f"{flag(setting.name)} must be {wanted}, not {value!r}.")

    if setting.type is bool:
        if value not in (True, False):
            raise refusal("true or false")
        return bool(value)
    if setting.type is str:
        choices = setting.metadata["choices"]
        if not isinstance(value, str) or value.lower() not in choices:
            raise refusal("one of " + ", ".join(choices))
        return value.lower()
    if setting.type in (int, float):
        low, high = setting.metadata["within"]
        whole = setting.type is int
        if (
            isinstance(value, bool)
            or not isinstance(value, numbers.Real)
            or not low <= float(value) <= high
            or (whole and value != math.floor(value))
        ):
            kind = "a whole number" if whole else "a number"
            raise refusal(f"{kind} from {low:,.15g} to {high:,.15g}")
        return int(float(value)) if whole else float(value)
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, Iterable) or not all(isinstance(name, str) for name in names):
        raise refusal("a list of names")
    return tuple(sorted({name.strip() for name in names} - {""}))
