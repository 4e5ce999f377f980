"""What is odd about the data, in plain words, from the state by subject alone."""

from menagerie_scale.checks import ids, rows, scores
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.stats.finding import Finding

_CHECKS = (
    scores.worse_than_chance,
    scores.failure_markers,
    scores.genuine_at_best,
    scores.threshold_out_of_range,
    rows.label_conflicts,
    ids.similar_ids,
    ids.dominant_subject,
    rows.failures,
    rows.sample_ids,
    rows.genuine_both_ways,
    rows.genuine_twins,
    rows.impostor_both_ways,
    rows.attacks,
    scores.inverted_subjects,
    scores.coarse_scores,
    rows.one_class_only,
)


def find_oddities(evidence: Evidence) -> list[Finding]:
    return [finding for check in _CHECKS for finding in check(evidence)]
