"""One project of C, C++ and Fortran, with the wrapper left on while it is configured."""

import pytest
from support import ROOT, need, opari_py, report, sh, write

SOURCES = {
    "main.c": """
        #include <stdio.h>
        int in_cxx(void);
        void in_fortran(int *);
        int main(void) {
            int n = 0;
        #pragma omp parallel reduction(+:n)
            n++;
            in_fortran(&n);
            printf("%d\\n", n + in_cxx());
        }
    """,
    "part.cpp": """
        extern "C" int in_cxx() {
            int n = 0;
        #pragma omp parallel for reduction(+:n)
            for (int i = 0; i < 10; i++) n++;
            return n;
        }
    """,
    "more.f90": """
        subroutine in_fortran(n) bind(c)
          !$omp parallel do reduction(+:n)
          do i = 1, 100
            n = n + 1
          end do
        end
    """,
}
CMAKE = """
    cmake_minimum_required(VERSION 3.21)
    project(app C CXX Fortran)
    find_package(OpenMP REQUIRED)
    add_library(parts STATIC src/part.cpp src/more.f90)
    target_link_libraries(parts OpenMP::OpenMP_CXX OpenMP::OpenMP_Fortran)
    add_executable(app src/main.c)
    target_link_libraries(app parts OpenMP::OpenMP_C)
"""
WRAPPED = {"CC": "opari-py wrap gcc", "CXX": "opari-py wrap g++", "FC": "opari-py wrap gfortran"}
EVERY_FILE = {"src/main.c", "src/part.cpp", "src/more.f90"}


@pytest.fixture
def project(tmp_path):
    need("g++", "gfortran")
    for name, text in SOURCES.items():
        write(tmp_path / "src" / name, text)
    (tmp_path / "build").mkdir()
    return tmp_path


def measured_files(project):
    assert sh("build/app", cwd=project, OPARI_PY_OUT=project / "run").stdout == "112\n"
    regions = report(project / "run")["regions"]
    assert [entry["visits"] for entry in regions] == [2] * len(regions)
    return {entry["file"] for entry in regions}


def cmake(project, text, *options, **env):
    need("cmake", "ninja")
    write(project / "CMakeLists.txt", text)
    sh("cmake", "-S", ".", "-B", "build", *options, cwd=project, **env)
    sh("cmake", "--build", "build", cwd=project)


def test_cmake_with_the_wrapper_as_compiler(project):
    cmake(project, CMAKE, **WRAPPED)
    assert measured_files(project) == EVERY_FILE


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_cmake_with_the_wrapper_as_compiler_launcher_alone(generator, project):
    launchers = [f"-DCMAKE_{language}_COMPILER_LAUNCHER=opari-py;wrap" for language in ("C", "CXX", "Fortran")]
    cmake(project, CMAKE, "-G", generator, *launchers)
    assert measured_files(project) == EVERY_FILE


def test_cmake_module_instruments_one_target(project):
    module = opari_py("config", "--cmake", cwd=project).stdout.strip()
    cmake(project, f'{CMAKE}\n    include("{module}")\n    opari_py_instrument(parts)\n', "-G", "Ninja")
    assert measured_files(project) == EVERY_FILE - {"src/main.c"}


def test_meson(project):
    need("meson", "ninja")
    sources = ", ".join(f"'{name}'" for name in sorted(EVERY_FILE))
    text = f"project('app', 'c', 'cpp', 'fortran')\nexecutable('app', {sources}, dependencies: dependency('openmp'))\n"
    write(project / "meson.build", text)
    sh("meson", "setup", "build", cwd=project, **WRAPPED)
    sh("ninja", "-C", "build", cwd=project)
    assert measured_files(project) == EVERY_FILE


def test_autotools(project):
    need("autoreconf", "automake")
    configure = """
        AC_INIT([app], [1])
        AM_INIT_AUTOMAKE([foreign subdir-objects])
        AC_PROG_CC
        AC_PROG_CXX
        AC_PROG_FC
        AC_OPENMP
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
    """
    flags = "".join(f"AM_{name}FLAGS = $(OPENMP_CFLAGS)\n" for name in ("C", "CXX", "FC"))
    write(project / "configure.ac", configure)
    write(project / "Makefile.am", f"bin_PROGRAMS = app\napp_SOURCES = {' '.join(sorted(EVERY_FILE))}\n{flags}")
    sh("autoreconf", "--install", cwd=project)
    sh("../configure", cwd=project / "build", **WRAPPED)
    sh("make", "-j2", cwd=project / "build")
    assert measured_files(project) == EVERY_FILE
    assert "../src/main.c" in (project / "build/src/.deps/main.Po").read_text()


def test_pre_commit_hooks(project):
    import yaml

    need("git")
    sh(
        "pre-commit",
        "validate-manifest",
        ROOT / ".pre-commit-hooks.yaml",
        cwd=project,
        PRE_COMMIT_HOME=project / "build",
    )
    # As local hooks, so that they run this installation instead of making another.
    hooks = [{**hook, "language": "system"} for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())]
    write(project / ".pre-commit-config.yaml", yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]}))
    opari_py("instrument", "src", cwd=project)
    sh("git", "init", cwd=project)
    sh("git", "add", "src", ".pre-commit-config.yaml", cwd=project)
    command = ("pre-commit", "run", "--all-files")
    sh(*command, cwd=project, PRE_COMMIT_HOME=project / "build")
    write(project / "src/main.c", SOURCES["main.c"].replace("parallel", "paralel"))
    output = sh(*command, cwd=project, status=1, PRE_COMMIT_HOME=project / "build").stdout
    assert "did you mean 'parallel'" in output
    assert "would update instrumented/main.c" in output


def test_shell_completion(tmp_path):
    script = """
        eval "$(_OPARI_PY_COMPLETE=bash_source opari-py)"
        COMP_WORDS=(opari-py instrument --che) COMP_CWORD=2
        _opari_py_completion opari-py
        echo "${COMPREPLY[@]}"
    """
    assert sh("bash", "-c", script, cwd=tmp_path).stdout == "--check\n"


def test_distutils_links_cxx_with_the_first_word_of_the_compiler_alone(tmp_path):
    need("g++")
    write(tmp_path / "a.cpp", 'extern "C" int *f() {\n#pragma omp barrier\nreturn new int; }\n')
    opari_py("wrap", "g++", "-fopenmp", "-fPIC", "-c", "a.cpp", cwd=tmp_path)
    link = ("-pthread", "-shared", "-fopenmp", "-Wl,--no-undefined", "a.o", "-o", "a.so")
    opari_py(*link, cwd=tmp_path, CXX="opari-py wrap g++")
    assert "libstdc++" in sh("readelf", "-d", "a.so", cwd=tmp_path).stdout
    assert "No such option" in opari_py(*link, cwd=tmp_path, status=2, CXX="g++").stderr
