"""Keys, tables of samples, labels without subjects, and the advice that leads to them."""

import itertools
import re
import shlex
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from menagerie_scale.engine.job import open_job
from menagerie_scale.options import MeaningOptions, ReadOptions, RunOptions
from menagerie_scale.sources.opening import open_scores
from menagerie_scale.sources.patterns import pattern_by_labels
from tests.sources.helpers import assert_same_audit, refused

SAMPLES = pd.DataFrame(
    {
        "sample": [f"u{number}" for number in np.random.default_rng(0).permutation(900)[:60]],
        "subject": [f"spk{at // 5:02}" for at in range(60)],
    }
)
OWNERS = dict(SAMPLES.to_numpy())
ROW = ["enrol", "test", "enrol_subject", "test_subject", "score"]


def _trials():
    """Every genuine pair, and some impostor pairs, of which a few come both ways."""
    rng = np.random.default_rng(1)
    one, other = np.indices((60, 60)).reshape(2, -1)
    genuine = one // 5 == other // 5
    kept = rng.permutation(np.flatnonzero(np.where(genuine, one < other, rng.random(3600) < 0.1)))
    names = SAMPLES["sample"].to_numpy()
    frame = pd.DataFrame({"enrol": names[one[kept]], "test": names[other[kept]]})
    return frame.assign(
        enrol_subject=frame.enrol.map(OWNERS),
        test_subject=frame.test.map(OWNERS),
        bit=genuine[kept].astype(int),
        label=np.where(genuine[kept], "target", "nontarget"),
        score=(rng.normal(size=len(kept)) + 2.5 * genuine[kept]).round(5),
    )


TRIALS = _trials()
SHUFFLED = TRIALS.sample(frac=1, random_state=0)


@pytest.fixture(autouse=True)
def in_a_folder_with_utt2spk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("utt2spk", SAMPLES, "sample subject")


def save(name, frame, columns, header=False, sep=" "):
    Path(name).parent.mkdir(exist_ok=True)
    frame[columns.split()].to_csv(name, sep=sep, header=header, index=False)
    return name


def read(*sources, **options):
    """Return the rows that an audit is given, as `ROW`, and the findings by kind."""
    with open_job(RunOptions(quiet=True)) as job:
        source = open_scores(job, sources, ReadOptions.pick(options), MeaningOptions.pick(options))
        rows = [
            (*map(str, ids), None if np.isnan(score) else score)
            for part in source.partitions
            for b in part.read(batch_rows=100)
            for *ids, score in zip(
                *(
                    c.to_pylist()
                    for c in (b.reference_sample, b.probe_sample, b.reference, b.probe)
                ),
                b.score.tolist(),
                strict=True,
            )
        ]
    return rows, {finding.kind: finding.message for finding in source.findings}


def rows_in(frame):
    rows = frame[ROW].itertuples(index=False)
    return [(*map(str, ids), None if np.isnan(score) else score) for *ids, score in rows]


@pytest.mark.parametrize(
    ("key", "header", "scores", "order"),
    [
        ("enrol test label", False, "enrol test score", TRIALS),
        ("enrol test label", False, "test enrol score", TRIALS),
        ("bit enrol test", False, "score enrol test", SHUFFLED),
        ("enrol test bit", False, "test enrol bit score", SHUFFLED),
        ("enrol test", False, "enrol test score", SHUFFLED),
        ("enrol side test label", False, "score", TRIALS),
        ("enrol test side label", False, "side label score", TRIALS),
        ("enrol test side label yes", "modelid segmentid side targettype phone", "score", TRIALS),
        ("test enrol label", "segmentid modelid targettype", "enrol test score", SHUFFLED),
    ],
)
def test_keys_as_toolkits_write_them(key, header, scores, order):
    frame = TRIALS.assign(side="a", yes=np.where(TRIALS.score > 1, "Y", "N"))
    save("key", frame, key, header and header.split(), sep="\t")
    found = read(save("scores", order.assign(side="a"), scores), trials="key", samples="utt2spk")
    assert found == (rows_in(TRIALS), {})


@pytest.mark.parametrize(
    ("key", "header"),
    [
        ("enrol test label test_subject enrol_subject", False),
        ("enrol_subject enrol test_subject test bit", False),
        ("test enrol enrol_subject test_subject bit", "utt1 utt2 ref_subject probe_subject same"),
        ("test enrol enrol_subject test_subject bit", "test enrol spk_a spk_b label"),
    ],
)
def test_a_key_may_carry_the_subjects(key, header):
    save("key", TRIALS, key, header and header.split())
    assert read(save("scores", SHUFFLED, "enrol test score"), trials="key") == (rows_in(TRIALS), {})


