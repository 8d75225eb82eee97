"""The commands that make many runs: compare and sweep."""

from argparse import Namespace
from dataclasses import fields
from typing import Any

from hybrid.cli import options
from hybrid.cli.options import Commands, Parser, add_command
from hybrid.config import Settings
from hybrid.errors import SettingsError

_SWITCHES = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "compare",
        _compare,
        "put the four rules, the thesis preset and the baselines side by side",
        "hybrid compare SPY QQQ TLT",
        "hybrid compare prices/ --seeds 10 --allow-short",
    )
    parser.add_argument("--seeds", type=int, default=5, metavar="N", help="runs of each (5)")
    _add_shared(parser)

    parser = add_command(
        commands,
        "sweep",
        _sweep,
        "try a grid of settings, and discount the best for the number tried",
        "hybrid sweep SPY QQQ --grid discount=0.5,0.8,0.9 rule=q,max-q",
        "hybrid sweep prices/ --grid seed=0,1,2 --grid lean=0,0.1 --dask tcp://127.0.0.1:8786",
    )
    parser.add_argument(
        "--grid",
        required=True,
        nargs="+",
        action="extend",
        metavar="NAME=V1,V2",
        help="a setting and the values to try; write a list of symbols as A+B",
    )
    options.add_out(parser, "results/sweep")
    parser.add_argument("--dask", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    _add_shared(parser)


def _add_shared(parser: Parser) -> None:
    options.add_sources(parser, optional=True)
    options.add_start(parser)
    options.add_end(parser)
    parser.add_argument("--jobs", type=int, metavar="N", help="cores to use (all)")
    options.add_json(parser)
    options.add_settings(parser)


def _shared(arguments: Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in ("start", "end", "jobs", "data_dir")}
    given |= {"sources": arguments.sources or None, "offline": arguments.offline, "progress": True}
    return given | options.given_settings(arguments)


def _compare(arguments: Namespace) -> None:
    from hybrid.research.comparing import compare

    found = compare(seeds=arguments.seeds, **_shared(arguments))
    if arguments.json:
        options.print_json(found.summary)
    else:
        print(found)


def _sweep(arguments: Namespace) -> None:
    grid = _read_grid(arguments.grid)
    from hybrid.research.sweeping import sweep

    found = sweep(grid=grid, out=arguments.out, dask=arguments.dask, **_shared(arguments))
    if arguments.json:
        options.print_json(found.summary)
    else:
        print(f"{found}\n\nFiles are in {arguments.out}")


def _read_grid(words: list[str]) -> dict[str, list[Any]]:
    kinds = {setting.name: setting.type for setting in fields(Settings)}
    grid: dict[str, list[Any]] = {}
    for word in words:
        name, equals, values = word.partition("=")
        if not equals:
            raise SettingsError(
                f"--grid takes NAME=V1,V2, not {word!r}. Name the prices before --grid."
            )
        name = name.strip().lower().replace("-", "_")
        texts = filter(None, map(str.strip, values.split(",")))
        grid.setdefault(name, []).extend(_value(text, kinds.get(name)) for text in texts)
    return grid


def _value(text: str, kind: Any) -> Any:
    """Return the value in the setting's type, or as it is for the settings to refuse."""
    if kind is bool:
        return _SWITCHES.get(text.lower(), text)
    if kind in (int, float):
        try:
            return options.number(text)
        except ValueError:
            return text
    return text if kind is str else text.split("+")
