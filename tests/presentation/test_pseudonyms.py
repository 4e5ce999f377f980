import hmac
import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

import menagerie_scale as ms
from menagerie_scale.findings import DOUBTS
from menagerie_scale.results import pseudonyms
from menagerie_scale.results.keys import namer, read_key
from menagerie_scale.results.pseudonyms import WITHHELD, pseudonymize, renamed
from menagerie_scale.text import Prose, SampleId, SubjectId
from menagerie_scale.tools.compare.comparing import compare
from tests.presentation.systems import (
    AWKWARD_IDS,
    awkward_system,
    cross_match,
    system,
    with_glasses,
)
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
    scores, groups = with_glasses()
    scores = scores.reset_index(drop=True)
    groups.to_csv(table := tmp_path / "confidential-groups.csv", index=False)
    scores.loc[scores[REFERENCE] == "person-007", "score"] = -99.0
    scores.loc[:3, PROBE] = "PERSON-009"
    scores.to_csv(source := tmp_path / "confidential.csv", index=False)
    options = {"groups": table, "by": ["Glasses"], "sample_effects": True}
    result = ms.audit(
        source, **options, subject_pattern="(?i)person-.*", pseudonymize=keyfile, accept=DOUBTS
    )
    assert result.suspects.genuine_comparisons[0].probe_sample_id.startswith("x")
    result.save(out := tmp_path / "out")
    result.to_csv(out / "subjects.csv")
    assert {"constant_subject", "similar_ids"} <= {f.kind for f in result.findings if f.subject_ids}
    outputs = [file.read_bytes() for file in out.iterdir()] + [str(result).encode()]
    for secret in (
        "person-",
        "capture-",
        "confidential",
        tmp_path.name,
        "secret.key",
        "a-key-for-tests",
    ):
        assert not any(secret.encode() in output.lower() for output in outputs)


def test_awkward_ids_leave_the_findings(keyfile):
    scores = awkward_system()
    scores.loc[scores[REFERENCE].isin([AWKWARD_IDS[4], AWKWARD_IDS[15]]), "score"] = -99.0
    findings = ms.audit(scores, pseudonymize=keyfile, accept=DOUBTS).findings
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


def test_a_suspect_pair_keeps_each_subjects_own_figures(explained, keyfile):
    hidden = pseudonymize(explained, keyfile)
    rows = {row["subject_id"]: row for row in hidden.subjects.to_pylist()}
    assert len(hidden.suspects.impostor_pairs) > 90
    for pair in hidden.suspects.impostor_pairs:
        assert pair.subject_id < pair.other_subject_id
        assert pair.genuine_mean == rows[pair.subject_id]["genuine_mean"]
        errors = pair.false_matches + pair.other_false_matches_with_others
        assert errors == rows[pair.other_subject_id]["impostor_errors"]
    assert hidden.groups == explained.groups
    assert rows[namer(read_key(keyfile), "subject")("person-008")]["group_Glasses"] == "yes"


@pytest.mark.parametrize("kind", ["float64", "integers", "heavy ties"])
def test_the_order_of_the_real_ids_leaves_no_trace(kind, keyfile, monkeypatch):
    """Two audits, of ids that sort in opposite orders but hash alike, give the same lists."""
    monkeypatch.setattr(
        pseudonyms, "namer", lambda *key: lambda text: namer(*key)(text.partition("|")[2])
    )
    scores, audits = system(60, kind, samples=5), []
    for sign in (1, -1):
        ids = {
            name: [f"{50_000 + sign * int(text.split('-')[1])}|{text}" for text in scores[name]]
            for name in scores.columns.drop("score")
        }
        audits.append(
            ms.audit(
                scores.assign(**ids),
                sample_effects=True,
                sample_ids="separate",
                pseudonymize=keyfile,
            )
        )
    first, second = (
        re.findall(r'"[sx][0-9a-f]{20}"', json.dumps(audit.to_dict())) for audit in audits
    )
    assert len(first) > 500 and first == second


def test_a_list_that_is_all_one_tie_is_withheld_with_a_word(keyfile):
    hidden = ms.audit(cross_match(20, 2.0, 1.0), pseudonymize=keyfile, polarity="similarity")
    assert hidden.suspects.impostor_pairs == ()
    assert len(hidden.suspects.genuine_comparisons) == 20
    assert "most alike pairs of subjects ties" in hidden.findings[-1].message


def test_two_audits_under_one_key_join(result, distances, keyfile, tmp_path):
    for name, audit in (("a", result), ("b", distances)):
        pseudonymize(audit, keyfile).save(tmp_path / name, report=False)
    (pair,) = compare(tmp_path / "a", tmp_path / "b").pairs
    assert pair.shared_subjects == 120
    assert pair.animals["worms"].both == result.quartiles.worms.observed > 0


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


@dataclass(frozen=True)
class NewFigures:
    twin: SubjectId
    captures: tuple[SampleId, ...]
    rates: dict[SubjectId, float]
    reason: Prose
    unmarked: str
    unmarked_keys: dict[str, float]
    untyped: Any


def test_a_new_field_leaks_no_id_whatever_its_name():
    namers = {"subject": lambda text: f"s{len(text)}", "sample": lambda text: f"x{len(text)}"}
    figures = NewFigures("ann", ("ann 10", "b"), {"ann": 0.5}, "Why.", "ann", {"ann": 1}, ["ann"])
    assert renamed(figures, NewFigures, namers) == NewFigures(
        "s3", ("x1", "x6"), {"s3": 0.5}, "Why.", WITHHELD, {}, WITHHELD
    )


def test_a_new_column_of_text_is_left_out(result, keyfile):
    subjects = result.subjects.append_column("twin", result.subjects["subject_id"])
    hidden = pseudonymize(ms.AuditResult(result.figures, subjects, result.provenance), keyfile)
    assert hidden.subjects.column_names == result.subjects.column_names


def test_every_text_of_an_audit_is_marked(explained, keyfile):
    assert WITHHELD not in json.dumps(pseudonymize(explained, keyfile).to_dict())


def test_a_stored_finding_has_no_template_and_loses_its_words(keyfile, tmp_path):
    scores = system()
    scores.loc[scores[REFERENCE] == "person-007", "score"] = -99.0
    ms.audit(scores, accept="constant_subject").save(tmp_path / "audit", report=False)
    (finding, *_) = pseudonymize(ms.load(tmp_path / "audit"), keyfile).findings
    assert finding.subject_ids == (namer(read_key(keyfile), "subject")("person-007"),)
    assert "constant_subject" in finding.message and "person-" not in finding.message
