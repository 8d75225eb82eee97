"""A server on 127.0.0.1 that speaks Yahoo's chart format to the real yfinance."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import unquote, urlsplit

import pandas as pd
from curl_cffi.requests import Session

NOT_FOUND = {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data"}}}


def chart(frame, currency="USD", exchange="NMS", zone="America/New_York"):
    """Return Yahoo's reply for a table of its columns, with each bar stamped at ten o'clock."""
    opens = (frame.index + pd.Timedelta(hours=10)).tz_localize(zone)
    stamps = [int(moment.timestamp()) for moment in opens]
    cells = frame.astype(object).where(frame.notna(), None).to_dict("list")

    def events(column, describe):
        pairs = zip(stamps, cells.get(column, ()), strict=False)
        return {str(stamp): {"date": stamp, **describe(size)} for stamp, size in pairs if size}

    actions = {
        "dividends": events("Dividends", lambda cash: {"amount": cash}),
        "splits": events("Stock Splits", lambda new: {"numerator": new, "denominator": 1}),
    }
    result = {
        "meta": {
            "currency": currency,
            "exchangeName": exchange,
            "exchangeTimezoneName": zone,
            "instrumentType": "EQUITY",
            "validRanges": ["1d", "max"],
        },
        "timestamp": stamps,
        "events": {kind: listed for kind, listed in actions.items() if listed},
        "indicators": {
            "quote": [
                {name.lower(): cells[name] for name in ("Open", "High", "Low", "Close", "Volume")}
            ],
            "adjclose": [{"adjclose": cells["Adj Close"]}],
        },
    }
    return {"chart": {"result": [result], "error": None}}


class Yahoo(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.charts = {}  # by symbol
        self.faults = {}  # by symbol, the (status, body) to send first, one for each request
        self.requests = Counter()
        self.port = self.server_port

    def reply(self, path):
        if "/chart/" not in path:
            return (200, "crumb") if "getcrumb" in path else (200, "{}")
        symbol = unquote(path.rpartition("/")[2])
        self.requests[symbol] += 1
        if self.faults.get(symbol):
            return self.faults[symbol].pop(0)
        return (200, self.charts[symbol]) if symbol in self.charts else (404, NOT_FOUND)

    def unplug(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.reply(urlsplit(self.path).path)
        payload = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


@contextmanager
def local_yahoo():
    """Run the server, and send it every request that yfinance makes."""
    server, send = Yahoo(), Session.request

    def redirected(session, method, url, *arguments, **options):
        local = f"http://127.0.0.1:{server.port}/{url.partition('://')[2]}"
        return send(session, method, local, *arguments, **options)

    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        with (
            mock.patch.object(Session, "request", redirected),
            mock.patch.dict("os.environ", no_proxy="127.0.0.1", NO_PROXY="127.0.0.1"),
        ):
            yield server
    finally:
        server.unplug()
