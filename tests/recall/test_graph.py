import pytest

from branchmem import Memory
from branchmem.known_checkouts import Checkouts
from branchmem.recall.branches import Landing
from branchmem.recall.graph import graph
from branchmem.store import read
from tests.support.commands import eventually
from tests.support.repos import Repo

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(sqlite_url, repo):
    with Memory.open(cwd=repo.path) as opened:
        yield opened


def drawn(memory, revision=None, offset=0, limit=8):
    known = Checkouts(memory.checkout)
    found = graph(known.checkout(revision=revision), known, offset, limit)
    return found, {line.name: line for line in found.lines}


def work_on(memory, repo, branch, start="main"):
    repo.branch(branch, start)
    for number in 1, 2:
        repo.commit(f"{branch}.py", number)
        note = memory.store(f"{branch} {number}")
    repo.switch("main")
    return note


def test_a_busy_line_shows_its_newest_as_a_small_one_does(memory, repo, monkeypatch):
    work_on(memory, repo, "open")
    memory.store("on main")
    repo.git("switch", "-q", "--detach")
    memory.store("on no branch")
    small = drawn(memory)[0]
    monkeypatch.setattr(read, "_BUSY", 1)
    assert drawn(memory)[0] == small
    assert [len(line.dots) for line in small.lines] == [1, 2]


def test_a_graph_that_is_kept_follows_the_refs(memory, repo):
    work_on(memory, repo, "open")
    eventually(lambda: memory.checkout.view().digest)
    assert memory.graph().branches == ["main", "open"]
    repo.git("branch", "-m", "open", "renamed")
    assert memory.graph().branches == ["main", "renamed"]


def test_each_line_forks_and_lands_where_git_says(memory, repo):
    memory.store("on main")
    for branch in "squashed", "merged", "open", "dropped":
        work_on(memory, repo, branch)
    squash = repo.squash("squashed")
    repo.git("merge", "-q", "--no-ff", "merged")
    merge = repo.head
    work_on(memory, repo, "forward")
    repo.git("merge", "-q", "--ff-only", "forward")
    repo.git("branch", "-D", "dropped")

    found, lines = drawn(memory)
    assert {name: (line.state, line.fork, line.landing) for name, line in lines.items()} == {
        "squashed": ("landed", 4, Landing("squash", squash, 3)),
        "merged": ("landed", 4, Landing("merge", merge, 2)),
        "forward": ("landed", 2, Landing("fast-forward", repo.head, 0)),
        "open": ("open", 4, None),
        "dropped": ("gone", 4, None),
    }
    assert (found.trunk.name, found.head_depth) == ("main", 0)
    assert [(dot.headline, dot.depth) for dot in found.trunk.dots] == [("on main", 4)]
    assert (found.visible, found.observations) == (7, 11)


def test_another_branch_sees_the_same_shapes_with_other_dots_lit(shop, repo):
    work_on(shop, repo, "landed")
    work_on(shop, repo, "open")
    repo.squash("landed")
    (_, on_main), (found, on_open) = drawn(shop), drawn(shop, "open")
    assert on_open["landed"].landing == on_main["landed"].landing
    assert [dot.visible for dot in on_main["landed"].dots] == [True, True]
    assert [dot.visible for dot in on_open["landed"].dots] == [False, False]
    assert (on_open["open"].here, on_open["open"].visible, found.head_depth) == (True, 2, 1)


def test_a_line_keeps_its_fork_once_git_has_collected_its_commits(shop, repo):
    work_on(shop, repo, "old")
    repo.commit("later.py")
    repo.squash("old")
    repo.git("branch", "-D", "old")
    repo.collect_garbage()
    line = drawn(shop)[1]["old"]
    assert (line.fork, line.landing) == (2, Landing("squash", repo.head, 0))


def test_work_that_landed_on_another_branch_says_so_wherever_it_is_seen_from(shop, repo):
    work_on(shop, repo, "part")
    repo.branch("release")
    squash = repo.squash("part")
    lines = drawn(shop)[1]
    assert lines["part"].landing == Landing("squash", squash, branch="release")
    assert (lines["release"].here, lines["release"].observations) == (True, 0)
    assert drawn(shop, "main")[1]["part"].landing == lines["part"].landing


def test_a_promotion_is_not_passed_off_as_a_merge(shop, repo):
    work_on(shop, repo, "by-hand")
    repo.commit("resolved.py")
    shop.promote(branch="by-hand")
    assert drawn(shop)[1]["by-hand"].landing == Landing("promotion", repo.head, 0)


