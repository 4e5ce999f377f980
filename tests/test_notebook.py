"""What a notebook shows of the package."""

import inspect
import pydoc
import re
import rlcompleter

import pytest

import menagerie_scale as ms
from menagerie_scale.cli import menagerie


def test_completion_offers_the_public_names_and_no_others():
    ms.audit  # noqa: B018  Using a function imports subpackages, which must stay unlisted.
    assert dir(ms) == sorted(ms.__all__)
    offered = rlcompleter.Completer({"ms": ms}).attr_matches("ms.")
    assert {name.rstrip("()") for name in offered} == {
        f"ms.{name}" for name in ms.__all__ if name != "__version__"
    }


@pytest.mark.parametrize(
    ("function", "command"),
    [(ms.audit, "audit"), (ms.import_scores, "import"), (ms.simulate, "simulate")],
)
def test_help_shows_each_option_of_the_command(function, command):
    options = {option.name for option in menagerie.commands[command].params}
    keywords = set(inspect.signature(function).parameters)
    assert keywords - options == {"client"}
    assert options - keywords <= {"output", "as_json", "no_report", "verbose"}
    manual = pydoc.render_doc(function, renderer=pydoc.plaintext)
    described = set(re.findall(r"^ +(\w+) : .*\n +[A-Z]", manual, re.MULTILINE))
    assert keywords - described <= {"sources", "pseudonymize"}


def test_an_option_shows_its_type_default_and_help():
    seed = inspect.signature(ms.simulate).parameters["seed"]
    assert (seed.kind, seed.annotation, seed.default) == (seed.KEYWORD_ONLY, int, 0)
    manual = ms.simulate.__doc__
    assert "\nseed : int, default 0\n    The same seed and options give the same rows.\n" in manual
    assert "\nid_type : Literal['integer', 'string'], default 'integer'\n" in manual
    assert "\nmemory_limit : str | int, optional\n" in manual
    sections = re.findall(r"^(.+)\n-+$", manual, re.MULTILINE)
    assert sections == ["Parameters", "Returns", "Other Parameters", "Examples"]


@pytest.mark.parametrize(
    ("keyword", "advice"), [("ouput", " Did you mean output?"), ("sources", ""), ("xyz", "")]
)
def test_an_unknown_keyword_is_refused(keyword, advice):
    with pytest.raises(ms.InputError, match=re.escape(f"There is no option {keyword!r}.{advice}")):
        ms.import_scores("scores.csv", **{keyword: 1})
