import json
import os
import pickle
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import joblib
import pytest

import hybrid
from hybrid.paper import account as account_module
from hybrid.storage import account_file, versions
from hybrid.storage.sealed import seal
from tests.made_up import market
from tests.paper.desk import RESTLESS, SMALL, START, Desk, assert_same, day, frames, open_desk
from tests.paper.kept import KEPT, observe
from tests.paper.kills import assert_recovers, kill_daily, start_daily


@pytest.fixture
def desk(tmp_path):
    return open_desk(tmp_path, **RESTLESS)


def rewrite_model(path, change):
    plain = joblib.load(path)
    change(plain)
    path.write_bytes(seal(pickle.dumps(plain)))


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


def flip(path, at):
    contents = bytearray(path.read_bytes())
    contents[at] ^= 0x10
    path.write_bytes(contents)


def file_size_limit(size):
    """Return what makes a new process find the disk full beyond `size` bytes of any file."""
    resource = pytest.importorskip("resource")
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("version", range(1, versions.VERSION + 1))
def test_files_of_every_format_version_open_and_carry_on(tmp_path, version):
    folder = KEPT / f"version-{version}"
    found = observe(folder, tmp_path)
    for name, values in json.loads((folder / "expected.json").read_text()).items():
        # Another processor rounds the single-precision sums differently.
        assert found[name] == pytest.approx(values, rel=1e-4, abs=1e-6), name


