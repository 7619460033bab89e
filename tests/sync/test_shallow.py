"""A shallow clone recalls what lies below it, and nothing else."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("has_filters", ["true", "false"])
def test_a_shallow_clone_recalls_its_history_as_it_moves_on(dev, join, origin, has_filters):
    origin.git("config", "uploadpack.allowFilter", has_filters)
    dev.store("Old")
    for branch in ("Open", "Squashed"):
        dev.repo.branch(branch, "main")
        dev.repo.commit(f"{branch}.py")
        dev.store(branch)
        dev.repo.git("push", "-q", "origin", branch)
    dev.repo.switch("main")
    dev.repo.squash("Squashed")
    dev.repo.git("push", "-q")
    dev.syncs()

    def push_more():
        for _ in range(2):
            dev.repo.commit("app.py")
        dev.repo.git("push", "-q")

    push_more()
    build = join("Build", "--depth=1")
    build.sync("origin", receive_only=True)
    assert build.sees() == "Old Squashed"
    assert "is an ancestor of HEAD" in build.why(build.find("Old").id).reason

    dev.repo.git("merge", "-q", "Open")
    push_more()
    build.repo.git("fetch", "-q", "--depth=1")
    build.repo.git("reset", "-q", "--hard", "origin/main")
    build.sync(receive_only=True)
    assert build.sees() == "Old Open Squashed"
