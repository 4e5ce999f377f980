"""Findings about the values of the scores."""

import math
from collections.abc import Iterator

import numpy as np

from menagerie_scale.checks.evidence import Evidence, percent
from menagerie_scale.findings import Finding
from menagerie_scale.stats.arrays import Flags
from menagerie_scale.stats.measurements import QUANTILE_LEVELS, RoleSums
from menagerie_scale.text import plural

# A value that recurs this often is no accident, even with pairs stored both ways.
_REPEATS = 3


def worse_than_chance(evidence: Evidence) -> Iterator[Finding]:
    eer = evidence.figures.eer
    if eer.value > 0.5:
        other = "distance" if evidence.figures.polarity == "similarity" else "similarity"
        yield Finding(
            "worse_than_chance",
            f"The EER is {percent(eer.value)}, worse than tossing a coin: impostors score as more "
            f"alike than genuine pairs. Check that the right columns were read, and whether the "
            f"scores need --polarity {other}.",
            changes_answer=True,
        )


def failure_markers(evidence: Evidence) -> Iterator[Finding]:
    """Matchers often write an extreme value, such as -1, where a comparison failed."""
    measured = evidence.measurements
    worst = min(measured.genuine_shape.minimum, measured.impostor_shape.minimum)
    best = max(measured.genuine_shape.maximum, measured.impostor_shape.maximum)
    for value, side in ((worst, -1), (best, 1)):
        shown = evidence.score(value)
        what = f"{shown}, the {'least' if side < 0 else 'most'} alike score in the data"
        remedy = (
            f"If {shown} marks a failed comparison, give --missing-score {shown}: taken as a "
            "score, it distorts the means, the correlations and the animals."
        )
        roles = {"impostor score as the reference": measured.as_reference}
        roles["impostor score as the probe"] = measured.as_probe
        if measured.symmetric:
            roles = {"impostor score": evidence.impostor}
        if side < 0:
            roles["genuine score"] = measured.genuine
        stuck = {name: _stuck_at(role, value, side) for name, role in roles.items()}
        if name := next((name for name, subjects in stuck.items() if subjects.any()), None):
            text = f"every {name} is {what}. {remedy}"
            yield evidence.about(stuck[name], "constant_subject", text, changes_answer=True)
        elif subjects := _subjects_with_outlier(evidence, value, side):
            message = f"{plural(subjects, 'subject')} have a score of {what} and far from the rest."
            yield Finding("outlying_score", f"{message} {remedy}", True)


def _stuck_at(role: RoleSums, value: float, side: int) -> Flags:
    """The subjects who have only this extreme value, more often than its frequency explains."""
    stuck: Flags = (role.minimum == value) & (role.maximum == value) & (role.n >= _REPEATS)
    scores = role.n[stuck]
    # The rank of an extreme value tells what share of its class has it.
    share = 1 - 2 * side * role.rank_sum[stuck] / scores
    stuck[stuck] = (share < 0.5) & (scores * np.log(share) < math.log(0.001 / len(stuck)))
    return stuck


def _subjects_with_outlier(evidence: Evidence, value: float, side: int) -> int:
    measured = evidence.measurements
    quartiles = [
        float(shape.quantiles[QUANTILE_LEVELS.index(level)])
        for shape in (measured.genuine_shape, measured.impostor_shape)
        for level in (0.25, 0.75)
    ]
    low, high = min(quartiles), max(quartiles)
    if high == low or max(low - value, value - high) <= 20 * (high - low):
        return 0
    ends = (
        role.minimum if side < 0 else role.maximum for role in (measured.genuine, evidence.impostor)
    )
    subjects = int(np.count_nonzero(np.logical_or(*(end == value for end in ends))))
    return subjects if subjects >= _REPEATS else 0


def genuine_at_best(evidence: Evidence) -> Iterator[Finding]:
    measured = evidence.measurements
    count, total = measured.genuine_shape.scores_at_maximum, evidence.figures.counts.genuine
    if count < _REPEATS or 10 * count <= total:
        return
    shown = evidence.score(measured.genuine_shape.maximum)
    seen = (
        f"{percent(count / total)} of the genuine scores ({count:,}) are {shown}, their best value."
    )
    if measured.sample_ids == "shared":
        cause = (
            "Their sample ids differ, so either the matcher saturates or one capture is stored "
            "under several ids, which would flatter the error rates."
        )
    else:
        cause = (
            "Unless the matcher saturates, these are samples compared with themselves, which "
            "flatter the error rates. To leave them out, name both sample columns (--probe-sample, "
            f"--reference-sample) and give --sample-ids shared, or give --missing-score {shown}, "
            "which counts them as failures."
        )
    yield Finding("genuine_at_best", f"{seen} {cause}", measured.sample_ids != "shared")


def threshold_out_of_range(evidence: Evidence) -> Iterator[Finding]:
    system = evidence.figures.system_threshold
    if system.source == "given" and (system.fmr, system.fnmr) in ((0, 1), (1, 0)):
        yield Finding(
            "threshold_out_of_range",
            f"--threshold {system.threshold:g} {'accepts' if system.fmr else 'rejects'} every "
            "comparison. Give it in the units of the scores: the EER's threshold is "
            f"{evidence.figures.eer.threshold:g}.",
            changes_answer=True,
        )


def inverted_subjects(evidence: Evidence) -> Iterator[Finding]:
    genuine, impostor = evidence.measurements.genuine, evidence.impostor
    inverted = (genuine.maximum < impostor.mean) & (genuine.n >= 5) & (impostor.n >= 5)
    # A weak matcher gives such subjects without any fault in the data.
    if evidence.figures.eer.value < 0.1 and inverted.any():
        text = (
            "even the best genuine score is less alike than their mean impostor score. Their "
            "reference may be unusable, or someone else's."
        )
        yield evidence.about(inverted, "inverted_subjects", text, changes_answer=False)


def coarse_scores(evidence: Evidence) -> Iterator[Finding]:
    eer, crossing = evidence.figures.eer, evidence.measurements.equal_error
    tied = (crossing.permissive.false_matches - crossing.strict.false_matches) + (
        crossing.strict.false_non_matches - crossing.permissive.false_non_matches
    )
    if tied >= 10 and abs(eer.fmr - eer.fnmr) > eer.value / 4:
        yield Finding(
            "coarse_scores",
            f"No threshold reaches the EER of {percent(eer.value)}, because {tied:,} scores tie "
            f"at {evidence.score(crossing.permissive.threshold)}. The nearest gives an FMR of "
            f"{percent(eer.fmr)} and an FNMR of {percent(eer.fnmr)}.",
            changes_answer=False,
        )