def test_asvspoofs_attacks_are_set_aside():
    frame = TRIALS.assign(enrol=TRIALS.enrol_subject).drop_duplicates(["enrol", "test"])
    spoofs = frame[:40].assign(test=[f"s{at}" for at in range(40)], label="spoof", system="A01")
    frame = pd.concat([frame.assign(system="bonafide"), spoofs])
    save("key", frame, "enrol test system label")
    counts = ms.audit(save("scores", frame[::-1], "enrol test system score"), trials="key").counts
    assert (counts.attacks, counts.genuine) == (40, sum(frame.label == "target"))


def test_a_join_in_many_ranges_equals_a_merge(shrink_plan):
    shrink_plan(200)
    scores = SHUFFLED[30:].copy()
    pairs = scores[["enrol", "test"]].apply(frozenset, axis=1)
    both_ways = TRIALS[["enrol", "test"]].apply(frozenset, axis=1).duplicated(keep=False)
    exchanged = ~both_ways[pairs.index] & (np.arange(len(scores)) % 5 == 0)
    scores.loc[exchanged, ["enrol", "test"]] = scores.loc[exchanged, ["test", "enrol"]].to_numpy()
    key = TRIALS.drop(SHUFFLED.index[-60:][~both_ways[SHUFFLED.index[-60:]]])
    for at, part in enumerate((key[:100], key[100:100], key[100:])):
        save(f"key/{at}.csv", part, "enrol test label", header=True, sep=",")
    repeated = dd.from_pandas(pd.concat([scores, scores[:9]])[["enrol", "test", "score"]], 3)
    rows, findings = read(repeated, trials="key", samples=SAMPLES)
    assert rows == rows_in(key.assign(score=scores.score))
    assert findings["trials_without_score"].startswith(f"30 of the key's {len(key)} trials")
    assert f"out {len(TRIALS) - len(key)} scores" in findings["scores_without_trial"]


def test_rows_that_only_begin_in_the_same_order_are_joined_by_their_ids(monkeypatch):
    monkeypatch.setattr("menagerie_scale.sources.join._HEAD_ROWS", 16)
    scores = save("scores", TRIALS.iloc[[*range(len(TRIALS) - 2), -1, -2]], "enrol test score")
    key = TRIALS[["enrol", "test", "enrol_subject", "test_subject"]]
    assert read(scores, trials=key) == (rows_in(TRIALS), {})


def test_sides_that_are_numbered_apart_keep_their_scores():
    model, test = np.indices((4, 9)).reshape(2, -1)
    frame = pd.DataFrame({"model": model, "test": test, "bit": model == test % 4})
    frame["score"] = model + test / 10
    scores = save("scores", frame[::-1].drop([1, 9]), "test model score")
    rows, _ = read(scores, trials=frame.drop(columns="score"), sample_ids="separate")
    assert [row[-1] for row in rows] == [
        None if at in (1, 9) else frame.score[at] for at in frame.index
    ]
    assert [row[2] == row[3] for row in rows] == frame.bit.tolist()


def test_a_whole_square_is_joined_in_the_order_of_its_columns():
    test, model = np.indices((5, 5)).reshape(2, -1)
    frame = pd.DataFrame({"test": test, "model": model, "score": model + test / 10})
    options = {"subject_pattern": ".+", "sample_ids": "separate"}
    key, scores = save("key", frame, "test model"), save("s", frame[::-1], "test model score")
    named_key = read(scores, trials=frame[["test", "model"]], **options)[0]
    assert [row[-1] for row in named_key] == frame.score.tolist()
    assert read(frame[::-1], trials=key, **options)[0] == named_key


