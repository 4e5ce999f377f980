"""What someone may have meant by an id that the audit does not have."""

import string
from difflib import SequenceMatcher

import pyarrow.compute as pc

from menagerie_scale.io.arrow import from_strings
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.results.keys import Namer

_SUGGESTED = 5
_LONGEST_EDITED = 200
_MOST_ZEROS = 12
_ALPHABET = string.ascii_letters + string.digits + "-_. /"
_MOST_CONTAINING = 200


def near_ids(audit: FinishedAudit, typed: str, pseudonym: Namer | None) -> list[str]:
    """Ids that are one typo away from the typed one, or that contain it; the nearest first.

    Pseudonyms hide what an id contains, so among them only typos can be found.
    """
    typo_by_stored_id = {pseudonym(typo) if pseudonym else typo: typo for typo in _typos(typed)}
    candidates = from_strings(list(typo_by_stored_id))
    found: set[str] = set()
    containing = 0
    for batch in audit.batches(["subject_id"]):
        ids = batch["subject_id"]
        for stored_id in ids.filter(pc.is_in(ids, candidates)).to_pylist():
            found.add(typo_by_stored_id[stored_id])
        if typed and containing < _MOST_CONTAINING:
            longer = ids.filter(pc.match_substring(pc.utf8_lower(ids), typed.lower()))
            found.update(longer[:_MOST_CONTAINING].to_pylist())
            containing += len(longer)

    def distance(text: str) -> tuple[bool, float, str]:
        differs = text.lower().lstrip("0") != typed.lower().lstrip("0")
        return differs, -SequenceMatcher(None, typed.lower(), text.lower()).ratio(), text

    return sorted(found, key=distance)[:_SUGGESTED]


def _typos(typed: str) -> set[str]:
    """The id in another case, with other leading zeros, or with one small edit."""
    typos = {typed.lower(), typed.upper(), typed.title(), typed.removesuffix(".0")}
    typos.update("0" * zeros + typed.lstrip("0") for zeros in range(_MOST_ZEROS))
    if len(typed) > _LONGEST_EDITED:
        return typos
    for at in range(len(typed) + 1):
        head, tail = typed[:at], typed[at:]
        typos.add(head + tail[1:])  # A character is dropped.
        typos.add(head + tail[1:2] + tail[:1] + tail[2:])  # Two are swapped.
        typos.update(head + letter + tail for letter in _ALPHABET)  # One is added.
        typos.update(head + letter + tail[1:] for letter in _ALPHABET)  # One is replaced.
        if not tail[:1].isalnum():
            typos.add(head)  # The rest may name a sample, as in "ann/1.wav".
    return typos
