import pytest

from branchmem.capture.rules import rules_in


@pytest.mark.parametrize(
    "rule",
    [
        "From now on, never push straight to main.",
        "One thing for all future work in this repo: never touch the lock file.",
        "Never format a price with float() in this repo, it is lossy. Always call cents() first.",
        "Always use pnpm, not npm.",
        "please don\u2019t ever force-push",
        "Use British spelling going forward.",
        "Just run the dashboard directly going forward",
        "Next time, run the linter before you commit.",
        "In future, ask before you add a dependency.",
        "Remember to always run the linter before you commit.",
        "In this repo we use tabs.",
        "Don't mock the database in this project.",
        "We never use floats for money here.",
        "Whenever you change the schema, write a migration.",
        "You must never add Co-authored-by lines.",
    ],
)
def test_a_lasting_wish_is_a_rule_word_for_word(rule):
    assert rules_in(f"No. That is wrong. {rule}\nNow fix the cart.") == [rule]


@pytest.mark.parametrize(
    "prompt",
    [
        "Don't run the tests yet, just read the cart",
        "never mind, we'll look at it later",
        "Never commit until I say so.",
        "Always use the staging database for now.",
        "Next time it expires I get a 403.",
        "in this repo we want to commit the generated state",
        "Should we always use pnpm?",
        "Add a retry. Never retry on a 4xx. Always return the last error.",
        "you always use the wrong flag, and we never run that path",
        "Cache the rates. Always use the cached value when offline.",
        "Always returns 0, in this repo at least.",
        "Never seen that in this repo before.",
        "From now on the endpoint returns 404.",
        "it always fails on CI, and I never use that flag",
        "add a test so we don't break this in the future",
        "let's build the MVP in this repo",
        "we don't have a user entity in this project",
        'Put "From now on, never push to main" in the README.',
        "The guide says:\n> Never push to main.\n```\nAlways use pnpm.\n```",
        "Implement this plan:\n\n# Refunds\nNever edit the ledger by hand.",
        "Steps:\n1. Always run the backfill first",
    ],
)
def test_what_is_passing_quoted_or_about_the_program_is_no_rule(prompt):
    assert rules_in(prompt) == []
