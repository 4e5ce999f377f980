"""Audits of real public scores give the answers that were worked out for them independently."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import menagerie_scale as ms
from tests.agreement import assert_agrees
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE


def words(path, names):
    text = {name: str for name in names if not name.startswith("score")}
    return pd.read_csv(path, sep=r"\s+", names=names, dtype=text)


def bob(path):
    frame = words(path, [REFERENCE, PROBE, PROBE_SAMPLE, "score"])
    return frame[frame[PROBE] != "attack"]


def xm2vts(folder):
    names = [PROBE, REFERENCE, "score3", "score4"]
    rows = pd.concat([words(folder / name, names) for name in ("gen.scores", "imp.scores")])
    return rows[[PROBE, REFERENCE]].assign(score=rows.score4)


def keystrokes(path):
    table = pd.read_csv(path)
    first, second = table.user.to_numpy()[np.stack(np.triu_indices(len(table), 1))]
    distances = pdist(table.filter(regex=r"^\d+$"), "cityblock")
    return pd.DataFrame({PROBE: first, REFERENCE: second, "score": distances})


XM2VTS = {"probe": 1, "reference": 2}

# The options that each case needs. Its name starts with the path.
CASES = {
    "voxceleb1-h/scores.csv.gz": {
        "probe": "com_file",
        "reference": "ref_file",
        "score": "sc",
        "subject_pattern": "^[^/]+",
    },
    "bssr1/face-C.csv": {},
    "bssr1/face-C.csv, -1 as missing": {"missing_score": -1},
    "bssr1/face-G.csv": {},
    "bssr1/finger-left.csv": {},
    "xm2vts, column 3": XM2VTS | {"score": 3},
    "xm2vts, column 4": XM2VTS | {"score": 4},
    "vera/nom-scores-dev": {},
    "bob/dev-4col.txt": {},
    "bob/scores-cmc-4col.txt": {},
    "bob/scores-nonorm-dev": {},
    "replay/scores-train-1": {},
    "megaface/embeddings.csv, euclidean": {"subject": "labels", "metric": "euclidean"},
    "keystroke/keypad_features.csv, manhattan": {"subject": "user", "metric": "manhattan"},
}


def leaves(tree, path=()):
    if not isinstance(tree, dict | list | tuple):
        return {path: tree}
    branches = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {at: leaf for key, sub in branches for at, leaf in leaves(sub, (*path, key)).items()}


def assert_matches(figures, answers):
    found, counts, det = leaves(figures), figures["counts"], figures["det"]
    # The answers list three targets even where there are too few scores for an operating point.
    for index in range(len(figures["operating_points"]), 3):
        step = 20 * (index + 1)
        point = {
            "target_fmr": det["target_fmr"][step],
            "fmr": det["false_matches"][step] / counts["impostor"],
            "fnmr": det["false_non_matches"][step] / counts["genuine"],
        }
        assert point["target_fmr"] * counts["impostor"] < 3
        found |= leaves(point, ("operating_points", index))
    for path, answer in leaves(answers).items():
        wanted = pytest.approx(answer, rel=1e-6) if isinstance(answer, float) else answer
        assert found[path] == wanted, path


def findings(result):
    return {finding.kind: finding for finding in result.findings}


def test_every_answer_has_a_case(expected):
    assert expected.keys() == CASES.keys()


@pytest.mark.parametrize("case", CASES)
def test_answers(shared_data, expected, case):
    result = ms.audit(shared_data / case.split(",")[0], **CASES[case], accept="constant_subject")
    assert_matches(asdict(result.figures), expected[case])
    # Sound data raises no alarm.
    alarms = [finding.kind for finding in result.findings if finding.changes_answer]
    assert alarms == (["constant_subject"] if case == "bssr1/face-C.csv" else [])


@pytest.mark.parametrize(
    ("path", "read"),
    [
        ("xm2vts", xm2vts),
        ("vera/nom-scores-dev", bob),
        ("bob/dev-4col.txt", bob),
        ("bob/scores-nonorm-dev", bob),
        ("replay/scores-train-1", bob),
        ("keystroke/keypad_features.csv", keystrokes),
    ],
)
@pytest.mark.sampled
def test_the_reference_agrees_on_every_other_figure(shared_data, path, read):
    frame, symmetric = read(shared_data / path), read is keystrokes
    assert_agrees(ms.audit(frame, symmetric=symmetric), frame, symmetric=symmetric)


def test_the_cmc_is_bobs(shared_data):
    result = ms.audit(shared_data / "bob/scores-cmc-4col.txt", identification=True)
    assert result.identification.cmc == (0.76, 0.89, 0.96, 0.98, 1)


def test_a_column_of_failure_markers_is_found(shared_data):
    path = shared_data / "bssr1/face-C.csv"
    square, result = pd.read_csv(path, index_col=0), ms.audit(path, accept="constant_subject")
    assert result.findings[0].subject_ids == tuple(square.columns[(square == -1).all()])
    assert "--missing-score -1:" in result.findings[0].message
    correlations = [
        r.correlation.false_accepts.r for r in (result, ms.audit(path, missing_score=-1))
    ]
    assert correlations == pytest.approx([0.23, 0.82], abs=0.005)


def test_hidden_self_comparisons_are_found_and_the_advice_works(shared_data):
    path = shared_data / "vera/full-scores-dev.gz"
    with pytest.raises(ms.InputError, match=r"self_scores='>=0\.4'"):
        ms.audit(path)
    result = ms.audit(path, accept="genuine_at_best")
    assert findings(result)["genuine_at_best"].changes_answer
    assert result.eer.value == pytest.approx(0.0125, abs=5e-5)

    mended = ms.audit(path, self_scores=">=0.4")
    assert (mended.counts.self_comparisons, mended.counts.missing_genuine) == (440, 0)
    assert mended.eer.value == pytest.approx(0.0205, abs=5e-5)
    # What is left is one pair a finger, compared both ways.
    assert "genuine_twins" in findings(mended)
    for goats in (result.existence.goats, mended.existence.goats):
        assert (goats.verdict, goats.named) == ("untestable", 0)


@pytest.mark.parametrize("trials", [266, 532])
def test_degrees_of_freedom_say_nothing_about_error_rates(trials):
    """The second paper's limiting case: both classes are the same binomial."""
    scores = np.random.default_rng(trials).binomial(trials, 0.499, 50_000) / trials
    subjects = np.arange(len(scores)) % 100
    genuine = pd.DataFrame({PROBE: subjects, REFERENCE: subjects, "score": scores})
    impostor = genuine.assign(**{REFERENCE: (subjects + 1) % 100})
    result = ms.audit(pd.concat([genuine, impostor]), polarity="distance")

    assert result.eer.value == 0.5
    assert result.degrees_of_freedom.n == pytest.approx(trials, rel=0.02)
    assert result.degrees_of_freedom.p == pytest.approx(0.499, abs=0.001)
    assert list(asdict(result.separation).values()) == pytest.approx([0, 0, 0], abs=1e-9)
