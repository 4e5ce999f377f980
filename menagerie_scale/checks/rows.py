"""Findings about which comparisons the data holds, and what was made of them."""

from collections.abc import Iterator

import numpy as np

from menagerie_scale.checks.evidence import Evidence, percent
from menagerie_scale.engine.runs import ALL_KINDS
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.findings import Finding
from menagerie_scale.stats.doubling import Sign, sign_of_doubling
from menagerie_scale.stats.repeats import count_repeats
from menagerie_scale.text import plural

_SIGNS: dict[Sign, str] = {
    "cross-match": "the counts are those of every sample compared with every other",
    "mirrored impostors": "the impostor pairs are",
    "twin scores": "no subject has more than two genuine scores, and the two all but agree",
    "close couples": "most subjects' genuine scores come in close couples",
}


def label_conflicts(scanned: Scanned) -> Iterator[Finding]:
    if conflicts := scanned.counts.set_aside["label_conflicts"]:
        share = percent(conflicts / sum(each.rows(ALL_KINDS) for each in scanned.scores.ranges))
        yield Finding.of(
            "label_conflicts",
            f"In {plural(conflicts, 'row')} ({share}), the label contradicts the subject ids. The "
            "audit goes by the ids. If the labels are right, the ids are not the subjects: check "
            "--probe, --reference, --subject-pattern and --samples. Where the genuine pairs link "
            "the subjects, the labels contradict each other, unless the two sides are numbered "
            "apart (--sample-ids separate).",
        )


def other_instances(scanned: Scanned) -> Iterator[Finding]:
    if number := scanned.counts.set_aside["other_instances"]:
        yield Finding.of(
            "other_instances",
            f"Each finger or eye is a subject, and the audit leaves out {plural(number, 'row')} "
            "comparing two of one person's: such a pair is neither genuine nor an impostor.",
        )


def narrowed_rows(scanned: Scanned) -> Iterator[Finding]:
    counts = scanned.counts
    if number := counts.set_aside["excluded"]:
        message = f"--exclude leaves out {plural(number, 'comparison')}."
        yield Finding.of("excluded", message)
    if "--merge" in counts.met_ids:
        rows = plural(counts.set_aside["made_genuine"], "impostor comparison")
        ids = plural(int(counts.met_ids["--merge"].sum()), "subject id")
        message = f"--merge joins {ids}, which makes {rows} genuine."
        yield Finding.of("merged", message)


def failures(evidence: Evidence) -> Iterator[Finding]:
    counts, system = evidence.figures.counts, evidence.figures.system_threshold
    if counts.missing_genuine or counts.missing_impostor:
        message = (
            f"{counts.missing_genuine:,} genuine and {counts.missing_impostor:,} impostor "
            "comparisons failed, and were left out."
        )
        if counts.missing_genuine:
            message += (
                " Counting the genuine ones as rejections takes the FNMR from "
                f"{percent(system.fnmr)} to {percent(system.fnmr_with_failures)}."
            )
        yield Finding.of("failures", message)

    genuine = evidence.measurements.genuine
    if (failed := (genuine.n == 0) & (genuine.failures > 0)).any():
        text = "every genuine comparison failed. No test can see them, so they head the watch list."
        yield evidence.about(failed, "failed_subjects", text, changes_answer=False)


def sample_ids(evidence: Evidence) -> Iterator[Finding]:
    measured = evidence.measurements
    if left_out := measured.self_comparisons:
        message = f"The audit leaves out {plural(left_out, 'comparison')} of a sample with itself."
        if measured.sample_ids == "shared":
            message += (
                " Sample ids were taken as shared between probes and references. If the two are "
                "numbered apart, give --sample-ids separate."
            )
        yield Finding.of("self_comparisons", message)
    elif measured.sample_ids == "separate" and (kept := measured.equal_id_rows):
        yield Finding.of(
            "separate_sample_ids",
            "Probes and references were taken as numbered separately, which keeps "
            f"{plural(kept, 'genuine comparison')} with equal sample ids. If equal ids "
            "mean the same sample, give --sample-ids shared.",
        )


def genuine_both_ways(evidence: Evidence) -> Iterator[Finding]:
    if pairs := evidence.measurements.distinct_pairs:
        distinct, stored = pairs.moments.n, evidence.figures.counts.genuine
        yield Finding.of(
            "pairs_both_ways",
            f"Going by their {pairs.told_by}, the {stored:,} genuine scores come from "
            f"{plural(distinct, 'distinct pair')} of samples: the rest are stored in both "
            "directions, or repeated. The goat verdict counts each pair once; the paper's figure, "
            "the counts and the error rates use every row.",
        )


def genuine_twins(evidence: Evidence) -> Iterator[Finding]:
    measured = evidence.measurements
    sign, copies = sign_of_doubling(measured), measured.twins.copies
    if sign and sign != "self-comparisons":
        untested = evidence.figures.existence.goats.verdict == "untestable"
        outcome = (
            "That leaves no test for goats"
            if untested
            else "The goat verdict counts each score as half, and may miss a small effect"
        )
        yield Finding.of(
            "genuine_twins",
            f"Genuine pairs seem to be stored both ways: {_SIGNS[sign]}. {outcome}. Name both "
            "sample columns (--probe-sample, --reference-sample), or keep one direction.",
        )
    elif copies > 1 and not measured.distinct_pairs:
        yield Finding.of(
            "genuine_twins",
            "Some genuine pairs seem to be repeated, or stored both ways: the average score is "
            f"there {copies:.3g} times for its subject. The goat verdict allows for that; the "
            "paper's figure, the counts and the error rates use every row.",
        )


def impostor_both_ways(evidence: Evidence) -> Iterator[Finding]:
    measured = evidence.measurements
    if measured.symmetric or measured.impostor_ranks.sum_of_squares == 0:
        return
    if np.array_equal(measured.as_reference.n, measured.as_probe.n) and np.allclose(
        measured.as_reference.rank_sum, measured.as_probe.rank_sum, rtol=1e-9, atol=1e-9
    ):
        yield Finding.of(
            "impostors_both_ways",
            "Every subject scores the same as a probe and as a reference, as when a symmetric "
            "matcher's pairs are stored in both directions. Lambs and wolves are then the same "
            "subjects, and each false match is counted twice; the rates are unaffected.",
        )


def attacks(evidence: Evidence) -> Iterator[Finding]:
    if number := evidence.measurements.attacks:
        yield Finding.of(
            "attacks",
            f"The audit leaves out {plural(number, 'presentation attack')}: an attack is not an "
            "impostor comparison, and no figure here says how well the system resists one.",
        )


def one_class_only(evidence: Evidence) -> Iterator[Finding]:
    counts = evidence.figures.counts
    if missing := counts.subjects - counts.subjects_with_both:
        yield Finding.of(
            "one_class_only",
            f"The zoo plot and its four animals leave out {missing:,} of the {counts.subjects:,} "
            "subjects, for lack of genuine or of impostor scores.",
        )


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
    yield Finding.of(
        "repeated_rows",
        f"Of the rows examined, at least {' and '.join(evidence)} repeat another, with the same "
        f"{same}. Ties do not explain it. Repeats inflate the counts, bias the error rates and "
        f"narrow their intervals. {advice}",
    )
