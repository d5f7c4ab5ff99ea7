"""Runs the user's commands in the working copy, within the budget."""

import math
import os
import re
import shutil
import stat
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from opari_py.tuning.trials.outputs import contents
from opari_py.tuning.trials.processes import Ending, Pauses, Streams, execute
from opari_py.tuning.trials.working_copy import WorkingCopy
from opari_py.wording import printable

_ERROR = re.compile(r"(?i)\berror\b|not found|no such file|undefined reference|no rule to make")
_SHOWN = 200


class Failed(Exception):
    """A variant did not build, crashed, hung or gave another result. Its text says which."""


class OutOfTime(Exception):
    pass


class Shell:
    """`deadline` is by `time.monotonic`; a search moves it forward to leave time for the proof."""

    def __init__(self, copy: WorkingCopy, scratch: Path, deadline: float) -> None:
        self.copy, self.deadline = copy, deadline
        self.environment = {"PATH": os.defpath} | {name: self._relocated(value) for name, value in os.environ.items()}
        self.environment["PWD"] = str(copy.folder)
        self.of_program = Streams(scratch / "input", scratch / "output", scratch / "errors")
        self._of_script = Streams(scratch / "nothing", scratch / "script-output", scratch / "script-errors")
        self._of_script.input.touch()
        self._latest = self._of_script
        # A pipe or a terminal might never end.
        with self.of_program.input.open("wb") as given:
            if stat.S_ISREG(os.fstat(0).st_mode):
                shutil.copyfileobj(os.fdopen(0, "rb", closefd=False), given)

    @property
    def left_s(self) -> float:
        return self.deadline - time.monotonic()

    def require_time(self) -> None:
        if self.left_s <= 0:
            raise OutOfTime

    def program(
        self, words: Sequence[str], variables: Mapping[str, str], limit_s: float | None, pauses: Pauses | None = None
    ) -> Ending:
        return self._execute(words, variables, self.of_program, limit_s, pauses)

    def script(
        self, line: str, variables: Mapping[str, str], limit_s: float | None, given: Path | None = None
    ) -> Ending:
        streams = self._of_script._replace(input=given or self._of_script.input)
        return self._execute(("/bin/sh", "-c", line), variables, streams, limit_s, None)

    def last_words(self) -> str:
        """The line of the latest command that best says why it failed, as the end of a sentence."""
        text = b"\n".join(map(contents, (self._latest.output, self._latest.errors))).decode(errors="replace")
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        line = next(filter(_ERROR.search, lines), lines[-1] if lines else "")
        return line and f": {printable(line.replace(f'{self.copy.folder}/', '')[:_SHOWN])}"

    def _execute(
        self,
        words: Sequence[str],
        variables: Mapping[str, str],
        streams: Streams,
        limit_s: float | None,
        pauses: Pauses | None,
    ) -> Ending:
        left_s, limit_s, self._latest = self.left_s, limit_s or math.inf, streams
        self.require_time()
        environment, words = {**self.environment, **variables}, list(map(self._relocated, words))
        try:
            ending = execute(words, self.copy.folder, environment, streams, min(left_s, limit_s), pauses)
        except OSError as error:
            raise Failed(f"it cannot be started: {error.strerror}") from error
        if ending.status is None and left_s < limit_s:
            raise OutOfTime
        return ending

    def _relocated(self, text: str) -> str:
        return os.fsdecode(self.copy.relocated(os.fsencode(text)))
