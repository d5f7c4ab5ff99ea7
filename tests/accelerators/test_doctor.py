import json
import sys

import pytest
from accelerators.offloading import LLVM_LIBRARIES, need_offloading
from support import need, opari_py, sh, write


def test_gcc_as_mpis_fortran_compiler(tmp_path):
    need("mpif90")
    checks = json.loads(opari_py("doctor", "mpif90", "--format", "json", cwd=tmp_path).stdout)["checks"]
    found = {check["subject"]: check for check in checks}
    works = {subject: found[subject]["works"] for subject in ("OpenMP", "OMPT", "Offloading", "OpenACC", "MPI")}
    assert works == {"OpenMP": True, "OMPT": False, "Offloading": False, "OpenACC": True, "MPI": True}
    assert "clang-19" in found["OMPT"]["remedy"]
    assert "compute_construct" in found["OpenACC events"]["found"]
    assert "cpu_time" in found["Software counters"]["found"]
    assert list(tmp_path.iterdir()) == []


def test_clang_as_text(tmp_path):
    need_offloading()
    printed = " ".join(opari_py("doctor", cwd=tmp_path, CC="clang-19", OPARI_PY_OUT="mine").stdout.split())
    for said in ("OpenMP yes version 5.1", "target_submit_emi", "bytes are exact", "Device tracing no", "OpenACC no"):
        assert said in printed
    assert list(tmp_path.iterdir()) == []


def test_it_names_the_library_that_llvm_cannot_find(tmp_path):
    need_offloading()
    if sh(sys.executable, "-c", "import ctypes; ctypes.CDLL('libomp.so')", cwd=tmp_path, status=None).returncode == 0:
        pytest.skip("this machine has libomp.so on the loader's path")

    def check(subject, **env):
        checks = json.loads(opari_py("doctor", "clang-19", "--format", "json", cwd=tmp_path, **env).stdout)["checks"]
        return next((each for each in checks if each["subject"] == subject), None)

    supplied = check("OMPT for devices")
    assert "'libomp.so'" in supplied["found"]
    assert f"{LLVM_LIBRARIES} on LD_LIBRARY_PATH" in supplied["remedy"]
    assert check("OMPT for devices", LD_LIBRARY_PATH=LLVM_LIBRARIES) is None


def test_a_compiler_that_is_missing_or_broken(tmp_path):
    assert "cannot find the compiler 'no-such-cc'" in opari_py("doctor", "no-such-cc", cwd=tmp_path, status=2).stderr
    write(tmp_path / "cc", "#!/bin/sh\necho 'error: no licence' >&2\nexit 1\n").chmod(0o755)
    assert "no licence" in opari_py("doctor", "./cc", cwd=tmp_path, status=2).stderr
