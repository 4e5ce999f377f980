"""Faults in the scores stop an audit, with advice that leads to the right answer."""

import re

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from benchmarks import doubts
from tests.score_tables import PROBE, REFERENCE


def stop(source, kind, **options):
    with pytest.raises(ms.InputError, match=f'accept="{kind}"') as stopped:
        ms.audit(source, **options)
    return stopped.value.command_message


def figures(result):
    return result.counts.genuine, result.counts.impostor, result.counts.subjects, result.eer.value


def sparse_list(seed=0, rows=3000):
    rng = np.random.default_rng(seed)
    probe = rng.integers(60, size=rows)
    reference = np.where(rng.random(rows) < 0.2, probe, (probe + rng.integers(1, 60, rows)) % 60)
    score = rng.normal(size=rows) + 3 * (probe == reference)
    return pd.DataFrame({PROBE: probe, REFERENCE: reference, "score": score})


def cosines(subjects=30, samples=3, dtype=np.float32):
    """Every sample against every sample, itself included."""
    rng = np.random.default_rng(1)
    subject = np.arange(subjects).repeat(samples)
    vectors = rng.normal(size=(subjects, 64))[subject] + 1.2 * rng.normal(size=(len(subject), 64))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(dtype)
    one, other = np.indices((len(subject),) * 2).reshape(2, -1)
    score = (vectors @ vectors.T).ravel().astype(np.float32)
    return (
        pd.DataFrame({PROBE: subject[one], REFERENCE: subject[other], "score": score}),
        one,
        other,
    )


@pytest.mark.parametrize("seed", range(40))
def test_sound_trials_are_not_stopped(seed):
    assert doubts.doubts(doubts.system(seed).table()) == []


@pytest.mark.parametrize("fault", doubts.FAULTS)
@pytest.mark.parametrize("seed", range(5))
def test_planted_faults_are_stopped(fault, seed):
    plant, kinds = doubts.FAULTS[fault]
    assert kinds.intersection(doubts.doubts(plant(seed)))


@pytest.mark.parametrize(
    ("scale", "markers"),
    [
        (lambda z: 0.5 + z / 20, [0]),
        (lambda z: 0.6 - z / 20, [-1]),
        (lambda z: 0.6 - z / 20, [0]),
        (lambda z: 0.6 - z / 20, [999, -1]),
        (lambda z: (10 * z).clip(lower=0), [-1, -2, -3]),
        (lambda z: (10 * z).clip(lower=0).round(), [-1]),
        (lambda z: 4 * z, [-1]),
        (lambda z: z / 10, [0]),
        (lambda z: 0.46 - z / 30, [0.5]),
        (lambda z: 0.5 + z / 20, [-0.5]),
        (lambda z: 50 + 8 * z, list(range(-12, 0))),
        (lambda z: z, [float(np.finfo(np.float32).min)]),
    ],
)
def test_failure_markers(scale, markers, shrink_plan):
    shrink_plan(1000)
    frame, rng = sparse_list(), np.random.default_rng(1)
    has_failed = rng.random(len(frame)) < 0.04
    frame["score"] = scale(frame.score)
    marked = frame.assign(score=frame.score.mask(has_failed, rng.choice(markers, len(frame))))
    advised = re.findall(r"--missing-score ([-+.\de]+)", stop(marked, "outlying_score"))
    assert sorted(map(float, advised)) == sorted(markers)
    assert figures(ms.audit(marked, missing_score=advised)) == figures(ms.audit(frame[~has_failed]))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("as_distance", [False, True])
@pytest.mark.parametrize("layout", ["square", "triangle", "gallery among the probes"])
def test_inexact_self_comparisons(layout, as_distance, dtype):
    frame, one, other = cosines(dtype=dtype)
    if as_distance:
        frame["score"] = 1 - frame.score
    kept = {"square": one >= 0, "triangle": one <= other}.get(layout, other % 3 == 0)
    message = stop(frame[kept], "(genuine_at_best|hidden_self_comparisons)")
    mended = ms.audit(frame[kept], self_scores=re.search(r"--self-scores '(.*?)'", message)[1])
    assert figures(mended) == figures(ms.audit(frame[kept & (one != other)]))
    assert mended.counts.self_comparisons == np.count_nonzero(kept & (one == other))


def test_the_advice_is_exact_where_the_profile_skips_rows(shrink_plan):
    shrink_plan(5000)
    rng = np.random.default_rng(0)
    frame = sparse_list(rows=60_000)
    own = pd.DataFrame({PROBE: np.arange(3000) % 60, "score": rng.uniform(20, 30, 3000)})
    both = pd.concat([frame, own.assign(**{REFERENCE: own[PROBE]})])
    message = stop(both, "hidden_self_comparisons")
    assert f"(3,000) are from {own.score.min():.7g}" in message
    assert f"next best is {frame.score.max():.7g}" in message


@pytest.mark.parametrize("is_triangle", [False, True])
def test_a_diagonal_that_hides_among_the_other_genuine_scores(is_triangle):
    frame, one, other = cosines()
    frame.loc[one == other, "score"] = np.linspace(0.4, 0.7, 90, dtype=np.float32)
    kept = frame[one <= other] if is_triangle else frame
    assert "--probe-sample" in stop(kept, "hidden_self_comparisons")


