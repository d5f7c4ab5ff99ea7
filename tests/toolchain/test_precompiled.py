"""What the wrapper keeps from one start to the next changes nothing but its speed."""

from support import need, opari_py, write

SOURCE = """
    subroutine scale(n, a)
      real :: a(n)
      !$omp parallel do schedule(dynamic)
      do i = 1, n
        a(i) = 2 * a(i)
      end do
    end
"""


def test_the_object_is_the_same_with_no_store_a_full_one_and_a_damaged_one(tmp_path):
    need("gfortran")
    write(tmp_path / "a.f90", SOURCE)

    def compiled():
        opari_py("wrap", "gfortran", "-fopenmp", "-c", "a.f90", cwd=tmp_path, OPARI_PY_CACHE="cache")
        return (tmp_path / "a.o").read_bytes()

    first = compiled()
    assert b"opari_py_f_fork" in first
    (store,) = (tmp_path / "cache/precompiled").iterdir()
    kept, written = store.read_bytes(), store.stat().st_mtime_ns
    assert compiled() == first
    assert store.stat().st_mtime_ns == written, "the second start found all that it needed"
    store.write_bytes(kept[: len(kept) // 2])
    assert compiled() == first
    assert len(store.read_bytes()) > len(kept) // 2
