import pytest

from branchmem.core.commands import counts_failures, error_line, essence, tallies, telling_lines


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("cd /shop && pytest -q 2>&1 | tail -20", "pytest -q"),
        ("cd /shop\npytest \\\n  -q", "pytest -q"),
        ("cd /shop/web && npm test", "cd web && npm test"),
        ("cd /shopping\nrm -rf build", "cd /shopping && rm -rf build"),
        ("jsonlint a 2>/dev/null || cat a; echo", "jsonlint a || cat a; echo"),
        ("make | grep warning | wc -l", "make | grep warning | wc -l"),
        ("make | grep warning > found", "make | grep warning > found"),
        ("sh -c 'make  | tail' $(ls | head -1)", "sh -c 'make  | tail' $(ls | head -1)"),
        ("go build ./... 2>&1 && go test ./...", "go build ./... && go test ./..."),
        ("make | grep -E 'a|b' | head -3 && make test", "make && make test"),
        ("pg_dump shop | psql copy", "pg_dump shop | psql copy"),
    ],
)
def test_a_command_is_known_without_its_filters(command, kept):
    assert essence(command, "/shop") == kept


@pytest.mark.parametrize(
    ("line", "failed"),
    [
        ("=== 1 failed, 3 passed in 1s ===", True),
        ("45 passed in 0.15s", False),
        ("Tests:       2 failed, 9 passed, 11 total", True),
        ("test result: ok. 9 passed; 0 failed; 0 ignored", False),
        ("test result: FAILED. 8 passed; 1 failed", True),
        ("12 examples, 1 failure", True),
        ("Tests run: 5, Failures: 0, Errors: 0", False),
        ("ok  \texample.com/shop\t0.004s", False),
        ("FAIL\texample.com/shop\t0.004s", True),
        ("[lint] 0 issues.", False),
        ("Found 2 errors in 1 file", True),
        ("\x1b[32m 41 pass\x1b[0m", False),
        ("FAILED (failures=1)", True),
    ],
)
def test_a_tally_tells_whether_a_run_failed(line, failed):
    [tally] = tallies(f"Running\n{line}\n")
    assert counts_failures(tally) == failed


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ("E   assert 1 == 2\nFAILED tests/a.py::test_b", "tests/a.py::test_b: assert 1 == 2"),
        ("Traceback (most recent call last):\n  a()\nKeyError: 'vat'", "KeyError: 'vat'"),
        (
            "# shop\n[lint] a.go:2:14: undefined: cart\nERROR task failed",
            "a.go:2:14: undefined: cart",
        ),
        ("a_test.go:3: logged\n--- PASS: TestA\n--- FAIL: TestB (0.0s)\nFAIL", "TestB"),
        ("zsh: command not found: uv", "zsh: command not found: uv"),
        ("error: unrecognized subcommand 'bun'", "error: unrecognized subcommand 'bun'"),
        ("Error: mock is down\nerror: expect(a)\n(fail) cart > sums [1ms]\n1 fail", "cart > sums"),
        ("a.ts\n  3:9  error  x is unused\n1 problem", "3:9 error x is unused"),
        ("hunter2", ""),
    ],
)
def test_the_error_is_the_same_in_the_lines_that_are_kept(output, error):
    assert error_line(output) == error_line(telling_lines(output, failed=True)) == error


def test_only_tallies_errors_and_receipts_are_kept():
    kept = ["error: no server", "[main abc1234] Cap", "https://example.com/a/pull/7", "3 passed"]
    assert telling_lines("\nok then\n".join([*kept, "hunter2"])).split("\n") == [*kept, "…"]
    assert telling_lines("hunter2") == ""
