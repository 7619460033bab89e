"""The command `forget`, where it adds to `Memory`."""

from tests.support.commands import run


def test_forget_alone_is_a_usage_error_that_names_the_options(repo):
    assert "--older-than or --whole-project" in run(repo, "forget", status=2).stderr
