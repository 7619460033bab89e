import pytest

from branchmem.core.parts import Failure, Parts


def test_parts_are_read_back_as_they_were_written():
    parts = Parts(
        goal="Cap refunds",
        said=["We must not add a broker"],
        tried=["A price cache served old prices."],
        left=["A regression test."],
        failures=[Failure("pytest", "assert f(1) == (2, 3)")],
        other=["Committed abc1234 on main: Cap refunds"],
    )
    assert Parts.read(parts.subtitle, parts.facts) == parts


@pytest.mark.parametrize(
    ("failure", "cure"),
    [
        (Failure("make"), ""),
        (Failure("make", "no rule (all), then stop", "passed"), ""),
        (Failure("echo `date`", "", "passed after `pip install $(cat x)`"), "pip install $(cat x)"),
        (Failure("rtk bun test", "unknown 'bun'", "`bun test` worked"), "bun test"),
    ],
)
def test_a_failure_is_read_back_with_its_cure(failure, cure):
    assert Parts.read(None, [str(failure)]).failures == [failure]
    assert failure.cure == cure


def test_a_subtitle_of_another_kind_is_no_goal():
    assert Parts.read("Totals are cents", ["line 9"]) == Parts(
        said=[], tried=[], left=[], failures=[], other=["line 9"]
    )