def test_joblib_opens_a_model_without_this_package(desk):
    code = (
        "import sys; sys.modules['hybrid'] = None; import joblib;"
        "model = joblib.load(sys.argv[1]); print(model['format'], *model['learner']['symbols'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, desk.model], text=True)
    assert printed.strip() == "hybrid model S00 S01 S02"


def test_reloaded_model_forecasts_the_same(desk):
    trained = hybrid.train(desk.source, end=day(START), **desk.settings)
    assert hybrid.predict(desk.model).equals(trained.predict())


def test_two_hundred_refits_take_no_more_memory_than_twenty():
    prices = market(2, 1000).frames

    def peak(refits):
        tracemalloc.start()
        hybrid.train(prices, hidden=32, refit_every=1000 // refits)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    hybrid.train(prices)  # loads the compiled code
    assert peak(200) < 1.2 * peak(20)


def test_file_from_before_a_setting_existed_gets_its_default(desk):
    expected = hybrid.predict(desk.model)
    rewrite_model(desk.model, lambda plain: plain["learner"]["settings"].pop("max_weight"))
    assert hybrid.predict(desk.model).equals(expected)


def test_upgrades_run_on_models_and_accounts_of_older_versions(desk, monkeypatch):
    upgraded = []
    monkeypatch.setattr(versions, "UPGRADES", {versions.VERSION: upgraded.append})
    monkeypatch.setattr(versions, "VERSION", versions.VERSION + 1)
    hybrid.open_account(desk.path, desk.model)
    assert ["engine" in plain for plain in upgraded] == [False, True]


def test_code_in_a_model_file_is_never_run(desk, command):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(desk.folder / "ran"),)

    rewrite_model(desk.model, lambda plain: plain.update(identity=Planted()))
    assert command("predict", "--model", desk.model).status == 2
    assert not (desk.folder / "ran").exists()


SPOILED = {
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "flipped": lambda path: flip(path, path.read_bytes().index(b"forecaster") + 20),
    "text": lambda path: path.write_text("Date,Close\n2020-01-02,1\n"),
    "pickle": lambda path: joblib.dump({"weights": [1.0]}, path),
    "database": lambda path: (path.unlink(), run_sql(path, "CREATE TABLE account (name)")),
}
SPOILED_MODELS = SPOILED | {
    "misshapen": lambda path: rewrite_model(path, lambda plain: plain["learner"].pop("trader")),
    "newer": lambda path: rewrite_model(path, lambda plain: plain.update(version=99, learner=0)),
    "newer setting": lambda path: rewrite_model(
        path, lambda plain: plain["learner"]["settings"].update(unheard_of=1)
    ),
}
SPOILED_ACCOUNTS = SPOILED | {"newer": lambda path: run_sql(path, "PRAGMA user_version = 99")}


def assert_refused(command, path, spoils, calls):
    sound = path.read_bytes()
    for name, spoil in spoils.items():
        path.write_bytes(sound)
        spoil(path)
        before = {file: file.read_bytes() for file in path.parent.glob("*.*")}
        for words in calls:
            run = command(*words)
            assert (run.status, run.out, run.err.count("\n")) == (2, "", 1), (name, run.err)
            assert ("newer" if "newer" in name else "damaged") in run.err
        assert {file: file.read_bytes() for file in path.parent.glob("*.*")} == before


def test_spoiled_model_gets_one_message_and_is_left_alone(desk, command):
    calls = [("predict",), ("daily", "--account", "new.db"), ("daily", "--account", desk.path)]
    calls = [(*words, "--model", desk.model) for words in calls]
    assert_refused(command, desk.model, SPOILED_MODELS, calls)


def test_spoiled_account_gets_one_message_and_is_left_alone(desk, command):
    calls = [("status",), ("report",), ("daily", "--model", desk.model), ("account", "deposit", 1)]
    calls = [(*words, "--account", desk.path) for words in calls]
    assert_refused(command, desk.path, SPOILED_ACCOUNTS, calls)


def test_no_flipped_bit_gives_a_wrong_record(desk):
    desk.step(199)
    sound, expected, refused = desk.path.read_bytes(), desk.account.record().journal, 0
    for at in [*range(16, 100, 8), *range(100, len(sound), len(sound) // 100)]:
        desk.path.write_bytes(sound)
        flip(desk.path, at)
        try:
            found = desk.account.record().journal
        except hybrid.InputError:
            refused += 1
        else:  # the bit was in unused space
            assert all(
                found.tables()[name].equals(rows) for name, rows in expected.tables().items()
            )
    assert refused > 40


def test_training_does_not_replace_an_account(desk, command):
    before = desk.path.read_bytes()
    run = command("train", desk.source, "--warmup", 60, "--model", desk.path)
    assert (run.status, desk.path.read_bytes()) == (2, before)


def test_two_processes_at_once_open_the_account_and_book_the_day_once(tmp_path):
    desk = Desk(tmp_path, frames())
    desk.publish()
    hybrid.train(desk.source, model=desk.model, end=day(START), **SMALL)
    runs = [start_daily(desk, "--model", desk.model, "--json") for _ in range(2)]
    booked = [json.loads(run.communicate()[0])["booked"] for run in runs]
    assert sorted(booked) == [[], [day(-1)]]
    assert len(desk.account.result().equity) == 1


def test_run_that_is_overtaken_books_only_what_is_left(desk, monkeypatch):
    book_new_days = account_module.book_new_days

    def overtaken(*arguments, **options):
        monkeypatch.undo()
        desk.step(155)
        return book_new_days(*arguments, **options)

    monkeypatch.setattr(account_module, "book_new_days", overtaken)
    assert desk.step(156).booked == [day(156)]
    assert_same(desk.account.result(), desk.backtest(156))


def test_locked_account_stops_the_job_with_status_1(desk, command, monkeypatch):
    monkeypatch.setattr(account_file, "LOCK_SECONDS", 0.01)
    with closing(sqlite3.connect(desk.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        run = command("daily", "--account", desk.path)
    assert (run.status, "locked" in run.err) == (1, True)


@pytest.mark.parametrize(("after", "aimed"), [(0, True), (0.004, True), (0.5, False)])
def test_killed_job_loses_nothing_and_doubles_nothing(desk, after, aimed):
    before, expected = desk.account.status(), desk.backtest()
    kill_daily(desk, after, from_first_write=aimed)
    assert_recovers(desk, before, expected)


@pytest.mark.parametrize("room", [0.5, 1.0], ids=["for the journal", "for the new rows"])
def test_full_disk_loses_nothing(desk, room):
    before, expected = desk.account.status(), desk.backtest()
    run = start_daily(desk, preexec_fn=file_size_limit(int(room * desk.path.stat().st_size)))
    _, error = run.communicate()
    assert (run.returncode, "free space" in error) == (1, True), error
    assert desk.account.status() == before
    assert_recovers(desk, before, expected)


def test_full_disk_leaves_the_earlier_model(desk, process):
    before = desk.model.read_bytes()
    words = ("train", desk.source, "--warmup", 60, "--model", desk.model)
    run = process(*words, preexec_fn=file_size_limit(len(before) // 2))
    assert (run.status, "untouched" in run.err, desk.model.read_bytes()) == (1, True, before)
    assert not list(desk.folder.glob(".*.part"))
