"""`%load_ext opari_py` in a real kernel, cell after cell, and in the terminal's IPython."""

import re
import shutil
import sys
import textwrap

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect, sync_playwright
from support import need, opari_py, region, report, sh, write

CELLS = {
    "load": "%load_ext opari_py",
    "define": """
        import asyncio, ctypes, multiprocessing, threading, time
        import opari_py
        def nap(seconds):
            #omp parallel for
            for _ in range(2):
                with opari_py.region("<b>sleep"):
                    time.sleep(seconds)
        nap(0.25)
    """,
    "value": """
        %%opari --into value
        nap(0.01)
        #omp single
        6 * 7
    """,
    "thread": """
        %%opari --by callpath --into thread
        await asyncio.sleep(0)
        other = threading.Thread(target=nap, args=(0,))
        other.start()
        other.join()
        nap(0)
    """,
    "error": """
        %%opari --into failed
        #omp critical
        if True:
            1 / 0
    """,
    "library": """
        %%opari --into library
        import module
        ctypes.CDLL("./team.so").team()
    """,
    "indented": """
        %%opari --into indented
          #omp barrier
          pass
    """,
    "library again": """
        %%opari --into library_again
        ctypes.CDLL("./team.so").team()
    """,
    "pool": "pool = multiprocessing.get_context('fork').Pool(1); pool.map(nap, [0, 0])",
    "pool again": """
        %%opari --into pool_again
        pool.map(nap, [0] * 3);
    """,
    "omp4py": """
        %%opari --into omp4py
        pool.close(); pool.join()
        from omp4py import *
        @omp
        def team():
            with omp("parallel num_threads(3)"):
                pass
        team()
    """,
    "magic": """
        %%opari --into magic
        %%timeit -n 3 -r 2
        #omp master
        pass
    """,
    "page": """
        %%opari --page
        nap(0)
    """,
    "encoding": "# coding: latin-1\n#omp single\nlen('é')",
    "usage": """
        %%opari --by colour
        print("not run")
    """,
    "folders": """
        names = "value thread failed library library_again pool_again omp4py magic indented".split()
        print({name: str(globals()[name].run.folder) for name in names})
    """,
    "unload": "%unload_ext opari_py",
    "unloaded": "%%opari\npass",
}
TEAM = 'void team(void) {\n#pragma omp parallel num_threads(2)\n__asm__("");\n}\n'


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """By cell, and then by kind."""
    need("gcc")
    folder = tmp_path_factory.mktemp("notebook")
    write(folder / "module.py", "#omp barrier\n")
    opari_py("wrap", "gcc", "-fopenmp", "-shared", "-fPIC", write(folder / "team.c", TEAM), "-o", "team.so", cwd=folder)
    cells = [nbformat.v4.new_code_cell(textwrap.dedent(text).strip()) for text in CELLS.values()]
    client = NotebookClient(nbformat.v4.new_notebook(cells=cells), allow_errors=True, timeout=300)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder / "ipython"))
        client.execute(cwd=folder)
    return {
        name: {output.get("name", output.output_type): output for output in cell.outputs}
        for name, cell in zip(CELLS, cells, strict=True)
    }


def run_of(outputs, name):
    """As the command line reads it."""
    profile = report(re.search(rf"'{name}': '([^']+)'", outputs["folders"]["stdout"].text)[1])
    assert profile["complete"], profile["problems"]
    return profile


def visits(profile):
    return {each["name"]: each["visits"] for each in profile["regions"]}


def test_only_a_measured_cell_shows_a_report(outputs):
    assert outputs["load"] == outputs["define"] == outputs["unload"] == {}
    assert [name for name, shown in outputs.items() if "stderr" in shown] == ["usage", "unloaded"]


def test_a_cell_has_its_own_visits_and_times_alone(outputs):
    profile = run_of(outputs, "value")
    assert visits(profile) == {"parallel for": 1, "<b>sleep": 2, "single": 1}
    loop = region(profile, "parallel for", file="In[2]", line=4, function="nap")
    assert 0.02 <= loop["inclusive_s"] <= profile["wall_s"]
    assert loop["min_s"] is loop["max_s"] is None
    assert region(profile, "user", file="In[2]", line=6)
    assert region(profile, "single", file="In[3]", line=3)
    assert sum(each["exclusive_s"] for each in profile["regions"]) + profile["outside_s"] == pytest.approx(
        profile["wall_s"]
    )


