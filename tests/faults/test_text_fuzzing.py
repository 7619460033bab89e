"""The readers of what people, agents and commands write, given any text at all."""

from hypothesis import example, given
from hypothesis import strategies as st

from branchmem.capture.rules import rules_in
from branchmem.capture.shell import Script, program_of
from branchmem.clients.client import without_added_blocks
from branchmem.clients.codex import read_patch
from branchmem.core import commands
from branchmem.core.errors import InputError
from branchmem.core.parts import Failure, Parts
from branchmem.core.text import folder_replacer
from branchmem.git.origins import address_of
from branchmem.store.engine import resolve_url, shown
from branchmem.sync.remote import without_credentials
from tests.support.damage import BREAKS, made_of

COMMANDS = made_of(
    *("cd ", "git ", "-C ", "cat ", "pytest", "A=1 ", "uv run ", " | tail", " 2>&1", " && ", ";"),
    *("'", "$(", ")", "<<EOF", "\nEOF", "\\\n", "/srv/shop", *BREAKS),
)
OUTPUTS = made_of(
    *("E   ", "KeyError: ", "error: ", "FAILED ", "--- FAIL: ", "test_a", "a.py:1:2: ", "1 failed"),
    *("3 passed", "ok", "[main 1234567] ", "\x1b[31m", "web | ", "/srv/shop/", "=", *BREAKS),
)
PROMPTS = made_of(
    *("Always ", "never ", "From now on, ", "use pnpm here", "run the tests", " in this repo"),
    *(". ", "?", "```", "\n> ", "\n- ", "\n# ", *BREAKS),
)
TAGS = made_of("<system-reminder>", "</system-reminder>", "<ide_file a=1>", "<b>", "<", *BREAKS)
PATCHES = made_of("\n*** Add File: ", "\n*** Move to: ", "\n*** End Patch", "\n+", "\n-", *BREAKS)
URLS = made_of("host", "[::1]", ":5432", ":x", ",", "%", "%2F", "/db", "?", "host=", "&", "@", "#")


@given(COMMANDS)
def test_any_command_line_gives_commands_that_have_a_program(line):
    script = Script(line)
    for words in script.commands:
        assert words and "/" not in program_of(words)
    assert len(script.git_verbs()) <= len(script.commands)
    assert len(commands.without_cd(commands.essence(line, "/srv/shop"))) <= len(line)


@given(OUTPUTS, st.booleans())
def test_what_is_kept_of_any_output_is_its_own_lines(output, failed):
    kept, error = commands.telling_lines(output, failed=failed), commands.error_line(output)
    assert set(kept) <= {*output, "\n", "…"}
    assert len(error) <= 200 and "\n" not in error
    assert commands.tallies(kept)[-1:] == commands.tallies(output)[-1:]


@given(OUTPUTS, st.sampled_from(["", "passed", "passed after `make a`", "`make b` worked"]))
def test_a_failure_with_any_error_is_read_back_from_its_fact(output, then):
    failure = Failure("make test", commands.error_line(output), then)
    assert Parts.read(None, [str(failure)]).failures == [failure]


@given(OUTPUTS)
def test_no_path_in_a_replaced_folder_is_left(output):
    replaced = folder_replacer({"/srv/shop": "."})(f"{output} /srv/shop/a.py")
    assert replaced.endswith(" a.py") and " /srv/shop/" not in replaced


@given(PROMPTS)
def test_a_rule_has_only_the_prompts_own_words(prompt):
    for rule in rules_in(prompt):
        assert "\n" not in rule and all(word in prompt for word in rule.split())


@given(TAGS)
def test_the_words_before_any_added_blocks_stay(rest):
    kept = without_added_blocks(f"Fix the total{rest}")
    assert kept.startswith("Fix the total") and len(kept) <= len(f"Fix the total{rest}")


@given(PATCHES)
def test_any_patch_changes_only_files_that_it_names(patch):
    for change in read_patch(patch):
        assert change.path in patch
        assert all(line in patch for line in f"{change.before}\n{change.after}".split("\n"))


@given(st.text("ab1%:@!", max_size=6), URLS)
@example("2", "shop.git\n")
def test_no_form_of_a_remote_has_its_password(password, rest):
    url = f"https://dev:hunter{password}@example.com/{rest}"
    assert "hunter" not in without_credentials(url) + address_of(url)


@given(URLS)
@example("a,\nb/shop")
def test_a_database_url_is_shown_without_its_password_or_refused(rest):
    try:
        said = shown(resolve_url(f"postgresql://dev:hunter2@{rest}"))
    except InputError as error:
        said = str(error)
    assert "hunter2" not in said
