"""Random work on real git, against a plain model of which changes each branch holds."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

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

picks = st.integers(0, 99)


class Histories(RuleBasedStateMachine):
    """Each change adds a file of its own, and has one observation with the same name.

    A branch holds a change exactly when it has the file, which checks the model itself.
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

    @rule(number=picks, ahead=st.booleans())
    def commit(self, number, ahead):
        branch, name = self.pick(number), next(self.names)
        place = self.moving(branch)
        (place.path / name).write_text(f"{name}\n")
        if not ahead:
            place.save()
        store(place, name, files_modified=[name])
        if ahead:
            place.save()
        self.holds[branch] |= {name}

    @rule(number=picks, in_worktree=st.booleans(), ahead=st.booleans())
    def branch(self, number, in_worktree, ahead):
        source, name = self.pick(number), f"b{next(self.names)}"
        self.repo.git("branch", name, source)
        if in_worktree:
            self.repo.git("worktree", "add", f"../{name}", name)
            self.worktrees[name] = Repo(self.repo.path.parent / name)
        self.holds[name], self.earlier[name] = self.holds[source], []
        self.commit(sorted(self.holds).index(name), ahead)

    @precondition(lambda self: len(self.holds) > 1)
    @rule(one=picks, other=picks, how=st.sampled_from(["merge", "squash", "rebase"]))
    def bring_in(self, one, other, how):
        target = self.pick(one, but=["main"] * (how == "rebase"))
        source = self.pick(other, but=[target])
        place = self.moving(target)
        if how == "merge":
            place.git("merge", "--no-edit", source)
        elif how == "rebase":
            place.git("rebase", source)
        elif not self.holds[source] <= self.holds[target]:
            place.squash(source)
        self.holds[target] |= self.holds[source]

    @precondition(lambda self: len(self.holds) > 1)
    @rule(number=picks)
    def land(self, number):
        self.bring_in(sorted(self.holds).index("main"), number, "squash")

    @rule(number=picks)
    def amend(self, number):
        self.moving(self.pick(number)).git("commit", "--amend", "-m", next(self.names))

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
