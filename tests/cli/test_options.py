import click
import pytest

from menagerie_scale.cli import audit


def given(*arguments):
    return audit.audit_command.make_context("audit", ["scores.csv", *arguments]).params


@pytest.mark.parametrize("name", ["missing_score", "threshold", "subject_pattern"])
def test_a_value_may_start_with_a_hyphen(name):
    assert given("--" + name.replace("_", "-"), "-1.5")[name] in ("-1.5", ("-1.5",))


def test_a_condition_that_the_shell_swallowed_is_refused():
    with pytest.raises(click.UsageError, match="requires an argument"):
        given("--require")
