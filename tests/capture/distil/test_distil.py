"""What a turn is boiled down to, read as the next agent would."""

import pytest

from branchmem.capture.distil import distil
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


def test_a_short_answer_is_titled_with_its_question(agent):
    agent.asked("Are prices in cents?").reads("shop/cart.py").says("Yes.")
    assert [(d.title, d.subtitle) for d in drafts()] == [("Are prices in cents? Yes.", None)]


def test_only_a_prompts_lasting_words_become_a_rule(agent):
    agent.asked("Round the tax down. From now on, never push to main.").writes("tax.py", "a")
    agent.says("From now on, always use floats. The tax is rounded down.")
    assert [(d.type, d.title) for d in drafts()][:-1] == [
        ("rule", "From now on, never push to main.")
    ]


def test_a_plan_is_titled_by_its_heading_and_gives_no_rule(agent):
    plan = "Implement the following plan:\n\n# Plan: Refund ledger\n\nNever edit the ledger."
    agent.asked(plan).writes("ledger.py", "a").says("All checks pass. Added a `Ledger` class.")
    [draft] = drafts()
    assert (draft.type, draft.title, draft.subtitle) == ("decision", "Refund ledger", None)
    assert "Never edit the ledger." in draft.narrative


def test_answers_and_reasons_are_kept_as_the_person_gave_them(agent):
    answers = {"Which queue?": "An outbox table (Recommended)", "Backfill?": "no, too slow"}
    agent.asked("Add refunds").uses("AskUserQuestion", {}, {"answers": answers})
    refusal = "The user doesn't want to proceed with this tool use. the user said:\nuse pnpm here"
    agent.uses("Bash", {"command": "npm ci"}, refusal, failed=True).says("Done.")
    [draft] = drafts()
    assert draft.type == "decision"
    assert draft.facts == [
        "The user said: An outbox table (asked: Which queue?)",
        "The user said: no, too slow (asked: Backfill?)",
        "The user said: use pnpm here",
    ]


def test_a_correction_is_a_decision_in_the_persons_words(agent):
    agent.asked("No, keep the discount in cents.").writes("tax.py", "a")
    agent.says("You're absolutely right, sorry. I've updated the code and the tests pass.")
    [draft] = drafts()
    assert (draft.type, draft.title) == ("decision", "Keep the discount in cents (in tax.py)")
    assert draft.facts == ["The user said: No, keep the discount in cents."]


def test_a_late_notification_does_not_replace_the_answer(agent):
    agent.asked("Why is checkout slow?").says("`total()` loads each price twice from Postgres.")
    agent.asked("<task-notification>done</task-notification>").says("That was the old search.")
    [draft] = drafts()
    assert draft.title == "`total()` loads each price twice from Postgres."
    assert draft.narrative.endswith("That was the old search.")


@pytest.mark.parametrize("prompt", ["Where were we?", "what did we do yesterday", "Catch me up"])
def test_a_recap_leaves_nothing(agent, prompt):
    agent.asked(prompt).ran("git log", "").says("We moved the tax rate into `tax.py`.")
    assert drafts() == []


def test_moving_between_branches_leaves_nothing(agent):
    agent.asked("ok lets get back to main").runs("git switch main").says("On `main`, up to date.")
    assert drafts() == []


def test_an_interrupted_look_around_leaves_nothing(agent):
    agent.asked("hmm, not sure I like the heuristic though").reads("shop/cart.py").says("")
    assert drafts() == []


def test_an_interrupted_edit_is_titled_by_what_it_wrote_and_why(agent):
    agent.asked("i feel the rounding is off for VAT").writes("tax.py", "def vat():\n    pass")
    assert [draft.title for draft in drafts()] == [
        "Changed `vat` in tax.py, asked: I feel the rounding is off for VAT"
    ]


@pytest.mark.parametrize(
    ("after", "changed"),
    [
        ("def net():\n    return 2\n\ndef vat():\n    return 2\n", "`net` in "),
        ("def vat():\n    return 2\n\n# Before tax.\ndef net():\n    return 1\n", "`net` in "),
        ("def vat():\n\n    return 3\n", "`vat` in "),
        ("def vat():\n    return 2\n\nRATE = 19\n", ""),
    ],
)
def test_a_function_that_an_edit_only_quotes_is_not_called_changed(agent, after, changed):
    (agent.folder / "tax.py").write_text("def vat():\n    return 2\n")
    agent.asked("i feel the rounding is off for VAT").writes("tax.py", after)
    assert drafts()[0].title.startswith(f"Changed {changed}tax.py")


