"""What is odd about the data, in plain words, from the state by subject alone."""

from menagerie_scale.analyses.groups import findings as groups
from menagerie_scale.checks import ids, rows, scores
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.checks.finding import Finding
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.measurements import Measurements, RoleSums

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
    groups.odd_groups,
)


def find_oddities(
    measurements: Measurements, impostor: RoleSums, figures: Figures
) -> tuple[Finding, ...]:
    evidence = Evidence(measurements, impostor, figures)
    found = [finding for check in _CHECKS for finding in check(evidence)]
    return tuple(sorted(found, key=lambda finding: not finding.changes_answer))
