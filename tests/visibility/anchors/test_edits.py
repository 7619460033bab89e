"""An uncommitted edit is where the files have it, and then where a commit has."""

import shutil
import time

import pytest

from tests.capture.agents import Agent
from tests.support.stories import opened, sees, store, why

pytestmark = pytest.mark.slow


def note(repo, title, *names):
    return store(repo, title, files_modified=list(names or ["app.py"]))


def a_moment():
    """File times are coarse."""
    time.sleep(0.03)


def dropped(repo):
    with opened(repo) as memory:
        return len(memory.checkout.view().dropped)


def replace(agent, repo, old, new):
    """The agent replaces one line of app.py, or with None takes it out."""
    file, old, new = repo.path / "app.py", f"{old}\n", f"{new}\n" if new else ""
    before = file.read_text()
    file.write_text(before.replace(old, new))
    change = {"file_path": str(file), "old_string": old, "new_string": new}
    agent.uses("Edit", change, {"originalFile": before})


def apply_as_patch(source, target, tmp_path):
    source.git("diff", "--output", tmp_path / "patch")
    target.git("apply", tmp_path / "patch")


# What must stay hidden


def test_a_restored_edit_is_hidden_at_once_and_shows_again_when_it_is_back(url, repo):
    repo.define("app.py", "redis")
    text = (repo.path / "app.py").read_text()
    with opened(repo) as memory:
        stored = memory.store("A", files_modified=["app.py"])
        a_moment()
        before = memory.version()
        repo.git("restore", "app.py")
        assert memory.list() == []
        assert memory.version() != before
        assert (dropped(repo), "were dropped" in why(repo, stored)) == (1, True)
        (repo.path / "app.py").write_text(text)
        assert (len(memory.list()), dropped(repo)) == (1, 0)


@pytest.mark.parametrize("is_seen", ["restored", "replaced"])
def test_the_replacement_of_a_restored_edit_does_not_carry_it(repo, is_seen):
    repo.define("app.py", "total", 4)
    note(repo, "A")
    text = (repo.path / "app.py").read_text()
    a_moment()
    repo.git("restore", "app.py")
    if is_seen == "restored":
        assert sees(repo) == ""
    (repo.path / "app.py").write_text(text)
    repo.tweak("app.py", "total", 1, 2)
    assert sees(repo) == ""
    repo.save()
    assert sees(repo) == ""


@pytest.mark.parametrize(("restores", "expected"), [(True, 1), (False, 2)])
def test_an_agents_next_edit_tells_whether_it_built_on_the_last(repo, restores, expected):
    agent = Agent(repo.path).asked("Cache the totals")
    replace(agent, repo, "app.py line 5", "cache = Redis()")
    agent.says("Cached totals in Redis.").asked("Without a server")
    for command in ["restore app.py"] if restores else ["stash", "stash pop"]:
        repo.git(*command.split())
    replace(agent, repo, "app.py line 5" if restores else "cache = Redis()", "cache = dict()")
    repo.save()
    agent.says("Cached totals in memory.")
    with opened(repo) as memory:
        assert len(memory.list()) == expected


def test_another_function_in_the_place_of_one_that_was_restored_unseen_does_not_carry_it(repo):
    repo.define("app.py", "total")
    note(repo, "A")
    repo.git("restore", ".")
    repo.define("app.py", "tax")
    repo.save()
    assert sees(repo) == ""


def test_an_edit_that_was_mostly_restored_does_not_go_with_the_rest(repo):
    repo.edit("app.py")
    repo.define("lib.py", "total", 30)
    note(repo, "A", "app.py", "lib.py")
    repo.git("restore", "lib.py")
    repo.save()
    assert sees(repo) == ""


def test_a_rival_in_another_worktree_does_not_carry_an_edit(repo):
    loser, winner = repo.worktree("loser"), repo.worktree("winner")
    loser.define("app.py", "total")
    shutil.copy(loser.path / "app.py", winner.path)
    winner.tweak("app.py", "total", 1, 2, 3, 4)
    note(loser, "Loser")
    assert sees(winner) == ""
    winner.save()
    repo.git("merge", "winner")
    repo.git("worktree", "remove", "--force", loser.path)
    assert sees(repo) == ""


def test_the_same_boilerplate_in_another_worktrees_file_is_not_the_edit(repo):
    one, two = repo.worktree("one"), repo.worktree("two")
    (one.path / "one").mkdir()
    one.define("one/index.py", "page")
    shutil.copytree(one.path / "one", two.path / "two")
    note(one, "A", "one/index.py")
    two.save()
    assert sees(two) == ""


