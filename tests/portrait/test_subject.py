import json

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from menagerie_scale.findings import DOUBTS
from menagerie_scale.results.pseudonyms import pseudonymize
from menagerie_scale.text import visible
from tests.presentation.conftest import keyfile as keyfile
from tests.presentation.systems import AWKWARD_IDS, awkward_system, cross_match, system
from tests.score_tables import PROBE, REFERENCE, REFERENCE_SAMPLE, trials

GOAT = "person-005"


@pytest.fixture(scope="module")
def result():
    return ms.audit(system())


def words(portrait):
    return " ".join(str(portrait).split())


@pytest.mark.parametrize("sign", [1, -1])
def test_a_subject_stands_where_the_scores_put_them(sign):
    scores = system()
    result = ms.audit(scores.assign(score=sign * scores.score))
    genuine = scores[PROBE] == scores[REFERENCE]
    accepted = scores.score >= sign * result.system_threshold.threshold
    portrait = ms.subject(result, "person-040")
    for role, rows, column in (("genuine", genuine, PROBE), ("as_reference", ~genuine, REFERENCE)):
        means, standing = scores[rows].groupby(column).score.mean(), portrait.roles[role]
        own, wrong = means.pop("person-040"), (accepted != genuine)[rows]
        assert standing.mean == pytest.approx(sign * own)
        assert standing.others == len(means)
        assert standing.others_less_alike == (means < own).sum()
        assert standing.others_more_alike == (means > own).sum()
        assert standing.error_share == wrong[scores[column] == "person-040"].sum() / wrong.sum()
    text = words(ms.subject(result, GOAT))
    assert "This subject is a goat" in text and "themselves worse than all the other" in text


def test_a_folder_of_many_row_groups_gives_what_the_result_gives(result, tmp_path):
    result.save(tmp_path, report=False)
    pq.write_table(result.subjects, tmp_path / "subjects.parquet", row_group_size=7)
    for name in ("person-000", "person-006", "person-007", "person-119"):
        assert ms.subject(tmp_path, f" {name} ").to_dict() == ms.subject(result, name).to_dict()


def test_any_id_can_be_asked_for_and_stays_text(tmp_path):
    ms.audit(awkward_system(), accept=DOUBTS).save(tmp_path, report=False)
    for name in AWKWARD_IDS[5:15]:
        command = ["subject", str(tmp_path), name]
        text = CliRunner().invoke(menagerie, command, catch_exceptions=False).stdout
        assert text.startswith(f"Subject {visible(name)}\n") and "\x1b" not in text
    with pytest.raises(ms.InputError, match="Did you mean '007'"):
        ms.subject(tmp_path, "00007")
    done = CliRunner().invoke(menagerie, ["subject", str(tmp_path), "007", "--json"])
    assert json.loads(done.stdout, parse_constant=pytest.fail)["subject_id"] == "007"


def test_subjects_without_scores_of_a_kind(result):
    assert "They have no genuine score" in words(ms.subject(result, "person-000"))
    scores = system()
    scores.loc[(scores[PROBE] == GOAT) & (scores[REFERENCE] == GOAT), "score"] = None
    failed = ms.subject(ms.audit(scores), GOAT)
    assert "Every genuine comparison of this subject failed" in words(failed)
    assert failed.watch_list["goats"] == 1 and failed.roles["genuine"].others_less_alike is None


def test_ties_put_no_one_ahead():
    assert "just as everyone else" in words(ms.subject(ms.audit(cross_match(9, 0.7, 0.1)), GOAT))


def test_groups_duplicates_and_bad_samples_are_told():
    scores = trials(0, rows=6000, subjects=30, samples=6)
    twins = scores[PROBE].isin([7, 8]) & (scores[PROBE] + scores[REFERENCE] == 15)
    scores.loc[twins, "score"] += 9
    scores.loc[(scores[REFERENCE_SAMPLE] == 703) & (scores[PROBE] == 7), "score"] -= 9
    groups = scores[[PROBE]].drop_duplicates().set_axis(["subject_id"], axis=1)
    groups["site"] = groups.subject_id.map(lambda number: "north" if number < 10 else "south")
    result = ms.audit(scores, groups=groups, by="site", sample_effects=True, sample_ids="shared")
    portrait = ms.subject(result, 7)
    assert portrait.groups["site"].rates == result.groups["site"].rates["north"]
    assert portrait.suspect_pairs[0].other_subject_id == "8"
    assert ms.subject(result, 8).suspect_pairs[0] == portrait.suspect_pairs[0]
    assert portrait.suspect_comparisons[0].reference_sample_id == "703"
    assert portrait.worst_samples["goats"][0].sample_id == "703"
    assert all(text in words(portrait) for text in ("site north", "the same person", "703"))


@pytest.mark.parametrize(
    "typed", ["PERSON-005", "person005", "preson-005", "person-005/1.wav", "n-005"]
)
def test_an_unknown_id_suggests_near_ones(result, typed):
    with pytest.raises(ms.InputError, match=f"no subject '{typed}'. Did you mean '{GOAT}'"):
        ms.subject(result, typed)


@pytest.mark.parametrize("typed", ["nobody", "", "\udcff", "x" * 100_000])
def test_an_id_like_none_is_answered_with_examples(result, typed):
    with pytest.raises(ms.InputError, match="such as 'person-000'"):
        ms.subject(result, typed)


def test_a_pseudonymized_audit_is_searched_by_its_key(result, keyfile, tmp_path):
    hidden = pseudonymize(result, keyfile)
    portrait = ms.subject(hidden, GOAT, key=keyfile)
    assert portrait.roles == ms.subject(result, GOAT).roles and "person-" not in str(portrait)
    assert ms.subject(hidden, portrait.subject_id).to_dict() == portrait.to_dict()
    with pytest.raises(ms.InputError, match="key=KEYFILE"):
        ms.subject(hidden, GOAT)
    with pytest.raises(ms.InputError, match=f"Did you mean '{GOAT}'"):
        ms.subject(hidden, "preson-005", key=keyfile)
    (tmp_path / "other").write_text("another key, long enough")
    with pytest.raises(ms.InputError, match="under this key"):
        ms.subject(hidden, GOAT, key=tmp_path / "other")