def test_the_options_reach_the_key_or_the_scores():
    key = TRIALS.assign(session=np.arange(len(TRIALS)) % 2)[["enrol", "test", "label", "session"]]
    runs = [SHUFFLED.assign(run="a"), SHUFFLED.assign(run="b", score=0.0)]
    scores = pd.concat(runs)[["enrol", "test", "run", "score"]]
    options = {"trials": key, "samples": "utt2spk"}
    rows, _ = read(scores, where=["run == a", "session == 1", "score > 0"], **options)
    assert rows == rows_in(TRIALS[(key.session == 1) & (TRIALS.score > 0)])
    with refused("the pair 'u", "has two scores", "`where`"):
        read(scores, **options)
    # The user says that the first column is the probe, and an unnamed key follows.
    save("key", TRIALS, "test enrol label")
    scores = save("scores", SHUFFLED, "test enrol score")
    assert read(scores, probe=1, reference=2, trials="key", samples="utt2spk")[0] == rows_in(TRIALS)


def test_the_scores_own_columns_serve_where_and_by():
    frame = TRIALS.assign(mic=np.where(np.arange(len(TRIALS)) % 3, "far", "near"))
    scores = frame[:0:-1][["enrol", "test", "mic", "score"]]
    options = {"trials": TRIALS[["enrol", "test", "label"]], "samples": "utt2spk"}
    scores["same_phone"] = (frame.bit == 1) & (frame.mic == "far")
    assert read(scores, where="mic == far", **options)[0] == rows_in(frame[frame.mic == "far"])
    rates = ms.audit(scores, by="mic", **options).conditions["mic"].rates
    for mic, bits in frame[1:].groupby("mic").bit:
        assert (rates[mic].genuine, rates[mic].impostor) == (sum(bits == 1), sum(bits == 0))


def test_the_scores_own_labels_must_agree_with_the_key():
    options = {"trials": save("key", TRIALS, "enrol test label"), "samples": "utt2spk"}
    wrong = TRIALS.assign(bit=TRIALS.bit ^ (TRIALS.index == 77), decision=TRIALS.score > 1)
    for order, columns in [(wrong[::-1], "enrol test score bit"), (wrong, "bit score")]:
        with refused("key, line 78", "the scores' own label"):
            read(save("scores", order, columns), **options)
        assert read("scores", accept="label_conflicts", **options)[0] == rows_in(TRIALS)
    with refused("key, line 78"):
        frame = wrong[["enrol", "test", "score"]].assign(label=wrong.bit)
        ms.audit(dd.from_pandas(frame, 2), **options)
    for other in (wrong.decision, wrong.index % 2):
        scores = save("scores", wrong.assign(other=other), "enrol test other score")
        assert read(scores, **options)[0] == rows_in(TRIALS)
    with refused("two rows that differ in column 4"):
        read(save("scores", pd.concat([TRIALS, wrong]), "enrol test score bit"), **options)


def test_the_two_sides_of_a_segment_are_two_samples():
    places = {name: at for at, name in enumerate(np.sort(SAMPLES["sample"]))}
    frame = TRIALS.assign(
        modelid=TRIALS.enrol_subject,
        segmentid=[f"s{places[name] // 2}" for name in TRIALS.test],
        side=["ab"[places[name] % 2] for name in TRIALS.test],
    ).drop_duplicates(["modelid", "test"])
    named = frame.assign(
        enrol=frame.modelid, test=frame.segmentid + frame.side.map({"a": "", "b": ":b"})
    )
    owners = frame[["segmentid", "side", "test_subject"]].rename(columns={"test_subject": "spk"})
    key = frame[["modelid", "segmentid", "side", "label"]]
    scores = frame[["modelid", "segmentid", "side", "score"]]
    assert read(scores[::-1], trials=key, samples=owners) == (rows_in(named), {})
    assert read(scores, probe="segmentid", samples=owners) == (rows_in(named), {})


def test_a_frame_whose_rows_move_is_not_fused():
    frame = TRIALS.rename(columns={"enrol": "enrol_sample", "test": "test_sample"})
    seeds = itertools.count()
    steady = dd.from_pandas(frame, 2)
    moving = steady.map_partitions(
        lambda part: part.sample(frac=1, random_state=next(seeds)), meta=steady._meta
    )
    other = frame.assign(score=frame.score + np.cos(frame.index))
    assert ms.audit(ms.fuse(steady, other)).counts.genuine == 120
    with refused("come in another order"):
        ms.audit(ms.fuse(moving, other))


