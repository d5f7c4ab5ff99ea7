"""Each MPI call has its own file and line."""

import json
from pathlib import Path

import pytest
from support import findings_of, invoke


@pytest.mark.parametrize(
    ("mpi", "script", "source", "flags", "is_traced"),
    [
        ("mpich", "mpicc", "sites.c", [], True),
        ("mpich", "mpif90", "sites.F90", ["-DF08"], True),
        ("open_mpi", "mpif90", "sites.F90", [], False),
    ],
    indirect=["mpi"],
)
def test_of_two_calls_the_finding_names_the_late_one(mpi, tmp_path, monkeypatch, script, source, flags, is_traced):
    monkeypatch.chdir(tmp_path)
    mpi.build(script, source, "-O2", "-g", *flags, cwd=tmp_path)
    mpi.run("-n", "2", "./app", cwd=tmp_path, OPARI_PY_TRACE=int(is_traced))
    text = (Path(__file__).with_name("programs") / source).read_text().splitlines()
    harmless, late = (next(at for at, line in enumerate(text, 1) if mark in line) for mark in ("harmless", " late"))

    report = json.loads(invoke("report", "run", "--by", "caller", "--format", "json", cwd=tmp_path).stdout)
    rows = {row["line"]: row for row in report["callers"] if row["name"] == "MPI_Allreduce"}
    assert {line: (row["file"], row["visits"]) for line, row in rows.items()} == {
        harmless: (source, 2),
        late: (source, 2),
    }
    assert {row["file"] for row in report["callers"]} == {source}
    assert rows[late]["wait_measured"] == is_traced
    assert rows[late]["wait_s" if is_traced else "inclusive_s"] > 0.3

    findings = findings_of(tmp_path / "run")
    finding = next(each for each in findings if each["code"] == "collective-wait")
    assert (finding["file"], finding["line"], finding["caller"]) == (source, late, rows[late]["caller"])
