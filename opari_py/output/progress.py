"""A progress bar for work on many files."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from opari_py.model.progress import Progress

_PATIENCE_S = 0.4


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Shown only on a terminal, and only once the work has taken a while."""
    is_watched, started = sys.stderr.isatty(), time.monotonic()
    updates: list[Callable[[int], None]] = []
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            if is_watched and not updates and time.monotonic() - started > _PATIENCE_S:
                from rich.console import Console
                from rich.progress import Progress as Bar

                bar = stack.enter_context(Bar(console=Console(stderr=True), transient=True))
                task = bar.add_task(label, total=total)
                updates.append(lambda completed: bar.update(task, completed=completed))
            for update in updates:
                update(done)

        yield advance
