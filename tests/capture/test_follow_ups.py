"""A turn that only finishes or repeats an earlier one takes no place of its own."""

import pytest

from branchmem import Memory
from tests.capture.agents import CART, Agent, sh
from tests.capture.test_drain import recalled

COMMIT = "git add . && git commit -m 'Add a tax rate'"


def test_a_commit_and_a_pull_request_are_added_to_the_work_that_they_finish(agent, shop, url):
    agent.asked("Add tax").writes("tax.py", "RATE = 19").says("The tax rate is a constant.")
    agent.asked("commit it on a branch").runs(f"git switch -c tax && {COMMIT}").says("Committed.")
    agent.asked("open a PR").ran("gh pr create --title 'Tax rate'", "https://a.example/b/pull/7")
    agent.says("PR created.").asked("push").ran("git push", "").says("Pushed.")
    [work] = recalled(shop)
    assert work.title == "The tax rate is a constant."
    assert work.facts == (
        f"Committed {sh(shop, 'git rev-parse HEAD')[:7]} on tax: Add a tax rate",
        "Opened pull request #7: Tax rate",
    )


def test_a_commit_of_the_persons_own_work_is_an_observation(agent, shop):
    agent.asked("Add tax").writes("tax.py", "RATE = 7").says("The tax rate is a constant.")
    sh(shop, "git add . && git commit -m Begun && echo 'RATE = 19' > tax.py")
    agent.asked("commit this").runs(COMMIT).says("Committed.")
    assert [(o.title, len(o.facts)) for o in recalled(shop)] == [
        ("Add a tax rate", 1),
        ("The tax rate is a constant.", 0),
    ]


def committed(shop):
    with Memory.open(cwd=shop) as memory:
        return [o.title for o in memory.list(all=True) if "Committed" in "".join(o.facts)]


def test_a_commit_is_not_added_to_an_edit_that_was_taken_back(agent, shop):
    agent.asked("Try a cache").writes("shop/cart.py", f"{CART}CACHE = 1\n").says("Cached prices.")
    agent.asked("Revert that").writes("shop/cart.py", CART).says("Removed the cache.")
    assert committed(shop) == []
    agent.asked("Add tax").writes("shop/cart.py", f"{CART}RATE = 19\n").says("Taxed the cart.")
    agent.asked("commit").runs(COMMIT).says("Committed.")
    assert committed(shop) == ["Taxed the cart."]


@pytest.mark.parametrize("branch", ["main", "cache"])
def test_a_commit_is_not_added_to_an_edit_that_the_person_dropped(agent, shop, branch):
    sh(shop, f"git switch -C {branch}")
    agent.asked("Try a cache").writes("shop/cart.py", f"{CART}CACHE = 1\n").says("Cached prices.")
    sh(shop, "git restore . && git switch main")
    assert recalled(shop) == []
    agent.asked("Add tax").writes("shop/cart.py", f"{CART}RATE = 19\n").says("Taxed the cart.")
    agent.asked("commit").runs(COMMIT).says("Committed.")
    assert committed(shop) == ["Taxed the cart."]


def test_a_scheduled_check_replaces_its_last_result(shop, url):
    for number in range(3):
        check = Agent(shop, f"s{number}").asked("Check the deploy queue")
        check.says(f"The deploy queue has {number} jobs.")
    assert [o.title for o in recalled(shop)] == ["The deploy queue has 2 jobs."]


def test_another_answer_to_the_same_question_replaces_nothing(agent, shop):
    agent.asked("Why is checkout slow?").says("Prices are loaded twice.")
    agent.asked("Why is checkout slow?").says("The gateway has a long timeout.")
    assert len(recalled(shop)) == 2


def test_a_rule_that_is_given_twice_is_kept_once(shop, url):
    for session in "ab":
        Agent(shop, session).asked("From now on, never push to main.").says("Understood.")
    assert [(o.type, o.title) for o in recalled(shop)] == [
        ("rule", "From now on, never push to main.")
    ]


def test_a_commits_subject_replaces_a_title_that_says_little(agent, shop):
    agent.asked("yes").writes("tax.py", "RATE = 19").says("Done. All tests pass.")
    agent.asked("commit").runs(COMMIT).says("Committed.")
    assert [o.title for o in recalled(shop)] == ["Add a tax rate"]


