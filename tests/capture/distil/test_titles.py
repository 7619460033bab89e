"""A title is read alone, so it must say what was found or changed, and in what."""

import pytest

from branchmem.capture.distil import titles
from branchmem.capture.distil.lines import WIDTH, shortened
from branchmem.capture.distil.titles import for_request, heading_of


def title_of(*turn, **more):
    return titles.title_of(*turn, **more).text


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
        ("I've thoroughly explored the `cart.py` module. VAT is added last.", "VAT is added last."),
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


@pytest.mark.parametrize(
    "detail",
    [
        "> `charge_card` is always atomic across every payment gateway.",
        '"`charge_card` is always atomic across every payment gateway."',
        "Scenario:\n1. `charge_card` is called by the payment gateway worker.",
        "| Call | Note |\n|---|---|\n| `charge_card` | is called by the payment gateway worker |",
    ],
)
def test_a_quotation_a_step_or_a_row_does_not_stand_in_for_the_conclusion(detail):
    conclusion = "A timeout leaves the order half paid"
    assert title_of("", [f"{detail}\n\n{conclusion}."]).startswith(conclusion)


def test_a_bare_verdict_gives_way_to_its_reason():
    reason = "Stale pool entries look like any other gateway timeout without the trace."
    answer = f"Yes, genuinely useful to keep. {reason} " + "It costs little. " * 9
    assert title_of("might option B help us later?", [answer]).startswith(reason)


def test_a_review_is_not_taken_for_the_change_that_it_reviews():
    answer = "## Review of PR #12\n\nFixes a bug where `total()` rounds the VAT twice."
    assert title_of("/review", [answer]).startswith("Review of PR #12: Fixes a bug")


def test_a_finding_without_a_subject_names_what_the_turn_is_about():
    answer = "Single caller, no reuse.\n\nInline it into `apply_coupon`, and it reads well enough."
    assert "`apply_coupon`" in title_of("why?", [answer])


def test_a_fault_is_not_placed_in_the_file_that_was_changed():
    answer = "The importer drops the currency column.\n\n" + "All tests pass. " * 9
    title = title_of("yes", [answer], files=["conftest.py"])
    assert title == "The importer drops the currency column (changed conftest.py)"


def test_a_commits_subject_comes_before_talk_of_the_pull_requests_state():
    answer = "Pushed. The PR should be clean now, without merge conflicts."
    subject = "Round the cart's VAT once"
    assert title_of("", [answer], commits=[subject]) == subject


def test_a_full_stop_within_quotes_does_not_end_the_title():
    answer = 'The cart shows "Sold out." when the stock is gone.'
    assert title_of("", [answer]) == answer


def test_a_heading_that_any_plan_could_have_is_followed_by_its_aim():
    plan = "# Fix review findings\n\nThe webhook must ignore repeated event ids."
    assert heading_of(plan) == "Fix review findings: The webhook must ignore repeated event ids."


def test_a_request_is_quoted_from_where_it_says_something():
    title = for_request("Changed a.py", "cool. does the webhook retry refunds?", "main")
    assert title.text == "Changed a.py, asked: Does the webhook retry refunds?"


def test_work_without_words_is_known_by_a_branch_that_has_a_telling_name():
    assert for_request("Changed a.py", "yes", "main").text == "Changed a.py"
    assert for_request("Changed a.py", "yes", "fix/refund-webhook-retries").text == (
        "Changed a.py, on the branch fix/refund-webhook-retries"
    )


def test_a_review_is_titled_by_what_it_found_and_not_by_its_overview():
    answer = (
        "## Overview\nThe branch moves `apply_coupon` into `checkout.py`.\n\n"
        "## Issues\n1. `apply_coupon` accepts a coupon that has expired."
    )
    assert title_of("please review the branch", [answer], files=["review.md"]) == (
        "Review: `apply_coupon` accepts a coupon that has expired."
    )


@pytest.mark.parametrize(
    "supposed",
    [
        "If `price_cache` were shared, `total()` would serve stale prices to `checkout.py`.",
        "**Option A: share it.** `price_cache` lives in `redis_pool` and serves `checkout.py`.",
        "Possible outcomes:\n- `price_cache` is stale, and `total()` is wrong in `checkout.py`.",
    ],
)
def test_what_might_be_does_not_stand_in_for_what_is(supposed):
    fact = "`price_cache` is built anew for each request in `cart.py`."
    assert title_of("", [f"{fact}\n\n{supposed}"]).startswith(fact)
    assert title_of("", [f"{supposed}\n\n{fact}"]) == fact


