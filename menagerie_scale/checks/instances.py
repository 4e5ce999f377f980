"""Different fingers or eyes of a person, which are taken for one subject."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from menagerie_scale.checks.evidence import percent
from menagerie_scale.checks.parts import WORKING_AUC, are_many, auc, direction_of
from menagerie_scale.checks.sample import CAPTURE_NAME, INSTANCE_NAME, Coded, Sample
from menagerie_scale.findings import Finding
from menagerie_scale.io.columns import common_stem
from menagerie_scale.io.rows.compound_ids import instance_name


def mixed_instances(sample: Sample) -> Iterator[Finding]:
    """Find two columns whose disagreement makes a subject's own rows score like impostors."""
    for (first, one), (second, other) in combinations(sample.columns.items(), 2):
        stem = common_stem(first, second) or common_stem(second, first)
        is_named = all(map(INSTANCE_NAME.search, (first, second)))
        # A matcher may truly fail across sensors or poses, and that is for the audit to show.
        if not is_named and (CAPTURE_NAME.search(first) or CAPTURE_NAME.search(second)):
            continue
        if not (is_named or stem or one.values == other.values):
            continue
        advice = f"give --instance {stem or f'{first},{second}'!r}"
        if is_named and (spellings := _spellings(sample, one, other)):
            changes = ", ".join(f"{old!r} as {new!r}" for old, new in spellings.items())
            advice = f"in {second!r} write {changes}, and then {advice}"
            other = Coded(other.codes, list(spellings.values()))
        if evidence := _evidence(sample, one, other, is_named):
            yield _finding(f"the columns {first!r} and {second!r}", evidence, advice)
    for pattern, (one, other) in sample.name_fields.items():
        is_named = set(map(instance_name, one.values)) == {"L", "R"}
        if evidence := _evidence(sample, one, other, is_named):
            fields = f"the fields after the subject in the sample ids (such as {one.values[0]!r})"
            yield _finding(fields, evidence, f"give --subject-pattern '{pattern}'")


def _finding(columns: str, evidence: str, advice: str) -> Finding:
    return Finding.of(
        "mixed_instances",
        f"Fingers or eyes seem to be mixed. Where {columns} agree, {evidence}. To take each "
        f"finger or eye as a subject, {advice}.",
    )


def _spellings(sample: Sample, one: Coded, other: Coded) -> dict[str, str]:
    """Where two columns use different words, pair them by the genuine scores."""
    names, other_names = (set(map(instance_name, column.values)) for column in (one, other))
    if names & other_names or len(one.values) != len(other.values):
        return {}
    rows, count = np.flatnonzero(sample.genuine), len(one.values)
    cells = other.codes[rows].astype(int) * count + one.codes[rows]
    # The sample is in order of score, so a row's place is its rank.
    ranks = np.bincount(cells, rows - len(sample.score) / 2, count**2)
    means = ranks / np.bincount(cells, minlength=count**2).clip(1)
    best = (np.sign(ranks.sum()) * means).reshape(count, count).argmax(axis=1)
    if len(set(best)) < count:
        return {}
    return {value: one.values[at] for value, at in zip(other.values, best, strict=True)}


def _evidence(sample: Sample, one: Coded, other: Coded, is_named: bool) -> str | None:
    is_self = (sample.probe_sample == sample.reference_sample) & (sample.probe_sample != 0)
    rows = sample.genuine & (is_named | ~is_self)
    genuine, impostor = sample.score[rows], sample.score[~sample.genuine]
    names = list(map(instance_name, one.values + other.values))
    codes = np.unique(names, return_inverse=True)[1]
    these, those = codes[one.codes[rows]], codes[len(one.values) :][other.codes[rows]]
    agree = these == those
    same, different = genuine[agree], genuine[~agree]
    direction = direction_of(same, impostor, WORKING_AUC)
    if not direction or direction_of(same, different, WORKING_AUC) != direction:
        return None
    matching, crossed, apart = (
        0.5 + direction * (auc(*pair) - 0.5)
        for pair in ((same, impostor), (different, impostor), (same, different))
    )
    # Two fingers of one person are more alike than two people's, yet nearer to those.
    if crossed > apart or not are_many(sample.probe[rows][~agree]):
        return None
    if not is_named:
        # Labels and decisions also disagree where scores are low, but then only one value matches.
        by_value = [same[these[agree] == code] for code in np.unique(these[agree])]
        working = [direction_of(each, impostor, WORKING_AUC) for each in by_value].count(direction)
        if working < 2 or matching < 0.85 or crossed - 0.5 > 0.4 * (matching - 0.5):
            return None
    return (
        f"a subject's own rows beat an impostor's {percent(matching)} of the time; where they "
        f"differ ({percent(len(different) / len(genuine))} of those rows), only {percent(crossed)}"
    )
