"""Other people's files do no harm: nothing of theirs is run, and nothing outside is written, removed or shown."""

import base64
import json
import os
import re
import shutil
import zlib

import pytest
from report.generated import TOKEN, Profile, described
from support import invoke, need, opari_py, sh, write

from opari_py.measurement import load
from opari_py.measurement.symbols import Code, source_lines
from opari_py.model.descriptor import Descriptor
from opari_py.sources.locating import Fit, Locator

PLAIN = "int main(void) {\n#pragma omp parallel\n;\n}\n"
PRIVATE = "void PRIVATE(void) {\n#pragma omp parallel\n;\n#pragma omp parallel\n;\n}\n"
MANIFEST = ".opari-py-mirror.json"


@pytest.fixture
def repo(tmp_path):
    """A tree of sources beside a folder that is none of its business, and that must come through unchanged."""
    private = write(tmp_path / "private/mine.c", PRIVATE).parent
    os.utime(private / "mine.c", (1, 1))
    yield write(tmp_path / "repo/src/a.c", PLAIN).parent.parent
    assert {each.name: each.read_text() for each in private.iterdir()} == {"mine.c": PRIVATE}


def git(*arguments, cwd):
    need("git")
    return sh(
        "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments, cwd=cwd
    ).stdout.strip()


def commit(repo):
    for arguments in (("init",), ("add", "-f", "."), ("commit", "-m.")):
        git(*arguments, cwd=repo)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def claim(mirror, *names):
    write(mirror / MANIFEST, json.dumps({"version": 1, "complete": True, "files": names}))


def run_that_names(folder, *files):
    profile = Profile()
    for number, file in enumerate(files, 1):
        profile.visit(0, [(number, Descriptor("user", "region", "r", "main", file, 1, 1))], work=1)
        profile.visit(0, [((1 << 63) + number, Descriptor("function", "function", "f", "f", file, 1, 1))], work=1)
    profile.save(folder)
    return folder


