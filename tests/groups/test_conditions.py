"""Rates by condition, against the reference and against cases with known answers."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import menagerie_scale as ms
from benchmarks.calibration.conditions import DESIGNS
from benchmarks.reference import conditions as reference
from benchmarks.reference.comparisons import classify
from menagerie_scale.analyses.conditions import counting
from menagerie_scale.sources.conditions.cells import Notation, cell_keys
from menagerie_scale.sources.conditions.keys import Seen
from menagerie_scale.sources.conditions.values import values_for
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE, trials, write_parts
from tests.sources.helpers import rows_of

MISSING = "(missing)"
RNG = np.random.default_rng(0)
SAMPLES = pd.DataFrame({"sample": [100 * s + k for s in range(60) for k in range(8)]}).assign(
    mic=RNG.choice(["desk", "phone", ""], 480, p=[0.5, 0.45, 0.05]),
    take=lambda table: "t" + table["sample"].astype(str),
    date=(np.datetime64("2020-01-01") + RNG.choice([0, 3, 400], 480)).astype(str),
)
SCORES = trials(1, rows=4000, subjects=60, samples=8, failures=0.02)
SCORES = SCORES[SCORES[PROBE_SAMPLE] != SCORES[REFERENCE_SAMPLE]].reset_index(drop=True)
SCORES["Device"] = RNG.choice(["a", "b", "NA", None], len(SCORES))
SCORES["quality"] = np.where(RNG.random(len(SCORES)) < 0.05, np.nan, RNG.random(len(SCORES)) * 100)
SCORES["score"] -= 1.2 * ((SCORES.Device == "b") & (SCORES[PROBE] == SCORES[REFERENCE]))
DATA = classify(SCORES, "similarity", "auto")


def sides(column):
    by_sample = SAMPLES.set_index("sample")[column]
    return SCORES[PROBE_SAMPLE].map(by_sample), SCORES[REFERENCE_SAMPLE].map(by_sample)


def agreement(column):
    one, other = sides(column)
    same = (one == other).map({True: "same", False: "different"})
    return same.mask((one == "") | (other == ""), MISSING)


def assert_rates(found, values, threshold=1.0):
    wanted = reference.rates_by(DATA, values, threshold)
    assert found.keys() == wanted.keys()
    for name, figures in wanted.items():
        for key, value in figures.items():
            assert asdict(found[name])[key] == pytest.approx(value, rel=1e-7), (name, key)


@pytest.fixture(scope="module")
def result():
    people = {"subject": range(60), "sex": ["f", "m"] * 30}
    by = ["device", "sex", "quality", "mic", "take", "date"]
    return ms.audit(SCORES, samples=SAMPLES, groups=people, by=by, threshold=1)


def test_each_kind_of_column_equals_the_reference(result):
    found = result.conditions
    assert list(result.groups) == ["sex"]
    assert {name: each.rates_by for name, each in found.items()} == {
        "Device": "value",
        "quality": "value",
        "mic": "probe",
        "take": "agreement",
        "date": "time between",
    }
    assert_rates(found["Device"].rates, SCORES.Device.fillna(MISSING))
    names = ["under 20", "20 to under 50", "50 to under 70", "70 or more"]
    ranges = pd.cut(SCORES.quality, [0, 20, 50, 70, 100], right=False, labels=names)
    assert list(found["quality"].rates) == [*names, MISSING]
    assert_rates(found["quality"].rates, ranges.astype(object).fillna(MISSING))

    probe, other = sides("mic")
    assert_rates(found["mic"].rates, probe.replace("", MISSING))
    assert_rates(found["mic"].agreement, agreement("mic"))
    wanted = reference.rates_by(DATA, probe + "/" + other, 1.0)["desk/phone"]
    assert found["mic"].pairs["desk"]["phone"].fnmr_interval == pytest.approx(
        wanted["fnmr_interval"]
    )
    assert_rates(found["take"].rates, agreement("take"))
    probe, other = map(pd.to_datetime, sides("date"))
    days = {0: "same day", 3: "1 to 6 days", 397: "1 to 2 years", 400: "1 to 2 years"}
    assert_rates(found["date"].rates, (probe - other).abs().dt.days.map(days))


def test_only_the_planted_effect_is_named_and_it_survives_saving(result, tmp_path):
    assert result.conditions["Device"].rates["b"].fnmr_test.verdict == "higher"
    text = " ".join(str(result).split())
    assert "Errors depend on Device: false rejects are" in text
    assert "with quality, mic and the time between the two sides (date) no more than" in text
    assert result.provenance.options["by"] == ["device", "sex", "quality", "mic", "take", "date"]
    result.save(tmp_path, report=False)
    assert ms.load(tmp_path).conditions == result.conditions
    stored = json.loads((tmp_path / "audit.json").read_text())["conditions"]["Device"]["rates"]
    assert stored["a"].keys() >= {"genuine", "impostor", "fmr", "fnmr"}


def test_p_values_and_ranges_whatever_the_partitions(result, tmp_path, shrink_plan):
    shrink_plan(rows=400)
    shuffled = SCORES.sample(frac=1, random_state=1).assign(score=lambda table: -table.score)
    shuffled.to_csv(tmp_path / "scores.csv", index=False)
    found = ms.audit(tmp_path / "scores.csv", by="quality", threshold=-1, workers=2).conditions
    counts = [
        {name: (r.genuine, r.false_matches) for name, r in each["quality"].rates.items()}
        for each in (found, result.conditions)
    ]
    assert counts[0] == counts[1]

    found = ms.audit(write_parts(SCORES, tmp_path / "parts", 3), by="Device", threshold=1)
    wanted = {
        (name, rate): p
        for rate in ("fmr", "fnmr")
        for name, p in reference.p_values(DATA, SCORES.Device.fillna(MISSING), 1.0, rate).items()
    }
    corrected = 0
    for place, (name, rate) in enumerate(sorted(wanted, key=wanted.get)):
        corrected = max(corrected, min(1, wanted[name, rate] * (len(wanted) - place)))
        test = getattr(found.conditions["Device"].rates[name], f"{rate}_test")
        assert 10**test.log10_p == pytest.approx(corrected, rel=1e-6)


def test_paired_columns_of_pooled_roles_with_bundled_subjects_and_narrowing(monkeypatch):
    monkeypatch.setattr(counting, "_MOST_COUNTS", 18 * 16)
    probe, other = sides("mic")
    frame = SCORES.assign(probe_mic=probe, enrol_mic=other)
    frame = frame[frame[PROBE] <= frame[REFERENCE]]
    found = ms.audit(frame, by="mic", symmetric=True, threshold=1, exclude={"subject": [5]})
    mic = found.conditions["mic"]
    rows = frame[
        (frame[PROBE] == frame[REFERENCE]) & (frame[PROBE] != 5) & np.isfinite(frame.score)
    ]
    on_desk = rows[(rows.probe_mic == "desk") | (rows.enrol_mic == "desk")]
    assert mic.rates_by == "either side"
    assert mic.rates["desk"].fnmr == pytest.approx((on_desk.score < 1).mean())
    assert mic.pairs["desk"]["phone"] == mic.pairs["phone"]["desk"]


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["1", "1.0", "2,5", "NA", "", "-0.1"], ["-0.1", "1", "2.5"]),
        (
            ["01", "1", "1,234", "123456789", "123456788"],
            ["1", "01", "1,234", "123456788", "123456789"],
        ),
        (["e\u0301", "\u00e9 ", "NA"], ["NA", "\u00e9"]),
        ([True, False, None], ["false", "true"]),
        (["PHONE", "Phone ", "Zürich", "ZÜRICH", "kiosk"], ["Phone", "Zürich", "kiosk"]),
        ([-1] * 50 + list(range(101)), ["under 0", "0 to under 50", "50 or more"]),
        ([1711843200, 1711843201], ["1711843200", "1711843201"]),
        (pd.to_timedelta([12, 48, None], "h"), ["0.5", "2"]),
        (["1.2.10", "12/03/24"], ["1.2.10", "12/03/24"]),
        (list(range(1990, 2030)), ["under 2010", "2010 or more"]),
        ([*np.linspace(-1, 0, 999), 9999.0], ["under -0.5", "-0.5 or more"]),
        (
            pd.date_range("2021-01-20", periods=700, tz="UTC"),
            ["before 2022-01-01", "2022-01-01 or later"],
        ),
    ],
)
def test_the_values_of_a_column(cells, names):
    seen = Seen()
    keys = cell_keys(pa.array(cells), seen, Notation("x"))
    values = values_for(seen, quantiles=2)
    assert values.names == [*names, MISSING]
    assert set(values.codes_of(keys)) >= set(range(len(names)))


def test_refusals_say_what_there_is(tmp_path):
    with pytest.raises(ms.InputError, match=r"'devise' names.*'Device', 'quality', 'mic'"):
        ms.audit(SCORES, samples=SAMPLES, by="devise")
    with pytest.raises(ms.InputError, match="over 250 different values"):
        ms.audit(SCORES.assign(take=sides("take")[0]), by="take")
    with pytest.raises(ms.InputError, match="holds list"):
        ms.audit(SCORES.assign(box=[[1]] * len(SCORES)), by="box")
    assert ms.import_scores(SCORES, output=tmp_path).left_out == ("Device", "quality")
    with pytest.raises(ms.InputError, match="An import keeps only ids and scores"):
        ms.audit(tmp_path, by="Device")
    with pytest.raises(ms.InputError, match="'devise' must name a further column"):
        ms.import_scores(SCORES, output=tmp_path, keep="devise")
    for written, option in (("31/03/2024", "day-first"), ("03/31/2024", "month-first")):
        with pytest.raises(ms.InputError, match=f'with date_format="{option}"'):
            ms.audit(SCORES.assign(day=written), by="day")


def test_a_dataset_keeps_the_columns_that_are_asked_for(result, tmp_path):
    assert ms.import_scores(SCORES, output=tmp_path, keep=["device", "quality"]).left_out == ()
    found = ms.audit(tmp_path, by=["Device", "quality"], threshold=1).conditions
    for column, condition in found.items():
        wanted = result.conditions[column].rates
        assert [(n, r.fmr, r.fnmr) for n, r in condition.rates.items()] == [
            (n, r.fmr, r.fnmr) for n, r in wanted.items()
        ]


TIMES = pd.Series(pd.to_datetime(["2024-03-01 23:59", "2024-03-31 00:00", "2024-03-31 08:30"]))
SECONDS = (TIMES - pd.Timestamp(0)) // pd.Timedelta("1s")


@pytest.mark.parametrize(
    ("cells", "date_format"),
    [
        (TIMES.dt.strftime("%Y-%m-%dT%H:%M:%S+02:00"), "auto"),
        (TIMES.dt.strftime("%d.%m.%Y %H:%M"), "auto"),
        (TIMES.dt.strftime("%d-%b-%Y"), "auto"),
        (TIMES.dt.strftime("%d/%m/%y %H:%M"), "day-first"),
        (TIMES.dt.strftime("%m/%d/%Y %I:%M %p"), "month-first"),
        (TIMES.dt.strftime("%Y%m%d").astype(int), "auto"),
        (TIMES.dt.strftime("%Y%m%d.0"), "auto"),
        (TIMES.dt.strftime("%Y%m%d%H%M%S"), "auto"),
        (SECONDS, "auto"),
        (SECONDS + 0.5, "auto"),
        ((SECONDS * 1000).astype(str), "auto"),
    ],
)
def test_by_and_where_read_dates_as_logs_write_them(cells, date_format):
    cells, seen = pa.array([*cells.tolist(), None]), Seen()
    keys = cell_keys(cells, seen, Notation("capturedAt", date_format=date_format))
    values = values_for(seen, quantiles=4)
    assert values.names == ["2024-03-01", "2024-03-31", MISSING]
    assert values.codes_of(keys).tolist() == [0, 1, 1, 2]

    frame = pa.table({"probe": [*"abcd"], "reference": [*"aaaa"], "score": [1.0] * 4, "t": cells})
    kept = rows_of(frame, where="t >= 2024-03-02", date_format=date_format)
    assert [row[0] for row in kept] == ["b", "c"]


def test_the_time_between_unix_times_of_which_some_are_zero():
    probe, other = (
        (pd.to_datetime(s) - pd.Timestamp(0)) // pd.Timedelta("1s") for s in sides("date")
    )
    frame = SCORES.assign(probe_t=probe + 60, reference_t=other.mask(other.index % 9 == 0, 0))
    found = ms.audit(frame, by="t", date_format="unix", threshold=1).conditions["t"]
    days = {0: "same day", 3: "1 to 6 days", 397: "1 to 2 years", 400: "1 to 2 years"}
    between = ((probe - frame.reference_t).abs() // 86_400).map(days)
    assert_rates(found.rates, between.fillna(MISSING))


def test_where_ignores_letter_case_without_quotes_and_orders_no_day_first_text():
    assert len(rows_of(SCORES, where="device = B")) == (SCORES.Device == "b").sum()
    assert len(rows_of(SCORES, where='device != "B"', accept="unmatched_values")) == len(SCORES)
    with pytest.raises(ms.InputError, match="a date written as 2024-03-31"):
        rows_of(SCORES, where="device >= 01/06/2024")


def test_a_condition_is_no_second_matcher_unless_its_polarity_differs(tmp_path):
    frame = trials(2, rows=6000)
    is_other = RNG.random(len(frame)) < 0.5
    frame = frame.assign(kit=np.where(is_other, "x", "y"), score=frame.score + 2.6 * is_other)
    frame.to_parquet(tmp_path, partition_cols=["kit"])
    with pytest.raises(ms.InputError, match="mixed_matchers"):
        ms.audit(tmp_path)
    assert ms.audit(tmp_path, by="kit").conditions["kit"].rates["x"].fmr_test.verdict == "higher"
    with pytest.raises(ms.InputError, match="higher means more alike in one"):
        ms.audit(frame.assign(score=frame.score.where(is_other, -frame.score)), by="kit")


@pytest.mark.parametrize("most_counts", [4 * 64, 4 * 32], ids=["subjects", "bundles"])
def test_pseudonyms_pool_rare_values_and_hide_ids(most_counts, tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "_MOST_COUNTS", most_counts)
    (tmp_path / "key").write_text("0123456789abcdef")
    frame = SCORES.assign(
        **{side: "user" + SCORES[side].astype(str) for side in (PROBE, REFERENCE)}
    )
    frame["operator"] = np.where(frame[PROBE] == "user7", "Ann's phone", frame.index % 2)
    frame["operator"] = frame.operator.replace("0", "by user11")
    found = ms.audit(frame, by="operator", pseudonymize=tmp_path / "key")
    assert len(found.conditions["operator"].rates) == 3
    assert not any(text in json.dumps(found.to_dict()) for text in ("Ann", "user"))


def test_sites_with_their_own_subjects_raise_no_false_alarms():
    name = "Two sites of 5 subjects"
    row = DESIGNS[name](name, 60)
    assert row["False alarms, by rows"].rate > 0.5
    assert row["False alarms, ours"].rate <= 0.06