def test_a_follow_up_that_cannot_stand_alone_joins_the_finding_before_it(agent, shop, url):
    agent.asked("Why is checkout slow?").says("`total()` loads each price twice.")
    agent.asked("and the other way?").reads("README.md").says(
        "That would hide stale prices as well."
    )
    [finding] = recalled(shop)
    assert finding.narrative.endswith(
        "Then asked: and the other way?\n\nThat would hide stale prices as well."
    )
    assert (finding.title, finding.files_read) == (
        "`total()` loads each price twice.",
        ("README.md",),
    )


def test_a_follow_up_joins_no_edit_that_may_be_thrown_away(agent, shop):
    agent.asked("Try a cache").writes("cache.py", "a").says("Prices are cached.")
    agent.asked("and the other way?").says("That would hide stale prices as well.")
    sh(shop, "rm cache.py")
    assert "That would hide stale prices as well." in [o.title for o in recalled(shop)]


def test_a_question_on_another_topic_joins_nothing(agent, shop):
    agent.asked("Why is checkout slow?").says("Prices are loaded twice.")
    agent.asked("Are refunds taxed?").says("Yes.")
    assert len(recalled(shop)) == 2


def test_a_follow_up_joins_work_that_is_committed(agent, shop):
    agent.asked("Cache the prices").writes("cache.py", "a").runs(COMMIT).says("Prices are cached.")
    agent.asked("and the other way?").says("That would hide prices as well.")
    [work] = recalled(shop)
    assert work.narrative.endswith("That would hide prices as well.")


def test_a_follow_up_joins_no_work_that_is_committed_only_in_part(agent, shop):
    agent.asked("Cache the prices").writes("tax.py", "a").runs(COMMIT)
    agent.writes("cache.py", "PRICES = {}").says("Prices are cached.")
    agent.asked("and the other way?").says("That would hide prices as well.")
    recalled(shop)
    sh(shop, "rm cache.py")
    assert "That would hide prices as well." in [o.title for o in recalled(shop)]


@pytest.mark.parametrize(
    "change",
    [
        lambda memory, id_: memory.promote(id_, everywhere=True),
        lambda memory, id_: memory.store("The gateway is slow", supersedes=id_),
    ],
    ids=["promoted", "superseded"],
)
def test_a_follow_up_joins_no_finding_that_shows_in_other_places(agent, shop, change):
    agent.asked("Why is checkout slow?").says("Prices are loaded twice.")
    with Memory.open(cwd=shop) as memory:
        change(memory, recalled(shop)[0].id)
    agent.asked("and the other way?").says("That would load prices once.")
    assert "That would load prices once." in [o.title for o in recalled(shop)]


def test_a_follow_up_joins_the_finding_on_its_topic_and_not_the_last(agent, shop):
    agent.asked("Why is checkout slow?").says("Prices are loaded twice.")
    agent.asked("Are refunds taxed?").says("Refunds carry the order's VAT.")
    agent.asked("and the other way?").says("That would load prices once.")
    refunds, prices = recalled(shop)
    assert "once" in prices.narrative and "once" not in refunds.narrative


def test_a_change_made_on_a_bare_yes_is_titled_by_what_was_proposed(agent, shop):
    proposal = "`total()` should cache each price for the length of a request."
    agent.asked("Why is checkout slow?").says(proposal)
    agent.asked("yes, do it").writes("cache.py", "a").says("Done. All tests pass.")
    assert recalled(shop)[0].title == f"Changed cache.py after: {proposal}"


def test_a_change_that_was_asked_for_in_other_words_takes_no_earlier_title(agent, shop):
    agent.asked("Why is checkout slow?").says("`total()` loads each price twice from Postgres.")
    agent.asked("see https://a.example/7").writes("tax.py", "a").says("Done. All tests pass.")
    assert recalled(shop)[0].title == "Changed tax.py"


def test_a_commits_subject_is_given_to_one_observation_only(agent, shop):
    vague = "That covers the reduced tax rate for books too.\n\n" + "All tests pass. " * 9
    for name in "a.py", "b.py":
        agent.asked("yes").writes(name, "RATE = 7").says(vague)
    subject = "Reduce the tax rate for books"
    agent.asked("commit").runs(f"git add . && git commit -m '{subject}'").says("Committed.")
    assert [o.title == subject for o in recalled(shop)].count(True) == 1
