"""A progress bar for long work, drawn only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[int], object]  # told how many units were just done


@contextmanager
def progress_bar(wanted: bool, total: int, unit: str) -> Iterator[Progress | None]:
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=f" {unit}", unit_scale=total > 999, leave=False) as bar:
        yield bar.update