def test_the_smallest_group_under_pseudonyms_counts_people_and_not_fingers():
    person, finger, other, shot = np.indices((24, 2, 24, 2)).reshape(4, -1)
    scores = np.random.default_rng(0).normal(3 * (person == other))
    frame = pd.DataFrame({"probe": person, "reference": other, "finger": finger, "score": scores})
    sites = np.repeat(["north", "south", "isle"], [10, 8, 6])
    frame = frame.assign(probe_sample=shot, desk=sites[person])
    Path("key").write_text("0123456789abcdef" * 4)
    options = {"instance": "finger", "by": ["site", "desk"], "pseudonymize": "key"}
    options["groups"] = {"subject": range(24), "site": sites}
    found = ms.audit(frame, **options)
    assert list(found.groups["site"].rates) == ["north", "(pooled)"]
    assert list(found.conditions["desk"].rates) == ["(pooled)", "north"]
    searched = ms.identify(frame, accept="not_searches", **options)
    assert list(searched.groups["site"]) == ["north", "(pooled)"]


def test_the_finest_pattern_that_fits_is_advised():
    probes, references = ["Ann_Lee_1", "Ann_Roe_1", "Bo_Ek_1"], ["Ann_Lee_2", "Bo_Ek_2", "Bo_Ek_2"]
    pattern = pattern_by_labels(pa.array(probes), pa.array(references), np.array([1, 0, 1], bool))
    assert [re.search(pattern, name)[1] for name in probes] == ["Ann_Lee", "Ann_Roe", "Bo_Ek"]


def test_what_cannot_be_joined_is_refused():
    key, scores = save("key", TRIALS, "enrol test label"), save("s", TRIALS, "enrol test score")
    np.save("short.npy", TRIALS.score[1:].to_numpy()[:, None])
    with refused(f"has {len(TRIALS) - 1} scores", f"has {len(TRIALS)} trials"):
        read("short.npy", trials=key)
    with refused("no trial has a score", ".wav"):
        read(TRIALS[["enrol", "test"]].add(".wav").assign(score=1.0), trials=key)
    with refused("key, line", "is not among the samples"):
        read(scores, trials=key, samples=SAMPLES[1:])
    with refused("listed under two subjects, 'spk00' and 'other'"):
        read(scores, trials=key, samples=pd.concat([SAMPLES, SAMPLES[:1].assign(subject="other")]))
    with refused("is of subject 'spk", "and of 'other'"):
        named = TRIALS.rename(columns={"enrol": "enrol_sample", "test": "test_sample"})
        read(named, samples=SAMPLES.assign(subject="other"))
    with refused("cannot tell which column is the subject"):
        read(TRIALS[["enrol", "test", "score"]], samples=SAMPLES.set_axis(["wav", "mic"], axis=1))
    with refused("In 1 row", "the label contradicts"):
        twice = pd.concat([TRIALS, TRIALS[TRIALS.bit == 1][:1].assign(label="nontarget")])
        ms.audit(scores, trials=twice[["enrol", "test", "label"]])


def test_a_model_may_have_its_subjects_id_unless_ids_are_numbers():
    models = TRIALS.assign(enrol=TRIALS.enrol_subject).drop_duplicates(["enrol", "test"])
    assert read(models[["enrol", "test", "score"]], samples="utt2spk")[0] == rows_in(models)
    with refused("'7' (column 'enrol') is not among the samples"):
        scores = {"enrol": [7], "test": [1], "score": [0.5]}
        read(scores, samples={"template": [1, 1], "subject": [7, 7], "image": ["a", "b"]})


def test_vectors_and_matrices_take_their_subjects_and_trials():
    vectors = np.random.default_rng(0).normal(size=(72, 16))
    vectors = vectors[:60] + vectors[60:].repeat(5, axis=0)
    wanted = ms.audit(ms.embeddings(vectors, SAMPLES.subject))
    assert_same_audit(ms.audit(ms.embeddings(vectors, SAMPLES["sample"]), samples=SAMPLES), wanted)
    dots = pd.DataFrame(vectors @ vectors.T, SAMPLES["sample"], SAMPLES["sample"])
    counts = ms.audit(ms.matrix(dots), samples="utt2spk").counts
    assert (counts.subjects, counts.genuine, counts.self_comparisons) == (12, 240, 60)
    source = ms.embeddings(vectors, SAMPLES["sample"], metric="dot")
    rows, _ = read(source, trials=TRIALS[["enrol", "test"]], samples="utt2spk")
    assert [row[-1] for row in rows] == pytest.approx([dots.at[row[:2]] for row in rows_in(TRIALS)])


