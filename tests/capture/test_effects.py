"""What a command changed or committed is the agent's work. What the person changed is not."""

import time

import pytest

from branchmem import Memory
from branchmem.capture import log, spool
from branchmem.capture.distil.pieces import split
from branchmem.core.edits import Edit
from tests.capture.agents import CART, TICK, Agent, examined, sh


def pieces(session="s1"):
    calls = [e for e in examined() if e["kind"] in spool.CALLS and e["contentSessionId"] == session]
    assert log.lines() == []
    return split(calls, by_commit=False)


def modified(shop):
    return sorted(path.removeprefix(f"{shop}/") for piece in pieces() for path in piece.modified)


def person_runs(folder, command):
    time.sleep(TICK)
    sh(folder, command)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("git rm -q README.md", ["README.md"]),
        ("rm -r shop", ["shop/cart.py"]),
        ("rm $(echo shop/*t.py)", ["shop/cart.py"]),
        ("cp README.md copy.md", ["copy.md"]),
        ("mv README.md INTRO.md", ["INTRO.md", "README.md"]),
        ("sh -c 'for f in */*.py; do echo x >> $f; done'", ["shop/cart.py"]),
        ("cd shop && sed -i.bak s/subtotal/net/ cart.py", ["shop/cart.py"]),
        ("cat > tax.py <<'END'\nrm -rf x > README.md\nEND", ["tax.py"]),
        ("echo x > new.py && git add . && git commit -qm New", ["new.py"]),
        ("git status > status.log; mkdir __pycache__; echo x > __pycache__/a.pyc", []),
        ("touch README.md", []),
    ],
)
def test_git_says_what_a_command_changed(agent, shop, command, files):
    agent.asked("Go").runs(command)
    assert modified(shop) == files


@pytest.mark.parametrize(
    "steps",
    [
        "edit ask write",
        "ask write edit read write",
        "ask write edit stop",
        "ask write stop edit",
        "ask edit look",
        "ask edit test",
        "ask edit stash",
        "delete ask write",
    ],
)
def test_what_the_person_changes_stays_theirs(agent, shop, steps):
    actions = {
        "edit": lambda: person_runs(shop, "echo mine >> README.md"),
        "delete": lambda: person_runs(shop, "rm README.md"),
        "ask": lambda: agent.asked("Go"),
        "read": lambda: agent.reads("shop/cart.py"),
        "write": lambda: agent.runs("echo x >> tax.py"),
        "look": lambda: agent.runs("git status | head; grep -r total shop 2>/dev/null"),
        "test": lambda: agent.ran("uv run pytest -q README.md 2>&1 | tail", "1 passed"),
        "stash": lambda: agent.runs("git stash && git stash pop"),
        "stop": lambda: agent.says("Done."),
    }
    for step in steps.split():
        actions[step]()
    assert "README.md" not in modified(shop)


def test_a_commands_duration_leaves_out_what_the_person_did_before_it_began(agent, shop):
    agent.asked("Go")
    person_runs(shop, "echo mine >> README.md")
    agent.ran("npm install", "")
    *_, call = spool.entries()
    event = spool.read(call.name)
    spool.write(call.name, event | {"time": event["time"] + 30, "seconds": 5})
    assert modified(shop) == []


def test_another_agents_edit_in_the_same_worktree_stays_its_own(agent, shop):
    agent.asked("Go")
    time.sleep(TICK)
    Agent(shop, "s2").writes("theirs.py", "x = 1")
    agent.runs("echo x >> tax.py")
    assert modified(shop) == ["tax.py"]


def test_an_edit_that_the_person_commits_before_the_drain_is_still_the_commands(agent, shop):
    agent.asked("Go").runs("echo x >> README.md").says("Done.")
    person_runs(shop, "echo mine > mine.py && git add . && git commit -m Both")
    assert (modified(shop), pieces()[0].commits) == (["README.md"], [])


def test_formatting_keeps_what_is_known_of_an_edit(agent, shop):
    person_runs(shop, "echo '# mine' >> shop/cart.py")
    before = (shop / "shop/cart.py").read_text()
    agent.asked("Add a rate").writes("shop/cart.py", f"{before}RATE = 19\n")
    agent.runs("echo >> shop/cart.py")
    [piece] = pieces()
    assert piece.anchor()[1] == {f"{shop}/shop/cart.py": Edit.between(before, f"{before}RATE = 19")}


@pytest.mark.parametrize("undo", ["git restore .", "git checkout -- shop", "git reset --hard"])
def test_an_edit_that_is_undone_is_none(agent, shop, undo):
    agent.asked("Try a cache").writes("shop/cart.py", f"{CART}CACHE = 1\n").runs(undo)
    agent.writes("probe.py", "import shop\n").runs("git clean -fq")
    [piece] = pieces()
    assert (piece.modified, piece.undone) == ([], [f"{shop}/shop/cart.py"])


