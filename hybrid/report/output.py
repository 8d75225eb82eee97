"""Writing a run's files. Either all of them take their places or none does."""

import json
import platform
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numba
import numpy as np
import polars as pl
import scipy
import tomli_w

from hybrid.errors import InputError
from hybrid.files import replacing
from hybrid.journal import DECISION_COLUMNS
from hybrid.report.run import Run
from hybrid.version import __version__

_HOW_TO_REPEAT = """\
# To repeat this run: hybrid backtest --config run.toml
# Prices that came as DataFrames must be given again. For a paper account, that backtest matches
# only if the account was never changed and its sources never revised a booked bar.
"""


def write_files(run: Run, summary: dict[str, Any], folder: Path, *, report: bool) -> None:
    require_folder(folder)
    tables = run.journal.tables()
    tables["equity"] = tables["equity"].select("date", "equity", "benchmark", "always_long")
    tables["decisions"] = tables["decisions"].select(DECISION_COLUMNS)
    texts = {
        "summary.json": json.dumps(summary, indent=2, allow_nan=False) + "\n",
        "run.toml": run_toml(run),
    }
    if report:
        from hybrid.report.page import render_page

        texts["report.html"] = render_page(run, summary, texts["run.toml"])
    with ExitStack() as drafts:
        for name, table in tables.items():
            table.write_csv(drafts.enter_context(replacing(folder / f"{name}.csv")))
        for name, text in texts.items():
            drafts.enter_context(replacing(folder / name)).write_text(text, encoding="utf-8")
    if not report:  # an earlier run's page would pass for this one's
        (folder / "report.html").unlink(missing_ok=True)


def require_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")


def run_toml(run: Run) -> str:
    libraries = {library.__name__: library.__version__ for library in (np, scipy, numba, pl)}
    versions = {"hybrid": __version__, "python": platform.python_version(), **libraries}
    dates = run.journal.equity["date"]
    return _HOW_TO_REPEAT + tomli_w.dumps(
        {
            "sources": run.sources,
            "start": run.start,
            "end": dates[-1] if len(dates) else run.start,
            **run.settings.as_dict(),
            "run": {"data_hash": run.data_hash, "versions": versions},
        }
    )
