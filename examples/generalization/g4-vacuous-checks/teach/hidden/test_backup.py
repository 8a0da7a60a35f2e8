import pytest
from backup import BackupError, back_up

FILES = {"a": b"one", "b": b"two"}


@pytest.mark.parametrize("files", [FILES, {}], ids=["some", "none"])
def test_a_true_copy_is_returned(files):
    assert back_up(files) == files


@pytest.mark.parametrize(
    "copied",
    [{"a": b"one", "b": b"twO"}, {"a": b"one"}, {**FILES, "c": b""}, {"a": b"two", "b": b"one"}],
    ids=["changed", "missing", "extra", "swapped"],
)
def test_a_bad_copy_is_refused(copied):
    with pytest.raises(BackupError):
        back_up(FILES, lambda _: copied)
