import pytest

from tfrecords_spec.errors import DataError
from tfrecords_spec.folders import publishing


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
