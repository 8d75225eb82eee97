import json
import multiprocessing
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from distributed import LocalCluster

from hybrid import backtest, sweep
from hybrid.research import workers
from hybrid.research.store import Store
from tests import made_up

GRID = {"seed": [0, 1], "rule": ["q", "max-q"], "lean": [0, 0.1], "discount": [0.5, 0.7, 0.9]}
WORDS = [f"{name}={','.join(map(str, values))}" for name, values in GRID.items()]


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    return made_up.market(3, 800).save(tmp_path_factory.mktemp("prices"))


@pytest.fixture(scope="module")
def clean(prices, tmp_path_factory):
    """The folder of a sweep on one core that nothing disturbed."""
    out = tmp_path_factory.mktemp("clean")
    sweep(prices, GRID, jobs=1, out=out)
    return out


def files(folder):
    return [(folder / name).read_text() for name in ("sweep.csv", "sweep.json", "best.toml")]


def after_first_trial(monkeypatch, disturb):
    """Return the keys of the trials as they are saved."""
    put, saved = Store.put, []

    def disturbed(store, key, record):
        put(store, key, record)
        saved.append(key)
        if len(saved) == 1:
            disturb()

    monkeypatch.setattr(Store, "put", disturbed)
    return saved


def test_the_winner_over_noise_is_probably_luck(clean):
    verdict = json.loads((clean / "sweep.json").read_text())["verdict"]
    assert verdict["edge"] is False
    assert "probably luck" in verdict["text"]
    assert 0 < verdict["overfit_probability"] < 1


def test_a_rising_market_does_not_make_the_winner_skilful():
    found = sweep(made_up.market(3, 800, drift=0.2).frames, {"seed": range(4)}, jobs=1)
    assert found.summary["verdict"]["deflated_sharpe"] > 0.99
    assert "probably luck" in repr(found)


def test_a_real_edge_survives_the_discount():
    market = made_up.market(5, 3000, formula=made_up.LINEAR["weekly trend"])
    found = sweep(market.frames, {"rule": ["q", "max-q"], "discount": [0.5, 0.8]}, jobs=1)
    assert found.summary["verdict"]["edge"] is True


def test_best_toml_repeats_the_winner(clean):
    best = json.loads((clean / "sweep.json").read_text())["best"]
    assert backtest(config=clean / "best.toml").summary["strategy"]["sharpe"] == best["sharpe"]


def test_trials_share_forecasts_and_a_start_and_equal_plain_backtests(prices, monkeypatch):
    forecast, calls = workers.forecast_all, []
    monkeypatch.setattr(workers, "forecast_all", lambda *given: calls.append(1) or forecast(*given))
    grid = {"warmup": [100, 300], "trade": ["S00", "S01,S02"], "cost-bps": [0, 20, 20.0]}
    found = sweep(prices, grid, jobs=1, freeze=True)
    assert (len(calls), len(found.table)) == (2, 8)
    assert found.table["sharpe"].is_monotonic_decreasing
    for row in found.table.itertuples():
        settings = {"warmup": row.warmup, "trade": row.trade.split("+"), "cost_bps": row.cost_bps}
        plain = backtest(prices, start=found.summary["start"], freeze=True, **settings)
        assert row.sharpe == plain.summary["strategy"]["sharpe"]


def test_trials_that_never_trade_rank_last(prices):
    found = sweep(prices, {"cash": [1, 1e5]}, jobs=1, whole_shares=True)
    assert found.best.cash == 1e5
    assert "undefined" in repr(found)
    assert "no winner" in repr(sweep(prices, {"cash": [1, 2]}, jobs=1, whole_shares=True))


def test_a_killed_sweep_goes_on_where_it_stopped(prices, clean, tmp_path):
    def saved():
        with closing(sqlite3.connect(tmp_path / "trials.sqlite")) as store:
            if not store.execute("SELECT * FROM sqlite_master").fetchall():
                return 0
            return store.execute("SELECT count(*) FROM trials").fetchone()[0]

    words = ["sweep", prices, "--jobs", "1", "--out", tmp_path, "--grid", *WORDS]
    with subprocess.Popen([sys.executable, "-m", "hybrid", *words]) as running:
        while running.poll() is None and saved() < 2:
            time.sleep(0.005)
        running.kill()
    survivors = saved()
    assert survivors >= 2
    assert sweep(prices, GRID, jobs=1, out=tmp_path).reused == survivors
    assert files(tmp_path) == files(clean)
    assert sweep(prices, GRID, jobs=1, out=tmp_path, end="2003-06-02").reused == 0


def test_two_cores_give_the_same_files_though_a_worker_dies(prices, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "cpu_count", lambda: 2)

    def kill_one():
        children = multiprocessing.active_children()
        next(child for child in children if child.name.startswith("Loky")).terminate()

    saved = after_first_trial(monkeypatch, kill_one)
    sweep(prices, GRID, jobs=2, out=tmp_path)
    assert len(saved) == 24
    assert files(tmp_path) == files(clean)


def test_dask_gives_the_same_files_though_a_worker_dies(prices, clean, tmp_path, monkeypatch):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        saved = after_first_trial(monkeypatch, cluster.workers[0].process.process._process.kill)
        sweep(prices, GRID, dask=cluster.scheduler_address, out=tmp_path)
    assert len(saved) == 24
    assert files(tmp_path) == files(clean)


def test_a_missing_scheduler_is_named(command, prices, monkeypatch):
    monkeypatch.setattr(workers, "_PATIENCE", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = command("sweep", prices, "--grid", "seed=0,1", "--dask", address)
    assert (done.status, address in done.err) == (1, True)
    assert command("sweep", prices, "--grid", "seed=0,1", "--dask", "127.0.0.1").status == 2


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (
            [f"{n}={','.join(map(str, range(1, 48)))}" for n in ("seed", "bins", "hidden")],
            "103,823",
        ),
        (["discont=0.5"], "Did you mean discount?"),
        (["discount=0.5,7"], "--discount must be"),
        (["discount=half"], "--discount must be"),
        (["freeze=maybe"], "true or false"),
        (["discount"], "NAME=V1,V2"),
        (["discount="], "no values"),
        (["preset=thesis"], "cannot be swept"),
        (["seed=0,1", "--jobs", "0"], "--jobs"),
    ],
)
def test_a_bad_grid_is_refused_before_the_prices_are_read(command, tmp_path, words, named):
    done = command("sweep", "missing/prices.csv", "--grid", *words)
    assert (done.status, named in done.err) == (2, True), done.err
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_store_is_refused_and_left_alone(command, prices, tmp_path):
    store = tmp_path / "trials.sqlite"
    store.write_text("not a database, " * 20)
    done = command("sweep", prices, "--out", tmp_path, "--grid", "seed=0,1")
    assert (done.status, "damaged" in done.err) == (2, True)
    assert store.read_text() == "not a database, " * 20
