"""Marked statements under CPython: control flow, generators, coroutines, tracebacks and the mirror."""

import sys

import pytest
from support import ROOT, opari_py, region, report, sh, write


def visits(profile):
    return {entry["name"]: entry["visits"] for entry in profile["regions"]}


def call_paths(run):
    paths = report(run, "--by", "callpath")["callpaths"]
    names = {entry["id"]: entry["name"] for entry in paths}
    return {" > ".join(names[id] for id in entry["path"]) for entry in paths}


def test_one_end_closes_a_region_that_begins_in_either_branch(run_script, tmp_path):
    _, profile = run_script("""
        for first in (True, False):
            if first:
                #pomp inst begin(either)
                pass
            else:
                #pomp inst begin(either)
                pass
            #pomp inst end(either)
            #omp barrier
    """)
    assert visits(profile) == {"either": 2, "barrier": 2}
    assert call_paths(tmp_path / "run") == {"either", "barrier"}


def test_every_way_out_of_a_region(run_script, tmp_path):
    _, profile = run_script("""
        def leave(how):
            for _ in range(2):
                #pomp inst begin(left)
                if how == "return":
                    return how
                if how == "break":
                    break
                if how == "continue":
                    continue
                if how == "raise":
                    raise KeyError(how)
                #pomp inst end(left)

        def apart(early):
            if True:
                #pomp inst begin(apart)
                pass
            if early:
                #pomp inst altend(apart)
                return
            #pomp inst end(apart)

        def recurse(n):
            #omp task
            return n and recurse(n - 1)

        for how in ("return", "break", "continue", "raise", "end"):
            try:
                print(leave(how))
            except KeyError as error:
                print(error)
            apart(how == "end")
            #omp barrier
        recurse(9)
        #pomp inst off
        recurse(9)
        #pomp inst on
    """)
    assert visits(profile) == {"left": 7, "apart": 5, "barrier": 5, "task": 10}
    assert call_paths(tmp_path / "run") == {"left", "apart", "barrier", "task"}


def test_a_generator_is_not_charged_for_its_consumer(run_script, tmp_path):
    output, profile = run_script(
        """
        import time
        slept = 0
        def produce():
            global slept
            #omp parallel for
            for i in range(3):
                start = time.perf_counter()
                time.sleep(0.02)
                slept += time.perf_counter() - start
                yield i

        start = time.perf_counter()
        for item in produce():
            #omp critical
            time.sleep(0.05)
        print(slept, time.perf_counter() - start)
        """,
        compare=False,
    )
    slept, wall = map(float, output.split())
    loop = region(profile, "parallel for")
    assert loop["visits"] == 1
    assert slept * 0.98 <= loop["inclusive_s"] <= wall - 0.14
    assert call_paths(tmp_path / "run") == {"parallel for", "critical"}


def test_generators_and_coroutines_behave_as_before(run_script):
    _, profile = run_script("""
        import asyncio, contextlib, gc, inspect, traceback, types

        def echo(a, /, b=2, *rest, c, d=4, **more):
            "Doc."
            #pomp inst begin(echo)
            try:
                print((yield a, b, rest, c, d, more))
                yield
            except KeyError:
                yield "caught"
            finally:
                print("closed")
            return "done"
            #pomp inst end(echo)

        print(inspect.isgeneratorfunction(echo), inspect.signature(echo), echo.__doc__, echo(1, c=3).__name__)
        try:
            echo()
        except TypeError as error:
            print(error)
        generator = echo(1, c=3, e=5)
        print(next(generator), generator.send("sent"), generator.throw(KeyError))
        try:
            next(generator)
        except StopIteration as stop:
            print(stop.value)
        generator = echo(1, 2, 3, c=3)
        print(next(generator))
        del generator

        @types.coroutine
        def old_style():
            #omp single
            yield

        async def ticks():
            #pomp inst begin(ticks)
            try:
                for i in range(3):
                    await asyncio.sleep(0)
                    print((yield i))
            finally:
                await asyncio.sleep(0)
                print("ticks closed")
            #pomp inst end(ticks)

        class Shop:
            @staticmethod
            async def fail():
                #omp task
                return 1 / await asyncio.sleep(0, 0)

        async def main():
            global unfinished
            await old_style()
            print([tick async for tick in ticks()])
            async with contextlib.aclosing(ticks()) as some:
                print(await some.asend(None), await some.asend("sent"))
            unfinished = ticks()
            await anext(unfinished)
            try:
                await Shop.fail()
            except ZeroDivisionError:
                print(traceback.format_exc())

        print(inspect.iscoroutinefunction(Shop.fail), inspect.isasyncgenfunction(ticks))
        asyncio.run(main())
    """)
    assert visits(profile) == {"echo": 2, "single": 1, "ticks": 3, "task": 1}


@pytest.mark.parametrize(
    "worker",
    [
        "async def NAME():\n    #pomp inst begin(NAME)\n    await step()\n    #pomp inst end(NAME)\n",
        "async def NAME():\n    with opari_py.region('NAME'):\n        await step()\n",
        "@opari_py.region('NAME')\nasync def NAME():\n    await step()\n",
    ],
    ids=["directive", "with", "decorator"],
)
def test_asyncio_tasks_keep_their_regions_apart(run_script, tmp_path, worker):
    _, profile = run_script(
        "import asyncio, time, opari_py\n"
        "async def step():\n"
        "    for _ in range(2):\n"
        "        await asyncio.sleep(0.001)\n"
        "        #omp single\n"
        "        time.sleep(0.005)\n"
        + worker.replace("NAME", "a")
        + worker.replace("NAME", "b")
        + "async def main():\n"
        "    await asyncio.gather(a(), b(), a(), b(), a())\n"
        "asyncio.run(main())\n"
    )
    assert visits(profile) == {"a": 3, "b": 2, "single": 10}
    assert call_paths(tmp_path / "run") == {"a", "b", "a > single", "b > single"}
    assert region(profile, "user", name="a")["inclusive_s"] >= 0.029


