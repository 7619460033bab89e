"""JSON Lines, written by hand and by `export`."""

import io
import json
import os

import pytest

from branchmem import Memory
from branchmem.core.errors import InputError
from branchmem.core.records import Draft
from branchmem.store import turns
from tests.support.commands import run, run_json

pytestmark = pytest.mark.slow


@pytest.fixture
def file(tmp_path):
    return tmp_path / "notes.jsonl"


def exported(memory, project=None):
    output = io.StringIO()
    memory.export(output, project=project)
    return output.getvalue()


def save_turn(memory, draft):
    project = memory.checkout.project()
    with memory.checkout.database.writing() as connection:
        return turns.save(connection, project.id, draft)


def test_a_store_moves_whole_and_a_second_import_adds_nothing(memory, repo, tmp_path, file):
    old = memory.store("Old truth", session="one")
    memory.forget(memory.store("Leaves a gap").id)
    memory.store("Elsewhere", project="other")
    memory.store("New truth", supersedes=old.id, session="one")
    for branch in ("squashed", "promoted", "open"):
        repo.branch(branch, "main")
        repo.edit(f"{branch}.py")
        memory.store(branch, files_modified=[f"{branch}.py"])
        repo.save()
        memory.refresh()
    repo.switch("main")
    memory.promote(branch="promoted")
    repo.squash("squashed")
    memory.refresh()
    repo.git("branch", "-D", "squashed")
    repo.collect_garbage()
    memory.rename_project("shop", "store")
    before = memory.list(all=True)
    file.write_text(exported(memory))

    assert memory.import_file(file).added == 0
    with Memory.open(f"sqlite:///{tmp_path / 'new.db'}", repo.path) as target:
        assert [target.import_file(file).added for _ in range(2)] == [6, 0]
        assert target.list(all=True) == before
        assert {o.title for o in target.list()} == {"New truth", "squashed", "promoted"}
        assert exported(target) == file.read_text()


def test_an_empty_store_keeps_ids_with_gaps(memory, repo, tmp_path, file):
    with Memory.open(f"sqlite:///{tmp_path / 'old.db'}", repo.path) as source:
        for title in "abcd":
            source.store(title)
        source.forget(1, 3)
        file.write_text(exported(source))
    memory.import_file(file)
    assert [o.id for o in memory.list()] == [4, 2]
    assert memory.store("next").id == 5


def test_a_file_of_several_batches_comes_in_order_or_not_at_all(memory, file):
    lines = [
        json.dumps({"title": f"note {n}", "narrative": "password=hunter22"}) for n in range(4500)
    ]
    file.write_text("\n".join([*lines, '{"title": "<private>x</private>"}']))
    with pytest.raises(InputError, match="line 4501: "):
        memory.import_file(file)
    assert memory.list(all=True) == []

    file.write_text("\n".join([*lines, lines[0]]))
    report = memory.import_file(file)
    assert (report.added, report.already_present) == (4500, 1)
    stored = sorted(memory.list(None), key=lambda observation: observation.id)
    assert [o.title for o in stored] == [f"note {n}" for n in range(4500)]
    assert {o.narrative for o in stored} == {"password=[redacted]"}
    assert memory.search("note 1777")[0].title == "note 1777"


@pytest.mark.skipif(os.name == "nt", reason="a link needs a privilege")
def test_a_path_through_a_link_to_the_checkout_becomes_relative(sqlite_url, repo, tmp_path, file):
    (tmp_path / "link").symlink_to(repo.path)  # as /tmp is on macOS
    paths = [str(tmp_path / "link" / "app.py"), "./cart.py", "docs/vat.md"]
    file.write_text(json.dumps({"title": "t", "files_read": paths}))
    with Memory.open(cwd=repo.path) as memory:
        memory.import_file(file)
        assert memory.list()[0].files_read == ("app.py", "cart.py", "docs/vat.md")


def test_lines_by_hand_get_full_commits_and_relative_paths(memory, repo, file):
    line = {"narrative": "n", "commit_sha": repo.head[:8], "files_read": str(repo.path / "app.py")}
    file.write_text(f"\ufeff{json.dumps({**line, 'tags': []}, indent=2)}\r\n\r\n", "utf-8")
    assert memory.import_file(file).left_out == {'the unknown field "tags"': 1}
    [found] = memory.list()
    assert (found.commit_sha, found.files_read) == (repo.head, ("app.py",))


@pytest.mark.parametrize(
    "bad",
    [
        b'{"title": "cut',
        b'{"title": "caf\xe9"}',
        b"7",
        b"{}",
        b'{"title": "<private>x</private>"}',
        b'{"title": "t", "created_at": "01/02/2027"}',
        b'{"title": "t", "supersedes": 99}',
        b'{"title": "t", "branchmem": {"edited_at": "0001-01-01T00:00:00+05:00"}}',
        b'{"title": "t", "session": "s", "branchmem": {"session": '
        b'{"agent": null, "started_at": "0001-01-01T00:00:00+05:00"}}}',
        b'{"title": "t", "branchmem": {"anchor": {"state": "committed", "commit": "-h"}}}',
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(sqlite_url, repo, file, bad):
    file.write_bytes(b'{"title": "good"}\n\n' + bad + b'\n{"title": "after"}\n')
    with Memory.open(cwd=repo.path) as memory:
        with pytest.raises(InputError, match="line 3: "):
            memory.import_file(file)
        assert memory.list(all=True) == []


def test_what_list_and_export_print_is_not_imported_twice(sqlite_url, repo):
    assert run_json(repo, "export") == []
    assert run_json(repo, "import", "-", stdin='{"title": "one"}')["added"] == 1
    for command in ("list", "export"):
        report = run_json(repo, "import", "-", stdin=run(repo, command, "--all", "--json").stdout)
        assert (report["added"], report["already_present"], report["left_out"]) == (0, 1, {})


def test_an_edit_stays_a_persons_own_in_the_new_store(memory, repo, tmp_path, file):
    turn = Draft(title="As captured", uid="turn:1")
    with Memory.open(f"sqlite:///{tmp_path / 'old.db'}", repo.path) as source:
        source.edit(save_turn(source, turn), "As edited")
        file.write_text(exported(source))
    memory.import_file(file)
    assert save_turn(memory, turn) is None
    assert [o.title for o in memory.list()] == ["As edited"]


@pytest.mark.parametrize("project", [None, "shop"])
def test_what_was_forgotten_stays_so_in_the_new_store(memory, repo, tmp_path, file, project):
    gone, here = (Draft(title=t, uid=f"turn:{t}", session="one") for t in ("Gone", "Here"))
    with Memory.open(f"sqlite:///{tmp_path / 'old.db'}", repo.path) as source:
        source.store("Kept", session=project and "one")
        source.forget(save_turn(source, gone), save_turn(source, here))
        with file.open("w") as output:
            source.export(output, project=project)
    id_ = save_turn(memory, here)
    assert [memory.import_file(file).added for _ in range(2)] == [1, 0]
    assert (save_turn(memory, gone), save_turn(memory, here)) == (None, id_)


@pytest.mark.parametrize("whole_project", [False, True])
def test_one_projects_export_has_no_trace_of_what_another_forgot(memory, url, whole_project):
    memory.store("Kept", session="one")
    before = exported(memory, "shop")
    with Memory.open(url, project="other") as other:
        ids = [other.store("Gone", session=session).id for session in ("two", None)]
        other.forget(*(() if whole_project else ids), whole_project=whole_project)
    assert exported(memory, "shop") == before
