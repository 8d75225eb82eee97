import subprocess
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from hybrid.cli.main import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run the `hybrid` command in this process, from a temporary folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def process(tmp_path):
    """Run the `hybrid` command in a new process, from a temporary folder."""

    def run(*words, **options):
        call = [sys.executable, "-m", "hybrid", *map(str, words)]
        done = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, **options)
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run
