"""The names that exports give their columns. To read a new export, add its names here."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from hybrid.market.quotes import NUMBER_FIELDS

# Case, accents, spaces and punctuation are ignored. Where a table has several names for one
# field, the one listed first wins: NSE's Close beats its Last, and Date beats Time.
_NAMES = {
    "date": """date tradedate tradingdate exchangedate pricedate observationdate datetime dates
        tradingday day timestamp time opentime timeopen gmttime localtime unix unixtimestamp
        dtyyyymmdd datum data fecha dato päivämäärä tarih tanggal ngày дата
        日期 交易日期 时间 日付 날짜 일자""",
    "symbol": """symbol ticker tickers symbols tscode code stockcode instrument ric stock asset
        тикер 股票代码 证券代码 代码 name""",
    "open": """open opening pxopen first eröffnung eröffnungskurs erster apertura abertura
        ouverture ouv otwarcie openen öppen öppning acilis pembukaan откр открытие
        开盘 开盘价 開盤 開盤價 開市 始値 시가""",
    "high": """high highest pxhigh max maximum hoch höchst höchstkurs tageshoch máximo máxima
        massimo haut plushaut najwyższy hoog högst högsta yüksek tertinggi макс максимум
        最高 最高价 最高價 高 高値 고가""",
    "low": """low lowest pxlow min minimum tief tiefst tiefstkurs tagestief mínimo mínima bas
        plusbas najniższy laag lägst lägsta düşük terendah мин минимум
        最低 最低价 最低價 低 安値 저가""",
    "close": """close closelast closing pxlast schluss schlusskurs cierre fechamento chiusura
        clôture fermeture zamknięcie slot slotkoers stängning kapanis закрытие
        收盘 收盘价 收盤 收盤價 收市 終値 종가 settle settlement last lasttraded último zuletzt
        letzter dernier ostatnio laatste senaste şimdi terakhir price nav kurs cours precio
        preço prezzo цена""",
    "adj_close": """adjclose adjustedclose closeadj closeadjusted adjustedclosing adjusted
        cierreajustado fechamentoajustado clôtureajustée 調整後終値""",
    "volume": """volume vol pxvolume totaltradedquantity sharestraded noofshares volumen stück
        stücke wolumen wol volym hacim объём 成交量 交易量 出来高 거래량 tickvol tickvolume""",
    "dividend": "dividends dividend dividendamount divcash exdividend",
    "split": "stocksplits splits split splitcoefficient splitfactor splitratio",
    "currency": "currency ccy währung moneda moeda devise valuta",
    "exchange": "exchange",
}

_DECORATION = re.compile(r"^\d[a-z]?\.\s|[(\[].*[)\]]")  # "4. close", "Close (USD)"
_TUPLE = re.compile(r"\('(.*)', '(.*)'\)")
_JOINTS = re.compile(r"[._ :]")


def plain(text: str) -> str:
    """Return only the letters and digits, without case or accents."""
    # Going through upper case gives the Turkish dotless i its dot.
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.upper().casefold())))


_KNOWN = {
    plain(name): (field, rank)
    for field, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}


@lru_cache(maxsize=4096)
def _look_up(name: str) -> tuple[str, int] | None:
    if "%" in name:
        return None
    bare = plain(_DECORATION.sub("", name.strip()))
    return _KNOWN.get(plain(name)) or _KNOWN.get(bare) or _KNOWN.get(bare.removesuffix("price"))


def field_of(name: str) -> str | None:
    """Return the field that a column of this name holds."""
    known = _look_up(name)
    return known[0] if known else None


def positions_by_field(names: Sequence[str]) -> dict[str, list[int]]:
    """Return where each field could be among the columns, the likeliest first."""
    ranked = sorted((known, at) for at, name in enumerate(names) if (known := _look_up(name)))
    positions: dict[str, list[int]] = {}
    for (field, _), at in ranked:
        positions.setdefault(field, []).append(at)
    return positions


def names_a_close(names: Sequence[str]) -> bool:
    return any(field_of(name) in ("close", "adj_close") for name in names)


def split_symbol(name: str) -> tuple[str, str]:
    """Return the name and symbol in `AAPL.Close`, `Close_AAPL` or `('Close', 'AAPL')`."""
    if pair := _TUPLE.fullmatch(name):
        cuts = [(pair[1], pair[2])]
    elif field_of(name):
        return name, ""
    else:
        cuts = [(name[: joint.start()], name[joint.end() :]) for joint in _JOINTS.finditer(name)]
    readings = [
        (part, symbol)
        for cut in cuts
        for part, symbol in (cut, cut[::-1])
        if field_of(part) in NUMBER_FIELDS
    ]
    # The longest name wins, so that `AAPL Adj Close` is not the close of `AAPL Adj`.
    return max(readings, key=lambda reading: len(reading[0]), default=(name, ""))
