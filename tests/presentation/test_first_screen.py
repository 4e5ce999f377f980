"""The summary's one screen, and what it shares with the report's first."""

import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr
from dataclasses import replace

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from benchmarks.calibration import advice
from menagerie_scale.analyses.requirements.result import Judgement
from menagerie_scale.cli import menagerie
from menagerie_scale.cli.output import Output, show_result
from menagerie_scale.report.view import Step, Urgency
from menagerie_scale.report.wording.animals import ROLE_ANIMALS, animal_rows
from menagerie_scale.report.wording.steps import _remedies, next_steps
from menagerie_scale.report.wording.watch_list import watch_table
from menagerie_scale.report.wording.worst_served import worst_served
from menagerie_scale.runtime.location import Location
from tests.presentation.systems import cross_match, system, with_glasses
from tests.score_tables import PROBE, REFERENCE

FAILED = Judgement("fmr<1%", False, "It is 5%.", 0.05, 0.06)


def one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 80, text
    return " ".join(text.split())


def test_every_option_fits_one_screen_and_a_failure_is_told_once_in_words(explained, tmp_path):
    scores, groups = with_glasses()
    scores.to_parquet(tmp_path / "scores.parquet")
    groups.to_csv(tmp_path / "groups.csv", index=False)
    explained.save(tmp_path / "old", report=False)
    options = (
        "audit scores.parquet --groups groups.csv --by Glasses --by Site --baseline old --dcf 0.01 "
        "--identification --sample-effects --accept not_searches --accept merged_searches "
        "--require eer<0.02 --require no-worse --no-report"
    )
    command = [sys.executable, "-m", "menagerie_scale", *options.split()]
    done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
    text = one_screen(done.stdout)
    assert done.returncode == 1 and "eer<" not in text
    assert text.count(f"The EER is {explained.eer.value:.1%}, above the limit of 2%.") == 1
    for part in ("--accept not_searches", 'for "yes"', "minDCF", "Identification:", "baseline"):
        assert part in text


def test_each_steps_command_runs_as_printed(tmp_path, monkeypatch):
    def run(command):
        return CliRunner().invoke(menagerie, shlex.split(command)).stdout

    monkeypatch.chdir(tmp_path)
    scores = system().replace("person-005", "--json").rename(columns={"score": "my score"})
    scores.assign(other=0).to_csv("my scores.csv", index=False)
    options = "--score 'my score' --threshold fmr=5% --require 'eer<1e-6' --no-report"
    summary = run(f"audit 'my scores.csv' {options} -o 'my audit'")
    improve, subject = re.findall("  menagerie (.*)", summary)
    assert "Subject --json" in run(subject)
    assert "FNMR at an FMR of 5%" in run(f"{improve} --no-report")

    # An audit under pseudonyms records no path, so its folder cannot stand for the scores.
    (tmp_path / "key").write_text("a secret that is long enough")
    summary = one_screen(run(f"audit 'my scores.csv' {options} -o hidden --pseudonymize key"))
    assert "Give menagerie improve the same scores." in summary and "my scores" not in summary
    refusal = CliRunner().invoke(menagerie, ["improve", "hidden"]).exception
    assert isinstance(refusal, ms.InputError) and "Name the scores" in str(refusal)


