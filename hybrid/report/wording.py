"""Figures as people read them."""

import textwrap
from collections.abc import Sequence

NAMES = {"strategy": "Strategy", "benchmark": "Benchmark", "always_long": "Always long"}


def shown(figure: float | None, form: str) -> str:
    """Return the figure in a format such as `+.1%`. What rounds to zero has no sign."""
    if figure is None:
        return "undefined"
    plain = format(figure, "z" + form.removeprefix("+"))
    signed = form.startswith("+") and figure > 0 and plain.strip("0.%")
    return f"+{plain}" if signed else plain


def shown_range(ends: Sequence[float] | None, form: str = ".2f") -> str:
    return "undefined" if ends is None else f"{shown(ends[0], form)} to {shown(ends[1], form)}"


def shown_share(share: float | None) -> str:
    """Return a percentage that never rounds "a few" to none or "most" to all."""
    if share is not None and 0 < share < 0.001:
        return "under 0.1%"
    if share is not None and 0.999 < share < 1:
        return "over 99.9%"
    return shown(share, ".1%")


def shown_price(price: float | None) -> str:
    if price is None:
        return "undefined"
    return f"{price:,.2f}" if abs(price) >= 10 or price == 0 else f"{price:#.5g}"


def shown_p(p_value: float) -> str:
    if p_value < 0.001:
        return "p < 0.001"
    return f"p = {p_value:.3f}" if p_value < 0.1 else f"p = {p_value:.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def paragraph(text: str) -> str:
    return textwrap.fill(text, 88, break_on_hyphens=False)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Return a table for the terminal: the first column flush left and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in rows
    )
