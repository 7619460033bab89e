"""A bare repository in our home, and the only git that writes or uses the network.

It is a cache: whatever it holds, the store or the remote has too.
"""

from __future__ import annotations

import os
import re
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from branchmem.core import settings
from branchmem.core.errors import GitError, InputError
from branchmem.core.redaction import redact
from branchmem.core.text import one_line
from branchmem.git import runner
from branchmem.git.repository import Repository
from branchmem.sync.format import LARGEST_FILE, LARGEST_REF, MOST_FILES, REFS
from branchmem.sync.remote import Remote, without_credentials

_UNATTENDED_TIMEOUT = 600  # seconds
_READ_AT_ONCE = 8 << 20  # bytes

_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.logAllRefUpdates": "false",
    "gc.auto": "500",
    "gc.autoDetach": "false",
    "gc.pruneExpire": "now",
    "maintenance.auto": "false",
    "push.followTags": "false",
    "push.gpgSign": "false",
}
_NO_PROMPTS = {
    "GCM_INTERACTIVE": "never",
    "GIT_ASKPASS": "",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
}
# How a person reaches a host. Of a clone's own settings, those that name no program are taken.
_ACCESS = r"^(credential\.|http\.|url\.|ssh\.|core\.sshcommand)"
_INERT = re.compile(
    r"http\.(.*\.)?(extraheader|proxy|ssl\w+)|credential\.(.*\.)?use(rname|httppath)"
)


class RemoteError(GitError):
    """The remote cannot be reached, or has refused."""


class OtherHashError(GitError):
    """The mirror has been made anew, with the remote's hash."""


class File(NamedTuple):
    path: str
    object_id: str
    size: int


