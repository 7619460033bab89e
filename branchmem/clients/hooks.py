"""Adds and removes our hooks. All three clients list theirs in the same form."""

from __future__ import annotations

from branchmem.clients.command import is_our_hook
from branchmem.clients.jsonc import Document, Keys
from branchmem.clients.targets import Target


def add(document: Document, target: Target, command: str) -> None:
    """Leave one hook of ours on each event. One that is there keeps its place and its options."""
    for event in target.events:
        document.get(("hooks", event), list)
        present = [keys for keys in ours(document) if keys[1] == event]
        for keys in reversed(present[1:]):
            _remove(document, keys)
        if present:
            document.set((*present[0], "command"), command)
            continue
        hook: dict[str, object] = {"type": "command", "command": command}
        # A client that is closing allows only its own short time.
        if event != "SessionEnd":
            hook["timeout"] = target.timeout
        document.append(("hooks", event), {"hooks": [hook]})


def remove(document: Document) -> None:
    for keys in reversed(ours(document)):
        _remove(document, keys)


def ours(document: Document) -> list[Keys]:
    """Where our hooks are: `hooks`, the event, a group's number, `hooks` and a hook's number."""
    return [
        ("hooks", event, group_number, "hooks", number)
        for event, groups in (document.get(("hooks",), dict) or {}).items()
        for group_number, group in _objects_in(groups)
        for number, hook in _objects_in(group.get("hooks"))
        if is_our_hook(hook.get("command"))
    ]


def _remove(document: Document, keys: Keys) -> None:
    """A group goes with its last hook, as a matcher alone is not valid."""
    alone = len(document.get(keys[:-1])) == 1
    document.remove(keys[:-2] if alone else keys)


def _objects_in(items: object) -> list[tuple[int, dict[str, object]]]:
    numbered = enumerate(items if isinstance(items, list) else ())
    return [(number, item) for number, item in numbered if isinstance(item, dict)]
