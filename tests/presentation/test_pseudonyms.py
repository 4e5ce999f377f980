import hmac

import numpy as np
import pytest

import menagerie_scale as ms
from menagerie_scale.pseudonyms import pseudonymize, read_key
from menagerie_scale.pseudonyms.keys import namer
from tests.presentation.systems import AWKWARD_IDS, awkward_system, cross_match, system
from tests.score_tables import PROBE, REFERENCE


def test_a_pseudonym_is_the_documented_hash_and_keeps_its_row(result, keyfile):
    digest = hmac.digest(keyfile.read_bytes().strip(), b"subject:person-005", "sha256")
    name, hidden = "s" + digest.hex()[:20], pseudonymize(result, keyfile)
    rows = {row["subject_id"]: row for row in hidden.subjects.to_pylist()}
    assert rows[name] == result.subjects.to_pylist()[5] | {"subject_id": name}
    assert hidden.watch_list.goats[0].subject_id == name
    assert list(rows) == sorted(rows)
    assert hidden.existence == result.existence
    assert pseudonymize(hidden, keyfile) == hidden


def test_no_output_holds_an_id_a_path_or_the_key(tmp_path, keyfile):
    scores = system()
    scores.loc[scores[REFERENCE] == "person-007", "score"] = -99.0
    scores.loc[:3, PROBE] = "PERSON-009"
    scores.to_csv(source := tmp_path / "confidential.csv", index=False)
    result = ms.audit(source, subject_pattern="(?i)person-.*", pseudonymize=keyfile)
    result.save(out := tmp_path / "out")
    result.to_csv(out / "subjects.csv")
    assert {"constant_subject", "similar_ids"} <= {f.kind for f in result.findings if f.subject_ids}
    outputs = [file.read_bytes() for file in out.iterdir()] + [str(result).encode()]
    for secret in ("person-", "confidential", tmp_path.name, "secret.key", "a-key-for-tests"):
        assert not any(secret.encode() in output.lower() for output in outputs)


def test_awkward_ids_leave_the_findings(keyfile):
    scores = awkward_system()
    scores.loc[scores[REFERENCE].isin([AWKWARD_IDS[4], AWKWARD_IDS[15]]), "score"] = -99.0
    findings = ms.audit(scores, pseudonymize=keyfile).findings
    (stuck,) = (finding for finding in findings if finding.kind == "constant_subject")
    names = sorted(map(namer(read_key(keyfile), "subject"), [AWKWARD_IDS[4], AWKWARD_IDS[15]]))
    assert f"('{names[0]}', '{names[1]}')" in stuck.message


def test_among_equals_the_pseudonyms_decide_who_is_listed(keyfile):
    scores = cross_match(90, genuine=2.0, impostor=1.0)
    scores.loc[(scores[PROBE] == scores[REFERENCE]) & (scores[PROBE] > "person-059"), "score"] = (
        np.nan
    )
    hidden = ms.audit(scores, pseudonymize=keyfile, polarity="similarity")
    rows = hidden.subjects.to_pylist()
    failed, scored = (
        [row["subject_id"] for row in rows if row["genuine_count"] == count] for count in (0, 1)
    )
    goats = [subject.subject_id for subject in hidden.watch_list.goats]
    assert goats == failed[:20] + scored[:20]
    assert [s.subject_id for s in hidden.watch_list.lambs] == sorted(failed + scored)[:20]
    first_failure = namer(read_key(keyfile), "subject")("person-060")
    assert not any(first_failure in finding.message for finding in hidden.findings)


@pytest.mark.parametrize(
    ("key", "message"),
    [(None, "cannot be read"), (b"short \n" + b" " * 20, "guessed"), (b"k" * 99_999, "too long")],
    ids=["missing", "short", "long"],
)
def test_a_bad_key_is_refused_before_the_scores_are_read(tmp_path, key, message):
    if key:
        (tmp_path / "key").write_bytes(key)
    with pytest.raises(ms.InputError, match=message):
        ms.audit(tmp_path / "absent.csv", pseudonymize=tmp_path / "key")
