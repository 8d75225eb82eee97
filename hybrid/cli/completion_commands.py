"""The command that prints a shell's completion script."""

import argparse
from collections.abc import Iterator

from hybrid.cli.options import Commands, add_command

_SHELLS = ("bash", "zsh", "fish", "tcsh", "powershell")


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "completion",
        _completion,
        "print a script that completes commands, flags and their values",
        'eval "$(hybrid completion bash)"',
        'hybrid completion zsh > "${fpath[1]}/_hybrid"',
        "hybrid completion fish > ~/.config/fish/completions/hybrid.fish",
    )
    parser.add_argument("shell", choices=_SHELLS, metavar="SHELL", help=", ".join(_SHELLS))


def _completion(arguments: argparse.Namespace) -> None:
    import shtab

    from hybrid.cli.main import build_parser

    parser = build_parser()
    paths = {"SOURCE": shtab.FILE, "FILE": shtab.FILE, "DIR": shtab.DIRECTORY}
    for action in _actions(parser):
        shown = str(action.metavar)
        if shown in paths:
            action.complete = paths[shown]  # type: ignore[attr-defined]
        elif shown.islower():
            # Settings check their own values, so the parser has the choices only as shown.
            action.choices = shown.split("|")
    print(shtab.complete(parser, arguments.shell))


def _actions(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        yield action
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                yield from _actions(command)
