"""Counters, and the amounts that adapters add."""

import pytest
from runtime.probed import scenario


def test_cpu_time_tells_work_from_sleep(tmp_path):
    result = scenario(tmp_path, "regions", "counted", OPARI_PY_METRICS="cpu_time")
    cpu = {name: result[name]["metrics"]["cpu_time_s"] for name in result.visits}
    assert cpu["asleep"] < 0.02
    assert 0.045 < cpu["busy"] < 0.1
    assert cpu["all"] >= cpu["asleep"] + cpu["busy"] + cpu["touching"]


def test_each_member_has_its_counters_to_the_last_team(tmp_path):
    result = scenario(tmp_path, "teams", "uneven", OPARI_PY_METRICS="cpu_time")
    assert [0 < thread["metrics"]["cpu_time_s"] < 0.03 for thread in result["team"]["threads"]] == [True] * 3


@pytest.mark.parametrize(("metric", "least"), [("page-faults", 500), ("PAPI_TOT_INS", 500)])
def test_a_counter_counts_or_is_absent_with_one_warning(tmp_path, metric, least):
    result = scenario(tmp_path, "regions", "counted", OPARI_PY_METRICS=f"{metric},cpu_time")
    metrics = result["touching"]["metrics"]
    assert result.run.complete
    if result.done.stderr:
        (warning,) = result.done.stderr.splitlines()
        assert f"{metric} is left out" in warning
        assert list(metrics) == ["cpu_time_s"]
    else:
        assert metrics[metric] >= least
        assert metric != "page-faults" or metrics[metric] < least + 20


def test_amounts_go_to_the_region_that_asked(tmp_path):
    result = scenario(tmp_path, "regions", "adapter")
    send, target = result["MPI_Send"], result["target"]
    assert (send["group"], send["bytes_sent"], send["metrics"]) == ("mpi", 160_000, {"peak_bytes": 19_999})
    assert (target["visits"], target["kernel_s"]) == (1, 0.25)
    assert "bytes_sent" not in target
    assert result.run.processes[0].notes == ("communicator 5 world",)
    values = result.run.values
    sent = values.metric == result.run.metrics.index("bytes_sent")
    assert (values.key[sent].tolist(), values.count[sent].tolist()) == ([0, 1], [10_000, 10_000])
