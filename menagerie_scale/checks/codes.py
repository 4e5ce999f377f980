"""Values that are read as scores and are none: a key's labels, and those of failed comparisons."""

from collections.abc import Iterator

import numpy as np

from menagerie_scale.checks.evidence import RankedEvidence, percent
from menagerie_scale.checks.parts import (
    APART_AUC,
    Part,
    Split,
    are_ranges_of_score,
    auc,
    auc_error,
    joined,
    same_comparisons,
)
from menagerie_scale.checks.sample import STATUS_NAME
from menagerie_scale.findings import Finding
from menagerie_scale.stats.arrays import in_units
from menagerie_scale.text import listing, plural

_KEYS = ((0, 1), (-1, 1))


def pooled_key(split: Split) -> Finding | None:
    keys = [part for part in split.parts if _is_key(part)]
    others = [part for part in split.parts if part not in keys]
    if not keys or not others:
        return None
    scores = np.concatenate([part.scores for part in others])
    # A matcher that saturates has such values everywhere, and a column may point them out.
    if np.isin(scores, (-1, 0, 1)).mean() > 0.5:
        return None
    if split.kind == "column" and not any(same_comparisons(keys[0], part) for part in others):
        return None
    return Finding.of(
        "key_as_scores",
        f"A key seems to be read as scores: in {split.describe(keys[0])}, the only values are "
        f"{keys[0].scores[0]:g} for impostors and 1 for genuine pairs, beside real scores. Leave "
        f"it out: {split.only(others)}.",
    )


def _is_key(part: Part) -> bool:
    ends = (part.scores[0], part.scores[-1])
    if ends not in _KEYS or not np.isin(part.scores, ends).all() or not part.direction:
        return False
    return auc(part.genuine, part.impostor) >= APART_AUC


def sole_key(evidence: RankedEvidence) -> Iterator[Finding]:
    """The check needs all the rows, since one error shows that they are decisions and no key."""
    scores = np.concatenate([evidence.impostor.scores, evidence.genuine.scores])
    values = tuple(in_units(score, evidence.sign) for score in scores[:3])
    if values in _KEYS:
        yield Finding.of(
            "key_as_scores",
            f"Every genuine score is 1 and every impostor score is {values[0]:g}, so these "
            "seem to be labels. Name the column of scores with --score, or give the file of "
            "scores in place of its key.",
        )


def failure_codes(split: Split) -> Finding | None:
    """Find values of a column that always go with one score, which is no score of the matcher."""
    constant = [p for p in split.parts if p.scores[0] == p.scores[-1]]
    varied = [p for p in split.parts if p.scores[0] != p.scores[-1]]
    if split.kind != "column" or not constant or not varied:
        return None
    sample = varied[0].sample
    rest = joined(varied)
    if len(np.unique(rest.scores)) < 10:
        return None

    def marks_failures(part: Part) -> bool:
        usual_share = (np.count_nonzero(rest.scores == part.scores[0]) + 1) / len(rest.rows)
        if len(part.rows) < 2 or usual_share ** (len(part.rows) - 1) > 1e-5:
            return False
        if STATUS_NAME.search(split.name) and len(part.rows) < len(rest.rows):
            return True
        # A score that is clipped or saturated belongs to one class. A failure strikes both.
        is_like = 1 / 3 < part.odds / rest.odds < 3
        return is_like and min(len(part.genuine), len(part.impostor)) >= 3 and bool(rest.direction)

    if not (failed := list(filter(marks_failures, constant))):
        return None
    markers = np.unique([part.scores[0] for part in failed])
    # `str` gives the fewest digits that name the score in its own precision.
    shown = [str(marker).removesuffix(".0") for marker in markers]
    if np.isin(rest.scores, markers).any():
        advice = f"Other rows have that score too, so leave these out: {split.without(failed)}"
    else:
        options = " ".join(f"--missing-score {score}" for score in shown)
        advice = f"To count them as failures, give {options}"
    rows = sum(len(part.rows) for part in failed)
    return Finding.of(
        "failure_code",
        f"The column {split.name!r} seems to mark failed comparisons: where it is "
        f"{listing([repr(part.value) for part in failed], 'or')}, the score is always "
        f"{listing(shown, 'or')} ({plural(rows, 'row')} of {len(sample.score):,} sampled). "
        f"{advice}.",
    )


def stale_scores(split: Split) -> Finding | None:
    """Find values of a status column whose scores tell nothing, beside one whose scores work."""
    if split.kind != "column" or not STATUS_NAME.search(split.name):
        return None
    usual = max(split.parts, key=lambda part: abs(part.direction) * len(part.rows))
    if not usual.direction:
        return None

    def skill(part: Part) -> float:
        return abs(auc(part.genuine, part.impostor) - 0.5)

    both_classes = [part for part in split.parts if len(part.genuine) and len(part.impostor)]
    stale = [part for part in both_classes if skill(part) < skill(usual) / 2]
    # A narrow range of scores, such as those sent for review, is also near chance.
    stale = [p for p in stale if len(p.rows) < 50 or not are_ranges_of_score(p, usual)]
    if not stale or are_ranges_of_score(failed := joined(stale), usual):
        return None
    error = auc_error(failed.genuine, failed.impostor)
    if skill(failed) > max(0.05, 3.5 * error) or skill(usual) - skill(failed) < 4 * error:
        return None
    return Finding.of(
        "failure_code",
        f"The column {split.name!r} seems to mark failed comparisons: where it is "
        f"{listing([repr(part.value) for part in stale], 'or')}, the scores are no better than "
        f"chance, and where it is {usual.value!r}, a genuine score beats an impostor's "
        f"{percent(0.5 + skill(usual))} of the time. To leave the failures out, "
        f"{split.without(stale)}.",
    )
