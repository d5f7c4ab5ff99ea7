import shutil

import pytest
from sampling.sampled import PROGRAMS, Built
from support import opari_py, sh


@pytest.fixture(scope="session")
def hot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hot")
    shutil.copy(PROGRAMS / "hot.c", folder)
    opari_py("wrap", "gcc", "-O2", "-g", "-fopenmp", "hot.c", "-o", "app", cwd=folder)
    sh("gcc", PROGRAMS / "without_perf.c", "-o", "without_perf", cwd=folder)
    return Built(folder / "hot.c")
