#!/usr/bin/env -S sh -c 'exec "$(dirname -- "$0")/python" "$0" "$@"'
"""Book the new days of the paper account, and print the orders for the next open."""

import argparse
import logging
import sys
from pathlib import Path

import hybrid


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--account", type=Path, default="models/account.db")
    parser.add_argument("--model", default="models/model.joblib", help="opens a new account")
    parser.add_argument("--as-of", metavar="D", help="act as if this day had just closed")
    parser.add_argument("--offline", action="store_true", help="use only the cache")
    arguments = parser.parse_args()
    logging.basicConfig(format="warning: %(message)s")

    try:
        # An open account carries its own model, which has gone on learning.
        model = None if arguments.account.exists() else arguments.model
        account = hybrid.open_account(arguments.account, model)
        step = account.step(as_of=arguments.as_of, offline=arguments.offline)
    except hybrid.HybridError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, hybrid.InputError) else 1

    print(step)
    for symbol, cause in step.waiting.items():
        print(f"error: later days wait for {symbol}: {cause}.", file=sys.stderr)
    return 1 if step.waiting else 0


if __name__ == "__main__":
    sys.exit(main())
