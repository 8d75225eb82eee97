"""Writing a run's files. Either all of them take their places or none does."""

import json
import platform
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Any

import numba
import numpy as np
import polars as pl
import scipy
import tomli_w

from hybrid.agent.own import agent_name
from hybrid.config import Settings
from hybrid.errors import InputError
from hybrid.files import replacing
from hybrid.journal import DECISION_COLUMNS
from hybrid.report.run import Run
from hybrid.version import __version__

_HOW_TO_REPEAT = """\
# To repeat this run, give this file to `hybrid backtest --config`.
# Prices that came as DataFrames must be given again. For a paper account, that backtest matches
# only if the account was never changed and its sources never revised a booked bar.
"""
_NEEDS_AGENT = """\
# This file alone cannot repeat this run, because it does not hold the agent that traded.
# Give both to `backtest` in Python.
"""


def write_files(run: Run, summary: dict[str, Any], folder: Path, *, report: bool) -> None:
    require_folder(folder)
    tables = run.journal.tables()
    tables["equity"] = tables["equity"].select("date", "equity", "benchmark", "always_long")
    tables["decisions"] = tables["decisions"].select(DECISION_COLUMNS)
    end = tables["equity"]["date"][-1] if len(tables["equity"]) else run.start
    recipe = run_toml(run.settings, run.sources, run.start, end, run.data_hash, run.agent)
    texts = {"summary.json": json_text(summary), "run.toml": recipe}
    if report:
        from hybrid.report.page import render_page

        texts["report.html"] = render_page(run, summary, recipe)
    write_together({f"{name}.csv": table for name, table in tables.items()} | texts, folder)
    if not report:  # an earlier run's page would pass for this one's
        (folder / "report.html").unlink(missing_ok=True)


def write_together(files: Mapping[str, pl.DataFrame | str], folder: Path) -> None:
    with ExitStack() as drafts:
        for name, content in files.items():
            draft = drafts.enter_context(replacing(folder / name))
            if isinstance(content, str):
                draft.write_text(content, encoding="utf-8")
            else:
                content.write_csv(draft)


def require_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")


def json_text(summary: Mapping[str, Any]) -> str:
    return json.dumps(summary, indent=2, allow_nan=False) + "\n"


def run_toml(
    settings: Settings,
    sources: Sequence[str],
    start: date,
    end: date,
    data_hash: str,
    agent: object = None,
) -> str:
    libraries = {library.__name__: library.__version__ for library in (np, scipy, numba, pl)}
    versions = {"hybrid": __version__, "python": platform.python_version(), **libraries}
    own = {} if agent is None else {"agent": agent_name(agent)}
    return (_NEEDS_AGENT if own else _HOW_TO_REPEAT) + tomli_w.dumps(
        {
            **{"sources": sources, "start": start, "end": end},
            **settings.as_dict(),
            "run": own | ({"data_hash": data_hash} if data_hash else {}) | {"versions": versions},
        }
    )
