"""One subject of a finished audit, against the population."""

import os
from typing import Any

from menagerie_scale.analyses.groups.result import GROUP_PREFIX, Grouping
from menagerie_scale.errors import InputError
from menagerie_scale.report.wording.animals import ROLE_ANIMALS
from menagerie_scale.results.finished import Audit, FinishedAudit
from menagerie_scale.results.pseudonyms.keys import Namer, namer, read_key
from menagerie_scale.text import listing
from menagerie_scale.tools.subject.near_ids import near_ids
from menagerie_scale.tools.subject.portrait import Portrait
from menagerie_scale.tools.subject.result import Membership
from menagerie_scale.tools.subject.standing import ROLES, standing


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
    # A command line may hold bytes that are not UTF-8, which Arrow would refuse to search for.
    typed = str(subject_id).strip().encode(errors="replace").decode()
    pseudonym, row = None, None
    if key is not None and finished.provenance.pseudonymized:
        pseudonym = namer(read_key(key), "subject")
        row = finished.row(pseudonym(typed))
    if row is None:
        row = finished.row(typed)
    if row is None:
        raise _unknown_id_error(finished, typed, pseudonym)
    return _portrait(finished, row)


def _portrait(audit: FinishedAudit, row: dict[str, Any]) -> Portrait:
    figures = audit.figures
    subject_id = row["subject_id"]
    names = [animal.singular for animal in ROLE_ANIMALS]
    persistent = None
    worst_samples = {}
    if figures.analyses["sample_effects"] is not None:
        persistent = tuple(name for name in names if row[f"persistent_{name}"])
        for animal in ROLE_ANIMALS:
            samples = getattr(figures.analyses["sample_effects"], animal.name).worst_samples
            worst_samples[animal.name] = tuple(s for s in samples if s.subject_id == subject_id)
    return Portrait(
        subject_id=subject_id,
        subjects=figures.counts.subjects,
        polarity=figures.polarity,
        threshold=figures.system_threshold.threshold,
        animal=row["animal"],
        named=tuple(name for name in names if row[name]),
        named_whatever_the_sample=persistent,
        roles={role: standing(audit, row, role) for role in ROLES},
        watch_list={
            animal.name: place
            for animal in ROLE_ANIMALS
            for place, watched in enumerate(getattr(figures.watch_list, animal.name), 1)
            if watched.subject_id == subject_id
        },
        groups={
            column: _membership(grouping, row[GROUP_PREFIX + column])
            for column, grouping in figures.analyses["groups"].items()
        },
        suspect_pairs=tuple(
            pair
            for pair in figures.analyses["suspects"].impostor_pairs
            if subject_id in (pair.subject_id, pair.other_subject_id)
        ),
        suspect_comparisons=tuple(
            each
            for each in figures.analyses["suspects"].genuine_comparisons
            if each.subject_id == subject_id
        ),
        worst_samples=worst_samples,
        findings=tuple(found for found in figures.findings if subject_id in found.subject_ids),
        audit=figures,
    )


def _membership(grouping: Grouping, group: str) -> Membership:
    tests = grouping.animals.get(group, {})
    over = tuple(animal for animal, test in tests.items() if test.verdict == "over")
    return Membership(group, grouping.rates[group], over)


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
