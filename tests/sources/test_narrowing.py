"""--exclude and --merge give what editing the table would."""

import json

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from tests.sources.helpers import assert_same_audit, write

RNG = np.random.default_rng(0)
PROBES = RNG.integers(0, 14, 900)
REFERENCES = np.where(RNG.random(900) < 0.3, PROBES, RNG.integers(0, 14, 900))
NUMBERED = pd.DataFrame(
    {
        "probe": PROBES,
        "reference": REFERENCES,
        "probe_sample": RNG.integers(0, 9, 900),
        "reference_sample": RNG.integers(100, 109, 900),
        "score": RNG.normal(2.0 * (PROBES == REFERENCES)),
    }
)
NAMED = NUMBERED.assign(
    probe=[f"s{n}" for n in PROBES],
    reference=[f"s{n}" for n in REFERENCES],
    probe_sample=[f"s{n}/{k}" for n, k in zip(PROBES, NUMBERED.probe_sample, strict=True)],
    reference_sample=[
        f"s{n}/{k}" for n, k in zip(REFERENCES, NUMBERED.reference_sample, strict=True)
    ],
)


def scores_of(*sources, **options):
    return ms.read_scores(*sources, **options).compute().score.tolist()


def test_an_audit_equals_that_of_the_edited_table_and_says_what_was_done(tmp_path):
    labelled = NAMED.assign(same=NAMED.probe == NAMED.reference)
    options = {"exclude": write(tmp_path / "out.txt", "s3\ns4/1\n"), "merge": ["s5=s6", "s7 = s6"]}
    found = ms.audit(labelled, label="same", **options)
    kept = NAMED[~NAMED.isin(["s3", "s4/1"]).any(axis=1)]
    edited = kept.replace({"s6": "s5", "s7": "s5"})
    assert_same_audit(found, ms.audit(edited))
    made = (edited.probe == edited.reference).sum() - (kept.probe == kept.reference).sum()
    notes = {each.kind: each.message for each in found.findings}
    assert f"out {len(NAMED) - len(kept)} comparisons" in notes["excluded"]
    assert f"3 subject ids, which makes {made} impostor" in notes["merged"]
    assert found.provenance.options["merge"] == options["merge"]
    assert found.provenance.sources[0].rows == len(NAMED)

    key = write(tmp_path / "key", "0123456789abcdef")
    options |= {"exclude": ["s3", "absent"], "accept": "unmatched_ids"}
    hidden = json.dumps(ms.audit(NAMED, pseudonymize=key, **options).to_dict())
    assert "unmatched_ids" in hidden
    assert not any(text in hidden for text in ('"s3"', "s5=s6", "absent'", "'absent"))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff# Withdrawn\r\n\r\n s3 \r\n's4/1'\r\ns3\r\n",
        "Withdrawn in May\n\nID\ns3\ns4/1",
        "reason;Subject ID;sample\nleft;s3;\n;;\nblurred;;s4/1\n",
        "subject,sample\ns3,\ns4,s4/1\n",
    ],
)
def test_a_list_as_people_save_it(tmp_path, content):
    wanted = NAMED.score[~NAMED.isin(["s3", "s4/1"]).any(axis=1)].tolist()
    assert scores_of(NAMED, exclude=write(tmp_path / "out.csv", content)) == wanted


def test_the_name_of_a_parquet_column_is_no_id(tmp_path):
    pd.DataFrame({"who": ["s3"]}).to_parquet(tmp_path / "out.parquet")
    assert scores_of(NAMED, exclude=tmp_path / "out.parquet") == scores_of(NAMED, exclude=["s3"])


def test_an_empty_file_is_no_list(tmp_path):
    with pytest.raises(ms.InputError, match="the file is empty"):
        ms.audit(NAMED, exclude=write(tmp_path / "out.txt", ""))


def test_numbers_that_name_a_subject_and_a_sample_need_a_header(tmp_path):
    with pytest.raises(ms.InputError, match="'3', which may mean a subject or a sample"):
        ms.audit(NUMBERED, exclude=[3])
    pd.DataFrame({"subject": [3]}).to_parquet(tmp_path / "out.parquet")
    wanted = NUMBERED.query("probe != 3 and reference != 3").score.tolist()
    assert scores_of(NUMBERED, exclude=tmp_path / "out.parquet") == wanted
    wanted = NUMBERED.query("probe != 3 or probe_sample != 4").score.tolist()
    assert scores_of(NUMBERED, exclude={"subject": [3], "sample": [4]}) == wanted


def test_merged_subjects_keep_their_samples_apart():
    rows = ms.read_scores(NUMBERED, merge=[(12, 13)]).compute()
    assert rows.probe_subject_id.tolist() == NUMBERED.probe.replace(13, 12).tolist()
    assert rows.probe_sample_id[rows.probe_subject_id == 12].nunique() == 18
    rows = ms.read_scores(NAMED, merge="S12=s013", loose_ids=True).compute()
    assert rows.probe_sample_id.tolist() == NAMED.probe_sample.tolist()
    assert "s13" not in set(rows.probe_subject_id)


@pytest.mark.parametrize("options", [{"exclude": ["s1", "s01"]}, {"merge": "s1=s01"}])
def test_an_id_that_matches_nothing_stops_every_command(tmp_path, options):
    for command in (ms.audit, ms.read_scores):
        with pytest.raises(ms.InputError, match=r"1 of the 2 ids .*'s01'.*unmatched_ids"):
            command(NAMED, **options)
    with pytest.raises(ms.InputError, match="unmatched_ids"):
        ms.import_scores(NAMED, output=tmp_path / "out", **options)


def test_a_cross_match_is_narrowed_too():
    vectors, subjects = RNG.normal(size=(40, 8)), np.arange(40) // 4
    names = [f"s{n}" for n in subjects]
    found = scores_of(ms.embeddings(vectors, names), exclude=["s9"])
    assert sorted(found) == pytest.approx(
        sorted(scores_of(ms.embeddings(vectors[:36], names[:36])))
    )


@pytest.mark.parametrize("text", ["s1", "s1=s1", "s1=", "=s1"])
def test_merge_takes_two_ids(text):
    with pytest.raises(ms.InputError, match="two different subject ids"):
        ms.audit(NAMED, merge=text)