def test_self_comparisons_among_saturated_scores_are_not_removed_by_score():
    frame, _, other = cosines(subjects=60)
    gallery = frame[other % 3 == 0]
    message = stop(gallery.assign(score=gallery.score.clip(upper=0.58)), "genuine_at_best")
    assert "--probe-sample" in message and "--self-scores" not in message


@pytest.mark.parametrize("steepness", [3, 5, 8])
def test_whole_confidences_that_pile_up_at_both_ends_are_sound(steepness):
    frame = sparse_list()
    score = frame.score + 3 * (frame[PROBE] == frame[REFERENCE])
    confidence = np.rint(100 / (1 + np.exp(-steepness * (score - 3))))
    assert ms.audit(frame.assign(score=confidence)).counts.rows == len(frame)


@pytest.mark.parametrize("searches", [1, 4])
def test_only_the_best_candidate_of_each_search(searches):
    subject = np.arange(200).repeat(searches)
    scores = np.random.default_rng(0).normal(size=(len(subject), 200))
    scores[np.arange(len(subject)), subject] += 3.5
    best = {PROBE: subject, REFERENCE: scores.argmax(axis=1), "score": scores.max(axis=1)}
    stop(best, "cut_lists")


def test_a_few_rows_of_a_second_matcher_are_not_taken_for_self_comparisons():
    frame = sparse_list(rows=40_000)
    frame.loc[37_000:, "score"] = 10 * frame.score + 50
    stop(frame, "mixed_matchers")


def test_file_names_with_no_genuine_row_get_a_pattern():
    frame, one, other = cosines()
    names = np.array([f"{at // 3}_{at % 3}.png" for at in range(90)])
    named = frame.assign(**{PROBE: names[one], REFERENCE: names[other], "score": -frame.score})
    for source in (
        named[one < other],
        ms.matrix(frame.score.to_numpy().reshape(90, 90), names, names),
    ):
        with pytest.raises(ms.InputError, match="90 ids are 30 subjects"):
            ms.audit(source)


@pytest.mark.parametrize(
    "name",
    [
        "out/{subject}_{k}.xyt",
        "my_set/Ann_{subject}/Ann_{subject}_{k}.jpg",
        "0{subject}d{k}",
        r"c:\a\{subject}\{k}.png",
    ],
)
@pytest.mark.parametrize("references", [3, 1], ids=["all pairs", "gallery among the probes"])
def test_file_names_that_are_taken_for_subjects(name, references):
    frame, one, other = cosines()
    names = np.array([name.format(subject=100 + at // 3, k=at % 3) for at in range(90)])
    kept = other % 3 < references
    named = frame.assign(**{PROBE: names[one], REFERENCE: names[other]})[kept]
    message = stop(named, "hidden_self_comparisons")
    assert "90 ids are 30 subjects" in message
    mended = ms.audit(named, subject_pattern=re.search(r"--subject-pattern '(.*?)'", message)[1])
    assert figures(mended) == figures(ms.audit(frame[kept & (one != other)]))


def test_a_flawless_matcher_of_fingers_is_not_taken_for_file_names():
    names = [f"{person}_{hand}" for person in range(20) for hand in "LR"]
    scores = np.random.default_rng(0).normal(size=(40, 40)) + 12 * np.eye(40)
    assert ms.audit(ms.matrix(scores, probes=names, references=names)).eer.value == 0


def test_a_matrix_whose_low_scores_are_left_empty():
    scores = np.random.default_rng(0).normal(size=(80, 80)) + 4 * np.eye(80)
    ids = np.arange(80)
    assert "1.0" in stop(
        ms.matrix(np.where(scores < 1, np.nan, scores), probes=ids, references=ids), "cut_lists"
    )


@pytest.mark.parametrize("other", [lambda z: 50 + 5 * z, lambda z: -z - 2])
def test_two_matchers_that_no_column_tells_apart(other):
    second = sparse_list(1, 2000)
    both = pd.concat([sparse_list(), second.assign(score=other(second.score))])
    stop(both, "mixed_matchers", polarity="similarity")


@pytest.mark.parametrize(
    ("name", "sign", "polarity"),
    [("similarity", -1, "distance"), ("cosineDistance", 1, "similarity")],
)
def test_a_column_whose_name_contradicts_its_scores(name, sign, polarity, tmp_path):
    frame = sparse_list()
    named = frame.assign(score=sign * frame.score).rename(columns={"score": name})
    ms.import_scores(named, score=name, output=tmp_path / "dataset")
    for source, options in ((named, {"score": name}), (tmp_path / "dataset", {})):
        with pytest.raises(ms.InputError, match=f'polarity="{polarity}"'):
            ms.audit(source, **options)
        assert ms.audit(source, polarity=polarity, **options).eer.value == ms.audit(frame).eer.value
    honest = named.rename(columns={name: f"negated_{name}"})
    assert ms.audit(honest, score=f"negated_{name}").polarity == polarity


def test_an_accepted_doubt_is_recorded_and_shown(tmp_path):
    frame = sparse_list()
    frame.loc[::50, "score"] = -999
    with pytest.raises(ms.InputError, match="outlying_score"):
        ms.subject_stats(frame)
    with pytest.raises(ms.InputError, match="give the kind that the audit named"):
        ms.audit(frame, accept="everything")
    ms.audit(frame, accept="outlying-score").save(tmp_path)
    assert ms.load(tmp_path).provenance.options == {"accept": ["outlying_score"]}
    assert "(<code>--accept</code> outlying_score)" in (tmp_path / "report.html").read_text()
