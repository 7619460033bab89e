"""A file is replaced whole, also where the system is not a local Linux disk."""

import errno
import os
import stat

import pytest

from branchmem.core import files


def test_a_file_that_another_process_has_open_is_waited_for(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], os.replace

    def as_on_windows(draft, path):
        if refusals:
            raise refusals.pop()
        replace(draft, path)

    monkeypatch.setattr(files, "_PAUSES", (0, 0))
    monkeypatch.setattr(os, "replace", as_on_windows)
    files.write_atomically(str(tmp_path / "file"), b"new")
    assert (tmp_path / "file").read_bytes() == b"new"


@pytest.mark.skipif(os.name != "posix", reason="Windows syncs no folders")
def test_a_folder_that_cannot_be_synced_is_no_failure_but_a_failing_disk_is(tmp_path, monkeypatch):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", sync)
    number = errno.EINVAL
    files.write_atomically(str(tmp_path / "file"), b"new", durable=True)
    assert (tmp_path / "file").read_bytes() == b"new"
    number = errno.EIO
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        files.write_atomically(str(tmp_path / "file"), b"newer", durable=True)