class Mirror:
    def __init__(self, folder: Path, clone: Repository, *, prompts: bool) -> None:
        self._folder = folder
        self._clone = clone
        self._prompts = prompts
        if not folder.exists():
            self._create(clone.git("rev-parse", "--show-object-format").strip())

    def fetch(self, remote: Remote) -> tuple[dict[str, str], list[str]]:
        """The commit of each writer, and the writers whose ref the remote cannot deliver."""
        fetch = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head")
        broken = []
        listed = self._git("for-each-ref", "--format=%(if)%(tree)%(then)%(objectname)%(end)")
        self._send_little(listed.decode().split())
        try:
            self._reach(remote, (*fetch, "--prune"), f"+{REFS}*:{REFS}*")
        except RemoteError as error:
            if not re.search("object|corrupt|pack|not our ref", str(error)):
                raise
            self._git(
                "update-ref", "--stdin", stdin=_lines(f"delete {REFS}{w}" for w in self._refs())
            )
            for ref in self._reach(remote, ("ls-remote", "--refs"), f"{REFS}*").split()[1::2]:
                try:
                    self._reach(remote, fetch, f"+{ref}:{ref}")
                except RemoteError:
                    broken.append(ref.removeprefix(REFS))
        return self._refs(), broken

    def branch_tips(self, remote: Remote) -> list[str]:
        return self._reach(remote, ("ls-remote", "--heads")).split()[::2]

    def push(self, remote: Remote, writer: str, replaced: str | None) -> None:
        """Replace the writer's ref on the remote, provided that it is still at `replaced`."""
        self._send_little([])
        ref = REFS + writer
        push = ("push", "--quiet", "--no-verify", f"--force-with-lease={ref}:{replaced or ''}")
        self._reach(remote, push, f"{ref}:{ref}")

    def commit(
        self, writer: str, author: str | None, files: Iterable[tuple[str, bytes | str]]
    ) -> str:
        """The writer's new commit, which has no parent. A file is its content or its object id."""
        is_ident = author and re.fullmatch(r"[^<>\n]+ <[^<>\n]*>", author)
        with TemporaryFile(dir=self._folder) as script:
            committer = f"{author if is_ident else 'branchmem <>'} {int(time.time())} +0000"
            script.write(f"commit {REFS}{writer}\ncommitter {committer}\n".encode())
            script.write(b"data 13\nShare memory\n")
            for path, content in files:
                if isinstance(content, str):
                    script.write(f"M 644 {content} {path}\n".encode())
                else:
                    script.write(f"M 644 inline {path}\ndata {len(content)}\n".encode() + content)
            script.write(b"done\n")
            script.seek(0)
            self._git("fast-import", "--quiet", "--force", "--done", stdin=script)
        return self._git("rev-parse", REFS + writer).decode().strip()

    def files(self, commit: str) -> list[File]:
        """The files of a commit, or an InputError if it is none or is over a limit."""
        # Entries are under 200 bytes. A few trees can name each other a billion times over.
        asking = (f"--git-dir={self._folder}", "ls-tree", "-rtlz", f"{commit}^{{commit}}")
        listed = runner.attempt(self._folder, *asking, most_bytes=200 * MOST_FILES)
        if listed.returncode == runner.CUT_SHORT:
            raise InputError(f"it has over {MOST_FILES:,} files")
        if listed.returncode:
            raise InputError("it is not a whole commit")
        found = re.findall(r"(?:^|\0)\d+ blob (\w+) +(\d+)\t([^\0]*)", runner.decode(listed.stdout))
        files = [File(path, object_id, int(size)) for object_id, size, path in found]
        sizes = [file.size for file in files]
        if max(sizes, default=0) > LARGEST_FILE or sum(sizes) > LARGEST_REF:
            raise InputError(
                f"it is over the limit of {LARGEST_FILE >> 20} MB a file or {LARGEST_REF >> 30} GB"
            )
        return files

    def read(self, files: Sequence[File]) -> Iterator[tuple[File, bytes]]:
        start = size = 0
        for end, file in enumerate(files, 1):
            size += file.size
            if size > _READ_AT_ONCE or end == len(files):
                asked = _lines(each.object_id for each in files[start:end])
                output, at = self._git("cat-file", "--batch", stdin=asked), 0
                for each in files[start:end]:
                    at = output.index(b"\n", at) + 1
                    yield each, output[at : at + each.size]
                    at += each.size + 1
                start, size = end, 0

    def collect_garbage(self, *, at_once: bool) -> None:
        """Remove what no ref holds any longer: at once, or when much has gathered."""
        if at_once:
            self._git("repack", "-adq", "--window=0")
            self._git("prune")
        else:
            self._git("gc", "--quiet", "--auto")

    def history(self, remote: Remote, commit: str) -> list[str]:
        """A commit's ancestors, which are fetched without their files where the host allows."""
        if self._run(("rev-parse", "--verify", "--quiet", f"refs/tips/{commit}")).returncode:
            fetch = ("fetch", "--quiet", "--no-tags", "--filter=tree:0")
            self._reach(remote, fetch, f"{commit}:refs/tips/{commit}")
        return self._git("rev-list", commit).decode().split()

    def _create(self, object_format: str) -> None:
        settings.private_folder("sync", self._folder.parent.name, self._folder.name)
        self._git("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")

    def _send_little(self, commits: Iterable[str]) -> None:
        """Call this repository shallow at `commits`, which changes nothing: they have no parents.

        Only then does git, on either side, leave out the files that an unrelated commit has.
        """
        (self._folder / "shallow").write_bytes(_lines(commits))

    def _change_hash(self) -> None:
        """A separate repository need not name its objects as the clone does."""
        was = self._git("rev-parse", "--show-object-format").strip()
        remove(self._folder)
        self._create("sha256" if was == b"sha1" else "sha1")

    def _refs(self) -> dict[str, str]:
        listed = self._git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", REFS)
        words = re.split("[ \n]", runner.decode(listed))
        return dict(zip(words[::2], words[1::2], strict=False))

    def _reach(self, remote: Remote, command: Sequence[str], *refs: str) -> str:
        # By a name, so that no credentials stand in the list of processes.
        url = remote.push_url if command[0] == "push" else remote.url
        config = [*self._access, ("remote.branchmem.url", url)]
        result = self._run((*command, "branchmem", *refs), config)
        if result.returncode and re.search(b"(hash|mismatched) algorithm", result.stderr):
            self._change_hash()
            raise OtherHashError(f"{remote.shown} has another hash than this clone; try again")
        if result.returncode:
            doing, cure = "fetch from", "check the network, and that `git ls-remote` works there"
            if command[0] == "push":
                doing, cure = (
                    "push to",
                    f"check that you may push to {REFS}*, or use --receive-only",
                )
            raise RemoteError(f"cannot {doing} {remote.shown}: {_complaint(result)}; {cure}")
        return runner.decode(result.stdout)

    @cached_property
    def _access(self) -> list[tuple[str, str]]:
        """The settings for reaching a host that hold in the clone, and not here of themselves."""
        asking = ("config", "--null", "--show-scope", "--get-regexp", _ACCESS)
        if not (there := _entries(self._clone.ask(*asking) or "")):
            return []
        here = _entries(runner.decode(self._run(asking).stdout))
        return [
            (key, value)
            for scope, key, value in there
            if (scope, key, value) not in here
            and (scope in ("system", "global") or _INERT.fullmatch(key))
        ]

    def _git(self, *arguments: str, stdin: bytes | IO[bytes] = b"") -> bytes:
        result = self._run(arguments, stdin=stdin)
        if result.returncode:
            raise GitError(f"git failed in {self._folder}: {_complaint(result)}; try again")
        return result.stdout

    def _run(
        self,
        arguments: Sequence[str],
        config: Sequence[tuple[str, str]] = (),
        stdin: bytes | IO[bytes] = b"",
    ) -> subprocess.CompletedProcess[bytes]:
        flags = 0
        if sys.platform == "win32" and not self._prompts:
            flags = subprocess.CREATE_NO_WINDOW
        try:
            return subprocess.run(
                [runner.find_program(), *arguments],
                cwd=self._folder,
                env=self._environment([*_SETTINGS.items(), *config]),
                input=stdin if isinstance(stdin, bytes) else None,
                stdin=None if isinstance(stdin, bytes) else stdin,
                capture_output=True,
                timeout=None if self._prompts else _UNATTENDED_TIMEOUT,
                # Without a terminal, ssh cannot ask for a passphrase either.
                start_new_session=not self._prompts,
                creationflags=flags,
            )
        except subprocess.TimeoutExpired:
            raise GitError(
                f"git {arguments[0]} took over {_UNATTENDED_TIMEOUT // 60} minutes; run "
                "`branchmem sync` yourself, which may take longer"
            ) from None

    def _environment(self, config: Sequence[tuple[str, str]]) -> Mapping[str, str]:
        env = {name: value for name, value in os.environ.items() if name not in runner.INHERITED}
        given = int(env.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate(config, given):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        env |= {"GIT_CONFIG_COUNT": str(given + len(config)), "GIT_DIR": str(self._folder)}
        return env | {"LC_ALL": "C"} | ({} if self._prompts else _NO_PROMPTS)


def remove(folder: Path) -> None:
    if sys.platform == "win32":  # where git's read-only objects cannot be deleted as they are
        for path in folder.rglob("*"):
            path.chmod(stat.S_IWRITE)
    shutil.rmtree(folder, ignore_errors=True)


def _entries(listing: str) -> list[tuple[str, str, str]]:
    """The scope, key and value of each setting that git has listed."""
    fields = listing.split("\0")
    pairs = zip(fields[::2], (field.partition("\n") for field in fields[1::2]), strict=False)
    return [(scope, key, value if has else "true") for scope, (key, has, value) in pairs]


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    words = one_line(redact(without_credentials(runner.decode(result.stderr))), 400)
    return words.rstrip(".") or f"exit status {result.returncode}"
