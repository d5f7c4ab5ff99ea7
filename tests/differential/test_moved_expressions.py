"""Programs that compute something else, or do not build, once their combined directive is split without thought."""

import shutil
from pathlib import Path

import pytest
from support import need, report, sh

from differential.building import Build
from differential.compilers import COMPILERS, MEASURING

PROGRAMS = Path(__file__).with_name("programs")
# With the family of compilers whose behaviour each relies on, and what its plain build prints.
CASES = {
    "chunk_threadprivate.c": ("llvm", "4950"),
    "common_lastprivate.f90": ("gcc", "12"),
    "default_none_loop_bound.f90": ("gcc", "36"),
    "default_none_private_allocatable.f90": ("gcc", "15150.000000000000"),
    "default_private_loop_bound.f90": ("gcc", "8"),
    "fortran_bounds.f90": ("gcc", "5050 5050 4 128"),
    "simd_counter_lost.c": ("gcc", "100"),
    "simd_default_none.c": ("gcc", "1 100"),
}


@pytest.mark.parametrize("name", CASES)
def test_it_prints_what_its_plain_build_prints(name, tmp_path):
    family, printed = CASES[name]
    compiler = COMPILERS[family][Path(name).suffix]
    need(compiler.command)
    shutil.copy(PROGRAMS / name, tmp_path)
    for way in ("plain", *MEASURING):
        place, _ = Build(tmp_path, name, compiler).make(way)
        assert sh("./app", cwd=place, OMP_NUM_THREADS="4,1", OPARI_PY_OUT="run").stdout.split() == printed.split(), way
    for way in MEASURING:
        loops = [each for each in report(tmp_path / way / "run")["regions"] if "parallel" in each["construct"]]
        assert {(len(loop["threads"]), "wait_measured" in loop) for loop in loops} == {(4, False)}
