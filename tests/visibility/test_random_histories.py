"""Random work on real git, against a plain model of which changes each branch holds."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.repos import Repo
from tests.support.stories import sees, store

pytestmark = pytest.mark.slow

picks = st.integers(0, 99)
# What has become of a change's edit when its observation is stored, or does soon after.
ways = st.sampled_from(["committed", "uncommitted", "reworked", "stashed"])


class Histories(RuleBasedStateMachine):
    """Each change adds a file of its own, and has one observation with the same name.

    A branch holds a change exactly when it has the file, which checks the model itself. Some
    changes also rewrite one line of app.py, so that they conflict.
    """

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.repo = Repo.started(Path(self.scratch.name, "shop"))
        self.project = patch.dict(os.environ, BRANCHMEM_PROJECT=Path(self.scratch.name).name)
        self.project.start()
        self.holds = {"main": frozenset()}
        self.earlier = {"main": []}  # for each branch: (commit, what it held) to reset to
        self.worktrees = {}
        self.names = (f"n{number:03}" for number in range(1000))

    def teardown(self):
        try:
            for branch in self.holds:
                self.check(branch)
        finally:
            self.project.stop()
            self.scratch.cleanup()

    def pick(self, number, but=()):
        names = sorted(self.holds.keys() - set(but))
        return names[number % len(names)]

    def on(self, branch):
        if branch not in self.worktrees:
            self.repo.switch(branch)
        return self.worktrees.get(branch, self.repo)

    def moving(self, branch):
        place = self.on(branch)
        self.earlier[branch].append((place.head, self.holds[branch]))
        return place

    def check(self, branch):
        place = self.on(branch)
        assert {file.name for file in place.path.glob("n*")} == self.holds[branch]
        assert sees(place) == " ".join(sorted(self.holds[branch]))

    def write(self, place, *, conflicts=False):
        name = next(self.names)
        place.define(name, name)
        if conflicts:
            place.edit("app.py", 5)
        return name

    def resolve(self, place):
        """Resolve the conflicts in the files, and tell whether there were any."""
        names = place.git("diff", "--name-only", "--diff-filter=U").split()
        for name in names:
            place.git("checkout", "--ours", name)
            if name == "app.py":
                place.edit(name, 5)
        place.git("add", "-A")
        return bool(names)

    @rule(number=picks, way=ways, conflicts=st.booleans())
    def commit(self, number, way, conflicts):
        branch = self.pick(number)
        place = self.moving(branch)
        name = self.write(place, conflicts=conflicts)
        if way == "committed":
            place.save()
        store(place, name, files_modified=[name, "app.py"])
        if way == "stashed":
            place.git("stash", "--include-untracked")
            self.check(branch)
            place.git("stash", "pop")
        if way in ("reworked", "stashed"):
            place.tweak(name, name, 1, 2, 3)
        if way != "committed":
            place.save()
        self.holds[branch] |= {name}

    @rule(number=picks, is_seen=st.booleans())
    def give_up(self, number, is_seen):
        branch = self.pick(number)
        place = self.on(branch)
        name = self.write(place)
        store(place, name, files_modified=[name])
        (place.path / name).unlink()
        if is_seen:
            self.check(branch)

    @rule(number=picks, in_worktree=st.booleans(), way=ways, conflicts=st.booleans())
    def branch(self, number, in_worktree, way, conflicts):
        source, name = self.pick(number), f"b{next(self.names)}"
        self.repo.git("branch", name, source)
        if in_worktree:
            self.repo.git("worktree", "add", f"../{name}", name)
            self.worktrees[name] = Repo(self.repo.path.parent / name)
        self.holds[name], self.earlier[name] = self.holds[source], []
        self.commit(sorted(self.holds).index(name), way, conflicts)

    @precondition(lambda self: len(self.holds) > 1)
    @rule(one=picks, other=picks, how=st.sampled_from(["merge", "squash", "rebase"]))
    def bring_in(self, one, other, how):
        target = self.pick(one, but=["main"] * (how == "rebase"))
        source = self.pick(other, but=[target])
        place = self.moving(target)
        if how == "merge":
            place.git("merge", "--no-edit", source, check=False)
            if self.resolve(place):
                place.save()
        elif how == "rebase":
            place.git("rebase", source, check=False)
            while self.resolve(place):
                place.git("rebase", "--continue", check=False)
        elif not self.holds[source] <= self.holds[target]:
            place.git("merge", "--squash", source, check=False)
            self.resolve(place)
            place.save()
        self.holds[target] |= self.holds[source]

    @precondition(lambda self: len(self.holds) > 1)
    @rule(number=picks)
    def land(self, number):
        self.bring_in(sorted(self.holds).index("main"), number, "squash")

    @rule(number=picks, line=st.integers(0, 12))
    def amend(self, number, line):
        place = self.moving(self.pick(number))
        for name in place.git("diff", "--name-only", "HEAD~", "--", "n*").split():
            place.tweak(name, name, line)
        place.git("commit", "-a", "--amend", "--allow-empty", "-m", next(self.names))

    @rule(number=picks, depth=picks)
    def reset(self, number, depth):
        branch = self.pick(number)
        if self.earlier[branch]:
            commit, self.holds[branch] = self.earlier[branch][depth % len(self.earlier[branch])]
            self.on(branch).git("reset", "--hard", commit)

    @precondition(lambda self: len(self.holds) > 1)
    @rule(number=picks)
    def delete(self, number):
        branch = self.pick(number, but=["main"])
        if worktree := self.worktrees.pop(branch, None):
            self.repo.git("worktree", "remove", worktree.path)
        self.repo.switch("main")
        self.repo.git("branch", "-D", branch)
        del self.holds[branch]

    @rule(number=picks)
    def look(self, number):
        self.check(self.pick(number))


def test_every_branch_sees_exactly_the_changes_that_it_holds():
    examples = int(os.environ.get("HISTORIES", "12"))
    run_state_machine_as_test(
        Histories,
        settings=settings(
            max_examples=examples, stateful_step_count=20, suppress_health_check=list(HealthCheck)
        ),
    )