def test_the_report_comes_as_text_and_as_html_beside_the_value(outputs):
    shown = outputs["value"]["display_data"].data
    assert outputs["value"]["execute_result"].data["text/plain"] == "42"
    assert shown["text/plain"].startswith("In[3]: ") and "<b>sleep" in shown["text/plain"]
    assert shown["text/html"].startswith("<pre") and "&lt;b&gt;sleep" in shown["text/html"]
    assert "callpath" in outputs["thread"]["display_data"].data["text/plain"]


def test_an_encoding_that_a_cell_declares_changes_no_text(outputs):
    assert outputs["encoding"]["execute_result"].data["text/plain"] == "1"


def test_an_indented_cell_runs_as_it_does_unmeasured(outputs):
    assert visits(run_of(outputs, "indented")) == {"barrier": 1}


def test_threads_count_in_the_cell_in_which_they_run(outputs):
    assert len(region(run_of(outputs, "thread"), "parallel for")["threads"]) == 2
    assert len(run_of(outputs, "failed")["processes"][0]["threads"]) == 1


def test_an_error_is_the_cell_s_own_and_has_its_line(outputs):
    error = outputs["error"]["error"]
    assert error.ename == "ZeroDivisionError"
    assert "In[5], line 4" in re.sub(r"\x1b\[[\d;]*m", "", "".join(error.traceback))
    assert visits(run_of(outputs, "failed")) == {"critical": 1}


def test_modules_and_libraries_are_measured(outputs):
    assert visits(run_of(outputs, "library")) == {"barrier": 1, "parallel": 2}
    again = run_of(outputs, "library_again")
    assert visits(again) == {"parallel": 2}
    assert all(0 < each["inclusive_s"] <= again["wall_s"] for each in region(again, "parallel")["threads"])


def test_a_worker_that_stays_counts_with_what_it_did_in_the_cell(outputs):
    assert visits(run_of(outputs, "pool_again")) == {"parallel for": 3, "<b>sleep": 6}


def test_omp4py_compiles_a_cell_with_its_probes(outputs):
    assert len(region(run_of(outputs, "omp4py"), "parallel", line=6)["threads"]) == 3


def test_code_under_another_magic_is_measured(outputs):
    assert visits(run_of(outputs, "magic")) == {"master": 6}


def test_the_whole_page_shows_the_cells_source(outputs, tmp_path):
    frame = outputs["page"]["display_data"].data["text/html"]
    need("chromium")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(write(tmp_path / "notebook.html", frame).as_uri())
        page = tab.frame_locator("iframe")
        page.get_by_role("link", name="Source", exact=True).click()
        expect(page.get_by_role("main")).to_contain_text("time.sleep(seconds)", timeout=60_000)


def test_a_wrong_option_and_an_unloaded_extension_are_named(outputs):
    assert "'colour' is not one of" in outputs["usage"]["stderr"].text
    assert "stdout" not in outputs["usage"]
    assert "`%%opari` not found" in outputs["unloaded"]["stderr"].text


@pytest.mark.parametrize("launcher", [(), ("opari-py", "run", "-q", "-o", "run", "--")])
def test_the_terminal_shows_text(tmp_path, launcher):
    cell = "get_ipython().run_cell_magic('opari', '', '#omp single\\nprint(5)')"
    command = (*launcher, sys.executable, "-m", "IPython", "--ext", "opari_py", "-c", f"{cell}; {cell}")
    done = sh(*command, cwd=tmp_path, IPYTHONDIR=tmp_path / "ipython")
    assert re.findall(r"(?m)^single +In\[\d\]:2-3 +(\d+)", done.stdout) == ["1", "1"]
    assert done.stderr == ""
    if launcher:
        assert visits(report(tmp_path / "run")) == {"single": 2}
