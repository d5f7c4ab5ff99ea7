from types import SimpleNamespace

import pytest

from opari_py.advice.source.listing import SiteListing
from opari_py.tuning import candidates
from opari_py.tuning.code.program import Program
from opari_py.tuning.kinds import schedule
from opari_py.tuning.sources import project_sources


class WorstProfile:
    """Every construct is costly in every way, so that only the source decides what is a candidate."""

    threads = usual_threads = 2
    wall_s = 1.0
    run = SimpleNamespace()

    def region_id(self, place):
        return "any"

    def executions(self, place):
        return 5000

    def visits(self, place):
        return 1e6 if place.label.startswith(("critical", "atomic", "task")) else 10000

    def time_s(self, *places):
        return 1.0

    def waiting_s(self, *places):
        return 0.5

    busy_s = time_s
    lost_s = lost_within_s = forking_s = waiting_s


@pytest.fixture
def changes_of(tmp_path, monkeypatch):
    """Writes a source, and gives the listings and the candidates of one kind."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(schedule, "iteration_count", lambda *_: None)
    monkeypatch.setattr(schedule, "schedule_seconds", lambda *_: None)

    def find(kind, name, text, profile=None):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        sources, names = project_sources([])
        listings = {source.name: SiteListing(source) for source in sources}
        program = Program(listings.values())
        changes, rejected = candidates.candidates(program, profile or WorstProfile(), names)
        assert [each.reason for each in rejected] == []
        return listings, [change for change in changes if change.kind == kind]

    return find