@pytest.mark.parametrize(("author", "expected"), [("Kim <kim@x>", ""), ("Dev <1@host>", "A")])
def test_a_version_bump_from_elsewhere_carries_an_edit_only_if_it_is_its_authors(
    repo, author, expected
):
    other = repo.publish().clone("other")
    repo.edit("app.py", 2, "version = 2.1")
    note(repo, "A")
    repo.git("restore", ".")
    other.edit("app.py", 2, "version = 2.1")
    other.git("commit", "-am", "Release", "--author", author)
    other.git("push")
    repo.git("pull")
    assert sees(repo) == expected


def test_a_rewrite_of_the_lines_that_an_edit_deleted_is_not_that_edit(repo):
    other, file = repo.worktree("other"), repo.path / "app.py"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[10:]))
    note(repo, "A")
    for line in range(1, 11):
        other.edit("app.py", line)
    other.save()
    assert (sees(other), sees(repo)) == ("", "A")


def test_a_commit_that_was_reset_and_then_restored_is_hidden_at_once(url, repo):
    repo.branch("feat")
    repo.commit("app.py")
    store(repo, "A")
    repo.git("reset", "HEAD~1")
    assert sees(repo) == "A"
    repo.git("restore", ".")
    assert (sees(repo), dropped(repo)) == ("", 0)
    repo.commit("app.py")
    assert sees(repo) == ""


# What must be followed


@pytest.mark.parametrize("name", ["app.py", "new.py", "logo.png"])
def test_a_stashed_edit_is_hidden_and_not_dropped_until_its_stash_is(repo, name):
    with (repo.path / name).open("a") as file:
        file.write("\0" if name == "logo.png" else "total = 1\n")
    note(repo, "A", name)
    repo.git("stash", "--include-untracked")
    assert (sees(repo), dropped(repo)) == ("", 0)
    repo.git("stash", "pop")
    assert sees(repo) == "A"
    repo.git("stash", "--include-untracked")
    repo.git("stash", "drop")
    assert (sees(repo), dropped(repo)) == ("", 1)


def test_an_edit_is_followed_through_a_stash_and_a_formatter(repo):
    repo.edit("app.py", 5, "timeout = get('timeout', 30)")
    note(repo, "A")
    repo.git("stash")
    repo.commit("lib.py")
    repo.git("stash", "pop")
    repo.edit("app.py", 5, 'timeout = get(\n    "timeout",\n    30,\n)')
    assert sees(repo) == "A"
    repo.save()
    assert sees(repo.clone("other")) == sees(repo) == "A"


def test_an_edit_belongs_to_the_branch_that_finishes_it(repo):
    repo.git("branch", "feat")
    repo.branch("old")
    repo.commit("old.py")
    repo.define("app.py", "total")
    note(repo, "A")
    repo.switch("feat")
    assert sees(repo) == "A"
    repo.tweak("app.py", "total", 1, 2, 3, 4)
    repo.save()
    assert sees(repo) == "A"
    repo.switch("old")
    assert sees(repo) == ""


@pytest.mark.parametrize("is_watched", [False, True])
def test_an_edit_that_is_committed_in_parts_goes_with_the_larger(repo, is_watched):
    repo.edit("app.py", 5)
    repo.git("add", "app.py")
    repo.define("app.py", "total")
    note(repo, "A")
    repo.git("commit", "-m", "The small part")
    elsewhere = repo.worktree("elsewhere")
    if is_watched:
        assert (sees(elsewhere), sees(repo)) == ("", "A")
    repo.save()
    assert (sees(elsewhere), sees(repo)) == ("", "A")


def test_a_turn_that_tidies_uncommitted_work_goes_with_that_work(repo):
    agent = Agent(repo.path).asked("Round the totals")
    replace(agent, repo, "app.py line 5", "total = round(total)\nprint(total)")
    agent.says("Rounded the totals.").asked("Tidy up")
    replace(agent, repo, "print(total)", None)
    agent.says("Removed the debug output.")
    both = "Removed the debug output. Rounded the totals."
    assert (sees(repo), sees(repo.worktree("other"))) == (both, "")
    repo.save()
    assert sees(repo) == both


def test_a_turn_that_takes_back_an_attempt_stays_and_the_attempt_is_dropped(repo):
    agent = Agent(repo.path).asked("Cache the totals")
    replace(agent, repo, "app.py line 5", "cache = Redis()")
    agent.says("Cached totals in Redis.").asked("We have no server")
    replace(agent, repo, "cache = Redis()", "app.py line 5")
    agent.says("Took Redis out, as production has none.")
    assert (sees(repo), dropped(repo)) == ("Took Redis out, as production has none.", 1)


