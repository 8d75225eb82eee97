#!/usr/bin/env -S sh -c 'exec "$(dirname -- "$0")/python" "$0" "$@"'
"""Download symbols from Yahoo, train on them and save the model."""

import argparse
import logging
import sys

import hybrid


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("symbols", nargs="+", metavar="SYMBOL", help="as Yahoo spells it")
    parser.add_argument("--model", default="models/model.joblib", metavar="FILE")
    parser.add_argument("--data-dir", default="data", metavar="DIR")
    parser.add_argument("--end", metavar="D", help="the last day to learn from")
    parser.add_argument("--offline", action="store_true", help="use only the cache, never Yahoo")
    arguments = parser.parse_args()
    logging.basicConfig(format="warning: %(message)s")

    try:
        # Training on Yahoo symbols downloads them into the cache first.
        model = hybrid.train(
            arguments.symbols,
            model=arguments.model,
            end=arguments.end,
            data_dir=arguments.data_dir,
            offline=arguments.offline,
            progress=True,
        )
    except hybrid.HybridError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, hybrid.InputError) else 1
    print(f"Trained on {', '.join(model.symbols)} up to {model.last_day}; saved {arguments.model}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
