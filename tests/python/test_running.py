"""The import hook, threads and processes, and one profile across languages."""

import os
import sys

import pytest
from support import need, opari_py, region, report, sh, write

WORK = """
def work(n):
    #omp parallel for
    for i in range(n):
        n += i
    return n
"""


def test_a_module_is_run_and_installed_packages_are_left_alone_unless_asked(tmp_path):
    write(tmp_path / "site-packages/library/__init__.py", WORK)
    write(tmp_path / "tool/__init__.py", "")
    write(tmp_path / "tool/__main__.py", "import library, sys\n#omp single\nprint(library.work(4), sys.argv[1:])\n")
    for options, files in (((), []), (("--package", "library"), ["library/__init__.py"])):
        done = opari_py("run", "-o", "run", *options, "-m", "tool", "-x", cwd=tmp_path, PYTHONPATH="site-packages")
        assert done.stdout == "10 ['-x']\n"
        assert sorted(entry["file"] for entry in report(tmp_path / "run")["regions"]) == [*files, "tool/__main__.py"]
    assert sh(sys.executable, "-m", "tool", cwd=tmp_path, PYTHONPATH="site-packages").stdout == "10 []\n"
    assert not (tmp_path / "opari-py-runs").exists()


def test_the_cache_follows_the_source_and_the_settings(tmp_path):
    def run():
        opari_py("run", "-o", "run", "app.py", cwd=tmp_path, OPARI_PY_CACHE=tmp_path / "cache")
        (entry,) = (tmp_path / "cache/python").iterdir()
        return sorted(entry["construct"] for entry in report(tmp_path / "run")["regions"]), entry.stat().st_ino

    script = write(tmp_path / "app.py", "#omp single\nx = 1\n#omp barrier\n")
    first, times = run(), script.stat()
    assert first[0] == ["barrier", "single"]
    assert run() == first
    write(script, "#omp master\nx = 1\n#omp barrier\n")
    os.utime(script, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert run()[0] == ["barrier", "master"]
    write(tmp_path / "opari-py.toml", "disable = ['barrier']\n")
    assert run()[0] == ["master"]
    next((tmp_path / "cache/python").iterdir()).write_bytes(b"damaged")
    assert run()[0] == ["master"]


def test_a_syntax_error_and_a_sitecustomize_are_left_to_python(tmp_path):
    write(tmp_path / "extra/sitecustomize.py", "print('customised')\n")
    write(tmp_path / "app.py", "#omp parallel\ndef f(:\n")
    plain = sh(sys.executable, "app.py", cwd=tmp_path, status=1, PYTHONPATH="extra")
    measured = opari_py("run", "-q", "app.py", cwd=tmp_path, status=1, PYTHONPATH="extra")
    assert (measured.stdout, measured.stderr) == (plain.stdout * 2, plain.stderr)  # the tool is a Python too


def test_threads_and_futures(run_script):
    _, profile = run_script(
        WORK
        + """
import threading
from concurrent.futures import ThreadPoolExecutor
together = threading.Barrier(3)
threads = [threading.Thread(target=lambda: ([work(99) for _ in range(500)], together.wait())) for _ in range(3)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
with ThreadPoolExecutor(2) as pool:
    print(sum(pool.map(work, range(40))))
"""
    )
    loop = region(profile, "parallel for")
    assert loop["visits"] == 1540
    assert sum(thread["visits"] >= 500 for thread in loop["threads"]) == 3


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_processes_share_a_run(run_script, method):
    _, profile = run_script(
        WORK
        + f"""
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
if __name__ == "__main__":
    context = multiprocessing.get_context({method!r})
    work(1)
    #pomp inst begin(all)
    with context.Pool(2) as pool:  # terminates its workers
        print(pool.map(work, range(20)))
    with ProcessPoolExecutor(2, context) as pool:
        print(list(pool.map(work, range(300))))
    process = context.Process(target=work, args=(1,))
    process.start()
    process.join()
    #pomp inst end(all)
"""
    )
    assert region(profile, "parallel for")["visits"] == 322
    assert region(profile, "user")["visits"] == 1


def test_a_worker_terminated_inside_a_region_makes_the_run_incomplete(tmp_path):
    write(
        tmp_path / "app.py",
        """
        import multiprocessing, time
        def hang(started):
            #omp single
            started.set(), time.sleep(60)
        started = multiprocessing.get_context("fork").Event()
        process = multiprocessing.get_context("fork").Process(target=hang, args=(started,))
        process.start(), started.wait(), process.terminate(), process.join()
        print(process.exitcode)
        """,
    )
    assert opari_py("run", "-o", "run", "app.py", cwd=tmp_path).stdout == "-15\n"
    profile = report(tmp_path / "run")
    assert not profile["complete"]
    assert region(profile, "single")["visits"] == 1


LIBRARIES = {
    "gcc": ("kernel.c", "void kernel(void) {\n#pragma omp parallel\n    ;\n}\n"),
    "gfortran": ("kernel.f90", "subroutine kernel() bind(c)\n!$omp parallel\n!$omp end parallel\nend\n"),
}


@pytest.mark.parametrize("compiler", LIBRARIES)
def test_a_library_shows_under_the_python_region_that_called_it(run_script, tmp_path, compiler):
    need(compiler)
    name, text = LIBRARIES[compiler]
    write(tmp_path / name, text)
    opari_py("wrap", compiler, "-fopenmp", "-shared", "-fPIC", name, "-o", "kernel.so", cwd=tmp_path)
    _, profile = run_script("""
        import ctypes, opari_py
        with opari_py.region("call"):
            ctypes.CDLL("./kernel.so").kernel()
    """)
    paths = [entry["path"] for entry in report(tmp_path / "run", "--by", "callpath")["callpaths"]]
    outer, inner = region(profile, "user")["id"], region(profile, "parallel", visits=2)["id"]
    assert paths == [[outer], [outer, inner]]
