"""The commands that deal only with prices: fetch and inspect."""

from argparse import Namespace

from hybrid.cli import options
from hybrid.cli.options import Commands, add_command
from hybrid.cli.printing import print_table
from hybrid.config import DATA, as_date, make_settings

_INSPECT_COLUMNS = {
    "Symbol": "symbol",
    "Rows": "rows",
    "Usable": "bars",
    "First day": "first_date",
    "First close": "first_close",
    "Last day": "last_date",
    "Last close": "last_close",
    "Dividends": "dividends",
    "Splits": "splits",
}


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "fetch",
        _fetch,
        "download daily prices from Yahoo into the cache",
        "hybrid fetch SPY QQQ TLT",
    )
    parser.add_argument("symbols", nargs="+", metavar="SYMBOL", help="as Yahoo spells it")
    options.add_data_dir(parser)

    parser = add_command(
        commands,
        "inspect",
        _inspect,
        "show what was read, and what looks wrong with it",
        "hybrid inspect prices/",
        "hybrid inspect export.csv --date-order dmy --json",
    )
    options.add_sources(parser)
    options.add_end(parser)
    options.add_json(parser)
    options.add_settings(parser, [DATA])


def _fetch(arguments: Namespace) -> None:
    from hybrid.market.yahoo import fetch

    for symbol, path in fetch(arguments.symbols, arguments.data_dir).items():
        print(f"Saved {symbol} to {path}")


def _inspect(arguments: Namespace) -> None:
    from hybrid.market.inspection import describe
    from hybrid.market.sources import load_each

    loaded = load_each(
        arguments.sources,
        make_settings(**options.given_settings(arguments)),
        end=as_date(arguments.end, "end"),
        data_dir=arguments.data_dir,
        offline=arguments.offline,
    )
    found = describe(loaded)
    if arguments.json:
        options.print_json(found)
        return
    rows = [[symbol[key] for key in _INSPECT_COLUMNS.values()] for symbol in found]
    print_table(list(_INSPECT_COLUMNS), rows)
    warnings = [f"warning: {warning}" for symbol in found for warning in symbol["warnings"]]
    print("", *warnings or ["Nothing looks wrong."], sep="\n")
