"""Regions that are left by longjmp, or while their fiber or greenlet is switched out."""

import shutil
import sys
from pathlib import Path

import pytest
from support import need, opari_py, report, sh, write

PROGRAMS = Path(__file__).with_name("programs")


def recorded(folder, source, compiler, *flags):
    need(compiler)
    opari_py("wrap", "--functions", compiler, *flags, source, "-o", "app", cwd=folder)
    assert sh("./app", cwd=folder, OPARI_PY_OUT="run", OPARI_PY_TRACE=1).stdout == "ok\n"
    whole = report(folder / "run", "--by", "callpath")
    assert whole["complete"]
    return whole


def paths(whole):
    names = {each["id"]: each["name"] for each in whole["regions"]}
    return {"/".join(names[id] for id in each["path"]): each for each in whole["callpaths"]}


@pytest.mark.parametrize("flags", [("-O0",), ("-O2", "-D_FORTIFY_SOURCE=2")])
@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_jump_ends_regions_and_a_fiber_keeps_its_own(compiler, flags, tmp_path):
    shutil.copy(PROGRAMS / "jumps.c", tmp_path)
    whole = recorded(tmp_path, "jumps.c", compiler, *flags)
    found = paths(whole)
    assert {path: each["visits"] for path, each in found.items()} == {
        "main": 1,
        "main/retry": 1,
        "main/retry/attempt": 3,
        "main/retry/attempt/fail": 3,
        "main/retry/after": 3,
        "main/resume": 2,
        "main/resume/fiber": 1,
    }
    assert (found["main/resume/fiber"]["exclusive_s"] >= 0.02, found["main"]["exclusive_s"] >= 0.05) == (True, True)
    assert not any("cut_short" in each for each in whole["regions"])


def test_fibers_that_pass_control_round(tmp_path):
    code = """
        #include <stdio.h>
        #include <ucontext.h>
        #include <unistd.h>
        static ucontext_t at[3];
        static char stacks[3][65536];
        void first(void) { for (;;) { swapcontext(&at[1], &at[2]); usleep(10000); } }
        void second(void) { for (;;) { swapcontext(&at[2], &at[0]); usleep(20000); } }
        int main(void) {
            for (int i = 1; i < 3; i++) {
                getcontext(&at[i]);
                at[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
                makecontext(&at[i], i == 1 ? first : second, 0);
            }
            for (int round = 0; round < 3; round++) { swapcontext(&at[0], &at[1]); usleep(30000); }
            puts("ok");
        }
    """
    own_s = {
        each["name"]: each["exclusive_s"]
        for each in recorded(tmp_path, write(tmp_path / "a.c", code), "gcc")["regions"]
    }
    assert [own_s[name] >= least_s for name, least_s in (("first", 0.02), ("second", 0.04), ("main", 0.09))] == [
        True
    ] * 3


def test_a_handler_that_jumps_away_leaves_no_lock_behind(tmp_path):
    """Each thread is interrupted while it shows the runtime one new fiber after another."""
    code = """
        #include <pthread.h>
        #include <setjmp.h>
        #include <signal.h>
        #include <stdio.h>
        #include <ucontext.h>
        #include <unistd.h>
        static sigjmp_buf out;
        static ucontext_t fibers[5000];
        static volatile int is_ready, next;
        static void leave(int signal) { siglongjmp(out, 1); }
        static void *work(void *unused) {
            if (sigsetjmp(out, 1)) return 0;
            for (is_ready = 1;; next = (next + 1) % 5000) swapcontext(&fibers[next], &fibers[next]);
        }
        int main(void) {
            signal(SIGUSR1, leave);
            for (int i = 0; i < 5000; i++) getcontext(&fibers[i]);
            for (int round = 0; round < 100; round++) {
                pthread_t thread;
                is_ready = 0;
                pthread_create(&thread, 0, work, 0);
                while (!is_ready) usleep(100);
                pthread_kill(thread, SIGUSR1);
                pthread_join(thread, 0);
            }
            puts("ok");
        }
    """
    opari_py("wrap", "--functions", "gcc", write(tmp_path / "a.c", code), "-o", "app", cwd=tmp_path)
    assert sh("./app", cwd=tmp_path, OPARI_PY_OUT="run", timeout=30).stdout == "ok\n"


@pytest.mark.parametrize("imports", ["import greenlet, opari_py", "from opari_py import region; import greenlet"])
def test_greenlets_keep_their_regions_apart(imports, tmp_path):
    code = f"""
        import time
        {imports}
        from opari_py import region
        main = greenlet.getcurrent()
        def fetch():
            #pomp inst begin(fetch)
            main.switch()
            time.sleep(0.02)
            #pomp inst end(fetch)
        def crunch():
            with region("crunch"):
                main.switch()
                time.sleep(0.1)
        with region("loop"):
            both = [greenlet.greenlet(fetch), greenlet.greenlet(crunch)]
            for each in both * 2:
                each.switch()
                time.sleep(0.05)
    """
    opari_py("run", "-q", "-o", "run", "--", sys.executable, write(tmp_path / "a.py", code), cwd=tmp_path)
    found = paths(report(tmp_path / "run", "--by", "callpath"))
    assert {path: each["visits"] for path, each in found.items()} == {"loop": 1, "loop/fetch": 1, "loop/crunch": 1}
    least_s = {"loop": 0.2, "loop/fetch": 0.02, "loop/crunch": 0.1}
    assert all(found[path]["exclusive_s"] >= least for path, least in least_s.items())
