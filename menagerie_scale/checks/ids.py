"""Findings about the subject ids."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from menagerie_scale.checks.evidence import EXAMPLES, Evidence, counted, percent, quoted
from menagerie_scale.checks.finding import Finding

_LEADING_ZEROS = r"(^|\D)0+(\d)"


def similar_ids(evidence: Evidence) -> Iterator[Finding]:
    ids = evidence.measurements.subject_ids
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
    pairs = [evidence.ids(order[at : at + 2].to_pylist()) for at in repeats[:EXAMPLES].to_pylist()]
    examples = "; ".join(" and ".join(map(quoted, pair)) for pair in pairs)
    yield Finding(
        "similar_ids",
        f"In {counted(len(repeats), 'case')}, two subject ids differ only by letter case or "
        f"leading zeros: {examples}. They were taken as different subjects. If they are one, their "
        "genuine comparisons were counted as impostor comparisons: make the ids agree.",
        changes_answer=True,
        subject_ids=tuple(dict.fromkeys(subject for pair in pairs for subject in pair)),
    )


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
            ids = evidence.ids([place])
            yield Finding(
                "dominant_subject",
                f"Subject {quoted(ids[0])} is in {percent(share)} of the {name} comparisons, so "
                "the error rates are largely theirs. Check that this id stands for one person.",
                changes_answer=False,
                subject_ids=ids,
            )
            return
