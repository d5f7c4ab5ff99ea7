"""SARIF from `regions`, `diff` and `advise`."""

import json
import sys
from pathlib import Path

import pytest
from report.generated import Profile, described
from support import invoke, need, sh, write

SCHEMA = Path(sys.prefix, "sarif-schema.json")
FILE, URI = "src/a b#é.c", "src/a%20b%23%C3%A9.c"
OLD = """\
void f(int n, double *a, double *b) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) a[i] = i;
#pragma omp parallel for
    for (int i = 0; i < n; i++) b[i] = i;
#pragma omp barier
#pragma omp single
    g();
    h();
}
"""
NEW = OLD.replace("#pragma omp single\n    g();", "    g();\n#pragma omp single if(t[0](1) + (int){0})")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Each is made in a folder below the top of a repository."""
    top = tmp_path_factory.mktemp("sarif")
    write(top / ".git/HEAD", "")
    write(top / FILE.replace("src", "old"), OLD)
    write(top / FILE, NEW)
    loop = [described("parallel for", 2, file="lost.c")]
    Profile().visit(0, loop, work=4).visit(1, loop, work=1, wait=3).save(top / "run")
    commands = {
        "regions": ("regions", "."),
        "strict": ("regions", ".", "--strict"),
        "diff": ("diff", "../old", "."),
        "same": ("diff", ".", "."),
        "source": ("advise", "--source", ".", "--no-remarks"),
        "run": ("advise", "../run"),
    }
    return {
        name: invoke(
            *command, "--format", "sarif", cwd=top / "src", status={"strict": 2, "diff": 1}.get(name, 0)
        ).stdout
        for name, command in commands.items()
    }


def results(log):
    (run,) = json.loads(log)["runs"]
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        place = result["locations"][0]["physicalLocation"]
        yield (
            result["ruleId"],
            result["level"],
            place["artifactLocation"]["uri"],
            place.get("region", {}).get("startLine"),
        )


def test_every_log_suits_the_schema(logs, tmp_path):
    if not SCHEMA.exists():
        need("npm")
        pytest.fail("`make test` fetches the schema")
    # A pattern in the schema has a stray bracket, which JavaScript's Unicode mode refuses.
    check = (sys.executable, "-m", "check_jsonschema", "--regex-variant", "nonunicode", "--schemafile", SCHEMA)
    wrong = write(tmp_path / "wrong.json", logs["diff"].replace('"warning"', '"notice"'))
    files = [write(tmp_path / f"{name}.json", log) for name, log in logs.items()]
    errors = json.loads(sh(*check, "-o", "json", wrong, *files, cwd=tmp_path, status=1).stdout)
    assert ({error["filename"] for error in errors["errors"]}, errors["parse_errors"]) == ({str(wrong)}, [])


def test_regions_gives_warnings_and_directives(logs):
    warning, *others = (each for each in results(logs["regions"]) if each[0] != "unknown-clause")
    assert warning == ("unknown-directive", "warning", URI, 6)
    assert [(rule, line) for rule, _, _, line in others] == [
        ("measured", 2),
        ("measured", 4),
        ("skipped", 6),
        ("measured", 8),
    ]
    assert next(results(logs["strict"]))[1] == "error"


def test_diff_gives_changes_and_keeps_clauses_as_text(logs):
    assert (list(results(logs["diff"])), list(results(logs["same"]))) == ([("moved", "warning", URI, 8)], [])
    (result,) = json.loads(logs["diff"])["runs"][0]["results"]
    assert "+if(t[0] (1) + (int){{0}})" in result["message"]["text"]
    assert result["properties"]["clauses_added"] == ["if(t[0](1) + (int){0})"]


def test_advise_gives_findings(logs):
    assert ("mergeable-regions", "note", URI, 2) in results(logs["source"])
    assert ("warning", "lost.c", 2) in [each[1:] for each in results(logs["run"])]
