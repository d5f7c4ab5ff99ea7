"""The real OMP4Py."""

import sys

import pytest
from support import opari_py, region, report, sh, write

CONSTRUCTS = """
from omp4py import omp, omp_get_thread_num

@omp
def constructs(n):
    total = count = last = ones = 0
    seen = []
    with omp("parallel num_threads(3)"):
        with omp("for reduction(+:total) schedule(dynamic, 2)"):
            for i in range(n):
                total += i
        with omp("for nowait"):
            for i in range(n):
                with omp("critical"): count += 1
        omp("barrier")
        with omp("single"):
            for _ in range(4):
                with omp("task"):
                    seen.append("task")
            omp("taskwait")
        with omp("master"):
            seen.append("master")
        with omp("atomic"):
            ones += 1
        with omp("sections"):
            with omp("section"):
                seen.append("a")
            with omp("section"):
                seen.append("b")
    return total, count, ones, sorted(seen)

def combined(n):
    total = last = both = 0
    order = []
    with omp("parallel for num_threads(2) default(none) shared(n, order) reduction(+:total) lastprivate(last) ordered"):
        for i in range(n):
            total += i
            last = i
            with omp("ordered"):
                order.append(i)
    with omp("parallel sections num_threads(2) reduction(+:both)"):
        with omp("section"):
            both += 1
        with omp("section"):
            both += 2
    return total, last, order, both

combined = omp(combined)
print(constructs(10), combined(6))
"""


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_every_construct_is_counted_on_each_thread(run_script, tmp_path, is_mirrored):
    output, profile = run_script(CONSTRUCTS)
    if is_mirrored:
        opari_py("instrument", "app.py", "-o", "mirror", cwd=tmp_path)
        assert sh(sys.executable, "mirror/app.py", cwd=tmp_path, OPARI_PY_OUT="again").stdout == output
        profile = report(tmp_path / "again")
    counted = [(entry["construct"], entry["visits"]) for entry in sorted(profile["regions"], key=lambda e: e["line"])]
    assert counted == [
        *[("parallel", 3), ("for", 3), ("for", 3), ("critical", 10), ("barrier", 3), ("single", 3), ("task", 4)],
        *[("taskwait", 1), ("master", 1), ("atomic", 3), ("sections", 3), ("section", 1), ("section", 1)],
        *[("parallel for", 2), ("ordered", 6), ("parallel sections", 2), ("section", 1), ("section", 1)],
    ]
    assert [thread["thread"] for thread in region(profile, "parallel")["threads"]] == [0, 1, 2]


@pytest.mark.parametrize("construct", ["parallel", "parallel for", "for", "barrier", "single"])
def test_the_idle_thread_waits(run_script, construct):
    body = {
        "parallel": "with omp('parallel'):\n        nap()",
        "parallel for": "with omp('parallel for'):\n        for i in range(2):\n            nap()",
        "for": "with omp('parallel'):\n        with omp('for'):\n            for i in range(2):\n                nap()",
        "barrier": "with omp('parallel'):\n        nap()\n        omp('barrier')",
        "single": "with omp('parallel'):\n        with omp('single'):\n            time.sleep(0.2)",
    }[construct]
    _, profile = run_script(
        "import time\nfrom omp4py import *\nomp_set_num_threads(2)\n"
        "def nap():\n    time.sleep(0.2 * omp_get_thread_num())\n"
        f"@omp\ndef f():\n    {body}\nf()\nf()\n",
        compare=False,
    )
    entry = region(profile, construct, visits=4)
    assert entry["wait_s"] > 0.25
    if construct != "barrier":
        assert entry["exclusive_s"] >= 0.39
    if construct != "single":
        assert entry["threads"][0]["wait_s"] > entry["threads"][1]["wait_s"] + 0.15


def test_tracebacks_name_the_original_lines(tmp_path):
    write(
        tmp_path / "app.py",
        """
        from omp4py import omp

        @omp
        def first():
            with omp("parallel num_threads(1)"):
                pass

        @omp
        def second(n):
            with omp("parallel for num_threads(1)"):
                for i in range(n):
                    with omp("critical"):
                        x = n + n / i
        first()
        second(2)
        """,
    )
    plain = sh(sys.executable, "app.py", cwd=tmp_path, status=1).stderr.splitlines()
    measured = opari_py("run", "-q", "app.py", cwd=tmp_path, status=1).stderr.splitlines()
    assert measured[-3:] == plain[-3:]
    places = [[line.split(",")[1] for line in lines if "app.py" in line] for lines in (plain, measured)]
    assert places[0] == places[1] == [" line 15", " line 10", " line 13"]


def test_a_rejected_function_leaves_others_measured(run_script):
    output, profile = run_script("""
        import inspect
        from omp4py import omp

        def wrong():
            with omp("parallel"):
                return 1

        def numbers():
            with omp("parallel num_threads(2)"):
                pass
            #pomp inst begin(yield)
            yield 1
            #pomp inst end(yield)

        for _ in range(2):
            try:
                omp(wrong)
            except Exception as error:
                print(type(error).__name__)
        print(list(omp(numbers)()), inspect.getsource(wrong))
    """)
    assert output.startswith("OmpSyntaxError\nOmpSyntaxError\n[1]")
    assert {entry["name"]: entry["visits"] for entry in profile["regions"]} == {"parallel": 2, "yield": 1}
