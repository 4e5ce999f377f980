"""The cumulative match characteristic, and open-set error rates."""

from collections.abc import Iterable

from menagerie_scale.figures import Identification, OpenSetPoint
from menagerie_scale.measurements import ProbeSums
from menagerie_scale.statistics.arrays import in_units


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
