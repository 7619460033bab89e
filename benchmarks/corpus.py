"""Real text for the observations: a repository's commit messages, or Python's docstrings."""

import importlib
import inspect
import json
import random
import re
from pathlib import Path

from benchmarks.repositories import git

_TRAILER = re.compile(r"^[A-Z][\w-]+-[bt][yo]:.*\n?", re.MULTILINE)
_LONGEST = 1200  # characters, about what a distilled turn holds
_MODULES = "argparse asyncio collections decimal difflib inspect logging os pickletools tarfile"

Text = tuple[str, str]  # a title and a narrative


def load_corpus(work: Path, repository: Path | None) -> list[Text]:
    saved = work / "corpus.json"
    if not saved.exists():
        texts = dict(map(_split, _messages(repository) if repository else _docstrings()))
        kept = [(title, body) for title, body in texts.items() if len(body) >= 40]
        random.Random(0).shuffle(kept)
        saved.write_text(json.dumps(kept))
    return json.loads(saved.read_text())


def _split(text: str) -> Text:
    title, _, body = text.strip().partition("\n")
    return title[:200], _TRAILER.sub("", body).strip()[:_LONGEST]


def _messages(repository: Path) -> list[str]:
    return git(repository, "log", "--no-merges", "-z", "--format=%B").split("\0")


def _docstrings() -> list[str]:
    owners = [importlib.import_module(name) for name in _MODULES.split()]
    owners += [kind for owner in owners for _, kind in inspect.getmembers(owner, inspect.isclass)]
    members = (member for owner in owners for member in vars(owner).values())
    return [inspect.getdoc(member) or "" for member in members if callable(member)]
