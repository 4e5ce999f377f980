"""Parts that do not belong together stop an audit, with advice that mends it. Conditions do not."""

import ast
import re
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from menagerie_scale.findings import DOUBTS
from tests.score_tables import PROBE, REFERENCE
from tests.sources.helpers import assert_same_audit, refused
from tests.sources.test_dask_frames import counted

KINDS = {"mixed_matchers", "mixed_instances", "key_as_scores", "failure_code"}


def matcher(seed=0, rows=1200, subjects=60, genuine=0.2, pairs_seed=None):
    rng = np.random.default_rng(seed if pairs_seed is None else pairs_seed)
    probe, other = rng.integers(0, subjects, (2, rows))
    reference = np.where(rng.random(rows) < genuine, probe, other)
    scores = np.random.default_rng([seed, 1]).normal(size=rows) + 3 * (probe == reference)
    return pd.DataFrame({PROBE: probe, REFERENCE: reference, "score": scores.round(6)})


def rescored(frame, change):
    return frame.assign(score=change(frame.score))


def doubt(kind, *sources, **options):
    with pytest.raises(ms.InputError, match=kind) as stop:
        ms.audit(*sources, **options)
    return stop.value.command_message


def advised(message):
    """The options that a message gives, as keywords."""
    options = {}
    for flag, value in re.findall(r"--(where|instance|missing-score) ('.*?'|[-\d.]*\d)", message):
        options.setdefault(flag.replace("-", "_"), []).append(ast.literal_eval(value))
    return {name: values[0] if name == "instance" else values for name, values in options.items()}


def named_files(message):
    return ast.literal_eval("[" + re.search(r"name only (.*?')\. ", message)[1] + "]")


