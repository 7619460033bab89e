"""An observation is stale when what it is about is gone, and only then."""

import shutil
import subprocess
from datetime import datetime, timedelta, timezone

import pytest

from branchmem import Memory
from branchmem.core.records import Draft
from tests.support.stories import record

pytestmark = pytest.mark.slow

LINES_GONE = "most of its lines are gone from app.py"
NAME_GONE = "`order_total` is gone from app.py"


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


def rewrite(repo, name, *lines):
    for line in lines:
        repo.edit(name, line)
    return repo.save()


def note_on_lines(memory, repo, *lines, title="Edited"):
    """A note on an edit of these lines of app.py, which is then committed."""
    for line in lines:
        repo.edit("app.py", line)
    note = memory.store(title, files_modified=["app.py"])
    repo.save()
    return note


def note_on_name(memory, repo):
    repo.commit("app.py", 5, "def order_total(lines):")
    return memory.store("Discounts come off first in order_total", files_read=["app.py"])


def test_a_stale_note_is_marked_on_every_read(url, repo):
    with Memory.open(cwd=repo.path) as memory:
        note = note_on_name(memory, repo)
        repo.commit("app.py", 5)

        for page in memory.list(), memory.search("discounts"), memory.timeline(note.id):
            assert [(o.id, o.stale) for o in page] == [(note.id, NAME_GONE)]
        assert NAME_GONE in memory.context()


def test_a_note_is_stale_once_most_of_its_lines_are_gone(memory, repo):
    note = note_on_lines(memory, repo, 1, 2, 3, 4)
    rewrite(repo, "app.py", 10, 11, 12)
    assert stale(memory, note) is None
    rewrite(repo, "app.py", 1, 2)
    assert stale(memory, note) is None
    rewrite(repo, "app.py", 3)
    assert stale(memory, note) == LINES_GONE
    revert(repo, "HEAD")
    assert stale(memory, note) is None


def test_two_edits_in_one_commit_are_judged_apart(memory, repo):
    repo.edit("app.py", 1)
    first = memory.store("First", files_modified=["app.py"])
    second = note_on_lines(memory, repo, 10, 11, 12)
    rewrite(repo, "app.py", 10, 11, 12)

    assert (stale(memory, first), stale(memory, second)) == (None, LINES_GONE)


def test_a_formatter_takes_no_line_away(memory, repo):
    repo.edit("app.py", 1, "total = add('a','b')")
    note = memory.store("Edited", files_modified=["app.py"])
    repo.save()
    repo.commit("app.py", 1, '    total = add("a", "b");')

    assert stale(memory, note) is None


def test_a_file_is_followed_through_renames_until_it_is_deleted(memory, repo):
    note = note_on_lines(memory, repo, 1)
    for old, new in ("app.py", "my cart é.py"), ("my cart é.py", "shop.py"):
        repo.git("mv", old, new)
        repo.save()
        assert stale(memory, note) is None
    repo.git("rm", "-q", "shop.py")
    repo.save()
    assert stale(memory, note) == "app.py is gone"


def test_a_finding_outlives_changes_to_its_file_but_not_the_name_that_it_explains(memory, repo):
    note = note_on_name(memory, repo)
    rewrite(repo, "app.py", *range(6, 40))
    assert stale(memory, note) is None
    repo.commit("app.py", 5, "def order_total_with_tax(lines):")
    assert stale(memory, note) == NAME_GONE


def test_a_name_that_its_files_never_had_is_not_missed(memory, repo):
    note = memory.store("We rejected `lru_cache` and getPrice()", files_read=["app.py"])
    repo.commit("app.py")

    assert stale(memory, note) is None


def test_a_note_that_explains_a_removal_is_not_stale_for_it(memory, repo):
    note_on_name(memory, repo)
    repo.edit("app.py", 5, " ")
    (repo.path / "lib.py").unlink()
    note = memory.store("Removed order_total and lib.py", files_modified=["app.py", "lib.py"])
    repo.save()
    repo.commit("app.py", 20)

    assert stale(memory, note) is None


def test_a_finding_is_stale_when_most_of_its_files_or_one_in_its_title_are_gone(memory, repo):
    repo.commit("src/cart.py")
    files = ["src/cart.py", "app.py", "later.py", "/etc/hosts", "."]
    passing = memory.store("Totals are cents", files_read=files)
    named = memory.store("Totals are cents in cart.py", files_read=files)
    folder = memory.store("Nothing here is typed", files_read=["src/"])
    repo.git("rm", "-rq", "src")
    repo.save()

    found = [stale(memory, note) for note in (passing, named, folder)]
    assert found == [None, "src/cart.py is gone", "src is gone"]


def test_an_edited_note_is_judged_by_its_new_words(memory, repo):
    note = note_on_name(memory, repo)
    repo.commit("app.py", 5, "def total(lines):")
    assert stale(memory, note) == NAME_GONE
    assert memory.edit(note.id, "Discounts come off first in `total`").stale is None


