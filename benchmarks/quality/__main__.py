"""Print the tables of docs/results.md. Exits with status 1 if a target is missed.

python -m benchmarks.quality [FOLDER_OF_DAILY_PRICES] [--seeds 5]
"""

import argparse
import sys
from pathlib import Path

from benchmarks.quality import planted, real


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="without it, made-up markets only")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    missed = planted.report(arguments.seeds)
    if arguments.folder:
        missed += real.report(arguments.folder, arguments.seeds)
    met = "Every target is met. Those for real stocks bind the runs from 2004."
    print("\n".join(f"MISSED: {target}" for target in missed) or met)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
