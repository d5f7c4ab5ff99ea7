"""An adapter hears of each thread's start and end, from any copy of the runtime, and may keep records of its own."""

import re
import shutil

import pytest
from runtime.probed import PROGRAMS, Measured, assert_trace_equals_profile, compile_with_runtime, measured, program
from support import ROOT, sh, write

from opari_py.measurement import layout, trace
from opari_py.measurement.events import Kind

ADAPTER = PROGRAMS / "lifetimes.c"
IN_TURN = "start work start work end start work end"


def library(folder, *flags, name="adapter.so"):
    compile_with_runtime("gcc", "-shared", "-fPIC", *flags, ADAPTER, "-o", name, cwd=folder)
    return folder / name


def said(result):
    assert (result.done.stderr, result.codes) == ("", [])
    return " ".join(result.done.stdout.split())


@pytest.fixture
def traced(tmp_path):
    return measured(tmp_path, program(tmp_path, "lives", "gcc", ADAPTER), "in_turn", OPARI_PY_TRACE=1)


@pytest.mark.parametrize(
    ("compiler", "flags"), [("gcc", ()), ("gcc", ("-static",)), ("gcc", ("-s", "-Wl,--gc-sections")), ("clang-19", ())]
)
def test_hooks_in_the_programs_own_copy(tmp_path, compiler, flags):
    assert said(measured(tmp_path, program(tmp_path, "lives", compiler, ADAPTER, *flags), "in_turn")) == IN_TURN


def test_hooks_in_other_copies(tmp_path):
    first, second = library(tmp_path), library(tmp_path, "-s", "-Wl,--gc-sections", name="second.so")
    lives = program(tmp_path, "lives")
    assert said(measured(tmp_path, lives, "in_turn", LD_PRELOAD=first)) == IN_TURN
    shutil.rmtree(tmp_path / "run")
    twice = IN_TURN.replace("start", "start start").replace("end", "end end")
    assert said(measured(tmp_path, lives, "in_turn", LD_PRELOAD=f"{first} {second}")) == twice


def test_a_forked_child_starts_again(tmp_path):
    adapters = f"{library(tmp_path)} {library(tmp_path, name='second.so')}"
    result = measured(tmp_path, program(tmp_path, "lives"), "forked", LD_PRELOAD=adapters)
    assert said(result) == "start start work " * 3 + "end end"
    assert (len(result.run.processes), result.visits) == (2, {"work": 3})


@pytest.mark.parametrize("flags", [(), ("-DFORGETFUL",)])
def test_an_adapter_that_is_loaded_late_and_unloaded_early(tmp_path, flags):
    result = measured(tmp_path, program(tmp_path, "lives"), "plugged", library(tmp_path, *flags))
    assert said(result) == "work start work end start work work"
    assert result.visits == {"work": 4}


def test_threads_start_while_an_adapter_comes_and_goes(tmp_path):
    result = measured(tmp_path, program(tmp_path, "lives"), "crowded", library(tmp_path))
    assert (said(result).count("work"), result.visits) == (60, {"work": 60})


def profile_cells(result):
    (file,) = result.folder.glob("*.profile")
    data = file.read_bytes()
    return file, [data[at : at + layout.CELL_SIZE] for at in range(0, len(data), layout.CELL_SIZE)]


def test_the_adapter_in_the_docs(tmp_path):
    page = (ROOT / "docs/tracing.md").read_text().partition("## Writing an adapter")[2]
    source, commands = re.findall(r"(?s)```\w+\n(.*?)```", page)
    write(tmp_path / "cpus.c", source)
    shutil.copy(program(tmp_path, "lives"), tmp_path / "app")
    sh("sh", "-ec", commands.replace("./app", "./app in_turn"), cwd=tmp_path, OPARI_PY_OUT="run")
    result = Measured(tmp_path / "run")
    assert (result.codes, [cell[:4] for cell in profile_cells(result)[1]].count(b"cpus")) == ([], 3)


def test_readers_skip_the_adapters_records(traced):
    _, cells = profile_cells(traced)
    own = [number for number, cell in enumerate(cells) if cell.startswith(b"life")]
    assert [cells[number + 1][layout.TEXT_OFFSET :].strip(b"\0") for number in own] == (
        b"start start end start end".split()
    )
    assert {cells[int.from_bytes(cells[number][8:16], "little")][:4] for number in own} == {b"THRD"}
    assert (said(traced), traced.visits) == (IN_TURN, {"work": 3})

    streams = traced.run.streams
    kinds = [event.kind for stream in streams for event in trace.events(traced.run, stream, pytest.fail)]
    assert kinds == [Kind.ENTER, Kind.EXIT] * 3
    assert sum(stream.records for stream in streams) == len(kinds) + 5 * 5
    assert_trace_equals_profile(traced.run)


@pytest.mark.parametrize(("tag", "is_damage"), [(b"SMPL", False), (b"NODF", True), (b"nODE", True), (b"li\xffe", True)])
def test_a_damaged_tag_does_not_pass_for_an_unknown_one(traced, tag, is_damage):
    file, cells = profile_cells(traced)
    file.write_bytes(b"".join(cells).replace(b"NODE" if is_damage else b"life", tag))
    assert Measured(traced.folder).codes.count("damaged-file") == is_damage


@pytest.mark.parametrize(("record", "byte", "value"), [(0, 12, 20), (0, 7, 0x70), (5, 12, 200)])
def test_a_damaged_event_does_not_pass_for_an_unknown_one(traced, record, byte, value):
    """The adapter's event gets a kind of the core's, or a time to come; or an entry gets a kind of the adapter's."""
    stream = traced.run.streams[0]
    with stream.file.open("r+b") as file:
        file.seek(stream.chunks[0][0] + record * layout.EVENT.itemsize + byte)
        file.write(bytes([value]))
    warnings = []
    assert list(trace.events(traced.run, stream, warnings.append)) == []
    assert [warning.code for warning in warnings] == ["damaged-file"]
