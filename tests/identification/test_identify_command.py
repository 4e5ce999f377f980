"""What `identify` asks for and refuses, NIST's log, and the folder that it writes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from tests.identification.searches import best_of, reference_of, searches_of, whole_scores
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE

SCORES = whole_scores()
IS_MATE = SCORES[PROBE] == SCORES[REFERENCE]
ENROLLED = {"enrolled": range(60)}
FLOORED = SCORES[SCORES.score > 2]
NO_HITS = searches_of(SCORES[~SCORES[PROBE_SAMPLE].isin(FLOORED[PROBE_SAMPLE])])


def chosen_pairs(impostors):
    """A list for verification: each probe's mate, and some others at random."""
    mated = SCORES[SCORES[PROBE] < 60]
    is_mate = mated[PROBE] == mated[REFERENCE]
    place = mated[~is_mate].sample(frac=1, random_state=0).groupby(PROBE_SAMPLE).cumcount()
    return mated[is_mate | (place.reindex(mated.index) < impostors(mated[PROBE_SAMPLE]))]


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (best_of(SCORES, 5), {}, "who is enrolled"),
        (SCORES[SCORES.score > 2], ENROLLED, "the searches that found nothing"),
        (pd.concat([FLOORED, NO_HITS[:3]]), ENROLLED, "unclear_searches"),
        (SCORES, {"searches": searches_of(SCORES), "where": f"{PROBE} < 80"}, "60 searches of"),
        (pd.concat([FLOORED, NO_HITS.assign(score=3)]), ENROLLED, "is empty"),
        (chosen_pairs(lambda sample: 8 + sample % 3), ENROLLED, "not_searches"),
        (best_of(SCORES, 5), {"enrolled": range(50)}, "lacks 10 of 60 subjects"),
        (SCORES, {"searches": searches_of(SCORES)[1:]}, "lacks 1 of the 300 searches"),
        (SCORES.drop(columns=PROBE_SAMPLE), {}, "merged_searches"),
        (chosen_pairs(lambda sample: 8), ENROLLED, "not_searches"),
        (chosen_pairs(lambda sample: 1 + sample % 5), {}, "not_searches"),
        (SCORES[SCORES[PROBE] >= 60], {"polarity": "similarity"}, "no search is of a subject"),
        (SCORES.rename(columns={"score": "distance"}), {}, "named as a distance"),
        (SCORES.assign(score=SCORES.score.mask(SCORES.index % 601 == 5, 99)), {}, "outlying_score"),
        (SCORES.assign(score=SCORES.score.mask(IS_MATE, 9)), {}, "genuine_at_best"),
        (SCORES, {"require": "fpir<1%"}, "needs a threshold"),
        (SCORES, {"require": "eer<1%"}, "is for `menagerie audit`"),
    ],
)
def test_what_the_rows_cannot_show_is_asked_for_or_refused(scores, options, message):
    with pytest.raises(ms.InputError, match=message):
        ms.identify(scores, **options)


def test_an_audit_sends_lists_here_and_refuses_chosen_pairs():
    with pytest.raises(ms.InputError, match="menagerie identify"):
        ms.audit(best_of(SCORES, 5))
    with pytest.raises(ms.InputError, match="not_searches"):
        ms.audit(chosen_pairs(lambda sample: 8), identification=True)
    audited, alone = ms.audit(SCORES, identification=True).identification, ms.identify(SCORES)
    assert audited.at_threshold is None and audited.mated_probes == 180
    assert (audited.operating_points, audited.menagerie) == (
        alone.operating_points,
        alone.menagerie,
    )


@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_a_row_without_a_candidate_is_a_search_that_found_nothing(form, tmp_path):
    first = 123_456_789_000  # Beside a gap, pandas turns these ids into floats.
    log = pd.concat([FLOORED, NO_HITS]).sort_values(PROBE_SAMPLE)
    log[[PROBE, REFERENCE]] += first
    source = log
    if form != "frame":
        source = tmp_path / f"log.{form}"
        getattr(log, f"to_{form}")(source, index=False)
    options = {"enrolled": range(first, first + 60), "accept": "unclear_searches"}
    result = ms.identify(source, threshold=2.5, **options)
    assert (result.unmated_searches, result.failed_searches) == (120, len(NO_HITS))
    assert reference_of(SCORES).rates(2.5).items() <= vars(result.at_threshold).items()


def test_lists_of_the_best_templates_may_name_each_subject_once():
    scores = whole_scores(searches=1, references=3)
    wanted = reference_of(scores).figures(2.5)
    result = ms.identify(
        best_of(scores, 12).drop_duplicates([PROBE_SAMPLE, REFERENCE]), threshold=2.5, **ENROLLED
    )
    assert result.kind == "top-k" and list(result.cmc[:5]) == wanted["cmc"][:5]
    assert wanted["at_threshold"].items() <= vars(result.at_threshold).items()


