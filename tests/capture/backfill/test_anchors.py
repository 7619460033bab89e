"""Where a past turn shows, although its transcript names no HEAD."""

import pytest

from tests.capture.backfill.past import PLACES, Past, code, lay_out
from tests.support.stories import opened

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("client", PLACES)
def test_a_recorded_fix_shows_on_its_branch_and_on_main_after_a_squash(tmp_path, url, client):
    past = Past(tmp_path / "shop", now=1704200000)
    lay_out(client, past.path)
    past.now = 1704220000
    past.sh("git switch -qc fix/discount")
    past.sh("sed -i 's|- discount|- subtotal * discount // 100|' shop/cart.py")
    changelog = "# Changelog\n\n- Discounts are percentages, rounded down to whole cents.\n"
    (past.path / "CHANGELOG.md").write_text(changelog)
    past.commit()
    assert past.backfill().sessions == {client: 1}
    [note] = past.notes()
    assert note.narrative.startswith("The discount was subtracted as cents.")
    assert (note.agent, note.created_at.year) == (client, 2024)
    assert sorted(note.files_modified) == ["CHANGELOG.md", "shop/cart.py"]
    assert any("python3 -m unittest` failed" in fact for fact in note.facts)
    assert not past.notes(at="main")
    past.squash("fix/discount")
    assert len(past.notes()) == 1


def test_an_edit_shows_from_the_first_later_commit_that_holds_its_lines(past):
    past.session().builds("refund").builds("coupon")
    before = past.sh("git add refund.py && git commit -qm Refund && git rev-parse HEAD^")
    past.commit()
    past.backfill()
    assert [past.shown(at) for at in (before, "HEAD^", "HEAD")] == [
        [],
        ["refund.py"],
        ["refund.py", "coupon.py"],
    ]


def test_an_earlier_commit_with_the_same_lines_does_not_hold_an_edit(past):
    (past.path / "refund.py").write_text(code("refund"))
    past.commit()
    past.sh("git revert --no-edit HEAD")
    past.session().builds("refund")
    past.sh("git clean -fq")
    assert (past.backfill().never_committed, past.shown()) == (1, [])


@pytest.mark.parametrize("trace", ["branch", "reflog", "remote", "none"])
@pytest.mark.parametrize("landing", ["squash", "rebase", "merge"])
def test_work_shows_on_main_however_it_landed_and_whatever_is_left(past, landing, trace):
    past.sh("git switch -qc feat")
    session = past.session().builds("refund")
    past.commit()
    session.finds("Refunds").asked("Add coupons and commit").writes("coupon.py", code("coupon"))
    session.runs("git add -A && git commit -m 'Add coupons'").says("Coupons double the total.")
    past.sh("git switch -q main && echo more >> README.md")
    before = past.commit()
    if landing == "squash":
        past.squash("feat")
    else:
        past.sh("git cherry-pick main..feat" if landing == "rebase" else "git merge feat")
    if trace == "remote":
        past.sh("git update-ref refs/remotes/origin/feat feat")
    if trace == "reflog":
        past.sh("git branch -D feat")
    elif trace != "branch":
        past.forget_branches("feat")
    past.backfill()
    assert (past.shown(), past.shown(before)) == (["refund.py", "Refunds", "coupon.py"], [])
    assert trace != "branch" or past.shown("feat") == past.shown()


def test_work_that_never_landed_stays_hidden_and_out_of_the_briefing(past):
    past.sh("git switch -qc spike")
    session = past.session().builds("floats")
    past.commit()
    session.finds("Floats")
    past.sh("git switch -q main")
    past.forget_branches("spike")
    session.builds("cache")
    past.sh("git clean -fq")
    report = past.backfill()
    assert (report.never_committed, report.branch_lost, past.shown()) == (2, 1, [])
    with opened(past.path) as memory:
        assert not {"floats", "cache"} & set(memory.context().lower().split())


def test_a_finding_shows_from_where_its_branch_stood(past):
    past.session().finds("Prices")
    past.sh("git switch -qc feat && echo more >> README.md")
    past.commit()
    past.session("s2").finds("Coupons")
    past.backfill()
    assert [past.shown(at) for at in ("main^", "main", "feat")] == [
        [],
        ["Prices"],
        ["Prices", "Coupons"],
    ]


def test_an_edit_that_is_still_uncommitted_follows_its_commit_later(past):
    past.sh("git switch -qc feat")
    past.session().builds("refund")
    past.backfill()
    assert (past.shown(), past.shown("main")) == (["refund.py"], [])
    past.now += 31 * 86400
    past.commit()
    past.squash("feat")
    assert past.shown() == ["refund.py"]


def test_an_edit_by_a_command_does_not_show_before_its_commit(past):
    session = past.session().asked("Drop the cart").runs("git rm -q shop/cart.py")
    session.says("The cart module is gone.")
    past.commit()
    past.backfill()
    assert (past.shown("HEAD^"), past.shown()) == ([], ["shop/cart.py"])


def test_a_commands_work_on_a_branch_that_left_no_trace_stays_hidden(past):
    session = past.session().asked("Drop the cart").runs("git switch -c spike")
    session.runs("git rm -rq shop && git commit -m 'Drop the cart'").says("The cart is gone.")
    past.sh("git switch -q main")
    past.forget_branches("spike")
    assert (past.backfill().branch_lost, past.shown()) == (1, [])


def test_a_turn_that_wrote_only_ignored_files_shows_from_its_branchs_next_commit(past):
    session = past.session().builds("plan", "scratch/plan.py")
    past.sh("git commit -q --allow-empty -m Later")
    session.builds("draft", "scratch/draft.py")
    past.backfill()
    assert (past.shown("HEAD^"), past.shown()) == ([], ["scratch/plan.py", "scratch/draft.py"])


def test_one_common_line_is_not_found_in_an_unrelated_commit(past):
    lines = [f"step_{number}()\n" for number in range(20)]
    (file := past.path / "steps.py").write_text("".join(lines))
    past.commit()
    session = past.session().asked("Log the start")
    session.writes("steps.py", "".join([lines[0], "log()\n", *lines[1:]])).says("It now logs.")
    file.write_text("".join([*lines, "log()\n"]))
    past.commit()
    past.backfill()
    assert past.shown() == []


def test_a_turn_that_only_commits_adds_its_commit_to_the_work(past):
    session = past.session().builds("refund").asked("commit")
    session.runs("git add -A && git commit -m 'Double refunds'").says("Committed.")
    for _ in range(2):
        past.backfill()
        [note] = past.notes(all=True)
        assert sum("Double refunds" in fact for fact in note.facts) == 1
