"""How much faster `hybrid sweep` is on two cores than on one. Needs Linux and a quiet machine.

    python -m benchmarks.sweep_scaling

Whole processes are timed, start-up included, on ten symbols of 6,000 days. Workers take about a
second to start, which weighs more on the shorter sweep.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import made_up

GRID = (
    "rule=q,sarsa,max-q,max-sarsa",
    "discount=0.5,0.7,0.8,0.9",
    "lean=0,0.05,0.1",
)


def timed_sweep(prices, cores, grid):
    """Return the seconds that a sweep takes when held to so many cores, and its table."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryDirectory() as out:
        call = [sys.executable, "-m", "hybrid", "sweep", prices, "--out", out, "--grid", *grid]
        started = time.perf_counter()
        subprocess.run(
            call,
            check=True,
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        return time.perf_counter() - started, Path(out, "sweep.csv").read_text()


def main():
    with tempfile.TemporaryDirectory() as folder:
        prices = made_up.market(10, 6000).save(Path(folder))
        timed_sweep(prices, 1, ["seed=0"])  # compiles, if this is the first run
        for seeds in (8, 32):
            grid = [f"seed={','.join(map(str, range(seeds)))}", *GRID]
            (one, table), (two, same) = (timed_sweep(prices, cores, grid) for cores in (1, 2))
            if table != same:
                sys.exit("The results depend on the number of cores.")
            trials = len(table.splitlines()) - 1
            print(f"{trials} trials: one core {one:.1f} s, two {two:.1f} s, {one / two:.2f} times")


if __name__ == "__main__":
    main()
