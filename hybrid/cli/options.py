"""The pieces that commands are built from. Nothing here imports a numerical library."""

import argparse
import json
from collections.abc import Callable, Collection
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from hybrid.config import PRESETS, Settings, flag
from hybrid.errors import InputError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[Parser]
else:
    Commands = argparse._SubParsersAction

Handler = Callable[[argparse.Namespace], int | None]  # returns the exit status, or None for 0


def add_command(
    commands: Commands, name: str, handler: Handler, does: str, *examples: str
) -> Parser:
    parser = commands.add_parser(
        name,
        help=does,
        description=f"{does[0].upper()}{does[1:]}.",
        epilog="examples:\n" + "\n".join(f"  {example}" for example in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(handler=handler)
    add_debug(parser)
    return parser


def add_debug(parser: Parser) -> None:
    parser.add_argument(
        "--debug", action="store_true", default=argparse.SUPPRESS, help="show an error's traceback"
    )


def add_sources(parser: Parser, *, optional: bool = False) -> None:
    parser.add_argument(
        "sources",
        nargs="*" if optional else "+",
        metavar="SOURCE",
        help="a price file, a folder of them, or a Yahoo symbol",
    )
    add_data_dir(parser)
    add_offline(parser)


def add_data_dir(parser: Parser) -> None:
    parser.add_argument(
        "--data-dir", default="data", metavar="DIR", help="the cache of Yahoo prices (data)"
    )


def add_offline(parser: Parser) -> None:
    parser.add_argument("--offline", action="store_true", help="use only the cache, never Yahoo")


def add_start(parser: Parser) -> None:
    parser.add_argument("--start", metavar="D", help="open the account at this day's close")


def add_end(parser: Parser) -> None:
    parser.add_argument("--end", metavar="D", help="the last day to use")


def add_as_of(parser: Parser) -> None:
    parser.add_argument("--as-of", metavar="D", help="act as if this day had just closed")


def add_out(parser: Parser, default: str) -> None:
    parser.add_argument("--out", default=default, metavar="DIR", help=f"write here ({default})")


def add_no_report(parser: Parser) -> None:
    parser.add_argument("--no-report", action="store_true", help="skip report.html")


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value and nothing else")


def add_settings(parser: Parser, stages: Collection[str] | None = None) -> None:
    """Add a flag for each setting of those stages. With all stages come --config and --preset."""
    if stages is None:
        parser.add_argument("--config", metavar="FILE", help="settings in TOML, such as a run.toml")
        parser.add_argument("--preset", metavar="|".join(PRESETS), help="the published method")
    groups: dict[str, Any] = {}
    for setting in fields(Settings):
        stage, choices = setting.metadata["stage"], setting.metadata["choices"]
        if stages is not None and stage not in stages:
            continue
        form: dict[str, Any]
        if setting.type is bool:
            form = {"action": argparse.BooleanOptionalAction}
        elif setting.type in (int, float):
            form = {"type": number, "metavar": "N" if setting.type is int else "X"}
        else:
            form = {"metavar": "|".join(choices) if choices else "A,B"}
        meaning = setting.metadata["meaning"].replace("%", "%%")
        default = f" ({setting.default})" if setting.default != () else ""
        if stage not in groups:
            groups[stage] = parser.add_argument_group(f"{stage} settings")
        groups[stage].add_argument(flag(setting.name), help=meaning + default, **form)


def number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that were given as flags, as keywords for `make_settings`."""
    names = ["config", "preset", *(setting.name for setting in fields(Settings))]
    given = {name: getattr(arguments, name, None) for name in names}
    return {name: value for name, value in given.items() if value is not None}


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str, allow_nan=False))
