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


def write_files(run: Run, summary: dict[str, Any], folder: Path, *, report: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    tables = run.journal.tables()
    tables["equity"] = tables["equity"].select("date", "equity", "benchmark", "always_long")
    tables["decisions"] = tables["decisions"].select(DECISION_COLUMNS)
    texts = {
        "summary.json": json.dumps(summary, indent=2, allow_nan=False) + "\n",
        "run.toml": run_toml(run),
    }
    with ExitStack() as drafts:
        for name, table in tables.items():
            table.write_csv(drafts.enter_context(replacing(folder / f"{name}.csv")))
        for name, text in texts.items():
            drafts.enter_context(replacing(folder / name)).write_text(text, encoding="utf-8")
    if not report:  # an earlier run's page would pass for this one's
        (folder / "report.html").unlink(missing_ok=True)


def run_toml(run: Run) -> str:
    libraries = {library.__name__: library.__version__ for library in (np, scipy, numba, pl)}
    versions = {"hybrid": __version__, "python": platform.python_version(), **libraries}
    return tomli_w.dumps(
        {
            "sources": run.sources,
            "start": run.start,
            "end": run.journal.equity["date"][-1],
            **run.settings.as_dict(),
            "run": {"data_hash": run.data_hash, "versions": versions},
        }
    )