def test_tracebacks_and_the_main_module_are_as_without_the_tool(tmp_path):
    write(
        tmp_path / "src/kernel.py",
        """
        def divide(n):
            #omp parallel
            #omp for
            for i in range(n, -1, -1):
                total = n + n / i
        """,
    )
    write(
        tmp_path / "src/app.py",
        """
        import sys, kernel
        print(__name__, __file__, __spec__, __package__, __cached__, type(__loader__), sys.argv, sys.path)
        print([name for name in globals() if name != "_opari_py"], "libcst" in sys.modules)
        #omp single
        kernel.divide(2)
        """,
    )
    plain = sh(sys.executable, "src/app.py", "-x", cwd=tmp_path, status=1)
    for command in (["src/app.py"], ["--", sys.executable, "src/app.py"]):
        measured = opari_py("run", "-q", "-o", "run", *command, "-x", cwd=tmp_path, status=1)
        assert (measured.stdout, measured.stderr) == (plain.stdout, plain.stderr)
        loop = region(report(tmp_path / "run"), "for")
        assert (loop["file"], loop["line"], loop["end_line"], loop["function"]) == ("src/kernel.py", 3, 5, "divide")


def test_a_mirror_runs_by_itself_and_has_the_ids_of_the_listing(tmp_path):
    expected = sh(sys.executable, ROOT / "samples/python/heat.py", cwd=tmp_path, OPARI_PY_OUT="plain").stdout
    opari_py("instrument", ROOT / "samples/python", "-o", "mirror", cwd=tmp_path)
    assert sh(sys.executable, "mirror/heat.py", cwd=tmp_path, OPARI_PY_OUT="run").stdout == expected
    profile = report(tmp_path / "run")
    assert profile["complete"]
    assert region(profile, "parallel for", function="relax")["visits"] == 800
    assert (
        region(profile, "parallel for", function="relax")["id"]
        in opari_py("regions", "mirror", "--format", "json", cwd=tmp_path).stdout
    )


def test_a_suspended_generator_or_coroutine_is_the_programs_own(run_script):
    output, profile = run_script("""
        import asyncio, inspect, traceback

        def show(code, frame):
            print(code.co_name, code.co_firstlineno, code.co_varnames, frame.f_lineno, sorted(frame.f_locals))

        def items(n):
            "Doc."
            #omp parallel for
            for i in range(n):
                yield i
                yield from [(yield)]

        generator = items(3)
        for _ in range(3):
            next(generator)
            show(generator.gi_code, generator.gi_frame)
        print(inspect.getgeneratorlocals(generator), items.__doc__, hasattr(items, "__wrapped__"))
        try:
            generator.throw(KeyError(1))
        except KeyError:
            print(traceback.format_exc())

        def delegates(inner):
            #omp master
            yield from inner

        try:
            next(delegates(3))
        except TypeError:
            print(traceback.format_exc())
        left_to_the_end = items(1)
        next(left_to_the_end)

        async def ticks():
            #omp single
            yield await asyncio.sleep(0, 1)

        async def serve(lock):
            #omp critical
            async with lock:
                seen = [await asyncio.sleep(0, tick) async for tick in ticks()]
                later = (await asyncio.sleep(0, tick) for tick in seen)
                for wrong in (1, (x for x in ())):
                    try:
                        await wrong
                    except TypeError as error:
                        print(error)
                await asyncio.sleep(0.01)
            return later

        async def main():
            coroutine = serve(asyncio.Lock())
            task = asyncio.create_task(coroutine)
            await asyncio.sleep(0)
            show(coroutine.cr_code, coroutine.cr_frame)
            print([frame.f_code.co_name for frame in task.get_stack()], [x async for x in await task])

        asyncio.run(main())
    """)
    assert "{'n': 3, 'i': 0} Doc. False" in output
    assert [region(profile, name)["visits"] for name in ("parallel for", "single", "critical")] == [2, 1, 1]


def test_no_kind_of_suspension_charges_a_region_with_what_runs_meanwhile(run_script, tmp_path):
    run_script("""
        import types

        @types.coroutine
        def pause():
            yield

        class Subject:
            async def __aenter__(self): await pause()
            async def __aexit__(self, *error): await pause()
            async def __aiter__(self): yield await pause()

        async def coroutine():
            #omp single
            async with Subject():
                async for _ in Subject():
                    [await pause() async for _ in Subject()]
                    #omp flush

        def generator():
            #omp master
            for step in range(2):
                try:
                    yield from (1, 2) if step else [(yield)]
                except KeyError:
                    #omp barrier
                    pass

        def meanwhile():
            #omp critical
            pass

        for _ in coroutine().__await__():
            meanwhile()
        steps = generator()
        for step in (lambda: next(steps), lambda: steps.throw(KeyError), steps.close):
            step()
            meanwhile()
    """)
    assert call_paths(tmp_path / "run") == {"single", "single > flush", "master", "master > barrier", "critical"}
