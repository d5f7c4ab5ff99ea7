"""The course of a search: the original, the trials, the proof, and then what is offered beside the patch."""

import os
import platform
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from opari_py import __version__, measurement
from opari_py.advice.source.listing import SiteListing
from opari_py.crew.cores import usable_cores
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.fingerprints import fingerprint
from opari_py.measurement.folder import files_by_run
from opari_py.measurement.model import Run
from opari_py.resources import cache_folder
from opari_py.tuning.candidates import candidates
from opari_py.tuning.code.extent import listings_of_program
from opari_py.tuning.code.program import Program
from opari_py.tuning.editing import patch_of
from opari_py.tuning.kinds import settings
from opari_py.tuning.model import (
    Change,
    Gain,
    Listings,
    Offer,
    Rejection,
    Request,
    Result,
    Setting,
    Variant,
    with_changes,
)
from opari_py.tuning.profile import Profile
from opari_py.tuning.search.racing import Entrant, Races, is_promising, is_proved
from opari_py.tuning.search.screening import Screening
from opari_py.tuning.search.selection import Selection
from opari_py.tuning.sources import project_sources
from opari_py.tuning.trials.builds import Builds
from opari_py.tuning.trials.journal import Journal
from opari_py.tuning.trials.runs import Runs
from opari_py.tuning.trials.shell import Failed, OutOfTime, Shell
from opari_py.tuning.trials.working_copy import WorkingCopy
from opari_py.wording import duration, plural

# Of the time that is left when each begins. The proof has the rest.
_FOR_SCREENING, _FOR_SELECTION = 0.5, 0.5
_FOR_A_RACE = 0.06
# Copies and reports take a little time after the last command.
_FOR_COMMANDS = 0.98
_PROFILES_IF_QUICK = 2
_SETTING_PREFIXES = ("OMP_", "GOMP_", "KMP_", "ACC_")


def tune(request: Request, say: Callable[[str], None]) -> Result:
    """Works on the working folder, and never writes to it. `say` gets a line for each step."""
    deadline = time.monotonic() + _FOR_COMMANDS * request.budget_s
    sources, changeable = project_sources(request.sources)
    listings = {source.name: SiteListing(source) for source in sources}
    if not any(listings[name].nodes for name in changeable):
        Diagnostic("warning", "no C, C++ or Fortran file here has a directive", "no-directives").show()
        return Result(request)
    with tempfile.TemporaryDirectory(prefix="opari-py-tune-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        shell = Shell(WorkingCopy(Path.cwd(), scratch), scratch, deadline)
        journal = Journal(Path(cache_folder("tune") or scratch, _name_of_search(request, listings)))
        builds = Builds(shell, request.build, listings, scratch)
        tuner = _Tuner(request, listings, changeable, shell, builds, journal, scratch, say)
        try:
            result = tuner.tuned()
        except OpariError:
            journal.discard()
            raise
        if result.is_complete:
            journal.discard()
        return result


def _name_of_search(request: Request, files: Iterable[str]) -> str:
    """All that must be the same for a search to go on from an earlier one."""
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_SETTING_PREFIXES))
    machine = platform.node(), usable_cores()
    return fingerprint((__version__, replace(request, budget_s=0), os.getcwd(), machine, variables), files)


