"""Measures how often search puts a right answer near the top, beside plain FTS5.

    python benchmarks/search_quality.py locomo PATH/locomo10.json
    python benchmarks/search_quality.py commits PATH/TO/REPOSITORY

LoCoMo (Maharana et al., 2024; github.com/snap-research/LoCoMo) is for non-commercial use, so it
is given by path. Each chat session is one observation, and each conversation a project. Ranking
was tuned on the first five conversations alone; `--held-out` scores the other five.

`commits` stores each commit's body, and searches for it by its subject.

The store is a temporary one, unless `--url` names an empty, migrated database. With
BRANCHMEM_SEMANTIC=1 the figures are those of semantic search.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import sqlite3
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from branchmem import Memory
from branchmem.core import settings
from branchmem.core.records import Draft
from branchmem.recall.search.query import STOP_WORDS
from branchmem.store.write import write_observations

DEPTH = 10
Finder = Callable[[str], list[int]]


class Collection(NamedTuple):
    texts: list[str]
    questions: list[tuple[str, set[int]]]  # each with the positions of the texts that answer it


def locomo(path: Path, held_out: bool) -> Iterator[Collection]:
    samples = json.loads(path.read_text("utf-8"))
    for sample in samples[5:] if held_out else samples[:5]:
        chat = sample["conversation"]
        numbers = [key[8:] for key in chat if re.fullmatch(r"session_\d+", key)]
        texts = [
            "\n".join(f"{turn['speaker']}: {turn['text']}" for turn in chat[f"session_{number}"])
            for number in numbers
        ]
        questions = []
        for item in sample["qa"]:
            cited = re.findall(r"D(\d+):", " ".join(item["evidence"]))
            if answers := {numbers.index(number) for number in cited if number in numbers}:
                questions.append((item["question"], answers))
        yield Collection(texts, questions)


def commits(repository: Path, size: int, asked: int) -> Iterator[Collection]:
    command = ["git", "-C", str(repository), "log", "--no-merges", "-z", "--format=%s%n%b"]
    log = subprocess.run(
        command, capture_output=True, check=True, encoding="utf-8", errors="replace"
    )
    subjects: dict[str, str] = {}
    for message in log.stdout.split("\0"):
        subject, _, body = message.partition("\n")
        body = re.sub(r"(?im)^[\w-]+-by: .*$", "", body).strip()
        # A body that repeats its subject would be too easy.
        if len(body) >= 100 and subject not in body and len(subjects) < size:
            subjects.setdefault(body, subject)
    questions = [(subject, {number}) for number, subject in enumerate(subjects.values())]
    yield Collection(list(subjects), random.Random(0).sample(questions, min(asked, len(questions))))


def branchmem(memory: Memory, texts: list[str]) -> Finder:
    drafts = [Draft(narrative=text, uid=str(number)) for number, text in enumerate(texts)]
    project = memory.checkout.project()
    with memory.checkout.database.writing() as connection:
        ids = write_observations(connection, project.id, drafts).ids
    positions = {id_: number for number, id_ in enumerate(ids)}
    if settings.setting("SEMANTIC"):
        from branchmem.recall.search.semantic import embed_missing

        embed_missing(memory.checkout)
    return lambda question: [positions[hit.id] for hit in memory.search(question, DEPTH)]


def plain_fts5(texts: list[str]) -> Finder:
    """Porter stems, our stop words, any word, and BM25."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = 'porter unicode61')")
    database.executemany("INSERT INTO notes (rowid, text) VALUES (?, ?)", enumerate(texts))

    def find(question: str) -> list[int]:
        words = [word for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS]
        match = " OR ".join(f'"{word}"' for word in words or [""])
        query = "SELECT rowid FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT ?"
        return [rowid for (rowid,) in database.execute(query, (match, DEPTH))]

    return find


def ranks(find: Finder, collection: Collection) -> Iterator[float]:
    """For each question, the place of the first right answer."""
    for question, answers in collection.questions:
        places = (place for place, found in enumerate(find(question), 1) if found in answers)
        yield next(places, float("inf"))


def report(name: str, places: list[float]) -> None:
    shares = (f"top {k}: {sum(p <= k for p in places) / len(places):.1%}" for k in (1, 5, DEPTH))
    reciprocal = sum(1 / place for place in places) / len(places)
    print(f"{name:<11} {len(places)} questions", *shares, f"MRR: {reciprocal:.3f}", sep="   ")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=["locomo", "commits"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--held-out", action="store_true", help="LoCoMo's last five conversations")
    parser.add_argument("--size", type=int, default=5_000, help="commits to store")
    parser.add_argument("--questions", type=int, default=1_000, help="subjects to search for")
    parser.add_argument("--url", help="a database to use")
    options = parser.parse_args()
    if options.kind == "locomo":
        collections = locomo(options.path, options.held_out)
    else:
        collections = commits(options.path, options.size, options.questions)

    ours: list[float] = []
    plain: list[float] = []
    with tempfile.TemporaryDirectory() as home:
        os.environ["BRANCHMEM_HOME"] = home
        with Memory.open(options.url or f"sqlite:///{home}/quality.db", home) as memory:
            for number, collection in enumerate(collections):
                project = memory.at(project=f"{options.kind}-{number}")
                ours += ranks(branchmem(project, collection.texts), collection)
                plain += ranks(plain_fts5(collection.texts), collection)
    report("branchmem", ours)
    report("plain FTS5", plain)


if __name__ == "__main__":
    main()
