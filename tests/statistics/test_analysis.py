"""Whole audits, for what a comparison with the reference cannot show."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

import menagerie_scale as ms
from menagerie_scale.findings import DOUBTS
from menagerie_scale.results.subject_table import COLUMNS
from tests.agreement import assert_agrees
from tests.score_tables import PROBE, REFERENCE, trials


def test_the_subject_table_has_described_columns_and_nulls_for_nan():
    table = ms.audit(trials(0)).subjects
    table.validate(full=True)
    roles = ("genuine", "impostor")
    by_point = [f"{role}_errors_at_1_in_{n}" for n in (10, 100) for role in roles]
    assert table.column_names == [*COLUMNS, *by_point]
    assert table.schema.field("animal").metadata == {b"description": COLUMNS["animal"].encode()}
    assert table["subject_id"].type == table["animal"].type == pa.string()
    assert table["genuine_mean"].null_count == 4
    for column in table.columns:
        assert not any(value != value for value in column.to_pylist())


def test_distances_give_the_same_animals_in_their_own_units():
    frame = trials(1)
    alike, apart = ms.audit(frame), ms.audit(frame.assign(score=10 - frame.score))
    for name in ("animal", "goat", "lamb", "wolf", "impostor_errors"):
        assert apart.subjects[name] == alike.subjects[name]
    assert apart.subjects["impostor_min"].to_numpy() == pytest.approx(
        10 - alike.subjects["impostor_max"].to_numpy()
    )
    assert apart.eer.threshold == pytest.approx(10 - alike.eer.threshold)
    assert apart.quartiles.genuine_cuts.low == pytest.approx(10 - alike.quartiles.genuine_cuts.low)
    assert apart.correlation.false_rejects.r == pytest.approx(alike.correlation.false_rejects.r)


def test_planted_animals_are_named_and_head_the_watch_list():
    frame = trials(2, rows=8000)
    genuine = frame[PROBE] == frame[REFERENCE]
    frame.loc[genuine & (frame[PROBE] == 10), "score"] -= 3
    frame.loc[genuine & (frame[PROBE] == 11), "score"] = np.nan
    frame.loc[~genuine & (frame[REFERENCE] == 12), "score"] += 3
    frame.loc[~genuine & (frame[PROBE] == 13), "score"] += 3
    watched = ms.audit(frame).watch_list
    heads = *watched.goats[:2], watched.lambs[0], watched.wolves[0]
    assert [(subject.subject_id, subject.named) for subject in heads] == [
        ("11", False),
        ("10", True),
        ("12", True),
        ("13", True),
    ]


def test_the_binomial_fit_tells_a_binomial_from_a_long_tail():
    def fit(impostor):
        frame = pd.DataFrame(
            {PROBE: np.arange(len(impostor)) % 50, REFERENCE: 50, "score": impostor}
        )
        frame.loc[len(frame)] = 50, 50, 0.0
        return ms.audit(frame.astype({PROBE: int, REFERENCE: int}), polarity="distance")

    levels = (np.arange(100_000) + 0.5) / 100_000
    scores = stats.binom.ppf(levels, 100, 0.5) / 100
    exact = fit(scores).degrees_of_freedom.fit
    assert exact.trials == 100
    assert exact.largest_gap < 1e-4
    assert [tail.ratio for tail in exact.tail] == pytest.approx([1] * 4, rel=0.1)
    assert exact.tail[-1].score < exact.tail[0].score < 0.5

    scores[:100] = 0.2
    assert fit(scores).degrees_of_freedom.fit.tail[-1].ratio > 10


subject = st.integers(0, 5)
score = st.sampled_from([0.0, 0.25, 0.5, 1.0, 3.0, np.nan])


@settings(max_examples=30)
@given(
    rows=st.lists(st.tuples(subject, subject, score), max_size=40),
    polarity=st.sampled_from(["similarity", "distance"]),
    statistic=st.sampled_from(["mean", "errors", "extreme", "rank"]),
)
def test_tiny_tables_give_strict_json_that_agrees_with_the_reference(rows, polarity, statistic):
    frame = pd.DataFrame([(0, 0, 1.0), (0, 1, 0.5), *rows], columns=[PROBE, REFERENCE, "score"])
    options = {"polarity": polarity, "statistic": statistic, "identification": True}
    result = ms.audit(frame, **options, accept=DOUBTS)
    json.dumps(asdict(result.figures), allow_nan=False)
    assert_agrees(result, frame, **options)


def test_the_analysis_imports_neither_pandas_nor_scipy_stats():
    check = "import sys, menagerie_scale.api; print({'pandas', 'scipy.stats'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
