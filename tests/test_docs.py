"""The manual's examples run, and its generated page is current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from branchmem import Memory

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def _installed(monkeypatch, sqlite_url):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def output_of(*command, cwd):
    return subprocess.check_output(command, cwd=cwd, stdin=subprocess.DEVNULL, encoding="utf-8")


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def sections(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return [heading.lower().replace(" ", "-") for heading in headings]


def test_the_readmes_commands_and_program_run(repo):
    [commands] = [block for block in examples("README.md", "sh") if "branchmem store" in block]
    assert "visible: " in output_of("sh", "-ec", commands, cwd=repo.path)
    for program in examples("README.md", "python"):
        assert "whole cents" in output_of(sys.executable, "-c", program, cwd=repo.path)


def test_the_library_pages_programs_run(repo):
    program = "".join(examples("docs/library.md", "python"))
    assert "supersedes it here" in output_of(sys.executable, "-c", program, cwd=repo.path)


def test_the_demo_shows_a_note_on_its_branch_not_on_a_sibling_and_on_main(tmp_path):
    scenes = output_of("sh", ROOT / "docs" / "demo.sh", cwd=tmp_path).split("\n# ")[2:]
    assert ["oauth\tTokens expire" in scene for scene in scenes] == [True, False, True]


def test_the_command_reference_is_current():
    generated = output_of(sys.executable, "docs/cli_reference.py", cwd=ROOT)
    assert (ROOT / "docs" / "cli.md").read_text("utf-8") == generated, "run `make docs`"


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        (page.parent / (target or page.name), section)
        for page in pages
        for target, section in re.findall(r"\]\((?!http)([^)#]*)#?(.*?)\)", page.read_text("utf-8"))
    ]
    assert links and [path for path, _ in links if not path.exists()] == []
    assert [(path, name) for path, name in links if name and name not in sections(path)] == []


def test_the_library_page_names_every_method_and_each_has_a_docstring():
    page = (ROOT / "docs" / "library.md").read_text("utf-8")
    names = [name for name in vars(Memory) if not name.startswith("_") and name != "close"]
    assert [name for name in names if not re.search(rf"[`.]{name}[`(]", page)] == []
    assert [name for name in names if not getattr(Memory, name).__doc__] == []
