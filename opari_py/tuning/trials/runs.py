"""Runs variants, and holds each run to the original's result."""

import math
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from opari_py.launch.program import variables_of_run
from opari_py.tuning.model import Request, Variant
from opari_py.tuning.trials.builds import Builds
from opari_py.tuning.trials.outputs import Expected, Outputs, contents
from opari_py.tuning.trials.processes import Ending, Pauses
from opari_py.tuning.trials.shell import Failed, Shell

_REFERENCE_RUNS, _RUNS_TO_SEE_AN_ORDER = 3, 10
# A program is quick if the budget is enough for so many runs.
_RUNS_OF_A_QUICK_ONE = 60
# A variant that takes so many times as long as the original, and a little more, is taken to hang.
_PATIENCE, _MORE_S = 4, 2.0
_PAUSES, _LEAST_PAUSE_S = 4, 0.27
# What a reordered sum differs by in double precision, with room to spare.
_USUAL_TOLERANCE = 1e-9
_OWN_MESSAGE = re.compile(rb"(?m)^opari-py: .*\n")


class Runs:
    """Its first runs are the original's, which show what is to be expected. Each method may raise Failed."""

    def __init__(self, request: Request, shell: Shell, builds: Builds) -> None:
        self._request, self._shell, self._builds = request, shell, builds
        self.count = 0
        # The original's seconds with probes, and whether its output then is as expected.
        self.with_probes = math.inf, False
        first, outputs = self._once((), {}, None)
        if first.status is None or first.status < 0:
            raise Failed(f"it {first}{shell.last_words()}")
        self.status, self._first_words = first.status, shell.last_words()
        self.seconds = first.seconds
        self.is_quick = first.seconds * _RUNS_OF_A_QUICK_ONE < request.budget_s
        self._expected = Expected([outputs])
        if request.check:
            self._judge_by_command(request.check)
            return
        times_s = [self._learn(None) for _ in range(_REFERENCE_RUNS - 1 if self.is_quick else 0)]
        self.seconds = median((first.seconds, *times_s))
        running_s = self.seconds / (_PAUSES + 1)
        self._learn(Pauses(running_s, max(running_s / 2, _LEAST_PAUSE_S)))

    @property
    def check(self) -> str:
        """What a variant is held to, in words."""
        return f"the exit status and '{self._request.check}'" if self._request.check else str(self._expected)

    @property
    def failure(self) -> str | None:
        """How the original ends, unless that is with 0."""
        return f"it exited with {self.status}{self._first_words}" if self.status else None

    def timed(self, variant: Variant, variables: Mapping[str, str]) -> float:
        """The seconds of a run without probes."""
        ending, outputs = self._once(
            variant, variables, _PATIENCE * self.seconds + _MORE_S if variant or variables else None
        )
        self._judge_ending(ending)
        if self._request.check:
            self._judge_by_command(self._request.check)
        elif variant or variables:
            self._judge_outputs(variant, outputs)
        elif self._expected.difference(outputs, 0):
            self._expected = Expected([*self._expected.originals, outputs])
        return ending.seconds

    def probed(self, variant: Variant, folder: Path) -> None:
        """Leaves a run with probes in the folder."""
        shutil.rmtree(folder, ignore_errors=True)
        original_s, is_output_alike = self.with_probes
        limit_s = _PATIENCE * original_s + _MORE_S
        ending, outputs = self._once(variant, variables_of_run(folder, "0" * 16, {}), limit_s, has_probes=True)
        self._judge_ending(ending)
        if not variant:
            # A program may print its memory, for one. The runs without probes are judged in any case.
            self.with_probes = ending.seconds, not self._expected.difference(outputs, 0)
        elif self._request.check:
            self._judge_by_command(self._request.check)
        elif is_output_alike:
            self._judge_outputs(variant, outputs)

    def _once(
        self,
        variant: Variant,
        variables: Mapping[str, str],
        limit_s: float | None,
        pauses: Pauses | None = None,
        *,
        has_probes: bool = False,
    ) -> tuple[Ending, Outputs]:
        self._builds.bring(variant, has_probes=has_probes)
        shell, self.count = self._shell, self.count + 1
        ending = shell.program(self._request.command, variables, limit_s, pauses)
        if self._request.check:
            return ending, {}
        errors = _OWN_MESSAGE.sub(b"", contents(shell.of_program.errors))
        files = {name: contents(shell.copy.folder / name) for name in shell.copy.written()}
        return ending, {"standard output": contents(shell.of_program.output), "standard error": errors, **files}

    def _learn(self, pauses: Pauses | None) -> float:
        ending, outputs = self._once((), {}, None, pauses)
        if ending.status == self.status:
            self._expected = Expected([*self._expected.originals, outputs])
        elif not pauses:  # A pause may trip a program's own time limit.
            raise Failed(f"one run exited with {self.status}, and the next {ending}")
        return ending.seconds

    def _judge_ending(self, ending: Ending) -> None:
        if ending.status != self.status:
            raise Failed(f"it {ending}{self._shell.last_words() if ending.status else ''}")

    def _judge_by_command(self, check: str) -> None:
        output = self._shell.of_program.output
        ending = self._shell.script(check, {"OPARI_PY_OUTPUT": str(output)}, None, given=output)
        if ending.status != 0:
            raise Failed(f"the check {ending}{self._shell.last_words()}")

    def _judge_outputs(self, variant: Variant, outputs: Outputs) -> None:
        reorders = any(change.reorders_sum for change in variant)
        tolerance = self._request.tolerance if reorders else 0
        if not self._expected.difference(outputs, tolerance):
            return
        # The original may print that too by now, as it would a date; and its ranks may only seldom swap their lines.
        is_reordered = not self._expected.in_any_order().difference(outputs, tolerance)
        for _ in range(_RUNS_TO_SEE_AN_ORDER if is_reordered else 1):
            self._learn(None)
            if not (difference := self._expected.difference(outputs, tolerance)):
                return
        would_pass = reorders and not self._expected.difference(outputs, _USUAL_TOLERANCE)
        hint = f"; it adds in another order, and --tolerance {_USUAL_TOLERANCE:g} would accept that" * would_pass
        raise Failed(f"its result is another: {difference}{hint}")
