"""When exchanges are open, from exchange_calendars, which is imported on first use."""

import datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

# Closing auctions and delayed feeds both run past the bell.
CLOSE_MARGIN = datetime.timedelta(minutes=40)
LONGEST_BREAK = datetime.timedelta(days=12)  # between two bars, over an exchange's holidays

# Each calendar with Yahoo's codes for the exchanges that keep it, and their symbols' suffixes.
_EXCHANGES = {
    "XNYS": "NYQ NMS NGM NCM ASE PCX BTS PNK SNP DJI NIM NYSE NASDAQ",
    "XTSE": "TOR VAN .TO",
    "XMEX": "MEX .MX",
    "BVMF": "SAO .SA",
    "XLON": "LSE IOB FGI .L",
    "XDUB": "ISE .IR",
    "XETR": "GER .DE",
    "XFRA": "FRA .F",
    "XPAR": "PAR .PA",
    "XAMS": "AMS .AS",
    "XBRU": "BRU .BR",
    "XLIS": "LIS .LS",
    "XMAD": "MCE .MC",
    "XMIL": "MIL .MI",
    "XSWX": "EBS .SW",
    "XWBO": "VIE .VI",
    "XSTO": "STO .ST",
    "XOSL": "OSL .OL",
    "XCSE": "CPH .CO",
    "XHEL": "HEL .HE",
    "XWAR": "WSE .WA",
    "XIST": "IST .IS",
    "XTAE": "TLV .TA",
    "XJSE": "JNB .JO",
    "XBOM": "BSE NSI .BO .NS",
    "XSES": "SES .SI",
    "XHKG": "HKG .HK",
    "XSHG": "SHH SHZ .SS .SZ",
    "XTAI": "TAI TWO .TW .TWO",
    "XKRX": "KSC KOE .KS .KQ",
    "XTKS": "JPX OSA .T",
    "XASX": "ASX .AX",
    "XNZE": "NZE .NZ",
    "24/7": "CCC",
    "24/5": "CCY",
}
_CALENDARS = {code: calendar for calendar, codes in _EXCHANGES.items() for code in codes.split()}


def calendar_of(symbol: str, exchange: str | None) -> str | None:
    """Return the calendar of the exchange that the source states, or that the suffix implies."""
    suffix = "." + symbol.rpartition(".")[2] if "." in symbol else ""
    return _CALENDARS.get((exchange or suffix).upper())


def was_shut(calendar: str | None, day: datetime.date) -> bool:
    """Tell whether the exchange is known not to have traded that day."""
    closes = _closes(calendar, day.year)
    return closes is not None and day not in closes


def last_finished_day(calendar: str | None, zone: str, now: datetime.datetime) -> datetime.date:
    """Return the latest day whose bar is final. With no calendar, that is once the day is over."""
    settled = now - CLOSE_MARGIN
    today = settled.astimezone(ZoneInfo(zone)).date()
    close = (_closes(calendar, today.year) or {}).get(today)
    return today if close and close <= settled else today - datetime.timedelta(days=1)


@cache
def _closes(calendar: str | None, year: int) -> dict[datetime.date, Any] | None:
    """Return the moment at which each of a year's sessions closes, if that year is known."""
    if calendar is None:
        return None
    import exchange_calendars

    try:
        known = exchange_calendars.get_calendar(calendar, f"{year}-01-01", f"{year}-12-31")
    except ValueError:  # holidays are recorded only for a span of years
        return None
    return {session.date(): close for session, close in known.closes.items()}
