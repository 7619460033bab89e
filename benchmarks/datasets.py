"""Writes the observations to import, and picks the questions to ask of them."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from itertools import count, cycle
from pathlib import Path

from benchmarks.corpus import Text
from benchmarks.repositories import Repository

# Prose has no word in half of its texts but stop words, so each row is given half of these.
_COMMON = (
    "latency billing gateway scheduler metrics sandbox tenant throttle webhook invoice "
    "cluster payload rollout dashboard quota replica"
)
_TYPES = ("discovery", "change", "bugfix", "feature", "refactor", "decision")
_CONCEPTS = ("how-it-works", "what-changed", "problem-solution", "gotcha", "pattern", "trade-off")
_UNMERGED = 10  # one in so many is on an open branch
_SESSION = 20  # observations
_PERIOD = timedelta(days=60)
_PROBES = 300
_WORD = re.compile(r"(?<!\S)[a-z]{6,}(?!\S)")


class Dataset:
    """A JSON Lines file. In an empty store, an observation's id is its line's number."""

    def __init__(self, work: Path, repository: Repository, size: int, corpus: list[Text]) -> None:
        self.name = f"{repository.path.name}-{size}"
        self.path, self.size = work / f"{self.name}.jsonl", size
        saved = work / f"{self.name}-probes.json"
        if not saved.exists():
            saved.write_text(json.dumps(_write(self.path, repository, size, corpus)))
        self.probes = json.loads(saved.read_text())

    def __iter__(self) -> Iterator[dict]:
        with self.path.open(encoding="utf-8") as lines:
            yield from map(json.loads, lines)


class Questions:
    """Each call gives another value, so that no cache of results can answer."""

    def __init__(self, dataset: Dataset) -> None:
        visible, hidden = dataset.probes["visible"], dataset.probes["hidden"]
        asked, to_forget = visible[::2], visible[1::2]

        def each(key: str, probes: list[dict] = asked):
            return cycle([probe[key] for probe in probes if probe[key]]).__next__

        self.id, self.file, self.sentence = each("id"), each("file"), each("title")
        self.rare_word, self.narrative = each("rare"), each("narrative")
        self.common_word = cycle(_COMMON.split()).__next__
        self.hidden_id, self.id_to_forget = each("id", hidden), each("id", to_forget)
        self.number = count(1).__next__
        self.searches = {
            "search, rare word": self.rare_word,
            "search, common word": self.common_word,
        }

    def session(self) -> str:
        return f"session-{(self.id() - 1) // _SESSION}"

    def title(self) -> str:
        return f"{self.sentence()} ({self.number()})"

    def tool_call(self) -> dict:
        return {
            "tool_name": "Bash",
            "tool_input": {"command": f"make check-{self.number()}"},
            "tool_response": {"stdout": self.narrative(), "stderr": ""},
        }


def _write(path: Path, repository: Repository, size: int, corpus: list[Text]) -> dict:
    chance = random.Random(size)
    wanted = set(chance.sample(range(1, size + 1), min(size, _PROBES)))
    frequency = Counter(word for _, body in corpus[:size] for word in set(_WORD.findall(body)))
    probes: dict[str, list] = {"visible": [], "hidden": []}
    with path.open("w", encoding="utf-8") as file:
        for id_, row in enumerate(_rows(repository, size, corpus, chance), 1):
            file.write(json.dumps(row) + "\n")
            if id_ in wanted:
                rarest = min(_WORD.findall(row["narrative"]), key=frequency.get, default=None)
                probe = {name: row[name] for name in ("title", "narrative")}
                probe |= {"id": id_, "file": next(iter(row["files_modified"]), None)}
                probe["rare"] = rarest if frequency[rarest] <= 20 else None
                probes["visible" if row["branch"] == repository.trunk else "hidden"].append(probe)
    for kind in probes.values():
        chance.shuffle(kind)
    return probes


def _rows(repository: Repository, size: int, corpus: list[Text], chance) -> Iterator[dict]:
    start, common = datetime.now(timezone.utc) - _PERIOD, _COMMON.split()
    merged, unmerged = repository.merged, repository.unmerged[::-1]
    for number, (title, narrative) in zip(range(size), cycle(corpus)):
        commits = merged if number % _UNMERGED else unmerged
        commit, branch, files = commits[number * len(commits) // size]
        yield {
            "title": title,
            "narrative": narrative,
            "type": chance.choice(_TYPES),
            "facts": [" ".join(chance.sample(common, len(common) // 2))],
            "concepts": [chance.choice(_CONCEPTS)],
            "files_read": chance.choice(merged)[2][:2],
            "files_modified": files,
            "session": f"session-{number // _SESSION}",
            "branch": branch,
            "commit_sha": commit,
            "created_at": (start + _PERIOD * number / size).isoformat(timespec="milliseconds"),
        }
