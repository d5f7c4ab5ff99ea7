"""The recipe for pull requests, as the manual, the GitHub action and the GitLab job have it, on a small repository."""

import json
import re
import shutil
import sys
from xml.etree import ElementTree

import pytest
import yaml
from support import ROOT, need, sh, write

SAMPLES = ROOT / "samples/ci"
ACTION, GITLAB = (yaml.safe_load((SAMPLES / name).read_text()) for name in ("action.yml", "gitlab.yml"))
RECIPE = (ROOT / "docs/ci.md").read_text().partition("## A recipe for pull requests")[2].partition("\n## ")[0]
SCRIPT, WORKFLOW, PIPELINE = re.findall(r"(?s)```\w+\n(.*?)```", RECIPE)
# It sleeps, and the limit is wide, so that no verdict depends on the machine's speed.
PROGRAM = """\
#include <unistd.h>
int a[2], b[2];
int main(void) {
    usleep(50000);
#pragma omp parallel
    {
#pragma omp for
        for (int i = 0; i < 2; i++) a[i] = usleep(50000);
#pragma omp for nowait
        for (int i = 0; i < 2; i++) b[i] = a[1 - i] + usleep(50000);
    }
}
"""
ROUNDS, PERCENT = "2", "500"


def git(*arguments, cwd):
    return sh(
        "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments, cwd=cwd
    ).stdout.strip()


def commit(folder):
    for arguments in (("init", "--initial-branch=main"), ("add", "."), ("commit", "-m.")):
        git(*arguments, cwd=folder)
    return git("rev-parse", "HEAD", cwd=folder)


@pytest.fixture
def pull_request(tmp_path, monkeypatch):
    """Commits the program, and then a new text of it. Returns the repository and the first commit."""
    need("git", "make", "gcc")
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)

    def make(text):
        write(tmp_path / "project/Makefile", "app: main.c\n\t$(CC) -fopenmp main.c -o app\n")
        base = commit(write(tmp_path / "project/main.c", PROGRAM).parent)
        commit(write(tmp_path / "project/main.c", text).parent)
        return tmp_path / "project", base

    return make


def test_a_harmless_commit_passes_the_script_of_the_manual(pull_request, tmp_path):
    project, base = pull_request("/* Two sweeps. */\n" + PROGRAM.replace("a[1 - i] +", "2 * a[1 - i] +\n"))
    done = sh("sh", write(tmp_path / "gate.sh", SCRIPT), base, cwd=project, GATE_ROUNDS=ROUNDS, GATE_FAIL_OVER=PERCENT)
    assert "wall time" in done.stdout and not re.search(r"main.c:\d+: ", done.stdout)
    assert git("status", "--porcelain", cwd=project) == ""
    assert "valid" in sh("sh", tmp_path / "gate.sh", "no-such-branch", cwd=project, status=2).stderr


def test_a_race_fails_the_github_action(pull_request, tmp_path):
    project, base = pull_request(PROGRAM.replace("for nowait", "for").replace("omp for", "omp for nowait", 1))
    # Were it pasted into a script, this name would run a command.
    branch = "$(touch${IFS}marker)"
    git("branch", branch, base, cwd=project)
    inputs = {name: each["default"] for name, each in ACTION["inputs"].items()}
    inputs |= {"base": branch, "rounds": ROUNDS, "fail-over": PERCENT}
    values = {f"${{{{ inputs.{name} }}}}": value for name, value in inputs.items()}
    runner = {name: tmp_path / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
    runner |= {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": SAMPLES, "RUNNER_TEMP": tmp_path}
    prepare, gate = ACTION["runs"]["steps"]

    sh("bash", "-ec", prepare["run"], cwd=project, **runner)
    reports = runner["GITHUB_OUTPUT"].read_text().strip().removeprefix("reports=")
    values[ACTION["outputs"]["reports"]["value"]] = reports
    environment = {name: values[value] for name, value in gate["env"].items()}
    done = sh("bash", "-ec", gate["run"], cwd=project, status=1, **runner, **environment)

    assert "::warning file=main.c,line=7,title=opari-py::moved: for in main: +nowait" in done.stdout
    assert "wall time" in runner["GITHUB_STEP_SUMMARY"].read_text()
    (run,) = json.loads((tmp_path / reports / "diff.sarif").read_text())["runs"]
    assert [result["ruleId"] for result in run["results"]] == ["moved"]
    assert ElementTree.parse(tmp_path / reports / "compare.xml").find(".//failure") is None
    assert not (project / "marker").exists()


def test_a_slowdown_fails_the_gitlab_job(pull_request, tmp_path):
    project, base = pull_request(PROGRAM.replace("usleep(50000);", "sleep(4);", 1))
    shutil.copytree(SAMPLES, tmp_path / "opari-py/samples/ci")
    commit(tmp_path / "opari-py")
    job = GITLAB[".opari-py-gate"]
    variables = job["variables"] | {
        "OPARI_PY_REPOSITORY": tmp_path / "opari-py",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
    }
    variables |= {"GATE_ROUNDS": ROUNDS, "GATE_FAIL_OVER": PERCENT, "TMPDIR": tmp_path}
    sh("sh", "-ec", "\n".join(job["script"]), cwd=project, status=1, **variables)
    junit = job["artifacts"]["reports"]["junit"].replace("$GATE_REPORTS", variables["GATE_REPORTS"])
    failed = ElementTree.parse(project / junit).findall(".//testcase[failure]")
    assert "wall time" in [case.get("name") for case in failed]
    assert json.loads((project / "opari-py-reports/diff.sarif").read_text())["runs"][0]["results"] == []


def test_the_manual_shows_the_script_that_the_services_run():
    assert (SAMPLES / "gate.sh").read_text() == SCRIPT
    assert yaml.safe_load(WORKFLOW)["jobs"]["gate"]["steps"][1]["with"].keys() <= ACTION["inputs"].keys()
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])


def test_the_definitions_suit_their_schemas(tmp_path):
    for schema, *files in (
        ("github-actions", SAMPLES / "action.yml"),
        ("github-workflows", write(tmp_path / "workflow.yml", WORKFLOW)),
        ("gitlab-ci", SAMPLES / "gitlab.yml", write(tmp_path / "pipeline.yml", PIPELINE)),
    ):
        sh(sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", *files, cwd=tmp_path)
