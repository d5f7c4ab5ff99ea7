"""The profiles that a run's files hold, in the order of their ranks."""

from contextlib import suppress
from pathlib import Path

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.measurement.folder import HOLDING_PROFILES
from opari_py.measurement.header import DamagedFile, Header, clocks_by_boot, read_header
from opari_py.measurement.parts import Source
from opari_py.measurement.stored import NODE_SUFFIX, Stored, host_of, members_of
from opari_py.measurement.watch import last_seen_alive, process_key
from opari_py.wording import variants


class Listing:
    def __init__(self, folder: Path, files: list[Path]) -> None:
        self.problems: list[Diagnostic] = []
        self._awaited: list[str] = []
        stored = {each.name: each for file in files for each in self._stored_in(file)}
        if self._awaited:
            message = (
                f"files are still on the own storage of {variants(self._awaited)}; unless the job is still running, "
                "start 'opari-py gather' with this folder on each of its nodes"
            )
            self.problems.insert(0, Diagnostic("warning", message, "not-gathered", str(folder)))
        headers = [header for name in stored if name.endswith(".profile") and (header := self._header(stored[name]))]
        if not headers and not self.problems:
            raise OpariError("not a run folder: it holds no profile", "not-a-run", str(folder))
        headers.sort(key=lambda header: (header.rank, header.started_ns))
        self.ranks = max((header.ranks for header in headers), default=0)
        self.started_ns = min((header.started_ns for header in headers), default=0)
        clocks, seen_ns = clocks_by_boot(headers, self.started_ns), last_seen_alive(files)
        last_image = {(header.host, header.pid, header.birth): header for header in headers}
        self.sources: list[Source] = []
        for header in headers:
            # A process that went on as another measured program did not die.
            was_replaced = last_image[header.host, header.pid, header.birth] is not header
            alive_ns = 0
            if not header.finished and not was_replaced:
                names = (process_key(header.host, header.pid, header.birth), header.stored.name)
                alive_ns = max(seen_ns.get(name, 0) for name in names)
            trace = _trace_of(header.stored, stored) if header.chunk_size else header.stored
            self.sources.append(Source(header, trace, clocks[header.boot], was_replaced, alive_ns))

    def _warn(self, file: Path, message: str) -> None:
        self.problems.append(Diagnostic("warning", message, "damaged-file", str(file)))

    def _stored_in(self, file: Path) -> list[Stored]:
        if not file.name.endswith(NODE_SUFFIX):
            return [Stored.alone(file)]
        try:
            node, members, is_whole = members_of(file)
        except OSError as error:
            self._warn(file, f"cannot be read: {error.strerror}; it is left out")
            return []
        if not is_whole:
            self._warn(
                file, "is truncated or corrupt; " + ("it is read up to the damage" if members else "it is left out")
            )
        if node and node.is_awaited:
            self._awaited.append(host_of(file))
        return members

    def _header(self, profile: Stored) -> Header | None:
        try:
            return read_header(profile)
        except DamagedFile as damage:
            self._warn(profile.file, f"{damage}; it is left out")
            return None


def _trace_of(profile: Stored, stored: dict[str, Stored]) -> Stored:
    """One that is missing is found to be so when it is read."""
    name = profile.name.removesuffix("profile") + "trace"
    return stored.get(name) or Stored.alone(profile.container.with_name(name))


def started_ns(files: list[Path]) -> int:
    """Of one of a run's processes, which is enough to tell it from another run."""
    first = next(file for file in files if file.name.endswith(HOLDING_PROFILES))
    with suppress(DamagedFile, OpariError, OSError, StopIteration):
        held = members_of(first)[1] if first.suffix == NODE_SUFFIX else [Stored.alone(first)]
        return read_header(next(each for each in held if each.name.endswith(".profile"))).started_ns
    return first.lstat().st_mtime_ns
