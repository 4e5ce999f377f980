"""Findings about the subject ids."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from menagerie_scale.checks.evidence import EXAMPLES, Evidence, percent, template
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.findings import Finding
from menagerie_scale.text import plural

_LEADING_ZEROS = r"(^|\D)0+(\d)"


def similar_ids(scanned: Scanned) -> Iterator[Finding]:
    ids = scanned.subject_ids
    if pc.all(pc.ascii_is_decimal(ids)).as_py():
        # Plain numbers, the usual ids, need no closer look. Ids are in order: zeros come first.
        first = ids[:2].to_pylist()
        if not any(text.startswith("0") and text != "0" for text in first):
            return
    plain = pc.utf8_lower(ids)
    # Numbers padded to one width are the usual kind, and cannot differ by zeros alone.
    shortest, longest = pc.min_max(pc.binary_length(plain)).as_py().values()
    if shortest < longest and pc.any(pc.match_substring_regex(plain, _LEADING_ZEROS)).as_py():
        plain = pc.replace_substring_regex(plain, _LEADING_ZEROS, r"\1\2")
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
        f"In {plural(len(repeats), 'case')}, two subject ids differ only by letter case or "
        "leading zeros: {ids}. If they are one subject, their genuine comparisons would count as "
        "impostor comparisons: make the ids agree."
    )
    yield Finding.naming("similar_ids", template(ids, text, pairs), changes_answer=True)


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
