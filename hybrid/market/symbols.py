"""What may be a symbol. A symbol is only ever a name: never a path, a URL or a formula."""

import re
import unicodedata

from hybrid.errors import DataError

_FORMULA_STARTS = ("=", "+", "-", "@")
_YAHOO_SYMBOL = re.compile(r"[A-Za-z0-9^][A-Za-z0-9.^=&_-]{0,39}")


def checked_symbol(name: str, origin: str) -> str:
    """Return the name if it is safe to print and to write in a CSV file."""
    symbol = unicodedata.normalize("NFKC", name).strip()
    if not symbol or not symbol.isprintable() or symbol.startswith(_FORMULA_STARTS):
        raise DataError(
            f"{name[:60]!r}, from {origin}, cannot be a symbol. Rename it: a symbol is printable "
            "text and does not start with =, +, - or @, which a spreadsheet would run as a formula."
        )
    return symbol


def yahoo_symbol(name: str) -> str:
    """Return the name as Yahoo spells it, safe to use in a URL and as a file's name."""
    if not _YAHOO_SYMBOL.fullmatch(name.strip()):
        raise DataError(
            f"{name[:60]!r} is not a Yahoo symbol, such as AAPL, 7203.T or ^GSPC. "
            "Check the spelling."
        )
    return name.strip().upper()
