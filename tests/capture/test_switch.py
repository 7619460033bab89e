"""`capture off` and `capture on` reach the project that they name, and no other."""

from pathlib import Path

import pytest

from branchmem import InputError, Memory
from branchmem.capture.switch import switched_off
from branchmem.core.settings import private_folder
from tests.capture.agents import Agent, make_shop, recalled, sh, spooled
from tests.support.commands import run


def switch(folder, on):
    with Memory.open(cwd=folder) as memory:
        memory.capture(on)


def is_captured(folder):
    before = len(spooled())
    Agent(folder).asked("Tidy up")
    return len(spooled()) > before


@pytest.mark.slow
def test_capture_can_be_switched_off_for_every_clone_of_a_project(agent, shop, tmp_path):
    run(shop / "shop", "capture", "off")
    agent.reads("README.md").says("The readme is bare.")
    assert spooled() == []
    sh(shop, "git clone . ../clone")
    Agent(tmp_path / "clone").reads("README.md").says("The clone is bare.")
    assert (recalled(tmp_path / "clone"), [*switched_off()]) == ([], ["shop"])

    run(shop, "capture", "on")
    agent.reads("shop/cart.py")
    assert "1 turn" in run(shop, "drain", "--unfinished").stdout
    assert [o.title for o in recalled(shop)] == ["Read shop/cart.py"]


def test_a_plain_folder_takes_its_subfolders_with_it_but_no_repository(url, tmp_path):
    (notes := tmp_path / "work/notes").mkdir(parents=True)
    shop = make_shop(tmp_path / "work/shop")
    switch(notes.parent, on=False)
    assert [*map(is_captured, [notes.parent, notes, shop])] == [False, False, True]
    with pytest.raises(InputError, match="off for work"):
        switch(notes, on=True)


def test_a_renamed_project_stays_off_and_its_old_name_is_free(url, shop, tmp_path):
    switch(shop, on=False)
    with Memory.open(cwd=shop) as memory:
        memory.rename_project("shop", "market")
        assert "branchmem capture on" in str(memory.status().problems)
    namesake = make_shop(tmp_path / "other" / "shop")
    sh(namesake, "git commit -q --amend -m Other")
    Agent(namesake).reads("README.md").says("The readme is bare.")
    assert (is_captured(shop), len(recalled(namesake))) == (False, 1)


def test_a_clone_that_is_split_off_is_switched_on_alone(url, shop, tmp_path):
    sh(shop, "git clone -q . ../fork")
    switch(shop, on=False)
    switch(fork := tmp_path / "fork", on=False)
    with Memory.open(cwd=fork) as memory:
        memory.split_project("fork")
    switch(fork, on=True)
    assert (is_captured(shop), is_captured(fork)) == (False, True)


def test_status_reports_a_damaged_switch_file_as_a_problem(memory):
    Path(private_folder(), "capture-off.json").write_text("{")
    [problem] = memory.status().problems
    assert "capture-off.json is damaged" in problem
