"""The suspect identities, each beside what its subjects do otherwise."""

from bisect import bisect_left
from itertools import groupby
from operator import itemgetter
from typing import Any

from menagerie_scale.analyses.base import Analysis, Outcome
from menagerie_scale.analyses.suspects.best_pairs import CountListed, find_best_pairs
from menagerie_scale.analyses.suspects.confusions import Pairs, count_confusions
from menagerie_scale.analyses.suspects.result import (
    Confusion,
    SuspectComparison,
    SuspectPair,
    Suspects,
)
from menagerie_scale.analyses.suspects.worst_genuine import (
    GenuineEnds,
    GenuineRow,
    Shortlists,
    worst_rows,
)
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.groupby import Together
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.engine.trial import Trial
from menagerie_scale.io.model import Source
from menagerie_scale.stats.arrays import in_units
from menagerie_scale.stats.measurements import Measurements


class SuspectIdentities(Analysis):
    def before_scan(self, job: Job, source: Source) -> GenuineEnds:
        return GenuineEnds()

    def after_scan(self, scanned: Scanned, aggregated: Shortlists) -> None:
        self._shortlists, self._sample_sides = aggregated, scanned.sample_sides

    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> Together:
        self._scores, self._pairs = find_best_pairs(job, trial)
        counting = CountListed(self._pairs, measurements.threshold.threshold)
        self._confusions = count_confusions(job, trial, measurements)
        if isinstance(self._confusions, Pairs):
            return Together(counting)
        return Together(counting, self._confusions)

    def conclude(self, evidence: Evidence, aggregated: list[Any]) -> Outcome:
        counts = aggregated[0].tolist()
        confused = self._confusions if isinstance(self._confusions, Pairs) else aggregated[1]
        listed = zip(self._pairs.tolist(), self._scores.tolist(), counts, strict=True)
        worst = worst_rows(self._shortlists, evidence.measurements)
        suspects = Suspects(
            tuple(suspect_pair(evidence, *each) for each in listed),
            tuple(_comparison(evidence.measurements, row, self._sample_sides) for row in worst),
            _confusions(evidence.measurements, confused),
        )
        return Outcome(suspects)


def _confusions(measured: Measurements, pairs: Pairs) -> dict[str, tuple[Confusion, ...]]:
    ids = measured.subject_ids
    return {
        ids[watched].as_py(): tuple(
            Confusion(ids[other].as_py(), count, in_units(score, measured.sign))
            for _, other, count, score in own
        )
        for watched, own in groupby(pairs.most_frequent(), itemgetter(0))
    }


def _genuine_mean(measured: Measurements, code: int) -> float | None:
    genuine = measured.genuine
    return in_units(genuine.mean[code], measured.sign) if genuine.n[code] else None


def suspect_pair(evidence: Evidence, pair: int, score: float, false_matches: int) -> SuspectPair:
    measured, errors = evidence.measurements, evidence.impostor.errors
    first, second = divmod(pair, 1 << 32)
    return SuspectPair(
        subject_id=measured.subject_ids[first].as_py(),
        other_subject_id=measured.subject_ids[second].as_py(),
        score=in_units(score, measured.sign),
        false_matches=false_matches,
        false_matches_with_others=int(errors[first]) - false_matches,
        other_false_matches_with_others=int(errors[second]) - false_matches,
        genuine_mean=_genuine_mean(measured, first),
        other_genuine_mean=_genuine_mean(measured, second),
    )


def _comparison(
    measured: Measurements, row: GenuineRow, sample_sides: tuple[str, ...]
) -> SuspectComparison:
    code = bisect_left(measured.subject_ids, row.subject_id, key=lambda text: text.as_py())
    return SuspectComparison(
        subject_id=row.subject_id,
        probe_sample_id=row.probe_sample_id if "probe" in sample_sides else None,
        reference_sample_id=row.reference_sample_id if "reference" in sample_sides else None,
        score=in_units(row.score, measured.sign),
        rejected=row.score < measured.threshold.threshold,
        genuine_scores=int(measured.genuine.n[code]),
        false_non_matches=int(measured.genuine.errors[code]),
        genuine_mean=in_units(measured.genuine.mean[code], measured.sign),
    )
