"""The names that exports give their columns. To read a new export, add its names here."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from hybrid.market.quotes import NUMBER_FIELDS

# Case, accents, spaces and punctuation are ignored. Where a table has several names for one
# field, the one listed first wins: NSE's Close beats its Last, and Date beats Time.
_NAMES = {
    "date": """date tradedate tradingdate exchangedate pricedate observationdate refdate datadate
        datetime dates tradingday day timestamp time opentime timeopen windowstart gmttime localtime
        unix unixtimestamp dtyyyymmdd dlycaldt traddt trddt datum data fecha dato päivämäärä tarih
        tanggal ngày дата 日期 交易日期 时间 日付 날짜 일자""",
    "symbol": """symbol ticker tickers symbols tic tckrsymb tscode code stockcode stkcd
        securitiescode instrument ric stock asset permno тикер 股票代码 证券代码 代码 name""",
    "open": """open opening pxopen first openprc dlyopen prcod opnprc opnpric eröffnung eröffn
        eröffnungskurs öffnen erster apertura abertura ouverture ouv otwarcie openen öppen öppning
        avaus acilis pembukaan mở откр открытие 开盘 开盘价 開盤 開盤價 開市 始値 시가 오픈""",
    "high": """high highest pxhigh high1 askhi dlyhigh prchd hiprc hghpric max maximum hoch höchst
        höchstkurs tageshoch máximo máxima massimo haut plushaut najwyższy hoog högst högsta ylin
        yüksek tertinggi cao макс максимум 最高 最高价 最高價 高 高値 고가""",
    "low": """low lowest pxlow low1 bidlo dlylow prcld loprc lwpric min minimum tief tiefst
        tiefstkurs tagestief mínimo mínima bas plusbas najniższy laag lägst lägsta alin düşük
        terendah thấp мин минимум 最低 最低价 最低價 低 安値 저가""",
    "close": """close closelast closing closingvalue pxlast trdprc1 dlyclose prccd clsprc clspric
        schluss schlusskurs cierre fechamento chiusura clôture fermeture zamknięcie slot slotkoers
        stängning kapanis закрытие 收盘 收盘价 收盤 收盤價 收市 終値 종가 settle settlement last
        lasttraded ltp último zuletzt letzter dernier ostatnio laatste senaste viim şimdi terakhir
        lầncuối 현재가 price priceusd prc dlyprc indexvalue nav navpershare netassetvalue 单位净值
        kurs cours precio preço prezzo цена""",
    "adj_open": "adjopen adjustedopen",
    "adj_high": "adjhigh adjustedhigh",
    "adj_low": "adjlow adjustedlow",
    "adj_close": """adjclose adjustedclose closeadj closeadjusted adjustedclosing adjusted
        berichtigterkurs cierreajustado fechamentoajustado clôtureajustée 調整後終値""",
    "volume": """volume vol pxvolume totalvolume totalvolumes tradingvolume totaltradedquantity
        ttltrdqnty ttltradgvol sharestraded noofshares numberofshares acvoluns dlyvol cshtrd
        dnshrtrd stück stücke stuecke volumen wolumen wol volym hacim hac объём 成交量 成交股數
        交易量 总手 出来高 거래량 tickvol tickvolume""",
    "dividend": "dividends dividend dividendamount divcash exdividend",
    "split": "stocksplits splits split splitcoefficient splitfactor splitratio",
    "currency": "currency ccy währung moneda moeda devise valuta",
    "exchange": "exchange",
    # Not used, but never to be taken for a symbol's closes.
    "other": """change netchange chg return marketcap marketcaps mktcap turnover amount vwap bid ask
        sharesoutstanding totalnetassets openinterest""",
}
_INITIALS = {"t": "time", "o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}

# As in "4. close", "24h Open", "Close (USD)", pandas' "Close.1" and a footnote after the name.
_DECORATION = re.compile(r"^\d[a-z]?\.\s|^24h|[(\[].*[)\]]|\.\d$|\s[A-Z][a-z]+( [a-z/]+){3,}\.$")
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
def _look_up(name: str) -> tuple[str, float] | None:
    if "%" in name:
        return None
    if known := _KNOWN.get(plain(name)):
        return known
    bare = plain(_DECORATION.sub("", name.strip()))
    for reading in (bare, bare.removesuffix("price"), bare.removeprefix("price")):
        if known := _KNOWN.get(reading):
            return known[0], known[1] + 0.5
    return None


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


def rival_closes(names: Sequence[str]) -> list[str]:
    """Return the names of the close that no other outranks. There should be just one."""
    ranks = [
        (known[1], name) for name in names if (known := _look_up(name)) and known[0] == "close"
    ]
    best = min((rank for rank, _ in ranks), default=0)
    return [name for rank, name in ranks if int(rank) == int(best)]


def spelled_out(names: Sequence[str]) -> list[str]:
    """Return the names with o, h, l and c in full. In capitals or fewer, they may be tickers."""
    if not set("ohlc") <= set(names) or len(names) > 2 * len(_INITIALS):
        return list(names)
    return [_INITIALS.get(name, name) for name in names]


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
