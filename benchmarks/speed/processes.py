"""Running whole processes, as a user would."""

import os
import subprocess
import sys

from benchmarks.speed.timing import best_of

HYBRID = (sys.executable, "-m", "hybrid")


def run(*call: object, **environment: str) -> str:
    done = subprocess.run(
        list(map(str, call)), env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{call} failed:\n{done.stderr}")
    return done.stdout


def seconds(*call: object, repeats: int) -> float:
    return best_of(lambda: run(*call), repeats)
