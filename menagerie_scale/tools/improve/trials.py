"""Opening and discarding the trials that remedies start from."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from menagerie_scale.checks.stages import Checks
from menagerie_scale.checks.trial import check_trial
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.measure import rank
from menagerie_scale.engine.scan import scan
from menagerie_scale.engine.shuffle import Shuffled
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Batch, Origin, Source


class Unsupported(InputError):
    """The trial cannot support a remedy. The message says what it lacks, and names nobody."""


def checked_trial(
    job: Job,
    source: Source,
    accepted: Collection[str],
    sample_sides: Collection[str] = (),
    any_polarity: bool = False,
) -> Trial:
    """Scan a source, and raise the audit's doubts now, since new scores would hide their causes.

    With `any_polarity`, scores that are no better than chance are taken for similarities.
    """
    checks, held = Checks(source, accepted), job.held_bytes
    scanned = scan(job, source, sample_sides, inspection=checks.before_scan())
    checks.after_scan(scanned)
    try:
        trial = check_trial(job, source, scanned)
    except InputError:
        if not (any_polarity and source.polarity == "auto"):
            raise
        trial = check_trial(job, replace(source, polarity="similarity"), scanned)
    checks.after_ranking(job, trial, rank(job, trial))
    job.held_bytes = held
    return trial


def settled_source(trial: Trial) -> Source:
    """Return the trial's source, with what its scores showed about it."""
    source, design = trial.source, trial.design
    sample_ids = source.sample_ids if design.sample_ids == "absent" else design.sample_ids
    return replace(
        source, polarity=design.polarity, sample_ids=sample_ids, symmetry_is_claimed=False
    )


def derived(source: Source, name: str, step: Callable[..., Iterator[Batch]]) -> Source:
    """Return the source with the scores that `step` gives, and without what its files said."""
    return replace(
        source,
        description=f"{name}, from {source.description}",
        partitions=[replace(each.through(step), origin=0) for each in source.partitions],
        origins=[Origin(name, None)],
        tables=(),
        cross_match=None,
    )


def discard(job: Job, trial: Trial) -> None:
    """Free the scratch that holds a trial's scores."""
    ranges = [each.keys for each in trial.scores.ranges + trial.scores.failures]
    Shuffled(ranges + trial.sample_pairs.ranges, 0).discard(job)
