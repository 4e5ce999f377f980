"""The figures equal the reference's, whatever the rows' order and however they were cut."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import menagerie_scale as ms
from menagerie_scale.analyses.identification import searching
from menagerie_scale.analyses.identification.rates import Outcomes
from menagerie_scale.engine import candidates
from menagerie_scale.engine.runs import RunWriter
from menagerie_scale.io.embeddings import tiles
from tests.agreement import assert_identifies
from tests.engine.test_cross_match import source_of, use_tiles, vectors_of
from tests.identification.searches import best_of, reference_of, searches_of, whole_scores
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE, write_parts

ASKED = {"threshold": 2.6, "project": [7, 6000]}


@pytest.fixture(scope="module")
def scores():
    return whole_scores()


@pytest.fixture(scope="module")
def whole(scores):
    return ms.identify(scores, **ASKED)


@pytest.mark.parametrize("seed", range(4))
def test_whole_scores_equal_the_reference(seed, shrink_plan, tmp_path):
    rng = np.random.default_rng(seed)
    frame = whole_scores(seed, 20, [12, 0][seed % 2], references=1 + seed // 2)
    frame["score"] = frame.score.round(1 + seed).mask(rng.random(len(frame)) < 0.03)
    frame.loc[frame[PROBE_SAMPLE] == 4, "score"] = np.nan
    sign, polarity = [(1, "similarity"), (-1, "distance")][seed // 2]
    frame["score"] *= sign
    frame = [frame, frame.sample(frac=1, random_state=0), frame.sort_values(REFERENCE)][seed % 3]
    shrink_plan(rows=600, batch_rows=330)
    folder = write_parts(frame, tmp_path / "scores", 3)
    result = ms.identify(folder, threshold=sign * 1.5, top=1 + seed, project=7, workers=1 + seed)
    wanted = reference_of(frame, polarity, 1 + seed)
    assert_identifies(result, wanted.figures(1.5))
    assert (result.kind, result.polarity, result.failed_searches) == ("whole", polarity, 1)
    assert result.projections[0].fpir == pytest.approx(wanted.fpir_in(7, 1.5))


def test_a_top_k_list_agrees_with_the_whole_scores(scores, whole):
    listed = ms.identify(best_of(scores, 8), enrolled=range(60), **ASKED)
    assert (listed.kind, listed.list_length, listed.cmc) == ("top-k", 8, whole.cmc[:8])
    for name in ("at_threshold", "operating_points", "open_set", "projections", "menagerie"):
        assert getattr(listed, name) == getattr(whole, name), name
    assert "beyond rank 8" in listed.left_out[-1]


def test_full_lists_give_only_a_lower_bound_on_selectivity(scores):
    listed = ms.identify(best_of(scores, 2), enrolled=range(60), threshold=1.0, project=600)
    whole = reference_of(scores).rates(1.0)
    assert listed.at_threshold.fpir == whole["fpir"]
    assert listed.at_threshold.selectivity < whole["selectivity"]
    assert listed.at_threshold.selectivity_is_lower_bound and listed.projections[0].is_lower_bound


def test_a_list_cut_at_a_score_agrees_from_that_score_up(scores, whole):
    sides = {"enrolled": range(60), "searches": searches_of(scores)}
    listed = ms.identify(scores[scores.score >= 2.6], **sides, **ASKED)
    assert (listed.kind, listed.cmc, listed.unmated_searches) == ("floor", (), 120)
    for name in ("threshold", "fpir", "fnir", "selectivity", "selectivity_is_lower_bound"):
        assert getattr(listed.at_threshold, name) == getattr(whole.at_threshold, name)
        assert getattr(listed.operating_points[0], name) == getattr(whole.operating_points[0], name)
    assert set(listed.open_set) < set(whole.open_set)
    assert [p.fpir for p in listed.projections] == [p.fpir for p in whole.projections]
    below = ms.identify(scores[scores.score >= 2.6], **sides, threshold=2)
    assert below.at_threshold is None and "lists lack" in below.left_out[0]
    rounded = scores.assign(score=(10 * scores.score).round())
    between = ms.identify(rounded[rounded.score > 20.5], **sides, threshold=20.5).at_threshold
    assert between.fpir == reference_of(rounded).rates(20.5)["fpir"]


def test_a_projection_is_in_proportion_and_says_what_it_cannot_show(whole):
    smaller, larger = whole.projections
    assert smaller.is_exact and not larger.is_exact
    assert larger.selectivity == pytest.approx(100 * whole.at_threshold.selectivity)
    assert whole.at_threshold.fpir < larger.fpir <= larger.fpir_interval[1] <= 1
    assert [each.threshold for each in larger.targets] == [None] * 4
    assert larger.targets[1].comparisons_needed == 30 * 6000 * 100


def test_a_projection_from_few_false_candidates_is_called_rough(scores):
    few, none = (ms.identify(scores, threshold=t, project=6000).projections[0] for t in (3.2, 50))
    assert few.fpir and "the projection is rough" in few.reason
    assert none.fpir is None and "there is no projection" in none.reason


def test_too_many_false_candidates_to_keep_change_no_count(scores, monkeypatch):
    monkeypatch.setattr(searching, "KEPT_CANDIDATES", 10)
    monkeypatch.setattr(candidates.Reading.__new__, "__defaults__", (10,))
    result = ms.identify(scores, threshold=0.5)
    assert_identifies(result, reference_of(scores).figures(0.5))
    shuffled = ms.identify(scores.sample(frac=1, random_state=1), threshold=0.5)
    assert shuffled.menagerie == result.menagerie and result.menagerie.lambs.threshold > 0.5


def test_each_pair_stored_once_lets_both_samples_search():
    source = ms.embeddings(**vectors_of(2, "cosine", count=40, people=10))
    frame = ms.read_scores(source).compute()
    assert_identifies(ms.identify(frame), reference_of(frame, symmetric=True).figures(None))
    own = frame.drop_duplicates(PROBE_SAMPLE).assign(score=1.0)
    own[[REFERENCE, REFERENCE_SAMPLE]] = own[[PROBE, PROBE_SAMPLE]]
    assert ms.identify(pd.concat([frame, own])).cmc == ms.identify(source).cmc


@pytest.mark.parametrize(("metric", "has_gallery"), [("cosine", True), ("hamming", False)])
def test_a_cross_match_stores_nothing_and_depends_on_no_tile(metric, has_gallery, monkeypatch):
    source = source_of(vectors_of(1, metric, people=50, width=12), metric, has_gallery)
    use_tiles(monkeypatch, 37, 16)
    frame = ms.read_scores(source).compute()
    monkeypatch.setattr(RunWriter, "add", None)
    result = ms.identify(source, threshold=0.3, workers=3)
    polarity = tiles.POLARITIES[metric]
    wanted = reference_of(frame, polarity, symmetric=not has_gallery, sample_ids="separate")
    assert_identifies(result, wanted.figures(wanted.sign * 0.3))
    use_tiles(monkeypatch, 2048, 512)
    other = ms.identify(source, threshold=0.3, workers=1)
    assert (other.cmc, other.menagerie.lambs.errors) == (result.cmc, result.menagerie.lambs.errors)


def test_mates_that_round_otherwise_beforehand_change_no_rank(monkeypatch):
    arrays = vectors_of(2, "cosine", width=4)
    source = source_of(arrays | {"vectors": np.sign(arrays["vectors"])}, "cosine", True)
    wanted, compare = ms.identify(source), tiles._Block.compare
    for error in (-3e-6, 3e-6):
        monkeypatch.setattr(tiles._Block, "compare", lambda *a, e=error: compare(*a) + e)
        assert ms.identify(source) == wanted


def test_planted_animals_and_a_double_enrolment_are_named():
    frame = whole_scores(3, gallery=150, strangers=50, searches=6, separation=7)
    is_mate = frame[PROBE] == frame[REFERENCE]
    frame.loc[(frame[REFERENCE] == 7) & ~is_mate, "score"] += 1.3
    frame.loc[(frame[PROBE] == 160), "score"] += 1.1
    frame.loc[(frame[PROBE] == 9) & is_mate, "score"] -= 7
    frame.loc[(frame[PROBE] == 170) & (frame[REFERENCE] == 3), "score"] += 8
    frame.loc[is_mate & (frame[PROBE_SAMPLE] % 97 == 0), "score"] = 0
    found = ms.identify(frame, threshold=3.1).menagerie
    named = [[a.subject_id for a in t.worst] for t in (found.lambs, found.wolves, found.goats)]
    assert named == [["7"], ["160"], ["9"]] and found.never_found == 1
    assert [pair.subject_ids for pair in found.same_person] == [("170", "3")]


def test_the_selectivity_of_few_subjects_with_wolves_among_them_is_covered():
    rng, subjects = np.random.default_rng(0), np.arange(25)
    searches, spread = Outcomes(np.zeros(25), subjects), 1.5
    samples = rng.poisson(3 * rng.lognormal(0, spread, (1000, 25)))
    low, high = np.transpose([searches.mean_interval(counts) for counts in samples])
    truth = 3 * np.exp(spread**2 / 2)
    assert ((low <= truth) & (truth <= high)).mean() > 0.92


def test_integers_and_their_texts_are_one_id():
    hashes = candidates.id_hashes
    assert (hashes(pa.array([7, 0, -12])) == hashes(pa.array(["7", "0", "-12"]))).all()
    assert len({*hashes(pa.array(["7", "07", "7a", "0", "-0", "00", "-", "-7"]))}) == 8
