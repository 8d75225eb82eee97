"""An account in words, from plain data. Nothing here imports a numerical library."""

from typing import Any

from hybrid.report.wording import aligned, counted, shown, shown_price

_SHOWN_ROWS = 40  # of fills and of events; a long catch-up has thousands


def describe_status(status: dict[str, Any]) -> str:
    figures = [
        ("Equity", status["equity"]),
        ("Cash", status["cash"]),
        *([("Deposit due", status["deposit_due"])] if status["deposit_due"] else []),
        ("Benchmark", status["benchmark"]),
        ("Always long", status["always_long"]),
    ]
    totals = aligned([(name, f"{value:,.2f}") for name, value in figures])
    parts = [f"As of {status['as_of']}\n{totals}", _positions(status), _orders(status)]
    return "\n\n".join(filter(None, parts))


def describe_step(step: dict[str, Any]) -> str:
    fills = [
        (fill["date"], fill["symbol"], _shares(fill["shares"]), shown_price(fill["price"]))
        for fill in step["fills"]
    ]
    events = [
        (
            *(event["date"], event["symbol"] or "", event["kind"]),
            *(shown(event["cash"], ",.2f"), _shares(event["shares"])),
        )
        for event in step["events"]
    ]
    parts = [
        _headline(step),
        _latest("Fills", ("Date", "Symbol", "Shares", "Price"), fills),
        _latest("Events", ("Date", "Symbol", "Kind", "Cash", "Shares"), events),
        describe_status(step),
    ]
    return "\n\n".join(filter(None, parts))


def describe_waiting(waiting: dict[str, str]) -> str:
    """Return two lines that name every symbol that holds the job up."""
    by_cause: dict[str, list[str]] = {}
    for symbol, cause in waiting.items():
        by_cause.setdefault(cause, []).append(symbol)
    causes = "; ".join(f"{', '.join(symbols)}: {cause}" for cause, symbols in by_cause.items())
    return (
        f"Later days wait for {causes}.\n"
        "Run again when the prices are there, or use `hybrid account set` or `remove`."
    )


def _headline(step: dict[str, Any]) -> str:
    booked, missed = step["booked"], step["caught_up"]
    if missed:
        span = missed[0] if len(missed) == 1 else f"{missed[0]} to {missed[-1]}"
        return f"Caught up {counted(len(missed), 'missed day')} ({span}) and booked {booked[-1]}."
    if booked:
        return f"Booked {booked[0]}."
    if step["waiting"]:
        return "No day could be booked."
    if step["start"] is not None and step["start"] > step["as_of"]:
        return f"Nothing to do yet: the account opens with the first bar from {step['start']} on."
    return f"Nothing to do: there is no new bar after {step['as_of']}."


def _latest(title: str, header: tuple[str, ...], rows: list[Any]) -> str:
    if len(rows) > _SHOWN_ROWS:
        title += f" (the last {_SHOWN_ROWS} of {len(rows):,})"
    return f"{title}\n{aligned([header, *rows[-_SHOWN_ROWS:]])}" if rows else ""


def _positions(status: dict[str, Any]) -> str:
    closes = status["closes"]
    rows = [
        (symbol, _shares(shares), shown_price(closes[symbol]), f"{shares * closes[symbol]:,.2f}")
        for symbol, shares in status["positions"].items()
    ]
    return f"Positions\n{aligned([('Symbol', 'Shares', 'Close', 'Value'), *rows])}" if rows else ""


def _orders(status: dict[str, Any]) -> str:
    prices = ("close", "forecast_close", "forecast_low", "forecast_high")
    rows = [
        (
            *(order["symbol"], order["side"], _shares(order["shares"])),
            *(shown_price(order[price]) for price in prices),
        )
        for order in status["orders"]
    ]
    header = ("Symbol", "Side", "About shares", "Close", "Next close", "90% from", "to")
    return f"Orders for the next open\n{aligned([header, *rows])}" if rows else "No orders wait."


def _shares(shares: float) -> str:
    return f"{shares:,.0f}" if shares == round(shares) else shown_price(shares)
