import pytest

from hetev_core.errors import DataError
from hetev_core.folders import continue_or_restart, publishing


def publish(folder, text, **options):
    with publishing(folder, "run.json", **{"overwrite": True} | options) as draft:
        (draft / "run.json").write_text(text)


def test_a_folder_is_private_and_replaced_only_on_request(tmp_path):
    folder = tmp_path / "run"
    publish(folder, "old")
    assert (folder.stat().st_mode & 0o777, (folder / ".gitignore").read_text()) == (0o700, "*\n")
    with pytest.raises(DataError, match="--overwrite"):
        publish(folder, "new", overwrite=False)
    publish(folder, "new")
    assert (folder / "run.json").read_text() == "new"


def test_a_failure_keeps_the_old_folder_and_a_draft_to_resume(tmp_path):
    folder = tmp_path / "run"
    publish(folder, "old")
    with pytest.raises(KeyboardInterrupt), publishing(folder, "run.json", overwrite=True, resumable=True) as draft:
        (draft / "checkpoint").touch()
        raise KeyboardInterrupt
    assert (folder / "run.json").read_text() == "old"
    publish(folder, "new", resumable=True)
    assert (folder / "checkpoint").exists()


def test_another_folder_is_left_alone(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(DataError, match="left alone"):
        publish(tmp_path, "new")


def test_a_draft_goes_on_only_with_its_own_recipe_and_hides_nothing_in_the_result(tmp_path):
    def attempt(recipe, fails, overwrite=False):
        with publishing(tmp_path / "run", "run.json", overwrite=False, resumable=True) as draft:
            continue_or_restart(draft, recipe, overwrite=overwrite)
            found.append((draft / ".checkpoint").exists())
            (draft / ".checkpoint").touch()
            if fails:
                raise KeyboardInterrupt
            (draft / "run.json").touch()

    found = []
    for recipe in "aa":
        with pytest.raises(KeyboardInterrupt):
            attempt(recipe, fails=True)
    with pytest.raises(DataError, match=r"interrupted run .* --overwrite"):
        attempt("b", fails=False)
    with pytest.raises(DataError, match=r"interrupted run .* --overwrite"):
        publish(tmp_path / "run", "another kind of run", overwrite=False)
    assert (tmp_path / ".run.incomplete/.checkpoint").exists()
    with pytest.raises(KeyboardInterrupt):
        attempt("b", fails=True, overwrite=True)
    attempt("b", fails=False)
    assert found == [False, True, False, True]
    assert sorted(path.name for path in tmp_path.rglob("*")) == [".gitignore", "run", "run.json"]


def test_a_link_to_a_folder_stays_a_link(tmp_path):
    (tmp_path / "disk").mkdir()
    (link := tmp_path / "run").symlink_to(tmp_path / "disk")
    for text in "old", "new":
        publish(link, text)
    assert link.is_symlink()
    assert (tmp_path / "disk/run.json").read_text() == "new"


def test_files_put_there_meanwhile_are_left_alone(tmp_path):
    with pytest.raises(DataError, match="left alone"), publishing(tmp_path / "run", "run.json", overwrite=True):
        (tmp_path / "run").mkdir()
        (tmp_path / "run/thesis.docx").touch()
    assert (tmp_path / "run/thesis.docx").exists()
