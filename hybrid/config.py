"""Settings, each declared once for flags, TOML files and Python keywords."""

import difflib
import math
import numbers
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import Field, asdict, dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from hybrid.errors import SettingsError

T = TypeVar("T")

# The stages of a run. Runs that agree on one stage and all before it share that stage's result.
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
        DATA, "auto", "how to read a date like 01/02/2024", choices=("auto", "dmy", "mdy")
    )
    decimal: str = _setting(
        DATA, "auto", "the decimal mark in price files", choices=("auto", "point", "comma")
    )
    extra_inputs: tuple[str, ...] = _setting(
        DATA, (), "your own columns in the price files to forecast from"
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(self, setting.name, _checked(setting, getattr(self, setting.name)))

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


PRESETS: dict[str, dict[str, Any]] = {}


def make_settings(config: str | PathLike[str] | None = None, **given: Any) -> Settings:
    """Return settings from keywords, over a TOML file, over the preset that either names."""
    chosen = _read_config(Path(config)) if config is not None else {}
    chosen |= {name: value for name, value in given.items() if value is not None}
    _refuse_unknown(chosen)
    return Settings(**chosen)


def flag(name: str) -> str:
    """Return a setting's name as the command spells it."""
    return "--" + name.replace("_", "-")


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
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
