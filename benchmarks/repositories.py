"""Builds the repositories: a small generated one, and a clone of a real one, with open branches."""

import json
import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

_COMMITS = 5_000  # the newest, which get observations
_BRANCHES = {"small": 10, "large": 200}
_SMALL_COMMITS, _SMALL_FILES, _SMALL_START = 200, 40, 1_750_000_000

Commit = tuple[str, str, list[str]]  # its id, its branch and the files that it changed


def git(folder: Path, *arguments: str, stdin: str = "") -> str:
    return subprocess.run(
        ["git", *arguments],
        cwd=folder,
        input=stdin,
        stdout=subprocess.PIPE,
        check=True,
        encoding="utf-8",
        errors="replace",
    ).stdout


@dataclass(frozen=True)
class Repository:
    path: Path
    trunk: str
    tip: str
    merged: list[Commit]  # oldest first
    unmerged: list[Commit]
    branches: list[str]  # the newest fork first

    def restore(self) -> None:
        """Undo what a benchmark committed or checked out."""
        git(self.path, "checkout", "-qfB", self.trunk, self.tip)
        git(self.path, "reflog", "expire", "--expire=all", "HEAD", self.trunk)


def load_repository(work: Path, kind: str, source: Path | None, lines: list[str]) -> Repository:
    """`source` is only read. `lines` are what the generated commits say and write."""
    path, saved = work / kind, work / f"{kind}.json"
    if not saved.exists():
        shutil.rmtree(path, ignore_errors=True)
        chance = random.Random(0)
        if kind == "large":
            git(work, "clone", "-q", "--shared", str(source), kind)
        else:
            _generate(path, lines, chance)
        saved.write_text(json.dumps(_add_branches(path, _BRANCHES[kind], lines, chance)))
    return Repository(path, **json.loads(saved.read_text()))


def _generate(path: Path, lines: list[str], chance: random.Random) -> None:
    git(path.parent, "init", "-qb", "main", path.name)
    files = {
        f"src/part_{n}.py": "\n".join(chance.choices(lines, k=60)) for n in range(_SMALL_FILES)
    }
    stream = [_commit("main", _SMALL_START, "Begin", files)]
    for step in range(1, _SMALL_COMMITS):
        edits = {name: _edited(files[name], lines, chance) for name in chance.sample([*files], 2)}
        files |= edits
        stream.append(_commit("main", _SMALL_START + 3600 * step, chance.choice(lines), edits))
    git(path, "fast-import", "--quiet", stdin="".join(stream))
    git(path, "reset", "-q", "--hard")


def _add_branches(path: Path, count: int, lines: list[str], chance: random.Random) -> dict:
    trunk, tip = git(path, "branch", "--show-current").strip(), git(path, "rev-parse", "@").strip()
    merged = _log(path, trunk, "--no-merges", f"-{_COMMITS}")
    since = git(path, "log", "-1", "--format=%cI", merged[0][0]).strip()
    forks = git(path, "log", "--first-parent", f"--since={since}", "--format=%H %ct").splitlines()
    busy = [name for _, _, names in merged for name in names]
    branches, stream = [f"work/{number}" for number in range(count)], []
    for number, branch in enumerate(branches):
        fork, time = forks[number * len(forks) // count].split()
        files = _some_files(path, fork, chance.choices(busy, k=20))
        for step in range(chance.randint(1, 4)):
            name = chance.choice([*files])
            files[name] = _edited(files[name], lines, chance)
            moment, parent = int(time) + 600 * (step + 1), None if step else fork
            stream.append(
                _commit(branch, moment, chance.choice(lines), {name: files[name]}, parent)
            )
    git(path, "fast-import", "--quiet", stdin="".join(stream))
    unmerged = [commit for branch in branches for commit in _log(path, branch, f"^{tip}")]
    return {
        "trunk": trunk,
        "tip": tip,
        "merged": merged,
        "unmerged": unmerged,
        "branches": branches,
    }


def _log(path: Path, branch: str, *options: str) -> list[Commit]:
    log = git(path, "log", "--reverse", "--no-renames", "--name-only", "--format=%x00%H", branch,
              *options)  # fmt: skip
    entries = ([*filter(None, entry.splitlines())] for entry in log.split("\0")[1:])
    return [(commit, branch, files[:5]) for commit, *files in entries]


def _some_files(path: Path, commit: str, names: list[str]) -> dict[str, str]:
    """Up to three of these that the commit has, with their content."""
    asked = "".join(f"{commit}:{name} {name}\n" for name in names)
    listed = git(path, "cat-file", "--batch-check=%(objecttype) %(rest)", stdin=asked).splitlines()
    found = [line.removeprefix("blob ") for line in listed if line.startswith("blob ")]
    return {name: git(path, "cat-file", "blob", f"{commit}:{name}") for name in found[:3]}


def _edited(content: str, lines: list[str], chance: random.Random) -> str:
    kept = content.split("\n")
    place = chance.randrange(len(kept))
    kept[place : place + 2] = chance.choices(lines, k=5)
    return "\n".join(kept)


def _commit(branch: str, time: int, message: str, files: dict, parent: str | None = None) -> str:
    """A commit, as `git fast-import` takes it."""
    parts = [f"commit refs/heads/{branch}\ncommitter Dev <dev@example.com> {time} +0000\n"]
    parts += [_data(message), f"from {parent}\n" if parent else ""]
    parts += [f"M 100644 inline {name}\n{_data(content)}" for name, content in files.items()]
    return "".join(parts)


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