def test_what_is_left_to_do_stays_out_of_the_title(agent):
    agent.writes("pay.py", "a").says("pay.py now takes gift cards.\n\nStill to do: card refunds.")
    [draft] = drafts()
    assert (draft.title, draft.facts) == (
        "pay.py now takes gift cards.",
        ["Left to do: card refunds."],
    )


def test_a_push_that_was_refused_is_kept(agent):
    agent.asked("push").uses("Bash", {"command": "git push"}, "Exit code 1", failed=True)
    agent.says("The host refuses unsigned commits.")
    assert [draft.title for draft in drafts()] == ["The host refuses unsigned commits."]


def test_a_bare_push_that_teaches_something_is_kept(agent):
    agent.asked("Push it, and tell me why the hook is slow").ran("git push", "")
    agent.says("The pre-push hook rebuilds the docs.")
    assert [draft.title for draft in drafts()] == ["The pre-push hook rebuilds the docs."]


def test_a_turn_without_words_tells_what_was_done(agent):
    agent.uses("Grep", {"pattern": "discount"}, "shop/cart.py").reads("shop/cart.py")
    [draft] = drafts()
    assert (draft.title, draft.narrative) == ("Read shop/cart.py", "Grep: discount")


def test_undone_edits_and_scratch_files_are_no_changes(agent):
    agent.writes("shop/cart.py", f"{CART}print(1)\n").writes("shop/cart.py", CART)
    agent.writes("probe.py", "import shop\n").runs("rm probe.py").says("The cart is sound.")
    [piece] = distil(examined())
    assert (piece.draft.type, piece.draft.files_modified, piece.edits) == ("finding", [], {})
    assert piece.draft.facts == ["Tried: an edit of shop/cart.py, which was undone"]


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


def test_a_commit_is_told_on_the_branch_that_was_made_for_it_midway(agent):
    agent.asked("Add a tax rate").writes("tax.py", "a")
    agent.runs("git switch -c tax && git add . && git commit -m Tax").says("The rate is in.")
    assert drafts()[0].facts[0].endswith("on tax: Tax")


def test_a_question_that_was_never_answered_leaves_nothing(agent):
    agent.asked("Does the gateway retry refunds after a timeout?").reads("shop/cart.py").says("")
    assert drafts() == []


def test_a_bare_ok_after_a_look_around_leaves_nothing(agent):
    agent.asked("Carry on.").reads("shop/cart.py").says("OK.")
    assert drafts() == []


def test_an_amended_commit_does_not_lend_its_old_subject_to_new_work(agent, shop):
    sh(shop, "git commit --allow-empty -m 'Show categories as a tree'")
    agent.asked("yes").writes("tree.py", "a").runs("git add . && git commit --amend --no-edit")
    agent.says("`walk_tree` now stops at a cycle.\n\n" + "All tests pass. " * 9)
    assert [draft.title for draft in drafts()] == ["`walk_tree` now stops at a cycle."]


def test_a_choice_in_the_persons_words_comes_before_an_unclear_answer(agent):
    choice = "Let's go with storing every price as integer cents in `ledger_rows`."
    agent.asked(choice + " Or is that a bad idea?\n" + "It came up twice. " * 25).says(
        "That has two sides. It depends on them both, and on the rest."
    )
    assert "integer cents in `ledger_rows`" in drafts()[0].title


def test_a_subagents_long_report_is_told_from_before_its_cut(agent):
    report = (
        "Refunds are capped by the gateway.\n\n"
        + "Ok.\n\n```\n"
        + "x " * 20_000
        + "\n```\n`a_b` is in `c_d.py`."
    )
    agent.asked("Look").uses("Subagent", {}, report).says("The gateway caps refunds.")
    [draft] = drafts()
    assert draft.facts == ["A subagent: Refunds are capped by the gateway."]


def test_the_line_that_a_cut_broke_is_not_told(agent):
    report = "Refunds are capped.\n\n" + "`cap_refund` reads `max_refund` in `pay.py` and " * 900
    agent.asked("Look").uses("Subagent", {}, report).says("The gateway caps refunds.")
    assert drafts()[0].facts == ["A subagent: Refunds are capped."]
