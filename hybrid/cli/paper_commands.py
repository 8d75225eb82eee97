"""The commands of paper trading: daily, status, report, account and verify."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from hybrid.cli import options
from hybrid.cli.options import Commands, Handler, Parser, add_command
from hybrid.config import ACCOUNT, DATA, SIZING
from hybrid.errors import HybridError, InputError
from hybrid.paper.statement import describe_status, describe_waiting

if TYPE_CHECKING:
    from hybrid.paper.account import Account


def register(commands: Commands) -> None:
    parser = _add_account_command(
        commands,
        "daily",
        _daily,
        "book the new days of a paper account, and show tomorrow's orders",
        "hybrid daily --account models/account.db --model models/model.joblib",
        "hybrid daily --account models/account.db --json",
    )
    parser.add_argument("--model", metavar="FILE", help="opens the account, on the first call")
    options.add_as_of(parser)
    options.add_offline(parser)
    options.add_json(parser)

    parser = _add_account_command(
        commands,
        "status",
        _status,
        "show an account's cash, positions and waiting orders",
        "hybrid status --account models/account.db",
    )
    options.add_json(parser)

    parser = _add_account_command(
        commands,
        "report",
        _report,
        "write a backtest's files for a paper account",
        "hybrid report --account models/account.db --out results/paper",
    )
    options.add_out(parser, "results/paper")
    options.add_no_report(parser)

    _register_changes(commands)

    parser = add_command(
        commands,
        "verify",
        _verify,
        "check on your prices that nothing looks ahead, and that daily equals backtest",
        "hybrid verify prices/ --rule sarsa",
    )
    options.add_sources(parser, optional=True)
    options.add_start(parser)
    options.add_end(parser)
    options.add_settings(parser)


def _register_changes(commands: Commands) -> None:
    does = "change a paper account from its next day on"
    group = commands.add_parser("account", help=does, description=f"{does.capitalize()}.")
    options.add_debug(group)
    changes = group.add_subparsers(title="changes", metavar="CHANGE", required=True)

    parser = _add_account_command(
        changes, "add", _add, "follow more symbols", "hybrid account add GLD --account account.db"
    )
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, folder or ticker")
    parser.add_argument("--teach-only", action="store_true", help="learn from them, never trade")
    options.add_offline(parser)

    parser = _add_account_command(
        changes,
        "remove",
        _remove,
        "sell symbols at their next open, and stop following them",
        "hybrid account remove TLT --account account.db",
    )
    parser.add_argument("symbols", nargs="+", metavar="SYMBOL")

    parser = _add_account_command(
        changes,
        "set",
        _set,
        "change a symbol's name or source, the model, or trading settings",
        "hybrid account set FB --rename META --account account.db",
        "hybrid account set --source moved/prices --account account.db",
        "hybrid account set --model retrained.joblib --cost-bps 2 --account account.db",
    )
    parser.add_argument("symbol", nargs="?", metavar="SYMBOL", help="for --rename and --source")
    parser.add_argument("--rename", metavar="NAME", help="the symbol's new name")
    parser.add_argument(
        "--source", nargs="+", metavar="SOURCE", help="of SYMBOL, or else of all that it holds"
    )
    parser.add_argument("--data-dir", metavar="DIR", help="the cache of Yahoo prices")
    parser.add_argument("--model", metavar="FILE", help="a retrained model to swap in")
    options.add_offline(parser)
    options.add_settings(parser, (DATA, SIZING, ACCOUNT))

    parser = _add_account_command(
        changes,
        "deposit",
        _deposit,
        "pay in cash before the next open",
        "hybrid account deposit 5000 --account account.db",
    )
    parser.add_argument("amount", type=options.number, metavar="AMOUNT")


def _add_account_command(
    commands: Commands, name: str, handler: Handler, does: str, *examples: str
) -> Parser:
    parser = add_command(commands, name, handler, does, *examples)
    parser.add_argument("--account", required=True, metavar="FILE", help="the account's file")
    return parser


def _account(arguments: Namespace, model: str | None = None) -> "Account":
    from hybrid.paper.account import Account

    return Account(arguments.account, model)


def _daily(arguments: Namespace) -> None:
    account = _account(arguments, arguments.model)
    step = account.step(as_of=arguments.as_of, offline=arguments.offline)
    if arguments.json:
        options.print_json(step.as_dict())
    else:
        print(step)
    if step.waiting:
        raise HybridError(describe_waiting(step.waiting))


def _status(arguments: Namespace) -> None:
    from hybrid.storage.account_file import AccountFile

    status = AccountFile(Path(arguments.account)).status()
    if arguments.json:
        options.print_json(status)
    else:
        print(describe_status(status))


def _report(arguments: Namespace) -> None:
    result = _account(arguments).result()
    result.save(arguments.out, report=not arguments.no_report)
    print(f"{result}\n\nFiles are in {arguments.out}")


def _add(arguments: Namespace) -> None:
    trade, offline = not arguments.teach_only, arguments.offline
    print(*_account(arguments).add(arguments.sources, trade=trade, offline=offline), sep="\n")


def _remove(arguments: Namespace) -> None:
    print(*_account(arguments).remove(arguments.symbols), sep="\n")


def _deposit(arguments: Namespace) -> None:
    print(*_account(arguments).deposit(arguments.amount), sep="\n")


def _set(arguments: Namespace) -> None:
    source = arguments.source
    if source and arguments.symbol:
        if len(source) > 1:
            raise InputError(f"{arguments.symbol} can have only one --source.")
        (source,) = source
    done = _account(arguments).set(
        arguments.symbol,
        rename=arguments.rename,
        source=source,
        data_dir=arguments.data_dir,
        model=arguments.model,
        offline=arguments.offline,
        **options.given_settings(arguments),
    )
    print(*done, sep="\n")


def _verify(arguments: Namespace) -> None:
    from hybrid.verification import verify

    checks = verify(
        arguments.sources or None,
        start=arguments.start,
        end=arguments.end,
        data_dir=arguments.data_dir,
        offline=arguments.offline,
        progress=True,
        **options.given_settings(arguments),
    )
    print(*checks, sep="\n")
    if failed := [check for check in checks if not check.passed]:
        raise HybridError(
            f"{len(failed)} of {len(checks)} checks failed. Do not trust results from these "
            "prices and settings, and please report this."
        )
