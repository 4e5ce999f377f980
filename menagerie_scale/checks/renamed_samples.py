"""A sample that meets itself under another extension or folder, amid scores that saturate."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.checks.evidence import RankedEvidence, percent
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import decoded, flags_of, from_numpy
from menagerie_scale.io.model import Batch

_SAMPLED_ROWS = 1 << 15
_FEWEST_ROWS = 10
_FOLDER_OR_EXTENSION = re.compile(r".*[/\\]|\.[A-Za-z]\w*$")


def renamed_samples(evidence: RankedEvidence) -> Iterator[Finding]:
    """Two sessions may also have equal names in two folders, so the scores must bear it out."""
    trial, best = evidence.trial, evidence.genuine.scores[-1]
    tables = [table for table in trial.source.tables if not table.is_computed]
    at_best = evidence.ties_at(best)[0]
    if not tables or len(trial.sample_sides) < 2 or at_best < _FEWEST_ROWS:
        return
    scores = [
        score
        for part in tables[0].partitions([], _SAMPLED_ROWS)
        for batch in part.read(batch_rows=0)
        for score in _scores_of_namesakes(batch)
    ]
    share = at_best / evidence.genuine.n
    if share ** len(scores) < 1e-6 and all(evidence.sign * score == best for score in scores):
        message = (
            f"In {len(scores):,} genuine rows of those examined, the sample ids differ only by "
            f"folder or extension. All have the best score, {evidence.score(best)}, as only "
            f"{percent(share)} of the genuine rows do, so they seem to compare a sample with "
            "itself. Remove such rows, or write each sample's id alike on both sides."
        )
        yield Finding("hidden_self_comparisons", message, changes_answer=True)


def _scores_of_namesakes(batch: Batch) -> Iterator[float]:
    if batch.probe_sample is None or batch.reference_sample is None:
        return
    columns = (batch.probe, batch.reference, batch.probe_sample, batch.reference_sample)
    probes, references, *samples = (decoded(ids).cast(pa.string()) for ids in columns)
    genuine = np.flatnonzero(flags_of(pc.equal(probes, references)) & np.isfinite(batch.score))
    names = (ids.take(from_numpy(genuine)).to_pylist() for ids in samples)
    for score, one, other in zip(batch.score[genuine], *names, strict=True):
        if one != other and _FOLDER_OR_EXTENSION.sub("", one) == _FOLDER_OR_EXTENSION.sub(
            "", other
        ):
            yield score
