"""People who each have a home, a store and a clone, and what their remote holds."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from unittest.mock import patch

from tests.support.commands import run
from tests.support.stories import opened


class Person:
    """Has each method of Memory, and opens their own store for each call, as a command does."""

    def __init__(self, repo, home, name, empty_store):
        self.repo, self.home = repo, home
        self.env = {"BRANCHMEM_HOME": str(home), "GIT_AUTHOR_NAME": name}
        self.env["GIT_AUTHOR_EMAIL"] = f"{name.lower()}@example.com"
        self.env["BRANCHMEM_DATABASE_URL"] = ""
        home.mkdir(mode=0o700)
        shutil.copy(empty_store, home / "branchmem.db")

    @contextmanager
    def memory(self):
        with patch.dict(os.environ, self.env), opened(self.repo) as memory:
            yield memory

    def __getattr__(self, method):
        def call(*arguments, **options):
            with self.memory() as memory:
                return getattr(memory, method)(*arguments, **options)

        return call

    def run(self, *arguments, **options):
        return run(self.repo, *arguments, **self.env | options)

    def syncs(self, remote="origin", **options):
        return self.sync(remote, consent=True, **options)

    def sees(self, **filters):
        return " ".join(sorted(each.title for each in self.list(None, **filters)))

    def find(self, title):
        [found] = [each for each in self.list(None, all=True) if each.title == title]
        return found


def refs_of(remote):
    return remote.git("for-each-ref", "--format=%(refname)", "refs/branchmem/").split()


def shared_on(remote):
    """Every object that a writer's ref reaches, as text."""
    listed = remote.git("rev-list", "--objects", "--no-object-names", "--glob=refs/branchmem/*")
    return _read(remote.path, "--batch", input=f"{listed}\n".encode())


def kept_in(home):
    """All that a home holds, with the objects of its repositories unpacked."""
    files = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    objects = (_read(each, "--batch", "--batch-all-objects") for each in home.glob("sync/*/*.git"))
    return files.decode(errors="replace") + "".join(objects)


def files_of(remote, ref):
    paths = remote.git("ls-tree", "-r", "--name-only", ref).split()
    return {path: remote.git("show", f"{ref}:{path}") for path in paths}


def write_ref(remote, writer, files):
    """Put a ref on the remote, as any other program could. Content may be JSON, or lines of it."""
    script = (
        f"commit refs/branchmem/{writer}\ncommitter X <x@example.com> 0 +0000\ndata 0\n".encode()
    )
    for path, content in files.items():
        if isinstance(content, (dict, list)):
            values = content if isinstance(content, list) else [content]
            content = "\n".join(map(json.dumps, values))
        data = content if isinstance(content, bytes) else content.encode()
        script += f"M 644 inline {path}\ndata {len(data)}\n".encode() + data
    command = ["git", f"--git-dir={remote.path}", "fast-import", "--quiet", "--force"]
    subprocess.run(command, input=script, check=True)


def _read(git_dir, *options, **given):
    command = ["git", f"--git-dir={git_dir}", "cat-file", *options]
    return subprocess.run(command, capture_output=True, **given).stdout.decode(errors="replace")
