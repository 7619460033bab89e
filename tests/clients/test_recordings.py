"""Every client passes the same story, played from what it really sent."""

import pytest

from branchmem import Memory
from branchmem.capture.health import health
from branchmem.clients import NAMES
from tests.capture.agents import hook, payload, replay, sh, wait_for_drain

TITLE = (
    "The discount was subtracted as cents. It is now a percentage, using integer division so that "
    "totals stay in whole cents."
)


def recalled(folder):
    with Memory.open(cwd=folder) as memory:
        return memory.list()


@pytest.mark.slow
@pytest.mark.parametrize("client", NAMES)
def test_a_recorded_turn_becomes_one_observation_that_follows_its_commit(client, shop, tmp_path):
    sh(shop, "git worktree add -b sibling ../sibling")
    replay(client, shop)
    wait_for_drain()

    [observation] = recalled(shop)
    assert (observation.type, observation.title, observation.agent) == ("bugfix", TITLE, client)
    assert observation.subtitle == (
        "Asked: The cart discount test fails. Fix it on a new branch and commit."
    )
    assert observation.files_read == ("shop/cart.py",)
    assert observation.files_modified == ("shop/cart.py", "CHANGELOG.md")
    assert observation.facts[0] == (
        "`python3 -m unittest` failed "
        "(test_discount_is_a_percentage: AssertionError: 1990 != 1800), then passed"
    )
    assert observation.facts[1].endswith("on fix/discount: Treat discount as a percentage")
    assert "never use floats" not in str(observation)
    assert "subtracted as cents" in hook(client, payload(shop, "SessionStart", "next"))

    assert recalled(tmp_path / "sibling") == []
    sh(shop, "git switch main")
    assert recalled(shop) == []
    sh(shop, "git merge --squash fix/discount && git commit -m Squashed")
    assert [o.id for o in recalled(shop)] == [observation.id]
    assert (health().failures, list(health().last_event)) == ((), [client])
