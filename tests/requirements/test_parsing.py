import pytest
from hypothesis import given, strategies as st

import menagerie_scale as ms
from menagerie_scale.analyses.requirements.parsing import FORMS, RateLimit, VerdictCondition, parse


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("eer<0.03", ("eer", None, 0.03, False)),
        ("  EER <= 3 % ", ("eer", None, 0.03, True)),
        ("'eer ≤ .03'", ("eer", None, 0.03, True)),
        ("eer<2,5%", ("eer", None, 0.025, False)),
        ("fnmr@1e-4<0.02", ("fnmr", 1e-4, 0.02, False)),
        ("FNMR @ FMR=0.07% < 2E-2", ("fnmr", 0.0007, 0.02, False)),
        ("frr@far=1/2000<2%", ("fnmr", 5e-4, 0.02, False)),
        ("fnmr@1 in 10,000\t<\N{NO-BREAK SPACE}2%", ("fnmr", 1e-4, 0.02, False)),
        ("tar@0.1%>=98%", ("tmr", 0.001, 0.98, True)),
        ("fmr<1e-5", ("fmr", None, 1e-5, False)),
    ],
)
def test_rates_as_people_type_them(text, meaning):
    assert parse(text) == RateLimit(text, *meaning)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("worms!=present", ("worms", "present", False)),
        ("Wolf ≠ Present", ("wolves", "present", False)),
        ("goats == not  found", ("goats", "not found", True)),
        ("goats=not_found", ("goats", "not found", True)),
        ('lambs == "not found"', ("lambs", "not found", True)),
        ("worms==absent", ("worms", "absent", True)),
    ],
)
def test_verdicts_as_people_type_them(text, meaning):
    assert parse(text) == VerdictCondition(text, *meaning)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "compares nothing"),
        ("eer", "a shell takes"),
        ("eer<3", "write 3%"),
        ("eer<1", "write 1%"),
        ("eer<120%", "between 0 and 1"),
        ("eer<0", "rate of 0"),
        ("eer<1e-999", "rate of 0"),
        ("eer<nan", "no rate"),
        ("eer<-0.1", "no rate"),
        ("eer<0.01+0.02", "no rate"),
        ("eer>0.03", "upper limit"),
        ("eer==0.03", "upper limit"),
        ("tmr@1%<0.9", "lower limit"),
        ("eer@1%<0.1", "takes no @"),
        ("fnmr@0<0.1", "rate of 0"),
        ("fnmr@1/0<0.1", "no rate"),
        ("eer<0.03 and worms!=present", "not one condition"),
        ("sheep!=present", "neither a rate nor an animal"),
        ("worms<3", "only == or !="),
        ("worms!=many", "no verdict"),
        ("goats==absent", "goats!=present"),
        ("goats!=untestable", "fails every condition"),
        ("eer<0." + "3" * 10_000, "over 200 characters"),
    ],
)
def test_the_rest_is_refused_with_its_cause_and_the_forms(text, cause):
    with pytest.raises(ms.InputError) as refusal:
        parse(text)
    assert refusal.value.command_message.endswith(FORMS)
    assert cause in refusal.value.command_message.removesuffix(FORMS)


def test_python_is_refused_before_any_source_is_read(tmp_path):
    with pytest.raises(ms.InputError, match="require="):
        ms.audit("absent.csv", require=f"eer<open({str(tmp_path / 'made')!r}, 'w')")
    assert not list(tmp_path.iterdir())


WORDS = ["eer", "fnmr", "worms", "@", "<", "=", "!", "%", " ", "1", "0", ".", ",", "e-", "/", "٣"]


@given(st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
def test_any_text_is_a_sound_requirement_or_bad_input(text):
    try:
        requirement = parse(f"fnmr@1%<{text}")
    except ms.InputError:
        return
    assert 0 < requirement.limit < 1