@pytest.mark.parametrize("folder", ["audit", "-h"])
def test_an_id_or_a_folder_may_start_with_a_dash(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    system().replace("person-005", "-h1").to_csv("scores.csv", index=False)
    ms.audit("scores.csv").save(folder, report=False)
    step = Step("", "", Urgency.SUBJECTS, ["-h1"])
    printed = CliRunner().invoke(menagerie, shlex.split(step.command(folder))[1:]).stdout
    assert printed.startswith("Subject -h1")
    on_card = ["errors", f"./{folder}", "--subject", "-h1"]
    assert CliRunner().invoke(menagerie, on_card).stdout.startswith("Errors of subject -h1")


def test_a_merged_log_has_the_reason_for_a_failure_as_an_error(result, tmp_path, capfd):
    failed = replace(result.figures, analyses=result.analyses | {"requirements": (FAILED,)})
    audit = type(result)(failed, result.subjects, result.provenance)
    output = Output(None, False, False, False, False, None)
    with (
        click.Context(menagerie),
        redirect_stderr(sys.stdout),
        pytest.raises(click.exceptions.Exit),
    ):
        show_result(audit, Location.of(tmp_path), output)
    text = capfd.readouterr().out
    assert "menagerie: --require 'fmr<1%' failed. It is 5%." in text
    assert "Set a stricter --threshold" in text


def test_normalization_is_advised_only_where_it_can_be_tried(result):
    def is_advised(subjects, read_as):
        audit = type(result)(result.figures, subjects, replace(result.provenance, read_as=read_as))
        return any(_remedies(audit))

    place = result.subjects.column_names.index("as_reference_count")
    sparse = result.subjects.set_column(place, "as_reference_count", [[5] * len(result.subjects)])
    assert is_advised(result.subjects, "text")
    assert not is_advised(sparse, "text")
    assert not is_advised(result.subjects, "the z-norm of scores, from text")


def test_fair_systems_seldom_have_a_worse_group_or_a_double_enrolment():
    def count(design, column, runs):
        return design("seed", runs)[column].hits

    fifty = advice.Columns((20,) * 50, effects=1.0, scores=10)
    assert count(fifty, "With uneven animals", 8) == 0
    assert count(advice.Columns((100, 100)), "Power", 1) == 1
    assert count(advice.LookAlikes(100, 3, 32, 0.9, fmr=1e-3), "False alarms", 8) == 0


def test_the_audits_of_other_people_get_one_caveat(result):
    def of_others(number):
        ids = [[f"{number}-{each}" for each in result.subjects["subject_id"].to_pylist()]]
        subjects = result.subjects.set_column(0, "subject_id", ids)
        return type(result)(result.figures, subjects, result.provenance)

    findings = ms.compare(*map(of_others, range(4))).findings
    (caveat,) = [each.message for each in findings if each.kind == "population"]
    assert "like 5 more pairs of audits, have no subject in common" in caveat
    assert len({each.kind for each in findings}) >= len(findings) - 1


def test_a_double_enrolment_is_a_step_and_a_lucky_score_is_none(distances):
    assert not any("enrolled twice" in step.text for step in next_steps(distances))
    scores = system()
    second = (scores[PROBE] == "person-020") & (scores[REFERENCE] == "person-020")
    scores.loc[scores.index[second][::2], PROBE] = "second id"
    result = ms.audit(scores.assign(score=10 - scores.score))
    assert any('"person-020" and "second id" are' in step.text for step in next_steps(result))


def test_groups_that_are_equally_alike_within_are_not_worst_served():
    scores = cross_match(80, 4.0, 0.0)
    sex = {name: "fm"[at % 2] for at, name in enumerate(scores[PROBE].unique())}
    alike = scores[PROBE].map(sex) == scores[REFERENCE].map(sex)
    scores["score"] += 2 * alike + np.random.default_rng(0).normal(size=len(scores))
    groups = pd.DataFrame({"subject": list(sex), "sex": list(sex.values())})
    result = ms.audit(scores, groups=groups, by=["sex"], threshold=2.5)
    for group in result.groups["sex"].rates.values():
        assert group.fmr_interval[0] > result.system_threshold.fmr_interval[1]
    assert not any("By sex" in statement.text for statement in worst_served(result))


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_subject_has_one_share_of_the_false_accepts(symmetric):
    scores = system(40)
    scores.loc[scores[REFERENCE] == "person-007", "score"] += 4
    result = ms.audit(scores, symmetric=symmetric)
    assert result.existence.lambs.named == 1
    share = ms.subject(result, "person-007").roles["impostor"].error_share
    watched = watch_table(result, ROLE_ANIMALS[1]).rows[0]["Share of all"].order
    assert watched == pytest.approx(share)
    assert animal_rows(result)[1].errors.false_accepts == pytest.approx(share)


def test_absent_is_stored_but_shown_as_fewer_than_chance(result):
    phantoms = replace(result.quartiles.phantoms, verdict="absent")
    figures = replace(result.figures, quartiles=replace(result.quartiles, phantoms=phantoms))
    audit = type(result)(figures, result.subjects, result.provenance)
    comparison = ms.compare(audit, result, names=["a", "b"])
    assert comparison.systems[0].verdicts["phantoms"] == "absent"
    one_screen(f"{comparison}\nSaved")
    for text in (
        repr(audit),
        str(audit),
        audit.summary(verbose=True),
        comparison.summary(verbose=True),
    ):
        assert "fewer than chance" in text.lower() and "absent" not in text


def test_many_long_names_fit_one_screen(result):
    names = [f"a-long-name-{number:04}" for number in range(6)]
    text = one_screen(f"{ms.compare(*[result] * 6, names=names)}\nSaved")
    assert "Systems" in text and "--accept not_searches" in text
