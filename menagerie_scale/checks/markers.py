"""Values that a matcher writes where a comparison failed, such as -1."""

import math
from collections.abc import Iterator

import numpy as np

from menagerie_scale.checks.evidence import RankedEvidence, about
from menagerie_scale.checks.shape import Marginal
from menagerie_scale.findings import Finding
from menagerie_scale.stats.arrays import Flags
from menagerie_scale.stats.measurements import RoleSums
from menagerie_scale.text import listing, plural

_MOST_MARKERS = 8
_REPEATS = 3
"""A value that recurs this often is no accident, even with pairs stored both ways."""
_PERFECT_SCORES = (0, 1, 100)
_LONGEST_SKIP = 5
_FAR = 20
"""A gap of so many times the span of the two classes' quartiles sets a value apart."""


def failure_markers(evidence: RankedEvidence) -> Iterator[Finding]:
    both = Marginal.of(evidence.profile, genuine=True, impostor=True)
    low, high = (_markers_at_end(evidence, both, side) for side in (-1, 1))
    inner = both.scores[len(low) : len(both.scores) - len(high)]
    markers = [*low, *high, *_spikes(evidence, inner[0], inner[-1])]
    stuck = np.zeros(evidence.trial.subjects, np.bool_)
    for end in {*low, *high, *inner[[0, -1]].tolist()}:
        if (subjects := _stuck_at(evidence, end, is_marker=end in markers)).any():
            stuck |= subjects
            markers.append(end)
    if not markers:
        return
    markers = list(dict.fromkeys(markers))
    genuine, impostor = np.sum([evidence.ties_at(value) for value in markers], axis=0)
    shown = [evidence.score(value) for value in markers]
    advice = f"give {' '.join(f'--missing-score {value}' for value in shown)}"
    # With embeddings, that option names a value of the vectors, and not a score.
    if evidence.trial.source.uses_subject_option:
        advice = "remove the vectors that stand for failures, or that several subjects share"
    text = (
        f"{listing(shown)} may mark failed comparisons: {plural(genuine, 'genuine row')} and "
        f"{plural(impostor, 'impostor row')} have such a score, which the other scores do not "
        f"explain. If so, {advice}: taken as a score, a marker distorts the rates, the means and "
        "the animals."
    )
    if stuck.any():
        text = f"all the scores in one role are the same. {text}"
        yield about(evidence.trial.subject_ids, stuck, "constant_subject", text, True)
    else:
        yield Finding.of("outlying_score", text)


def _markers_at_end(evidence: RankedEvidence, both: Marginal, side: int) -> list[float]:
    """Return the most values at one end that together stand apart. `side` is 1 for the best."""
    end = both if side < 0 else both.mirrored()
    values = (-side * end.scores[:_MOST_MARKERS]).tolist()[: len(end.scores) - 1]
    found = _negative_codes(end) if side * evidence.sign < 0 else 0
    quartiles = [
        each.quantile(q) for each in (evidence.genuine, evidence.impostor) for q in (0.25, 0.75)
    ]
    span = max(quartiles) - min(quartiles)
    for place, value in enumerate(values):
        if end.ties[place] < _REPEATS and not _is_code(evidence, value):
            break
        gap = float(end.scores[place + 1]) - float(end.scores[place])
        genuine, impostor = evidence.ties_at(value)
        is_far = len(end.scores) > _MOST_MARKERS and gap > _FAR * span
        # A count of matched features may skip from 0 to the fewest that make a match.
        is_skip = value == 0 and evidence.has_whole_scores and gap <= _LONGEST_SKIP
        if is_far and (side < 0 or impostor):
            found = max(found, place + 1)
        elif is_skip or _may_be_real(evidence, value, side):
            break
        elif (value.is_integer() or min(genuine, impostor) >= _REPEATS) and end.stands_apart(place):
            found = max(found, place + 1)
    return list((-side * end.scores[:found]).tolist())


def _negative_codes(end: Marginal) -> int:
    """Count the few negative whole numbers, where all the other scores are 0 or more."""
    count = int(np.count_nonzero(end.scores < 0))
    codes, others = end.scores[:count], end.scores[count:]
    if not 0 < count <= _MOST_MARKERS**2 or (codes % 1).any() or len(others) < 2 * _MOST_MARKERS:
        return 0
    if (others % 1).any():
        return count
    # Whole scores may really reach below 0, but then their counts dwindle step by step.
    ties = np.concatenate([[0], end.ties[: count + 1]])
    return count if count <= _MOST_MARKERS and (ties[1:] > 10 * ties[:-1] + 20).any() else 0


def _is_code(evidence: RankedEvidence, value: float) -> bool:
    """Whether a value would be a marker even if only one row had it."""
    is_huge = abs(value) >= 2**31 - 1
    is_nines = f"{abs(value):.0f}".strip("9") == "" and abs(value) >= 999
    return value.is_integer() and (is_huge or is_nines or not evidence.has_whole_scores)


def _may_be_real(evidence: RankedEvidence, value: float, side: int) -> bool:
    """A failure strikes both classes alike, while a real score favours one."""
    genuine, impostor = evidence.ties_at(value)
    if_failures = impostor * evidence.genuine.n / evidence.impostor.n
    if side < 0:
        return 1.5 * genuine + 6 < if_failures
    # One person who is enrolled twice may give a few impostor rows a perfect score.
    is_perfect = abs(value) in _PERFECT_SCORES and impostor < max(5, evidence.impostor.n / 1000)
    return is_perfect or 5 * if_failures < genuine


def _spikes(evidence: RankedEvidence, low: float, high: float) -> list[float]:
    """Return the values between these that both classes have far more often than the next."""
    scores, ties = evidence.profile.scores[1:-1], evidence.profile.ties
    usual = np.maximum(ties[:, :-2], ties[:, 2:])
    excess = ties[:, 1:-1] - usual
    # Ratios of small counts, such as 1/2 and 1/3, make a comb of many spikes.
    teeth = np.count_nonzero(excess.sum(axis=0) > usual.sum(axis=0) + 2 * _REPEATS)
    if len(scores) < 2 * _MOST_MARKERS or teeth > _MOST_MARKERS / 2:
        return []
    genuine, impostor = excess / np.array(evidence.trial.scores.totals)[:, None]
    is_spike = (5 * genuine > impostor) & (5 * impostor > genuine)
    is_spike &= (excess > _REPEATS + 3 * np.sqrt(usual)).all(axis=0) & (excess[0] > 4 * usual[0])
    return list(scores[is_spike & (low < scores) & (scores < high)].tolist())


def _stuck_at(evidence: RankedEvidence, value: float, is_marker: bool) -> Flags:
    """Flag the subjects who have only this value in one role, more often than chance explains."""

    def stuck(role: RoleSums, share: float) -> Flags:
        flags: Flags = (role.minimum == value) & (role.maximum == value) & (role.n >= _REPEATS)
        if 0 < share < 0.5:
            return flags & (role.n * math.log(share) < math.log(0.001 / len(flags)))
        return np.zeros_like(flags)

    ties, roles = evidence.ties_at(value), evidence.roles
    if sum(ties) < _REPEATS:
        return np.zeros(evidence.trial.subjects, np.bool_)
    share = ties[1] / evidence.impostor.n
    flags = stuck(roles.as_reference, share) | stuck(roles.as_probe, share)
    if is_marker:
        return flags | stuck(roles.genuine, ties[0] / evidence.genuine.n)
    # Clipping may put all of a dove's impostor scores at the end, but not their genuine ones too.
    flags &= (roles.genuine.minimum == value) & (roles.genuine.maximum == value)
    return flags
