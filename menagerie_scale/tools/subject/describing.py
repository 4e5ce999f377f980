"""One subject of a finished audit, against the population."""

import os
from dataclasses import dataclass
from typing import Any

import click
import numpy as np
import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.output.serial import to_plain
from menagerie_scale.report.subject_columns import GROUP_PREFIX, as_numpy
from menagerie_scale.report.wording.animals import ROLE_ANIMALS
from menagerie_scale.results.audit import Audit
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.results.keys import Namer, namer, read_key, spellings_of
from menagerie_scale.stats.arrays import TIE_TOLERANCE
from menagerie_scale.text import listing
from menagerie_scale.tools.subject.near_ids import near_ids
from menagerie_scale.tools.subject.result import Membership, Standing, SubjectFigures
from menagerie_scale.tools.subject.summary import headline, styled_summary

FORMAT_VERSION = 1
ROLES = ("genuine", "as_reference", "as_probe", "impostor")
_COPIED = ("count", "failures", "mean", "sd", "min", "max", "mean_percentile", "errors")


@dataclass(frozen=True, repr=False)
class Portrait(SubjectFigures):
    """One subject of an audit, against the population. Print it for a summary.

    Attributes
    ----------
    subject_id
        As the audit has it: a pseudonym, if the audit was pseudonymized.
    subjects, polarity, threshold
        The audit's number of subjects, its polarity, and the threshold at which errors count.
    animal
        The subject's corner of the zoo plot, or None.
    named, named_whatever_the_sample
        Which of "goat", "lamb" and "wolf" a test named the subject, and which of those hold from
        sample to sample. The second is None without `sample_effects`.
    roles
        A `Standing` for "genuine", "as_reference", "as_probe", and "impostor", which pools the
        last two.
    watch_list
        The subject's place, from 1, in each of "goats", "lambs" and "wolves" that lists them.
    groups
        A `Membership` for each column that the audit grouped by.
    confusions
        If the subject is on the watch list, the few people with whom they have most false matches.
    suspect_pairs, suspect_comparisons, findings
        The audit's best-scoring impostor pairs, worst genuine comparisons and findings, where
        they involve the subject.
    worst_samples
        For "goats", "lambs" and "wolves", the subject's samples among the audit's worst.
    audit
        The whole audit's figures.
    """

    def to_dict(self) -> dict[str, Any]:
        """What `menagerie subject --json` prints: every field but `audit`."""
        own = {name: value for name, value in vars(self).items() if name != "audit"}
        header = {"format": "menagerie-scale/subject", "format_version": FORMAT_VERSION}
        return {**header, **to_plain(own)}

    def __str__(self) -> str:
        return click.unstyle(styled_summary(self))

    def __repr__(self) -> str:
        return f"<Portrait of {self.subject_id!r}: {headline(self)}>"


def subject(
    audit: Audit, subject_id: str | int, *, key: str | os.PathLike[str] | None = None
) -> Portrait:
    """Describe one subject of a finished audit, against the population.

    Parameters
    ----------
    audit : AuditResult, str or path
        What `audit` returned, or the folder in which it was saved.
    subject_id : str or int
        The subject's id or pseudonym. An unknown one raises `InputError`, which suggests near ones.
    key : str or path, optional
        The key file of a pseudonymized audit, to find the subject by their real id.

    Returns
    -------
    Portrait

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> ids = ["ann", "bob", "eve"]
    >>> scores = ms.matrix([[9, 1, 2], [2, 8, 1], [1, 3, 5]], ids, ids)
    >>> result = ms.audit(scores, polarity="similarity")
    >>> genuine = ms.subject(result, "eve").roles["genuine"]
    >>> genuine.mean, genuine.others_more_alike
    (5.0, 2)
    """
    finished = FinishedAudit.of(audit)
    secret = read_key(key) if key is not None and finished.provenance.pseudonymized else None
    spellings = spellings_of(subject_id, finished.provenance, secret)
    row = next((row for row in map(finished.row, spellings) if row is not None), None)
    if row is None:
        pseudonym = None if secret is None else namer(secret, "subject")
        raise _unknown_id_error(finished, spellings[-2], pseudonym)
    return _portrait(finished, row)


