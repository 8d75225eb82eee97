"""Runs to report on, each made once."""

from dataclasses import replace
from functools import cache

from hybrid.backtesting import forecast_all, walk
from hybrid.config import Settings
from hybrid.history import load_history
from hybrid.market.panel import to_date
from hybrid.report.run import Run
from hybrid.research.trials import Trial, run_trial
from tests import made_up


def loaded(frames, settings):
    history = load_history(frames, settings, end=None, data_dir="data", offline=True)
    return history, history.first_day(settings, None)


@cache
def small_run():
    history, first_day = loaded(made_up.market(2, 400).frames, Settings())
    engine, journal = walk(history.panel, first_day, Settings())
    return Run.of(engine, journal, warnings=(), sources=(), start=to_date(first_day), data_hash="")


def first_days(run, count):
    """Return the run as an account that has booked only so many days."""
    days = run.journal.equity["date"][:count].implode()
    tables = {name: t.filter(t["date"].is_in(days)) for name, t in run.journal.tables().items()}
    return replace(run, journal=replace(run.journal, **tables))


def trader_on(market):
    """Return a function from a fixed rule and settings to the summary of following that rule."""
    history, first_day = loaded(market.frames, Settings())
    forecasts = forecast_all(history.panel, first_day, Settings())

    def follow(rule, **settings):
        return run_trial(history, forecasts, first_day, Trial(Settings(**settings), rule)).summary

    return follow
