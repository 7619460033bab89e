import pytest

from branchmem.git.repository import Repository
from branchmem.visibility.history import History
from branchmem.visibility.links import Searched, find_links
from branchmem.visibility.links.evidence import Evidence
from branchmem.visibility.reflogs import Reflogs
from branchmem.visibility.rule import follow_links


class Work:
    """Named commits and the evidence on them, with no store and no cache."""

    def __init__(self):
        self.commits, self.evidence = {}, Evidence()

    def mark(self, repo, name):
        self.commits[name] = repo.head

    def survey(self, repo):
        """The evidence that is new."""
        history = History(Reflogs.read(Repository.locate(repo.path), None))
        anchored = set(self.commits.values())
        history.update(anchored | self.evidence.commits, None)
        found, _ = find_links(history, anchored, self.evidence, Searched())
        self.evidence = self.evidence.plus(found)
        return found

    def links(self, repo):
        """For each name whose work is in HEAD, its first link, or None for an ancestor."""
        self.survey(repo)
        inside = set(repo.git("rev-list", "HEAD").split())
        landed = follow_links(self.evidence.links, inside) | dict.fromkeys(inside)
        return {name: landed[sha] for name, sha in self.commits.items() if sha in landed}

    def seen(self, repo):
        return " ".join(sorted(self.links(repo)))

    def reason(self, repo, name):
        """The kind, share and witness of a name's link."""
        return self.links(repo)[name][2:]


@pytest.fixture
def work():
    return Work()


@pytest.fixture
def _store():
    """The finders need none."""


@pytest.fixture
def feat(repo, work):
    """On the branch feat, with the commits A and B."""
    repo.branch("feat")
    for name, path, function in ("A", "cart.py", "total"), ("B", "app.py", "tax"):
        repo.define(path, function)
        repo.save(f"Add {function}")
        work.mark(repo, name)
    return repo
