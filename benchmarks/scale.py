"""Time and peak memory of every command as the input grows. Needs Linux and a quiet machine.

python -m benchmarks.scale
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed.processes import HYBRID
from tests import made_up

SIZES = ((5, 500), (5, 5000), (50, 5000), (500, 5000))
COMMANDS = {
    "inspect": "inspect prices",
    "backtest --no-report": "backtest prices --no-report",
    "backtest": "backtest prices",
    "train": "train prices --model model --end {day}",
    "predict": "predict --model model",
    "daily, first": "daily --account account --model model --as-of {day}",
    "daily, a month to catch up": "daily --account account",
    "report": "report --account account --out report",
    "verify": "verify prices",
    "compare": "compare prices",
    "sweep, 6 trials": "sweep prices --grid rule=q,max-q lean=0,0.05,0.1",
}
# A forked child starts out as large as its parent, so a small process in between measures it.
_MEASURE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measured(words: str, folder: Path, **environment: str) -> str:
    call, started = [HYBRID[0], "-c", _MEASURE, *HYBRID, *words.split()], time.perf_counter()
    kilobytes = subprocess.check_output(call, cwd=folder, env=os.environ | environment)
    return f"{time.perf_counter() - started:.1f} s, {int(kilobytes) / 1000:,.0f} MB"


def main() -> None:
    columns = []
    with tempfile.TemporaryDirectory() as name:
        for symbols, days in SIZES:
            folder, market = Path(name, f"{symbols}x{days}"), made_up.market(symbols, days)
            market.save(folder / "prices")
            day = market.expected.index[-22].date()
            columns.append([measured(words.format(day=day), folder) for words in COMMANDS.values()])
        first, later = (measured("demo", Path(name), NUMBA_CACHE_DIR=name) for _ in range(2))
    header = ("Symbols x days", *(f"{symbols} x {days:,}" for symbols, days in SIZES))
    print_table(header, list(zip(COMMANDS, *columns, strict=True)))
    print(f"`hybrid demo`: {first} the first time, which compiles; then {later}.")


if __name__ == "__main__":
    main()
