"""Parts that do not belong together stop an audit, with advice that mends it. Conditions do not."""

import ast
import re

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
        status="ok",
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
