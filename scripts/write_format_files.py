"""Write a model and an account of the present format version, for every later release to open.

Run from the project's folder: python -m scripts.write_format_files
"""

import json
import shutil
import tempfile
from pathlib import Path

import hybrid
from hybrid.storage.versions import VERSION
from tests.paper.desk import SMALL, START, day, frames
from tests.paper.kept import KEPT, observe

# Every kind of member has a say, so a change to any of their inputs shows.
SETTINGS = SMALL | {"members": 48, "hidden": 2, "mixing": "mean"}


def main() -> None:
    folder = KEPT / f"version-{VERSION}"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "prices").mkdir(parents=True)
    # Given as DataFrames, the prices leave no path of this computer in the files.
    prices = {symbol: frame[80:170].round(4) for symbol, frame in frames(2).items()}
    for symbol, frame in prices.items():
        frame.to_csv(folder / "prices" / f"{symbol}.csv")
    model = hybrid.train(prices, end=day(START), **SETTINGS)
    model.stored.watchlist.data_dir = "data"
    model.save(folder / "model.joblib")
    account = hybrid.open_account(folder / "account.db", model, start=day(START))
    account.step(prices, as_of=day(160))
    account.deposit(1000)
    with tempfile.TemporaryDirectory() as scratch:
        expected = observe(folder, Path(scratch))
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    main()
