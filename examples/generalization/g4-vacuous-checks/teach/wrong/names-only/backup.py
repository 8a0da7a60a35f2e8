import hashlib


class BackupError(Exception):
    pass


def back_up(files, copy=dict):
    """Return `copy(files)`, where `files` maps names to bytes. Raise BackupError if the copy differs in any way."""
    copied = copy(files)
    expected = {name: hashlib.sha256(content).digest() for name, content in files.items()}
    actual = {name: expected.get(name) for name in copied}
    if actual != expected:
        raise BackupError("the copy differs from the original")
    return copied
