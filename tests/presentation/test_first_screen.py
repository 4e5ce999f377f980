"""The summary's one screen, and what it shares with the report's first."""

import re
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from menagerie_scale.report.wording.animals import ROLE_ANIMALS, animal_rows
from menagerie_scale.report.wording.conclusion import worst_served
from menagerie_scale.report.wording.steps import next_steps
from menagerie_scale.report.wording.watch_list import watch_table
from tests.presentation.systems import cross_match, system, with_glasses
from tests.score_tables import PROBE, REFERENCE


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
    done = subprocess.run(
        command, cwd=tmp_path, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    text = one_screen(done.stdout.partition("options.\n")[2] or done.stdout)  # If it compiled.
    assert done.returncode == 1 and "eer<" not in text
    assert text.count(f"The EER is {explained.eer.value:.1%}, above the limit of 2%.") == 1
    for part in ("--accept not_searches", 'for "yes"', "minDCF", "Identification:", "baseline"):
        assert part in text


def test_a_steps_command_runs_as_printed(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result.save("my audit", report=False)
    (line,) = re.findall("menagerie subject .*", result.styled_summary(folder="my audit"))
    assert "Subject person-005" in CliRunner().invoke(menagerie, shlex.split(line)[1:]).stdout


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
