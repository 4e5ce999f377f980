"""Ids that are no subject of their own: second spellings, words such as NULL, and stand-ins."""

import re
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.checks.evidence import EXAMPLES, Evidence, RankedEvidence, percent, template
from menagerie_scale.checks.patterns import ranks_within
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import values_of
from menagerie_scale.io.cells.ids import subjects_in
from menagerie_scale.io.cells.spelling import (
    NULL_IDS,
    are_punctuated_alike,
    loosened,
    without_leading_zeros,
)
from menagerie_scale.io.partitions import evenly
from menagerie_scale.io.rows.where import where_option
from menagerie_scale.io.table import BadCell
from menagerie_scale.sources.patterns import rank_sum_error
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
    yield Finding.of("missing_ids", message)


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
    (rows,), (rank_sum,) = ranks_within(evidence.job, trial.scores, [numbers])
    if rank_sum > max(0.6 * rows, 4 * rank_sum_error(rows)):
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


def similar_ids(scanned: Scanned) -> Iterator[Finding]:
    ids = scanned.subject_ids
    if pc.all(pc.ascii_is_decimal(ids)).as_py():
        # Plain numbers, the usual ids, need no closer look. Ids are in order: zeros come first.
        first = ids[:2].to_pylist()
        if not any(text.startswith("0") and text != "0" for text in first):
            return
    # Numbers padded to one width are the usual kind, and cannot differ by zeros alone.
    shortest, longest = pc.min_max(pc.binary_length(ids)).as_py().values()
    if not are_punctuated_alike(ids):
        plain = loosened(ids)
    elif shortest < longest:
        plain = without_leading_zeros(pc.utf8_lower(ids))
    else:
        plain = pc.utf8_lower(ids)
    if pc.all(pc.less(plain[:-1], plain[1:])).as_py():
        return
    # Sorting takes a fraction of the memory that hashing would.
    order = pc.sort_indices(plain)
    plain = plain.take(order)
    repeats = pc.indices_nonzero(pc.equal(plain[:-1], plain[1:]))
    if len(repeats) == 0:
        return
    pairs = [order[at : at + 2].to_pylist() for at in repeats[:EXAMPLES].to_pylist()]
    text = (
        f"In {plural(len(repeats), 'case')}, two subject ids differ only by letter case, leading "
        "zeros, punctuation or notation: {ids}. If they are one subject, their genuine comparisons "
        "would count as impostor comparisons: give --loose-ids, or make the ids agree."
    )
    yield Finding.naming("similar_ids", template(ids, text, pairs), changes_answer=True)


def float_ids(scanned: Scanned) -> Iterator[Finding]:
    if scanned.counts.set_aside["float_ids"]:
        message = "Ids that were written as floats were read as whole numbers, so 7.0 is 7."
        yield Finding.of("float_ids", message)


def dominant_subject(evidence: Evidence) -> Iterator[Finding]:
    """A stand-in id, such as "unknown", gathers many people's comparisons."""
    counts = evidence.figures.counts
    for name, scores, total in (
        ("genuine", evidence.measurements.genuine.n, counts.genuine),
        ("impostor", evidence.impostor.n, counts.impostor),
    ):
        place = int(scores.argmax())
        share = int(scores[place]) / total
        if share > 0.2 and scores[place] > 10 * np.median(scores[scores > 0]):
            text = (
                f"Subject {{ids}} is in {percent(share)} of the {name} comparisons, so the error "
                "rates are largely theirs. Check that this id stands for one person."
            )
            named = template(evidence.measurements.subject_ids, text, [[place]])
            yield Finding.naming("dominant_subject", named, False)
            return
