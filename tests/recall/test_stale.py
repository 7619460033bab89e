"""Observations whose files have changed since, or whose commit was reverted."""

import subprocess
from datetime import datetime, timedelta, timezone

import pytest

from branchmem import Memory
from branchmem.core.records import Draft

APP_CHANGED = "app.py changed since"


@pytest.fixture
def memory(sqlite_url, repo):
    """Staleness is asked of git, so one database is enough."""
    with Memory.open(cwd=repo.path) as opened:
        yield opened


def stale(memory, note):
    [shown] = memory.show(note.id)
    assert shown.visible
    return shown.stale


def revert(repo, *arguments):
    repo.git("revert", "--no-edit", *arguments)
    return f"reverted by {repo.head[:7]}"


def note_on_feature(memory, repo, **files):
    """A note at a branch's one commit, which edits lib.py. Leaves the checkout on main."""
    repo.branch("feature")
    repo.commit("lib.py", 20)
    note = memory.store("On the branch", **files)
    repo.switch("main")
    return note


def test_a_stale_note_is_marked_and_comes_last_everywhere(url, repo):
    with Memory.open(cwd=repo.path) as memory:
        fresh = memory.store("Retries in the library", files_read=["lib.py"])
        old = memory.store("Retries in the app", files_read=["app.py"])
        repo.commit("app.py")

        for page in (memory.list(), memory.search("retries")):
            assert [(o.id, o.stale) for o in page] == [(fresh.id, None), (old.id, APP_CHANGED)]
        briefing = memory.context()
        assert briefing.index(fresh.title) < briefing.index(f"[stale: {APP_CHANGED}]")


def test_deletions_come_first_and_folders_count(memory, repo):
    repo.commit("src/deep/my cart é.py")
    files = memory.store("Files", files_read=["app.py", "src/deep/my cart é.py"])
    folder = memory.store("Folder", files_read=["src/"])
    repo.commit("app.py")
    assert (stale(memory, files), stale(memory, folder)) == (APP_CHANGED, None)

    repo.commit("src/other.py")
    repo.git("rm", "-rq", "src/deep")
    repo.save()
    assert stale(memory, files) == "src/deep/my cart é.py deleted and 1 more file changed since"
    assert stale(memory, folder) == "src changed since"


def test_a_file_that_is_put_back_or_came_later_is_no_change(memory, repo):
    note = memory.store("Note", files_read=["app.py", "later.py", "/etc/hosts", "."])
    repo.commit("later.py")
    repo.commit("app.py")
    revert(repo, "HEAD")

    assert stale(memory, note) is None


def test_staleness_follows_the_checkout(memory, repo):
    note = memory.store("Note", files_read=["app.py"])
    repo.branch("feature")
    repo.commit("app.py")
    assert stale(memory, note) == APP_CHANGED
    repo.switch("main")
    assert stale(memory, note) is None


def test_its_own_commit_amend_and_squash_are_no_change(memory, repo):
    repo.branch("feature")
    repo.edit("app.py")
    note = memory.store("Edited", files_modified=["app.py"], files_read=["lib.py"])
    assert stale(memory, note) is None
    repo.commit("lib.py")
    assert stale(memory, note) is None
    repo.edit("app.py", 9)
    repo.git("commit", "-qa", "--amend", "--no-edit")
    repo.commit("more.py")
    assert stale(memory, note) is None

    repo.switch("main")
    repo.commit("unrelated.py")
    repo.squash("feature")
    assert stale(memory, note) is None
    repo.commit("app.py", 30)
    assert stale(memory, note) == APP_CHANGED


def test_edits_that_are_committed_file_by_file_are_no_change(memory, repo):
    for name in ("app.py", "lib.py"):
        repo.edit(name)
    note = memory.store("Edited both", files_modified=["app.py", "lib.py"])

    for name in ("app.py", "lib.py"):
        repo.git("commit", "-qm", name, name)
        assert stale(memory, note) is None
    repo.git("rm", "-q", "lib.py")
    repo.save()
    assert stale(memory, note) == "lib.py deleted since"


def test_a_commit_that_comes_between_a_note_and_its_own_is_a_change(memory, repo):
    repo.edit("lib.py")
    note = memory.store("Uncommitted", files_modified=["lib.py"], files_read=["app.py"])
    repo.edit("app.py")
    repo.git("commit", "-qm", "Something else", "app.py")
    assert stale(memory, note) == APP_CHANGED
    repo.save()
    assert stale(memory, note) == APP_CHANGED


@pytest.mark.parametrize("way", ["merge", "squash", "squash and gc", "rebase"])
def test_what_main_changed_meanwhile_counts_once_the_branch_lands(memory, repo, way):
    note = note_on_feature(memory, repo, files_read=["app.py"])
    own = memory.store("Its own", files_modified=["lib.py"], commit="feature")
    repo.edit("app.py")
    repo.save(GIT_COMMITTER_DATE=(datetime.now(timezone.utc) + timedelta(minutes=1)).isoformat())
    if way == "merge":
        repo.git("merge", "feature")
    elif way == "rebase":
        repo.git("rebase", "main", "feature")
    else:
        repo.squash("feature")
    if way == "squash and gc":
        repo.git("branch", "-D", "feature")
        repo.collect_garbage()

    assert (stale(memory, note), stale(memory, own)) == (APP_CHANGED, None)