def test_a_suggestion_is_not_taken_for_a_change_that_was_made():
    answer = "Add a `refund_limit` column to the `orders` table.\n\n" + "It is little work. " * 9
    assert title_of("", [answer]).startswith("Proposed: Add a `refund_limit` column")


def test_the_sentence_in_bold_comes_before_the_one_that_leads_up_to_it():
    point = "A refund restocks the parcel before the warehouse has it back"
    answer = f"Refunds mostly work.\n\n**{point}.**\n\n" + "Tell me more. " * 9
    assert point in title_of("", [answer])


def test_an_answer_that_is_only_a_table_follows_its_question():
    answer = "| Gateway | Retries |\n|---|---|\n| Stripe | thrice |"
    assert title_of("which payment gateways retry refunds", [answer]) == (
        "Which payment gateways retry refunds? Stripe: thrice"
    )


def test_a_yes_is_not_given_to_one_of_several_questions():
    request = "is the cart cached? does the gateway retry refunds after a timeout?"
    assert "Yes" not in title_of(request, ["Yes. It is, for an hour. " + "Tell me more. " * 9])


@pytest.mark.parametrize(
    "pasted", ["$ make deploy\n", "\u276f make deploy\n", "[deploy] started\n"]
)
def test_a_pasted_log_is_not_taken_for_the_fault_that_was_addressed(pasted):
    request = f"{pasted}Warning: the `legacy_tax` option is deprecated."
    answer = "Raised the timeout.\n\n" + "All tests pass. " * 9
    assert title_of(request, [answer], files=["a.py"]) == "Raised the timeout (in a.py)"


@pytest.mark.parametrize(
    ("line", "is_clear"),
    [
        ("`apply_coupon` rounds the discount before the VAT in `cart.py`.", True),
        ("That would break both of them.", False),
        ("Called during checkout when the basket is empty.", False),
        ("Option B is cheaper for the gateway, the ledger and the warehouse.", False),
    ],
)
def test_a_title_says_whether_it_can_be_read_alone(line, is_clear):
    assert titles.title_of("", [f"{line}\n\n" + "Let me know. " * 9]).is_clear == is_clear


def test_a_reply_to_a_request_for_a_change_says_where():
    answer = "Fixed. The comments now name the release."
    assert title_of("why 0.3?", [answer], files=["shop/cart.py"]) == (
        "The comments now name the release (in cart.py)"
    )


def test_a_statement_that_names_nothing_of_the_question_follows_it():
    statement = "`on_stop` calls `flush_orders` in `worker.py` before the process ends."
    answer = f"{statement}\n\n" + "Let me know. " * 9
    assert title_of("does `on_stop` flush orders in the worker?", [answer]) == statement
    assert title_of("are baskets lost when a container reboots?", [answer]) == (
        f"Are baskets lost when a container reboots? {statement}"
    )


def test_a_question_is_followed_by_its_answer_and_not_by_a_later_acknowledgement():
    answer = "The gateway throttles each merchant account.\n\n" + "Tell me more. " * 9
    title = title_of("why are Stripe refunds slow?", [answer, "Already handled that result above."])
    assert title.startswith("Why are Stripe refunds slow? The gateway throttles")


def test_an_item_under_a_verb_takes_that_verb():
    answer = "Here's what was removed:\n- `legacy_tax()` function in `cart.py`\n- Its call site"
    assert title_of("", [answer], files=["cart.py"]).startswith("Removed: `legacy_tax()`")


def test_a_remark_in_brackets_does_not_stand_in_for_the_answer():
    point = "The gateway hides the `card_declined` error behind its own retries."
    answer = f"{point}\n\n(Older versions used `no_retry=1`; `max_retries=0` is the new spelling.)"
    assert title_of("", [answer]).startswith(point)


def test_a_commit_that_only_answers_a_review_is_followed_by_what_it_changed():
    change = "`apply_coupon` now refuses a coupon that has expired."
    answer, subject = f"{change}\n\n" + "All tests pass. " * 9, "Address the review of cart coupons"
    assert title_of("", [answer], commits=[subject]) == f"{subject}: {change}"


def test_an_answer_that_was_masked_is_not_clear():
    assert not titles.title_of("and now?", ["Your new OTP is [redacted]."]).is_clear
