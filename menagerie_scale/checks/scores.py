"""Findings about the values of the scores."""

import math
from collections.abc import Iterator

import numpy as np

from menagerie_scale.checks.evidence import Evidence, RankedEvidence, percent
from menagerie_scale.findings import Finding

_PILES = 8
_LEAST_REVERSAL = 0.02
_LEAST_AT_THE_BOTTOM = 0.15
"""The shares of a class by which the lead must turn back: anywhere, and below all impostors."""


def worse_than_chance(evidence: Evidence) -> Iterator[Finding]:
    eer = evidence.figures.eer
    if eer.value > 0.5:
        other = "distance" if evidence.figures.polarity == "similarity" else "similarity"
        yield Finding.of(
            "worse_than_chance",
            f"The EER is {percent(eer.value)}, worse than tossing a coin: impostors score as more "
            f"alike than genuine pairs. Check that the right columns were read, and whether the "
            f"scores need --polarity {other}.",
        )


def mixed_scales(evidence: RankedEvidence) -> Iterator[Finding]:
    """Going up one matcher's scores, impostors prevail and then genuine rows do, only once."""
    profile, sizes = evidence.profile, evidence.trial.scores.totals
    genuine, impostor = (profile.below + profile.ties) / np.array(sizes)[:, None]
    # The lowest few values may be markers that were accepted.
    first = min(_PILES, len(genuine) // 4)
    lead = (impostor - genuine)[first:]
    fall = np.maximum.accumulate(lead) - lead
    rise = np.maximum.accumulate(lead[::-1])[::-1] - lead
    reversal = np.minimum(fall, rise)
    # Bad captures put genuine rows below all impostors, so it takes more to show a fault there.
    # And if impostors never lead, the polarity is wrong, which another check says.
    at_the_bottom = np.minimum(reversal, lead.max()) - _LEAST_AT_THE_BOTTOM
    higher_up = np.minimum(reversal, np.maximum.accumulate(lead)) - _LEAST_REVERSAL
    excess = np.maximum(at_the_bottom, higher_up)
    place = int(excess.argmax())
    if excess[place] > 2 * math.sqrt(1 / sizes.genuine + 1 / sizes.impostor):
        yield Finding.of(
            "mixed_matchers",
            "The scores seem to be on two scales, or of two polarities: genuine rows prevail "
            f"on the less alike side of {evidence.score(profile.scores[first + place])}, and "
            "impostor rows just beyond it. Audit one matcher at a time: name only its files, or "
            "choose its rows with --where.",
        )


def threshold_out_of_range(evidence: Evidence) -> Iterator[Finding]:
    system = evidence.figures.system_threshold
    if system.source == "given" and (system.fmr, system.fnmr) in ((0, 1), (1, 0)):
        yield Finding.of(
            "threshold_out_of_range",
            f"--threshold {system.threshold:g} {'accepts' if system.fmr else 'rejects'} every "
            "comparison. Give it in the units of the scores: the EER's threshold is "
            f"{evidence.figures.eer.threshold:g}.",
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
        yield Finding.of(
            "coarse_scores",
            f"No threshold reaches the EER of {percent(eer.value)}, because {tied:,} scores tie "
            f"at {evidence.score(crossing.permissive.threshold)}. The nearest gives an FMR of "
            f"{percent(eer.fmr)} and an FNMR of {percent(eer.fnmr)}.",
        )
