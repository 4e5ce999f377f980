"""The suspect identities, each beside what its subjects do otherwise."""

from bisect import bisect_left

from menagerie_scale.analyses.suspects.result import SuspectComparison, SuspectPair, Suspects
from menagerie_scale.stats.arrays import in_units
from menagerie_scale.stats.measurements import GenuineRow, Measurements, RoleSums


def suspects(m: Measurements, impostor: RoleSums) -> Suspects:
    def genuine_mean(place: int) -> float | None:
        return in_units(m.genuine.mean[place], m.sign) if m.genuine.n[place] else None

    def pair(first: int, second: int, score: float, false_matches: int) -> SuspectPair:
        return SuspectPair(
            subject_id=m.subject_ids[first].as_py(),
            other_subject_id=m.subject_ids[second].as_py(),
            score=in_units(score, m.sign),
            false_matches=false_matches,
            false_matches_with_others=int(impostor.errors[first]) - false_matches,
            other_false_matches_with_others=int(impostor.errors[second]) - false_matches,
            genuine_mean=genuine_mean(first),
            other_genuine_mean=genuine_mean(second),
        )

    def comparison(row: GenuineRow) -> SuspectComparison:
        place = bisect_left(m.subject_ids, row.subject_id, key=lambda text: text.as_py())
        return SuspectComparison(
            subject_id=row.subject_id,
            probe_sample_id=row.probe_sample_id or None,
            reference_sample_id=row.reference_sample_id or None,
            score=in_units(row.score, m.sign),
            rejected=row.score < m.threshold.threshold,
            genuine_scores=int(m.genuine.n[place]),
            false_non_matches=int(m.genuine.errors[place]),
            genuine_mean=in_units(m.genuine.mean[place], m.sign),
        )

    return Suspects(
        impostor_pairs=tuple(map(pair, *(column.tolist() for column in m.best_pairs))),
        genuine_comparisons=tuple(map(comparison, m.worst_genuine)),
    )