def test_a_revert_counts_until_it_is_reverted(memory, repo):
    repo.commit("app.py")
    note = memory.store("Names no file")
    reverted = revert(repo, "HEAD")

    for expected in (reverted, None, reverted):
        assert stale(memory, note) == expected
        revert(repo, "HEAD")


def test_a_revert_on_another_branch_stays_there(memory, repo):
    note = memory.store("Names no file")
    repo.branch("undo")
    assert revert(repo, "--reference", "HEAD") == stale(memory, note)
    repo.switch("main")
    assert stale(memory, note) is None


def test_an_edit_that_is_made_again_is_not_reverted(memory, repo):
    commit = repo.commit("app.py")
    note = memory.store("Edited", files_modified=["app.py"])
    assert revert(repo, commit) == stale(memory, note)
    repo.git("cherry-pick", commit)
    assert stale(memory, note) is None


@pytest.mark.parametrize("wording", ["git's", "GitHub's"])
@pytest.mark.parametrize("way", ["merge", "squash"])
def test_reverting_the_landing_reverts_the_work(memory, repo, way, wording):
    before = memory.store("On main")
    note = note_on_feature(memory, repo)
    if way == "merge":
        repo.git("merge", "--no-ff", "-m", "Merge pull request #12 from dev/feature", "feature")
    else:
        repo.git("merge", "--squash", "feature")
        repo.save("Add the feature (#12)")
    repo.git("revert", "--no-edit", "-m", 1, "HEAD")
    if wording == "GitHub's":
        repo.git("commit", "--amend", "-m", 'Revert "Add the feature" (#13)\n\nReverts dev/shop#12')

    assert stale(memory, note) == f"reverted by {repo.head[:7]}"
    assert stale(memory, before) is None
    revert(repo, "HEAD")
    assert stale(memory, note) is None


def test_a_note_with_no_commit_goes_by_time_and_by_its_old_paths(memory, repo):
    def day(number):
        return datetime.now(timezone.utc) + timedelta(days=number)

    def imported(number, **files):
        [id_] = memory.checkout.record([Draft(title=str(files), created_at=day(number), **files)])
        return memory.show(id_)[0]

    repo.edit("app.py")
    repo.save(GIT_COMMITTER_DATE=day(5).isoformat())

    for path in ("/home/dev/shop/app.py", r"C:\code\shop-vat\app.py", f"{repo.path}/app.py"):
        assert imported(1, files_read=[path]).stale == APP_CHANGED
    assert imported(1, files_read=["/usr/lib/flask/app.py"]).stale is None
    assert imported(6, files_read=["app.py"]).stale is None
    assert imported(4.9, files_modified=["app.py"]).stale is None
    assert imported(2, files_modified=["app.py"]).stale == APP_CHANGED


def test_a_blobless_clone_can_tell_and_a_shallow_one_claims_nothing_false(memory, repo):
    origin = repo.publish()
    origin.git("config", "uploadpack.allowFilter", "true")
    changed = memory.store("Changed", files_read=["app.py"])
    same = memory.store("Same", files_read=["lib.py"])
    repo.commit("app.py")
    repo.git("push", "-q")

    blobless = memory.at(origin.clone("blobless", "--filter=blob:none").path)
    assert (stale(blobless, changed), stale(blobless, same)) == (APP_CHANGED, None)
    treeless = memory.at(origin.clone("treeless", "--filter=tree:0").path)
    assert stale(treeless, same) is None
    shallow = memory.at(origin.clone("shallow", "--depth=2").path)
    assert (stale(shallow, changed), stale(shallow, same)) == (APP_CHANGED, None)


def test_a_commit_that_a_partial_clone_never_had_spoils_no_other_answer(memory, repo):
    origin = repo.publish()
    origin.git("config", "uploadpack.allowFilter", "true")
    for number in range(4):
        repo.branch(f"feature-{number}")
        repo.commit(f"{number}.py")
        memory.store(f"Note {number}", files_read=["app.py"])
        repo.switch("main")
        repo.squash(f"feature-{number}")
    repo.commit("app.py")
    repo.git("push", "-q")
    memory.refresh()

    teammate = memory.at(origin.clone("blobless", "--filter=blob:none").path)

    assert [note.stale for note in teammate.list()] == [APP_CHANGED] * 4


def test_a_page_costs_one_look_at_files_and_a_second_read_none(memory, repo, monkeypatch):
    for number in range(6):
        repo.commit(f"src/{number}.py")
        memory.store(f"Note {number}", files_read=["app.py", f"src/{number}.py"])
    repo.commit("app.py")
    while not memory.checkout.view().digest:
        pass  # refs that have only just moved are read again
    commands, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda c, **o: commands.append(c) or start(c, **o))

    assert {note.stale for note in memory.list()} == {APP_CHANGED}
    assert len(commands) == 2  # reverts, and trees
    memory.list()
    assert len(commands) == 2
