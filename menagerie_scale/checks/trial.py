"""What the rows mean: which are genuine, which way the scores point, how pairs are stored."""

from dataclasses import dataclass
from typing import Literal, cast

from menagerie_scale.checks.polarity import infer_polarity
from menagerie_scale.checks.sample_ids import infer_sample_ids
from menagerie_scale.checks.symmetry import require_stored_once
from menagerie_scale.engine.collect import Collected
from menagerie_scale.engine.exchange import EQUAL_IDS, GENUINE, IMPOSTOR, Kinds
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ordering import ByClass, Ordering
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Source
from menagerie_scale.stats.measurements import Polarity

SampleIds = Literal["absent", "shared", "separate"]


@dataclass(frozen=True)
class Reading:
    polarity: Polarity
    sample_ids: SampleIds
    ordering: Ordering
    kinds: ByClass[Kinds]
    equal_id_rows: int


def _kinds(sample_ids: str) -> ByClass[Kinds]:
    return ByClass((GENUINE,) if sample_ids == "shared" else (GENUINE, EQUAL_IDS), (IMPOSTOR,))


def _name(source: Source) -> str:
    first, *others = (origin.name for origin in source.origins)
    return f"{first} (and {len(others)} more)" if others else first


def interpret(job: Job, source: Source, rows: Collected) -> Reading:
    """Settle what `source` leaves at "auto", and refuse rows that cannot be audited."""
    name, polarity, sample_ids = _name(source), source.polarity, source.sample_ids
    if len(rows.scanned.probe_samples) < 2 or len(rows.scanned.reference_samples) < 2:
        sample_ids = "absent"

    unsigned = Ordering.of(job, rows.scores, _kinds(sample_ids))
    _require_both_classes(unsigned, rows, name, source.description)
    if polarity == "auto":
        polarity = infer_polarity(job, unsigned, name)
    mirrored = polarity == "distance"
    if sample_ids == "auto":
        sample_ids = infer_sample_ids(job, rows.scores, mirrored, name)
    if source.symmetry_is_claimed:
        require_stored_once(job, rows.failures + rows.scores, len(rows.subject_ids), name)

    equal_ids = sum(block.rows((EQUAL_IDS,)) for block in rows.failures + rows.scores)
    return Reading(
        cast(Polarity, polarity),
        cast(SampleIds, sample_ids),
        Ordering.of(job, rows.scores, _kinds(sample_ids), mirrored),
        _kinds(sample_ids),
        0 if sample_ids == "absent" else equal_ids,
    )


def _require_both_classes(ordering: Ordering, rows: Collected, name: str, read_as: str) -> None:
    if all(ordering.totals):
        return
    missing, kind = ("impostor", IMPOSTOR) if ordering.totals.genuine else ("genuine", GENUINE)
    failed = sum(block.rows((kind,)) for block in rows.failures)
    if not rows.scores and not rows.failures:
        problem = "there are no comparisons. Check that this is the right file, and whole"
    elif failed:
        problem = (
            f"all {failed:,} {missing} scores are failures (empty, NaN, infinite or the "
            "--missing-score). Check the score column"
        )
    elif kind == GENUINE and any(block.rows((EQUAL_IDS,)) for block in rows.scores):
        problem = (
            "every genuine row compares a sample with itself. If probes and references are "
            "numbered separately, give --sample-ids separate"
        )
    elif kind == GENUINE:
        examples = ", ".join(f"'{text}'" for text in rows.subject_ids[:3].to_pylist())
        problem = (
            f"there are no genuine rows: no probe has its reference's subject id (ids look like "
            f"{examples}). If these name samples, give --subject-pattern; if the genuine scores "
            "are in another file, give that too"
        )
    else:
        problem = (
            "there are no impostor rows: every probe has its reference's subject id. Check "
            "--probe and --reference; if the impostor scores are in another file, give that too"
        )
    raise InputError(f"{name}: {problem}. It was read as: {read_as}")
