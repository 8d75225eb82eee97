"""The commands that run every day, beside merely importing pandas."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.processes import HYBRID, run, seconds
from benchmarks.speed.timing import Row
from tests import made_up

SYMBOLS, DAYS, REPEATS = 30, 5000, 7


def measure() -> list[Row]:
    market = made_up.market(SYMBOLS, DAYS, dividends=True)
    first, *days = market.expected.index[-REPEATS - 1 :].strftime("%Y-%m-%d")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, account = ("--model", folder / "model"), ("--account", folder / "account")
        run(*HYBRID, "train", market.save(folder / "prices"), *model, "--end", first)
        run(*HYBRID, "daily", *account, *model, "--as-of", first)
        daily = min(seconds(*HYBRID, "daily", *account, "--as-of", day, repeats=1) for day in days)
        status = seconds(*HYBRID, "status", *account, repeats=REPEATS)
        assert json.loads(run(*HYBRID, "status", *account, "--json"))["as_of"] == days[-1]
    times = {
        "`hybrid --help`": seconds(*HYBRID, "--help", repeats=REPEATS),
        "`hybrid status`": status,
        f"`hybrid daily`, {SYMBOLS} files of {DAYS:,} days": daily,
    }
    pandas = seconds(sys.executable, "-c", "import pandas", repeats=REPEATS)
    return [Row(work, "`import pandas`", ours, pandas) for work, ours in times.items()]