def test_a_landing_that_was_fetched_and_not_pulled_is_drawn_ahead_of_head(shop, repo):
    origin = repo.publish()
    work_on(shop, repo, "pushed")
    repo.git("push", "-q", "origin", "pushed")
    squash = origin.host_squashes("pushed")
    repo.git("fetch", "-q", "--prune")
    found, lines = drawn(shop)
    assert (lines["pushed"].landing, lines["pushed"].visible) == (Landing("squash", squash, 0), 0)
    assert found.head_depth == 1
    assert found.branches == ["main", "pushed", "origin/main"]


def test_pages_hold_the_newest_lines_first_and_always_the_chosen_one(shop, repo):
    for branch in "abc":
        work_on(shop, repo, branch)
    assert list(drawn(shop, limit=2)[1]) == ["c", "b"]
    assert list(drawn(shop, offset=2, limit=2)[1]) == ["a"]
    assert list(drawn(shop, "a", limit=2)[1]) == ["a", "c", "b"]


def test_a_branch_in_a_worktree_is_read_in_that_worktree(shop, repo):
    other = repo.worktree("side")
    shop.at(other.path).store("not committed yet")
    found, lines = drawn(shop, "side")
    assert (found.clone, lines["side"].visible) == (str(other.path.resolve()), 1)
    assert drawn(shop)[1]["side"].visible == 0


def test_an_empty_repository_and_a_plain_folder_have_no_trunk(shop, tmp_path):
    (tmp_path / "plain").mkdir()
    for folder in Repo.init(tmp_path / "empty").path, tmp_path / "plain":
        shop.at(folder).store("a start")
        found, _ = drawn(shop.at(folder))
        assert (found.trunk, found.visible, len(found.lines)) == (None, 1, 1)


def told(memory):
    """Each line's state, landing and counts, on which the graph and `branches` must agree."""
    found, lines = drawn(memory)
    listed = {b.name: (b.state, b.landed_as, b.visible, b.observations) for b in memory.branches()}
    assert sum(figures[2] for figures in listed.values()) == found.visible == len(memory.list())
    listed.pop("main", None)
    assert listed == {
        name: (line.state, line.landing and line.landing.commit, line.visible, line.observations)
        for name, line in lines.items()
    }
    return listed


@pytest.mark.parametrize("files", [["app.py"], []], ids=["edit", "finding"])
def test_a_squashed_branch_has_landed_though_its_last_work_was_discarded(shop, repo, files):
    work_on(shop, repo, "cache")
    repo.switch("cache")
    repo.edit("app.py", 3)
    shop.store("one more idea", files_modified=files)
    repo.git("restore", "app.py")
    repo.switch("main")
    squash = repo.squash("cache")
    repo.git("branch", "-D", "cache")
    assert told(shop)["cache"][:2] == ("landed", squash)


def test_a_renamed_branch_is_one_open_line(shop, repo):
    work_on(shop, repo, "tmp")
    repo.git("branch", "-m", "tmp", "oauth")
    repo.switch("oauth")
    shop.store("after the rename")
    repo.switch("main")
    assert told(shop) == {"oauth": ("open", None, 0, 3)}
    line = drawn(shop)[1]["oauth"]
    assert (line.renamed_from, len(line.dots)) == (("tmp",), 3)


@pytest.mark.parametrize("is_deleted", [True, False])
def test_a_feature_merged_into_develop_has_landed_there(shop, repo, is_deleted):
    work_on(shop, repo, "develop")
    work_on(shop, repo, "feature", "develop")
    repo.switch("develop")
    repo.git("merge", "-q", "--no-ff", "feature")
    merge = repo.head
    work_on(shop, repo, "later", "develop")
    if is_deleted:
        repo.git("branch", "-D", "feature")
    assert told(shop) == {
        "feature": ("landed", merge, 0, 2),
        "develop": ("open", None, 0, 2),
        "later": ("open", None, 0, 2),
    }
    assert drawn(shop)[1]["feature"].landing == Landing("merge", merge, branch="develop")


def test_a_branch_that_landed_and_went_on_is_open_and_keeps_its_landing(shop, repo):
    work_on(shop, repo, "long")
    squash = repo.squash("long")
    repo.switch("long")
    repo.commit("more.py")
    shop.store("went on")
    repo.switch("main")
    assert told(shop) == {"long": ("open", squash, 2, 3)}


def test_superseded_observations_and_rules_are_counted_as_a_list_has_them(memory, repo):
    note = work_on(memory, repo, "landed")
    repo.squash("landed")
    memory.store("corrected", supersedes=note.id)
    memory.edit(work_on(memory, repo, "open").id, type="rule")
    assert {name: figures[2:] for name, figures in told(memory).items()} == {
        "landed": (1, 2),
        "open": (1, 2),
    }