class _Tuner:
    def __init__(
        self,
        request: Request,
        listings: Listings,
        changeable: set[str],
        shell: Shell,
        builds: Builds,
        journal: Journal,
        scratch: Path,
        say: Callable[[str], None],
    ) -> None:
        self._request, self._listings, self._changeable = request, listings, changeable
        self._shell, self._builds, self._journal, self._scratch, self._say = shell, builds, journal, scratch, say
        self._result = Result(request)

    def tuned(self) -> Result:
        with self._within(1):
            runs = self._original()
            try:
                if measured := self._measured(runs):
                    program = Program(listings_of_program(self._listings, set(self._journal.entries["compiled"])))
                    self._search(runs, program, Profile(measured, program.codes))
            finally:
                self._update(check=runs.check, runs=runs.count)
        return replace(self._result, builds=self._builds.count)

    def _original(self) -> Runs:
        self._say(
            "building and running the original" + ", to go on with an earlier search" * bool(self._journal.entries)
        )
        with _as_error(self._request.build):
            self._builds.bring((), has_probes=False)
        with _as_error(self._request.command[0]):
            return Runs(self._request, self._shell, self._builds)

    def _measured(self, runs: Runs) -> list[Run]:
        """An earlier search's runs are used again, so that the candidates are the same."""
        self._say(f"it takes {duration(runs.seconds)}; building and running it with probes")
        folders = [
            self._journal.folder / f"run-{number}" for number in range(_PROFILES_IF_QUICK if runs.is_quick else 1)
        ]
        with _as_error(self._request.command[0], "with probes, "):
            for folder in folders:
                if folder.name not in self._journal.entries:
                    runs.probed((), folder)
                    if not (folder.is_dir() and files_by_run(folder)):
                        self._refuse_unmeasured(runs)
                        return []
                    self._journal.add({folder.name: runs.with_probes, "compiled": self._builds.compiled})
                runs.with_probes = self._journal.entries[folder.name]
        return list(map(measurement.load, folders))

    def _refuse_unmeasured(self, runs: Runs) -> None:
        if runs.failure:
            raise OpariError(runs.failure, "command-failed", self._request.command[0])
        message = "it reached no probe; the build must compile the program that is run, with OpenMP"
        Diagnostic("warning", message, "nothing-measured", self._request.command[0]).show()

    def _search(self, runs: Runs, program: Program, profile: Profile) -> None:
        self._update(threads=profile.threads, processes=len(profile.run.processes), machine=profile.machine)
        changes, rejected = candidates(program, profile, self._changeable, self._shell.require_time)
        self._reject(*rejected)
        unproved = [change for change in changes if change.unproved]
        self._say(
            f"{plural(len(changes), 'change')} to try" + f", {len(unproved)} of them not proved safe" * bool(unproved)
        )
        screening = Screening(self._listings, profile, runs, self._journal, self._scratch, self._say)
        races = Races(runs, self._journal, _FOR_A_RACE * self._request.budget_s)
        with self._within(_FOR_SCREENING):
            screening.screen([change for change in changes if not change.unproved])
        selection = Selection(screening.picks, runs.seconds, races, self._say)
        if not runs.is_quick:
            selection.trust_first()
        with self._within(_FOR_SELECTION):
            selection.select()
        self._reject(*screening.rejections, *selection.rejections)
        variant = self._proved(selection, races)
        with self._within(_FOR_SCREENING):
            screening.screen(unproved)
        self._reject(*screening.rejections)
        for pick in screening.picks:
            self._offer(variant, pick.change, races)
        for variables, reason in settings.find(program, profile):
            self._say(f"timing {' '.join(map('='.join, variables.items()))}")
            if isinstance(gain := self._confirmed(Entrant(variant), Entrant(variant, variables), races), Gain):
                self._update(settings=(*self._result.settings, Setting(variables, reason, gain)))

    def _proved(self, selection: Selection, races: Races) -> Variant:
        variant, reason = selection.variant, "the budget ran out before the final timing"
        if not variant:
            return ()
        self._say(f"timing the patch of {plural(len(variant), 'change')} against the original, on fresh runs")
        with self._within(1):
            try:
                gain = races.proof(Entrant(()), Entrant(variant), selection.speedup)
                if is_proved(gain):
                    self._update(patch=patch_of(self._listings, variant), gain=gain, kept=tuple(selection.kept(gain)))
                    return variant
                reason = f"on fresh runs, the patch was not surely faster: {gain}"
            except Failed as failure:
                reason = f"on a fresh run of the patch, {failure}"
        self._reject(*(Rejection(change, reason) for change in variant))
        return ()

    def _offer(self, variant: Variant, change: Change, races: Races) -> None:
        self._say(f"timing {change.key}")
        with_it = with_changes(variant, [change])
        if isinstance(gain := self._confirmed(Entrant(variant), Entrant(with_it), races), Gain):
            self._update(offers=(*self._result.offers, Offer(change, gain, patch_of(self._listings, with_it))))
        else:
            self._reject(Rejection(change, gain))

    def _confirmed(self, old: Entrant, new: Entrant, races: Races) -> Gain | str:
        """The gain on fresh runs, or why there is none."""
        with self._within(_FOR_SELECTION):
            try:
                if is_promising(gain := races.search(old, new)):
                    gain = races.proof(old, new, gain.speedup)
                    if is_proved(gain):
                        return gain
                return f"it is not surely faster: {gain}"
            except Failed as failure:
                return str(failure)
        return "the budget ran out before it was timed"

    @contextmanager
    def _within(self, share: float) -> Iterator[None]:
        """The work inside may take this share of the time that is left, and is then given up."""
        deadline = self._shell.deadline
        self._shell.deadline -= (1 - share) * max(self._shell.left_s, 0)
        try:
            yield
        except OutOfTime:
            self._update(is_complete=False)
        finally:
            self._shell.deadline = deadline

    def _reject(self, *rejections: Rejection) -> None:
        self._update(rejected=(*self._result.rejected, *rejections))

    def _update(self, **fields: object) -> None:
        self._result = replace(self._result, **fields)  # type: ignore[arg-type]


@contextmanager
def _as_error(command: str, prefix: str = "") -> Iterator[None]:
    try:
        yield
    except Failed as failure:
        raise OpariError(f"{prefix}in a copy of the working folder, {failure}", "command-failed", command) from failure
