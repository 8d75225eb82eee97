"""The `hybrid` command: the only place where an error becomes a message and an exit status."""

import gc
import logging
import os
import sys
from collections.abc import Sequence

from hybrid.cli import (
    completion_commands,
    data_commands,
    model_commands,
    paper_commands,
    research_commands,
)
from hybrid.cli.options import Parser, add_debug
from hybrid.errors import HybridError, InputError
from hybrid.version import __version__


class _Labelled(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


def build_parser() -> Parser:
    parser = Parser(
        prog="hybrid",
        description="Forecast prices, learn to trade on the forecasts, and tell skill from luck.",
        epilog="Start with `hybrid demo`. `hybrid COMMAND --help` shows options and examples.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"hybrid {__version__}")
    add_debug(parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    modules = model_commands, paper_commands, research_commands, data_commands, completion_commands
    for module in modules:
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    logger, messages = logging.getLogger("hybrid"), logging.StreamHandler()
    messages.setFormatter(_Labelled())
    logger.addHandler(messages)
    logger.setLevel(logging.INFO if sys.stderr.isatty() else logging.WARNING)
    try:
        arguments = build_parser().parse_args(words)
        status = int(arguments.handler(arguments) or 0)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Exception, KeyboardInterrupt) as error:
        if "--debug" in words:
            raise
        print(f"error: {_explain(error)}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    finally:
        logger.removeHandler(messages)


def run() -> None:
    """Be the whole process, and tune it for a short life."""
    # Work is spread over our own threads. Idle BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, and searching them took a fifth of a short run.
    gc.set_threshold(500_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def _explain(error: BaseException) -> str:
    if isinstance(error, HybridError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error}."
    first_line = str(error).partition("\n")[0]
    return f"Unexpected {type(error).__name__}: {first_line}. --debug shows where."