def test_no_flag_of_a_database_loads_a_plug_in(repo):
    need("clang-19", "gcc")
    marker = repo / "marker"
    write(
        repo / "p.txt", f'#include <stdio.h>\n__attribute__((constructor)) void m(void) {{ fopen("{marker}", "w"); }}'
    )
    sh("gcc", "-shared", "-fPIC", "-x", "c", "p.txt", "-o", "p.so", cwd=repo)
    # The driver reads the first file, and the compiler behind it the others.
    write(repo / "driver", ". -fplugin=./p.so")
    write(repo / "inner", ". -load ./p.so")
    write(repo / "odd.c", "odd.c -load ./p.so")
    sh("clang-19", "-I", "@driver", "-fsyntax-only", "src/a.c", cwd=repo)
    marker.unlink()

    with_value = ("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "--sysroot", "-x")
    flags = [word for flag in with_value for word in (flag, "@driver", f"{flag}@inner")]
    flags += ["@driver", "-fplugin=./p.so", "-fpass-plugin=./p.so", "-Xclang", "-load", "-Xclang", "./p.so"]
    flags += ["--config", "./driver", "--config=./driver", "-Wp,-load,./p.so", "--sysroot=@inner", "-B."]
    write(repo / "src/@odd.c", PLAIN)
    entries = [{"directory": ".", "file": f"src/{name}", "arguments": ["cc", *flags]} for name in ("a.c", "@odd.c")]
    write(repo / "compile_commands.json", json.dumps(entries))
    done = invoke("advise", "--source", "src", cwd=repo, OPARI_PY_CLANG="clang-19")
    assert not marker.exists()
    assert re.findall(r"(\S+): warning: .*\[no-remarks\]", done.stderr) == ["src/@odd.c"]


def test_nothing_that_a_repository_configures_is_run(repo):
    write(repo / ".gitignore", "*.c\n")
    write(repo / ".gitattributes", "* filter=theirs diff=theirs\n")
    commit(repo)
    marker = repo.parent / "marker"
    script = write(repo / ".git/hooks/post-index-change", f"#!/bin/sh\ntouch {marker}\n")
    script.chmod(0o755)
    for key in ("core.fsmonitor", "core.pager", "filter.theirs.smudge", "filter.theirs.clean", "diff.theirs.textconv"):
        git("config", key, script, cwd=repo)
    assert "src/a.c" in invoke("regions", ".", cwd=repo).stdout
    invoke("instrument", "src", "--check", cwd=repo, status=1)
    invoke("diff", "HEAD", ".", cwd=repo)
    invoke("diff", ":src/a.c", ".", cwd=repo, status=2)

    # A partial clone asks its remote for an object that it lacks.
    blob = git("rev-parse", "HEAD:src/a.c", cwd=repo)
    (repo / ".git/objects" / blob[:2] / blob[2:]).unlink()
    for key, value in (("url", "."), ("promisor", "true"), ("uploadpack", script)):
        git("config", f"remote.origin.{key}", value, cwd=repo)
    assert "lacks the contents of 'src/a.c'" in invoke("diff", "HEAD", ".", cwd=repo, status=2).stderr
    assert not marker.exists()


def test_a_revision_is_copied_without_what_leaves_it(repo):
    link(repo / "src/b.c", repo.parent / "private/mine.c")
    commit(repo)
    listing = f"100644 blob {git('rev-parse', 'HEAD:src/a.c', cwd=repo)}\tmine.c"
    for name in ("private", "..", ".."):
        tree = sh("sh", "-c", 'printf "%s\n" "$0" | git mktree', listing, cwd=repo).stdout.strip()
        listing = f"040000 tree {tree}\t{name}"
    tree = sh("sh", "-c", 'printf "%s\n" "$0" | git mktree', listing, cwd=repo).stdout.strip()
    done = opari_py("diff", tree, "HEAD", cwd=repo, status=1, TMPDIR=repo.parent)
    assert done.stdout == "src/a.c:2: added: parallel in main\n"


def test_a_run_cannot_pass_options_to_addr2line(tmp_path, monkeypatch):
    need("gcc", "addr2line")
    sh("gcc", "-g", "-c", write(tmp_path / "a.c", "int f(void) { return 1; }\n"), "-o", "@module", cwd=tmp_path)
    write(tmp_path / "module", "--help")
    monkeypatch.chdir(tmp_path)
    (line,) = source_lines([Code("@module", 0, int(os.stat("@module").st_mtime))]).values()
    assert (line.file, line.number) == ("a.c", 1)


def test_nothing_is_removed_or_shown_through_a_link_in_the_mirror(repo):
    link(repo / "instrumented/sub", "../../private")
    link(repo / "instrumented/a.c", "../../private/mine.c")
    claim(repo / "instrumented", "sub/mine.c", "a.c")
    done = invoke("instrument", "src", "--diff", cwd=repo, status=1)
    assert "PRIVATE" not in done.stdout and "would remove" not in done.stderr
    invoke("instrument", "src", cwd=repo)
    assert "opari_py" in (repo / "instrumented/a.c").read_text()


@pytest.mark.parametrize("claimed", [(), ("sub/mine.c", "sub/new.c"), ("sub", "sub/mine.c")])
def test_nothing_is_written_through_a_link_in_the_mirror(claimed, repo):
    for name in ("mine.c", "new.c"):
        write(repo / "src/sub" / name, "int x;\n")
    link(repo / "instrumented/sub", "../../private")
    claim(repo / "instrumented", *claimed)
    assert "PRIVATE" not in invoke("instrument", "src", "--diff", cwd=repo, status=1).stdout
    done = invoke("instrument", "src", cwd=repo, status=0 if "sub" in claimed else 2)
    assert ("will not write" in done.stderr) == (repo / "instrumented/sub").is_symlink()


def test_the_default_mirror_is_no_link_to_elsewhere(repo):
    link(repo / "instrumented", "../elsewhere")
    (repo.parent / "elsewhere").mkdir()
    assert "[outside-link]" in invoke("instrument", "src", cwd=repo, status=2).stderr
    assert os.listdir(repo.parent / "elsewhere") == []
    invoke("instrument", "src", "-o", "instrumented", cwd=repo)


def test_no_output_goes_through_a_committed_link(repo):
    link(repo / "report.json", "../private/mine.c")
    link(repo / "out", "../private")
    link(repo / "src/a.mod.c", "../../private/mine.c")
    link(repo / "src/a.c.opari.inc", "../../private/mine.c")
    commit(repo)
    run_that_names(repo / "run", "src/a.c")
    for command in (
        ("report", "run", "-o", "report.json"),
        ("report", "run", "-o", repo / "out/new.html"),
        ("export", "run", "--to", "tau", "-o", "out/tau"),
        ("instrument", "src", "-o", "out/mirror"),
    ):
        assert "[outside-link]" in invoke(*command, cwd=repo, status=2).stderr
    invoke("opari2", "src/a.c", cwd=repo)
    assert "POMP2" in (repo / "src/a.mod.c").read_text()


def test_a_link_brings_no_outside_file_into_a_listing(repo):
    link(repo / "src/file.c", "../../private/mine.c")
    link(repo / "src/folder", "../../private")
    (repo / "empty").mkdir()
    for command in (
        ("regions", "src"),
        ("diff", "empty", "src"),
        ("advise", "--source", "src", "--no-remarks", "--format", "json"),
        ("advise", "--source", "src", "--patch"),
    ):
        done = invoke(*command, cwd=repo, status=None)
        assert "PRIVATE" not in done.stdout and done.stderr.count("[outside-link]") == 2
    assert "PRIVATE" not in invoke("instrument", "src", "--diff", cwd=repo, status=1).stdout
    assert "PRIVATE" in invoke("regions", "src/file.c", cwd=repo).stdout


def test_a_committed_link_brings_no_outside_file_into_the_mirror(repo):
    write(repo / "shared/b.c", PLAIN)
    for name, target in (("file.c", "../../private/mine.c"), ("secret", "../.git/config"), ("b.c", "../shared/b.c")):
        link(repo / "src" / name, target)
    commit(repo)
    assert invoke("instrument", "src", cwd=repo).stderr.count("[outside-link]") == 2
    assert sorted(each.name for each in (repo / "instrumented").iterdir() if each.is_symlink()) == ["file.c", "secret"]
    assert "b.c:2" in invoke("regions", "src", cwd=repo).stdout


@pytest.mark.parametrize("command", [("instrument", "lib", "--diff"), ("regions", "lib/"), ("regions", "lib/mine.c")])
def test_a_source_that_is_named_through_a_committed_link_is_refused(command, repo):
    link(repo / "lib", "../private")
    commit(repo)
    done = invoke(*command, cwd=repo, status=2)
    assert ("[outside-link]" in done.stderr, done.stdout) == (True, "")


def test_an_error_does_not_quote_an_included_file_from_outside(repo):
    need("clang-19")
    notes = write(repo.parent / "notes.txt", "PRIVATE note;\n")
    write(repo / "src/a.c", f'#include "{notes}"\n{PLAIN}')
    warning = invoke("advise", "--source", "src", cwd=repo, OPARI_PY_CLANG="clang-19").stderr
    assert "outside the sources" in warning and "PRIVATE" not in warning


def test_a_page_takes_in_only_files_of_the_source_root(repo, tmp_path):
    link(repo / "link.c", "../private/mine.c")
    link(repo / "through", "../private")
    names = (str(tmp_path / "private/mine.c"), "../private/mine.c", "private/mine.c", "mine.c", "link.c")
    run = run_that_names(repo / "run", *names, "through/mine.c")
    for options in ((), ("--trust-source",), ("--source", "repo", "--trust-source")):
        done = invoke("report", run, "-o", "page.html", *options, cwd=tmp_path)
        blocks = re.findall(r">\s*([\w+/=]{24,})\s*<", (tmp_path / "page.html").read_text())
        assert blocks and not any(b"PRIVATE" in zlib.decompress(base64.b64decode(block)) for block in blocks)
        assert "outside the source root" in done.stderr
    assert Locator(load(run), tmp_path / "private", trusts_newer=True).find(names[0]).text.lines[0].count("PRIVATE")


def test_a_link_does_not_make_a_source_of_another_file(repo):
    os.utime(write(repo / ".env", "PASSWORD(1)\n"), (1, 1))
    link(repo / "a.c", ".env")
    assert Locator(load(run_that_names(repo / "run", "a.c"))).find("a.c").fit is Fit.NOT_SOURCE


def test_a_home_folder_is_no_source_root(repo, tmp_path, monkeypatch):
    run = load(run_that_names(tmp_path / "run", "private/mine.c"))
    monkeypatch.chdir(tmp_path)
    assert Locator(run, trusts_newer=True).find("private/mine.c").text
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Locator(run, trusts_newer=True).find("private/mine.c").fit is Fit.OUTSIDE


def test_a_replaced_file_keeps_its_permissions(repo):
    run_that_names(repo / "run", "src/a.c")
    commands = {
        "report.txt": ("report", "run", "-o", "report.txt"),
        "tau/profile.0.0.0": ("export", "run", "--to", "tau", "-o", "tau"),
        "instrumented/a.c": ("instrument", "src"),
    }
    for name, command in commands.items():
        invoke(*command, cwd=repo)
        write(repo / name, "old").chmod(0o640)
        invoke(*command, cwd=repo)
        assert ((repo / name).stat().st_mode & 0o777, (repo / name).read_text() != "old") == (0o640, True)


@pytest.mark.parametrize("name", ["other.7.0.profile", "other.7.watch", "trace"])
def test_a_pipe_in_a_run_folder_is_passed_over(name, tmp_path):
    Profile().timeline((described("parallel", 1), 1)).save(tmp_path / "run")
    if name == "trace":
        (pipe,) = (tmp_path / "run").glob("*.trace")
        pipe.unlink()
    else:
        pipe = tmp_path / "run" / f"{TOKEN}.{name}"
    os.mkfifo(pipe)
    warning = opari_py("report", "run", cwd=tmp_path, timeout=60).stderr
    assert ("not a regular file" in warning) == (not name.endswith("watch"))


def test_a_pipe_in_a_tree_is_passed_over_or_refused(repo):
    shutil.copytree(repo / "src", repo / "instrumented")
    for name in ("src/.gitignore", "src/b.c", "rules", f"instrumented/{MANIFEST}"):
        os.mkfifo(repo / name)
    assert "a.c:2" in opari_py("regions", "src", cwd=repo, timeout=60).stdout
    assert "not a regular file" in opari_py("instrument", "src", cwd=repo, status=2, timeout=60).stderr
    write(repo / "opari-py.toml", 'filter = "rules"\n')
    assert "must be a regular file" in opari_py("regions", "src", cwd=repo, status=2, timeout=60).stderr


def test_a_file_name_starts_no_line_of_its_own_in_a_log(repo):
    write(repo / "src/x\n::error::y.c", PLAIN.replace("parallel", "paralel"))
    assert len(invoke("regions", "src", cwd=repo).stderr.splitlines()) == 1
