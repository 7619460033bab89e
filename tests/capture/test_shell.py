"""What a script or a formatter changed is the agent's edit. What the person changed is not."""

import os
import shlex
import sys
import time

import pytest

from branchmem import Memory
from branchmem.capture.distil import distil
from branchmem.core.edits import Edit
from tests.capture.agents import CART, sh, spooled


def save(file, text="changed = True\n"):
    """A file's time lags the clock by a tick, which a real command takes longer than."""
    file.write_text(text)
    os.utime(file, ns=(time.time_ns(),) * 2)


def modified():
    return [path for piece in distil(spooled()) for path in piece.draft.files_modified]


def test_an_inline_scripts_edit_is_recalled_only_where_it_is_committed(agent, shop, tmp_path):
    sh(shop, "git worktree add -b side ../side")
    program = "open('shop/cart.py', 'a').write(open('README.md').read())"
    agent.asked("Add the heading").runs(f"{shlex.quote(sys.executable)} - <<EOF\n{program}\nEOF")
    agent.says("The cart has a heading.")
    with Memory.open(cwd=shop) as memory, Memory.open(cwd=tmp_path / "side") as side:
        assert [o.files_modified for o in memory.list()] == [("shop/cart.py",)]
        assert side.list() == []
        sh(shop, "git commit -am Heading && git -C ../side merge main")
        assert len(side.list()) == 1


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("ruff format shop/cart.py README.md", ""),
        ("cd shop && ruff check --fix cart.py", ""),
        ("black .", "reformatted shop/cart.py\n"),
        ("npx prettier --write .", "README.md 3ms (unchanged)\nshop/cart.py 12ms\n"),
        ("patch -p1 < ../fix.diff", "patching file shop/cart.py\n"),
    ],
)
def test_a_formatter_changes_the_files_that_it_names(agent, shop, command, output):
    agent.asked("Tidy up")
    save(shop / "shop/cart.py")
    save(shop / "notes.txt", "the person's own")
    agent.ran(command, output)
    assert modified() == ["shop/cart.py"]


@pytest.mark.parametrize(
    "command",
    [
        "pytest shop/cart.py",
        "ruff format . > shop/cart.py",
        "ruff format . | tee shop/cart.py",
        "ruff format shop/cart.py && git restore shop/cart.py",
    ],
)
def test_a_file_that_the_command_did_not_edit_is_not_taken(agent, shop, command):
    agent.asked("Tidy up")
    save(shop / "shop/cart.py")
    agent.ran(command, "")
    assert modified() == []


def test_what_was_changed_before_the_command_is_not_its_work(agent, shop):
    save(shop / "shop/cart.py")
    agent.asked("Tidy up").ran("ruff format shop/cart.py", "1 file left unchanged")
    assert modified() == []


def test_formatting_keeps_what_is_known_of_an_edit(agent, shop):
    agent.asked("Add a rate").writes("shop/cart.py", f"{CART}RATE = 19\n")
    save(shop / "shop/cart.py", f"{CART}\n\nRATE = 19\n")
    agent.ran("ruff format shop/cart.py", "")
    [piece] = distil(spooled())
    assert piece.edits == {"shop/cart.py": Edit.between(CART, f"{CART}RATE = 19\n")}
