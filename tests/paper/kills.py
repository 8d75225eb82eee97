"""Killing the daily job, for the tests and for scripts/soak_daily.py."""

import subprocess
import sys
import time
from pathlib import Path

import hybrid
from tests.paper.desk import assert_same


def start_daily(desk, *words, **options):
    call = [sys.executable, "-m", "hybrid", "daily", "--account", desk.path, *words]
    return subprocess.Popen(
        call, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def kill_daily(desk, after, *, from_first_write):
    """Kill a run `after` seconds, and tell whether that left a transaction half done."""
    journal = Path(f"{desk.path}-journal")
    with start_daily(desk) as run:
        while from_first_write and run.poll() is None and not journal.exists():
            time.sleep(0.0002)
        time.sleep(after)
        run.kill()
    return journal.exists()


def assert_recovers(desk, before, expected):
    """Check that the account is as it was or fully booked, and that another run completes it."""
    account = hybrid.Account(desk.path)
    found = account.status()
    account.step()
    assert found in (before, account.status())
    assert_same(account.result(), expected)
