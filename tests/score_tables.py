"""Small seeded score tables, with scores of every awkward kind."""

import numpy as np
import pandas as pd

PROBE, REFERENCE = "probe_subject_id", "reference_subject_id"
PROBE_SAMPLE, REFERENCE_SAMPLE = "probe_sample_id", "reference_sample_id"


def _ulps_apart(scores, dtype):
    bits = np.array(1.0, dtype).view(f"i{np.dtype(dtype).itemsize}")
    return (bits + np.rint(3 * scores).astype(bits.dtype)).view(dtype)


def _mostly_one_value(scores, rng):
    return np.where(rng.random(len(scores)) < 0.97, 0.25, scores)


SCORE_KINDS = {
    "float64": lambda scores, rng: scores,
    "float32": lambda scores, rng: scores.astype(np.float32),
    "integers": lambda scores, rng: np.rint(20 * scores).astype(np.int32),
    "large integers": lambda scores, rng: np.rint(20 * scores).astype(np.int64) + 2**40,
    "heavy ties": lambda scores, rng: np.rint(scores),
    "mostly one value": _mostly_one_value,
    "all equal": lambda scores, rng: np.full(len(scores), 3.5),
    "signed zeros": lambda scores, rng: np.rint(scores / 2).astype(np.float32),
    "one ulp apart": lambda scores, rng: _ulps_apart(scores, np.float64),
    "one float32 ulp apart": lambda scores, rng: _ulps_apart(scores, np.float32),
    "large offset": lambda scores, rng: scores + 1e9,
    "many magnitudes": lambda scores, rng: np.sign(scores) * np.exp(4 * np.abs(scores)) / 1e6,
    "proportions": lambda scores, rng: 1 / (1 + np.exp(-scores / 4)),
    "failure marker": lambda scores, rng: np.where(rng.random(len(scores)) < 0.01, -9999, scores),
}


def trials(seed, rows=1500, subjects=40, kind="float64", samples=0, failures=0.0):
    """Random comparisons. Some subjects are only probes, and some only references."""
    rng = np.random.default_rng(seed)
    probe = rng.integers(0, subjects - 2, rows)
    reference = rng.integers(2, subjects, rows)
    is_genuine = (rng.random(rows) < 0.25) & (probe >= 2)
    reference = np.where(is_genuine, probe, reference)
    effects = 0.4 * rng.normal(size=(3, subjects))
    scores = rng.normal(size=rows) + np.where(
        probe == reference, 2 + effects[0, probe], effects[1, probe] + effects[2, reference]
    )
    frame = pd.DataFrame({PROBE: probe, REFERENCE: reference})
    if samples:
        frame[PROBE_SAMPLE] = rng.integers(0, samples, rows) + 100 * probe
        frame[REFERENCE_SAMPLE] = rng.integers(0, samples, rows) + 100 * reference
        scores += 6 * (frame[PROBE_SAMPLE] == frame[REFERENCE_SAMPLE]).to_numpy()
    frame["score"] = SCORE_KINDS[kind](scores, rng)
    if failures and frame.score.dtype.kind == "f":
        failed = rng.random(rows) < failures
        frame.loc[failed, "score"] = rng.choice([np.nan, np.inf, -np.inf], failed.sum())
    return frame


def reversed_rows(frame):
    names = {PROBE: REFERENCE, PROBE_SAMPLE: REFERENCE_SAMPLE}
    return frame.rename(columns=names | {value: key for key, value in names.items()})


def write_parts(frame, folder, parts):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), parts)):
        frame.iloc[rows].to_parquet(folder / f"part-{number:05}.parquet", index=False)
    return folder
