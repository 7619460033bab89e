"""A git that misbehaves on request."""

import os
import shutil

import pytest


@pytest.fixture
def faulty_git(tmp_path, monkeypatch):
    """Call it with a git command and shell code to run before that; with nothing, git mends."""
    real, folder = shutil.which("git"), tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(command=None, fault=":"):
        script = f'case " $* " in *" {command} "*) {fault};; esac\nexec "{real}" "$@"'
        (folder / "git").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "git").chmod(0o755)

    return install
