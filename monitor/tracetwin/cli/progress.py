"""Progress bars on standard error, where that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

from tracetwin.support.terminal import console

ShowProgress = Callable[[str, float | None], None]
"""Takes a label and the share that is done. None takes the bar away."""


@contextmanager
def progress_bars() -> Iterator[ShowProgress]:
    if not sys.stderr.isatty():
        yield lambda label, share: None
        return
    from rich import progress

    label = progress.TextColumn("{task.description}", markup=False)
    columns = (label, progress.BarColumn(), progress.TaskProgressColumn())
    bars = progress.Progress(
        *columns,
        progress.TimeElapsedColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    tasks: dict[str, progress.TaskID] = {}
    lock = Lock()

    def show(label: str, share: float | None) -> None:
        with lock:
            if share is not None:
                if label not in tasks:
                    tasks[label] = bars.add_task(label, total=1)
                bars.update(tasks[label], completed=share)
                bars.start()
            elif label in tasks:
                bars.remove_task(tasks.pop(label))
                if not tasks:
                    bars.stop()

    try:
        yield show
    finally:
        bars.stop()
