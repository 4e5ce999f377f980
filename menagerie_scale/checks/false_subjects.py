"""Ids that are no subject of their own: words such as NULL, and S7 beside 7."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from menagerie_scale.checks.evidence import RankedEvidence, template
from menagerie_scale.checks.patterns import RanksWithin
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import values_of
from menagerie_scale.io.cells.ids import subjects_in
from menagerie_scale.io.cells.spelling import NULL_IDS
from menagerie_scale.io.partitions import evenly
from menagerie_scale.io.rows.where import where_option
from menagerie_scale.io.table import BadCell
from menagerie_scale.text import listing, plural

_NUMBER = "0*([0-9]+)"
_MOST_FORMS = 4
_MOST_PARSED_IDS = 100_000


def _some_ids(ids: pa.Array) -> list[str]:
    return [ids[code].as_py() for code in (*evenly(range(len(ids)), 100), -1)]


def _place_of(text: str, ids: pa.Array) -> int | None:
    at = bisect_left(ids, text, key=lambda each: each.as_py())
    return at if ids[at : at + 1].to_pylist() == [text] else None


def _some_have_twins(ids: pa.Array) -> bool:
    """Look up some ids in the forms of the others, which is quicker than parsing millions."""
    found = [re.fullmatch(r"(\D*)(\d+)(\D*)", text) for text in _some_ids(ids)]
    parts = [match.groups() for match in found if match]
    forms = {(start, len(n) if n[0] == "0" else 0, end) for start, n, end in parts}
    for start, number, end in parts:
        spellings = {f"{before}{int(number):0{width}}{after}" for before, width, after in forms}
        if any(_place_of(text, ids) is not None for text in spellings - {start + number + end}):
            return True
    return False


def missing_ids(evidence: RankedEvidence) -> Iterator[Finding]:
    ids, roles = evidence.trial.subject_ids, evidence.roles
    found = {word: at for word in NULL_IDS if (at := _place_of(word, ids)) is not None}
    if not found:
        return
    rows = roles.genuine.n + roles.as_probe.n + roles.as_reference.n
    others = [text for text in _some_ids(ids) if text not in found]
    if not all(text.isdecimal() for text in others):
        found = {word: at for word, at in found.items() if rows[at] > 3 * np.median(rows)}
    if not found:
        return
    advice = "Fill the ids in, or remove their rows"
    if tables := evidence.trial.source.tables:
        columns = tables[0].subject_columns
        advice += " with " + " ".join(where_option(c, "!=", w) for w in found for c in columns)
    message = (
        f"{listing(list(found))} seems to stand for a missing id, in up to "
        f"{plural(int(rows[list(found.values())].sum()), 'comparison')}. It would count as one "
        f"subject, and a row with it on both sides as genuine. {advice}."
    )
    yield Finding("missing_ids", message, changes_answer=True)


def prefixed_ids(evidence: RankedEvidence) -> Iterator[Finding]:
    """Open-set trials may call a client 7 and an impostor i7, so the scores must bear it out."""
    trial, ids = evidence.trial, evidence.trial.subject_ids
    forms = {re.sub(r"^-?\d+|\d+", "0", text) for text in _some_ids(ids)}
    if not 1 < len(forms) <= _MOST_FORMS or any(form.count("0") != 1 for form in forms):
        return
    if len(ids) > _MOST_PARSED_IDS and not _some_have_twins(ids):
        return
    try:
        numbers = values_of(subjects_in(ids, _NUMBER, "the ids").dictionary_encode().indices)
    except BadCell:
        return
    has_twin = np.bincount(numbers)[numbers] > 1
    has_genuine = evidence.roles.genuine.n > 0
    # Series such as m7 and f7, or L7 and R7, each have genuine scores of their own.
    if not has_twin.any() or ("0" not in forms and has_genuine[has_twin].mean() > 0.6):
        return
    (rows,), (rank_sum,) = groupby(evidence.job, trial.scores, RanksWithin([numbers]))
    # Ranks run from -1 to 1. Chance stays within four standard errors, even if stored both ways.
    if rank_sum / trial.scores.totals.impostor > max(0.6 * rows, 4 * math.sqrt(2 / 3 * rows)):
        reason = f"their {int(rows):,} comparisons with each other score like genuine ones"
    elif not rows and "0" in forms and has_twin.mean() > 0.9 and has_genuine.mean() > 0.6:
        reason = "they are never compared with each other"
    else:
        return
    options = f"--subject-pattern '{_NUMBER}'"
    if trial.design.sample_ids == "absent":
        options += " --sample-ids separate"
    text = (
        f"{has_twin.sum():,} of the {len(ids):,} subject ids share their number with another, as "
        f"do {{ids}}, and {reason}. If they are one subject, give {options}, or make the ids agree."
    )
    pair = np.flatnonzero(numbers == numbers[has_twin.argmax()])[:2]
    yield Finding.naming("similar_ids", template(ids, text, [pair]), changes_answer=True)
