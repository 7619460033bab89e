"""What is particular to a client stands in its own file, and nowhere else."""

import ast
import re
from pathlib import Path

import branchmem
from branchmem.clients import NAMES, named

PACKAGE = Path(branchmem.__file__).parent
# Another product's name, an example of a command, and files that many repositories have.
EXCUSED = r"claude.?mem|branchmem \w+ claude|such as `claude`|\|claude\|agents\|gemini\|"


def sources():
    return [path for path in PACKAGE.rglob("*.py") if path.parent.name != "clients"]


def test_no_client_is_named_outside_its_package():
    # A database has cursors too.
    names = "|".join(name if name != "cursor" else r"(?-i:\bCursor\b|\"cursor\")" for name in NAMES)
    found = [
        f"{path.name}: {line.strip()}"
        for path in sources()
        if path.parent.name != "claude_mem"
        for line in path.read_text("utf-8").splitlines()
        if re.search(names, re.sub(EXCUSED, "", line, flags=re.I), re.I)
    ]
    assert found == []


def test_no_clients_event_or_tool_is_spelled_outside_its_package():
    clients = [*map(named, NAMES)]
    spelled = {word for client in clients for word in (*client.events, *client.tools)}
    # Plain words in small letters are ours too, and a title may begin with "Read".
    own = {word for word in spelled if not (word.isalpha() and word.islower())} - {"Read"}
    found = [
        f"{path.name}: {node.value}"
        for path in sources()
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in own
    ]
    assert found == []