def test_a_rule_is_never_stale(memory, repo):
    rule = memory.store("Never edit app.py", type="rule", files_read=["app.py"])
    repo.git("rm", "-q", "app.py")
    repo.save()

    assert stale(memory, rule) is None


def test_staleness_follows_the_checkout(memory, repo):
    note = note_on_lines(memory, repo, 1)
    repo.branch("feature")
    repo.commit("app.py")
    assert stale(memory, note) == LINES_GONE
    assert memory.list(at="main")[0].stale is None
    repo.switch("main")
    assert stale(memory, note) is None


def test_its_own_commit_amend_and_squash_take_nothing_away(memory, repo):
    repo.branch("feature")
    repo.edit("app.py")
    note = memory.store("Edited", files_modified=["app.py"], files_read=["lib.py"])
    assert stale(memory, note) is None
    repo.commit("lib.py")
    assert stale(memory, note) is None
    repo.edit("app.py")
    repo.git("commit", "-qa", "--amend", "--no-edit")
    repo.commit("more.py")
    assert stale(memory, note) is None

    repo.switch("main")
    repo.commit("unrelated.py")
    repo.squash("feature")
    assert stale(memory, note) is None
    repo.commit("app.py")
    assert stale(memory, note) == LINES_GONE


def test_edits_that_are_committed_file_by_file_are_not_gone(memory, repo):
    for name in ("app.py", "lib.py"):
        repo.edit(name)
    note = memory.store("Edited both", files_modified=["app.py", "lib.py"])

    for name in ("app.py", "lib.py"):
        repo.git("commit", "-qm", name, name)
        assert stale(memory, note) is None


@pytest.mark.parametrize("collected", [False, True])
def test_what_a_branch_replaced_before_its_squash_is_gone(memory, repo, home, collected):
    repo.branch("feature")
    replaced = note_on_lines(memory, repo, 1, title="First try")
    kept = note_on_lines(memory, repo, 1, 2, title="Second try")
    repo.switch("main")
    repo.squash("feature")
    memory.refresh()
    if collected:
        repo.git("branch", "-D", "feature")
        repo.collect_garbage()
        shutil.rmtree(home / "cache")

    with Memory.open(cwd=repo.path) as later:
        assert (stale(later, replaced), stale(later, kept)) == (LINES_GONE, None)


def test_a_decision_is_not_reverted_with_the_commit_that_happened_to_be_head(memory, repo):
    repo.commit("lib.py")
    decision = memory.store("Prices are cents", type="decision")
    elsewhere = memory.store("The app has no cache", files_read=["app.py"])
    revert(repo, "HEAD")

    assert (stale(memory, decision), stale(memory, elsewhere)) == (None, None)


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

    def imported(number, path):
        draft = Draft(title=f"order_total, {number}", created_at=day(number), files_read=[path])
        return memory.show(*record(memory, [draft]))[0]

    repo.commit("app.py", 5, "def order_total(lines):")
    repo.edit("app.py", 5)
    repo.save(GIT_COMMITTER_DATE=day(5).isoformat())

    for path in ("/home/dev/shop/app.py", r"C:\code\shop\app.py", f"{repo.path}/app.py"):
        assert imported(1, path).stale == NAME_GONE
    assert imported(2, "/usr/lib/flask/app.py").stale is None
    assert imported(6, "app.py").stale is None


@pytest.mark.parametrize("lacking", ["--filter=blob:none", "--filter=tree:0", "--depth=3"])
def test_a_clone_that_lacks_history_claims_nothing_false(memory, repo, lacking):
    origin = repo.publish()
    origin.git("config", "uploadpack.allowFilter", "true")
    intact = note_on_lines(memory, repo, 1)
    rewrite(repo, "app.py", *range(2, 40))
    repo.commit("lib.py")
    repo.git("push", "-q")
    memory.refresh()

    assert stale(memory.at(origin.clone("partial", lacking).path), intact) is None


def test_a_warm_read_runs_no_git_even_in_another_process(memory, repo, monkeypatch):
    note = note_on_lines(memory, repo, 1)
    repo.commit("app.py")
    while not memory.checkout.view().digest:
        pass  # refs that have only just moved are read again
    assert stale(memory, note) == LINES_GONE

    with Memory.open(cwd=repo.path) as earlier:
        earlier.list()

    monkeypatch.delattr(subprocess, "Popen")
    with Memory.open(cwd=repo.path) as other:
        for reader in memory, other:
            assert stale(reader, note) == reader.list()[0].stale == LINES_GONE


def test_marks_are_judged_ahead_for_new_observations_and_changed_files(memory, repo, monkeypatch):
    old = note_on_lines(memory, repo, 1)
    repo.commit("lib.py")
    memory.refresh()
    new = note_on_name(memory, repo)
    rewrite(repo, "app.py", 1, 5)
    while not memory.checkout.view().digest:
        pass
    memory.refresh()

    with Memory.open(cwd=repo.path) as other:
        other.checkout.view()
        monkeypatch.delattr(subprocess, "Popen")
        assert (stale(other, old), stale(other, new)) == (LINES_GONE, NAME_GONE)
