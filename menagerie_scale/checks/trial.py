"""What the rows mean: which are genuine, which way the scores point, how pairs are stored."""

from typing import Any

from menagerie_scale.checks.patterns import pattern_advice
from menagerie_scale.checks.polarity import infer_polarity
from menagerie_scale.checks.sample_ids import infer_sample_ids
from menagerie_scale.checks.symmetry import require_stored_once
from menagerie_scale.engine.batches import ByClass
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.engine.runs import EQUAL_IDS, GENUINE, IMPOSTOR
from menagerie_scale.engine.scan import SIDES, Scanned
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import Advice, InputError, advised
from menagerie_scale.io.model import Source
from menagerie_scale.stats.measurements import Design


def check_trial(job: Job, source: Source, scanned: Scanned) -> Trial:
    """Settle what the source leaves at "auto", and refuse rows that cannot be audited."""
    ranges, name = scanned.scores.ranges, source.name
    polarity: Any = source.polarity
    sample_ids: Any = source.sample_ids if scanned.sample_sides == SIDES else "absent"

    def ranked(mirrored: bool) -> RankedScores:
        genuine = (GENUINE,) if sample_ids == "shared" else (GENUINE, EQUAL_IDS)
        return RankedScores.of(job, ranges, ByClass(genuine, (IMPOSTOR,)), mirrored, scanned.tiles)

    scores = ranked(mirrored=polarity == "distance")
    _require_both_classes(job, scores, scanned, source)
    if polarity == "auto":
        polarity = infer_polarity(job, scores, name)
        if source.named_polarity not in ("auto", polarity):
            raise InputError(
                f"{name}: the score column is named as a {source.named_polarity}, but genuine rows "
                f"score as a {polarity} would. If the scores were negated or the column misnamed, "
                f"give --polarity {polarity}. If the name is right, check the columns of the ids "
                f"and give --polarity {source.named_polarity}."
            )
    if sample_ids == "auto":
        sample_ids = infer_sample_ids(job, ranges, polarity == "distance", name)
    scores = ranked(mirrored=polarity == "distance")
    if source.symmetry_is_claimed:
        require_stored_once(job, scores, len(scanned.subject_ids), name)

    set_aside = scanned.counts.set_aside
    equal_ids = 0 if sample_ids == "absent" else sum(each.rows((EQUAL_IDS,)) for each in ranges)
    design = Design(
        polarity=polarity,
        symmetric=source.symmetric,
        sample_ids=sample_ids,
        equal_id_rows=equal_ids,
        self_comparisons=set_aside["self_comparisons"]
        + (equal_ids if sample_ids == "shared" else 0),
        attacks=set_aside["attacks"],
        label_conflicts=set_aside["label_conflicts"],
    )
    return Trial(
        source,
        scanned.subject_ids,
        design,
        scores,
        scanned.sample_pairs,
        scanned.sample_sides,
        scanned.sampled.genuine,
    )


def _require_both_classes(job: Job, scores: RankedScores, scanned: Scanned, source: Source) -> None:
    if all(scores.totals):
        return
    missing, ranges = "impostor" if scores.totals.genuine else "genuine", scanned.scores.ranges
    failed = scores.count(f"failed_{missing}")
    if not ranges and not scores.ranges:
        problem = "there are no comparisons. Check that this is the right file, and whole"
    elif failed:
        problem = (
            f"all {failed:,} {missing} scores are failures (empty, NaN, infinite or the "
            "--missing-score). Check the score column"
        )
    elif missing == "genuine" and (
        scanned.counts.set_aside["self_comparisons"]
        or any(each.rows((EQUAL_IDS,)) for each in ranges)
    ):
        problem = (
            "every genuine row compares a sample with itself. If the ids name samples, pick out "
            "the subject with --subject-pattern. If probes and references are numbered "
            "separately, give --sample-ids separate"
        )
    elif missing == "genuine":
        examples = ", ".join(f"'{text}'" for text in scanned.subject_ids[:3].to_pylist())
        problem = (
            f"there are no genuine rows: no probe has its reference's subject id (ids look like "
            f"{examples}). If these name samples, give --subject-pattern, --samples or --trials; "
            "if the genuine scores are in another file, give that too"
        )
    else:
        problem = (
            "there are no impostor rows: every probe has its reference's subject id. Check "
            "--probe and --reference; if the impostor scores are in another file, give that too"
        )
    if scores.totals.impostor:
        advice = source.advise()
        if advice.options.keys().isdisjoint(["trials", "samples", "label"]):
            advice = pattern_advice(job, scores, scanned.subject_ids) or Advice()
        if advice.options:
            problem = "there are no genuine rows, since the ids seem to name samples"
            raise advised(
                f"{source.name}: {problem}. It was read as: {source.description}.", advice
            )
    raise InputError(f"{source.name}: {problem}. It was read as: {source.description}")
