"""The cumulative match characteristic, and open-set error rates."""

from dataclasses import replace
from typing import Any

from menagerie_scale.analyses.base import Analysis, Outcome
from menagerie_scale.analyses.identification.result import Identification, OpenSetPoint
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.stats.arrays import in_units


class IdentificationRates(Analysis):
    # The searches are the engine's, since the zoo plot's statistics can need them too.
    needs_searches = True

    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        measured, searches = evidence.measurements, evidence.measurements.searches
        assert searches is not None
        mated, unmated = int(searches.mate_ranks.sum()), searches.unmated_probes

        def at(threshold: float) -> OpenSetPoint:
            place = searches.thresholds.searchsorted(threshold)
            positives = int(searches.false_positives[place])
            negatives = int(searches.false_negatives[place])
            return OpenSetPoint(
                threshold=in_units(threshold, measured.sign),
                false_positives=positives,
                false_negatives=negatives,
                fpir=positives / unmated if unmated else None,
                fnir=negatives / mated if mated else None,
            )

        as_given = evidence.figures.system_threshold.threshold
        curve = sorted({point.threshold for point in measured.curve.values()})
        figures = Identification(
            cmc=tuple((searches.mate_ranks.cumsum() / mated).tolist()),
            mated_probes=mated,
            unmated_probes=unmated,
            failed_probes=searches.failed_probes,
            top=evidence.figures.quartiles.top,
            at_threshold=replace(at(measured.threshold.threshold), threshold=as_given),
            open_set=tuple(map(at, curve)),
        )
        return Outcome(figures)
