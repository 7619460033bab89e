"""A real git repository, with the verbs that the stories are told in."""

import os
import subprocess
from pathlib import Path
from random import Random

LATER = {"GIT_AUTHOR_DATE": "2099-01-01T00:00Z", "GIT_COMMITTER_DATE": "2099-01-01T00:00Z"}
OTHER = {"GIT_AUTHOR_NAME": "Other", "GIT_AUTHOR_EMAIL": "other@example.com"}

# Seeded for each test, so that a verdict which depends on the text is the same in every run.
CHANCE = Random()


def unique():
    return CHANCE.randbytes(16).hex()


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def init(cls, path, branch="main", *options):
        """An empty repository."""
        Path(path).mkdir(parents=True, exist_ok=True)
        repo = cls(path)
        repo.git("init", "-q", "-b", branch, *options)
        return repo

    @classmethod
    def started(cls, path, branch="main", *options):
        """A repository with app.py and lib.py, in two commits."""
        repo = cls.init(path, branch, *options)
        repo.commit("app.py")
        repo.commit("lib.py")
        return repo

    def git(self, *arguments, check=True, **env):
        result = subprocess.run(
            ["git", *map(str, arguments)],
            cwd=self.path,
            env={**os.environ, **env},
            capture_output=True,
            encoding="utf-8",
        )
        assert not (check and result.returncode), result.stdout + result.stderr
        return result.stdout.strip()

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def edit(self, name, line=1, text=None):
        """Change one line of a file, which is first made with forty."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        fresh = [f"{name} line {number}" for number in range(1, 41)]
        lines = file.read_text("utf-8").splitlines() if file.exists() else fresh
        lines[line - 1] = text or f"edit {unique()}"
        file.write_text("\n".join(lines) + "\n", "utf-8")

    def append(self, name, *lines):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.path / name).open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)

    def define(self, name, function, size=12):
        """Append a function, whose lines follow from its name."""
        body = (
            f"    {function}_{n} = lookup(order, '{function}', {n})" for n in range(1, size + 1)
        )
        self.append(name, f"def {function}(order):", *body)

    def tweak(self, name, function, *numbers):
        """Rewrite these lines of such a function."""
        file = self.path / name
        for n in numbers:
            old = f"{function}_{n} = lookup(order, '{function}', {n})"
            file.write_text(file.read_text("utf-8").replace(old, f"check_{unique()}()"), "utf-8")

    def save_as_host(self, subject=None, **env):
        """Commit in the author's name, as a code host or a maintainer does."""
        host = {"GIT_COMMITTER_NAME": "Host", "GIT_COMMITTER_EMAIL": "host@example.com"}
        return self.save(subject, **host, **env)

    def save(self, subject=None, **env):
        self.git("add", "-A")
        self.git("commit", "-qm", subject or f"change {unique()}", **env)
        return self.head

    def commit(self, name, line=1, text=None):
        self.edit(name, line, text)
        return self.save()

    def branch(self, name, *start):
        """Make a branch and switch to it."""
        self.git("switch", "-qc", name, *start)

    def switch(self, *target):
        self.git("switch", "-q", *target)

    def squash(self, branch, **env):
        self.git("merge", "-q", "--squash", branch)
        return self.save(**env)

    def worktree(self, name, *options):
        """A linked worktree beside this one, on a new branch unless options say otherwise."""
        path = self.path.parent / name
        self.git("worktree", "add", "-q", *(options or ("-b", name)), path)
        return Repo(path)

    def clone(self, name, *options):
        path = self.path.parent / name
        self.git("clone", "-q", *options, self.path.as_uri(), path)
        return Repo(path)

    def publish(self):
        """Give this repository an origin, and return that."""
        origin = self.clone("origin.git", "--bare")
        self.git("remote", "add", "origin", origin.path)
        self.git("fetch", "-q")
        self.git("branch", "-qu", "origin/main")
        return origin

    def host_squashes(self, branch):
        """On an origin: squash a pushed branch elsewhere and delete it, as a code host does."""
        host = self.clone(f"host-{unique()}")
        landed = host.squash(f"origin/{branch}")
        host.git("push", "-q", "origin", "main", f":{branch}")
        return landed

    def collect_garbage(self):
        self.git("reflog", "expire", "--expire=now", "--all")
        for name in ("ORIG_HEAD", "FETCH_HEAD"):
            (self.path / ".git" / name).unlink(missing_ok=True)
        self.git("gc", "-q", "--prune=now")