def test_ranks_alone_give_the_cmc_and_no_threshold_that_misleads():
    lists = best_of(SCORES, 10)
    ranks = lists.assign(score=lists.groupby(PROBE_SAMPLE).cumcount() + 1)
    result = ms.identify(ranks, **ENROLLED)
    assert list(result.cmc) == reference_of(SCORES).figures(None)["cmc"][:10]
    assert "comes first" in repr(result) and "0.9999999999999999" in str(result)


def test_one_lone_rival_does_not_hide_the_polarity():
    lists = best_of(whole_scores(references=2, separation=4), 2).copy()
    lists.loc[lists[PROBE_SAMPLE] == 299, REFERENCE] = 0
    assert ms.identify(lists.assign(score=-lists.score), **ENROLLED).polarity == "distance"


def test_among_chosen_pairs_an_enrolled_subject_is_still_mated():
    pairs = chosen_pairs(lambda sample: 1 + sample % 5)
    pairs = pairs[(pairs[PROBE] != pairs[REFERENCE]) | (pairs[PROBE] >= 30)]
    result = ms.identify(pairs, accept="not_searches", **ENROLLED)
    assert (result.kind, result.mated_searches, result.unmated_searches) == ("partial", 180, 0)


def test_the_lists_follow_exclude_and_merge():
    sides = ENROLLED | {"searches": searches_of(SCORES), "merge": "70=3"}
    sides["exclude"] = pd.DataFrame({"subject": [0]})
    result = ms.identify(best_of(SCORES, 5), **sides)
    assert (result.kind, result.gallery_size) == ("top-k", 59)
    assert (result.mated_searches, result.unmated_searches) == (180, 117)


def test_nists_log_goes_from_the_command_to_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scores = SCORES.assign(score=SCORES.score + 2 * (SCORES[REFERENCE] == 7))
    lines = ["searchId candidateRank searchRetCode isAssigned templateId score"]
    for at, (probe, sample, reference, score) in enumerate(best_of(scores, 5).itertuples(False)):
        start = f"person{probe}-{sample} {at % 5}"
        blank = {0: f"{start} 8 0 NA -1", 200: f"{start} 8 0  0"}.get(sample)
        lines.append(blank or f"{start} 0 1 person{reference}-e {score!r}")
    Path("secret").mkdir()
    Path("secret/candidates.log").write_text("\n".join(lines) + "\n")
    Path("secret/enrolled.txt").write_text("".join(f"person{n}-e\n" for n in range(60)))
    Path("key").write_text("a key that is long enough")
    with pytest.raises(ms.InputError, match="NIST's 1:N driver, whose ids do not say who"):
        ms.identify("secret/candidates.log")
    arguments = ["identify", "secret", "--subject-pattern", r"^person\d+", "-o", "out"]
    arguments += [
        "--enrolled",
        "secret/enrolled.txt",
        "--threshold",
        "3",
        "--project",
        "5e7",
        "--json",
    ]
    for condition in ("rank1>10%", "fnir@10%<99%", "fpir<1e-3", "fnir@1e-3<2%", "lambs==present"):
        arguments += ["--require", condition]
    done = CliRunner().invoke(menagerie, [*arguments, "--pseudonymize", "key"])

    assert done.exit_code == 1 and done.stdout == Path("out/identification.json").read_text()
    result = ms.IdentificationResult.load("out")
    assert result.to_dict() == json.loads(done.stdout)
    assert [each.passed for each in result.requirements] == [True, True, False, False, True]
    failed = scores.assign(
        score=np.where(scores[PROBE_SAMPLE].isin([0, 200]), np.nan, scores.score)
    )
    wanted = reference_of(failed).figures(3)
    assert (result.gallery_size, result.failed_searches) == (60, 2)
    assert list(result.cmc) == wanted["cmc"][:5]
    assert result.at_threshold.fpir == wanted["at_threshold"]["fpir"]
    assert result.at_threshold.fnir == wanted["at_threshold"]["fnir"]
    page = Path("out/report.html").read_text()
    assert page.count("<figure>") == 3 and result.menagerie.lambs.worst[0].subject_id in page
    for text in (page, done.output, str(result)):
        assert "person7" not in text and "secret" not in text and "(withheld)" not in text
    assert max(map(len, str(result).splitlines())) <= 80
    with pytest.raises(ms.InputError, match=r"holds identification\.json"):
        ms.audit(SCORES).save("out", report=False)


