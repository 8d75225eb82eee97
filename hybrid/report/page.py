"""report.html: one file that holds its charts, their data and the library that draws them."""

import base64
import importlib.util
import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from hybrid.errors import HybridError
from hybrid.report import charts, wording
from hybrid.report.outcomes import Outcomes, forecast_errors
from hybrid.report.performance import daily_trading, equity_lines
from hybrid.report.prices import price_chart, price_series
from hybrid.report.run import Run
from hybrid.report.summary import period, summary_rows


def render_page(run: Run, summary: dict[str, Any], run_toml: str) -> str:
    with ThreadPoolExecutor(1) as pool:
        library = pool.submit(_packed_plotly)
        figures, symbols = _figures(run), price_series(run.journal)
        content = json.dumps({"figures": figures, "symbols": symbols}, separators=(",", ":"))
    return _render(
        "report.html",
        summary,
        settings=run.settings,
        symbols=[series["symbol"] for series in symbols],
        orders=run.orders.to_dicts(),
        deposits=(run.journal.events["kind"] == "deposit").any(),
        run_toml=run_toml,
        figures=figures,
        content=_packed(content.encode()),
        library=library.result(),
    )


def render_card(summary: dict[str, Any]) -> str:
    """Return the verdict and the main figures, as a piece of HTML for a notebook."""
    return _render("card.html", summary)


def _figures(run: Run) -> dict[str, charts.Figure]:
    """Return the charts that the run is long enough to have."""
    journal = run.journal
    figures = {"table": charts.table_chart(run.q_table) if len(run.q_table) else None}
    if len(journal.equity) > 1:
        lines = equity_lines(journal)
        figures |= {
            "equity": charts.equity_chart(lines, run.settings.cash),
            "years": charts.years_chart(lines),
            "trading": charts.trading_chart(daily_trading(journal)),
            "price": price_chart() if len(journal.decisions) else None,
            "skill": charts.skill_chart(forecast_errors(Outcomes.of(journal.decisions))),
        }
    return {name: figure for name, figure in figures.items() if figure}


def _render(template: str, summary: dict[str, Any], **values: Any) -> str:
    shared = {"summary": summary, "period": period(summary), "rows": summary_rows(summary)}
    return _templates().get_template(template).render(**shared, **values)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hybrid.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in ("shown", "shown_share", "shown_price", "counted"):
        environment.filters[name] = getattr(wording, name)
    return environment


@cache
def _packed_plotly() -> str:
    spec = importlib.util.find_spec("plotly")  # its script is needed, and none of its Python
    if spec is None or spec.origin is None:
        raise HybridError("The report needs plotly. Run `pip install plotly`, or use --no-report.")
    return _packed((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes())


def _packed(content: bytes) -> str:
    """Return text that the browser can inflate. Unpacked, Plotly alone would be nearly 5 MB."""
    return base64.b64encode(zlib.compress(content, 3)).decode()
