"""Dates in any common spelling, as the exchange's own day."""

import datetime
import re

import numpy as np
import polars as pl

from hybrid.errors import DataError
from hybrid.market.quotes import Days, Floats, Mask

_EARLIEST = np.datetime64("1000-01-01")
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30")
_NO_DAY = np.datetime64("NaT", "D")
_SECONDS_A_DAY = 86_400

# How each month's name starts in English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTHS = {
    "jan": "jan|jän|ene|gen",
    "feb": "feb|fév|fev",
    "mar": "mar|mär|mrz|mrt|maa",
    "apr": "apr|avr|abr",
    "may": "may|mai|mag|mei",
    "jun": "jun|juin|giu",
    "jul": "jul|juil|lug",
    "aug": "aug|aoû|aou|ago",
    "sep": "sep|set",
    "oct": "oct|okt|out|ott",
    "nov": "nov",
    "dec": "dec|dez|déc|dic",
}

# Shapes of a date once its parts are joined by dashes, each with the orders it can be in.
_SHAPES = {
    r"^\d{4}-\d\d?-\d\d?$": {"ymd": "%Y-%m-%d"},
    r"^\d\d?-\d\d?-\d{4}$": {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y"},
    r"^\d\d?-\d\d?-\d\d?$": {"dmy": "%d-%m-%y", "mdy": "%m-%d-%y", "ymd": "%y-%m-%d"},
    r"^\d\d?-[a-z]{3}-\d{4}$": {"dmy": "%d-%b-%Y"},
    r"^\d\d?-[a-z]{3}-\d\d$": {"dmy": "%d-%b-%y", "ymd": "%y-%b-%d"},
    r"^[a-z]{3}-\d\d?-\d{4}$": {"mdy": "%b-%d-%Y"},
    r"^[a-z]{3}-\d\d?-\d\d$": {"mdy": "%b-%d-%y"},
    r"^\d{4}-[a-z]{3}-\d\d?$": {"ymd": "%Y-%b-%d"},
}

_TIME_OF_DAY = r"[t\s,]+\d\d?:\d\d.*$|\s\d{6}$"
_FILLERS = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th)\b|\bde\b|[年月日년월일]"
_IN_UTC = re.compile(r"\d(Z|\+00:?00| ?UTC)$")
_DATE_LIKE = re.compile(
    r"\d{1,4}([-/.])\s?\d\d?\1\s?\d{1,4}(?![\d.,])|\d{4}[年년]"
    r"|(\w+,? )?(\d{1,4}\W{0,2}[^\W\d]{3,9}|[^\W\d]{3,9}\W{1,2}\d\d?)\W{0,2}\d{2,4}\b"
    r"|((19|20)\d\d[01]\d[0-3]\d|\d{10}|\d{13})(\s|$)"
)


def looks_like_date(cell: str) -> bool:
    """Tell a dated row from a title, without deciding which day it is."""
    return _DATE_LIKE.match(cell) is not None


def read_dates(cells: pl.Series, order: str, origin: str) -> Days:
    """Return each cell's day, or NaT. `order` settles a date like 01/02/2024, unless "auto"."""
    if cells.dtype.is_numeric():
        return _from_numbers(cells.cast(pl.Float64).to_numpy())
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone == "UTC":
        return _from_utc(cells.dt.epoch("s").cast(pl.Float64).to_numpy())
    if isinstance(cells.dtype, pl.Datetime | pl.Date):
        return cells.dt.date().to_numpy()
    return _from_text(cells.cast(pl.String), order, origin)


def _from_text(cells: pl.Series, order: str, origin: str) -> Days:
    first = cells[0] or ""
    stamped = len(first) > len("2024-01-31")
    dates = cells.str.head(10) if stamped else cells
    days = dates.str.to_date("%Y-%m-%d", strict=False, cache=False).to_numpy()
    unread = ~(days >= _EARLIEST)  # 10-11-22 is not a day in the year 10
    if unread.any():
        days = days.copy()
        days[unread] = _from_other_spellings(cells.filter(unread), order, origin)
    if not (stamped and np.is_busday(days, "Sun").any()):
        return days
    # With no zone, an afternoon may be the close of a market that really trades on Sundays.
    evening = 12 if _IN_UTC.search(first) else 18
    hours = cells.str.extract(r"[T\s](\d\d):\d\d").cast(pl.Float64).to_numpy()
    return _trading_days(days, hours >= evening)


