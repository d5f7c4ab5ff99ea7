"""A progress bar for work on many files."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE_S = 0.4


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Shown only on a terminal, and only once the work has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    started = time.monotonic()
    updates: list[Callable[[int], None]] = []
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            if not updates and time.monotonic() - started > _PATIENCE_S:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                task = bar.add_task(label, total=total)
                updates.append(lambda completed: bar.update(task, completed=completed))
            for update in updates:
                update(done)

        yield advance
