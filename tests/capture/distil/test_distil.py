"""What a turn is boiled down to, read as the next agent would."""

import pytest

from branchmem.capture.distil import distil
from branchmem.capture.distil.prose import headline
from tests.capture.agents import CART, examined, sh


def drafts():
    return [piece.draft for piece in distil(examined())]


@pytest.mark.parametrize("prompt", ["ok", "Thanks!", "ok, thank you very much", "LGTM 👍", ""])
def test_pleasantries_leave_nothing(agent, prompt):
    agent.asked(prompt).says("You're welcome! Tell me if the cart needs anything else.")
    assert drafts() == []


def test_work_done_on_a_bare_yes_is_kept(agent):
    agent.asked("yes please").writes("tax.py", "RATE = 19").says("The tax rate is now a constant.")
    [draft] = drafts()
    assert (draft.title, draft.subtitle) == ("The tax rate is now a constant.", None)


def test_an_instruction_without_tools_is_kept(agent):
    agent.asked("We never use floats for money here.").says("Got it.")
    assert [draft.title for draft in drafts()] == ["We never use floats for money here."]


@pytest.mark.parametrize(
    ("message", "title"),
    [
        ("Done! Totals are rounded once.", "Totals are rounded once."),
        ("All 12 tests pass.\n\n## Summary\n- **Cart** rounds once", "Cart rounds once"),
        (
            "Here's what I changed:\n```\nx = y + 1\n```\n1. Moved the tax out.",
            "Moved the tax out.",
        ),
        ("Done: totals use cents, e.g. 1800.", "totals use cents, e.g. 1800."),
        ("I found the cause. Here's why:\n\nIt is called twice.", "It is called twice."),
        ("I've made the following changes:\n- Cached the total", "Cached the total"),
        ("It is slow. Want me to fix it?", "It is slow."),
        ("Committed as `abc1234`.", None),
        ("Yes.", None),
    ],
)
def test_a_title_is_the_first_thing_said_that_tells_something(message, title):
    assert headline(message) == title


def test_a_short_answer_is_titled_with_its_question(agent):
    agent.asked("Are prices in cents?").reads("shop/cart.py").says("Yes.")
    assert [(d.title, d.subtitle) for d in drafts()] == [("Are prices in cents? Yes.", None)]


def test_a_command_is_known_again_under_another_pipe(agent):
    failure = "E   assert 1990 == 1800\nFAILED tests/test_cart.py::test_total\n== 1 failed in 1s =="
    agent.ran("ls -la", "shop").ran("pytest -q 2>&1 | tail -20", failure).writes("a.py", "a")
    agent.ran("pytest -q", "3 passed in 1s").ran("mypy", "a.py:1: error: Name is not defined")
    agent.ran("ruff check", "All checks passed!").says("Totals are rounded once.")
    [draft] = drafts()
    assert draft.type == "bugfix"
    assert draft.facts == [
        "`pytest -q` failed (tests/test_cart.py::test_total: assert 1990 == 1800), then passed",
        "`mypy` failed (a.py:1: error: Name is not defined)",
        "Ran `ruff check` (All checks passed!)",
    ]


def test_a_turn_without_words_tells_what_was_done(agent):
    agent.uses("Grep", {"pattern": "discount"}, "shop/cart.py").reads("shop/cart.py")
    [draft] = drafts()
    assert (draft.title, draft.narrative) == ("Read shop/cart.py", "Grep: discount")


def test_undone_edits_and_scratch_files_are_no_changes(agent):
    agent.writes("shop/cart.py", f"{CART}print(1)\n").writes("shop/cart.py", CART)
    agent.writes("probe.py", "import shop\n").runs("rm probe.py").says("The cart is sound.")
    [piece] = distil(examined())
    assert (piece.draft.type, piece.draft.files_modified, piece.edits) == ("finding", [], {})


def test_edits_by_shell_count_and_logs_do_not(agent):
    agent.runs("cat > tax.py <<'END'\nrm -rf x > README.md\nEND").runs("git status > status.log")
    agent.runs("cd shop && sed -i.bak s/subtotal/net/ cart.py").says("Renamed it to net.")
    assert drafts()[0].files_modified == ["tax.py", "shop/cart.py"]


def test_a_look_around_before_branching_goes_with_the_branch(agent):
    agent.asked("Add a tax rate").reads("shop/cart.py").runs("git switch -c tax")
    agent.writes("tax.py", "RATE = 19").runs("git add . && git commit -m Tax && git switch main")
    agent.runs("git log -1").says("The rate is a constant.")
    [draft] = drafts()
    assert (draft.branch, draft.files_read) == ("tax", ["shop/cart.py"])
    assert draft.facts[0].endswith("on tax: Tax")


def test_a_quiet_commit_is_noticed_and_its_message_may_speak_of_secret_files(agent, shop):
    agent.writes(".gitignore", ".env").runs('git add . && git commit -qm "Ignore .env"')
    agent.ran("git commit -qm Again", "nothing to commit, working tree clean")
    head = sh(shop, "git rev-parse HEAD")[:7]
    assert drafts()[0].facts == [f"Committed {head} on main: Ignore .env"]


def test_work_that_was_committed_quietly_stays_on_its_branch(agent):
    agent.runs("git switch -c tax").writes("tax.py", "a")
    agent.runs("git add . && git commit -qm Tax && git switch main").writes("b.py", "b")
    assert [(d.branch, d.files_modified) for d in drafts()] == [
        ("tax", ["tax.py"]),
        ("main", ["b.py"]),
    ]


def test_a_turn_that_only_commits_and_leaves_belongs_to_the_branch_it_left(agent, shop):
    sh(shop, "git switch -c tax")
    agent.asked("Commit that").runs("git commit --allow-empty -m Tax && git switch main")
    agent.says("The tax rate is committed.")
    assert [draft.branch for draft in drafts()] == ["tax"]


def test_what_is_said_of_each_branch_stays_on_it(agent):
    agent.asked("Keep it small. Add tax on one branch, and add coupons on another.")
    agent.runs("git switch -c tax").writes("tax.py", "a").runs("git add . && git commit -m Rate")
    agent.runs("git switch -c coupons main").writes("coupons.py", "b")
    agent.says("Tax and coupons are in. The tax is 19%. It is fixed.\nA coupon works only once.")
    tax, coupons = drafts()
    assert (tax.branch, tax.files_modified) == ("tax", ["tax.py"])
    assert tax.narrative == "The tax is 19%. It is fixed."
    assert tax.subtitle == "Asked: Keep it small. Add tax on one branch"
    assert (coupons.branch, coupons.narrative) == ("coupons", "A coupon works only once.")
    assert "tax" not in str(coupons).lower()


def test_stashed_edits_do_not_go_along_to_the_next_branch(agent, shop):
    sh(shop, "git branch two && git switch -c one")
    agent.writes("a.py", "a").runs("git stash -u").runs("git switch two").writes("b.py", "b")
    assert [(d.branch, d.files_modified) for d in drafts()] == [
        ("one", ["a.py"]),
        ("two", ["b.py"]),
    ]


def test_a_finding_belongs_where_it_was_made_and_not_where_the_turn_ended(agent, shop):
    sh(shop, "git switch -c tax && git commit --allow-empty -m Tax && git switch main")
    agent.asked("How is it done over there?").runs("git switch tax").reads("shop/cart.py")
    agent.runs("git switch main").says("It is rounded down there.")
    assert [(d.branch, d.title) for d in drafts()] == [("tax", "It is rounded down there.")]