def test_an_instance_may_be_a_column_of_the_samples_and_groups_go_by_person():
    samples = SAMPLES.assign(finger=np.tile(["L", "left", "L", "R", "R"], 12))
    fingers = dict(zip(samples["sample"], samples.finger.str[0].str.upper(), strict=True))
    frame = TRIALS.assign(
        probe_finger=TRIALS.test.map(fingers), ref_finger=TRIALS.enrol.map(fingers)
    )
    groups = {"subject": SAMPLES.subject.unique(), "sex": ["f", "m"] * 6}
    options = {"instance": "finger", "groups": groups, "by": "sex"}
    found = ms.audit(TRIALS[["enrol", "test", "score"]], samples=samples, **options)
    wanted = ms.audit(frame, probe_sample="test", reference_sample="enrol", **options)
    assert_same_audit(found, wanted)
    subjects = found.to_pandas().reset_index()
    assert found.counts.genuine == 12 * 4
    assert subjects.subject_id[:3].tolist() == ["spk00:L", "spk00:R", "spk01:L"]
    assert subjects.filter(like="sex").iloc[:4, 0].tolist() == ["f", "f", "m", "m"]


def test_genuine_pairs_link_samples_into_fragments(shrink_plan, monkeypatch):
    shrink_plan(100)
    monkeypatch.setattr("menagerie_scale.sources.links._LEAST_LINKS", -100)
    frame = TRIALS[(TRIALS.bit == 0) | (np.arange(len(TRIALS)) % 3 == 0)]
    lowest = {name: name for name in {*frame.enrol, *frame.test}}
    for _ in range(5):
        for one, other in frame[frame.bit == 1][["enrol", "test"]].to_numpy():
            lowest[one] = lowest[other] = min(lowest[one], lowest[other])
    parts = [part[["enrol", "test", "label", "score"]] for part in (frame[:200], frame[200:])]
    rows, findings = read(*parts, label="label")
    linked = frame.assign(
        enrol_subject=frame.enrol.map(lowest), test_subject=frame.test.map(lowest)
    )
    assert rows == rows_in(linked)
    assert (fragments := len({*lowest.values()})) > 12
    assert f"60 samples into {fragments} subjects" in findings["linked_subjects"]
    assert "fragments of people" in findings["linked_subjects"]


def test_an_sre_recipe_needs_no_utt2spk():
    frame = SAMPLES.merge(pd.DataFrame({"model": SAMPLES.subject.unique()}), how="cross")
    is_target = frame.subject == frame.model
    frame["label"] = np.where(is_target, "target", "nontarget")
    frame["score"] = 3 * is_target + np.random.default_rng(0).normal(size=len(frame))
    save("scores", frame, "model sample score")
    save("trials", frame, "model sample label")
    Path("utt2spk").write_text("".join(f"{each} {each}\n" for each in SAMPLES["sample"]))
    with pytest.raises(ms.InputError, match=r"maps samples to themselves.*Leave out"):
        ms.audit("scores", trials="trials", samples="utt2spk")
    result = ms.audit("scores", trials="trials")
    assert len(result.subjects) == 12 and "Give --samples" not in str(result)
    assert "linked_to_models" in [finding.kind for finding in result.findings]


def test_lfw_pairs_as_scores_and_as_a_key():
    rows = [("Ann_Lee", at + 1, "Ann_Lee" if at < 130 else "Bo", at + 2) for at in range(140)]
    lines = ["\t".join(map(str, row[:2] + row[2 + (row[2] == row[0]) :])) for row in rows]
    wanted = [(f"{a}_{i:04}", f"{b}_{j:04}", a, b, i / 4) for a, i, b, j in rows]
    Path("pairs.txt").write_text("10\t14\n" + "\n".join(lines))
    Path("scored").write_text(
        "".join(f"{x}\t{w[-1]}\n" for x, w in zip(lines, wanted, strict=True))
    )
    np.save("scores.npy", [row[-1] for row in wanted])
    assert read("scored")[0] == read("scores.npy", trials="pairs.txt")[0] == wanted


def _kaldi():
    save("data/utt2dur", SAMPLES.assign(seconds=2.5), "sample seconds")
    save("data/utt2spk", SAMPLES, "sample subject")
    save("data/trials", TRIALS, "enrol test label")
    save("data/scores", SHUFFLED, "enrol test score")


