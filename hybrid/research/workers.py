"""Running trials on this machine's cores or on a Dask cluster. The results are the same."""

import importlib.metadata
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import replace
from typing import Any

from joblib import Parallel, cpu_count, delayed

from hybrid.backtesting import forecast_all
from hybrid.compiled import Records
from hybrid.errors import HybridError, InputError, SettingsError
from hybrid.history import History
from hybrid.progress import progress_bar
from hybrid.research.trials import Family, Finished, Trial, run_trial
from hybrid.version import __version__

logger = logging.getLogger(__name__)

_BARS_AT_ONCE = 2_000_000  # whose forecasts are held in memory, unless the workers need more
_FAMILIES_PER_WORKER = 8  # in one wave: enough to keep all busy, and little to lose
_FRUITLESS_TRIES = 3  # in a row, before lost workers end the job
_PATIENCE = 10  # seconds, for a scheduler and again for its first worker


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and (not isinstance(jobs, int) or (jobs < 1 and jobs != -1)):
        raise SettingsError(f"--jobs must be 1 or more, not {jobs!r}. Leave it out for every core.")


def run_trials(
    families: Sequence[Family], *, jobs: int | None, dask: str | None = None, progress: bool
) -> Iterator[Finished]:
    """Yield each trial once, as it finishes. Each family's forecasts are computed once."""
    total = sum(len(family.trials) for family in families)
    if not total:
        return
    cores = min(cpu_count(), total, jobs if jobs and jobs > 0 else total)
    with progress_bar(progress, total, "trials") as advance, warnings.catch_warnings():
        # joblib replaces a worker that has grown by 300 MB, as large trials make it. None is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        for finished in _on_cluster(families, dask) if dask else _on_cores(families, cores):
            yield finished
            if advance:
                advance(1)


def _waves(families: Sequence[Family], workers: int) -> Iterator[Sequence[Family]]:
    fitting = _BARS_AT_ONCE // (len(families[0].history.panel.bars) * workers)
    size = workers * min(max(fitting, 1), _FAMILIES_PER_WORKER)
    for first in range(0, len(families), size):
        yield families[first : first + size]


def _forecast(history: History, first_day: int, trial: Trial) -> Records:
    return forecast_all(history.panel, first_day, trial.settings)


def _on_cores(families: Sequence[Family], cores: int) -> Iterator[Finished]:
    for wave in _waves(families, cores):
        pairs = ((index, trial) for index, family in enumerate(wave) for trial in family.trials)
        pending, fruitless = dict(enumerate(pairs)), 0
        while pending:
            try:
                for number, finished in _run_wave(wave, pending.copy(), cores):
                    del pending[number]
                    fruitless = 0
                    yield finished
            except BrokenExecutor as error:
                if (fruitless := fruitless + 1) == _FRUITLESS_TRIES:
                    raise HybridError(
                        "The workers keep dying, most likely for lack of memory. Lower --jobs."
                    ) from error
                logger.warning("A worker died. Its unfinished trials will be run again.")


def _run_wave(
    wave: Sequence[Family], trials: Mapping[int, tuple[int, Trial]], cores: int
) -> Iterator[tuple[int, Finished]]:
    """Run the numbered trials, each of which names its family by its place in the wave."""
    # Large arrays reach workers as mapped files. Read-only ones would make Numba compile afresh.
    forecasts = Parallel(cores if len(wave) > 1 else 1, mmap_mode="c")(
        delayed(_forecast)(family.history, family.first_day, family.trials[0]) for family in wave
    )
    yield from Parallel(cores, mmap_mode="c", return_as="generator_unordered")(
        delayed(_numbered)(number, wave[at].history, forecasts[at], wave[at].first_day, trial)
        for number, (at, trial) in trials.items()
    )


def _numbered(number: int, *arguments: Any) -> tuple[int, Finished]:
    return number, run_trial(*arguments)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError as error:
        raise InputError('--dask needs an extra. In the clone, `pip install ".[dask]"`.') from error
    try:
        get_address_host_port(address)  # a client that fails on this hangs the exit for a while
    except ValueError as error:
        raise InputError(f"--dask takes an address like tcp://HOST:8786, not {address}.") from error
    try:
        return Client(address, timeout=_PATIENCE, set_as_default=False)
    except OSError as error:
        raise HybridError(f"No Dask scheduler answers at {address}. Start one first.") from error


def _on_cluster(families: Sequence[Family], address: str) -> Iterator[Finished]:
    client = _connect(address)
    import dask
    from distributed import KilledWorker, as_completed

    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        workers = _count_workers(client, address)
        sent: dict[int, Any] = {}
        for wave in _waves(families, workers):
            try:
                for future in as_completed(_submit(client, wave, sent), loop=client.loop):
                    yield future.result()
            except (KilledWorker, OSError, CancelledError) as error:
                raise HybridError(
                    f"The cluster at {address} failed ({type(error).__name__}). "
                    "Run the same command again to go on from the finished trials."
                ) from error


def _count_workers(client: Any, address: str) -> int:
    """Return the cluster's threads, once it has some and they all run this version."""
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError as error:
        raise HybridError(f"The cluster has no workers. Run `dask worker {address}`.") from error
    versions = client.run(importlib.metadata.version, "hybrid", on_error="return")
    for worker, version in versions.items():
        if version != __version__:
            raise HybridError(f"The worker at {worker} needs hybrid {__version__}. Install it.")
    return max(sum(client.nthreads().values()), 1)


def _submit(client: Any, families: Sequence[Family], sent: dict[int, Any]) -> Iterator[Any]:
    """Yield the trials' futures. Their inputs are tasks too, which Dask redoes if they are lost."""
    for family in families:
        if id(family.history) not in sent:
            sent[id(family.history)] = client.submit(replace, family.history, pure=False)
        history, first_day = sent[id(family.history)], family.first_day
        forecasts = client.submit(_forecast, history, first_day, family.trials[0], pure=False)
        for trial in family.trials:
            yield client.submit(run_trial, history, forecasts, first_day, trial, pure=False)
