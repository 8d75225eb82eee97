"""Tables on the terminal."""

from collections.abc import Sequence

from hybrid.report.wording import aligned, shown_price


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print the first column flush left and the rest flush right. Floats are shown as prices."""
    print(aligned([header, *([_cell(value) for value in row] for row in rows)]))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return shown_price(value)
    return "undefined" if value is None else str(value)
