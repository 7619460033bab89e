"""What each release stored still opens, whole. A folder in stored/ is never edited."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.repos import Repo
from tests.support.stories import opened, sees

RELEASES = sorted(Path(__file__).with_name("stored").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def shop(release, home, tmp_path):
    """The release's store in the home, and a clone that has main and none of its branches."""
    home.mkdir()
    shutil.copy(release / "branchmem.db", home)
    Repo(tmp_path).git("clone", "-q", release / "shop.bundle", "shop")
    return Repo(tmp_path / "shop")


def test_every_observation_keeps_its_verdict(shop):
    with opened(shop) as memory:
        assert {o.title: o.visible for o in memory.list(all=True)} == {
            "Prices are floats": False,  # superseded
            "Prices are whole cents": True,
            "Ask before deploying": True,
            "Tokens expire after 15 minutes": True,  # carried, then squashed
            "Refresh tokens rotate": True,  # squashed
            "GraphQL is slower here": False,
            "The staging server is shared": True,  # promoted
            "A spike without a commit": False,
        }


def test_an_observation_keeps_its_fields_and_is_found(shop):
    with opened(shop) as memory:
        [hit] = memory.search("价格 rounding", file="cart.py")
    assert (hit.id, hit.project, hit.session, hit.agent) == (2, "shop", "first", "claude")
    assert (hit.type, hit.branch, hit.supersedes) == ("decision", "main", 1)
    assert (hit.facts, hit.concepts) == (("VAT is rounded per line",), ("money",))
    assert hit.narrative == "Floats lost a cent. 价格 🙂"


def test_a_turn_that_waits_in_the_spool_is_stored(release, shop, home):
    (home / "spool").mkdir()
    for event in (release / "spool").iterdir():
        moved = event.read_text("utf-8").replace("/home/dev/shop", json.dumps(str(shop.path))[1:-1])
        (home / "spool" / event.name).write_text(moved, "utf-8")
    assert sees(shop, session="third").startswith("The total is computed in cart.py")
