"""One subject of a finished audit, against the population."""

import os
from typing import Any

from menagerie_scale.analyses.groups.result import Grouping
from menagerie_scale.errors import InputError
from menagerie_scale.report.wording.animals import ROLE_ANIMALS
from menagerie_scale.results.finished import Audit, FinishedAudit
from menagerie_scale.results.pseudonyms.keys import Namer, namer, read_key
from menagerie_scale.results.subject_table import GROUP_PREFIX
from menagerie_scale.text import listing
from menagerie_scale.tools.subject.near_ids import near_ids
from menagerie_scale.tools.subject.result import Membership, Portrait
from menagerie_scale.tools.subject.standing import ROLES, standing


def subject(
    audit: Audit, subject_id: str | int, *, key: str | os.PathLike[str] | None = None
) -> Portrait:
    """Describe one subject of an audit, which is a result of `audit` or its folder.

    In a pseudonymized audit, give the pseudonym, or the real id and `key`, the key file. An id
    that is not there raises `InputError`, which suggests near ones.
    """
    finished = FinishedAudit.of(audit)
    # A command line may hold bytes that are no UTF-8, as no id does.
    typed = str(subject_id).strip().encode(errors="replace").decode()
    pseudonym = None
    if key is not None and finished.provenance.pseudonymized:
        pseudonym = namer(read_key(key), "subject")
    row = (pseudonym and finished.row(pseudonym(typed))) or finished.row(typed)
    if not row:
        raise _unknown(finished, typed, pseudonym)
    return _portrait(finished, row)


def _portrait(audit: FinishedAudit, row: dict[str, Any]) -> Portrait:
    figures, subject_id = audit.figures, row["subject_id"]
    names, samples = [animal.singular for animal in ROLE_ANIMALS], figures.sample_effects
    lists = [animal.name for animal in ROLE_ANIMALS]
    return Portrait(
        subject_id=subject_id,
        subjects=figures.counts.subjects,
        polarity=figures.polarity,
        threshold=figures.system_threshold.threshold,
        animal=row["animal"],
        named=tuple(name for name in names if row[name]),
        named_whatever_the_sample=(
            tuple(name for name in names if row[f"persistent_{name}"]) if samples else None
        ),
        roles={role: standing(audit, row, role) for role in ROLES},
        watch_list={
            name: place
            for name in lists
            for place, watched in enumerate(getattr(figures.watch_list, name), 1)
            if watched.subject_id == subject_id
        },
        groups={
            column: _membership(grouping, row[GROUP_PREFIX + column])
            for column, grouping in figures.groups.items()
        },
        suspect_pairs=tuple(
            pair
            for pair in figures.suspects.impostor_pairs
            if subject_id in (pair.subject_id, pair.other_subject_id)
        ),
        suspect_comparisons=tuple(
            each for each in figures.suspects.genuine_comparisons if each.subject_id == subject_id
        ),
        worst_samples={
            name: tuple(
                s for s in getattr(samples, name).worst_samples if s.subject_id == subject_id
            )
            for name in (lists if samples else ())
        },
        findings=tuple(found for found in figures.findings if subject_id in found.subject_ids),
        audit=figures,
    )


def _membership(grouping: Grouping, group: str) -> Membership:
    tests = grouping.animals.get(group, {})
    over = tuple(animal for animal, test in tests.items() if test.verdict == "over")
    return Membership(group, grouping.rates[group], over)


def _unknown(audit: FinishedAudit, typed: str, pseudonym: Namer | None) -> InputError:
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
