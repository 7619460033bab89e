import pytest

from branchmem.capture.distil.remarks import correction_in, decided_in, left_in, tried_in


@pytest.mark.parametrize(
    "prompt",
    [
        "No, the discount is a percentage.",
        "don't add a broker for this",
        "I'd go with the outbox table",
        "Redis is overkill. Use a dictionary instead.",
    ],
)
def test_a_correction_or_a_choice_is_kept_whole(prompt):
    assert correction_in(prompt, "Done.") == prompt


@pytest.mark.parametrize(
    "prompt",
    [
        "no",
        "Add a coupon field",
        "No coupons show up in the cart",
        "should we use Redis instead?",
        "The review says:\n> Don't add a broker.",
    ],
)
def test_a_request_a_question_or_a_quotation_is_no_correction(prompt):
    assert correction_in(prompt, "Done.") == ""


def test_an_apology_shows_that_the_prompt_was_a_correction():
    assert correction_in("prices are cents", "You're right, sorry.") == "prices are cents"


def test_what_was_tried_and_what_is_left_are_told_apart():
    answer = """The cart now rounds once. I tried a price cache, but it served old prices.

**Next steps**
- Backfill the ledger. It takes an hour.

**Notes**
- The invoices still need to be migrated.
- Want me to commit this?"""
    assert tried_in(answer) == ["I tried a price cache, but it served old prices."]
    assert left_in(answer) == ["Backfill the ledger.", "The invoices still need to be migrated."]


def test_a_pasted_log_is_not_the_persons_decision():
    log = "\n> git log\ncommit bb75360\nAuthor: Unknown"
    calls = [{"reason": f"Like so:{log}"}, {"reason": f"Use the author from the config.{log}"}]
    assert decided_in(calls) == ["Use the author from the config."]
