"""Time us and the peers side by side. Needs a quiet machine, and requirements.txt from here.

python -m benchmarks.speed [PART ...]
"""

import importlib
import sys

from benchmarks.markdown import print_table

PARTS = ("backtest", "ensemble", "estimator", "td_updates", "ledger", "start_up")


def main() -> None:
    rows = []
    for part in sys.argv[1:] or PARTS:
        for row in importlib.import_module(f"benchmarks.speed.{part}").measure():
            times = (f"{seconds:.3g}" for seconds in (row.ours_seconds, row.peer_seconds))
            ratio = row.peer_seconds / row.ours_seconds
            shown = (
                f"{ratio:,.0f}" if ratio > 100 else f"{ratio:.2g}" if ratio < 1 else f"{ratio:.1f}"
            )
            rows.append((row.work, row.peer, *times, shown, row.note))
    print_table(("Work", "Beside", "Ours, s", "Theirs, s", "Times as fast", "Note"), rows)


if __name__ == "__main__":
    main()