def _from_other_spellings(cells: pl.Series, order: str, origin: str) -> Days:
    text = cells.str.normalize("NFKC").str.to_lowercase().str.strip_chars(" \t'")
    text = text.str.replace(_TIME_OF_DAY, "")
    days = _from_numbers(text.cast(pl.Float64, strict=False).to_numpy())
    if text.str.contains(r"\pL").any():
        text = text.str.replace_all(_FILLERS, "${2} ")
        for month, starts in _MONTHS.items():
            text = text.str.replace(rf"(^|\PL)(?:{starts})\pL*", f"${{1}} {month} ")
    text = text.str.replace_all(r"\W+", "-").str.strip_chars("-")
    unsettled = []
    for shape, formats in _SHAPES.items():
        fits = text.str.contains(shape).fill_null(False).to_numpy()
        first, *others = formats.values()
        if fits.any() and (order in formats or not others):
            days[fits] = _parse(text.filter(fits), formats.get(order, first))
        elif fits.any():
            unsettled.append((np.flatnonzero(fits), formats))
    if unsettled:  # together: a spreadsheet reformats just the dates that it could read both ways
        readings = {
            name: np.concatenate([_parse(text.gather(at), forms[name]) for at, forms in unsettled])
            for name in ("dmy", "mdy", "ymd")
            if all(name in forms for _, forms in unsettled)
        }
        rows = np.concatenate([at for at, _ in unsettled])
        days[rows] = readings[_settle(readings, cells[int(rows.min())], origin)]
    return days


def _parse(text: pl.Series, form: str) -> Days:
    dates = text.str.to_date(form, strict=False)
    if "%y" in form:
        in_future = dates.dt.year() > datetime.date.today().year + 1
        dates = dates.dt.offset_by("-100y").zip_with(in_future.fill_null(False), dates)
    return dates.to_numpy()


def _settle(readings: dict[str, Days], example: str, origin: str) -> str:
    """Return the one order in which these dates make sense."""
    dated = {name: days[~np.isnat(days)] for name, days in readings.items()}
    most = max(len(days) for days in dated.values())
    fitting = [name for name, days in dated.items() if len(days) == most]
    if not most:
        return fitting[0]
    # Any two-digit day could be a year, but read as one it scatters the rows over decades.
    best = min(fitting, key=lambda name: np.ptp(dated[name]))
    rival = {"dmy": "mdy", "mdy": "dmy"}.get(best)
    if rival in fitting and not np.array_equal(dated["dmy"], dated["mdy"]):
        raise DataError(
            f"{origin} has ambiguous dates: in {example!r} and the rest, either the day or the "
            "month could come first. Say which with --date-order dmy or --date-order mdy."
        )
    return best


def _from_numbers(numbers: Floats) -> Days:
    """Read 20240131, spreadsheet serial numbers, or Unix times from seconds to nanoseconds."""
    known = np.abs(numbers) < 1e19
    size = float(np.median(np.abs(numbers[known]))) if known.any() else 0.0
    if size < 1_000:
        return np.full(len(numbers), _NO_DAY)
    if size < 100_000:
        return _after(_SPREADSHEET_EPOCH, numbers)
    if size < 10_000_000:
        return np.full(len(numbers), _NO_DAY)
    if 17_000_000 < size < 22_000_000:
        digits = pl.Series(numbers).cast(pl.Int64, strict=False).cast(pl.String)
        return _parse(digits, "%Y%m%d").copy()
    if (numbers[known] >= 1e12).all():  # since 2001, where the unit may change between rows
        seconds = numbers / 1000 ** ((np.log10(np.where(known, numbers, np.nan)) - 9) // 3)
        if (seconds[known] < 3e9).all():
            return _from_utc(seconds)
    while size > 1e10:
        size, numbers = size / 1000, numbers / 1000
    return _from_utc(numbers)


def _from_utc(seconds: Floats) -> Days:
    n_days = np.where(np.isfinite(seconds), seconds, np.nan) / _SECONDS_A_DAY
    return _trading_days(_after(np.datetime64("1970-01-01"), n_days), n_days % 1 >= 0.5)


def _trading_days(days: Days, late: Mask) -> Days:
    """Move bars stamped late in the day to the next, if most weeks run Sunday to Thursday."""
    sundays, fridays = (np.is_busday(days[late], day).sum() for day in ("Sun", "Fri"))
    return days + late.astype("timedelta64[D]") if sundays > 4 * fridays else days


def _after(epoch: np.datetime64, n_days: Floats) -> Days:
    in_range = np.where(np.abs(n_days) < 200_000, np.floor(n_days), np.nan)
    days: Days = epoch + in_range.astype("timedelta64[D]")
    return days
