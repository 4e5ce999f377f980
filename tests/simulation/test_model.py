"""The rows follow the documented model."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from menagerie_scale import InputError
from menagerie_scale.tools.simulate.designs import DESIGNS
from menagerie_scale.tools.simulate.options import ANIMALS, SimulationOptions
from menagerie_scale.tools.simulate.population import Population
from tests.simulation.helpers import simulate_in_memory

PROBE, REFERENCE = "probe_subject_id", "reference_subject_id"
SAMPLES = ["probe_sample_id", "reference_sample_id"]
ONE_OF_EACH = dict.fromkeys(ANIMALS.values(), 1)


def simulated(**options):
    scores, truth = (table.to_pandas() for table in simulate_in_memory(**options))
    return scores.assign(genuine=scores[PROBE] == scores[REFERENCE]), truth


def deviations(scores, separation=5):
    return (scores.score - 0.25) / 0.06 - separation * scores.genuine


def test_the_papers_baseline_has_its_distributions_and_uneven_counts():
    scores, truth = simulated(preset="paper")
    genuine, impostor = scores[scores.genuine], scores[~scores.genuine]
    assert stats.kstest(genuine.score, stats.beta(5, 1).cdf).pvalue > 0.001
    assert stats.kstest(impostor.score, stats.beta(2, 7).cdf).pvalue > 0.001
    counts = pd.concat([rows[PROBE].value_counts() for rows in (genuine, impostor)], axis=1)
    assert len(counts) == len(truth) == 300
    assert (counts.quantile(0.95) > 3 * counts.quantile(0.05)).all()
    assert abs(counts.corr().iloc[0, 1]) < 0.2
    assert truth.planted.isna().all()
    assert not truth.filter(like="shift").to_numpy().any()


@pytest.mark.parametrize(
    "layout",
    [
        {"rows": 100_000, "genuine_share": 0.3},
        {"design": "cross-match"},
        {"design": "all-pairs", "samples": 9},
    ],
)
def test_scores_less_the_truth_are_standard_normal_noise(layout):
    scores, truth = simulated(subjects=60, subject_effect=0.5, **ONE_OF_EACH, **layout)
    probe, reference = (truth.iloc[scores[role]].reset_index() for role in (PROBE, REFERENCE))
    impostor_shift = probe.as_probe_shift + reference.as_reference_shift
    noise = deviations(scores) - probe.genuine_shift.where(scores.genuine, impostor_shift)
    for _, of_class in noise.groupby(scores.genuine):
        assert stats.kstest(of_class, "norm").pvalue > 0.001


def test_each_animal_is_planted_so_many_times_and_in_its_direction():
    counts = dict(zip(ANIMALS.values(), range(1, 8), strict=True))
    _, truth = simulated(subjects=28, rows=1, animal_effect=3, **counts)
    assert truth.planted.value_counts().rename(ANIMALS).to_dict() == counts
    assert {row[1:] for row in truth.itertuples(index=False)} == {
        ("goat", -3, 0, 0),
        ("lamb", 0, 3, 0),
        ("wolf", 0, 0, 3),
        ("worm", -1, 1, 1),
        ("dove", 1, -1, -1),
        ("chameleon", 1, 1, 1),
        ("phantom", -1, -1, -1),
    }


def test_subject_effects_are_normal_and_unrelated():
    shifts = simulated(subjects=20_000, rows=1, subject_effect=0.5)[1].filter(like="shift")
    assert stats.kstest(shifts.to_numpy().ravel()[:5000] / 0.5, "norm").pvalue > 0.001
    np.testing.assert_allclose(shifts.corr(), np.eye(3), atol=0.03)
    assert abs(shifts.genuine_shift.autocorr()) < 0.03


def test_sample_effects_belong_to_samples_and_not_to_subjects():
    scores, _ = simulated(subjects=100, design="cross-match", sample_effect=0.7, sample_ids=True)
    impostor = scores[~scores.genuine]
    means = deviations(impostor).groupby([impostor[PROBE], impostor.probe_sample_id]).mean()
    assert means.std() == pytest.approx(0.7, rel=0.1)
    assert means.groupby(PROBE).mean().std() == pytest.approx(0.7 / 2, rel=0.2)
    assert deviations(scores[scores.genuine]).var() == pytest.approx(1 + 2 * 0.49, rel=0.15)


def test_shifts_keep_beta_scores_between_zero_and_one():
    scores, truth = simulated(preset="paper", goats=1)
    means = scores[scores.genuine].groupby(PROBE).score.mean()
    assert scores.score.between(0, 1).all()
    assert truth.planted[means.idxmin()] == "goat"


@pytest.mark.parametrize("imbalance", [1, 1000])
def test_the_genuine_share_holds_even_with_two_subjects(imbalance):
    scores, _ = simulated(subjects=2, rows=50_000, genuine_share=0.1, imbalance=imbalance)
    assert scores.genuine.mean() == pytest.approx(0.1, abs=0.005)


def test_a_cross_match_has_every_probe_against_every_reference():
    scores, _ = simulated(design="cross-match", subjects=70, samples=3, sample_ids=True)
    probes, references = (set(scores[column]) for column in SAMPLES)
    assert len(probes) == len(references) == 210
    assert not probes & references
    assert len(scores) == len(scores.drop_duplicates(SAMPLES)) == 210**2
    assert scores.genuine.sum() == 70 * 9


def test_all_pairs_has_each_pair_once():
    scores, _ = simulated(design="all-pairs", subjects=100, samples=3, sample_ids=True)
    samples = sorted(set(scores[SAMPLES].to_numpy().ravel()))
    pairs = sorted(zip(scores.reference_sample_id, scores.probe_sample_id, strict=True))
    assert len(samples) == 300
    assert pairs == list(itertools.combinations(samples, 2))


def test_all_pairs_is_exact_trillions_of_rows_in():
    options = SimulationOptions(design="all-pairs", subjects=10**6)
    rows = range(options.total_rows)[-4_000_000:][:2]
    sides = DESIGNS["all-pairs"](Population(options), rows, None)
    probes, references = (list(4 * side.subject + side.sample) for side in sides)
    assert (probes, references) == ([3_999_998, 3_999_999], [3_999_997, 0])


def test_types_and_polarity_change_only_the_form():
    common = {"rows": 500, "subjects": 120, "samples": 6, "sample_ids": True}
    plain, _ = simulated(score_type="float64", **common)
    other, truth = simulated(score_type="integer", id_type="string", polarity="distance", **common)
    assert (other.score == np.rint(1000 * (1 - plain.score))).all()
    assert list(other[PROBE]) == [f"S{subject:03d}" for subject in plain[PROBE]]
    samples = [f"S{number // 12:03d}/{number % 12:02d}" for number in plain.reference_sample_id]
    assert list(other.reference_sample_id) == samples
    assert set(other[PROBE]) <= set(truth.subject_id)
    assert simulate_in_memory(rows=1)[0].schema.types == [pa.int32(), pa.int32(), pa.float32()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subjects": 1}, "subjects=1: give a whole number from 2"),
        ({"rows": "many"}, "rows='many'"),
        ({"seed": -1}, "seed=-1"),
        ({"genuine_share": 5}, "genuine_share=5: give a number from 0 to 1"),
        ({"preset": "zoo"}, "choose from paper, demo"),
        ({"subject": 5}, "Did you mean subjects"),
        ({"preset": "demo", "subjects": 50}, "do not fit among 50 subjects"),
        ({"design": "cross-match", "rows": 5}, '`rows` has no effect with design="cross-match"'),
        ({"preset": "paper", "separation": 2}, 'no effect with distribution="beta"'),
        ({"design": "all-pairs", "samples": 1}, "no genuine pair"),
        ({"design": "cross-match", "subjects": 10**9}, "Lower `subjects` or `samples`"),
        ({"rows": 5, "files": 6}, "files=6: give at most 5"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        simulate_in_memory(**options)
