"""What someone may have meant by an id that the audit does not have."""

import string
from difflib import SequenceMatcher

import pyarrow.compute as pc

from menagerie_scale.io.arrow import from_strings
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.results.pseudonyms.keys import Namer

_SUGGESTED = 5
_LONGEST_EDITED = 200
_MOST_ZEROS = 12
_ALPHABET = string.ascii_letters + string.digits + "-_. /"
_MOST_PARTIAL = 200


def near_ids(audit: FinishedAudit, typed: str, pseudonym: Namer | None) -> list[str]:
    """Ids one slip away, and those that contain it. Only the first can be found under a key."""
    slips = {pseudonym(slip) if pseudonym else slip: slip for slip in _slips(typed)}
    wanted, partial = from_strings(list(slips)), 0
    found: set[str] = set()
    for (ids,) in (batch.columns for batch in audit.batches(["subject_id"])):
        found.update(slips[text] for text in ids.filter(pc.is_in(ids, wanted)).to_pylist())
        if typed and partial < _MOST_PARTIAL:
            longer = ids.filter(pc.match_substring(pc.utf8_lower(ids), typed.lower()))
            found.update(longer[:_MOST_PARTIAL].to_pylist())
            partial += len(longer)

    def remoteness(text: str) -> tuple[bool, float, str]:
        differs = text.lower().lstrip("0") != typed.lower().lstrip("0")
        return differs, -SequenceMatcher(None, typed.lower(), text.lower()).ratio(), text

    return sorted(found, key=remoteness)[:_SUGGESTED]


def _slips(typed: str) -> set[str]:
    """Another case, other leading zeros, a sample's path, or one character wrong."""
    slips = {typed.lower(), typed.upper(), typed.title(), typed.removesuffix(".0")}
    slips.update("0" * zeros + typed.lstrip("0") for zeros in range(_MOST_ZEROS))
    if len(typed) > _LONGEST_EDITED:
        return slips
    for at in range(len(typed) + 1):
        head, tail = typed[:at], typed[at:]
        slips.update([head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]])
        slips.update(head + letter + rest for letter in _ALPHABET for rest in (tail, tail[1:]))
        if not tail[:1].isalnum():
            slips.add(head)
    return slips
