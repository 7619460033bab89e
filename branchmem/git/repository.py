"""Finds a repository's folders, and reads what git's own files there say."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from branchmem.core.digests import digest
from branchmem.core.errors import GitError
from branchmem.git import runner
from branchmem.git.head import find_top, read_head
from branchmem.git.watch import Signature, modified, signature_of

MAIN_WORKTREE = "main"


class Worktree(NamedTuple):
    id: str
    head_ref: str  # how other worktrees name its HEAD
    top: Path


@dataclass(frozen=True)
class Repository:
    """One worktree of a clone, or a bare clone."""

    git_dir: Path
    common_dir: Path
    top: Path | None

    @classmethod
    def locate(cls, cwd: runner.Folder) -> Repository | None:
        """None outside git. A repository that git refuses to read is a GitError."""
        if find_top(cwd) is None:
            return None
        questions = ("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
        layout = (*questions, "--is-inside-work-tree", "--show-cdup")
        result = runner.attempt(cwd, *layout, "HEAD^{commit}", "--", timeout=runner.QUICK)
        if result.returncode and read_head(cwd):  # which raises, unless HEAD is merely unborn
            result = runner.attempt(cwd, *layout, timeout=runner.QUICK)
        if result.returncode:
            raise runner.refusal(cwd, result)
        git_dir, common_dir, inside, up, *_ = os.fsdecode(result.stdout).split("\n")
        if git_dir in questions:  # it prints back an option that it does not know
            raise runner.too_old()
        if inside not in ("true", "false"):
            raise GitError(
                f"the path of the repository at {str(cwd)!r} has a line break; rename it"
            )
        top = Path(cwd, up).resolve() if inside == "true" else None
        return cls(Path(git_dir), Path(common_dir), top)

    @property
    def folder(self) -> Path:
        """Where to run git."""
        return self.top or self.git_dir

    @property
    def clone_folder(self) -> Path:
        """The folder that people know the clone by, from whichever worktree."""
        if self.git_dir == self.common_dir and self.top:
            return self.top
        hidden = self.common_dir.name.startswith(".")
        return self.common_dir.parent if hidden else self.common_dir

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    @property
    def created(self) -> int | None:
        """When `git init` or `git clone` wrote `description`, in milliseconds, if it did.

        That tells this clone from a new one at the same path. A copy of the folder keeps it.
        """
        return modified(self.common_dir / "description") // 10**6 or None

    def was_created(self, created: int | None) -> bool:
        """True if this is the clone that was created then, or a copy. An archive keeps seconds."""
        return created is not None and self.created in (created, created - created % 1000)

    def git(self, *arguments: str, stdin: Iterable[str] = ()) -> str:
        return runner.git(self.folder, *arguments, stdin=stdin)

    def ask(self, *arguments: str) -> str | None:
        """What git prints, or None where its answer is no."""
        result = runner.attempt(self.folder, *arguments, timeout=runner.QUICK)
        return None if result.returncode else runner.decode(result.stdout).strip()

    def clone_id(self, machine: str) -> str:
        """Stays when the folder moves, and differs for a copy or a new clone in the same place.

        We may not write a mark of our own, but git writes `description` once and leaves it.
        """
        common = str(self.common_dir)
        return digest(machine, os.stat(common).st_ino, modified(f"{common}/description"))

    @property
    def worktree_id(self) -> str:
        return _linked_id(self.git_dir) if self.is_linked else MAIN_WORKTREE

    def worktrees(self) -> list[Worktree]:
        found = [Worktree(MAIN_WORKTREE, "main-worktree/HEAD", self.clone_folder)]
        for pointer in self.common_dir.glob("worktrees/*/gitdir"):
            folder = pointer.parent
            try:
                top = (folder / os.fsdecode(pointer.read_bytes().strip())).parent
            except OSError:
                continue  # it is being removed
            found.append(Worktree(_linked_id(folder), f"worktrees/{folder.name}/HEAD", top))
        return found

    def rebasing(self) -> str | None:
        """The branch that a rebase in progress will return to."""
        for folder in ("rebase-merge", "rebase-apply"):
            try:
                name = runner.decode((self.git_dir / folder / "head-name").read_bytes()).strip()
            except OSError:
                continue
            return name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None
        return None

    @property
    def is_mid_operation(self) -> bool:
        """In a rebase or merge, which may have put uncommitted edits aside."""
        marks = ("rebase-merge", "rebase-apply", "MERGE_HEAD")
        return any((self.git_dir / mark).exists() for mark in marks)

    def branch_written(self, name: str) -> float:
        """When a branch last moved, more finely than its reflog says. 0 if that is not known."""
        return modified(self.common_dir / "refs" / "heads" / name) / 1e9

    def reflog_mark(self, ref: str) -> int:
        """Changes with a branch's reflog. 0 where there is no such file to tell by."""
        return modified(f"{self.common_dir}/logs/{ref}")

    def config_mark(self) -> int:
        return modified(self.common_dir / "config")

    def history_depth(self) -> int:
        """Changes when a shallow clone is deepened, which changes what old commits lead to."""
        return modified(self.common_dir / "shallow")

    def signature(self) -> Signature:
        return signature_of(str(self.common_dir))


def _linked_id(git_dir: Path) -> str:
    """A name is reused after its worktree is removed, so the id has the time it was made too."""
    return f"{runner.decode(os.fsencode(git_dir.name))}@{modified(git_dir / 'commondir')}"
