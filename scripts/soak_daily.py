"""Kill the daily job at random moments, and check that nothing is lost or doubled.

Run from the project's folder: python -m scripts.soak_daily [KILLS]
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from tests.paper.desk import RESTLESS, open_desk
from tests.paper.kills import assert_recovers, kill_daily, start_daily

WRITE_SECONDS = 0.01  # about how long the transaction takes


def main(kills: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        desk = open_desk(Path(folder), **RESTLESS)
        opened, before, expected = desk.path.read_bytes(), desk.account.status(), desk.backtest()
        began = time.perf_counter()
        start_daily(desk).communicate()
        run_seconds = time.perf_counter() - began

        chance, interrupted = random.Random(0), 0
        for kill in range(kills):
            desk.path.write_bytes(opened)
            # Most of a run only reads, so every other kill is aimed at the write.
            aimed = kill % 2 == 0
            after = chance.uniform(0, WRITE_SECONDS if aimed else run_seconds)
            interrupted += kill_daily(desk, after, from_first_write=aimed)
            assert_recovers(desk, before, expected)
    print(f"{kills} kills, {interrupted} of them inside the transaction: all equal the backtest.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
