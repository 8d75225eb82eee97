"""The commands that learn from history: demo, backtest, train and predict."""

from argparse import Namespace

from hybrid.cli import options
from hybrid.cli.options import Commands, add_command
from hybrid.cli.printing import print_table


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "demo", _demo, "run the whole system offline, on real prices", "hybrid demo"
    )
    options.add_out(parser, "results/demo")

    parser = add_command(
        commands,
        "backtest",
        _backtest,
        "walk forward through history, and compare with the benchmark",
        "hybrid backtest SPY QQQ TLT --start 2010-01-04",
        "hybrid backtest prices/ --preset thesis --out results/thesis",
        "hybrid backtest --config results/backtest/run.toml",
    )
    options.add_sources(parser, optional=True)
    options.add_start(parser)
    options.add_end(parser)
    options.add_out(parser, "results/backtest")
    options.add_no_report(parser)
    options.add_settings(parser)

    parser = add_command(
        commands,
        "train",
        _train,
        "learn from history and save a model",
        "hybrid train SPY QQQ TLT --model models/model.joblib",
    )
    options.add_sources(parser, optional=True)
    parser.add_argument("--model", required=True, metavar="FILE", help="the file to write")
    options.add_end(parser)
    options.add_settings(parser)

    parser = add_command(
        commands,
        "predict",
        _predict,
        "show the next close, its interval and the wanted action",
        "hybrid predict --model models/model.joblib",
    )
    parser.add_argument("--model", required=True, metavar="FILE", help="a trained model")
    options.add_as_of(parser)
    options.add_offline(parser)
    options.add_json(parser)


def _demo(arguments: Namespace) -> None:
    from hybrid.demo import run_demo

    result, step = run_demo(arguments.out, progress=True)
    print(f"{result}\n\nThe last month again, on paper, from the saved model. Its last day:\n")
    print(step)
    print(f"\nFiles are in {arguments.out}")


def _backtest(arguments: Namespace) -> None:
    from hybrid.backtesting import backtest

    result = backtest(
        arguments.sources or None,
        start=arguments.start,
        end=arguments.end,
        out=arguments.out,
        report=not arguments.no_report,
        data_dir=arguments.data_dir,
        offline=arguments.offline,
        progress=True,
        **options.given_settings(arguments),
    )
    print(f"{result}\n\nFiles are in {arguments.out}")


def _train(arguments: Namespace) -> None:
    from hybrid.training import train

    model = train(
        arguments.sources or None,
        model=arguments.model,
        end=arguments.end,
        data_dir=arguments.data_dir,
        offline=arguments.offline,
        progress=True,
        **options.given_settings(arguments),
    )
    symbols = model.symbols[0] if len(model.symbols) == 1 else f"{len(model.symbols)} symbols"
    print(f"Trained on {symbols} up to {model.last_day}, and saved to {arguments.model}")


def _predict(arguments: Namespace) -> None:
    from hybrid.training import load_model, predict_table

    model = load_model(arguments.model).stored
    rows = predict_table(model, None, arguments.as_of, offline=arguments.offline).to_dicts()
    if arguments.json:
        options.print_json(rows)
        return
    print_table(
        ("Symbol", "As of", "Close", "Next close", "90% from", "to", "Action", "Weight"),
        [
            (
                *(row["symbol"], row["date"], row["close"], row["forecast_close"]),
                *(row["forecast_low"], row["forecast_high"], row["action"], f"{row['weight']:.1%}"),
            )
            for row in rows
        ],
    )