def test_by_gives_the_rates_of_groups_and_conditions(tmp_path):
    scores = SCORES.assign(probe_device=np.where(SCORES[PROBE_SAMPLE] % 3, "kiosk", "phone"))
    sites = pd.DataFrame({"subject": range(100), "site": ["annex"] * 2 + ["north", "south"] * 49})
    options = {"groups": sites, "by": ["site", "probe_device"], "threshold": 2.2}
    found = ms.identify(scores.sample(frac=1, random_state=0), **options).groups
    north = scores[PROBE].isin(range(2, 100, 2))
    phone = scores.probe_device == "phone"
    for group, rows in ((found["site"]["north"], north), (found["probe_device"]["phone"], phone)):
        wanted = reference_of(scores[rows]).figures(2.2)
        assert (group.mated_searches, group.rank_1) == (wanted["mated_searches"], wanted["cmc"][0])
        assert wanted["at_threshold"].items() <= vars(group.rates).items()

    (tmp_path / "key").write_text("a key that is long enough")
    assert "annex" not in str(ms.identify(scores, **options, pseudonymize=tmp_path / "key"))
    with pytest.raises(ms.InputError, match="differs among the rows of one search"):
        ms.identify(scores.assign(bin=scores[REFERENCE] % 2), by="bin")
    sides = ENROLLED | {"searches": searches_of(scores), "by": "probe_device", "threshold": 2.2}
    with pytest.raises(ms.InputError, match="no row to give their value"):
        ms.identify(scores[scores.score > 2], **sides)
    samples = scores[[PROBE_SAMPLE, "probe_device"]].drop_duplicates()
    samples = samples.rename(columns={PROBE_SAMPLE: "sample"})
    listed = ms.identify(SCORES[SCORES.score > 2], **sides, samples=samples).groups
    assert listed["probe_device"]["phone"].rates == found["probe_device"]["phone"].rates


def test_fingers_that_meet_only_their_like_are_whole_searches():
    # The right fingers are fewer and score higher, which makes none of them a lamb or a wolf.
    right = whole_scores(1, gallery=30).assign(score=lambda t: t.score + 0.5)
    scores = pd.concat([SCORES.assign(finger="L"), right.assign(finger="R")])
    options = {"threshold": 2.2, "project": 6000}
    both = ms.identify(scores, instance="finger", **options)
    apart = [ms.identify(each, **options) for each in (SCORES, right)]
    assert (both.kind, both.gallery_size, both.mated_searches) == ("whole", 60, 270)
    for name in ("false_positives", "false_negatives", "false_candidates"):
        assert getattr(both.at_threshold, name) == sum(getattr(e.at_threshold, name) for e in apart)
    assert both.projections[0].selectivity == pytest.approx(100 * both.at_threshold.selectivity)
    assert both.menagerie.lambs.verdict == both.menagerie.wolves.verdict == "not found"

    lists = pd.concat(best_of(rows, 5) for _, rows in scores.groupby("finger"))
    enrolled = [*(f"{n}:L" for n in range(60)), *(f"{n}:R" for n in range(30))]
    cut = ms.identify(lists, instance="finger", enrolled=enrolled)
    assert (cut.kind, cut.gallery_size, cut.cmc) == ("top-k", 60, both.cmc[:5])
    with pytest.raises(ms.InputError, match="as in 17:L"):
        ms.identify(lists, instance="finger", **ENROLLED)


def test_fingers_that_meet_all_but_their_own_persons_are_whole_searches():
    scores = whole_scores(gallery=60, strangers=30)
    for side, column in (("probe", PROBE), ("reference", REFERENCE)):
        scores[column], scores[f"{side}_finger"] = divmod(scores[column], 10)
    found = ms.identify(scores, instance="finger")
    assert (found.kind, found.gallery_size, found.findings) == ("whole", 60, ())


@pytest.mark.parametrize("only_like", [True, False])
def test_each_pair_of_fingers_once_is_searched_both_ways(only_like):
    person, finger, take = np.indices((15, 2, 2)).reshape(3, -1)
    one, other = np.triu_indices(60, 1)
    is_like = finger[one] == finger[other]
    is_mate = is_like & (person[one] == person[other])
    scores = pd.DataFrame({"score": np.random.default_rng(0).normal(size=len(one)) + 3 * is_mate})
    scores[[PROBE, "probe_finger", PROBE_SAMPLE]] = np.c_[person, finger, take][one]
    scores[[REFERENCE, "reference_finger", REFERENCE_SAMPLE]] = np.c_[person, finger, take][other]
    scores = scores[is_like] if only_like else scores
    found = ms.identify(scores, instance="finger")
    assert (found.kind, found.mated_searches) == ("whole", 60)
    assert found.gallery_size == (15 if only_like else 30)
    assert found.cmc == ms.identify(scores, instance="finger", symmetric=True).cmc
