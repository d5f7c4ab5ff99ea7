"""Pages are written by the command, and read in Chromium as a user would."""

import re
import shutil

import pytest
from support import need, opari_py, report, write

UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
HYBRID = """
    #include <mpi.h>
    #include <omp.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        int rank, level, data[300] = {0};
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    #pragma pomp inst begin(step)
    #pragma omp parallel for
        for (int i = 0; i < 2; i++)
            usleep(i ? 20000 : 500000);
    #pragma omp parallel
        {
            if (rank == 0 && omp_get_thread_num() == 0) {
                usleep(300000);
                MPI_Send(data, 300, MPI_INT, 1, 7, MPI_COMM_WORLD);
            }
            if (rank == 1 && omp_get_thread_num() == 1)
                MPI_Recv(data, 300, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    #pragma pomp inst end(step)
        return MPI_Finalize();
    }
"""


class Page:
    """A page in the browser. Only the view that is shown is looked at."""

    def __init__(self, tab):
        self.tab = tab

    def __call__(self, selector, **options):
        return self.tab.locator(".view:not([hidden])").locator(selector, **options)

    def settle(self):
        self.tab.evaluate("async () => { for (const frame of [1, 2]) await new Promise(requestAnimationFrame); }")
        self.tab.wait_for_selector("main[aria-busy=false]")
        self.tab.evaluate("async () => { for (const frame of [1, 2]) await new Promise(requestAnimationFrame); }")
        return self

    def go(self, title):
        self.tab.locator("header").get_by_role("link", name=title, exact=True).click()
        return self.settle()

    def back(self):
        self.tab.go_back()
        return self.settle()

    def reload(self):
        self.tab.reload()
        return self.settle()

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)
        return self.settle()

    def text(self, selector=":scope"):
        return " ".join(" ".join(self(selector).all_inner_texts()).split())

    def rows(self, table):
        """A table as a dictionary for each row."""
        read = "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
        titles, *rows = self(f"table[aria-label='{table}']").evaluate(read)
        return [dict(zip(titles, row, strict=True)) for row in rows]

    def marked_lines(self):
        return [int(number) for number in self(".line.marked .line-number").all_text_contents()]

    @staticmethod
    def seconds(text):
        """The first duration in a text, which has three digits."""
        found = re.search(r"([\d.]+) (s|ms|µs|ns)\b", text)
        return pytest.approx(float(found[1]) * UNITS[found[2]] if found else float(text), rel=0.0051, abs=1e-9)


# Not for the session: other tests start a Playwright of their own.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page logs an error, throws, or asks for anything else."""
    faults = []

    def open_file(file, view="", **options):
        context = browser.new_context(offline=True, **{"viewport": {"width": 1280, "height": 800}, **options})
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: message.type == "warning" or faults.append(message))
        tab.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        tab.goto(f"{file.as_uri()}#{view}")
        return Page(tab).settle()

    yield open_file
    for context in browser.contexts:
        context.close()
    assert [str(fault) for fault in faults] == []


@pytest.fixture(scope="session")
def hybrid(tmp_path_factory):
    """The page of a traced job, and its JSON report."""
    need("mpicc", "mpiexec")
    folder = tmp_path_factory.mktemp("hybrid")
    opari_py("wrap", "mpicc", "-fopenmp", write(folder / "app.c", HYBRID).name, "-o", "app", cwd=folder)
    opari_py("run", "--trace", "-o", "run", "--", "mpiexec", "-n", "2", "./app", cwd=folder)
    assert opari_py("report", "run", "--format", "html", "-o", "page", cwd=folder).stderr == ""
    return (folder / "page").rename(folder / "page.html"), report(folder / "run")
