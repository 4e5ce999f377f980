"""The cumulative match characteristic, and open-set error rates."""

from collections.abc import Iterable
from dataclasses import replace

from menagerie_scale.analyses.identification.result import Identification, OpenSetPoint
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats.arrays import in_units
from menagerie_scale.stats.measurements import Measurements, ProbeSums


def identification(
    probes: ProbeSums, curve: Iterable[float], system_threshold: float, top: int, sign: int
) -> Identification:
    mated, unmated = int(probes.mate_ranks.sum()), int(probes.unmated_probes)

    def at(threshold: float) -> OpenSetPoint:
        place = probes.thresholds.searchsorted(threshold)
        positives, negatives = (
            int(probes.false_positives[place]),
            int(probes.false_negatives[place]),
        )
        return OpenSetPoint(
            threshold=in_units(threshold, sign),
            false_positives=positives,
            false_negatives=negatives,
            fpir=positives / unmated if unmated else None,
            fnir=negatives / mated if mated else None,
        )

    return Identification(
        cmc=tuple((probes.mate_ranks.cumsum() / mated).tolist()),
        mated_probes=mated,
        unmated_probes=unmated,
        failed_probes=int(probes.failed_probes),
        top=top,
        at_threshold=at(system_threshold),
        open_set=tuple(map(at, sorted(set(curve)))),
    )


def identification_rates(m: Measurements, options: AnalysisOptions) -> Identification | None:
    if not options.identification:
        return None
    assert m.probes is not None
    curve = (point.threshold for point in m.curve.values())
    figures = identification(m.probes, curve, m.threshold.threshold, options.top, m.sign)
    if options.threshold is None:
        return figures
    return replace(figures, at_threshold=replace(figures.at_threshold, threshold=options.threshold))