def test_a_fix_outlives_the_scratch_file_that_came_with_it(repo):
    repo.edit("app.py")
    repo.define("debug.py", "probe", 30)
    note(repo, "A", "app.py", "debug.py")
    (repo.path / "debug.py").unlink()
    assert sees(repo) == "A"
    repo.save()
    assert sees(repo) == "A"


@pytest.mark.parametrize("is_watched", [False, True])
@pytest.mark.parametrize(("old", "new"), [("new.py", "src/new.py"), ("app.py", "main.py")])
def test_an_edit_is_followed_when_its_file_moves(repo, old, new, is_watched):
    repo.define(old, "total", 1)
    note(repo, "A", old)
    (repo.path / "src").mkdir()
    (repo.path / old).rename(repo.path / new)
    if is_watched:
        assert sees(repo) == "A"
    repo.save()
    assert sees(repo) == "A"


def test_a_function_is_followed_into_another_file(repo):
    repo.define("app.py", "total")
    note(repo, "A")
    with (repo.path / "lib.py").open("a") as file:
        file.writelines((repo.path / "app.py").read_text().splitlines(keepends=True)[40:])
    repo.git("restore", "app.py")
    assert sees(repo) == "A"
    repo.save()
    assert sees(repo) == "A"


def test_a_worktree_that_is_applied_as_a_patch_brings_its_edits_and_keeps_them(url, repo, tmp_path):
    task = repo.worktree("task", "--detach")
    task.define("app.py", "total")
    note(task, "A")
    task.tweak("app.py", "total", 3)
    note(task, "B")
    assert sees(repo) == ""
    apply_as_patch(task, repo, tmp_path)
    assert sees(repo) == "A B"
    repo.save()
    assert sees(repo) == sees(task) == "A B"
    repo.git("worktree", "remove", "--force", task.path)
    assert sees(repo) == "A B"


def test_a_short_edit_arrives_as_a_patch_once_its_worktree_has_let_go_of_it(repo, tmp_path):
    task = repo.worktree("task", "--detach")
    task.edit("app.py")
    note(task, "A")
    apply_as_patch(task, repo, tmp_path)
    repo.save()
    a_moment()
    assert sees(repo) == ""
    task.git("restore", ".")
    assert (sees(repo), sees(task)) == ("A", "")


@pytest.mark.parametrize("attributes", ["filter=shift", "binary"])
@pytest.mark.parametrize("is_restored", [False, True])
def test_a_commit_carries_an_edit_that_git_does_not_show(repo, attributes, is_restored):
    repo.git("config", "filter.shift.clean", "tr a-y b-z")
    repo.git("config", "filter.shift.smudge", "tr b-z a-y")
    (repo.path / ".gitattributes").write_text(f"*.cfg {attributes}\n")
    repo.commit("prod.cfg")
    repo.edit("prod.cfg", 5, "limit = 9")
    note(repo, "A", "prod.cfg")
    if is_restored:
        repo.git("restore", "prod.cfg")
    assert sees(repo) == ("" if is_restored else "A")
    repo.commit("prod.cfg", 20)
    assert sees(repo) == ("" if is_restored else "A")


@pytest.mark.parametrize("name", ["__init__.py", "app.py"], ids=["empty file", "new mode"])
def test_an_edit_without_lines_shows_and_is_carried(repo, name):
    (repo.path / name).touch()
    (repo.path / name).chmod(0o755)
    note(repo, "A", name)
    assert sees(repo) == "A"
    repo.save()
    assert sees(repo) == "A"


def test_the_same_unreadable_file_can_be_edited_restored_and_edited_again(repo):
    (repo.path / "logo.png").write_text("\0one")
    note(repo, "A", "logo.png")
    (repo.path / "logo.png").unlink()
    assert sees(repo) == ""
    (repo.path / "logo.png").write_text("\0two")
    note(repo, "B", "logo.png")
    assert sees(repo) == "B"


def test_a_reset_that_kept_its_changes_is_remembered_without_the_cache(url, repo, home):
    repo.branch("feat")
    repo.commit("app.py", 5)
    store(repo, "A")
    repo.git("reset", "HEAD~1")
    repo.branch("better")
    assert sees(repo) == "A"
    shutil.rmtree(home / "cache")
    repo.commit("app.py", 5)
    assert sees(repo) == "A"
    repo.switch("feat")
    assert sees(repo) == ""