def _ijb():
    numbered = TRIALS.assign(enrol=TRIALS.enrol.str[1:], test=TRIALS.test.str[1:])
    templates = SAMPLES.assign(sample=SAMPLES["sample"].str[1:])
    save("data/pair_label.txt", numbered, "enrol test bit")
    save("data/meta.csv", templates, "sample subject", ["TEMPLATE_ID", "SUBJECT_ID"], ",")
    np.save("data/scores.npy", TRIALS.score)


def _paths(columns):
    paths = {side: TRIALS[f"{side}_subject"] + "/v/" + TRIALS[side] for side in ("enrol", "test")}
    return lambda: save("data/scores", TRIALS.assign(**paths), columns)


def _roles():
    paths = {side: f"{side}/" + TRIALS[f"{side}_subject"] + "_" + TRIALS[side] for side in ROW[:2]}
    save("data/scores", TRIALS.assign(**paths), "test enrol bit score")


def _return_codes():
    names = {
        side: TRIALS[f"{side}_subject"] + "L" + TRIALS[side].str[1:] + ".bmp" for side in ROW[:2]
    }
    frame = TRIALS.assign(**names, code=np.arange(len(TRIALS)) % 2)
    save("data/log", frame, "enrol test score code", ["enrollTempl", "verifTempl", "s", "retCode"])


def _deepface():
    header = ["file_x", "file_y", "decision", "distance"]
    frame = TRIALS.assign(label=np.where(TRIALS.bit, "Yes", "No"), score=-TRIALS.score)
    save("data/pairs.csv", frame, "enrol test label score", header, ",")


def _deepface_results():
    frame = TRIALS.assign(distance=-TRIALS.score, verified=TRIALS.score > 1, model="VGG-Face")
    frame = frame.rename(columns={"enrol": "file_x", "test": "file_y", "bit": "decision"})
    save("data/master.csv", frame, "file_x file_y decision", True, ",")
    save("data/results.csv", frame, "file_x file_y distance verified model", True, ",")


@pytest.mark.parametrize(
    ("write", "arguments"),
    [
        (_kaldi, "data"),
        (_kaldi, "data/scores --probe 2 --reference 1 --score 3"),
        (_kaldi, "data/scores data/trials --probe 2 --reference 1 --score 3"),
        (_ijb, "data"),
        (_ijb, "data/scores.npy"),
        (_paths("enrol test bit score"), "data"),
        (_paths("score test enrol"), "data/scores"),
        (_roles, "data"),
        (_return_codes, "data"),
        (_deepface, "data"),
        (_deepface_results, "data/results.csv"),
    ],
)
def test_the_advised_command_gives_the_right_audit(write, arguments):
    write()
    arguments = ["audit", *arguments.split(), "--no-report", "-o", "my audit"]
    stopped = CliRunner().invoke(menagerie, arguments).exception
    program, *advised = shlex.split(stopped.advice.command(arguments))
    assert CliRunner().invoke(menagerie, advised, prog_name=program).exit_code == 0
    subjects = pd.read_parquet("my audit/subjects.parquet")
    impostors = TRIALS[TRIALS.bit == 0].groupby("enrol_subject").score.agg(["count", "mean"])
    assert subjects.genuine_count.tolist() == [10] * 12
    found = zip(subjects.as_reference_count, subjects.as_reference_mean.abs().round(9), strict=True)
    assert sorted(found) == sorted(impostors.abs().round(9).itertuples(index=False, name=None))


def test_voxsrc_gives_its_published_eer(shared_data):
    folder = shared_data / "voxsrc"
    result = ms.audit(folder, trials=folder / "VoxSRC2023_val.txt")
    assert round(100 * result.eer.value, 3) == 4.095


def test_one_score_does_not_serve_both_sides_of_a_segment():
    scores = TRIALS[["enrol", "test", "score"]].set_axis(["modelid", "segmentid", "score"], axis=1)
    key = scores.drop(columns="score").assign(side="a", label=TRIALS.label)
    with refused("may differ in their side"):
        read(scores, trials=pd.concat([key, key[:1].assign(side="b")]))


def test_a_trial_that_where_leaves_out_never_passes_for_a_failure(monkeypatch):
    monkeypatch.setattr("menagerie_scale.sources.joined_key._MOST_TEXTS", 10)
    scores = TRIALS[["enrol", "test", "score"]].assign(snr=TRIALS.index + 0.5)
    with refused("column snr has over 10 different values"):
        read(scores, trials=TRIALS[["enrol", "test", "label"]], where="snr > 50")
