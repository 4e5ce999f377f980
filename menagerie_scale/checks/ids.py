"""Findings about the subject ids."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from menagerie_scale.checks.evidence import EXAMPLES, Evidence, percent, template
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.findings import Finding
from menagerie_scale.io.cells.spelling import are_punctuated_alike, loosened, without_leading_zeros
from menagerie_scale.text import plural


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
        yield Finding("float_ids", message, changes_answer=False)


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
