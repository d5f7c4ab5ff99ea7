import pytest

from opari_py.tuning.trials.working_copy import WorkingCopy


@pytest.mark.parametrize("home", ["~", "$HOME", "${HOME}", "$(HOME)"])
def test_a_path_from_the_home_folder_leads_to_the_copy(tmp_path, monkeypatch, home):
    tree, scratch = tmp_path / "code" / "app", tmp_path / "scratch"
    tree.mkdir(parents=True)
    scratch.mkdir()
    (tree / "Makefile").write_text(f"TOP = {home}/code/app\nLIB = {home}/code/app-libraries\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    copy = WorkingCopy(tree, scratch)
    assert (copy.folder / "Makefile").read_text() == f"TOP = {copy.folder}\nLIB = {home}/code/app-libraries\n"