@pytest.mark.parametrize(
    "command",
    ["git stash -u", "git switch -c tax && git add . && git commit -m Tax && git switch -"],
)
def test_an_edit_that_is_kept_elsewhere_is_not_undone(agent, shop, command):
    agent.asked("Go").writes("shop/cart.py", "x\n").writes("tax.py", "y\n").runs(command)
    assert modified(shop) == ["shop/cart.py", "tax.py"]


@pytest.mark.parametrize(("theirs", "is_undone"), [("CACHE = 1", False), ("TAX = 19", True)])
def test_a_reset_undoes_an_edit_unless_its_target_has_it(agent, shop, theirs, is_undone):
    long_ago = "GIT_COMMITTER_DATE='2020-01-01 12:00'"
    sh(shop, f"git switch -qc theirs && echo '{theirs}' >> shop/cart.py")
    sh(shop, f"{long_ago} git commit -qam Theirs && git switch -q main")
    agent.asked("Add a cache").writes("shop/cart.py", f"{CART}CACHE = 1\n")
    agent.runs("git reset --hard theirs")
    [piece] = pieces()
    assert (piece.undone if is_undone else piece.modified) == [f"{shop}/shop/cart.py"]


def test_an_edit_that_the_person_throws_away_afterwards_was_still_made(agent, shop):
    agent.asked("Go").writes("shop/cart.py", "x\n").writes("tax.py", "y\n").runs("true")
    agent.says("Done.")
    person_runs(shop, "git restore . && git clean -fq")
    assert modified(shop) == ["shop/cart.py", "tax.py"]


def test_commits_are_found_whatever_made_them_and_only_the_agents(agent, shop):
    sh(shop, "git config alias.save 'commit -qa' && git commit --allow-empty -m Before")
    agent.asked("Go").writes("README.md", "a").runs("git save -m 'First, quietly'")
    person_runs(shop, "git commit --allow-empty -m Mine")
    agent.writes("shop/cart.py", "b").runs("git save -m Second").writes("README.md", "c")
    agent.runs("git save --amend --no-edit").ran("git commit -m Nothing", "nothing to commit")
    [piece] = pieces()
    assert [(c.subject, c.branch, c.files) for c in piece.commits] == [
        ("First, quietly", "main", [f"{shop}/README.md"]),
        ("Second", "main", [f"{shop}/shop/cart.py"]),
        ("Second", "main", [f"{shop}/README.md"]),
    ]
    assert piece.anchor()[0]["commit_sha"] == sh(shop, "git rev-parse HEAD").strip()


@pytest.mark.parametrize(
    "command",
    [
        "true && cd ../side && echo x >> README.md && cd ../shop && ls",
        "echo x > new && git -C ../side rm -q README.md && rm new",
        "sed -i.bak s/shop/store/ ../side/README.md",
    ],
)
def test_a_change_in_another_worktree_belongs_to_that(agent, shop, tmp_path, command):
    sh(shop, "git worktree add -b side ../side")
    agent.asked("Go").runs(command)
    changed = [(piece.anchor()[0]["branch"], piece.modified) for piece in pieces()]
    assert [each for each in changed if each[1]] == [("side", [f"{tmp_path}/side/README.md"])]


def test_work_in_a_worktree_that_a_command_only_names_is_not_its_own(agent, shop, tmp_path):
    sh(shop, "git worktree add -b side ../side")
    agent.asked("Go")
    person_runs(tmp_path / "side", "echo x > theirs.py && git add . && git commit -m Theirs")
    agent.runs("cp ../side/README.md copy.md")
    assert modified(shop) == ["copy.md"]


def test_a_session_above_a_repository_works_in_that_repository(shop, tmp_path):
    above = Agent(tmp_path).asked("Why is it slow?").runs("ls").reads("shop/README.md")
    above.runs("echo x >> shop/README.md").uses("WebSearch", {"query": "slow"})
    [piece] = pieces()
    assert (len(piece.events), piece.anchor()[0]["worktree"]) == (4, str(shop))


def test_a_file_edited_through_a_link_has_gits_name(agent, shop):
    sh(shop, "ln -s README.md AGENTS.md && git add . && git commit -m Link")
    agent.asked("Go").writes("AGENTS.md", "Use cents.\n")
    assert modified(shop) == ["README.md"]


def test_a_scripts_edit_is_recalled_only_where_it_is_committed(agent, shop, tmp_path, url):
    sh(shop, "git worktree add -b side ../side")
    agent.asked("Add the heading").runs("cat README.md | tee -a shop/*.py")
    agent.says("The cart has a heading.")
    with Memory.open(cwd=shop) as memory, Memory.open(cwd=tmp_path / "side") as side:
        assert [o.files_modified for o in memory.list()] == [("shop/cart.py",)]
        assert side.list() == []
        sh(shop, "git commit -am Heading && git -C ../side merge main")
        assert len(side.list()) == 1