def written(folder, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return folder


OTHER_MATCHERS = {
    "another scale": lambda scores: 50 + 10 * scores,
    "the opposite polarity": lambda scores: -scores,
    "a distance": lambda scores: 3 - scores,
    "an offset": lambda scores: scores + 3,
    "a smaller offset": lambda scores: scores + 2,
    "a multiple": lambda scores: 10 * scores,
    "probabilities": lambda scores: 1 / (1 + np.exp(2 - scores)),
}


@pytest.mark.parametrize("change", OTHER_MATCHERS.values(), ids=OTHER_MATCHERS)
def test_two_matchers_in_a_table_or_a_folder(change, tmp_path):
    first, second = matcher(0), rescored(matcher(1), change)
    both = pd.concat([first.assign(run="a 1"), second.assign(run="b")], ignore_index=True)
    message = doubt("mixed_matchers", both)
    assert_same_audit(ms.audit(both, **advised(message)), ms.audit(first))
    message = doubt("mixed_matchers", written(tmp_path, a=first, b=second))
    assert named_files(message) == [str(tmp_path / "a.csv")]
    with refused("Two matchers"):
        ms.import_scores(both, output=tmp_path / "set")


@pytest.mark.parametrize("container", ["csv", "csv.gz", "parquet", "pandas", "dask"])
def test_a_second_matcher_is_found_at_the_end_of_a_longer_table(container, tmp_path):
    second = rescored(matcher(1, 40_000), OTHER_MATCHERS["another scale"])
    source = pd.concat([matcher(0, 160_000).assign(run=1), second.assign(run=2)], ignore_index=True)
    path = tmp_path / f"s.{container}"
    if container == "dask":
        source = dd.from_pandas(source, npartitions=1)
    elif container != "pandas":
        (source.to_parquet if container == "parquet" else source.to_csv)(path, index=False)
        source = path
    messages = {doubt("mixed_matchers", source, workers=workers) for workers in (1, 2)}
    assert [advised(message) for message in messages] == [{"where": ["run == 1"]}]


def test_hive_keys_and_headerless_columns_are_named(tmp_path):
    first, second = matcher(0), rescored(matcher(1), np.negative)
    both = pd.concat([first.assign(run="a"), second.assign(run="b")], ignore_index=True)
    both.to_parquet(tmp_path / "hive", partition_cols=["run"])
    assert advised(doubt("mixed_matchers", tmp_path / "hive")) == {"where": ["run == a"]}
    both.to_csv(tmp_path / "s.txt", sep=" ", header=False, index=False)
    message = doubt("mixed_matchers", tmp_path / "s.txt", probe=1, reference=2, score=3)
    assert advised(message) == {"where": ["4 == a"]}


def test_two_matchers_as_matrices(tmp_path):
    for name, scale, offset in [("a", 1, 0), ("b", 10, 50)]:
        scores = np.random.default_rng(scale).normal(size=(30, 30)) + 3 * np.eye(30)
        ids = [f"s{number}" for number in range(30)]
        pd.DataFrame(offset + scale * scores, ids, ids).to_csv(tmp_path / f"{name}.csv")
    assert named_files(doubt("mixed_matchers", tmp_path)) == [str(tmp_path / "a.csv")]


def test_two_matchers_whose_classes_are_in_separate_files(tmp_path):
    for name, frame in [("a", matcher(0)), ("b", rescored(matcher(1), lambda s: 100 + 10 * s))]:
        is_genuine = frame[PROBE] == frame[REFERENCE]
        written(tmp_path, **{f"{name}-gen": frame[is_genuine], f"{name}-imp": frame[~is_genuine]})
    files = named_files(doubt("mixed_matchers", tmp_path))
    assert files == [str(tmp_path / name) for name in ("a-gen.csv", "a-imp.csv")]


def test_the_same_comparisons_under_two_matchers_of_one_scale(tmp_path):
    first, second = matcher(0, pairs_seed=5), matcher(1, pairs_seed=5)
    both = pd.concat([first.assign(algorithm="x"), second.assign(algorithm="y")])
    assert advised(doubt("mixed_matchers", both)) == {"where": ["algorithm == x"]}
    doubt("mixed_matchers", written(tmp_path, x=first, y=second))
    samples = {
        f"{side}_sample": [f"{side}{n}" for n in range(1200)] * 2 for side in ("probe", "ref")
    }
    doubt("mixed_matchers", both.rename(columns={"algorithm": "run"}).assign(**samples))
    assert not found_in(both.rename(columns={"algorithm": "session"}))


def test_an_accepted_doubt_is_recorded():
    both = pd.concat(
        [matcher(0).assign(run=1), rescored(matcher(1), lambda s: s + 3).assign(run=2)]
    )
    assert found_in(both) == {"mixed_matchers"}


def test_the_sample_computes_no_further_partition():
    lazy, computed = counted(matcher().assign(site=np.arange(1200) % 3))
    ms.audit(lazy)
    assert sorted(computed.values()) == [1] * 5 + [2] * 3


@pytest.mark.parametrize(
    "names", [("probe_finger", "gallery_finger"), ("eye2", "eye1"), ("x", "y")]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_two_fingers(names, sign):
    frame, rng = matcher(), np.random.default_rng(3)
    fingers = rng.choice([2, 7], (2, len(frame)))
    crossed = (frame[PROBE] == frame[REFERENCE]) & (fingers[0] != fingers[1])
    frame = frame.assign(
        score=sign * (frame.score - 2.8 * crossed), **dict(zip(names, fingers, strict=True))
    )
    counts = ms.audit(frame, **advised(doubt("mixed_instances", frame))).counts
    assert counts.genuine == (frame[PROBE] == frame[REFERENCE]).sum() - crossed.sum()
    assert counts.genuine + counts.impostor == len(frame) - crossed.sum()


@pytest.mark.parametrize("impostor", [0, -1])
def test_a_key_beside_its_scores_or_alone(impostor, tmp_path):
    scores = matcher()
    key = scores.assign(score=np.where(scores[PROBE] == scores[REFERENCE], 1, impostor))
    message = doubt("key_as_scores", written(tmp_path, key=key, scores=scores))
    assert named_files(message) == [str(tmp_path / "scores.csv")]
    doubt("key_as_scores", key)


def test_decisions_with_errors_are_no_key():
    assert not found_in(rescored(matcher(), lambda scores: (scores > 1.5).astype(int)))


@pytest.mark.parametrize("name", ["returnCode", "x"])
def test_failure_codes_within_the_range_of_the_scores(name):
    frame = matcher()
    codes = np.random.default_rng(4).choice([0, 7, 8], len(frame), p=[0.9, 0.05, 0.05])
    marked = frame.assign(score=np.choose(codes % 6, [frame.score, 0, 0.5]), **{name: codes})
    options = advised(doubt("failure_code", marked))
    assert options == {"missing_score": [0, 0.5]}
    counts = ms.audit(marked, **options).counts
    assert counts.missing_genuine + counts.missing_impostor == np.count_nonzero(codes)


def test_a_failure_code_whose_score_is_also_a_real_one():
    frame = rescored(matcher(), lambda scores: (10 * scores).round())
    failed = np.arange(len(frame)) % 20 == 0
    marked = frame.assign(score=np.where(failed, 0, frame.score), error=np.where(failed, "FTA", ""))
    options = advised(doubt("failure_code", marked))
    assert_same_audit(ms.audit(marked, **options), ms.audit(frame[~failed]))


def found_in(*sources):
    return KINDS & {finding.kind for finding in ms.audit(*sources, accept=list(DOUBTS)).findings}


def with_harmless_columns(frame, rng):
    """Conditions that move the scores, and columns that were derived from them."""
    is_genuine = frame[PROBE] == frame[REFERENCE]
    device, *poses = rng.integers(0, 3, (3, len(frame)))
    scores = frame.score + 0.6 * device - 1.2 * (is_genuine & (poses[0] != poses[1]))
    accepted = scores > rng.uniform(1, 3)
    return frame.assign(
        score=scores.clip(0, 4.5),
        device=device,
        probe_pose=poses[0],
        reference_pose=poses[1],
        mated=is_genuine,
        decision=accepted,
        correct=accepted == is_genuine,
        band=scores.clip(0, 4.5).round(),
        clipped=np.select([scores <= 0, scores >= 4.5], ["low", "high"], ""),
        probe_site=frame[PROBE] % 4,
        reference_site=frame[REFERENCE] % 4,
        status=np.select([accepted, scores > 1], ["match", "review"], "no match"),
        confidence=abs(scores - 1.8) > rng.uniform(0.5, 1.5),
        rank=scores.groupby(frame[PROBE]).rank(method="first", ascending=False),
        seconds=rng.random(len(frame)),
    )


@pytest.mark.parametrize("seed", range(4))
def test_harmless_columns_stop_nothing(seed):
    rng = np.random.default_rng(seed)
    frame = with_harmless_columns(matcher(seed, 4000), rng)
    assert not found_in(frame)
    assert not found_in(rescored(frame, lambda scores: rng.normal(scores, 0.001)))


@pytest.mark.parametrize("split", ["class", "probe", "score", "shuffled score"])
def test_one_matcher_in_many_files_stops_nothing(split, tmp_path):
    frame = matcher(0, 6000, 20)
    if split == "score":
        frame = frame.sort_values("score")
    by = {"class": frame[PROBE] == frame[REFERENCE], "probe": frame[PROBE]}
    groups = frame.groupby(by.get(split, frame.score.rank() // 1501))
    assert not found_in(written(tmp_path, **{f"part-{name}": rows for name, rows in groups}))


@pytest.mark.parametrize("odd", [(41, 42, 57), (0, 1, 2), range(1, 100, 3)])
def test_advice_places_the_files_that_the_sample_skipped(odd, tmp_path):
    frames = {f"p{n:02}": matcher(n, 300) for n in range(100)}
    good = pd.concat(frame for n, frame in enumerate(frames.values()) if n not in odd)
    for name in (f"p{n:02}" for n in odd):
        frames[name] = rescored(frames[name], OTHER_MATCHERS["another scale"])
    message = doubt("mixed_matchers", written(tmp_path, **frames))
    for path in ast.literal_eval("[" + re.search(r"move away (.*?')\. ", message)[1] + "]"):
        Path(path).unlink()
    assert_same_audit(ms.audit(tmp_path), ms.audit(good))


def test_a_column_that_names_matchers_has_a_lower_bar():
    both = pd.concat([matcher(0, 4000), rescored(matcher(1, 4000), lambda scores: scores + 1.5)])
    values = np.repeat(["a", "b"], 4000)
    assert found_in(both.assign(algorithm=values)) == {"mixed_matchers"}
    assert not found_in(both.assign(batch=values, device_model=values))


@pytest.mark.parametrize("scale", [np.positive, np.negative, np.exp])
@pytest.mark.parametrize(
    ("impostor", "genuine"), [(2.7, 0), (1, 1), (0, -2.5), (1.5, -1.5)], ids=str
)
def test_forgeries_and_conditions_are_no_matchers(impostor, genuine, scale):
    frame = matcher(0, 6000)
    is_genuine, is_moved = frame[PROBE] == frame[REFERENCE], frame.index % 2
    scores = frame.score + 1.5 * is_genuine + is_moved * np.where(is_genuine, genuine, impostor)
    assert not found_in(frame.assign(score=scale(scores), method=is_moved))


def two_eyes():
    """Each eye twice against each enrolled eye. A person's other eye is 1 SD above impostors."""
    probe, capture, reference = np.indices((40, 2, 40)).reshape(3, -1)
    means = np.where(probe == reference, 4, probe // 2 == reference // 2)
    scores = np.random.default_rng(0).normal(means)
    frame = pd.DataFrame({PROBE: probe // 2, REFERENCE: reference // 2, "score": scores})
    return frame, probe % 2, reference % 2, capture + 1


@pytest.mark.parametrize("words", [["L", "R"], ["left", "Right"], ["OS", "OD"]])
def test_eyes_that_are_somewhat_alike_and_spelled_in_two_ways(words):
    frame, one, other, _ = two_eyes()
    frame = frame.assign(eye1=np.take(["L", "R"], one), eye2=np.take(words, other))
    message = doubt("mixed_instances", frame)
    respelled = frame.replace({"eye2": dict(re.findall(r"'(\w+)' as '(\w+)'", message))})
    counts = ms.audit(respelled, **advised(message)).counts
    assert (counts.subjects, counts.genuine) == (40, 80)


@pytest.mark.parametrize("name", ["S{}_{}_{}.bmp", "db/S{}/{}/{}.png"])
def test_eyes_in_the_names_of_samples(name):
    frame, one, other, capture = two_eyes()
    frame[PROBE] = [*map(name.format, frame[PROBE], np.take(["L", "R"], one), capture)]
    frame[REFERENCE] = [*map(name.format, frame[REFERENCE], np.take(["L", "R"], other), 0 * one)]
    message = doubt("mixed_instances", frame, subject_pattern=r"S\d+")
    pattern = re.search("--subject-pattern '(.*?)'", message)[1]
    counts = ms.audit(frame, subject_pattern=pattern).counts
    assert (counts.subjects, counts.genuine) == (40, 80)


def test_failures_that_keep_a_stale_score():
    frame, rng = matcher(0, 6000), np.random.default_rng(2)
    status = rng.choice(["ok", "retried", "FAILED", "timeout"], 6000, p=[0.7, 0.2, 0.05, 0.05])
    failed = np.isin(status, ["FAILED", "timeout"])
    stale = frame.assign(score=frame.score.mask(failed, rng.normal(size=6000)))
    options = advised(doubt("failure_code", stale.assign(status=status)))
    assert_same_audit(ms.audit(stale.assign(status=status), **options), ms.audit(frame[~failed]))
    assert not found_in(stale.assign(lighting=status))


@pytest.mark.parametrize("name", ["rank", "k"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_column_of_ranks_shows_cut_lists(name, sign, tmp_path):
    rng = np.random.default_rng(0)
    probe, reference = np.indices((150, 150)).reshape(2, -1)
    is_mate = probe == reference
    scores = pd.Series(rng.normal(2.5 * is_mate))
    ranks = scores.groupby(probe).rank(ascending=False).astype(int)
    frame = pd.DataFrame({PROBE: probe, REFERENCE: reference, "score": sign * scores, name: ranks})
    for kept in (is_mate | (ranks <= 10), ranks <= rng.integers(3, 12, 150)[probe], ranks <= 40):
        message = doubt("cut_lists", written(tmp_path, s=frame[kept].sort_values("score")))
        assert f"column {name!r}" in message
    assert ms.audit(frame).counts.genuine == 150
    drawn = frame[is_mate | (rng.random(len(frame)) < 0.1)]
    ranked = drawn.assign(**{name: drawn[name].groupby(drawn[PROBE]).rank()})
    assert ms.audit(ranked).counts.genuine == 150
