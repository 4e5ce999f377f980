"""Small trials of 1:N search, as whole scores and as the lists that a system would log."""

import numpy as np
import pandas as pd

from benchmarks.reference.comparisons import classify
from benchmarks.reference.identification import Identification
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE


def whole_scores(seed=0, gallery=60, strangers=40, searches=3, references=1, separation=2.5):
    """The subjects from `gallery` up are not enrolled. Rows come search by search."""
    rng = np.random.default_rng(seed)
    probes = np.repeat(np.arange(gallery + strangers), searches)
    enrolled = np.tile(np.arange(gallery), references)
    scores = rng.normal(size=(len(probes), len(enrolled)))
    scores += separation * (probes[:, None] == enrolled)
    columns = {
        PROBE: np.repeat(probes, len(enrolled)),
        PROBE_SAMPLE: np.repeat(np.arange(len(probes)), len(enrolled)),
        REFERENCE: np.tile(enrolled, len(probes)),
        "score": scores.ravel(),
    }
    return pd.DataFrame(columns)


def best_of(scores, length):
    ordered = scores.sort_values([PROBE_SAMPLE, "score"], ascending=[True, False])
    return ordered.groupby(PROBE_SAMPLE).head(length)


def searches_of(scores):
    return scores[[PROBE, PROBE_SAMPLE]].drop_duplicates()


def reference_of(scores, polarity="similarity", top=1, symmetric=False, sample_ids="auto"):
    return Identification(classify(scores, polarity, sample_ids), symmetric, top)
