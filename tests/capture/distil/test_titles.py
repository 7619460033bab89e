"""A title is read alone, so it must say what was found or changed, and in what."""

import pytest

from branchmem.capture.distil.titles import WIDTH, heading_of, shortened, title_of


@pytest.mark.parametrize(
    ("answer", "title"),
    [
        ("Done! Totals are rounded once.", "Totals are rounded once."),
        ("All 12 tests pass.\n\n## Summary\n- **Cart** rounds once", "Cart rounds once"),
        ("Here's what I changed:\n```\nx = y\n```\n1. Moved the tax out.", "Moved the tax out."),
        ("Done: totals use cents, e.g. 1800.", "Totals use cents, e.g. 1800."),
        ("Checkout is slow. Want me to fix it?", "Checkout is slow."),
        ("Good catch — you're right. The cart skips refunds.", "The cart skips refunds."),
        ("[cart.py](/a/shop/cart.py:9) rounds VAT (line 9) twice.", "cart.py rounds VAT twice."),
        (
            "The cart total now:\n- skips refunds\n- rounds",
            "The cart total now: skips refunds; rounds",
        ),
        (
            "Flush the price cache with:\n```sh\nmake flush\n```",
            "Flush the price cache with: `make flush`",
        ),
        ("合计金额被四舍五入了两次。", "合计金额被四舍五入了两次。"),
        ("Committed as `abc1234`. The branch is 1 commit ahead of origin.", ""),
        ("Yes.", ""),
    ],
)
def test_a_title_is_the_statement_without_the_talk_around_it(answer, title):
    assert title_of("", [answer]) == title


def test_the_cause_comes_before_the_steps_that_found_it():
    answer = "I looked at the logs.\n\n## Root cause\nThe webhook restocks on every Stripe retry."
    assert title_of("", [answer]) == "The webhook restocks on every Stripe retry."


def test_what_changed_comes_before_what_was_wrong():
    answer = "The old parser choked on tabs.\n\n`parse_row` now splits on any whitespace."
    assert title_of("", [answer], files=["a.py"]) == "`parse_row` now splits on any whitespace."


def test_a_commits_subject_comes_before_a_long_answer():
    answer = "`Tree` now nests categories.\n\n" + "It has many parts. " * 20
    commits = ["wip", "Show categories as a tree", "Merge branch 'main' into category-tree"]
    assert title_of("", [answer], commits=commits) == "Show categories as a tree"


def test_the_request_is_the_title_of_a_change_that_the_answer_does_not_name():
    request = "ok, can you add a coupon field to the checkout form?"
    title = title_of(request, ["All checks pass."], files=["form.py"])
    assert title == "Add a coupon field to the checkout form"


def test_a_vague_change_names_its_files():
    answer = "Removed the duplicate helper.\n\nAll tests pass, and the linter has no complaints."
    title = title_of("yes", [answer], files=["shop/cart.py"])
    assert title == "Removed the duplicate helper (in cart.py)"


def test_an_answer_that_leans_on_its_question_follows_it():
    title = title_of("so does the gateway retry refunds?", ["No. It gives up after one timeout."])
    assert title == "Does the gateway retry refunds? No. It gives up after one timeout."


def test_a_plan_without_a_heading_is_known_by_its_best_line():
    assert heading_of("# Plan\n\nMove refunds to an outbox table.") == (
        "Move refunds to an outbox table."
    )


def test_a_long_line_is_cut_between_clauses():
    clause = "The cart rounds each line " * 5
    assert shortened(f"{clause.strip()}, so {clause}") == clause.strip()
    assert len(shortened("x" * 999)) <= WIDTH


def test_a_reported_fault_is_the_title_of_a_fix_that_only_points_at_it():
    report = "`all_dirs()` holds the registry lock while it calls factories."
    answer = "Fixed in both places. This is now consistent with the rest.\n\n" + "Tests pass. " * 20
    assert title_of(report, [answer], files=["a.py"]) == f"Addressed: {report}"