def _portrait(audit: FinishedAudit, row: dict[str, Any]) -> Portrait:
    figures = audit.figures
    subject_id = row["subject_id"]
    names = [animal.singular for animal in ROLE_ANIMALS]
    persistent = None
    worst_samples = {}
    if effects := figures.analyses["sample_effects"]:
        persistent = tuple(name for name in names if row[f"persistent_{name}"])
        for animal in ROLE_ANIMALS:
            samples = getattr(effects, animal.name).worst_samples
            worst_samples[animal.name] = tuple(s for s in samples if s.subject_id == subject_id)
    groups = {}
    for column, grouping in figures.analyses["groups"].items():
        group = row[GROUP_PREFIX + column]
        tests = grouping.animals.get(group, {})
        over = tuple(animal for animal, test in tests.items() if test.verdict == "over")
        groups[column] = Membership(group, grouping.rates[group], over)
    suspects = figures.analyses["suspects"]
    return Portrait(
        subject_id=subject_id,
        subjects=figures.counts.subjects,
        polarity=figures.polarity,
        threshold=figures.system_threshold.threshold,
        animal=row["animal"],
        named=tuple(name for name in names if row[name]),
        named_whatever_the_sample=persistent,
        roles={role: _standing(audit, row, role) for role in ROLES},
        watch_list={
            animal.name: place
            for animal in ROLE_ANIMALS
            for place, watched in enumerate(getattr(figures.watch_list, animal.name), 1)
            if watched.subject_id == subject_id
        },
        groups=groups,
        confusions=suspects.confusions.get(subject_id, ()),
        suspect_pairs=tuple(
            pair
            for pair in suspects.impostor_pairs
            if subject_id in (pair.subject_id, pair.other_subject_id)
        ),
        suspect_comparisons=tuple(
            each for each in suspects.genuine_comparisons if each.subject_id == subject_id
        ),
        worst_samples=worst_samples,
        findings=tuple(found for found in figures.findings if subject_id in found.subject_ids),
        audit=figures,
    )


def _unknown_id_error(audit: FinishedAudit, typed: str, pseudonym: Namer | None) -> InputError:
    if near := near_ids(audit, typed, pseudonym):
        advice = f"Did you mean {listing(list(map(repr, near)), 'or')}?"
    elif pseudonym:
        advice = "Check the id, and that the audit was pseudonymized under this key."
    elif audit.provenance.pseudonymized:
        advice = "Its ids are pseudonyms: to look up a real id, give the key with --key KEYFILE."
    else:
        examples = next(audit.batches(["subject_id"]))["subject_id"][:3].to_pylist()
        advice = f"Its ids are such as {listing(list(map(repr, examples)))}."
    return InputError(f"{audit}: there is no subject {typed[:200]!r}. {advice}")


def _standing(audit: FinishedAudit, row: dict[str, Any], role: str) -> Standing:
    figures = audit.figures
    system = figures.system_threshold
    if role == "genuine":
        population_mean = figures.distributions.genuine.mean
        all_errors, population_error_rate = system.false_non_matches, system.fnmr
    else:
        population_mean = figures.distributions.impostor.mean
        all_errors, population_error_rate = system.false_matches, system.fmr
        if role == "impostor" or figures.existence.pooled:
            all_errors *= 2  # Each false accept is counted for both of its subjects.

    own = {name: row[f"{role}_{name}"] for name in _COPIED}
    scored, lower, higher = _count_around(audit, f"{role}_mean", own["mean"])
    less, more = (lower, higher) if figures.polarity == "similarity" else (higher, lower)
    everyone, fewer_errors, more_errors = _count_around(audit, f"{role}_errors", own["errors"])
    has_scores = own["count"] > 0
    return Standing(
        **own,
        population_mean=population_mean,
        others=scored - 1 if has_scores else scored,
        others_less_alike=less if has_scores else None,
        others_more_alike=more if has_scores else None,
        error_rate=own["errors"] / own["count"] if has_scores else None,
        population_error_rate=population_error_rate,
        error_share=own["errors"] / all_errors if all_errors else None,
        others_with_more_errors=more_errors,
        others_with_as_many_errors=everyone - fewer_errors - more_errors - 1,
        partners=row.get(f"{role}_partners"),
    )


def _count_around(audit: FinishedAudit, column: str, value: float | None) -> tuple[int, int, int]:
    """Count the subjects who have a value in the column, and those below and above `value`."""
    centre = np.nan if value is None else value
    tie = TIE_TOLERANCE * abs(centre)
    scored = lower = higher = 0
    for batch in audit.batches([column]):
        values = as_numpy(pa.chunked_array(batch.columns))
        scored += len(values) - batch[column].null_count
        lower += int(np.count_nonzero(values < centre - tie))
        higher += int(np.count_nonzero(values > centre + tie))
    return scored, lower, higher
