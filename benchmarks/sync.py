"""Times `sync` between two homes, and counts the bytes that it sends and receives.

Times are processor time, with that of git at both ends.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.corpus import load_corpus
from benchmarks.datasets import Dataset
from benchmarks.repositories import git, load_repository
from benchmarks.suite import set_environment
from benchmarks.timing import BRANCHMEM, Sample, process, race

# Stands in for ssh: it runs git's command right here, and keeps all that passes either way.
_WIRE = '#!/bin/sh\nfor last; do :; done\ntee -a "$0.up" | sh -c "$last" | tee -a "$0.down"\n'


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sync", description=__doc__)
    parser.add_argument("--repository", type=Path, help="a large real one; it is only read")
    parser.add_argument("--size", type=int, default=100_000)
    work = Path(tempfile.gettempdir(), "branchmem-benchmarks")
    parser.add_argument("--work", type=lambda text: Path(text).resolve(), default=work)
    options = parser.parse_args()
    (work := options.work).mkdir(parents=True, exist_ok=True)
    set_environment(work)
    corpus = load_corpus(work, options.repository)
    kind, titles = "large" if options.repository else "small", [t for t, _ in corpus[:5000]]
    repository = load_repository(work, kind, options.repository, titles)
    dataset = Dataset(work, repository, options.size, corpus)

    shutil.rmtree(folder := work / "sync", ignore_errors=True)
    folder.mkdir()
    for name in ("writer", "reader"):
        git(folder, "clone", "-q", "--shared", str(repository.path), name)
    git(folder, "init", "-q", "--bare", "memory.git")
    (wire := folder / "wire").write_text(_WIRE)
    wire.chmod(0o755)
    os.environ |= {"GIT_SSH": str(wire), "GIT_SSH_VARIANT": "ssh"}

    def run(who: str, *command: object, expect: str = "") -> Sample:
        env = os.environ | {"BRANCHMEM_HOME": str(folder / f"{who}-home")}
        before = sum(os.times()[2:4])
        taken = process(BRANCHMEM, *command, cwd=folder / who, env=env, expect=expect)
        return taken._replace(ms=(sum(os.times()[2:4]) - before) * 1000)

    def sync(what: str, expect: str, expect_reader: str) -> None:
        for who, expected in (("writer", expect), ("reader", expect_reader)):
            taken = run(who, "sync", f"wire:{folder}/memory.git", "--yes", expect=expected)
            logs = [wire.with_suffix(way) for way in (".up", ".down")]
            up, down = (log.stat().st_size / 1000 for log in logs)
            for log in logs:
                log.unlink()
            cost = f"{taken.ms / 1000:.2f} s, {taken.peak_mb:.0f} MB"
            print(f"{what}, {who}: {cost}, {up:,.1f} kB sent, {down:,.1f} kB received", flush=True)

    run("writer", "import", dataset.path)
    sync("everything", f"{options.size:,} sent", f"{options.size:,} received")
    run("writer", "store", "One more", "--narrative", corpus[0][1])
    sync("one new", " 1 sent", " 1 received")
    run("writer", "forget", options.size // 2, "--yes")
    sync("one forgotten", " 1 withdrawn", " 1 erased")
    for who in ("writer", "reader"):
        calls = [lambda w=who: run(w, "sync", expect="nothing new"), lambda w=who: run(w, "list")]
        syncing, listing = race(calls, 9).values()
        ratio = syncing.ms / listing.ms
        print(f"nothing new, {who}: {syncing.ms:.0f} ms, {ratio:.2f} times `list`")


if __name__ == "__main__":
    main()
