"""The runtime keeps out of the program's descriptors, and needs little of its stack."""

import os
import signal
import subprocess

import pytest
from runtime.probed import assert_trace_equals_profile, measured, program, scenario
from support import write

FUNCTIONS = ("gcc", "-finstrument-functions")
UNWRITABLE = {"OPARI_PY_OUT": "app/run"}


def warn_into_data_file(folder, *arguments, redirection="", **environment):
    (folder / "app").symlink_to(program(folder, "surroundings"))
    command = " ".join(("./app reuses_standard_error", *arguments, redirection))
    result = measured(folder, "sh", "-c", command, **environment)
    assert (folder / "data").read_text() == "2\n"
    return result


@pytest.mark.parametrize("redirection", ["", "2>&-"])
def test_no_warning_goes_into_a_data_file(tmp_path, redirection):
    assert warn_into_data_file(tmp_path, redirection=redirection, **UNWRITABLE).done.stdout == ""


def test_a_warning_finds_a_standard_error_that_was_put_aside(tmp_path):
    assert "[unwritable-run]" in warn_into_data_file(tmp_path, "aside", **UNWRITABLE).done.stderr


def test_a_warning_finds_a_closed_standard_error_by_its_name(tmp_path):
    warn_into_data_file(tmp_path, redirection="2>log", **UNWRITABLE)
    assert "[unwritable-run]" in (tmp_path / "log").read_text()


def test_the_report_gives_a_warning_that_found_no_standard_error(tmp_path):
    result = warn_into_data_file(tmp_path, OPARI_PY_THROTTLE="soon")
    (problem,) = result.run.problems
    assert (problem.code, result.run.complete) == ("bad-setting", True)
    assert "OPARI_PY_THROTTLE=soon is ignored" in problem.message


def test_a_warning_that_nobody_reads_does_not_kill_the_program(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    environment = {"OPARI_PY_OUT": str(tmp_path), "OPARI_PY_THROTTLE": "soon"}
    done = subprocess.run([program(tmp_path, "surroundings"), "visit"], stderr=writer, env=environment, check=False)
    os.close(writer)
    assert done.returncode == 0


@pytest.mark.parametrize(("ending", "status"), [((), 0), (("killed",), -signal.SIGKILL)])
def test_a_program_that_holds_every_descriptor_is_measured(tmp_path, ending, status):
    built = program(tmp_path, "surroundings", *FUNCTIONS)
    settings = {"OPARI_PY_TRACE": 1, "OPARI_PY_TRACE_BUFFER": 4, "status": status}
    result = measured(tmp_path, built, "holds_all_descriptors", *ending, **settings)
    assert (result.done.stdout, result.done.stderr) == ("0 -1\n", "")
    assert [entry["visits"] for entry in result.report["regions"] if entry["name"] == "visit"] == [500, 500]
    assert result.codes == ["abnormal-end"] * len(ending)
    assert_trace_equals_profile(result.run)


def test_a_profile_that_could_not_be_made_at_first_is_written_at_the_end(tmp_path):
    result = scenario(tmp_path, "surroundings", "may_open_nothing_at_first")
    assert (result.visits, result.codes) == ({"visit": 2}, [])


def test_a_file_that_takes_the_number_of_a_counter_is_not_read(tmp_path):
    result = scenario(tmp_path, "surroundings", "replaces_all_descriptors", OPARI_PY_METRICS="page-faults")
    assert (result.done.stdout, result.visits) == ("0\n", {"visit": 2})


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"OPARI_PY_TRACE": 1, "OPARI_PY_TRACE_BUFFER": 4, "OPARI_PY_METRICS": "page-faults,none"},
        {"OPARI_PY_FILTER": "filter"},
        {"OPARI_PY_OUT": "filter/run"},
    ],
    ids=["usual", "traced", "filtered", "unwritable"],
)
def test_first_visits_take_little_stack(tmp_path, settings):
    write(tmp_path / "filter", "exclude id 0*\ninclude function v*t\nnonsense\n")
    result = measured(tmp_path, program(tmp_path, "surroundings", *FUNCTIONS), "stack_depth", **settings)
    # The C library's fnmatch has large buffers.
    assert 0 < int(result.done.stdout) < (6144 if "OPARI_PY_FILTER" in settings else 4096)
