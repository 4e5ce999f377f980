"""A check that each comparison is stored once."""

from collections.abc import Iterator

from menagerie_scale.checks.evidence import percent
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.findings import Finding
from menagerie_scale.stats.repeats import count_repeats

_MOST_REPEATS = 0.02


def repeated_rows(scanned: Scanned) -> Iterator[Finding]:
    if len(scanned.sampled.impostor.scores) == 0:
        return  # The source cannot repeat a row.
    classes = {"impostor": scanned.sampled.impostor}
    # Without sample ids, a genuine pair that is stored both ways looks just like a repeat.
    if scanned.sample_sides:
        classes["genuine"] = scanned.sampled.genuine
    evidence = []
    for name, (pairs, samples, scores) in classes.items():
        repeats = count_repeats(pairs ^ samples, scores).rows
        if repeats and repeats >= _MOST_REPEATS * len(scores):
            evidence.append(f"{percent(repeats / len(scores))} of {len(scores):,} {name} rows")
    if not evidence:
        return
    same = "subjects, sample ids and score" if scanned.sample_sides else "subjects and score"
    advice = (
        "Keep one copy of each row: leave out any file or batch that was delivered twice, or drop "
        "the duplicates."
    )
    if len(scanned.sample_sides) < 2:
        advice += (
            " If the rows are of different samples, give --probe-sample and --reference-sample."
        )
    yield Finding(
        "repeated_rows",
        f"Of the rows examined, at least {' and '.join(evidence)} repeat another, with the same "
        f"{same}. Ties do not explain it. Repeats inflate the counts, bias the error rates and "
        f"narrow their intervals. {advice}",
        changes_answer=True,
    )
